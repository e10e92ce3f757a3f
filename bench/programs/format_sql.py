"""The Python benchmark's workload: `format_sql.py TRACER ROUNDS OUTPUT`, run in sqlparse's folder.

It parses and formats the SQL files of sqlparse's tests under one tracer, which sees sqlparse's own
code and no other. It prints, as JSON, what the tracer saw and a checksum of the results.
"""

from __future__ import annotations

import json
import os
import sys
import time
import zlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

import sqlparse  # type: ignore[import-not-found]

OWN_CODE = os.path.dirname(sqlparse.__file__) + os.sep
# One larger file would outweigh all the others.
LARGEST_FILE = 4000

Work = Callable[[], None]
Report = dict[str, float]


def is_own(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(OWN_CODE)


def plain(work: Work, output: Path) -> Report:
    work()
    return {}


def counter(work: Work, output: Path) -> Report:
    events: Counter[str] = Counter()

    def trace(frame: FrameType, event: str, argument: object) -> Any:
        if not is_own(frame):
            return None
        events[event] += 1
        return trace

    sys.settrace(trace)
    work()
    sys.settrace(None)
    return {"lines": events["line"], "calls": events["call"]}


def pysnooper(work: Work, output: Path) -> Report:
    from pysnooper.tracer import Tracer  # type: ignore[import-not-found]

    # PySnooper chooses code by depth alone. This is as if each of sqlparse's functions were decorated.
    class OwnCodeTracer(Tracer):  # type: ignore[misc]
        lines = 0

        def trace(self, frame: FrameType, event: str, argument: object) -> Any:
            if event == "call":
                if not is_own(frame):
                    return None
                self.target_codes.add(frame.f_code)
            self.lines += event == "line"
            return super().trace(frame, event, argument)

    # Given a path instead of a stream, it would open the file anew for each line.
    with output.open("w", encoding="utf-8") as stream:
        tracer = OwnCodeTracer(stream, color=False)
        with tracer:
            sys._getframe().f_trace = None
            work()
    return {"lines": tracer.lines}


def viztracer(work: Work, output: Path) -> Report:
    from viztracer import VizTracer  # type: ignore[import-not-found]

    tracer = VizTracer(
        tracer_entries=5_000_000,
        include_files=[OWN_CODE, __file__],
        ignore_c_function=True,
        log_func_args=True,
        log_func_retval=True,
        verbose=0,
    )
    tracer.start()
    work()
    tracer.stop()
    start = time.process_time()
    calls = tracer.parse()
    tracer.save(str(output))
    return {"calls": calls, "saving_seconds": time.process_time() - start}


def main() -> None:
    name, rounds, output = sys.argv[1:]
    files = [
        file for file in sorted(Path("tests/files").glob("*.sql")) if file.stat().st_size <= LARGEST_FILE
    ]
    texts = [file.read_text(encoding="latin-1") for file in files]
    results: list[str] = []

    def work() -> None:
        for text in texts * int(rounds):
            results.append(str(len(sqlparse.parse(text))))
            results.append(sqlparse.format(text, reindent=True, keyword_case="upper"))

    tracers = {tracer.__name__: tracer for tracer in (plain, counter, pysnooper, viztracer)}
    report = tracers[name](work, Path(output))
    print(json.dumps({**report, "checksum": zlib.crc32("".join(results).encode())}))


if __name__ == "__main__":
    main()
