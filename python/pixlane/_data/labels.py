"""Labels of each kind: classes, floats and vectors, several classes, and text."""

import numbers
import re
import unicodedata
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from .. import _core
from .._errors import InvalidArgument
from .._targets import on_host
from .rows import Samples

LabelKind = Literal["class", "float", "multi", "text"]
_SEPARATORS = re.compile(r"[,;|]")


def _plain(value: Any) -> Any:
    value = on_host(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _kind_of(example: Any) -> str:
    if isinstance(example, (list, tuple)):
        if example and isinstance(example[0], str):
            return "multi"
        if np.asarray(example).dtype.kind == "f" and example:
            return "float"
        raise InvalidArgument(
            "the labels are lists of whole numbers; pass label_kind='multi' if those are classes, "
            "or label_kind='float' if each list is a vector"
        )
    if isinstance(example, (numbers.Integral, str)):
        return "class"
    return "float" if isinstance(example, numbers.Real) else "text"


def _decimal(text: str) -> float | None:
    return _core.parse_decimal(text) if text.isascii() else None


def _floats(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return list(map(_floats, value))
    if isinstance(value, str) and re.fullmatch(r"\s*[+-]?[1-9]\d{0,2},\d{3}\s*", value):
        raise InvalidArgument(f"the comma of its label {value!r} may mark thousands or a fraction")
    number = _decimal(value) if isinstance(value, str) else _plain(value)
    if not isinstance(number, numbers.Real):
        raise InvalidArgument(f"its label {value!r} is not a number")
    return number


class Labels:
    """Turns a source's labels into a batch's.

    Attributes:
        kind: None if there are no labels.
        classes: Their names, if they have any.
    """

    def __init__(
        self, samples: Samples, kind: str | None, classes: list[str], per_box: bool
    ) -> None:
        example = _plain(samples.label_example)
        if example is None and kind is not None:
            raise InvalidArgument("label_kind is given, but the source has no labels")
        if kind is None and example is not None:
            if per_box:
                kind = "class"
            elif samples.has_text_labels:
                kind = "class" if classes else "text"
            else:
                has_names = samples.label_names and isinstance(example, list)
                kind = "multi" if has_names else _kind_of(example)
        self.kind = kind
        self.classes = classes or list(samples.label_names)
        self._own_names = samples.label_names if classes else ()
        self._numbers: dict[str, int] = {}
        self._split: Callable[[str], list[str]] = _SEPARATORS.split
        self._shape: tuple[int, ...] | None = None if isinstance(example, list) else ()
        if self.kind not in ("class", "multi"):
            # A folder named 25 stands for that number, and not for its place among the folders.
            is_named = kind == "text" or None not in map(_decimal, samples.label_names)
            self._own_names = samples.label_names if is_named else ()
            if classes:
                raise InvalidArgument("classes is given, but the source has no names for labels")
            self.classes = []
            return
        if isinstance(example, (str, list, tuple)) or self.kind == "multi":
            self._survey(samples.every_label(), example, classes, per_box)
        elif classes and not samples.label_names:
            raise InvalidArgument("classes is given, but the source has no names for labels")
        places = {unicodedata.normalize("NFC", name): n for n, name in enumerate(self.classes)}
        self._numbers = places | self._numbers

    def _survey(self, labels: Any, example: Any, classes: list[str], per_box: bool) -> None:
        """Find the classes, from all the labels if they are at hand."""
        self._count = len(self.classes)
        if labels is None:
            is_number = per_box and not any(isinstance(each, str) for each in example)
            if not self.classes and not is_number:
                raise InvalidArgument(
                    "numbering the classes would mean reading the whole data set; give their names "
                    "as classes, or pass label_kind='text' to get the labels as they are"
                )
            return
        values = [_plain(label) for label in labels if label is not None]
        if self.kind == "multi" or per_box:
            if not any(isinstance(each, str) and _SEPARATORS.search(each) for each in values):
                whole = set(classes)
                self._split = lambda text: [text] if text in whole else text.split()
            parts = self._parts if per_box else self._several
            values = [each for value in values for each in parts(value)]
        if texts := [each for each in values if isinstance(each, str)]:
            has_names = None in map(_decimal, set(texts))
            if classes and set(texts) <= set(classes):  # They are names, even if they are digits.
                return
            if has_names or self.kind == "class" or not classes:
                self.classes, found = _core.number_labels(texts, classes)
            else:
                found = _core.number_labels(texts, [])[1]
            self._numbers = dict(zip(texts, found, strict=True))
        if self.kind == "multi":
            self._count = len(self.classes) or 1 + max(map(self._class, values), default=0)
            if self._count > 2**24:
                raise InvalidArgument(f"the labels go up to {self._count - 1}; the limit is 2^24")

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, str):
            return [
                part for each in self._split(value.strip("[] ")) if (part := each.strip(" '\""))
            ]
        return list(map(_plain, value)) if isinstance(value, (list, tuple)) else [value]

    def _several(self, value: Any) -> list[Any]:
        parts = self._parts(value)
        is_of_marks = len(parts) > 2 and set(map(str, parts)) <= {"0", "1"}
        if is_of_marks or any(isinstance(part, (bool, float)) for part in parts):
            raise InvalidArgument(
                f"the label {value!r} is a vector, and no list of classes; pass label_kind='float'"
            )
        return parts

    def _class(self, value: Any) -> int:
        if not isinstance(value, str):
            if not isinstance(value, (int, float)) or value % 1 != 0 or abs(value) >= 2**63:
                raise InvalidArgument(
                    f"its label {value!r} is no class; for numbers, pass label_kind='float'"
                )
            if not 0 <= value < len(self._own_names):
                return int(value)
            value = self._own_names[int(value)]
        number = self._numbers.get(value)
        if number is None:
            number = self._numbers.get(unicodedata.normalize("NFC", value.strip()))
        if number is None:
            raise InvalidArgument(f"its label {value!r} is not in classes")
        return number

    def of_boxes(self, value: Any) -> Any:
        """Return one sample's class for each box."""
        return np.array([self._class(each) for each in self._parts(_plain(value))], np.int64)

    def one(self, value: Any) -> Any:
        """Return one sample's label, or raise."""
        if value is None or (isinstance(value, (float, np.floating)) and np.isnan(value)):
            raise InvalidArgument("it has no label")
        is_place = isinstance(value, numbers.Integral) and 0 <= int(value) < len(self._own_names)
        if is_place and self.kind in ("text", "float"):
            value = self._own_names[value]
        if self.kind == "text":
            return value
        value = _plain(value)
        if self.kind == "class":
            return self._class(value)
        if self.kind == "float":
            try:
                floats = np.array(_floats(value), np.float32)
            except InvalidArgument:
                raise
            except ValueError:
                raise InvalidArgument("the rows of its label differ in length") from None
            self._shape = floats.shape if self._shape is None else self._shape
            if floats.shape != self._shape:
                raise InvalidArgument(f"its label has shape {floats.shape}, and not {self._shape}")
            return floats
        marks = np.zeros(self._count, np.float32)
        for number in map(self._class, self._several(value)):
            if not 0 <= number < self._count:
                raise InvalidArgument(f"its label is {number}, but there are {self._count} classes")
            marks[number] = 1
        return marks

    def are_ready(self, values: Any) -> bool:
        """Return whether a column has its classes' numbers already."""
        if isinstance(values, np.ndarray):
            is_whole = np.can_cast(values.dtype, np.int64) and values.ndim == 1
        else:
            is_whole = set(map(type, values)) == {int} and max(map(abs, values)) < 2**63
        return is_whole and self.kind == "class" and not self._own_names

    def joined(self, labels: list[Any]) -> Any:
        """Return a batch's labels, from each result of `one`, or None for a sample that failed."""
        if self.kind == "text":
            return ["" if label is None else label for label in labels]
        if self.kind == "class":
            return np.array([label or 0 for label in labels], np.int64)
        zeros = np.zeros(self._count if self.kind == "multi" else self._shape or (), np.float32)
        return np.stack([zeros if label is None else label for label in labels])
