"""What JPEG, PNG, WebP, BMP, GIF, PNM and .npy files say about their pictures."""

import io
import itertools
import struct

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

import pixlane as pxl
from handmade import with_png_chunks
from support import assert_same, command, encode, noise, picture

PHOTO = picture(40, 56)
# It is long enough to take three of a JPEG's segments.
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + bytes(150_000)
XMP = b'<x dc:title="Kept" tiff:Orientation="6" exif:PixelXDimension="56"><xmp:Thumbnails>'
XMP += b"SECRET</xmp:Thumbnails></x>"
FORMATS = {"jpg": "JPEG", "png": "PNG", "webp": "WEBP"}


@pytest.fixture
def convert(tmp_path):
    numbers = itertools.count()

    def run(data, extension, *options, status=0):
        source, result = tmp_path / "in.png", tmp_path / f"{next(numbers)}.{extension}"
        source.write_bytes(data)
        finished = command("convert", source, "-o", result, *options, status=status)
        return result.read_bytes() if status == 0 else finished.stderr

    return run


def opened(data):
    return Image.open(io.BytesIO(data))


def camera_exif(order):
    """Return EXIF with an orientation of 6, a maker, pixel dimensions and two previews."""

    def directory(entries, following=0):
        fields = b"".join(
            struct.pack(order + "HHI", tag, kind, count)
            + (
                struct.pack(order + "HH", value, 0)
                if kind == 3
                else struct.pack(order + "I", value)
            )
            for tag, kind, count, value in entries
        )
        data = struct.pack(order + "H", len(entries)) + fields + struct.pack(order + "I", following)
        return data.ljust(80, b"\0")

    preview = b"\xff\xd8\xff\xdbSECRET\xff\xd9"
    data = (b"MM" if order == ">" else b"II") + struct.pack(order + "HI", 42, 8)
    data += directory([(256, 4, 1, 56), (271, 2, 8, 248), (274, 3, 1, 6), (34665, 4, 1, 88)], 168)
    data += directory([(34855, 3, 1, 200), (37500, 7, 12, 256), (40962, 4, 1, 56)])
    data += directory([(513, 4, 1, 268), (514, 4, 1, 12)])
    return b"Exif\0\0" + data + b"A maker\0" + preview + preview


@pytest.mark.parametrize(("source", "target"), list(itertools.product(FORMATS, FORMATS)))
def test_profile_exif_and_xmp_pass_between_formats(convert, source, target):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", XMP.decode())
    exif = camera_exif("<" if source == target else ">")
    data = encode(PHOTO, FORMATS[source], icc_profile=PROFILE, exif=exif, xmp=XMP, pnginfo=text)
    plain = opened(convert(data, target))
    assert plain.info["icc_profile"] == PROFILE
    assert not plain.getexif()
    assert "xmp" not in plain.info
    written = convert(data, target, "--metadata", "all")
    full = opened(written)
    assert full.size == (40, 56)
    assert b"SECRET" not in written
    assert dict(full.getexif()) == {271: "A maker", 274: 1, 34665: 88}
    assert full.getexif().get_ifd(ExifTags.IFD.Exif) == {34855: 200}
    assert full.info["xmp"] == b'<x dc:title="Kept" tiff:Orientation="1" ></x>'


@pytest.mark.parametrize("target", ["jpg", "png", "bmp", "pbm"])
@pytest.mark.parametrize("source", ["JPEG", "PNG", "BMP", "EXIF"])
def test_resolution_across_and_down_is_kept(convert, source, target):
    white = np.full((8, 8), 255, np.uint8)
    exif = Image.Exif()
    exif.update({282: 204.0, 283: 98.0, 296: 2})
    data = encode(white, exif=exif) if source == "EXIF" else encode(white, source, dpi=(204, 98))
    written = convert(data, target)
    if target == "pbm":
        written = convert(written, "png")
    assert opened(written).info["dpi"] == pytest.approx((204, 98), abs=0.02)


@pytest.mark.parametrize(
    ("steps", "name", "harm"),
    [
        ([], "out.webp", "squashed"),
        ([pxl.Rot90()], "out.pgm", "squashed"),
        ([pxl.Rotate(3)], "out.png", "rotate would distort it"),
        ([pxl.RandomRotation((30, 30))], "out.tif", "random_rotation would distort it"),
        ([pxl.RandomPerspective(0.1, p=1)], "out.tif", "random_perspective would distort it"),
        ([pxl.Halftone(dpi=300)], "out.tif", "one dpi"),
    ],
)
def test_a_faxs_shape_is_never_lost_in_silence(steps, name, harm, tmp_path):
    fax, result = tmp_path / "fax.png", tmp_path / name
    fax.write_bytes(encode(np.zeros((98, 204), np.uint8), "PNG", dpi=(204, 98)))
    with pytest.raises(pxl.Error, match=f"not square, so .*{harm}.* 204 and a width of 204 "):
        pxl.run(pxl.Pipeline(steps), fax, result)
    assert not result.exists()
    pxl.run(pxl.Pipeline(steps), fax, result, metadata="none")
    assert sorted(pxl.read(result).shape[:2]) == [98, 204]
    for squaring, side in (pxl.Thumbnail(50), 50), (pxl.Resize((204, 204)), 204):
        pxl.run(pxl.Pipeline([squaring, *steps]), fax, result, overwrite=True)
        assert pxl.read(result).shape[:2] == (side, side)


