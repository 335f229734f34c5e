cmake_minimum_required(VERSION 3.20)
project(AmyloidPETCorrection)

set(AMYLOIDPET_URL "file://${CMAKE_CURRENT_SOURCE_DIR}" CACHE STRING "Where this repository's files are served from")

set(EXTENSION_HOMEPAGE "${AMYLOIDPET_URL}/README.md")
set(EXTENSION_CONTRIBUTORS "The AmyloidPETCorrection contributors")
set(EXTENSION_DESCRIPTION "Turns a short amyloid PET scan into a full-length one and measures SUVR and Centiloid without MRI. Also corrects ASL perfusion for partial volume. Research use only.")
set(EXTENSION_ICONURL "${AMYLOIDPET_URL}/AmyloidPETCorrection/Resources/Icons/AmyloidPETCorrection.png")
set(EXTENSION_SCREENSHOTURLS "${AMYLOIDPET_URL}/docs/images/panel.png ${AMYLOIDPET_URL}/docs/images/asl.png")
set(EXTENSION_DEPENDS PyTorch)
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE.txt")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(AmyloidPETCorrection)
add_subdirectory(Training)
install(FILES LICENSE.txt NOTICE.md DESTINATION ${Slicer_INSTALL_SHARE_DIR} COMPONENT RuntimeLibraries)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
