"""Rivals whose bytes Pixlane does not reproduce: kornia-rs, libvips, Pillow-SIMD and DALI.

Each function returns those that do one kind of work. One that is not installed is left out.
"""

import importlib
import importlib.util
import io
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torchvision import transforms

from harness import Array, Rival, alike, each, equal, into

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _optional(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def _pillow_simd() -> Any:
    """It calls itself PIL too, so it is installed apart, and imported under another name."""
    path = Path(sys.prefix, "pillow-simd/PIL/__init__.py")
    spec = importlib.util.spec_from_file_location("PIL_SIMD", path)
    if not (path.exists() and spec and spec.loader):
        return None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    return _optional("PIL_SIMD.Image")


os.environ["RAYON_NUM_THREADS"] = "1"
kornia, vips, simd, dali = (
    _optional("kornia_rs"),
    _optional("pyvips"),
    _pillow_simd(),
    _optional("nvidia.dali"),
)
if vips:
    vips.concurrency_set(1)
    vips.cache_set_max(0)
    logging.getLogger("pyvips").setLevel(logging.WARNING)  # PaddlePaddle lowers the default.


def versions() -> Iterator[str]:
    """Yield each one's name and release."""
    for name, module in (("kornia-rs", kornia), ("Pillow-SIMD", simd), ("DALI", dali)):
        yield f"{name} {module.__version__}" if module else f"no {name}"
    yield f"libvips {'.'.join(str(vips.version(i)) for i in range(3))}" if vips else "no libvips"


def by_kornia(
    name: str, image: Array, *arguments: Any, check: Any = alike, out: bool = False
) -> list[Rival]:
    """Return a function of `kornia_rs.imgproc`, which wants a channel axis. Some take an `out`."""
    if not kornia:
        return []
    call = partial(getattr(kornia.imgproc, name), np.atleast_3d(image), *arguments)
    return [Rival("kornia-rs", into(call) if out else call, None, check)]


def by_vips(
    image: Array, work: Callable[[Any], Any], check: Any = alike, target: float | None = None
) -> list[Rival]:
    """Return libvips at `work`, from memory to memory."""
    if not vips:
        return []
    source = vips.Image.new_from_array(image)
    return [Rival("libvips", lambda: work(source).numpy(), target, check)]


def by_simd(image: Array, work: Callable[[Any], Any], check: Any = alike) -> list[Rival]:
    """Return Pillow-SIMD at `work`, which is spared the copies from and to an array."""
    return [Rival("Pillow-SIMD", partial(work, simd.fromarray(image)), None, check)] if simd else []


def by_dali(
    inputs: Sequence[Array],
    work: Callable[[Any, Any], Any],
    check: Any = alike,
    target: float | None = None,
) -> list[Rival]:
    """Return DALI's CPU path. `work` gets `fn` and the inputs, which are one batch."""
    if not dali:
        return []
    pipe = dali.Pipeline(
        len(inputs), 1, None, seed=1, exec_async=False, exec_pipelined=False, prefetch_queue_depth=1
    )
    layout = "HWC" if inputs[0].ndim == 3 else ""
    with pipe:
        pipe.set_outputs(
            work(dali.fn, dali.fn.external_source(name="x", no_copy=True, layout=layout))
        )
    pipe.build()
    return [
        Rival(
            "DALI", lambda: np.asarray(pipe.run(x=list(inputs))[0][len(inputs) - 1]), target, check
        )
    ]


def antialiased(image: Array, size: tuple[int, int], filter: str) -> list[Rival]:
    """Return the resizes whose filters widen as Pillow's do. kornia-rs's bilinear one does not."""
    (height, width), (rows, columns) = size, image.shape[:2]
    kernel, kind = {
        "bilinear": ("linear", "INTERP_TRIANGULAR"),
        "bicubic": ("cubic", "INTERP_CUBIC"),
        "lanczos": ("lanczos3", "INTERP_LANCZOS3"),
    }[filter]
    return [
        *by_simd(image, lambda x: x.resize((width, height), simd.Resampling[filter.upper()])),
        *(by_kornia("resize", image, size, filter, True) if filter != "bilinear" else []),
        *by_vips(image, lambda x: x.resize(width / columns, vscale=height / rows, kernel=kernel)),
        *by_dali(
            [image], lambda fn, x: fn.resize(x, size=size, interp_type=getattr(dali.types, kind))
        ),
    ]


def decoders(data: bytes, shape: tuple[int, ...], check: Any = equal) -> list[Rival]:
    """Return the decoders of a file into RGB or RGBA. libvips reads no BMP without ImageMagick."""
    rivals = []
    if kornia and data.startswith(b"\x89PNG"):
        call = partial(kornia.io.decode_image_png_u8, data, shape[:2], "rgba"[: shape[2]])
        rivals.append(Rival("kornia-rs", call, None, check))
    if kornia and data.startswith(b"\xff\xd8"):
        rivals.append(
            Rival("kornia-rs", partial(kornia.io.decode_image_jpegturbo, data, "rgb"), None, check)
        )
    if vips and not data.startswith((b"BM", b"P6")):
        load = partial(vips.Image.new_from_buffer, data, "", access="sequential")
        rivals.append(Rival("libvips", lambda: load().numpy(), None, check))
    if shape[2] == 3 and not data.startswith(b"GIF"):
        rivals += by_dali(
            [np.frombuffer(data, np.uint8)], lambda fn, x: fn.decoders.image(x), check
        )
    return rivals


def _normalised(pixels: Array) -> Any:
    """Return what torchvision's ToTensor and Normalize would."""
    tensor = torch.from_numpy(pixels).permute(2, 0, 1).contiguous().float().div_(255)
    return transforms.functional.normalize(tensor, MEAN, STD, inplace=True)


def _region(preset: str, width: int, height: int) -> tuple[int, int, int, int]:
    """Return the left, top, width and height of what becomes the tensor."""
    if preset == "eval":
        side = round(min(width, height) * 224 / 256)
        return (width - side) // 2, (height - side) // 2, side, side
    top, left, height, width = transforms.RandomResizedCrop.get_params(
        torch.empty(0, height, width), [0.08, 1], [3 / 4, 4 / 3]
    )
    return left, top, width, height


def main_job(preset: str, encoded: list[bytes], check: Any) -> list[Rival]:
    """Return each one's way from JPEG bytes to a tensor. All crop first, to resize less."""

    def flips() -> bool:
        return preset == "train" and bool(torch.rand(1) < 0.5)

    def with_simd(data: bytes) -> Any:
        image = simd.open(io.BytesIO(data))
        image = image if image.mode == "RGB" else image.convert("RGB")
        left, top, width, height = _region(preset, *image.size)
        image = image.resize(
            (224, 224), simd.Resampling.BILINEAR, (left, top, left + width, top + height)
        )
        return _normalised(
            np.array(image.transpose(simd.Transpose.FLIP_LEFT_RIGHT) if flips() else image)
        )

    def with_kornia(data: bytes) -> Any:
        image = kornia.io.decode_image_jpegturbo(data, "rgb")
        image = kornia.imgproc.crop(image, *_region(preset, *image.shape[1::-1]))
        image = kornia.imgproc.horizontal_flip(image) if flips() else image
        return kornia.pipeline.resize_normalize_to_tensor(image, (224, 224), MEAN, STD)

    def with_vips(data: bytes) -> Any:
        image = vips.Image.jpegload_buffer(data, access="sequential")
        image = image.crop(*_region(preset, image.width, image.height))
        image = image.resize(224 / image.width, vscale=224 / image.height, kernel="linear")
        image = image if image.bands == 3 else image.colourspace("srgb")
        return _normalised((image.fliphor() if flips() else image).numpy())

    def with_dali(fn: Any, data: Any) -> Any:
        linear = {"interp_type": dali.types.INTERP_TRIANGULAR}
        if preset == "eval":
            image = fn.resize(
                fn.decoders.image(data, adjust_orientation=False), resize_shorter=256, **linear
            )
        else:
            image = fn.resize(
                fn.decoders.image_random_crop(data, adjust_orientation=False),
                size=(224, 224),
                **linear,
            )
        return fn.crop_mirror_normalize(
            image,
            crop=(224, 224),
            mean=[255 * value for value in MEAN],
            std=[255 * value for value in STD],
            mirror=fn.random.coin_flip() if preset == "train" else 0,
        )

    ways = (
        (simd, "Pillow-SIMD", with_simd),
        (kornia, "kornia-rs, without antialiasing,", with_kornia),
        (vips, "libvips", with_vips),
    )
    return [
        *(Rival(name, each(way, encoded), 2.5, check) for module, name, way in ways if module),
        *by_dali([np.frombuffer(data, np.uint8) for data in encoded], with_dali, check, 2.5),
    ]
