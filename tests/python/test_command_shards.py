"""The command on tar shards, and `--shard I/N`."""

import io
import json
import os
import subprocess
import tarfile

import numpy as np
import pytest
import tifffile

import pixlane as pxl
from support import COMMAND, assert_same, command, contents, encode, index_of, noise, picture

CROP = "random-resized-crop", "--size", 6, "--seed", 4


def png(seed):
    return encode(picture(12 + seed % 5, 16, seed), "PNG")


def shard(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w") as archive:
        for name, data in members:
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return path


@pytest.fixture
def shards(tmp_path, monkeypatch):
    """Two shards in `set`, which is in the working folder. The fourth of six images is bad."""
    monkeypatch.chdir(tmp_path)
    first = [("./a.png", png(0)), ("./a.cls", b"1"), ("./a.mask.png", png(9)), ("._a.png", b"x")]
    gray = encode(noise((9, 9)), "PNG")
    shard(
        tmp_path / "set/s-09.tar",
        [*first, ("d/" * 70 + "b.PNG", gray), ("d/" * 70 + "b.cls", b"2")],
    )
    names = {"a": png(2), "bad": png(3)[:99], "c": png(4), "猫": png(5)}
    members = [[(f"{name}.png", data), (f"{name}.cls", b"0")] for name, data in names.items()]
    shard(tmp_path / "set/s-10.tar", [member for sample in members for member in sample])
    (tmp_path / "list").write_text("set/s-09.tar\r\nset/s-10.tar\r\n")


@pytest.mark.parametrize(
    "arguments",
    ["set", "set/s-09.tar set/s-10.tar", "set/s-{09..10}.tar", "@list", "set --memory 64M"],
)
def test_shards_give_the_loaders_samples(shards, tmp_path, arguments):
    pipe = pxl.Pipeline([pxl.RandomResizedCrop(6)], seed=4)
    (batch,) = pxl.Loader("set", pipe, on_error="mark")
    command(*CROP, *arguments.split(), "-o", "t.npy", "--on-error", "mark", status=1)
    assert_same(np.load("t.npy"), batch.images)
    index = index_of(tmp_path / "t.npy")
    assert [line["key"] for line in index] == list(batch.keys)
    assert [line["error"] for line in index if line["error"]] == [str(batch.errors[0][2])]


def test_shards_on_a_device_among_other_inputs(shards, tmp_path, device):
    (tmp_path / "loose.png").write_bytes(png(7))
    (tmp_path / "cut.tar").write_bytes((tmp_path / "set/s-10.tar").read_bytes()[:3000])
    for name in ("cpu", device):
        options = "--on-error", "skip", "--device", name, "--shard", "1/2"
        command(*CROP, "set", "cut.tar", "loose.png", "-o", f"{name}/t.npy", *options, status=1)
    assert contents(tmp_path / device) == contents(tmp_path / "cpu")


@pytest.mark.parametrize(
    ("damage", "kept", "message"),
    [
        (lambda data, at: data[: at + 600], 2, "the tar archive is truncated"),
        (lambda data, at: data[:at], 2, "the tar archive is truncated"),
        (lambda data, at: data[:at] + b"?" + data[at + 1 :], 2, "the tar archive is damaged at"),
        (lambda data, at: b"", 0, "it is too short"),
        (lambda data, at: b"\x1f\x8b" + data, 0, "it is not a plain tar archive"),
    ],
)
def test_a_damaged_shard_is_one_bad_input(tmp_path, monkeypatch, damage, kept, message):
    monkeypatch.chdir(tmp_path)
    path = shard(tmp_path / "a.tar", [(f"{i}.png", png(i)) for i in range(4)])
    with tarfile.open(path) as archive:
        at = archive.getmember("2.png").offset
    path.write_bytes(damage(path.read_bytes(), at))
    shard(tmp_path / "b.tar", [("9.png", png(9))])

    assert f"a.tar: {message}" in command("flip", "b.tar", "a.tar", "-o", "out", status=1).stderr
    assert not (tmp_path / "out").exists()

    command("histogram", "a.tar", "b.tar", "-o", "t.npy", "--on-error", "skip", status=1)
    index = index_of(tmp_path / "t.npy")
    assert [(line["key"], line["row"]) for line in index] == [
        *((f"a.tar/{i}.png", i) for i in range(kept)),
        ("a.tar", None),
        ("b.tar/9.png", kept),
    ]
    assert index[kept]["error"].startswith(f"a.tar: {message}")
    expected = [pxl.histogram(pxl.read(png(i))) for i in [*range(kept), 9]]
    assert_same(np.load("t.npy"), expected)
    assert command("check", "a.tar", status=1).stdout.startswith(f"a.tar: damaged: {message}")
    command("flip", "a.tar", "b.tar", "-o", "out", "--on-error", "skip", status=1)
    assert sorted(contents(tmp_path / "out")) == [*(f"a/{i}.png" for i in range(kept)), "b/9.png"]


def test_shards_that_cannot_be_opened_are_named(shards, tmp_path):
    (tmp_path / "s.tar.gz").write_bytes(b"\x1f\x8b")
    assert "make it a plain .tar" in command("flip", "s.tar.gz", "-o", "out", status=1).stderr
    assert "s-11.tar: cannot open" in command("check", "set/s-{09..11}.tar", status=1).stderr
    (tmp_path / "list").write_text("gone.tar\nset/s-09.tar\n")
    command(*CROP, "@list", "-o", "t.npy", "--on-error", "mark", status=1)
    assert index_of(tmp_path / "t.npy")[0]["error"].startswith("gone.tar: cannot open")
    assert len(np.load("t.npy")) == 3


def test_labels_do_not_matter_and_links_are_followed(tmp_path):
    members = [("a.png", png(0)), ("a.jpg", png(1)), ("a.cls", b"cat"), ("b.cls", b"1")]
    with tarfile.open(shard(tmp_path / "s.tar", members), "a") as archive:
        link = tarfile.TarInfo("c.png")
        link.type, link.linkname = tarfile.LNKTYPE, "a.jpg"
        archive.addfile(link)
    command("histogram", tmp_path / "s.tar", "-o", tmp_path / "t.npy")
    assert_same(np.load(tmp_path / "t.npy"), [pxl.histogram(pxl.read(png(i))) for i in (0, 1, 1)])


def test_a_folder_with_images_says_that_its_shards_are_not_read(shards, tmp_path):
    (tmp_path / "set/preview.png").write_bytes(png(0))
    result = command("check", "set")
    assert result.stdout.startswith("1 file in")
    assert "set/s-09.tar: shards are passed over" in result.stderr


def test_what_a_folder_of_shards_does_not_give_is_named(tmp_path):
    names = ["cat.png", "cat.v2.png", "dog.1.png", "dog.jpg", "dog.png"]
    inner = shard(tmp_path / "a.tar", [(name, png(0)) for name in names])
    shard(tmp_path / "b.tar", [("inner.tar", inner.read_bytes())])
    (tmp_path / "c.tgz").write_bytes(b"\x1f\x8b")
    result = command("check", tmp_path)
    assert "3 files in" in result.stdout
    assert "a.tar: 2 images are passed over, such as 'cat.v2.png' beside 'cat.png'" in result.stderr
    assert "b.tar: it has no images" in result.stderr
    assert "c.tgz: it is passed over" in result.stderr


def test_a_symbolic_link_in_a_shard_is_a_bad_input(tmp_path):
    with tarfile.open(shard(tmp_path / "s.tar", [("a.png", png(0))]), "a") as archive:
        link = tarfile.TarInfo("b.png")
        link.type, link.linkname = tarfile.SYMTYPE, "a.png"
        archive.addfile(link)
    result = command("flip", "s.tar", "-o", "out", "--on-error=skip", cwd=tmp_path, status=1)
    assert "s.tar/b.png: it is a symbolic link" in result.stderr
    assert list(contents(tmp_path / "out")) == ["a.png"]


@pytest.mark.parametrize("name", ["sharpness -o t.npy --overwrite", "sharpness", "check"])
def test_parts_say_where_they_belong(shards, tmp_path, name):
    def summary(part):
        return json.loads(run_part(*name.split(), "set", "--json", part=part))

    first, last = summary("0/3"), summary("2/3")
    assert (first["inputs"], first["range"], last["range"]) == (6, [0, 2], [4, 6])
    (tmp_path / "set/s-10.tar").rename("set/s-11.tar")
    assert first["keys"] == last["keys"] != summary("0/3")["keys"]


def test_check_and_rankings_name_members(shards):
    assert "set/s-10.tar/bad.png: damaged: the PNG" in command("check", "set", status=1).stdout
    report = json.loads(command("sharpness", "set", "--on-error=skip", "--json", status=1).stdout)
    scores = {entry["key"]: entry["score"] for entry in report["ranking"]}
    assert (len(scores), scores["set/s-10.tar/c.png"]) == (5, pxl.sharpness(pxl.read(png(4))))


@pytest.mark.parametrize("options", [[], ["--memory", "64M"]])
def test_members_give_the_files_that_their_originals_do(tmp_path, options):
    folder = tmp_path / "in"
    folder.mkdir()
    tifffile.imwrite(folder / "deep.tif", noise((70, 50), np.uint16), resolution=(600, 600))
    (folder / "twelve.pgm").write_bytes(b"P5 2 1 4095 \x0f\xff\x00\x01")
    (folder / "logo.gif").write_bytes(encode(picture(8, 8), "GIF"))
    (folder / "logo.png").write_bytes(png(0))
    (folder / "only.gif").write_bytes(encode(picture(8, 8), "GIF"))
    shard(tmp_path / "in.tar", contents(folder).items())
    for source, out in [("in", "a"), ("in.tar", "b")]:
        command("flip", source, "-o", out, *options, cwd=tmp_path)
    assert len(contents(tmp_path / "a")) == 5
    assert contents(tmp_path / "b") == contents(tmp_path / "a")


@pytest.mark.parametrize("name", ["s.tar", "...tar"])
def test_members_stay_within_the_output(tmp_path, name):
    names = ["../up.png", f"{tmp_path}/root.png", "a/../../../b.png", "x" * 300 + ".png"]
    shard(tmp_path / name, [(member, png(0)) for member in names])
    (tmp_path / "c.png").write_bytes(png(1))
    arguments = "flip", name, "c.png", "-o", "deep/out", "--on-error", "skip"
    assert "File name too long" in command(*arguments, cwd=tmp_path, status=1).stderr
    place = "deep/out/" + ("s" if name == "s.tar" else "__")
    assert set(contents(tmp_path)) == {
        *(name, "c.png", "deep/out/c.png"),
        *(f"{place}/__/up.png", f"{place}{tmp_path}/root.png", f"{place}/a/__/__/__/b.png"),
    }


def test_a_shard_that_is_replaced_during_a_run_is_named(tmp_path):
    shard(tmp_path / "s.tar", [("a.png", png(0)), ("b.png", png(1))])
    os.mkfifo(tmp_path / "first.png")
    arguments = COMMAND, "histogram", "first.png", "s.tar", "--threads=1", "-o", "t.npy"
    with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        with open(tmp_path / "first.png", "wb") as pipe:  # This waits until the run has begun.
            shard(tmp_path / "s.tar", [("b.png", png(1)), ("a.png", png(0))])
            pipe.write(png(2))
        assert "s.tar/a.png: the shard s.tar has changed" in run.communicate()[1]
    assert run.returncode == 1


def test_a_shard_is_never_replaced(tmp_path):
    before = shard(tmp_path / "s.tar", [("a.png", png(0))]).read_bytes()
    (tmp_path / "a.png").symlink_to("s.tar")
    result = command("flip", "s.tar", "-o", "./", "--overwrite", cwd=tmp_path, status=1)
    assert "never replaced" in result.stderr
    assert (tmp_path / "s.tar").read_bytes() == before


def run_part(*arguments, part):
    """Return what it prints. Only the part that has a bad input fails."""
    result = subprocess.run(
        [COMMAND, *map(str, arguments), "--shard", part], capture_output=True, text=True
    )
    assert result.returncode == ("bad.png" in result.stdout + result.stderr), result.stderr
    return result.stdout


@pytest.mark.parametrize("on_error", ["skip", "mark"])
@pytest.mark.parametrize("parts", [1, 4, 8])
def test_parts_of_an_array_make_the_whole(shards, tmp_path, parts, on_error):
    arguments = *CROP, "set", "--on-error", on_error, "-o"
    command(*arguments, "whole.npy", status=1)
    for i in range(parts):
        run_part(*arguments, f"{i}.npy", part=f"{i}/{parts}")
    arrays = [np.load(f"{i}.npy") for i in range(parts)]
    assert_same(np.concatenate(arrays), np.load("whole.npy"))
    indexes = [index_of(tmp_path / f"{i}.npy") for i in range(parts)]
    assert max(map(len, indexes)) - min(map(len, indexes)) <= 1
    joined = [
        line | {"row": None if line["row"] is None else line["row"] + sum(map(len, arrays[:i]))}
        for i, index in enumerate(indexes)
        for line in index
    ]
    assert joined == index_of(tmp_path / "whole.npy")


def test_parts_of_a_folder_a_check_and_a_ranking_make_the_whole(shards, tmp_path):
    def joined(*arguments):
        return "".join(run_part(*arguments, part=f"{i}/7") for i in range(7))

    command(*CROP, "set", "--on-error=skip", "-o", "whole", status=1)
    joined(*CROP, "set", "--on-error=skip", "-o", "parts")
    assert len(contents(tmp_path / "whole")) == 5
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")
    assert joined("check", "set", "-q") == command("check", "set", "-q", status=1).stdout
    ranking = command("sharpness", "set", "--on-error=skip", status=1).stdout
    assert sorted(joined("sharpness", "set", "--on-error=skip").split()) == sorted(ranking.split())


def test_parts_cannot_replace_each_others_inputs_or_results(photos, tmp_path):
    folder, files = photos
    arguments = "flip", folder, "--shard", "0/5", "--overwrite", "-o"
    assert "one shard would take" in command(*arguments, folder / "out", status=2).stderr
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.jpg").symlink_to(files[4])
    assert "never replaced" in command(*arguments, tmp_path / "out", status=1).stderr
    (folder / "e.png").write_bytes(png(0))
    assert "would both be" in command(*arguments, tmp_path / "o", "--format=png", status=1).stderr


@pytest.mark.parametrize("name", ["flip -o t.npy", "check"])
@pytest.mark.parametrize(
    ("part", "message"),
    [
        *((part, "from 0/4 to 3/4") for part in ("4/4", "-1/4")),
        *((part, "it must be I/N") for part in ("3", "0/0", "1/", "/2", "a/b", "1/2/3", "0.5/2")),
    ],
)
def test_wrong_parts(name, part, message):
    assert message in command(*name.split(), "a.jpg", f"--shard={part}", status=2).stderr
