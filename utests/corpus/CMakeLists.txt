cruller_pytest(corpus test_corpus.py FULL)
