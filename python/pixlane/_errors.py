"""The exceptions. A message names the file or parameter, the value given and what is allowed."""

import errno
import functools
import operator
import os
from collections.abc import Iterable
from typing import Any


class Error(Exception):
    """The base of every error that Pixlane raises.

    Attributes:
        source: The file or the sample that the error is about, or "" if it is about neither.
        reason: What went wrong, without the source.
    """

    __module__ = "pixlane"
    source = ""

    @functools.cached_property
    def reason(self) -> str:
        """The whole message, unless the native module has set a source and a reason."""
        return str(self)


class InvalidArgument(Error, ValueError):
    """A parameter, an image or a recipe that the call cannot take."""

    __module__ = "pixlane"


class DecodeError(Error, OSError):
    """A file that is damaged, is not an image, or is in a format that cannot be read."""

    __module__ = "pixlane"


class LimitError(Error):
    """Work that is past a stated limit, or that does not fit in memory."""

    __module__ = "pixlane"


class DeviceError(Error):
    """A device that is absent or has failed."""

    __module__ = "pixlane"


class FileError(Error, OSError):
    """A file that the operating system could not open, read or write."""

    __module__ = "pixlane"


class FetchError(Error, OSError):
    """A URL that could not be fetched, or whose object has changed. It is no sample's fault."""

    __module__ = "pixlane"


class MissingFileError(FileError, FileNotFoundError):
    """A file or folder that does not exist."""


class ForbiddenFileError(FileError, PermissionError):
    """A file that this process may not use."""


class FolderError(FileError, IsADirectoryError):
    """A folder where a file is needed."""


def file_error(code: int, path: str, reason: str = "") -> FileError:
    """Return an error that is both Pixlane's and the built-in one for `code`."""
    kinds: dict[int, type[FileError]] = {
        errno.ENOENT: MissingFileError,
        errno.EACCES: ForbiddenFileError,
        errno.EPERM: ForbiddenFileError,
        errno.EISDIR: FolderError,
    }
    usual = os.strerror(code)
    return kinds.get(code, FileError)(
        code, usual if not reason or usual in reason else reason, path
    )


def about(source: str, reason: str, kind: type[Error] = InvalidArgument) -> Error:
    """Return an error that has a source."""
    error = kind(f"{source}: {reason}")
    error.source, error.reason = source, reason
    return error


def whole_numbers(name: str, values: Iterable[Any]) -> list[int]:
    """Return `whole_number` of each, with no call for each if all are plain ints."""
    numbers = list(values)
    if set(map(type, numbers)) == {int} and min(numbers) >= 0 and max(numbers) < 2**64:
        return numbers
    return [whole_number(name, number) for number in numbers]


def whole_number(name: str, value: Any, least: int = 0, most: int = 2**64 - 1) -> int:
    """Return `value` as an int, or raise `InvalidArgument`."""
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not least <= number <= most:
        raise InvalidArgument(
            f"{name} is {value!r}; it must be a whole number from {least} to {most}"
        )
    return number
