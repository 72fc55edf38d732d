"""Pipelines: a list of steps that is planned, fused and run as one."""

import itertools
import os
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any, Literal, get_args

import numpy as np

from . import _core, _from_paddle, _from_torchvision, _preview
from ._arrays import key_as_alpha, through_profile
from ._batch import TARGET_FIELDS, Batch, batch_from
from ._draft import choice
from ._errors import Error, InvalidArgument, whole_number, whole_numbers
from ._functions import lent
from ._huggingface.recipe import dtype_name, recipe_without_transformers
from ._import import Import
from ._operators import Decode, Lambda
from ._runtime import drawn_seed, thread_count
from ._step import Step, every_step, make_step
from ._stock_call import StockResults, channels_last, tensor_kind
from ._targets import Sample, Targets, class_labels, for_each_source
from ._types import ONE_SOURCE, Array, Output, Path, Source

OnError = Literal["raise", "skip", "mark"]
_ORIGINS = itertools.count(1)


def on_error_number(on_error: Any) -> int:
    """Return `on_error` as the native module takes it."""
    if on_error not in get_args(OnError):
        raise InvalidArgument(f"on_error is {on_error!r}; it must be raise, skip or mark")
    return get_args(OnError).index(on_error)


def _options(device: str, threads: int | None, seed: int | None) -> _core.Options:
    number = None if seed is None else whole_number("seed", seed)
    return _core.Options(str(device), thread_count(threads), number)


def _seeded(native: _core.Pipeline) -> _core.Pipeline:
    """Let PyTorch's generator, if it is loaded, choose a seed that was not given."""
    if native.options()[2] is None and (seed := drawn_seed()) is not None:
        native.set_drawn_seed(seed)
    return native


