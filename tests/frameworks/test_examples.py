"""The examples that train or infer, those in the manual, and shards as WebDataset writes them."""

import subprocess
import sys

import numpy as np
import pytest
import webdataset

import pixlane as pxl
from support import ROOT, assert_same, examples_in, picture, shared


@pytest.fixture
def example(hub_file):
    hub_file("timm/resnet18.a1_in1k", "model.safetensors")

    def run(name, *arguments):
        command = [sys.executable, ROOT / "examples" / name, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, timeout=900)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def test_inference_gives_identical_logits(example):
    assert "logits of all 64 images are identical" in example(
        "resnet_inference.py", shared("imagenet"), "--rounds", "1"
    )


def test_a_fine_tune_learns_with_either_loader(example, tmp_path):
    for number, file in enumerate(sorted(shared("imagenet").glob("*.JPEG"))[:8]):
        (tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        (tmp_path / "ab"[number % 2] / file.name).symlink_to(file)
    lines = [
        line
        for line in example(
            "resnet_finetune.py", tmp_path, "--epochs", "6", "--rounds", "1"
        ).splitlines()
        if "loss" in line
    ]
    assert len(lines) == 2
    for line in lines:
        first, last = map(float, line.split("loss from ")[1].split(" to "))
        assert last < first


def test_a_segmentation_model_learns_from_the_moved_masks(example, tmp_path):
    for name in ("images", "masks"):
        (tmp_path / name).mkdir()
    for seed in range(20):
        image = picture(64, 80 + seed, seed)
        y, x = np.indices(image.shape[:2])
        disc = np.hypot(x - 20 - 2 * seed, y - 24 - seed % 4 * 5) < 26
        image[disc] = image[disc] // 4 + (0, 150, 0)
        pxl.write(tmp_path / f"images/{seed}.jpg", image)
        pxl.write(tmp_path / f"masks/{seed}.png", disc.astype(np.uint8))
    options = ["--classes", "2", "--size", "96", "--epochs", "10"]
    line = example("segmentation_finetune.py", tmp_path / "images", tmp_path / "masks", *options)
    assert float(line.split()[-1]) > 0.9


def test_dinos_views(example, photos, tmp_path):
    (photos[0] / "cats").rename(tmp_path / "cats")
    line = example("dino_views.py", photos[0], "--sheet", tmp_path / "sheet.png")
    assert str([(3, 224, 224)] * 2 + [(3, 96, 96)] * 8) in line
    assert pxl.read(tmp_path / "sheet.png").shape == (496, 1808, 3)


@pytest.mark.filterwarnings("ignore:No ccache found")
def test_the_examples_on_moving_to_pixlane(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("cat", "dog"):
        (tmp_path / "train" / name).mkdir(parents=True)
        pxl.write(f"train/{name}/a.jpg", picture())
    names = {"pxl": pxl}
    for code in examples_in("docs/trainers.md", "python") + examples_in(
        "docs/migrating.md", "python"
    ):
        exec(code, names)
        assert list(names["images"].shape) == [2, 3, 224, 224]
    assert names["pixel_values"].shape == (1, 3, 224, 224)


def run_guide(name, folder):
    """Run a guide's examples in order, in `folder`, and return the names that they define."""
    for path in ("train/cat", "train/dog", "demo/photos"):
        (folder / path).mkdir(parents=True)
        for seed, file in enumerate(("coffee.jpg", "rocket.jpg")):
            pxl.write(folder / path / file, picture(300, 400, seed))
    names = {}
    for code in examples_in(f"docs/guides/{name}.md", "python"):
        exec(code, names)
    return names


def test_the_guide_to_training(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_guide("train", tmp_path)
    assert names["images"].shape == (4, 3, 224, 224)
    assert names["loss"].isfinite()
    assert names["report"].equal


def test_the_guide_to_serving(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_guide("serve", tmp_path)
    assert names["report"].equal
    assert names["batch"].ok.tolist() == [True, False]
    assert (tmp_path / "vit.json").exists()


def test_a_shard_that_webdataset_wrote(photos, tmp_path):
    with webdataset.TarWriter(str(tmp_path / "s.tar")) as writer:
        for number, file in enumerate(photos[1]):
            writer.write(
                {"__key__": f"n/{number}", "jpg": file.read_bytes(), "cls": 9 - number, "json": {}}
            )
    pipe = pxl.Pipeline.preset("imagenet-eval")
    (batch,) = pxl.Loader(tmp_path / "s.tar", pipe)
    assert batch.labels.tolist() == [9, 8, 7, 6, 5]
    assert_same(batch.images, pipe.batch(photos[1]).images)
