"""docs/limits.md: what is at a limit works, and what is past it is refused at little cost."""

import io
import json
import os
import pickle
import resource
import shutil
import struct
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pixlane as pxl
from support import COMMAND, command, contents, encode, noise, picture

PNG = encode(picture(12, 16), "PNG")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.png").write_bytes(PNG)


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (256 << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))


def refusal(*arguments, status=(1,)):
    """Return what the command says, within 256 MiB and five seconds of a processor."""
    result = subprocess.run(
        [COMMAND, *arguments, "-o", "out.npy", "--threads=1"],
        capture_output=True,
        text=True,
        preexec_fn=cap,
    )
    assert result.returncode in status, result.stderr
    assert not Path("out.npy").exists()
    return result.stderr


def recipe(*steps):
    Path("recipe.json").write_text(json.dumps({"pixlane": 1, "steps": steps}))
    return "run", "recipe.json", "in.png"


def sparse(name, head, size):
    Path(name).write_bytes(head)
    os.truncate(name, size)


@pytest.mark.parametrize(
    ("op", "field", "most", "more", "message"),
    [
        ("box_blur", "size", 4095, 4097, "the limit is 4095"),
        ("gaussian_blur", "sigma", 511, 512, "the limit is 511"),
        ("filter2d", "kernel", [[0.5] * 256] * 256, [[0.5] * 256] * 257, "the limit is 65536"),
        ("median", "size", [1023, 3], [1025, 3], "the limit is 1023"),
        ("local_enhance", "window", 255, 257, "the limit is 255"),
        ("lbp", "radius", 1e6, 1e6 + 1, "the limit is 1000000"),
        ("lbp_histogram", "scales", [[8, 1]] * 64, [[8, 1]] * 65, "the limit is 64"),
        ("lbp_histogram", "grid", 12, 1296, "the limit is 16777216"),
        ("clahe", "grid", 12, 513, "the limit is 262144"),
        ("resize", "size", [1, 2**20], [1, 2**24 + 1], "16777216"),
        ("center_crop", "size", [1, 2**20], [1, 2**29], "the limit is 536870911"),
        ("halftone", "palette", list(range(256)), [[i, 0, 9] for i in [*range(256), 0]], "256"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_parameters(op, field, most, more, message):
    assert message in refusal(*recipe({"op": op, field: more}), status=(1, 2))
    command(*recipe({"op": op, field: most}), "-o", "out.npy")


def test_a_result_that_no_memory_holds():
    assert "this process may have 268 MB" in refusal(*recipe({"op": "center_crop", "size": 2**24}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[" * 4_000_000, "nested more than 23 deep"),
        (json.dumps({"pixlane": 1, "steps": [{"op": "flip"}] * 200_000}), "more than 256 steps"),
        (" " * (4 * 2**20 + 1), "the limit of 4194304 bytes"),
    ],
    ids=["deep", "long", "large"],
)
def test_recipes(text, message):
    Path("recipe.json").write_text(text)
    assert message in refusal("run", "recipe.json", "in.png", status=(2,))
    with pytest.raises(pxl.LimitError):
        pxl.Pipeline.load("recipe.json")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "huge.json", "in.png"], "the limit of 4194304 bytes"),
        (["halftone", "in.png", "--tone=huge.json"], "the limit of 1048576 bytes"),
        (["flip", "@huge.json"], "the limit of 8589934592 bytes"),
        (["flip", "s-{0000000..1000000}.tar"], "1000000 files at most"),
    ],
)
def test_documents_are_not_read_to_their_end(arguments, message):
    sparse("huge.json", b"", 2**33 + 1)
    assert message in refusal(*arguments, status=(1 if arguments[0] == "flip" else 2,))


def test_a_recipe_that_could_not_be_loaded_is_not_saved_but_pickles():
    pipe = pxl.Pipeline([pxl.Filter2D(np.random.default_rng(0).random((255, 255)) / 40000)] * 3)
    with pytest.raises(pxl.LimitError, match="4194304 bytes"):
        pipe.save("large.json")
    assert not Path("large.json").exists()
    assert pickle.loads(pickle.dumps(pipe)).steps == pipe.steps


def test_a_long_list_of_values():
    with pytest.raises(pxl.LimitError, match="4097 entries; the limit is 4096"):
        pxl.separable_filter(picture(), horizontal=[1 / 4097] * 4097)


