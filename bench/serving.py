"""A photograph of 1280x960 to a model's inputs, beside both back ends of Transformers."""

import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from harness import BUILD, Rival, Row, equal
from pixlane.huggingface import ImageProcessor

# With the settings of a released checkpoint.
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "Qwen2-VL": ("Qwen2VL", {"min_pixels": 3136, "max_pixels": 12845056}),
    "SigLIP at 224": ("Siglip", {}),
    "Gemma 3 at 896": ("Gemma3", {"size": 896}),
    "SigLIP2": ("Siglip2", {}),
    "LLaVA-NeXT": ("LlavaNext", {"size": {"shortest_edge": 336}, "crop_size": 336}),
    "Idefics3": ("Idefics3", {}),
    "Pixtral": ("Pixtral", {}),
    "DETR": ("Detr", {}),
    "SAM": ("Sam", {}),
}
CALLS = 16


def _mosaic(files: list[Path]) -> Image.Image:
    """An enlarged photograph would be quicker to decode than a real one of this size."""
    canvas = Image.new("RGB", (1280, 960))
    photos = (photo for photo in map(Image.open, files) if min(photo.size) >= 320)
    for place, photo in zip(range(12), photos, strict=False):
        canvas.paste(photo.crop((0, 0, 320, 320)), (place % 4 * 320, place // 4 * 320))
    return canvas


def _same(ours: Any, theirs: Any) -> None:
    for name in theirs:
        equal(ours[name], theirs[name])


def _in_threads(work: Callable[[], Any], pool: ThreadPoolExecutor) -> Callable[[], Any]:
    return lambda: list(pool.map(lambda _: len(work()), range(CALLS)))


def rows(files: list[Path], pattern: str) -> Iterator[Row]:
    """Yield the rows of the models that the pattern wants."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        path = f"{folder}/photo.jpg"
        _mosaic(files).save(path, quality=90)
        for model, (kind, settings) in MODELS.items():
            names = [
                f"Serving {model}, {how}" for how in ("JPEG", "JPEG, PIL back end", "PIL image")
            ]
            names += [f"Serving {model}, {how}, two threads" for how in ("JPEG", "PIL image")]
            if any(re.search(pattern, name) for name in names):
                yield from _model_rows(names, kind, settings, path)


def _model_rows(names: list[str], kind: str, settings: dict[str, Any], path: str) -> Iterator[Row]:
    import transformers

    image = Image.open(path).convert("RGB")
    cases = (("", path, 3), ("Pil", path, 6 if kind == "Qwen2VL" else 4), ("", image, 3))
    for name, (backend, source, target) in zip(names, cases, strict=False):
        stock = getattr(transformers, f"{kind}ImageProcessor{backend}")(**settings)
        fast = ImageProcessor(stock, threads=1)
        ours, theirs = (partial(each, source, return_tensors="pt") for each in (fast, stock))
        pixels = ours()["pixel_values"].numpy()
        larger = max(pixels, np.asarray(image), key=lambda array: array.nbytes)
        yield Row(name, ours, [Rival("Transformers", theirs, target, _same)], larger)
    if kind not in ("Qwen2VL", "Siglip"):
        return
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(2) as two:
        for name, source in zip(names[3:], (path, image), strict=True):
            call = partial(fast, source, return_tensors="pt")
            alone = Rival("one thread", _in_threads(call, one), 1.8)
            yield Row(name, _in_threads(call, two), [alone], larger, CALLS)
