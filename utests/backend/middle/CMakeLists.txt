cruller_pytest(lowering test_lowering.py)
