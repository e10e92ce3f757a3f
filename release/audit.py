"""Checks, from the programs themselves, that they will run on other machines."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import programs
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection

# The newest symbol versions that the manylinux_2_28 policy allows: glibc 2.28, and the libraries of GCC 7.
NEWEST = {"GLIBC": programs.GLIBC, "GLIBCXX": "3.4.24", "CXXABI": "1.3.11", "GCC": "7.0.0"}
LIBRARIES = {
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libduckdb.so",
    "libgcc_s.so.1",
    "libm.so.6",
    "libpthread.so.0",
    "librt.so.1",
    "libstdc++.so.6",
    "libutil.so.1",
}


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def carried_by(backstory: Path, scratch: Path) -> list[Path]:
    """The probe and DuckDB's library, as the program unpacks them when it records and runs SQL."""
    cache = scratch / "cache"
    environment = {"PATH": str(scratch), "XDG_CACHE_HOME": str(cache)}
    doctor = [str(backstory), "doctor"]
    report = subprocess.run(doctor, cwd=scratch, env=environment, stdout=subprocess.PIPE, text=True).stdout
    # The doctor tries SQL, but finds nothing on this PATH to try the probe with.
    subprocess.run([str(backstory), "record", "/bin/true"], cwd=scratch, env=environment, capture_output=True)
    found = [next(cache.rglob(name), None) for name in ("backstory-probe-*.so", "libduckdb.so")]
    if None in found:
        raise SystemExit(f"{report}{backstory} does not carry both the probe and DuckDB's library")
    return [file for file in found if file]


def needs(file: Path) -> tuple[list[str], list[str], list[str]]:
    """Its libraries, its run paths, and its symbol versions, such as `GLIBC_2.17`."""
    libraries, run_paths, versions = [], [], []
    with file.open("rb") as stream:
        for section in ELFFile(stream).iter_sections():
            if isinstance(section, GNUVerNeedSection):
                versions += [need.name for _, listed in section.iter_versions() for need in listed]
            elif isinstance(section, DynamicSection):
                for tag in section.iter_tags():
                    libraries += [getattr(tag, name) for name in ["needed"] if hasattr(tag, name)]
                    run_paths += [getattr(tag, name) for name in ["rpath", "runpath"] if hasattr(tag, name)]
    return libraries, run_paths, versions


def faults(file: Path, glibc: str) -> Iterator[str]:
    libraries, run_paths, versions = needs(file)
    yield from (f"needs {library}" for library in libraries if library not in LIBRARIES)
    yield from (f"looks for libraries in {path}" for path in run_paths)
    newest = {**NEWEST, "GLIBC": glibc}
    for name in sorted(set(versions)):
        family, _, version = name.partition("_")
        # A version without a number, as GLIBC_ABI_DT_RELR, stands for a late feature of the loader.
        if family not in newest or not version[:1].isdigit() or numbers(version) > numbers(newest[family]):
            yield f"needs {name}"


def glibc_of(file: Path) -> str:
    versions = (name.partition("_") for name in needs(file)[2])
    return max((it for family, _, it in versions if family == "GLIBC" and it[:1].isdigit()), key=numbers)


def machine_paths(file: Path) -> Iterator[str]:
    content = file.read_bytes()
    for folder, stand_in in programs.machine_folders().items():
        # A short name such as /app is also the end of other paths, but a leak has something built beneath it.
        leaks = (os.fsencode(folder / part) for part in ("target/", "registry/src/", "lib/rustlib/"))
        if str(folder) != stand_in and any(leak in content for leak in leaks):
            yield f"holds the path {folder}"


def verify(folder: Path, glibc: str, *, may_hold_paths: bool) -> None:
    """Ends the program unless all that is in `folder`, and all that it carries, runs on that glibc."""
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        files = [folder / name for name in programs.NAMES]
        for file in files + carried_by(files[0], Path(scratch)):
            print(f"{file.name}: {file.stat().st_size / 1e6:.1f} MB, needs glibc {glibc_of(file)}")
            paths = [] if may_hold_paths else machine_paths(file)
            found += [f"{file.name} {fault}" for fault in (*faults(file, glibc), *paths)]
    if found:
        raise SystemExit("\n  ".join([f"this will not do for every machine with glibc {glibc}:", *found]))
