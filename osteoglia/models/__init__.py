"""Model folders, the runners and the shipped weights."""
