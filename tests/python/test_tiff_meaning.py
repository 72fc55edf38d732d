"""What a TIFF's samples and tags mean, as it is read and as it is written."""

import io
import itertools
import zlib
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import ExifTags, Image
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.transform import Affine, RPCTransformer

import pixlane as pxl
from samples import tiff
from support import assert_same, command, encode, noise, picture

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*steps, **options):
    """Return the first page that the steps make of a.tif."""
    pxl.run(pxl.Pipeline(list(steps)), "a.tif", "b.tif", overwrite=True, **options)
    return tifffile.TiffFile(io.BytesIO(Path("b.tif").read_bytes())).pages[0]


def retagged(data, tag, value):
    file = io.BytesIO(data)
    tifffile.TiffFile(file).pages[0].tags[tag].overwrite(value)
    return file.getvalue()


@pytest.mark.parametrize(
    ("photometric", "count", "extras"),
    [
        *(("minisblack", 1, extras) for extras in [(0,), (2,), (0, 0), (0,) * 12, (0, 0, 2)]),
        *(("rgb", 3, extras) for extras in [(0,), (2,), (0, 0, 0), (0, 2)]),
        ("separated", 4, (2,)),
    ],
)
def test_only_marked_samples_are_alpha(photometric, count, extras):
    image = noise((9, 14, count + len(extras)), np.uint16)
    data = tiff(image, photometric=photometric, extrasamples=extras, planarconfig="contig")
    assert pxl.info(data).alpha == (2 in extras)
    assert_same(pxl.read(data, "native"), image)
    Path("a.tif").write_bytes(data)
    page = run(pxl.Flip())
    assert (page.photometric.name.lower(), page.extrasamples) == (photometric, extras)
    assert_same(page.asarray(), image[:, ::-1])


@pytest.mark.parametrize(("mode", "alpha"), [("RGBA", True), ("LA", False)])
def test_a_file_without_the_extra_samples_tag(mode, alpha):
    data = encode(noise((4, 4, len(mode))), "TIFF")
    assert data.count(b"\x52\x01\x03\0") == 1
    assert pxl.info(data.replace(b"\x52\x01\x03\0", b"\x52\xf1\x03\0")).alpha == alpha


def test_alpha_that_is_not_the_last_channel():
    image = noise((6, 9, 5))
    data = tiff(image, photometric="rgb", extrasamples=(2, 0))
    assert_same(pxl.read(data, "native"), image)
    assert_same(pxl.read(data, "rgba"), image[..., :4])
    Path("a.tif").write_bytes(data)
    with pytest.raises(pxl.DecodeError, match="alpha is channel 4 of 5"):
        run(pxl.Flip())


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "u4", "i8", "u8", "f4"])
@pytest.mark.parametrize("compression", ["none", "deflate", "lzw"])
def test_a_flip_keeps_the_type(dtype, compression):
    values = np.random.default_rng(0).integers(0 if "u" in dtype else -(2**24), 2**24, (9, 14))
    tifffile.imwrite("a.tif", values.astype(dtype))
    assert_same(run(pxl.Flip(), compression=compression).asarray(), values.astype(dtype)[:, ::-1])


def test_overshoot_in_signed_integers_saturates():
    edge = np.array([[-32768] * 6 + [32767] * 6] * 4, np.int16)
    tifffile.imwrite("a.tif", edge)
    resize = pxl.Resize((4, 40), "lanczos")
    exact = pxl.Pipeline([resize])(edge.astype(np.float32))
    assert exact.max() > 33000
    assert_same(run(resize).asarray(), exact.round().clip(-32768, 32767).astype(np.int16))


@pytest.mark.parametrize("bits", [9, 12, 15])
def test_a_flip_keeps_a_declared_depth(bits):
    values = noise((20, 19), np.uint16) >> 16 - bits
    tifffile.imwrite("a.tif", values, bitspersample=bits)
    for options in ({}, {"tile": 16}):
        page = run(pxl.Flip(), **options)
        assert page.bitspersample == bits
        assert_same(page.asarray(), values[:, ::-1])


