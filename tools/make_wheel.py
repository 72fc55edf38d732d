"""Build the source archive, and from that a wheel that carries its libraries and their licences.

python tools/make_wheel.py dist

The wheel serves Python 3.12 and later through the stable ABI, and holds no code under the GPL.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from licences import write_permissive_licences
from pythons import find_python

ROOT = Path(__file__).resolve().parent.parent
JBIG = "libjbig.so.0"
NO_JBIG = "libpixlane_no_jbig.so"


def run(*command: str | Path, capture: bool = False) -> str:
    """Run a command, or exit. This environment's tools come first on the path."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    output = subprocess.PIPE if capture else None
    result = subprocess.run(command, env={**os.environ, "PATH": path}, stdout=output, text=True)
    if result.returncode != 0:
        sys.exit(f"this failed: {' '.join(map(str, command))}")
    return result.stdout or ""


def run_module(module: str, *arguments: str | Path) -> None:
    """Run one of this environment's Python tools, or exit."""
    run(sys.executable, "-m", module, *arguments)


def build(work: Path) -> None:
    """Put the source archive in the folder, with a wheel that still uses the system's libraries."""
    run(find_python(or_later=True), "-m", "venv", work / "builder")
    python = work / "builder/bin/python"
    pinned = ("--constraint", ROOT / "requirements/wheel.txt")
    run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *pinned, "build")
    # This is not in pyproject.toml, so that `pip install .` keeps Python's faster, full interface.
    run(python, "-m", "build", "--config-setting=wheel.py-api=cp312", "--outdir", work, ROOT)


def needs_jbig(binary: Path) -> bool:
    """Say whether a program or library is linked to JBIG-KIT."""
    return JBIG in run("patchelf", "--print-needed", binary, capture=True).split()


def replace_jbig(tree: Path) -> None:
    """Link the wheel's libtiff to python/no_jbig.cpp, and leave the rest of libtiff as it is."""
    for libtiff in filter(needs_jbig, tree.glob("*.libs/libtiff-*")):
        compiler = os.environ.get("CXX", "c++").split()
        options = ("-O2", "-shared", "-fPIC", "-nostdlib", "-s", f"-Wl,-soname,{NO_JBIG}")
        run(*compiler, *options, ROOT / "python/no_jbig.cpp", "-o", libtiff.with_name(NO_JBIG))
        run("patchelf", "--replace-needed", JBIG, NO_JBIG, libtiff)
    for file in tree.rglob("*"):
        if file.is_file() and file.read_bytes().startswith(b"\x7fELF") and needs_jbig(file):
            sys.exit(f"{file.name} needs {JBIG}, which is under the GPL")


def bundle(wheel: Path, destination: Path) -> None:
    """Write a copy of the wheel that carries its libraries, or exit if it may not go out."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        # This fails if the module uses any symbol from outside the stable ABI.
        run_module("abi3audit", "--strict", "--summary", wheel)
        run_module("auditwheel", "repair", "--exclude", JBIG, "--wheel-dir", work, wheel)
        run_module("wheel", "unpack", "--dest", work / "unpacked", *work.glob("*.whl"))
        (tree,) = work.glob("unpacked/*")
        # auditwheel puts a hash in each name.
        libraries = [re.sub(r"-\w{8}\.so", ".so", file.name) for file in tree.glob("*.libs/*")]
        write_permissive_licences(libraries, next(tree.glob("*.dist-info")) / "licenses/bundled")
        replace_jbig(tree)
        run_module("wheel", "pack", "--dest-dir", destination, tree)


def main() -> None:
    """Write both into the folder that is named."""
    destination = Path(sys.argv[1])
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        build(work)
        (wheel,) = work.glob("*.whl")
        bundle(wheel, destination)
        shutil.copy(next(work.glob("*.tar.gz")), destination)


if __name__ == "__main__":
    main()