def test_a_fax_may_be_turned_by_quarters(tmp_path):
    fax, result = tmp_path / "fax.png", tmp_path / "out.png"
    fax.write_bytes(encode(PHOTO, "PNG", dpi=(204, 98)))
    pxl.run(pxl.Pipeline([pxl.Rotate(90), pxl.Flip(), pxl.Rotate(180)]), fax, result)
    assert Image.open(io.BytesIO(result.read_bytes())).info["dpi"] == pytest.approx((98, 204), 1e-3)


@pytest.mark.parametrize("name", ["out.bmp", "out.pbm"])
def test_a_shape_without_a_unit_is_refused_by_formats_that_need_one(name, tmp_path):
    png = encode(np.zeros((8, 8), np.uint8), "PNG")
    (tmp_path / "in.png").write_bytes(with_png_chunks(png, (b"pHYs", struct.pack(">IIB", 2, 1, 0))))
    with pytest.raises(pxl.Error, match="cannot record their shape"):
        pxl.convert(tmp_path / "in.png", tmp_path / name)


@pytest.mark.parametrize(
    ("dpi", "unit", "ratio"), [((12.49, 12.51), 1, 1), ((1.49, 1.51), 1, 1), ((3.4, 1.6), 0, 2.125)]
)
def test_a_jpegs_whole_numbers_keep_the_pixels_shape(convert, dpi, unit, ratio):
    info = opened(convert(encode(PHOTO, "TIFF", dpi=dpi), "jpg")).info
    across, down = info["jfif_density"]
    assert (info["jfif_unit"], across / down) == (unit, pytest.approx(ratio, 1e-3))


def test_a_picture_may_be_stretched_on_purpose(tmp_path):
    (tmp_path / "in.png").write_bytes(encode(PHOTO, "PNG", dpi=(72, 72)))
    pipe = pxl.Pipeline([pxl.Resize((10, 50)), pxl.Rotate(3)])
    pxl.run(pipe, tmp_path / "in.png", tmp_path / "out.ppm")
    assert_same(pxl.read(tmp_path / "out.ppm"), pipe(PHOTO))


def test_the_resolution_in_exif_follows_the_files(convert):
    exif = Image.Exif()
    exif.update({282: 72.0, 283: 72.0, 296: 2})
    written = convert(encode(PHOTO, exif=exif), "jpg", "--metadata", "all", "--dpi", 300)
    assert opened(written).getexif()[282] == opened(written).info["dpi"][0] == 300


def test_a_bmps_profile_is_read(convert):
    header = struct.pack("<IiiHH", 124, 1, 1, 1, 24).ljust(56, b"\0") + b"DEBM".ljust(56, b"\0")
    header += struct.pack("<III", 128, len(PROFILE), 0)
    bmp = b"BM" + struct.pack("<III", 0, 0, 138) + header + b"\1\2\3\0" + PROFILE
    assert opened(convert(bmp, "png")).info["icc_profile"] == PROFILE


def test_a_gifs_profile_and_xmp_are_read(convert):
    gif = encode(PHOTO, "GIF")
    profile = PROFILE[:765]
    blocks = b"".join(b"\xff" + profile[at : at + 255] for at in range(0, 765, 255))
    extensions = b"!\xff\x0bICCRGBG1012" + blocks + b"\0!\xff\x0bXMP DataXMP<x/>\1"
    extensions += bytes(range(255, -1, -1)) + b"\0"
    written = opened(convert(gif[:781] + extensions + gif[781:], "png", "--metadata", "all"))
    assert (written.info["icc_profile"], written.info["xmp"]) == (profile, b"<x/>")


def srgb_of(light):
    return 255 * np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_pngs_gamma_becomes_a_profile(convert, channels):
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16, 1).repeat(channels, 2)
    png = encode(levels, "PNG")
    linear = with_png_chunks(png, (b"gAMA", struct.pack(">I", 100_000)))
    shown = pxl.read(linear, colour="srgb")
    assert np.abs(shown - srgb_of(levels / 255)).max() <= 1
    assert_same(pxl.read(convert(linear, "png"), colour="srgb"), shown)
    usual = with_png_chunks(png, (b"gAMA", struct.pack(">I", 45_455)))
    for data in usual, with_png_chunks(linear, (b"sRGB", b"\0")):
        assert "icc_profile" not in opened(convert(data, "png")).info


def test_a_pngs_primaries_become_a_profile():
    png = encode(np.array([[[200, 100, 50]]], np.uint8), "PNG")
    p3 = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)
    to_srgb = np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]])
    light = ((np.array([200, 100, 50]) / 255 + 0.055) / 1.055) ** 2.4
    for chunk in (b"cHRM", p3), (b"cICP", bytes([12, 13, 0, 1])):
        shown = pxl.read(with_png_chunks(png, chunk), colour="srgb")
        assert np.abs(shown - srgb_of(to_srgb @ light)).max() <= 1


