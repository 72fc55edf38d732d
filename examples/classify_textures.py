"""Classify textures by their local binary patterns, with Pillow and scikit-image and with Pixlane.

pip install scikit-learn scikit-image pillow
python examples/classify_textures.py [FOLDER]

FOLDER has a folder of images for each class. The default is a part of KTH-TIPS (Mario Fritz, Eric
Hayman, Barbara Caputo and Jan-Olof Eklundh), in the test data beside a checkout.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from PIL import Image
from skimage.feature import local_binary_pattern
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import pixlane as pxl
from pixlane.sklearn import ImageFeatures

TEXTURES = Path(__file__).resolve().parents[2] / "shared/data/textures"
ENDINGS = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
SCALES = ((8, 1), (16, 2), (24, 3))
FOLDS = 3
CLASSIFIERS = {
    "k-nearest neighbours": KNeighborsClassifier(1, p=1),
    "decision tree": DecisionTreeClassifier(random_state=0),
    "random forest": RandomForestClassifier(random_state=0),
}
STOCK, SAME, EXACT = "scikit-image", 'compat="skimage"', 'compat="exact"'

Features = npt.NDArray[np.float32]


@dataclass
class Job:
    """One classifier's cross-validation, from the files to a prediction for each."""

    features: Features
    predictions: npt.NDArray[np.str_]
    feature_seconds: float
    seconds: float


def stock_features(file: Path) -> Features:
    """Return the histograms of uniform patterns, one scale after another."""
    with Image.open(file) as image:
        gray = np.asarray(image.convert("RGB").convert("L"))
    histograms = []
    for points, radius in SCALES:
        codes = local_binary_pattern(gray, points, radius, "uniform").astype(np.intp)
        histograms.append(np.bincount(codes.ravel(), minlength=points + 2) / codes.size)
    return np.concatenate(histograms).astype(np.float32)


def run(extract: Callable[[], Features], labels: list[str], classifier: Any) -> Job:
    """Extract the features, and predict each image's class from the other folds."""
    start = time.perf_counter()
    features = extract()
    extracted = time.perf_counter()
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    predictions = cross_val_predict(classifier, features, labels, cv=folds)
    return Job(features, predictions, extracted - start, time.perf_counter() - start)


def labelled_files(folder: Path) -> tuple[list[Path], list[str]]:
    """Return the images in the class folders, and the class of each."""
    files = sorted(
        file
        for file in folder.glob("*/**/*")
        if file.suffix.lower() in ENDINGS
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )
    labels = [file.relative_to(folder).parts[0] for file in files]
    counts = Counter(labels)
    if len(counts) < 2 or min(counts.values()) < FOLDS:
        sys.exit(f"{folder} must have two or more class folders, each with {FOLDS} or more images")
    return files, labels


def main() -> None:
    """Run the three in turns, and report the best round of each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=TEXTURES)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    files, labels = labelled_files(arguments.folder)

    def with_pixlane(compat: Any) -> Callable[[], Features]:
        # Pillow ignores a photograph's orientation.
        steps = [pxl.Decode("gray", orient=False), pxl.LbpHistogram(SCALES, compat=compat)]
        return lambda: ImageFeatures(steps, threads=1).fit_transform(files)

    extractors = {
        SAME: with_pixlane("skimage"),
        EXACT: with_pixlane("exact"),
        STOCK: lambda: np.stack([stock_features(file) for file in files]),
    }
    print(f"{len(files)} images of {len(set(labels))} classes, {FOLDS} folds, one thread.")
    for title, classifier in CLASSIFIERS.items():
        best: dict[str, Job] = {}
        for _ in range(max(arguments.rounds, 1)):
            for name, extract in extractors.items():
                job = run(extract, labels, classifier)
                best[name] = min(best.get(name, job), job, key=lambda each: each.seconds)
        print(f"\n{title:<22}accuracy  features  in all")
        for name in (STOCK, SAME, EXACT):
            job = best[name]
            saving = f"  {1 - job.seconds / best[STOCK].seconds:.1%} less" if name != STOCK else ""
            print(
                f"  {name:<20}{np.mean(job.predictions == labels):8.1%}"
                f"{job.feature_seconds:8.3f} s{job.seconds:6.2f} s{saving}"
            )
        if differing := np.count_nonzero(best[SAME].predictions != best[STOCK].predictions):
            sys.exit(f"With {SAME}, {differing} predictions differ from scikit-image's.")
    same = np.all(best[SAME].features == best[STOCK].features, axis=1).sum()
    print(f"\nWith {SAME}, {same} of {len(files)} vectors and all predictions are identical.")


if __name__ == "__main__":
    try:
        with threadpool_limits(1):
            main()
    except pxl.Error as error:
        sys.exit(str(error))
