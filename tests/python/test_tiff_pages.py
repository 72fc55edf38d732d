"""Which of a TIFF's directories are pages, and stacks that keep their axes and scale."""

import io
import json
import re
import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile

import pixlane as pxl
from support import assert_same, command, noise

HALVE = pxl.Pipeline([pxl.Resize((12, 8))])
FLIP = pxl.Pipeline([pxl.Flip()])


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    yield
    assert not caplog.get_records("call"), "tifffile objects to a file"


def directories(*images, **options):
    """Return a file with a directory for each (array, options) pair."""
    file = io.BytesIO()
    with tifffile.TiffWriter(file, **options) as writer:
        for array, more in images:
            writer.write(array, **{"metadata": None, **more})
    return file.getvalue()


def with_link(data, page, target):
    """Set the link that follows a directory."""
    found = tifffile.TiffFile(io.BytesIO(data)).pages[page]
    at = found.offset + 2 + 12 * len(found.tags)
    return data[:at] + struct.pack("<I", target) + data[at + 4 :]


def assert_pages(data, expected):
    assert pxl.info(data).pages == len(expected)
    for page, image in zip(pxl.read_pages(data, "native"), expected, strict=True):
        assert_same(page, image)
    assert_same(pxl.read(data, "native"), expected[0])
    assert_same(pxl.read(data, "native", page=len(expected) - 1), expected[-1])


def run(pipe, **options):
    pxl.run(pipe, "a.tif", "b.tif", overwrite=True, **options)
    return tifffile.TiffFile(io.BytesIO(Path("b.tif").read_bytes()))


def each_plane(pipe, stack):
    planes = [pipe(plane) for plane in stack.reshape(-1, *stack.shape[-2:])]
    return np.reshape(planes, stack.shape[:-2] + planes[0].shape)


@pytest.mark.parametrize("options", [{}, {"bigtiff": True, "byteorder": ">"}])
def test_previews_and_masks_are_not_pages(options):
    first, second, small = noise((40, 60)), noise((30, 20, 3), np.uint16), noise((4, 6))
    preview = small, {"subfiletype": 1}
    mask = noise((40, 60)) > 9, {"subfiletype": 4, "photometric": 4}
    data = directories(preview, (first, {}), mask, preview, (second, {}), preview, **options)
    assert_pages(data, [first, second])


def test_a_file_that_marks_every_page_as_reduced():
    pages = [noise((8, 8)), noise((8, 8), seed=1), noise((5, 9))]
    assert_pages(directories(*((page, {"subfiletype": 1}) for page in pages)), pages)


def test_a_picture_below_its_preview():
    picture, preview = noise((40, 60)), (noise((4, 6)), {"subfiletype": 1, "subifds": 1})
    assert_pages(directories(preview, (picture, {})), [picture])
    with pytest.raises(pxl.DecodeError, match="a camera's raw file"):
        pxl.read(directories(preview, (picture, {"photometric": "cfa"})))


def pyramid(kind):
    """Return a file whose levels each have a gray of their own: 10, 20, 30 and 40."""
    levels = [np.full((515 >> n, 771 >> n, 3), 10 * n + 10, np.uint8) for n in range(4)]
    tiled = {"tile": (64, 64), "compression": "zlib", "resolution": (800, 800)}
    first = {"subifds": {"subifds": 3}, "slide": {"description": "Aperio Image"}}.get(kind, {})
    later = {"subfiletype": 1} if kind in ("subifds", "marked") else {}
    images = [(levels[0], tiled | first), *((level, tiled | later) for level in levels[1:])]
    if kind == "slide":  # A thumbnail, and a label that has the slide's proportions.
        images.insert(1, (noise((50, 75, 3)), {}))
        images.append((noise((103, 154, 3)), {"subfiletype": 1}))
    return directories(*images)


@pytest.mark.parametrize("kind", ["marked", "unmarked", "subifds", "slide"])
def test_a_pyramid_is_one_page_whose_levels_make_thumbnails(kind):
    data = pyramid(kind)
    assert_pages(data, [np.full((515, 771, 3), 10, np.uint8)])
    for size, gray in [(400, 10), (150, 20), (70, 30), (20, 40)]:
        assert np.unique(pxl.thumbnail(data, size)).tolist() == [gray]
    Path("a.tif").write_bytes(data)
    page = run(pxl.Pipeline([pxl.Thumbnail(70)])).pages[0]
    assert page.resolution[0] == pytest.approx(800 * 70 / 771)


