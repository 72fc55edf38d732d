"""Devices and the life of a process: absent drivers, forks, exits and the cache of kernels."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, assert_ran, fake_cuda, python

START = """
import os, sys, numpy as np, pixlane as pxl
image = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)
def flips(device):
    return np.array_equal(pxl.flip(image, device=device), image[:, ::-1])
"""
ASK = f"""{START}
try:
    print(flips(sys.argv[1]))
except pxl.DeviceError as error:
    print(error)
assert flips("cpu") and pxl.devices()[0] == "cpu"
"""


def output_of(code, *arguments, **environment):
    result = python(code, *arguments, **environment)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_importing_loads_no_driver():
    maps = output_of(START + "flips('cpu'); print(open('/proc/self/maps').read())", **fake_cuda())
    assert "_core" in maps
    assert not any(name in maps for name in ("libcuda", "libnvrtc", "libOpenCL"))


@pytest.mark.parametrize(
    ("name", "library", "advice"),
    [
        ("cuda", "libcuda.so.1", "NVIDIA's driver"),
        ("opencl", "libOpenCL.so.1", "ocl-icd-libopencl1"),
    ],
)
def test_without_a_driver(name, library, advice, tmp_path):
    (tmp_path / library).write_text("This hides the real one, and cannot be loaded.")
    text = output_of(ASK, name, LD_LIBRARY_PATH=str(tmp_path))
    assert advice in text
    assert "install" in text


def test_without_an_opencl_platform(tmp_path):
    assert "pocl-opencl-icd" in output_of(ASK, "opencl", OCL_ICD_VENDORS=str(tmp_path))


def test_without_nvrtc(tmp_path):
    text = output_of(ASK, "cuda", **fake_cuda(), PIXLANE_NVRTC=str(tmp_path / "libnvrtc.so.13"))
    assert "pip install 'pixlane[cuda]'" in text


@pytest.mark.parametrize("package", ["nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"])
def test_nvrtc_is_found_among_pythons_packages(package, tmp_path):
    fakes = Path(fake_cuda()["LD_LIBRARY_PATH"])
    (tmp_path / package).mkdir(parents=True)
    (tmp_path / package / "libnvrtc.so.13").symlink_to(fakes / "libnvrtc.so.13")
    (tmp_path / "libcuda.so.1").symlink_to(fakes / "libcuda.so.1")
    (tmp_path / "libnvrtc.so.13").write_text("This hides the system's.")
    assert (
        output_of(ASK, "cuda", LD_LIBRARY_PATH=str(tmp_path), PYTHONPATH=str(tmp_path)) == "True\n"
    )


def test_nvrtcs_other_half_is_found_beside_one_that_is_already_loaded(tmp_path):
    fakes = Path(fake_cuda()["LD_LIBRARY_PATH"])
    shutil.copy(fakes / "libnvrtc.so.13", tmp_path)
    shutil.copy(fakes / "libnvrtc.so.13", tmp_path / "libnvrtc-builtins.so.13.0")
    code = f"import ctypes; ctypes.CDLL('{tmp_path}/libnvrtc.so.13'){START}flips('cuda')\n"
    maps = output_of(code + "print(open('/proc/self/maps').read())", **fake_cuda())
    assert f"{tmp_path}/libnvrtc-builtins.so.13.0" in maps


def test_a_forked_child_is_refused_the_device(device):
    code = f"""{START}
import warnings; warnings.simplefilter("ignore")
there = pxl.to_device(image, sys.argv[1])
pipe = pxl.Pipeline([pxl.Flip()], device=sys.argv[1])
if os.fork() == 0:
    for call in (lambda: flips(sys.argv[1]), lambda: pxl.to_numpy(there), lambda: pipe(image),
                 lambda: pipe.batch([image], "skip"),
                 lambda: there.__dlpack__(dl_device=there.__dlpack_device__())):
        try:
            call()
        except pxl.DeviceError as error:
            print("spawn" in str(error))
    del there
    print(flips("cpu"), sys.argv[1] in pxl.devices(), flush=True)
    os._exit(0)
print(os.wait()[1], flips(sys.argv[1]))
"""
    assert output_of(code, device) == "True\n" * 5 + "True False\n0 True\n"


def test_a_child_forked_before_any_use_has_the_device(device):
    code = f"{START}\nif os.fork() == 0: print(flips(sys.argv[1]))\nelse: os.wait()"
    assert output_of(code, device) == "True\n"


def test_exiting_with_work_under_way(device, tmp_path):
    code = f"{START}\nkept = pxl.flip(pxl.to_device(image, sys.argv[1]))"
    assert output_of(code, device, PIXLANE_CACHE=str(tmp_path), POCL_CACHE_DIR=str(tmp_path)) == ""


def test_ctrl_c_still_works_after_a_kernel_is_compiled(device, tmp_path):
    code = f"""{START}
import signal, time
flips(sys.argv[1])
for _ in range(2):
    try:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(60)
    except KeyboardInterrupt:
        print(flips(sys.argv[1]))
"""
    assert (
        output_of(code, device, PIXLANE_CACHE=str(tmp_path), POCL_CACHE_DIR=str(tmp_path))
        == "True\n" * 2
    )


def test_the_cache_survives_racing_writers_and_damage(device, tmp_path):
    environment = {
        **os.environ,
        "PIXLANE_CACHE": str(tmp_path / "ours"),
        "POCL_CACHE_DIR": str(tmp_path),
    }
    racers = [
        subprocess.Popen(
            [sys.executable, "-c", ASK, device], env=environment, stdout=subprocess.PIPE
        )
        for _ in range(3)
    ]
    assert [racer.communicate()[0] for racer in racers] == [b"True\n"] * 3
    (entry,) = (tmp_path / "ours").iterdir()
    written = entry.stat().st_ino
    assert output_of(ASK, device, **environment) == "True\n"
    assert entry.stat().st_ino == written

    whole = entry.read_bytes()
    entry.write_bytes(whole[:-100] + bytes(byte ^ 1 for byte in whole[-100:]))
    assert output_of(ASK, device, **environment) == "True\n"
    assert entry.stat().st_ino != written


def test_everything_again_on_the_cuda_test_device():
    files = sorted((ROOT / "tests/python").glob("test_device*.py"))
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-k", "cuda and not again", *files],
        env={**os.environ, **fake_cuda()},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout
    assert_ran(result.stdout, may_skip="the shared test data has no")


def test_one_allowed_skip_excuses_no_other(tmp_path):
    (tmp_path / "test_inner.py").write_text(
        "import pytest\n"
        "def test_runs(): pass\n"
        "def test_lacks_data(): pytest.skip('no data')\n"
        "def test_lacks_driver(): pytest.skip('no driver')\n"
    )

    def output(chosen):
        command = [sys.executable, "-m", "pytest", "-q", "-ra", "-k", chosen]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    assert_ran(output("runs or data"), may_skip="no data")
    for chosen in ("runs or data or driver", "data"):
        with pytest.raises(AssertionError):
            assert_ran(output(chosen), may_skip="no data")
