"""Imports of Transformers' image processors, on both of its back ends."""

import json

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

import pixlane as pxl
from support import MEAN, STD, assert_same, encode, picture, shared

needs_uint8_path = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"),
    reason="torchvision's uint8 resize needs AVX2",
)
BACKENDS = ["pil", pytest.param("torchvision", marks=needs_uint8_path)]
IMAGES = [picture(301, 458), picture(500, 233, 1), picture(97, 100, 2)]
DINOV2 = {"size": {"shortest_edge": 256}, "image_mean": MEAN, "image_std": STD}


def processor(kind, backend, **settings):
    return getattr(transformers, f"{kind}ImageProcessor{'Pil' * (backend == 'pil')}")(**settings)


def check(pipe, stock):
    for image in IMAGES:
        expected = stock(Image.fromarray(image), return_tensors="np")["pixel_values"][0]
        assert_same(pipe(encode(image, "PNG")), expected)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *((kind, {}) for kind in ("ViT", "CLIP", "ConvNext", "Bit")),
        ("ViT", {"size": 100, "resample": 1, "do_normalize": False}),
        ("ViT", {"size": {"height": 64, "width": 91}, "do_center_crop": True, "crop_size": 71}),
        ("ViT", {"do_rescale": False, "image_mean": 100.0, "image_std": 57.3}),
        ("ViT", {"do_rescale": False, "do_normalize": False}),
        ("CLIP", {"size": 336, "crop_size": 336}),
        ("CLIP", {"do_resize": False}),
        ("ConvNext", {"size": 224, "crop_pct": 0.95, "image_mean": MEAN, "image_std": STD}),
        ("Bit", DINOV2),
    ],
)
def test_equal_tensors(kind, settings, backend, tmp_path):
    stock = processor(kind, backend, **settings)
    stock.save_pretrained(tmp_path)
    pipe = pxl.Pipeline.from_huggingface(tmp_path / "preprocessor_config.json", backend)
    check(pipe, stock)
    # What is left out takes the class's default.
    sparse = settings | {"feature_extractor_type": f"{kind}FeatureExtractor"}
    for source in (tmp_path, stock):
        assert pxl.Pipeline.from_huggingface(source, backend).steps == pipe.steps
    check(pxl.Pipeline.from_huggingface(sparse, backend), stock)


@needs_uint8_path
@pytest.mark.parametrize(
    ("preset", "kind", "settings"),
    [("vit", "ViT", {}), ("clip", "CLIP", {}), ("dinov2", "Bit", DINOV2)],
)
def test_presets(preset, kind, settings):
    stock = processor(kind, "torchvision", **settings)
    check(pxl.Pipeline.preset(preset), stock)
    files = sorted(shared("imagenet").glob("*.JPEG"))
    expected = stock([Image.open(file).convert("RGB") for file in files], return_tensors="np")
    assert_same(pxl.Pipeline.preset(preset).batch(files).images, expected["pixel_values"])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "model", ["google/vit-base-patch16-224", "microsoft/resnet-50", "facebook/dinov2-small"]
)
def test_published_configurations(model, backend, hub_file):
    hub_file(model, "config.json")
    path = hub_file(model, "preprocessor_config.json")
    stock = transformers.AutoImageProcessor.from_pretrained(path.parent, backend=backend)
    check(pxl.Pipeline.from_huggingface(path, backend), stock)


def test_the_two_back_ends_differ():
    config = {"image_processor_type": "CLIPImageProcessor"}
    pil, fast = (
        pxl.Pipeline.from_huggingface(config, each)(IMAGES[0]) for each in ("pil", "torchvision")
    )
    assert 0 < np.abs(pil - fast).max() < 0.04


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"image_processor_type": "DetrImageProcessor"}, "it is for DetrImageProcessor"),
        ({"image_processor_type": None, "crop_size": 9}, "no image_processor_type"),
        ({"do_pad": True}, "do_pad is True"),
        ({"data_format": "channels_last"}, "data_format"),
        ({"size": {"shortest_edge": 9, "longest_edge": 20}}, "longest_edge"),
        ({"size": "224"}, "size is '224'"),
        ({"rescale_factor": 0.5}, "rescale_factor is 0.5"),
        ({"resample": 9}, "resample is 9"),
        ({"resample": 0}, "approximate=True"),
    ],
)
def test_the_rest_is_refused_by_name(settings, message, tmp_path):
    path = tmp_path / "preprocessor_config.json"
    path.write_text(
        json.dumps({"image_processor_type": "ViTImageProcessor"} | settings), "utf-8-sig"
    )
    with pytest.raises(pxl.InvalidArgument, match=rf"preprocessor_config\.json: .*{message}"):
        pxl.Pipeline.from_huggingface(path)


def test_a_processor_must_be_of_the_back_end_asked_for():
    with pytest.raises(pxl.InvalidArgument, match="the processor's own is 'pil'"):
        pxl.Pipeline.from_huggingface(processor("ViT", "pil"))


def test_a_folder_with_both_files_is_read_as_transformers_reads_it(tmp_path):
    processor("ViT", "pil").save_pretrained(tmp_path)
    newer = {"image_processor": processor("ViT", "pil", image_mean=0.1).to_dict()}
    for contents in ({}, newer):
        (tmp_path / "processor_config.json").write_text(json.dumps(contents))
        check(
            pxl.Pipeline.from_huggingface(tmp_path, "pil"),
            transformers.ViTImageProcessorPil.from_pretrained(tmp_path),
        )


def test_files_that_are_no_configuration(tmp_path):
    with pytest.raises(FileNotFoundError):
        pxl.Pipeline.from_huggingface(tmp_path)
    for text in ("<html>", "[]", "[" * 100_000):
        (tmp_path / "c.json").write_text(text)
        with pytest.raises(pxl.InvalidArgument, match="JSON"):
            pxl.Pipeline.from_huggingface(tmp_path / "c.json")
