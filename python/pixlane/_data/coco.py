"""The boxes in COCO's JSON."""

import json
import os

import numpy as np

from .. import _core
from .._errors import InvalidArgument
from .remote import is_url, placed, without_secrets
from .rows import Columns, HeldRows, Rows, fingerprint_of


def coco_samples(path: str, columns: Columns) -> HeldRows:
    """Return every image, with its boxes and their categories' ids."""
    if (columns.image, columns.boxes) != ("image", None) or columns.label not in ("label", None):
        raise InvalidArgument("COCO's JSON has no columns to choose; root names its images' folder")
    if columns.label_kind not in (None, "class"):
        raise InvalidArgument(
            "COCO's labels are the classes of its boxes, so it takes no label_kind"
        )
    folder = columns.root or os.path.dirname(path)
    classes, files, sizes, boxes, labels, fields = _core.read_coco(
        path, None if is_url(folder) else folder, list(columns.fields)
    )
    paths = [placed(file, folder) for file in files]
    samples = HeldRows(
        Rows(
            paths,
            list(map(without_secrets, paths)),
            None if columns.label is None else labels,
            None if columns.masks is None else _core.find_masks(columns.masks, paths),
            [np.frombuffer(own, np.float32).reshape(-1, 4) for own in boxes],
            {name: json.loads(text) for name, text in zip(columns.fields, fields, strict=True)},
            sizes,
        )
    )
    samples.label_names = classes
    samples.fingerprint = fingerprint_of([samples.fingerprint], classes)
    return samples
