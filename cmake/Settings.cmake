# Language level, warnings and the layout of the build tree.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The installed parts find each other by relative paths, so that the tree can be moved.
foreach(kind BINDIR LIBDIR)
  if(IS_ABSOLUTE ${CMAKE_INSTALL_${kind}})
    cmake_path(RELATIVE_PATH CMAKE_INSTALL_${kind} BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  endif()
endforeach()

# The build tree mirrors an installed one, so the parts find each other the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(CRULLER_PRIVATE_LIBDIR ${CMAKE_INSTALL_LIBDIR}/cruller)
set(CRULLER_PRIVATE_BUILD_DIR ${PROJECT_BINARY_DIR}/${CRULLER_PRIVATE_LIBDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CRULLER_PRIVATE_BUILD_DIR})

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # A false alarm inside std::string's operator+.
endif()
if(CRULLER_WERROR)
  add_compile_options(-Werror)
endif()
if(CRULLER_SANITIZE)
  add_compile_options(-fsanitize=${CRULLER_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${CRULLER_SANITIZE})
endif()
# Python has no run-time of its own for the driver to use, so tests preload one that every part shares.
if(CRULLER_SANITIZE MATCHES address)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-x86_64.so
                  OUTPUT_VARIABLE CRULLER_ASAN_RUN_TIME OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_path(GET CRULLER_ASAN_RUN_TIME PARENT_PATH folder)
  add_link_options(-shared-libsan LINKER:-rpath,${folder})
endif()
