"""The command on devices: `--device`, `--trace` and `pixlane devices`."""

import itertools
import json
import os

import numpy as np
import pytest

import pixlane as pxl
from support import assert_same, command, encode, fake_cuda, picture, shared


def spans_of(trace):
    events = json.loads(trace.read_text())["traceEvents"]
    lanes = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    return [{**event, "lane": lanes[event["tid"]]} for event in events if event["ph"] == "X"]


@pytest.mark.parametrize("preset", ["imagenet-eval", "imagenet-train"])
def test_the_main_job_gives_the_cpus_bytes(device, preset, tmp_path):
    for name in ("cpu", device):
        command(
            "run", preset, shared("imagenet"), "-o", tmp_path / name / "t.npy", "--device", name
        )
    for file in ("t.npy", "t.jsonl"):
        assert (tmp_path / device / file).read_bytes() == (tmp_path / "cpu" / file).read_bytes()


def test_a_folder_with_a_bad_file(device, photos, tmp_path):
    folder, files = photos
    files[1].write_bytes(files[1].read_bytes()[:2000])
    options = ["--size", 40, "--format", "png", "--on-error", "skip", "--device", device]
    assert "b.JPG" in command("resize", folder, "-o", tmp_path / "out", *options, status=1).stderr
    assert len(list((tmp_path / "out").rglob("*.png"))) == 4
    assert_same(pxl.read(tmp_path / "out/e.png"), pxl.resize(pxl.read(files[4]), 40))


def test_more_files_than_one_group_takes(device, tmp_path):
    for seed in range(7):
        (tmp_path / f"{seed}.png").write_bytes(encode(picture(9, 9, seed), "PNG"))
    (tmp_path / "list").write_text("".join(f"{i % 7}.png\n" for i in range(2100)))
    for name in ("cpu", device):
        command(
            "random-horizontal-flip", "@list", "-o", f"{name}.npy", "--device", name, cwd=tmp_path
        )
    assert_same(np.load(tmp_path / f"{device}.npy"), np.load(tmp_path / "cpu.npy"))


def test_the_trace_has_every_step_in_order(device, photos, tmp_path, monkeypatch):
    monkeypatch.setenv("PIXLANE_DECODE", "cpu")
    folder, files = photos
    trace = tmp_path / "trace.json"
    command(
        "run",
        "imagenet-eval",
        folder,
        "-o",
        tmp_path / "t.npy",
        "--device",
        device,
        "--trace",
        trace,
    )
    spans = spans_of(trace)
    for name in ("decode", "write"):
        assert sorted(s["args"]["detail"] for s in spans if s["name"] == name) == list(
            map(str, files)
        )
    work = sorted(
        (s for s in spans if s["lane"].startswith(device)), key=lambda s: s["ts"] + s["dur"]
    )
    assert [(s["lane"].split()[1], s["name"]) for s in work] == [
        ("upload", "upload"),
        ("compute", "resample_across"),
        ("compute", "resample_down"),
        ("download", "download"),
    ]
    assert all(a["ts"] <= b["ts"] for a, b in itertools.pairwise(work))


def test_a_trace_of_the_cpu(photos, tmp_path):
    folder, files = photos
    command("flip", folder, "-o", tmp_path / "out", "--trace", tmp_path / "trace.json")
    names = sorted(span["name"] for span in spans_of(tmp_path / "trace.json"))
    assert names == ["decode and steps"] * len(files) + ["write"] * len(files)


def test_every_operator_is_checked(device):
    report = json.loads(command("devices", "--check", "--device", device, "--json").stdout)
    (checks,) = [entry["checks"] for entry in report["devices"]]
    assert {name for name, *_, serves_alone in pxl._core.operators() if serves_alone} < {
        check["name"] for check in checks
    }
    assert all(check["cases"] > 0 and check["failure"] is None for check in checks)


def test_the_check_catches_wrong_bytes():
    environment = {**os.environ, **fake_cuda(), "FAKE_CUDA_SKIPS": "gray"}
    result = command("devices", "--check", "--device", "cuda", env=environment, status=1)
    rows = {line.split()[0]: line for line in result.stdout.splitlines()}
    assert "FAILED: different bytes" in rows["grayscale"]
    assert "same bytes as the CPU" in rows["flip"]


def test_the_list_gives_limits_and_reasons(tmp_path):
    environment = {**os.environ, **fake_cuda(), "OCL_ICD_VENDORS": str(tmp_path)}
    text = command("devices", env=environment).stdout
    for part in ("cuda:1", "Fake GPU", "1.0 GiB of memory", "48 KiB of local", "pocl-opencl-icd"):
        assert part in text
    report = json.loads(command("devices", "--json", env=environment).stdout)
    assert [entry["name"] for entry in report["devices"]] == ["cpu", "cuda:0", "cuda:1"]
    assert list(report["unavailable"]) == ["opencl"]
