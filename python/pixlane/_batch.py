"""The results of many samples, as the native module gives them and as users see them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt

from ._errors import Error
from ._targets import Targets

TARGET_FIELDS = ("masks", "boxes", "labels", "keypoints", "visible", "kept")


@dataclass(frozen=True, eq=False)
class Batch:
    """The results of many sources, from `Pipeline.batch` or from a `Loader`.

    If the pipeline has a `Views` step, then `images`, `transforms` and each kind of target have an
    entry for each view.

    Attributes:
        images: The results, on the pipeline's device. They are one array with a leading axis, or a
            list of arrays if their shapes differ. With an `Outputs` step, they are a dictionary of
            named arrays.
        keys: The path of each result's source. A source that has no path gives its position.
        ok: For each result, whether its source succeeded. Only ``on_error="mark"`` leaves any
            false.
        errors: The position, the key and the exception of each source that failed. A loader gives
            the position in its whole data set.
        transforms: An array of (N, 3, 3). Each matrix takes a point (x, y, 1) of the decoded image
            to the result. Pixel i covers the coordinates from i to i + 1.
        labels: Each result's class, if the sources have classes. After `MixUp` or `CutMix`, the
            labels are float32, of shape (N, num_classes). With boxes, they are a list that holds
            the labels of each result's boxes.
        indices: Only from a loader: each result's position in the whole data set.
        masks: The results' masks. They are one array if each result has one mask and all the masks
            have the same shape. Otherwise they are a list.
        boxes: A list of each result's boxes, as in `Sample.boxes`.
        keypoints: A list of each result's keypoints, as in `Sample.keypoints`.
        visible: A list that says, for each result, which keypoints stayed in the picture.
        kept: A list that gives, for each result, the original positions of its remaining boxes.
        sizes: Only with `PadBatch`: each result's height and width before padding, as (N, 2).
        fields: Only from a loader: a dictionary of the columns that its `fields` names. Each column
            has a value for each result.
    """

    __module__ = "pixlane"

    images: Any
    keys: list[str | int]
    ok: npt.NDArray[np.bool_]
    errors: list[tuple[int, str | int, Error]]
    transforms: npt.NDArray[np.float64]
    labels: Any = None
    indices: npt.NDArray[np.int64] | None = None
    masks: Any = None
    boxes: Any = None
    keypoints: Any = None
    visible: Any = None
    kept: Any = None
    sizes: npt.NDArray[np.int64] | None = None
    fields: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        """Return the number of results."""
        return len(self.keys)


def _view_fields(view: Any, targets: Sequence[Targets], ok: list[bool]) -> dict[str, Any]:
    images, transforms, masks, moved = view
    fields = {
        "images": images,
        "transforms": np.frombuffer(transforms, np.float64).reshape(-1, 3, 3),
    }
    samples = [given.moved(None, masks[i], moved[i], ok[i]) for i, given in enumerate(targets)]
    for name in TARGET_FIELDS:
        values = [getattr(sample, name) for sample in samples]
        if any(value is not None for value in values):
            fields[name] = masks if name == "masks" and not isinstance(masks, list) else values
    return fields


def batch_from(
    native: Any, key: Callable[[int], str | int], targets: Sequence[Targets] = (), **more: Any
) -> Batch:
    """Return the batch that the native module describes. `more` replaces some of its fields."""
    views, positions, ok, failures, labels, sizes = native
    if targets:
        failures = [(position, targets[position].error or error) for position, error in failures]
        targets = [targets[position] for position in positions]
    fields: dict[str, Any]
    if isinstance(views, list):
        each = [_view_fields(view, targets, ok) for view in views]
        fields = {name: [view[name] for view in each] for name in each[0]}
        fields["transforms"] = np.stack(fields["transforms"])
    else:
        fields = _view_fields(views, targets, ok)
    if labels is not None:
        more["labels"] = np.array(labels, np.int64) if isinstance(labels, list) else labels
    return Batch(
        keys=list(map(key, positions)),
        ok=np.array(ok, np.bool_),
        errors=[(position, key(position), error) for position, error in failures],
        sizes=np.array(sizes, np.int64) if sizes else None,
        **(fields | more),
    )
