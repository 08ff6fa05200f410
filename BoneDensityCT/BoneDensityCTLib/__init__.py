"""The parts of BoneDensityCT. `jobs` runs in the worker, and the rest in Slicer's own process."""
