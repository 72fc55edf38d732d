"""What the Python tests share."""

import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st
from PIL import Image

import pixlane as pxl

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("PIXLANE_BUILD", ROOT / "build/release"))
COMMAND = BUILD / "pixlane"
TESTS = BUILD / "tests"
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)

sides = st.one_of(st.integers(1, 8), st.integers(1, 70), st.integers(1, 400))
sizes = st.tuples(sides, sides)


def shared(name):
    """Return a path in the shared test data, which is not part of the project, or skip."""
    path = Path(os.environ.get("PIXLANE_TEST_DATA", ROOT.parent / "shared/data")) / name
    if not path.exists():
        pytest.skip(f"the shared test data has no {name}; PIXLANE_TEST_DATA says where it is")
    return path


def examples_in(page, language):
    """Return the code blocks of a page of the manual."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def noise(shape, dtype=np.uint8, seed=0):
    values = np.random.default_rng(seed).random(shape)
    if seed % 4 == 3:  # Black and white drives filters to their limits.
        values = values.round()
    return (values * (1 if dtype == np.float32 else np.iinfo(dtype).max)).astype(dtype)


@st.composite
def images(draw, dtype=np.uint8, channels=(0, 1, 2, 3, 4)):
    """Noise of any size. 0 channels means no channel axis."""
    count = draw(st.sampled_from(channels))
    return noise(draw(sizes) + ((count,) if count else ()), dtype, draw(st.integers(0, 999)))


def picture(height=96, width=128, seed=0):
    """Something smooth with detail, which compresses like a photograph."""
    coarse = Image.fromarray(noise((height // 8 + 1, width // 8 + 1, 3), seed=4 * seed))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))
    return smooth // 8 * 7 + noise((height, width, 3), seed=4 * seed) // 8


def to_pillow(array):
    return Image.fromarray(array[..., 0] if array.ndim == 3 and array.shape[2] == 1 else array)


def with_alpha(step, image):
    """Return the step's result for an array whose last channel is alpha, whatever its type."""
    return pxl.Pipeline([pxl.Resize(image.shape[:2], alpha=True), step])(image)


def encode(image, format="JPEG", **options):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else to_pillow(image)).save(file, format, **options)
    return file.getvalue()


def write_textures(folder):
    """Write three class folders, of six PNG files with one coarseness each. Return them sorted."""
    files = []
    for name, grain in (("coarse", 12), ("fine", 1), ("medium", 3)):
        (folder / name).mkdir(parents=True)
        for number in range(6):
            cells = Image.fromarray(noise((48 // grain, 48 // grain, 3), seed=4 * len(files)))
            files.append(folder / name / f"{number}.png")
            cells.resize((48, 48), Image.Resampling.BICUBIC).save(files[-1])
    return files


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, np.asarray(expected), strict=True)


def command(*arguments, status=0, **options):
    """Run the native command, and check its exit status."""
    result = subprocess.run(
        [COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="surrogateescape",
        timeout=900,
        **options,
    )
    assert result.returncode == status, result.stderr
    return result


def index_of(array):
    return [json.loads(line) for line in array.with_suffix(".jsonl").read_text().split("\n")[:-1]]


def contents(folder):
    """Return the bytes of every file in and below a folder, by its path from there."""
    files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def python(code, *arguments, **environment):
    """Run code in a new interpreter, and return the finished process."""
    return subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=900,
        env={**os.environ, **environment},
    )


def assert_ran(output, may_skip):
    """Check that an inner run of pytest passed some tests, and that each skip has this reason."""
    summary = output.splitlines()[-1]
    assert re.search(r"\b[1-9]\d* passed", summary), output
    skipped = re.search(r"(\d+) skipped", summary)
    excused = re.findall(rf"^SKIPPED \[(\d+)\] .*{re.escape(may_skip)}", output, re.MULTILINE)
    assert sum(map(int, excused)) == (int(skipped[1]) if skipped else 0), output


def pillow12():
    """Return the environment in which Python imports Pillow 12, or skip."""
    folder = Path(sys.prefix) / "pillow12"
    if not folder.exists():
        pytest.skip("Pillow 12 is not installed; `make test` installs it")
    return {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}


def fake_cuda():
    """Return the environment in which "cuda" is the test device, or skip."""
    if not (TESTS / "fake_cuda/libcuda.so.1").exists():
        pytest.skip("the test device was not built, for want of NVIDIA's headers")
    return {"LD_LIBRARY_PATH": str(TESTS / "fake_cuda")}
