# Paste into Slicer's Python console, and call tune(TRAINING_FOLDER).
import json

from GliomaSegment import FineTuningLogic


def tune(folder, effort=1.0):
    """The tuned model's folder if it did better on the held-out cases, or else None, which is the shipped model."""
    model = FineTuningLogic().run(folder, scheme="down2_up2", effort=effort)
    scores = json.loads((model / "card.json").read_bytes())["scores"]
    print(scores["recommendation"])
    return model if scores["verdict"] == "better" else None
