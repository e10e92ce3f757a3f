"""Control flow of every kind, with one function for each."""

import asyncio
import contextlib
import functools


def loops(rows):
    total = 0
    for row in rows:
        if not row:
            continue
        while row:
            total += row.pop()
            if total > 20:
                break
        else:
            total += 100
    else:
        total -= 1
    return total


def one_liners(n):
    seen = []
    for i in range(n): seen.append(i)
    while n: n -= 1
    a = 1; b = 2
    return seen if a > b else n


def long_expression(a, b):
    result = max(
        a,
        b + 1,
    ) + min(a,
            b)
    return (result
            and a)


def comprehensions(n):
    squares = [i * i for i in range(n)]
    odd = {
        i: i
        for i in squares
        if i % 2
    }
    return sum(i for i in odd), sorted(squares, key=lambda i: -i)


@contextlib.contextmanager
def managed(log):
    log.append("in")
    try:
        yield log
    finally:
        log.append("out")


def blocks(fail):
    with managed([]) as log, contextlib.suppress(KeyError):
        try:
            if fail:
                raise KeyError(fail)
        except ValueError:
            log.append("never")
        else:
            return "else"
        finally:
            log.append("finally")
    return log


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments, **named):
        return function(*arguments, **named)

    return wrapper


@logged
def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def counted(n):
    for i in range(n):
        sent = yield i
        if sent:
            return sent


def delegating():
    got = yield from counted(3)
    yield got


async def ticks(n):
    for i in range(n):
        await asyncio.sleep(0)
        yield i


async def gathers():
    found = []
    async with asyncio.Lock():
        async for i in ticks(2):
            found.append(i)
    return found


def empty():
    """Nothing but this."""


loops([[1, 2], [], [30, 4]])
one_liners(3)
long_expression(1, 2)
comprehensions(4)
blocks(0), blocks(1)
factorial(3)
source = delegating()
next(source), next(source), source.send("stop"), source.close()
asyncio.run(gathers())
empty()
