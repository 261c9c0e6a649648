#!/usr/bin/env python3
"""Times every command that reads or makes a result, and prints a table in Markdown.

Usage: commands.py BUILD WORK PART...

BUILD and WORK are as for finish.py, whose inputs this shares. The parts are:
  sizes    generated runs: small, of the usual size and ten times that; needs 10 GB in WORK
  alone    the commands that take no result
  peer     export and import of 1,025 traced threads, beside hpcprof if that is on PATH
"""
import sys

from finish import HAVE_PEER, cluster, measure_many_threads, run, unfinish
from measure import REPEATS, cost, megabytes, shell

SIZES = {
    "16 threads": "--nodes 2 --ranks 2 --threads 4 --contexts 5000 --counted 3",
    "1,000 threads": "--nodes 10 --ranks 10 --threads 10 --contexts 100000 --counted 20",
    "10,000 threads": "--nodes 100 --ranks 10 --threads 10 --contexts 1000000 --counted 20",
}
VIEWS = "summary", "top-down", "bottom-up", "flat", "loops", "ranks", "mpi", "io", "memory"
FORMATS = "folded", "pprof", "perfetto", "otf2", "hpctoolkit"

# Each with what must come before it. Later ones use what earlier ones leave.
COMMANDS = {
    "prof -j2 RESULT": unfinish("RESULT", True),
    "pack RESULT": "rm -f RESULT.zip",
    "finish -j2 --reduce=here RESULT": unfinish("RESULT", True),
    **{f"report RESULT --view {view}": "" for view in VIEWS},
    "report RESULT.zip": "",
    "diff RESULT RESULT.zip": "",
    **{f"export -j2 RESULT -f {name} -o out": "rm -rf out" for name in FORMATS},
    "import -j2 out -o back": "rm -rf back back.zip",
}


def sizes() -> None:
    columns = []
    for options in SIZES.values():
        shell(f"rm -rf RESULT RESULT.zip; {sys.argv[1]}/bench/generate --trace {options} RESULT")
        columns.append([cost(f"profile-hpc {command}", before, 3)
                        for command, before in COMMANDS.items()])
    shell("rm -rf RESULT RESULT.zip out back back.zip")
    print("| |", " | ".join(SIZES), "| Memory |\n|---" + "|---:" * (len(SIZES) + 1) + "|")
    for command, *costs in zip(COMMANDS, *columns):
        print(f"| `{command}` |", *(f"{1000 * each.wall:,.0f} ms |" for each in costs),
              f"{costs[-1].mebibytes:,.0f} MiB |")


def alone() -> None:
    # Without a cluster, doctor would only time its wait for srun.
    with cluster(1):
        for command in "--help", "events", "config", "doctor || true":
            print(f"{command.split()[0]:10} {cost(f'profile-hpc {command}')}")


def beside_peer() -> None:
    measure_many_threads()
    shell("profile-hpc finish -j2 many")
    ours = cost("profile-hpc export -j2 many -f hpctoolkit -o out", "rm -rf out")
    print(f"export     {ours} {megabytes('out'):8.1f} MB")
    if HAVE_PEER:
        peer = cost("hpcprof -j2 -o many.d many.m", "rm -rf many.d", min(REPEATS, 3))
        print(f"hpcprof    {peer} {megabytes('many.d'):8.1f} MB   {peer.wall / ours.wall:.1f}x")
        back = cost("profile-hpc import -j2 many.d -o back", "rm -rf back back.zip")
        print(f"its import {back} {megabytes('back'):8.1f} MB")


if __name__ == "__main__":
    run({"sizes": sizes, "alone": alone, "peer": beside_peer}, __doc__)
