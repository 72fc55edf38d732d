"""Tiles, patches and named outputs, against NumPy and on every executor."""

import os
import threading

import numpy as np
import pytest
import tifffile
from PIL import Image

import pixlane as pxl
from support import assert_same, command, encode, noise, picture

DETR = [
    pxl.ResizeByRule("detr", 20, max_size=40),
    pxl.ToTensor(0.5),
    pxl.Outputs(mask="mask", size="size", original_size="original", pad=True),
]


def on_host(outputs):
    return {name: pxl.to_numpy(array) for name, array in outputs.items()}


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("layout", ["chw", "hwc"])
def test_patches_come_block_by_block(device_or_cpu, seed, layout):
    rows, columns, merge, frames = np.random.default_rng(seed).integers(1, 5, 4).tolist()
    side, channels = (1, 2, 5, 14)[seed % 4], 1 + seed % 5
    dtype = (np.uint8, np.uint16, np.float32)[seed % 3]
    image = noise((rows * merge * side, columns * merge * side, channels), dtype)
    steps = [pxl.Patches(side, merge, "blocks", frames=frames), pxl.ToTensor(0.25, 2, layout)]
    outputs = pxl.Outputs(concatenate=True, frame_grid="grid", positions="at", count="tokens")
    made = on_host(pxl.Pipeline([*steps, outputs], device=device_or_cpu)(image))
    values = pxl.to_tensor(image, 0.25, 2, "hwc")
    blocks = values.reshape(rows, merge, side, columns, merge, side, channels)
    patches = np.repeat(
        blocks.transpose(0, 3, 1, 4, 2, 5, 6).reshape(-1, 1, side, side, channels), frames, 1
    )
    expected = np.moveaxis(patches, -1, 1) if layout == "chw" else patches
    assert_same(made["pixel_values"], expected.reshape(len(patches), -1))
    assert made["grid"].tolist() == [[1, rows * merge, columns * merge]]
    assert made["tokens"].tolist() == [rows * columns]
    for patch, (x, y) in zip(patches, made["at"] * side, strict=True):
        assert_same(patch[0], values[y : y + side, x : x + side])


def test_padding_has_zeros_and_a_mask(device_or_cpu):
    images = [picture(30, 50), picture(90, 30), picture(10, 10)]
    pipe = pxl.Pipeline(DETR, device=device_or_cpu)
    pxl.Pipeline([pxl.ToTensor(9), pxl.Outputs()], device=device_or_cpu).batch(
        [picture(40, 33)] * 3
    )
    made = on_host(pipe.batch(images).images)
    assert made["original"].tolist() == [[30, 50], [90, 30], [10, 10]]
    assert made["size"].tolist() == [[20, 33], [40, 13], [20, 20]]
    for image, pixels, mask in zip(images, made["pixel_values"], made["mask"], strict=True):
        own = pxl.Pipeline(DETR[:2])(image)
        border = [(0, 40 - own.shape[1]), (0, 33 - own.shape[2])]
        assert_same(pixels, np.pad(own, [(0, 0), *border]))
        assert_same(mask, np.pad(np.ones(own.shape[1:], np.int64), border))


def test_tiles_and_their_thumbnail(device_or_cpu):
    file = encode(picture(50, 140))
    image = pxl.read(file)
    steps = [pxl.Tiles("internvl", 32, max_tiles=4), pxl.Outputs(pad=True, count="count")]
    made = on_host(pxl.Pipeline(steps, device=device_or_cpu).batch([file, image[:, :50]]).images)
    tiles = [*np.split(pxl.resize(image, (32, 96)), 3, 1), pxl.resize(image, (32, 32))]
    assert made["count"].tolist() == [4, 5]
    assert_same(made["pixel_values"][0], np.stack([*tiles, np.zeros_like(tiles[0])]))


def test_failed_sources_leave_no_gap(tmp_path):
    files = [encode(picture(40, 20 + 10 * n)) for n in range(4)]
    files[1], files[3] = b"no picture", files[3][:-200]
    pipe = pxl.Pipeline(DETR)
    batch = pipe.batch(files, "skip", labels=[5, 6, 7, 8])
    assert (batch.keys, batch.labels.tolist()) == ([0, 2], [5, 7])
    for name, expected in pipe.batch(files[::2]).images.items():
        assert_same(batch.images[name], expected)
    assert pipe.batch(files[1::2], "skip").images == {}
    with pytest.raises(pxl.DecodeError, match="source 1"):
        pipe.batch(files)
    with pytest.raises(pxl.InvalidArgument, match="raise or skip"):
        pipe.batch(files, "mark")


