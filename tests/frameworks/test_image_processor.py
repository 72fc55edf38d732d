"""`ImageProcessor` in the place of a stock processor."""

import base64
import copy
import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from every_processor import assert_alike, assert_same_call, noise, stock_processor
from PIL import Image

import pixlane as pxl
from pixlane.huggingface import ImageProcessor
from samples import exif
from support import ROOT, encode, examples_in, picture, python

pytestmark = [
    pytest.mark.filterwarnings("ignore"),
    pytest.mark.skipif(
        torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"),
        reason="torchvision's uint8 resize needs AVX2",
    ),
]
BACKENDS = pytest.mark.parametrize("backend", ["torchvision", "pil"])
PHOTO = picture(90, 130)
JPEG = encode(PHOTO)
DATA_URL = "data:image/jpeg;base64," + base64.b64encode(JPEG).decode()


def both(name, backend="torchvision", **settings):
    stock = stock_processor(name, backend, **settings)
    return ImageProcessor(stock), stock


@BACKENDS
@pytest.mark.parametrize("name", ["Qwen2VL", "RTDetr"])
def test_every_kind_of_image_in_memory(name, backend):
    fast, stock = both(name, backend)
    planar, pil = PHOTO.transpose(2, 0, 1), Image.fromarray(PHOTO)
    keyed = pil.quantize(8)
    keyed.info["transparency"] = 2
    images = [PHOTO, planar, torch.from_numpy(planar.copy()), np.stack([PHOTO, PHOTO[::-1]])]
    images += [noise(60, 70, 4), noise(60, 70, 1), noise(3, 70, 3), PHOTO / np.float32(255), keyed]
    images += [pil.convert(mode) for mode in ("1", "L", "LA", "P", "RGBA", "CMYK", "I;16", "F")]
    assert sum(assert_same_call(fast, stock, each, return_tensors="pt") for each in images) >= 6
    assert assert_same_call(fast, stock, noise(3, 70, 3), input_data_format="channels_last")


@BACKENDS
@pytest.mark.parametrize("name", ["Qwen2VL", "Siglip2"])
def test_every_kind_of_file(name, backend, tmp_path):
    fast, stock = both(name, backend)
    pil = Image.fromarray(PHOTO)
    pil.convert("CMYK").save(tmp_path / "inks.jpg")
    pil.convert("L").save(tmp_path / "gray.jpg", progressive=True)
    pil.quantize(8).save(tmp_path / "keyed.gif", transparency=2)
    pil.quantize(8).save(tmp_path / "keyed.png", transparency=2)
    pil.save(tmp_path / "one-colour.png", transparency=tuple(PHOTO[0, 0].tolist()))
    pil.convert("1").save(tmp_path / "bits.png")
    for ending in ("webp", "avif", "png"):
        Image.fromarray(noise(40, 50, 4)).save(tmp_path / f"alpha.{ending}")
    for ending in ("jpg", "png", "webp"):
        pil.save(tmp_path / f"turned.{ending}", exif=exif(6))
        pil.save(tmp_path / f"xmp.{ending}", xmp=b'<x tiff:Orientation="6"/>')
    for ending in ("webp", "gif", "png"):
        pil.save(tmp_path / f"moving.{ending}", save_all=True, append_images=[pil.rotate(9)])
    pxl.write(tmp_path / "deep.png", PHOTO[..., 0].astype(np.uint16) * 3)
    pxl.write(tmp_path / "deep-rgb.png", PHOTO.astype(np.uint16) * 200)
    for file in sorted(tmp_path.iterdir()):
        if backend == "torchvision" and file.name in ("moving.gif", "moving.webp"):
            with pytest.raises(pxl.InvalidArgument, match="has 2 frames"):
                fast(file)
            continue
        assert assert_same_call(fast, stock, str(file), return_tensors="pt"), file.name
        assert_alike(fast(file.read_bytes()), stock(str(file)))
        shapes = {name: each.shape for name, each in fast(file, return_tensors="np").items()}
        assert fast.output_shapes(file) == shapes
    for name in ("inks.jpg", "deep.png"):
        with pytest.raises(pxl.DecodeError):
            fast((tmp_path / name).read_bytes()[:1500])


def test_bytes_and_data_urls_are_files(tmp_path):
    fast, stock = both("Siglip2")
    (tmp_path / "a.jpg").write_bytes(JPEG)
    expected = stock(str(tmp_path / "a.jpg"), return_tensors="np")
    for image in (JPEG, bytearray(JPEG), DATA_URL, DATA_URL.split(",")[1], tmp_path / "a.jpg"):
        assert_alike(fast(image, return_tensors="np"), expected)
    with pytest.raises(FileNotFoundError):
        fast("missing.jpg")
    with pytest.raises(pxl.DecodeError):
        fast(JPEG[:-300])


