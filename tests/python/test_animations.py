"""The frames of GIF, WebP and PNG animations, against Pillow's."""

import io
import struct

import numpy as np
import pytest
from PIL import Image

import pixlane as pxl
from handmade import gif_frame, gif_screen, png_chunk, png_stream, riff_chunk
from support import assert_same, command, encode, noise, picture

HEIGHT, WIDTH, FRAMES = 12, 14, 7


def place(dice, whole, step=1):
    """Return a frame's top, left, height and width."""
    if whole or dice.random() < 0.2:
        return 0, 0, HEIGHT, WIDTH
    top, left = (int(dice.integers(side // step)) * step for side in (HEIGHT, WIDTH))
    return top, left, int(dice.integers(HEIGHT - top)) + 1, int(dice.integers(WIDTH - left)) + 1


def cutout(dice, height, width, channels=4, alphas=(0, 255, 1, 90, 200)):
    pixels = dice.integers(256, size=(height, width, channels), dtype=np.uint8)
    if channels % 2 == 0:
        pixels[..., -1] = dice.choice(alphas, (height, width))
    return pixels


def random_gif(seed):
    dice = np.random.default_rng(seed)
    data = gif_screen(HEIGHT, WIDTH, noise((8, 3), seed=4 * seed), background=3)
    for number in range(FRAMES):
        top, left, *size = place(dice, False)
        palette = noise((8, 3), seed=4 * number + 1) if seed % 2 and dice.random() < 0.5 else None
        transparent = int(dice.integers(8)) if dice.random() < 0.5 else None
        indices = dice.integers(8, size=size)
        data += gif_frame(indices, top, left, palette, transparent, int(dice.integers(4)))
    return data + b";"


def random_apng(seed):
    dice = np.random.default_rng(seed)
    kind, channels = [(6, 4), (2, 3), (0, 1), (4, 2), (3, 1)][seed % 5]
    has_default = seed % 3 == 0
    chunks = [(b"IHDR", struct.pack(">IIBBBBB", WIDTH, HEIGHT, 8, kind, 0, 0, 0))]
    chunks += [(b"acTL", struct.pack(">II", FRAMES - has_default, 0))]
    if kind == 3:
        chunks += [(b"PLTE", noise((256, 3)).tobytes()), (b"tRNS", b"\xff\0\0" * 50)]
    numbers = iter(range(99))
    for number in range(FRAMES):
        top, left, *size = place(dice, number == 0)
        if number > 0 or not has_default:
            ways = int(dice.integers(3)), int(dice.integers(2))
            fields = next(numbers), *size[::-1], left, top, 1, 10, *ways
            chunks += [(b"fcTL", struct.pack(">5I2H2B", *fields))]
        stream = png_stream(cutout(dice, *size, channels, alphas=(0, 255)))
        for piece in stream[:5], stream[5:]:
            start = struct.pack(">I", next(numbers)) if number else b""
            chunks += [(b"fdAT" if number else b"IDAT", start + piece)]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*c) for c in [*chunks, (b"IEND", b"")])


def random_webp(seed):
    dice = np.random.default_rng(seed)

    def numbers(*values):
        return b"".join(value.to_bytes(3, "little") for value in values)

    data = riff_chunk(b"VP8X", b"\x12\0\0\0" + numbers(WIDTH - 1, HEIGHT - 1))
    data += riff_chunk(b"ANIM", b"\x10\x20\x30\xff\0\0")
    for _ in range(FRAMES):
        top, left, height, width = place(dice, False, step=2)
        pixels = cutout(dice, height, width, 4 if dice.random() < 0.8 else 3)
        still = encode(pixels, "WEBP", lossless=bool(dice.integers(2)), exact=True)
        header = numbers(left // 2, top // 2, width - 1, height - 1, 50) + bytes([dice.integers(4)])
        data += riff_chunk(b"ANMF", header + still[30 if still[12:16] == b"VP8X" else 12 :])
    return riff_chunk(b"RIFF", b"WEBP" + data)


MAKERS = [random_gif, random_apng, random_webp]


def by_pillow(data, mode):
    """Each frame has a fresh file. Pillow cannot undo a blended PNG frame that it has loaded."""
    frames = []
    for number in range(Image.open(io.BytesIO(data)).n_frames):
        image = Image.open(io.BytesIO(data))
        image.seek(number)
        frames.append(np.asarray(image.convert("RGBA").convert(mode)))
    return frames


@pytest.mark.parametrize("mode", ["rgb", "rgba"])
@pytest.mark.parametrize("make", MAKERS)
def test_every_disposal_and_blend_gives_pillows_frames(make, mode):
    for seed in range(40):
        data = make(seed)
        assert pxl.info(data).pages == FRAMES
        expected = by_pillow(data, mode.upper())
        for ours, theirs in zip(pxl.read_pages(data, mode), expected, strict=True):
            assert_same(ours, theirs)
        assert_same(pxl.read(data, mode, page=4), expected[4])


def test_a_half_clear_png_frame_is_composited_over_the_last():
    below, above = (
        Image.fromarray(cutout(np.random.default_rng(seed), 9, 9, alphas=(255, 1, 90)))
        for seed in (1, 2)
    )
    data = encode(below, "PNG", save_all=True, append_images=[above], blend=1)
    np.testing.assert_allclose(
        pxl.read(data, "rgba", page=1), Image.alpha_composite(below, above), atol=1
    )


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP"])
def test_files_that_pillow_wrote(format, tmp_path):
    first, *rest = (Image.fromarray(picture(40, 50, seed)) for seed in range(4))
    data = encode(first, format, save_all=True, append_images=rest)
    (tmp_path / "a.gif").write_bytes(data)
    command("convert", tmp_path / "a.gif", "-o", tmp_path / "a.tif")
    written = by_pillow((tmp_path / "a.tif").read_bytes(), "RGB")
    for ours, theirs in zip(written, by_pillow(data, "RGB"), strict=True):
        assert_same(ours, theirs)
    assert pxl.info(encode(first, format)).pages == 1


def test_a_jpegs_further_pictures_are_not_pages():
    first, second = (Image.fromarray(picture(seed=seed)) for seed in range(2))
    assert pxl.info(encode(first, "MPO", save_all=True, append_images=[second])).pages == 1


def test_frames_with_one_palette_give_their_indices():
    masks = [noise((HEIGHT, WIDTH), seed=4 * seed) % 8 for seed in range(3)]
    start = gif_screen(HEIGHT, WIDTH, noise((8, 3)))
    images = [Image.fromarray(mask).convert("P") for mask in masks]
    for image in images:
        image.putpalette(noise((8, 3)).tobytes())
    for data in (
        start + b"".join(map(gif_frame, masks)) + b";",
        encode(images[0], "PNG", save_all=True, append_images=images[1:]),
    ):
        for ours, mask in zip(pxl.read_pages(data, "index"), masks, strict=True):
            assert_same(ours, mask)
    mixed = start + gif_frame(masks[0]) + gif_frame(masks[1], palette=noise((8, 3), seed=1)) + b";"
    with pytest.raises(pxl.DecodeError, match="mode index"):
        pxl.read(mixed, "index", page=1)


@pytest.mark.parametrize("make", MAKERS)
def test_a_truncated_animation_does_not_pass_for_a_shorter_one(make):
    data = make(1)[:-30]
    with pytest.raises(pxl.DecodeError, match="truncated"):
        list(pxl.read_pages(data))
    assert_same(pxl.read(data, page=2, partial=True), by_pillow(make(1), "RGB")[2])


def test_check_finds_a_png_that_lacks_a_frame(tmp_path):
    data = random_apng(1)
    (tmp_path / "a.png").write_bytes(data)
    command("check", tmp_path)
    (tmp_path / "a.png").write_bytes(data[: data.rindex(b"fcTL") - 4] + png_chunk(b"IEND", b""))
    assert "a frame is missing" in command("check", tmp_path, status=1).stdout


def test_a_later_frame_cannot_pass_max_pixels():
    dot = np.zeros((1, 1), np.uint8)
    data = gif_screen(1, 1, noise((8, 3))) + gif_frame(dot) + gif_frame(dot, 60000, 60000) + b";"
    assert pxl.read(data).shape == (1, 1, 3)
    with pytest.raises(pxl.LimitError, match="max_pixels"):
        pxl.read(data, page=1)
