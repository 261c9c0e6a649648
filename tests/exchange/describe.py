#!/usr/bin/python3
"""Print what an export holds as sorted lines, in a form that is the same for every format.

describe.py stacks DATABASE METRIC   "a;b;c AMOUNT", as folded stacks are
describe.py values DATABASE          each thread's inclusive values, by loops and lines too
describe.py samples DATABASE         each thread's trace, sample by sample
describe.py times DATABASE|traces.otf2|FILE.json
                                     each time that a function was on a thread's stack, in µs
"""

from __future__ import annotations

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from os.path import commonprefix
from pathlib import PurePath

from database import Context, Database, Profile, ancestry, load

ENTRIES = {"application thread": "thread", "unknown entry": "partial call path"}
Slice = tuple[int, int, int, int, str]  # rank, thread, start, end, function


def _is_frame(context: Context) -> bool:
    return context.kind not in ("loop", "line")


def _frames(db: Database, ident: int) -> list[str]:
    names = [c.name or "" for c in ancestry(db, ident) if _is_frame(c)]
    return [ENTRIES.get(name, name) for name in reversed(names)]


def _thread(profile: Profile) -> tuple[int, int]:
    ids = {i["kind"]: i["logical"] for i in profile.identifiers}
    return ids.get("RANK", 0), ids.get("THREAD", -1)


def _label(c: Context) -> str:
    """Without what an import changes on purpose: it drops the names that stand for no name."""
    module = PurePath(c.module or "").name
    if not _is_frame(c):
        if re.match(r"\[|<unknown", c.file or ""):
            return "loop" if c.kind == "loop" else ""
        return f"{c.kind} {(c.file or '').removeprefix('src')}:{c.line}"
    if not c.name or c.name.startswith("<unknown procedure>"):
        return f"function {module}+{c.offset:#x}" if module else f"{c.kind} <unknown>"
    return f"{c.kind} {c.name.removesuffix(f' [{module}]')}"


def _paths(db: Database) -> dict[int, str]:
    paths = {0: ""}
    for c in db.contexts.values():
        paths[c.id] = paths[c.parent] + (f" > {_label(c)}" if _label(c) else "")
    return paths


def stacks(path: str, metric: str) -> Iterator[str]:
    db = load(path)
    amounts: Counter[str] = Counter()
    for (c, m), value in db.profiles[0].values.items():
        if db.summary_series[m][:2] == (metric, "point"):
            amounts[";".join(_frames(db, c))] += round(value * (1e9 if "(sec)" in metric else 1))
    return (f"{stack} {amount}" for stack, amount in amounts.items())


def values(path: str) -> Iterator[str]:
    db = load(path)
    paths = _paths(db)
    for profile in db.profiles[1:]:
        amounts: Counter[tuple[str, str]] = Counter()
        for (c, m), value in profile.values.items():
            series = db.thread_series[m]
            if series.scope == "execution" and c in db.contexts and _label(db.contexts[c]):
                amounts[series.metric, paths[c]] += round(value * 1e6)
        for (metric, place), amount in amounts.items():
            yield f"{_thread(profile)} {metric}{place} {amount}"


def samples(path: str) -> Iterator[str]:
    db = load(path)
    paths = _paths(db)
    for p, trace in db.traces or []:
        for (time, c), (end, _) in zip(trace, [*trace[1:], (0, 0)]):
            if c and time != end:
                yield f"{_thread(db.profiles[p])} {time} {paths[c]}"


def _hpctoolkit_slices(path: str) -> Iterator[Slice]:
    db = load(path)
    for p, trace in db.traces or []:
        stack: list[tuple[int, str]] = []
        for time, c in trace:
            frames = _frames(db, c)
            shared = len(commonprefix([[name for _, name in stack], frames]))
            while len(stack) > shared:
                start, name = stack.pop()
                yield (*_thread(db.profiles[p]), start, time, name)
            stack += [(time, name) for name in frames[shared:]]


def _number(name: str) -> int:
    return int(name.split()[1])


def _otf2_slices(path: str) -> Iterator[Slice]:
    import otf2

    with otf2.reader.open(path) as trace:
        open_regions: dict[object, list[tuple[int, object]]] = {}
        last: dict[object, tuple[int, int]] = {}
        for location, event in trace.events:
            # The events of one instant are written a nanosecond apart.
            written, meant = last.get(location, (-2, 0))
            assert event.time > written
            time = meant if event.time == written + 1 else event.time
            last[location] = event.time, time
            stack = open_regions.setdefault(location, [])
            if isinstance(event, otf2.events.Enter):
                stack.append((time, event.region))
                continue
            start, region = stack.pop()
            assert region == event.region
            rank, thread = _number(location.group.name), _number(location.name)
            yield rank, thread, start, time, event.region.canonical_name
        assert not any(open_regions.values())


def _json_slices(path: str) -> Iterator[Slice]:
    with open(path, encoding="utf-8") as file:
        events = json.load(file)["traceEvents"]
    ranks = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    threads = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    for e in events:
        if e["ph"] == "X":
            start, end = e["ts"] * 1000, (e["ts"] + e["dur"]) * 1000
            assert isinstance(end, int)
            yield _number(ranks[e["pid"]]), _number(threads[e["tid"]]), start, end, e["name"]


def times(path: str) -> Iterator[str]:
    readers = {".otf2": _otf2_slices, ".json": _json_slices}
    slices = list(readers.get(PurePath(path).suffix, _hpctoolkit_slices)(path))
    origin = min(start for _, _, start, _, _ in slices)
    for rank, thread, start, end, name in slices:
        yield f"{rank} {thread} {(start - origin) // 1000} {(end - origin) // 1000} {name}"


def main(what: str, path: str, metric: str = "") -> None:
    describers = {"values": values, "samples": samples, "times": times}
    for line in sorted(stacks(path, metric) if what == "stacks" else describers[what](path)):
        print(line)


if __name__ == "__main__":
    main(*sys.argv[1:])
