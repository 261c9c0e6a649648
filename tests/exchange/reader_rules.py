"""What hpcviewer, the two Hatchets and Pipit assume of a database, beyond its format."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

import yaml  # type: ignore[import]
from database import Database, Plane, close, require

SCOPES = {"point": 1, "function": 3, "lex_aware": 0, "execution": 2}
MAIN_METRICS = {"cputime", "realtime", "cycles"}  # as Hatchet has them, without their units
KINDS = "SUMMARY NODE RANK THREAD GPUDEVICE GPUCONTEXT GPUSTREAM CORE".split()
OPERATORS = {"+", "-", "*", "/", "^", "sqrt", "log", "ln", "min", "max", "floor", "ceil"}
# For each kind of context: its flags, and the number of extra words that they call for.
WORDS = {
    "function": {1: 1},
    "inline": {1: 1},
    "loop": {2: 2, 6: 4},
    "line": {2: 2},
    "instruction": {4: 2},
}


def _check_text(db: Database) -> None:
    meta = db.files["meta"]
    start, end = meta.sections[4]
    require(meta.data[start:end].isascii(), "meta.db: the strings are not all ASCII")
    for at, text in meta.strings.items():
        require(text.isascii(), f"meta.db: {text!r} is not ASCII")
        require(not start < at < end or not meta.data[at - 1], f"meta.db: {text!r} is a suffix")
    require(all(db.function_names), "meta.db: a function has no name")
    for name in db.copied_files:
        require((db.path / name).is_file(), f"{name} is missing")


def _check_metrics(db: Database) -> None:
    scopes = defaultdict(list)
    for m, s in sorted(db.thread_series.items()):
        scopes[s.metric].append((s.scope, s.scope_type))
        require(
            db.summary_series.get(m) == s._replace(formula="$$", combine="sum"),
            f"meta.db: the sum of {s.metric} ({s.scope}) must have metric id {m} too",
        )
    for metric, found in scopes.items():
        require(found == list(SCOPES.items()), f"meta.db: {metric} has the scopes {found}")
    mains = [name for name in scopes if name.split("(")[0].strip().lower() in MAIN_METRICS]
    require(len(mains) <= 1, "meta.db: there are two main metrics")
    require(max(db.summary_series, default=0) < 2**15, "meta.db: a metric id is too high")


def _check_expression(expression: Any) -> None:
    if isinstance(expression, (int, float)) or "metric" in expression:
        return
    require(isinstance(expression, dict) and len(expression) == 1, "YAML: an infix expression")
    ((operator, operands),) = expression.items()
    require(operator in OPERATORS and 1 <= len(operands) <= 2, f"YAML: bad use of {operator}")
    for operand in operands:
        _check_expression(operand)


def _check_root(metric: str, root: dict[str, Any]) -> None:
    total = root["variants"].get("Sum", {})
    require("percent" in total.get("render", []), f"YAML: {metric} has no Sum with a percentage")
    for side in "inclusive", "exclusive":
        require(
            total["formula"].get(side, {}).get("standard", {}).get("metric") == metric,
            f"YAML: the {side} Sum of {metric} is not one of its statistics",
        )
    for variant in root["variants"].values():
        require(
            list(variant["formula"]["exclusive"]) == ["custom", "standard"],
            f"YAML: {metric} must have custom, then standard",
        )
        for choices in variant["formula"].values():
            for expression in choices.values():
                _check_expression(expression)


def _check_yaml(db: Database) -> None:
    path = db.path / "metrics/default.yaml"
    require(path.is_file(), "metrics/default.yaml is missing")
    text = path.read_text()
    document = yaml.safe_load(text)
    require("version" in document, "YAML: there is no version")
    require(len(re.findall(r"[ \[]\*\w", text)) <= 10000, "YAML: there are too many aliases")
    statistics: list[tuple[str, ...]]
    statistics = [(s.metric, s.scope, s.formula, s.combine) for s in db.summary_series.values()]
    for given in document["inputs"]:
        key = tuple(given.get(name) for name in ("metric", "scope", "formula", "combine"))
        require(statistics.count(key) == 1, f"YAML: the input {key} is not exactly one statistic")
    roots = {root["name"]: root for root in document["roots"]}
    for metric in {s.metric for s in db.thread_series.values()}:
        require(metric in roots, f"YAML: no root is called {metric}")
        _check_root(metric, roots[metric])


def _check_tree(db: Database) -> None:
    entries = [c.flags for c in db.contexts.values() if c.kind == "entry"]
    require(entries.count(1) == 1, "meta.db: there must be exactly one main thread")
    for c in db.contexts.values():
        require(c.id < 2**31, f"meta.db: context id {c.id} is too high")
        if c.kind != "entry":
            require(WORDS[c.kind].get(c.flags) == c.words, f"meta.db: context {c.id} has odd words")
            require(
                c.propagation == (c.relation == "nested") == (c.kind in ("loop", "line")),
                f"meta.db: context {c.id} has the wrong relation or propagation",
            )


def _check_profiles(db: Database) -> None:
    require(db.kinds == KINDS, f"meta.db: the identifier kinds are {db.kinds}")
    tuples = [{i["kind"]: i["logical"] for i in p.identifiers} for p in db.profiles[1:]]
    require(all(list(t)[:1] == ["NODE"] for t in tuples), "profile.db: a tuple starts without NODE")
    require(len({"CORE" in t for t in tuples}) <= 1, "profile.db: only some tuples have CORE")
    threads = [(t.get("RANK"), t["THREAD"]) for t in tuples if "THREAD" in t]
    require(len(set(threads)) == len(threads), "profile.db: two threads have one rank and number")
    start, end = db.files["profile"].sections[1]
    require(end - start == sum(8 + 16 * len(t) for t in tuples), "profile.db: gaps between tuples")
    for p, profile in enumerate(db.profiles):
        require(not p or not profile.is_summary, f"profile.db: profile {p} is a second summary")
        require(
            all(i["is_physical"] or i["physical"] == i["logical"] for i in profile.identifiers),
            f"profile.db: profile {p} does not repeat a logical id",
        )
        contexts = {c for c, _ in profile.values}
        require(not contexts or 0 in contexts, f"profile.db: profile {p} has no totals")
        require(
            contexts - {0} <= db.contexts.keys(), f"profile.db: profile {p} has hidden contexts"
        )


def _check_files(db: Database) -> None:
    for f in db.files.values():
        end = max(end for _, end in f.sections)
        f.require(end < 2**31 and max(f.strides, default=0) < 128, "too large for signed numbers")
        f.require(min(f.bulk, default=end) >= end, "values or samples lie before a section")


def _check_traces(db: Database) -> None:
    if db.traces is None:
        return
    require(
        [p for p, _ in db.traces] == list(range(1, len(db.profiles))),
        "trace.db: there must be one trace per thread profile, in profile order",
    )
    require(any(samples for _, samples in db.traces), "trace.db: there are no samples")
    for p, samples in db.traces:
        require(not samples or not samples[-1][1], f"trace.db: trace {p} does not end with id 0")


def _check_lex_aware(db: Database) -> None:
    """At a loop it leaves out the loops inside; elsewhere it equals the scope `function`."""
    ids = {(s.metric, s.scope): m for m, s in db.thread_series.items()}
    for p, profile in enumerate(db.profiles[1:], 1):
        inner: Plane = defaultdict(float)
        own = [
            (db.contexts[c], m, value)
            for (c, m), value in profile.values.items()
            if db.thread_series[m].scope == "function"
        ]
        for c, m, value in own:
            if c.kind == "loop" and db.contexts[c.parent].kind == "loop":
                inner[c.parent, m] += value
        for c, m, value in own:
            have = profile.values.get((c.id, ids[db.thread_series[m].metric, "lex_aware"]), 0.0)
            require(
                close(have + inner[c.id, m], value),
                f"profile.db: profile {p}, context {c.id}: lex_aware is {have}",
            )


def _check_counts_and_minima(db: Database) -> None:
    """A thread takes part at a context if it has a cost there or below."""
    ids = {(s.metric, s.scope): m for m, s in db.thread_series.items()}
    for m, s in db.summary_series.items():
        if s.formula != "1" and s.combine != "min":
            continue
        for c, plane in enumerate(db.by_context):
            values = [
                plane.get((ids[s.metric, s.scope], p), 0.0)
                for series, p in plane
                if series == ids[s.metric, "execution"]
            ]
            want = float(len(values)) if s.formula == "1" else min(values, default=0.0)
            require(
                db.profiles[0].values.get((c, m), 0.0) == want,
                f"profile.db: the {s.combine} of {s.formula} at context {c} is not {want}",
            )


def check_reader_rules(db: Database) -> None:
    for rule in (
        _check_text,
        _check_metrics,
        _check_yaml,
        _check_tree,
        _check_profiles,
        _check_files,
        _check_traces,
        _check_lex_aware,
        _check_counts_and_minima,
    ):
        rule(db)