def test_a_palette_keeps_its_indices():
    indices, colours = noise((6, 9)), noise((3, 256), np.uint16)
    tifffile.imwrite("a.tif", indices, photometric="palette", colormap=colours)
    assert_same(pxl.read("a.tif", "index"), indices)
    page = run(pxl.Flip())
    assert_same(page.asarray(), indices[:, ::-1])
    assert_same(page.colormap, colours)
    assert_same(pxl.read(tiff(indices >> 4, bitspersample=4), "index"), indices >> 4)


def test_lab():
    stored = noise((6, 9, 3))
    data = tiff(stored, photometric="cielab")
    unsigned = stored ^ np.uint8([0, 128, 128])
    assert_same(pxl.read(data, "native"), unsigned)
    assert_same(pxl.read(retagged(data, 262, 9), "native"), stored)
    deep = noise((6, 9, 3), np.uint16) // 3
    deep[0, 0] = 65535, 0, 65536 - 256  # L is 100, a is 0 and b is -1.
    tifffile.imwrite("a.tif", deep, photometric="cielab")
    assert pxl.read("a.tif", "native")[0, 0].tolist() == [65535, 128 * 257, 127 * 257]
    page = run(pxl.Flip())
    assert page.photometric == 8
    assert_same(page.asarray(), deep[:, ::-1])


@pytest.mark.parametrize(("bits", "channels"), [(8, 1), (8, 3), (12, 1), (16, 1)])
@pytest.mark.parametrize("blocks", [{"rowsperstrip": 16}, {"tile": (16, 32)}])
def test_lossless_jpeg(bits, channels, blocks):
    image = (noise((37, 45, channels), np.uint16) >> 16 - bits).squeeze()
    image = image.astype(np.uint8) if bits == 8 else image
    options = {"lossless": True, "bitspersample": bits}
    if channels == 3:
        options |= {"colorspace": "rgb", "outcolorspace": "rgb"}
        blocks = blocks | {"photometric": "rgb", "subsampling": (1, 1)}
    data = tiff(image, compression="jpeg", compressionargs=options, bitspersample=bits, **blocks)
    assert_same(pxl.read(data, "native"), image)


def test_planar_subsampled_ycbcr_is_named():
    data = tiff(noise((3, 8, 8)), photometric="ycbcr", planarconfig="separate", subsampling=(1, 1))
    assert pxl.read(data).shape == (8, 8, 3)
    with pytest.raises(pxl.DecodeError, match="subsampled YCbCr in separate planes"):
        pxl.read(retagged(data, 530, (2, 2)))


def test_the_advice_for_wide_integers_works():
    labels = np.array([[0, 70000]], np.uint32)
    with pytest.raises(pxl.DecodeError, match="mode native gives their values"):
        pxl.read(tiff(labels))
    assert pxl.read(tiff(labels), "native").tolist() == labels.tolist()
    for mode in ("rgb", "native"):
        with pytest.raises(pxl.DecodeError, match=r"4000000001 .* no mode can read it"):
            pxl.read(tiff(labels + 4_000_000_001), mode)


