"""Gathers the licences of others' code in the programs, from the packages that brought it."""

from __future__ import annotations

import importlib.metadata
import json
import re
import shutil
import subprocess
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import programs

Package = dict[str, Any]

LICENCE_FILE = re.compile(
    r"(licen[cs]e|copying|copyright|notice|unlicense)([-_.].*)?(?<!\.rs)", re.IGNORECASE
)
C_COMMENT = re.compile(r"/\*.*?\*/|(?://[^\n]*\n)+", re.DOTALL)
LEGAL_WORDS = re.compile(r"copyright|\blicen[cs]ed?\b|public domain", re.IGNORECASE)

HEADING = """\
backstory's programs contain the work of others, under the terms below. Where a package offers a choice of
licences, it is used under MIT, or else under Apache-2.0. The source of a crate is on crates.io, by the name
and version given here. The notices of Rust's standard library are in THIRD-PARTY-RUST.html.

SQLite is in the public domain. DuckDB's library is its makers' own build, unchanged. Besides what is listed
here it contains jemalloc (BSD-2-Clause), and Arrow's nanoarrow and ADBC (Apache-2.0). The licence files of
all its parts are in its repository, https://github.com/duckdb/duckdb.
"""


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=programs.ROOT, text=True)


def linked_crates() -> list[Package]:
    """`cargo metadata` alone would also count what only the tests or other platforms use."""
    tree = cargo("tree", f"--target={programs.TARGET}", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    known = json.loads(cargo("metadata", "--format-version=1", f"--filter-platform={programs.TARGET}"))
    return [it for it in known["packages"] if it["source"] and (it["name"], f"v{it['version']}") in linked]


def crate_texts(crate: Package) -> Iterator[str]:
    """Subfolders count, since the C that a crate vendors has licences of its own."""
    for file in sorted(Path(crate["manifest_path"]).parent.rglob("*")):
        if file.is_file() and LICENCE_FILE.fullmatch(file.name):
            yield file.read_text("utf-8", "replace")


def duckdb_texts(crate: Package) -> Iterator[tuple[str, str]]:
    """DuckDB's source comes without its vendors' licence files, but with their notices in comments."""
    with tarfile.open(Path(crate["manifest_path"]).with_name("duckdb.tar.gz")) as source:
        for member in source:
            vendor = re.search(r"third_party/([^/]+)/", member.name)
            if vendor and (file := source.extractfile(member)):
                comments = C_COMMENT.findall(file.read().decode("utf-8", "replace"))
                yield from ((f"{vendor[1]}, in DuckDB", it) for it in comments if LEGAL_WORDS.search(it))


def linker_texts() -> Iterator[tuple[str, str]]:
    zig = importlib.metadata.distribution("ziglang")
    for name, file in [("Zig's runtime", "LICENSE"), ("LLVM's libunwind", "lib/libunwind/LICENSE.TXT")]:
        yield name, Path(str(zig.locate_file(f"ziglang/{file}"))).read_text("utf-8")


def write(folder: Path) -> None:
    """Puts backstory's own licences and the notices into `folder`."""
    crates = linked_crates()
    listing, texts = [], list(linker_texts())
    for crate in crates:
        name = f"{crate['name']} {crate['version']}"
        own = [(name, text) for text in crate_texts(crate)]
        if not own and not crate["license"]:
            raise SystemExit(f"the crate {name} has no licence")
        # Some crates are published without the text, and then their authors are all that there is to name.
        credit = "" if own else f", by {', '.join(crate['authors']) or crate['repository']}"
        listing.append(f"{name}: {crate['license'] or 'see below'}{credit}")
        texts += own
        if crate["name"] == "libduckdb-sys":
            texts += [("DuckDB", text) for _, text in own] + list(duckdb_texts(crate))

    owners: dict[str, dict[str, None]] = defaultdict(dict)
    for name, text in texts:
        owners[text.replace("\r\n", "\n").strip("\n")][name] = None
    sections = [f"{'=' * 100}\n{', '.join(names)}\n\n{text}\n" for text, names in owners.items()]

    folder.mkdir(parents=True)
    (folder / "THIRD-PARTY.txt").write_text("\n".join([HEADING, *listing, "", *sections]), "utf-8")
    rust = programs.rust_sysroot() / "share/doc/rust/COPYRIGHT-library.html"
    if not rust.exists():
        raise SystemExit(f"{rust} is missing; build a release with a Rust that rustup installed")
    shutil.copyfile(rust, folder / "THIRD-PARTY-RUST.html")
    for licence in programs.ROOT.glob("LICENSE-*"):
        shutil.copyfile(licence, folder / licence.name)
