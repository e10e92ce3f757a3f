"""Builds the release archive and the wheel, for Linux on x86-64, and lists their checksums."""

from __future__ import annotations

import argparse
import gzip
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import audit
import notices
import programs


def strip(source: Path, folder: Path) -> None:
    folder.mkdir()
    for name in programs.NAMES:
        subprocess.run(["strip", "-o", folder / name, source / name], check=True)


def write_metadata(folder: Path) -> Path:
    """The wheel's `.dist-info` folder, as pyproject.toml describes it."""
    hook = "import maturin, sys; maturin.prepare_metadata_for_build_wheel(sys.argv[1])"
    subprocess.run(
        [sys.executable, "-c", hook, folder], cwd=programs.ROOT, check=True, stdout=subprocess.DEVNULL
    )
    return next(folder.glob("*.dist-info"))


def write_wheel(metadata: Path, binaries: Path, licences: Path, glibc: str, out: Path) -> Path:
    """Packs the programs that were audited, where `maturin build` would link them anew."""
    tag = f"py3-none-manylinux_{glibc.replace('.', '_')}_x86_64"
    (metadata / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: wheel\nRoot-Is-Purelib: false\nTag: {tag}\n"
    )
    shutil.copytree(binaries, metadata.with_suffix(".data") / "scripts", copy_function=os.link)
    shutil.copytree(licences, metadata / "licenses", dirs_exist_ok=True)
    fields, _, description = (metadata / "METADATA").read_text("utf-8").partition("\n\n")
    fields += "".join(f"\nLicense-File: {file.name}" for file in sorted(licences.glob("THIRD-PARTY*")))
    (metadata / "METADATA").write_text(f"{fields}\n\n{description}", "utf-8")
    pack = [sys.executable, "-m", "wheel", "pack", "--dest-dir", str(out), str(metadata.parent)]
    subprocess.run(pack, check=True, stdout=subprocess.DEVNULL)
    return out / f"{metadata.stem}-{tag}.whl"


def write_archive(name: str, binaries: Path, licences: Path, out: Path) -> Path:
    moment = int(os.environ.get("SOURCE_DATE_EPOCH") or time.time())

    def impersonal(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", moment
        entry.mode = 0o755 if entry.mode & 0o100 else 0o644
        return entry

    archive = out / f"{name}.tar.gz"
    with gzip.GzipFile(archive, "wb", 6, mtime=moment) as file, tarfile.open(fileobj=file, mode="w") as tar:
        tar.add(licences, name, filter=impersonal)
        tar.add(binaries, f"{name}/bin", filter=impersonal)
        for page in ("README.md", "docs"):
            tar.add(programs.ROOT / page, f"{name}/{page}", filter=impersonal)
    return archive


def write_checksums(files: list[Path], listing: Path) -> None:
    listing.write_text("".join(f"{hashlib.sha256(it.read_bytes()).hexdigest()}  {it.name}\n" for it in files))


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="release/build", description=__doc__)
    parser.add_argument(
        "--out", type=Path, default=programs.ROOT / "dist", metavar="FOLDER", help="default: dist"
    )
    parser.add_argument(
        "--programs", type=Path, metavar="FOLDER", help="package these, as target/debug, and compile nothing"
    )
    parser.add_argument(
        "--glibc", default=programs.GLIBC, help="the oldest glibc that they must run on; default: %(default)s"
    )
    return parser.parse_args()


def main() -> None:
    chosen = options()
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise SystemExit("a release is built on Linux on x86-64, since its programs are run to check them")
    os.umask(0o022)
    built = chosen.programs or programs.build(chosen.glibc)

    with tempfile.TemporaryDirectory(dir=programs.WORK) as scratch:
        binaries, licences = Path(scratch, "bin"), Path(scratch, "licences")
        strip(built, binaries)
        audit.verify(binaries, chosen.glibc, may_hold_paths=bool(chosen.programs))
        notices.write(licences)
        metadata = write_metadata(Path(scratch, "wheel"))
        chosen.out.mkdir(parents=True, exist_ok=True)
        files = [
            write_archive(f"{metadata.stem}-x86_64-linux", binaries, licences, chosen.out),
            write_wheel(metadata, binaries, licences, chosen.glibc, chosen.out),
        ]
    write_checksums(files, chosen.out / "SHA256SUMS")
    for file in files:
        print(f"{file}: {file.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"release/build: {error}") from None
