"""pixlane-sim, as its users run it. sim/tests has the clock and the modules."""

import json
import re
import subprocess
from collections import defaultdict
from itertools import pairwise, product
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pixlane as pxl
from support import COMMAND, MEAN, ROOT, STD, assert_same, examples_in, noise, picture

IMAGE = picture(75, 131)
GRAY = pxl.grayscale(IMAGE).reshape(75, 131)
STEPS = {
    "resize": pxl.Resize((41, 50)),
    "enlarge": pxl.Resize((90, 150), "bicubic", compat="opencv"),
    "nearest": pxl.Resize((50, 140), "nearest"),
    "crop": pxl.Crop(3, 5, 30, 41),
    "flip": pxl.Flip(),
    "transpose": pxl.Transpose(),
    "pad": pxl.Pad(16, 3, 20, 40, fill=9),
    "reflect": pxl.Pad(5, 20, 7, 3, "reflect"),
    "grayscale": pxl.Grayscale(),
    "rotate": pxl.Rotate(30),
    "affine": pxl.Affine([[0.9, 0.2, -8], [-0.2, 0.9, 14]], filter="bilinear"),
    "perspective": pxl.Perspective(
        [[1.1, 0.05, -13], [-0.04, 1.2, -6], [-4e-4, 3e-3, 1]], filter="bicubic"
    ),
    "horizon": pxl.Perspective([1, 0, 0, 0, 1, 0, -0.004, -0.02], filter="bicubic"),
    "erase": pxl.Erase(10, 12, 15, 20, 7),
    "brightness": pxl.AdjustBrightness(1.3),
    "contrast": pxl.AdjustContrast(1.3),
    "jitter": pxl.ColorJitter(0.4, 0.4, 0.4),
    "random_crop": pxl.RandomResizedCrop(45),
    "convolution": pxl.Filter2D(np.arange(15).reshape(3, 5) / 100),
    "gaussian": pxl.GaussianBlur(2),
    "box": pxl.BoxBlur(5),
    "normalise": pxl.ToTensor(MEAN, STD),
}
SCHEDULES = list(product(("--buffers=1", "--buffers=2"), ("--direct", "--staged")))
ONE_CORE = ("--set=clusters=1", "--set=cores_per_cluster=1")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pxl.write("in.png", IMAGE)
    pxl.Pipeline([pxl.GaussianBlur(1)]).save("recipe.json")


def simulator(*arguments, status=0):
    result = subprocess.run(
        [COMMAND.with_name("pixlane-sim"), *arguments], capture_output=True, text=True, timeout=300
    )
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def report(*arguments):
    return json.loads(simulator(*arguments, "--json"))


def result_of(*arguments):
    simulator(*arguments, "-o", "out.npy", "--overwrite")
    return np.load("out.npy")


def check_steps(steps, *options, file="in.png", seed=0):
    pipe = pxl.Pipeline(steps, seed=seed)
    pipe.save("recipe.json")
    assert_same(result_of("recipe.json", file, f"--seed={seed}", *options), pipe(file, index=0))


@pytest.mark.parametrize("name", STEPS)
def test_each_schedule_gives_pixlanes_bytes(name):
    for schedule in SCHEDULES:
        check_steps([STEPS[name]], "--tile=7x17", "--set=clusters=2", *schedule)


@pytest.mark.parametrize("preset", ["imagenet-eval", "imagenet-train"])
def test_presets(preset):
    pxl.write("in.jpg", picture(300, 400))
    expected = pxl.Pipeline.preset(preset, seed=0)("in.jpg", index=0)
    assert_same(result_of(preset, "in.jpg", "--sweep"), expected)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from(list(STEPS)[:-1]), min_size=2, max_size=4, unique=True),
    st.tuples(st.integers(3, 40), st.integers(3, 90)),
    st.sampled_from(SCHEDULES),
    st.integers(0, 9),
)
def test_chains(names, tile, schedule, seed):
    steps = [STEPS[name] for name in names] + [pxl.ToTensor()] * (seed % 2)
    check_steps(steps, f"--tile={tile[0]}x{tile[1]}", *schedule, seed=seed)


