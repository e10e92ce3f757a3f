"""Compiles the two programs against an old glibc."""

from __future__ import annotations

import os
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target" / "packaging"
NAMES = ("backstory", "backstory-sql")
TARGET = "x86_64-unknown-linux-gnu"
GLIBC = "2.28"


def rust_sysroot() -> Path:
    return Path(subprocess.check_output(["rustc", "--print=sysroot"], cwd=ROOT, text=True).strip())


def machine_folders() -> dict[Path, str]:
    """The folders that would show in panics and assertions, and what stands for each. The last match wins."""
    cargo_home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo").absolute()
    return {ROOT: "/backstory", cargo_home: "/cargo", rust_sysroot(): "/rust"}


def build(glibc: str) -> Path:
    """Returns the folder that holds the programs."""
    renames = [f"{folder}={name}" for folder, name in machine_folders().items()]
    # A library from DUCKDB_LIB_DIR would not travel inside the program.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DUCKDB_")}
    environment.update(
        # These replace the user's own flags, which may be for this machine's processor alone.
        CARGO_ENCODED_RUSTFLAGS="\x1f".join(f"--remap-path-prefix={rename}" for rename in renames),
        CFLAGS=shlex.join(f"-ffile-prefix-map={rename}" for rename in renames),
        CC_SHELL_ESCAPED_FLAGS="1",
        CARGO_TARGET_DIR=str(WORK / "cargo"),
        CARGO_ZIGBUILD_CACHE_DIR=str(WORK / "zig"),
        ZIG_GLOBAL_CACHE_DIR=str(WORK / "zig"),
        ZIG_LOCAL_CACHE_DIR=str(WORK / "zig"),
    )
    command = ["cargo-zigbuild", "zigbuild", "--release", "--locked", f"--target={TARGET}.{glibc}"]
    subprocess.run(command, cwd=ROOT, env=environment, check=True)
    return WORK / "cargo" / TARGET / "release"
