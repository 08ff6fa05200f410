# The parts of Slicer's build that copy no files.
