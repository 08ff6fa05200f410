"""What the Slicer modules share. `serve` and `served` run in the worker, and the rest in Slicer's own process."""
