"""TIFF's many layouts, sample types and colours."""

import io
import itertools
import struct

import cv2
import numpy as np
import pytest
from PIL import Image

import pixlane as pxl
from samples import SAMPLES, tiff
from support import assert_same, encode, noise, picture, python

WIDTH, HEIGHT, BITS, COMPRESSION, PHOTOMETRIC, SAMPLES_PER_PIXEL = 256, 257, 258, 259, 262, 277
ROWS_PER_STRIP, TILE_WIDTH, TILE_HEIGHT = 278, 322, 323


def with_tags(data, values):
    """Set existing tags of a little-endian file's first page, each to one number."""
    data = bytearray(data)
    (page,) = struct.unpack_from("<I", data, 4)
    for at in range(page + 2, page + 2 + 12 * data[page], 12):
        (tag,) = struct.unpack_from("<H", data, at)
        if tag in values:
            struct.pack_into("<HII", data, at + 2, 4, 1, values.pop(tag))
    assert not values
    return bytes(data)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_layouts(channels, dtype):
    image = noise((37, 70, channels), dtype)
    crop = pxl.Pipeline([pxl.Decode("native"), pxl.Crop(17, 33, 20, 34)])
    for blocks, planar, order, compression in itertools.product(
        [{"rowsperstrip": 5}, {"tile": (16, 32)}], [False, True][:channels], "<>", [None, "zlib"]
    ):
        data = tiff(
            np.moveaxis(image, 2, 0) if planar else image.squeeze(),
            photometric="rgb" if channels > 2 else "minisblack",
            planarconfig="separate" if planar else "contig",
            extrasamples=["unassalpha"] if channels % 2 == 0 else None,
            byteorder=order,
            bigtiff=planar,
            compression=compression,
            predictor=bool(compression) and dtype != np.float32,
            **blocks,
        )
        assert_same(pxl.read(data, "native"), image.squeeze())
        assert_same(crop(data), image[17:, 33:67].squeeze())
        as_bytes = (
            (image * 255.0).round() if dtype == np.float32 else image >> 8 * (image.itemsize - 1)
        )
        assert_same(
            pxl.read(data, "rgba"),
            Image.fromarray(as_bytes.astype(np.uint8).squeeze()).convert("RGBA"),
        )


@pytest.mark.parametrize(
    "compression", [cv2.IMWRITE_TIFF_COMPRESSION_LZW, cv2.IMWRITE_TIFF_COMPRESSION_ADOBE_DEFLATE]
)
def test_the_predictor_for_floats(compression):
    image = noise((9, 11, 3), np.float32) * 1000 - 500
    options = [cv2.IMWRITE_TIFF_COMPRESSION, compression, cv2.IMWRITE_TIFF_PREDICTOR, 3]
    assert_same(pxl.read(cv2.imencode(".tif", image, options)[1], "native"), image[..., ::-1])


@pytest.mark.parametrize("bits", range(1, 17))
def test_every_depth(bits):
    white = 2**bits - 1
    values = noise((4, 11), np.uint16) >> 16 - bits
    digits = values[..., None] >> np.arange(bits)[::-1] & 1
    packed = values.view(np.uint8) if bits == 16 else np.packbits(digits.reshape(4, -1), axis=1)
    for photometric, levels in [(1, values), (0, white - values)]:
        data = with_tags(tiff(packed), {WIDTH: 11, BITS: bits, PHOTOMETRIC: photometric})
        gray = (levels >> 8 if bits == 16 else (levels * 255.0 / white).round()).astype(np.uint8)
        assert_same(pxl.read(data, "gray"), gray)
        assert_same(pxl.read(data, "native"), levels if bits > 8 else gray)


def test_a_deep_palette():
    indices, colours = noise((6, 9), np.uint16), noise((3, 65536), np.uint16)
    data = tiff(indices, photometric="palette", colormap=colours)
    assert_same(pxl.read(data), (colours.T[indices] >> 8).astype(np.uint8))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mode", ["RGB", "YCbCr"])
def test_orientation(mode, orientation):
    image = Image.fromarray(picture(20, 30)).convert(mode)
    data = encode(
        image, "TIFF", compression="tiff_lzw", tiffinfo={274: orientation}, strip_size=500
    )
    stored = pxl.read(encode(image, "TIFF", compression="tiff_lzw"))
    assert_same(pxl.read(data, orient=False), stored)
    turned = encode(stored, "TIFF", compression="tiff_lzw", tiffinfo={274: orientation})
    assert_same(pxl.read(data), Image.open(io.BytesIO(turned)).convert("RGB"))


def test_cmyk():
    inks = noise((6, 9, 4), np.uint16)
    rgb = Image.frombytes("CMYK", (9, 6), (inks >> 8).astype(np.uint8)).convert("RGB")
    for stored in (inks, (inks >> 8).astype(np.uint8)):
        data = tiff(stored, photometric="separated")
        assert_same(pxl.read(data), rgb)
        assert_same(pxl.read(data, "native"), stored)
        assert_same(pxl.Pipeline([pxl.Decode("native"), pxl.Crop(0, 0, 6, 9)])(data), rgb)


