"""WebP, BMP, PNM, GIF and .npy, and what every format must do alike."""

import io
import itertools
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import pixlane as pxl
from samples import SAMPLES, exif, npy, png_chunk
from support import assert_same, encode, noise, picture


def pillow(data, mode):
    return np.asarray(Image.open(io.BytesIO(data)).convert(mode))


every_sample = pytest.mark.parametrize("data", SAMPLES.values(), ids=SAMPLES.keys())


@every_sample
def test_every_mode_and_region(data):
    if data.startswith(b"\x93NUMPY"):
        rgba = np.asarray(Image.fromarray(np.load(io.BytesIO(data))).convert("RGBA"))
    else:
        rgba = pillow(data, "RGBA")
    assert_same(pxl.read(data, "rgba"), rgba)
    assert_same(pxl.read(data), rgba[..., :3])
    assert_same(pxl.read(data, "gray"), Image.fromarray(rgba).convert("L"))
    assert_same(Image.fromarray(pxl.read(data, "native")).convert("RGBA"), rgba)
    for top, left in [(0, 0), (15, 17), (31, 44)]:
        region = pxl.Pipeline([pxl.Crop(top, left, 9, 9)])(data)
        assert_same(region, rgba[top : top + 9, left : left + 9, :3])
    canvas = np.zeros((40, 60, 3), np.uint8)
    pxl.read(data, out=canvas[:, 2:55])
    assert_same(canvas, np.pad(rgba[..., :3], ((0, 0), (2, 5), (0, 0))))
    assert pxl.read(data, max_pixels=40 * 53).shape == (40, 53, 3)
    with pytest.raises(pxl.LimitError, match="40x53 pixels"):
        pxl.read(data, max_pixels=40 * 53 - 1)


@every_sample
def test_a_truncated_file_is_refused_unless_its_picture_is_whole(data, capfd):
    whole = pxl.read(data)
    corner = pxl.Pipeline([pxl.Crop(0, 0, 2, 2)])
    refused = 0
    lengths = {*range(1, 150), *range(1, len(data), 37), *range(len(data) - 150, len(data))}
    for length in sorted(n for n in lengths if 0 < n < len(data)):
        try:
            corner(data[:length])
        except pxl.DecodeError as error:
            reason = str(error)
        else:
            assert_same(pxl.read(data[:length]), whole)
            continue
        assert "truncated" in reason, length
        refused += 1
    assert refused > 100
    assert capfd.readouterr() == ("", "")


@every_sample
def test_mutations_give_a_picture_or_an_error(data, capfd):
    random = np.random.default_rng(0)
    refused = 0
    for turn in range(200):
        changed = np.frombuffer(data, np.uint8).copy()
        # Headers are at the start, or in a TIFF at the end.
        places = random.integers(*[(0, 60), (-150, 0), (0, len(data))][turn % 3], 2)
        changed[places] = random.integers(0, 256, 2)
        mode = ("rgb", "native")[turn % 2]
        try:
            image = pxl.read(changed.tobytes(), mode, partial=turn % 5 == 0, max_pixels=1 << 16)
        except (pxl.DecodeError, pxl.LimitError):
            refused += 1
        else:
            header = pxl.info(changed.tobytes())
            assert image.shape[:2] == (header.height, header.width)
    assert 0 < refused < 200
    assert capfd.readouterr() == ("", "")


def test_threads_share_nothing():
    files = list(SAMPLES.values()) * 8
    with ThreadPoolExecutor(8) as pool:
        for data, image in zip(files, pool.map(pxl.read, files), strict=True):
            assert np.array_equal(image, pxl.read(data))


