cruller_gtest(isa LIBRARIES cruller_isa)
cruller_pytest(isa_against_iga test_iga.py)
