"""Reads tests' names and results from pytest's and unittest's own objects.

`hooks.rs` calls these as functions of the runners begin and end, and has put `tell_name` and
`tell_verdict` in this namespace. Nothing is imported, and no method of a test is called.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    tell_name: Callable[[bytes], None]
    tell_verdict: Callable[[bytes], None]

LONGEST_NAME = 4000
LONGEST_FAILURE = 4000
UNITTEST_LISTS = ("errors", "failures", "unexpectedSuccesses", "skipped", "expectedFailures")


class Running:
    """The outermost test. Those that it runs itself are part of it."""

    test: object = None
    name = ""
    # pytest's reports of subtests, which come before the test's own.
    reports: list[Any] = []
    # How long a unittest result's lists were when the test began.
    counts: dict[str, int] = {}


def harmless(function: Callable[..., None]) -> Callable[..., None]:
    """A runner that differs from what is expected here costs a result, never the run."""

    def guarded(*arguments: Any) -> None:
        try:
            function(*arguments)
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            return

    return guarded


def encoded(text: str) -> bytes:
    return text.replace("\0", "\\x00").encode("utf-8", "backslashreplace")


def begin(test: object, name: str) -> None:
    Running.test, Running.name, Running.reports = test, name[:LONGEST_NAME], []
    tell_name(encoded(Running.name))


def end() -> None:
    Running.test, Running.reports = None, []
    tell_name(b"")


def judge(name: str, status: str, why: str) -> None:
    if len(why) > LONGEST_FAILURE:
        why = why[:LONGEST_FAILURE] + " .."
    tell_verdict(b"\0".join(encoded(part) for part in (status, name[:LONGEST_NAME], why)))


def pytest_failure(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is not None:
        # Unlike the crash's own place, the traceback leaves out helpers such as `assertEqual`.
        entries = getattr(getattr(report.longrepr, "reprtraceback", None), "reprentries", None) or [None]
        place = getattr(entries[-1], "reprfileloc", None) or crash
        text = f"{crash.message}\nat {place.path}:{place.lineno}"
    else:
        lines = str(report.longrepr).splitlines()
        text = "\n".join([line[1:].strip() for line in lines if line.startswith("E ")] or lines)
    stage = getattr(report, "when", "call")
    return text if stage == "call" else f"in {'collection' if stage == 'collect' else stage}: {text}"


def pytest_skip(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}".rstrip(": ")
    return str(report.longrepr[2]).removeprefix("Skipped: ")


@harmless
def pytest_begins(item: Any, *_: Any) -> None:
    if Running.test is None:
        begin(item, item.nodeid)


@harmless
def pytest_reports(_session: Any, report: Any) -> None:
    if Running.test is not None:
        if report.nodeid == Running.name and report.failed and hasattr(report, "context"):
            Running.reports.append(report)
    # Under xdist the controller hears again what the workers have reported.
    elif getattr(report, "when", None) == "collect" and not report.passed and not hasattr(report, "node"):
        judge(report.nodeid, report.outcome, pytest_failure(report) if report.failed else pytest_skip(report))


@harmless
def pytest_ends(has_returned: object, reports: Any, item: Any, *_: Any) -> None:
    if item is not Running.test:
        return
    try:
        if has_returned:
            failed = [
                report for report in Running.reports + reports if report.outcome not in ("passed", "skipped")
            ]
            skipped = [report for report in reports if report.skipped]
            if failed:
                judge(Running.name, "failed", "\n".join(pytest_failure(report) for report in failed))
            elif skipped:
                judge(Running.name, "skipped", pytest_skip(skipped[0]))
            else:
                judge(Running.name, "passed", "")
    finally:
        end()


def attributes(instance: object) -> dict[str, Any]:
    found: dict[str, Any] = object.__getattribute__(instance, "__dict__")
    return found


def unittest_failure(traceback: str) -> str:
    """The message and then its place, as for pytest."""
    # What a test printed under `--buffer` follows.
    traceback = traceback.partition("\n\nStdout:\n")[0].partition("\n\nStderr:\n")[0].rstrip()
    lines = traceback.splitlines()
    last = max((index for index, line in enumerate(lines) if line.startswith('  File "')), default=None)
    if last is None:
        return traceback
    message = next((index for index in range(last, len(lines)) if not lines[index].startswith(" ")), last)
    file, _, rest = lines[last].removeprefix('  File "').rpartition('", line ')
    return "\n".join([*lines[message:], f"at {file}:{rest.partition(',')[0]}"])


@harmless
def unittest_begins(case: object, result: object) -> None:
    if Running.test is not None:
        return
    own, kind = attributes(case), type(case)
    name = f"{kind.__module__}.{kind.__qualname__}.{own['_testMethodName']}"
    lists = {} if result is None else attributes(result)
    Running.counts = {key: len(lists.get(key, ())) for key in UNITTEST_LISTS}
    begin(case, own["_dt_test"].name if "_dt_test" in own else name)


@harmless
def unittest_ends(has_returned: object, _: object, case: object, result: object) -> None:
    if case is not Running.test:
        return
    try:
        new = {key: attributes(result)[key][count:] for key, count in Running.counts.items()}
        failures = [unittest_failure(text) for _, text in new["errors"] + new["failures"]]
        skips = [reason for test, reason in new["skipped"] if test is case]
        if failures or new["unexpectedSuccesses"]:
            judge(Running.name, "failed", "\n".join(failures) or "it was expected to fail")
        elif skips or new["expectedFailures"]:
            judge(Running.name, "skipped", skips[0] if skips else "expected to fail")
        elif has_returned:
            judge(Running.name, "passed", "")
    finally:
        end()


@harmless
def unittest_fixture_fails(
    _: object, __: object, _suite: object, result: object, error: object, name: str, *___: Any
) -> None:
    if Running.test is None and any(kind.__name__ == "SkipTest" for kind in type(error).__mro__):
        judge(name, "skipped", attributes(result)["skipped"][-1][1])
    elif Running.test is None:
        judge(name, "failed", unittest_failure(attributes(result)["errors"][-1][1]))
