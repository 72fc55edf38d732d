"""read, info and write."""

import io
import os
import pickle
import struct

import numpy as np
import pytest
from PIL import Image, ImageOps

import pixlane as pxl
from samples import exif, png_chunk
from support import assert_same, encode, noise, picture


def test_every_kind_of_source(tmp_path):
    image = picture()
    data = encode(image, "PNG")
    path = tmp_path / "misnamed é 猫 🙂\t\n.JPEG"
    path.write_bytes(data)
    for source in (
        path,
        str(path),
        data,
        bytearray(data),
        memoryview(data),
        io.BytesIO(data),
        np.frombuffer(data, np.uint8),
    ):
        assert_same(pxl.read(source), image)
    assert pxl.info(path) == pxl.FileInfo("png", 96, 128, 3, 8, "rgb", 1)
    out = np.empty_like(image)
    assert pxl.read(path, out=out) is out
    assert_same(out, image)


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(format, orientation):
    data = encode(picture(40, 56), format, exif=exif(orientation))
    stored = Image.open(io.BytesIO(data))
    upright = np.asarray(ImageOps.exif_transpose(stored))
    assert_same(pxl.read(data), upright)
    assert_same(pxl.read(data, orient=False), stored)
    assert_same(pxl.Pipeline([pxl.Crop(3, 20, 30, 9)])(data), upright[3:33, 20:29])
    assert (pxl.info(data).height, pxl.info(data).orientation) == (len(upright), orientation)


def test_orientation_6_turns_the_left_half_to_the_top():
    image = np.zeros((16, 32), np.uint8)
    image[:, :16] = 255
    upright = pxl.read(encode(image, exif=exif(6), quality=100), "gray")
    assert upright.shape == (32, 16)
    assert (upright[:16].min(), upright[16:].max()) == (255, 0)


def test_orientation_after_the_pixels_of_a_png():
    data = encode(picture(8, 16), "PNG")
    assert pxl.read(data[:-12] + png_chunk(b"eXIf", exif(6).tobytes()[6:]) + data[-12:]).shape == (
        16,
        8,
        3,
    )


def test_cmyk_with_and_without_adobes_inversion():
    adobe = encode(Image.new("CMYK", (16, 16), (0, 255, 255, 0)), quality=100)
    # Pillow stores inverted inks. Store the opposite, and rename the marker that says so.
    plain = encode(Image.new("CMYK", (16, 16), (255, 0, 0, 255)), quality=100).replace(
        b"Adobe", b"Other"
    )
    for data in (adobe, plain):
        assert pxl.read(data)[8, 8].tolist() == [255, 0, 0]
        assert pxl.read(data, "native")[8, 8].tolist() == [0, 255, 255, 0]
        assert pxl.Pipeline([pxl.Decode("native"), pxl.Resize(1)])(data).tolist() == [[[255, 0, 0]]]


def test_16_bits_are_scaled_not_clipped():
    deep = np.array([[0, 255, 256, 32768, 65535]], np.uint16)
    data = encode(deep, "PNG")
    assert pxl.read(data, "gray").tolist() == [[0, 0, 1, 128, 255]]
    assert pxl.read(data)[0, :, 1].tolist() == [0, 0, 1, 128, 255]
    assert_same(pxl.read(data, "native"), deep)


@pytest.mark.parametrize("options", [{"format": "JPEG"}, {"progressive": True}, {"format": "PNG"}])
def test_half_a_file(tmp_path, options, capfd):
    data = encode(picture(200, 200), **options)
    whole = pxl.read(data)
    path = tmp_path / "half.jpg"
    for content in (data[: len(data) // 2], data[: len(data) // 2].ljust(len(data), b"\0")):
        path.write_bytes(content)
        with pytest.raises(pxl.DecodeError, match=r"half\.jpg: the \w+ is (truncated|damaged)"):
            pxl.read(path)
        with pytest.raises(pxl.DecodeError, match=r"half\.jpg"):
            pxl.Pipeline([pxl.Crop(0, 0, 8, 8)])(path)
        part = pxl.read(path, partial=True)
        assert part.shape == whole.shape
        assert np.abs(part[:60].astype(int) - whole[:60]).mean() < (
            8 if "progressive" in options else 1e-9
        )
    assert capfd.readouterr() == ("", "")


def test_a_progressive_file_cut_between_scans():
    data = encode(picture(), progressive=True)
    with pytest.raises(pxl.DecodeError, match="truncated"):
        pxl.read(data[: data.rindex(b"\xff\xda")])
    whole = pxl.read(data).astype(int)
    for length in range(data.rindex(b"\xff\xc4") - 3, data.rindex(b"\xff\xda") + 20):
        assert np.abs(pxl.read(data[:length], partial=True) - whole).mean() < 5


@pytest.mark.parametrize(
    ("options", "marker"), [({}, 2), ({"progressive": True}, 2), ({"format": "PNG"}, 12)]
)
def test_a_missing_end_marker_or_trailing_bytes_are_fine(options, marker):
    data = encode(picture(), **options)
    for other in (data[:-marker], data + b"trailer" * 50, data + bytes(500)):
        assert_same(pxl.read(other), pxl.read(data))


def test_a_hole_in_the_middle():
    jpeg, png = encode(picture(200, 200)), bytearray(encode(picture(200, 200), "PNG"))
    png[len(png) // 2] ^= 1
    for data in (jpeg[:2000] + jpeg[-2000:], png):
        with pytest.raises(pxl.DecodeError, match=r"<bytes>: the \w+ is damaged"):
            pxl.read(data)


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html>\n<html><body>404</body></html>", "HTML"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC"),
        (b"\0\0\0\x1cftypavif\0\0\0\0avifmif1", "AVIF"),
        (b"\0\0\0\x1cftypmif1\0\0\0\0mif1avif", "AVIF"),
        (b"version https://git-lfs.example/spec/v1\n", "Git LFS"),
        (b'{"error": "expired"}', "text"),
        (bytes(range(1, 99)), "not a JPEG, PNG, WebP"),
    ],
)
def test_what_is_not_an_image_is_named(tmp_path, content, what):
    (tmp_path / "x.jpg").write_bytes(content)
    with pytest.raises(pxl.DecodeError, match=rf"x\.jpg: .*{what}") as caught:
        pxl.read(tmp_path / "x.jpg")
    assert isinstance(caught.value, OSError)


