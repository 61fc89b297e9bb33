foreach(topic applications errors events faults field_cases launches memory)
  cruller_pytest(api_${topic} test_${topic}.py GPU skl)
endforeach()
