"""Each image processor of Transformers is equal or refused, and size rules hold at ties."""

import importlib

import numpy as np
import pytest
import torch
from every_processor import (
    assert_same_call,
    awkward_pictures,
    class_names,
    listed,
    noise,
    stock_processor,
    verdict,
)
from PIL import Image

import pixlane as pxl
from pixlane.huggingface import ImageProcessor

pytestmark = [
    pytest.mark.filterwarnings("ignore"),
    pytest.mark.skipif(
        torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"),
        reason="torchvision's uint8 resize needs AVX2",
    ),
]
CLASSES = class_names()


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return awkward_pictures(tmp_path_factory.mktemp("pictures"))


@pytest.mark.parametrize("name", CLASSES)
def test_the_docs_say_what_each_class_does(name, pictures):
    """After a change, run tests/frameworks/every_processor.py."""
    assert verdict(name, CLASSES[name], pictures) == listed()[name]


def test_at_least_80_are_equal():
    assert listed().keys() == CLASSES.keys()
    assert list(listed().values()).count("equal") >= 80


def box(height, width):
    return {"height": height, "width": width}


PAN_AND_SCAN = {
    "do_pan_and_scan": True,
    "pan_and_scan_min_crop_size": 32,
    "pan_and_scan_max_num_crops": 4,
    "pan_and_scan_min_ratio_to_activate": 1.2,
}
DEPTH_ANYTHING = {"size": box(518, 518), "keep_aspect_ratio": True, "ensure_multiple_of": 14}
QWEN3 = {"patch_size": 16, "size": {"shortest_edge": 65536, "longest_edge": 16777216}}
VARIANTS = [
    ("Qwen2VL", {"min_pixels": 3136, "max_pixels": 12845056}),
    ("Qwen2VL", QWEN3 | {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}),
    ("Qwen2VL", {"max_pixels": 20000, "merge_size": 3, "temporal_patch_size": 3}),
    ("Qwen2VL", {"do_rescale": False, "do_normalize": False}),
    ("Glmga", {"patch_expand_factor": 2}),
    ("Gemma3", {"size": box(896, 896), "image_seq_length": 256}),
    ("Gemma3", PAN_AND_SCAN),
    ("Siglip2", {"max_num_patches": 100, "patch_size": 14}),
    ("Gemma4", {"max_soft_tokens": 70, "do_normalize": True, "image_std": [0.3, 0.4, 0.5]}),
    (
        "LlavaNext",
        {"size": {"shortest_edge": 336}, "crop_size": 336, "aspect_ratio_setting": "anyres"},
    ),
    (
        "LlavaNext",
        {
            "size": box(50, 70),
            "crop_size": 60,
            "image_grid_pinpoints": [[100, 130], [64, 300]],
            "do_pad": False,
        },
    ),
    ("Llava", {"do_pad": True}),
    ("GotOcr2", {"size": box(64, 96), "min_patches": 2, "max_patches": 6}),
    ("GotOcr2", {"crop_to_patches": False}),
    ("Ovis2", {"crop_to_patches": False}),
    ("Pixtral", {"size": {"longest_edge": 200}, "patch_size": 14}),
    ("Pixtral", {"size": box(100, 200), "patch_size": box(8, 12), "do_pad": False}),
    ("Idefics3", {"do_image_splitting": False, "return_row_col_info": True}),
    ("Idefics3", {"do_resize": False, "do_pad": False, "return_row_col_info": True}),
    ("SmolVLM", {"video_sampling": {"fps": 1}, "return_row_col_info": True}),
    ("Detr", {"size": {"max_height": 200, "max_width": 150}, "pad_size": box(200, 160)}),
    ("Detr", {"size": 200, "max_size": 300, "do_pad": False, "do_normalize": False}),
    ("RTDetr", {"size": box(64, 80), "do_pad": True, "do_normalize": True}),
    ("Mask2Former", {"size": box(100, 70), "ignore_index": 255, "num_labels": 80}),
    ("Sam", {"size": {"longest_edge": 100}, "do_pad": False}),
    ("DPT", DEPTH_ANYTHING | {"size_divisor": None}),
    ("DPT", {"size": box(90, 150), "ensure_multiple_of": 20, "do_pad": True, "size_divisor": 7}),
    ("EfficientNet", {"rescale_offset": True, "rescale_factor": 1 / 127.5, "do_center_crop": True}),
    ("ViT", {"do_resize": False, "do_pad": True, "do_normalize": False, "rescale_factor": 0.3}),
    ("ViT", {"do_rescale": False, "do_normalize": False}),
    ("CLIP", {"do_center_crop": False, "size": {"shortest_edge": 30}}),
    ("PoolFormer", {"size": box(60, 90), "crop_size": 50}),
    ("Eomt", {"size": {"shortest_edge": 90, "longest_edge": 90}, "do_pad": True}),
    ("Sapiens2", {"size": box(90, 70), "do_pad": True}),
    ("PPLCNet", {"size_divisor": 32}),
    ("Donut", {"size": box(90, 130)}),
    ("Idefics", {"image_size": 50}),
    ("Idefics2", {"size": {"shortest_edge": 30, "longest_edge": 90}}),
    ("Tvp", {"size": {"longest_edge": 90}, "do_center_crop": False, "pad_size": box(90, 100)}),
    ("OneFormer", {"size": {"shortest_edge": 64, "longest_edge": 200}, "num_text": 134}),
]


