foreach(topic command_line doctor installation self_test)
  cruller_pytest(tools_${topic} test_${topic}.py)
endforeach()
