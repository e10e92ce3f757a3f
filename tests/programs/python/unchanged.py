"""Prints what a recorder that kept or made objects would change."""

import sys

print(sorted(sys.modules), len(sys.meta_path), sys.flags)

import gc
import weakref


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        print("freed", self.name)


def lifetimes():
    first, second = Noisy("first"), [Noisy("second")]
    watcher = weakref.ref(first)
    del first
    print(watcher())
    second.clear()
    Noisy("temporary")
    last = Noisy("last")
    print("returning", weakref.getweakrefcount(last), len(weakref.getweakrefs(Noisy)))


def raises():
    local = Noisy("in a traceback")
    raise KeyError(Noisy("argument"))


def suspended():
    local = Noisy("in a generator")
    yield Noisy("yielded")


def counts(text, number):
    holder = {"text": text, "number": [number]}
    print(sys.getrefcount(text), sys.getrefcount(number), sys.getrefcount(holder), sys.getrefcount(counts.__code__))


def objects():
    before = len(gc.get_objects())
    made = [Plain(n) for n in range(50)]
    print(len(gc.get_objects()) - before, [type(it).__name__ for it in gc.get_referents(made[0])])
    print(len(gc.get_referrers(made[0])), sys.getsizeof(made[0].word))


class Plain:
    def __init__(self, n):
        self.n, self.word = n, "é" * (n + 2)


def closure():
    count = 0

    def bump():
        nonlocal count
        count += 1

    snapshot = locals()
    bump()
    bump()
    print(count, snapshot["count"])


def depth(n=0):
    try:
        return depth(n + 1)
    except RecursionError:
        return n


lifetimes()
try:
    raises()
except KeyError:
    print("handling")
next(suspended())
counts("text" * len(sys.argv) + "!", 10**30 + len(sys.argv))
objects()
closure()
print(depth(), gc.collect())
survivor = Noisy("at exit")
