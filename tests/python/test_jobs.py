"""`pxl.run` and `pxl.check` do what the command does."""

import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pixlane as pxl
from support import COMMAND, assert_same, command, contents, index_of, noise, python

STEPS = [pxl.RandomResizedCrop(16)]


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Stop(Exception):
    pass


def stop(taken, total):
    raise Stop


@pytest.mark.parametrize(
    ("output", "options", "flags"),
    [
        ("x.npy", {"on_error": "mark", "epoch": 2}, ["--on-error=mark", "--epoch=2"]),
        ("x.npy", {"on_error": "skip", "shard": (0, 2)}, ["--on-error=skip", "--shard=0/2"]),
        ("x/", {"on_error": "skip", "quality": 50}, ["--on-error=skip", "--quality=50"]),
        (
            "x",
            {"on_error": "skip", "format": "tif", "memory": "64M"},
            ["--on-error=skip", "--format=tif"],
        ),
    ],
)
def test_run_writes_the_commands_files(photos, output, options, flags):
    folder, files = photos
    files[1].write_bytes(files[1].read_bytes()[:900])
    pipe = pxl.Pipeline(STEPS, seed=5)
    pipe.save("recipe.json")
    arguments = ["run", "recipe.json", folder, "-o", f"command/{output}", "--seed=5", "--json"]
    summary = json.loads(command(*arguments, *flags, status=1).stdout)
    report = pxl.run(pipe, folder, f"python/{output}", **options)
    assert contents("python") == contents("command") != {}
    assert (report.done, report.failed) == (summary["done"], 1)
    assert report.shape == (tuple(summary["shape"]) if "shape" in summary else None)
    [(position, key, error)] = report.errors
    assert (position, key, error.source) == (1, str(files[1]), key)
    assert isinstance(error, pxl.DecodeError)
    assert summary["errors"] == [{"key": key, "error": str(error)}]


def test_advice_names_pythons_options(photos):
    folder, files = photos
    pipe = pxl.Pipeline(STEPS)
    pxl.run(pipe, folder, "x.npy")
    with pytest.raises(pxl.Error, match="add overwrite=True"):
        pxl.run(pipe, folder, "x.npy")
    with pytest.raises(pxl.LimitError, match=r'it needs memory="(\d+M)"') as raised:
        pxl.run(pipe, folder, "y.npy", memory=1e6)
    pxl.run(pipe, folder, "y.npy", memory=re.search(r'"(\d+M)"', str(raised.value))[1])
    assert_same(np.load("y.npy"), np.load("x.npy"))
    files[0].write_text("text")
    with pytest.raises(pxl.DecodeError, match='on_error="skip" would go on'):
        pxl.run(pipe, folder, "z.npy")


def test_a_run_without_a_seed_resumes_with_the_seed_of_its_first_try(photos):
    inputs = photos[1] * 20
    first = pxl.Pipeline(STEPS, threads=1)
    with pytest.raises(Stop):
        pxl.run(first, inputs, "x.npy", resume=True, progress=stop)
    with pytest.raises(pxl.Error, match=r"seed was \d+ and is now 1"):
        pxl.run(pxl.Pipeline(STEPS, seed=1), inputs, "x.npy", resume=True)
    report = pxl.run(pxl.Pipeline(STEPS), inputs, "x.npy", resume=True)
    assert 0 < report.resumed < report.done == 100
    assert_same(np.load("x.npy"), first.batch(inputs, indices=range(100)).images)
    assert pxl.run(pxl.Pipeline(STEPS), inputs, "x.npy", resume=True).resumed == 100


def test_the_command_resumes_what_python_began(photos):
    pipe = pxl.Pipeline([pxl.Resize((8, 8))], threads=1)
    with pytest.raises(Stop):
        pxl.run(pipe, photos[0], "x.npy", resume=True, progress=stop)
    summary = command("resize", photos[0], "--size=8x8", "-o", "x.npy", "--resume", "--json")
    assert json.loads(summary.stdout)["resumed"] > 0
    assert_same(np.load("x.npy"), pipe.batch(photos[1]).images)


def test_progress_is_drawn_only_for_a_terminal(photos, monkeypatch):
    calls = []
    pxl.check(photos[0], progress=lambda *numbers: calls.append(numbers))
    assert calls[-1] == (5, 5)
    for is_terminal in (False, True):
        monkeypatch.setattr(sys, "stderr", screen := io.StringIO())
        screen.isatty = lambda answer=is_terminal: answer
        pxl.run(pxl.Pipeline(STEPS), photos[0], "x.npy", overwrite=True)
        assert ("5/5" in screen.getvalue()) == is_terminal