def test_pages_that_differ_in_size_are_all_kept():
    pages = [noise((128 >> n, 128 >> n)) for n in range(3)]
    assert_pages(directories(*((page, {}) for page in pages)), pages)
    tiled = [*pages, noise((20, 90))]
    assert_pages(directories(*((page, {"tile": (16, 16)}) for page in tiled)), tiled)
    pxl.write("a.tif", pages, tile=16)
    assert_pages("a.tif", pages)


def test_levels_that_follow_several_pages_belong_to_none():
    pages = [(np.full((64, 64), gray, np.uint8), {}) for gray in (1, 2)]
    levels = [(np.full((32, 32), gray, np.uint8), {"subfiletype": 1}) for gray in (3, 4)]
    data = directories(*pages, *levels)
    for page in (0, 1):
        thumbnail = pxl.Pipeline([pxl.Decode("auto", page=page), pxl.Thumbnail(4)])(data)
        assert np.unique(thumbnail).tolist() == [page + 1]


@pytest.mark.parametrize(("count", "back_to"), [(1, 0), (2, 0), (7, 0), (7, 3), (7, 6), (40, 9)])
def test_a_chain_that_loops(count, back_to):
    pages = noise((count, 5, 6))
    data = directories(*((page, {}) for page in pages))
    data = with_link(data, count - 1, tifffile.TiffFile(io.BytesIO(data)).pages[back_to].offset)
    assert_pages(data, pages)
    Path("a.tif").write_bytes(data)
    assert "round in a loop" in command("check", "a.tif").stdout


def test_a_chain_that_breaks_off_does_not_pass_for_whole():
    pages = noise((3, 5, 6))
    data = with_link(directories(*((page, {}) for page in pages)), 1, 10**6)
    assert_same(pxl.read(data, "native", page=1), pages[1])
    with pytest.raises(pxl.DecodeError, match="truncated"):
        list(pxl.read_pages(data))
    assert_same(list(pxl.read_pages(data, "native", partial=True)), list(pages[:2]))


def test_the_limit_on_pages():
    count = 2**20 + 1
    data = directories((noise((2, 2)), {}))
    chain = np.zeros(count, [("entries", "<u2"), ("entry", "<u2", 6), ("next", "<u4")])
    chain["entries"], chain["entry"] = 1, (256, 3, 1, 0, 2, 0)
    chain["next"][:-1] = len(data) + 18 * np.arange(1, count)
    with pytest.raises(pxl.LimitError, match="more than 1048576 pages"):
        pxl.info(with_link(data, 0, len(data)) + chain.tobytes())


@pytest.mark.parametrize("options", [{"imagej": True, "byteorder": ">"}, {}])
def test_images_that_share_one_directory(options):
    stack, metadata = noise((5, 200, 300), np.uint16), {"axes": "ZYX", "Labels": list("abcde")}
    tifffile.imwrite("a.tif", stack, truncate=True, metadata=metadata, **options)
    data = Path("a.tif").read_bytes()
    assert_pages("a.tif", stack)
    assert_pages(data, stack)
    series = run(FLIP).series[0]
    assert series.axes == "ZYX"
    assert_same(series.asarray(), stack[..., ::-1])
    with pytest.raises(pxl.DecodeError, match="truncated"):
        list(pxl.read_pages(data[:-130_000]))


def test_one_of_several_series_without_its_directories_is_refused():
    with tifffile.TiffWriter("a.tif") as writer:
        writer.write(noise((5, 8, 8)), truncate=True)
        writer.write(noise((6, 6)))
    with pytest.raises(pxl.DecodeError, match="lacks the directories"):
        run(FLIP)


def test_one_image_with_its_stacks_description():
    image = noise((20, 30))
    Path("a.tif").write_bytes(
        directories((image, {"description": "ImageJ=1.54\nimages=6\nslices=6\nunit=um\n"}))
    )
    assert_pages("a.tif", [image])
    assert run(FLIP).series[0].shape == (20, 30)


