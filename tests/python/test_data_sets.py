"""The loader's sources: folders, lists with labels, and tar shards."""

import io
import os
import subprocess
import tarfile
import unicodedata

import numpy as np
import pytest

import pixlane as pxl
from support import command, encode, index_of

PIPE = pxl.Pipeline([pxl.Decode("rgb"), pxl.Resize((1, 1))])


def png(level):
    return encode(np.full((4, 4), level, np.uint8), "PNG")


def put(folder, *names):
    """Make flat images of the levels 0, 1, 2 and so on."""
    for level, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(png(level))


def load(source, **options):
    """Return the images' levels, their labels and the classes."""
    loader = pxl.Loader(source, PIPE, **options)
    (batch,) = loader
    labels = None if batch.labels is None else batch.labels.tolist()
    return batch.images[:, 0, 0, 0].tolist(), labels, loader.classes


def shard(path, members, format=tarfile.PAX_FORMAT):
    with tarfile.open(path, "w", format=format) as archive:
        for name, contents in members:
            entry = tarfile.TarInfo(name)
            entry.size = len(contents)
            archive.addfile(entry, io.BytesIO(contents))
    return path


def test_class_folders(tmp_path):
    put(tmp_path, "10/a.PNG", "2/deep/b.png", "Zèbre/ü 😀\t.png", "cat/no extension", ".git/x.png")
    (tmp_path / "bare").mkdir()
    for clutter in ("README.txt", "labels.csv", "cat/Thumbs.db", "cat/._x.jpg", ".DS_Store"):
        (tmp_path / clutter).write_bytes(b"\0\1")
    assert load(tmp_path) == ([0, 1, 2, 3], [0, 1, 2, 4], ["10", "2", "Zèbre", "bare", "cat"])


def test_names_that_are_not_utf8_survive(tmp_path):
    name = os.fsdecode(b"caf\xe9")
    put(tmp_path, f"{name}/{name}.png")
    loader = pxl.Loader(tmp_path, PIPE)
    assert (loader.classes, next(iter(loader)).keys) == ([name], [f"{tmp_path}/{name}/{name}.png"])


def test_arrays_of_numbers_count_only_where_there_is_nothing_else(tmp_path):
    put(tmp_path, "cat/a.png")
    (tmp_path / "dog").mkdir()
    for name in ("features.npy", "cat/boxes.npy", "dog/a.npy"):
        np.save(tmp_path / name, np.ones((5, 4), np.float32))
    assert load(tmp_path) == ([0, 255], [0, 1], ["cat", "dog"])
    assert (load(tmp_path / "cat")[0], load(tmp_path / "dog")[0]) == ([0], [255])


def test_several_folders_share_their_classes(tmp_path):
    put(tmp_path, "one/dog/a.png", "two/cat/a.png", "two/dog/a.png")
    assert load([tmp_path / "one", tmp_path / "two"]) == ([0, 1, 2], [1, 0, 1], ["cat", "dog"])


def test_plain_folders_and_python_lists(tmp_path):
    put(tmp_path, "a.png", "b.png")
    a, b = tmp_path / "a.png", str(tmp_path / "b.png")
    assert load(tmp_path) == load([a, b]) == ([0, 1], None, [])
    assert load([(b, np.int64(7)), (a, -1)]) == ([1, 0], [7, -1], [])
    assert load(zip([a, b], ["y", "x"], strict=True)) == ([0, 1], [1, 0], ["x", "y"])
    assert load([(a, "10"), (b, "2")]) == load([(a, 10.0), (b, 2.0)]) == ([0, 1], [10, 2], [])
    assert load([a, "gone.jpg"], on_error="skip")[0] == [0]