def test_huge_declared_sizes_are_refused():
    jpeg = bytearray(encode(picture(), progressive=True))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc2") + 5, 60000, 60000)
    png = encode(picture(), "PNG")
    png = png[:8] + png_chunk(b"IHDR", struct.pack(">II", 60000, 60000) + png[24:29]) + png[33:]
    for data in (jpeg, png):
        assert pxl.info(data).width == 60000
        with pytest.raises(pxl.LimitError, match=r"60000x60000 pixels.*max_pixels"):
            pxl.Pipeline.preset("imagenet-eval")(data)
    assert pxl.read(encode(picture(10, 10)), max_pixels=100).shape == (10, 10, 3)
    with pytest.raises(pxl.LimitError):
        pxl.read(encode(picture(10, 10)), max_pixels=99)


def test_endless_scans_are_refused():
    data = encode(picture(), progressive=True)
    scan = data[data.rindex(b"\xff\xda") : -2]
    with pytest.raises(pxl.LimitError, match="500 scans"):
        pxl.read(data[:-2] + scan * 600 + data[-2:], partial=True)


def test_file_errors_are_the_built_in_kinds_too(tmp_path):
    missing = tmp_path / os.fsdecode(b"caf\xe9.jpg")
    with pytest.raises(FileNotFoundError) as caught:
        pxl.read(missing)
    assert isinstance(caught.value, pxl.Error)
    assert pickle.loads(pickle.dumps(caught.value)).filename == str(missing)
    with pytest.raises(IsADirectoryError):
        pxl.read(tmp_path)
    with pytest.raises(FileNotFoundError):
        pxl.write(tmp_path / "no folder/a.png", picture())


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)])
def test_png_round_trip(tmp_path, dtype, channels):
    image = noise((13, 17, *channels), dtype)[:, ::-1]
    pxl.write(tmp_path / "a.PNG", image, dpi=300)
    assert_same(pxl.read(tmp_path / "a.PNG", "native"), image)
    with Image.open(tmp_path / "a.PNG") as written:
        assert written.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        if dtype == np.uint8 or not channels:
            assert_same(image, written)


@pytest.mark.parametrize("quality", [None, 30])
def test_jpeg_is_written_as_pillow_writes_it(tmp_path, quality):
    for image in (picture(400, 500), picture()[..., 0]):
        pxl.write(tmp_path / "a.jpg", image, quality, 72)
        assert (tmp_path / "a.jpg").read_bytes() == encode(
            image, quality=quality or 95, dpi=(72, 72)
        )


@pytest.mark.parametrize(
    ("name", "image", "options", "message"),
    [
        ("a.jpg", noise((4, 4, 4)), {}, "PNG holds alpha"),
        ("a.jpg", noise((4, 4), np.uint16), {}, "JPEG holds uint8"),
        ("a.jpg", noise((4, 4)), {"quality": 101}, "quality is 101"),
        ("a.jpg", noise((1, 70000)), {}, "65500"),
        ("a.png", noise((4, 4), np.float32), {}, "PNG holds uint8 or uint16"),
        ("a.png", noise((4, 4)), {"dpi": 0}, "dpi is 0"),
        ("a.webp", noise((4, 4), np.uint16), {}, "WebP holds uint8"),
        ("a.webp", noise((1, 16384)), {}, "at most 16383 pixels a side"),
        ("a.bmp", noise((4, 4, 2)), {}, "BMP holds uint8 with 1, 3 or 4"),
        ("a.ppm", noise((4, 4, 4)), {}, "PNM holds uint8 or uint16 without alpha"),
        ("a.pgm", noise((4, 4, 3)), {}, "PGM holds gray"),
        ("a.pbm", noise((4, 4)), {}, "PBM holds only 0 and 255"),
        ("a.gif", noise((4, 4)), {}, "which is only read"),
        ("a.xyz", noise((4, 4)), {}, "must be .jpg, .png, .webp"),
    ],
)
def test_a_failed_write_leaves_the_old_file(tmp_path, name, image, options, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(pxl.Error, match=message):
        pxl.write(tmp_path / name, image, **options)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]
