"""What a pipeline from torchvision knows of its stock code, so that it takes the same calls."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._errors import Error, InvalidArgument
from ._files import info
from ._stock_call import TENSOR_KINDS, StockResults, StockSample, channels_last, tensor_kind

if TYPE_CHECKING:
    from ._pipeline import Pipeline


def _size_of(source: Any) -> tuple[int, int]:
    """Return the height and width of a source that an import of torchvision reads."""
    if hasattr(source, "getbands"):
        return source.height, source.width
    if getattr(source, "ndim", 0) >= 2:
        return tuple(source.shape[-2:] if tensor_kind(source) else source.shape[:2])
    header = info(source)
    return (
        (header.width, header.height) if header.orientation > 4 else (header.height, header.width)
    )


def _is_like(one: "Pipeline", other: "Pipeline") -> bool:
    return one.steps == other.steps and one._import.results == other._import.results  # type: ignore[union-attr]


@dataclass
class Import:
    """It belongs to one pipeline, which each method is given as `own`.

    Attributes:
        results: What the stock code returns.
        for_tensors: torchvision's arithmetic depends on what it is fed. For each other kind of
            input, this has the pipeline that takes it, or why none can.
    """

    results: StockResults
    for_tensors: dict[str, "Pipeline | str"] = field(default_factory=dict)

    @staticmethod
    def with_every_input(
        imported: Callable[[str, int | None], tuple["Pipeline", StockResults]],
        input: str,
        seed: int | None,
    ) -> "Pipeline":
        """Return `imported(input, seed)`, which hands other kinds of tensor to their own."""
        own, results = imported(input, seed)
        own._import = Import(results)
        known = [own]
        for kind in (kind for kind in TENSOR_KINDS if kind != input):
            try:
                other, results = imported(kind, own.seed)
            except Error as error:
                own._import.for_tensors[kind] = str(error)
            else:
                other._import = Import(results)
                twin = next((each for each in known if _is_like(each, other)), other)
                known.append(twin)
                if twin is not own:
                    own._import.for_tensors[kind] = twin
        return own

    def pipeline_for(self, kind: str | None, own: "Pipeline") -> "Pipeline":
        """Return the pipeline that has the stock code's arithmetic for a `tensor_kind`."""
        found = self.for_tensors.get(kind or "", own)
        if isinstance(found, str):
            input = str(kind).removeprefix("wrapped ")
            raise InvalidArgument(f"the transforms do not import with input={input!r}: {found}")
        return found

    def for_sources(self, own: "Pipeline", sources: list[Any]) -> tuple["Pipeline", list[Any]]:
        """Return the pipeline for a batch, and its sources with their channels last."""
        kinds = list(map(tensor_kind, sources))
        if not any(kinds):
            return own, sources
        pipelines = {self.pipeline_for(kind, own) for kind in set(kinds)}
        if len(pipelines) > 1:
            raise InvalidArgument(
                "the sources are of several kinds, for which torchvision has different "
                "arithmetic; give each kind a batch of its own"
            )
        pairs = zip(sources, kinds, strict=True)
        return pipelines.pop(), [channels_last(each) if kind else each for each, kind in pairs]

    def call(self, own: "Pipeline", inputs: Any, index: int | None, epoch: int) -> Any:
        """Return what the stock code would for an image and its tv_tensors."""
        stock = StockSample(inputs)
        source, given = stock.source, stock.targets()
        if getattr(source, "ndim", 3) > 3:
            raise InvalidArgument("the image is a batch or a video; for a batch, call batch")
        source = source.read() if hasattr(source, "read") else source
        if given["boxes"] is not None or given["keypoints"] is not None:
            stock.check_canvas(_size_of(source))
        targets = [given["masks"], given["boxes"], None, given["keypoints"]]
        moved = own._with_targets(source, index, epoch, targets, as_stock=True)
        results = (self.pipeline_for(tensor_kind(source), own)._import or self).results
        if isinstance(moved, list):
            return [stock.with_results(view, results) for view in moved]
        return stock.with_results(moved, results)
