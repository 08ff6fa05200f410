"""A stand-in for the 3D Slicer application: real slicer-core and real Qt widgets, under PythonQt's rules."""
