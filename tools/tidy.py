"""Run clang-tidy on every C++ source file, skipping those that passed with the same inputs.

python tools/tidy.py build/release
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("src", "python", "sim", "tests", "bench", "examples")
TIDY = Path(sys.executable).parent / "clang-tidy"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pixlane/tidy"
# For the fuzzer and the example, which other builds compile.
PLAIN_FLAGS = ["-std=c++20", f"-I{ROOT}/include", f"-I{ROOT}/src", f'-DPIXLANE_SOURCE_DIR="{ROOT}"']
# clang-tidy cannot read GCC's precompiled header, and it writes no object file.
FOR_GCC_ALONE = re.compile(
    r" (-include \S*cmake_pch\.hxx|-Winvalid-pch|-fpch-preprocess|--param=\S+|-[oc] \S+)"
)
TARGET_SPECIFIC = re.compile(r"\bHWY_TARGET\b|\bPIXLANE_(X86|NEON)")


@cache
def included_by(file: Path) -> frozenset[Path]:
    """Return the project's files that `file` includes directly."""
    names = re.findall(r'#include ["<](.+)[">]', file.read_text())
    places = (file.parent, ROOT / "src", ROOT / "include", ROOT / "sim")
    return frozenset(
        (place / name).resolve() for name in names for place in places if (place / name).is_file()
    )


def sources_of(file: Path) -> set[Path]:
    """Return `file`, and the project's files that it includes directly or through others."""
    sources: set[Path] = set()
    unread = {file}
    while unread:
        sources |= unread
        unread = {header for path in unread for header in included_by(path)} - sources
    return sources


def checked_for_one_target(kernels: list[Path]) -> set[Path]:
    """Return the kernels for which Highway's portable target is enough.

    Code that differs between targets is checked for them all, in the first kernel that has it.
    """
    first_with = {source: kernel for kernel in reversed(kernels) for source in sources_of(kernel)}
    specific = [source for source in first_with if TARGET_SPECIFIC.search(source.read_text())]
    return set(kernels) - {first_with[source] for source in specific}


def flags_of(command: str) -> list[str]:
    """Return clang-tidy's flags for a compile command, without its launcher and its compiler."""
    return shlex.split(FOR_GCC_ALONE.sub("", command[command.index(" -") :]))


def fingerprint(file: Path, flags: list[str]) -> str:
    """Return a hash of all that the verdict depends on, wherever the checkout is."""
    settings = {folder / ".clang-tidy" for folder in file.parents if folder.is_relative_to(ROOT)}
    digest = hashlib.sha256(f"{file} {flags}".replace(str(ROOT), "").encode())
    for path in sorted({*sources_of(file), *settings, ROOT / "requirements/lint.txt"}):
        digest.update(path.read_bytes() if path.exists() else b"")
    return digest.hexdigest()


def passes(file: Path, flags: list[str]) -> bool:
    """Check one file, and print its faults."""
    stamp = PASSED / fingerprint(file, flags)
    if stamp.exists():
        return True
    result = subprocess.run([TIDY, "--quiet", file, "--", *flags], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> None:
    """Check the files on every processor."""
    build = Path(sys.argv[1])
    entries = json.loads((build / "compile_commands.json").read_text())
    files = sorted(file for folder in FOLDERS for file in (ROOT / folder).rglob("*.cpp"))
    flags = {Path(entry["file"]): flags_of(entry["command"]) for entry in entries}
    for kernel in checked_for_one_target([file for file in files if file.stem.endswith("_cpu")]):
        flags[kernel] += ["-UHWY_COMPILE_ONLY_STATIC", "-DHWY_COMPILE_ONLY_EMU128"]
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda file: passes(file, flags.get(file, PLAIN_FLAGS)), files))
    print(f"clang-tidy: {sum(verdicts)} of {len(files)} files are clean")
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
