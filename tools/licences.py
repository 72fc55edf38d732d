"""The licences of others' code that goes out with ours."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

# These are compiled in.
HEADERS = ("hwy/highway.h", "nlohmann/json.hpp", "CLI/CLI.hpp", "CL/cl.h", "fmt/core.h")
COMMON = Path("/usr/share/common-licenses")


def _package_of(pattern: str) -> str:
    found = subprocess.run(["dpkg", "--search", pattern], capture_output=True, text=True)
    if found.returncode != 0:
        sys.exit(f"no Debian package has {pattern}, so its licence is unknown")
    return found.stdout.split(":")[0]


def write_licences(libraries: list[str], folder: Path) -> None:
    """Copy those of the system's libraries of these file names, and of the headers."""
    patterns = [f"*/{name}" for name in libraries] + [f"/usr/include/{name}" for name in HEADERS]
    texts = {
        package: Path("/usr/share/doc", package, "copyright").read_text()
        for package in map(_package_of, patterns)
    }
    # Debian's files refer to the long licences, and do not repeat them.
    referred = " ".join(texts.values())
    texts |= {file.name: file.read_text() for file in COMMON.iterdir() if str(file) in referred}
    (own,) = (file for file in metadata.files("nanobind") or () if file.match("licenses/LICENSE"))
    texts["nanobind"] = own.read_text()
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / f"{name}.txt").write_text(text)
