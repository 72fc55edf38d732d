"""TIFF's many layouts, sample types and colours."""

import io
import itertools
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

import pixlane as pxl
from samples import SAMPLES, tiff
from support import assert_same, encode, noise, picture, python

WIDTH, HEIGHT, BITS, COMPRESSION, PHOTOMETRIC, SAMPLES_PER_PIXEL = 256, 257, 258, 259, 262, 277
FILL_ORDER, ROWS_PER_STRIP, TILE_WIDTH, TILE_HEIGHT = 266, 278, 322, 323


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


def one_strip(height, width, strip, tags):
    """Make a file of 8-bit samples whose strip comes before its tags."""
    tags = {WIDTH: width, HEIGHT: height, BITS: 8, 273: 8, 279: len(strip), **tags}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, tags[tag]) for tag in sorted(tags))
    start = struct.pack("<4sI", b"II*", 8 + len(strip))
    return start + strip + struct.pack("<H", len(tags)) + entries + bytes(4)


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


@pytest.mark.parametrize(("bigtiff", "order"), list(itertools.product([False, True], "<>")))
def test_ycbcr_of_one_sample_is_gray(bigtiff, order):
    gray = noise((6, 9))
    data = tiff(gray, bigtiff=bigtiff, byteorder=order)
    entry = struct.pack(order + ("HHQ" if bigtiff else "HHI"), PHOTOMETRIC, 3, 1)
    at = data.index(entry) + len(entry)
    assert_same(pxl.read(data[:at] + struct.pack(order + "H", 6) + data[at + 2 :], "native"), gray)


def test_ycbcr_of_two_samples_is_damaged():
    with pytest.raises(pxl.DecodeError, match="damaged"):
        pxl.read(one_strip(2, 2, bytes(8), {PHOTOMETRIC: 6, SAMPLES_PER_PIXEL: 2}))


@pytest.mark.parametrize("compression", ["tiff_ccitt", "group3", "group4"])
def test_a_fax_is_min_is_white_unless_it_says_otherwise(compression):
    data = encode(Image.fromarray(noise((16, 24)) > 127), "TIFF", compression=compression)
    tags = Image.open(io.BytesIO(data)).tag_v2
    strip = data[tags[273][0] :][: tags[279][0]]
    bare = one_strip(16, 24, strip, {BITS: 1, COMPRESSION: tags[COMPRESSION]})
    assert_same(pxl.read(bare, "gray"), Image.open(io.BytesIO(bare)).convert("L"))
    assert_same(pxl.read(bare, "gray"), 255 - pxl.read(data, "gray"))


def test_min_is_white_floats_are_inverted_only_for_bytes():
    stored = np.array([[1.25, 1e-9, 0.2]], np.float32)
    data = tiff(stored, photometric="miniswhite")
    assert_same(pxl.read(data, "native"), stored)
    assert pxl.read(data, "gray").tolist() == [[0, 255, 204]]


def test_pixels_are_not_taken_for_canons_mark():
    for strip in (b"CR\2\0" + bytes(8), b"CR\2\1" + bytes(4)):
        assert pxl.read(one_strip(1, len(strip), strip, {}), "gray").tobytes() == strip
    with pytest.raises(pxl.DecodeError, match="a camera's raw file"):
        pxl.read(one_strip(1, 8, b"CR\2\0" + bytes(4), {}))


def test_a_volume_is_refused():
    data = tiff(noise((2, 32, 32)), volumetric=True, tile=(1, 16, 16), photometric="minisblack")
    with pytest.raises(pxl.DecodeError, match="ImageDepth of 2, is not supported"):
        pxl.read(data)


def test_a_lone_deflated_strip_may_be_padded():
    rows = noise((17, 10))
    tags = {COMPRESSION: 8, ROWS_PER_STRIP: 16}
    padded = zlib.compress(rows[:16].tobytes())
    assert_same(pxl.read(one_strip(10, 10, padded, tags), "gray"), rows[:10])
    for strip in (padded[:-1] + bytes([padded[-1] ^ 1]), zlib.compress(rows.tobytes())):
        with pytest.raises(pxl.DecodeError, match="strip 0 cannot be inflated"):
            pxl.read(one_strip(10, 10, strip, tags))


