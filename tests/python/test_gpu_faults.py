"""The GPU check keeps its figures through errors, crashes and hangs."""

import importlib
import os
import signal
import subprocess
import sys
import time
import types
from functools import partial
from unittest import mock

import pytest

import pixlane as pxl
from support import ROOT, fake_cuda


@pytest.fixture
def imported(monkeypatch):
    for folder in ("bench", "tools/gpu_check", "tests/python"):
        monkeypatch.syspath_prepend(ROOT / folder)
    return importlib.import_module


def ours_and_then(subject, fault):
    subject.kept["figure"] = 7
    subject.is_spoilt = True
    yield "ours"
    if fault == "error":
        raise RuntimeError("the | rival\nbroke")
    if fault == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(600)


def later(subject):
    yield f"{subject.kept.get('figure')} {subject.is_spoilt}"


@pytest.mark.parametrize(
    ("fault", "seconds", "words"),
    [
        ("error", 600, "FAILED: RuntimeError: the / rival broke"),
        ("crash", 600, "FAILED: the process ended (Killed)"),
        ("hang", 2, "OUT OF TIME after 2 s"),
    ],
)
def test_a_fault_costs_neither_our_figure_nor_the_next_row(imported, fault, seconds, words):
    bench = imported("isolation").Isolated(types.SimpleNamespace(kept={}, is_spoilt=False))
    try:
        assert (bench.cell(later, 600), bench.failed) == ("None False", False)
        assert bench.cell(partial(ours_and_then, fault=fault), seconds) == f"ours; {words}"
        assert (bench.cell(later, 600), bench.failed) == ("7 False", True)
    finally:
        bench.close()


def table(pattern, **environment):
    """Return the exit status of a small benchmark on the CUDA test device, and its cells."""
    sizes = ["--batch=1", "--rounds=1", "--calls=1", "--row-seconds=900"]
    result = subprocess.run(
        [sys.executable, ROOT / "bench/on_devices.py", "cuda", *sizes, "--only", pattern],
        env={**os.environ, **fake_cuda(), **environment},
        capture_output=True,
        text=True,
    )
    return result.returncode, [line.split(" | ")[2] for line in result.stdout.splitlines()[2:]]


def test_wrong_bytes_get_no_figure():
    status, (cell,) = table("4 threads$", FAKE_CUDA_SKIPS="resample_down")
    assert status == 1
    assert cell.startswith("FAILED: AssertionError")


def test_a_broken_rival_leaves_our_figures(tmp_path):
    (tmp_path / "torchvision.py").touch()
    (tmp_path / "torch.py").write_text("import os; os.abort()")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    status, (main_job, copy, flip) = table("against torchvision|1080p: flip", PYTHONPATH=path)
    assert status == 1
    assert " ms; FAILED: the process ended (Aborted)" in main_job
    assert "GB/s" in copy
    assert "%" in flip
    assert "FAILED" not in flip


def test_the_plain_copy_shares_none_of_our_frames(imported, device):
    # Every later call on a shared array would wait for the device, and be timed too slow.
    (info,) = [found for found in pxl.devices() if found == device]
    bench = imported("on_devices").Bench(info, batch=1, rounds=1, calls=1)
    bench.torch, bench.torch_device = mock.MagicMock(), "cuda:0"
    assert list(bench.plain_copy())[-1].startswith("PyTorch's")
    given = [argument for call in bench.torch.mock_calls for argument in call.args]
    assert not any(isinstance(argument, pxl.DeviceArray) for argument in given)


def test_a_steps_results_are_on_the_disk_while_it_runs(imported, tmp_path):
    report = imported("report").Report(tmp_path, 600, "Title")
    code = """
import pathlib, sys, time
print("a figure", flush=True)
while "a figure" not in (text := pathlib.Path(sys.argv[1]).read_text()):
    time.sleep(0.05)
assert "| step | UNFINISHED |" in text
"""
    command = [sys.executable, "-c", code, str(tmp_path / "report.md")]
    report.run("step", *command, sections=lambda output: {"Figures": output})
    assert "| step | passed" in (tmp_path / "report.md").read_text()
