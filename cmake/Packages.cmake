# `cpack -G DEB` makes a Debian package of each component of Install.cmake.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME cruller)
set(CPACK_PACKAGE_CONTACT "The Cruller project" CACHE STRING "The packages' maintainer, as `Name <address>`")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "OpenCL 3.0 for Intel GPUs from Gen7 to Gen11")
set(CPACK_STRIP_FILES ON)
# Staged with DESTDIR, so that cruller.icd names the library's final place.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_DRIVER_PACKAGE_NAME cruller)
# The compiler runs this program, whose package has the same name.
cmake_path(GET CRULLER_SPIRV_TRANSLATOR FILENAME CPACK_DEBIAN_DRIVER_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_DRIVER_PACKAGE_PROVIDES opencl-icd)
set(CPACK_DEBIAN_DRIVER_PACKAGE_SUGGESTS "clinfo, cruller-simulator")
set(CPACK_DEBIAN_DRIVER_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/conffiles)
set(CPACK_DEBIAN_DRIVER_DESCRIPTION "The driver for Ivy Bridge to Ice Lake and Jasper Lake, its compiler, and the
cruller command. It is verified on a simulator, not yet on hardware.")

set(CPACK_DEBIAN_SIMULATOR_PACKAGE_NAME cruller-simulator)
set(CPACK_DEBIAN_SIMULATOR_PACKAGE_DEPENDS "cruller (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_SIMULATOR_DESCRIPTION "The simulator of Linux's i915 and of these GPUs, on which
`cruller simulate` runs any program.")

include(CPack)
