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

# 0, 1, 2 and 5 are meant for debuggers, coverage, profilers and optimisers, and Hypothesis takes 3.
TOOL = next(tool for tool in (4, 3, 5) if monitoring.get_tool(tool) is None)
HOOK_EVENTS = events.PY_RETURN
RECORDED_EVENTS = events.PY_RETURN | events.PY_YIELD | events.LINE | events.JUMP
DISABLE = monitoring.DISABLE
set_local_events = monitoring.set_local_events

monitoring.use_tool_id(TOOL, "backstory")
for event, callback in (
    (events.PY_START, on_enter),
    (events.PY_RESUME, on_enter),
    (events.PY_THROW, on_enter),
    (events.LINE, on_line),
    (events.JUMP, on_jump),
    (events.PY_RETURN, on_return),
    (events.PY_YIELD, on_yield),
    (events.RAISE, on_raise),
    (events.PY_UNWIND, on_unwind),
):
    monitoring.register_callback(TOOL, event, callback)
monitoring.set_events(
    TOOL, events.PY_START | events.PY_RESUME | events.PY_THROW | events.RAISE | events.PY_UNWIND
)
