"""Steps for the image processors of Transformers, from their preprocessor_config.json."""

import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import _operators as op
from ._draft import Draft, choice, is_older_than
from ._errors import InvalidArgument, LimitError, file_error
from ._step import Step

_MAX_BYTES = 16 << 20
_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")


@dataclass(frozen=True)
class _Processor:
    """A class of Transformers: the models that use it, and its own defaults."""

    model_types: tuple[str, ...]
    size_is_square: bool
    defaults: dict[str, Any] = field(default_factory=dict)


_LIKE_CLIP = {
    "resample": 3,
    "do_center_crop": True,
    "crop_size": 224,
    "image_mean": (0.48145466, 0.4578275, 0.40821073),
    "image_std": (0.26862954, 0.26130258, 0.27577711),
}
_PROCESSORS = {
    "ViT": _Processor(("vit", "vit_mae", "vit_msn", "swin", "swinv2"), True),
    "CLIP": _Processor(("clip", "clip_vision_model"), False, _LIKE_CLIP),
    "Bit": _Processor(("bit", "dinov2"), False, _LIKE_CLIP),
    "ConvNext": _Processor(
        ("convnext", "convnextv2", "resnet", "regnet"),
        False,
        {"size": 384, "resample": 3, "crop_pct": 224 / 256},
    ),
}
_DEFAULTS = {
    "do_resize": True,
    "size": 224,
    "resample": 2,
    "do_center_crop": False,
    "crop_size": None,
    "do_rescale": True,
    "rescale_factor": 1 / 255,
    "do_normalize": True,
    "image_mean": 0.5,
    "image_std": 0.5,
}
# These settings change no value. Every image becomes RGB, as with do_convert_rgb, because a model
# takes nothing else.
_HARMLESS = {
    "do_convert_rgb",
    "image_processor_type",
    "feature_extractor_type",
    "processor_class",
    "transformers_version",
    "return_tensors",
    "disable_grouping",
    "device",
}


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            text = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise file_error(error.errno or 0, str(path)) from None
    if len(text) > _MAX_BYTES:
        raise LimitError(f"{path}: it is larger than the limit of {_MAX_BYTES} bytes")
    try:
        config = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"{path}: it is not valid JSON: {error}") from None
    if not isinstance(config, dict):
        raise InvalidArgument(f"{path}: it must hold a JSON object")
    return config


def _class_of(config: dict[str, Any], path: Path | None) -> str:
    """Return the processor's class. The oldest files name none, and rely on the model's type."""
    if stated := config.get("image_processor_type") or config.get("feature_extractor_type"):
        return re.sub(r"(ImageProcessor|FeatureExtractor)(Fast|Pil)?$", "", str(stated))
    if path is not None and (beside := path.with_name("config.json")).is_file():
        model_type = _read(beside).get("model_type")
        found = (name for name, each in _PROCESSORS.items() if model_type in each.model_types)
        return next(found, str(model_type))
    if "size" not in config or config.keys() & {"crop_size", "crop_pct", "do_center_crop"}:
        Draft.refuse("it has no image_processor_type, and there is no config.json beside it")
    return "ViT"


def _size(name: str, given: Any, is_square: bool) -> Any:
    """Return (height, width), or one number for the short side."""
    if not isinstance(given, Mapping):
        return (given, given) if is_square and isinstance(given, int) else given
    sides = {key: value for key, value in given.items() if value is not None}
    if sides.keys() == {"height", "width"}:
        return (sides["height"], sides["width"])
    if sides.keys() != {"shortest_edge"}:
        Draft.refuse(f"{name} is {sides}; it must have height and width, or shortest_edge alone")
    return sides["shortest_edge"]


def _settings(config: dict[str, Any], processor: _Processor) -> dict[str, Any]:
    settings = _DEFAULTS | processor.defaults
    unchanged = {"data_format": "channels_first", "default_to_square": processor.size_is_square}
    for key, value in config.items():
        if key in settings:
            settings[key] = value
            continue
        is_off = value is None or value == unchanged.get(key, False)
        if not (is_off or key in _HARMLESS or key.startswith("_")):
            Draft.refuse(f"{key} is {value!r}, which has no counterpart in Pixlane")
    return settings


