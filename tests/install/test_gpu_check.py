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
        "1080p: resize, bicubic | 25% |",
        "double buffering",
    ):
        assert part in report
    assert re.search(r"opencl: conformance.* \| passed", report)


def test_running_out_of_time_is_a_failure(bundle, tmp_path):
    status, report = check(bundle, tmp_path, "--seconds", "0", **fake_cuda())
    assert status == 1
    assert re.search(r"cuda: conformance.* \| OUT OF TIME", report)
