"""Build the source archive, and from that a wheel that carries its libraries and their licences.

python tools/make_wheel.py dist
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from licences import write_licences

ROOT = Path(__file__).resolve().parent.parent


def run(module: str, *arguments: str | Path) -> None:
    """Run one of this environment's tools, or exit. auditwheel looks for patchelf on the path."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    command = [sys.executable, "-m", module, *arguments]
    if subprocess.run(command, env={**os.environ, "PATH": path}).returncode != 0:
        sys.exit(f"{module} failed")


def main() -> None:
    """Write both into the folder that is named."""
    destination = Path(sys.argv[1])
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        run("build", "--outdir", work, ROOT)
        run("auditwheel", "repair", "--wheel-dir", work / "repaired", *work.glob("*.whl"))
        run("wheel", "unpack", "--dest", work / "unpacked", *work.glob("repaired/*.whl"))
        (tree,) = work.glob("unpacked/*")
        # auditwheel puts a hash in each name.
        libraries = [re.sub(r"-\w{8}\.so", ".so", file.name) for file in tree.glob("*.libs/*")]
        write_licences(libraries, next(tree.glob("*.dist-info")) / "licenses/bundled")
        run("wheel", "pack", "--dest-dir", destination, tree)
        shutil.copy(next(work.glob("*.tar.gz")), destination)


if __name__ == "__main__":
    main()
