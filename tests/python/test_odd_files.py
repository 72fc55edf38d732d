"""Files that are unusual, or a little broken, and still have one right reading."""

import io
import json
import re
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps

import pixlane as pxl
from handmade import gif_frame, gif_screen, png_chunk, png_stream, with_png_chunks
from support import assert_same, command, encode, noise, picture

PHOTO = picture(40, 56)


def pillow(data):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB"))


def exif_of(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif.tobytes()


def oriented_files():
    attribute = b'<rdf:Description tiff:Orientation="6"/>'
    element = b"<tiff:Orientation>8</tiff:Orientation>"
    png = encode(PHOTO, "PNG")
    raw = f"\nexif\n{len(exif_of(6)):8}\n{exif_of(6).hex()}\n".encode()
    keyword = b"XML:com.adobe.xmp\0"
    cmyk = Image.fromarray(PHOTO).convert("CMYK")
    return [
        encode(PHOTO, xmp=attribute),
        encode(PHOTO, xmp=element, exif=Image.Exif().tobytes()),
        encode(PHOTO, xmp=b'tiff:Orientation="3"', exif=exif_of(5)),
        encode(cmyk, xmp=attribute),
        encode(PHOTO, exif=b"Exif\0\0" + exif_of(6)),
        encode(PHOTO, "WEBP", xmp=element),
        with_png_chunks(png, (b"iTXt", keyword + b"\0\0\0\0" + attribute)),
        with_png_chunks(
            png, (b"iTXt", keyword + b"\1\0en\0\0" + zlib.compress(element)), last=True
        ),
        with_png_chunks(png, (b"tEXt", b"Raw profile type exif\0" + raw)),
        with_png_chunks(png, (b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(raw))),
    ]


@pytest.mark.parametrize("number", range(len(oriented_files())))
def test_orientation_is_found_wherever_pillow_finds_it(number):
    data = oriented_files()[number]
    assert pillow(data).shape == (56, 40, 3)
    assert_same(pxl.read(data), pillow(data))


@pytest.mark.parametrize("code_size", [9, 11])
def test_a_gif_with_wide_codes(code_size):
    frame = gif_frame(noise((9, 11)), code_size=code_size)
    data = gif_screen(9, 11, noise((256, 3))) + frame + b";"
    assert_same(pxl.read(data), pillow(data))


@pytest.mark.parametrize("piece", [10**6, 7])
@pytest.mark.parametrize("rows", [PHOTO, np.full((50, 2, 3), 9, np.uint8)], ids=["photo", "flat"])
def test_a_wrong_adler_checksum_costs_partial_no_row(rows, piece):
    stream = png_stream(rows)[:-4] + b"oops"
    chunks = [png_chunk(b"IDAT", stream[at : at + piece]) for at in range(0, len(stream), piece)]
    data = encode(rows, "PNG")[:33] + b"".join(chunks) + png_chunk(b"IEND", b"")
    assert_same(pxl.read(data, partial=True), rows)
    if piece > len(stream):
        with pytest.raises(pxl.DecodeError, match="damaged"):
            pxl.read(data)


def verdicts(folder, files, status):
    for number, data in enumerate(files):
        (folder / f"{number:03}.jpg").write_bytes(data)
    return command("check", folder, "--json", status=status).stdout


@pytest.mark.parametrize("progressive", [False, True])
def test_a_whole_jpeg_with_an_odd_end_is_only_irregular(tmp_path, progressive):
    whole = encode(PHOTO, progressive=progressive)
    trailers = [noise(3000, seed=4 * seed).tobytes() for seed in range(20)]
    trailers += [b"Taken with a phone. " * 9, b"\0\0\0\x18ftypmp42" + bytes(40), encode(PHOTO[:9])]
    files = [whole[:-2] + trailer for trailer in trailers]
    files += [whole[:-2] + bytes(count) + whole[-2:] for count in (20, 5000)]
    for data in files:
        assert_same(pxl.read(data), pillow(whole))
    report = verdicts(tmp_path, files, status=0)
    assert report.count("no end marker") == len(trailers)
    assert report.count("zeros before its end marker") == 2


def test_zeros_in_place_of_a_jpegs_data_are_still_damage(tmp_path):
    whole = encode(PHOTO)
    report = verdicts(tmp_path, [whole[:-200] + bytes(5000) + whole[-2:]], status=1)
    assert json.loads(report)["failed"] == 1


def test_lookalikes_are_named():
    png = encode(PHOTO, "PNG")
    apple = png[:8] + png_chunk(b"CgBI", struct.pack(">I", 0x50002006)) + png[8:]
    for data, name in (apple, "CgBI"), (imagecodecs.jpegls_encode(PHOTO), "JPEG-LS"):
        with pytest.raises(pxl.DecodeError, match=f"{name}.* is not supported"):
            pxl.read(bytes(data))


def scan_starts(data):
    return [found.start() for found in re.finditer(b"\xff\xda", data)]


@pytest.mark.parametrize("subsampling", ["4:2:0", "4:2:2", "4:4:4", "gray"])
@pytest.mark.parametrize("size", [(75, 101), (72, 16), (17, 33), (8, 8), (40, 56)])
def test_a_progressive_jpeg_without_its_later_scans(size, subsampling):
    image = picture(*size)
    if subsampling == "gray":
        whole = encode(image[..., 0], progressive=True)
    else:
        whole = encode(image, progressive=True, subsampling=subsampling)
    corner = pxl.Pipeline([pxl.Crop(size[0] - 5, size[1] - 6, 5, 6)])
    for end in scan_starts(whole)[1:]:
        data = whole[:end] + b"\xff\xd9"
        assert_same(pxl.read(data), pillow(data))
        assert_same(corner(data), pillow(data)[-5:, -6:])


def test_a_progressive_jpeg_that_breaks_off_within_a_scan(monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    whole = encode(picture(120, 90), progressive=True)
    for start in scan_starts(whole):
        data = whole[: start + 40]
        assert_same(pxl.read(data, partial=True), pillow(data))
