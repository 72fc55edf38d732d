"""Warps, colour and transposes; and twelve operators against both of PaddlePaddle's back ends."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from paddle.vision.transforms import functional as paddle
from PIL import Image
from torchvision import transforms
from torchvision.transforms import functional, v2

import pixlane as pxl
from harness import Array, Rival, Row, alike, equal, into, within
from others import by_dali, by_kornia, by_simd, by_vips

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


def _paddle_row(
    name: str,
    ours: Callable[..., Array],
    theirs: Callable[[Any], Any],
    image: Array,
    on_array: Callable[[], Any] | None = None,
    checks: tuple[Any, Any] = (equal, equal),
    more: Sequence[Rival] = (),
) -> Row:
    """`on_array` stands in where PaddlePaddle's OpenCV back end would do other work."""
    # For these the target is instead to be within 1.5 times a plain copy.
    only_moves = name.startswith(("crop", "flip", "pad"))
    return Row(
        f"paddle: {name}",
        into(ours),
        [
            Rival(
                "Paddle on Pillow",
                partial(theirs, Image.fromarray(image)),
                None if only_moves else 3.4,
                checks[0],
            ),
            Rival(
                "OpenCV" if on_array else "Paddle on OpenCV",
                on_array or partial(theirs, image),
                1,
                checks[1],
            ),
            *more,
        ],
        image if name == "grayscale" else ours(),
        most_copies=1.5 if only_moves else None,
    )


def _paddle_warp_rows(image: Array) -> Iterator[Row]:
    starts = [[0, 0], [1919, 0], [1919, 1079], [0, 1079]]
    ends = [[120, 60], [1800, 130], [1850, 1000], [60, 950]]
    projection = paddle._get_perspective_coeffs(starts, ends)
    shape = {"translate": [40, -20], "scale": 1.1, "shear": [5, 0]}
    matrix = np.reshape(paddle._get_affine_matrix([960, 540], 15, **shape), (2, 3))
    # OpenCV counts from the centre of the first pixel.
    for_opencv = np.c_[matrix[:, :2], matrix @ [0.5, 0.5, 1] - 0.5]
    forwards = cv2.invertAffineTransform(for_opencv).ravel()
    onto = cv2.getPerspectiveTransform(np.array(starts, "f"), np.array(ends, "f")).ravel()
    filter: Any
    for filter, flag, close in (
        ("nearest", cv2.INTER_NEAREST, equal),
        ("bilinear", cv2.INTER_LINEAR, within(1)),
    ):
        row = partial(_paddle_row, image=image, checks=(close, alike))
        yield row(
            f"rotate, {filter}",
            partial(pxl.rotate, image, 30, filter),
            partial(paddle.rotate, angle=30, interpolation=filter),
        )
        yield row(
            f"affine, {filter}",
            partial(pxl.affine, image, matrix, filter=filter),
            partial(paddle.affine, angle=15, **shape, interpolation=filter),
            on_array=partial(
                cv2.warpAffine, image, for_opencv, (1920, 1080), flags=flag | cv2.WARP_INVERSE_MAP
            ),
            more=by_kornia("warp_affine", image, forwards, (1080, 1920), filter, out=True),
        )
        yield row(
            f"perspective, {filter}",
            partial(pxl.perspective, image, projection, filter=filter),
            partial(paddle.perspective, startpoints=starts, endpoints=ends, interpolation=filter),
            more=by_kornia("warp_perspective", image, onto, (1080, 1920), filter, out=True),
        )


def paddle_rows(photo: Array) -> Iterator[Row]:
    """Yield the rows against PaddlePaddle."""
    image = pxl.resize(photo, (1080, 1920), "lanczos")
    row = partial(_paddle_row, image=image)
    pil = Image.fromarray(image)
    for compat, fed, target in (("pillow", pil, 3.4), ("opencv", image, 1)):
        rival = f"Paddle on {'Pillow' if fed is pil else 'OpenCV'}"
        call: Any = partial(pxl.resize, image, (224, 224), compat=compat)  # type: ignore[arg-type]
        yield Row(
            f"paddle: resize to 224x224, {compat}",
            into(call),
            [Rival(rival, partial(paddle.resize, fed, (224, 224)), target, equal)],
            image,
        )
    middle = (40, 460, 1000, 1000)
    # On arrays, PaddlePaddle's crop is a view, and moves no pixel.
    yield row(
        "crop to 1000x1000",
        partial(pxl.crop, image, *middle),
        lambda x: paddle.crop(x, *middle),
        on_array=lambda: cv2.copyMakeBorder(
            paddle.crop(image, *middle), 0, 0, 0, 0, cv2.BORDER_CONSTANT
        ),
    )
    yield row("flip", partial(pxl.flip, image), paddle.hflip)
    yield row("pad by 16", partial(pxl.pad, image, 16, 16, 16, 16), partial(paddle.pad, padding=16))
    yield row(
        "grayscale",
        partial(pxl.grayscale, image),
        paddle.to_grayscale,
        checks=(equal, lambda a, b: within(1)(a, b[..., 0])),
    )
    yield from _paddle_warp_rows(image)
    hole = (200, 300, 500, 600, 0)
    yield row("erase", partial(pxl.erase, image, *hole), lambda x: paddle.erase(x, *hole))
    yield row(
        "brightness",
        partial(pxl.adjust_brightness, image, 1.3),
        partial(paddle.adjust_brightness, brightness_factor=1.3),
        checks=(equal, within(1)),
    )
    # On arrays, its contrast is one table about the gray 74, with no mean to find.
    yield row(
        "contrast",
        partial(pxl.adjust_contrast, image, 1.3),
        partial(paddle.adjust_contrast, contrast_factor=1.3),
        checks=(equal, None),
    )
    yield row(
        "normalise",
        partial(pxl.to_tensor, image, MEAN, STD, "hwc", scale=False),
        partial(paddle.normalize, mean=MEAN, std=STD, data_format="HWC"),
        more=by_kornia("normalize_mean_std", image, MEAN, STD, check=within(1e-5)),
    )


