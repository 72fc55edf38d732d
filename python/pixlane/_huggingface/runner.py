"""One processor with one set of settings: its pipelines, and the form of its results."""

import itertools
import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _operators as op
from .._devices import to_device, to_numpy
from .._errors import Error, InvalidArgument
from .._pipeline import Pipeline
from . import results
from .inputs import Inputs, groups_of, map_images
from .processors import PROCESSORS, Build, Processor
from .recipe import TIMM, Recipe, backend_of, check_known, recipe_of, timm_recipe
from .settings import class_of, settings_of

# The first that the stock code takes is used. The last is a multiple of every usual patch.
_PROBE_SIZES = ((75, 131), (131, 75), (64, 64), (28, 28), (672, 1344))
# The endings of the names of a call's further pictures.
_PICTURES = ("_maps", "_images", "prompt_masks", "prompt_depth")
_LEFT_AS_LISTS = ("rows", "cols")


@dataclass(frozen=True)
class Options:
    """The parameters of `ImageProcessor`."""

    backend: str | None = None
    approximate: bool = False
    dtype: str = "float32"
    device: str = "cpu"
    threads: int | None = None
    max_pixels: int = op.Decode().max_pixels
    max_bytes: int = op.Outputs().max_bytes


class Runner:
    """Making one checks that it gives the installed Transformers' results for a test picture."""

    def __init__(self, stock: Any, given: dict[str, Any], options: Options) -> None:
        self._stock, self._given, self._options = stock, given, options
        self._kind = class_of(stock)
        check_known(self._kind)
        self._backend = backend_of(stock, self._kind, options.backend)
        self._processor = PROCESSORS.get(self._kind, Processor(lambda _: None, converts=False))
        self._settings = {} if self._kind == TIMM else settings_of(stock, given)
        self._example: Any = None
        self._check_against_stock()
        device = str(self._settings.get("device") or options.device)
        self._build(replace(options, device=device))

    def _recipe(self, dtype: str, build: Build | None = None) -> Recipe:
        approximate = self._options.approximate
        if self._kind == TIMM:
            return timm_recipe(self._stock, approximate, dtype)
        return recipe_of(self._kind, self._settings, self._backend, approximate, dtype, build)

    def _build(self, options: Options) -> None:
        def pipeline_of(recipe: Recipe) -> Pipeline:
            decode = replace(recipe.steps[0], max_pixels=options.max_pixels)  # type: ignore[call-arg]
            steps = [
                decode,
                *recipe.steps[1:],
                replace(recipe.outputs, max_bytes=options.max_bytes),
            ]
            return Pipeline(steps, device=options.device, threads=options.threads, seed=0)

        self._in_use = options
        self.recipe = self._recipe(options.dtype)
        self.pipeline = pipeline_of(self.recipe)
        several = self._processor.for_several
        self._for_several = several and pipeline_of(self._recipe(options.dtype, several))
        converts = self._processor.converts and bool(self._settings.get("do_convert_rgb"))
        layout = self._settings.get("input_data_format")
        self.inputs = Inputs(self._stock, self.pipeline, self._backend == "pil", converts, layout)

    def _stock_example(self) -> tuple[Any, Any]:
        """Return a test picture that the settings suit, and the stock code's result for it."""
        errors = []
        for size in _PROBE_SIZES:
            pixels = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
            probe = sys.modules["PIL.Image"].fromarray(pixels)
            try:
                self.inputs.check_for_stock(probe)
                kind = "pt" if self._kind == TIMM else None
                return probe, self._call_stock(probe, (), {"device": None}, kind)
            except Error as error:
                errors.append(type(error)(f"no test picture suits these settings: {error.reason}"))
            except Exception as error:
                errors.append(InvalidArgument(f"Transformers fails with these settings: {error}"))
        raise errors[0]

    def _check_against_stock(self) -> None:
        """It also learns which containers the stock code returns."""
        self._build(Options(max_bytes=self._options.max_bytes))
        probe, theirs = self._stock_example()
        is_dict = hasattr(theirs, "keys")
        named = theirs if is_dict else {"pixel_values": theirs}
        self._container = type(theirs) if is_dict else None
        self._example = {name: results.skeleton(each) for name, each in named.items()}
        how = results.difference(self._run([[probe]], False, None), theirs, self.recipe.is_exact)
        if how is not None:
            version = sys.modules["transformers"].__version__
            raise InvalidArgument(
                f"Transformers {version} gives another result than Pixlane: {how}"
            )

    def _call_stock(self, images: Any, more: Any, given: dict[str, Any], tensor_type: Any) -> Any:
        given = self._given | {
            n: v for n, v in given.items() if v is not None or n in self._settings
        }
        if not hasattr(self._stock, "backend"):
            given.pop("device", None)
        return self._stock.preprocess(images, *more, **given, return_tensors=tensor_type)

    def shapes(self, images: Any) -> dict[str, tuple[int, ...]]:
        """Return the shapes of a call's arrays, from the sizes of its images."""
        groups, are_samples = groups_of(images)
        groups = map_images(self.inputs.stand_in, groups)
        sources = list(itertools.chain(*groups))
        shapes = self.pipeline._native.output_shapes(sources, self._group_sizes(groups))
        if self._for_several is not None:
            counts = _sample_sizes(groups, are_samples)
            alone = itertools.compress(sources, (n == 1 for n in counts for _ in range(n)))
            tiles = (self.pipeline.output_shapes(each)["pixel_values"][1] for each in alone)
            shapes["pixel_values"] = (
                len(sources),
                max(tiles, default=1),
                *shapes["pixel_values"][2:],
            )
            shapes["batch_num_images"] = (len(counts),)
        return {name: shapes[name] for name in self._example if name in shapes}

    def __call__(self, images: Any, more: Any, extras: dict[str, Any], tensor_type: Any) -> Any:
        """Return the stock code's result. `more` and `extras` are inputs that only it can take."""
        groups, are_samples = groups_of(images)
        if images is None:
            raise InvalidArgument("there are no images")
        text, others = self._text_and_others(more, extras)
        has_extras = any(each is not None for each in others)
        is_for_timm = self._kind == TIMM and (tensor_type != "pt" or hasattr(images, "numel"))
        if any(groups) and not (has_extras or is_for_timm):
            sources = map_images(self.inputs.source, groups)
            if all(each is not None for group in sources for each in group):
                return self._run(sources, are_samples, tensor_type, text)
        if (self._in_use.dtype, self._options.device) != ("float32", "cpu"):
            raise InvalidArgument(
                "only the stock code takes these inputs, so dtype and device must be the defaults"
            )
        if any(groups):
            self.shapes(images)
        map_images(self.inputs.check_for_stock, groups)
        pictures = [value for name, value in extras.items() if name.endswith(_PICTURES)]
        map_images(self.inputs.other_input, [more, pictures])
        return self._call_stock(map_images(self.inputs.decoded, images), more, extras, tensor_type)

    def _text_and_others(self, more: Any, extras: dict[str, Any]) -> tuple[Any, list[Any]]:
        if self._processor.text is None:
            return None, [*more, *extras.values()]
        others = dict(extras)
        text = more[0] if more else others.pop(self._processor.text[0], None)
        return text, [*more[1:], *others.values()]

    def _group_sizes(self, groups: list[list[Any]]) -> list[int]:
        return list(map(len, groups)) if self._processor.is_grouped else []

    def _arrays(self, groups: list[list[Any]], are_samples: bool) -> dict[str, Any]:
        sources = list(itertools.chain(*groups))
        if self._for_several is None:
            return self.pipeline._outputs(sources, self._group_sizes(groups))
        counts = _sample_sizes(groups, are_samples)
        if max(counts) == 1:
            arrays = self.pipeline._outputs(sources, [])
        else:
            pipes = [
                self.pipeline if n == 1 else self._for_several for n in counts for _ in range(n)
            ]
            each = [
                pipe._outputs([source], [1]) for pipe, source in zip(pipes, sources, strict=True)
            ]
            arrays = self._padded_together(each)
        return arrays | {"batch_num_images": np.array(counts, np.int64)}

    def _padded_together(self, each: list[dict[str, Any]]) -> dict[str, Any]:
        tiles = [to_numpy(own["pixel_values"])[0] for own in each]
        pixels = np.zeros_like(
            tiles[0], shape=(len(tiles), max(map(len, tiles)), *tiles[0].shape[1:])
        )
        if not self.recipe.outputs.pad and len(set(map(len, tiles))) > 1:
            raise InvalidArgument(
                "the images have different numbers of tiles, so do_pad must be on"
            )
        for row, own in zip(pixels, tiles, strict=True):
            row[: len(own)] = own
        placed = pixels if self._in_use.device == "cpu" else to_device(pixels, self._in_use.device)
        return {
            "pixel_values": placed,
            "image_sizes": np.concatenate([own["image_sizes"] for own in each]),
        }

    def _named(
        self, groups: list[list[Any]], are_samples: bool, tensor_type: Any
    ) -> dict[str, Any]:
        arrays = self._arrays(groups, are_samples)
        named: dict[str, Any] = {}
        for name, example in self._example.items():
            if name in _LEFT_AS_LISTS:
                numbers = iter(arrays["grid"][:, _LEFT_AS_LISTS.index(name)].tolist())
                named[name] = [list(itertools.islice(numbers, len(group))) for group in groups]
            elif name not in arrays:
                named[name] = []
            elif tensor_type is None:
                named[name] = results.like(example, arrays[name])
            else:
                is_torch = tensor_type == "pt"
                named[name] = (
                    results.as_tensor(arrays[name]) if is_torch else to_numpy(arrays[name])
                )
        return named

    def _run(
        self, groups: list[list[Any]], are_samples: bool, tensor_type: Any, text: Any = None
    ) -> Any:
        if tensor_type not in (None, "pt", "np"):
            raise InvalidArgument(
                f"return_tensors is {tensor_type!r}; it must be 'pt', 'np' or None"
            )
        outputs = self.recipe.outputs
        is_even = outputs.pad or (outputs.pad_size and not self._processor.is_grouped)
        may_be_ragged = not is_even and all(isinstance(v, list) for v in self._example.values())
        if tensor_type is None and may_be_ragged:
            is_by_sample = self._processor.is_grouped or (self._for_several and are_samples)
            parts = groups if is_by_sample else [[each] for each in itertools.chain(*groups)]
            empty: dict[str, Any] = {
                name: [[]] * self._processor.is_grouped for name in self._example
            }
            each = [self._named([part], are_samples, None) if part else empty for part in parts]
            named = {name: [item for own in each for item in own[name]] for name in each[0]}
        else:
            named = self._named(groups, are_samples, tensor_type)
        if self._processor.text is not None:
            name, worded = self._processor.text
            named[name] = worded(text)
        return named["pixel_values"] if self._container is None else self._container(named)


def _sample_sizes(groups: list[list[Any]], are_samples: bool) -> list[int]:
    return [len(group) for group in groups if group] if are_samples else [1] * sum(map(len, groups))
