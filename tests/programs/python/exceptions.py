"""Prints which exception really leaves each `case_` function, up to where its causes would follow."""

import asyncio
import contextlib
import fnmatch
import sys


def fail(error):
    raise error


def swallow():
    try:
        fail(OSError("swallowed"))
    except OSError:
        pass


class Exit:
    def __init__(self, action):
        self.action = action

    def __enter__(self):
        return self

    def __exit__(self, *_):
        return self.action()


def case_finally_catches_another():
    try:
        fail(KeyError("first"))
    finally:
        try:
            fail(ValueError("second"))
        except ValueError:
            pass


def case_finally_replaces():
    try:
        fail(KeyError("first"))
    finally:
        fail(ValueError("second"))


def case_finally_in_a_loop():
    for _ in range(2):
        try:
            fail(KeyError("first"))
        finally:
            swallow()
    return "never"


def case_with_passes_on():
    with Exit(swallow):
        fail(KeyError("first"))


def case_with_replaces():
    with Exit(lambda: fail(ValueError("second"))):
        fail(KeyError("first"))


def case_with_suppresses():
    with contextlib.suppress(KeyError):
        fail(KeyError("first"))
    return "suppressed"


def case_bare_raise_after_another():
    try:
        fail(KeyError("first"))
    except KeyError:
        try:
            fail(ValueError("second"))
        except ValueError:
            pass
        raise


def raise_again():
    raise


def case_bare_raise_in_a_callee():
    try:
        fail(KeyError("first"))
    except KeyError:
        raise_again()


def case_no_handler_matches():
    try:
        try:
            fail(KeyError("first"))
        except ValueError:
            return "never"
    except OSError:
        return "never"


def case_raises_an_earlier_one():
    kept = []
    for error in KeyError("first"), ValueError("second"):
        try:
            fail(error)
        except Exception as caught:
            kept.append(caught)
    raise kept[0]


def case_class_alone():
    raise LookupError


def case_from_c():
    return int("x")


def case_missing_key():
    return {}[(1, 2)]


def case_cause():
    try:
        fail(KeyError("root"))
    except KeyError as error:
        raise RuntimeError("wrapped") from error


def stops():
    yield 1
    raise StopIteration("inner")


def case_stop_in_a_generator():
    return list(stops())


def case_exhausted():
    return next(iter(()))


def cleans_up():
    try:
        yield 1
    finally:
        swallow()
        yield 2


def case_thrown_in():
    source = cleans_up()
    next(source)
    source.throw(KeyError("thrown"))
    next(source)


async def sleeps():
    try:
        await asyncio.sleep(60)
    finally:
        await asyncio.sleep(0)


async def cancels():
    task = asyncio.ensure_future(sleeps())
    await asyncio.sleep(0)
    task.cancel()
    await task


def case_cancelled():
    asyncio.run(cancels())


def case_exit():
    sys.exit(3)


def catches():
    try:
        case_finally_catches_another()
    except KeyError:
        return "caught"


if sys.version_info >= (3, 11):
    from groups import *

CASES = {name: globals()[name] for name in fnmatch.filter(dir(), "case_*")}
for name, case in CASES.items():
    try:
        print(name, "return", repr(case()))
    except BaseException as error:
        print(name, "raise", repr(error)[:-1])
catches()
