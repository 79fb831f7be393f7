"""What the simulation's workers began and finished, and what must follow from that.

Each message holds a token of its own. A call that began but was never acknowledged may or may not
have taken effect, and so may two calls that overlapped. Everything else is certain.
"""

import json
import os
import re
from dataclasses import dataclass, field
from math import inf

TOKEN = re.compile(r"zq([a-z]+)\d+x")
"""Its group is the user whose message it is."""


def note(path, **event):
    """Appends in one system call, so that the file's order is the order of the events."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    try:
        os.write(descriptor, json.dumps(event).encode() + b"\n")
    finally:
        os.close(descriptor)


def read(path):
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]


@dataclass
class Expected:
    """What one API's store must hold, and what none of its files may."""

    written: set = field(default_factory=set)
    """Every token that a write was ever begun for."""
    present: set = field(default_factory=set)
    erased: set = field(default_factory=set)

    def apply(self, events):
        """Takes in the events of one round, whose workers have all ended."""
        acknowledged = {e["done"]: at for at, e in enumerate(events) if "done" in e}
        writes, erasures = dict.fromkeys(self.written, (-1, -1)), []
        for at, event in enumerate(events):
            span = (at, acknowledged.get(event.get("call"), inf))
            if "write" in event:
                writes[event["write"]] = span
                self.present |= {event["write"]} if span[1] < inf else set()
            elif "erase" in event:
                erasures.append((event["erase"], *span))
        self.written |= writes.keys()
        for target, began, ended in erasures:
            for token, (write_began, write_ended) in writes.items():
                if target in (token, TOKEN.fullmatch(token)[1]):
                    if ended > write_began:
                        self.present.discard(token)
                    if write_ended < began and ended < inf:
                        self.erased.add(token)
