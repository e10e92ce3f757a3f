"""Gives the probe frames and values whose contents it knows, so that it can try its layout on them.

`check_frame` and `check_values` come from `self_test.rs`.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    check_frame: Callable[..., object]
    check_values: Callable[..., object]


class Plain:
    def __init__(self) -> None:
        self.b = "é"
        self.a = -(2**30)


def sample(first: object, shared: object) -> None:
    def inner() -> object:
        return shared

    code = sample.__code__
    check_frame(code, globals(), first, shared, sys._getframe().f_lasti, sys._getframe(), code.co_firstlineno)
    error = KeyError("k")
    error.__cause__ = ValueError()
    moved = Plain()
    vars(moved)["c"] = None
    check_values([Plain(), moved, {"x": b"y", 2: (3.0,)}, {"€"}, error, inner, Plain])


SIZES = type(sample.__code__).__basicsize__, object.__basicsize__, tuple.__basicsize__