@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("WEBP", {}),
        ("WEBP", {"lossless": True}),
        ("BMP", {}),
        ("PPM", {}),
        ("GIF", {"interlace": False}),
        ("TIFF", {}),
        ("NPY", {}),
    ],
)
def test_partial_gives_the_rows_that_there_are(format, options):
    image = picture(256, 200)
    data = npy(image) if format == "NPY" else encode(image, format, **options)
    order = -1 if format == "BMP" else 1
    part = pxl.read(data[: len(data) * 3 // 4], partial=True)[::order]
    assert_same(part[:100], pxl.read(data)[::order][:100])
    assert not part[-20:].any()


def test_huge_declared_sizes_are_refused():
    bmp, gif, webp = (bytearray(SAMPLES[name]) for name in ("bmp", "gif", "webp animated"))
    struct.pack_into("<ii", bmp, 18, 60000, -60000)
    struct.pack_into("<HH", gif, 6, 60000, 60000)
    webp[24:30] = (59999).to_bytes(3, "little") * 2
    array = npy(np.zeros((10000, 1), np.uint8)).replace(b"(10000, 1), }    ", b"(60000, 60000), }")
    for data in (bmp, gif, webp, array, b"P6 60000 60000 255\n"):
        assert pxl.info(data).width == 60000
        with pytest.raises(pxl.LimitError, match=r"60000x60000 pixels.*max_pixels"):
            pxl.read(data, partial=True)
    endless = array.replace(b"(60000, 60000), }" + b" " * 28, b"(%d, %d), }" % (2**62, 2**62))
    with pytest.raises(pxl.LimitError):
        pxl.read(endless)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_every_png_filter(channels, dtype):
    for width, seed in itertools.product([1, 2, 3, 37, 300], range(10)):
        image = noise((20, width, channels), dtype, seed)
        rows = (
            image.astype(image.dtype.newbyteorder(">")).view(np.uint8).reshape(20, -1).astype(int)
        )
        step = channels * image.itemsize
        padded = np.pad(rows, ((1, 0), (step, 0)))
        left, up, corner = padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]
        near = np.stack([left, up, corner])
        paeth = np.choose(np.abs(near - (left + up - corner)).argmin(0), near)
        guesses = [0 * left, left, up, (left + up) // 2, paeth]
        # Rows of Paeth's filter are undone in pairs, so half of the files have runs of them.
        codes = [min((y + seed) % (5 if seed < 5 else seed + 1), 4) for y in range(20)]
        lines = [bytes([code, *(rows[y] - guesses[code][y]) % 256]) for y, code in enumerate(codes)]
        header = struct.pack(">IIBB3x", width, 20, 8 * image.itemsize, [0, 4, 2, 6][channels - 1])
        stream = zlib.compress(b"".join(lines))
        pieces = [png_chunk(b"IDAT", piece) for piece in (stream[:9], b"", stream[9:])]
        data = b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header) + b"".join(pieces)
        assert_same(np.atleast_3d(pxl.read(data, "native")), image)


def test_a_png_whose_stream_fails_its_checksum():
    data = encode(picture(8, 8), "PNG")
    stream = bytearray(data[41:-16])
    stream[-1] ^= 1
    for pieces in ([stream], [stream[:-4], stream[-4:]]):
        with pytest.raises(pxl.DecodeError, match="incorrect data check"):
            pxl.read(
                data[:33] + b"".join(png_chunk(b"IDAT", piece) for piece in pieces) + data[-12:]
            )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_webp_orientation(orientation):
    data = encode(picture(40, 56), "WEBP", exif=exif(orientation))
    assert_same(pxl.read(data), ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    assert_same(pxl.read(data, orient=False), pillow(data, "RGB"))
    assert pxl.info(data).orientation == orientation


def test_a_first_frame_that_is_smaller_than_its_canvas():
    webp, gif = bytearray(SAMPLES["webp animated"]), bytearray(SAMPLES["gif transparent"])
    webp[24:30] = (79).to_bytes(3, "little") + (59).to_bytes(3, "little")
    at = webp.index(b"ANMF") + 8
    webp[at : at + 6] = b"\3\0\0\2\0\0"
    struct.pack_into("<HH", gif, 6, 80, 60)
    struct.pack_into("<HH", gif, gif.index(b",\0\0\0\0\x35\0") + 1, 6, 4)
    for data in (webp, gif):
        assert pxl.read(data).shape == (60, 80, 3)
        assert_same(pxl.read(data), pillow(data, "RGB"))
    assert_same(pxl.read(gif, "rgba"), pillow(gif, "RGBA"))


def bmp(width, height, bits, compression, tables, pixels):
    start = 54 + len(tables)
    header = struct.pack("<IiiHHI20x", 40, width, height, 1, bits, compression)
    return struct.pack("<2sI4xI", b"BM", start + len(pixels), start) + header + tables + pixels


def test_bmp_runs():
    grays = b"".join(bytes([i, i, i, 0]) for i in range(16))
    # A run, plain pixels, the end of a row, a jump, a run, and the end.
    for bits, runs, bottom in [
        (8, "02 07  00 03 01 02 03 00  00 00  00 02 03 01  01 09  00 01", [7, 7, 1, 2, 3]),
        (4, "02 78  00 03 12 30  00 00  00 02 03 01  01 90  00 01", [7, 8, 1, 2, 3]),
    ]:
        data = bmp(5, 3, bits, 1 if bits == 8 else 2, grays, bytes.fromhex(runs))
        assert pxl.read(data, "native").tolist() == [[0, 0, 0, 9, 0], [0] * 5, bottom]
        with pytest.raises(pxl.DecodeError, match="truncated"):
            pxl.read(data[:-4])
        assert pxl.read(data[:-7], "gray", partial=True).tolist() == [[0] * 5, [0] * 5, bottom]
    with pytest.raises(pxl.DecodeError, match="passes the end of its row"):
        pxl.read(bmp(5, 3, 8, 1, grays, b"\xff\x01\0\1"))


def test_bmp_bit_fields():
    masks = struct.pack("<4I", 0x3FF, 0xFFC00, 0x3FF00000, 0xC0000000)
    data = bmp(1, 1, 32, 6, masks, struct.pack("<I", 1023 | 512 << 10 | 3 << 20 | 1 << 30))
    assert pxl.read(data, "rgba").tolist() == [[[255, 128, 1, 85]]]
    assert pxl.read(bmp(1, 1, 32, 0, b"", b"\1\2\3\0"), "rgba").tolist() == [[[3, 2, 1, 255]]]


@pytest.mark.parametrize(
    ("data", "gray"),
    [
        (b"P1\n# by hand\n3 2\n010\n1 1 0", [[255, 0, 255], [0, 0, 255]]),
        (b"P2\r\n2 1 # wide\r\n4\r\n\t1 # and\r\n 4\r\n", [[64, 255]]),
        (b"P3 1 1 65535 511 511 511", [[1]]),
        (b"P4 9 1\n\xa0\x80", [[0, 255, 0, 255, 255, 255, 255, 255, 0]]),
        (b"P5 2 1 255\n\n ", [[10, 32]]),
        (b"P5\r\n2 1\r\n255\r\n#\r", [[35, 13]]),
        (b"P5 2 1 1000\n\x01\xf4\x03\xe8", [[128, 255]]),
        (b"P5\n#" + b"long" * 200 + b"\n1 1 255\n\7P5 1 1 255\n\1", [[7]]),
    ],
)
def test_pnm_as_people_write_it(data, gray):
    assert pxl.read(data, "gray").tolist() == gray


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "dtype", ["u1", "<u2", ">u2", "<f2", "<f4", ">f4", ">f8", "i1", ">i2", "<u4", "<i8", "?"]
)
def test_npy_types(dtype, order):
    kind = np.dtype(dtype).kind
    values = noise((5, 7, 3), np.float32) * 1.2 - 0.1
    values = {"f": values, "b": values > 0.5, "i": values * 100}.get(
        kind, noise((5, 7, 3), np.uint16)
    )
    array = np.asarray(values.astype(dtype), order=order)
    data = npy(array)
    assert_same(
        pxl.read(data, "native").astype(float), array * (255.0 if kind == "b" else np.float64(1))
    )
    if kind == "i" or dtype == "<u4":
        with pytest.raises(pxl.DecodeError, match="no 8-bit form"):
            pxl.read(data)
    elif kind == "u":
        assert_same(pxl.read(data), (array >> 8 * (array.itemsize - 1)).astype(np.uint8))
    else:
        assert_same(pxl.read(data), (array.astype(float).clip(0, 1) * 255).round().astype(np.uint8))


def test_npy_versions_and_odd_floats():
    array = np.array([[np.nan, -np.inf, np.inf, 6e-8]], np.float16)
    for version in [(1, 0), (2, 0), (3, 0)]:
        file = io.BytesIO()
        np.lib.format.write_array(file, array, version)
        assert_same(pxl.read(file.getvalue(), "native"), array.astype(np.float32))
        with pytest.raises(pxl.DecodeError, match="the float -inf"):
            pxl.read(file.getvalue(), "gray")
        assert pxl.info(file.getvalue()) == pxl.FileInfo("npy", 1, 4, 1, 16, "gray", 1)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (npy(np.zeros((3, 8, 8), np.float32)), r"the array is \(3, 8, 8\); an image is"),
        (npy(np.zeros(5)), r"the array is \(5\)"),
        (npy(np.zeros((0, 5))), r"the array is \(0, 5\)"),
        (npy(np.zeros((2, 2), object)), r"type '\|O' is not supported"),
        (npy(np.zeros((2, 2), "i1,i1")), "of records"),
        (npy(np.full((2, 2), 2**24 + 1)), "16777217 does not fit in float32"),
        (b"P2 2 1 9 3 12", "the value 12, but its greatest is 9"),
        (b"P5 1 1 9\n\x0c", "the value 12"),
        (b"P2 2 1 9 3 -1", "'-1' is not a number"),
        (b"P5 0 1 255\n", "header says 1x0"),
        (b"P7\nWIDTH 1\nHEIGHT 1\n", "a PAM image"),
        (b"P1 was the first trial of the day", "it is text"),
        (b"BMW makes cars, and motorcycles too", "it is text"),
        (b"RIFF\0\0\0\0WAVEfmt \0\0\0\0", "a sound"),
        (bmp(1, 1, 0, 4, b"", b"\xff\xd8"), "wraps a JPEG"),
        (bmp(1, 1, 7, 0, b"", bytes(4)), "7 bits for each pixel"),
        (b"GIF89a\1\0\1\0\0\0\0;", "has no picture"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(data, message):
    with pytest.raises(pxl.DecodeError, match=message):
        pxl.read(data, "native")


def read_elsewhere(path):
    """Read with whichever other library keeps that depth and those channels."""
    if path.suffix == ".npy":
        return np.load(path)
    if pxl.info(path).format == "tiff" and pxl.info(path).channels == 2:
        return tifffile.imread(path)
    if pxl.info(path).depth <= 8:
        with Image.open(path) as image:
            return np.asarray(image.convert("L") if image.mode == "1" else image)
    image = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return image[..., [2, 1, 0, 3][: image.shape[2]]] if image.ndim == 3 else image


@pytest.mark.parametrize(
    ("extension", "dtypes", "channels"),
    [
        ("webp", [np.uint8], [3, 4]),
        ("TIF", [np.uint8], [1, 2, 3, 4]),
        ("tiff", [np.uint16, np.float32], [1, 3, 4]),
        ("bmp", [np.uint8], [1, 3, 4]),
        ("pnm", [np.uint8, np.uint16], [1, 3]),
        ("pgm", [np.uint8, np.uint16], [1]),
        ("ppm", [np.uint8, np.uint16], [3]),
        ("npy", [np.uint8, np.uint16, np.float32], [1, 2, 3, 4]),
    ],
)
def test_writing_loses_nothing(tmp_path, extension, dtypes, channels):
    path = tmp_path / f"a.{extension}"
    for dtype in dtypes:
        for count in channels:
            whole = noise((301, 310, count), dtype).squeeze()
            for image in (whole[:, 5:-4], whole[:13, 16::-1], whole[:1, :1]):
                pxl.write(path, image)
                assert_same(read_elsewhere(path), image)
                assert_same(pxl.read(path, "native"), image)


def test_gray_is_written_as_each_format_can(tmp_path):
    gray, bitmap = noise((9, 21)), noise((9, 21), seed=3)
    for name, image, expected in [
        ("a.pbm", bitmap, bitmap),
        ("a.ppm", gray, np.dstack([gray] * 3)),
        ("a.webp", gray, np.dstack([gray] * 3)),
        ("a.webp", np.dstack([gray, bitmap]), np.dstack([gray] * 3 + [bitmap])),
        ("a.npy", gray[..., None], gray[..., None]),
    ]:
        pxl.write(tmp_path / name, image)
        assert_same(read_elsewhere(tmp_path / name), expected)


def test_quality_and_dpi(tmp_path):
    image = picture(200, 300)
    path = tmp_path / "a.webp"
    for quality in (20, 90):
        pxl.write(path, image, quality=quality)
        theirs = encode(image, "WEBP", quality=quality)
        assert path.stat().st_size == pytest.approx(len(theirs), rel=0.05)
        errors = [
            np.abs(pillow(data, "RGB") - image.astype(int)).mean()
            for data in (path.read_bytes(), theirs)
        ]
        assert errors[0] == pytest.approx(errors[1], rel=0.05)
    for name in ("a.tif", "a.bmp"):
        pxl.write(tmp_path / name, image, dpi=254.5)
        with Image.open(tmp_path / name) as written:
            assert written.info["dpi"] == pytest.approx((254.5, 254.5), abs=0.02)


def gif_of(indices, root_bits, clears):
    """Unless it `clears` a full table, the encoder goes on with it, as the standard allows."""
    clear = 1 << root_bits
    table, codes, string = {}, [(clear, root_bits + 1)], int(indices.flat[0])
    for index in [*indices.ravel().tolist()[1:], None]:
        if (string, index) in table:
            string = table[string, index]
            continue
        free = clear + 2 + len(table)
        codes.append((string, min((free - 1).bit_length(), 12)))
        if free < 4096:
            table[string, index] = free
        elif clears:
            codes.append((clear, 12))
            table = {}
        string = index
    bits = "".join(f"{code:0{width}b}"[::-1] for code, width in codes)
    data = np.packbits(list(map(int, bits)), bitorder="little").tobytes()
    size = struct.pack("<HH", *indices.shape[::-1])
    blocks = [data[at : at + 200] for at in range(0, len(data), 200)]
    return b"".join(
        [b"GIF89a", size, b"\x87\0\0", noise(768).tobytes(), b",\0\0\0\0", size, b"\0"]
        + [bytes([root_bits])]
        + [bytes([len(block)]) + block for block in blocks]
        + [b"\0;"]
    )


@pytest.mark.parametrize("clears", [True, False])
@pytest.mark.parametrize("root_bits", [2, 3, 5, 8])
def test_gif_codes(root_bits, clears):
    indices = noise((250, 301)) >> (8 - root_bits)
    indices[5:80] = 1  # Each of these strings is the newest in the table, and they grow long.
    indices[100:140] = indices[100, :7].tolist() * 43
    data = gif_of(indices, root_bits, clears)
    assert_same(pxl.read(data), noise(768).reshape(256, 3)[indices])
    assert_same(pxl.read(data), pillow(data, "RGB"))
    with pytest.raises(pxl.DecodeError, match="GIF is damaged"):
        pxl.read(data.replace(struct.pack("<HH", 301, 250), struct.pack("<HH", 301, 251)))