@pytest.mark.parametrize(
    "text",
    [
        "in/a.png,3\nin/b c.png,10",
        "path,label\nin/a.png,3\nin/b c.png,10\n",
        "\ufeffpath,label\r\n\r\nin/a.png,3\r\n,\r\nin/b c.png,10\r\n\r\n",
        "in/a.png,+3\rin/b c.png,10\r",
        "sep=;\nMy pictures, 2026;;\nBild;Klasse;\nin\\a.png;3,0;\nin\\b c.png;10,00;\n",
        '"label","path"\n"3","in/a.png"\n10.0 , "in/b c.png"\n',
        "in/a.png\t3\nin/b c.png\t10\n".encode("utf-16"),
        "in/a.png 3\nin/b c.png  10 \n",
        "in/a.png 3.000e+00\nin/b c.png 1E+01\n",
        "mask,image,class_id\nin/b c.png,in/a.png,3\nin/a.png,in/b c.png,10\n",
        ',note,Label,file\n0,"two\nlines, ""quoted""",3,in/a.png\n1,,10,in/b c.png\n',
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    put(tmp_path, "in/a.png", "in/b c.png")
    (tmp_path / "list.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert load(tmp_path / "list.csv") == ([0, 1], [3, 10], [])


def test_lists_with_names_or_no_labels(tmp_path, monkeypatch):
    put(tmp_path, "a,1.png", 'b;"2".png', "c.png")
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/names.csv").write_text(
        '"a,1.png",tabby cat\n"b;""2"".png","=dog, big"\nc.png,7\n'
    )
    (tmp_path / "lists/plain.txt").write_text(f'a,1.png\n{tmp_path}/b;"2".png\n')
    monkeypatch.chdir(tmp_path)
    assert load("lists/names.csv") == ([0, 1, 2], [2, 1, 0], ["7", "=dog, big", "tabby cat"])
    assert load("@lists/plain.txt") == load("lists/plain.txt") == ([0, 1], None, [])


@pytest.mark.parametrize(
    "text", [",path\n7,a.png", "path,Width\na.png,640", "image,mask\na.png,b.png"]
)
def test_a_column_that_is_headed_as_something_else_is_no_label(tmp_path, text):
    put(tmp_path, "a.png")
    (tmp_path / "list.csv").write_text(text)
    assert load(tmp_path / "list.csv") == ([0], None, [])


def test_classes_can_be_those_of_another_split(tmp_path):
    put(tmp_path, "cat/a.png", "emu/a.png")
    classes = ["emu", "dog", "cat"]
    assert load(tmp_path, classes=classes) == ([0, 1], [2, 0], classes)
    assert load([(tmp_path / "cat/a.png", "dog")], classes=classes) == ([0], [1], classes)
    for source, message in ((tmp_path, "the class 'emu'"), (tmp_path / "cat", "no names")):
        with pytest.raises(pxl.InvalidArgument, match=message):
            pxl.Loader(source, PIPE, classes=["cat"])


@pytest.mark.parametrize("name", ["gone.png", "misspelt.jgp", "in/x", "a.png and more"])
def test_a_listed_file_that_is_missing_is_one_samples_error(tmp_path, name):
    put(tmp_path, "a.png")
    (tmp_path / "list.csv").write_text(f"{name},1\na.png,2\n")
    (batch,) = pxl.Loader(tmp_path / "list.csv", PIPE, on_error="mark")
    assert (batch.labels.tolist(), batch.ok.tolist()) == ([1, 2], [False, True])
    assert isinstance(batch.errors[0][2], FileNotFoundError)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("id,label\na,1\n", "none of its first lines, such as 'a,1', names a file"),
        ("a.png,1\na.png\n", "line 2 has no label"),
        ("path,label\na.png,\na.png,\n", "the column 'label' is empty"),
        ("image;species\na.png;\n", "the column 'species' is empty"),
        ("n,path,Class\n5,a.png,\n", "the column 'Class' is empty"),
        (",1\na.png,2\n", "line 1 has no path"),
        ("a.png;1\na.png;0,5\n", "line 2 has the label '0,5'"),
        ("a.png;1,000\n", "line 1 has the label '1,000'"),
        ("a.png,1\na.png,2\na.png,3\na.png,n/a\n", "line 4 has the label 'n/a'"),
        ("a.png,1\na.png,#DIV/0!\n", "line 2 has the label '#DIV/0!'"),
        ("a.png,NA\na.png,NA\na.png,3\n", "line 1 has the label 'NA'"),
        ('a.png,"x\na.png,y\na.png,"z"\n', "line 1: a quote runs on"),
        ("a.png,a.png,1\n", "more than one column names files"),
        ("a.png,1\na.png,3,0\n", "line 2 has 3 columns"),
        ("x,y,z\na.png,1,2\n", "one of them 'label'"),
        ('a.png,1\n"a.png,2\n', "line 2: a quote is never closed"),
        ("1\n2\n3\n4\na.png\n", "only 3 lines of headings"),
        ("a.png\0", "zero bytes"),
    ],
)
def test_mistakes_in_lists_are_named(tmp_path, text, message):
    put(tmp_path, "a.png")
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(pxl.InvalidArgument, match=r"list\.csv: .*" + message):
        pxl.Loader(tmp_path / "list.csv", PIPE)


