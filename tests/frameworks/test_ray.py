"""`pixlane.ray`. The tests that start Ray are in on_ray.py, and run in a namespace of their own."""

import os
import subprocess
import sys

import pytest

from support import ROOT, assert_ran, python

LOOPBACK_ONLY = [sys.executable, ROOT / "tools/loopback_only.py"]
UNAVAILABLE = 77


def in_namespace(*arguments):
    """Run Python where there is no network but loopback, or skip."""
    result = subprocess.run(
        [*LOOPBACK_ONLY, sys.executable, *arguments],
        capture_output=True,
        text=True,
        cwd=ROOT,
        timeout=1800,
    )
    if result.returncode == UNAVAILABLE:
        pytest.skip(f"Ray would ask the clouds' metadata addresses: {result.stderr.strip()}")
    return result


def test_on_a_cluster_of_two_worker_nodes():
    result = in_namespace("-m", "pytest", "-q", "--show-capture=no", "tests/frameworks/on_ray.py")
    assert result.returncode == 0, result.stdout + result.stderr
    assert_ran(result.stdout, may_skip="the test device was not built")


def test_the_namespace_has_loopback_alone_and_gives_back_the_status():
    code = "import socket, sys; print(socket.if_nameindex()); sys.exit(3)"
    result = in_namespace("-c", code)
    assert (result.returncode, result.stdout) == (3, "[(1, 'lo')]\n")


def test_without_a_namespace_nothing_is_run(tmp_path):
    result = subprocess.run(
        [*LOOPBACK_ONLY, sys.executable, "-c", "print('ran')"],
        capture_output=True,
        text=True,
        env={**os.environ, "PATH": str(tmp_path)},
    )
    assert (result.returncode, result.stdout) == (UNAVAILABLE, "")
    assert "unshare" in result.stderr


@pytest.mark.parametrize("absent", ["ray", "pyarrow"])
def test_a_missing_package_is_named_with_its_extra(absent):
    result = python(f"import sys; sys.modules[{absent!r}] = None; import pixlane.ray")
    assert "pip install 'pixlane[ray]'" in result.stderr
