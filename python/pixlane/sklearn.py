"""Pixlane's steps as a scikit-learn transformer.

>>> features = ImageFeatures([pxl.Resize(256), pxl.LbpHistogram()])
>>> model = make_pipeline(features, KNeighborsClassifier()).fit(paths, labels)
"""

import copy
import dataclasses
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from . import _core
from ._arrays import BFLOAT16, bfloat16_as_bits
from ._devices import to_numpy
from ._errors import Error, InvalidArgument
from ._feature_names import feature_names
from ._operators import Outputs
from ._pipeline import Pipeline
from ._runtime import get_threads
from ._step import Step, random_steps
from ._types import Array

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_is_fitted
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(
        f"pixlane.sklearn needs scikit-learn: pip install 'pixlane[sklearn]' ({missing})",
        name=missing.name,
    ) from missing

__all__ = ["ImageFeatures"]


def _is_missing(value: Any) -> bool:
    """Return whether it is one of the marks that pandas has for an empty cell."""
    if isinstance(value, (float, np.floating)):
        return bool(np.isnan(value))
    return value is None or value is getattr(sys.modules.get("pandas"), "NA", None)


def _sources(X: Any) -> list[Any]:
    """Return the samples of `X`, in order, with None for those that are missing."""
    if hasattr(X, "iloc"):
        X = X.to_numpy()
    # A column in which every value is missing has become one of floats.
    if isinstance(X, np.ndarray) and X.shape[1:] in ((), (1,)) and all(map(_is_missing, X.flat)):
        X = X.astype(object)
    if isinstance(X, (str, bytes, os.PathLike, Mapping, Set, Iterator)) or not (
        isinstance(X, Iterable) and getattr(X, "ndim", 1) > 0
    ):
        raise InvalidArgument(
            f"X is of type {type(X).__name__}; it must be a list of paths, encoded bytes or images"
        )
    if isinstance(X, np.ndarray) and X.dtype.kind == "S":
        raise InvalidArgument(
            f"X has the type {X.dtype}, which cuts zero bytes off the ends of files; "
            "give a list, or an array with dtype=object"
        )
    if isinstance(X, np.ndarray) and X.dtype.kind in "OUT":
        if X.shape[1:] not in ((), (1,)):
            raise InvalidArgument(
                f"X has the shape {X.shape}; it must be one column of paths, bytes or images"
            )
        X = X.reshape(-1)
    elif hasattr(X, "__dlpack__") and len(shape := tuple(getattr(X, "shape", ()))) not in (3, 4):
        raise InvalidArgument(
            f"X has the shape {shape}; an array of images is (N, H, W) or (N, H, W, C)"
        )
    elif hasattr(X, "__dlpack__") and len(shape) == 3 and shape[2] in (3, 4):
        raise InvalidArgument(
            f"X has the shape {shape}, which could be one colour image or {shape[0]} gray ones; "
            "for one image, write [image]; for narrow gray images, give a list"
        )
    sources = _core.split_tensor(X) if hasattr(X, "__dlpack__") else None
    sources = list(X) if sources is None else sources
    if not sources:
        raise InvalidArgument("X is empty; it must have at least one image")
    return [None if _is_missing(source) else source for source in sources]


def _as_floats(result: Array) -> Array:
    """Return the same values in the narrower of float32 and float64 that holds them."""
    if result.dtype == BFLOAT16:
        bits: Array = bfloat16_as_bits(result)
        return (bits.astype(np.uint32) << 16).view(np.float32)
    return result.astype(np.result_type(result.dtype, np.float32), copy=False)


