"""The bundle of `make gpu-check` runs from its archive alone."""

import os
import re
import subprocess
import sys

import pytest

from support import ROOT, fake_cuda

PYTHON = ROOT / "build/gpu-check/venv/bin/python"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    built = subprocess.run(
        [sys.executable, ROOT / "tools/make_gpu_check.py"], capture_output=True, text=True
    )
    if "set PYTHON312" in built.stderr:
        pytest.skip(built.stderr)
    assert built.returncode == 0, built.stdout[-3000:] + built.stderr[-3000:]
    folder = tmp_path_factory.mktemp("bundle")
    subprocess.run(["tar", "xf", ROOT / "build/pixlane-gpu-check.tar.gz"], cwd=folder, check=True)
    return folder / "pixlane-gpu-check"


def check(bundle, folder, *arguments, **environment):
    result = subprocess.run(
        [PYTHON, bundle / "check.py", folder, *arguments],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
    )
    return result.returncode, (folder / "report.md").read_text()


def test_the_codecs_are_inside(bundle):
    for binary in [*bundle.glob("bin/*"), *bundle.glob("pixlane/*.so")]:
        found = subprocess.run(["ldd", binary], capture_output=True, text=True).stdout
        for library in ("libjpeg", "libpng16", "libtiff", "libwebp", "liblcms2", "libfmt"):
            assert re.search(f"{library}.so.* => {bundle}/", found), found
        # What those need in turn must be there too.
        outside = set(re.findall(rf"(\S+)\.so\S* => (?!{bundle}/)", found))
        assert outside <= {"libc", "libm", "libstdc++", "libgcc_s", "libdl", "libpthread"}


def test_it_passes_on_opencl(bundle, tmp_path):
    # `make test` runs the whole conformance suite. One test shows that the bundle can run it.
    arguments = ("--seconds", "3000", "--tests", "ResultsLiveWhereTheInputDid")
    status, report = check(bundle, tmp_path, *arguments)
    assert status == 0, report
    for part in (
        "opencl: the main job | passed",
        "opencl: the command | passed",
        "JPEG files to tensors, 4 threads | 40,000 a second |",
        "JPEG of 10 MP to pixels, PIXLANE_DECODE=device |",
        "1080p: resize, bicubic | 25% |",
        "double buffering",
    ):
        assert part in report
    assert re.search(r"opencl: conformance.* \| passed", report)
    steps = ("the main job", "benchmarks", "every operator")
    places = [report.index(f"opencl: {step} |") for step in steps]
    assert places == sorted(places)
    assert len(list(tmp_path.iterdir())) <= 4


def test_steps_and_rows_can_be_chosen(bundle, tmp_path):
    arguments = ("--steps", "main", "--backend", "opencl", "--rows", "4 threads$")
    status, report = check(bundle, tmp_path, *arguments, "--data", tmp_path, **fake_cuda())
    assert status == 0, report
    assert re.findall(r"\| (.*) \| passed", report) == ["opencl: the main job"]
    assert re.findall(r"\| (JPEG.*?) \|.*exact, on 2 made files", report) == [
        "JPEG files to tensors, 4 threads"
    ]


def test_running_out_of_time_is_a_failure(bundle, tmp_path):
    status, report = check(bundle, tmp_path, "--seconds", "0", **fake_cuda())
    assert status == 1
    assert re.search(r"cuda: conformance.* \| OUT OF TIME", report)
