osteoglia_package(BoneDensityCT SCRIPTS BoneDensityCT.py FOLDERS BoneDensityCTLib Resources OPTIONS WITH_GENERIC_TESTS)

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT BoneDensityCT.py)
endif()
