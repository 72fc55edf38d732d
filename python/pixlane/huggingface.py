"""A faster stand-in for the image processors of Transformers."""

import copy
import functools
from typing import Any, Literal

from ._draft import choice
from ._errors import InvalidArgument, whole_number
from ._huggingface.inputs import map_images
from ._huggingface.recipe import TIMM, dtype_name, stock_and_name
from ._huggingface.runner import Options, Runner
from ._huggingface.settings import class_of
from ._pipeline import Pipeline

__all__ = ["ImageProcessor"]

_MOST_RUNNERS = 64
# Transformers lists these among the settings, but they belong to the pictures.
_PER_PICTURE = ("annotations", "masks_path", "segmentation_maps")


class ImageProcessor:
    """A faster stand-in for an image processor of Transformers, which gives the same results.

    The object is an instance of the stock processor's class. It shares the stock processor's
    settings and has its other methods, such as those for post-processing. Any number of threads may
    call it at once.

    Args:
        stock: A processor, its folder, its preprocessor_config.json, or the contents of that file.
        backend: The back end of Transformers whose bytes are reproduced. The default is the
            processor's own back end, or "torchvision" for a configuration.
        approximate: If no step gives the processor's exact bytes, use the nearest step. Without
            this option, such a processor is an error.
        dtype: The type of the pixels: "float32", "float16", "bfloat16" or "uint8". Pixels of uint8
            are neither rescaled nor normalised.
        device: Where the steps run, and where the pixels and their mask live.
        threads: The most threads that one call uses.
        max_pixels: A file that declares more pixels than this raises `pixlane.LimitError`.
        max_bytes: A picture raises `pixlane.LimitError` if its share of an output would be larger
            than this. The check needs only the picture's header.
    """

    # The stock code saves every attribute in __dict__ as a setting, so these are kept out of it.
    __slots__ = ("_options", "_runners", "_stock")
    _options: Options
    _runners: dict[str, Runner]
    _stock: Any

    def __new__(
        cls,
        stock: Any,
        backend: Literal["torchvision", "pil"] | None = None,
        *,
        approximate: bool = False,
        dtype: Any = "float32",
        device: str = "cpu",
        threads: int | None = None,
        max_pixels: int = Options.max_pixels,
        max_bytes: int = Options.max_bytes,
    ) -> "ImageProcessor":
        """Return the processor, once it has given the stock results for a test picture."""
        if backend is not None:
            choice("backend", backend, ("torchvision", "pil"))
        limits = whole_number("max_pixels", max_pixels, 1), whole_number("max_bytes", max_bytes, 1)
        options = Options(
            backend, bool(approximate), dtype_name(dtype), str(device), threads, *limits
        )
        stock, name = stock_and_name(stock, backend)
        try:
            return _around(stock._stock if isinstance(stock, ImageProcessor) else stock, options)
        except InvalidArgument as error:
            raise InvalidArgument(f"{name}: {error}") from None

    def __init__(self, *_arguments: Any, **_options: Any) -> None:
        pass  # The stock class's own must not run again.

    def _runner(self, given: dict[str, Any]) -> Runner:
        key = repr((vars(self._stock), given))  # A setting may have been changed since.
        if (runner := self._runners.get(key)) is None:
            if len(self._runners) >= _MOST_RUNNERS:
                self._runners.clear()
            runner = self._runners[key] = Runner(self._stock, given, self._options)
        return runner

    def _split(self, arguments: dict[str, Any]) -> tuple[Runner, dict[str, Any]]:
        """Return the runner for a call's settings, and its other keyword arguments."""
        is_modern = hasattr(self._stock, "backend")
        names = self._stock.valid_kwargs.__annotations__ if is_modern else ()
        given = {n: v for n, v in arguments.items() if n in names and n not in _PER_PICTURE}
        return self._runner(given), {n: v for n, v in arguments.items() if n not in given}

    def __call__(self, images: Any = None, *more: Any, **settings: Any) -> Any:
        """Return the model's inputs for some images, as the stock processor would.

        Args:
            images: Anything that the stock processor takes. Encoded bytes, ``data:`` URLs and path
                objects work too.
            *more: The stock processor's other inputs, such as segmentation maps.
            **settings: ``return_tensors``, and any settings to change for this call alone.
        """
        return self.preprocess(images, *more, **settings)

    def preprocess(self, images: Any = None, *more: Any, **settings: Any) -> Any:
        """Do the same as calling the processor, with the same arguments."""
        is_timm = hasattr(self._stock, "val_transforms") and class_of(self._stock) == TIMM
        default = "pt" if is_timm else getattr(self._stock, "return_tensors", None)
        tensor_type = settings.pop("return_tensors", default)
        if images is None:
            images = settings.pop("videos", None)
        runner, extras = self._split(settings)
        return runner(images, more, extras, tensor_type)

    def fetch_images(self, images: Any) -> Any:
        """Decode files and ``data:`` URLs. A model's whole processor calls this method.

        Unlike the stock method, it never fetches a URL from the network.

        Args:
            images: An image, or lists of images, in any form that a call takes.
        """
        return map_images(self._runner({}).inputs.decoded, images)

    def output_shapes(self, images: Any, **settings: Any) -> dict[str, tuple[int, ...]]:
        """Return the shape of each array that a call would give, from the files' headers alone.

        Args:
            images: An image, or lists of images, in any form that a call takes.
            **settings: Any settings to change for this call alone.
        """
        settings.pop("return_tensors", None)
        runner, extras = self._split(settings)
        if extras:
            raise InvalidArgument(f"{next(iter(extras))} is not a setting of {type(self).__name__}")
        return runner.shapes(images)

    @property
    def pipeline(self) -> Pipeline:
        """The pipeline that this processor runs. It ends in `Outputs`. Save it for C++ or C."""
        return self._runner({}).pipeline

    def __copy__(self) -> "ImageProcessor":
        """Return a processor whose settings may be changed apart from these."""
        return _around(copy.copy(self._stock), self._options)

    def __reduce__(self) -> Any:
        """Pickle the stock processor and the options."""
        return _around, (self._stock, self._options)


@functools.cache
def _class_like(stock: type) -> type[ImageProcessor]:
    """It has the stock name, which Transformers saves in the configuration."""
    makers = {name: getattr(stock, name) for name in dir(stock) if name.startswith("from_")}
    return type(stock.__name__, (ImageProcessor, stock), {"__module__": __name__, **makers})


def _around(stock: Any, options: Options) -> ImageProcessor:
    class_of(stock)
    fast = object.__new__(_class_like(type(stock)))  # type: ignore[arg-type]
    fast.__dict__ = vars(stock)  # type: ignore[misc]
    fast._stock, fast._options, fast._runners = stock, options, {}
    fast._runner({})
    return fast
