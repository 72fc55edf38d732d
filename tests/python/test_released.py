"""What users stored with a release opens whole. The files in tests/released never change."""

import dataclasses
import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import pixlane as pxl
from support import ROOT, command, contents

VERSION_1 = ROOT / "tests/released/1"
OTHER_BOOT = "00000000-0000-0000-0000-000000000000"


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(VERSION_1, tmp_path / "copy"))
    # States know their files by times, which git does not keep.
    for file, written in json.loads(Path("times.json").read_text()).items():
        os.utime(file, ns=(0, written))


@pytest.mark.parametrize("recipe", sorted(VERSION_1.glob("recipes/*")), ids=lambda path: path.stem)
def test_a_recipe_keeps_every_value(recipe):
    steps = pxl.Pipeline.load(recipe).steps
    for step, saved in zip(steps, json.loads(recipe.read_text())["steps"], strict=True):
        name = saved.pop("op")
        assert type(step).__name__.lower() == name.replace("_", "")
        assert saved.items() <= json.loads(json.dumps(dataclasses.asdict(step))).items()


def test_a_loaders_state_gives_the_same_remainder_with_the_same_draws():
    loader = pxl.Loader("images", pxl.Pipeline.load("recipes/train.json", seed=5), 2, True)
    loader.load_state_dict(json.loads(Path("loader_state.json").read_text()))
    rest = [
        [int(index), int(label), hashlib.sha256(image).hexdigest()[:16]]
        for batch in loader
        for index, label, image in zip(batch.indices, batch.labels, batch.images, strict=True)
    ]
    assert rest == json.loads(Path("loader_remainder.json").read_text())


@pytest.mark.parametrize("output", ["array/t.npy", "folder/"])
@pytest.mark.parametrize("has_restarted", [False, True])
def test_a_run_goes_on(output, has_restarted):
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    for state in [] if has_restarted else Path().rglob("*.state.partial"):
        state.write_text(state.read_text().replace(OTHER_BOOT, boot))
    job = ["random-resized-crop", "images", "--size=4", "--seed=3", "--resume", "--json", "-o"]
    summary = json.loads(command(*job, f"stopped/{output}").stdout)
    assert summary["resumed"] == (0 if has_restarted else 4)
    command(*job, f"whole/{output}")
    folder = output.split("/")[0]
    assert contents(f"stopped/{folder}") == contents(f"whole/{folder}") != {}


def test_a_run_reads_its_other_files_as_it_read_the_first():
    pxl.write("images/b/5.ppm", np.full((8, 8, 3), 0x1234, np.uint16))
    job = ["random-resized-crop", "images", "--size=4", "--seed=3", "--resume"]
    command(*job, "-o", "stopped/array/t.npy")
    last = np.load("stopped/array/t.npy")[-1]
    assert (last.dtype, last.min(), last.max()) == (np.uint8, 0x12, 0x12)
