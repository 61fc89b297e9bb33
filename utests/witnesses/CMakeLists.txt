# Other people's drivers, unmodified, must get right answers on the simulator.
foreach(gpu skl bdw bxt glk icl jsl)
  cruller_pytest(witness_core_${gpu} ../kernels/test_core.py GPU ${gpu} WITNESS)
endforeach()

# Intel's compiler crashes on the one case that is left out, cfg.dead_loops_unoptimized.
cruller_test(witness_control_flow FULL GPU skl WITNESS
  COMMAND ${CRULLER_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/../hardening --timeout 120 loops cfg.reducible
          cfg.reducible_unoptimized cfg.acyclic cfg.irreducible cfg.irreducible_unoptimized cfg.path_tracer cfg.dead_loops)
