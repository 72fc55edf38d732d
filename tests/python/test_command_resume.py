"""`--resume`: whatever stops a run, and whenever, the files are an uninterrupted run's."""

import contextlib
import itertools
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import tarfile
import time
from pathlib import Path

import numpy as np
import pytest

import pixlane as pxl
from support import COMMAND, command, contents, encode, noise

COUNT = 200
BAD = (0, 63, 64, 150, 199)
OUTPUTS = ["out/t.npy", "out/"]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    """The working folder has `in`, of small images in three folders, and a list of them."""
    monkeypatch.chdir(tmp_path)
    files = [Path(f"in/{i // 70}/{i:03}.bmp") for i in range(COUNT)]
    for i, file in enumerate(files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"" if i in BAD else encode(noise((12, 12, 3), seed=4 * i), "BMP"))
    Path("list").write_text("".join(f"{file}\n" for file in files))
    return files


def job(output="out/t.npy", source="@list", on_error="mark", size=16):
    return ["random-resized-crop", source, "-o", output, f"--size={size}", f"--on-error={on_error}"]


def run(*arguments, **options):
    return subprocess.run([COMMAND, *arguments], capture_output=True, text=True, **options)


def uninterrupted(arguments):
    """Return the files that a run leaves in `out`, and remove them."""
    run(*arguments)
    files = contents("out")
    assert files
    shutil.rmtree("out")
    return files


def resume(arguments, *more):
    """Finish the run, and return its summary."""
    result = run(*arguments, "--resume", "--json", *more)
    summary = json.loads(result.stdout)
    assert "error" not in summary
    return summary


def assert_only_whole_files(expected):
    named = {name: data for name, data in contents("out").items() if ".partial" not in name}
    assert named.items() <= expected.items()


@contextlib.contextmanager
def stalled(arguments, file):
    """Start a run that waits for ever when it comes to `file`, and kill it at the end."""
    data = file.read_bytes()
    file.unlink()
    os.mkfifo(file)
    with subprocess.Popen(
        [COMMAND, *arguments, "--threads=1"],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError):  # Until the run has opened the other end.
                pipe = os.open(file, os.O_WRONLY | os.O_NONBLOCK)
                break
            time.sleep(0.002)
        assert process.poll() is None
        try:
            yield process
        finally:
            process.kill()
            os.close(pipe)
    file.unlink()
    file.write_bytes(data)


def kill_at(arguments, file):
    with stalled(arguments, file):
        pass


def state_file():
    (path,) = Path("out").glob("*.state.partial")
    return path


def edit_state(**changes):
    """Change the values that are in the state's first 512 bytes."""
    text = state_file().read_text()
    head = json.loads(text[:512].rstrip(", \n") + "}") | changes
    state_file().write_text((json.dumps(head)[:-1] + ",").ljust(512) + text[512:])


@pytest.mark.parametrize(
    ("output", "source", "on_error"),
    [("out/t.npy", "in", "skip"), ("out/t.npy", "in.tar", "mark"), ("out/", "@list", "skip")],
)
def test_kills_at_random_moments(output, source, on_error):
    with tarfile.open("in.tar", "w") as archive:
        archive.add("in")
    arguments = [*job(output, source, on_error, size=64), "--threads=3", "--seed=5"]
    start = time.perf_counter()
    run(*arguments)
    seconds = time.perf_counter() - start
    expected = contents("out")
    dice = random.Random(1)
    for _ in range(15):
        shutil.rmtree("out")
        for flags in ([], ["--resume"], ["--resume"]):
            with subprocess.Popen(
                [COMMAND, *arguments, *flags, "-q"], stderr=subprocess.DEVNULL
            ) as process:
                time.sleep(dice.random() * seconds * 0.8)
                process.kill()
            assert_only_whole_files(expected)
        summary = resume(arguments)
        assert (summary["done"], summary["failed"]) == (COUNT - len(BAD), len(BAD))
        assert contents("out") == expected


def injecting(call, fault):
    """Return the start of a command line that makes a system call fail, or skip."""
    tracer = ["strace", "-o", "trace", f"--trace={call}", f"--inject={call}:{fault}"]
    if not shutil.which("strace") or subprocess.run([*tracer[:3], "true"]).returncode != 0:
        pytest.skip("strace is not installed, or may not trace")
    return tracer


