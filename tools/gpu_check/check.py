"""Prove and time Pixlane on this machine's GPU, and write a report.

It needs Python 3.12 and NumPy.
"""

import argparse
import importlib.util
import itertools
import json
import os
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from report import HERE, Report

COMMAND = str(HERE / "bin/pixlane")
TESTS = str(HERE / "bin/pixlane_tests")
STEPS = (
    "main",
    "command",
    "benchmarks",
    "operators",
    "conformance",
    "torch",
    "sanitizer",
    "kernel",
)
# The package knows where Python's own NVRTC is, which the native programs do not.
FIND_NVRTC = "import pixlane; pixlane.devices(); print(open('/proc/self/maps').read())"
DISCOVERY_SECONDS = 20
PASSED = r"PASSED  ] [1-9]"
NONE_SKIPPED = r"\] ([1-9]\d*) tests from .* ran\..*\n\[  PASSED  \] \1 tests"
POCL = "Portable Computing Language"
POCL_SIZES = ("--batch", "2", "--rounds", "1", "--calls", "1", "--row-seconds", "600")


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


def check_with_torch(report: Report, name: str, file: str) -> None:
    """Run a script as a new user would: with NVRTC to be found, and nothing in the cache."""
    if not importlib.util.find_spec("torch"):
        report.note(name, "skipped: PyTorch is not installed")
        return
    with tempfile.TemporaryDirectory() as cache:
        fresh = {**os.environ, "PIXLANE_CACHE": cache}
        report.run(name, *script(file), environment=fresh)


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
) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield the steps that may run side by side, each with its name in `STEPS`."""
    parts = 1 if tests else max(min(cores // 4, 4), 1)
    for name in backends:
        yield (
            "operators",
            partial(
                report.run,
                f"{name}: every operator",
                COMMAND,
                "devices",
                "--check",
                "--device",
                name,
            ),
        )
        for part in range(parts):
            shard = {"GTEST_TOTAL_SHARDS": str(parts), "GTEST_SHARD_INDEX": str(part)}
            yield (
                "conformance",
                partial(
                    report.run,
                    f"{name}: conformance" + (f", part {part + 1}" if parts > 1 else ""),
                    TESTS,
                    f"--gtest_filter=*{tests}/{name}",
                    must_print=PASSED,
                    environment=report.environment | shard,
                ),
            )
    if "cuda" not in backends:
        for kind, name in (("torch", "PyTorch"), ("sanitizer", "compute-sanitizer")):
            yield kind, partial(report.note, name, "skipped: it needs CUDA")
        return
    yield "torch", partial(check_with_torch, report, "cuda: PyTorch round trip", "round_trip.py")
    yield "torch", partial(check_with_torch, report, "cuda: graph captures", "captures.py")
    for tool in ("memcheck", "racecheck", "synccheck"):
        yield "sanitizer", partial(sanitize, report, tool)


def side_by_side(outputs: list[str]) -> str:
    """Join the benchmark's tables, which have the same first two columns. Some may stop short."""
    tables = [[line for line in text.splitlines() if line.startswith("|")] for text in outputs]
    lines = []
    for rows in itertools.zip_longest(*tables, fillvalue="| | | |"):
        cells = [row.split("|", 3) for row in rows]
        lines.append("|".join(max(cells)[:3]) + "|" + "".join(each[3] for each in cells))
    return "\n".join(lines)


class Timings:
    """The steps that are timed, and so run alone. Each takes the name of a back end."""

    def __init__(self, report: Report, drivers: dict[str, str], rows: str) -> None:
        self.report = report
        self.on_cpu = [name for name, driver in drivers.items() if driver.startswith(POCL)]
        self.rows = rows
        self.tables: dict[str, dict[str, str]] = {}
        if self.on_cpu:
            report.sections["PoCL"] = (
                "It runs on the CPU, so its figures only show that the benchmarks work."
            )

    def main(self, name: str) -> None:
        """Time the main job, and compare its bytes with the CPU's."""
        self._table("The main job", name, "main")

    def benchmarks(self, name: str) -> None:
        """Time all the other rows."""
        self._table("Benchmarks", name, "others")

    def command(self, name: str) -> None:
        """Run the main job from the command, with a trace."""
        trace = str(self.report.folder / f"trace-{name}.json")
        self.report.run(f"{name}: the command", *script("command_job.py"), COMMAND, name, trace)

    def kernel(self, name: str) -> None:
        """Time the example of a user's kernel."""
        self.report.run(
            f"{name}: a user's kernel",
            *script("strands.py"),
            str(Path(COMMAND).with_name("sinoatrial_node")),
            name,
            *["--brief"] * (name in self.on_cpu),
            sections=lambda output: {f"The sinoatrial node on {name}": output},
        )

    def _table(self, title: str, name: str, part: str) -> None:
        outputs = self.tables.setdefault(title, {})

        def sections(output: str) -> dict[str, str]:
            outputs[name] = output
            return {title: side_by_side(list(outputs.values()))}

        # It stops by itself a little early, so that the row under way keeps what it has.
        seconds = f"--seconds={self.report.step_seconds() - 10:.0f}"
        options = [name, f"--part={part}", f"--only={self.rows}", seconds]
        options += POCL_SIZES * (name in self.on_cpu)
        self.report.run(
            f"{name}: {title.lower()}", *script("on_devices.py"), *options, sections=sections
        )


def parse_arguments() -> argparse.Namespace:
    """Return the command line's choices."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path("report"), help="for the report"
    )
    parser.add_argument("--seconds", type=float, default=570, help="for all the steps together")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS, help="default: all")
    parser.add_argument("--backend", choices=("cuda", "opencl"), help="default: both")
    parser.add_argument("--rows", default="", help="a pattern for benchmarks' rows; default: all")
    parser.add_argument("--tests", default="", help="a pattern for conformance tests; default: all")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("PIXLANE_TEST_DATA", "shared/data"),
        help="the folder that has imagenet/ and cameras/; without it, files are made",
    )
    return parser.parse_args()


def main() -> None:
    """Run the chosen steps, the most wanted first. Exit with 1 if any fails."""
    arguments = parse_arguments()
    if sys.version_info[:2] != (3, 12):
        sys.exit("the bundle is built for Python 3.12")
    version = (HERE / "VERSION").read_text().strip()
    report = Report(arguments.folder, arguments.seconds, f"Pixlane {version}")
    report.environment["PIXLANE_TEST_DATA"] = str(arguments.data.resolve())
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, report.stop)
    drivers = find_backends(report)
    backends = [name for name in drivers if arguments.backend in (None, name)]
    if not backends:
        report.note("Finding a device", f"FAILED: there is no {arguments.backend or 'accelerator'}")
    timings = Timings(report, drivers, arguments.rows)

    def time_alone(step: str, names: list[str]) -> None:
        for name in names if step in arguments.steps else []:
            getattr(timings, step)(name)

    time_alone("main", backends)
    time_alone("command", backends)
    time_alone("benchmarks", backends[:1])
    cores = importlib.import_module("pixlane").get_threads()
    every_proof = proofs(report, backends, cores, arguments.tests)
    chosen = [proof for step, proof in every_proof if step in arguments.steps]
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(lambda proof: proof(), chosen))
    time_alone("benchmarks", backends[1:])
    time_alone("kernel", backends)

    report.write()
    print(f"\n{(report.folder / 'report.md').read_text()}")
    sys.exit(1 if report.failed else 0)


if __name__ == "__main__":
    main()
