"""Imports of Transformers' image processors, on both of its back ends."""

import json
import sys

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

import pixlane as pxl
from samples import exif
from support import MEAN, STD, assert_same, encode, noise, picture, shared

needs_uint8_path = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"),
    reason="torchvision's uint8 resize needs AVX2",
)
# Transformers reads a path with torchvision's decoder.
pytestmark = pytest.mark.filterwarnings("ignore:The image decoding and encoding:DeprecationWarning")
BACKENDS = ["pil", pytest.param("torchvision", marks=needs_uint8_path)]
IMAGES = [picture(301, 458), picture(500, 233, 1), picture(97, 100, 2)]
DINOV2 = {"size": {"shortest_edge": 256}, "image_mean": MEAN, "image_std": STD}
PRESETS = pytest.mark.parametrize(
    ("preset", "kind", "settings"),
    [("vit", "ViT", {}), ("clip", "CLIP", {}), ("dinov2", "Bit", DINOV2)],
)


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
@PRESETS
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


@pytest.fixture(scope="module")
def awkward_files(tmp_path_factory):
    """A turned photograph, and a file with each kind of transparency."""
    folder = tmp_path_factory.mktemp("awkward")
    rgb = Image.fromarray(picture(60, 90))
    rgba = Image.merge("RGBA", [*rgb.split(), Image.fromarray(noise((60, 90)))])
    rgb.save(folder / "turned.jpg", exif=exif(6))
    rgba.save(folder / "rgba.png")
    rgba.convert("LA").save(folder / "gray alpha.png")
    rgb.quantize(13).save(folder / "palette.png", transparency=3)
    rgb.save(folder / "colour key.png", transparency=rgb.getpixel((45, 30)))
    rgb.convert("L").save(folder / "gray key.png", transparency=100)
    return sorted(folder.iterdir())


def check_paths_and_pil_images(pipe, stock, files):
    for file in files:
        with Image.open(file) as image:
            # docs/migrating.md lists this case among those that differ.
            path_differs = stock.backend == "pil" and "transparency" in image.info
            for source in [image] if path_differs else [str(file), image]:
                expected = stock(source, return_tensors="np")["pixel_values"][0]
                np.testing.assert_array_equal(pipe(source), expected, repr(source), strict=True)
                assert_same(pipe.batch([source]).images[0], expected)


@pytest.mark.parametrize("backend", BACKENDS)
def test_turned_and_transparent_images(backend, awkward_files):
    stock = processor("CLIP", backend)
    check_paths_and_pil_images(pxl.Pipeline.from_huggingface(stock, backend), stock, awkward_files)


@needs_uint8_path
@PRESETS
def test_presets_on_turned_and_transparent_images(preset, kind, settings, awkward_files):
    stock = processor(kind, "torchvision", do_convert_rgb=True, **settings)
    check_paths_and_pil_images(pxl.Pipeline.preset(preset), stock, awkward_files)


@pytest.mark.parametrize(("backend", "levels"), [("pil", 0), ("torchvision", 1)])
def test_an_rgba_array_is_laid_on_white(backend, levels):
    value, alpha = np.indices((256, 256), np.uint8)
    array = np.dstack([value, value, value, alpha])
    off = dict.fromkeys(("do_resize", "do_center_crop", "do_rescale", "do_normalize"), False)
    stock = processor("CLIP", backend, **off)
    expected = stock(array, return_tensors="np")["pixel_values"][0]
    actual = pxl.Pipeline.from_huggingface(stock, backend)(array)
    assert np.abs(actual.astype(int) - expected).max() == levels


@pytest.mark.parametrize(("version", "shade"), [("4.57.6", 0), ("5.20.2", 0), ("5.21.0", 1)])
def test_transparency_follows_the_installed_release(version, shade, monkeypatch):
    monkeypatch.setattr(sys.modules["transformers"], "__version__", version)
    pipe = pxl.Pipeline.from_huggingface({"size": 4, "do_normalize": False})
    assert np.all(pipe(Image.new("RGBA", (4, 4))) == shade)


def test_without_transformers_transparency_follows_the_current_release(monkeypatch):
    monkeypatch.delitem(sys.modules, "transformers")
    monkeypatch.setattr(sys, "path", [])
    assert pxl.Pipeline.from_huggingface({"size": 4}).steps[0].on_white


def test_the_two_back_ends_differ():
    config = {"image_processor_type": "CLIPImageProcessor"}
    pil, fast = (
        pxl.Pipeline.from_huggingface(config, each)(IMAGES[0]) for each in ("pil", "torchvision")
    )
    assert 0 < np.abs(pil - fast).max() < 0.04


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"image_processor_type": "FuyuImageProcessor"}, "it is for FuyuImageProcessor"),
        ({"image_processor_type": None, "crop_size": 9}, "no image_processor_type"),
        ({"do_blur": True}, "do_blur is True"),
        ({"data_format": "channels_last"}, "data_format"),
        ({"size": {"longest_edge": 20}}, "longest_edge"),
        ({"size": "224"}, "size is '224'"),
        ({"rescale_factor": -1}, "rescale_factor is -1"),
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
        pxl.Pipeline.from_huggingface(processor("ViT", "pil"), "torchvision")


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
