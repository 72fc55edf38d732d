"""What surrounds a halftone: sizes, measurements, printers' formats and the command."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pixlane as pxl
from support import assert_same, command, contents, noise, picture

INKS = ((0, 0, 0), (255, 255, 255), (200, 30, 30))
CURVE = ((0, 4.5), (51, 31), (255, 93))


@pytest.fixture(autouse=True)
def photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pxl.write("in.png", picture())
    return picture()


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"dpi": 600, "paper": "A4"}, (7016, 4961)),
        ({"dpi": 100, "paper": "Letter landscape"}, (850, 1100)),
        ({"dpi": 100, "paper": "a5-landscape"}, (583, 827)),
        ({"dpi": 254, "paper": "100 x 150 mm"}, (1500, 1000)),
        ({"dpi": 100, "paper": "4inx6in"}, (600, 400)),
        ({"paper": "800x480px"}, (480, 800)),
        ({"paper": "800pxx480px"}, (480, 800)),
        ({"dpi": 254, "width": "100mm"}, (750, 1000)),
        ({"dpi": 254, "width": "2,4 cm"}, (180, 240)),
        ({"dpi": 144, "height": "48pt"}, (96, 128)),
        ({"dpi": 100, "width": '4"', "height": "1.5in"}, (150, 200)),
        ({"width": "384px"}, (288, 384)),
    ],
)
def test_sizes(photo, options, size):
    assert pxl.print_size(photo[..., 0], **options).shape == size


def test_the_picture_is_pillows_bicubic_in_the_middle_of_a_white_page(photo):
    page = Image.new("RGB", (400, 600), "white")
    page.paste(Image.fromarray(photo).resize((300, 225), Image.Resampling.BICUBIC), (50, 187))
    assert_same(pxl.print_size(photo, 100, "4x6in", margin="0.5in"), page)
    assert_same(pxl.print_size(photo, 100, "4x6in", width="3in"), page)
    assert pxl.print_size(np.zeros((2, 2, 4), np.float32), 10, "A4")[0, 0].tolist() == [1] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dpi": 300}, "give paper, width or height"),
        ({"paper": "A4"}, "needs dpi"),
        ({"dpi": 300, "paper": "A44"}, "A0 to A7"),
        ({"dpi": 300, "width": 100}, "a number with mm"),
        ({"dpi": 300, "width": "-5mm"}, "a number with mm"),
        ({"width": "1,200px"}, "a number with mm"),
        ({"width": "1.5px"}, "must be whole"),
        ({"dpi": 300, "width": "0.01mm"}, "under a pixel"),
        ({"dpi": 300, "width": "99999999999in"}, "the limit"),
        ({"dpi": 300, "paper": "A4", "width": "30cm"}, "more than the paper"),
        ({"dpi": 300, "paper": "A4", "margin": "11cm"}, "leaves nothing"),
        ({"dpi": 300, "width": "1in", "margin": "1cm"}, "margin needs paper"),
    ],
)
def test_bad_sizes_are_named(options, message):
    with pytest.raises((pxl.InvalidArgument, pxl.LimitError), match=message):
        pxl.PrintSize(**options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "0,4.5\n51,31\n255,93",
        "gray,measured\r\n0, 4.5\r\n\r\n51, 31\r\n255, 93,\r\n,,\r\n",
        "sep=;\nGrau;Helligkeit\n0;4,5\n51;31\n255;93\n",
        '"0","4,5"\n"51","31%"\n"255","93"\n',
        "# Wedge 3, glossy\n0\t4.5\r51\t31\r255\t93\r",
        "Black ink on film\nlevel,ink density\n0,4.5\n51,31\n255,93",
        "  0   4.5\n 51  31\n255  93\n",
        "patch,gray,L*,a*\n1,0,4.5,0.1\n2,51,31,0.2\n3,255,93,0\n",
        "level,scan gray,stddev\n0,4.5,1\n51,31,2\n255,93,1\n",
        "name,level,measured gray\nA,0,4.5\nB,51,31\nC,255,93\n",
        "measured,gray\n4.5,0\n31,51\n93,255\n",
        "Ink,L*\n(level),(D50)\n255,4.5\n204,31\n0,93\n",
        "# K L*\n255 4.5\n204 31\n0 93\n",
    ],
)
def test_curves_as_people_save_them(text, encoding):
    Path("a curve").write_bytes(text.encode(encoding))
    assert pxl.Halftone(tone=Path("a curve")).tone == CURVE


@pytest.mark.parametrize(
    "text",
    [
        "0,0,0\n255,255,255\n200,30,30\n",
        "index;name;R;G;B\r\n0;black;0;0;0\r\n1;white;255;255;255\r\n2;red;199,6;30;30,2\r\n",
        "GIMP Palette\nName: Panel 2\nColumns: 3\n#\n"
        "  0   0   0\tBlack\n255 255 255\tWhite\n200  30  30\tRed\n",
        "GIMP Palette\n0 0 0 Index 0\n255 255 255 Gray 100\n200 30 30 Index 2\n",
        "JASC-PAL\r\n0100\r\n3\r\n0 0 0\r\n255 255 255\r\n200 30 30\r\n",
        "b,g,r\n0,0,0\n255,255,255\n30,30,200\n",
        "# Two to a line\n#000000 #ffffff\n#c81e1e\n",
        "000000\nFFFFFF\nc81e1e\n",
        "black,#000\nwhite,#fff\nred,#C81E1E\n",
    ],
)
def test_palettes_as_people_save_them(text):
    Path("inks.csv").write_text(text, newline="")
    assert pxl.Halftone(palette="inks.csv").palette == INKS


@pytest.mark.parametrize(
    "text", ["Panel 3 grays\n20\n130\n240\n", "gray\n20\n130\n240\n", "20,130,240\n"]
)
def test_palettes_of_grays(text):
    Path("inks.csv").write_text(text)
    assert pxl.Halftone(palette="inks.csv").palette == (20, 130, 240)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("tone", "", "no lines of a gray"),
        ("tone", "gray,measured\n0,\n255,\n", "line 2: 0 has no number"),
        ("tone", "0,5\n128,n/a\n255,90\n", "line 2: 128 has no number"),
        ("tone", "0,5\nhalf,30\n255,90\n", "line 2"),
        ("tone", "0,5\n128,30\n", "from 0 to 128"),
        ("tone", "0,5\n" * 300_000, "limit"),
        ("tone", "input %,dot area %\n0,0\n50,70\n100,100\n", "black or white"),
        ("palette", "r,g,b\n0,n/a,0\n9,9,9\n255,0,0\n", "line 2"),
        ("palette", "#000000\n#fffff\n#ff0000\n", "line 2"),
        ("palette", "Panel 7 colour\n0 0 0\n9 9 9\n255 0 0\n", "line 2"),
        ("palette", "#bad measurements\n0 0 0\n9 9 9\n255 0 0\n", "line 2"),
        ("palette", "L,a,b\n5,0,0\n90,1,1\n", "must be sRGB"),
        ("palette", "0%\n50%\n100%\n", "line 1 has 0%"),
        ("palette", "r,g,b\n", "no lines"),
        ("palette", "0,0,0\n255,255\n", "line 2"),
        ("palette", "0,0,0\n255,255,300\n", "line 2 has 300"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_measurements_name_their_file(name, text, message):
    Path("bad.csv").write_text(text)
    with pytest.raises(pxl.Error, match=f"bad.csv.*{message}"):
        pxl.Halftone(**{name: "bad.csv"})
    with pytest.raises(FileNotFoundError):
        pxl.Halftone(**{name: "missing.csv"})


def test_a_recipe_names_files_beside_it_and_is_saved_without_them(photo):
    Path("job").mkdir()
    Path("job/tone.csv").write_text("0,4.5\n51,31\n255,93")
    steps = [
        {"op": "print_size", "dpi": 200, "width": "1in"},
        {"op": "halftone", "tone": "tone.csv"},
        {"op": "rot90"},
        {"op": "pad", "top": 0, "bottom": 0, "left": 0, "right": 9, "fill": 255},
    ]
    Path("job/r.json").write_text(json.dumps({"pixlane": 1, "steps": steps}))
    pipe = pxl.Pipeline.load("job/r.json")
    command("run", "job/r.json", "in.png", "-o", "out.tif")
    with Image.open("out.tif") as file:
        assert (file.mode, file.info["dpi"]) == ("1", (200, 200))
        assert_same(pipe(photo), file.convert("L"))
    refusal = command("run", "job/r.json", "in.png", "-o", "b.tif", "--dpi=600", status=2)
    assert "are for 200" in refusal.stderr
    Path("job/tone.csv").unlink()
    pipe.save("again.json")
    assert pxl.Pipeline.load("again.json").steps[1].tone == CURVE


@pytest.mark.parametrize(
    ("inks", "depth", "colour"),
    [
        ({"levels": 2}, 1, "gray"),
        ({"levels": 3}, 2, "palette"),
        ({"levels": 4}, 2, "gray"),
        ({"levels": 16}, 4, "gray"),
        ({"levels": 17}, 8, "palette"),
        ({"palette": [255, 0]}, 1, "palette"),
        ({"palette": INKS}, 2, "palette"),
        ({"palette": noise((256, 3))}, 8, "palette"),
    ],
)
def test_a_png_takes_the_fewest_bits(inks, depth, colour):
    dots = pxl.halftone(picture(20, 37), **inks)
    pxl.write("a.png", dots, dpi=300, **inks)
    assert (pxl.info("a.png").depth, pxl.info("a.png").colour) == (depth, colour)
    with Image.open("a.png") as file:
        assert file.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        assert_same(dots, file.convert("L" if dots.ndim == 2 else "RGB"))


@pytest.mark.parametrize("bit_order", ["msb_first", "lsb_first"])
@pytest.mark.parametrize("polarity", ["black_is_one", "white_is_one"])
@pytest.mark.parametrize("size", [(1, 1), (700, 1001), (3, 70_001)])
def test_group_4(size, polarity, bit_order):
    dots = noise(size, seed=3)
    dots[::3] = np.resize(np.uint8([0, 255]), size[1])
    pxl.write("a.tif", dots, dpi=600, levels=2, polarity=polarity, bit_order=bit_order)
    with Image.open("a.tif") as file:
        assert (file.info["compression"], file.info["dpi"]) == ("group4", (600, 600))
        assert (file.tag_v2[262], file.tag_v2[266]) == (
            polarity == "white_is_one",
            1 + (bit_order == "lsb_first"),
        )
        assert_same(dots, file.convert("L"))
    assert_same(pxl.read("a.tif", "gray"), dots)


def test_a_bmp_of_black_and_white_has_one_bit():
    dots = noise((5, 37), seed=3)
    pxl.write("a.bmp", dots, dpi=254, levels=2)
    with Image.open("a.bmp") as file:
        assert (file.mode, round(file.info["dpi"][0])) == ("1", 254)
        assert_same(dots, file.convert("L"))


def test_inks_are_not_taken_for_transparency(photo):
    Image.fromarray(photo).convert("CMYK").save("inks.tif")
    dots = pxl.Pipeline([pxl.Halftone()])("inks.tif")
    assert_same(dots, pxl.halftone(pxl.read("inks.tif")))
    pxl.write("dots.png", dots)
    result = command("halftone-quality", "inks.tif", "dots.png", "--json")
    assert json.loads(result.stdout)["tone_psnr"] > 38


def test_a_screen_has_the_resolution_that_its_file_records(photo):
    size, screen = pxl.PrintSize(300, width="128px"), pxl.Halftone("clustered", lines_per_inch=60)
    expected = pxl.halftone(photo, "clustered", dpi=300, lines_per_inch=60)
    assert_same(pxl.Pipeline([size, screen])(photo), expected)
    with pytest.raises(pxl.InvalidArgument, match="print_size's is 300"):
        pxl.Pipeline([size, pxl.Halftone(dpi=600)])(photo)
    pxl.write("in.tif", photo, dpi=1200)
    command("halftone", "in.tif", "-o", "a.tif", "--method=clustered", "--lpi=60")
    with Image.open("a.tif") as file:
        assert file.info["dpi"] == (600, 600)


def test_pbm_has_its_resolution_in_a_comment():
    dots = noise((5, 13), seed=3)
    pxl.write("a.pbm", dots, dpi=203)
    assert Path("a.pbm").read_bytes() == b"P4\n# dpi 203\n13 5\n" + np.packbits(~dots, 1).tobytes()
    assert_same(dots, Image.open("a.pbm").convert("L"))


@given(st.integers(1, 40), st.sampled_from([(2, 1), (3, 2), (4, 2), (16, 4), (256, 8)]), st.data())
def test_raw_bits(tmp_path_factory, width, form, drawn):
    path = tmp_path_factory.getbasetemp() / "a.bin"
    levels, bits = form
    dots = pxl.halftone(noise((3, width)), levels=levels)
    polarity = drawn.draw(st.sampled_from([None, "black_is_one", "white_is_one"]))
    order = drawn.draw(st.sampled_from([None, "msb_first", "lsb_first"]))
    pxl.write(path, dots, levels=levels, polarity=polarity, bit_order=order)
    numbers = np.rint(dots / 255 * (levels - 1)).astype(int)
    numbers = numbers if polarity == "white_is_one" else levels - 1 - numbers
    shifts = np.arange(0, 8, bits)[:: 1 if order == "lsb_first" else -1]
    padded = np.pad(numbers, ((0, 0), (0, -width % len(shifts)))).reshape(-1, len(shifts))
    assert list(path.read_bytes()) == (padded << shifts).sum(1).tolist()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.png", {"levels": 2}, "the value 85, but that is not among the levels"),
        ("a.tif", {"levels": 2}, "the value 85"),
        ("a.raw", {}, "the value 85"),
        ("a.pbm", {"levels": 4}, "PBM holds only 0 and 255"),
        ("a.jpg", {"levels": 4}, "lossy"),
        ("a.png", {"levels": 4, "bit_order": "lsb_first"}, "only raw bits"),
        ("a.tif", {"levels": 4, "polarity": "black_is_one"}, "only raw bits"),
        ("a.raw", {"palette": [0, 85], "polarity": "black_is_one"}, "polarity is for levels"),
        ("a.raw", {"polarity": "inverted"}, "black_is_one or white_is_one"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(name, options, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        pxl.write(name, np.full((4, 4), 85, np.uint8), **options)
    assert list(contents(".")) == ["in.png"]


def test_the_command_makes_a_page(photo):
    arguments = ["--method=structure-aware", "--paper=A6", "--dpi=150", "--margin=5mm", "--seed=3"]
    command("halftone", "in.png", "-o", "page.tif", *arguments, "--preview", "seen.png")
    page = pxl.print_size(photo, 150, "A6", margin="5mm")
    with Image.open("page.tif") as file:
        assert (file.info["compression"], file.info["dpi"]) == ("group4", (150, 150))
        assert_same(pxl.halftone(page, "structure_aware", seed=3), file.convert("L"))
    assert pxl.read("seen.png", "native").shape == page.shape[:2]
    for method in ("structure_aware", "stucki", "clustered"):
        arguments[0] = f"--method={method}"
        command("halftone", "in.png", "-o", f"{method}.tif", *arguments)
        command(
            "halftone", "in.png", "-o", "bounded.tif", *arguments, "--memory=64M", "--overwrite"
        )
        assert Path("bounded.tif").read_bytes() == Path(f"{method}.tif").read_bytes()


def test_a_page_larger_than_the_budget_is_streamed(photo):
    arguments = ["halftone", "in.png", "--width=9000px", "--memory=50M"]  # The page has 58.
    command(*arguments, "-o", "a.tif")
    assert_same(pxl.read("a.tif", "gray"), pxl.halftone(pxl.print_size(photo, width="9000px")))
    refusal = command(*arguments, "-o", "b.tif", "--method=structure_aware", status=1)
    assert "it needs --memory" in refusal.stderr


@pytest.mark.parametrize(("tone", "seen"), [("linear", 128), ("encoded", 188), ("tone.csv", 128)])
def test_the_preview_mixes_light(tone, seen):
    Path("tone.csv").write_text("0,4.5\n51,31\n255,93")
    pxl.write("gray.png", np.full((99, 99), 128, np.uint8))
    command("halftone", "gray.png", "-o", "a.png", "--tone", tone, "--dpi=600", "--preview=b.png")
    preview = pxl.read("b.png", "gray")[20:-20, 20:-20]
    assert np.abs(preview.astype(int) - seen).max() <= 3


@pytest.mark.parametrize(
    "typed",
    ["0,0,0;255,255,255;200,30,30", "#000,#fff,#C81E1E", "000000 ffffff c81e1e", "inks.csv"],
)
def test_raw_bits_come_with_a_description(photo, typed):
    Path("inks.csv").write_text("#000\n#fff\n#c81e1e\n")
    command("halftone", "in.png", "-o", "a.bin", "--palette", typed, "--bit-order=lsb-first")
    assert json.loads(Path("a.bin.json").read_text()) == {
        "height": 96,
        "width": 128,
        "dpi": None,
        "bits": 2,
        "row_bytes": 32,
        "bit_order": "lsb_first",
        "palette": [list(ink) for ink in INKS],
    }
    numbers = np.fromfile("a.bin", np.uint8)[:, None] >> np.arange(0, 8, 2) & 3
    assert_same(np.uint8(INKS)[numbers.reshape(96, 128)], pxl.halftone(photo, palette=INKS))


def test_a_folder_is_written_without_loss(photos):
    folder, files = photos
    command("halftone", folder, "-o", "out/", "--palette", "0", "120", "255", "--preview", "seen/")
    names = ["a.png", "b.png", "cats/c.png", "cats/d.png", "e.png"]
    assert list(contents("out")) == list(contents("seen")) == names
    expected = pxl.halftone(pxl.read(files[3]), palette=[0, 120, 255])
    assert_same(pxl.read("out/cats/d.png", "gray"), expected)


def test_a_file_of_twelve_bits_has_its_own_white():
    Path("deep.pgm").write_bytes(b"P5 12 12 4095 " + b"\x0f\xff" * 144)
    command("halftone", "deep.pgm", "-o", "a.png", "--paper=20x30px")
    assert pxl.read("a.png").min() == 255


def test_companions_replace_nothing():
    Path("a.raw.json").write_text("mine")
    assert "it exists" in command("halftone", "in.png", "-o", "a.raw", status=1).stderr
    arguments = ["halftone", "in.png", "-o", "a.png", "--overwrite"]
    assert "inputs" in command(*arguments, "--preview=in.png", status=1).stderr
    assert "both" in command(*arguments, "--preview=./a.png", status=2).stderr
    assert list(contents(".")) == ["a.raw.json", "in.png"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "a.jpg"], "lossy"),
        (["-o", "a.png", "--paper=A4"], "needs dpi"),
        (["-o", "a.png", "--width=100", "--dpi=300"], "a number with mm"),
        (["-o", "a.png", "--polarity=black_is_one"], "only raw bits"),
        (["-o", "a.png", "--method=bayer", "--palette=#000,#fff,#f00"], "serves grays"),
        (["-o", "a.npy", "--preview=b.png"], "--preview is for"),
        (["-o", "out/", "--preview=b.png"], "must be one too"),
    ],
)
def test_wrong_usage(arguments, message):
    assert message in command("halftone", "in.png", *arguments, status=2).stderr


def test_a_step_wedge_is_measured_and_read_back():
    command("step-wedge", "-o", "wedge.tif")
    command("step-wedge", "-o", "wedge.png", "--patches=6", "--method=blue_noise", "--dpi=200")
    grays = [0, 51, 102, 153, 204, 255]
    assert Path("wedge.csv").read_text() == "gray,measured\n" + "".join(f"{g},\n" for g in grays)
    dots = pxl.read("wedge.png", "gray")
    patches = [dots[32 + 212 * y :, 32 + 176 * x :][:128, :128] for y, x in np.ndindex(2, 3)]
    assert [patch.mean() for patch in patches] == pytest.approx(grays, abs=0.3)

    filled = "gray,measured\n" + "".join(f"{g},{g * g}\n" for g in grays)
    Path("wedge.csv").write_text(filled)
    assert "it exists" in command("step-wedge", "-o", "wedge.png", status=1).stderr
    command("step-wedge", "-o", "wedge.png", "--overwrite", "--tone=wedge.csv", "--paper=90x99px")
    assert Path("wedge.csv").read_text() == filled
    assert pxl.read("wedge.png", "gray").shape == (99, 90)


def test_the_command_judges_a_halftone(photo):
    command("halftone", "in.png", "-o", "dots.tif")
    mssim, tone_psnr = pxl.halftone_quality(photo, pxl.halftone(photo))
    result = command("halftone-quality", "in.png", "dots.tif", "--json")
    assert json.loads(result.stdout) == {"mssim": mssim, "tone_psnr": tone_psnr}
    assert f"MSSIM {mssim:.4f}" in command("halftone-quality", "in.png", "dots.tif").stdout


@pytest.mark.parametrize(
    ("steps", "mode"),
    [
        ([pxl.Halftone(), pxl.RandomHorizontalFlip(), pxl.RandomCrop(16)], "1"),
        ([pxl.Halftone(), pxl.RandomCrop(16, padding=9, fill=100)], "L"),
        ([pxl.Lbp(), pxl.CenterCrop(16)], "L"),
    ],
)
def test_later_steps_do_not_make_dots_or_codes_lossy(photo, steps, mode):
    pxl.write("a.jpg", photo)
    pipe = pxl.Pipeline(steps, seed=0)
    pipe.save("recipe.json")
    command("run", "recipe.json", "a.jpg", "-o", "out/")
    assert list(contents(Path("out"))) == ["a.png"]
    with Image.open("out/a.png") as written:
        assert written.mode == mode
        assert_same(np.asarray(written.convert("L")), np.squeeze(pipe("a.jpg", index=0)))


def test_cropped_codes_are_refused_a_lossy_format():
    pxl.Pipeline([pxl.Lbp(), pxl.CenterCrop(16)]).save("recipe.json")
    assert "lossy" in command("run", "recipe.json", "in.png", "-o", "x.jpg", status=2).stderr


def test_previews_must_not_share_a_name(photo):
    for name in ("a.tif", "a.tif.png"):
        pxl.write(name, photo)
    result = command("halftone", "a.tif", "a.tif.png", "-o", "out/", "--preview=seen/", status=1)
    assert "both be written to seen/a.tif.png" in result.stderr


@pytest.mark.parametrize("start", [["halftone", "--tone=tone.csv"], ["run", "recipe.json"]])
def test_a_curve_is_an_input_and_is_never_replaced(start):
    Path("tone.csv").write_text("0,0\n255,255\n")
    recipe = {"pixlane": 1, "steps": [{"op": "halftone", "tone": "tone.csv"}]}
    Path("recipe.json").write_text(json.dumps(recipe))
    result = command(*start, "in.png", "-o", "x.png", "--trace=tone.csv", "--overwrite", status=1)
    assert "inputs are never replaced" in result.stderr
    assert Path("tone.csv").read_text() == "0,0\n255,255\n"
