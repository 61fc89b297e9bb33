add_subdirectory(middle)
cruller_component(isa isa cruller_hw)