def test_a_bad_line_of_a_fax_loses_only_that_line():
    page = pxl.resize(noise((100, 25)) // 128 * 255, (100, 200), "nearest")
    data = encode(Image.fromarray(page).convert("1"), "TIFF", compression="group3")
    tags = Image.open(io.BytesIO(data)).tag_v2
    start, size = tags[273][0], tags[279][0]
    lost = []
    for at in range(start + size // 2, start + size // 2 + 40):
        read = pxl.read(data[:at] + b"\xb5" + data[at + 1 :], "gray")
        # If a mark between lines is lost or made, the lines below move by one.
        wrong = [(read != np.roll(page, shift, 0)).any(axis=1) for shift in (-1, 0, 1)]
        lost.append(np.all(wrong, axis=0)[:-1].sum())
    assert np.median(lost) == 1
    assert max(lost) <= 2
    at -= lost[::-1].index(1)
    Path("a.tif").write_bytes(data[:at] + b"\xb5" + data[at + 1 :])
    assert "the fax has 1 bad line" in command("check", "a.tif").stdout
    ruined = bytearray(data)
    ruined[start : start + size : 40] = b"\xb5" * len(range(0, size, 40))
    with pytest.raises(pxl.DecodeError, match="damaged"):
        pxl.read(bytes(ruined))


def test_orientation_in_xmp_alone():
    image = picture(20, 30)
    xmp = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
    data = tiff(image, extratags=[(700, "B", len(xmp), xmp)])
    assert_same(pxl.read(data), np.rot90(image, -1))


@pytest.mark.parametrize("source", ["TIFF", "JPEG"])
def test_exif_and_xmp_are_copied_on_request(source):
    exif = Image.Exif()
    exif.update({271: "Maker", 274: 6, 34665: {33434: 0.25, 36867: "2020:01:02 03:04:05"}})
    exif[34853] = {1: "N", 2: (51.0, 30.0, 12.5)}
    xmp = b"<x:xmpmeta>words</x:xmpmeta>"
    options = {"exif": exif, "xmp": xmp}
    if source == "TIFF":
        options = {"tiffinfo": {**exif, 700: xmp}}
    Path("a.tif").write_bytes(encode(picture(20, 30), source, **options))
    assert not {271, 700, 34665, 34853} & set(run(pxl.Flip()).tags.keys())
    assert run(pxl.Flip(), metadata="all").tags[700].value == xmp
    pxl.run(pxl.Pipeline([pxl.Flip()]), "a.tif", "b.jpg", metadata="all")
    for name in ("b.tif", "b.jpg"):
        with Image.open(name) as result:
            found = result.getexif()
            assert (result.size, found[271], found[274]) == ((20, 30), "Maker", 1)
            assert found.get_ifd(ExifTags.IFD.Exif)[33434] == 0.25
            assert found.get_ifd(ExifTags.IFD.GPSInfo)[2] == (51, 30, 12.5)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_every_way_of_storing_is_read_by_others(dtype):
    for compression, tile, channels in itertools.product(
        ["none", "deflate", "lzw"], [None, 48], [1, 3, 7]
    ):
        image = noise((170, 211, channels), dtype).squeeze()
        image[40:120] = image[0, 0]
        pxl.write("a.tif", image, compression=compression, tile=tile)
        with tifffile.TiffFile("a.tif") as file, rasterio.open("a.tif") as gdal:
            assert compression.upper() in file.pages[0].compression.name
            assert file.pages[0].tilewidth == (tile or 0)
            assert_same(file.asarray(), image)
            assert_same(np.moveaxis(gdal.read(), 0, 2).squeeze(), image)


def test_lzw_that_ends_at_every_width_of_code():
    values = noise((1, 4100))
    for width in (*range(250, 262), *range(760, 780), *range(1800, 1830), *range(3900, 4000)):
        pxl.write("a.tif", values[:, :width], compression="lzw")
        assert_same(tifffile.imread("a.tif"), values[:, :width])


def test_zlib_reads_our_deflate_and_does_no_better():
    random = np.random.default_rng(0)
    # Counts that grow so fast make a Huffman tree deeper than deflate allows.
    skewed = random.permutation(np.repeat(np.arange(18), (1.65 ** np.arange(18)).astype(int)))
    smooth = pxl.resize(noise((9, 12)), (300, 400), "bicubic")
    rows = [skewed, noise(70_000), np.zeros(70_000), np.tile(noise(32_768), 3), noise(1), noise(20)]
    for image in (*(np.cumsum(row).astype(np.uint8)[None] for row in rows), smooth, picture()):
        pxl.write("a.tif", image)
        with tifffile.TiffFile("a.tif") as file:
            (start,), (size,) = file.pages[0].dataoffsets, file.pages[0].databytecounts
        differences = np.diff(image, axis=1, prepend=np.uint8(0)).tobytes()
        assert zlib.decompress(Path("a.tif").read_bytes()[start : start + size]) == differences
        assert size < 1.03 * len(zlib.compress(differences)) + 100


def test_a_higher_level_gives_a_smaller_file(tmp_path):
    sizes = []
    for level in (0, 1, 9):
        pxl.write("a.tif", picture() // 16, level=level)
        assert_same(tifffile.imread("a.tif"), picture() // 16)
        sizes.append((tmp_path / "a.tif").stat().st_size)
    assert sizes[0] > sizes[1] > sizes[2]


@pytest.mark.parametrize("tile", [None, 32])
def test_black_and_white(tile):
    page = noise((70, 45)) // 128 * 255
    for options in ({"compression": "group4"}, {"compression": "lzw", "levels": 2}):
        pxl.write("a.tif", page, tile=tile, **options)
        with Image.open("a.tif") as result:
            assert result.mode == "1"
            assert options["compression"] in result.info["compression"]
            assert_same(np.asarray(result.convert("L")), page)
    page[69, 44] = 7
    with pytest.raises(ValueError, match="value 7, but compression group4 holds only 0 and 255"):
        pxl.write("a.tif", page, compression="group4", tile=tile)
    with pytest.raises(ValueError, match="group4"):
        pxl.write("a.tif", page.astype(np.uint16), compression="group4")


@pytest.mark.parametrize("compression", ["none", "deflate", "lzw"])
@pytest.mark.parametrize("tile", [None, 256])
def test_the_bytes_do_not_depend_on_bands_or_threads(tmp_path, compression, tile):
    image = np.moveaxis(picture(1500, 1100), 2, 0)
    tifffile.imwrite("a.tif", image, photometric="rgb", planarconfig="separate")
    options = ["--compression", compression, "--overwrite", *(["--tile", tile] if tile else [])]
    files = set()
    for more in (["--threads", 1], ["--threads", 3], ["--threads", 2, "--memory", "64M"]):
        command("flip", "a.tif", "-o", "b.tif", *options, *more)
        files.add((tmp_path / "b.tif").read_bytes())
    assert len(files) == 1
    assert_same(tifffile.imread("b.tif"), image[..., ::-1])


def write_map(**options):
    """Write a.tif, whose two bands hold each pixel's own column and row."""
    y, x = np.mgrid[:40, :60].astype(np.float32) + 0.5
    tags = options.pop("tags", {})
    with rasterio.open(
        "a.tif", "w", "GTiff", 60, 40, 2, dtype="float32", **{"crs": "EPSG:32633"} | options
    ) as file:
        file.update_tags(**tags)
        file.write(np.stack([x, y]))


def old_place(file):
    """Return the centre of a pixel of b.tif, and where that was in a.tif."""
    row, column = file.height // 2 - 1, file.width // 2 + 1
    return (column + 0.5, row + 0.5), tuple(map(float, file.read()[:, row, column]))


GEOMETRIES = [
    [pxl.Crop(5, 8, 24, 30), pxl.Resize((12, 10), "bilinear")],
    [pxl.Flip()],
    [pxl.Transpose(), pxl.Resize((30, 10), "bilinear")],
    [pxl.Rotate(30, filter="bilinear")],
]


@pytest.mark.parametrize("steps", GEOMETRIES)
@pytest.mark.parametrize("raster", ["Area", "Point"])
@pytest.mark.parametrize("shear", [0, 2])
def test_every_pixel_keeps_its_place_on_the_earth(steps, raster, shear):
    transform = Affine(10, shear, 500_000, shear, -20, 4_000_000)
    write_map(transform=transform, tags={"AREA_OR_POINT": raster})
    page = run(*steps)
    assert ("ModelPixelScaleTag" in page.tags) == (steps is GEOMETRIES[0] and not shear)
    with rasterio.open("b.tif") as file:
        assert (file.crs.to_epsg(), file.tags()["AREA_OR_POINT"]) == (32633, raster)
        new, old = old_place(file)
        assert file.transform @ new == pytest.approx(transform @ old, abs=0.01)


@pytest.mark.parametrize("raster", ["Area", "Point"])
def test_control_points_follow(raster):
    places = [(0, 0), (8, 30), (40, 12)]
    points = [GroundControlPoint(row, column, 7 * column, -9 * row) for row, column in places]
    write_map(gcps=points, tags={"AREA_OR_POINT": raster})
    run(pxl.Resize((20, 15)), pxl.Flip())
    with rasterio.open("a.tif") as before, rasterio.open("b.tif") as after:
        expected = [(p.row / 2, 15 - p.col / 4, p.x, p.y) for p in before.gcps[0]]
        assert [(p.row, p.col, p.x, p.y) for p in after.gcps[0]] == expected
        assert (len(expected), after.gcps[1].to_epsg()) == (3, 32633)


def test_a_camera_model_follows_or_is_refused():
    def terms(*first):
        return [*first, *[0] * (20 - len(first))]

    lines, columns = (terms(1), terms(0, 0.1, -1)), (terms(1), terms(0, 1, 0.2))
    model = RPC(0, 100, 50, 0.1, *lines, 20, 20, 10, 0.1, *columns, 30, 30)
    write_map(rpcs=model, crs=None)
    for steps in GEOMETRIES[:3]:
        run(*steps)
        with rasterio.open("b.tif") as file, RPCTransformer(model) as before:
            new, old = old_place(file)
            place = before.xy(old[1], old[0], offset="ul")
            with RPCTransformer(file.rpcs) as after:
                assert after.xy(new[1], new[0], offset="ul") == pytest.approx(place, abs=1e-4)
    with pytest.raises(pxl.DecodeError, match=r"\(RPCs\) cannot follow a rotation"):
        run(*GEOMETRIES[3])


@pytest.mark.parametrize(("dtype", "no_data"), [("i2", -9999), ("u2", 0), ("f4", np.nan)])
def test_what_is_said_of_bands_lasts_while_it_holds(dtype, no_data):
    with rasterio.open(
        "a.tif", "w", "GTiff", 8, 6, 2, dtype=np.dtype(dtype), nodata=no_data
    ) as file:
        file.write(noise((2, 6, 8)).astype(dtype))
        file.descriptions, file.scales, file.offsets = ("red", "near <IR>"), (0.1, 2), (5, 0)
        file.update_tags(1, STATISTICS_MAXIMUM="254")
    run(pxl.Crop(1, 1, 4, 4))
    with rasterio.open("b.tif") as file:
        assert (file.descriptions, file.scales) == (("red", "near <IR>"), (0.1, 2))
        assert (file.offsets, file.tags(1), file.dtypes[0]) == ((5, 0), {}, np.dtype(dtype))
        np.testing.assert_equal(file.nodata, no_data)


def test_a_scale_goes_when_the_values_change():
    with rasterio.open("a.tif", "w", "GTiff", 8, 6, 1, dtype="uint16") as file:
        file.write(noise((1, 6, 8), np.uint16))
        file.descriptions, file.scales = ("red",), (0.1,)
    run(pxl.Equalize())
    with rasterio.open("b.tif") as file:
        assert (file.descriptions, file.scales) == (("red",), (1,))


def open_map(values, **options):
    height, width = values.shape
    place = {"crs": "EPSG:32633", "transform": Affine(10, 0, 0, 0, -10, 0)}
    sizes = {"height": height, "width": width, "count": 1, "dtype": values.dtype}
    file = rasterio.open("a.tif", "w", "GTiff", **sizes, **place, **options)
    file.write(values, 1)
    return file


def test_a_threshold_is_true_above_its_level_for_every_reader():
    tifffile.imwrite("a.tif", values := noise((9, 14), np.uint16))
    assert_same(run(pxl.Threshold(30000)).asarray(), values > 30000)
    assert_same(pxl.read("b.tif", "gray") > 0, values > 30000)
    command("threshold", "a.tif", "-o", "c.tif", "--method", 30000, "--polarity", "black_is_one")
    assert_same(tifffile.imread("c.tif"), values <= 30000)


@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
@pytest.mark.parametrize("dtype", [bool, np.int16, np.float32])
def test_which_end_is_white_is_kept(photometric, dtype):
    values = (noise((9, 14)) % 2).astype(dtype)
    tifffile.imwrite("a.tif", values, photometric=photometric)
    page = run(pxl.Flip())
    assert page.photometric.name.lower() == photometric
    assert_same(page.asarray(), values[:, ::-1])


def test_indices_are_not_inverted():
    tifffile.imwrite("a.tif", labels := noise((9, 14)) % 3, photometric="miniswhite")
    assert_same(pxl.read("a.tif", "index"), labels)


@pytest.mark.parametrize(
    ("dtype", "low", "high", "options"),
    [
        (np.uint16, 10, 4000, {"nbits": 12, "nodata": 4095}),
        (np.int16, -32000, 0, {"nodata": -32768}),
        (np.int8, 0, 120, {"nodata": 127}),
    ],
)
def test_overshoot_does_not_become_no_data(dtype, low, high, options):
    open_map(np.array([[low] * 10 + [high] * 10] * 20, dtype), **options).close()
    run(pxl.Resize(40, "lanczos"))
    with rasterio.open("b.tif") as result:
        assert result.read_masks(1).all()


@pytest.mark.parametrize("step", [pxl.Flip(), pxl.Median(3)])
@pytest.mark.parametrize(("dtype", "bits"), [(np.uint8, 2), (np.uint8, 4), (np.uint16, 12)])
def test_moving_and_ranking_keep_the_values_and_their_scale(step, dtype, bits):
    values = (noise((9, 14), np.uint16) % 2**bits).astype(dtype)
    mark = 3 if step == pxl.Flip() else None
    with open_map(values, nbits=bits, nodata=mark) as file:
        file.scales = [0.5]
    run(step)
    with rasterio.open("b.tif") as result:
        assert_same(result.read(1), pxl.Pipeline([step])(values))
        assert (result.scales, result.nodata) == ((0.5,), mark)


def test_an_internal_mask_is_not_lost_in_silence():
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), open_map(noise((9, 14))) as file:
        file.write_mask(noise((9, 14)) > 99)
    with pytest.raises(pxl.DecodeError, match="mask of the pixels with no data"):
        run(pxl.Flip())
    assert run(pxl.Flip(), metadata="none").shape == (9, 14)


def test_a_palettes_no_data_becomes_transparent():
    with open_map(
        np.array([[0] * 4 + [1] * 4] * 8, np.uint8), nodata=0, photometric="palette"
    ) as file:
        file.write_colormap(1, {0: (255, 0, 0), 1: (0, 90, 0)})
    assert run(pxl.Resize(4, "box")).asarray()[0].tolist() == [[0] * 4] * 2 + [[0, 90, 0, 255]] * 2


def test_a_float_that_is_too_large_is_refused():
    tifffile.imwrite("a.tif", np.full((2, 2), 1e300))
    with pytest.raises(pxl.DecodeError, match="does not fit in float32"):
        run()


def test_imagejs_lookup_table_only_shows_the_values():
    green = np.zeros((3, 256), np.uint16)
    green[1] = 257 * np.arange(256)
    stack = noise((3, 16, 24))
    tifffile.imwrite("a.tif", stack, imagej=True, colormap=green, metadata={"axes": "ZYX"})
    assert_same(run(pxl.Resize(8)).colormap, green)
    assert_same(tifffile.imread("b.tif"), np.stack([pxl.resize(page, 8) for page in stack]))
    assert_same(run(pxl.Threshold(200)).asarray(), stack[0] > 200)


def test_a_slides_scale_follows():
    text = "Aperio Image Library\n64x64|AppMag = 20|MPP = 0.5|Left = 1"
    Image.fromarray(picture(64, 64)).save("a.tif", description=text)
    assert run(pxl.Resize(32)).get_resolution("micrometer") == pytest.approx((1, 1))


def test_a_threshold_takes_the_colours_of_rgb_with_infrared():
    tifffile.imwrite("a.tif", image := noise((9, 14, 4)), photometric="rgb", extrasamples=[0])
    assert_same(run(pxl.Threshold()).asarray(), pxl.threshold(image[..., :3]) > 0)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_inks_keep_their_alpha_and_depth(dtype):
    inks = noise((9, 14, 5), dtype)
    tifffile.imwrite(
        "a.tif", inks, photometric="separated", planarconfig="contig", extrasamples=[2]
    )
    white = np.iinfo(dtype).max
    colours = ((white - inks[..., :3]) / white * (white - inks[..., 3:4])).round().astype(dtype)
    pxl.convert("a.tif", "b.png")
    assert_same(pxl.read("b.png", "native"), np.dstack([colours, inks[..., 4]]))
    assert_same(pxl.read("a.tif", "rgba")[..., 3], pxl.read("b.png", "rgba")[..., 3])
