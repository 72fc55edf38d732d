"""The forms of the command that only the measures have."""

import json

import numpy as np
import pytest

import pixlane as pxl
from support import assert_same, command, picture


@pytest.fixture
def blurred(tmp_path):
    """Files that get softer in the order b, c, a. The softest is 16-bit."""
    soft = pxl.gaussian_blur(picture(), 3)
    images = {"b.png": picture(), "c.png": pxl.gaussian_blur(picture(), 1), "a.png": soft}
    for name, image in images.items():
        pxl.write(tmp_path / name, image.astype(np.uint16) * 257 if image is soft else image)
    return images


@pytest.mark.parametrize("inputs", [["."], ["a.png", "b.png", "c.png"], [".", "--memory", "64M"]])
def test_sharpness_prints_a_ranking(inputs, blurred, tmp_path):
    lines = command("sharpness", *inputs, "--mode=rgb", cwd=tmp_path).stdout.splitlines()
    scores, names = zip(*(line.split("\t") for line in lines), strict=True)
    assert [name.removeprefix("./") for name in names] == list(blurred)
    expected = [pxl.sharpness(image) for image in blurred.values()]
    assert [float(score) for score in scores] == pytest.approx(expected, rel=1e-5)


def test_a_ranking_as_json_lists_bad_files_apart(blurred, tmp_path, device_or_cpu):
    (tmp_path / "empty.png").touch()
    options = ["--method", "robust", "--json", "--on-error", "skip", "--device", device_or_cpu]
    report = json.loads(command("sharpness", tmp_path, *options, status=1).stdout)
    files = [tmp_path / name for name in blurred]
    scores = {str(file): pxl.sharpness(pxl.read(file, "native"), "robust") for file in files}
    assert report["ranking"] == [
        {"key": key, "score": scores[key]} for key in sorted(scores, key=scores.get, reverse=True)
    ]
    assert [error["key"] for error in report["errors"]] == [str(tmp_path / "empty.png")]


def test_measures_keep_every_bit_and_warn_of_mixed_depths(blurred, tmp_path):
    assert "different depths" in command("sharpness", tmp_path).stderr
    assert not command("sharpness", tmp_path, "--method=robust").stderr
    for name, image in blurred.items():
        pxl.write(tmp_path / name, image[..., 0].astype(np.uint16))
    pxl.Pipeline([pxl.Median(3), pxl.Sharpness()]).save(tmp_path / "r.json")
    result = command("run", tmp_path / "r.json", tmp_path)
    best = pxl.sharpness(pxl.median(blurred["b.png"][..., 0], 3))
    assert (float(result.stdout.split()[0]), result.stderr) == (pytest.approx(best, rel=1e-5), "")
    report = command("histogram", tmp_path, "-o", tmp_path / "h.npy", "--json").stdout
    assert json.loads(report)["shape"] == [3, 65536]
    report = command("sharpness", tmp_path, "-o", tmp_path / "s.npy", "--json").stdout
    assert json.loads(report)["shape"] == [3]


@pytest.mark.parametrize("heads", [np.int8(-1), np.int16(256), np.int64(256), np.uint64(2**63)])
def test_lists_and_integer_heads_are_scanned(tmp_path, heads):
    assert pxl.scan([1, 2, 3], [0, 0, 1]).tolist() == [1, 3, 3]
    np.save(tmp_path / "v.npy", [1, 2, 3])
    np.save(tmp_path / "h.npy", np.array([0, 0, heads], heads.dtype))
    command("scan", "v.npy", "--heads", "h.npy", "-o", "s.npy", cwd=tmp_path)
    assert np.load(tmp_path / "s.npy").tolist() == [1, 3, 3]


def test_a_name_cannot_forge_a_line_of_the_ranking(tmp_path):
    pxl.write(tmp_path / "a\n9\tb.png", picture())
    assert len(command("sharpness", tmp_path).stdout.splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sharpness", "--grid", "2x2"], "add --output"),
        (["histogram", "-o", "x.png"], "write a .npy file"),
        (["integral"], "--output is required"),
        (["scan", "-o", "x/", "--heads", "h.npy"], "takes one .npy file and writes another"),
    ],
)
def test_wrong_usage(arguments, message, blurred, tmp_path):
    assert message in command(*arguments, "a.png", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32])
def test_scan_of_a_vector(dtype, tmp_path):
    values = np.arange(1, 7, dtype=dtype)
    np.save(tmp_path / "values.npy", values)
    np.save(tmp_path / "heads.npy", values == 4)
    command("scan", "values.npy", "-o", "a.npy", cwd=tmp_path)
    assert_same(np.load(tmp_path / "a.npy"), values.cumsum(dtype=dtype))
    command(
        "scan", "values.npy", "--heads", "heads.npy", "--exclusive", "-o", "b.npy", cwd=tmp_path
    )
    assert_same(np.load(tmp_path / "b.npy"), np.array([0, 1, 3, 0, 4, 9], dtype))
    for taken in ("values.npy", "heads.npy"):
        arguments = ["values.npy", "--heads", "heads.npy", "-o", taken, "--overwrite"]
        assert "never replaced" in command("scan", *arguments, cwd=tmp_path, status=1).stderr
