"""Prove and time Pixlane on this machine's GPU, and write a report.

It needs Python 3.12 and NumPy.
"""

import argparse
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMMAND = str(HERE / "bin/pixlane")
TESTS = str(HERE / "bin/pixlane_tests")
SANITIZERS = ("memcheck", "racecheck", "synccheck")
# The package knows where Python's own NVRTC is, which the native programs do not.
FIND_NVRTC = "import pixlane; pixlane.devices(); print(open('/proc/self/maps').read())"


class Report:
    """Steps that share a deadline. It is written after each, in case the run is killed."""

    def __init__(self, folder: Path, seconds: float) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.deadline = time.monotonic() + seconds
        self.rows: list[str] = []
        self.sections: list[str] = []
        self.log = ""
        self.failed = False

    def note(self, name: str, verdict: str) -> None:
        """Add a step's line."""
        print(f"{name}: {verdict}", flush=True)
        self.rows.append(f"| {name} | {verdict} |")
        self.write()

    def run(self, name: str, *command: str, must_print: str = "") -> str:
        """Run a step, and return its output."""
        start = time.monotonic()
        try:
            done = subprocess.run(
                command,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=max(self.deadline - start, 0.001),
            )
            output = done.stdout.decode(errors="replace")
            passed = done.returncode == 0 and re.search(must_print, output) is not None
            verdict = "passed" if passed else "FAILED"
        except subprocess.TimeoutExpired as late:
            output, verdict = (late.stdout or b"").decode(errors="replace"), "OUT OF TIME"
        self.log += f"==== {name}\n{output}\n"
        if verdict != "passed":
            self.failed = True
            self.sections.append(f"## {name}\n\n```\n{output[-3000:]}\n```")
        self.note(name, f"{verdict}, {time.monotonic() - start:.0f} s")
        return output if verdict == "passed" else ""

    def write(self) -> None:
        """Write report.md and log.txt."""
        heading = (
            f"# Pixlane {(HERE / 'VERSION').read_text().strip()}\n\n| Step | Result |\n|---|---|"
        )
        text = "\n\n".join(["\n".join([heading, *self.rows]), *self.sections])
        (self.folder / "report.md").write_text(text + "\n")
        (self.folder / "log.txt").write_text(self.log)


def output_of(*command: str) -> str:
    """Return what a command prints."""
    return subprocess.run(command, capture_output=True, text=True, cwd=HERE).stdout


def find_backends() -> dict[str, str]:
    """Return the driver of each back end's first device, having set the environment for them."""

    def listed() -> dict[str, str]:
        devices = json.loads(output_of(COMMAND, "devices", "--json"))["devices"]
        return {
            entry["name"][:-2]: entry["driver"] for entry in devices if entry["name"].endswith(":0")
        }

    if nvrtc := re.search(r"/\S*libnvrtc\.so\S*", output_of(sys.executable, "-c", FIND_NVRTC)):
        os.environ["PIXLANE_NVRTC"] = nvrtc[0]
    if (
        "opencl" not in listed()
    ):  # Containers have NVIDIA's library, but not the file that names it.
        os.environ.setdefault("OCL_ICD_VENDORS", "libnvidia-opencl.so.1")
    return listed()


def check_cuda(report: Report) -> None:
    """Run the steps that only CUDA has."""
    sanitizer = shutil.which(
        "compute-sanitizer", path=f"{os.environ.get('PATH', '')}:/usr/local/cuda/bin"
    )
    for tool in SANITIZERS:
        name = f"compute-sanitizer, {tool}"
        if sanitizer is None:
            report.note(name, "skipped: it is not installed")
            continue
        options = ["--tool", tool, "--error-exitcode", "1"]
        report.run(
            name,
            sanitizer,
            *options,
            TESTS,
            "--gtest_filter=*EveryKernel/cuda",
            must_print="PASSED  ] 1 ",
        )
    if importlib.util.find_spec("torch"):
        report.run("PyTorch round trip", sys.executable, str(HERE / "round_trip.py"))
    else:
        report.note("PyTorch round trip", "skipped: PyTorch is not installed")


def main() -> None:
    """Run the steps, the most telling first. Exit with 1 if any fails."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path("report"), help="for the report"
    )
    parser.add_argument("--seconds", type=float, default=570, help="for all the steps together")
    arguments = parser.parse_args()
    if sys.version_info[:2] != (3, 12):
        sys.exit("the bundle is built for Python 3.12")
    report = Report(arguments.folder, arguments.seconds)
    backends = find_backends()
    report.sections.append(f"## Devices\n\n```\n{output_of(COMMAND, 'devices')}```")
    if not backends:
        report.failed = True
        report.note("Devices", "FAILED: there is no accelerator")

    for name in backends:
        report.run(f"{name}: every operator", COMMAND, "devices", "--check", "--device", name)
        report.run(
            f"{name}: conformance", TESTS, f"--gtest_filter=*/{name}", must_print="PASSED  ] [1-9]"
        )
        if name == "cuda":
            check_cuda(report)
    if "cuda" not in backends:
        report.note(
            "compute-sanitizer and the PyTorch round trip", "skipped: there is no CUDA device"
        )
    if backends:
        on_cpu = all(
            driver.startswith("Portable Computing Language") for driver in backends.values()
        )
        small = ["--batch", "4", "--rounds", "1"] if on_cpu else []
        table = report.run("Benchmarks", sys.executable, str(HERE / "on_devices.py"), *small)
        caution = "PoCL runs on the CPU: these figures only show that the benchmarks work.\n\n"
        report.sections.append(f"## Benchmarks\n\n{caution if on_cpu else ''}{table}")
    report.write()
    print(f"\n{(arguments.folder / 'report.md').read_text()}")
    sys.exit(1 if report.failed else 0)


if __name__ == "__main__":
    main()