def test_no_url_is_fetched():
    fast, _ = both("Segformer")
    url = "https://user:secret@pictures.invalid/a.jpg"
    calls = (
        lambda: fast(url),
        lambda: fast.fetch_images([[url]]),
        lambda: fast(url, segmentation_maps=PHOTO[..., 0]),
        lambda: fast(PHOTO, segmentation_maps=url),
        lambda: fast(PHOTO, [url]),
    )
    for call in calls:
        with pytest.raises(
            pxl.InvalidArgument, match=r"^the image is a URL; fetch it yourself, and"
        ):
            call()


def test_a_large_output_is_refused_from_the_header():
    stock = stock_processor("CLIP", do_center_crop=False)
    header = encode(np.zeros((2, 60000), np.uint8))[:400]
    for call in (ImageProcessor(stock), ImageProcessor(stock).fetch_images):
        with pytest.raises(pxl.LimitError, match="more than max_bytes"):
            call(header)
    with pytest.raises(pxl.LimitError, match="more than max_bytes"):
        ImageProcessor(stock)(np.zeros((5, 90000, 3), np.float32))
    small = ImageProcessor(stock_processor("Segformer"), max_pixels=1000)
    for given in ([JPEG], [Image.open(io.BytesIO(JPEG))], [PHOTO, DATA_URL]):
        with pytest.raises(pxl.LimitError, match="max_pixels"):
            small(*given)


def test_the_stock_code_is_kept_within_the_limit():
    fast, _ = both("ConvNext", size=224)
    assert fast(Image.new("RGB", (6000, 1)), return_tensors="pt")["pixel_values"].shape[2] == 224
    with pytest.raises(pxl.LimitError, match="more than max_bytes"):
        fast(Image.new("L", (6000, 1)))
    with pytest.raises(pxl.LimitError, match="no test picture suits"):
        fast(PHOTO, size={"shortest_edge": 20000})


def test_a_copy_has_its_own_settings():
    fast, stock = both("Qwen2VL", vision_token_id=5)
    copy.copy(fast).do_normalize = False
    assert stock.do_normalize
    assert not pxl.compare(pxl.Pipeline([pxl.Flip()]), fast, [PHOTO])
    assert_alike(fast(PHOTO), fast.from_dict(fast.to_dict())(PHOTO))


def test_shapes_come_from_the_header():
    fast, stock = both("LlavaNext")
    shapes = {name: each.shape for name, each in stock(DATA_URL, return_tensors="pt").items()}
    assert fast.output_shapes(JPEG[:700]) == shapes


def test_settings_may_change_for_a_call_or_for_good():
    fast, stock = both("Qwen2VL")
    size = {"shortest_edge": 1000, "longest_edge": 4000}
    assert assert_same_call(fast, stock, PHOTO, size=size, do_normalize=False)
    before = fast(PHOTO)["pixel_values"]
    fast.size["longest_edge"], fast.merge_size = 5000, 1
    assert (stock.merge_size, len(fast(PHOTO)["pixel_values"]) < len(before)) == (1, True)
    assert assert_same_call(fast, stock, PHOTO)
    with pytest.raises(pxl.InvalidArgument, match="do_center_crop is True"):
        fast(PHOTO, do_center_crop=True, crop_size=28)
    with pytest.raises((pxl.InvalidArgument, TypeError), match="do_normalise"):
        fast(PHOTO, do_normalise=False)


def test_what_only_the_stock_code_takes_goes_to_it():
    fast, stock = both("Detr", size=100)
    boxes = [{"bbox": [5, 5, 40, 30], "category_id": 1, "area": 1200}]
    given = {"annotations": {"image_id": 1, "annotations": boxes}, "return_tensors": "pt"}
    ours, theirs = fast(JPEG, **given), stock(DATA_URL, **given)
    assert_alike(ours, theirs)
    assert len(ours["labels"]) == 1
    with pytest.raises(pxl.InvalidArgument, match="only the stock code"):
        ImageProcessor(stock, dtype="float16")(JPEG, **given)


def test_unknown_settings_and_changed_code_are_refused(monkeypatch):
    class Sharper(transformers.ViTImageProcessor):
        def resize(self, image, *arguments, **named):
            return super().resize(image, *arguments, **named) // 2

    class Renamed(transformers.ViTImageProcessor):
        do_normalize = False

    for make in (ImageProcessor, pxl.Pipeline.from_huggingface):
        with pytest.raises(pxl.InvalidArgument, match=r"Sharper .* overrides resize"):
            make(Sharper())
        with pytest.raises(pxl.InvalidArgument, match="sharpen is 2"):
            make(stock_processor("Detr", sharpen=2))
        with pytest.raises(pxl.InvalidArgument, match="apply_ocr is True"):
            make(transformers.LayoutLMv3ImageProcessor())
    assert assert_same_call(ImageProcessor(Renamed()), Renamed(), PHOTO)
    assert pxl.compare(pxl.Pipeline.from_huggingface(Renamed()), Renamed(), [PHOTO])
    rule = "transformers.models.qwen2_vl.image_processing_qwen2_vl.smart_resize"
    monkeypatch.setattr(rule, lambda *_, **__: (56, 56))
    with pytest.raises(pxl.InvalidArgument, match="gives another result than Pixlane"):
        both("Qwen2VL")


