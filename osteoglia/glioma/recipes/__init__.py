"""Training and fine-tuning of the glioma networks. Needs the `train` extra."""
