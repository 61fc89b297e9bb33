# Other people's drivers, unmodified, must get right answers on the simulator.
foreach(gpu skl bdw bxt glk icl jsl)
  cruller_pytest(witness_core_${gpu} ../kernels/test_core.py GPU ${gpu} WITNESS)
endforeach()
