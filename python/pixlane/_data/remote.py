"""Reading URLs through fsspec, with retries, and noticing an object that changes."""

import errno
import io
import mmap
import numbers
import os
import random
import re
import secrets
import tempfile
import urllib.parse
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from .._errors import FetchError, InvalidArgument, about, file_error
from .disk_cache import DiskCache
from .rows import optional
from .workers import check_wanted

_T = TypeVar("_T")
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*::)*[A-Za-z][A-Za-z0-9+.-]+://")
# A key may have slashes in it. A port is no password.
_USER = re.compile(r"(?<=://)([^/]*|[^/:@]+:(?!\d+/)[^@]*)@")
_PICTURE_ENDS = (b"\xff\xd9", b"IEND\xaeB`\x82")
_VALIDATORS = ("ETag", "etag", "generation", "blob_id", "Last-Modified", "LastModified", "mtime")
REQUEST_BYTES = 16 << 20
FIRST_PAUSE = 0.25  # In seconds. Each later one is twice as long, up to 32 times this.


def is_url(name: Any) -> bool:
    """Return whether it is text that starts with a protocol."""
    return isinstance(name, str) and _URL.match(name) is not None


def _is_http(url: str) -> bool:
    return url.lower().startswith(("http:", "https:"))


def without_secrets(url: str) -> str:
    """Return a URL without its user, password and query. A path stays as it is."""
    if not is_url(url):
        return url
    url = _USER.sub("", url)
    return re.sub(r"[?#].*" if _is_http(url) else r"\?.*=.*", "", url, flags=re.DOTALL)


class AskedUrl(str):
    """A URL within a root that the user gave, and so one that may be fetched."""


def placed(name: Any, folder: str | None, kind: type[str] = AskedUrl) -> Any:
    """Return where a path that a data set holds leads. Anything else stays as it is."""
    if not isinstance(name, str) or not folder or is_url(name):
        return name
    if not is_url(folder):
        return os.path.join(folder, name)
    if not _is_http(folder):
        return kind(f"{folder.rstrip('/')}/{name}")
    base, mark, query = folder.partition("?")
    return kind(f"{base.rstrip('/')}/{urllib.parse.quote(os.fsencode(name))}{mark}{query}")


def spooled(pieces: Iterable[Any]) -> Any:
    """Return the pieces joined: in memory if there is only one, or else in a temporary file."""
    pieces = iter(pieces)
    first, piece = next(pieces, b""), next(pieces, b"")
    if not piece:
        return first
    with tempfile.TemporaryFile() as file:
        file.write(first)
        while piece:
            file.write(piece)
            piece = next(pieces, b"")
        file.flush()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


@dataclass(frozen=True)
class Version:
    """What a server says of an object. Either may be unknown."""

    size: int | None
    tag: str


class _ShortReply(OSError):
    pass


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _status_of(error: BaseException) -> int | None:
    """Return the HTTP status behind an error. fsspec calls any failed inquiry a missing file."""
    for cause in _causes(error):
        reply = getattr(cause, "response", None)
        of_s3 = reply.get("ResponseMetadata", {}) if isinstance(reply, dict) else {}
        status = getattr(cause, "status", None) or of_s3.get("HTTPStatusCode")
        if isinstance(status, int) and status >= 400:
            return status
    statuses: dict[type, int] = {FileNotFoundError: 404, PermissionError: 403}
    return statuses.get(type([*_causes(error)][-1]))


