add_subdirectory(middle)