def mask(colours):
    image = Image.fromarray(noise((21, 23)) % colours).convert("P")
    image.putpalette(noise((colours, 3), seed=1).tobytes())
    return image


@pytest.mark.parametrize("target", ["png", "bmp"])
@pytest.mark.parametrize("source", ["PNG", "GIF", "BMP"])
@pytest.mark.parametrize("colours", [2, 3, 16, 200])
def test_a_palette_keeps_its_indices_and_colours(convert, source, target, colours):
    data = encode(mask(colours), source, optimize=False)
    assert_same(pxl.read(data, "index"), mask(colours))
    written = opened(convert(data, target))
    assert_same(np.asarray(written), mask(colours))
    assert_same(np.asarray(written.convert("RGB")), mask(colours).convert("RGB"))


@pytest.mark.parametrize("source", ["PNG", "GIF"])
def test_a_palettes_transparency_is_kept(convert, source):
    data = encode(mask(16), source, transparency=5, optimize=False)
    assert pxl.info(data).alpha
    assert not pxl.info(encode(mask(16), source)).alpha
    assert opened(convert(data, "png")).mode == "P"
    for target in "png", "bmp":
        assert_same(pxl.read(convert(data, target), "rgba"), opened(data).convert("RGBA"))


def test_gray_of_few_bits_has_its_own_values_as_indices():
    bits = noise((9, 13)) > 127
    for format in "PNG", "PPM":
        assert_same(pxl.read(encode(Image.fromarray(bits), format), "index"), bits.astype(np.uint8))
    assert pxl.read(b"P5 3 1 5\n\0\2\5", "index").tolist() == [[0, 2, 5]]


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("subsampling", [None, "4:4:4", "4:2:2", "4:2:0"])
@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg_options_give_pillows_bytes(tmp_path, mode, subsampling, progressive):
    image = Image.fromarray(PHOTO).convert(mode)
    options = {"quality": 80, "progressive": progressive}
    options |= {"subsampling": subsampling} if subsampling else {}
    colour = "cmyk" if mode == "CMYK" else None
    pxl.write(tmp_path / "a.jpg", np.asarray(image), colour=colour, dpi=300, **options)
    assert (tmp_path / "a.jpg").read_bytes() == encode(image, dpi=(300, 300), **options)


def test_a_pngs_level_trades_size(tmp_path):
    sizes = []
    for level in 0, 1, 9:
        pxl.write(tmp_path / "a.png", PHOTO // 32, level=level)
        assert_same(pxl.read(tmp_path / "a.png"), PHOTO // 32)
        sizes.append((tmp_path / "a.png").stat().st_size)
    assert sizes[0] > PHOTO.size > sizes[1] > sizes[2]


@pytest.mark.parametrize("options", [{"level": 10}, {"level": -1}, {"tile": 24}, {"tile": 0}])
def test_options_out_of_range_are_refused(tmp_path, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} is"):
        pxl.write(tmp_path / "a.tif", PHOTO, **options)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def test_only_four_channels_of_uint8_have_alpha_in_an_array_file():
    for channels, dtype in itertools.product([1, 2, 3, 4], [np.uint8, np.uint16, np.float32]):
        has_alpha = channels == 4 and dtype == np.uint8
        assert pxl.info(npy(noise((3, 3, channels), dtype))).alpha == has_alpha


def test_an_array_file_may_have_many_bands_but_not_its_channels_first():
    for shape in (20, 20, 13), (9, 9, 40):
        assert_same(pxl.read(npy(noise(shape)), "native"), noise(shape))
    for shape in (3, 20, 30), (13, 32, 32):
        with pytest.raises(pxl.DecodeError, match="which come last"):
            pxl.read(npy(noise(shape)), "native")


@pytest.mark.parametrize("extension", ["png", "webp", "jpg", "bmp", "ppm"])
def test_what_a_format_would_misread_is_refused(convert, tmp_path, extension):
    assert "TIFF" in convert(npy(noise((3, 3, 2))), extension, status=1)
    if extension != "jpg":
        with pytest.raises(ValueError, match="CMYK"):
            pxl.write(tmp_path / f"a.{extension}", noise((3, 3, 4)), colour="cmyk")


def test_xmp_too_long_for_a_jpeg_is_refused(convert):
    data = encode(PHOTO, "WEBP", xmp=b"x" * 70_000)
    assert "XMP has 70000 bytes" in convert(data, "jpg", "--metadata", "all", status=1)


def test_a_faxs_preview_has_square_pixels(tmp_path):
    fax, preview = tmp_path / "fax.png", tmp_path / "seen.webp"
    fax.write_bytes(encode(np.zeros((98, 204), np.uint8), "PNG", dpi=(204, 98)))
    command("halftone", fax, "-o", tmp_path / "dots.tif", "--preview", preview)
    assert pxl.read(tmp_path / "dots.tif").shape[:2] == (98, 204)
    assert pxl.read(preview).shape[:2] == (204, 204)
