"""Run ViT, DINOv2 and DETR on photographs, with the stock image processor and with Pixlane's.

pip install torch torchvision timm transformers
python examples/serve_models.py photos/
"""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import torch
import transformers

from pixlane.huggingface import ImageProcessor

MODELS = {
    "google/vit-base-patch16-224": "AutoModelForImageClassification",
    "facebook/dinov2-small": "AutoModel",
    "facebook/detr-resnet-50": "AutoModelForObjectDetection",
}


def answer(model: Any, processor: Any, file: Path) -> tuple[float, float, list[Any]]:
    """Return the seconds in the processor, those in the model, and the model's tensors."""
    start = time.perf_counter()
    inputs = processor(str(file), return_tensors="pt")
    prepared = time.perf_counter()
    with torch.inference_mode():
        outputs = model(**inputs)
    end = time.perf_counter()
    tensors = [each for each in outputs.values() if torch.is_tensor(each)]
    if hasattr(processor, "post_process_object_detection"):
        tensors += processor.post_process_object_detection(outputs, threshold=0.5)[0].values()
    return prepared - start, end - prepared, tensors


def compare(name: str, files: list[Path]) -> bool:
    """Print the times for one model, and return whether its outputs were identical."""
    model = getattr(transformers, MODELS[name]).from_pretrained(name).eval()
    stock = transformers.AutoImageProcessor.from_pretrained(name)
    fast = ImageProcessor(stock)
    seconds, is_identical = torch.zeros(3), True
    for file in files:
        before, in_model, expected = answer(model, stock, file)
        after, _, found = answer(model, fast, file)
        seconds += torch.tensor([before, after, in_model])
        is_identical &= all(torch.equal(a, b) for a, b in zip(found, expected, strict=True))
    before, after, in_model = (1000 * seconds / len(files)).tolist()
    print(
        f"{name}: the outputs are {'identical' if is_identical else 'DIFFERENT'}. A picture takes "
        f"{after:.2f} ms instead of {before:.2f} ms, and then {in_model:.0f} ms in the model."
    )
    return is_identical


def main() -> None:
    """Compare on every model."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="a folder of JPEG files")
    parser.add_argument("--most", type=int, default=16, help="how many of them to use")
    arguments = parser.parse_args()
    files = sorted(f for f in arguments.folder.iterdir() if f.suffix.lower() in (".jpg", ".jpeg"))
    if not files:
        sys.exit(f"{arguments.folder} has no JPEG files")
    results = [compare(name, files[: arguments.most]) for name in MODELS]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