def test_a_budget_bounds_what_a_run_adds_to_the_process():
    pxl.write("a.tif", np.zeros((6000, 6000), np.uint16))
    code = (
        "import re, pixlane as pxl\n"
        "peak = lambda: int(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])\n"
        "before = peak()\n"
        "pxl.run(pxl.Pipeline([pxl.BoxBlur(3)]), 'a.tif', 'b.tif', memory='24M')\n"
        "print(peak() - before)"
    )
    assert int(python(code).stdout) < 24 * 1024
    assert pxl.info("b.tif").height == 6000


def test_a_trace_and_a_ranking(photos):
    report = pxl.run(pxl.Pipeline([pxl.Sharpness()]), photos[0], None, trace="trace.json")
    scores = [(str(file), pxl.sharpness(pxl.read(file))) for file in photos[1]]
    assert report.ranking == sorted(scores, key=lambda pair: -pair[1])
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert sum(event["name"] == "decode and steps" for event in events) == 5


def test_check_finds_what_the_command_finds(photos):
    folder, files = photos
    files[0].write_bytes(files[0].read_bytes()[:900])
    shutil.copy(files[2], folder / "z.jpg")
    findings = [vars(finding) for finding in pxl.check(folder)]
    assert findings == json.loads(command("check", folder, "--json", status=1).stdout)["findings"]
    assert [finding["kind"] for finding in findings] == ["damaged", "misnamed"]
    assert [finding.kind for finding in pxl.check([folder], shard="1/2")] == ["misnamed"]


def test_what_is_passed_over_is_a_warning(photos):
    (photos[0] / "shard.tar").write_bytes(bytes(1024))
    with pytest.warns(UserWarning, match="shards are passed over"):
        pxl.check(photos[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": []}, "no inputs"),
        ({"inputs": {"a.jpg"}}, "of type set"),
        ({"output": ""}, "name of a file or a folder"),
        ({"output": None}, "output is required"),
        ({"shard": (2, 2)}, "from 0 to 1"),
        ({"shard": 2}, "such as"),
        ({"memory": "512"}, "such as '512M'"),
        ({"format": "gif"}, "format is 'gif'"),
        ({"format": "png/../x.png"}, "format is"),
        ({"format": "png", "output": "x.npy"}, "format is for a folder"),
    ],
)
def test_mistakes(photos, options, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        pxl.run(pxl.Pipeline(STEPS), **{"inputs": photos[0], "output": "out/", **options})
    assert not Path("out").exists()


@pytest.mark.parametrize(("count", "output"), [(1, "x.npy"), (1, "x.png"), (2, "x/"), (5, "x/")])
def test_a_short_run_is_on_the_disk_when_it_reports_success(photos, count, output):
    tracer = ["strace", "-fy", "-o", "calls", "--trace=fsync,syncfs,/^rename"]
    if not shutil.which("strace") or subprocess.run([*tracer, "true"]).returncode != 0:
        pytest.skip("strace is not installed, or may not trace")
    subprocess.run([*tracer, COMMAND, "flip", *photos[1][:count], "-o", output], check=True)
    before, _, after = Path("calls").read_text().rpartition("rename")
    if "syncfs" in after:
        return
    synced = re.findall(r"fsync\(\d+<(.*?)>", before + after)
    results = list(Path().glob("x*/*" if output == "x/" else "x.*"))
    assert results
    for result in results:
        assert any(name.startswith(str(result.resolve())) for name in synced)
        assert f"<{result.resolve().parent}>" in after


@pytest.mark.parametrize("character", ["\x9b", "\u202e", "\u2028", "\x85", "\u2066"])
def test_characters_that_would_disturb_a_line_are_escaped(character):
    pxl.write("good.png", noise((4, 4)))
    Path(name := f"a{character}b.png").write_text("text")
    run = command("flip", name, "good.png", "-o", "x.npy", "--on-error=skip", "--json", status=1)
    printed = command("check", name, status=1).stdout
    for text in (run.stdout, run.stderr, printed, Path("x.jsonl").read_text()):
        assert character not in text
        assert f"a\\u{ord(character):04x}b" in text
    assert index_of(Path("x.npy"))[0]["key"] == name