def check_stack(sources: Any) -> None:
    """Raise if `sources` is an array that is, or may be, one image instead of a stack of them."""
    if isinstance(sources, np.ndarray) and sources.dtype.kind not in "buif":
        return  # It holds paths or other objects.
    shape = tuple(getattr(sources, "shape", ()))
    may_have_channels = len(shape) == 3 and (
        shape[2] <= max(4, min(shape[:2]) // 4) or 2 <= shape[0] <= 4
    )
    if may_have_channels or (len(shape) in (1, 2) and shape[0] > 0):
        raise InvalidArgument(
            f"sources is an array of shape {shape}, which may be one image; for one image, call "
            "the pipeline. Give a stack of gray images a channel axis, as in sources[..., None]"
        )


def _torch_worker_seed() -> int | None:
    """Return the seed of the PyTorch loader's worker that this is, without importing PyTorch."""
    get_worker_info = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    worker = get_worker_info() if get_worker_info else None
    return None if worker is None else int(worker.seed) % 2**64


@lru_cache(maxsize=4096)
def _worker_streams(worker_seed: int, _family: tuple[int, int]) -> Iterator[int]:
    """Return the streams that a pipeline and its copies take, each when a worker first calls it."""

    def stream(copy: int) -> int:
        sequence = np.random.SeedSequence(worker_seed, spawn_key=(copy,))
        return int(sequence.generate_state(1, np.uint64)[0]) if copy else worker_seed

    return map(stream, itertools.count())


def _keys_of(sources: list[Any]) -> list[str | int]:
    """Return each source's path, or else its position."""
    # Asking each source would take longer than a GPU takes for a simple step.
    paths = {kind for kind in set(map(type, sources)) if issubclass(kind, (str, os.PathLike))}
    if not paths:
        return list(range(len(sources)))
    return [os.fsdecode(each) if type(each) in paths else i for i, each in enumerate(sources)]


def _name_of(key: str | int) -> str:
    return key if isinstance(key, str) else f"source {key}"


class Pipeline:
    """Steps that run as one, on a path, encoded bytes or an image.

    Fusing the steps never changes a byte. Any number of threads may call a pipeline at once.

    Args:
        steps: Such as ``[Resize(256), CenterCrop(224), ToTensor()]``.
        device: Where the steps run and the results live: "cpu", "cuda[:n]" or "opencl[:n]".
        threads: The most threads to use. None means the default; see `set_threads`.
        seed: For the random steps. None draws a seed: from PyTorch's generator if that is loaded,
            and otherwise from the system.
    """

    __module__ = "pixlane"

    _native: _core.Pipeline
    _worker_seed: int | None = None
    # Shared by a pipeline and its copies. It is not random, so that runs make equal pickles.
    _origin: int
    _import: Import | None = None
    _steps_with_functions: tuple[Step, ...] = ()  # The native module only borrows those.

    def __init__(
        self,
        steps: Iterable[Step],
        *,
        device: str = "cpu",
        threads: int | None = None,
        seed: int | None = None,
    ) -> None:
        if isinstance(steps, (str, os.PathLike)) or not isinstance(steps, Iterable):
            raise InvalidArgument(
                f"steps is {steps!r}; it must be a list of steps "
                "(Pipeline.preset takes a name, and Pipeline.load a recipe file)"
            )
        steps = tuple(steps)
        for number, step in enumerate(steps, 1):
            if not isinstance(step, Step):
                raise InvalidArgument(
                    f"step {number} is {step!r}; it must be a step, such as pixlane.Resize(256)"
                )
        self._build(steps, _options(device, threads, seed))
        _seeded(self._native)
        self._origin = next(_ORIGINS)

    def _build(self, steps: tuple[Step, ...], options: _core.Options) -> None:
        if any(isinstance(step, Lambda) for step in every_step(steps)):
            self._steps_with_functions, steps = steps, lent(steps)
        self._native = _core.Pipeline.of([(step._name, step._values()) for step in steps], options)

    @classmethod
    def _around(cls, native: _core.Pipeline) -> "Pipeline":
        pipeline = cls.__new__(cls)
        pipeline._native = _seeded(native)
        pipeline._origin = next(_ORIGINS)
        return pipeline

    @classmethod
    def preset(
        cls, name: str, *, device: str = "cpu", threads: int | None = None, seed: int | None = None
    ) -> "Pipeline":
        """Return a ready-made pipeline: imagenet-eval, imagenet-train, clip, vit or dinov2."""
        return cls._around(_core.Pipeline.preset(str(name), _options(device, threads, seed)))

    @classmethod
    def load(
        cls, path: Path, *, device: str = "cpu", threads: int | None = None, seed: int | None = None
    ) -> "Pipeline":
        """Return the pipeline that a recipe file describes."""
        return cls._around(_core.Pipeline.load(path, _options(device, threads, seed)))

    @classmethod
    def from_torchvision(
        cls,
        compose: Any,
        input: Literal["pil", "tensor", "float"] = "pil",
        *,
        approximate: bool = False,
        keep_unknown: bool = False,
        views: bool = False,
        device: str = "cpu",
        threads: int | None = None,
        seed: int | None = None,
    ) -> "Pipeline":
        """Return the pipeline that does what torchvision's transforms do, v1 or v2.

        Args:
            compose: A ``Compose``, one transform, or a classifier's ``weights.transforms()``.
            input: What the stock code was fed: PIL images, uint8 tensors or float32 tensors.
            approximate: Where no step gives the same bytes, take the nearest instead of refusing.
            keep_unknown: Run a transform that has no counterpart, or a function, as a Python step.
            views: Take `compose` for a list with a transform for each view.
            device: As for `Pipeline`.
            threads: Likewise.
            seed: Likewise.
        """
        choice("input", input, _from_torchvision.INPUTS)

        def imported(kind: str, seed: int | None) -> tuple["Pipeline", StockResults]:
            steps, results = _from_torchvision.steps_for(
                compose, kind, approximate, keep_unknown, views
            )
            return cls(steps, device=device, threads=threads, seed=seed), results

        return Import.with_every_input(imported, input, seed)

    @classmethod
    def from_paddle(
        cls,
        compose: Any,
        input: Literal["pil", "array"] = "pil",
        *,
        approximate: bool = False,
        device: str = "cpu",
        threads: int | None = None,
        seed: int | None = None,
    ) -> "Pipeline":
        """Return the pipeline that does what ``paddle.vision.transforms`` do.

        Args:
            compose: A ``Compose``, or one transform.
            input: What the stock code was fed: PIL images, or arrays, which it gives to OpenCV.
            approximate: Where no step gives the same bytes, take the nearest instead of refusing.
            device: As for `Pipeline`.
            threads: Likewise.
            seed: Likewise.
        """
        steps = _from_paddle.steps_for(compose, input, approximate)
        return cls(steps, device=device, threads=threads, seed=seed)

    @classmethod
    def from_huggingface(
        cls,
        config_path: Any,
        backend: Literal["torchvision", "pil"] | None = None,
        *,
        approximate: bool = False,
        dtype: Any = "float32",
        device: str = "cpu",
        threads: int | None = None,
        seed: int | None = None,
    ) -> "Pipeline":
        """Return the pipeline that does what an image processor of Transformers does.

        If that has several outputs, or pads or cuts up its images, the pipeline ends in `Outputs`.

        Args:
            config_path: A preprocessor_config.json or its folder; or the processor itself.
            backend: The back end whose bytes are reproduced. By default it is "torchvision", or a
                processor's own.
            approximate: Where no step gives the same bytes, take the nearest instead of refusing.
            dtype: "float32", "float16" or "bfloat16"; or "uint8", which is not normalised.
            device: As for `Pipeline`.
            threads: Likewise.
            seed: Likewise.
        """
        from .huggingface import ImageProcessor  # That module imports this one.

        if backend is not None:
            choice("backend", backend, ("torchvision", "pil"))
        recipe = recipe_without_transformers(config_path, backend, approximate, dtype_name(dtype))
        if recipe is None:
            fast = ImageProcessor(config_path, backend, approximate=approximate, dtype=dtype)
            recipe = fast._runner({}).recipe
        return cls(recipe.for_pipeline(), device=device, threads=threads, seed=seed)

    def save(self, path: Path) -> None:
        """Write the recipe, with every default spelled out. It holds no seed, device or threads."""
        self._native.save(path)

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps, in order."""
        return self._steps_with_functions or tuple(
            itertools.starmap(make_step, self._native.steps())
        )

    @property
    def device(self) -> str:
        """Where the steps run."""
        return self._native.options()[0]

    @property
    def threads(self) -> int | None:
        """The most threads that a call uses, or None for the default."""
        return self._native.options()[1] or None

    @property
    def seed(self) -> int:
        """The seed of the random steps, whether it was given or drawn."""
        return self._native.seed()

    def __call__(
        self,
        source: Source,
        *target: Any,
        index: int | None = None,
        epoch: int = 0,
        out: Output | None = None,
        masks: Any = None,
        boxes: Any = None,
        labels: Any = None,
        keypoints: Any = None,
    ) -> Any:
        """Run the steps on one source.

        The result is an array, or a `Sample` if any target is given. With `Views` it is a list of
        those. With `Outputs` it is a dictionary of arrays, which are those of a batch of one.

        Args:
            source: A path, encoded bytes or an image.
            *target: For an import of torchvision: what its stock code takes after the image. The
                result then has the structure of the arguments.
            index: Which sample this is. Random steps are a pure function of seed, epoch and index.
                Without it each call draws afresh, reproducibly from the seed.
            epoch: Which pass over the data this is.
            out: An array of the result's shape and type, to fill and return.
            masks: (H, W) or (N, H, W), of any integer type or bool; or a file, or a list of files.
            boxes: (N, 4): left, top, right and bottom, in pixels.
            labels: One for each box.
            keypoints: (..., 2) for x and y, or (..., 3) with a visibility.
        """
        if masks is not None or boxes is not None or labels is not None or keypoints is not None:
            if target or out is not None:
                raise InvalidArgument("targets that are given by name take no out and no others")
            return self._with_targets(source, index, epoch, [masks, boxes, labels, keypoints])
        if self._import is not None:
            if target or isinstance(source, (dict, tuple, list)):
                if out is not None:
                    raise InvalidArgument("a call with targets takes no out")
                return self._import.call(
                    self, (source, *target) if target else source, index, epoch
                )
            if kind := tensor_kind(source):
                self, source = self._import.pipeline_for(kind, self), channels_last(source)
        elif target:
            raise TypeError("a pipeline takes one source; give index, masks and the rest by name")
        if index is None:
            self._follow_worker()
        else:
            index = whole_number("index", index)
        if self._applies_profiles:
            source = through_profile(source)
        if self._lays_on_white:
            source = key_as_alpha(source)
        return self._native.call(source, index, whole_number("epoch", epoch), out)

    def _with_targets(
        self,
        source: Source,
        index: int | None,
        epoch: int,
        given: list[Any],
        as_stock: bool = False,
    ) -> Sample | list[Sample]:
        if self._native.works_on_batches():
            raise InvalidArgument("the pipeline has steps on a batch; call its batch, or a loader")
        masks, boxes, labels, keypoints = given
        if masks is None and boxes is None and keypoints is None:
            result = self(source, index=index, epoch=epoch)
            if isinstance(result, list):
                return [Sample(view, labels=labels) for view in result]
            return Sample(result, labels=labels)
        name = _name_of(_keys_of([source])[0])
        targets = [Targets(name, *given, decode=self._decode, as_stock=as_stock)]
        sources = [source]
        if self._import is not None:
            self, sources = self._import.for_sources(self, sources)
        batch = self._run(
            sources, "raise", None if index is None else [index], epoch, None, targets
        )
        fields = [batch.images, *(getattr(batch, name) for name in TARGET_FIELDS)]

        def sample(view: int | None) -> Sample:
            return Sample(
                *(None if f is None else (f if view is None else f[view])[0] for f in fields)
            )

        has_views = batch.transforms.ndim == 4
        return list(map(sample, range(len(batch.transforms)))) if has_views else sample(None)

    def batch(
        self,
        sources: Iterable[Source],
        on_error: OnError = "raise",
        indices: Iterable[int] | None = None,
        epoch: int = 0,
        *,
        out: Output | None = None,
        masks: Any = None,
        boxes: Any = None,
        labels: Any = None,
        keypoints: Any = None,
    ) -> Batch:
        """Run the steps on many sources, in parallel.

        Args:
            sources: Paths, encoded bytes or images; or one array of images.
            on_error: "raise" raises the first source's error; "skip" drops a failed sample; "mark"
                keeps its slot, filled with zeros. Both list it in `Batch.errors`.
            indices: An index for each source, as for a single call.
            epoch: Which pass over the data this is.
            out: A contiguous array with room for every source's result. `Batch.images` is then its
                leading part.
            masks: For each source, what a single call takes.
            boxes: Likewise.
            labels: Likewise; or without boxes, each source's class.
            keypoints: Likewise.
        """
        kind = None
        if self._import is not None and (kind := tensor_kind(sources, 4)):
            self, sources = self._import.pipeline_for(kind, self), channels_last(sources)
        if hasattr(sources, "__dlpack__"):
            check_stack(sources)
            items = _core.split_tensor(sources)
            sources = sources if items is None else items
        if isinstance(sources, ONE_SOURCE) or not isinstance(sources, Iterable):
            raise InvalidArgument("sources must be a list; for one source, call the pipeline")
        sources = list(sources)
        if self._import is not None and kind is None:
            self, sources = self._import.for_sources(self, sources)
        targets = []
        if masks is not None or boxes is not None or keypoints is not None:
            given = {"masks": masks, "boxes": boxes, "labels": None, "keypoints": keypoints}
            if boxes is not None:
                given["labels"], labels = labels, None
            columns = [for_each_source(name, each, len(sources)) for name, each in given.items()]
            targets = [
                Targets.or_failed(_name_of(key), own, self._decode, on_error)
                for key, *own in zip(_keys_of(sources), *columns, strict=True)
            ]
        return self._run(sources, on_error, indices, epoch, out, targets, labels)

    def _run(
        self,
        sources: list[Any],
        on_error: OnError,
        indices: Iterable[int] | None,
        epoch: int,
        out: Any,
        targets: list[Targets],
        labels: Any = None,
    ) -> Batch:
        classes = None if labels is None else class_labels(labels)
        policy = on_error_number(on_error)
        sources = self._as_read(sources)
        numbers = []
        if indices is None:
            self._follow_worker()
        else:
            numbers = whole_numbers("an index", indices)
            if len(numbers) != len(sources):
                raise InvalidArgument(
                    f"indices has {len(numbers)} values, but there are {len(sources)} sources"
                )
        if labels is not None and classes is None:
            labels = for_each_source("labels", labels, len(sources))
        made = self._native.batch(
            # Empty bytes fail in the place of a sample whose targets have failed.
            [b"" if t.error else s for s, t in zip(sources, targets, strict=True)]
            if targets
            else sources,
            policy,
            numbers,
            whole_number("epoch", epoch),
            out,
            [] if classes is None else classes.tolist(),
            [each.native() for each in targets],
        )
        count = len(made[1])
        filled = {} if out is None else {"images": out if len(out) == count else out[:count]}
        if labels is not None and classes is None:
            filled["labels"] = [labels[position] for position in made[1]]
        return batch_from(made, _keys_of(sources).__getitem__, targets, **filled)

    def _outputs(self, sources: list[Any], groups: list[int]) -> dict[str, Any]:
        made = self._native.batch(self._as_read(sources), 0, [], 0, None, [], [], groups)
        return made[0][0]  # type: ignore[no-any-return]

    def output_shapes(self, source: Source) -> dict[str, tuple[int, ...]]:
        """Return the shape of each of a source's outputs, from its header alone.

        A pipeline without `Outputs` has only "pixel_values", whose first axis is that of a batch.
        """
        return self._native.output_shapes([source], [])

    def _as_read(self, sources: list[Any]) -> list[Any]:
        """Give PIL images what the steps would do to their files."""
        if self._applies_profiles:
            sources = list(map(through_profile, sources))
        return list(map(key_as_alpha, sources)) if self._lays_on_white else sources

    def preview(
        self,
        sources: Source | Iterable[Source],
        draws: int = 4,
        *,
        size: int = 160,
        **targets: Any,
    ) -> Array:
        """Return a contact sheet, as a uint8 RGB image that notebooks show.

        Each source has a row, with the source itself and then each draw. Normalising is undone,
        and masks, boxes and keypoints are drawn. The pipeline's own later draws do not change.

        Args:
            sources: What `batch` takes, or one source.
            draws: How many times to run each source. Draw n is that of epoch n.
            size: The side of each picture's square, in pixels.
            **targets: The masks, boxes, labels and keypoints, as `batch` takes them, or for one
                source as a call does.
        """
        return _preview.contact_sheet(self, sources, draws, size, targets)

    def _repr_png_(self) -> bytes | None:
        """Show notebooks what the steps do to a test card, unless that would run a function."""
        if self._native.calls_back():
            return None
        try:
            sheet: Any = self.preview([_preview.test_card()], size=120)
        except Error:
            return None
        return sheet._repr_png_()  # type: ignore[no-any-return]

    @cached_property
    def _decode(self) -> Decode:
        return next((step for step in self.steps if isinstance(step, Decode)), Decode())

    @cached_property
    def _applies_profiles(self) -> bool:
        return any(getattr(step, "colour", None) == "srgb" for step in self.steps)

    @cached_property
    def _lays_on_white(self) -> bool:
        return any(getattr(step, "on_white", False) for step in self.steps)

    def _follow_worker(self) -> None:
        """In a PyTorch worker, key the draws that have no index by the worker's seed."""
        seed = _torch_worker_seed()
        if seed is not None and seed != self._worker_seed:
            self._worker_seed = seed
            self._native.restart(next(_worker_streams(seed, (self.seed, self._origin))))

    def __getstate__(self) -> dict[str, Any]:
        """Return the recipe, the options and what decides the draws. A pickle holds no more."""
        native = self._native
        return {
            **({"steps": self.steps} if native.calls_back() else {"recipe": native.to_json()}),
            **({"import": self._import} if self._import else {}),
            "options": native.options(),
            "seed": native.seed(),
            "origin": self._origin,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Rebuild the pipeline. Copies must not repeat each other, so each draws its own stream."""
        options = _options(*state["options"])
        if "recipe" in state:
            self._native = _core.Pipeline.from_json(state["recipe"], options)
        else:
            self._build(state["steps"], options)
        self._import = state.get("import")
        self._origin = state.get("origin", 0)
        if state["options"][2] is None:
            self._native.set_drawn_seed(state["seed"])
        self._native.restart(int.from_bytes(os.urandom(8), "little"))

    def __repr__(self) -> str:
        """Return the call that would make this pipeline."""
        return (
            f"Pipeline({list(self.steps)}, device={self.device!r}, threads={self.threads}, "
            f"seed={self.seed})"
        )
