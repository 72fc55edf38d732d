"""Files are read as they are needed, floats are not clamped in silence, and pipes can be left."""

import contextlib
import json
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import pixlane as pxl
from support import COMMAND, command, encode, picture

MEBIBYTE = 2**20


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def random_bytes(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def measured(call, *arguments, **options):
    """Return the call's result, and how many bytes the process read during it."""

    def count():
        return int(Path("/proc/self/io").read_text().split()[1])

    before = count()
    result = call(*arguments, **options)
    return result, count() - before


def test_the_first_page_of_a_stack():
    stack = tifffile.memmap("stack.tif", shape=(512, 1024, 1024), dtype="u1")
    stack[0] = random_bytes(1024, 1024)
    stack.flush()
    header, cost = measured(pxl.info, "stack.tif")
    assert header.width == 1024
    assert cost < MEBIBYTE // 8
    page, cost = measured(pxl.read, "stack.tif", mode="native")
    assert np.array_equal(page, stack[0])
    assert cost < 1.5 * MEBIBYTE


@pytest.mark.parametrize("kind", ["jpg", "png", "webp", "tif", "bmp", "ppm", "npy"])
def test_a_header_costs_little(kind):
    pxl.write(f"a.{kind}", random_bytes(1000, 1200, 3))
    header, cost = measured(pxl.info, f"a.{kind}")
    assert (header.height, header.width) == (1000, 1200)
    assert cost < os.path.getsize(f"a.{kind}") / 10


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_the_orientation_of_a_large_file(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    exif[0x010E] = "a long description " * 3000
    Image.fromarray(random_bytes(800, 1000, 3)).save("a", kind, exif=exif, quality=95)
    assert pxl.info("a").orientation == 6
    assert np.array_equal(pxl.read("a"), pxl.read(Path("a").read_bytes()))


@pytest.mark.parametrize("name", ["a.bmp", "a.ppm", "a.npy", "columns.npy", "a.tif"])
def test_a_crop_reads_its_own_rows(name):
    image = random_bytes(4000, 600, 3)
    if name == "columns.npy":
        np.save(name, np.asfortranarray(image))
    else:
        pxl.write(name, image)
    crop, cost = measured(pxl.Pipeline([pxl.Crop(2000, 100, 50, 60)]), name)
    assert np.array_equal(crop, image[2000:2050, 100:160])
    assert cost < MEBIBYTE


@pytest.mark.parametrize("kind", ["GIF", "WEBP"])
def test_the_first_frame_of_a_long_animation(kind):
    first, *rest = map(Image.fromarray, random_bytes(60, 200, 200))
    first.save("a", kind, save_all=True, append_images=rest, lossless=True, method=0)
    frame, cost = measured(pxl.read, "a", mode="gray")
    assert np.array_equal(frame, first)
    assert cost < os.path.getsize("a") / 10


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "PPM", "GIF"])
def test_a_huge_trailer_is_not_read(kind):
    data = encode(picture(), kind)
    Path("a").write_bytes(data)
    os.truncate("a", 2**40)
    image, cost = measured(pxl.read, "a")
    assert np.array_equal(image, pxl.read(data))
    assert cost < MEBIBYTE


@pytest.mark.parametrize("name", ["a.tif", "a.npy"])
@pytest.mark.parametrize("value", [1523.5, 255, 1.6, -1, np.inf])
def test_floats_far_outside_the_range_are_refused(name, value):
    image = np.full((9, 7), 0.5, "f4")
    image[8, 6] = value
    pxl.write(name, image)
    for options in ({"mode": "rgb"}, {"mode": "gray"}, {"mode": "rgba", "partial": True}):
        with pytest.raises(pxl.DecodeError, match=f"float {value}.*mode native"):
            pxl.read(name, **options)
    assert np.array_equal(pxl.read(name, mode="native"), image)
    findings = json.loads(command("check", name, "--json").stdout)["findings"]
    assert [finding["kind"] for finding in findings] == ["float"]


@pytest.mark.parametrize("name", ["a.tif", "a.npy"])
def test_overshoot_and_missing_values_still_read(name):
    pxl.write(name, np.array([[-0.5, -0.01, np.nan, 0.2, 1.02, 1.5]], "f4"))
    assert pxl.read(name, mode="gray").tolist() == [[0, 0, 0, 51, 255, 255]]


@pytest.mark.parametrize("name", ["a.tif", "planes.tif", "a.npy"])
def test_a_channel_that_is_dropped_may_hold_anything(name):
    image = np.full((5, 6, 4), [0.2, 0.2, 0.2, 900], "f4")
    if name == "planes.tif":
        tifffile.imwrite(name, image.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    else:
        pxl.write(name, image)
    assert (pxl.read(name, mode="rgb") == 51).all()
    with pytest.raises(pxl.DecodeError, match="mode native"):
        pxl.read(name, mode="rgba")


BATCH_OF_LIST = """
import pixlane as pxl
pxl.Pipeline([pxl.Flip()], threads=4).batch(open("list").read().split())
"""


def wait_until_open(process, name):
    for _ in range(1000):
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):  # The process has just closed that one.
                if link.readlink() == Path(name).resolve():
                    return
        time.sleep(0.01)
    pytest.fail(f"{name} was never opened")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize(
    "program",
    [
        [COMMAND, "flip", "@list", "-o", "out.npy", "--threads=4"],
        [COMMAND, "check", "@list", "--threads=4"],
        [sys.executable, "-c", BATCH_OF_LIST],
    ],
    ids=["run", "check", "python"],
)
def test_a_signal_ends_the_wait_for_a_writer(program, stop):
    pxl.write("a.png", picture())
    os.mkfifo("fifo.png")
    Path("list").write_text("a.png\n" * 5 + "fifo.png\n" * 3)
    process = subprocess.Popen(
        program,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_until_open(process, "fifo.png")
        time.sleep(0.1)
        process.send_signal(stop)
        assert process.wait(10) == -stop
    finally:
        process.kill()
        process.wait()


def test_a_writer_may_come_late_and_be_slow():
    data = encode(picture(), "PNG")
    os.mkfifo("fifo")

    def write():
        time.sleep(0.1)
        with open("fifo", "wb", buffering=0) as pipe:
            for part in (b"", data[:5], data[5:]):
                pipe.write(part)
                time.sleep(0.1)

    writer = threading.Thread(target=write)
    writer.start()
    assert np.array_equal(pxl.read("fifo"), pxl.read(data))
    writer.join()


def test_threads_that_are_short_of_memory_give_an_error():
    Path("in").mkdir()
    for i in range(8):
        pxl.write(f"in/{i}.png", picture(300, 400))
    run = [COMMAND, "resize", "in", "--size=100", "-o", "out/", "--overwrite", "--threads=4"]

    def status(limit):
        def cap():
            resource.setrlimit(resource.RLIMIT_STACK, (MEBIBYTE,) * 2)
            resource.setrlimit(resource.RLIMIT_AS, (limit,) * 2)

        return subprocess.run([*run, "--on-error=skip"], capture_output=True, preexec_fn=cap)

    # Find where the program just starts, and then go through the sizes at which its threads do.
    least = next(size for size in range(8, 200) if status(size * MEBIBYTE).returncode in (0, 1))
    for limit in range((least + 1) * MEBIBYTE, (least + 8) * MEBIBYTE, MEBIBYTE // 16):
        result = status(limit)
        assert result.returncode in (0, 1), result.stderr
        assert result.returncode == 1 or b"skipped" not in result.stderr
