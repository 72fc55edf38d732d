"""Finding a processor's class and its settings, in an object or in preprocessor_config.json."""

import dataclasses
import importlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._errors import InvalidArgument, LimitError, file_error

_MAX_BYTES = 16 << 20
_LIKE_VIT = {
    "do_resize": True,
    "size": 224,
    "default_to_square": True,
    "resample": 2,
    "do_rescale": True,
    "rescale_factor": 1 / 255,
    "do_normalize": True,
    "image_mean": 0.5,
    "image_std": 0.5,
}
_LIKE_CLIP = _LIKE_VIT | {
    "default_to_square": False,
    "resample": 3,
    "do_center_crop": True,
    "crop_size": 224,
    "image_mean": (0.48145466, 0.4578275, 0.40821073),
    "image_std": (0.26862954, 0.26130258, 0.27577711),
}
# These import without Transformers. Any other class is asked for its own defaults.
DEFAULTS: dict[str, dict[str, Any]] = {
    "ViT": _LIKE_VIT,
    "CLIP": _LIKE_CLIP,
    "Bit": _LIKE_CLIP,
    "ConvNext": _LIKE_VIT
    | {"size": 384, "default_to_square": False, "resample": 3, "crop_pct": 224 / 256},
}
_OF_MODEL_TYPE = {
    **dict.fromkeys(("vit", "vit_mae", "vit_msn", "swin", "swinv2"), "ViT"),
    **dict.fromkeys(("clip", "clip_vision_model"), "CLIP"),
    **dict.fromkeys(("bit", "dinov2"), "Bit"),
    **dict.fromkeys(("convnext", "convnextv2", "resnet", "regnet"), "ConvNext"),
}
_SIZES = ("size", "crop_size", "pad_size")


def short_name(name: str) -> str:
    """Return a class's name without what every processor's ends in."""
    return re.sub(r"(ImageProcessor|FeatureExtractor)(Fast|Pil)?$", "", name)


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


def _file_in(folder: Path) -> Path:
    """Transformers prefers the newer file, if that has the settings. timm's are the model's."""
    newer, older, model = (folder / f"{n}config.json" for n in ("processor_", "preprocessor_", ""))
    if newer.is_file() and "image_processor" in _read(newer):
        return newer
    is_timm = not older.exists() and model.is_file() and "pretrained_cfg" in _read(model)
    return model if is_timm else older


def config_of(source: Any) -> tuple[dict[str, Any], Path | None]:
    """Return the configuration in a file, a folder or a dictionary, and its file if it has one."""
    path = None
    if isinstance(source, (str, os.PathLike)):
        path = _file_in(Path(source)) if os.path.isdir(source) else Path(source)
        if (
            isinstance(source, str)
            and re.fullmatch(r"[\w-]+/[\w.-]+", source)
            and not (path.exists() or source.endswith(".json") or path.parent.exists())
        ):
            raise InvalidArgument(
                f"there is no folder {source}; for a model on the hub, "
                f"pass AutoImageProcessor.from_pretrained({source!r})"
            )
    elif not isinstance(source, Mapping):
        raise InvalidArgument(
            f"the processor is {source!r}; it must be one of Transformers, its configuration, or "
            "the path of its file or folder"
        )
    config = dict(source) if path is None else _read(path)
    inner = config.get("image_processor")
    return (inner if isinstance(inner, dict) else config), path


def class_in(config: dict[str, Any], path: Path | None) -> str:
    """Return the short name. The oldest files state none, and rely on the model's type."""
    if stated := config.get("image_processor_type") or config.get("feature_extractor_type"):
        return short_name(str(stated))
    if "pretrained_cfg" in config:
        return "TimmWrapper"
    if path is not None and (beside := path.with_name("config.json")).is_file():
        model_type = str(_read(beside).get("model_type"))
        return _OF_MODEL_TYPE.get(model_type, model_type)
    if "size" not in config or config.keys() & {"crop_size", "crop_pct", "do_center_crop"}:
        raise InvalidArgument(
            "it has no image_processor_type, and there is no config.json beside it"
        )
    return "ViT"


def class_of(stock: Any) -> str:
    """Return the short name of an object's class in Transformers, whose code must be unchanged."""
    for kind in type(stock).__mro__:
        if kind.__module__.startswith("transformers.models."):
            return short_name(kind.__name__)
        if kind.__module__ == "pixlane.huggingface":
            continue
        inherited = type(stock).__mro__[type(stock).__mro__.index(kind) + 1 :]
        for name, value in vars(kind).items():
            is_code = callable(value) or isinstance(value, (classmethod, property))
            is_plain = name in ("__init__", "__repr__", "valid_kwargs") or name.startswith("post_")
            if is_code and not is_plain and any(name in vars(base) for base in inherited):
                raise InvalidArgument(
                    f"{kind.__name__} is not Transformers' own, and overrides {name}"
                )
    raise InvalidArgument(f"{type(stock).__name__} is not an image processor of Transformers")


def stock_from(kind: str, config: dict[str, Any], backend: str) -> Any:
    """Return the processor that Transformers makes of a configuration."""
    try:
        transformers = importlib.import_module("transformers")
    except ImportError:
        raise InvalidArgument(f"{kind} needs Transformers; pip install transformers") from None
    name = f"{kind}ImageProcessor{'Pil' if backend == 'pil' and kind != 'TimmWrapper' else ''}"
    if not hasattr(transformers, name):
        raise InvalidArgument(f"Transformers {transformers.__version__} has no {name}")
    try:
        return getattr(transformers, name).from_dict(dict(config))
    except (ValueError, TypeError) as error:
        raise InvalidArgument(f"Transformers refuses it: {error}") from None


def sides_of(size: Any, is_square: bool = True) -> Any:
    """Return a size as a dictionary of what is set."""
    if dataclasses.is_dataclass(size):
        size = vars(size)
    if isinstance(size, Mapping):
        return {key: value for key, value in size.items() if value is not None}
    if isinstance(size, int):
        return {"height": size, "width": size} if is_square else {"shortest_edge": size}
    if isinstance(size, (list, tuple)) and len(size) == 2:
        return {"height": size[0], "width": size[1]}
    return size


def settings_in(kind: str, config: dict[str, Any]) -> dict[str, Any]:
    """Return all the settings of one of the classes that have `DEFAULTS`."""
    settings = DEFAULTS[kind] | config
    is_square = DEFAULTS[kind]["default_to_square"]
    if settings["default_to_square"] not in (None, is_square):
        raise InvalidArgument(f"default_to_square is {not is_square}, which {kind} never has")
    return settings | {n: sides_of(settings.get(n), is_square or n != "size") for n in _SIZES}


def settings_of(stock: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Return all the settings that a processor has for a call with these keyword arguments."""
    if not hasattr(stock, "_standardize_kwargs"):
        raise InvalidArgument(f"{type(stock).__name__} needs version 5 of Transformers")
    known = {name: getattr(stock, name, None) for name in stock.valid_kwargs.__annotations__}
    settings: dict[str, Any] = vars(stock) | stock._standardize_kwargs(**(known | given))
    return settings | {name: sides_of(settings.get(name)) for name in _SIZES}
