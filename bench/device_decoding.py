"""What can be measured of decoding on a device without a GPU: its passes, and the host's time."""

import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

import pixlane as pxl
from device_jpegs import decoding_on
from harness import BUILD

BATCH = 256
MOST_MICROSECONDS = 60


def _on_white(file: Path, optimize: bool = False) -> bytes:
    """Return a JPEG of 2000x2000 pixels, with the photograph in its middle."""
    page = Image.new("RGB", (2000, 2000), "white")
    page.paste(Image.open(file).convert("RGB").resize((1200, 1200)), (400, 400))
    encoded = io.BytesIO()
    page.save(encoded, "JPEG", quality=90, optimize=optimize)
    return encoded.getvalue()


def _passes(encoded: Sequence[bytes]) -> str:
    """Return a table's cells for files that OpenCL decodes whole."""
    with tempfile.TemporaryDirectory() as folder, decoding_on("device"):
        work = Path(folder)
        for number, file in enumerate(encoded):
            (work / f"{number}.jpg").write_bytes(file)
        pipe = pxl.Pipeline([pxl.Decode(), pxl.Resize((8, 8))], device="opencl")
        report = pxl.run(pipe, work, work / "rows.npy", trace=work / "trace.json", progress=False)
        spans = json.loads((work / "trace.json").read_text())["traceEvents"]
    passes = [int(s["args"]["detail"].split()[0]) for s in spans if s["name"] == "settled"]
    counts = f"{statistics.median(passes):g} | {max(passes)}" if passes else " | "
    return f"{len(encoded)} | {counts} | {report.decoded_on_cpu}"


def _host_microseconds(files: Sequence[Path]) -> dict[str, float]:
    """Return the processor time for each file. The stand-in driver must be idle."""
    paths = [files[i % len(files)] for i in range(BATCH)]
    encoded = [path.read_bytes() for path in paths]
    pipe = pxl.Pipeline.preset("imagenet-eval", device="cuda", threads=1)
    train = pxl.Pipeline.preset("imagenet-train", device="cuda", threads=1)
    cached = pxl.Loader(paths, train, BATCH, prefetch=0, device_cache_bytes=1e8)
    works: dict[str, Any] = {
        "Bytes to evaluation tensors": lambda: pipe.batch(encoded),
        "Paths to evaluation tensors": lambda: pipe.batch(paths),
        "Bytes to training tensors": lambda: train.batch(encoded),
        "The loader's training tensors, from its cache on the device": lambda: list(cached),
    }
    found = {}
    for name, work in works.items():
        times = []
        for _ in range(20):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
        found[name] = statistics.median(times) / BATCH * 1e6
    return found


def report(files: Sequence[Path], data: Path) -> str:
    """Return both tables."""
    import jpeg  # It loads the rivals, whose threads must not run while the host is timed.

    lines = ["| Set | Files | Median passes | Most | Left to the CPU |", "|---|---|---|---|---|"]
    sets = jpeg.baseline_sets(files, data)
    sets["products on white"] = [_on_white(file) for file in files[:4]]
    sets["the same, optimised"] = [_on_white(file, optimize=True) for file in files[:4]]
    lines += [f"| {name} | {_passes(encoded)} |" for name, encoded in sets.items() if encoded]
    stand_in = BUILD / "tests/fake_cuda"
    if not (stand_in / "libcuda.so.1").exists():
        return "\n".join([*lines, "\nThe host's time needs the stand-in driver: make build-tests."])
    idle = {"LD_LIBRARY_PATH": str(stand_in), "FAKE_CUDA_IDLE": "1", "PIXLANE_DECODE": "device"}
    environment = os.environ | idle | {"OPENBLAS_NUM_THREADS": "1"}
    times = subprocess.check_output([sys.executable, __file__, *files], env=environment)
    lines += [f"\n| Work | The host's time for each file (≤ {MOST_MICROSECONDS} µs) |", "|---|---|"]
    lines += [f"| {name} | {value:.0f} µs |" for name, value in json.loads(times).items()]
    return "\n".join(lines)


if __name__ == "__main__":
    print(json.dumps(_host_microseconds([Path(name) for name in sys.argv[1:]])))