def _jitter_row(image: Array) -> Row:
    """A run is eight draws, so that orders which cost more have their share."""
    amounts = (0.4, 0.4, 0.4, 0.1)
    pipe, out = pxl.Pipeline([pxl.ColorJitter(*amounts)], seed=0), np.empty_like(image)
    tensor = torch.from_numpy(image).permute(2, 0, 1).contiguous()

    def eight(transform: Any, fed: Any) -> Callable[[], Any]:
        return lambda: [transform(fed) for _ in range(8)]

    return Row(
        "ColorJitter, four ways",
        lambda: [pipe(image, index=index, out=out) for index in range(8)],
        [
            Rival(
                "torchvision on Pillow",
                eight(transforms.ColorJitter(*amounts), Image.fromarray(image)),
                6,
            ),
            Rival("torchvision v2 on tensors", eight(v2.ColorJitter(*amounts), tensor), 6),
        ],
        image,
        8,
        rounds=5,
    )


def rows(photo: Array) -> Iterator[Row]:
    """Yield the rows, on versions of one RGB photograph."""
    image = pxl.resize(photo, (1080, 1920), "lanczos")
    pil = Image.fromarray(image)

    turn = cv2.getRotationMatrix2D((959.5, 539.5), 30, 1)
    for pixels, name, target in (
        (image, "RGB", 1.5),
        (pxl.grayscale(image), "gray", None),
        (image.astype(np.float32), "RGB float32", None),
    ):
        opencv = into(partial(cv2.warpAffine, pixels, turn, (1920, 1080)), "dst")
        rivals = [Rival("OpenCV", opencv, target, alike)]
        if pixels is image:
            rivals += by_kornia(
                "warp_affine", image, turn.ravel(), (1080, 1920), "bilinear", out=True
            )
            rivals += by_vips(
                image,
                lambda x: x.affine(
                    list(turn[:, :2].flat), odx=turn[0, 2], ody=turn[1, 2], oarea=[0, 0, 1920, 1080]
                ),
            )
            rivals += by_dali(
                [image], lambda fn, x: fn.rotate(x, angle=30, keep_size=True, fill_value=0)
            )
        yield Row(
            f"rotate {name}, bilinear",
            into(partial(pxl.rotate, pixels, 30, "bilinear")),
            rivals,
            pixels,
        )
    yield _jitter_row(image)
    square = pxl.resize(pxl.grayscale(photo), (4096, 4096)).astype(np.float32)
    for pixels, name, target in (
        (image, "RGB", 2.5),
        (pxl.grayscale(image), "gray", None),
        (square, "float32 4096x4096", 1.5),
    ):
        opencv = into(partial(cv2.transpose, pixels), "dst")
        yield Row(
            f"transpose {name}",
            into(partial(pxl.transpose, pixels)),
            [Rival("OpenCV", opencv, target, equal)],
            pixels,
        )
    opencv = into(partial(cv2.rotate, image, cv2.ROTATE_90_COUNTERCLOCKWISE), "dst")
    rivals = [
        Rival("OpenCV", opencv, None, equal),
        *by_simd(image, lambda x: x.rotate(90, expand=True)),
        *by_vips(image, lambda x: x.rot270()),
    ]
    yield Row("rot90", into(partial(pxl.rot90, image)), rivals, image)
    boxed = Rival(
        "Pillow",
        lambda: functional.pad(pil.resize((640, 360), Image.Resampling.BILINEAR), [0, 140]),
        None,
        equal,
    )
    yield Row("letterbox to 640x640", into(partial(pxl.letterbox, image, 640)), [boxed], image)
    for name, amount in (("adjust_saturation", 1.3), ("adjust_hue", 0.1), ("adjust_gamma", 2.2)):
        rival = Rival(
            "torchvision on Pillow", partial(getattr(functional, name), pil, amount), None, equal
        )
        yield Row(name, into(partial(getattr(pxl, name), image, amount)), [rival], image)
