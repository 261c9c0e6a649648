#!/usr/bin/python3
"""Validate a database in HPCToolkit's format, version 4.

    check_database.py [--strict] [--json] DATABASE

Exit status: 0 valid, 1 invalid (the reason goes to stderr), 2 bad usage.
"""

from __future__ import annotations

import argparse
import json
import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from database import EXECUTION, POINT, TRANSITIVE, Database, FormatError, Plane
from database import ancestry, close, load, require
from reader_rules import check_reader_rules


def _check_transpose(db: Database) -> None:
    require(len(db.by_context) > max(db.contexts, default=0), "cct.db: too few context slots")
    rows = {}
    for p, profile in enumerate(db.profiles):
        known = db.summary_series if profile.is_summary else db.thread_series
        for (c, m), value in profile.values.items():
            require(m in known, f"profile.db: profile {p} uses undeclared metric id {m}")
            if not profile.is_summary:
                rows[c, m, p] = value
    columns = {(c, m, p): v for c, plane in enumerate(db.by_context) for (m, p), v in plane.items()}
    for key in sorted(rows.keys() | columns.keys()):
        require(
            rows.get(key) == columns.get(key),
            f"(context, metric id, profile) {key}: "
            f"profile.db has {rows.get(key)} but cct.db has {columns.get(key)}",
        )


def _check_summary(db: Database, strict: bool) -> None:
    ids = {(s.metric, s.scope): m for m, s in db.thread_series.items()}
    inputs: dict[int, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for c, plane in enumerate(db.by_context):
        for (m, _), value in plane.items():
            inputs[m][c].append(value)
    stored: dict[int, dict[int, float]] = defaultdict(dict)
    for (c, m), value in db.profiles[0].values.items():
        stored[m][c] = value
    for m, s in db.summary_series.items():
        # Counts and minima depend on which zero-valued threads took part, which is not stored.
        if (
            s.formula not in ("$$", "($$^2)")
            or s.combine == "min"
            or (s.metric, s.scope) not in ids
        ):
            continue
        threads = inputs[ids[s.metric, s.scope]]
        for c in threads.keys() | stored[m].keys():
            if (
                not strict
                and s.scope == "lex_aware"
                and c in db.contexts
                and db.contexts[c].kind == "loop"
            ):
                continue  # HPCToolkit's own thread values disagree with its summary here
            terms = [v if s.formula == "$$" else v * v for v in threads.get(c, [0.0])]
            want, have = math.fsum(terms) if s.combine == "sum" else max(terms), stored[m].get(
                c, 0.0
            )
            require(
                close(want, have),
                f"profile.db: summary of {s.metric} ({s.scope}) at context "
                f"{c} is {have}, but the {s.combine} over threads is {want}",
            )


def _check_propagation(db: Database, strict: bool) -> None:
    points = {s.metric: m for m, s in db.thread_series.items() if s.scope_type == POINT}
    for p, profile in enumerate(db.profiles):
        if profile.is_summary:
            continue
        below: Plane = defaultdict(float)
        for (c, m), value in profile.values.items():
            s, context = db.thread_series[m], db.contexts.get(c)
            if context and (
                s.scope_type == EXECUTION
                or s.scope_type == TRANSITIVE
                and context.propagation >> s.bit & 1
            ):
                below[context.parent, m] += value
        for c, m in below.keys() | (profile.values.keys() if strict else set()):
            s, have, want = db.thread_series[m], profile.values.get((c, m), 0.0), below[c, m]
            exact = strict and s.metric in points and s.scope_type in (EXECUTION, TRANSITIVE)
            want += profile.values.get((c, points[s.metric]), 0.0) if exact else 0.0
            require(
                close(have, want) or (have > want and not exact),
                f"profile.db: profile {p}, context {c}: {s.metric} ({s.scope}) is {have}, "
                f"but its children{' and its point value' if exact else ''} add up to {want}",
            )


def _check_traces(db: Database) -> None:
    for p, samples in db.traces or []:
        what = f"trace.db: trace of profile {p}"
        require(0 < p < len(db.profiles), f"{what}: no such thread profile")
        for i, (a, b) in enumerate(zip(samples, samples[1:]), 1):
            require(a[0] <= b[0], f"{what}: time goes backwards at sample {i}")
            require(a[1] or b[1], f"{what}: second idle sample in a row at sample {i}")
        for time, c in samples:
            require(
                db.time_range[0] <= time <= db.time_range[1],
                f"{what}: {time} is outside the time range",
            )
            require(c == 0 or c in db.contexts, f"{what}: context {c} does not exist")


def check(db: Database, strict: bool = False) -> None:
    """Check that the files agree with each other and that the values are consistent."""
    _check_transpose(db)
    _check_summary(db, strict)
    _check_traces(db)
    if strict:
        check_reader_rules(db)
    _check_propagation(db, strict)


def to_json(db: Database) -> dict[str, Any]:
    """Describe the database. Summary values are keyed [metric][scope] for plain sums and
    [metric]["scope:combine:formula"] for other statistics."""
    values: dict[int, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for (c, m), value in db.profiles[0].values.items():
        s = db.summary_series[m]
        plain = (s.formula, s.combine) == ("$$", "sum")
        values[c][s.metric][s.scope if plain else f"{s.scope}:{s.combine}:{s.formula}"] = value
    lengths = {p: len(samples) for p, samples in db.traces or []}
    return {
        "title": db.title,
        "totals": values[0],
        "contexts": [
            {
                **vars(c),
                "path": [a.label() for a in ancestry(db, c.id)][::-1],
                "summary": values[c.id],
            }
            for c in db.contexts.values()
        ],
        "profiles": [
            {
                "index": p,
                "is_summary": profile.is_summary,
                "identifiers": profile.identifiers,
                "trace_samples": lengths.get(p),
            }
            for p, profile in enumerate(db.profiles)
        ],
    }


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Validate an HPCToolkit v4 database.")
    parser.add_argument("database", type=Path, help="the database directory")
    parser.add_argument("--json", action="store_true", help="print contexts and profiles as JSON")
    parser.add_argument("--strict", action="store_true", help="add what the known readers assume")
    args = parser.parse_args(argv)
    try:
        db = load(args.database)
        check(db, args.strict)
    except FormatError as error:
        print(f"{args.database}: invalid: {error}", file=sys.stderr)
        return 1
    if args.json:
        print(json.dumps(to_json(db), indent=1))
    else:
        print(
            f"{args.database}: ok: {len(db.contexts)} contexts, {len(db.profiles) - 1} profiles, "
            f"{sum(len(samples) for _, samples in db.traces or [])} trace samples"
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
