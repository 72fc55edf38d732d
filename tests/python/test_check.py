"""`pixlane check`, and the command on folders of mixed formats."""

import json
import os
import struct
import threading

import numpy as np
import pytest
import tifffile
from PIL import Image

import pixlane as pxl
from samples import SAMPLES, exif, npy, png_chunk, tiff
from support import assert_same, command, encode, noise, picture


def write_all(folder, files):
    folder.mkdir(exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)


def findings(folder, *options, status):
    report = json.loads(command("check", ".", "--json", *options, cwd=folder, status=status).stdout)
    return report, [(entry["key"][2:], entry["kind"]) for entry in report["findings"]]


def test_sound_files_have_nothing_to_report(photos):
    folder, files = photos
    write_all(folder, {name: data for name, data in SAMPLES.items() if name != "pbm text"})
    result = command("check", folder)
    assert result.stdout.startswith(f"{len(files) + len(SAMPLES) - 1} files in ")
    assert (result.stdout.endswith(": nothing to report\n"), result.stderr) == (True, "")


def test_unusual_files_are_listed_but_are_no_failure(tmp_path):
    write_all(
        tmp_path,
        {
            "a.jpg": encode(Image.new("CMYK", (8, 8)), exif=exif(6)),
            "b.JPEG": encode(noise((8, 8), np.uint16), "PNG"),
            "c.tif": tiff(noise((8, 8), np.float32)),
            "d.jpg": encode(picture())[:-2],
            "e.png": encode(picture(), "PNG")[:-12],
            "f.gif": SAMPLES["gif"][:-1],
            "g.pgm": SAMPLES["ppm"],
        },
    )
    report, found = findings(tmp_path, status=0)
    assert found == [
        ("a.jpg", "cmyk"),
        ("a.jpg", "rotated"),
        ("b.JPEG", "misnamed"),
        ("b.JPEG", "16-bit"),
        ("c.tif", "float"),
        ("d.jpg", "irregular"),
        ("e.png", "irregular"),
        ("f.gif", "irregular"),
    ]
    assert (report["checked"], report["failed"], report["counts"]["irregular"]) == (7, 0, 3)
    assert "b.JPEG: misnamed: it is a PNG, named .JPEG\n" in command("check", tmp_path).stdout
    assert command("check", tmp_path, "--quiet").stdout == ""


@pytest.mark.parametrize("threads", [1, 4])
def test_damage_is_found_even_where_read_does_not_look(tmp_path, threads):
    jpeg, png = encode(picture()), encode(picture(), "PNG")
    webp = bytearray(SAMPLES["webp animated"])
    second = webp.rindex(b"VP8 ")
    webp[second + 18 :] = b"\xff" * (len(webp) - second - 18)
    readable = {
        "inserted.jpg": jpeg[:2000] + jpeg[1000:1400] + jpeg[2000:],
        "later frame.gif": SAMPLES["gif animated"][:-100],
        "later frame.webp": bytes(webp),
        "later page.tif": SAMPLES["tiff pages"][:-100],
        "text.png": png[:-12] + png_chunk(b"tEXt", b"a\0b")[:-1] + b"?" + png[-12:],
    }
    for data in readable.values():
        assert pxl.read(data).ndim == 3
    damaged = {
        **readable,
        "empty.bmp": b"",
        "half.webp": SAMPLES["webp"][:300],
        "page.jpg": b"<html>",
    }
    write_all(tmp_path, {**damaged, "good.jpg": jpeg, "x.jxl": b"\0\0\0\x0cJXL \r\n\x87\n"})
    (tmp_path / "y.png").symlink_to("gone")
    report, found = findings(tmp_path, "--threads", threads, status=1)
    assert found == [
        *((name, "damaged") for name in sorted(damaged)),
        ("x.jxl", "unreadable"),
        ("y.png", "unreadable"),
    ]
    assert (report["checked"], report["failed"]) == (11, 10)
    assert command("check", tmp_path, "-q", status=1).stdout.count("\n") == 10


