"""Find the Python 3.12 that the wheel and the GPU bundle are compiled against."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

FETCHED = Path(__file__).resolve().parent.parent / "build/python3.12"
# A free-threaded Python has no stable ABI that the others share.
PROBE = """
import ensurepip, os, sys, sysconfig, venv
assert os.path.exists(sysconfig.get_path("include") + "/Python.h")
assert not sysconfig.get_config_var("Py_GIL_DISABLED")
print(sys.version_info.minor)
"""


def _serves(python: str | Path, or_later: bool) -> bool:
    if shutil.which(python) is None:
        return False
    probed = subprocess.run([python, "-c", PROBE], capture_output=True, text=True)
    minor = int(probed.stdout) if probed.returncode == 0 else 0
    return minor >= 12 if or_later else minor == 12


def find_python(*, or_later: bool = False) -> str | Path:
    """Return a Python 3.12 that has its headers, fetching one from conda-forge if need be."""
    wanted = f"Python 3.12{' or later' if or_later else ''}, with its headers and venv,"
    if named := os.environ.get("PYTHON312"):
        if not _serves(named, or_later):
            sys.exit(f"{wanted} is needed, but PYTHON312 is {named}")
        return named
    fetched = FETCHED / "bin/python3.12"
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates: list[str | Path] = ["python3.12", *pyenv.glob("versions/3.12*/bin/python")]
    for python in [*candidates, sys.executable, fetched]:
        if _serves(python, or_later):
            return python
    if shutil.which("micromamba") is None:
        sys.exit(f"{wanted} is needed: set PYTHON312 to one, or install micromamba")
    print(f"Installing Python 3.12 from conda-forge into {FETCHED}", flush=True)
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(FETCHED)]
    if subprocess.run([*create, "--channel", "conda-forge", "python=3.12"]).returncode != 0:
        sys.exit("micromamba failed")
    return fetched