@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_shards(tmp_path, format):
    deep = "é" * 40 + "/v1.2/" + "x" * 60
    first = [("0.cls", b"7\n"), ("0.png", png(0)), ("0.json", b"{}"), ("._0.png", b"\0")]
    first += [(f"{deep}.mask.png", png(9)), (f"{deep}.PNG", png(1)), (f"{deep}.cls", b"3")]
    shard(tmp_path / "train-09.tar", first, format)
    shard(
        tmp_path / "train-10.tar",
        [("./0.npy", b""), ("./0.jpg", png(2)), ("./0.cls", b"0")],
        format,
    )
    expected = ([0, 1, 2], [7, 3, 0], [])
    assert load(tmp_path) == load(tmp_path / "train-{09..10}.tar", cache_bytes=999) == expected
    assert next(iter(pxl.Loader(tmp_path, PIPE))).keys[1] == f"{tmp_path}/train-09.tar/{deep}.PNG"


def test_a_shard_that_tar_made_from_a_folder(tmp_path):
    put(tmp_path, "set/a.1.png", "set/a.2.png")
    os.link(tmp_path / "set/a.2.png", tmp_path / "set/b.png")
    (tmp_path / "set/c.png").symlink_to("b.png")
    subprocess.run(["tar", "--sort=name", "-cf", "s.tar", "set"], cwd=tmp_path, check=True)
    (batch,) = pxl.Loader(tmp_path / "s.tar", PIPE, on_error="skip")
    assert (batch.images[:, 0, 0, 0].tolist(), batch.labels) == ([0, 1, 1], None)
    assert str(batch.errors[0][2]).startswith(f"{tmp_path}/s.tar/set/c.png: ")


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([("0.png", b""), ("0.cls", b"cat")], "'0.cls' holds 'cat'"),
        ([("0.png", b""), ("0.cls", b"1"), ("1.png", b"")], r"1\.png has no label"),
        ([("0.cls", b"1"), ("1.png", b""), ("0.png", b"")], "files must be together"),
        ([("0.jpg", b""), ("0.png", b"")], "two images, '0.jpg' and '0.png'"),
        ([("0.jpg", b""), ("0.a.cls", b"1"), ("0.b.cls", b"2")], "two labels, '0.a.cls' and"),
        ([("0.1.jpg", b""), ("0.2.jpg", b""), ("0.cls", b"2")], "two images"),
        ([("0.txt", b"")], "holds no images"),
    ],
)
def test_mistakes_in_shards_are_named(tmp_path, members, message):
    with pytest.raises(pxl.InvalidArgument, match=r"s\.tar.*" + message):
        pxl.Loader(shard(tmp_path / "s.tar", members), PIPE)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda whole: whole[:1024], "truncated"),
        (lambda whole: whole[:1550], "truncated"),
        (lambda whole: whole[:1024] + b"?" + whole[1025:], "damaged at byte 1024"),
        (lambda whole: b"\x1f\x8b" + whole, "if it is compressed, unpack it"),
        (lambda whole: whole[:1024] + bytes(512) + whole[1536:], "ends at byte 1024"),
        (lambda whole: whole[:1024] + bytes(10**6), "unfinished"),
        (lambda whole: whole + whole, "several archives joined"),
        (lambda whole: b"", "too short"),
    ],
)
def test_a_damaged_shard_is_refused_whatever_on_error_says(tmp_path, damage, message):
    path = shard(tmp_path / "s.tar", [("0.png", png(0)), ("1.png", png(1))])
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(pxl.DecodeError, match=r"s\.tar: .*" + message):
        pxl.Loader(path, PIPE, on_error="skip")


