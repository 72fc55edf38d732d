"""Pipelines: a list of steps that is planned, fused and run as one."""

import io
import itertools
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal, get_args

import numpy as np
import numpy.typing as npt

from . import _core, _from_huggingface, _from_paddle, _from_torchvision
from ._arrays import key_as_alpha, through_profile
from ._errors import Error, InvalidArgument, whole_number, whole_numbers
from ._runtime import drawn_seed, thread_count
from ._step import Step, make_step
from ._types import Output, Path, Result, Source

OnError = Literal["raise", "skip", "mark"]
_ONE_SOURCE = (str, bytes, bytearray, memoryview, os.PathLike, io.IOBase)
_ORIGINS = itertools.count(1)


@dataclass(frozen=True, eq=False)
class Batch:
    """The results of `Pipeline.batch`, or a `Loader`'s.

    Attributes:
        images: One array with a leading axis, or a list of arrays if their shapes differ. They
            are on the pipeline's device.
        keys: For each result, its source's path, or else that source's position.
        ok: For each result, whether it is real. Only ``on_error="mark"`` leaves any false.
        errors: For each source that failed, its position, its key and the exception. A loader
            gives the position in its whole source.
        transforms: (N, 3, 3). For each result, the matrix that takes a point (x, y, 1) of the
            decoded image to the result. Pixel i covers the coordinates from i to i + 1.
        labels: From a loader whose source has them: each result's label.
        indices: From a loader: each result's position in the whole source.
    """

    images: Result | list[Result]
    keys: list[str | int]
    ok: npt.NDArray[np.bool_]
    errors: list[tuple[int, str | int, Error]]
    transforms: npt.NDArray[np.float64]
    labels: npt.NDArray[np.int64] | None = None
    indices: npt.NDArray[np.int64] | None = None

    def __len__(self) -> int:
        """Return the number of results."""
        return len(self.keys)


def matrices(values: bytearray) -> npt.NDArray[np.float64]:
    """Return a batch's transforms, as the native module gives them, as an array."""
    return np.frombuffer(values, np.float64).reshape(-1, 3, 3)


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


def _check_stack(sources: Any) -> None:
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
        named = []
        for number, step in enumerate(steps, 1):
            if not isinstance(step, Step):
                raise InvalidArgument(
                    f"step {number} is {step!r}; it must be a step, such as pixlane.Resize(256)"
                )
            named.append((step._name, step._values()))
        self._native = _seeded(_core.Pipeline.of(named, _options(device, threads, seed)))
        self._origin = next(_ORIGINS)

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
        input: Literal["pil", "tensor"] = "pil",
        *,
        approximate: bool = False,
        device: str = "cpu",
        threads: int | None = None,
        seed: int | None = None,
    ) -> "Pipeline":
        """Return the pipeline that does what torchvision's transforms do, v1 or v2.

        Args:
            compose: A ``Compose``, one transform, or a classifier's ``weights.transforms()``.
            input: What the stock code was fed: PIL images, or uint8 tensors.
            approximate: Where no step gives the same bytes, take the nearest instead of refusing.
            device: As for `Pipeline`.
            threads: Likewise.
            seed: Likewise.
        """
        steps = _from_torchvision.steps_for(compose, input, approximate)
        return cls(steps, device=device, threads=threads, seed=seed)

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
        backend: Literal["torchvision", "pil"] = "torchvision",
        *,
        approximate: bool = False,
        device: str = "cpu",
        threads: int | None = None,
        seed: int | None = None,
    ) -> "Pipeline":
        """Return the pipeline that does what an image processor of Transformers does.

        Args:
            config_path: A preprocessor_config.json or its folder; or the processor itself.
            backend: The back end whose bytes are reproduced. The two differ.
            approximate: Where no step gives the same bytes, take the nearest instead of refusing.
            device: As for `Pipeline`.
            threads: Likewise.
            seed: Likewise.
        """
        steps = _from_huggingface.steps_for(config_path, backend, approximate)
        return cls(steps, device=device, threads=threads, seed=seed)

    def save(self, path: Path) -> None:
        """Write the recipe, with every default spelled out. It holds no seed, device or threads."""
        self._native.save(path)

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps, in order."""
        return tuple(make_step(name, values) for name, values in self._native.steps())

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
        self, source: Source, *, index: int | None = None, epoch: int = 0, out: Output | None = None
    ) -> Result:
        """Run the steps on one source.

        Args:
            source: A path, encoded bytes or an image.
            index: Which sample this is. Random steps are a pure function of seed, epoch and index.
                Without it each call draws afresh, reproducibly from the seed.
            epoch: Which pass over the data this is.
            out: An array of the result's shape and type, to fill and return.
        """
        if index is None:
            self._follow_worker()
        else:
            index = whole_number("index", index)
        if self._applies_profiles:
            source = through_profile(source)
        if self._lays_on_white:
            source = key_as_alpha(source)
        return self._native.call(source, index, whole_number("epoch", epoch), out)

    def batch(
        self,
        sources: Iterable[Source],
        on_error: OnError = "raise",
        indices: Iterable[int] | None = None,
        epoch: int = 0,
        *,
        out: Output | None = None,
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
        """
        if hasattr(sources, "__dlpack__"):
            _check_stack(sources)
            items = _core.split_tensor(sources)
            sources = sources if items is None else items
        if isinstance(sources, _ONE_SOURCE) or not isinstance(sources, Iterable):
            raise InvalidArgument("sources must be a list; for one source, call the pipeline")
        policy = on_error_number(on_error)
        if self._applies_profiles:
            sources = map(through_profile, sources)
        sources = list(map(key_as_alpha, sources) if self._lays_on_white else sources)
        numbers = []
        if indices is None:
            self._follow_worker()
        else:
            numbers = whole_numbers("an index", indices)
            if len(numbers) != len(sources):
                raise InvalidArgument(
                    f"indices has {len(numbers)} values, but there are {len(sources)} sources"
                )
        images, positions, ok, failures, transforms = self._native.batch(
            sources, policy, numbers, whole_number("epoch", epoch), out
        )
        if images is None:
            filled: Any = out
            images = filled if len(filled) == len(positions) else filled[: len(positions)]
        keys = _keys_of(sources)
        return Batch(
            images,
            [keys[position] for position in positions] if failures else keys,
            np.array(ok, dtype=np.bool_),
            [(position, keys[position], error) for position, error in failures],
            matrices(transforms),
        )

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
            "recipe": native.to_json(),
            "options": native.options(),
            "seed": native.seed(),
            "origin": self._origin,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Rebuild the pipeline. Copies must not repeat each other, so each draws its own stream."""
        self._native = _core.Pipeline.from_json(state["recipe"], _options(*state["options"]))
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