def _add_geometry(draft: Draft, settings: dict[str, Any], kind: str, backend: str) -> None:
    rounding: Any = "floor" if backend == "pil" else "truncate"
    if settings["do_resize"]:
        resample = 2 if settings["resample"] is None else settings["resample"]
        if resample not in range(len(_FILTERS)):
            draft.refuse(f"resample is {resample!r}; it must be a whole number from 0 to 5")
        filter: Any = _FILTERS[int(resample)]
        compat: Any = "pillow" if backend == "pil" else "torchvision_tensor"
        if filter == "nearest" and backend != "pil":
            draft.inexact("resample is 0, and torchvision's nearest-exact breaks ties its own way")
            compat = "pillow"
        size = _size("size", settings["size"], _PROCESSORS[kind].size_is_square)
        if kind != "ConvNext":
            draft.add(op.Resize(size, filter, compat=compat))
        elif not isinstance(size, int):
            draft.refuse(f"size is {settings['size']!r}; ConvNext takes shortest_edge alone")
        elif size >= 384:
            draft.add(op.Resize((size, size), filter, compat=compat))
        elif not isinstance(share := settings["crop_pct"], (int, float)) or not share > 1e-9:
            draft.refuse(f"crop_pct is {share!r}; it must be a positive number")
        else:
            draft.add(op.Resize(int(size / share), filter, compat=compat))
            draft.add(op.CenterCrop(size, rounding))
    if settings["do_center_crop"]:
        draft.add(op.CenterCrop(_size("crop_size", settings["crop_size"], True), rounding))


def _add_values(draft: Draft, settings: dict[str, Any], backend: str) -> None:
    factor, rescales = settings["rescale_factor"], bool(settings["do_rescale"])
    if rescales and not (
        isinstance(factor, float) and math.isclose(factor, 1 / 255, rel_tol=1e-12)
    ):
        draft.refuse(f"rescale_factor is {factor!r}; only 1/255 imports")
    if settings["do_normalize"]:
        draft.to_float("pillow" if backend == "pil" else "huggingface", scale=rescales)
        draft.normalise(settings["image_mean"], settings["image_std"])
    elif rescales:
        draft.to_float("pillow" if backend == "pil" else "torchvision_tensor")


def steps_for(source: Any, backend: str, approximate: bool) -> list[Step]:
    """Return the steps for a configuration: its file, its folder, its contents or its processor."""
    choice("backend", backend, ("torchvision", "pil"))
    path = None
    if isinstance(source, (str, os.PathLike)):
        path = Path(source)
        if path.is_dir():  # Transformers prefers the newer file, if that has these settings.
            newer = path / "processor_config.json"
            has_them = newer.is_file() and "image_processor" in _read(newer)
            path = newer if has_them else path / "preprocessor_config.json"
        config = _read(path)
    elif isinstance(source, Mapping) or hasattr(source, "to_dict"):
        own = getattr(getattr(source, "image_processor", source), "backend", backend)
        if own != backend:
            raise InvalidArgument(f"backend is {backend!r}, but the processor's own is {own!r}")
        config = dict(source if isinstance(source, Mapping) else source.to_dict())
    else:
        raise InvalidArgument(f"config_path is {source!r}; it must be a path to a file or a folder")
    if isinstance(config.get("image_processor"), dict):
        config = config["image_processor"]

    # Transformers turns a file upright and drops its alpha. It never turns an image in memory, and
    # since 5.21 it lays a transparent one on white.
    on_white = not is_older_than((5, 21), "transformers", "transformers")
    draft = Draft("tensor", op.Decode("rgb", orient=True, on_white=on_white), approximate)
    try:
        kind = _class_of(config, path)
        if kind not in _PROCESSORS:
            stated = (
                config.get("image_processor_type") or config.get("feature_extractor_type") or kind
            )
            draft.refuse(f"it is for {stated}; only {', '.join(_PROCESSORS)} processors import")
        settings = _settings(config, _PROCESSORS[kind])
        _add_geometry(draft, settings, kind, backend)
        _add_values(draft, settings, backend)
    except InvalidArgument as error:
        raise InvalidArgument(f"{path or 'the configuration'}: {error}") from None
    return draft.finish()
