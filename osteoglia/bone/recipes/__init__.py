"""How the three bone models are trained. Needs the `train` extra."""
