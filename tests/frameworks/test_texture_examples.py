"""The examples that classify textures and find similar pictures."""

import subprocess
import sys

import pytest

import pixlane as pxl
from support import ROOT, shared, write_textures


def example(name, *arguments, status=0):
    command = [sys.executable, "-W", "error", ROOT / "examples" / name, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert result.returncode == status, result.stderr
    return result


@pytest.mark.parametrize("data", ["made", "shared"])
def test_classifiers_predict_as_with_scikit_image(data, tmp_path):
    folder = tmp_path if data == "made" else shared("textures")
    files = write_textures(folder) if data == "made" else list(folder.glob("*/*"))
    text = example("classify_textures.py", folder, "--rounds", "1").stdout
    assert f"{len(files)} of {len(files)} vectors and all predictions are identical" in text
    for name in ("k-nearest neighbours", "decision tree", "random forest"):
        assert name in text


def test_classifying_names_what_is_wrong_with_the_folder(tmp_path):
    assert "two or more class folders" in example("classify_textures.py", tmp_path, status=1).stderr
    file = write_textures(tmp_path)[3]
    file.write_bytes(b"not a picture")
    assert example("classify_textures.py", tmp_path, status=1).stderr.startswith(f"{file}: ")


def test_the_most_similar_pictures_are_of_the_querys_texture(tmp_path):
    query, damaged, *_ = write_textures(tmp_path / "textures")
    damaged.write_bytes(b"not a picture")
    arguments = query, tmp_path / "textures", "--count", "4", "-o", tmp_path / "sheet.png"
    result = example("similar_pictures.py", *arguments)
    found = [line.split("  ")[1] for line in result.stdout.splitlines()[:-1]]
    assert sorted(found) == sorted(map(str, set(query.parent.iterdir()) - {query, damaged}))
    assert f"passed over: {damaged}" in result.stderr
    sheet = pxl.read(tmp_path / "sheet.png")
    assert (sheet[8:208, 8:208] == pxl.letterbox(pxl.read(query), 200, fill=255)).all()


def test_the_drawing_never_replaces_a_file(tmp_path):
    query = write_textures(tmp_path)[0]
    before = query.read_bytes()
    assert "exists" in example("similar_pictures.py", query, tmp_path, "-o", query, status=1).stderr
    assert query.read_bytes() == before
