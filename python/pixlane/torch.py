"""A loader that gives PyTorch's tensors, for plain loops, DDP, Lightning and Accelerate."""

import inspect
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch

from ._batch import Batch
from ._distributed import Ranks
from ._errors import InvalidArgument
from ._loader import Loader
from ._loader_stats import LoaderStats
from ._pipeline import Pipeline
from ._stock_call import to_torch

__all__ = ["DataLoader"]


@dataclass(frozen=True)
class Dataset:
    """What a `DataLoader` knows of its whole data set. `samples` is 0 if it is unknown."""

    samples: int
    classes: list[str]

    def __len__(self) -> int:
        """Return the number of samples, on all ranks together."""
        if not self.samples:
            raise TypeError("the number of samples is unknown; give shard_sizes")
        return self.samples


def _accelerator_device() -> Any:
    """Return Accelerate's device if that is in use. It moves only its own loaders' batches."""
    state = getattr(sys.modules.get("accelerate.state"), "PartialState", None)
    return state().device if state is not None and state._shared_state else None


def _has_lightning() -> bool:
    return "lightning.pytorch.trainer" in sys.modules or "pytorch_lightning.trainer" in sys.modules


class DataLoader:
    """A `pixlane.Loader` that yields PyTorch's tensors, as ``(images, labels)``.

    If you ask for `fields` or `extras`, each batch has a dictionary of them as a third item.

    The loader shares its samples among the ranks of ``torch.distributed`` by itself. You may make
    it before the ranks are started. Every rank must begin its first loop, or load a state, at the
    same point.

    Args:
        source: The data set, in any form that `pixlane.Loader` takes.
        pipeline: The steps to run on each sample.
        *arguments: Further positional arguments of `pixlane.Loader`, from `batch_size` on.
        pin_memory: Whether to pin tensors that are on the CPU. By default, they are pinned if there
            is a GPU.
        as_list: Yield the images as a list, so that their shapes may differ.
        extras: Attributes of `pixlane.Batch` to yield too, such as "indices", "keys" or "sizes".
        **options: Keyword arguments of `pixlane.Loader`, such as `shuffle`. Here, `distributed` is
            True unless you give a rank.

    Attributes:
        batch_size: The number of samples in a full batch.
        dataset: An object whose length is the number of samples on all ranks together. Its
            `classes` are the class names.
    """

    batch_sampler = None  # Lightning reads it.

    def __init__(
        self,
        source: Any,
        pipeline: Pipeline,
        *arguments: Any,
        pin_memory: bool | None = None,
        as_list: bool = False,
        extras: Sequence[str] = (),
        **options: Any,
    ) -> None:
        for name in {"num_workers", "persistent_workers", "prefetch_factor"} & set(options):
            raise InvalidArgument(f"there is no {name}; the pipeline's threads do the work")
        source = list(source) if isinstance(source, Iterator) else source
        given = inspect.signature(Loader).bind(source, pipeline, *arguments, **options).arguments
        self._given = given | {"pin_memory": pin_memory, "as_list": as_list, "extras": extras}
        has_rank = given.get("rank") is not None or given.get("world_size") is not None
        self._is_shared = not has_rank and given.get("distributed") in (None, True)
        if self._is_shared:
            given["distributed"] = False
        self._loader = Loader(**given)
        if (
            _has_lightning()
            and pipeline._native.options()[2] is None
            and torch.initial_seed() >> 32
        ):
            # Nobody has seeded anything. Lightning restores no loader from a checkpoint between
            # epochs, so the seed must be fixed, as that of its own sampler is.
            self._loader._native.join(self._loader._ranks.rank, self._loader._ranks.size, 0)
        self._agreed_size = 1
        self._pins = torch.cuda.is_available() if pin_memory is None else bool(pin_memory)
        self._as_list = as_list
        self._extras = [extras] if isinstance(extras, str) else list(extras)
        if given.get("on_error") == "mark":
            self._extras.append("ok")
        for name in set(self._extras) - {each.name for each in fields(Batch)}:
            raise InvalidArgument(f"extras has {name!r}, which is no attribute of a Batch")
        for name in set(self._extras) & set(given.get("fields", ())):
            raise InvalidArgument(f"{name!r} would be both a field and an extra")
        self.batch_size: int = given.get("batch_size", 256)
        self.dataset = Dataset(self._loader.state_dict()["samples"], self._loader.classes)

    def _placed(self, *, agrees: bool = False) -> Loader:
        """Return the loader, with this process's rank. Only agreeing waits for the other ranks."""
        loader = self._loader
        if not self._is_shared:
            return loader
        ranks = Ranks(None, None, True)
        if (ranks.rank, ranks.size) != (loader._ranks.rank, loader._ranks.size):
            loader._native.join(ranks.rank, ranks.size, int(loader.state_dict()["seed"]))
            loader._ranks = Ranks(ranks.rank, ranks.size, None)
        if agrees and self._agreed_size != ranks.size:
            ranks.check_equal(loader._facts)
            seeds, sizes = zip(
                *ranks.gather((loader.state_dict()["seed"], loader._native.size())), strict=True
            )
            if len(set(sizes)) > 1 or (sizes[0] is None and self._may_be_uneven()):
                raise InvalidArgument(
                    "some ranks could have a batch fewer; pass pad_shards=True or drop_last=True"
                )
            loader._native.join(ranks.rank, ranks.size, int(seeds[0]))
            self._agreed_size = ranks.size
        return loader

    def _may_be_uneven(self) -> bool:
        facts = self._loader._facts
        return self.batch_size == 1 and not (facts["pad_shards"] or facts["drop_last"])

    @property
    def sampler(self) -> "DataLoader":
        """The loader itself, for code that calls ``loader.sampler.set_epoch``."""
        return self

    def __len__(self) -> int:
        """Return the number of this rank's batches in an epoch."""
        if not self.dataset.samples and "lightning" in sys._getframe(1).f_globals.get(
            "__name__", ""
        ):
            # With no length it would read a batch ahead, which a checkpoint would then pass over.
            raise InvalidArgument("Lightning needs the number of samples; give shard_sizes")
        return len(self._placed())

    def __bool__(self) -> bool:
        """Return whether an epoch has batches."""
        return bool(self._placed())

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """Yield the batches of the next epoch.

        The epoch starts when the first batch is asked for. Until then, you may still call
        `set_epoch`.
        """
        loader = self._placed(agrees=True)
        size, failures, first = loader._native.size(), 0, None
        batches = iter(loader)
        epoch = loader.epoch
        try:
            for taken, batch in enumerate(batches, 1):
                failures += len(batch.errors)
                first = first or next((str(error) for *_, error in batch.errors), None)
                if taken == size:  # A trainer need not ask again.
                    self._report(epoch, failures, first)
                    failures = 0
                yield self._converted(batch)
        finally:
            self._report(epoch, failures, first)

    @staticmethod
    def _report(epoch: int, failures: int, first: str | None) -> None:
        if failures:
            message = f"In epoch {epoch}, {failures} of the samples failed. The first was {first}"
            warnings.warn(message, RuntimeWarning, stacklevel=3)

    def _converted(self, batch: Batch) -> tuple[Any, ...]:
        has_views = batch.transforms.ndim == 4
        views = [self._images(view) for view in (batch.images if has_views else [batch.images])]
        labels, more = batch.labels, dict(batch.fields)
        if batch.boxes is not None:
            names = [
                name for name in ("boxes", "labels", "masks") if getattr(batch, name) is not None
            ]
            columns = [getattr(batch, name) for name in names]

            def targets(columns: Any) -> list[dict[str, Any]]:
                return [dict(zip(names, own, strict=True)) for own in zip(*columns, strict=True)]

            labels = (
                list(map(targets, zip(*columns, strict=True))) if has_views else targets(columns)
            )
        elif batch.masks is not None:
            labels = batch.masks
        more |= {name: getattr(batch, name) for name in self._extras}
        parts = [views if has_views else views[0], labels, *([more] if more else [])]
        device = _accelerator_device()
        return tuple(self._tensors(part, device) for part in parts)

    def _images(self, images: Any) -> Any:
        if self._as_list and isinstance(images, dict):
            raise InvalidArgument(
                "the pipeline ends in Outputs, whose arrays are no list of images"
            )
        if self._as_list:
            return list(images)
        if isinstance(images, list) and images:
            shapes = list(dict.fromkeys(str(tuple(image.shape)) for image in images))
            raise InvalidArgument(
                f"the images of a batch differ in shape, such as {' and '.join(shapes[:2])}; "
                "resize or crop them to one size, end the steps with PadBatch, or pass as_list=True"
            )
        return images

    def _tensors(self, value: Any, device: Any) -> Any:
        if isinstance(value, list):
            return [self._tensors(each, device) for each in value]
        if isinstance(value, dict):
            return {name: self._tensors(each, device) for name, each in value.items()}
        if isinstance(value, np.ndarray) and value.dtype.kind in "OSUMm":
            return value.tolist()
        if not hasattr(value, "__dlpack__"):
            return value
        if isinstance(value, np.ndarray) and not value.flags.writeable:
            value = value.copy()
        tensor = to_torch(value)
        if self._pins and tensor.device.type == "cpu":
            tensor = tensor.pin_memory()
        return tensor if device is None else tensor.to(device, non_blocking=self._pins)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next loop, as `pixlane.Loader.set_epoch` does.

        Args:
            epoch: The epoch's number, counted from 0.
        """
        self._placed().set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """Return the loader's position, for a checkpoint. One rank's state serves every rank."""
        return self._placed().state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next loop continue from a saved position.

        Args:
            state: What `state_dict` returned, on this rank or on any other.
        """
        self._placed(agrees=True).load_state_dict(state)

    def stats(self) -> LoaderStats:
        """Return how long the present or last loop waited, and what the loader spent time on."""
        return self._loader.stats()

    def __getstate__(self) -> dict[str, Any]:
        """Return the arguments and the place, for a trainer that spawns its ranks."""
        return {"given": self._given, "state": self._loader.state_dict()}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        """Make the loader anew."""
        DataLoader.__init__(self, **saved["given"])
        self._placed().load_state_dict(saved["state"])

    def __repr__(self) -> str:
        """Return the sizes, the place and the device."""
        return repr(self._placed()).replace("Loader", "torch.DataLoader", 1)