@pytest.mark.parametrize("compression", ["deflate", "none"])
@pytest.mark.parametrize("kind", ["ome", "imagej", "shaped"])
def test_a_stack_keeps_its_axes(kind, compression):
    stack = noise((2, 3, 2, 24, 32), np.uint16)
    tifffile.imwrite("a.tif", stack, metadata={"axes": "TZCYX"}, **{kind: True})
    (series,) = run(HALVE, compression=compression).series
    assert (series.kind, series.axes) == (kind, "TZCYX")
    assert_same(series.asarray(), each_plane(HALVE, stack))
    if compression == "none":  # ImageJ reads such a stack in one piece.
        assert series.dataoffset is not None
    (series,) = run(pxl.Pipeline([pxl.Decode("auto", page=7), pxl.Flip()])).series
    assert_same(series.asarray(), stack[1, 0, 1, :, ::-1])


def test_a_stack_of_more_pages_than_wait_in_memory():
    stack = noise((700, 2, 3, 5))
    for kind in ("ome", "imagej", "shaped"):
        tifffile.imwrite("a.tif", stack, metadata={"axes": "TCYX"}, **{kind: True})
        assert_same(run(FLIP, compression="none").asarray(), stack[..., ::-1])


def test_many_pages_of_unknown_number_make_a_bigtiff():
    pages = noise((700, 64, 96))
    for given, is_big in [(list(pages), False), (iter(pages[:9]), False), (iter(pages), True)]:
        pxl.write("a.tif", given, compression="none")
        with tifffile.TiffFile("a.tif") as file:
            assert file.is_bigtiff == is_big
    assert_same(tifffile.imread("a.tif"), pages)
    assert_pages("a.tif", pages)


@pytest.mark.parametrize("kind", ["ome", "shaped"])
@pytest.mark.parametrize("axes", ["ZYXS", "ZSYX"])
def test_a_stack_in_colour(kind, axes):
    colours = noise((2, 24, 32, 3))
    stack = colours if axes == "ZYXS" else np.moveaxis(colours, 3, 1)
    tifffile.imwrite("a.tif", stack, photometric="rgb", metadata={"axes": axes}, **{kind: True})
    for options in ({}, {"tile": 16}, {"compression": "none"}):
        (series,) = run(FLIP, **options).series
        assert (series.kind, series.axes) == (kind, axes)
        assert_same(series.asarray(), np.flip(stack, axes.index("X")))
    (series,) = run(pxl.Pipeline([pxl.Grayscale()])).series
    assert (series.kind, series.axes, series.shape) == (kind, "ZYX", (2, 24, 32))


def ome_pixels(file, image=0):
    return ElementTree.fromstring(file.ome_metadata).findall("{*}Image/{*}Pixels")[image]


def test_omes_physical_size_follows_the_geometry():
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 200, "PhysicalSizeYUnit": "nm"}
    names = {"Channel": {"Name": ["DAPI", 'a > "b"', "Cy5"]}, "PhysicalSizeZ": 3}
    stack = noise((2, 3, 24, 32), np.uint16)
    tifffile.imwrite("a.tif", stack, ome=True, metadata={"axes": "ZCYX", **sizes, **names})

    def scale(pixels):
        return [pixels.get(f"PhysicalSize{key}") for key in ("X", "XUnit", "Y", "YUnit", "Z")]

    assert scale(ome_pixels(run(HALVE))) == ["2", None, "400", "nm", "3"]
    assert scale(ome_pixels(run(pxl.Pipeline([pxl.Transpose()])))) == [
        "200",
        "nm",
        "0.5",
        None,
        "3",
    ]
    pixels = ome_pixels(run(pxl.Pipeline([pxl.Decode("auto", page=5), pxl.Resize((12, 8))])))
    assert scale(pixels) == ["2", None, "400", "nm", "3"]
    assert [pixels.get(f"Size{axis}") for axis in "XYZCT"] == ["8", "12", "1", "1", "1"]
    assert [channel.get("Name") for channel in pixels.findall("{*}Channel")] == ["Cy5"]


