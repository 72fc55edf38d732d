"""Files of several pages, through reading, writing and jobs."""

import io
import json

import numpy as np
import pytest
import tifffile
from PIL import Image

import pixlane as pxl
from support import assert_same, command, contents, noise, picture


@pytest.fixture
def document(tmp_path):
    """A TIFF whose pages differ in size and kind, and their pixels."""
    pages = [picture(40, 50), noise((30, 64), np.uint16), picture(50, 45, 1)[..., 0]]
    with tifffile.TiffWriter(tmp_path / "document.tif") as writer:
        for page in pages:
            writer.write(page, metadata=None)
    return tmp_path / "document.tif", pages


def pages_of(file):
    with tifffile.TiffFile(file) as tiff:
        return [page.asarray() for page in tiff.pages]


def assert_same_pages(actual, expected):
    for page, wanted in zip(actual, expected, strict=True):
        assert_same(page, wanted)


def test_each_page_is_read(document):
    file, pages = document
    assert pxl.info(file).pages == 3
    assert_same(pxl.read(file), pages[0])
    assert_same_pages([pxl.read(file, "native", page=i) for i in range(3)], pages)
    for source in (file, file.read_bytes(), io.BytesIO(file.read_bytes())):
        assert_same_pages(pxl.read_pages(source, "native"), pages)
    recipe = file.with_name("recipe.json")
    pxl.Pipeline([pxl.Decode("native", page=2), pxl.Flip()]).save(recipe)
    assert_same(pxl.Pipeline.load(recipe)(file), pages[2][:, ::-1])


def test_a_page_that_is_not_there_is_named(document):
    with pytest.raises(pxl.InvalidArgument, match=r"document\.tif: page is 3, but it has 3 pages"):
        pxl.read(document[0], page=3)
    with pytest.raises(pxl.InvalidArgument, match="counted from 0"):
        pxl.read(document[0], page=-1)
    with pytest.raises(FileNotFoundError):
        pxl.read_pages(document[0].with_name("missing.tif"))


def test_a_list_or_an_iterator_is_written_as_pages(document, tmp_path):
    file, pages = document
    pxl.write(tmp_path / "list.tif", pages)
    pxl.write(tmp_path / "iterator.tif", pxl.read_pages(file, "native"), compression="lzw")
    assert_same_pages(pages_of(tmp_path / "list.tif"), pages)
    assert_same_pages(pages_of(tmp_path / "iterator.tif"), pages)


def test_pages_that_cannot_be_written_leave_no_file(tmp_path):
    def failing():
        yield picture()
        raise KeyError("of the caller")

    with pytest.raises(KeyError, match="of the caller"):
        pxl.write(tmp_path / "x.tif", failing())
    with pytest.raises(pxl.InvalidArgument, match="only a TIFF"):
        pxl.write(tmp_path / "x.png", [picture(), picture()])
    with pytest.raises(pxl.InvalidArgument, match="no pages"):
        pxl.write(tmp_path / "x.tif", [])
    assert not contents(tmp_path)


@pytest.mark.parametrize("options", [[], ["--memory", "128M"], ["--threads", "1"]])
def test_a_job_writes_every_page_to_a_tiff(document, tmp_path, options):
    file, pages = document
    command("flip", file, "-o", tmp_path / "out.tif", *options)
    assert_same_pages(pages_of(tmp_path / "out.tif"), [page[:, ::-1] for page in pages])


def test_a_device_writes_every_page_too(document, tmp_path, device):
    for name, where in (("cpu.tif", "cpu"), ("device.tif", device)):
        pxl.run(pxl.Pipeline([pxl.Resize(20)], device=where), document[0], tmp_path / name)
    assert (tmp_path / "cpu.tif").read_bytes() == (tmp_path / "device.tif").read_bytes()


def test_the_pages_of_a_stack_share_their_draws(tmp_path):
    pxl.write(tmp_path / "in.tif", [picture()] * 4)
    pxl.run(pxl.Pipeline([pxl.RandomCrop(16)]), tmp_path / "in.tif", tmp_path / "out.tif")
    first, *others = pages_of(tmp_path / "out.tif")
    assert_same_pages(others, [first] * 3)


@pytest.mark.parametrize("name", ["out.png", "out.npy"])
def test_a_result_that_holds_one_page_needs_to_be_told_which(document, tmp_path, name):
    file, pages = document
    refusal = command("flip", file, "-o", tmp_path / name, status=1).stderr
    assert "3 pages" in refusal
    assert "--page" in refusal
    with pytest.raises(pxl.DecodeError, match=r"3 pages.*Decode\(page=0\)"):
        pxl.run(pxl.Pipeline([pxl.Flip()]), file, tmp_path / name)
    assert list(contents(tmp_path)) == ["document.tif"]
    command("flip", file, "-o", tmp_path / name, "--page", 1)
    result = (
        np.load(tmp_path / name)[0] if name == "out.npy" else pxl.read(tmp_path / name, "native")
    )
    assert_same(result, pages[1][:, ::-1])


def test_a_tensor_is_made_from_the_first_page(document, tmp_path):
    command("run", "imagenet-eval", document[0], "-o", tmp_path / "out.npy")
    assert_same(
        np.load(tmp_path / "out.npy")[0], pxl.Pipeline.preset("imagenet-eval")(document[1][0])
    )


@pytest.mark.parametrize("extension", ["gif", "webp", "png"])
def test_an_animation_becomes_a_tiff_of_its_frames(tmp_path, extension):
    frames = [Image.fromarray(picture(20, 30, seed)) for seed in range(3)]
    source = tmp_path / f"moving.{extension}"
    frames[0].save(source, save_all=True, append_images=frames[1:], lossless=True)
    assert "3 frames" in command("convert", source, "-o", tmp_path / "out.jpg", status=1).stderr
    pxl.convert(source, tmp_path / "out.tif")
    assert_same_pages(pxl.read_pages(tmp_path / "out.tif"), list(pxl.read_pages(source)))


def test_a_page_that_fails_is_named_and_leaves_no_file(document, tmp_path):
    arguments = ["--top", 0, "--left", 0, "--height", 35, "--width", 8]
    refusal = command("crop", document[0], "-o", tmp_path / "out.tif", *arguments, status=1).stderr
    assert "document.tif: page 1: crop" in refusal
    assert list(contents(tmp_path)) == ["document.tif"]


def test_info_describes_each_input_and_goes_on_after_a_bad_one(document, tmp_path):
    (tmp_path / "bad.png").write_text("nothing")
    printed = command("info", tmp_path, status=1)
    assert printed.stdout == f"{document[0]}: tiff, 40x50, rgb, 3 channels of 8 bits, 3 pages\n"
    assert "bad.png" in printed.stderr
    described = json.loads(command("info", document[0], "--json").stdout)
    assert described == {"key": str(document[0]), **vars(pxl.info(document[0]))}
