"""Prove and time Pixlane on this machine's GPU, and write a report.

It needs Python 3.12 and NumPy.
"""

import argparse
import contextlib
import importlib.util
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMMAND = str(HERE / "bin/pixlane")
TESTS = str(HERE / "bin/pixlane_tests")
# The package knows where Python's own NVRTC is, which the native programs do not.
FIND_NVRTC = "import pixlane; pixlane.devices(); print(open('/proc/self/maps').read())"
DISCOVERY_SECONDS = 60
PASSED = r"PASSED  ] [1-9]"
NONE_SKIPPED = r"\] ([1-9]\d*) tests from .* ran\..*\n\[  PASSED  \] \1 tests"


def kill(group: int) -> None:
    """End a step with all that it has started, which would slow the benchmarks."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


class Report:
    """Steps that share a deadline. It is written after each, in case the run is killed."""

    def __init__(self, folder: Path, seconds: float) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder.resolve()
        self.deadline = time.monotonic() + seconds
        self.step_seconds = seconds / 3  # So that one which hangs leaves time for the others.
        self.environment = dict(os.environ)
        self.rows: list[str] = []
        self.sections: dict[str, str] = {}
        self.log: list[str] = []
        self.failed = False
        self.lock = threading.Lock()
        self.running: set[int] = set()

    def call(
        self, command: list[str], seconds: float, environment: dict[str, str] | None = None
    ) -> tuple[int | None, str]:
        """Return a command's exit status, or None if it runs out of time, and its output."""
        with subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=HERE,
            env=environment or self.environment,
            process_group=0,
        ) as process:
            self.running.add(process.pid)
            try:
                output = process.communicate(timeout=max(seconds, 0.001))[0]
                return process.returncode, output.decode(errors="replace")
            except subprocess.TimeoutExpired as late:
                return None, (late.stdout or b"").decode(errors="replace")
            finally:
                self.running.remove(process.pid)
                kill(process.pid)

    def stop(self, number: int, _frame: object) -> None:
        """End every step and then this process, for a signal."""
        for group in list(self.running):
            kill(group)
        os._exit(128 + number)

    def note(self, name: str, verdict: str, details: str = "") -> None:
        """Add a step's line. Details are for one that has gone wrong."""
        with self.lock:
            print(f"{name}: {verdict}", flush=True)
            self.rows.append(f"| {name} | {verdict} |")
            if details:
                self.sections[name] = f"```\n{details[-3000:]}\n```"
            self.failed |= not verdict.startswith(("passed", "skipped"))
            self.write()

    def run(
        self,
        name: str,
        *command: str,
        must_print: str = "",
        skip_on: str | None = None,
        environment: dict[str, str] | None = None,
    ) -> str:
        """Run a step, and return its output."""
        start = time.monotonic()
        seconds = min(self.deadline - start, self.step_seconds)
        status, output = self.call(list(command), seconds, environment)
        self.log.append(f"==== {name}\n{output}\n")
        took = f"{time.monotonic() - start:.0f} s"
        if skip_on and skip_on in output:
            self.note(name, f"skipped: {skip_on}")
        elif status == 0 and re.search(must_print, output):
            self.note(name, f"passed, {took}")
        else:
            self.note(name, f"{'OUT OF TIME' if status is None else 'FAILED'}, {took}", output)
        return output

    def write(self) -> None:
        """Write report.md and log.txt."""
        version = (HERE / "VERSION").read_text().strip()
        table = "\n".join([f"# Pixlane {version}\n", "| Step | Result |\n|---|---|", *self.rows])
        sections = "".join(f"\n## {name}\n\n{text}\n" for name, text in self.sections.items())
        (self.folder / "report.md").write_text(f"{table}\n{sections}")
        (self.folder / "log.txt").write_text("".join(self.log))


def find_backends(report: Report) -> dict[str, str]:
    """Return the driver of each back end's first device, having set the environment for them."""

    def listed() -> dict[str, str]:
        found = re.search(
            r'\{"devices".*', report.call([COMMAND, "devices", "--json"], DISCOVERY_SECONDS)[1]
        )
        devices = json.loads(found[0])["devices"] if found else []
        return {
            each["name"][:-2]: each["driver"] for each in devices if each["name"].endswith(":0")
        }

    maps = report.call([sys.executable, "-c", FIND_NVRTC], DISCOVERY_SECONDS)[1]
    if nvrtc := re.search(r"/\S*libnvrtc\.so\S*", maps):
        report.environment["PIXLANE_NVRTC"] = nvrtc[0]
    if "opencl" not in listed():
        # Containers have NVIDIA's library, but not the file that names it.
        report.environment.setdefault("OCL_ICD_VENDORS", "libnvidia-opencl.so.1")
    report.sections["Devices"] = (
        f"```\n{report.call([COMMAND, 'devices'], DISCOVERY_SECONDS)[1]}```"
    )
    return listed()


