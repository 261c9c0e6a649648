#!/usr/bin/python3
"""damage.py DATABASE ROUNDS: imports copies of an HPCToolkit database, each with a seeded change to
its bytes. Every one must either import, or be refused in one line and leave nothing behind."""

import random
import shutil
import subprocess
import sys
from pathlib import Path


def change(content: bytes, chance: random.Random) -> bytes:
    at = chance.randrange(16, len(content) - 16)
    other = chance.randrange(len(content) // 8) * 8
    if chance.random() < 0.5:
        patch = chance.randbytes(1)
    else:  # most fields are pointers or counts
        at -= at % 8
        patch = chance.choice([0, other, 2**63, 2**64 - 1]).to_bytes(8, "little")
    end = at + len(patch)
    return content[:at] + patch + content[end:]


def main(database: str, rounds: str) -> None:
    refused = 0
    shutil.copytree(database, "damaged")
    for seed in range(int(rounds)):
        chance = random.Random(seed)
        victim = Path("damaged", chance.choice(["meta.db", "meta.db", "profile.db", "trace.db"]))
        content = victim.read_bytes()
        victim.write_bytes(change(content, chance))
        Path("out").mkdir()
        command = ["profile-hpc", "import", "-j", "1", "damaged", "-o", "out/result"]
        run = subprocess.run(command, stderr=subprocess.PIPE, timeout=60)
        if run.returncode:
            refused += 1
            assert run.returncode == 1 and run.stderr.count(b"\n") == 1, (seed, run)
            assert run.stderr.startswith(b"profile-hpc: damaged"), (seed, run)
            assert not any(Path("out").iterdir()), seed
        shutil.rmtree("out")
        victim.write_bytes(content)
    assert 0 < refused < int(rounds), refused


if __name__ == "__main__":
    main(*sys.argv[1:])
