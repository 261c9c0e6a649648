#!/usr/bin/env python3
"""Compares struct with llvm-symbolizer (lines, inlined calls) and hpcstruct (loops).

Usage: struct_agreement.py [-v] BUILD BINARY...

BUILD is a build directory in which `make check` has run. -v prints examples of each difference.
"""
import bisect
import collections
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from typing import NamedTuple, Optional
from xml.etree import ElementTree

ADDRESS_COUNT = 10_000
EXAMPLES = 8
Place = tuple[str, int]  # a file's base name and a line
Verdicts = dict[str, list[str]]


class Scope(NamedTuple):
    kind: str
    name: str
    place: Place
    address: int


def output_of(*command: str, given: str = "") -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True,
                          errors="replace", env={**os.environ, "DEBUGINFOD_URLS": ""}).stdout


def place_of(file: str, line: int) -> Place:
    return (os.path.basename(file), line) if line else ("", 0)


def choose_addresses(binary: str) -> list[int]:
    """Starts of instructions, other than padding, evenly from all the text."""
    listing = output_of("objdump", "-d", "-j", ".text", "--no-show-raw-insn", binary)
    starts = re.findall(r"^ *([0-9a-f]+):\t(?!.*nop|xchg +%ax,%ax|int3)", listing, re.M)
    return sorted(int(start, 16) for start in random.Random(1).sample(starts, ADDRESS_COUNT))


def our_scopes(build: str, binary: str, addresses: list[int], *options: str) -> list[list[Scope]]:
    text = output_of(f"{build}/tests/struct/programs/scopes", binary, "/dev/stdin", *options,
                     given="".join(f"{address:x}\n" for address in addresses))
    paths = [[row.split("\t") for row in path.split("\n")] for path in text.strip().split("\n\n")]
    return [[Scope(kind, name, place_of(file, int(line)), int(address, 16))
             for kind, name, file, line, address, *_ in path] for path in paths]


def frames_of(scopes: list[Scope]) -> list[tuple[str, Place]]:
    """From the function inwards, each with the line that it is at."""
    frames: list[tuple[str, Place]] = []
    for scope in scopes:
        if scope.kind in ("function", "inline"):
            frames.append((scope.name, place_of("", 0)))
        elif scope.kind == "line":
            frames[-1] = (frames[-1][0], scope.place)
    return frames


def same_name(ours: str, theirs: str) -> bool:
    """Theirs is unqualified, and templates' arguments are spelt as the compiler likes."""
    word = re.search(r"\w+", theirs)
    return not word or word.group() in ours


def judge_lines(scopes: list[Scope], theirs: list[tuple[str, Place]]) -> str:
    ours = frames_of(scopes)
    our_places, their_places = [place for _, place in ours], [place for _, place in theirs]
    if our_places == their_places:
        names_agree = all(same_name(a[0], b[0]) for a, b in zip(ours[1:], theirs[1:]))
        return "the same" if names_agree else "an inlined call has another name"
    if our_places[-1] != their_places[-1]:
        return "only we have a line" if not their_places[-1][1] else "another line"
    if len(theirs) > 1 and any(a[0] == b[0] for a, b in zip(theirs, theirs[1:])):
        return "the same line; we rejoin a function that the compiler split"
    if any(scope.kind == "loop" for scope in scopes) and len(ours) > len(theirs) - 1:
        return "the same line; we keep moved code in its loop"
    return "the same line, another chain"


def compare_lines(binary: str, addresses: list[int], ours: list[list[Scope]]) -> Verdicts:
    text = output_of("llvm-symbolizer", "--output-style=JSON", "--functions=short", "-e", binary,
                     given="".join(f"{address:#x}\n" for address in addresses))
    verdicts: Verdicts = collections.defaultdict(list)
    for address, scopes, line in zip(addresses, ours, text.splitlines(), strict=True):
        theirs = [(frame["FunctionName"], place_of(frame["FileName"], frame["Line"]))
                  for frame in reversed(json.loads(line)["Symbol"])]
        verdicts[judge_lines(scopes, theirs)].append(f"{address:x} {frames_of(scopes)} {theirs}")
    return verdicts


def peer_loops(binary: str) -> list[tuple[int, int, list[Place]]]:
    """Ranges of addresses in order, each with its loops from the outside in."""
    ranges: list[tuple[int, int, list[Place]]] = []
    loops: list[Place] = []
    with tempfile.NamedTemporaryFile() as file:
        output_of("hpcstruct", "--nocache", "-j2", "-o", file.name, binary)
        for event, element in ElementTree.iterparse(file.name, events=("start", "end")):
            if element.tag == "L" and event == "start":
                loops = [*loops, place_of(element.attrib["f"], int(element.attrib["l"]))]
            elif element.tag == "L":
                loops = loops[:-1]
            elif element.tag in ("S", "C") and event == "start":
                ranges += [(int(start, 16), int(end, 16), loops)
                           for start, end in re.findall(r"(0x\w+)-(0x\w+)", element.attrib["v"])]
    return sorted(ranges)


def judge_loops(ours: list[Place], theirs: Optional[list[Place]]) -> str:
    if theirs is None:
        return "hpcstruct has nothing there"
    if not ours or not theirs:
        return ("in a loop for us only" if ours else
                "in a loop for hpcstruct only" if theirs else "in no loop for either")
    if ours[-1] != theirs[-1]:
        return "in a loop for both, at another line"
    return "in the same loops" if ours == list(dict.fromkeys(theirs)) else \
        "in the same innermost loop"


def compare_loops(binary: str, addresses: list[int], ours: list[list[Scope]]) -> Verdicts:
    ranges = peer_loops(binary)
    verdicts: Verdicts = collections.defaultdict(list)
    for address, scopes in zip(addresses, ours):
        start, end, loops = ranges[bisect.bisect(ranges, address, key=lambda r: r[0]) - 1]
        theirs = loops if start <= address < end else None
        heads = [scope.place for scope in scopes if scope.kind == "loop"]
        verdict = judge_loops(heads, theirs)
        if address < scopes[0].address and heads != theirs:
            verdict = "different, in a function's cold part"
        verdicts[verdict].append(f"{address:x} {scopes[0].name} {heads} {theirs}")
    return verdicts


def show(title: str, verdicts: Verdicts, verbose: bool) -> None:
    print(f"  {title}")
    for verdict, cases in sorted(verdicts.items(), key=lambda item: -len(item[1])):
        print(f"    {len(cases):6}  {verdict}")
        if verbose and verdict not in ("the same", "in no loop for either", "in the same loops"):
            for case in random.Random(1).sample(cases, min(EXAMPLES, len(cases))):
                print(f"            {case}")


def main() -> None:
    verbose = "-v" in sys.argv
    arguments = [argument for argument in sys.argv[1:] if argument != "-v"]
    if len(arguments) < 2:
        sys.exit(__doc__)
    for binary in arguments[1:]:
        print(binary)
        addresses = choose_addresses(binary)
        ours = our_scopes(arguments[0], binary, addresses)
        if ours != our_scopes(arguments[0], binary, addresses, "-w"):
            sys.exit("the sampled and the whole analysis differ")
        show("llvm-symbolizer", compare_lines(binary, addresses, ours), verbose)
        if shutil.which("hpcstruct"):
            show("hpcstruct", compare_loops(binary, addresses, ours), verbose)


if __name__ == "__main__":
    main()
