cruller_component(support support cruller_base)
cruller_component(compile compile cruller_abi cruller_support ${CMAKE_DL_LIBS})
