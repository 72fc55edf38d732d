"""Colour profiles, transparency, resolution, EXIF and XMP, from a file to its result."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps
from profiles import ADOBE_RGB, DISPLAY_P3, LINEAR_GRAY, PRESS, SRGB, in_srgb, mean_delta_e, opened

import pixlane as pxl
from support import assert_same, command, encode, noise, picture


def saved(path, image, **options):
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path, **options)
    return path


def inks():
    return Image.fromarray(np.dstack([picture(), picture(seed=1)[..., 0] // 3]), "CMYK")


def text_on_nothing():
    image = np.zeros((20, 30, 4), np.uint8)
    image[8:12, 5:25, 3] = 255
    return image


@pytest.mark.parametrize("profile", [DISPLAY_P3, ADOBE_RGB], ids=["p3", "adobe"])
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_srgb_is_pillows_conversion(profile, kind):
    file = encode(picture(), kind, icc_profile=profile)
    assert mean_delta_e(pxl.read(file, colour="srgb"), in_srgb(file)) < 0.1
    assert mean_delta_e(pxl.read(file), in_srgb(file)) > 1
    assert_same(pxl.read(file), opened(file).convert("RGB"))


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_inks_go_through_their_profile_only_when_asked(kind):
    file = encode(inks(), kind, icc_profile=PRESS)
    assert mean_delta_e(pxl.read(file, colour="srgb"), in_srgb(file)) < 0.1
    assert_same(pxl.read(file), opened(file).convert("RGB"))
    assert mean_delta_e(pxl.read(file), in_srgb(file)) > 3


def test_srgb_keeps_alpha_depth_and_gray():
    rgba = np.dstack([picture(), noise((96, 128))])
    file = encode(rgba, "PNG", icc_profile=ADOBE_RGB)
    converted = pxl.read(file, "rgba", colour="srgb")
    assert_same(converted[..., 3], rgba[..., 3])
    assert mean_delta_e(converted[..., :3], in_srgb(file)) < 0.1

    deep = io.BytesIO()
    tifffile.imwrite(deep, picture().astype(np.uint16) * 257, iccprofile=ADOBE_RGB)
    converted = pxl.read(deep.getvalue(), "native", colour="srgb")
    assert converted.dtype == np.uint16
    assert mean_delta_e(converted / 65535, in_srgb(file)) < 0.5

    ramp = np.arange(256, dtype=np.uint8)[None]
    linear = ramp / 255
    curve = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    gray = pxl.read(encode(ramp, "PNG", icc_profile=LINEAR_GRAY), "native", colour="srgb")
    np.testing.assert_allclose(gray, 255 * curve, atol=0.6)


def test_a_profile_that_changes_nothing_or_suits_other_colours_is_ignored():
    for image, profile in ((picture(), SRGB), (picture()[..., 0], ADOBE_RGB)):
        file = encode(image, "JPEG", icc_profile=profile)
        assert_same(pxl.read(file, colour="srgb"), pxl.read(file))


def test_a_damaged_profile_is_an_error_only_where_it_is_needed():
    file = encode(picture(), "JPEG", icc_profile=ADOBE_RGB[:140])
    assert pxl.read(file).shape == (96, 128, 3)
    with pytest.raises(pxl.DecodeError, match="ICC profile is damaged"):
        pxl.read(file, colour="srgb")


def test_lab_becomes_rgb_as_in_pillow():
    lab = ImageCms.profileToProfile(
        Image.fromarray(picture()),
        io.BytesIO(SRGB),
        ImageCms.createProfile("LAB"),
        outputMode="LAB",
    )
    assert mean_delta_e(pxl.read(encode(lab, "TIFF")), lab.convert("RGB")) < 0.1


def test_a_device_gives_the_same_colours(device):
    file = encode(picture(), "JPEG", icc_profile=DISPLAY_P3)
    steps = [pxl.Decode(colour="srgb"), pxl.Resize(40), pxl.ToTensor(dtype="float16")]
    results = pxl.Pipeline(steps, device=device).batch([file, encode(picture())]).images
    assert_same(pxl.to_numpy(results), pxl.Pipeline(steps).batch([file, encode(picture())]).images)


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "tif"])
def test_a_result_keeps_its_profile(tmp_path, extension):
    source = saved(tmp_path / "in.jpg", picture(), icc_profile=DISPLAY_P3)
    command("resize", source, "-o", tmp_path / f"out.{extension}", "--size", 48)
    assert opened(tmp_path / f"out.{extension}").info["icc_profile"] == DISPLAY_P3


@pytest.mark.parametrize(
    ("name", "options"), [("out.bmp", []), ("out.ppm", []), ("out.png", ["--metadata", "none"])]
)
def test_a_result_without_the_profile_has_its_colours(tmp_path, name, options):
    source = saved(tmp_path / "in.png", picture(), icc_profile=ADOBE_RGB)
    command("convert", source, "-o", tmp_path / name, *options)
    assert "icc_profile" not in opened(tmp_path / name).info
    assert mean_delta_e(in_srgb(tmp_path / name), in_srgb(source)) < 0.1


def test_inks_become_srgb_in_an_rgb_file_and_stay_in_a_tiff(tmp_path):
    source = saved(tmp_path / "in.jpg", inks(), icc_profile=PRESS)
    command("convert", source, "-o", tmp_path / "out.png")
    assert mean_delta_e(opened(tmp_path / "out.png"), in_srgb(source)) < 0.1
    command("flip", source, "-o", tmp_path / "out.tif")
    kept = opened(tmp_path / "out.tif")
    assert (kept.mode, kept.info["icc_profile"]) == ("CMYK", PRESS)
    assert_same(np.asarray(kept), ImageOps.mirror(opened(source)))
    # A fill of 0 is black, which inks would make white.
    command(
        "pad",
        source,
        "-o",
        tmp_path / "pad.tif",
        *["--top", "2", "--bottom", "0", "--left", "0", "--right", "0"],
    )
    assert not in_srgb(tmp_path / "pad.tif")[:2].any()


def test_write_is_told_what_the_channels_are(tmp_path):
    file = encode(inks(), "JPEG")
    stored = pxl.read(file, "native")
    pxl.write(tmp_path / "inks.tif", stored, colour=pxl.info(file).colour)
    assert opened(tmp_path / "inks.tif").mode == "CMYK"
    assert_same(pxl.read(tmp_path / "inks.tif"), pxl.read(file))
    pxl.write(tmp_path / "bands.tif", stored, colour="rgb")
    assert not pxl.info(tmp_path / "bands.tif").alpha
    pxl.write(tmp_path / "flow.tif", noise((4, 5, 2), np.float32))
    assert not pxl.info(tmp_path / "flow.tif").alpha
    with pytest.raises(pxl.InvalidArgument, match="has 4 channels, but the image has 3"):
        pxl.write(tmp_path / "x.tif", picture(), colour="cmyk")
    with pytest.raises(pxl.InvalidArgument, match=r"x\.png"):
        pxl.write(tmp_path / "x.png", stored, colour="cmyk")


@pytest.mark.parametrize("colour", [(255, 255, 255), (10, 200, 77), 128])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_a_background_is_pillows_compositing(colour, mode):
    image = Image.fromarray(np.dstack([picture(), noise((96, 128))]))
    file = encode(image.quantize(50) if mode == "P" else image.convert(mode), "PNG")
    above = opened(file).convert("RGBA")
    expected = Image.new("RGB", above.size, (colour,) * 3 if colour == 128 else colour)
    expected.paste(above, mask=above)
    assert_same(pxl.read(file, background=colour), expected)
    assert_same(pxl.Pipeline([pxl.Decode(background=colour)])(above), expected)


def test_a_background_shows_through_a_transparent_colour_and_changes_no_other_file():
    keyed = encode(np.zeros((2, 2, 3), np.uint8), "PNG", transparency=(0, 0, 0))
    assert (pxl.read(keyed, background=(1, 2, 3)) == (1, 2, 3)).all()
    assert_same(pxl.read(encode(picture()), background=9), pxl.read(encode(picture())))
    with pytest.raises(pxl.InvalidArgument, match="background is 300"):
        pxl.read(keyed, background=300)


@pytest.mark.parametrize(
    ("operator", "name"), [("grayscale", "out.png"), ("convert", "out.jpg"), ("flip", "out.ppm")]
)
def test_a_file_that_loses_alpha_is_laid_on_white(tmp_path, operator, name):
    command(operator, saved(tmp_path / "in.png", text_on_nothing()), "-o", tmp_path / name)
    result = pxl.read(tmp_path / name, "gray")
    np.testing.assert_allclose(result, 255 - text_on_nothing()[..., 3], atol=20)


def test_an_operator_keeps_a_transparent_colour(tmp_path):
    source = saved(tmp_path / "in.png", text_on_nothing()[..., 3], transparency=0)
    command("flip", source, "-o", tmp_path / "out.png")
    assert_same(pxl.read(tmp_path / "out.png", "rgba")[..., 3], text_on_nothing()[..., 3])


@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "bmp"])
def test_the_resolution_follows_the_geometry(tmp_path, extension):
    source = saved(tmp_path / f"in.{extension}", picture(), dpi=(300, 200))

    def dpi_after(*arguments):
        command(*arguments, source, "-o", tmp_path / f"out.{extension}", "--overwrite")
        return tuple(map(float, opened(tmp_path / f"out.{extension}").info["dpi"]))

    assert dpi_after("flip") == pytest.approx((300, 200), abs=0.05)
    assert dpi_after("transpose") == pytest.approx((200, 300), abs=0.05)
    assert dpi_after("resize", "--size", "48x64") == pytest.approx((150, 100), abs=0.05)
    assert dpi_after("resize", "--size", "96x85", "--dpi", 72) == pytest.approx((72, 72), abs=0.05)


def test_a_fax_is_printed_in_its_true_shape(tmp_path):
    square_inch = np.zeros((98, 204), np.uint8)
    source = saved(tmp_path / "fax.tif", square_inch, dpi=(204, 98))
    command("halftone", source, "-o", tmp_path / "page.png", "--paper", "A4", "--dpi", 50)
    black = pxl.read(tmp_path / "page.png", "gray") == 0
    assert black.any(axis=1).sum() == black.any(axis=0).sum() == black.shape[1]
    assert pxl.thumbnail(source, 500).shape == (98, 98)


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "tif"])
def test_exif_and_xmp_are_copied_only_on_request(tmp_path, extension):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "A maker"
    exif.get_ifd(0x8825)[2] = (51.0, 30.0, 12.0)
    xmp = b'<x:xmpmeta><rdf:Description tiff:Orientation="6" dc:place="Secret place"/></x:xmpmeta>'
    source = saved(tmp_path / "in.jpg", picture(), exif=exif, xmp=xmp)
    plain, full = tmp_path / f"plain.{extension}", tmp_path / f"full.{extension}"
    pxl.convert(source, plain)
    assert not any(word in plain.read_bytes() for word in (b"A maker", b"Secret place"))
    assert not opened(plain).getexif().get_ifd(0x8825)

    pxl.convert(source, full, metadata="all")
    kept = opened(full)
    assert kept.getexif().get_ifd(0x8825)[2] == (51, 30, 12)
    assert kept.getexif()[0x010F] == "A maker"
    assert b"Secret place" in full.read_bytes()
    assert b'Orientation="6"' not in full.read_bytes()
    assert ImageOps.exif_transpose(kept).size == (96, 128)
    assert_same(pxl.read(full), pxl.read(plain))


def test_a_thumbnail_is_the_same_after_a_crop_that_takes_everything():
    ink = Image.fromarray(picture()).convert("CMYK")
    for file in (
        encode(ink, "JPEG", icc_profile=PRESS),
        encode(np.dstack([picture(), noise((96, 128))]), "PNG"),
        encode(noise((96, 128), np.uint16), "PNG"),
    ):
        for ending in [], [pxl.ToTensor()]:
            steps = [pxl.CenterCrop((96, 128)), pxl.Thumbnail(50), *ending]
            assert_same(pxl.Pipeline(steps)(file), pxl.Pipeline(steps[1:])(file))


def test_a_halftone_has_the_tone_that_its_file_shows():
    file = encode(np.full((64, 64), 55, np.uint8), icc_profile=LINEAR_GRAY)
    assert pxl.Pipeline([pxl.Halftone()])(file).mean() == pytest.approx(128, abs=2)


def test_a_deep_file_goes_through_its_profile_before_it_loses_its_depth():
    file = encode(np.arange(2048, dtype=np.uint16).reshape(32, 64), "PNG", icc_profile=LINEAR_GRAY)
    expected = (pxl.read(file, "native", colour="srgb") >> 8).astype(np.uint8)
    assert len(np.unique(expected)) > 40
    assert_same(pxl.read(file, "gray", colour="srgb"), expected)
    assert_same(pxl.thumbnail(file, 64), expected)


def test_twelve_bits_have_one_scale_with_or_without_a_profile():
    file = b"P5 1 1 4095 \x0f\xff"
    for options in {"colour": "srgb"}, {"background": 255}:
        assert pxl.read(file, "native", **options) == 65535


def test_a_background_is_a_colour_of_srgb(tmp_path):
    (tmp_path / "a.png").write_bytes(
        encode(np.zeros((8, 8, 4), np.uint8), "PNG", icc_profile=ADOBE_RGB)
    )
    pxl.convert(tmp_path / "a.png", tmp_path / "b.png", background=(200, 30, 30))
    assert in_srgb(tmp_path / "b.png")[0, 0].tolist() == [200, 30, 30]


@pytest.mark.parametrize(
    ("mode", "profile"),
    [("RGB", ADOBE_RGB), ("RGBA", ADOBE_RGB), ("LA", LINEAR_GRAY), ("CMYK", PRESS)],
    ids=["RGB", "RGBA", "LA", "CMYK"],
)
def test_a_pil_image_has_its_profile_too(mode, profile):
    file = encode(Image.fromarray(picture()).convert(mode), "TIFF", icc_profile=profile)
    assert_same(pxl.thumbnail(opened(file), 128), pxl.thumbnail(file, 128))
    pipe = pxl.Pipeline([pxl.Decode(colour="srgb")])
    assert_same(pipe(opened(file)), pipe(file))
    assert_same(pipe.batch([opened(file)]).images[0], pipe(file))


def test_a_coloured_fill_keeps_transparency_and_an_edge_filter_stays_visible(tmp_path):
    pxl.write(tmp_path / "a.png", image := noise((8, 9, 4)))

    def result_of(step):
        pxl.run(pxl.Pipeline([step]), tmp_path / "a.png", tmp_path / "b.png", overwrite=True)
        return pxl.read(tmp_path / "b.png", "native")

    padded = pxl.pad(image, 2, 2, 2, 2, fill=(255, 0, 0, 255))
    assert_same(result_of(pxl.Pad(2, 2, 2, 2, fill=(255, 0, 0))), padded)
    on_white = pxl.read(tmp_path / "a.png", background=255)
    assert_same(result_of(pxl.Filter2D([[-1, 0, 1]])), pxl.filter2d(on_white, [[-1, 0, 1]]))