@pytest.mark.parametrize(("channels", "dtype"), [(4, np.uint8), (1, np.uint16), (3, np.float32)])
def test_other_pictures(channels, dtype):
    np.save("in.npy", noise((40, 50, channels), dtype))
    steps = [pxl.Decode("native"), pxl.Rotate(20, "bilinear"), pxl.Resize(30), pxl.BoxBlur(21)]
    check_steps(steps, "--tile=9x11", file="in.npy")


@pytest.mark.parametrize("step", [pxl.Median(3), pxl.Clahe(), pxl.Halftone(), pxl.Sharpness()])
def test_a_step_with_no_model_is_named(step):
    pxl.Pipeline([step]).save("recipe.json")
    name = type(step).__name__.lower()
    assert f"no model of {name}" in simulator("recipe.json", "in.png", status=2)


def lanes_of(trace):
    events = json.loads(Path(trace).read_text())["traceEvents"]
    names = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    lanes = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            lanes[names[event["tid"]]].append(event)
    return lanes


@pytest.mark.parametrize("rate", [4, 32, 4096])
def test_a_recipes_cycles_equal_the_closed_forms(rate):
    np.save("in.npy", noise((80, 256, 3)))
    pxl.Pipeline([pxl.Grayscale()]).save("recipe.json")
    job = ["recipe.json", "in.npy", "--tile=16x256", f"--set=vector.bytes_per_cycle={rate}"]
    single = report(*job, *ONE_CORE, "--buffers=1")["cycles"]
    # One instruction converts three channels, three weigh them, and one converts the gray.
    compute = 5 * 20 + (3 + 3 + 1) * 16 * 256 * 4 // rate
    n, load, store = 5, 400 + 16 * 768 // 128, 400 + 16 * 256 // 128
    assert single == n * (load + compute + store)
    assert report(*job, *ONE_CORE)["cycles"] == (
        load
        + max(load, compute)
        + (n - 2) * max(load + store, compute)
        + max(compute, store)
        + store
    )


@pytest.mark.parametrize(("way", "cause"), [("--direct", "dram"), ("--staged", "barrier")])
def test_the_report_agrees_with_the_trace(way, cause):
    found = report("recipe.json", "in.png", way, "--trace=run.json")
    lanes = lanes_of("run.json")
    for spans in lanes.values():
        assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in pairwise(spans))
    assert max(spans[-1]["ts"] + spans[-1]["dur"] for spans in lanes.values()) == found["cycles"]
    work = [span["dur"] for name in lanes if name.endswith("vector") for span in lanes[name]]
    (only,) = found["passes"]
    assert len(work) == only["tiles"]
    assert only["engines"]["busy"] == pytest.approx(sum(work) / 32 / found["cycles"])
    assert sum(only["engines"].values()) == pytest.approx(1)
    assert only["engines"][cause] > 0.2
    assert 0 < only["dram_use"] < 1
    assert f"stalled on {cause}" in simulator("recipe.json", "in.png", way)


