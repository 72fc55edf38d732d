"""The manual's examples work as they are written, and its links lead somewhere.

Examples that need a framework run with its tests, and those in C++ with the installed library's.
"""

import os
import re
import shutil
import struct
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile

import pixlane as pxl
from support import COMMAND, ROOT, command, examples_in, fake_cuda, picture

PAGES = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md"))]
# The examples of these guides build on each other, so all of them run with the frameworks' tests.
FRAMEWORK_GUIDES = {"docs/guides/serve.md", "docs/guides/train.md"}
# Ray must not be started here.
ELSEWHERE = re.compile(r"\b(ray|sklearn|torch|torchvision|paddle|transformers)\b")
PYTHON = {
    page: codes
    for page in PAGES
    if (codes := [code for code in examples_in(page, "python") if not ELSEWHERE.search(code)])
}
COMMANDS = [
    line.split("  #")[0].strip()
    for page in PAGES
    for code in examples_in(page, "sh")
    for line in code.splitlines()
    # The check takes minutes, and has tests of its own.
    if line.startswith("pixlane") and "devices --check" not in line
]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """A folder with every input that the examples name."""
    folder = tmp_path_factory.mktemp("manual")
    photo = picture(300, 400)
    for name in ("demo/photos", "photos", "scans", "slides", "shards"):
        (folder / name).mkdir(parents=True)
    for name in ("demo/photos", "photos", "scans", "slides"):
        for file in ("rocket.jpg", "coffee.jpg"):
            pxl.write(folder / name / file, photo)
    for name in ("in.jpg", "photo.jpg", "aerial.tif", "scan.tif", "slide.tif", "huge.tif"):
        pxl.write(folder / name, photo)
    pxl.write(folder / "costs.tif", photo[..., 0])
    pxl.write(folder / "scan.png", photo)
    pillow_heif.from_bytes("RGB", (400, 300), photo.tobytes()).save(folder / "phone.heic")
    tifffile.imwrite(folder / "stack.ome.tif", np.stack([photo[..., 0]] * 5))
    with tarfile.open(folder / "shards/0.tar", "w") as shard:
        for number in range(32):
            shard.add(folder / "in.jpg", f"{number}.jpg")
    pxl.Pipeline([pxl.Median(3), pxl.Resize(200)]).save(folder / "recipe.json")
    np.save(folder / "values.npy", np.arange(9))
    np.save(folder / "heads.npy", np.arange(9) % 4 == 0)

    # A FreeSurfer surface: a strip of triangles.
    steps = np.arange(1500)
    vertices = np.c_[steps // 2, steps % 2, np.sin(steps / 9)].astype(">f4")
    faces = (steps[:-2, None] + [0, 1, 2]).astype(">i4")
    counts = struct.pack(">ii", len(vertices), len(faces))
    for name in ("lh.pial", "lh.white"):
        (folder / name).write_bytes(
            b"\xff\xff\xfe\n\n" + counts + vertices.tobytes() + faces.tobytes()
        )
    return folder


@pytest.fixture
def inputs(originals, tmp_path, monkeypatch):
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize("page", sorted(set(PYTHON) - {"docs/command.md"} - FRAMEWORK_GUIDES))
def test_python(page):
    names = {}
    for code in PYTHON[page]:
        exec(code, names)
    assert any(isinstance(value, np.ndarray) and value.ndim == 3 for value in names.values())


@pytest.mark.usefixtures("inputs")
def test_joining_the_parts_of_a_run():
    for i in range(16):
        command("run", "imagenet-train", "shards", "-o", f"part-{i}.npy", "--shard", f"{i}/16")
    names = {}
    exec(*PYTHON["docs/command.md"], names)
    assert len(names["whole"]) == 32
    assert [line["row"] for line in names["index"]] == list(range(32))


@pytest.mark.usefixtures("inputs")
def test_the_recipe():
    Path("recipe.json").write_text(*examples_in("docs/recipes.md", "json"))
    assert pxl.Pipeline.load("recipe.json")("demo/photos/rocket.jpg").shape == (3, 224, 224)


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize("line", COMMANDS)
def test_command(line):
    environment = {**os.environ, "PATH": f"{COMMAND.parent}:{os.environ['PATH']}", "I": "3"}
    if "--device cuda" in line:
        environment |= fake_cuda()
    result = subprocess.run(line, shell=True, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    output = re.search(r" -o (\S+)", line.replace("$I", "3"))
    assert Path(output[1]).exists() if output else result.stdout + result.stderr


@pytest.mark.parametrize("page", [*PAGES, "CONTRIBUTING.md", "examples/sinoatrial_node/README.md"])
def test_links(page):
    source = ROOT / page
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", source.read_text()):
        target = source.parent / file if file else source
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
