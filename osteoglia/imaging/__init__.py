"""Reading scans, geometry, and the files that Slicer opens."""
