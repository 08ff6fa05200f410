"""The training loop, augmentation and export. Needs the `train` extra."""
