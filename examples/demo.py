"""Run the main job on a folder of photos, beside Pillow, and draw a contact sheet.

python examples/demo.py [FOLDER]
"""

import json
import math
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import resources
from pathlib import Path

import numpy as np
import numpy.typing as npt
from PIL import Image

import pixlane as pxl

OUT = Path("demo")
MOST_PHOTOS = 256
SAMPLES = (
    "astronaut.png",
    "chelsea.png",
    "coffee.png",
    "hubble_deep_field.jpg",
    "ihc.png",
    "motorcycle_left.png",
    "retina.jpg",
    "rocket.jpg",
)
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)

Tensor = npt.NDArray[np.float32]


def sample_photos() -> Path:
    """Return a folder of the photos that scikit-image ships, all as JPEG like most data sets."""
    folder = OUT / "photos"
    folder.mkdir(parents=True, exist_ok=True)
    for name in SAMPLES:
        data = (resources.files("skimage") / "data" / name).read_bytes()
        target = (folder / name).with_suffix(".jpg")
        if name.endswith(".jpg"):
            target.write_bytes(data)
        else:
            pxl.write(target, pxl.read(data))
    return folder


def with_pillow(path: str) -> Tensor:
    """Do what torchvision's Resize(256), CenterCrop(224), ToTensor and Normalize do."""
    with Image.open(path) as image:
        width, height = (256 * side // min(image.size) for side in image.size)
        resized = image.convert("RGB").resize((width, height), Image.Resampling.BILINEAR)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    planes = np.asarray(resized.crop((left, top, left + 224, top + 224))).transpose(2, 0, 1)
    scaled = planes.astype(np.float32, order="C") / np.float32(255)
    return np.asarray((scaled - MEAN[:, None, None]) / STD[:, None, None], np.float32)


def best_seconds(work: Callable[[], object]) -> float:
    """Return the best of the runs that fit in a second."""
    times: list[float] = []
    while sum(times) < 1:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def contact_sheet(tensors: Tensor) -> npt.NDArray[np.uint8]:
    """Return the tensors as the model sees them, with the normalisation undone, in a grid."""
    columns = math.ceil(math.sqrt(2 * len(tensors)))
    sheet = np.full(
        (math.ceil(len(tensors) / columns) * 228 + 4, columns * 228 + 4, 3), 255, np.uint8
    )
    for number, tensor in enumerate(tensors):
        top, left = (4 + 228 * place for place in divmod(number, columns))
        sheet[top : top + 224, left : left + 224] = np.rint(
            (tensor.transpose(1, 2, 0) * STD + MEAN) * 255
        )
    return sheet


def main() -> None:
    """Run the command, check and time it, and say where the results are."""
    folder = Path(sys.argv[1]).expanduser() if len(sys.argv) > 1 else sample_photos()
    program = shutil.which("pixlane", path=Path(sys.executable).parent) or "pixlane"
    arguments = ["run", "imagenet-eval", str(folder), "-o", str(OUT / "tensors.npy")]
    print(f"\n$ pixlane {shlex.join(arguments)}", flush=True)
    (OUT / "tensors.jsonl").unlink(missing_ok=True)
    subprocess.run([program, *arguments, "--overwrite", "--on-error", "skip"], check=False)
    if not (OUT / "tensors.jsonl").exists():
        sys.exit(1)
    index = [json.loads(line) for line in (OUT / "tensors.jsonl").read_bytes().splitlines()]
    paths = [entry["key"] for entry in index if entry["error"] is None][:MOST_PHOTOS]
    if not paths:
        sys.exit(f"None of the images in {folder} could be read.")
    tensors = np.load(OUT / "tensors.npy", mmap_mode="r")[: len(paths)]

    same = sum(
        np.array_equal(with_pillow(path), tensor)
        for path, tensor in zip(paths, tensors, strict=True)
    )
    print(f"\n{same} of {len(paths)} tensors equal Pillow's, float for float.\n")
    baseline = best_seconds(lambda: [with_pillow(path) for path in paths])
    print(f"  {'Pillow and NumPy':<22}{len(paths) / baseline:7.0f} images/s")
    for threads in sorted({1, pxl.get_threads()}):
        pipe = pxl.Pipeline.preset("imagenet-eval", threads=threads)
        seconds = best_seconds(partial(pipe.batch, paths))
        name = f"Pixlane, {threads} thread{'s' if threads > 1 else ''}"
        print(f"  {name:<22}{len(paths) / seconds:7.0f} images/s {baseline / seconds:6.1f}x")

    pxl.write(OUT / "contact-sheet.png", contact_sheet(tensors[:32]))
    print(f"\nContact sheet: {OUT / 'contact-sheet.png'}")


if __name__ == "__main__":
    main()
