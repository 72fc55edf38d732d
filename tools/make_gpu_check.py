"""Build build/pixlane-gpu-check.tar.gz, which carries check.py and all that it needs but Python.

It runs on a Linux whose C and C++ libraries are at least as new as this machine's.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from licences import write_licences
from pythons import find_python

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build/gpu-check"
NAME = "pixlane-gpu-check"
MOST_BYTES = 25_000_000
BENCHMARKS = (
    "on_devices",
    "device_jpegs",
    "device_timing",
    "isolation",
    "cupy_filters",
    "surfaces",
    "strands",
)
ON_EVERY_MACHINE = ("libc.so", "libm.so", "libstdc++", "libgcc_s", "libdl.so", "libpthread")


def run(*command: str | Path) -> None:
    """Run a command in the checkout, or exit."""
    if subprocess.run(command, cwd=ROOT).returncode != 0:
        sys.exit(f"{command[0]} failed")


def output_of(*command: str | Path) -> str:
    """Return what a command prints, or "" if it is not installed."""
    if shutil.which(command[0]) is None:
        return ""
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip()


def build() -> None:
    """Compile against Python 3.12. With ccache, only the Python module is really compiled again."""
    python = BUILD / "venv/bin/python"
    if not python.exists():
        run(find_python(), "-m", "venv", BUILD / "venv")
    run(
        python,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
        "-r",
        "requirements/build.txt",
    )
    run(
        "cmake",
        "--preset",
        "gpu-check",
        "--log-level=WARNING",
        *os.environ.get("CMAKE_OPTIONS", "").split(),
    )
    run(
        "cmake",
        "--build",
        BUILD,
        "-j",
        str(len(os.sched_getaffinity(0))),
        "--target",
        "pixlane_command",
        "pixlane_tests",
        "_core",
        "sinoatrial_node",
    )


def assemble(bundle: Path) -> None:
    """Lay the files out. Each binary looks for its libraries in ../lib."""
    shutil.rmtree(bundle, ignore_errors=True)
    shutil.copytree(
        BUILD / "site/pixlane", bundle / "pixlane", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in ("bin", "lib", "licences"):
        (bundle / folder).mkdir()
    for program in (
        BUILD / "pixlane",
        BUILD / "tests/cpp/pixlane_tests",
        BUILD / "examples/sinoatrial_node/sinoatrial_node",
    ):
        shutil.copy(program, bundle / "bin")
    for script in (ROOT / "tools/gpu_check").glob("*.py"):
        shutil.copy(script, bundle)
    for name in BENCHMARKS:
        shutil.copy(ROOT / "bench" / f"{name}.py", bundle)
    shutil.copy(ROOT / "LICENSE", bundle / "licences/pixlane.txt")
    (bundle / "VERSION").write_text(
        output_of("git", "describe", "--always", "--dirty") or "unknown"
    )

    binaries = [*bundle.glob("bin/*"), *bundle.glob("pixlane/*.so")]
    run("strip", *binaries)
    libraries = set(map(Path, re.findall(r"=> (/\S+)", output_of("ldd", *binaries))))
    # OpenCL's loader is no part of a GPU's driver.
    libraries |= set(Path("/usr/lib").glob("*/libOpenCL.so.1"))
    carried = [library for library in libraries if not library.name.startswith(ON_EVERY_MACHINE)]
    for library in carried:
        shutil.copy(library, bundle / "lib")
    write_licences([library.name for library in carried], bundle / "licences")


def main() -> None:
    """Build the bundle, and say how to use it."""
    build()
    assemble(BUILD / NAME)
    archive = Path(shutil.make_archive(str(ROOT / "build" / NAME), "gztar", BUILD, NAME))
    if (size := archive.stat().st_size) > MOST_BYTES:
        sys.exit(f"{archive} has {size} bytes, which is more than {MOST_BYTES}")
    print(f"\n{archive.relative_to(ROOT)}: {size / 1e6:.1f} MB. On the GPU's machine:")
    print(f"  tar xf {archive.name} && python3 {NAME}/check.py report")


if __name__ == "__main__":
    main()
