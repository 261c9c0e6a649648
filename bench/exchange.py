#!/usr/bin/env python3
"""Times every export and the import, beside hpcprof if that is on PATH.

Usage: exchange.py BUILD WORK PART...

BUILD and WORK are as for finish.py, whose inputs this shares. The parts are:
  small   a generated trace of 16 threads
  peer    1,025 traced threads of one real program, measured by both tools
  large   10,000 generated threads on 100 nodes and a million contexts; needs 10 GB in WORK
"""
import sys

from finish import HAVE_PEER, REPEATS, cost, generated, measure_many_threads, megabytes, run, shell

FORMATS = "folded", "pprof", "perfetto", "otf2", "hpctoolkit"


def time_formats(result: str, repeats: int = REPEATS) -> float:
    """Returns the time of the export for HPCToolkit."""
    shell(f"profile-hpc finish -j2 --reduce=here {result}")
    print(f"{result}: {megabytes(result):.1f} MB")
    for name in FORMATS:
        took = cost(f"profile-hpc export -j2 {result} -f {name} -o out", "rm -rf out", repeats)
        print(f"  {name:10} {took} {megabytes('out'):8.1f} MB")
    back = cost("profile-hpc import -j2 out -o back", "rm -rf back back.zip", repeats)
    print(f"  import     {back} {megabytes('back'):8.1f} MB")
    shell("rm -rf out back back.zip")
    return took.wall


def small() -> None:
    shell(f"rm -rf small small.zip; {sys.argv[1]}/bench/generate --nodes 2 --ranks 2 --trace small")
    time_formats("small")


def beside_peer() -> None:
    measure_many_threads()
    ours = time_formats("many")
    if HAVE_PEER:
        peer = cost("hpcprof -j2 -o many.d many.m", "rm -rf many.d", min(REPEATS, 3))
        print(f"  hpcprof    {peer} {megabytes('many.d'):8.1f} MB   {peer.wall / ours:.1f}x")
        back = cost("profile-hpc import -j2 many.d -o back", "rm -rf back back.zip")
        print(f"  its import {back} {megabytes('back'):8.1f} MB")


def large() -> None:
    time_formats(generated(100), 1)


if __name__ == "__main__":
    run({"small": small, "peer": beside_peer, "large": large}, __doc__)
