add_subdirectory(builtins)