def test_lab():
    lab = np.array([[[255, 0, 0], [0, 0, 0], [138, 80, 67]]], np.uint8)
    data = tiff(lab, photometric="cielab")
    assert pxl.info(data).colour == "lab"
    white, black, red = pxl.read(data)[0]
    assert min(white) > 220
    assert max(black) < 10
    assert red[0] > 240 > 50 > max(red[1:])


def test_premultiplied_alpha_is_undone_except_in_a_native_read():
    stored = np.array([[[1000, 2000, 0, 4000], [0, 0, 0, 0]]], np.uint16)
    data = tiff(stored, photometric="rgb", extrasamples=["assocalpha"])
    assert_same(pxl.read(data, "native"), stored)
    straight = pxl.Pipeline([pxl.Decode("native"), pxl.Crop(0, 0, 1, 2)])(data)
    assert straight.tolist() == [[[16383, 32767, 0, 4000], [0, 0, 0, 0]]]
    assert_same(pxl.read(data, "rgba"), Image.open(io.BytesIO(data)))


@pytest.mark.parametrize("planar", [False, True])
def test_more_than_four_channels(planar):
    bands = noise((6, 9, 6))
    layout = "separate" if planar else "contig"
    data = tiff(
        np.moveaxis(bands, 2, 0) if planar else bands,
        photometric="rgb",
        planarconfig=layout,
        extrasamples=["unspecified"] * 3,
        compression="zlib",
        predictor=True,
    )
    assert_same(pxl.read(data), bands[..., :3])
    with pytest.raises(pxl.DecodeError, match="has 6 channels"):
        pxl.read(data, "native")


def test_every_change_to_a_deflated_strip_is_seen():
    data = encode(picture(30, 30) // 64, "TIFF", compression="tiff_adobe_deflate")
    whole = pxl.read(data)
    seen = 0
    for at in range(10, 400):
        try:
            image = pxl.read(data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :])
        except pxl.DecodeError:
            seen += 1
        else:
            assert_same(image, whole)
    assert seen > 350


@pytest.mark.parametrize(
    "compression", ["tiff_lzw", "group4", "jpeg", "packbits", "tiff_adobe_deflate"]
)
def test_a_strip_that_ends_early(compression, capfd):
    image = Image.fromarray(picture(200, 100)).convert("1" if compression == "group4" else "RGB")
    predicted = {317: 2} if compression.startswith("tiff") else {}
    data = encode(image, "TIFF", compression=compression, tiffinfo=predicted)
    (count,) = Image.open(io.BytesIO(data)).tag_v2[279]
    short = with_tags(data, {279: count // 2})
    with pytest.raises(pxl.DecodeError, match="the TIFF is damaged"):
        pxl.read(short)
    part = pxl.read(short, partial=True)
    assert_same(part[:60], pxl.read(data)[:60])
    assert not part[150:].any()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("tile", "tags", "error", "message"),
    [
        (
            None,
            {WIDTH: 60000, HEIGHT: 60000, ROWS_PER_STRIP: 60000},
            pxl.LimitError,
            "60000x60000 pixels",
        ),
        ((16, 16), {TILE_WIDTH: 32768, TILE_HEIGHT: 32768}, pxl.LimitError, "tiles of 32768x32768"),
        (
            None,
            {WIDTH: 9000, HEIGHT: 9000, ROWS_PER_STRIP: 9000, SAMPLES_PER_PIXEL: 900},
            pxl.LimitError,
            "900 samples",
        ),
        (None, {COMPRESSION: 34712}, pxl.DecodeError, "compression 34712 is not supported"),
        (None, {PHOTOMETRIC: 32803}, pxl.DecodeError, "a camera's raw file"),
        (None, {PHOTOMETRIC: 2}, pxl.DecodeError, "need 3 samples"),
        (None, {BITS: 24}, pxl.DecodeError, "24-bit unsigned samples are not supported"),
    ],
)
def test_refusals(tile, tags, error, message):
    with pytest.raises(error, match=message):
        pxl.read(
            with_tags(tiff(noise((16, 16)), tile=tile, compression="zlib"), dict(tags)),
            partial=True,
        )


def test_the_handlers_of_a_shared_libtiff_are_left_alone(tmp_path):
    (tmp_path / "a.tif").write_bytes(SAMPLES["tiff lzw"][:-300])
    code = """
import ctypes, re, sys
import pixlane as pxl
library = ctypes.CDLL(re.search(r"/\\S*/libtiff\\.so\\S*", open("/proc/self/maps").read())[0])
handler = ctypes.CFUNCTYPE(None)(lambda: print("theirs"))
library.TIFFSetErrorHandler(handler)
try:
    pxl.read(sys.argv[1])
except pxl.DecodeError:
    print("ours")
library.TIFFOpen(sys.argv[1].encode() + b"-absent", b"r")
"""
    result = python(code, tmp_path / "a.tif")
    assert (result.stdout, result.stderr) == ("ours\ntheirs\n", "")