@pytest.mark.parametrize("name", ["Qwen2VL", "Detr", "Idefics3", "CHMv2", "LlavaOnevision"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_floats_are_the_stock_results_rounded(name, dtype):
    stock, images = stock_processor(name), [[PHOTO], [PHOTO[:, :129], PHOTO]]
    ours = ImageProcessor(stock, dtype=dtype)(images, return_tensors="pt")["pixel_values"]
    assert ours.dtype == dtype
    assert torch.equal(ours, stock(images, return_tensors="pt")["pixel_values"].to(dtype))


def test_uint8_is_not_normalised():
    stock = stock_processor("Siglip2")
    ours = ImageProcessor(stock, dtype="uint8")(PHOTO, return_tensors="pt")
    assert_alike(ours, stock(PHOTO, do_rescale=False, do_normalize=False, return_tensors="pt"))


@pytest.mark.parametrize("name", ["Qwen2VL", "Siglip2", "LlavaNext", "Idefics3", "Detr"])
def test_a_device_gives_the_same(name, device):
    stock, images = stock_processor(name), [DATA_URL, Image.fromarray(PHOTO[:, :40])]
    ours = ImageProcessor(stock, device=device)(images, return_tensors="np")
    assert_alike(ours, stock(images, return_tensors="np"))


@pytest.mark.parametrize("name", ["Qwen2VL", "Sam", "TimmWrapper"])
def test_a_folder_a_pickle_and_a_recipe(name, tmp_path):
    fast, stock = both(name)
    expected = stock(Image.fromarray(PHOTO), return_tensors="pt")
    assert isinstance(fast, type(stock))
    assert fast.to_dict() == stock.to_dict()
    if name == "TimmWrapper":
        transformers.TimmWrapperConfig(pretrained_cfg=stock.data_config).save_pretrained(tmp_path)
    fast.save_pretrained(tmp_path)
    for other in (ImageProcessor(tmp_path), pickle.loads(pickle.dumps(fast)), copy.deepcopy(fast)):
        assert_alike(other(PHOTO, return_tensors="pt"), expected)
    pxl.Pipeline.from_huggingface(tmp_path).save(tmp_path / "recipe.json")
    assert pxl.compare(pxl.Pipeline.load(tmp_path / "recipe.json"), stock, [PHOTO]).equal


def test_threads_may_share_one():
    fast, stock = both("Pixtral")
    images = [noise(30 + n, 90 - n, 3) for n in range(24)]
    with ThreadPoolExecutor(4) as pool:
        assert_alike(list(pool.map(fast, images)), list(map(stock, images)))


def whole_processor(name):
    tokens = [
        "<image>",
        "<|image_pad|>",
        "<|video_pad|>",
        "<fake_token_around_image>",
        "<global-img>",
    ]
    model = tokenizers.models.WordLevel({w: i for i, w in enumerate(["?", *tokens])}, "?")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(model), additional_special_tokens=tokens
    )
    more = {
        "Qwen2VL": {"video_processor": transformers.Qwen2VLVideoProcessor()},
        "LlavaNext": {"patch_size": 14},
    }
    kind = getattr(transformers, f"{name}Processor")
    return kind(image_processor=stock_processor(name), tokenizer=tokenizer, **more.get(name, {}))


@pytest.mark.parametrize("name", ["Qwen2VL", "LlavaNext", "Idefics3"])
@pytest.mark.parametrize("kind", ["pt", None])
def test_inside_a_models_whole_processor(name, kind, tmp_path):
    processor = whole_processor(name)
    text = "<|image_pad|> ?" if name == "Qwen2VL" else "<image> ?"
    expected = processor(images=[DATA_URL], text=[text], return_tensors=kind)
    processor.image_processor = ImageProcessor(processor.image_processor)
    for image in (DATA_URL, JPEG):
        assert_alike(processor(images=[image], text=[text], return_tensors=kind), expected)
    processor.save_pretrained(tmp_path)
    assert ImageProcessor(tmp_path).pipeline.steps == processor.image_processor.pipeline.steps


def test_the_manuals_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cat.jpg").write_bytes(JPEG)
    exec("\n".join(examples_in("docs/serving.md", "python")), {})
    assert Path("qwen.json").exists()


def test_real_models_give_identical_outputs(hub_file, tmp_path):
    for model in (
        "google/vit-base-patch16-224",
        "facebook/dinov2-small",
        "facebook/detr-resnet-50",
    ):
        hub_file(model, "model.safetensors")
    Path(tmp_path / "a.jpg").write_bytes(encode(picture(300, 300)))
    code = "import runpy, sys; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    done = python(code, ROOT / "examples/serve_models.py", tmp_path)
    assert done.stdout.count("the outputs are identical") == 3, done.stderr
