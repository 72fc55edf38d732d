"""One recipe gives one result from C++, Python and the command."""

import json
import subprocess

import numpy as np
import pytest
import tifffile

import pixlane as pxl
from pixlane._step import STEP_TYPES
from support import TESTS, assert_same, command, noise

# The operators that have a parameter without a default.
PARAMETERS = {
    "resize": {"size": 24},
    "thumbnail": {"size": 24},
    "crop": {"top": 1, "left": 2, "height": 20, "width": 30},
    "center_crop": {"size": 24},
    "pad": {"top": 1, "bottom": 0, "left": 0, "right": 3},
    "letterbox": {"size": 32},
    "erase": {"top": 1, "left": 2, "height": 5, "width": 9},
    "rotate": {"angle_degrees": 20},
    "affine": {"matrix": [1, 0.2, 0, 0.1, 1, 2]},
    "perspective": {"matrix": [1, 0.2, 0, 0.1, 1, 2, 0.001, 0]},
    **{
        f"adjust_{name}": {"factor": 0.4}
        for name in ("brightness", "contrast", "saturation", "hue")
    },
    "adjust_gamma": {"gamma": 2},
    "random_resized_crop": {"size": 16},
    "random_crop": {"size": 16},
    "color_jitter": {"brightness": 0.4, "contrast": 0.4, "hue": 0.1},
    "random_rotation": {"degrees": 30},
    "random_affine": {"degrees": 30},
    "filter2d": {"kernel": [[0, 1, 0], [0.5, 0, 0]]},
    "separable_filter": {"horizontal": [0.25, 0.5, 0.25], "vertical": [0.5, 0.5]},
    "gaussian_blur": {"sigma": 1.5},
    "box_blur": {"size": 3},
    "median": {"size": 3},
    **{name: {"size": 3} for name in ("erode", "dilate", "opening", "closing")},
    "print_size": {"width": "30px"},
    "posterize": {"bits": 3},
    "solarize": {"threshold": 0.5},
    "adjust_sharpness": {"factor": 2},
    **{
        f"random_{name}": {"steps": [{"op": "flip"}, [{"op": "invert"}, {"op": "transpose"}]]}
        for name in ("apply", "choice", "order")
    },
    "augment_op": {"name": "rotate", "p": 1},
    "random_resize": {"min_size": 9, "max_size": 30},
    "random_shortest_size": {"min_size": [9, 30]},
    "scale_jitter": {"target_size": 60},
    "pad_if_smaller": {"size": 45},
    "fixed_size_crop": {"size": 45},
    "resize_by_rule": {"rule": "sam", "size": 30},
    "center_crop_share": {"share": 0.5},
    "pad_to_multiple": {"multiple": 16},
}
# These do not make one result of one file.
NEED_MORE = {"views", "lambda", "random_iou_crop", "mix_up", "cut_mix", "pad_batch"}
NEED_MORE |= {"tiles", "patches", "outputs"}
FILES = {
    "gray.png": noise((40, 50)),
    "rgba.png": noise((40, 50, 4)),
    "gray16.png": noise((40, 50), np.uint16),
    "rgb16.tif": noise((40, 50, 3), np.uint16),
    "float.tif": noise((40, 50), np.float32),
}


@pytest.fixture(scope="module")
def recipes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    for name in STEP_TYPES.keys() - NEED_MORE:
        recipe = {"pixlane": 1, "steps": [{"op": name, **PARAMETERS.get(name, {})}]}
        (folder / f"{name}.json").write_text(json.dumps(recipe))
    return sorted(folder.iterdir())


@pytest.mark.parametrize("name", FILES)
def test_every_operators_recipe_has_one_result(recipes, name, tmp_path):
    file = tmp_path / name
    (tifffile.imwrite if file.suffix == ".tif" else pxl.write)(file, FILES[name])
    subprocess.run([TESTS / "cpp/run_recipes", tmp_path, file, *recipes], check=True)
    refused = set()
    for recipe in recipes:
        pipe = pxl.Pipeline.load(recipe, seed=0)
        stem = tmp_path / recipe.stem
        arguments = ["run", recipe, file, "-o", f"{stem}.npy"]
        if (error := stem.with_suffix(".error")).exists():
            refused.add(recipe.stem)
            with pytest.raises(pxl.Error) as raised:
                pipe(file)
            assert raised.value.reason == error.read_text()
            assert raised.value.reason in command(*arguments, status=1).stderr
            continue
        result = pipe(file, index=0)
        assert result.tobytes() == stem.with_suffix(".bytes").read_bytes(), recipe.stem
        command(*arguments)
        assert_same(np.load(f"{stem}.npy")[0], result)
        pxl.run(pipe, file, f"{stem}-python.npy")
        assert_same(np.load(f"{stem}-python.npy")[0], result)
    counts_levels = {"clahe", "equalize", "histogram", "local_enhance", "threshold", "autocontrast"}
    need_bytes = {"rand_augment", "trivial_augment_wide", "auto_augment", "augment_op"}
    expected = set() if FILES[name].dtype == np.uint8 else need_bytes
    assert refused == expected | (counts_levels if name == "float.tif" else set())
