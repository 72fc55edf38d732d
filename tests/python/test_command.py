"""The native command."""

import contextlib
import json
import os
import pty
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from PIL import Image

import pixlane as pxl
from support import COMMAND, assert_same, command, encode, index_of, noise, picture


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("preset", ["imagenet-eval", "imagenet-train"])
def test_run_gives_pythons_bytes(photos, tmp_path, preset, threads):
    folder, files = photos
    pipe = pxl.Pipeline.preset(preset, seed=9)
    pipe.save(tmp_path / "recipe.json")
    expected = pipe.batch(files, epoch=2).images
    for recipe in (preset, tmp_path / "recipe.json"):
        out = tmp_path / "new/t.npy"
        result = command(
            "run",
            recipe,
            folder,
            "-o",
            out,
            "--seed",
            9,
            "--epoch",
            2,
            "--threads",
            threads,
            "--overwrite",
        )
        assert_same(np.load(out), expected)
        assert index_of(out) == [
            {"key": str(file), "row": row, "error": None} for row, file in enumerate(files)
        ]
        assert "5 images" in result.stdout
        assert result.stderr == ""


@pytest.mark.parametrize(
    ("arguments", "step"),
    [
        ("resize --size 20", pxl.Resize(20)),
        (
            "resize --size 20x30 --filter AREA --compat opencv",
            pxl.Resize((20, 30), "area", compat="opencv"),
        ),
        (
            "resize --size 20 30 --compat torchvision-tensor",
            pxl.Resize((20, 30), compat="torchvision_tensor"),
        ),
        ("crop --top 1 --left 2 --height 3 --width=4", pxl.Crop(1, 2, 3, 4)),
        ("center_crop --size 21,33 --rounding floor", pxl.CenterCrop((21, 33), "floor")),
        ("flip --direction vertical", pxl.Flip("vertical")),
        (
            "pad --top 1 --bottom 0 --left 2 --right 3 --fill 255,0,9",
            pxl.Pad(1, 0, 2, 3, fill=(255, 0, 9)),
        ),
        ("grayscale", pxl.Grayscale()),
        (
            "to-tensor --mean -0.5 0 .5 --std 2 --dtype float16",
            pxl.ToTensor((-0.5, 0, 0.5), 2, dtype="float16"),
        ),
        ("random-resized-crop --size 9 --ratio 1/2,2", pxl.RandomResizedCrop(9, ratio=(0.5, 2))),
        ("random-horizontal-flip --p 1", pxl.Flip()),
        ("random-vertical-flip --p 1", pxl.Flip("vertical")),
    ],
)
def test_every_operator_is_a_subcommand(tmp_path, arguments, step):
    pxl.write(tmp_path / "in.png", picture())
    command(*arguments.split(), "in.png", "-o", "out.npy", cwd=tmp_path)
    assert_same(np.load(tmp_path / "out.npy"), pxl.Pipeline([step], seed=0)(picture())[None])


def test_an_operator_keeps_depth_and_channels_unless_told(tmp_path):
    row = np.array([[50, 50, 200, 200]], np.uint8)
    pxl.write(tmp_path / "row.png", row)
    command(
        "resize", "row.png", "-o", "wide.png", "--size", "1x8", "--filter", "bicubic", cwd=tmp_path
    )
    assert pxl.read(tmp_path / "wide.png", "native").tolist() == [
        [50, 47, 40, 80, 170, 210, 203, 200]
    ]
    deep = noise((5, 6, 4), np.uint16)
    pxl.write(tmp_path / "deep.png", deep)
    command("flip", "deep.png", "-o", "a.png", cwd=tmp_path)
    assert_same(pxl.read(tmp_path / "a.png", "native"), deep[:, ::-1])
    command(
        "flip",
        "deep.png",
        "-o",
        "b.jpg",
        "--mode",
        "rgb",
        "--quality",
        50,
        "--dpi",
        300,
        cwd=tmp_path,
    )
    with Image.open(tmp_path / "b.jpg") as written:
        assert (written.mode, written.info["dpi"]) == ("RGB", (300, 300))


