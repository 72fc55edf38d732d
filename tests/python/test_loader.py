"""The loader's orders, epochs, states, errors, cache and threads."""

import gc
import itertools
import json
import os
import threading
from collections import Counter

import numpy as np
import pytest

import pixlane as pxl
from support import assert_same, encode, noise, picture, python

STEPS = [pxl.RandomResizedCrop(12), pxl.RandomHorizontalFlip(), pxl.ToTensor()]
PIPE = pxl.Pipeline(STEPS, seed=5)
# What the first release gave for those files in epoch 7, and saved after four of them.
ORDER = [9, 2, 3, 1, 4, 8, 0, 5, 6, 7]
STATE = {
    "pixlane_loader": 1,
    "epoch": 7,
    "position": 4,
    "samples": 10,
    "fingerprint": "00c6bd6ab3cf0c30",
    "seed": "5",
    "shuffle": True,
    "world_size": 1,
}


@pytest.fixture
def files(tmp_path):
    """Ten files in three class folders, in the loader's order."""
    paths = [tmp_path / "abc"[i // 4] / f"{i}.{'png' if i % 3 else 'jpg'}" for i in range(10)]
    for seed, path in enumerate(paths):
        path.parent.mkdir(exist_ok=True)
        pxl.write(path, picture(40 + seed, 50, seed))
    return paths


def indices(batches):
    return [int(index) for batch in batches for index in batch.indices]


def contents(batches):
    return [(batch.keys, batch.labels.tolist(), batch.images.tobytes()) for batch in batches]


@pytest.mark.parametrize("prefetch", [0, 1, 3])
def test_batches_are_the_pipelines_for_each_index_and_epoch(
    files, tmp_path, prefetch, device_or_cpu
):
    pipe = pxl.Pipeline(STEPS, seed=5, device=device_or_cpu)
    loader = pxl.Loader(tmp_path, pipe, 4, shuffle=True, prefetch=prefetch)
    epochs = [list(loader) for _ in range(3)]  # All are held while later ones are made.
    assert len(loader) == 3
    assert len({tuple(indices(batches)) for batches in epochs}) == 3
    for epoch, batches in enumerate(epochs):
        assert [len(batch) for batch in batches] == [4, 4, 2]
        assert sorted(indices(batches)) == list(range(10))
        for batch in batches:
            expected = PIPE.batch(
                [files[i] for i in batch.indices], indices=batch.indices, epoch=epoch
            )
            assert_same(pxl.to_numpy(batch.images), expected.images)
            assert_same(batch.transforms, expected.transforms)
            assert_same(batch.labels, batch.indices // 4)
            assert batch.keys == expected.keys


def test_orders_stay_the_same_across_releases(files):
    loader = pxl.Loader(files, PIPE, shuffle=True)
    loader.set_epoch(7)
    assert indices(loader) == ORDER


def test_every_order_is_about_as_likely(files):
    loader = pxl.Loader(files[:3], PIPE, shuffle=True, prefetch=0, cache_bytes=10**6)
    seen = Counter(tuple(indices(loader)) for _ in range(1200))
    assert len(seen) == 6
    assert 160 < min(seen.values()) <= max(seen.values()) < 240


@pytest.mark.parametrize("shuffle", [False, True])
def test_ranks_share_the_samples(files, shuffle):
    def shares(world_size, **options):
        loaders = [
            pxl.Loader(files, PIPE, 2, shuffle, rank=rank, world_size=world_size, **options)
            for rank in range(world_size)
        ]
        batches = [list(loader) for loader in loaders]
        assert list(map(len, loaders)) == list(map(len, batches))
        return list(map(indices, batches))

    assert list(map(len, shares(4))) == [3, 3, 2, 2]
    assert list(map(len, shares(4, drop_last=True))) == [2, 2, 2, 2]
    assert list(map(len, shares(4, pad_shards=True))) == [3, 3, 3, 3]
    assert list(map(len, shares(23, pad_shards=True))) == [1] * 23
    for world_size in (4, 23):
        assert sorted(index for share in shares(world_size) for index in share) == list(range(10))
    assert {index for share in shares(4, pad_shards=True) for index in share} == set(range(10))


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("world_size", [2, 3])
@pytest.mark.parametrize("batch_size", [1, 2, 5, 16])
def test_ranks_have_equal_numbers_of_batches(files, batch_size, world_size, drop_last):
    for count in range(1, 35):
        options = {"world_size": world_size, "drop_last": drop_last, "prefetch": count % 2}
        loaders = [
            pxl.Loader(files[:1] * count, PIPE, batch_size, True, rank=rank, **options)
            for rank in range(world_size)
        ]
        ranks = [list(loader) for loader in loaders]
        lengths = list(map(len, ranks))
        batches = [batch for rank in ranks for batch in rank]
        assert lengths == list(map(len, loaders))
        assert all(0 < len(batch) <= batch_size for batch in batches)
        if drop_last:
            assert {len(batch) for batch in batches} <= {batch_size}
            assert set(lengths) == {count // world_size // batch_size}
        else:
            assert sorted(indices(batches)) == list(range(count))
            assert len(set(lengths)) == 1 or max(lengths) > count // world_size


@pytest.mark.parametrize(("before", "after"), [(4, 4), (4, 1), (2, 3), (1, 4)])
def test_a_sample_that_is_held_back_comes_once_after_resuming(files, before, after):
    def make(rank, batch_size):
        return pxl.Loader(files[:9], PIPE, batch_size, rank=rank, world_size=2)

    loaders = [make(rank, before) for rank in (0, 1)]
    seen = [batch for loader in loaders for batch in itertools.islice(loader, 4 // before)]
    assert loaders[0].state_dict() == loaders[1].state_dict()
    for rank in (0, 1):
        resumed = make(rank, after)
        resumed.load_state_dict(loaders[0].state_dict())
        seen += resumed
    assert sorted(indices(seen)) == list(range(9))


def test_each_loader_draws_a_seed_that_was_not_given(files, tmp_path):
    pipe = pxl.Pipeline(STEPS)
    seed = pipe.seed
    assert len({tuple(indices(pxl.Loader(files, pipe, shuffle=True))) for _ in range(4)}) > 1
    assert contents(pxl.Loader(tmp_path, pipe)) != contents(pxl.Loader(tmp_path, pipe))
    assert pipe.seed == seed


@pytest.mark.parametrize("seed", [None, 0])
def test_a_loader_with_no_seed_takes_that_of_a_state(files, tmp_path, seed):
    first = pxl.Loader(tmp_path, pxl.Pipeline(STEPS, seed=seed), 3, True)
    resumed = pxl.Loader(tmp_path, pxl.Pipeline(STEPS), 3, True)
    next(iter(resumed))
    loop = iter(first)
    next(loop)
    resumed.load_state_dict(first.state_dict())
    assert contents(resumed) == contents(loop)
    assert contents(resumed) == contents(first)


def test_ranks_with_no_seed_agree_on_the_order(files):
    ranks = [
        pxl.Loader(files, pxl.Pipeline(STEPS), shuffle=True, rank=rank, world_size=3)
        for rank in range(3)
    ]
    assert len({loader.state_dict()["seed"] for loader in ranks}) == 1
    assert sorted(index for loader in ranks for index in indices(loader)) == list(range(10))


@pytest.mark.parametrize("taken", [0, 1, 3])
@pytest.mark.parametrize("sets_epoch", [False, True])
def test_a_resumed_loader_gives_the_identical_remainder(files, tmp_path, taken, sets_epoch):
    def make():
        return pxl.Loader(tmp_path, PIPE, 2, True, rank=1, world_size=2)

    first, resumed = make(), make()
    first.set_epoch(4)
    loop = iter(first)
    for _ in range(taken):
        next(loop)
    resumed.load_state_dict(json.loads(json.dumps(first.state_dict())))
    if sets_epoch:
        resumed.set_epoch(4)
    remainder = contents(loop)
    assert len(remainder) == 3 - taken
    assert contents(resumed) == remainder
    assert first.state_dict() == resumed.state_dict()
    assert (first.epoch, contents(first)) == (5, contents(resumed))


def test_a_state_of_version_1_loads_after_the_files_have_moved(files, tmp_path_factory, tmp_path):
    moved = tmp_path.rename(tmp_path_factory.mktemp("elsewhere") / "moved")
    loader = pxl.Loader(moved, PIPE, 3, True)
    loader.load_state_dict(STATE)
    assert indices(loader) == ORDER[4:]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": "6"}, 'seed = "6", but this loader has "5"'),
        ({"shuffle": True}, "shuffle = true"),
        ({"samples": 9}, "samples = 9"),
        ({"world_size": 2, "position": 1}, "world_size = 2"),
        ({"fingerprint": "0"}, "other files or labels"),
        ({"position": -1}, "position is missing or damaged"),
        ({"pixlane_loader": 2}, "upgrade Pixlane"),
        ({"epoch": object()}, "not a Pixlane loader's"),
    ],
)
def test_a_state_of_something_else_is_refused(files, change, message):
    loader = pxl.Loader(files, PIPE)
    with pytest.raises(pxl.InvalidArgument, match=message):
        loader.load_state_dict(loader.state_dict() | change)


def test_a_loop_that_is_left_ends_its_epoch(files):
    loader = pxl.Loader(files, PIPE, 2)
    old = iter(loader)
    next(old), next(old)
    assert (indices(loader), loader.epoch) == (list(range(10)), 2)
    with pytest.raises(pxl.InvalidArgument, match="moved on by another loop"):
        next(old)


def test_a_look_at_one_batch_changes_nothing(files):
    loader = pxl.Loader(files, PIPE, 2, True)
    loader.load_state_dict(loader.state_dict() | {"epoch": 7, "position": 4})
    iter(loader)
    next(iter(loader))
    assert indices(loader) == ORDER[4:]


def test_any_ranks_state_serves_all_and_a_finished_epoch_any_world(files):
    short = pxl.Loader(files, PIPE, 4, rank=3, world_size=4)
    next(iter(short))
    for world_size in (4, 1):
        other = pxl.Loader(files, PIPE, 4, world_size=world_size)
        other.load_state_dict(short.state_dict())
        assert (list(other), other.epoch) == ([], 1)


@pytest.mark.parametrize("cache_bytes", [0, 10**6])
def test_bad_files_keep_labels_aligned(files, tmp_path, cache_bytes):
    files[3].write_bytes(b"")
    files[4].write_bytes(files[4].read_bytes()[:900])

    def second_batch(on_error):
        return list(pxl.Loader(tmp_path, PIPE, 3, on_error=on_error, cache_bytes=cache_bytes))[1]

    marked, skipped = second_batch("mark"), second_batch("skip")
    assert (marked.ok.tolist(), marked.labels.tolist()) == ([False, False, True], [0, 1, 1])
    assert not marked.images[:2].any()
    assert_same(skipped.images, marked.images[2:])
    assert (skipped.labels.tolist(), skipped.keys) == ([1], [str(files[5])])
    for batch in (marked, skipped):
        assert [(i, key) for i, key, _ in batch.errors] == [(i, str(files[i])) for i in (3, 4)]
        assert all(str(error).startswith(key) for _, key, error in batch.errors)


def test_an_error_comes_in_its_turn_and_the_state_is_before_it(files):
    good = files[5].read_bytes()
    files[5].write_bytes(b"<html>")
    loader = pxl.Loader(files, PIPE, 2)
    loop = iter(loader)
    assert indices([next(loop), next(loop)]) == [0, 1, 2, 3]
    with pytest.raises(pxl.DecodeError, match=r"5\.png"):
        next(loop)
    files[5].write_bytes(good)
    loader.load_state_dict(loader.state_dict())
    assert indices(loader) == list(range(4, 10))


@pytest.mark.parametrize("mode", ["rgb", "gray", "rgba", "native"])
def test_the_cache_changes_no_byte_and_spares_the_files(files, tmp_path, mode):
    files[1].write_bytes(encode(noise((30, 20), np.uint16), "PNG"))
    files[2].write_bytes(encode(noise((30, 20, 4)), "PNG"))
    pipe = pxl.Pipeline([pxl.Decode(mode), *STEPS], seed=0)

    def epoch_of(loader):
        return [
            (batch.keys, batch.images.tobytes(), batch.transforms.tobytes()) for batch in loader
        ]

    plain, cached = (pxl.Loader(tmp_path, pipe, 1, True, cache_bytes=size) for size in (0, 1e6))
    expected = [epoch_of(plain) for _ in range(3)]
    assert epoch_of(cached) == expected[0]
    for file in files:
        file.unlink()
    assert [epoch_of(cached), epoch_of(cached)] == expected[1:]


def test_the_cache_keeps_to_its_budget(files):
    loader = pxl.Loader(files, PIPE, 1, on_error="mark", cache_bytes=20_000)
    assert all(batch.ok for batch in loader)
    for file in files:
        file.unlink()
    assert [bool(batch.ok) for batch in loader] == [True] * 3 + [False] * 7  # 6 kB each.


def test_exactly_prefetch_batches_are_made_ahead(tmp_path):
    pipes = [tmp_path / f"{number}.png" for number in range(4)]
    for pipe in pipes:
        os.mkfifo(pipe)
    fed = []

    def feed():
        for pipe in pipes:
            pipe.write_bytes(encode(picture(8, 8), "PNG"))  # This waits for a reader.
            fed.append(pipe)

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    loop = iter(pxl.Loader(pipes, PIPE, 1, prefetch=2))
    next(loop)
    for _ in range(3000):
        if len(fed) < 3:
            feeder.join(0.01)
    feeder.join(0.1)
    ahead = len(fed) - 1
    assert (len(list(loop)), ahead) == (3, 2)


def test_a_dropped_loader_leaves_no_thread(files):
    list(pxl.Loader(files, PIPE, 4))  # This starts the pool's.
    before = len(os.listdir("/proc/self/task"))
    for _ in range(20):
        next(iter(pxl.Loader(files, PIPE, 1)))
    gc.collect()
    assert len(os.listdir("/proc/self/task")) <= before + 1  # A joined thread may linger briefly.


def test_a_forked_child_goes_on_and_both_exit_in_mid_epoch(files, tmp_path):
    code = """
import os, sys, pixlane as pxl
pipe = pxl.Pipeline.preset("imagenet-train", seed=0)
loader = pxl.Loader([sys.argv[1]] * 300, pipe, 50, cache_bytes=10**6)
loop = iter(loader)
next(loop)
child = os.fork()
total = next(loop).images.sum()
if child:
    assert os.waitpid(child, 0)[1] == 0
print(total)
"""
    result = python(code, tmp_path)
    assert result.returncode == 0, result.stderr
    child, parent = result.stdout.split()
    assert child == parent


def test_a_signal_handler_can_save_the_state_and_stop_a_wait(files):
    code = """
import signal, sys, pixlane as pxl
pipe = pxl.Pipeline([pxl.Resize(3000, "lanczos"), pxl.AdjustContrast(2), pxl.Resize((2, 2))])
loader = pxl.Loader([sys.argv[1]] * 100_000, pipe, 100_000)
signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"stopped at {loader.state_dict()['position']}"))
signal.setitimer(signal.ITIMER_REAL, 0.3)
next(iter(loader))
"""
    assert python(code, files[0]).stderr == "stopped at 0\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch_size is 0"),
        ({"rank": 2, "world_size": 2}, "rank is 2; it must be from 0 to 1"),
        ({"cache_bytes": "8G"}, "cache_bytes is '8G'"),
        ({"on_error": "ignore"}, "on_error is 'ignore'"),
        ({"pipeline": STEPS}, "pipeline is of type list"),
        ({"distributed": True, "rank": 0}, "but not both"),
        ({"classes": "cat"}, "classes must be a list of names"),
        ({"source": []}, "has no images"),
        ({"source": 5}, "source is of type int"),
        ({"source": [("a.jpg", 1), "b.jpg"]}, "item 1 of source"),
        ({"source": [("a.jpg", 0.5)]}, "a label is 0.5"),
    ],
)
def test_mistakes_are_named(files, options, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        pxl.Loader(**{"source": files, "pipeline": PIPE} | options)


def test_the_interpreter_exits_while_a_daemon_thread_feeds_a_device(files, device):
    code = """
import sys, threading, pixlane as pxl
pipe = pxl.Pipeline([pxl.Resize((600, 600)), pxl.ToTensor()], device=sys.argv[2])
started = threading.Event()
def feed():
    for batch in pxl.Loader([sys.argv[1]] * 100_000, pipe, 8):
        started.set()
threading.Thread(target=feed, daemon=True).start()
assert started.wait(600)
"""
    result = python(code, files[0], device)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_daemon_thread_that_asks_while_the_exit_stops_the_loader_ends_quietly(files):
    code = """
import atexit, sys, threading, time, pixlane as pxl
atexit.register(lambda: thread.join())  # Handlers run in reverse.
slow = pxl.Pipeline([pxl.Resize((2000, 2000)), pxl.Median(31)], threads=1)
loader = pxl.Loader([sys.argv[1]] * 3, slow, 1)
batches, exiting = iter(loader), threading.Event()
next(batches)
time.sleep(0.02)  # The next batch is then under way.
thread = threading.Thread(target=lambda: exiting.wait() and next(batches), daemon=True)
thread.start()
atexit.register(exiting.set)
sys.setswitchinterval(100)  # The thread then wakes when the loader begins to stop.
"""
    result = python(code, files[0])
    assert (result.returncode, result.stderr) == (0, "")


def test_the_cache_keeps_the_white_of_a_file_of_twelve_bits(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 8 2 4095\n" + bytes(32))
    pipe = pxl.Pipeline([pxl.Decode("native"), pxl.PrintSize(20, "A5", margin="1cm")])
    loader = pxl.Loader(tmp_path, pipe, cache_bytes=1e8)
    for _ in range(2):
        (batch,) = loader
        assert batch.images.max() == 4095