@pytest.mark.parametrize(("name", "settings"), VARIANTS)
def test_other_settings(name, settings, pictures):
    for backend in ("torchvision", "pil")[: 1 + CLASSES[name]]:
        stock = stock_processor(name, backend, **settings)
        fast = ImageProcessor(stock)
        a, b, c = pictures[3:6]
        calls = [(each, "pt") for each in pictures[1:]]
        calls += [(x, kind) for x in ([a, b], [[a], [b, c]], [[], [a]]) for kind in ("pt", None)]
        assert sum(assert_same_call(fast, stock, x, return_tensors=kind) for x, kind in calls) >= 6


@pytest.mark.parametrize("name", ["LlavaOnevision", "VideoMAE", "Idefics3", "Qwen2VL"])
@pytest.mark.parametrize("kind", ["pt", None])
def test_samples_with_several_pictures(name, kind, pictures):
    stock, (a, b, c) = stock_processor(name), pictures[3:6]
    fast, samples = ImageProcessor(stock), [[a, b], [c, a] if name == "VideoMAE" else [c]]
    assert assert_same_call(fast, stock, samples, return_tensors=kind)
    shapes = {name: each.shape for name, each in stock(samples, return_tensors="pt").items()}
    assert fast.output_shapes(samples) == shapes


def drawn_sizes(count):
    """Half of them are multiples of 2, 7 or 8, where ties lie."""
    draw = np.random.default_rng(0)
    sizes = np.exp(draw.uniform(1, 8.5, (count, 2))).astype(int)
    step = draw.choice([1, 1, 1, 2, 7, 8], (count, 1))
    return (np.maximum(sizes // step, 1) * step).tolist()


class Resized(Exception):
    """It carries the size that a processor asked its back end for."""


SMALL = {"min_pixels": 5000, "max_pixels": 300000}
AREA = {"size": {"shortest_edge": 5000, "longest_edge": 300000}}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *(
            (name, {})
            for name in ("Detr", "Yolos", "Vilt", "BridgeTower", "PPLCNet", "Sam", "Janus")
        ),
        *((name, {}) for name in ("Pixtral", "GLPN", "Siglip2", "Gemma4", "PI0", "Mask2Former")),
        *((name, AREA) for name in ("Glm4v", "PaddleOCRVL", "Ovis2_5")),
        ("Qwen2VL", SMALL),
        ("TextNet", {}),
        ("Tvp", {}),
        ("Idefics2", {}),
        ("DPT", DEPTH_ANYTHING),
        ("DPT", {"size": box(384, 640), "ensure_multiple_of": 256}),
        ("Idefics3", {"size": {"longest_edge": 5000}}),
        ("UltraVBert", {"max_image_tiles": 7}),
    ],
)
def test_a_size_rule_on_many_sizes(name, settings, monkeypatch):
    stock = stock_processor(name, **settings)
    rule = pxl.Pipeline([ImageProcessor(stock).pipeline.steps[1]])

    def resize(image, size, **_):
        raise Resized(tuple(size))

    monkeypatch.setattr("torchvision.transforms.v2.functional.resize", resize)
    monkeypatch.setattr(stock, "process_image", lambda image, **_: image)
    agreed = 0
    for size in drawn_sizes(1500):
        try:
            stock(torch.empty((3, *size), dtype=torch.uint8, device="meta"), disable_grouping=True)
            expected = size
        except Resized as asked:
            expected = asked.args[0]
        except ValueError:
            expected = (0, 0)
        blank = np.broadcast_to(np.uint8(0), (*size, 1))
        if min(expected) == 0:
            with pytest.raises(pxl.InvalidArgument, match=r"too narrow|200 times"):
                rule.output_shapes(blank)
        else:
            assert rule.output_shapes(blank)["pixel_values"][1:3] == tuple(expected), size
            agreed += 1
    assert agreed > 500


