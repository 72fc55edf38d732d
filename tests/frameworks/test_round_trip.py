"""Device arrays and PyTorch, with the round trip that `make gpu-check` takes to a GPU."""

import subprocess
import sys

import pytest
import torch

import pixlane as pxl
from support import ROOT, picture


@pytest.mark.parametrize("name", ["cpu", "cuda:0"])
def test_round_trip(name):
    if name != "cpu" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no CUDA device")
    result = subprocess.run(
        [sys.executable, ROOT / "tools/gpu_check/round_trip.py", name],
        capture_output=True,
        text=True,
    )
    assert "every round trip gave the right bytes" in result.stdout, result.stderr


@pytest.mark.parametrize("device", ["opencl"], indirect=True)
def test_an_array_on_opencl_is_refused_safely(device):
    there = pxl.to_device(picture(), device)
    for convert in (torch.from_dlpack, lambda array: torch.from_dlpack(array, device="cpu")):
        with pytest.raises(BufferError, match="to_numpy"):
            convert(there)