def test_reading_options_override_the_recipe(tmp_path):
    tags = Image.Exif()
    tags[0x0112] = 6
    (tmp_path / "a.jpg").write_bytes(encode(picture(16, 32), exif=tags))
    pxl.Pipeline([pxl.Decode("gray", orient=False)]).save(tmp_path / "r.json")
    for arguments, shape in [
        ("run r.json", [1, 16, 32]),
        ("run r.json --orient --mode rgba", [1, 32, 16, 4]),
        ("flip", [1, 32, 16, 3]),
        ("flip --no-orient", [1, 16, 32, 3]),
    ]:
        rest = ["a.jpg", "-o", "t.npy", "--overwrite", "--json"]
        assert json.loads(command(*arguments.split(), *rest, cwd=tmp_path).stdout)["shape"] == shape
    assert (
        "'up'" in json.loads(command("flip", *rest, "--direction", "up", status=2).stdout)["error"]
    )


def test_a_folder_is_mirrored(photos, tmp_path):
    folder, files = photos
    command("resize", folder, "-o", tmp_path / "small", "--size", 20)
    assert files_in(tmp_path / "small") == files_in(folder)
    assert_same(pxl.read(tmp_path / "small/cats/c.png"), pxl.resize(pxl.read(files[2]), 20))
    command("run", "imagenet-eval", folder, "-o", tmp_path / "tensors")
    assert_same(
        np.load(tmp_path / "tensors/cats/d.npy"), pxl.Pipeline.preset("imagenet-eval")(files[3])
    )
    command("flip", folder, "-o", folder / "out", "--format", "png")
    assert files_in(folder / "out") == ["a.png", "b.png", "cats/c.png", "cats/d.png", "e.png"]