@pytest.mark.parametrize("photometric", [2, 6])
@pytest.mark.parametrize("strip_rows", [16, 32])
def test_a_padded_last_strip_in_colour(photometric, strip_rows):
    rows = noise((32, 10, 3))
    tags = {"photometric": photometric, "compression": "zlib", "rowsperstrip": strip_rows}
    data = tiff(rows, subsampling=(1, 1) if photometric == 6 else None, **tags)
    assert_same(pxl.read(with_tags(data, {HEIGHT: 26})), pxl.read(data)[:26])


@pytest.mark.parametrize("compression", [5, 8, 32773, 34887, 34925, 50000])
def test_a_few_bytes_cannot_claim_gigabytes(tmp_path, compression):
    tags = {COMPRESSION: compression, PHOTOMETRIC: 1, SAMPLES_PER_PIXEL: 2000}
    (tmp_path / "a.tif").write_bytes(one_strip(1024, 1024, bytes(2), tags))
    code = """
import re, sys
import pixlane as pxl
assert not pxl.read(sys.argv[1], partial=True).any()
try:
    pxl.read(sys.argv[1])
except pxl.DecodeError as error:
    print(error)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    message, kilobytes = python(code, tmp_path / "a.tif").stdout.splitlines()
    assert "strip 0 has 2 bytes, too few to hold 2097152000" in message
    assert int(kilobytes) < 500_000


@pytest.mark.parametrize(
    "compression", ["packbits", "tiff_lzw", "tiff_adobe_deflate", "lzma", "zstd"]
)
def test_a_blank_page_is_not_too_short(compression):
    blank = np.zeros((4096, 4096), np.uint8)
    data = encode(blank, "TIFF", compression=compression, strip_size=blank.size)
    assert_same(pxl.read(data, "gray"), blank)


@pytest.mark.parametrize("levels", [1, 2, 5, 256])
@pytest.mark.parametrize("predictor", [1, 2])
def test_lzw_with_long_strings_and_full_tables(levels, predictor):
    image = np.random.default_rng(levels).integers(0, levels, (301, 403), np.uint8)
    for rows in (1, 7, 301):
        data = encode(
            image, "TIFF", compression="tiff_lzw", strip_size=403 * rows, tiffinfo={317: predictor}
        )
        assert_same(pxl.read(data, "gray"), image)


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
    assert_same(pxl.read(data, "native"), bands)


@pytest.mark.parametrize("kind", ["rgb", "ycbcr", "subsampled", "reversed bits"])
def test_every_change_to_a_deflated_strip_is_seen(kind):
    values = (picture(30, 30) // 64 * 40).tobytes()
    tags = {COMPRESSION: 8, PHOTOMETRIC: 2, SAMPLES_PER_PIXEL: 3}
    strip = zlib.compress(values)
    if kind == "reversed bits":
        strip = np.packbits(np.unpackbits(np.frombuffer(strip, np.uint8)), bitorder="little")
        data = one_strip(30, 30, strip.tobytes(), {**tags, FILL_ORDER: 2})
        assert pxl.read(data).tobytes() == values
    elif kind == "subsampled":  # By 2x2, which is the default.
        data = one_strip(60, 30, strip, {**tags, PHOTOMETRIC: 6})
    elif kind == "ycbcr":
        data = encode(
            Image.frombytes("YCbCr", (30, 30), values), "TIFF", compression="tiff_deflate"
        )
    else:
        data = one_strip(30, 30, strip, tags)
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
        (None, {COMPRESSION: 34712}, pxl.DecodeError, r"34712 \(JPEG 2000\) is not supported"),
        (None, {COMPRESSION: 34661, BITS: 1}, pxl.DecodeError, r"JBIG\) is not supported"),
        (None, {COMPRESSION: 32909}, pxl.DecodeError, r"PixarLog\) is not supported"),
        (None, {COMPRESSION: 60000}, pxl.DecodeError, "compression 60000 is not supported"),
        *((None, {PHOTOMETRIC: lab}, pxl.DecodeError, "Lab colour is not") for lab in (8, 9, 10)),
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
library = ctypes.CDLL(re.search(r"/\\S*/libtiff[.-]\\S*", open("/proc/self/maps").read())[0])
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
