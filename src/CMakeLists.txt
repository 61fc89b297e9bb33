cruller_component(support support cruller_base)
