"""Steps that share a deadline, and the report on them, which is written as they run."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
# A running step's output is copied into the report this often.
POLL_SECONDS = 0.25
# A process that is stuck in a driver may outlast even SIGKILL, and is then left behind.
DYING_SECONDS = 5


def kill(group: int) -> None:
    """End a step with all that it has started, which would slow the benchmarks."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


class Report:
    """Runs each step in a process of its own. Whenever the run is killed, the files are current."""

    def __init__(self, folder: Path, seconds: float, title: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder.resolve()
        self.title = title
        self.deadline = time.monotonic() + seconds
        self.longest_step = seconds / 3  # So that one which hangs leaves time for the others.
        self.environment = dict(os.environ)
        self.verdicts: dict[str, str] = {}
        self.sections: dict[str, str] = {}
        self.outputs: dict[str, str] = {}
        self.failed = False
        self.lock = threading.RLock()
        self.running: set[int] = set()

    def step_seconds(self) -> float:
        """Return how long a step that starts now may take."""
        return min(self.deadline - time.monotonic(), self.longest_step)

    def call(
        self,
        command: list[str],
        seconds: float,
        environment: dict[str, str] | None = None,
        on_output: Callable[[str], object] = len,
    ) -> tuple[int | None, str]:
        """Return a command's exit status, or None if it runs out of time, and its output.

        `on_output` gets all the output so far, whenever there is more.
        """
        if seconds <= 0:
            return None, ""
        deadline = time.monotonic() + seconds
        status, output = None, b""
        with tempfile.TemporaryFile() as file:
            process = subprocess.Popen(
                command,
                stdout=file,
                stderr=subprocess.STDOUT,
                cwd=HERE,
                env=environment or self.environment,
                process_group=0,
            )
            self.running.add(process.pid)
            try:
                while status is None and time.monotonic() < deadline:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        status = process.wait(POLL_SECONDS)
                    size = os.fstat(file.fileno()).st_size
                    if size > len(output):
                        output += os.pread(file.fileno(), size - len(output), len(output))
                        on_output(output.decode(errors="replace"))
            finally:
                self.running.remove(process.pid)
                kill(process.pid)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(DYING_SECONDS)
        return status, output.decode(errors="replace")

    def stop(self, number: int, _frame: object) -> None:
        """End every step and then this process, for a signal."""
        for group in list(self.running):
            kill(group)
        os._exit(128 + number)

    def note(self, name: str, verdict: str, details: str = "") -> None:
        """Set a step's line. Details are for one that has gone wrong."""
        with self.lock:
            print(f"{name}: {verdict}", flush=True)
            self.verdicts[name] = verdict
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
        sections: Callable[[str], dict[str, str]] | None = None,
    ) -> None:
        """Run a step. `sections` makes parts of the report from its output so far."""

        def show(output: str) -> None:
            with self.lock:
                self.verdicts[name] = "UNFINISHED"
                self.outputs[name] = output
                self.sections |= sections(output) if sections else {}
                self.write()

        show("")
        start = time.monotonic()
        status, output = self.call(list(command), self.step_seconds(), environment, show)
        took = f"{time.monotonic() - start:.0f} s"
        if skip_on and skip_on in output:
            self.note(name, f"skipped: {skip_on}")
        elif status == 0 and re.search(must_print, output):
            self.note(name, f"passed, {took}")
        else:
            self.note(name, f"{'OUT OF TIME' if status is None else 'FAILED'}, {took}", output)

    def write(self) -> None:
        """Replace report.md and log.txt."""
        rows = "".join(f"| {name} | {verdict} |\n" for name, verdict in self.verdicts.items())
        sections = "".join(f"\n## {name}\n\n{text}\n" for name, text in self.sections.items())
        for name, text in (
            ("report.md", f"# {self.title}\n\n| Step | Result |\n|---|---|\n{rows}{sections}"),
            ("log.txt", "".join(f"==== {name}\n{text}\n" for name, text in self.outputs.items())),
        ):
            (partial := self.folder / "partial").write_text(text)
            partial.replace(self.folder / name)
