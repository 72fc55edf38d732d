"""Compares every image processor of Transformers with ours. Run it to rewrite the docs' list."""

import importlib
import re
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

import pixlane as pxl
from pixlane.huggingface import ImageProcessor

PAGE = Path(__file__).parents[2] / "docs/serving.md"
HEADINGS = {
    "equal": "Equal",
    "approximate": "With `approximate=True`",
    "refused": "Refused",
}
# Their defaults cannot run, need another program, or leave their tiling off.
SETTINGS = {
    "LayoutLMv2": {"apply_ocr": False},
    "LayoutLMv3": {"apply_ocr": False},
    "GotOcr2": {"crop_to_patches": True, "size": {"height": 96, "width": 96}},
    "Ovis2": {"crop_to_patches": True, "size": {"height": 96, "width": 96}},
    "TimmWrapper": {"pretrained_cfg": {"input_size": (3, 224, 224), "crop_pct": 0.95}},
    # These are only made smaller, to save time.
    "Idefics3": {"size": {"longest_edge": 400}, "max_image_size": {"longest_edge": 100}},
    "SmolVLM": {"size": {"longest_edge": 384}, "max_image_size": {"longest_edge": 128}},
    "UltraVBert": {"size": {"longest_edge": 768}, "max_image_size": {"longest_edge": 128}},
    "Donut": {"size": {"height": 640, "width": 480}},
    "Cohere2Vision": {"size": {"height": 96, "width": 96}},
    "Emu3": {"min_pixels": 64 * 64, "max_pixels": 256 * 256},
    "DepthPro": {"size": {"height": 384, "width": 384}},
}
# The last three fall halfway between multiples of 28, of 32 and of both 16 and 14.
SIZES = [(1, 1), (5, 9), (14, 420), (375, 500), (333, 251), (70, 98), (80, 48), (56, 168)]


def class_names():
    """Return each class's name without its ending, and whether it has a back end for Pillow."""
    names = {}
    for file in sorted(Path(transformers.__file__).parent.glob("models/*/image_processing_*.py")):
        found = re.findall(r"^class (\w+?)ImageProcessor(Pil)?\(", file.read_text(), re.MULTILINE)
        for name, pil in found if file.parent.name != "auto" else ():
            names[name] = names.get(name, False) or bool(pil)
    return names


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def awkward_pictures(folder):
    turned = Image.Exif()
    turned[274] = 6
    Image.fromarray(noise(60, 90, 3)).save(folder / "turned.jpg", exif=turned)
    Image.fromarray(noise(45, 40, 4)).save(folder / "transparent.png")
    arrays = [*(noise(*size, 3) for size in SIZES), noise(50, 61), noise(61, 50, 4)]
    files = [str(folder / name) for name in ("turned.jpg", "transparent.png")]
    return [*map(Image.fromarray, arrays), *files]


def assert_alike(ours, theirs, bound=0):
    assert type(ours) is type(theirs) or isinstance(theirs, np.integer)
    if hasattr(theirs, "keys"):
        assert list(ours) == list(theirs)
        ours, theirs = list(ours.values()), list(theirs.values())
    if isinstance(theirs, (list, tuple)):
        for own, stock in zip(ours, theirs, strict=True):
            assert_alike(own, stock, bound)
        return
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert np.array_equal(ours, theirs) or np.abs(ours - theirs).max() <= bound


def assert_same_call(fast, stock, images, bound=0, **settings):
    """Return whether the stock code takes the images. If it does not, a file may still be read."""
    try:
        theirs = stock(images, **settings)
    except Exception:
        return False
    assert_alike(fast(images, **settings), theirs, bound)
    return True


def stock_processor(name, backend="torchvision", **settings):
    kind = getattr(transformers, f"{name}ImageProcessor{'Pil' if backend == 'pil' else ''}")
    return kind(**(SETTINGS.get(name, {}) | settings))


def _uninitialised(name):
    """Some classes would fetch files, or want other programs."""
    module = getattr(transformers, f"{name}ImageProcessor").__module__
    return object.__new__(getattr(importlib.import_module(module), f"{name}ImageProcessor"))


def verdict(name, has_pil, pictures):
    """Return "equal", "approximate" or "refused". Anything else fails."""
    try:
        ImageProcessor(_uninitialised(name))
    except Exception as error:
        if f"{name}ImageProcessor, which has no counterpart" in str(error):
            return "refused"
    found = "equal"
    for backend in ("torchvision", "pil")[: 1 + has_pil]:
        stock, bound = stock_processor(name, backend), 0
        try:
            fast = ImageProcessor(stock)
        except pxl.InvalidArgument as error:
            if "pass approximate=True" not in str(error):
                raise
            fast, found = ImageProcessor(stock, approximate=True), "approximate"
            bound = 2e-7 * 1536 / min(stock.image_std)
        # Perceiver crops one pixel to none and then shows black, which Pixlane refuses to do.
        calls = [(picture, "pt") for picture in pictures[name == "Perceiver" :]]
        calls += [(pictures[5:7], kind) for kind in ("pt", None)] + [(pictures[5], "np")]
        taken = [assert_same_call(fast, stock, x, bound, return_tensors=kind) for x, kind in calls]
        assert sum(taken) >= 7
    return found


def listed():
    """Return the verdict that the docs give for each class."""
    text = PAGE.read_text()
    return {
        name: kind
        for kind, heading in HEADINGS.items()
        for name in re.search(rf"^\| {heading} \| \d+ \| (.*) \|$", text, re.MULTILINE)[1].split(
            ", "
        )
    }


def main():
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        pictures = awkward_pictures(Path(folder))
        verdicts = {name: verdict(name, pil, pictures) for name, pil in class_names().items()}
    text = PAGE.read_text()
    for kind, heading in HEADINGS.items():
        names = [name for name, own in verdicts.items() if own == kind]
        row = f"| {heading} | {len(names)} | {', '.join(names)} |"
        text = re.sub(rf"^\| {heading} \|.*$", row, text, flags=re.MULTILINE)
    PAGE.write_text(text)


if __name__ == "__main__":
    main()