def test_other_sources_are_refused_by_name(tmp_path):
    put(tmp_path, "set/cat/a.png", "set/loose.png", "shards/preview/a.png")
    shard(tmp_path / "shards/s.tar", [("0.png", png(0))])
    (tmp_path / "empty").mkdir()
    for name in ("s.zip", "s.dat"):
        (tmp_path / name).write_bytes(b"PAR1")
    for name, message in (
        ("set", "'loose.png' is in none"),
        ("shards", "both images and .tar shards"),
        ("empty", "holds no images"),
        ("s.zip", "make it a plain .tar"),
        ("s.dat", "not a folder, an image"),
    ):
        with pytest.raises(pxl.InvalidArgument, match=message):
            pxl.Loader(tmp_path / name, PIPE)
    for name in ("gone", "s-{0..3}.tar"):
        with pytest.raises(FileNotFoundError):
            pxl.Loader(tmp_path / name, PIPE)


def test_missing_rows_with_numbers_for_labels_are_not_headings(tmp_path):
    put(tmp_path, "a.png")
    (tmp_path / "list.csv").write_text("0001,0\n0002,1\na.png,2\n")
    (batch,) = pxl.Loader(tmp_path / "list.csv", PIPE, on_error="mark")
    assert batch.ok.tolist() == [False, False, True]
    (tmp_path / "list.csv").write_text("0,1\na.png,2\n")
    assert load(tmp_path / "list.csv")[:2] == ([0], [2])


def test_lists_in_the_encoding_of_windows(tmp_path):
    put(tmp_path, "café.png", "5€.png")
    (tmp_path / "list.csv").write_text("café.png,4\n5€.png,7\n", "cp1252")
    assert load(tmp_path / "list.csv")[:2] == ([0, 1], [4, 7])
    (tmp_path / "list.txt").write_text("5€.png\ncafé.png\n", "cp1252")
    command("flip", "@list.txt", "-o", "out.npy", cwd=tmp_path)
    assert np.load(tmp_path / "out.npy")[:, 0, 0, 0].tolist() == [1, 0]


def sources_with_labels(folder, labels):
    """Return the same labels as pairs and as a list."""
    put(folder, "a.png")
    (folder / "list.csv").write_text("".join(f'a.png,"{label}"\n' for label in labels))
    return [(folder / "a.png", label) for label in labels], folder / "list.csv"


@pytest.mark.parametrize(
    ("labels", "numbers", "classes"),
    [
        (["3.0", "10.0"], [3, 10], []),
        ([" 3", "+1e1", "7,00", 2.0, np.float32(4)], [3, 10, 7, 2, 4], []),
        (["cat", " cat", "7"], [1, 1, 0], ["7", "cat"]),
        (["C", "C++", "C#", "C-"], [0, 2, 1, 3], ["C", "C#", "C++", "C-"]),
        (
            ["x 1 2", "x 2 1", "a_to_b", "b_to_a"],
            [2, 3, 0, 1],
            ["a_to_b", "b_to_a", "x 1 2", "x 2 1"],
        ),
        (["e\u0301te\u0301", "fall", "\xe9t\xe9"], [1, 0, 1], ["fall", "\xe9t\xe9"]),
        (["e\u0301te\u0301", "fall"], [0, 1], ["e\u0301te\u0301", "fall"]),
    ],
)
def test_pairs_and_lists_read_labels_alike(tmp_path, labels, numbers, classes):
    for source in sources_with_labels(tmp_path, labels):
        assert load(source)[1:] == (numbers, classes)


@pytest.mark.parametrize("labels", [["1", "2.5"], ["1", "2", "n/a"], ["cat", ""]])
def test_pairs_and_lists_refuse_labels_alike(tmp_path, labels):
    for source in sources_with_labels(tmp_path, labels):
        with pytest.raises(pxl.InvalidArgument, match=r"(item|line) \d has (the|no) label"):
            load(source)