@pytest.mark.parametrize("job", [("recipe.json", "in.png"), ("--program=h264", "in.png")])
def test_a_sweep_runs_its_best_trial_and_trials_are_true(job):
    (found,) = report(*job, "--sweep")["passes"]
    trials = found["trials"]
    assert found["cycles"] == min(trial["cycles"] for trial in trials) <= report(*job)["cycles"]
    assert {trial["buffers"] for trial in trials} == {1, 2}
    for trial in trials[:: len(trials) // 5]:
        tile = "--tile={}x{}".format(*trial["tile"])
        way = "--staged" if trial["staged"] else "--direct"
        assert report(*job, tile, f"--buffers={trial['buffers']}", way)["cycles"] == trial["cycles"]


def test_an_overflow_names_the_memory_and_the_cycle():
    job = ["recipe.json", "in.png", "--set=core_memory.bytes=4096", "-o", "out.npy"]
    message = simulator(*job, "--tile=32x32", "--buffers=1", status=1)
    assert re.search(r"cluster\d\.core\d\.memory, cycle \d+: overflow", message)
    message = simulator(*job, "--set=cluster_memory.bytes=99", "--staged", status=1)
    assert re.search(r"cluster\d\.memory, cycle 0: overflow", message)
    assert not Path("out.npy").exists()
    assert "equal Pixlane's" in simulator(*job)


def test_what_is_hard_to_fit_runs_by_default():
    np.save("in.npy", noise((300, 400, 3)))
    horizon = pxl.Perspective([1, 0, 0, 0, 1, 0, 0, -0.005])
    check_steps([horizon], "--set=core_memory.bytes=60000", file="in.npy")
    check_steps([pxl.Resize((4, 4))], "--set=core_memory.bytes=100000", file="in.npy")
    message = simulator("recipe.json", "in.npy", "--set=core_memory.bytes=9000", status=1)
    assert "resize: no tile fits, not even 1x1" in message


def test_a_core_with_no_tile_is_not_stalled():
    job = ["recipe.json", "in.png", "--tile=75x131", "--staged", "--set=clusters=1"]
    assert report(*job)["passes"][0]["engines"]["no tile"] > 0.75


def test_the_manuals_tables_are_current():
    page = (ROOT / "docs/simulator.md").read_text()
    np.save("in.npy", np.zeros((1080, 1920, 3), np.uint8))
    pxl.Pipeline([pxl.AdjustBrightness(1.3)]).save("recipe.json")
    for row, job in (("brightness", "recipe.json"), ("`h264`", "--program=h264")):
        cycles = report(job, "in.npy", "--sweep")["cycles"]
        assert re.search(rf"^\| {row} .* {cycles:,} \|", page, re.MULTILINE)


def cells_of(image, side):
    rows, columns = (length // side for length in image.shape)
    kept = image[: rows * side, : columns * side].astype(np.int32)
    return kept.reshape(rows, side, columns, side).swapaxes(1, 2)


@pytest.mark.parametrize("links", ["mesh", "bus", "crossbar"])
@pytest.mark.parametrize("control", ["shared", "element"])
def test_array_programs(links, control):
    def run(name, *pictures):
        changes = (f"--set=array.links={links}", f"--set=array.control={control}")
        return result_of("--program", name, *pictures, *changes)

    assert_same(run("gray", "in.png").reshape(GRAY.shape), GRAY)
    assert_same(run("conv3x3", "in.png").reshape(GRAY.shape), cv2.GaussianBlur(GRAY, (3, 3), 0))
    other = noise(GRAY.shape)
    pxl.write("other.png", other)
    differences = np.abs(cells_of(GRAY, 8) - cells_of(other, 8))
    assert_same(run("sad", "in.png", "other.png"), differences.sum((2, 3), np.int32))
    basis = np.int32([[1, 1, 1, 1], [2, 1, -1, -2], [1, -1, -1, 1], [1, -2, 2, -1]])
    assert_same(cells_of(run("h264", "in.png"), 4), basis @ cells_of(GRAY, 4) @ basis.T)


def test_links_control_and_contexts_change_the_count():
    def cycles(change):
        return report("--program=h264", "in.png", f"--set=array.{change}")["cycles"]

    assert cycles("links=crossbar") < cycles("links=mesh") < cycles("links=bus")
    assert cycles("control=element") < cycles("control=shared")
    assert cycles("contexts=32") < cycles("contexts=4")


def test_a_planted_bus_conflict():
    program = "cell 4\nload r0, 0\n{} r1, r0, 0, ^3\nstore r1\n"
    job = ["--program=mirror.txt", "in.png"]
    Path("mirror.txt").write_text(program.format("get"))
    expected = cells_of(GRAY, 4)[..., ::-1]
    assert_same(cells_of(result_of(*job), 4), expected)
    Path("mirror.txt").write_text(program.format("snatch"))
    assert_same(cells_of(result_of(*job, "--set=array.links=crossbar"), 4), expected)
    message = simulator(*job, status=1)
    assert re.search(r"cluster0\.core0\.array, cycle \d+: bus conflict in line 3", message)


def test_wrong_bytes_are_not_written():
    text = (ROOT / "sim/programs/gray.txt").read_text()
    Path("wrong.txt").write_text(text.replace("32768", "0"))
    message = simulator("--program=wrong.txt", "in.png", "-o", "out.npy", status=1)
    assert "differs from Pixlane's" in message
    assert not Path("out.npy").exists()


def test_the_manuals_program_as_notepad_saves_it():
    (text,) = examples_in("docs/simulator.md", "text")
    Path("edges.txt").write_text(text, "utf-8-sig", newline="\r\n")
    wider = np.pad(GRAY, ((0, 0), (0, 1)), "reflect").astype(int)
    assert_same(result_of("--program=edges.txt", "in.png"), np.uint8(np.abs(np.diff(wider))))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("lod r0, 0", "line 2: unknown instruction"),
        ("add r0, r1", "line 2: add takes 3 operands, not 2"),
        ("set r8, 1", "line 2: there is no r8"),
        ("set r1, 1 | set r2, 2", "line 2: two instructions are for the same element"),
        ("get r0, r0, 0, 1", "line 3: what it stores comes from beyond the halo"),
        ("halo 1", "line 2: halo must come before"),
    ],
)
def test_a_wrong_program_names_its_line(line, message):
    Path("wrong.txt").write_text(f"load r0, 0\n{line}\nstore r0\n")
    assert message in simulator("--program=wrong.txt", "in.png", status=2)


