"""The public format files, against the pixels that expected.tsv gives for them."""

import csv
import hashlib
import io
import json

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

import pixlane as pxl
from support import assert_same, command, shared

REFUSED = {"jpeg/mozjpeg_testorig12.jpg": "12-bit JPEG"}
COLOURS = {
    "minisblack": "gray",
    "miniswhite": "gray",
    "minisblack+premultiplied": "gray+alpha",
    "rgb+premultiplied": "rgba",
    "rgb+alpha": "rgba",
    "separated": "cmyk",
    "palette+transparent": "palette",
}


@pytest.fixture(scope="module")
def rows():
    with open(shared("formats/expected.tsv")) as table:
        return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


def scaled(values, white):
    return np.floor(values.astype(float) * 255 / white + 0.5).astype(np.uint8)


def as_its_note_says(path, row):
    """Work out the pixels of a file that has no hash."""
    data, note = path.read_bytes(), row["note"]
    height, width, channels = (int(row[key]) for key in ("height", "width", "channels"))
    if "BMP Suite" in note:
        start = int.from_bytes(data[10:14], "little")
        words = np.frombuffer(data, "<u2", offset=start).reshape(height, -1)[::-1, :width]
        fields = (11, 31), (5, 63), (0, 31)
        if row["depth"] == "5":
            fields = (10, 31), (5, 31), (0, 31)
        return np.dstack([scaled(words >> shift & white, white) for shift, white in fields])
    if "maxval" in note:
        white = int(path.stem.partition("maxval")[2])
        values = np.frombuffer(
            data[-height * width * channels * (1 + (white > 255)) :], ">u2" if white > 255 else "u1"
        )
        return scaled(values.reshape(height, width, channels), white)
    if "keep float" in note or "4095" in note:
        assert row["native_sha256"] != "-"  # Which vouches for these samples.
        stored = np.atleast_3d(pxl.read(path, "native"))
        return scaled(stored, 4095) if "4095" in note else scaled(stored.clip(0, 1), 1)
    if row["colour"] == "minisblack+premultiplied":
        gray, alpha = tifffile.imread(path).astype(int)
        return np.where(alpha, np.minimum(255 * gray // np.maximum(alpha, 1), 255), 0)[..., None]
    assert row["pillow"] == "exact", path  # CMYK, and other premultiplied colour.
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def test_pixels(rows, capfd):
    right = 0
    for row in rows:
        path = shared("formats") / row["path"]
        if row["path"] in REFUSED:
            with pytest.raises(pxl.DecodeError, match=f"{path.name}: {REFUSED[row['path']]}"):
                pxl.read(path)
            continue
        stored = pxl.read(path, "native")
        assert stored.shape[:2] == (int(row["height"]), int(row["width"])), path
        signed = row["depth"] == "16i"
        if row["native_sha256"] != "-":
            samples = stored.astype("<i2") if signed else stored
            assert hashlib.sha256(samples).hexdigest() == row["native_sha256"], path
        right += 1
        if signed:
            assert (stored.min(), stored.max()) == (-5000, 4998)
            with pytest.raises(pxl.DecodeError, match="signed samples have no 8-bit form"):
                pxl.read(path)
            continue
        image = pxl.read(path)
        if row["rgb8_sha256"] == "-":
            assert (image == as_its_note_says(path, row)).all(), path
        else:
            assert hashlib.sha256(image).hexdigest() == row["rgb8_sha256"], path
        assert np.array_equal(pxl.read(path, "gray"), pxl.grayscale(image)), path
        assert np.array_equal(pxl.read(path, "rgba", partial=True)[..., :3], image), path
    assert (right, len(rows)) == (321 - len(REFUSED), 321)
    assert capfd.readouterr() == ("", "")


def test_headers(rows):
    for row in rows:
        if row["path"] in REFUSED:
            continue
        path = shared("formats") / row["path"]
        header = pxl.info(path)
        assert header.format == path.parent.name
        for key in ("height", "width", "channels"):
            assert getattr(header, key) == int(row[key]), path
        assert header.depth == max(map(int, row["depth"].rstrip("fi").split("/"))), path
        # That file names its components R, G and B, and every decoder reads it so.
        if path.stem != "zune_weird_sampling_2":
            colour = row["colour"].removesuffix("+tRNS")
            assert header.colour == COLOURS.get(colour, colour), path


def test_transparency():
    folder = shared("formats")
    for path in sorted(
        path for kind in ("png", "gif", "webp", "bmp") for path in folder.glob(f"{kind}/*")
    ):
        header = pxl.info(path)
        if path.name in (
            "pal4rle.bmp",
            "rgb32bf.bmp",
        ):  # Pillow misreads one and refuses the other.
            continue
        # Pillow compares a transparent colour before scaling it, so it is right only at 8 bits.
        if header.depth == 8 or header.colour == "palette":
            with Image.open(path) as image:
                assert_same(pxl.read(path, "rgba", orient=False), image.convert("RGBA"))
        elif header.depth == 16 and header.colour == "rgba":
            stored = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., [2, 1, 0, 3]]
            assert_same(pxl.read(path, "native"), stored)
            assert_same(pxl.read(path, "rgba"), (stored >> 8).astype(np.uint8))


def test_check_finds_none_of_them_damaged(rows):
    folder = shared("formats")
    report = json.loads(command("check", folder, "--json", status=1).stdout)

    def found(kind):
        keys = (entry["key"] for entry in report["findings"] if entry["kind"] == kind)
        return {key.removeprefix(f"{folder}/") for key in keys}

    assert report["checked"] == len(rows)
    assert found("damaged") == found("misnamed") == set()
    assert found("unreadable") == set(REFUSED)
    assert found("rotated") == {row["path"] for row in rows if "orientation" in row["note"]}
    assert found("cmyk") == {row["path"] for row in rows if "(255-K)" in row["note"]}
    assert found("float") == {row["path"] for row in rows if row["depth"] == "32f"}
    deep = {row["path"] for row in rows if row["depth"] in ("10", "12", "16", "16i")}
    assert found("16-bit") == deep - set(REFUSED)
