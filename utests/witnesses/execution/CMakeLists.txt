foreach(gpu skl bdw icl)
  cruller_pytest(witness_execution_${gpu} test_execution.py GPU ${gpu} WITNESS)
endforeach()
