cmake_minimum_required(VERSION 3.21...3.28 FATAL_ERROR)

project(OsteoGlia)

# The project has no public address yet. Put it here and in OsteoGlia.json before a release.
set(EXTENSION_HOMEPAGE "https://example.org/OsteoGlia")
set(EXTENSION_CONTRIBUTORS "The OsteoGlia project")
set(EXTENSION_DESCRIPTION "Bone density from ordinary CT and glioma volumes from MRI, offline and on a CPU. For research use only.")
set(EXTENSION_ICONURL "${EXTENSION_HOMEPAGE}/raw/main/Resources/OsteoGlia.png")
set(EXTENSION_SCREENSHOTURLS "${EXTENSION_HOMEPAGE}/raw/main/Resources/Screenshots/BoneDensityCT.png ${EXTENSION_HOMEPAGE}/raw/main/Resources/Screenshots/GliomaSegment.png")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# Packages the files under the given folders, which keep their places relative to the current one.
function(osteoglia_package name)
  cmake_parse_arguments(PARSE_ARGV 1 MY "" "" "FOLDERS;SCRIPTS;OPTIONS")
  list(TRANSFORM MY_FOLDERS APPEND "/*")
  file(GLOB_RECURSE resources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS ${MY_FOLDERS})
  list(FILTER resources EXCLUDE REGEX "(^|/)(\\.|__pycache__/)")
  set(scripts ${resources})
  list(FILTER scripts INCLUDE REGEX "\\.py$")
  list(FILTER resources EXCLUDE REGEX "\\.py$")
  slicerMacroBuildScriptedModule(NAME ${name} SCRIPTS ${MY_SCRIPTS} ${scripts} RESOURCES ${resources} ${MY_OPTIONS})
endfunction()

osteoglia_package(OsteoGliaEngine FOLDERS osteoglia Resources/Terminology)
add_subdirectory(BoneDensityCT)
add_subdirectory(GliomaSegment)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
