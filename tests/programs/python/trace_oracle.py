"""Runs a script under a plain trace function, and writes the lines of each of its frames as JSON."""

import json
import os
import runpy
import sys

script, output = os.path.abspath(sys.argv[1]), sys.argv[2]
frames = []


def on_call(frame, event, argument):
    if frame.f_code.co_filename != script:
        return None
    if frame.f_trace is not None:
        return frame.f_trace
    lines = []
    frames.append({"name": frame.f_code.co_name, "lines": lines})

    def on_event(frame, event, argument):
        if event == "line":
            lines.append(frame.f_lineno)
        return on_event

    return on_event


sys.settrace(on_call)
runpy.run_path(script, run_name="__main__")
sys.settrace(None)
with open(output, "w") as file:
    json.dump(frames, file)
