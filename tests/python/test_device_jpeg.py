"""Decoding JPEG on a device: through batches, the loader and the command."""

import ctypes
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pixlane as pxl
from support import COMMAND, TESTS, assert_same, command, encode, picture, shared


@pytest.fixture(autouse=True)
def _on_the_device(monkeypatch, tmp_path):
    monkeypatch.setenv("PIXLANE_DECODE", "device")
    monkeypatch.chdir(tmp_path)


def broken(file):
    """Return a JPEG whose headers and end marker are sound, but whose scan is too short."""
    return file[: len(file) // 2] + b"\xff\xd9"


def unsettled(side=400):
    """Return a sound JPEG whose blocks have no early ends, by which a device would find them."""
    noise = np.random.default_rng(0).integers(0, 2, (side, side), np.uint8) * 255
    return encode(noise, quality=100, optimize=True)


def write_files(count):
    """Write files of many sizes and kinds, all of which a device decodes."""
    os.mkdir("in")
    for seed in range(count):
        image = Image.fromarray(picture(230 + 9 * seed, 400 - 5 * seed, seed))
        exif = Image.Exif()
        exif[274] = 1 + seed % 8
        options = {"subsampling": seed % 3, "restart_marker_rows": seed % 2, "exif": exif}
        (image.convert("L") if seed % 5 == 4 else image).save(f"in/{seed:02}.jpg", **options)
    return [f"in/{seed:02}.jpg" for seed in range(count)]


def spans_of(pipe, inputs, **options):
    report = pxl.run(pipe, inputs, "t.npy", overwrite=True, trace="trace.json", **options)
    with open("trace.json") as file:
        return report, [span for span in json.load(file)["traceEvents"] if span["ph"] == "X"]


def assert_same_batch(ours, expected):
    assert [(i, str(error)) for i, _, error in ours.errors] == [
        (i, str(error)) for i, _, error in expected.errors
    ]
    for image, wanted in zip(ours.images, expected.images, strict=True):
        assert_same(pxl.to_numpy(image), wanted)


@pytest.mark.parametrize(
    ("folder", "on_device"), [("imagenet", 64), ("cameras", 4), ("photos", 2), ("formats", 28)]
)
def test_the_shared_files_give_the_cpus_bytes(device, folder, on_device):
    files = sorted(f for f in shared(folder).rglob("*") if f.suffix.lower() in (".jpg", ".jpeg"))
    ours, expected = (
        pxl.Pipeline([pxl.Decode()], device=name).batch(files, "skip") for name in (device, "cpu")
    )
    assert_same_batch(ours, expected)
    corner = pxl.Pipeline([pxl.Decode(), pxl.CenterCrop(1)], device=device)
    assert pxl.run(corner, files, "t.npy", "skip").decoded_on_device == on_device


@pytest.mark.parametrize("side", ["cpu", "device", ""])
@pytest.mark.parametrize("preset", ["clip", "imagenet-train"])
def test_the_bytes_do_not_depend_on_the_side(device, side, preset, monkeypatch):
    monkeypatch.setenv("PIXLANE_DECODE", side)
    write_files(20)
    Image.fromarray(picture(300, 300)).save("in/progressive.jpg", progressive=True)
    pxl.write("in/other.png", picture(300, 300))
    command("run", preset, "in", "-o", "cpu.npy")
    run = command("run", preset, "in", "-o", "device.npy", "--device", device, "--json")
    assert_same(np.load("device.npy"), np.load("cpu.npy"))
    summary = json.loads(run.stdout)
    assert summary["decoded_on_device"] + summary["decoded_on_cpu"] == 22
    if side:
        assert summary["decoded_on_device"] == {"cpu": 0, "device": 20}[side]


def test_by_default_both_sides_decode_unless_they_are_one_processor(device, monkeypatch):
    monkeypatch.delenv("PIXLANE_DECODE")
    os.mkdir("in")
    for seed in range(40):
        pxl.write(f"in/{seed}.jpg", picture(300, 300, seed))
    run = command("run", "vit", "in", "-o", "t.npy", "--device", device, "--json", "--threads", 2)
    summary = json.loads(run.stdout)
    (info,) = (each for each in pxl.devices() if each == device)
    assert (summary["decoded_on_device"] == 0) == ("Portable Computing" in info.driver)
    assert summary["decoded_on_cpu"] > 0


def test_a_side_that_does_not_exist_is_named(device, monkeypatch):
    monkeypatch.setenv("PIXLANE_DECODE", "gpu")
    with pytest.raises(pxl.InvalidArgument, match="PIXLANE_DECODE is 'gpu'; it must be cpu or"):
        pxl.Pipeline([], device=device).batch([encode(picture())], "skip")


def test_the_launches_do_not_grow_with_the_files(device):
    files = write_files(30)
    pipe = pxl.Pipeline([pxl.Resize((20, 20))], device=device)
    for count in 5, 30:
        report, spans = spans_of(pipe, files[:count])
        assert (report.decoded_on_device, report.decoded_on_cpu) == (count, 0)
        launches = [span["name"] for span in spans if span["name"].startswith("jpeg_")]
        assert len(launches) == len(set(launches)) == 8


def test_a_damaged_file_goes_to_the_cpu_alone(device):
    sound = encode(picture(300, 400))
    sources = [sound, broken(sound), sound[:999], sound, broken(sound)]
    ours, expected = (pxl.Pipeline.preset("vit", device=name) for name in (device, "cpu"))
    for policy in "skip", "mark":
        assert_same_batch(ours.batch(sources, policy), expected.batch(sources, policy))
    # The host meets the third file's fault before the device reports the second's.
    with pytest.raises(pxl.DecodeError, match="source 1"):
        ours.batch(sources)
    with pytest.raises(pxl.DecodeError):
        ours(sources[1])
    salvage = [pxl.Decode(partial=True)]
    salvaged = pxl.Pipeline(salvage, device=device)(sources[1])
    assert_same(pxl.to_numpy(salvaged), pxl.Pipeline(salvage)(sources[1]))


def test_a_file_that_never_settles_goes_to_the_cpu_and_the_trace_says_so(device):
    files = write_files(3)
    Path("in/noise.jpg").write_bytes(unsettled())
    with open("in/short.jpg", "wb") as file:
        file.write(broken(encode(picture())))
    steps = [pxl.Resize((20, 20))]
    report, spans = spans_of(pxl.Pipeline(steps, device=device), "in", on_error="skip")
    assert_same(np.load("t.npy"), pxl.Pipeline(steps).batch([*files, "in/noise.jpg"]).images)
    assert (report.decoded_on_device, report.decoded_on_cpu, report.failed) == (3, 1, 1)
    details = [span["args"]["detail"] for span in spans if span["name"] in ("sent back", "decoded")]
    assert sorted(details) == ["3 files on the device, 1 on the CPU", "refused", "unsettled"]


def test_files_that_are_sent_back_keep_their_room_among_results_of_many_sizes(device):
    sources = [encode(picture(300, 300)), unsettled(), encode(picture(90, 70)), unsettled(440)]
    ours, expected = (pxl.Pipeline([pxl.Decode()], device=name) for name in (device, "cpu"))
    assert_same_batch(ours.batch(sources), expected.batch(sources))


def test_files_that_are_sent_back_share_a_chunk(device):
    files = [Path(f"{number}.jpg") for number in range(6)]
    for file in files:
        file.write_bytes(unsettled())
    report, spans = spans_of(pxl.Pipeline([pxl.Resize((20, 20))], device=device), files)
    assert report.decoded_on_cpu == 6
    assert sum(span["name"] == "submit" for span in spans) == 2


def test_a_pipe_is_read_only_once(device):
    file = broken(encode(picture()))
    arguments = [COMMAND, "convert", "/dev/stdin", "-o", "a.png", "--partial", "--device", device]
    subprocess.run(arguments, input=file, check=True, timeout=600)
    assert_same(pxl.read("a.png"), pxl.read(file, partial=True))


def test_the_loaders_cache_spares_later_epochs_the_files(device):
    files = write_files(9)
    with open(files[2], "wb") as file:
        file.write(broken(encode(picture(300, 300))))
    Image.fromarray(picture(300, 300)).save(files[3], progressive=True)

    def loader_on(name, **options):
        pipe = pxl.Pipeline.preset("imagenet-train", device=name, seed=1)
        return pxl.Loader(files, pipe, 4, shuffle=True, on_error="mark", prefetch=0, **options)

    def epoch_of(loader, epoch):
        loader.set_epoch(epoch)
        return np.concatenate([pxl.to_numpy(batch.images) for batch in loader])

    expected = [epoch_of(loader_on("cpu"), epoch) for epoch in (0, 1)]
    sizes = [os.path.getsize(file) for file in files]
    whole = loader_on(device, device_cache_bytes=sum(sizes))
    half = loader_on(device, device_cache_bytes=sum(sizes) // 2)
    for loader in whole, half:
        assert_same(epoch_of(loader, 0), expected[0])
    assert_same(epoch_of(half, 1), expected[1])
    for file in files[:2] + files[4:]:
        os.remove(file)
    assert_same(epoch_of(whole, 1), expected[1])
    assert 2 < np.count_nonzero(epoch_of(half, 1).any(axis=(1, 2, 3))) < 8


def test_that_cache_needs_a_device():
    with pytest.raises(pxl.InvalidArgument, match="needs a pipeline with a device"):
        pxl.Loader(write_files(1), pxl.Pipeline([]), device_cache_bytes=1e6)


def test_the_cpu_decodes_what_the_device_has_no_room_to(device):
    if "Fake" not in next(each for each in pxl.devices() if each == device).model:
        pytest.skip("only the stand-in for CUDA can be made short of memory")
    stand_in = ctypes.CDLL(str(TESTS / "fake_cuda/libcuda.so.1"))
    pxl.write("a.jpg", picture(1000, 1000), subsampling="4:4:4")
    pipe = pxl.Pipeline([pxl.Resize(10)], device=device)
    pxl.release_memory(device)
    stand_in.fake_cuda_leave_memory(ctypes.c_int64(8 << 20))
    try:
        assert pxl.run(pipe, "a.jpg", "b.png").decoded_on_cpu == 1
    finally:
        stand_in.fake_cuda_leave_memory(ctypes.c_int64(1 << 30))
    assert_same(pxl.read("b.png"), pxl.resize(pxl.read("a.jpg"), 10))
