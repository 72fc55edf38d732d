"""The licences of others' code that goes out with ours."""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

# These are compiled in.
HEADERS = ("hwy/highway.h", "nlohmann/json.hpp", "CLI/CLI.hpp", "CL/cl.h", "fmt/core.h")
COMMON = Path("/usr/share/common-licenses")
# The wheel may bundle these libraries and no others. Debian's copyright files cannot decide that,
# because they cover whole source packages, whose scripts and plugins are often under the GPL.
# Before you add a library, read which licence covers the files that are compiled into it.
PERMISSIVE = {
    "libLerc": "Apache-2.0",
    "libdeflate": "MIT",
    "libfmt": "MIT",
    "libjpeg": "IJG, BSD-3-Clause and Zlib",
    "liblcms2": "MIT (its GPL plugins are separate libraries, which are not included)",
    "liblzma": "public domain or 0BSD (the GPL covers only scripts and build files of XZ Utils)",
    "libpng16": "libpng",
    "libsharpyuv": "BSD-3-Clause",
    "libtiff": "libtiff",
    "libutf8proc": "MIT and Unicode",
    "libwebp": "BSD-3-Clause",
    "libwebpdemux": "BSD-3-Clause",
    "libwebpmux": "BSD-3-Clause",
    "libzstd": "BSD-3-Clause (chosen from its two licences)",
}


def _package_of(pattern: str) -> str:
    found = subprocess.run(["dpkg", "--search", pattern], capture_output=True, text=True)
    if found.returncode != 0:
        sys.exit(f"no Debian package has {pattern}, so its licence is unknown")
    return found.stdout.split(":")[0]


def _from_nanobind(pattern: str) -> str:
    (found,) = (file for file in metadata.files("nanobind") or () if file.match(pattern))
    return found.read_text()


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
    texts["nanobind"] = _from_nanobind("licenses/LICENSE")
    # nanobind compiles this hash table in. Its licence is the header's first comment.
    texts["robin-map"] = _from_nanobind("tsl/robin_map.h").partition("#ifndef")[0]
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / f"{name}.txt").write_text(text)


def write_permissive_licences(libraries: list[str], folder: Path) -> None:
    """Do as `write_licences` and add a summary, or exit if a library may be under the GPL."""
    names = sorted(re.split(r"\.so\b", library)[0] for library in libraries)
    if refused := [name for name in names if name not in PERMISSIVE]:
        sys.exit(
            f"the wheel would bundle {', '.join(refused)}, which may be under the GPL; "
            "it may bundle only the libraries that PERMISSIVE lists in tools/licences.py"
        )
    write_licences(libraries, folder)
    for unused in [*folder.glob("GPL*"), *folder.glob("LGPL*")]:
        unused.unlink()
    (folder / "README.txt").write_text(
        "The files in this folder describe whole source packages, so some of them mention the\n"
        "GPL. No code in this wheel is under it. The bundled libraries have these licences:\n\n"
        + "".join(f"{name}: {PERMISSIVE[name]}\n" for name in names)
    )