def _default_threads() -> int:
    """Return the default, within the share of the cores that joblib gives each of its workers."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    is_limited = share.isdecimal() and int(share) > 0 and "PIXLANE_THREADS" not in os.environ
    return min(get_threads(), int(share)) if is_limited else get_threads()


class ImageFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn images into rows of features, by running steps on them and flattening the results.

    `X` holds paths, encoded bytes or images of any sizes: it is a list, an object array, a pandas
    Series, a table with one column, or an (N, H, W) or (N, H, W, C) array.

    A step's parameters are the transformer's too, under its operator's name, so a search can vary
    ``lbp_histogram__scales`` or ``resize__size``. An operator that occurs twice is ``resize-1``
    and ``resize-2``.

    Args:
        steps: As for `Pipeline`, but none may be random, and all results must have one shape.
        on_error: For a file that cannot be read, or a missing value: "raise", or "nan" to fill its
            row with NaN.
        device: Where the steps run. The features always come back as a NumPy array.
        threads: The most threads to use. None means the default (see `set_threads`), but no more
            than ``OMP_NUM_THREADS``, by which ``n_jobs`` shares out the cores.

    Attributes:
        steps_: The steps, as they were when it was fitted.
        result_shape_: The shape of one image's result, before it is flattened.
    """

    def __init__(
        self,
        steps: Sequence[Step],
        *,
        on_error: Literal["raise", "nan"] = "raise",
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        self.steps = steps
        self.on_error = on_error
        self.device = device
        self.threads = threads

    def _named_steps(self) -> dict[str, Step]:
        """Return the steps by name, or none if they are not valid, which `fit` reports."""
        steps: Any = self.steps
        if not isinstance(steps, Sequence) or not all(isinstance(step, Step) for step in steps):
            return {}
        totals = Counter(step._name for step in steps)
        seen: Counter[str] = Counter()
        named = {}
        for step in steps:
            seen[step._name] += 1
            named[step._name + (f"-{seen[step._name]}" if totals[step._name] > 1 else "")] = step
        return named

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, and if `deep` those of each step too."""
        params: dict[str, Any] = super().get_params(deep=False)
        for name, step in self._named_steps().items() if deep else ():
            for field in dataclasses.fields(step):
                params[f"{name}__{field.name}"] = getattr(step, field.name)
        return params

    def set_params(self, **params: Any) -> "ImageFeatures":
        """Set parameters, the steps' included. Their values are checked by `fit`."""
        super().set_params(**{key: value for key, value in params.items() if "__" not in key})
        nested = {key: value for key, value in params.items() if "__" in key}
        if not nested:
            return self
        known = self.get_params()
        # Steps check themselves when they are made. Copies do not, so a search can score an invalid
        # combination as a failed fit and go on.
        steps = {name: copy.copy(step) for name, step in self._named_steps().items()}
        for key, value in nested.items():
            if key not in known:
                raise InvalidArgument(
                    f"ImageFeatures has no parameter {key!r}; it has {', '.join(known)}"
                )
            name, field = key.split("__")
            object.__setattr__(steps[name], field, value)
        self.steps = list(steps.values())
        return self

    def _pipeline(self, steps: Sequence[Step]) -> Pipeline:
        if self.on_error not in ("raise", "nan"):
            raise InvalidArgument(f"on_error is {self.on_error!r}; it must be raise or nan")
        if not isinstance(steps, Sequence):
            raise InvalidArgument(
                f"steps is of type {type(steps).__name__}; "
                "it must be a list of steps, such as a pipeline's .steps"
            )
        threads = _default_threads() if self.threads is None else self.threads
        # No step is random. Without a seed, the pipeline would draw one from PyTorch's generator.
        return Pipeline(steps, device=self.device, threads=threads, seed=0)

    def _checked_sources(self, X: Any) -> list[Any]:
        sources = _sources(X)
        for row, source in enumerate(sources):
            if source is None and self.on_error == "raise":
                raise InvalidArgument(
                    f'row {row} of X is a missing value; drop it, or give on_error="nan"'
                )
        return sources

    def fit(self, X: Any, y: Any = None) -> "ImageFeatures":
        """Check the steps, and learn the number of features from the first readable image."""
        pipeline = self._pipeline(self.steps)
        if random := random_steps(pipeline.steps):
            raise InvalidArgument(
                f"{random[0]} is random, but an image's features must not depend on its place in X"
            )
        if any(isinstance(step, Outputs) for step in pipeline.steps):
            raise InvalidArgument(
                "Outputs makes several arrays, but features are one; leave it out"
            )
        failures: list[Error] = []
        for source in self._checked_sources(X):
            if source is None:
                continue
            # A file that is open can be read only once, and `transform` may be next.
            if hasattr(source, "read") and not hasattr(source, "getbands"):
                raise InvalidArgument("X holds an open file; give its path or its bytes")
            batch = pipeline.batch([source], "raise" if self.on_error == "raise" else "skip")
            if len(batch):
                result = _as_floats(to_numpy(batch.images))
                self.steps_ = pipeline.steps
                self.result_shape_ = result.shape[1:]
                self._dtype = result.dtype
                return self
            failures = failures or [batch.errors[0][2]]
        why = f"the first error is: {failures[0]}" if failures else "every value is missing"
        raise InvalidArgument(f"no image in X can be read; {why}")

    def transform(self, X: Any) -> Array:
        """Return a row for each image: float32, or float64 if the results need that."""
        check_is_fitted(self)
        pipeline = self._pipeline(self.steps_)
        # An empty file fails in its place, so the other sources keep their numbers.
        sources = [b"" if source is None else source for source in self._checked_sources(X)]
        batch = pipeline.batch(sources, "raise" if self.on_error == "raise" else "mark")
        results = to_numpy(batch.images)
        for position in np.flatnonzero(batch.ok):
            if (shape := results[position].shape) != self.result_shape_:
                key = batch.keys[position]
                raise InvalidArgument(
                    f"{key if isinstance(key, str) else f'source {key}'} gives a result of shape "
                    f"{shape}, but the transformer was fitted to {self.result_shape_}; a Resize to "
                    "a height and width evens out sizes, and a leading Decode() channels"
                )
        features = np.full((len(batch), *self.result_shape_), np.nan, self._dtype)
        if not isinstance(results, list) and batch.ok.all():
            features[:] = _as_floats(results)
        else:
            for position in np.flatnonzero(batch.ok):
                features[position] = _as_floats(results[position])
        return features.reshape(len(batch), -1)

    def get_feature_names_out(self, input_features: Any = None) -> npt.NDArray[np.object_]:
        """Return a name for each feature. The input's column has no part in them."""
        check_is_fitted(self)
        return np.array(feature_names(self.steps_, self.result_shape_), object)

    def __sklearn_tags__(self) -> Any:
        """Say that `X` is not a table of numbers, and that its type is not the output's."""
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = tags.input_tags.three_d_array = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags
