"""Files whose values are measurements or labels: their types, palettes, bands and no-data."""

import io
import json
import os
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image
from profiles import opened

import pixlane as pxl
from support import assert_same, command, contents, encode, noise, picture

NO_DATA = -9999


def mask(**options):
    """A palette image in which two indices have one colour."""
    image = Image.fromarray(noise((24, 32)) % 5, "P")
    image.putpalette([0, 0, 0, 200, 0, 0, 200, 0, 0, 0, 90, 0, 1, 2, 3])
    image.info.update(options)
    return image


def terrain(path, dtype=np.float32, no_data=NO_DATA):
    """Write a plain at a height of 100, whose left has no data."""
    heights = np.full((20, 40), 100, dtype)
    heights[:, :11] = no_data
    tifffile.imwrite(path, heights, extratags=[(42113, "s", 0, str(no_data))])
    return path


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (np.uint16, {"bitspersample": 12}),
        (np.int16, {}),
        (np.int8, {}),
        (np.int32, {}),
        (np.uint32, {}),
    ],
)
@pytest.mark.parametrize("running", [[], ["--memory", "128M"]])
def test_a_flip_keeps_the_values_and_their_type(tmp_path, dtype, options, running):
    values = (noise((24, 32), np.uint16) >> 4).astype(np.int32)
    values = (values - (2000 if np.iinfo(dtype).min < 0 else 0)).astype(dtype)
    tifffile.imwrite(tmp_path / "in.tif", values, **options)
    command("flip", tmp_path / "in.tif", "-o", tmp_path / "out.tif", *running)
    assert_same(tifffile.imread(tmp_path / "out.tif"), values[:, ::-1])
    assert pxl.info(tmp_path / "out.tif") == pxl.info(tmp_path / "in.tif")
    assert {finding.kind for finding in pxl.check(tmp_path / "in.tif")} == {"16-bit"}


