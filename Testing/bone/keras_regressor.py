"""Writes a regressor of the paper's form with TensorFlow, its values on some pictures, and a model of another form."""

import sys
from pathlib import Path

import keras
import numpy as np

folder, random = Path(sys.argv[1]), np.random.default_rng(0)
keras.utils.set_random_seed(0)
base = keras.applications.DenseNet169(include_top=False, weights=None, input_shape=(98, 98, 3), pooling="avg")
x = base.output
for width in (1024, 512, 128, 8):
    x = keras.layers.BatchNormalization()(keras.layers.Dense(width, activation="relu")(x))
model = keras.Model(base.input, keras.layers.Dense(1)(x))
for layer in model.layers:
    if isinstance(layer, keras.layers.BatchNormalization):
        count = layer.gamma.shape
        # Variances under one make up for the ReLUs. Otherwise the pictures' differences sink to float32's rounding.
        scales, shifts = random.uniform(0.8, 1.25, (2, *count)), random.normal(0, 0.05, (2, *count))
        layer.set_weights([scales[0], *shifts, scales[1] * 0.4])

pictures = (random.random((6, 1, 98, 98)) * random.uniform(0.1, 1, (6, 1, 1, 1))).astype(np.float32)
coloured = np.moveaxis(pictures, 1, -1).repeat(3, -1)
raw, (kernel, bias) = np.asarray(model(coloured)), model.layers[-1].get_weights()
gain = 0.15 / raw.std()
model.layers[-1].set_weights([kernel * gain, (bias - raw.mean()) * gain + 1])
np.save(folder / "pictures.npy", pictures)
np.save(folder / "outputs.npy", np.asarray(model(coloured)))
model.save(folder / "paper.keras")
keras.Sequential([keras.Input((98, 98, 1)), keras.layers.Flatten(), keras.layers.Dense(1)]).save(folder / "other.keras")