class Store:
    """Threads may share it. No message of its own has a library's words, which may hold secrets."""

    def __init__(
        self, options: Any, retries: int, timeout: Any, cache: Any, cache_bytes: int
    ) -> None:
        if options is not None and not isinstance(options, Mapping):
            raise InvalidArgument("storage_options must be a dictionary")
        if not isinstance(timeout, numbers.Real) or not 0 < float(timeout) < 1e9:
            raise InvalidArgument(f"timeout is {timeout!r}; it must be a number of seconds")
        self._options = dict(options or {})
        self._retries = retries
        self._timeout = float(timeout)
        self._cache = None if cache is None else DiskCache(cache, cache_bytes)
        self._versions: dict[str, Version] = {}
        self._checksums: dict[int, int] = {}
        self._run = secrets.token_hex()

    def _system(self, url: str) -> tuple[Any, str]:
        options: dict[str, Any] = {"use_listings_cache": False} | self._options
        if _is_http(url):
            # A signed URL must be sent as it is, and a range must be of the object's own bytes.
            headers = {"Accept-Encoding": "identity"} | dict(options.get("headers", {}))
            options = {"encoded": "%" in url} | options | {"headers": headers}
        try:
            return optional("fsspec.core", "http").url_to_fs(url, **options)  # type: ignore[no-any-return]
        except (TypeError, ValueError) as error:
            reason = f"fsspec cannot open it with these storage_options ({type(error).__name__})"
        raise about(without_secrets(url), reason)

    def _request(self, url: str, ask: Callable[[Callable[..., Any]], _T]) -> _T:
        """Return `ask(call)`, where `call` takes a file system's method and its options."""
        system, path = self._system(url)
        limit = {"timeout": self._timeout} if getattr(system, "async_impl", False) else {}
        attempt = 0
        while True:
            try:
                return ask(lambda name, **options: getattr(system, name)(path, **options, **limit))
            except (FetchError, MemoryError):
                raise
            except Exception as error:
                status, kind = _status_of(error), type([*_causes(error)][-1]).__name__
            attempt += 1
            is_lasting = status not in (None, 408, 425, 429) and int(status or 0) < 500
            if is_lasting or "Credentials" in kind or attempt > self._retries:
                break
            check_wanted(
                FIRST_PAUSE * 2 ** min(attempt - 1, 5) * random.SystemRandom().uniform(0.5, 1)
            )
        cause = f"status {status}" if status else kind.strip("_")
        reason = f"it could not be fetched: {cause}" + (f", after {attempt} tries" * (attempt > 1))
        failure = cast(FetchError, about(without_secrets(url), reason, FetchError))
        failure.errno = errno.ENOENT if status in (404, 410) else None
        raise failure

    def _changed(self, url: str) -> Exception:
        return about(
            without_secrets(url), "it has changed since this loader first read it", FetchError
        )

    def check(self, url: str) -> Version:
        """Return an object's version. Raise if it is not that which was first seen."""
        if is_url(url):
            facts = self._request(url, lambda call: call("info"))
        else:
            try:
                status = os.stat(url)
            except OSError as error:
                raise file_error(error.errno or errno.EIO, url) from None
            facts = {"size": status.st_size, "mtime": status.st_mtime_ns}
        tag = next((str(facts[name]) for name in _VALIDATORS if facts.get(name)), "")
        version = Version(facts.get("size"), tag)
        if self._versions.setdefault(url, version) != version:
            raise self._changed(url)
        return version

    def version(self, url: str) -> Version:
        """Return the version that was first seen."""
        return self._versions.get(url) or self.check(url)

    def find(self, url: str) -> list[str]:
        """Return the files that a pattern matches, or that are in and below a folder."""
        system, _ = self._system(url)
        found = self._request(url, lambda call: call("glob" if "*" in url else "find"))
        return sorted(name if is_url(name) else system.unstrip_protocol(name) for name in found)

    def _range(self, url: str, start: int, end: int) -> bytes:
        """Return some bytes, or all of them if the server cannot give fewer."""
        size = self.version(url).size

        def ask(call: Callable[..., Any]) -> bytes:
            data: bytes = call("cat_file", start=start, end=end)
            if len(data) not in (end - start, size):
                self.check(url)
                raise _ShortReply
            return data

        check_wanted()
        try:
            return self._request(url, ask)
        except FetchError:
            self.check(url)  # A change is the better explanation.
            raise

    def _pieces(self, url: str, start: int, end: int) -> Iterator[bytes]:
        for first in range(start, end, REQUEST_BYTES):
            last = min(first + REQUEST_BYTES, end)
            data = self._range(url, first, last)
            if len(data) > last - first:
                yield data[first:end]
                return
            yield data

    def read_range(self, url: str, start: int, end: int) -> Any:
        """Return a part of the version that was first seen."""
        version = self.version(url)
        # With no tag, another run could not tell whether the object is the same.
        key = repr(
            (url, sorted(self._options.items()), version, version.tag or self._run, start, end)
        )
        data = self._cache.get(key, end - start) if self._cache else None
        if data is None:
            data = spooled(self._pieces(url, start, end))
            self.check(url)
            if self._cache:
                self._cache.put(key, data)
        return data

    def _checked(self, url: str, data: _T) -> _T:
        """Notice a change that the server has no word for."""
        checksum = zlib.crc32(data)  # type: ignore[arg-type]
        if self._checksums.setdefault(hash(url), checksum) != checksum:
            raise self._changed(url)
        return data

    def _whole(self, url: str) -> bytes:
        """Return an object in one reply. One that states no length may have been cut short."""
        seen: set[bytes] = set()

        def ask(call: Callable[..., Any]) -> bytes:
            data: bytes = call("cat_file")
            if data.endswith(_PICTURE_ENDS):
                return data
            size = self.version(url).size
            if size is None and not seen:  # Then two replies must agree.
                seen.add(data)
                data = call("cat_file")
            if len(data) != size and (size is not None or data not in seen):
                seen.add(data)
                self.check(url)
                raise _ShortReply
            return data

        return self._request(url, ask)

    def read(self, url: str) -> Any:
        """Return a whole object, or a file of this machine."""
        version = self.version(url)
        if not is_url(url):
            with open(url, "rb") as file:
                data = spooled(iter(lambda: file.read(REQUEST_BYTES), b""))
            self.check(url)
            return data
        if version.size is None:
            return self._checked(url, self._whole(url))
        data = self.read_range(url, 0, version.size)
        return data if version.tag else self._checked(url, data)

    def read_image(self, url: str) -> Any:
        """Return an image's bytes. If it does not exist, return that sample's error."""
        try:
            if self._cache:
                return memoryview(self.read(url))
            return self._checked(url, self._whole(url))
        except FetchError as error:
            if error.errno != errno.ENOENT:
                raise
            if url in self._versions or hash(url) in self._checksums:
                raise self._changed(url) from None
            return file_error(errno.ENOENT, without_secrets(url))


class RemoteFile(io.RawIOBase):
    """An object as a file that can be read in any order."""

    def __init__(self, store: Store, url: str) -> None:
        self._store, self._url, self._at = store, url, 0
        size = store.version(url).size
        if size is None:
            raise about(without_secrets(url), "the server does not give its size", FetchError)
        self._size = size

    def readable(self) -> bool:
        """Return True."""
        return True

    def seekable(self) -> bool:
        """Return True."""
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        """Move, and return the place."""
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def read(self, size: int | None = -1) -> bytes:
        """Return the next bytes."""
        start = self._at
        self._at = self._size if size is None or size < 0 else min(start + size, self._size)
        return bytes(self._store.read_range(self._url, start, self._at))