def test_names_survive_and_clutter_is_passed_over(tmp_path):
    folder = tmp_path / "in"
    names = [
        "é.JPG",
        "猫🙂.jpg",
        'a "b"\\.jpg',
        "tab\tline\n.jpg",
        os.fsdecode(b"\xff\xed\xa0\x80.jpg"),
        "bare",
        "x" * 251 + ".jpg",
    ]
    (folder / "__MACOSX").mkdir(parents=True)
    (folder / "loop").symlink_to(folder)
    for name in [*names, "._x.jpg", "__MACOSX/x.jpg"]:
        (folder / name).write_bytes(encode(picture(8, 8)))
    for name in [".DS_Store", "Thumbs.db", "labels.tsv"]:
        (folder / name).write_text("clutter")
    command("flip", folder, "-o", tmp_path / "t.npy")
    assert [row["key"] for row in index_of(tmp_path / "t.npy")] == [
        str(folder / name) for name in sorted(names, key=os.fsencode)
    ]
    command("flip", folder, "-o", tmp_path / "out")
    assert files_in(tmp_path / "out") == sorted(
        "bare.png" if name == "bare" else name for name in names
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lists_as_people_save_them(photos, tmp_path, encoding):
    folder, files = photos
    text = f'{files[4]}\r\n\r\n  "{files[0]}" \r\ncats\\c.png\r\nb.JPG'
    (folder / "list.txt").write_bytes(text.encode(encoding))
    command("run", "imagenet-eval", "@photos/list.txt", "-o", "t.npy", cwd=tmp_path)
    expected = pxl.Pipeline.preset("imagenet-eval").batch([files[i] for i in (4, 0, 2, 1)])
    assert_same(np.load(tmp_path / "t.npy"), expected.images)


def test_a_list_cannot_lead_outside_the_output_and_a_heading_is_named(photos, tmp_path):
    folder, _ = photos
    (folder / "cats/list").write_text("../a.jpg\nc.png\n")
    command("flip", "@list", "-o", tmp_path / "out", cwd=folder / "cats")
    assert files_in(tmp_path / "out") == ["a.jpg", "cats/c.png"]
    (folder / "list").write_text("path;label\na.jpg;1\n")
    assert (
        "'path;label', is not a file"
        in command("flip", "@list", "-o", "x", cwd=folder, status=1).stderr
    )


def test_a_lists_paths_all_start_from_one_folder(photos, tmp_path):
    folder, files = photos
    (tmp_path / "a.jpg").write_bytes(files[4].read_bytes())
    run = ["run", "imagenet-eval", "@photos/list", "-o", "t.npy", "--overwrite"]
    for lines in ("a.jpg\nb.JPG", "photos/a.jpg\nphotos/b.JPG"):
        (folder / "list").write_text(lines)
        command(*run, cwd=tmp_path)
        keys = [row["key"] for row in index_of(tmp_path / "t.npy")]
        assert keys == ["photos/a.jpg", "photos/b.JPG"]
    (folder / "list").write_text("a.jpg")
    assert "both in the working folder and beside" in command(*run, cwd=tmp_path, status=1).stderr


def test_inputs_that_have_gone_are_not_passed_over(photos, tmp_path):
    folder, _ = photos
    out = tmp_path / "t.npy"
    out.write_text("old")
    run = ["run", "imagenet-eval", "-o", out, "--overwrite", "--on-error", "skip"]
    assert "phtos/: cannot open" in command(*run, folder, "phtos/", status=1).stderr
    assert "every input failed" in command(*run, "gone.jpg", status=1).stderr
    assert out.read_text() == "old"
    (folder / "dogs").symlink_to(tmp_path / "unmounted")
    assert "dogs: cannot open" in command(*run, folder, status=1).stderr


def test_a_txt_file_is_judged_by_its_content(tmp_path):
    (tmp_path / "image.txt").write_bytes(encode(picture(), "PNG"))
    (tmp_path / "list.txt").write_text("image.txt\n")
    run = ["flip", "image.txt", "list.txt", "-o", "t.npy"]
    assert "write @list.txt" in command(*run, cwd=tmp_path, status=1).stderr
    command(*run, "--on-error", "skip", cwd=tmp_path, status=1)
    assert_same(np.load(tmp_path / "t.npy"), picture()[None, :, ::-1])


def test_bad_files(photos, tmp_path):
    folder, files = photos
    good = pxl.Pipeline.preset("imagenet-train", seed=0).batch(files).images
    files[2].write_bytes(b"")
    files[4].write_bytes(files[4].read_bytes()[:3000])
    out = tmp_path / "out/t.npy"
    run = ["run", "imagenet-train", folder, "-o", out, "--overwrite"]

    assert f"{files[2]}: the file is empty" in command(*run, status=1).stderr
    assert files_in(out.parent) == []

    result = command(*run, "--on-error", "skip", "--json", status=1)
    assert_same(np.load(out), good[[0, 1, 3]])
    assert [row["row"] for row in index_of(out)] == [0, 1, None, 2, None]
    summary = json.loads(result.stdout)
    assert (summary["done"], summary["failed"], summary["shape"]) == (3, 2, [3, 3, 224, 224])
    assert [error["key"] for error in summary["errors"]] == [str(files[2]), str(files[4])]

    result = command(*run, "--on-error", "mark", "--quiet", status=1)
    good[[2, 4]] = 0
    assert_same(np.load(out), good)
    assert "truncated" in index_of(out)[4]["error"]
    assert (result.stdout, result.stderr.count("\n")) == ("", 2)


def test_nothing_is_replaced_unasked_and_no_input_ever(photos, tmp_path):
    folder, files = photos
    before = [file.read_bytes() for file in files]
    (tmp_path / "t.jsonl").write_text("mine")
    (tmp_path / "link.jpg").symlink_to(files[0])
    assert (
        "add --overwrite"
        in command("run", "imagenet-eval", folder, "-o", tmp_path / "t.npy", status=1).stderr
    )
    for source, out in [(folder, folder), (files[0], files[0]), (files[0], tmp_path / "link.jpg")]:
        assert (
            "never replaced" in command("flip", source, "-o", out, "--overwrite", status=1).stderr
        )
    (folder / "d.jpeg").write_bytes(before[0])  # Its result would be cats/d.jpeg.
    inside = command("flip", folder, "-o", folder / "cats", "--overwrite", status=1)
    assert "never replaced" in inside.stderr
    (folder / "a.png").write_bytes(before[2])
    assert (
        "would both be"
        in command("flip", folder, "-o", tmp_path / "o", "--format", "png", status=1).stderr
    )
    assert [file.read_bytes() for file in files] == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link.jpg", "photos", "t.jsonl"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_the_old_file(photos, tmp_path, number):
    os.mkfifo(tmp_path / "stalls.jpg")  # Nobody writes to it, so the run cannot finish.
    out = tmp_path / "out"
    out.mkdir()
    (out / "t.npy").write_text("old")
    arguments = ["run", "imagenet-eval", photos[0], tmp_path / "stalls.jpg", "-o", out / "t.npy"]
    with (
        subprocess.Popen(
            [COMMAND, *arguments, "--overwrite", "--threads", "1"],
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        open(tmp_path / "stalls.jpg", "wb"),
    ):
        time.sleep(0.2)
        assert any(path.stat().st_size > 1e6 for path in out.glob("*.partial"))
        process.send_signal(number)
        assert process.wait(60) == -number
    assert (out / "t.npy").read_text() == "old"
    assert number == signal.SIGKILL or files_in(out) == ["t.npy"]


def test_a_write_that_fails_leaves_nothing(photos, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    result = command(
        "run", "imagenet-eval", photos[0], "-o", tmp_path / "out/t.npy", status=1, preexec_fn=limit
    )
    assert "t.npy: cannot write" in result.stderr
    assert files_in(tmp_path / "out") == []


def test_progress_goes_to_a_terminal(photos, tmp_path):
    ours, theirs = pty.openpty()
    subprocess.run([COMMAND, "flip", photos[0], "-o", tmp_path / "o"], stderr=theirs, check=True)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while more := terminal.read(4096):
            shown += more
    assert b"] 5/5 " in shown
    assert shown.endswith(b"\r\x1b[K")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "Usage"),
        ("reszie a.jpg", 2, "did you mean 'resize'?"),
        ("imagenet-eval . -o t.npy", 2, "did you mean 'run imagenet-eval'?"),
        ("run imagenet-evl . -o t.npy", 2, "did you mean 'imagenet-eval'?"),
        ("run cats a.jpg -o t.npy", 2, "a recipe or a preset comes first"),
        ("run cats -o t.npy", 2, "but was given only 'cats'"),
        ("flip a.jpg -o -", 2, "the name of a file or a folder"),
        ("run imagenet-eval .", 2, "--output is required"),
        ("run imagenet-eval a.jpg -o t.png", 2, "tensors"),
        ("resize a.jpg -o t.png", 2, "--size is required"),
        ("resize a.jpg -o t.png --szie 3", 2, "did you mean '--size'?"),
        ("resize a.jpg -o t.png --size 3x", 2, "size is '3x'"),
        ("resize a.jpg -o t.png --size 0", 2, "size is 0"),
        ("resize a.jpg -o t.png --size 3 --filter cubic", 2, "it must be nearest, box"),
        ("to-tensor a.jpg -o t.npy --mean 0,5", 1, "mean has 2 values"),
        ("flip a.jpg -o t.png --on-error skp", 2, "did you mean 'skip'?"),
        ("flip a.jpg -o t.png --seed -1", 2, "--seed is '-1'"),
        ("flip a.jpg -o t.gif", 2, "must end in"),
        ("flip . -o t.png", 2, "5 inputs"),
        ("flip . -o t.npy", 1, "one array needs one shape"),
        ("flip a.jpg -o t.png --device cuda:99", 1, "cuda"),
        ("flip a.jpg -o t.png --device gpu", 2, "cpu, cuda[:n] or opencl[:n]"),
        ("flip a.jpg -o t.png --trace ./t.png", 2, "both an output and the trace"),
        ("flip a.jpg -o t.png --trace a.jpg --overwrite", 1, "inputs are never replaced"),
        ("flip a.jpg -o t.png --max-pixels 9", 1, "max_pixels, 9"),
        ("flip gone.jpg -o t.png", 1, "gone.jpg: cannot open: No such file"),
        ("run gone.json a.jpg -o t.png", 1, "gone.json: cannot open"),
    ],
)
def test_mistakes(photos, arguments, status, message):
    folder, _ = photos
    before = files_in(folder)
    assert message in command(*arguments.split(), cwd=folder, status=status).stderr
    assert files_in(folder) == before


def test_help_and_version():
    assert command("--version").stdout == f"pixlane {pxl.__version__}\n"
    overview = command("--help").stdout
    assert "pixlane run imagenet-eval" in overview
    assert "center-crop" in overview
    assert "Default: bilinear." in command("help", "resize").stdout
    assert "imagenet-train" in command("run", "--help").stdout
