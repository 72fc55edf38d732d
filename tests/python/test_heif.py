"""AVIF and HEIC, against Pillow and pillow-heif."""

import copy
import io
import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import PIL
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageOps, ImageSequence

import pixlane as pxl
from support import assert_same, command, encode, picture, python

pillow_heif.register_heif_opener()
PHOTO = picture(67, 90)
CUTOUT = np.dstack([PHOTO, PHOTO[::-1, :, 0]])
QUICK = {"AVIF": {"speed": 10, "max_threads": 1}, "HEIF": {"enc_params": {"preset": "ultrafast"}}}
each_format = pytest.mark.parametrize("format", QUICK)


def saved(image, format, **options):
    """pillow_heif writes into `enc_params`, so it gets a copy."""
    return encode(image, format, **copy.deepcopy(QUICK[format]), **options)


def assert_near(ours, theirs, levels=1):
    """Versions of the libraries round differently as they convert to RGB."""
    theirs = np.asarray(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert np.abs(ours.astype(int) - theirs).max() <= levels


def pillow(data, mode="RGB"):
    return ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert(mode)


def exif_of(orientation):
    exif = Image.Exif()
    exif.update({271: "A maker", 274: orientation})
    return exif.tobytes()


@each_format
@pytest.mark.parametrize("subsampling", ["4:2:0", "4:2:2", "4:4:4"])
def test_colour(format, subsampling):
    data = saved(PHOTO, format, subsampling=subsampling)
    info = pxl.info(data)
    assert info.format == {"AVIF": "avif", "HEIF": "heic"}[format]
    assert (info.height, info.width, info.depth, info.colour, info.pages) == (67, 90, 8, "rgb", 1)
    assert_near(pxl.read(data), pillow(data))


@each_format
def test_gray_and_alpha(format):
    gray, cutout = saved(PHOTO[..., 0], format), saved(CUTOUT, format)
    assert_near(pxl.read(gray, "native"), pillow(gray, "L"))
    assert pxl.info(cutout).alpha
    assert not pxl.info(gray).alpha
    assert_near(pxl.read(cutout, "native"), pillow(cutout, "RGBA"))
    assert_near(pxl.read(cutout), pillow(cutout))


def test_premultiplied_colour_is_divided():
    strong = np.dstack([PHOTO, CUTOUT[..., 3] // 2 + 100])
    for data in (
        saved(strong, "AVIF", alpha_premultiplied=True),
        saved(Image.fromarray(strong).convert("RGBa"), "HEIF"),
    ):
        assert_near(pxl.read(data, "rgba"), pillow(data, "RGBA"), 3)


def test_a_grid_of_tiles_as_phones_write():
    data = saved(picture(128, 192), "HEIF", tile_size=64, exif=exif_of(6))
    assert b"grid" in data
    assert pxl.info(data).pages == 1
    assert_near(pxl.read(data), pillow(data))


@pytest.mark.parametrize("bits", [10, 12])
def test_deep_files_keep_their_values(bits, monkeypatch, tmp_path):
    deep = CUTOUT.astype(np.uint16) * 257
    avif = bytes(imagecodecs.avif_encode(deep >> 16 - bits, 80, speed=10, bitspersample=bits))
    monkeypatch.setattr(pillow_heif.options, "SAVE_HDR_TO_12_BIT", bits == 12)
    file = io.BytesIO()
    pillow_heif.from_bytes("RGBA;16", (90, 67), deep.tobytes()).save(file, **QUICK["HEIF"])
    heic = file.getvalue()
    stored = pillow_heif.open_heif(heic, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    for data, expected in (avif, imagecodecs.avif_decode(avif)), (heic, stored):
        assert pxl.info(data).depth == bits
        assert_near(pxl.read(data, "native"), expected)
        assert_near(pxl.read(data), pillow(data), 4)
        (tmp_path / "deep").write_bytes(data)
        pxl.convert(tmp_path / "deep", tmp_path / "shallow.webp", overwrite=True)
        assert_near(pxl.read(tmp_path / "shallow.webp", "rgba"), pxl.read(data, "rgba"), 4)


@each_format
@pytest.mark.parametrize("image", [picture(64, 96), CUTOUT], ids=["plain", "cropped with alpha"])
def test_orientation_is_applied_once(format, image):
    # libheif's releases differ in where they put halved chroma as they turn an odd side.
    stored = pxl.read(saved(image, format, subsampling="4:4:4"), "rgba")
    for orientation in range(2, 9):
        data = saved(image, format, exif=exif_of(orientation), subsampling="4:4:4")
        assert pxl.info(data).orientation == orientation
        assert_near(pxl.read(data, "rgba"), pillow(data, "RGBA"))
        assert_near(pxl.read(data, "rgba", orient=False), stored)


@each_format
def test_metadata_reaches_a_jpeg(format, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    data = saved(PHOTO, format, icc_profile=profile, exif=exif_of(6), xmp=b"<x/>")
    (tmp_path / "a.heic").write_bytes(data)
    command("convert", tmp_path / "a.heic", "-o", tmp_path / "a.jpg", "--metadata", "all")
    with Image.open(tmp_path / "a.jpg") as written:
        assert ImageOps.exif_transpose(written).size == written.size == (67, 90)
        assert (written.info["icc_profile"], written.info["xmp"]) == (profile, b"<x/>")
        assert written.getexif()[271] == "A maker"


def with_code_points(data, primaries, transfer):
    at = data.index(b"colrnclx") + 8
    return data[:at] + struct.pack(">HH", primaries, transfer) + data[at + 4 :]


@each_format
def test_display_p3_and_pq_become_profiles(format):
    plain = saved(np.full((64, 64, 3), (200, 100, 50), np.uint8), format)
    assert_same(pxl.read(plain, colour="srgb"), pxl.read(plain))
    # That colour of Display P3 is this one of sRGB.
    shown = pxl.read(with_code_points(plain, 12, 13), colour="srgb")
    assert_near(shown[0, 0], np.array([215, 93, 31], np.uint8), 3)
    # In PQ, 102 of 255 is 32.4 candelas to the square metre, or 0.16 of white.
    gray = saved(np.full((64, 64, 3), 102, np.uint8), format)
    shown = pxl.read(with_code_points(gray, 9, 16), colour="srgb")
    assert_near(shown[0, 0], np.full(3, 111, np.uint8), 2)


def several(format, **options):
    sizes = [(64, 64)] * 3 if format == "AVIF" else [(64, 64), (70, 80), (64, 96)]
    first, *rest = (Image.fromarray(picture(*size, seed)) for seed, size in enumerate(sizes))
    return saved(first, format, save_all=True, append_images=rest, **options)


@each_format
def test_frames_and_pictures_are_pages(format):
    data = several(format)
    frames = [frame.copy() for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data)))]
    assert pxl.info(data).pages == 3
    for ours, theirs in zip(pxl.read_pages(data), frames, strict=True):
        assert_near(ours, theirs)
    assert_near(pxl.read(data, page=2), frames[2])


def test_the_primary_picture_comes_first_and_a_thumbnail_is_no_page():
    pages = pxl.read_pages(several("HEIF", primary_index=1))
    assert [page.shape[:2] for page in pages] == [(70, 80), (64, 64), (64, 96)]
    assert pxl.info(saved(picture(200, 200), "HEIF", thumbnails=[64])).pages == 1


def box(kind, data):
    return struct.pack(">I", len(data) + 8) + kind + data


def boxes_in(data):
    found = {}
    while data:
        size = int.from_bytes(data[:4], "big")
        found[data[4:8]], data = data[8:size], data[size:]
    return found


def with_meta(data, change):
    """Put a changed meta box at the end of the file, so that no offset moves."""
    boxes = boxes_in(boxes_in(data)[b"meta"][4:])
    change(boxes)
    meta = bytes(4) + b"".join(box(kind, inside) for kind, inside in boxes.items())
    return data.replace(b"meta", b"free", 1) + box(b"meta", meta)


def add_item(boxes, number, kind):
    count = struct.pack(">H", boxes[b"iinf"][5] + 1)
    entry = box(b"infe", struct.pack(">B3xHH", 2, number, 0) + kind + b"\0")
    boxes[b"iinf"] = bytes(4) + count + boxes[b"iinf"][6:] + entry


def test_exif_that_also_describes_a_tone_map_as_from_ios_18(tmp_path):
    def change(boxes):
        add_item(boxes, 9, b"tmap")
        places = boxes[b"iloc"]  # The tone map borrows the data of the second of two items.
        second = places[8 + (len(places) - 8) // 2 :]
        boxes[b"iloc"] = places[:6] + b"\0\3" + places[8:] + b"\0\x09" + second[2:]
        exif, _, primary = struct.unpack(">3H", boxes_in(boxes[b"iref"][4:])[b"cdsc"])
        boxes[b"iref"] = bytes(4) + box(b"cdsc", struct.pack(">4H", exif, 2, primary, 9))
        boxes[b"iref"] += box(b"dimg", struct.pack(">3H", 9, 1, primary))

    plain = saved(picture(64, 96), "HEIF", exif=exif_of(6))
    (tmp_path / "a.heic").write_bytes(with_meta(plain, change))
    assert pxl.info(tmp_path / "a.heic").pages == 1
    command("convert", tmp_path / "a.heic", "-o", tmp_path / "a.png", "--metadata", "all")
    with Image.open(tmp_path / "a.png") as written:
        assert_same(np.asarray(written), pxl.read(plain))
        assert written.getexif()[271] == "A maker"


def test_an_avifs_further_still_pictures_are_pages():
    def change(boxes):
        """The second item shares the first one's data and properties."""
        add_item(boxes, 2, b"av01")
        places, properties = boxes[b"iloc"], boxes_in(boxes[b"iprp"])
        boxes[b"iloc"] = places[:6] + b"\0\2" + places[8:] + b"\0\2" + places[10:]
        links = properties[b"ipma"]
        links = links[:7] + b"\2" + links[8:] + b"\0\2" + links[10:]
        boxes[b"iprp"] = box(b"ipco", properties[b"ipco"]) + box(b"ipma", links)

    plain = saved(PHOTO, "AVIF", subsampling="4:4:4")
    data = with_meta(plain, change)
    assert pxl.info(data).pages == 2
    if "pillow_heif.libs" in os.environ.get("LD_LIBRARY_PATH", ""):
        with pytest.raises(pxl.DecodeError, match="install libheif-plugin-dav1d"):
            pxl.read(data)
    else:
        assert_near(pxl.read(data, page=1), pillow(plain), 2)


@each_format
def test_max_pixels(format):
    with pytest.raises(pxl.LimitError, match="max_pixels"):
        pxl.read(saved(PHOTO, format), max_pixels=6000)


@each_format
def test_every_truncation_is_named(format, tmp_path):
    data = several(format)
    for length in range(12, len(data), 37):
        with pytest.raises(pxl.DecodeError, match="truncated"):
            pxl.read(data[:length])
    (tmp_path / "whole.heic").write_bytes(data + b"and a trailer")
    command("check", tmp_path)
    start = data.index(b"mdat") + 4
    late = (start + len(data)) // 2
    (tmp_path / "late.avif").write_bytes(data[:late] + bytes(len(data) - late))
    assert json.loads(command("check", tmp_path, "--json", status=1).stdout)["failed"] == 1


@each_format
def test_changed_bytes_give_pixels_or_an_error(format):
    data = saved(CUTOUT[:64, :64], format, exif=exif_of(6))
    dice = np.random.default_rng(0)
    refused = 0
    for _ in range(150):
        changed = bytearray(data)
        changed[dice.integers(data.index(b"mdat") + 100)] = dice.integers(256)
        try:
            assert pxl.read(bytes(changed), max_pixels=1 << 20).ndim == 3
        except (pxl.DecodeError, pxl.LimitError):
            refused += 1
    assert 20 < refused < 150


@pytest.mark.parametrize(("format", "package"), [("AVIF", "libavif16"), ("HEIF", "libheif1")])
def test_a_missing_library_is_named(format, package, tmp_path):
    for name in "libavif.so.15", "libavif.so.16", "libheif.so.1":
        (tmp_path / name).touch()
    (tmp_path / "a").write_bytes(saved(PHOTO, format))
    code = "import sys, pixlane; pixlane.read(sys.argv[1])"
    assert f"install {package}" in python(code, tmp_path / "a", LD_LIBRARY_PATH=tmp_path).stderr


def test_the_newest_libraries_work_too(tmp_path):
    """Run the tests above with the libavif 1.x and the libheif that the rivals' wheels carry."""
    site = Path(PIL.__file__).parent.parent
    for name, folder in ("libavif.so.16", "pillow.libs"), ("libheif.so.1", "pillow_heif.libs"):
        found = list((site / folder).glob(name.replace(".so", "-*.so") + "*"))
        if not found:
            pytest.skip(f"{folder} has no {name}")
        (tmp_path / name).symlink_to(found[0])
    folders = f"{tmp_path}:{site}/pillow.libs:{site}/pillow_heif.libs"
    arguments = [__file__, "-k", "not newest", "--basetemp", tmp_path / "inner"]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments],
        capture_output=True,
        text=True,
        env={**os.environ, "LD_LIBRARY_PATH": folders},
    )
    assert result.returncode == 0, result.stdout
