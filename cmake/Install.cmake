# What is installed, in two components: `driver` and `simulator`. docs/installing.md lists the files.

set(CRULLER_VENDORS_DIR "" CACHE STRING "Where to install cruller.icd; a relative path is under the prefix")
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
    WORLD_EXECUTE)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME driver)

install(TARGETS cruller)
install(TARGETS cruller-driver cruller-compiler cruller-probe DESTINATION ${CRULLER_PRIVATE_LIBDIR})
install(TARGETS link_and_printf DESTINATION ${CRULLER_PRIVATE_LIBDIR}/examples)

configure_file(cmake/InstallIcd.cmake.in InstallIcd.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/InstallIcd.cmake)

install(FILES ${PROJECT_BINARY_DIR}/tools/cruller.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES tools/manual/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME cruller)
install(FILES tools/manual/completion.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d
        RENAME cruller.fish)
install(FILES tools/manual/completion.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions RENAME _cruller)

install(FILES README.md CHANGELOG.md LICENSE cmake/debian/copyright TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

install(TARGETS cruller-simulator DESTINATION ${CRULLER_PRIVATE_LIBDIR} COMPONENT simulator)
install(DIRECTORY ${CRULLER_PRIVATE_BUILD_DIR}/sysroot DESTINATION ${CRULLER_PRIVATE_LIBDIR} COMPONENT simulator)