SHORT_OF_MEMORY = """
import os, resource, numpy, pixlane as pxl
pipe = pxl.Pipeline([pxl.Flip()], threads=1)
blank = numpy.zeros((600, 600), "u1")
{limit}
try:
    {work}
except pxl.LimitError as error:
    print("raised", error)
"""
FEW_BYTES = """
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (4 << 20),) * 2)
"""


@pytest.mark.parametrize(
    "work",
    [
        "pipe.batch(['large.png', 'in.png'], on_error='skip')",
        "list(pxl.Loader(['large.png', 'in.png'], pipe, on_error='skip', prefetch=0))",
        "pxl.clahe(blank, grid=(512, 512))",
    ],
)
def test_a_shortage_of_memory_is_raised_rather_than_skipped(work):
    pxl.write("large.png", picture(2000, 2000))
    code = SHORT_OF_MEMORY.format(limit=FEW_BYTES, work=work)
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.startswith("raised"), result.stderr
    assert "this process may have" in result.stdout


def test_a_run_that_is_short_of_memory_loses_no_input():
    pxl.write("large.png", picture(5000, 5000))
    turns = [{"op": "rotate", "angle_degrees": 5}] * 5
    run = [*recipe(*turns, {"op": "resize", "size": [8, 8]}), "large.png", "-o", "out.npy"]
    run += ["--threads=1", "--on-error=skip", "--resume"]
    assert "--resume would go on" in command(*run, status=1, preexec_fn=cap).stderr
    command(*run)
    assert len(np.load("out.npy")) == 2


def test_pixels():
    sparse("most.pbm", b"P4 16384 16384\n", 15 + 2**25)
    command("center-crop", "most.pbm", "--size=8", "-o", "most.npy")
    Path("more.pbm").write_bytes(b"P4 16384 16385\n")
    assert "more than max_pixels, 268435456" in refusal("flip", "more.pbm")
    jpeg = bytearray(encode(picture(), progressive=True))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc2") + 5, 60000, 60000)
    Path("more.jpg").write_bytes(jpeg)
    assert "max_pixels" in refusal("flip", "more.jpg")


def test_a_file_that_no_memory_holds():
    # With no end marker, the picture's data might go on to the end of the file.
    sparse("huge.jpg", encode(picture())[:-2], 2**43)
    with pytest.raises(pxl.LimitError, match=r"huge\.jpg: cannot allocate 8796094 MB"):
        pxl.read("huge.jpg")


def test_scans():
    data = encode(noise((1000, 1000)) // 255, progressive=True)
    scan = data[data.rindex(b"\xff\xda") : -2]
    Path("endless.jpg").write_bytes(data[:-2] + scan * 100_000 + data[-2:])
    assert "more than 500 scans" in refusal("flip", "endless.jpg", "--partial")


def member(name, size):
    entry = tarfile.TarInfo(name)
    entry.size = size
    return entry


def write_shard(names):
    with tarfile.open("s.tar", "w") as archive:
        for name in names:
            archive.addfile(member(name, len(PNG)), io.BytesIO(PNG))


def test_tar_members():
    size = 2**33 + 512
    header = member("a.png", size).tobuf()
    sparse("s.tar", header + PNG, len(header) + size + 1024)
    assert "the limit for a tar member is 8 GiB" in refusal("flip", "s.tar")
    write_shard(["d/" * 2**19 + "a.png"])
    assert "the limit is 1048576" in refusal("flip", "s.tar")
    write_shard(["d/" * 2**18 + "a.png"])
    command("flip", "s.tar", "-o", "out.npy")


PARTS = st.sampled_from(["..", "..", ".", "", "a", "a..", "~", "a\\..", "C:", " ", "%2e%2e"])


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(PARTS, max_size=5), st.booleans(), st.booleans())
def test_no_name_leads_out_of_the_output(tmp_path, monkeypatch, parts, is_whole, is_listed):
    shutil.rmtree(tmp_path / "1", ignore_errors=True)
    here = tmp_path / "1/2/3/4/5/6"
    here.mkdir(parents=True)
    monkeypatch.chdir(here)
    name = "/".join([str(here) if is_whole else ".", *parts, "x.png"])
    if is_listed:
        os.makedirs(os.path.dirname(name), exist_ok=True)
        Path(name).write_bytes(PNG)
        Path("list").write_text(f"{name}\n")
    else:
        write_shard([name])
    before = contents(tmp_path)
    command("flip", "@list" if is_listed else "s.tar", "-o", "out/", "--overwrite")
    after = contents(tmp_path)
    assert before.items() <= after.items()
    (written,) = after.keys() - before.keys()
    assert written.startswith("1/2/3/4/5/6/out/")
