"""Pairs an OTF2 archive's sends with its receives, and sums up each communicator."""
import collections
import sys

import otf2

Key = tuple[str, str, str, int]
sent: dict[Key, list[tuple[int, int]]] = collections.defaultdict(list)
received: dict[Key, list[tuple[int, int]]] = collections.defaultdict(list)
uses: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
members: dict[str, list[str]] = {}

with otf2.reader.open(sys.argv[1]) as trace:
    for location, event in trace.events:
        if not hasattr(event, "communicator"):
            continue
        name, own = event.communicator.name, location.group.name.removeprefix("rank ")
        ranks = members[name] = [
            member.group.name.removeprefix("rank ") for member in event.communicator.group.members
        ]
        assert own in ranks
        if isinstance(event, otf2.events.MpiSend):
            key = (name, own, ranks[event.receiver], event.msg_tag)
            sent[key].append((event.time, event.msg_length))
            uses[name]["messages"] += 1
        elif isinstance(event, otf2.events.MpiRecv):
            key = (name, ranks[event.sender], own, event.msg_tag)
            received[key].append((event.time, event.msg_length))
        else:
            root = f"@{ranks[event.root]}" if event.root < len(ranks) else ""
            uses[name][str(event.collective_op).split(".")[-1].lower() + root] += 1

assert sent.keys() == received.keys()
for key in sent:
    for (start, size), (end, arrived) in zip(sent[key], received[key], strict=True):
        assert start <= end and size == arrived
for name, counts in uses.items():
    print(",".join(members[name]), *(f"{use}={count}" for use, count in sorted(counts.items())))