@pytest.mark.parametrize(
    ("tag", "value", "reason"),
    [(259, 34661, "JBIG"), (259, 34712, "JPEG 2000")],
)
def test_a_later_page_that_is_unsupported_is_irregular(tmp_path, tag, value, reason):
    pages = noise((3, 8, 8))
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for page in pages:
            writer.write(page, compression="zlib")
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as file:
        file.pages[1].tags[tag].overwrite(value)
    assert_same(pxl.read(tmp_path / "a.tif", "gray"), pages[0])
    report, found = findings(tmp_path, status=0)
    assert found == [("a.tif", "irregular")]
    assert report["findings"][0]["detail"].startswith("directory 1 was not examined: ")
    assert reason in report["findings"][0]["detail"]
    if tag == 259:  # The pages after it are still examined.
        os.truncate(tmp_path / "a.tif", os.path.getsize(tmp_path / "a.tif") - 20)
        assert findings(tmp_path, status=1)[1] == [("a.tif", "damaged")]


@pytest.mark.parametrize(
    "data", [b"x,y\n1,2\n", b"BMI\n22\n", b"a" + bytes(256) + b"ustar", b"\0\0\2" + bytes(30), b""]
)
def test_what_is_no_image_is_damaged_only_if_named_as_one(tmp_path, data):
    kinds = {"a.csv": "unreadable", "b.tga": "unreadable", "c": "unreadable", "d.GIF": "damaged"}
    write_all(tmp_path, {**dict.fromkeys(kinds, data), "e.dat": encode(picture())[:900]})
    report = json.loads(command("check", *kinds, "e.dat", "--json", cwd=tmp_path, status=1).stdout)
    assert [entry["kind"] for entry in report["findings"]] == [*kinds.values(), "damaged"]


def test_a_text_pnm_that_may_be_cut_in_its_last_number(tmp_path):
    whole = b"P2 2 1 255 255 255\n"
    write_all(tmp_path, {"a.pgm": whole, "b.pgm": whole[:-2], "c.pbm": b"P1 2 1 01"})
    assert findings(tmp_path, status=0)[1] == [("b.pgm", "irregular")]


def test_what_is_said_of_depth_is_what_native_does(tmp_path):
    header = struct.pack("<2sI4xIIiiHHI20x", b"BM", 70, 66, 40, 1, 1, 1, 32, 3)
    files = {
        "a.bmp": header + struct.pack("<4I", 0x3FF, 0xFFC00, 0x3FF00000, 1023),
        "b.npy": npy(np.ones((2, 2), np.uint64)),
        "c.pgm": b"P2 1 1 4095 7\n",
    }
    write_all(tmp_path, files)
    report = json.loads(command("check", *files, "--json", cwd=tmp_path).stdout)
    assert [entry["detail"] for entry in report["findings"] if entry["kind"] == "16-bit"] == [
        "every mode scales its 10 bits to 8",
        "its integers have 64 bits, and no mode keeps more than float32 holds",
        "only mode native keeps all 12 bits",
    ]
    types = [pxl.read(data, "native").dtype for data in files.values()]
    assert types == [np.uint8, np.float32, np.uint16]