def test_a_loader_and_a_pipe_give_the_same(tmp_path):
    pipe = pxl.Pipeline(DETR)
    for n in range(3):
        pxl.write(tmp_path / f"{n}.png", picture(40, 20 + 10 * n))
    files = sorted(tmp_path.iterdir())
    (batch,) = pxl.Loader(tmp_path, pipe, cache_bytes=1e6)
    os.mkfifo(fifo := tmp_path / "fifo")
    threading.Thread(target=fifo.write_bytes, args=[files[0].read_bytes()]).start()
    for name, expected in pipe.batch([fifo, *files[1:]]).images.items():
        assert_same(batch.images[name], expected)
    pipe.save(tmp_path / "recipe.json")
    done = command("run", tmp_path / "recipe.json", files[0], "-o", tmp_path / "a.npy", status=2)
    assert "a job cannot run outputs" in done.stderr


def test_the_limit_counts_a_batchs_padding():
    pipe = pxl.Pipeline([pxl.Outputs(pad=True, max_bytes=1000)])
    wide, tall = np.zeros((1, 300), np.uint8), np.zeros((300, 1), np.uint8)
    assert pipe.output_shapes(wide) == {"pixel_values": (1, 1, 300)}
    with pytest.raises(pxl.LimitError, match="90000 bytes for each source once it is padded"):
        pipe.batch([wide, tall])


def test_the_limit_counts_canvases_and_positions():
    for steps in (
        [pxl.Tiles("cohere2", 30000), pxl.Resize((8, 8)), pxl.Outputs()],
        [pxl.Patches(1), pxl.Outputs(positions="at", pad_patches=2**28)],
    ):
        with pytest.raises(pxl.LimitError, match="more than max_bytes"):
            pxl.Pipeline(steps)(picture(8, 8))


def test_the_original_size_is_not_that_of_a_pyramids_level(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(picture(400, 600), subifds=1)
        file.write(picture(100, 150), subfiletype=1)
    pipe = pxl.Pipeline([pxl.Thumbnail(30), pxl.Outputs(original_size="size")])
    loader = pxl.Loader(tmp_path, pipe, cache_bytes=1e7)
    for made in (pipe(tmp_path / "a.tif"), *(batch.images for _ in range(2) for batch in loader)):
        assert made["size"].tolist() == [[400, 600]]
    with pytest.raises(pxl.InvalidArgument, match="Outputs makes no pictures"):
        pipe.preview(picture())


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (lambda: [pxl.Patches(4)], "need outputs"),
        (lambda: [pxl.Outputs(), pxl.Flip()], "must be the last"),
        (lambda: [pxl.Patches(4), pxl.Flip(), pxl.Outputs()], "only to_tensor"),
        (lambda: [pxl.Tiles("internvl", 8), pxl.Patches(4), pxl.Outputs()], "one step of"),
        (lambda: [pxl.Patches(7), pxl.Outputs()], "multiples of 7"),
        (lambda: [pxl.Patches(4), pxl.Outputs(pad_patches=3)], "more than pad_patches"),
        (lambda: [pxl.Patches(4), pxl.Outputs()], "from 4 to 6 patches"),
        (lambda: [pxl.Outputs()], "need padding"),
        (lambda: [pxl.Outputs(pad_size=9)], "larger than pad_size"),
        (lambda: [pxl.Outputs(positions="at")], "need a step of patches"),
        (lambda: [pxl.Outputs("a", mask="a")], "two outputs"),
        (lambda: [pxl.ResizeByRule("sam", 9, max_size=20)], "takes no max_size"),
        (lambda: [pxl.ResizeByRule("siglip2")], "needs max_pixels"),
        (lambda: [pxl.ResizeByRule("glpn", multiple=9)], "too narrow"),
        (lambda: [pxl.Tiles("llava_next", 8), pxl.Outputs()], "takes canvases"),
        (lambda: [pxl.Resize(9, antialias=False)], "only with compat"),
    ],
)
def test_mistakes_are_named(steps, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        pxl.Pipeline(steps()).batch([picture(8, 8), picture(8, 12)])


def test_a_pil_image_is_read_however_pillow_holds_it():
    pixels, core = picture(37, 51), Image.core
    alignment, block = core.get_alignment(), core.get_block_size()
    try:
        for change in (
            lambda: None,
            lambda: core.set_block_size(4096),
            lambda: core.set_alignment(64),
        ):
            core.set_block_size(block)
            change()
            assert_same(pxl.flip(Image.fromarray(pixels)), pixels[:, ::-1])
    finally:
        core.set_alignment(alignment)
        core.set_block_size(block)
