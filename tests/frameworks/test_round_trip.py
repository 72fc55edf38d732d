"""The round trip that `make gpu-check` takes to a GPU."""

import subprocess
import sys

import pytest
import torch

from support import ROOT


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
