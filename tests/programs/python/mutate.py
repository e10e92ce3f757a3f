"""`mutate.py SEED` writes and runs `work.py`, whose lines change objects at random in every way there is.

With a second argument it runs that under a trace function, and prints each value that each variable took.
"""

import collections
import json
import random
import sys

STEPS = 250
# Lists are long enough that their ends lie beyond what is compared after every line.
PRELUDE = """\
import collections, heapq, operator
from outside import Box, poke
def touch(box, value):
    box.items[-1] = value
def peek(box):
    return box.name
Box.inner_getter = peek
def pair(box):
    return box.count, box.items[-1]
def walk(items):
    while True:
        items[-6] = len(str(items))
        yield items[-7]
def work():
    box = Box(name="n", count=0, items=list(range(1000, 1040)), table={}, inner=Box(count=0, tags=set()))
    queue = collections.deque(range(30))
    counts = collections.defaultdict(int)
    order = collections.OrderedDict.fromkeys("abcd", 0)
    raw = bytearray(60)
    alias = box.items
    held = text = ""
    put, walker = alias.__setitem__, walk(alias)
"""
LINES = """\
box.count = {n} * 1000003
box.count += {n}
box.name = "w" + str({n})
box.name = None; box.name = "w" + str({n})
box.items[{i}] = None; box.items[{i}] = {n} / 7
box.items[{i}] = None; box.items[{i}] = {n} * 10**12
box.items[{i}] = None; box.items[{i}] = ({n}, "t" + text[:3])
box.items[{i}] = None; box.items[{i}] = [{n}]
box.items[{i}] = None; box.items[{i}] = b"%d" % {n}
alias[{i}] = {n}
alias.reverse()
put({i}, {n})
held = "{n}".zfill(len(text))
held = sum(item is None for item in alias)
held = [put(-5, {n}) for _ in "ab"]
held = next(walker)
held = alias; held *= 1
held = {n}; held += 1
alias += ["more"][len(alias) > 50:]
alias += [alias.pop(0)]
alias[2:4] = {n}, {i}
operator.setitem(alias, {i}, {n})
box.table[{i} % 6] = {n}
box.table["k" + str({i} % 5)] = str({n})
box.table.pop({i} % 6, None)
box.table.clear()
box.inner.tags.add({i} % 9)
box.inner.tags.discard({i} % 9)
box.inner = Box(count={n}, tags=set())
box.inner.count = -{n}
vars(box.inner)["extra"] = {n}
vars(box.inner).pop("extra", None)
setattr(box, "late", {n})
queue.rotate({i})
queue[{i} % 30] = {n}
queue.append(queue.popleft())
held = counts[{i} % 7]
order.move_to_end("abcd"[{i} % 4])
order["abcd"[{i} % 4]] = {n}
raw[{i}] = {n} % 256
touch(box, {n})
poke(box, {n})
held = box.poked
held = box.wrapped
held = peek(box)
held = pair(box)
held = None; held = (box.count, {n})
held = None; held = [box.count, {n}]
held = None; held = {n} * 1.5
held = len(alias) + {n}
held = isinstance(box, Box) and peek(box)
held = peek(box) and alias.insert(0, alias.pop())
text += "{i}"[:len(text) < 50]
text = text[1:]
for held in map(alias.__setitem__, [0], [{n}]): pass
""".splitlines()
OUTSIDE = """\
class Box:
    def __init__(self, **fields):
        for name, value in fields.items():
            setattr(self, name, value)
    def __repr__(self):
        return "Box(" + ", ".join(f"{name}={value!r}" for name, value in vars(self).items()) + ")"
    @property
    def poked(self):
        self.items[-2] = self.count
    @property
    def wrapped(self):
        self.inner_getter()
        self.items[-4] = self.count
def poke(box, value):
    box.items[-3] = value
"""


def spell(value):
    if isinstance(value, (collections.OrderedDict, collections.defaultdict)):
        return f"{type(value).__name__}({dict(value.items()) or ''})"
    return repr(value)


def traced(function):
    taken, last = collections.defaultdict(list), [0]

    def trace(frame, event, _):
        if frame.f_code is not function.__code__:
            return None
        for name, value in frame.f_locals.items():
            if name in ("put", "walker", "_"):
                continue
            if not taken[name] or taken[name][-1][1] != spell(value):
                taken[name].append([last[0], spell(value)])
        last[0] = frame.f_lineno
        return trace

    sys.settrace(trace)
    function()
    sys.settrace(None)
    print(json.dumps(taken))


chance = random.Random(int(sys.argv[1]))
body = [chance.choice(LINES).format(n=chance.randrange(1000, 9999), i=chance.randrange(40)) for _ in range(STEPS)]
with open("work.py", "w") as file:
    file.write(PRELUDE + "".join(f"    {line}\n" for line in body))
with open("outside.py", "w") as file:
    file.write(OUTSIDE)
sys.dont_write_bytecode = True
work = __import__("work").work
traced(work) if len(sys.argv) > 2 else work()
