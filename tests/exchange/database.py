"""Read a database in HPCToolkit's format, version 4, and check its layout.

Everything is held in memory: this is meant for databases of the size that tests make.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

Span = tuple[int, int]  # first byte, one past the last byte
Plane = dict[tuple[int, int], float]  # (outer key, inner key) -> value

LEXICAL_TYPES = ("function", "loop", "line", "instruction")
RELATIONS = ("nested", "call", "inlined call")
COMBINERS = ("sum", "min", "max")
POINT, EXECUTION, TRANSITIVE = 1, 2, 3


class FormatError(Exception):
    """The database breaks a rule of the format."""


class Series(NamedTuple):
    """What one metric id stands for; formula and combine are set for summaries only."""

    metric: str
    scope: str
    scope_type: int
    bit: int
    formula: str = ""
    combine: str = ""


@dataclass
class Context:
    id: int
    parent: int
    kind: str  # entry, function, inline, loop, line or instruction
    relation: str = "call"
    propagation: int = 0
    name: str | None = None
    file: str | None = None
    line: int | None = None
    module: str | None = None
    offset: int | None = None
    flags: int = 0  # of an entry, its type
    words: int = 0

    def label(self) -> str:
        if self.kind in ("loop", "line"):
            return f"{self.kind} {Path(self.file or '?').name}:{self.line}"
        if self.kind == "instruction":
            return f"{Path(self.module or '?').name}+{self.offset or 0:#x}"
        return ("[inline] " if self.kind == "inline" else "") + (self.name or "<unknown>")


@dataclass
class Profile:
    is_summary: bool
    identifiers: list[dict[str, Any]]
    values: Plane  # (context, metric id) -> value


@dataclass
class Database:
    path: Path
    title: str = ""
    kinds: list[str] = field(default_factory=list)
    thread_series: dict[int, Series] = field(default_factory=dict)
    summary_series: dict[int, Series] = field(default_factory=dict)
    copied_files: list[str] = field(default_factory=list)
    contexts: dict[int, Context] = field(default_factory=dict)  # parents come first
    profiles: list[Profile] = field(default_factory=list)
    by_context: list[Plane] = field(default_factory=list)  # (metric id, profile) -> value
    traces: list[tuple[int, list[tuple[int, int]]]] | None = None  # profile, [(time, context)]
    time_range: Span = (0, 0)
    files: dict[str, File] = field(default_factory=dict)
    function_names: list[str | None] = field(default_factory=list)


def close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-9)


def require(condition: object, message: str) -> None:
    if not condition:
        raise FormatError(message)


class File:
    """One .db file, with bounds- and alignment-checked access."""

    def __init__(self, path: Path, tag: bytes, footer: bytes, sections: int) -> None:
        self.name = path.name
        self.strings: dict[int, str] = {}  # those that were read, by place
        self.strides: set[int] = set()
        self.bulk: list[int] = []  # where values and samples start
        try:
            self.data = path.read_bytes()
        except OSError as error:
            raise FormatError(f"{path}: {error.strerror}") from error
        header_size = 16 + 16 * sections
        self.body = (header_size, len(self.data) - 8)
        self.require(self.body[0] <= self.body[1], "too short for a header and a footer")
        self.require(self.data[:14] == b"HPCTOOLKIT" + tag, "wrong magic or file tag")
        self.require(self.data[14] == 4, f"major version is {self.data[14]}, not 4")
        self.require(self.data[-8:] == footer, "wrong footer (is the file truncated?)")
        self.sections: list[Span] = []
        for size, start in struct.iter_unpack("<QQ", self.data[16:header_size]):
            self.inside(start, size, self.body, f"section {len(self.sections)}", 1)
            self.sections.append((start, start + size))
        used = sorted(span for span in self.sections if span[0] < span[1])
        self.require(all(a[1] <= b[0] for a, b in zip(used, used[1:])), "sections overlap")

    def require(self, condition: object, message: str) -> None:
        require(condition, f"{self.name}: {message}")

    def inside(self, at: int, size: int, span: Span, what: str, align: int = 8) -> None:
        if size:
            self.require(span[0] <= at <= span[1] - size, f"{what} at {at:#x} is out of bounds")
            self.require(at % align == 0, f"{what} at {at:#x} is not {align}-byte aligned")

    def read(self, layout: str, at: int, span: Span, what: str) -> tuple[Any, ...]:
        self.inside(at, struct.calcsize("<" + layout), span, what)
        return struct.unpack_from("<" + layout, self.data, at)

    def table(
        self, layout: str, at: int, count: int, stride: int, span: Span, what: str, align: int = 8
    ) -> dict[int, tuple[Any, ...]]:
        """Return the records of an array, keyed by file offset."""
        record = struct.Struct("<" + layout)
        if not count:
            return {}
        self.require(stride >= record.size and stride % align == 0, f"{what}: bad stride {stride}")
        self.inside(at, count * stride, span, what, align)
        self.strides.add(stride)
        if span == self.body:
            self.bulk.append(at)
        places = range(at, at + count * stride, stride)
        return {place: record.unpack_from(self.data, place) for place in places}

    def string(self, at: int, span: Span) -> str:
        end = self.data.find(b"\0", at, span[1]) if span[0] <= at < span[1] else -1
        self.require(end >= 0, f"string at {at:#x} is not inside its section")
        try:
            return self.strings.setdefault(at, self.data[at:end].decode())
        except UnicodeDecodeError as error:
            raise FormatError(f"{self.name}: string at {at:#x} is not UTF-8") from error

    def follow(self, table: dict[int, Any], at: int, what: str) -> Any:
        self.require(at in table, f"pointer {at:#x} does not lead to a {what}")
        return table[at]

    def plane(self, block: Sequence[int], outer: str, inner: str, what: str) -> Plane:
        """Read a sparse block whose index keys are of type `outer`, value keys `inner`."""
        n_values, p_values, n_index, p_index = block
        a, b = struct.calcsize(outer), struct.calcsize(inner)
        index = list(self.table(outer + "Q", p_index, n_index, a + 8, self.body, what, a).values())
        pairs = list(
            self.table(inner + "d", p_values, n_values, b + 8, self.body, what, b).values()
        )
        starts = [start for _, start in index] + [n_values]
        self.require(starts[0] == 0 and starts == sorted(starts), f"{what}: bad start indices")
        gap = p_index - p_values - n_values * (b + 8)
        self.require(not n_values or 0 <= gap < 8, f"{what}: index does not follow the values")
        self.require(
            all(x[0] < y[0] for x, y in zip(index, index[1:])), f"{what}: index not sorted"
        )
        plane: Plane = {}
        for (key, start), end in zip(index, starts[1:]):
            run = pairs[start:end]
            self.require(
                all(x[0] < y[0] for x, y in zip(run, run[1:])), f"{what}: values not sorted"
            )
            self.require(all(math.isfinite(v) for _, v in run), f"{what}: a value is not finite")
            plane.update(((key, sub), value) for sub, value in run if value)
        return plane


def _load_metrics(db: Database, f: File, span: Span) -> None:
    (
        p_metrics,
        count,
        metric_size,
        series_size,
        summary_size,
        p_scopes,
        n_scopes,
        scope_size,
    ) = f.read("QIBBBxQHB", span[0], span, "metrics header")
    scopes = {}
    for at, (name, kind, bit) in f.table(
        "QBB", p_scopes, n_scopes, scope_size, span, "scopes"
    ).items():
        f.require(kind <= TRANSITIVE and (kind != TRANSITIVE or bit < 16), "bad scope type or bit")
        scopes[at] = (f.string(name, span), kind, bit)
    for p_name, p_series, p_summaries, n_series, n_summaries in f.table(
        "QQQHH", p_metrics, count, metric_size, span, "metrics"
    ).values():
        name = f.string(p_name, span)
        for scope, ident in f.table("QH", p_series, n_series, series_size, span, name).values():
            f.require(ident not in db.thread_series, f"thread metric id {ident} is used twice")
            db.thread_series[ident] = Series(name, *f.follow(scopes, scope, "scope"))
        for scope, formula, combine, ident in f.table(
            "QQBxH", p_summaries, n_summaries, summary_size, span, name
        ).values():
            f.require(ident not in db.summary_series, f"summary metric id {ident} is used twice")
            f.require(combine < len(COMBINERS), f"{name}: unknown combiner {combine}")
            db.summary_series[ident] = Series(name, *f.follow(scopes, scope, "scope"))._replace(
                formula=f.string(formula, span), combine=COMBINERS[combine]
            )


def _load_tree(db: Database, f: File) -> None:
    tree, strings = f.sections[3:5]

    def records(section: int, layout: str, what: str) -> dict[int, tuple[Any, ...]]:
        span = f.sections[section]
        at, count, stride = f.read("QIH", span[0], span, what)
        return f.table(layout, at, count, stride, span, what)

    def add(context: Context) -> None:
        f.require(
            context.id and context.id not in db.contexts,
            f"context id {context.id} is zero or used twice",
        )
        db.contexts[context.id] = context

    modules = {at: f.string(p, strings) for at, (p,) in records(5, "8xQ", "modules").items()}
    file_records = records(6, "I4xQ", "files")
    files = {at: f.string(p, strings) for at, (_, p) in file_records.items()}
    db.copied_files = [files[at] for at, (flags, _) in file_records.items() if flags & 1]
    functions = {}
    for at, (name, module, offset, file, line) in records(7, "QQQQI4x", "functions").items():
        f.require(name or module or file, f"function at {at:#x} has no name, module or file")
        functions[at] = (
            f.string(name, strings) if name else None,
            *((f.follow(files, file, "file"), line) if file else (None, None)),
            *((f.follow(modules, module, "module"), offset) if module else (None, None)),
        )
    db.function_names = [function[0] for function in functions.values()]
    pending = []
    at, count, stride = f.read("QHB", tree[0], tree, "tree header")
    for size, start, ident, kind, name in f.table(
        "QQIH2xQ", at, count, stride, tree, "entries"
    ).values():
        f.require(kind <= 2, f"unknown entry point type {kind}")
        add(Context(ident, 0, "entry", name=f.string(name, strings), flags=kind))
        pending.append((ident, start, start + size))
    while pending:
        parent, at, end = pending.pop()
        f.inside(at, end - at, tree, f"children of context {parent}")
        while at < end:
            size, start, ident, flags, relation, lexical, n_words, propagation = f.read(
                "QQIBBBBH6x", at, (at, end), f"child of context {parent}"
            )
            words = iter(f.read(f"{n_words}Q", at + 32, (at, end), f"context {ident}"))
            needed = (flags & 1) + (flags & 2) + (flags & 4) // 2
            f.require(n_words >= needed, f"context {ident}: too few extra words for its flags")
            f.require(relation < 3 and lexical < 4, f"context {ident}: unknown relation or type")
            f.require(
                flags & (0, 2, 2, 4)[lexical] or not lexical, f"context {ident} has no location"
            )
            kind = "inline" if (lexical, relation) == (0, 2) else LEXICAL_TYPES[lexical]
            c = Context(
                ident, parent, kind, RELATIONS[relation], propagation, flags=flags, words=n_words
            )
            if flags & 1:
                c.name, c.file, c.line, c.module, c.offset = f.follow(
                    functions, next(words), "function"
                )
            if flags & 2:
                c.file, c.line = f.follow(files, next(words), "file"), next(words) & 0xFFFFFFFF
            if flags & 4:
                c.module, c.offset = f.follow(modules, next(words), "module"), next(words)
            add(c)
            pending.append((ident, start, start + size))
            at += 32 + 8 * n_words


def _load_meta(db: Database) -> None:
    f = db.files["meta"] = File(db.path / "meta.db", b"meta", b"_meta.db", 8)
    general, kinds, metrics = f.sections[:3]
    db.title, _ = (f.string(p, general) for p in f.read("QQ", general[0], general, "title"))
    at, count = f.read("QB", kinds[0], kinds, "kind names header")
    db.kinds = [
        f.string(p, kinds) for p, in f.table("Q", at, count, 8, kinds, "kind names").values()
    ]
    _load_metrics(db, f, metrics)
    _load_tree(db, f)


def _load_profiles(db: Database) -> None:
    f = db.files["profile"] = File(db.path / "profile.db", b"prof", b"_prof.db", 2)
    table, tuples = f.sections
    at, count, stride = f.read("QIB", table[0], table, "profiles header")
    f.require(count, "there is no summary profile")
    for *block, p_tuple, flags in f.table(
        "QQI4xQQI", at, count, stride, table, "profiles"
    ).values():
        what, identifiers = f"profile {len(db.profiles)}", []
        if not db.profiles:
            f.require(flags & 1 and not p_tuple, "profile 0 must be a summary without identifiers")
        else:
            (n_ids,) = f.read("H6x", p_tuple, tuples, f"identifiers of {what}")
            for kind, bits, logical, physical in f.table(
                "BxHIQ", p_tuple + 8, n_ids, 16, tuples, what
            ).values():
                f.require(kind < len(db.kinds), f"{what}: identifier kind {kind} has no name")
                identifiers.append(
                    {
                        "kind": db.kinds[kind],
                        "is_physical": bool(bits & 1),
                        "logical": logical,
                        "physical": physical,
                    }
                )
        db.profiles.append(Profile(bool(flags & 1), identifiers, f.plane(block, "I", "H", what)))
    f = db.files["cct"] = File(db.path / "cct.db", b"ctxt", b"__ctx.db", 1)
    at, count, stride = f.read("QIB", f.sections[0][0], f.sections[0], "contexts header")
    for header in f.table("QQH6xQ", at, count, stride, f.sections[0], "contexts").values():
        db.by_context.append(f.plane(header, "H", "I", f"context {len(db.by_context)}"))


def _load_traces(db: Database) -> None:
    f = db.files["trace"] = File(db.path / "trace.db", b"trce", b"trace.db", 1)
    (span,) = f.sections
    at, count, stride, first, last = f.read("QIB3xQQ", span[0], span, "traces header")
    db.traces, db.time_range = [], (first, last)
    for profile, start, end in f.table("I4xQQ", at, count, stride, span, "traces").values():
        what = f"trace of profile {profile}"
        f.require(end >= start and (end - start) % 12 == 0, f"{what}: bad length")
        samples = f.table("QI", start, (end - start) // 12, 12, f.body, what, 4)
        db.traces.append((profile, [(time, context) for time, context in samples.values()]))


def load(path: str | Path) -> Database:
    """Parse a database directory, checking headers, bounds, alignment and sort orders."""
    db = Database(Path(path))
    _load_meta(db)
    _load_profiles(db)
    if (db.path / "trace.db").exists():
        _load_traces(db)
    return db


def ancestry(db: Database, ident: int) -> Iterator[Context]:
    """Yield a context and then its ancestors, ending with the entry point."""
    while ident:
        yield db.contexts[ident]
        ident = db.contexts[ident].parent
