"""Recipes as they are saved, and as people write them."""

import dataclasses
import json

import numpy as np
import pytest

import pixlane as pxl

EVERY_STEP = [
    pxl.Decode("rgba", False, True, 1000),
    pxl.Resize((30, 40), "area", compat="opencv"),
    pxl.Crop(1, 2, 20, 21),
    pxl.CenterCrop(18, "floor"),
    pxl.Flip("vertical"),
    pxl.Pad(1, 2, 3, 4, fill=(1, 2, 3, 4)),
    pxl.RandomResizedCrop(8, (0.1, 0.9), (1 / 3, 3), "hamming"),
    pxl.RandomHorizontalFlip(0.1),
    pxl.RandomVerticalFlip(),
    pxl.Transpose(),
    pxl.Rot90(-1),
    pxl.Letterbox((9, 12), "box", 114),
    pxl.Erase(1, 2, 3, 4, 5),
    pxl.Rotate(-12.5, "bicubic", True, 3),
    pxl.Affine([[1, 0.1, 2], [0, 1, 1 / 3]], (8, 9), "bilinear"),
    pxl.Perspective(np.eye(3)),
    pxl.AdjustBrightness(1.1),
    pxl.AdjustContrast(0),
    pxl.AdjustSaturation(3),
    pxl.AdjustHue(-0.5),
    pxl.AdjustGamma(1 / 2.2),
    pxl.RandomCrop(6, (1, 2), True, 7, "edge"),
    pxl.ColorJitter(0.4, (0.5, 1), None, 0.1),
    pxl.RandomGrayscale(),
    pxl.RandomRotation(10, center=(1, 2)),
    pxl.RandomAffine((0, 5), (0.1, 0.2), None, (0, 1, 2, 3)),
    pxl.RandomPerspective(0.2),
    pxl.Filter2D([[1, -2.5], [1 / 3, 0]], "constant"),
    pxl.SeparableFilter([0.25, 0.5, 0.25]),
    pxl.GaussianBlur((1, 0.5), (5, 3)),
    pxl.BoxBlur((2, 3), border="replicate"),
    pxl.Median(3),
    pxl.Lbp(12, 1.5, "ror", compat="skimage"),
    pxl.Equalize(),
    pxl.Clahe(3.5, (2, 3)),
    pxl.LocalEnhance(5, 2.5, (0, 0.5)),
    pxl.Grayscale(compat="opencv"),
    pxl.ToTensor(0.1 + 0.2, 1e-7, "hwc", "float16", compat="huggingface"),
    pxl.RandomErasing(value="random"),
]
LAST_STEPS = [
    pxl.Halftone(palette=[(0, 0, 0), "#fff", (200, 30, 30)], tone="linear", serpentine=True),
    pxl.Halftone("clustered", 4, None, [(0, 5), (1, 90.5)], dpi=300, lines_per_inch=50),
    pxl.PrintSize(600, "A4", "100mm", margin="1cm"),
    pxl.Threshold("sauvola", (5, 7)),
    pxl.Threshold(0.1),
    pxl.Erode(3),
    pxl.Dilate((2, 5), "cross"),
    pxl.Opening(4, "ellipse"),
    pxl.Closing(1),
    pxl.Histogram(),
    pxl.Sharpness("robust", (2, 3)),
    pxl.Integral(dtype="int32"),
    pxl.Scan(True),
    pxl.LbpHistogram([(8, 1), (16, 2.5)], "nri_uniform", (2, 3), "hellinger"),
]
PLAIN = '{\n"pixlane": 1,\n"steps": [{"op": "resize", "size": 256}]\n}\n'


@pytest.fixture
def load(tmp_path):
    def load_text(text):
        (tmp_path / "r.json").write_bytes(text if isinstance(text, bytes) else text.encode())
        return pxl.Pipeline.load(tmp_path / "r.json")

    return load_text


@pytest.mark.parametrize("steps", [EVERY_STEP, *([step] for step in LAST_STEPS)])
def test_steps_are_saved_in_full_and_load_again(tmp_path, steps):
    pxl.Pipeline(steps, seed=7).save(tmp_path / "r.json")
    recipe = json.loads((tmp_path / "r.json").read_text())
    assert list(recipe) == ["pixlane", "steps"]
    for step, saved in zip(steps, recipe["steps"], strict=True):
        fields = json.loads(json.dumps(dataclasses.asdict(step)))
        # A later parameter is left out at its default, so that earlier releases read the recipe.
        later = {"resize": {"max_size": None, "antialias": True}, "equalize": {"compat": "opencv"}}
        later |= {"gaussian_blur": {"compat": "opencv"}, "random_erasing": {"per_pixel": True}}
        later |= {"to_tensor": {"factor": None}}
        unsaid = {"alpha": None} | later.get(saved["op"], {})
        assert unsaid | saved == {"op": saved["op"]} | unsaid | fields
    loaded = pxl.Pipeline.load(tmp_path / "r.json", threads=1)
    assert (list(loaded.steps), loaded.threads) == (steps, 1)
    assert loaded.seed != 7


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "\r\n\r\n"),
        PLAIN.replace("256", "256.0"),
        PLAIN.replace("256", "[256]"),
        "// For the catalogue\n" + PLAIN,
    ],
)
def test_files_as_people_save_them(load, text):
    assert load(text).steps == (pxl.Resize(256),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (PLAIN.replace("256}", "256,}"), "not valid JSON.*line 3"),
        ("[]", 'no "pixlane" version'),
        (PLAIN.replace("1,", "2,"), "reads version 1; upgrade"),
        (PLAIN.replace("steps", "step"), "unknown key 'step'; did you mean 'steps'"),
        ('{"pixlane": 1, "steps": {}}', 'no list of "steps"'),
        ('{"pixlane": 1, "steps": ["resize"]}', 'step 1: a step must be an object with an "op"'),
        (
            PLAIN.replace("resize", "Resize"),
            "step 1: unknown operator 'Resize'; did you mean 'resize'",
        ),
        (
            PLAIN.replace('"size"', '"sise"'),
            "resize: unknown parameter 'sise'; did you mean 'size'",
        ),
        (PLAIN.replace(', "size": 256', ""), "step 1: resize: size is missing"),
        (PLAIN.replace("256", '256, "size": 9'), "'size' is given twice"),
        (PLAIN.replace("256", '"25,6"'), "size is '25,6'; it must be a whole number"),
        (PLAIN.replace("256", "1e999"), "not valid JSON"),
        (PLAIN.replace("256", "0"), "step 1: resize: size is 0"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(load, text, message):
    with pytest.raises(pxl.InvalidArgument, match=r"r\.json: .*" + message):
        load(text)


def test_the_longest_recipe_runs(load):
    steps = [{"op": "resize", "size": [9 + i % 2, 8]} for i in range(256)]
    pipe = load(json.dumps({"pixlane": 1, "steps": steps}))
    assert (pipe.batch(np.full((2, 5, 5, 4), 255, np.uint8)).images == 255).all()