@pytest.mark.parametrize("fault", ["signal=KILL", "error=ENOSPC"])
@pytest.mark.parametrize("output", OUTPUTS)
def test_a_kill_or_a_full_disk_at_every_call_that_writes(inputs, output, fault):
    Path("list").write_text("".join(f"{file}\n" for file in inputs[62:66]))
    arguments = [*job(output), "--threads=1"]
    expected = uninterrupted(arguments)
    faults = 0
    for call in ("/^mkdir", "flock", "ftruncate", "pwrite64", "/^rename", "setxattr", "/^unlink"):
        for number in itertools.count(1):
            tracer = injecting(call, f"{fault}:when={number}+")
            subprocess.run([*tracer, COMMAND, *arguments], capture_output=True)
            trace = Path("trace").read_text()
            assert resume(arguments)["failed"] == 2, trace
            # A record that found no room as an attribute is a hidden file.
            visible = {name: data for name, data in contents("out").items() if name[0] != "."}
            assert visible == expected, trace
            shutil.rmtree("out")
            if "INJECTED" not in trace and "killed by" not in trace:
                break
            faults += 1
    assert faults > 10


@pytest.mark.parametrize("on_error", ["skip", "mark"])
def test_a_limit_on_the_size_of_files(on_error):
    arguments = [*job(on_error=on_error), "--threads=3"]
    expected = uninterrupted(arguments)
    size = len(expected["t.npy"])
    for limit in (0, 300, 600, 5000, size // 3, size // 2, size - 1):
        result = run(
            *arguments,
            *(["--resume"] if limit > size // 3 else []),
            preexec_fn=lambda limit=limit: resource.setrlimit(
                resource.RLIMIT_FSIZE, (limit, limit)
            ),
        )
        assert "cannot write: File too large" in result.stderr
        assert_only_whole_files({})
    assert resume(arguments)["resumed"] > COUNT // 2
    assert contents("out") == expected


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_disk_that_fills(output):
    Path("out").mkdir()
    mount = "mount -t tmpfs -o size=4k none out"
    shell = ["unshare", "-rm", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*shell, mount]).returncode != 0:
        pytest.skip("a small file system cannot be mounted")
    expected = uninterrupted(job(output))
    Path("out").mkdir()
    script = f"""{mount}; "$@"
        for size in 8k 12k 40k 100k 160k 500k 4m; do
            mount -o remount,size=$size out; "$@" --resume
        done; cp -r out copy"""
    result = subprocess.run([*shell, script, "sh", COMMAND, *job(output)], capture_output=True)
    assert result.stderr.count(b"No space left on device") >= 5
    assert {name: data for name, data in contents("copy").items() if name[0] != "."} == expected


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_what_was_done_is_not_done_again(inputs, output, number):
    expected = uninterrupted(job(output))
    with stalled(job(output), inputs[140]) as process:
        while process.poll() is None:  # A signal just before the read would not end it.
            process.send_signal(number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(1)
    summary = resume(job(output), "--memory=64M")
    assert 140 - 64 < summary["resumed"] <= 140
    assert [error["key"] for error in summary["errors"]] == [str(inputs[i]) for i in (150, 199)]
    assert contents("out") == expected


def test_a_device_goes_on_from_the_cpu(inputs, device):
    expected = uninterrupted(job())
    kill_at(job(), inputs[140])
    assert resume(job(), "--device", device)["resumed"] > 0
    assert contents("out") == expected


def test_files_cut_short_anywhere(inputs):
    expected = uninterrupted(job())
    kill_at(job(), inputs[140])
    left = contents("out")
    assert len(left) == 3
    for name, data in left.items():
        for length in {*range(0, len(data), len(data) // 30), 511, 512, len(data) - 1}:
            shutil.rmtree("out")
            Path("out").mkdir()
            for other, whole in left.items():
                Path("out", other).write_bytes(whole[:length] if other == name else whole)
            resume(job())
            assert contents("out") == expected, (name, length)


def test_results_that_have_gone_are_made_again(inputs):
    expected = uninterrupted(job("out/"))
    kill_at(job("out/"), inputs[140])
    Path("out/0/005.bmp").unlink()
    Path("out/0/006.bmp.12-3.partial").touch()
    for name in ("other.bmp.12-3.partial", "007.bmp.mine.partial"):
        Path("out/0", name).touch()
        expected[f"0/{name}"] = b""
    assert "starts again from input 1" in run(*job("out/"), "--resume").stderr
    assert contents("out") == expected


def test_after_a_restart_only_what_was_synced_counts(inputs):
    expected = uninterrupted(job())
    kill_at(job(), inputs[70])
    early = json.loads(state_file().read_text())["written"]
    kill_at([*job(), "--resume"], inputs[190])
    edit_state(boot="0", synced=early)
    with open("out/t.npy.resume.partial", "r+b") as file:
        file.seek(early["array"])
        file.write(b"\xff" * 99_000)
    assert resume(job())["resumed"] == early["taken"] > 0
    assert contents("out") == expected


def test_a_state_of_version_1_is_read(inputs):
    Path("list").write_text("in/0/001.bmp\nin/0/002.bmp\n")
    os.utime(inputs[1], ns=(0, 1_700_000_000_000_000_001))
    arguments = ["flip", "@list", "-o", "out/t.npy", "--seed=3"]
    expected = uninterrupted(arguments)
    Path("out").mkdir()
    Path("out/t.npy.resume.partial").write_bytes(expected["t.npy"][:600])
    Path("out/t.jsonl.resume.partial").write_bytes(expected["t.jsonl"][:60])
    mark = """{"taken": 1, "failed": 0, "array": 560, "index": 49,
        "stamp": "2a74cb657ead5706", "results": "0"}"""
    head = f"""{{"pixlane_run": 1, "boot": "0", "written": {mark}, "synced": {mark},
        "row": [12, 12, 3, "uint8", "hwc"], "result": null,"""
    rest = r""""overwrites": false, "inputs": 2, "keys": "0016b5c086d85e64",
        "options": {"--seed": "3"},
        "recipe": "{\"pixlane\": 1, \"steps\": [{\"op\": \"decode\"}, {\"op\": \"flip\"}]}"}"""
    Path("out/t.npy.state.partial").write_text(head.ljust(512) + rest)
    assert resume(arguments)["resumed"] == 1
    assert contents("out") == expected


def test_a_later_releases_state_is_left_alone(inputs):
    kill_at(job(), inputs[70])
    edit_state(pixlane_run=2)
    before = contents("out")
    assert "upgrade Pixlane" in command(*job(), "--resume", status=1).stderr
    assert contents("out") == before


@pytest.mark.parametrize("is_finished", [False, True])
@pytest.mark.parametrize("output", OUTPUTS)
def test_another_job_is_refused_and_loses_nothing(inputs, output, is_finished):
    expected = uninterrupted(job(output))
    run(*job(output)) if is_finished else kill_at(job(output), inputs[140])
    before = contents("out")
    lines = Path("list").read_text().splitlines()
    Path("fewer").write_text("\n".join(lines[:-1]))
    Path("swapped").write_text("\n".join([*lines[:-2], lines[-1], lines[-2]]))

    def assert_refused(arguments, message):
        assert message in command(*arguments, "--resume", status=1).stderr
        assert contents("out") == before

    assert_refused(job(output, size=17), 'had {"op": "random_resized_crop", "size": 16')
    assert_refused([*job(output), "--mode=gray"], 'this one has {"op": "decode", "mode": "gray"')
    assert_refused([*job(output), "--seed=1"], "--seed was the default and is now 1")
    assert_refused([*job(output), "--epoch=2"], "--epoch was the default and is now 2")
    assert_refused([*job(output), "--quality=9"], "--quality was the default and is now 9")
    assert_refused([*job(output), "--shard=0/2"], "--shard was the default and is now 0/2")
    assert_refused(job(output, on_error="skip"), "--on-error was mark and is now skip")
    assert_refused(job(output, "@fewer"), "it had 200 inputs and this one has 199")
    assert_refused(job(output, "@swapped"), "other names or another order")
    inputs[5].rename("kept")
    inputs[5].write_bytes(inputs[6].read_bytes())
    assert_refused(job(output), f"has changed since, perhaps {inputs[5]}")
    Path("kept").rename(inputs[5])
    resume(job(output))
    assert contents("out") == expected


@pytest.mark.parametrize("has_attributes", [True, False])
@pytest.mark.parametrize("output", OUTPUTS)
def test_a_finished_run_is_left_as_it_is(output, has_attributes):
    def times():
        return {path: path.stat().st_ctime_ns for path in [Path("out"), *Path("out").rglob("*")]}

    tracer = [] if has_attributes else injecting("setxattr", "error=EOPNOTSUPP")
    first = subprocess.run([*tracer, COMMAND, *job(output), "--json"], capture_output=True)
    before = times()
    again = json.loads(command(*job(output), "--resume", "--json").stdout)
    differs = {"seconds": 0, "errors": [], "resumed": COUNT, "decoded_on_cpu": 0}
    assert (first.returncode, again | {"seconds": 0}) == (1, json.loads(first.stdout) | differs)
    command(*job(output), "--resume", "--overwrite")
    assert times() == before

    last = Path("out", max(contents("out")))
    last.write_text("edited")
    assert "have been changed or removed" in command(*job(output), "--resume", status=1).stderr
    assert last.read_text() == "edited"
    assert resume(job(output), "--overwrite")["resumed"] == 0
    assert last.read_bytes() != b"edited"


@pytest.mark.parametrize("output", OUTPUTS)
def test_two_runs_at_once(inputs, output):
    expected = uninterrupted(job(output))
    with stalled(job(output), inputs[140]):
        before = contents("out")
        for flag in ("--overwrite", "--resume"):
            assert "another run is writing it" in command(*job(output), flag, status=1).stderr
        assert contents("out") == before
    resume(job(output))
    assert contents("out") == expected


def test_shards_and_other_inputs_share_a_folder(inputs):
    expected = uninterrupted(job("out/"))
    parts = [[*job("out/"), f"--shard={i}/2"] for i in range(2)]
    with stalled(parts[0], inputs[90]):
        command("flip", inputs[1], "-o", "out/", "--resume")
        Path("out/001.bmp").unlink()
    kill_at([*parts[1], "--resume"], inputs[190])
    assert all(resume(part)["resumed"] >= 64 for part in parts)
    assert contents("out") == expected


def test_a_bad_input_can_be_mended(inputs):
    arguments = job(on_error="raise")
    for number in BAD:
        assert f"{inputs[number]}: " in command(*arguments, "--resume", status=1).stderr
        inputs[number].write_bytes(inputs[1].read_bytes())
    assert resume(arguments)["resumed"] > 128
    resumed = contents("out")
    shutil.rmtree("out")
    assert resumed == uninterrupted(arguments)


def test_on_error_may_change_until_an_input_has_failed(inputs):
    Path("list").write_text("".join(f"{file}\n" for file in inputs[1:]))
    expected = uninterrupted(job(on_error="skip"))
    assert "--on-error skip --resume would" in run(*job(on_error="raise"), "--resume").stderr
    kill_at([*job(on_error="skip"), "--resume"], inputs[140])
    assert "was skip and is now mark" in run(*job(), "--resume").stderr
    assert resume(job(on_error="skip"))["resumed"] > 64
    assert contents("out") == expected


@pytest.mark.parametrize("output", OUTPUTS)
def test_an_unfinished_run_is_discarded_only_on_request(inputs, output):
    expected = uninterrupted(job(output, size=8))
    kill_at(job(output), inputs[140])
    before = contents("out")
    taken = json.loads(state_file().read_text())["written"]["taken"]
    message = f"has {taken} of 200 inputs; add --resume, or --overwrite to discard it"
    mistyped = [job(source="typo.png")] if output.endswith(".npy") else []
    for arguments in (job(output), job(output, size=8), *mistyped):
        assert message in command(*arguments, status=1).stderr
        assert contents("out") == before
    run(*job(output, size=8), "--overwrite")
    assert contents("out") == expected


def test_a_short_run_that_failed_can_be_run_again(inputs):
    Path("list").write_text("".join(f"{file}\n" for file in inputs[1:]))
    assert "(--on-error skip would go on)" in run(*job(on_error="raise")).stderr
    assert "195 images" in run(*job(on_error="skip")).stdout


def test_another_runs_results_are_not_taken_for_its_own(inputs):
    expected = uninterrupted(job("out/"))
    kill_at(job("out/"), inputs[140])
    run(*job("out/", "./in", size=8), "--overwrite")
    theirs = Path("out/0/001.bmp").read_bytes()
    assert "is not this run's result" in command(*job("out/"), "--resume", status=1).stderr
    assert Path("out/0/001.bmp").read_bytes() == theirs
    assert resume(job("out/"), "--overwrite")["resumed"] < 2
    assert contents("out") == expected


@pytest.mark.parametrize("flags", [[], ["--format=tif", "--memory=64M"], ["--format=npy"]])
def test_a_file_that_another_put_in_the_folder_is_kept(inputs, flags):
    arguments = [*job("out/"), *flags]
    expected = uninterrupted(arguments)
    kill_at(arguments, inputs[140])
    empty, mine = (Path("out", name) for name in sorted(expected)[-2:])
    mine.parent.mkdir(exist_ok=True)
    empty.touch()
    mine.write_text("mine")
    assert f"{mine}: it exists" in command(*arguments, "--resume", status=1).stderr
    assert mine.read_text() == "mine"
    mine.unlink()
    assert resume(arguments)["resumed"] > 140
    assert contents("out") == expected
    assert not list(Path("out").glob("*.partial"))


def test_a_png_that_was_compressed_otherwise_is_the_runs_own(inputs):
    arguments = [*job("out/"), "--format=png"]
    expected = uninterrupted(arguments)
    kill_at(arguments, inputs[140])
    last = Path("out", max(name for name in expected if str(name).endswith(".png")))
    last.parent.mkdir(exist_ok=True)
    file = expected[str(last.relative_to("out"))]

    def store(pixels):
        pxl.write(last, pixels, level=0)
        stored = last.read_bytes()
        last.write_bytes(file[: file.index(b"IDAT") - 4] + stored[stored.index(b"IDAT") - 4 :])

    store(pxl.read(file, "native") ^ 1)
    assert f"{last}: it exists" in command(*arguments, "--resume", status=1).stderr
    store(pxl.read(file, "native"))
    assert resume(arguments)["resumed"] > 140


def test_earlier_failures_are_mentioned():
    run(*job())
    assert "5 inputs had failed; see out/t.jsonl" in command(*job(), "--resume").stderr


@pytest.mark.parametrize("flag", ["--resume", "--shard=0/2"])
@pytest.mark.parametrize("output", OUTPUTS)
def test_a_run_that_may_be_retried_is_synced_before_it_is_finished(output, flag):
    tracer = injecting("/sync", "error=EIO")
    result = subprocess.run([*tracer, COMMAND, *job(output), flag], capture_output=True, text=True)
    assert "Input/output error (once that is mended, --resume would go on)" in result.stderr
    assert resume(job(output), flag)["resumed"] == 0


def test_an_interruption_mentions_resuming_if_it_can(inputs):
    for count, mentions in [(2, False), (40, True)]:
        os.mkfifo(f"{count}.bmp")
        arguments = [COMMAND, "flip", *inputs[1:count], f"{count}.bmp", "-o=t.npy", "--threads=1"]
        with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
            with open(f"{count}.bmp", "wb"):
                time.sleep(0.1)
                process.terminate()
                process.wait(60)
            assert ("--resume" in process.stderr.read()) == mentions


def test_resuming_replaces_only_what_the_first_run_could(inputs):
    kill_at(job(), inputs[140])
    Path("out/t.npy").write_text("mine")
    Path("out/t.npy").chmod(0o400)
    assert "add --overwrite" in command(*job(), "--resume", status=1).stderr
    kill_at([*job(), "--overwrite"], inputs[140])
    assert Path("out/t.npy").read_text() == "mine"
    assert resume(job())["resumed"] > 0
    assert (len(np.load("out/t.npy")), Path("out/t.npy").stat().st_mode & 0o777) == (COUNT, 0o400)


def test_unfinished_files_never_replace_an_input(inputs):
    for name in ("t.npy.resume.partial", "t.npy.state.partial"):
        Path(name).write_bytes(inputs[1].read_bytes())
        assert "never replaced" in command("flip", name, "-o", "t.npy", status=1).stderr
        assert Path(name).read_bytes() == inputs[1].read_bytes()


def test_results_within_the_input_folder_are_not_taken_for_inputs():
    arguments = job("in/out", "in")
    expected = uninterrupted(job("out", "in"))
    Path("in/out").mkdir()
    Path("in/out/2").write_text("A file where a folder is needed ends the run.")
    assert "cannot create the folder" in run(*arguments).stderr
    Path("in/out/2").unlink()
    assert resume(arguments)["resumed"] > 64
    assert resume(arguments)["resumed"] == COUNT
    assert contents("in/out") == expected


def test_what_is_printed_or_single_can_be_retried(inputs):
    for arguments in (["check", "in", "-q"], ["sharpness", "in", "--on-error=skip"]):
        assert run(*arguments, "--resume").stdout == run(*arguments).stdout != ""
    single = ["flip", inputs[1], "-o", "one.png"]
    assert [resume(single)["resumed"] for _ in range(2)] == [0, 1]


def test_a_run_whose_inputs_all_failed_starts_afresh(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"x")
    run = ("flip", "a.jpg", "-o", "out.npy", "--on-error=skip", "--resume")
    command(*run, status=1, cwd=tmp_path)
    assert not list(tmp_path.glob("out*"))
    (tmp_path / "a.jpg").write_bytes(encode(noise((8, 8, 3))))
    command(*run, cwd=tmp_path)
    assert np.load(tmp_path / "out.npy").shape == (1, 8, 8, 3)
