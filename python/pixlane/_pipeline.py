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
    """A list of steps that run as one, on a path, encoded bytes or an image.

    Call a pipeline to process one source, or use `Pipeline.batch` for many. Pixlane fuses the
    steps, but the result has the same bytes as running them one by one. Any number of threads may
    call a pipeline at once.

    Args:
        steps: The steps in order, such as ``[Resize(256), CenterCrop(224), ToTensor()]``.
        device: Where the steps run and the results live: "cpu", "cuda[:n]" or "opencl[:n]".
        threads: The most threads that a call uses. None means the default; see `set_threads`.
        seed: The seed of the random steps. With None, the seed is drawn from PyTorch's generator if
            PyTorch is loaded, and otherwise from the system.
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
        """Return a ready-made pipeline.

        Args:
            name: "imagenet-eval", "imagenet-train", "clip", "vit" or "dinov2".
            device: Where the steps run and the results live: "cpu", "cuda[:n]" or "opencl[:n]".
            threads: The most threads that a call uses. None means the default; see `set_threads`.
            seed: The seed of the random steps. None draws a seed, as `Pipeline` describes.
        """
        return cls._around(_core.Pipeline.preset(str(name), _options(device, threads, seed)))

    @classmethod
    def load(
        cls, path: Path, *, device: str = "cpu", threads: int | None = None, seed: int | None = None
    ) -> "Pipeline":
        """Return the pipeline that a recipe file describes.

        Args:
            path: A recipe, such as `Pipeline.save` writes.
            device: Where the steps run and the results live: "cpu", "cuda[:n]" or "opencl[:n]".
            threads: The most threads that a call uses. None means the default; see `set_threads`.
            seed: The seed of the random steps. None draws a seed, as `Pipeline` describes.
        """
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
        """Return a pipeline that does what torchvision's transforms do, in v1 or v2.

        Args:
            compose: A ``Compose``, one transform, or a classifier's ``weights.transforms()``.
            input: What your code gave the transforms: "pil" for PIL images, "tensor" for uint8
                tensors, or "float" for float32 tensors. torchvision's arithmetic depends on it.
            approximate: If no step gives a transform's exact bytes, use the nearest step. Without
                this option, such a transform is an error.
            keep_unknown: Run a function, or a transform that Pixlane lacks, as a Python step.
            views: If true, `compose` is a list with one transform for each view of the image.
            device: Where the steps run and the results live: "cpu", "cuda[:n]" or "opencl[:n]".
            threads: The most threads that a call uses. None means the default; see `set_threads`.
            seed: The seed of the random steps. None draws a seed, as `Pipeline` describes.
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
        """Return a pipeline that does what ``paddle.vision.transforms`` do.

        Args:
            compose: A ``Compose``, or one transform.
            input: What your code gave the transforms: "pil" for PIL images, or "array" for arrays.
                PaddlePaddle processes PIL images with Pillow, and arrays with OpenCV.
            approximate: If no step gives a transform's exact bytes, use the nearest step. Without
                this option, such a transform is an error.
            device: Where the steps run and the results live: "cpu", "cuda[:n]" or "opencl[:n]".
            threads: The most threads that a call uses. None means the default; see `set_threads`.
            seed: The seed of the random steps. None draws a seed, as `Pipeline` describes.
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
        """Return a pipeline that does what an image processor of Transformers does.

        If the processor has several outputs, or pads or cuts up its images, the pipeline ends in an
        `Outputs` step. A call then returns a dictionary of arrays.

        Args:
            config_path: A preprocessor_config.json, its folder, its contents, or the processor.
            backend: The back end of Transformers whose bytes are reproduced. The default is the
                processor's own back end, or "torchvision" for a configuration.
            approximate: If no step gives the processor's exact bytes, use the nearest step. Without
                this option, such a processor is an error.
            dtype: The type of the pixels: "float32", "float16", "bfloat16" or "uint8". Pixels of
                uint8 are not normalised.
            device: Where the steps run and the results live: "cpu", "cuda[:n]" or "opencl[:n]".
            threads: The most threads that a call uses. None means the default; see `set_threads`.
            seed: The seed of the random steps. None draws a seed, as `Pipeline` describes.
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
        """Write the steps as a recipe, which Python, C++, C and the command can load.

        The recipe spells out the steps' defaults. It holds no seed, device or number of threads.

        Args:
            path: The JSON file to write.
        """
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
        """Run the steps on one source, and return the result.

        The result is an array. If you give masks, boxes, labels or keypoints, it is a `Sample`. A
        pipeline with a `Views` step returns a list, with a result for each view. A pipeline with an
        `Outputs` step returns a dictionary of arrays, shaped as a batch of one.

        Args:
            source: A path, encoded bytes, an open binary file or an image.
            *target: Only for a pipeline imported from torchvision: the arguments that its
                transforms take after the image. The result then has the structure of the arguments.
            index: The sample's number. The same seed, epoch and index always give the same random
                draws. Without an index, each call takes the next draws from the seed.
            epoch: The number of the pass over the data, which the random steps depend on.
            out: An array of the result's shape and type, to fill and return.
            masks: Masks that move with the image. They are an array of (H, W) or (N, H, W), of any
                integer type or bool, or else a file or a list of files.
            boxes: Boxes that move with the image, as (N, 4): left, top, right and bottom, in
                pixels.
            labels: A label for each box. A box that leaves the picture is dropped with its label.
            keypoints: Points that move with the image, as (..., 2) for x and y, or as (..., 3) with
                a visibility.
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
        """Run the steps on many sources in parallel, and return a `Batch`.

        Args:
            sources: A list of paths, encoded bytes or images, or one array that stacks the images.
            on_error: What happens when a source fails. "raise" raises the error of the first failed
                source. "skip" leaves the source out. "mark" keeps its slot, filled with zeros.
                "skip" and "mark" list the failure in `Batch.errors`.
            indices: Each source's number, which decides its random draws as `index` does in a call.
            epoch: The number of the pass over the data, which the random steps depend on.
            out: A contiguous array with room for every source's result. `Batch.images` is then the
                leading part of this array.
            masks: Each source's masks, in a form that a single call takes.
            boxes: Each source's boxes, in a form that a single call takes.
            labels: With `boxes`, the labels of each source's boxes. Otherwise, each source's class.
            keypoints: Each source's keypoints, in a form that a single call takes.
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
        """Return the shape of each named output for a source, without decoding the source.

        A pipeline without an `Outputs` step has one output, "pixel_values". Its shape starts with
        the axis of a batch.

        Args:
            source: A path, encoded bytes or an image. Only a file's header is read.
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
        """Return a contact sheet of random results, as a uint8 RGB image that notebooks show.

        Each source has a row, which shows the source and then each draw. The sheet undoes any
        normalising, and shows masks, boxes and keypoints. A preview does not change the pipeline's
        later draws.

        Args:
            sources: One source, or the sources that `Pipeline.batch` takes.
            draws: How many times to run each source. Draw n uses epoch n.
            size: The side of each picture's square, in pixels.
            **targets: `masks`, `boxes`, `labels` and `keypoints`. Give them as for a call if there
                is one source, and otherwise as for a batch.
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
