"""Has gdb `step` through the function in STEP_THROUGH, with `info locals` at each line of the project.

Prints the number of stops and gdb's own CPU seconds for them. Libraries are stepped over, so closures
that they call go unvisited; both that and the inferior's uncounted time are in gdb's favour.
"""

import os
import time

import gdb  # type: ignore[import-untyped]


def run(command: str) -> str:
    return str(gdb.execute(command, to_string=True))


def is_own(frame: gdb.Frame) -> bool:
    table = frame.find_sal().symtab
    return table is not None and table.fullname().startswith(os.getcwd() + "/")


run("set debuginfod enabled off")
# gdb 13 crashes on printing some of the values that the library returns.
run("set print finish off")
run("set suppress-cli-notifications on")
run("break " + os.environ["STEP_THROUGH"])
run("run")
run("delete")
test = gdb.selected_frame()
stops, start = 0, time.process_time()
while test.is_valid():
    frame = gdb.selected_frame()
    if is_own(frame):
        run("info locals")
        stops += 1
        run("step")
    else:
        run("finish")
print("stepped:", stops, time.process_time() - start)
