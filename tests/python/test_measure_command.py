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
    lines = command("sharpness", *inputs, cwd=tmp_path).stdout.splitlines()
    scores, names = zip(*(line.split("\t") for line in lines), strict=True)
    assert [name.removeprefix("./") for name in names] == list(blurred)
    expected = [pxl.sharpness(image) for image in blurred.values()]
    assert [float(score) for score in scores] == pytest.approx(expected, rel=1e-5)


def test_a_ranking_as_json_lists_bad_files_apart(blurred, tmp_path, device_or_cpu):
    (tmp_path / "empty.png").touch()
    options = ["--method", "robust", "--json", "--on-error", "skip", "--device", device_or_cpu]
    report = json.loads(command("sharpness", tmp_path, *options, status=1).stdout)
    scores = {str(tmp_path / name): pxl.sharpness(each, "robust") for name, each in blurred.items()}
    assert report["ranking"] == [
        {"key": key, "score": scores[key]} for key in sorted(scores, key=scores.get, reverse=True)
    ]
    assert [error["key"] for error in report["errors"]] == [str(tmp_path / "empty.png")]


def test_a_name_cannot_forge_a_line_of_the_ranking(tmp_path):
    pxl.write(tmp_path / "a\n9\tb.png", picture())
    assert len(command("sharpness", tmp_path).stdout.splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sharpness", "--grid", "2x2"], "add -o"),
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
