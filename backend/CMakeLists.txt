add_subdirectory(middle)
cruller_component(isa isa cruller_hw)
add_subdirectory(frontend)
add_subdirectory(worker)
