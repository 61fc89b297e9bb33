"""hashcat passes its self-test and recovers a password that we hashed, with no --force."""

import hashlib

import pytest

PASSWORD = "gen7"
# crypt(3) of the password, with the cheapest cost that bcrypt has.
BCRYPT = "$2b$04$CrullerCrullerCrullerOzVmyuc37b64NB501z5V0BXLqo10N8di"

MASK = ["-a", "3", "ge?l?d"]
# Candidates from the host need an eighth of the memory, and clearing that is most of the simulator's work.
WORDS = ["-a", "0", "--slow-candidates", "words"]

ATTACKS = {
    "md5": (0, hashlib.md5(PASSWORD.encode()).hexdigest(), ["-O", *MASK]),
    "sha1": (100, hashlib.sha1(PASSWORD.encode()).hexdigest(), WORDS),
    "sha512": (1700, hashlib.sha512(PASSWORD.encode()).hexdigest(), ["-O", *WORDS]),
    "bcrypt": (3200, BCRYPT, WORDS),
}


@pytest.mark.parametrize("name", ATTACKS)
def test_password_is_found(name, run, kernels_run, tmp_path):
    mode, digest, attack = ATTACKS[name]
    (tmp_path / "words").write_text(f"gen6\n{PASSWORD}\ngen8\n")
    report = run("hashcat", "-m", str(mode), "--potfile-disable", digest, *attack, cwd=tmp_path)
    assert "Finished self-test" in report and "self-test failed" not in report
    assert f"{digest}:{PASSWORD}\n" in report
