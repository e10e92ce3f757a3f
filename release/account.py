"""An ordinary user with an empty home, who can run the machine's toolchains."""

from __future__ import annotations

import os
import pwd
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Command = Sequence[str | Path]

# Root tries things as `nobody`, and anyone else as themselves.
NOBODY = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
IDENTITY: dict[str, Any] = (
    {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []} if NOBODY else {}
)


def run(command: Command, **options: Any) -> str:
    """Gives its standard output, or ends the program with all that it printed."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    if done.returncode != 0:
        said = f"{done.stdout}{done.stderr}"
        raise SystemExit(f"{said}FAIL  `{shlex.join(map(str, command))}` exited with {done.returncode}")
    return str(done.stdout)


def give(folder: Path) -> Path:
    """Makes the folder if need be, and makes it the user's."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in (folder, *folder.rglob("*")) if NOBODY else ():
        os.chown(path, IDENTITY["user"], IDENTITY["group"])
    return folder


def can_run(program: Path) -> bool:
    return subprocess.run(["test", "-x", program], **IDENTITY).returncode == 0


def link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def toolchains(scratch: Path) -> list[Path]:
    """Folders for the user's PATH. Rustup needs its owner's home, so Rust comes from its own folder."""
    rust = Path(run(["rustc", "--print=sysroot"]).strip())
    if not can_run(rust / "bin/rustc"):
        for part in ("bin", "lib"):
            shutil.copytree(rust / part, scratch / "rust" / part, copy_function=link_or_copy)
        rust = scratch / "rust"
    return [rust / "bin", *(folder for folder in map(Path, os.get_exec_path()) if can_run(folder))]


@dataclass(frozen=True)
class Account:
    home: Path
    temp: Path
    path: list[Path]

    def options(self, folder: Path) -> dict[str, Any]:
        variables = {"HOME": self.home, "TMPDIR": self.temp, "PATH": os.pathsep.join(map(str, self.path))}
        return {"cwd": folder, "env": variables, **IDENTITY}

    def run(self, folder: Path, *command: str | Path) -> str:
        return run(command, timeout=600, **self.options(folder))
