"""Passes values to `take`, and prints how each must read: as `repr` does, unless another text is given."""

import array
import asyncio
import collections
import dataclasses
import datetime as dt
import decimal
import enum
import functools
import io
import json
import logging
import math
import pathlib
import random
import re
import struct
import sys
import time
import types
import typing
import uuid

import numpy


def take(value):
    pass


def show(value, text=None):
    print(json.dumps(repr(value) if text is None else text))
    take(value)


class Colour(enum.Enum):
    RED = 1
    BLUE = "b"


class Level(enum.IntEnum):
    HIGH = 9


@dataclasses.dataclass
class Point:
    y: int
    x: object


class Slotted:
    __slots__ = ("zebra", "apple", "unset")

    def __init__(self):
        self.zebra, self.apple = 1, 2


class Both(Slotted):
    pass


class Pair(typing.NamedTuple):
    left: int
    right: str


class Cache(dict):
    pass


class Name(str):
    pass


class Trouble(Exception):
    pass


def generator():
    yield


for value in [None, True, False, ..., NotImplemented, 0, -1, 2**30, 2**60 - 1, -(2**64), 10**300, 0.0, -0.0, 1e16, 1e15]:
    show(value)
for value in [1e-5, 0.0001, math.inf, -math.inf, math.nan, 5e-324, 2j, -0.0 - 1j, 1.5 + 0j, complex(math.nan, 1e20)]:
    show(value)
for value in ["", "é", "€", "🧾", "it's", "\"'", "\ud800'", "\x7f\xad\u2028", Name("sub€"), b"", b"\xff'", bytearray(b"a\n")]:
    show(value)
for value in [[], (), (1,), {}, set(), frozenset(), frozenset([3]), {1, 2}, {(1, 2): [None]}, range(3), range(9, 1, -2)]:
    show(value)
for value in [slice(1, None), Colour.RED, Colour.BLUE, Level.HIGH, Point(1, Point(2, "x")), Pair(1, "r"), int, Point]:
    show(value)
for value in [collections.deque("ab"), collections.Counter("aab"), KeyError("k"), ValueError(), OSError(2, "gone"), len]:
    show(value, "FileNotFoundError(2, 'gone')" if isinstance(value, OSError) else None)

zone = dt.timezone(dt.timedelta(hours=-3, minutes=30), "odd")
for value in [dt.date(1, 2, 3), dt.time(), dt.time(1, 2, 0, 4, dt.timezone.utc, fold=1), dt.timedelta(), -dt.timedelta(0, 1, 1)]:
    show(value)
for value in [dt.datetime(2031, 1, 2), dt.datetime(9999, 12, 31, 23, 59, 59, 999999, zone, fold=1), zone]:
    show(value)
for text in ["0", "-0.00", "1E+3", "1.20E-7", "0.000001", "NaN", "-sNaN12", "-Infinity", "9" * 70 + ".5"]:
    show(decimal.Decimal(text))
for parts in [(), ("a", "b/"), ("/a", "/b", "./c//d"), ("//a",), ("///a", "..", "it's")]:
    show(pathlib.Path(*parts))
show(pathlib.PurePosixPath("a") / "b")
show(uuid.UUID(int=2**128 - 2**64 + 10))

chance = random.Random(int(sys.argv[1]))
for _ in range(60):
    show(struct.unpack("d", chance.randbytes(8))[0])
    show(chance.randrange(-(2 ** chance.randrange(200)), 2 ** chance.randrange(200)))
    show(decimal.Decimal(f"{chance.randrange(10 ** chance.randrange(45))}E{chance.randrange(-50, 5)}"))

ordered = collections.OrderedDict(a=1, b=2, c=3)
ordered.move_to_end("a")
show(ordered, "OrderedDict({'b': 2, 'c': 3, 'a': 1})")
show(ordered.keys(), "odict_keys(['b', 'c', 'a'])")
show({1: 2}.values())
show(types.MappingProxyType({1: 2}))
show(collections.defaultdict(list, a=[1]), "defaultdict({'a': [1]})")
long = collections.deque(range(100))
long.rotate(7)
show(long)
show(array.array("h", [-1, 2]), "array([-1, 2])")
show(array.array("f", [0.5]), "array([0.5])")
show(types.SimpleNamespace(b=1, a=2), "SimpleNamespace(b=1, a=2)")
show(time.gmtime(0), repr(time.gmtime(0)).removeprefix("time."))
show(re.search("b+", "abbc"), "Match(span=(1, 3), match='bb')")
show(functools.partial(int, 1), "partial(func=<class 'int'>, args=(1,), keywords={})")
show(take, "<function take>")
show(Point(0, 0).__eq__.__self__.__class__)
show(Slotted().__init__, "<bound method Slotted.__init__>")
show(generator(), "<generator object generator>")
show(json, "<module 'json'>")
show(logging.getLogger("shop.cart"), "<Logger shop.cart>")
show(object(), "<object object>")
show(io.StringIO("a"), "<_io.StringIO object>")
show(Slotted(), "Slotted(zebra=1, apple=2)")
both = Both()
both.extra = 3
show(both, "Both(zebra=1, apple=2, extra=3)")
cache = Cache(a=1)
show(cache, "Cache({'a': 1})")
cache.size = 4
show(cache, "Cache({'a': 1}, size=4)")
reordered = Point(1, 2)
del reordered.y
reordered.y = 5
show(reordered, "Point(x=2, y=5)")
vars(reordered)["z"] = 6
show(reordered, "Point(x=2, y=5, z=6)")
crowded = Point(0, 0)
for index in range(40):
    setattr(crowded, f"a{index}", index)
show(crowded, "Point(y=0, x=0, " + ", ".join(f"a{index}={index}" for index in range(40)) + ")")
try:
    raise Trouble("outer") from KeyError("inner")
except Trouble as error:
    error.code = 3
    show(error, "Trouble('outer', code=3, __cause__=KeyError('inner'))")
show(FileNotFoundError(2, "gone", "a.txt"), "FileNotFoundError(2, 'gone', filename='a.txt')")

show([].append, "<built-in method append of list object>")
events = asyncio.new_event_loop()
future = events.create_future()
show(future, "Future(state='PENDING')")
future.set_result([1])
show(future, "Future(state='FINISHED', result=[1])")
events.close()

loop = [1]
loop.append(loop)
show(loop, "[1, <cycle>]")
show([[[[[1]]]]], "[[[[[..(1 item)]]]]]")
show(list(range(200)), repr(list(range(128)))[:-1] + ", ..(200 items)]")
show("é" * 300, repr("é" * 256) + "..(300 chars)")
show(10**5000, "<missing: more than 4,600 digits>")

grid = numpy.arange(6).reshape(2, 3)
show(grid, "ndarray([[0, 1, 2], [3, 4, 5]], shape=(2, 3), dtype=int64)")
show(grid.T[::-1, 1], "ndarray([5, 4, 3], shape=(3,), dtype=int64)")
show(numpy.array([0.1, 2], "float32"), "ndarray([0.1, 2.0], shape=(2,), dtype=float32)")
show(numpy.array([True]), "ndarray([True], shape=(1,), dtype=bool)")
show(numpy.array([None, "a"]), "ndarray([None, 'a'], shape=(2,), dtype=object)")
show(numpy.array(7, "uint8"), "ndarray(7, shape=(), dtype=uint8)")
show(numpy.zeros(500), "ndarray([" + "0.0, " * 128 + "..(500 items)], shape=(500,), dtype=float64)")
show([numpy.int8(-3), numpy.float64(1.5), numpy.bool_(True)], "[-3, 1.5, True]")
