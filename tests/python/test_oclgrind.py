"""Every kernel under Oclgrind, which finds races and stray accesses that PoCL lets pass."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import pixlane as pxl
from support import TESTS, assert_same, command, picture, python

DRIVER = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
pytestmark = pytest.mark.skipif(not DRIVER.exists(), reason="oclgrind is not installed")
SIMULATOR = {"OCL_ICD_VENDORS": str(DRIVER), "OCLGRIND_DATA_RACES": "1", "OCLGRIND_CHECK_API": "1"}


def simulate(test, log, **environment):
    """Return a C++ test's output and Oclgrind's findings, which do not change the exit status."""
    result = subprocess.run(
        [TESTS / "cpp/pixlane_tests", f"--gtest_filter=*.{test}/opencl"],
        env={**os.environ, **SIMULATOR, "OCLGRIND_LOG": str(log), **environment},
        capture_output=True,
        text=True,
    )
    # Its compiler counts the loops that it has not unrolled as warnings.
    errors = re.sub(r"\d+ warnings? generated.\n", "", result.stderr)
    return result.stdout, errors + log.read_text()


@pytest.mark.parametrize("group_size", [256, 64])
def test_every_kernel_is_clean(group_size, tmp_path):
    output, findings = simulate(
        "EveryKernelOf*", tmp_path / "log", OCLGRIND_MAX_WGSIZE=str(group_size)
    )
    assert findings == ""
    started = re.findall(r"\[ RUN      \] (\S+)", output)
    assert started, output
    assert re.findall(r"\[       OK \] (\S+)", output) == started, output


def test_damaged_jpeg_files_lead_no_kernel_astray(tmp_path):
    output, findings = simulate("NoChangeLeadsAKernelAstray", tmp_path / "log")
    assert findings == ""
    assert "[  PASSED  ] 1 test" in output


def test_a_users_overrun_is_found():
    code = """
import pixlane as pxl
kernel = pxl.DeviceKernel("KERNEL k(GLOBAL float* x) { x[global_index()] = 1; }", "k", "opencl")
kernel.launch(250, pxl.zeros(250, "float32", "opencl"))
"""
    assert "Invalid write" in python(code, **SIMULATOR).stderr


def test_a_missing_barrier_is_found(tmp_path):
    _, findings = simulate(
        "ResultsLiveWhereTheInputDid",
        tmp_path / "log",
        OCLGRIND_BUILD_OPTIONS="-Dbarrier(flags)=",
        PIXLANE_CACHE=str(tmp_path),
    )
    assert "data race at local memory" in findings


def test_an_image_too_large_for_the_device_is_named_and_can_be_skipped(tmp_path):
    for name, side in (("large", 700), ("small", 20)):
        pxl.write(tmp_path / f"{name}.png", picture(side, side))
    environment = {
        **os.environ,
        **SIMULATOR,
        "OCLGRIND_GLOBAL_MEM_SIZE": str(2**20),
        "PIXLANE_THREADS": "1",
    }
    arguments = ["--size", "8x8", "--device", "opencl", "--on-error", "skip"]
    result = command(
        "resize", ".", "-o", "t.npy", *arguments, cwd=tmp_path, env=environment, status=1
    )
    assert "large.png: opencl:0: out of memory" in result.stderr
    assert_same(np.load(tmp_path / "t.npy"), [pxl.resize(picture(20, 20), 8)])


def test_a_full_device_is_not_blamed_on_the_image():
    # The input and the result each fit an allocation, but not both in memory.
    code = """
import numpy as np, pixlane as pxl
image = np.zeros((450, 450, 3), np.uint8)
pxl.Pipeline([pxl.Flip()], device="opencl").batch([image], "skip", out=np.empty_like(image)[None])
"""
    result = python(code, **SIMULATOR, OCLGRIND_GLOBAL_MEM_SIZE=str(2**20))
    assert "DeviceError: opencl:0: out of memory: there is no room" in result.stderr


def test_a_device_with_inexact_floats_says_so():
    code = """
import numpy as np, pixlane as pxl
assert not pxl.devices()[-1].exact_floats
image = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)
assert np.array_equal(pxl.to_tensor(image, device="opencl"), pxl.to_tensor(image))
pxl.to_tensor(image.astype(np.uint16), device="opencl")
"""
    assert "DeviceError: opencl:0 does not round divisions" in python(code, **SIMULATOR).stderr


def test_it_refuses_only_the_paths_that_have_denormal_weights():
    code = """
import numpy as np, pixlane as pxl
for cost in (1, 1e-40):
    print(pxl.geodesic_distance(np.full((1, 3), cost, np.float32), (0, 0), device="opencl"))
"""
    result = python(code, **SIMULATOR, PIXLANE_THREADS="1")
    assert result.stdout == "[[0. 1. 2.]]\n"
    assert "paths with denormal weights" in result.stderr
