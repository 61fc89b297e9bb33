cruller_component(base base fmt::fmt)

cruller_component(hw hw cruller_base)

cruller_component(abi abi cruller_hw)
