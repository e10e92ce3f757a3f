"""Installs backstory outside the checkout, read-only, and has a user who is not root record each language."""

from __future__ import annotations

import argparse
import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.parse
from dataclasses import replace
from pathlib import Path

from account import Account, can_run, give, run, toolchains

ROOT = Path(__file__).resolve().parent.parent
NOTICES = {"LICENSE-APACHE", "LICENSE-MIT", "THIRD-PARTY.txt", "THIRD-PARTY-RUST.html"}

# By its folder in tests/programs/installed: how a program is built, and the command that is recorded.
LANGUAGES = {
    "rust": ("", "cargo test --offline"),
    "c": ("cc -g -O0 -pthread -o prices prices.c", "./prices"),
    "cpp": ("c++ -g -O0 -o prices prices.cpp", "./prices"),
    "python": ("", "pytest"),
    "java": ("javac -g Prices.java", "java -cp . Prices"),
}


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise SystemExit(f"FAIL  {what}: {found!r}, and not {wanted!r}")


def virtualenv(folder: Path, path: list[Path], *packages: str) -> Path:
    """Returns its `bin`. The user's Python may lack pip, so this one's installs the packages."""
    python = next((it / "python3" for it in path if can_run(it / "python3")), None)
    if python is None:
        raise SystemExit("there is no python3 on PATH that an ordinary user can run")
    run([python, "-m", "venv", "--without-pip", folder])
    run([sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", *packages])
    return folder / "bin"


def install(source: str, folder: Path, path: list[Path]) -> Path:
    """Returns the program."""
    if "://" in source:
        subprocess.run(
            ["cargo", "install", "--locked", "--root", folder, "--git", source, "backstory"], check=True
        )
        return folder / "bin/backstory"
    file = Path(source).resolve()
    if file.with_name("SHA256SUMS").exists():
        run(["sha256sum", "--check", "--ignore-missing", "SHA256SUMS"], cwd=file.parent)
    if file.suffix == ".whl":
        virtualenv(folder, path, "--no-index", str(file))
    else:
        folder.mkdir()
        run(["tar", "-xzf", file, "--strip-components=1", "-C", folder])
    expect("the licences that are missing", NOTICES - {it.name for it in folder.rglob("*")}, set())
    return folder / "bin/backstory"


def try_language(user: Account, language: str, scratch: Path) -> Path:
    """Returns the project, which then holds a recording."""
    project = give(shutil.copytree(ROOT / "tests/programs/installed" / language, scratch / language))
    build, test = LANGUAGES[language]
    if build:
        user.run(project, *build.split())
    user.run(project, "backstory", "record", *test.split())

    (frame,) = json.loads(user.run(project, "backstory", "frames", "total", "--json"))["frames"]
    changes = [change for step in frame["steps"] for change in step.get("changes", [])]
    sums = [change["value"]["text"] for change in changes if change["path"] == "sum"]
    expect(f"{language}: the values of `sum`", sums, ["0", "40", "90"])
    expect(f"{language}: the result", frame["outcome"]["value"]["text"], "90")
    query = "SELECT count(*) FROM frames WHERE function LIKE '%total'"
    expect(
        f"{language}: SQL", json.loads(user.run(project, "backstory", "sql", query, "--json"))["rows"], [[1]]
    )
    return project


def try_page(user: Account, project: Path) -> None:
    """Fetches the page, and every file that it names or that its modules import."""
    serve = ["backstory", "serve", "--port", "0"]
    with subprocess.Popen(
        serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, **user.options(project)
    ) as server:
        try:
            assert server.stdout
            address = urllib.parse.urlsplit(server.stdout.readline().strip()).netloc
            expect("the server gave its address", bool(address), True)
            connection = http.client.HTTPConnection(address, timeout=60)

            def fetch(route: str, body: str | None = None) -> str:
                connection.request(
                    "POST" if body else "GET", route, body, {"content-type": "application/json"}
                )
                reply = connection.getresponse()
                expect(route, reply.status, 200)
                return reply.read().decode()

            routes = ["/ui"]
            for route in routes:
                named = re.findall(r'(?:src=|href=|from )"((?:/ui|\.\.?)/[^"]+)"', fetch(route))
                routes += {urllib.parse.urljoin(route, name) for name in named}.difference(routes)
            expect("the page has a script", "/ui/main.js" in routes, True)
            expect("/frames", json.loads(fetch("/frames?fn=total"))["total"], 1)
            expect("/sql", json.loads(fetch("/sql", '{"sql": "SELECT 6 * 7"}'))["rows"], [[42]])
        finally:
            server.terminate()


def try_install(program: Path, scratch: Path, path: list[Path]) -> None:
    links = scratch / "links"
    links.mkdir()
    (links / "backstory").symlink_to(program)
    user = Account(give(scratch / "home"), give(scratch / "temp"), [links, *path])
    user.run(user.home, "backstory", "doctor")
    for language in LANGUAGES:
        project = try_language(user, language, scratch / "projects")
        print(f"ok    {language}: recorded, questioned, and queried with SQL")
    try_page(user, project)
    print("ok    the page and the server")

    # As in a container that is run with `--user`.
    (scratch / "locked").mkdir(mode=0o555)
    try_language(replace(user, home=scratch / "locked"), "c", scratch / "homeless")
    print("ok    without a home that can be written")


def main() -> None:
    parser = argparse.ArgumentParser(prog="release/check", description=__doc__)
    parser.add_argument("sources", nargs="*", help="archives, wheels or git URLs; default: those in dist")
    built = [str(file) for kind in ("*.tar.gz", "*.whl") for file in ROOT.glob(f"dist/{kind}")]
    sources = parser.parse_args().sources or built
    if not sources:
        parser.error("there is nothing in dist; run release/build")

    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="backstory-check-") as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        path = toolchains(scratch)
        path.insert(0, virtualenv(scratch / "pytest", path, "pytest>=8,<10"))
        for number, source in enumerate(sources):
            print(source, flush=True)
            place = scratch / str(number)
            place.mkdir()
            program = install(source, place / "installed", path)
            run(["chmod", "-R", "a-w", place / "installed"])
            try_install(program, place, path)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.SubprocessError) as error:
        raise SystemExit(f"release/check: {error}") from None