def test_omes_oblong_pixels_are_not_skewed():
    sizes = {"axes": "YX", "PhysicalSizeX": 1, "PhysicalSizeY": 2}
    tifffile.imwrite("a.tif", noise((16, 32)), ome=True, metadata=sizes)
    with pytest.raises(pxl.Error, match="would skew its pixels"):
        run(pxl.Pipeline([pxl.Rotate(30)]))
    pixels = ome_pixels(run(pxl.Pipeline([pxl.Resize((32, 32)), pxl.Rotate(30)])))
    assert [float(pixels.get(f"PhysicalSize{axis}")) for axis in "XY"] == pytest.approx([1, 1])


@pytest.mark.parametrize("kind", ["ome", "shaped"])
def test_several_series(kind):
    stacks = {"ZYX": noise((5, 32, 32)), "YX": noise((16, 16)), "CYX": noise((2, 9, 7), np.uint16)}
    with tifffile.TiffWriter("a.tif", **{kind: True}) as writer:
        for axes, stack in stacks.items():
            writer.write(stack, metadata={"axes": axes}, tile=(16, 16))
    for compression in ("none", "lzw"):
        found = run(FLIP, compression=compression).series
        assert [(series.kind, series.axes) for series in found] == [(kind, axes) for axes in stacks]
        for series, stack in zip(found, stacks.values(), strict=True):
            assert_same(series.asarray(), stack[..., ::-1])
    (series,) = run(pxl.Pipeline([pxl.Decode("auto", page=7), pxl.Flip()])).series
    assert_same(series.asarray(), stacks["CYX"][1, :, ::-1])


def test_one_file_of_an_ome_set_is_refused():
    tifffile.imwrite("a.tif", noise((2, 8, 8)), ome=True, metadata={"axes": "ZYX"})
    xml = tifffile.tiffcomment("a.tif")

    def name_files(*uuids):
        planes = (
            f'<TiffData IFD="{z}" FirstZ="{z}"><UUID FileName="a.tif">{uuid}</UUID></TiffData>'
            for z, uuid in enumerate(uuids)
        )
        tifffile.tiffcomment("a.tif", re.sub("<TiffData.*?>", "".join(planes), xml))

    name_files("urn:uuid:1", "urn:uuid:1")
    result = run(FLIP)
    assert result.series[0].axes == "ZYX"
    assert "a.tif" not in result.ome_metadata
    name_files("urn:uuid:1", "urn:uuid:2")
    with pytest.raises(pxl.DecodeError, match="one file of a set; --metadata none"):
        run(FLIP)
    assert len(run(FLIP, metadata="none").pages) == 2


def test_imagejs_scale_and_colours():
    luts = list(noise((2, 3, 256)))
    extras = {"LUTs": luts, "Labels": list("abcdef"), "Ranges": (0.0, 9.0, 1.0, 7.0), "Info": "µ"}
    scale = {"axes": "ZCYX", "unit": "um", "spacing": 3.5, "xorigin": 8}
    options = {"imagej": True, "byteorder": ">", "resolution": (4, 4)}
    tifffile.imwrite("a.tif", noise((3, 2, 24, 32), np.uint16), metadata=scale | extras, **options)
    result = run(HALVE)
    found = result.imagej_metadata
    assert result.pages[0].resolution == (1, 2)
    assert [found[key] for key in ("unit", "spacing", "xorigin")] == ["um", 3.5, 2]
    assert_same(found["LUTs"], luts)
    assert all(found[key] == extras[key] for key in ("Labels", "Ranges", "Info"))
    result = run(pxl.Pipeline([pxl.Decode("auto", page=3), pxl.Resize((12, 8))]))
    assert (result.pages[0].resolution, result.imagej_metadata["unit"]) == ((1, 2), "um")


def test_a_shaped_files_own_keys_last_while_its_scale_does():
    metadata = {"axes": "TYXC", "microns": 0.5, "gain": float("nan")}
    tifffile.imwrite("a.tif", noise((5, 24, 32, 1)), metadata=metadata)
    kept = {"shape": [5, 24, 32, 1], "axes": "TYXC", "microns": 0.5, "gain": None}
    assert json.loads(run(FLIP).pages[0].description) == kept
    assert json.loads(run(HALVE).pages[0].description) == {"shape": [5, 12, 8, 1], "axes": "TYXC"}


def test_a_smaller_series_is_no_level_of_a_pyramid():
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        for side in 256, 128:
            writer.write(noise((side, side)), tile=(64, 64), metadata={"axes": "YX"})
    assert pxl.info(file.getvalue()).pages == 2