def test_a_filter_of_integers_is_not_rounded_back(tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", np.full((4, 4), -30001, np.int16))
    command("filter2d", tmp_path / "in.tif", "-o", tmp_path / "out.tif", "--kernel", "1.5")
    assert_same(tifffile.imread(tmp_path / "out.tif"), np.full((4, 4), -45001.5, np.float32))


@pytest.mark.parametrize("extension", ["tif", "png"])
def test_black_and_white_stays_one_bit_unless_it_is_blended(tmp_path, extension):
    source, result = tmp_path / f"in.{extension}", tmp_path / f"out.{extension}"
    Image.fromarray(noise((24, 32)) > 128).save(source)
    command("flip", source, "-o", result)
    assert pxl.info(result).depth == 1
    assert_same(pxl.read(result), pxl.read(source)[:, ::-1])
    command("resize", source, "-o", result, "--size", 12, "--overwrite")
    assert_same(pxl.read(result), pxl.resize(pxl.read(source), 12))


@pytest.mark.parametrize("kind", ["PNG", "GIF", "BMP", "TIFF"])
def test_mode_index_reads_a_palettes_indices(kind):
    assert_same(pxl.read(encode(mask(), kind, optimize=False), "index"), mask())


def test_mode_index_reads_grays_as_they_are_and_refuses_colours():
    bits = noise((9, 11)) > 128
    assert_same(pxl.read(encode(Image.fromarray(bits), "PNG"), "index"), bits.astype(np.uint8))
    labels = noise((9, 11), np.uint16)
    assert_same(pxl.read(encode(labels, "PNG"), "index"), labels)
    with pytest.raises(pxl.DecodeError, match="mode index reads a palette or gray"):
        pxl.read(encode(picture(), "PNG"), "index")


def test_indices_are_never_blended():
    file = encode(mask(), "PNG")
    nearest = pxl.Pipeline([pxl.Decode("index"), pxl.Resize(12, "nearest")])(file)
    assert_same(nearest, mask().resize((16, 12), Image.Resampling.NEAREST))
    with pytest.raises(pxl.InvalidArgument, match="filter 'nearest'"):
        pxl.Pipeline([pxl.Decode("index"), pxl.Resize(12)])(file)


@pytest.mark.parametrize("extension", ["png", "tif", "bmp"])
def test_a_mask_keeps_its_indices_and_its_palette(tmp_path, extension):
    source, result = tmp_path / f"in.{extension}", tmp_path / f"out.{extension}"
    mask().save(source)
    steps = [pxl.Flip(), pxl.Resize(48, "nearest"), pxl.Pad(1, 1, 1, 1)]
    pxl.run(pxl.Pipeline(steps), source, result)
    assert_same(np.asarray(opened(result)), pxl.Pipeline(steps)(np.asarray(mask())))
    assert opened(result).getpalette()[:15] == mask().getpalette()


def test_a_palette_gives_way_to_colours_that_it_lacks(tmp_path):
    mask().save(tmp_path / "in.png")
    for steps in ([pxl.Resize(12)], [pxl.Pad(1, 1, 1, 1, fill=3)]):
        pxl.run(pxl.Pipeline(steps), tmp_path / "in.png", tmp_path / "out.png", overwrite=True)
        assert_same(pxl.read(tmp_path / "out.png", "native"), pxl.Pipeline(steps)(mask()))


@pytest.mark.parametrize("extension", ["png", "tif"])
def test_a_palettes_transparency_is_kept(tmp_path, extension):
    mask(transparency=3).save(tmp_path / "in.png")
    pxl.convert(tmp_path / "in.png", tmp_path / f"out.{extension}")
    assert_same(
        pxl.read(tmp_path / f"out.{extension}", "rgba"), pxl.read(tmp_path / "in.png", "rgba")
    )


@pytest.mark.parametrize(
    ("count", "photometric"), [(2, "minisblack"), (4, "rgb"), (13, "minisblack")]
)
def test_bands_are_resized_each_on_its_own(tmp_path, count, photometric):
    bands = noise((24, 32, count), np.uint16)
    bands[..., -1] = 0
    extras = ["unspecified"] * (count - (3 if photometric == "rgb" else 1))
    tifffile.imwrite(
        tmp_path / "in.tif",
        bands,
        photometric=photometric,
        planarconfig="contig",
        extrasamples=extras,
    )
    expected = np.dstack([pxl.resize(bands[..., band], 12) for band in range(count)])
    assert_same(pxl.Pipeline([pxl.Resize(12)])(tmp_path / "in.tif"), expected)
    command("resize", tmp_path / "in.tif", "-o", tmp_path / "out.tif", "--size", 12)
    assert_same(tifffile.imread(tmp_path / "out.tif"), expected)
    assert not pxl.info(tmp_path / "out.tif").alpha
    command("resize", tmp_path / "in.tif", "-o", tmp_path / "out.png", "--size", 12, status=1)
    tensors = pxl.Pipeline([pxl.ToTensor(mean=[0] * count)]).batch([tmp_path / "in.tif"] * 2)
    assert_same(tensors.images[1], pxl.to_tensor(bands))


def test_an_rgb_models_tensor_still_drops_infrared():
    bands, file = noise((8, 8, 4)), io.BytesIO()
    tifffile.imwrite(file, bands, photometric="rgb", extrasamples=["unspecified"])
    assert_same(pxl.Pipeline([pxl.ToTensor()])(file.getvalue()), pxl.to_tensor(bands[..., :3]))


@pytest.mark.parametrize(
    ("dtype", "no_data"),
    [(np.float32, NO_DATA), (np.float32, np.nan), (np.int16, NO_DATA), (np.uint8, 0)],
)
@pytest.mark.parametrize(
    "step",
    [
        pxl.Resize(10),
        pxl.Resize(30, "lanczos"),
        pxl.GaussianBlur(1.5),
        pxl.Rotate(20, "bilinear"),
        pxl.Rotate(20, "nearest"),
    ],
)
def test_no_data_is_never_blended_in(tmp_path, dtype, no_data, step):
    pxl.run(
        pxl.Pipeline([step]), terrain(tmp_path / "in.tif", dtype, no_data), tmp_path / "out.tif"
    )
    with tifffile.TiffFile(tmp_path / "out.tif") as tiff:
        np.testing.assert_equal(float(tiff.pages[0].tags[42113].value), no_data)
        result = tiff.asarray()
    assert result.dtype == dtype
    is_missing = np.isnan(result) if np.isnan(no_data) else result == no_data
    np.testing.assert_allclose(result[~is_missing], 100, atol=1e-3)
    assert 0.2 < is_missing.mean() < 0.45


def test_what_is_added_around_a_map_has_no_data(tmp_path):
    source = terrain(tmp_path / "in.tif")
    assert (pxl.Pipeline([pxl.Pad(2, 0, 0, 0)])(source)[:2] == NO_DATA).all()
    assert (pxl.Pipeline([pxl.CenterCrop(50)])(source)[:2] == NO_DATA).all()
    assert (pxl.Pipeline([pxl.Pad(2, 0, 0, 0, fill=7)])(source)[:2] == 7).all()


def test_a_step_that_cannot_respect_no_data_is_refused(tmp_path):
    source = terrain(tmp_path / "in.tif", np.uint8, 0)
    refusal = command("equalize", source, "-o", tmp_path / "out.tif", status=1).stderr
    assert "value 0 marks pixels with no data" in refusal
    command("equalize", source, "-o", tmp_path / "out.tif", "--mode", "gray")
    tensor = pxl.Pipeline([pxl.Resize(10), pxl.ToTensor()])
    assert_same(tensor(source), tensor(pxl.read(source)))


@pytest.mark.parametrize(
    "url",
    ["https://example.invalid/a.jpg", "data:image/png;base64," + "A/B" * 13000],
    ids=["web", "data"],
)
def test_a_url_is_briefly_named(url, tmp_path):
    with pytest.raises(pxl.FileError, match="URL, not a path") as caught:
        pxl.read(url)
    assert len(str(caught.value)) < 250
    for arguments in (
        ["info"],
        ["convert", "-o", tmp_path / "x.png"],
        ["convert", "-o", tmp_path / "out"],
    ):
        refusal = command(*arguments, url, status=1).stderr
        assert "URL, not a path" in refusal
        assert len(refusal) < 300


def test_only_the_new_photograph_of_a_finished_folder_is_made(photos, tmp_path):
    folder, files = photos
    run = ["resize", folder, "-o", tmp_path / "out", "--size"]
    command(*run, 32)
    times = {file: file.stat().st_mtime_ns for file in (tmp_path / "out").rglob("*.*")}
    shutil.copy(files[0], folder / "added.jpg")
    for way in ([], ["--resume"]):
        assert "--skip-existing" in command(*run, 32, *way, status=1).stderr
    assert "another run's" in command(*run, 48, "--skip-existing", status=1).stderr

    summary = json.loads(command(*run, 32, "--skip-existing", "--json").stdout)
    assert (summary["done"], summary["existing"]) == (6, 5)
    assert times == {file: file.stat().st_mtime_ns for file in times}
    command("resize", folder, "-o", tmp_path / "whole", "--size", 32)
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_a_result_that_is_older_than_its_input_is_not_passed_over(photos, tmp_path):
    folder, files = photos
    pipe, out = pxl.Pipeline([pxl.Resize(32)]), folder / "small"
    pxl.run(pipe, folder, out)
    shutil.copy(files[4], files[0])
    os.utime(out / "a.jpg", (0, 0))
    (out / "b.JPG").write_bytes(b"")
    with pytest.raises(pxl.Error, match=r"a\.jpg: it is older than its input"):
        pxl.run(pipe, folder, out, skip_existing=True)
    report = pxl.run(pipe, folder, out, skip_existing=True, overwrite=True)
    assert (report.done, report.existing) == (5, 3)
    assert (out / "a.jpg").read_bytes() == (out / "e.jpg").read_bytes()
    assert pxl.info(out / "b.JPG").height == 32


def test_a_new_png_is_not_taken_for_the_result_of_a_gif(tmp_path):
    (folder := tmp_path / "in").mkdir()
    Image.new("RGB", (4, 4), "red").save(folder / "a.gif")
    pxl.convert(folder, out := tmp_path / "out")
    Image.new("RGB", (4, 4), "blue").save(folder / "a.png")
    os.utime(folder / "a.png", (0, 0))
    with pytest.raises(pxl.Error, match="may be the result of another input"):
        pxl.convert(folder, out, skip_existing=True)
    pxl.convert(folder, out, skip_existing=True, overwrite=True)
    assert pxl.read(out / "a.png")[0, 0].tolist() == [0, 0, 255]
    assert pxl.convert(folder, out, skip_existing=True).existing == 2