@pytest.mark.parametrize("white", [256, 1000, 4095, 65534, 65535])
def test_an_image_file_keeps_its_brightness_and_an_array_its_values(tmp_path, white):
    stored = np.array([[0, 1, white // 3, white]], np.uint16)
    (tmp_path / "a.pgm").write_bytes(b"P5 4 1 %d\n" % white + stored.astype(">u2").tobytes())
    flipped = stored[:, ::-1]
    stretched = np.floor(flipped * 65535.0 / white + 0.5).astype(np.uint16)
    for output, result in [("b.pgm", "b.pgm"), ("b.png", "b.png"), ("out/", "out/a.pgm")]:
        command("flip", "a.pgm", "-o", output, cwd=tmp_path)
        assert_same(pxl.read(tmp_path / result, "native"), stretched)
    command("flip", "a.pgm", "-o", "out/", "--format", "npy", cwd=tmp_path)
    assert_same(np.load(tmp_path / "out/a.npy"), flipped)
    command("flip", "a.pgm", "-o", "b.npy", cwd=tmp_path)
    assert_same(np.load(tmp_path / "b.npy"), flipped[None])


def test_overshoot_in_a_12_bit_tiff_stays_white(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.array([[0] * 6 + [255] * 6] * 8, np.uint8))
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as file:
        file.pages[0].tags[256].overwrite(8)
        file.pages[0].tags[258].overwrite(12)
    resized = pxl.resize(pxl.read(tmp_path / "a.tif", "native"), 32, "bicubic")
    assert resized.max() > 4095
    command("resize", "a.tif", "-o", "b.tif", "--size", 32, "--filter", "bicubic", cwd=tmp_path)
    assert pxl.info(tmp_path / "b.tif").depth == 12
    assert_same(pxl.read(tmp_path / "b.tif", "native"), resized.clip(0, 4095))


def test_a_deep_image_from_a_pipe_keeps_its_brightness(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[b"P2 1 1 4095 7\n"], daemon=True).start()
    command("flip", pipe, "-o", tmp_path / "a.png")
    assert pxl.read(tmp_path / "a.png", "native").tolist() == [[round(7 * 65535 / 4095)]]


def test_names_stay_text(tmp_path):
    names = ['a\n"b"\x1b[2J.jpg', os.fsdecode(b"caf\xe9.jpg"), "猫.jpg"]
    write_all(tmp_path, dict.fromkeys(names, b""))
    assert findings(tmp_path, status=1)[1] == [(name, "damaged") for name in names]
    lines = command("check", ".", "-q", cwd=tmp_path, status=1).stdout.splitlines()
    assert lines[0] == './a\\x0a"b"\\x1b[2J.jpg: damaged: the file is empty'
    assert len(lines) == 3


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "inputs is required"),
        (". --threads 99999", 2, "99999"),
        (". --jsno", 2, "did you mean '--json'?"),
        ("phtos/", 1, "phtos/: cannot open"),
        ("empty", 1, "there are no images in empty"),
        ("a.jpg --max-pixels 9", 1, "a.jpg: unreadable: it declares 260x400 pixels"),
    ],
)
def test_mistakes(photos, arguments, status, message):
    (photos[0] / "empty").mkdir()
    result = command("check", *arguments.split(), cwd=photos[0], status=status)
    assert message in result.stdout + result.stderr


def test_a_tree_of_every_format_is_mirrored(tmp_path):
    sources = {
        "a.webp": ("webp alpha", "a.webp"),
        "b.TIFF": ("tiff lzw", "b.TIFF"),
        "c.bmp": ("bmp", "c.bmp"),
        "d.ppm": ("ppm", "d.ppm"),
        "e.pbm": ("pbm", "e.png"),
        "f.gif": ("gif transparent", "f.png"),
        "g.gif": ("gif", "g.gif.png"),
        "g.png": ("png palette", "g.png"),
        "h.npy": ("npy", "h.npy"),
    }
    write_all(tmp_path / "in", {name: SAMPLES[sample] for name, (sample, _) in sources.items()})
    command("resize", "in", "-o", "out", "--size", 20, cwd=tmp_path)
    assert sorted(os.listdir(tmp_path / "out")) == [result for _, result in sources.values()]
    for sample, result in sources.values():
        expected = pxl.resize(pxl.read(SAMPLES[sample], "native"), 20)
        assert_same(pxl.read(tmp_path / "out" / result, "native"), expected)
    command("flip", "in/c.bmp", "-o", "tifs/", "--format", "tif", cwd=tmp_path)
    assert pxl.info(tmp_path / "tifs/c.tif").format == "tiff"
    again = command("flip", "in/h.npy", "-o", "in/h.npy", "--overwrite", cwd=tmp_path, status=1)
    assert "never replaced" in again.stderr


def test_a_folders_arrays_count_only_if_they_are_images(tmp_path):
    gray = noise((8, 3))
    write_all(
        tmp_path,
        {"a.npy": npy(gray), "labels.npy": npy(np.arange(5)), "tensor.npy": npy(noise((3, 8, 8)))},
    )
    # The result, (1, 8, 3), has the shape of an image.
    for _ in range(2):
        command("flip", tmp_path, "-o", tmp_path / "out.npy", "--mode", "gray", "--overwrite")
        assert_same(np.load(tmp_path / "out.npy"), gray[None, :, ::-1])
    (tmp_path / "cut.npy").write_bytes(npy(gray)[:50])
    assert findings(tmp_path, status=1)[1] == [("cut.npy", "damaged")]
