"""What a command costs, for the benchmarks."""
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

REPEATS = int(os.environ.get("REPEATS", 5))
PATIENCE = 15  # seconds, after which a command is not run again


class Cost(NamedTuple):
    wall: float
    cpu: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.wall:7.3f} s {self.cpu:7.3f} s CPU {self.mebibytes:6.0f} MiB"


def shell(command: str) -> str:
    done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, capture_output=True,
                          text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return done.stdout


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_once(command: str) -> tuple[str, Cost]:
    """With its output. A child of Python starts with Python's peak memory, so time(1) tells it."""
    with tempfile.NamedTemporaryFile("r") as memory:
        cpu, start = cpu_of_children(), time.perf_counter()
        output = shell(f"/usr/bin/time -q -f %M -o {memory.name} {command}")
        wall = time.perf_counter() - start
        return output, Cost(wall, cpu_of_children() - cpu, int(memory.read()) / 1024)


def cost(command: str, before: str = "", repeats: int = REPEATS) -> Cost:
    """Medians. `before` is run, untimed, before each repeat."""
    costs: list[Cost] = []
    while len(costs) < repeats and sum(each.wall for each in costs) < PATIENCE:
        shell(before)
        costs.append(run_once(command)[1])
    return Cost._make(statistics.median(each[i] for each in costs) for i in range(3))


def megabytes(path: str) -> float:
    return int(shell(f"du -sb {path}").split()[0]) / 1e6
