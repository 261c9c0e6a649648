#!/usr/bin/python3
"""python_readers.py hatchet|pipit EXPORT: prints "FUNCTION NANOSECONDS", the exclusive time of each
function as that library reads it. Pipit takes an OTF2 archive, and gives the time on its stacks."""

import sys
from collections.abc import Iterable


def from_hatchet(path: str) -> Iterable[tuple[str, float]]:
    import hatchet

    rows = hatchet.GraphFrame.from_hpctoolkit(path).dataframe
    return list((rows[rows["type"] == "function"].groupby("name")["time"].sum() * 1e9).items())


def from_pipit(path: str) -> Iterable[tuple[str, float]]:
    import pipit

    trace = pipit.Trace.from_otf2(path, num_processes=1)
    trace.calc_exc_metrics()
    return list(trace.events.groupby("Name")["time.exc"].sum().items())


if __name__ == "__main__":
    for name, time in {"hatchet": from_hatchet, "pipit": from_pipit}[sys.argv[1]](sys.argv[2]):
        print(name, round(time))
