"""The example application, against an unsplit solution of the model's own file by LSODA."""

import os
import re
import subprocess

import numpy as np
import pytest

import pixlane as pxl
from support import BUILD, fake_cuda

PROGRAM = BUILD / "examples/sinoatrial_node/sinoatrial_node"
STRAND_CYCLE = 166.63


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*options, status=0, **environment):
    result = subprocess.run(
        [PROGRAM, *options], capture_output=True, text=True, env={**os.environ, **environment}
    )
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def figures(name, text):
    return [float(each) for each in re.findall(rf"{name} (-?[\d.]+)", text)]


@pytest.mark.parametrize(
    ("fit", "place", "cycle", "lowest", "peak"),
    [
        ("cell", 0, 320.79, -56.05, 19.16),
        ("cell", 1, 159.20, -77.51, 24.49),
        ("tissue", 0, 332.21, -56.00, 20.99),
        ("tissue", 1, 217.15, -79.77, 21.12),
    ],
)
def test_single_cells(fit, place, cycle, lowest, peak):
    text = run("--cells=1", f"--fit={fit}", f"--first={place}", "--seconds=10", "--dt=0.01")
    assert figures("cycle length", text) == pytest.approx([cycle], rel=0.001)
    assert figures("diastolic potential", text) == pytest.approx([lowest], abs=0.05)
    assert figures("peak", text) == pytest.approx([peak], abs=0.2)


def test_the_strand():
    text = run()
    assert figures("cycle length", text) == pytest.approx([STRAND_CYCLE] * 2, rel=0.001)
    assert figures("Conduction delay", text) == pytest.approx([50.43], abs=0.3)
    assert "the last cell leads" in text
    traces = np.load("strand.npy")
    assert (traces.shape, traces.dtype) == ((6000, 30), np.float32)
    assert figures("peak", text)[1] == pytest.approx(traces[4000:, -1].max(), abs=0.01)
    picture = pxl.read("strand.png")
    assert np.count_nonzero(np.diff(picture[-1, :, 0] > 150)) == 12  # Six beats in its second.


def test_halving_the_step_halves_the_error():
    cycles = [figures("cycle length", run(f"--dt={dt}"))[0] for dt in (0.1, 0.05, 0.025)]
    errors = np.array(cycles) - STRAND_CYCLE
    assert errors[:-1] / errors[1:] == pytest.approx([2, 2], abs=0.15)


def traces(*options, **environment):
    run("--cells=150", "--seconds=0.2", "--dt=0.1", *options, **environment)
    return np.load("strand.npy")


def test_threads_change_nothing():
    np.testing.assert_array_equal(traces("--threads=3"), traces("--threads=1"))


@pytest.mark.parametrize(
    "options", [[], ["--steps-a-launch=1"], ["--steps-a-launch=48", "--fit=tissue"]]
)
def test_a_device_is_within_a_microvolt(device, options):
    np.testing.assert_allclose(
        traces(f"--device={device}", *options), traces(*options[1:]), atol=1e-3
    )


def test_it_runs_on_cuda_unchanged():
    there = traces("--device=cuda", "--seconds=0.01", "--steps-a-launch=8", **fake_cuda())
    np.testing.assert_allclose(there, traces("--seconds=0.01"), atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--dt=0.05", "--coupling=0.25"], "unstable; this coupling allows 0.04 ms"),
        (["--dt=0.5", "--cells=1"], "unstable; the cells allow 0.2 ms"),
        (["--cells=0"], "--cells"),
        (["--dt", "fast"], "--dt cannot be 'fast'"),
        (["--dt=nan"], "--dt"),
        (["--first=2"], "from 0 to 1"),
        (["--cell=3"], "no option --cell"),
    ],
)
def test_refusals(options, message):
    assert message in run(*options, status=2)
    assert os.listdir() == []


def test_the_longest_step_that_is_taken_is_stable():
    assert figures("cycle length", run("--dt=0.2", "--coupling=0.05"))
    assert figures("cycle length", run("--dt=0.2", "--cells=1", "--first=1")) == pytest.approx(
        [159.2], rel=0.02
    )
