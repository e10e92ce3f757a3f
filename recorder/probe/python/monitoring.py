"""Registers the probe's callbacks, which it has put in this namespace, with `sys.monitoring`."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    on_enter: Callable[..., object]
    on_line: Callable[..., object]
    on_jump: Callable[..., object]
    on_return: Callable[..., object]
    on_yield: Callable[..., object]
    on_raise: Callable[..., object]
    on_unwind: Callable[..., object]

monitoring = sys.monitoring
events = monitoring.events

NO_EVENTS = events.NO_EVENTS
HOOK_EVENTS = events.PY_RETURN
RECORDED_EVENTS = events.PY_RETURN | events.PY_YIELD | events.LINE | events.JUMP
DISABLE = monitoring.DISABLE
CALLBACKS = {
    events.PY_START: on_enter,
    events.PY_RESUME: on_enter,
    events.PY_THROW: on_enter,
    events.LINE: on_line,
    events.JUMP: on_jump,
    events.PY_RETURN: on_return,
    events.PY_YIELD: on_yield,
    events.RAISE: on_raise,
    events.PY_UNWIND: on_unwind,
}
set_local_events = monitoring.set_local_events


def claim() -> int | None:
    # 0, 1, 2 and 5 are meant for debuggers, coverage, profilers and optimisers, and Hypothesis takes 3.
    for tool in (4, 3, 5, 2, 1, 0):
        if monitoring.get_tool(tool) is None:
            monitoring.use_tool_id(tool, "backstory")
            for event, callback in CALLBACKS.items():
                monitoring.register_callback(tool, event, callback)
            monitoring.set_events(tool, sum(CALLBACKS) & ~RECORDED_EVENTS)
            return tool
    return None


def release(tool: int) -> None:
    monitoring.set_events(tool, NO_EVENTS)
    for event in CALLBACKS:
        monitoring.register_callback(tool, event, None)
    monitoring.free_tool_id(tool)