@pytest.mark.parametrize(
    ("rule", "model", "grid_of"),
    [
        ("internvl", "got_ocr2", lambda m, s: m.get_optimal_tiled_canvas(s, (448, 448), 1, 12)),
        (
            "cohere2",
            "cohere2_vision",
            lambda m, s: m.get_optimal_tiled_canvas(s, (448, 448), 1, 12),
        ),
        ("ovis2", "ovis2", lambda m, s: m.get_min_tile_covering_grid(s, 448, 12)),
    ],
)
def test_a_grid_on_many_sizes(rule, model, grid_of):
    module = importlib.import_module(f"transformers.models.{model}.image_processing_{model}")
    for size in drawn_sizes(300):
        steps = [pxl.Tiles(rule, 448, "nearest"), pxl.Crop(0, 0, 1, 1), pxl.Outputs(grid="grid")]
        grid = pxl.Pipeline(steps)(np.zeros(size, np.uint8))["grid"]
        assert grid.tolist() == [list(grid_of(module, tuple(size)))[::-1]], size


@pytest.mark.parametrize("filter", ["bilinear", "bicubic"])
def test_resizing_without_antialiasing(filter, device_or_cpu):
    for height, width, *size in np.random.default_rng(1).integers(1, 150, (40, 4)).tolist():
        image = noise(height, width, 3)
        tensor = torch.from_numpy(image).permute(2, 0, 1)[None]
        expected = torch.nn.functional.interpolate(tensor, size, mode=filter)[0].permute(1, 2, 0)
        options = {"compat": "torchvision_tensor", "antialias": False, "device": device_or_cpu}
        assert np.array_equal(pxl.resize(image, size, filter, **options), expected)


@pytest.mark.parametrize("name", ["DINOv3ViT", "DepthPro", "RfDetr"])
@pytest.mark.parametrize("size", [(960, 1280), (4000, 301), (200, 230)])
def test_resized_floats_keep_to_the_stated_bound(name, size):
    stock = stock_processor(name)
    fast, image = ImageProcessor(stock, approximate=True), Image.fromarray(noise(*size, 3))
    bound = 2e-7 * max(size) / min(stock.image_std)
    assert assert_same_call(fast, stock, image, bound, return_tensors="pt")


def test_oneformers_tasks_do_not_send_a_call_to_the_stock_code():
    stock = stock_processor("OneFormer")
    fast, picture = ImageProcessor(stock, dtype="float16"), Image.fromarray(noise(40, 60, 3))
    expected = stock(picture, ["semantic"], return_tensors="pt")
    for result in (fast(picture, ["semantic"]), fast(picture, task_inputs=["semantic"])):
        assert result["task_inputs"] == expected["task_inputs"]


@pytest.mark.parametrize("name", ["Emu3", "VideoLlava"])
def test_an_older_class_whitens_a_transparent_colour(name, tmp_path):
    Image.new("RGB", (64, 64), "red").save(tmp_path / "a.png", transparency=(255, 0, 0))
    stock = stock_processor(name)
    assert assert_same_call(ImageProcessor(stock), stock, str(tmp_path / "a.png"))
