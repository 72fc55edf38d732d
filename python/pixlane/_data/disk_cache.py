"""A bounded folder of what has been fetched, which several processes may share."""

import contextlib
import hashlib
import mmap
import os
import tempfile
import threading
from pathlib import Path
from typing import Any

_ENDING = ".pixlane-cache"  # Files with any other ending are neither counted nor removed.


class DiskCache:
    """When it is full, the entries that were used longest ago go."""

    def __init__(self, folder: Any, most_bytes: int) -> None:
        self._folder = Path(folder).expanduser()
        self._folder.mkdir(parents=True, exist_ok=True)
        self._most_bytes = most_bytes
        self._lock = threading.Lock()
        self._room = 0  # What may be written before the folder is measured again.

    def _path(self, key: str) -> Path:
        return self._folder / (hashlib.sha256(key.encode()).hexdigest() + _ENDING)

    def get(self, key: str, size: int) -> Any:
        """Return an entry's bytes, or None."""
        with contextlib.suppress(FileNotFoundError), self._path(key).open("rb") as file:
            if os.fstat(file.fileno()).st_size == size:
                with contextlib.suppress(OSError):  # The folder may be another user's.
                    os.utime(file.fileno())
                if size < 2**24:  # A map holds a descriptor.
                    return file.read()
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return None

    def put(self, key: str, data: Any) -> None:
        """Keep an entry, if it fits. It appears whole or not at all."""
        if len(data) > self._most_bytes:
            return
        with self._lock:
            if len(data) > self._room:
                self._make_room(len(data))
            self._room -= len(data)
            descriptor, name = tempfile.mkstemp(_ENDING, dir=self._folder)
            os.ftruncate(descriptor, len(data))  # It counts in full from now on.
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(descriptor)
            # Measuring must not miss it. Another process may have made room by removing it.
            with self._lock, contextlib.suppress(FileNotFoundError):
                os.replace(name, self._path(key))
        finally:
            Path(name).unlink(missing_ok=True)

    def _make_room(self, wanted: int) -> None:
        self._room = max(wanted, self._most_bytes // 50)
        entries = []
        for entry in os.scandir(self._folder):
            with contextlib.suppress(FileNotFoundError):
                if entry.name.endswith(_ENDING):
                    entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
        excess = sum(size for _, size, _ in entries) + self._room - self._most_bytes
        for _, size, path in sorted(entries):
            if excess <= 0:
                break
            Path(path).unlink(missing_ok=True)
            excess -= size
