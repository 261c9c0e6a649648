#!/usr/bin/env python3
"""Times `profile-hpc struct` beside hpcstruct on whole binaries, and alone on a few addresses.

Usage: struct_speed.py BUILD BINARY...

BUILD is a build directory in which `make check` has run. Both tools are found on PATH.
"""
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile

from measure import cost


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
        sampled = cost(f"{build}/tests/struct/programs/scopes {binary} {scratch} >/dev/null")
        print(f"  {count:2} addresses", sampled)
    ours = cost(f"profile-hpc struct -j2 -o {scratch} {binary}")
    print("  whole       ", ours, flush=True)
    if shutil.which("hpcstruct"):
        peer = cost(f"hpcstruct -j2 --nocache -o {scratch} {binary}")
        print("  hpcstruct   ", peer, f"  {peer.wall / ours.wall:.1f} times the time, "
              f"{peer.mebibytes / ours.mebibytes:.1f} times the memory")


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    os.environ.update(OMP_NUM_THREADS="2", DEBUGINFOD_URLS="")
    with tempfile.TemporaryDirectory() as directory:
        for binary in sys.argv[2:]:
            report(sys.argv[1], binary, f"{directory}/scratch")


if __name__ == "__main__":
    main()
