#!/usr/bin/env python3
"""Measures the collector beside hpcrun, perf and gperftools, where those are installed.

Usage: collector.py [samples] [start] [paths] [slowdown] [share]

profile-hpc must be on PATH. Contestants take turns, and each figure is a median.
For HPC Challenge on OpenBLAS, put that library first in LD_LIBRARY_PATH.
"""
import contextlib
import ctypes.util
import json
import os
import random
import re
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable, NamedTuple

from measure import REPEATS, Cost, run_once, shell

RATE = 2000
PROGRAMS = Path(__file__).resolve().parent / "programs"
MELT = Path("/usr/share/lammps/examples/melt/in.melt")
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
OURS = ["profile-hpc", "run", "--measure-only", "-o", "out"]
HPCRUN = ["hpcrun", "-o", "out"]
# In a stack that perf took: our processes, our library, or the kernel at work on a timer's signal.
COLLECTOR_AT_WORK = r"phpc-|profile-hpc|signal|sigreturn|posix_cpu_timer"
Commands = dict[str, list[str]]


class Outcome(NamedTuple):
    output: str
    cost: Cost


def run(command: list[str]) -> Outcome:
    shell("rm -rf out out.zip")
    return Outcome(*run_once(shlex.join(command)))


def take_turns(commands: Commands, rounds: int) -> dict[str, list[Outcome]]:
    present = {name: command for name, command in commands.items() if shutil.which(command[0])}
    outcomes: dict[str, list[Outcome]] = {name: [] for name in present}
    for _ in range(rounds):
        for name, command in present.items():
            outcomes[name].append(run(command))
    return outcomes


def show_added(title: str, outcomes: dict[str, list[Outcome]],
               figure: Callable[[Outcome], float]) -> None:
    """The first contestant is the baseline; each round is compared with its own."""
    (_, baseline), *others = outcomes.items()
    added = {name: statistics.median(figure(a) - figure(b) for a, b in zip(runs, baseline))
             for name, runs in others}
    ratio = f"  ratio {added['ours'] / added['hpcrun']:.2f}" if "hpcrun" in added else ""
    print(f"{title:38} base {statistics.median(map(figure, baseline)):6.1f} ",
          *(f" {name} {amount:+.2f}" for name, amount in added.items()), ratio, flush=True)


def samples() -> None:
    subprocess.run(["cc", "-O2", "-g", "-fomit-frame-pointer", "-o", "cost",
                    PROGRAMS / "sample_cost.c", "-lrt"], check=True)
    gperftools = ctypes.util.find_library("profiler")
    for kind, depth in ("timer", 32), ("timer", 128), ("perf", 32):
        # hpcrun refuses to trace cpu-clock.
        options = ["-t", "-e", f"REALTIME@f{RATE}"] if kind == "timer" else [
            "-e", f"cpu-clock@f{RATE}"]
        for stacks in "warm", "varied", "evicting":
            program = ["./cost", str(depth), stacks]
            commands = {"empty": [*program, kind, str(RATE)],
                        "ours": [*OURS, *options, *program],
                        "hpcrun": [*HPCRUN, *options, *program]}
            if kind == "perf":
                commands["perf"] = ["perf", "record", "-NBo", "perf.data", "-e", "cpu-clock", "-F",
                                    str(RATE), "--call-graph", "dwarf", *program]
            elif gperftools and depth <= 32:  # deeper, it leaves the program no time to run
                commands["gperftools"] = [
                    "env", f"LD_PRELOAD={gperftools}", "CPUPROFILE=gperftools.out",
                    "CPUPROFILE_REALTIME=1", f"CPUPROFILE_FREQUENCY={RATE}", *program]
            show_added(f"us a sample: {kind}, {depth} frames, {stacks}", take_turns(commands, 3),
                       lambda outcome: float(outcome.output) / 1000)


def start() -> None:
    program = ["lmp", "-h"]
    outcomes = take_turns({"bare": program, "ours": OURS + program,
                           "hpcrun": HPCRUN + program}, 21)
    show_added("ms to start and exit lmp -h", outcomes, lambda outcome: 1000 * outcome.cost.wall)
    show_added("MiB of memory", outcomes, lambda outcome: outcome.cost.mebibytes)


def melt(steps: int) -> list[str]:
    Path("in.melt").write_text(MELT.read_text() + f"run {steps}\n")
    return ["lmp", "-in", "in.melt", "-log", "none"]