@pytest.mark.parametrize(
    "twins",
    [
        ["CAT", "cat", "cat."],
        ["cat dog", "dog cat"],
        ["cat,dog", "dog, cat"],
        ["tabby cat", "tabby_cat"],
        ["\xc9T\xc9", "\xe9t\xe9"],
        ["cat", "cat\u200b"],
    ],
)
def test_near_twin_labels_are_named_unless_they_are_given_as_classes(tmp_path, twins):
    put(tmp_path / "set", *(f"{name}/a.png" for name in twins))
    for source in (*sources_with_labels(tmp_path, twins), tmp_path / "set"):
        with pytest.raises(pxl.InvalidArgument, match=" and ".join(f"'{name}'" for name in twins)):
            load(source)
        assert load(source, classes=twins)[1:] == (list(range(len(twins))), twins)


def test_folders_and_given_classes_match_in_any_unicode_form(tmp_path):
    composed, decomposed = (unicodedata.normalize(form, "고양이") for form in ("NFC", "NFD"))
    put(tmp_path, f"mac/{decomposed}/a.png", f"linux/{composed}/a.png")
    assert load([tmp_path / "mac", tmp_path / "linux"]) == ([0, 1], [0, 0], [composed])
    assert load(tmp_path / "mac", classes=["dog", composed])[1] == [1]


@pytest.mark.parametrize(
    "names",
    [
        "a.input.png a.output.cls=4 b.output.cls=6 b.png",
        "a.png a.cls=4.0 a.name.cls=cat b.coarse.cls=1 b.cls=6 b.png",
        "cat.1.cls=4 cat.1.png cat.2.cls=6 cat.2.png",
    ],
)
def test_a_shards_label_may_have_a_longer_name(tmp_path, names):
    entries = (entry.partition("=") for entry in names.split())
    members = [(name, label.encode() or png(0)) for name, _, label in entries]
    assert load(shard(tmp_path / "s.tar", members))[1] == [4, 6]


@pytest.mark.parametrize("change", ["order", "contents"])
def test_a_shard_that_is_replaced_after_it_was_indexed_is_named(tmp_path, change):
    images = [encode(np.full((4, 4), level, np.uint8), "BMP") for level in (0, 1)]
    path = shard(tmp_path / "s.tar", zip(["0.bmp", "1.bmp"], images, strict=True))
    os.utime(path, (0, 0))
    loader = pxl.Loader(path, PIPE)
    names = ["1.bmp", "0.bmp"] if change == "order" else ["0.bmp", "1.bmp"]
    shard(path, zip(names, reversed(images), strict=True))
    if change == "order":  # Then neither the size nor the time shows it.
        os.utime(path, (0, 0))
    with pytest.raises(pxl.DecodeError, match=r"the shard .*s\.tar has changed") as caught:
        list(loader)
    assert caught.value.source == f"{path}/0.bmp"


def test_folders_that_link_to_each_other_give_each_picture_once(tmp_path):
    names = "abcdef"
    put(tmp_path / "set", *(f"{name}/0.png" for name in names))
    for name in names:
        (tmp_path / "set" / name / "up").symlink_to("..")
        for other in names.replace(name, ""):
            (tmp_path / "set" / name / other).symlink_to(f"../{other}")
    assert load(tmp_path / "set") == (list(range(6)), list(range(6)), list(names))

    def keys(folder):
        command("histogram", folder, "-o", "out.npy", "--overwrite", cwd=tmp_path)
        return [line["key"] for line in index_of(tmp_path / "out.npy")]

    assert keys("set") == [f"set/{name}/0.png" for name in names]
    assert len(keys("set/a")) == 6


def test_links_to_folders_elsewhere_are_followed(tmp_path):
    put(tmp_path, "pool/a.png", "set/cat/.store/b.png", "more/c.png")
    (tmp_path / "set/cat/hidden").symlink_to(".store")
    (tmp_path / "set/cat/pool").symlink_to("../../pool")
    (tmp_path / "set/dog").symlink_to("../more")
    assert load(tmp_path / "set") == ([1, 0, 2], [0, 0, 1], ["cat", "dog"])