def script(name: str) -> list[str]:
    """Return the command for one of the bundle's scripts."""
    return [sys.executable, str(HERE / name)]


def check_round_trip(report: Report) -> None:
    """Run it as a new user would: with NVRTC to be found, and nothing in the cache."""
    if not importlib.util.find_spec("torch"):
        report.note("cuda: PyTorch round trip", "skipped: PyTorch is not installed")
        return
    with tempfile.TemporaryDirectory() as cache:
        fresh = {**os.environ, "PIXLANE_CACHE": cache}
        report.run("cuda: PyTorch round trip", *script("round_trip.py"), environment=fresh)


def sanitize(report: Report, tool: str) -> None:
    """Run every kernel under one of compute-sanitizer's tools."""
    name = f"cuda: compute-sanitizer, {tool}"
    path = f"{os.environ.get('PATH', '')}:/usr/local/cuda/bin"
    sanitizer = shutil.which("compute-sanitizer", path=path)
    if sanitizer is None:
        report.note(name, "skipped: it is not installed")
        return
    options = ["--tool", tool, "--error-exitcode", "1"]
    tests = [TESTS, "--gtest_filter=*EveryKernelOf*/cuda"]
    report.run(
        name, sanitizer, *options, *tests, must_print=NONE_SKIPPED, skip_on="Device not supported"
    )


def proofs(
    report: Report, backends: list[str], cores: int, tests: str
) -> Iterator[Callable[[], object]]:
    """Yield the steps that may run side by side. Most of their time is the compilers'."""
    parts = 1 if tests else max(min(cores // 4, 4), 1)
    for name in backends:
        yield partial(
            report.run, f"{name}: every operator", COMMAND, "devices", "--check", "--device", name
        )
        for part in range(parts):
            shard = {"GTEST_TOTAL_SHARDS": str(parts), "GTEST_SHARD_INDEX": str(part)}
            yield partial(
                report.run,
                f"{name}: conformance" + (f", part {part + 1}" if parts > 1 else ""),
                TESTS,
                f"--gtest_filter=*{tests}/{name}",
                must_print=PASSED,
                environment=report.environment | shard,
            )
    if "cuda" not in backends:
        report.note(
            "compute-sanitizer and the PyTorch round trip", "skipped: there is no CUDA device"
        )
        return
    yield partial(check_round_trip, report)
    for tool in ("memcheck", "racecheck", "synccheck"):
        yield partial(sanitize, report, tool)


def side_by_side(outputs: list[str]) -> str:
    """Join the benchmark's tables, which have the same first two columns. Some may stop short."""
    tables = [[line for line in text.splitlines() if line.startswith("|")] for text in outputs]
    lines = []
    for rows in itertools.zip_longest(*tables, fillvalue="| | | |"):
        cells = [row.split("|", 3) for row in rows]
        lines.append("|".join(max(cells)[:3]) + "|" + "".join(each[3] for each in cells))
    return "\n".join(lines)


def main() -> None:
    """Run the proofs, and then each benchmark alone. Exit with 1 if any fails."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path("report"), help="for the report"
    )
    parser.add_argument("--seconds", type=float, default=570, help="for all the steps together")
    parser.add_argument("--tests", default="", help="a pattern for conformance tests; default: all")
    arguments = parser.parse_args()
    if sys.version_info[:2] != (3, 12):
        sys.exit("the bundle is built for Python 3.12")
    report = Report(arguments.folder, arguments.seconds)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, report.stop)
    backends = find_backends(report)
    if not backends:
        report.note("Devices", "FAILED: there is no accelerator")

    cores = importlib.import_module("pixlane").get_threads()
    with ThreadPoolExecutor(cores) as pool:
        list(
            pool.map(lambda proof: proof(), proofs(report, list(backends), cores, arguments.tests))
        )

    timings = []
    for name, driver in backends.items():
        trace = str(report.folder / f"trace-{name}.json")
        report.run(f"{name}: the main job", *script("command_job.py"), COMMAND, name, trace)
        sizes = []
        if driver.startswith("Portable Computing Language"):
            sizes = ["--batch", "2", "--rounds", "1", "--calls", "1"]
            report.sections["PoCL"] = (
                "It runs on the CPU, so its figures only show that the benchmarks work."
            )
        timings.append(report.run(f"{name}: benchmarks", *script("on_devices.py"), name, *sizes))
        report.sections["Benchmarks"] = side_by_side(timings)
        strand = [
            str(Path(COMMAND).with_name("sinoatrial_node")),
            name,
            *(["--brief"] * bool(sizes)),
        ]
        report.sections[f"The sinoatrial node on {name}"] = report.run(
            f"{name}: a user's kernel", *script("strands.py"), *strand
        )
    print(f"\n{(report.folder / 'report.md').read_text()}")
    sys.exit(1 if report.failed else 0)


if __name__ == "__main__":
    main()