def hpcc(size: int) -> list[str]:
    lines = HPCC_INPUT.read_text().splitlines()
    lines[5], lines[10], lines[11] = f"{size} Ns", "1 Ps", "1 Qs"
    Path("hpccinf.txt").write_text("\n".join(lines) + "\n")
    return ["hpcc"]


def paths() -> None:
    python = ["/usr/bin/python3", "-c",
              "import ast, glob\nfor f in glob.glob('/usr/lib/python3*/*.py'):"
              " ast.dump(ast.parse(open(f, 'rb').read()))"]
    programs = {"LAMMPS": melt(2000), "HPC Challenge": hpcc(2000), "Python": python}
    for name, program in programs.items():
        run([*OURS, "-e", "CPUTIME@f5000", *program])
        files = sum(len(names) for _, _, names in os.walk("out/nodes"))
        job = json.loads(subprocess.check_output(
            ["profile-hpc", "report", "out", "--format", "json"], stderr=subprocess.DEVNULL))["job"]
        print(f"{name}: {job['partial_samples']} partial call paths in {job['samples']} samples;",
              f"{files} node file for {job['threads']} threads", flush=True)


def send(pid: int, number: signal.Signals) -> None:
    """To the program, where it has a supervisor: that would spend a millisecond on each."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    with contextlib.suppress(ProcessLookupError):
        os.kill(int(children[0]) if children else pid, number)


def in_slices(commands: Commands) -> dict[str, float]:
    """CPU seconds of each. They have one core in short turns, so that a machine whose speed drifts
    slows all alike. The order is random, since it decides who gets which memory."""
    shell("rm -rf out")
    core = str(max(os.sched_getaffinity(0)))
    order = random.sample(list(commands), len(commands))
    started: dict[str, subprocess.Popen[bytes]] = {}
    seconds: dict[str, float] = {}
    while waiting := [name for name in order if name not in seconds]:
        for name in waiting:
            if name not in started:
                started[name] = subprocess.Popen(
                    ["taskset", "-c", core, *commands[name]], stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            pid = started[name].pid
            send(pid, signal.SIGCONT)
            time.sleep(0.2)
            ended, status, usage = os.wait4(pid, os.WNOHANG)
            if status:
                sys.exit(f"{shlex.join(commands[name])} failed")
            if ended:
                seconds[name] = usage.ru_utime + usage.ru_stime
            else:
                send(pid, signal.SIGSTOP)
    return seconds


def slowdown() -> None:
    for name, program in ("LAMMPS", melt(9000)), ("HPC Challenge", hpcc(3300)):
        commands = {"bare": program, "ours": OURS + program, "bare again": program}
        rounds = [in_slices(commands) for _ in range(REPEATS)]
        print(f"{name}: bare {statistics.median(each['bare'] for each in rounds):.1f} s of CPU")
        for other in "bare again", "ours":
            added = sorted(each[other] / each["bare"] - 1 for each in rounds)
            print(f"  {other:10} {statistics.median(added):+.1%}, the median of",
                  *(f"{each:+.1%}" for each in added), flush=True)


def share() -> None:
    """Whole runs differ by more than the collector costs, so perf also tells its share of one. That
    leaves out what the program loses by colder caches."""
    for name, program in ("LAMMPS", melt(9000)), ("HPC Challenge", hpcc(3300)):
        run(["perf", "record", "-o", "perf.data", "-e", "cpu-clock", "-F", "1999", "-g", *OURS,
             *program])
        counted = shell("perf script -F comm,ip,sym,dso").strip().split("\n\n")
        ours = sum(bool(re.search(COLLECTOR_AT_WORK, stack)) for stack in counted)
        print(f"{name}: {ours} of {len(counted)} of perf's samples, {ours / len(counted):.2%}")


def main() -> None:
    parts = {part.__name__: part for part in (samples, start, paths, slowdown, share)}
    if not set(sys.argv[1:]) <= parts.keys():
        sys.exit(__doc__)
    os.environ.update(DEBUGINFOD_URLS="", OMP_NUM_THREADS="1", OMPI_MCA_ess_singleton_isolated="1",
                      OMPI_MCA_btl="self")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or parts:
            parts[name]()


if __name__ == "__main__":
    main()
