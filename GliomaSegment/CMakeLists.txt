osteoglia_package(GliomaSegment SCRIPTS GliomaSegment.py FOLDERS GliomaSegmentLib Resources OPTIONS WITH_GENERIC_TESTS)

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT GliomaSegment.py)
endif()
