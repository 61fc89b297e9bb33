"""clinfo asks every query that it knows, and exits with 0 whatever the answers."""

import re


def test_every_query_is_answered(run):
    report = run("clinfo", "--raw")
    assert re.search(r"CL_DEVICE_NAME +Intel", report)
    assert not re.search(r" : error|size mismatch", report)
    assert not re.search("beignet|mesa|pocl", report, re.IGNORECASE)  # darktable and hashcat refuse these.
