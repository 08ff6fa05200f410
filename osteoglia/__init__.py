"""OsteoGlia's engine. It runs with or without 3D Slicer."""

__version__ = "0.1.0"
