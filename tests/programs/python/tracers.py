"""Uses the hooks that the probe uses. Prints all that they see, and calls `work` under each."""

import cProfile
import ctypes
import io
import pdb
import pstats
import sys
import threading


def work(label):
    size = len(label)
    size += 1
    return size


def listener(seen):
    def listen(frame, event, argument):
        if frame.f_code is work.__code__:
            seen.append((event, frame.f_lineno, frame.f_trace_lines, frame.f_trace_opcodes))
        return listen

    return listen


def traced():
    seen = []
    listen = listener(seen)
    sys.settrace(listen)
    work("traced")
    print(sys.gettrace() is listen, seen)
    sys.settrace(None)


def restored():
    sys.settrace(sys.gettrace())
    sys.setprofile(sys.getprofile())
    work("restored")


def profiled():
    seen = []
    sys.setprofile(listener(seen))
    work("profiled")
    sys.setprofile(None)
    with cProfile.Profile() as profile:
        work("cProfile")
    print(seen, sorted((name, row[0]) for (_, _, name), row in pstats.Stats(profile).stats.items()))


def without_lines():
    seen = []

    def quiet(frame, event, argument):
        frame.f_trace_lines = False
        seen.append(event)
        return quiet

    sys.settrace(quiet)
    work("without lines")
    sys.settrace(None)
    print(seen)


def with_opcodes():
    seen = []

    def detailed(frame, event, argument):
        frame.f_trace_opcodes = True
        seen.append(event)
        return detailed

    sys.settrace(detailed)
    work("with opcodes")
    sys.settrace(None)
    print(seen)


def broken():
    sys.settrace(lambda *_: 1 / 0)
    try:
        (lambda: None)()
    except ZeroDivisionError:
        print("switched off:", sys.gettrace())
    work("after a broken one")


def from_c():
    ctypes.pythonapi.PyEval_SetTrace(None, None)
    first = 1
    work("after C code")
    return first


def on_a_thread():
    seen = []
    threading.settrace(listener(seen))
    thread = threading.Thread(target=work, args=["on a thread"])
    thread.start()
    thread.join()
    threading.settrace(None)
    print(seen)


def debugged():
    shown = io.StringIO()
    commands = io.StringIO("step\nstep\nstep\np label\nreturn\ncontinue\n")
    pdb.Pdb(stdin=commands, stdout=shown, nosigint=True, readrc=False).set_trace()
    work("debugged")
    print(shown.getvalue())


def monitored():
    """Takes each tool's number in turn."""
    monitoring, seen = sys.monitoring, []
    for tool in range(6):
        monitoring.use_tool_id(tool, "mine")
        monitoring.register_callback(tool, monitoring.events.LINE, lambda _, line: seen.append(line))
        monitoring.set_local_events(tool, work.__code__, monitoring.events.LINE)
        monitoring.restart_events()
        work("monitored")
        monitoring.set_local_events(tool, work.__code__, 0)
        monitoring.set_events(tool, 0)
        monitoring.free_tool_id(tool)
    print(seen)


print(sys.gettrace(), sys.getprofile())
for use in traced, restored, profiled, without_lines, with_opcodes, broken, from_c, on_a_thread, debugged:
    use()
if sys.version_info >= (3, 12):
    monitored()
work("last")
print(sys.gettrace(), sys.getprofile())
