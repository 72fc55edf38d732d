"""Device arrays and PyTorch, with the round trip that `make gpu-check` takes to a GPU."""

import subprocess
import sys

import pytest
import torch

import pixlane as pxl
from support import ROOT, picture


@pytest.mark.parametrize("name", ["cpu", "cuda:0"])
@pytest.mark.parametrize("script", ["round_trip.py", "captures.py"])
def test_round_trip(script, name):
    if name != "cpu" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no CUDA device")
    result = subprocess.run(
        [sys.executable, ROOT / "tools/gpu_check" / script, name],
        capture_output=True,
        text=True,
    )
    assert "gave the right bytes" in result.stdout, result.stderr


@pytest.mark.parametrize("device", ["opencl"], indirect=True)
def test_an_array_on_opencl_is_refused_safely(device):
    there = pxl.to_device(picture(), device)
    for convert in (torch.from_dlpack, lambda array: torch.from_dlpack(array, device="cpu")):
        with pytest.raises(BufferError, match="to_numpy"):
            convert(there)
