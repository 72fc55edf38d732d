"""An import gives the installed Pillow's bytes. Two releases cannot share a process."""

import json

from support import pillow12, python

IMPORTS = """
import sys, numpy as np, pixlane as pxl

config = {"size": 50, "do_rescale": False, "do_normalize": False}
from_config = pxl.Pipeline.from_huggingface(config, "pil")
assert "PIL" not in sys.modules

import PIL.Image, torchvision.transforms as torchvision, paddle.vision.transforms as paddle

assert PIL.__version__.startswith("12.")
image = PIL.Image.fromarray(np.random.default_rng(0).integers(0, 256, (400, 70, 3), np.uint8))
expected = np.asarray(image.resize((50, 50), PIL.Image.Resampling.BILINEAR))
assert not np.array_equal(pxl.resize(image, (50, 50)), expected)
assert np.array_equal(from_config(image), expected.transpose(2, 0, 1))
importers = {torchvision: pxl.Pipeline.from_torchvision, paddle: pxl.Pipeline.from_paddle}
for t, importer in importers.items():
    assert np.array_equal(importer(t.Resize((50, 50)))(image), expected)
    assert importer(t.RandomResizedCrop(50)).steps[1].compat == "pillow12"
from_config.save(sys.argv[1])
"""


def test_every_importer_follows_pillow_12_and_the_recipe_says_so(tmp_path):
    result = python(IMPORTS, tmp_path / "recipe.json", **pillow12())
    assert result.returncode == 0, result.stderr
    assert json.loads((tmp_path / "recipe.json").read_text())["steps"][1]["compat"] == "pillow12"
