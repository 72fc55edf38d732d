"""Make DINO's two large and eight small views of each image, from one decode.

python examples/dino_views.py photos/ --sheet views.png
"""

import argparse
import time

import pixlane as pxl


def view(size: int, scale: tuple[float, float], blur: float, solarize: float = 0) -> list[pxl.Step]:
    """Return one view's steps. `blur` and `solarize` are probabilities."""
    return [
        pxl.RandomResizedCrop(size, scale, filter="bicubic"),
        pxl.RandomHorizontalFlip(),
        pxl.RandomApply([pxl.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
        pxl.RandomGrayscale(0.2),
        pxl.RandomApply([pxl.RandomGaussianBlur(sigma=(0.1, 2), compat="pillow")], blur),
        pxl.RandomApply([pxl.Solarize(128)], solarize),
    ]


def main() -> None:
    """Go through the images once, and say what came out."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a folder of images or class folders, a list, or shards")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--sheet", help="a picture to write, with the views of a few images")
    arguments = parser.parse_args()
    large = [view(224, (0.4, 1), blur=1), view(224, (0.4, 1), blur=0.1, solarize=0.2)]
    small = [view(96, (0.05, 0.4), blur=0.5)] * 8
    pipe = pxl.Pipeline(
        [
            pxl.Decode(),
            pxl.Views(large + small),
            pxl.ToTensor((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
        ],
        device=arguments.device,
    )
    start, count = time.perf_counter(), 0
    for batch in pxl.Loader(arguments.source, pipe, batch_size=32, shuffle=True):
        # The teacher takes batch.images[:2], and the student takes all ten.
        count += len(batch)
    seconds = time.perf_counter() - start
    print(f"{count} images in {seconds:.2f} s, as views of {[x.shape[1:] for x in batch.images]}")
    if arguments.sheet:
        pxl.write(arguments.sheet, pipe.preview([str(key) for key in batch.keys[:4]], draws=1))


if __name__ == "__main__":
    main()
