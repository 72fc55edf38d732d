"""The boxes in COCO's JSON."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from .._errors import Error, InvalidArgument, about, file_error
from .._files import info
from .remote import is_url, placed, without_secrets
from .rows import Columns, HeldRows, Rows


def _rows_of(data: Any, folder: str, columns: Columns) -> tuple[Rows, list[str]]:
    places = {image["id"]: place for place, image in enumerate(data["images"])}
    if len(places) != len(data["images"]):
        raise InvalidArgument("two images have one id")
    boxes: list[list[Any]] = [[] for _ in places]
    labels: list[list[int]] = [[] for _ in places]
    for each in data.get("annotations", ()):
        if each["image_id"] not in places:
            raise InvalidArgument(
                f"an annotation is of image {each['image_id']!r}, which is not listed"
            )
        if not int(each.get("iscrowd") or 0):
            left, top, width, height = each["bbox"]
            boxes[places[each["image_id"]]].append((left, top, left + width, top + height))
            labels[places[each["image_id"]]].append(each["category_id"])
    names = {each["id"]: each["name"] for each in data.get("categories", ())}
    if names and (strays := {label for own in labels for label in own} - names.keys()):
        raise InvalidArgument(f"an annotation is of category {strays.pop()!r}, which is not listed")
    has_few = all(isinstance(number, int) and number < 2**20 for number in names)
    classes = [
        names.get(number, "") for number in range(max(names, default=-1) + 1 if has_few else 0)
    ]
    paths = [placed(image["file_name"].replace("\\", "/"), folder) for image in data["images"]]
    return Rows(
        paths,
        list(map(without_secrets, paths)),
        None if columns.label is None else labels,
        None if columns.masks is None else _core.find_masks(columns.masks, paths),
        [np.array(own, np.float32).reshape(-1, 4) for own in boxes],
        {name: [image[name] for image in data["images"]] for name in columns.fields},
    ), classes


class CocoSamples(HeldRows):
    """Every image, with its boxes and their categories' ids. Crowds are left out."""

    def __init__(self, path: str, columns: Columns, *, orients: bool) -> None:
        if (columns.image, columns.boxes) != ("image", None) or columns.label not in (
            "label",
            None,
        ):
            raise InvalidArgument(
                "COCO's JSON has no columns to choose; root names its images' folder"
            )
        folder = columns.root or os.path.dirname(path)
        try:
            data = json.loads(Path(path).read_bytes())
            rows, self.label_names = _rows_of(data, folder, columns)
            self._sizes = [(each.get("height"), each.get("width")) for each in data["images"]]
        except Error as error:
            raise about(path, str(error)) from None
        except OSError as error:
            raise file_error(error.errno or 0, path) from None
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            cause = f"something has no {error}" if isinstance(error, KeyError) else str(error)
            raise about(path, f"it is not COCO's JSON for boxes: {cause}") from None
        some = rows.images[:50]
        if some and not any(is_url(each) or os.path.exists(each) for each in some):
            raise about(
                path, f"{some[0]} and the next images are not there; name their folder with root"
            )
        super().__init__(rows)
        self._orients = orients

    def take(self, positions: list[int]) -> Rows:
        """Return the samples. One fails if its boxes were drawn on a picture of another size."""
        rows = super().take(positions)
        for slot, (path, position) in enumerate(zip(rows.images, positions, strict=True)):
            if None in (stated := self._sizes[position]) or is_url(path):
                continue
            try:
                header = info(path)
            except Error:
                continue  # Reading it fails too.
            is_stored = header.orientation > 4 and not self._orients
            size = (header.width, header.height) if is_stored else (header.height, header.width)
            if size != stated:
                advice = (
                    f"; try Decode(orient={not self._orients})" if header.orientation > 4 else ""
                )
                reason = f"it is {size[0]}x{size[1]}, but its boxes are for {stated[0]}x{stated[1]}"
                rows.images[slot] = about(path, reason + advice)
        return rows
