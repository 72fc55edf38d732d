"""Threads, forks, signals and the environment. Most of these need a process of their own."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import pixlane as pxl
from support import assert_same, encode, picture, python

PRELUDE = """
import hashlib, os, signal, sys, threading, time
import numpy as np
import pixlane as pxl
image = np.random.default_rng(0).integers(0, 256, (900, 1200, 3), np.uint8)
def digest(array): return hashlib.sha256(array).hexdigest()
"""


def output(code, **environment):
    result = python(PRELUDE + code, **environment)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


def test_a_forked_child_gives_the_same_bytes_and_its_own_draws():
    lines = output(
        """
pxl.set_threads(3)
pipe = pxl.Pipeline.preset("imagenet-train", threads=3, seed=0)
def report():
    fixed = pipe.batch([image] * 4, indices=range(4)).images
    print(pxl.get_threads(), digest(pxl.resize(image, 700)) + digest(fixed),
          digest(pipe.batch([image] * 4).images), flush=True)
report()
for _ in range(2):
    if os.fork() == 0:
        report()
        os._exit(0)
    os.wait()
report()
""",
        PYTHONWARNINGS="ignore",
    )
    assert lines[0::3] == ["3", "1", "1", "3"]
    assert len(set(lines[1::3])) == 1
    assert len(set(lines[2::3])) == 4


def test_every_instruction_set_and_thread_count_gives_the_same_bytes():
    code = """
steps = [pxl.Resize(500, "bicubic"), pxl.Flip(), pxl.CenterCrop(448), pxl.ToTensor(0.5, 0.3)]
print(pxl.instruction_set(), pxl.get_threads(), digest(pxl.Pipeline(steps)(image)))
"""
    names = ["reference", "portable", "sse4", "avx2", "avx512", "avx512vbmi"]
    runs = [
        output(code, PIXLANE_CPU=name, PIXLANE_THREADS=str(i + 1)) for i, name in enumerate(names)
    ]
    assert [run[1] for run in runs] == ["1", "2", "3", "4", "5", "6"]
    assert runs[0][0] == "reference"
    assert runs[1][0] in ("portable", "reference")
    assert len({run[2] for run in runs}) == 1


@pytest.mark.parametrize(("name", "value"), [("PIXLANE_CPU", "avx9"), ("PIXLANE_THREADS", "many")])
def test_a_bad_variable_is_named(name, value):
    result = python(PRELUDE + "pxl.Pipeline([]).batch([image], 'skip')", **{name: value})
    assert f"InvalidArgument: {name} is '{value}'" in result.stderr


def test_the_default_thread_count_follows_affinity():
    code = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); print(pxl.get_threads())"
    assert output(code, PIXLANE_THREADS="") == ["1"]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("work", ["pipe.batch([image] * 200_000)", "pipe(endless)"])
def test_ctrl_c_stops_work_that_would_take_minutes(work, threads):
    lines = output(f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
endless = np.broadcast_to(image[:1, :1], (1_000_000, 1_000_000, 3))
pipe = pxl.Pipeline([pxl.Resize((2, 2), "lanczos")], threads={threads})
threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {work}
except KeyboardInterrupt:
    print("stopped", *pipe(image).shape)
""")
    assert lines == ["stopped", "2", "2", "3"]


def test_the_gil_is_released(tmp_path):
    """The read can finish only if this thread runs while it waits."""
    image, results = picture(), []
    os.mkfifo(tmp_path / "pipe")
    reader = threading.Thread(target=lambda: results.append(pxl.read(tmp_path / "pipe")))
    reader.start()
    (tmp_path / "pipe").write_bytes(encode(image, "PNG"))
    reader.join()
    assert_same(results[0], image)


def test_many_threads_may_call_one_pipeline():
    pipe = pxl.Pipeline.preset("imagenet-train", threads=2, seed=0)
    sources = [encode(picture(seed=seed)) for seed in range(6)]

    def run(epoch):
        return pipe.batch(sources, indices=range(6), epoch=epoch % 2).images

    with ThreadPoolExecutor(6) as pool:
        for epoch, images in enumerate(pool.map(run, range(40))):
            assert_same(images, run(epoch))


def test_daemon_threads_do_not_spoil_the_exit():
    assert output("""
def work():
    while True: pxl.resize(image, 100)
for _ in range(3): threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
print("done")
""") == ["done"]


def test_numpy_is_the_only_import():
    assert output("print(*{'PIL', 'cv2', 'ray', 'sklearn', 'torch'} & set(sys.modules))") == []
