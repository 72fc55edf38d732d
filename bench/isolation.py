"""Measurements in a process of their own, so that one's fault costs no other its figure.

A CUDA error spoils its process for good, and a driver may crash or hang. So the process is
replaced after any fault. Until then it is kept, since starting a GPU takes about a second.
"""

import contextlib
import multiprocessing
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

# It takes the subject, and yields each part of its cell as soon as that part is known.
Measure = Callable[[Any], Iterator[str]]
# A process that is stuck in a driver may outlast even SIGKILL, and is then left behind.
DYING_SECONDS = 5


def _serve(subject: Any, connection: Connection) -> None:
    with contextlib.suppress(EOFError):
        while measure := connection.recv():
            try:
                for part in measure(subject):
                    connection.send(("part", part, subject.kept))
                connection.send(("end", "", subject.kept))
            except Exception as error:
                traceback.print_exc()
                text = " ".join(f"{type(error).__name__}: {error}".replace("|", "/").split())
                connection.send(("error", text[:300], subject.kept))


class Isolated:
    """A copy of `subject` in another process.

    The subject and the measures must pickle. Whatever a measure has put in the dictionary
    ``subject.kept`` when it yields is handed on to the processes that replace this one.
    """

    def __init__(self, subject: Any) -> None:
        self.subject = subject
        self.failed = False
        self._worker: tuple[BaseProcess, Connection] | None = None

    def cell(self, measure: Measure, seconds: float) -> str:
        """Return the parts that `measure` yields within `seconds`, and then its fault if any."""
        parts: list[str] = []
        if fault := self._collect(measure, seconds, parts) if seconds > 0 else "OUT OF TIME":
            self.failed = True
            self.close()
            parts.append(fault)
        return "; ".join(parts)

    def close(self) -> None:
        """End the process, if there is one."""
        if self._worker:
            process, connection = self._worker
            process.kill()
            process.join(DYING_SECONDS)
            connection.close()
            self._worker = None

    def _collect(self, measure: Measure, seconds: float, parts: list[str]) -> str:
        deadline = time.monotonic() + seconds
        process, connection = self._worker = self._worker or self._start()
        try:
            connection.send(measure)
            while connection.poll(max(deadline - time.monotonic(), 0)):
                kind, text, self.subject.kept = connection.recv()
                if kind != "part":
                    return f"FAILED: {text}" if kind == "error" else ""
                parts.append(text)
        except (EOFError, ConnectionError):
            process.join(DYING_SECONDS)
            status = process.exitcode or 0
            how = signal.strsignal(-status) if status < 0 else f"status {status}"
            return f"FAILED: the process ended ({how})"
        return f"OUT OF TIME after {seconds:.0f} s"

    def _start(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")  # Drivers do not survive a fork.
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(self.subject, theirs), daemon=True)
        process.start()
        theirs.close()
        return process, ours
