"""Run clang-tidy on every C++ source file, skipping those that passed with the same inputs.

python tools/tidy.py build/release
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("src", "python", "sim", "tests", "bench", "examples")
TIDY = Path(sys.executable).parent / "clang-tidy"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pixlane/tidy"
# For the fuzzer and the example, which other builds compile.
PLAIN_FLAGS = ["-std=c++20", f"-I{ROOT}/include", f"-I{ROOT}/src", f'-DPIXLANE_SOURCE_DIR="{ROOT}"']


@cache
def included_by(file: Path) -> frozenset[Path]:
    """Return the project's files that `file` includes directly."""
    names = re.findall(r'#include ["<](.+)[">]', file.read_text())
    places = (file.parent, ROOT / "src", ROOT / "include", ROOT / "sim")
    return frozenset(
        (place / name).resolve() for name in names for place in places if (place / name).is_file()
    )


def fingerprint(file: Path, command: str) -> str:
    """Return a hash of all that the verdict depends on, wherever the checkout is."""
    inputs: set[Path] = set()
    unread = {file}
    while unread:
        inputs |= unread
        unread = {header for path in unread for header in included_by(path)} - inputs
    inputs |= {folder / ".clang-tidy" for folder in file.parents if folder.is_relative_to(ROOT)}
    inputs.add(ROOT / "requirements/lint.txt")
    digest = hashlib.sha256(f"{file} {command}".replace(str(ROOT), "").encode())
    for path in sorted(inputs):
        digest.update(path.read_bytes() if path.exists() else b"")
    return digest.hexdigest()


def passes(build: Path, commands: dict[str, str], file: Path) -> bool:
    """Check one file, and print its faults."""
    stamp = PASSED / fingerprint(file, commands.get(str(file), ""))
    if stamp.exists():
        return True
    flags = ["-p", str(build)] if str(file) in commands else ["--", *PLAIN_FLAGS]
    result = subprocess.run([TIDY, "--quiet", file, *flags], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> None:
    """Check the files on every processor."""
    build = Path(sys.argv[1])
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {entry["file"]: entry["command"] for entry in entries}
    files = sorted(file for folder in FOLDERS for file in (ROOT / folder).rglob("*.cpp"))
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(partial(passes, build, commands), files))
    print(f"clang-tidy: {sum(verdicts)} of {len(files)} files are clean")
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