def test_each_result_is_stored_once():
    for text, message in (
        ("cell 2\nstore r0 @ x=0", "only 2 of a cell's 4 elements"),
        ("cell 2\noutput uint8 per cell\nstore r0", "line 3: 4 elements store"),
    ):
        Path("wrong.txt").write_text(text)
        assert message in simulator("--program=wrong.txt", "in.png", status=2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"clusters": 8', '"clusters": 0', "clusters is 0; it must be a whole number from 1 to 64"),
        ('"clusters": 8', '"clusters": "8"', 'clusters is "8"'),
        ('"clusters": 8', '"clusters": 8, "clusters": 4', "is given twice"),
        ('"burst_bytes": 64,', "", "dram.burst_bytes is missing"),
        ('"burst_bytes": 64', '"burst_bytes": 6.5', "dram.burst_bytes is 6.5"),
        ("startup_cycles", "startup_cycle", "vector.startup_cycles"),
        ('"clusters": 8,', '"clusters": 8', "not valid JSON"),
    ],
)
def test_a_wrong_machine_names_its_field(old, new, message):
    text = (ROOT / "sim/machines/mlu370.json").read_text()
    Path("chip.json").write_text(text.replace(old, new))
    found = simulator("recipe.json", "in.png", "--machine=chip.json", status=2)
    assert "chip.json: " in found
    assert message in found


def test_nothing_is_lost():
    before = Path("in.png").read_bytes()
    job = ["recipe.json", "in.png"]
    assert "inputs are never replaced" in simulator(*job, "-o", "in.png", "--overwrite", status=1)
    assert "never replaced" in simulator(*job, "--trace=recipe.json", "--overwrite", status=1)
    assert "float32" in simulator("imagenet-eval", "in.png", "-o", "new/t.png", status=2)
    assert not Path("new").exists()
    Path("run.json").write_text("mine")
    assert "--overwrite" in simulator(*job, "--trace=run.json", status=1)
    assert (Path("in.png").read_bytes(), Path("run.json").read_text()) == (before, "mine")
