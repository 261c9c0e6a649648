#!/usr/bin/env python3
"""Times `profile-hpc struct` beside hpcstruct on whole binaries, and alone on a few addresses.

Usage: struct_speed.py BUILD BINARY...

BUILD is a build directory in which `make check` has run. Both tools are found on PATH.
"""
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

THREADS = "2"
MOST_RUNS = 7
PATIENCE = 10  # seconds, after which a command is not run again


class Cost(NamedTuple):
    wall: float
    cpu: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.wall:7.3f} s {self.cpu:7.2f} s of CPU {self.mebibytes:6.0f} MiB"


def measure(*command: str) -> Cost:
    """The medians of several runs."""
    runs: list[Cost] = []
    environment = {**os.environ, "OMP_NUM_THREADS": THREADS, "DEBUGINFOD_URLS": ""}
    while len(runs) < MOST_RUNS and sum(run.wall for run in runs) < PATIENCE:
        start = time.monotonic()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{' '.join(command)} failed")
        runs.append(Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime,
                         usage.ru_maxrss / 1024))
    return Cost._make(statistics.median(run[i] for run in runs) for i in range(3))


def text_of(binary: str) -> range:
    sections = subprocess.check_output(["readelf", "-SW", binary], text=True)
    (start, size), = re.findall(r" \.text +PROGBITS +(\w+) \w+ (\w+)", sections)
    return range(int(start, 16), int(start, 16) + int(size, 16))


def report(build: str, binary: str, scratch: str) -> None:
    print(binary)
    for count in (1, 50):
        addresses = sorted(random.Random(1).sample(text_of(binary), count))
        with open(scratch, "w") as file:
            file.writelines(f"{address:x}\n" for address in addresses)
        sampled = measure(f"{build}/tests/programs/struct/scopes", binary, scratch)
        print(f"  {count:2} addresses", sampled)
    ours = measure("profile-hpc", "struct", "-j", THREADS, "--no-cache", "-o", scratch, binary)
    print("  whole       ", ours, flush=True)
    if shutil.which("hpcstruct"):
        peer = measure("hpcstruct", "-j", THREADS, "--nocache", "-o", scratch, binary)
        print("  hpcstruct   ", peer, f"  {peer.wall / ours.wall:.1f} times the time, "
              f"{peer.mebibytes / ours.mebibytes:.1f} times the memory")


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as directory:
        for binary in sys.argv[2:]:
            report(sys.argv[1], binary, f"{directory}/scratch")


if __name__ == "__main__":
    main()
