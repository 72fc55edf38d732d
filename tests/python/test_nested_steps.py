"""Steps that hold steps, views, and functions as steps."""

import collections
import gc
import pickle
import threading
import time
import weakref
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import pixlane as pxl
from support import assert_same, command, encode, picture

IMAGE = picture(60, 80)
DOT = np.zeros((1, 1), np.uint8)
JPEG = encode(picture(120, 160))


def marks(steps, count=3000):
    """Return how often each history comes up, where `mark(n)` adds n columns and then a row."""
    results = pxl.Pipeline(steps, seed=0).batch([DOT] * count).images
    return collections.Counter(tuple(result[0, 1:]) for result in results)


def mark(number):
    return pxl.Pad(0, 0, 0, 1, fill=number)


def assert_shares(counts, shares):
    assert set(counts) == set(shares)
    total = sum(counts.values()) / sum(shares.values())
    assert (
        stats.chisquare([counts[k] for k in shares], [total * s for s in shares.values()]).pvalue
        > 1e-3
    )


def test_holders_have_their_distributions():
    three = [mark(1), mark(2), mark(3)]
    assert_shares(marks([pxl.RandomApply(three[:2], 0.3)]), {(): 7, (1, 2): 3})
    assert_shares(marks([pxl.RandomChoice(three, [1, 0, 3])]), {(1,): 1, (3,): 3})
    assert_shares(marks([pxl.RandomChoice([three[:2], three[2]])]), {(1, 2): 1, (3,): 1})
    orders = [(1, 2, 3), (1, 3, 2), (2, 1, 3), (2, 3, 1), (3, 1, 2), (3, 2, 1)]
    assert_shares(marks([pxl.RandomOrder(three)]), dict.fromkeys(orders, 1))
    twice = pxl.RandomChoice(three, [1, 2, 3], count=2, replace=False)
    assert_shares(marks([twice]), {(a, b): a * b / (6 - a) for a, b, _ in orders})


def test_a_step_that_runs_twice_draws_twice():
    coin = pxl.RandomChoice([mark(1), mark(2)])
    fair = {(a, b): 1 for a in (1, 2) for b in (1, 2)}
    for steps in ([pxl.RandomChoice([coin], count=2)], [pxl.RandomOrder([coin, coin])]):
        assert_shares(marks(steps), fair)
    assert_shares(marks([pxl.RandomApply([coin], 1), coin]), fair)


def test_a_skipped_step_shifts_no_later_draw():
    def crops(first):
        steps = [first, pxl.RandomCrop(8), pxl.RandomApply([pxl.RandomCrop(4)], 1)]
        return pxl.Pipeline(steps, seed=3).batch([IMAGE] * 20).transforms

    idle = pxl.RandomApply([pxl.ColorJitter(), pxl.ColorJitter()], 0.5)
    for other in (replace(idle, p=0), replace(idle, p=1), pxl.ColorJitter()):
        assert_same(crops(other), crops(idle))


def test_nested_steps_survive_recipes_pickles_and_the_command(tmp_path):
    choice = pxl.RandomChoice([pxl.Invert(), [pxl.Posterize(2), pxl.RandAugment()]], [1, 5])
    pipe = pxl.Pipeline([pxl.RandomOrder([pxl.RandomApply([choice], 0.9), pxl.Flip()])], seed=0)
    pipe.save(tmp_path / "recipe.json")
    (tmp_path / "a.jpg").write_bytes(JPEG)
    for copy in (
        pxl.Pipeline.load(tmp_path / "recipe.json", seed=0),
        pickle.loads(pickle.dumps(pipe)),
    ):
        assert copy.steps == pipe.steps
        assert_same(copy(JPEG, index=4), pipe(JPEG, index=4))
    command("run", tmp_path / "recipe.json", tmp_path / "a.jpg", "-o", tmp_path / "a.png")
    assert_same(pxl.read(tmp_path / "a.png"), pipe(JPEG, index=0))


def test_a_held_step_cannot_make_new_indices():
    steps = [pxl.Decode("index"), pxl.RandomApply([pxl.RandAugment()], 0.01)]
    with pytest.raises(pxl.InvalidArgument, match="new values from the indices"):
        pxl.Pipeline(steps)(encode(IMAGE[..., 0], "PNG"))


def nest(depth):
    return pxl.RandomApply([nest(depth - 1)]) if depth else pxl.Flip()


def test_the_deepest_nesting_is_saved_and_loaded(tmp_path):
    pxl.Pipeline([nest(8)]).save(tmp_path / "deep.json")
    assert pxl.Pipeline.load(tmp_path / "deep.json").steps == (nest(8),)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nest(9), "nested more than 8 deep"),
        (lambda: pxl.RandomApply([]), "one or more steps"),
        (lambda: pxl.RandomApply(pxl.Flip()), "is not a list of steps"),
        (lambda: pxl.RandomApply([pxl.Flip]), "step 1 is .*; it must be a step"),
        (lambda: pxl.RandomApply([pxl.ToTensor()]), "cannot hold to_tensor"),
        (lambda: pxl.RandomApply([pxl.Views([[]])]), "cannot hold views"),
        (lambda: pxl.RandomChoice([pxl.Flip()], [1, 2]), "p has 2 weights, but there are 1"),
        (lambda: pxl.RandomChoice([pxl.Flip()], [0]), "every weight in p is 0"),
        (lambda: pxl.RandomChoice([pxl.Flip()], count=2, replace=False), "count is 2"),
        (lambda: pxl.Pipeline([pxl.RandomChoice([[pxl.Flip()] * 9], count=99)]), "891 steps"),
        (lambda: pxl.Views([pxl.Flip()]), "is not a list of steps"),
        (lambda: pxl.Views([[pxl.ToTensor()], []]), "some views end in to_tensor"),
        (lambda: pxl.Pipeline([pxl.Views([[]]), pxl.Views([[]])]), "only one views step"),
        (lambda: pxl.Pipeline([pxl.Views([[pxl.ToTensor()]]), pxl.Flip()]), "must be the last"),
        (lambda: pxl.Lambda(3), "3 is not a function"),
    ],
)
def test_bad_trees_are_refused(make, message):
    with pytest.raises(pxl.Error, match=message):
        make()


CROPS = [
    [pxl.RandomResizedCrop(side, (0.05, 0.2)), pxl.RandomHorizontalFlip()] for side in (32, 32, 9)
]


def test_each_view_is_what_its_steps_make_of_the_whole_image():
    lists = [[pxl.Crop(50, 30, 20, 40), pxl.Resize(9)], [pxl.Crop(70, 90, 30, 20), pxl.Invert()]]
    for views in (lists, [*lists, []], [*lists, [pxl.Rotate(9)]]):
        pipe = pxl.Pipeline([pxl.Flip(), pxl.Views(views), pxl.ToTensor()])
        for source in (JPEG, pxl.read(JPEG)):
            for result, steps in zip(pipe(source), views, strict=True):
                assert_same(result, pxl.Pipeline([pxl.Flip(), *steps, pxl.ToTensor()])(source))


def test_views_draw_apart_and_share_the_steps_before_them():
    pipe = pxl.Pipeline([pxl.Views([[], []]), pxl.RandomCrop(9)], seed=0)
    assert not np.array_equal(*pipe(IMAGE))
    assert_same(*pxl.Pipeline([pxl.RandomCrop(9), pxl.Views([[], []])], seed=0)(IMAGE))


@pytest.mark.parametrize("side", ["cpu", "device"])
def test_a_batch_of_views_is_a_list_of_stacks(device_or_cpu, side, monkeypatch):
    monkeypatch.setenv("PIXLANE_DECODE", side)
    steps = [pxl.Views(CROPS), pxl.ToTensor()]
    sources = [JPEG, b"junk", IMAGE, JPEG[:1500] + b"\xff\xd9", encode(IMAGE, "PNG"), JPEG]
    expected = pxl.Pipeline(steps, seed=1).batch(sources, "mark")
    batch = pxl.Pipeline(steps, seed=1, device=device_or_cpu).batch(sources, "mark")
    assert [stack.shape for stack in batch.images] == [(6, 3, 32, 32)] * 2 + [(6, 3, 9, 9)]
    assert batch.transforms.shape == (3, 6, 3, 3)
    assert_same(batch.ok, expected.ok)
    alone = pxl.Pipeline(steps, seed=1)(JPEG, index=5)
    for view, stack in enumerate(pxl.to_numpy(batch.images)):
        assert_same(stack, expected.images[view])
        assert_same(stack[5], alone[view])
        assert not stack[1].any()


def test_a_loader_gives_views_with_or_without_its_cache(photos):
    pipe = pxl.Pipeline([pxl.Views(CROPS)], seed=1)
    for options in ({}, {"cache_bytes": 10**8}):
        (batch,) = pxl.Loader(photos[1], pipe, 8, **options)
        for view, result in enumerate(pipe(photos[1][2], index=2)):
            assert_same(batch.images[view][2], result)


def test_jobs_refuse_what_has_no_one_result_for_each_file(photos, tmp_path):
    for step in (pxl.Views(CROPS), pxl.MixUp(1, 2), pxl.Lambda(np.flipud)):
        with pytest.raises(pxl.InvalidArgument, match=f"a job cannot run {step._name}"):
            pxl.run(pxl.Pipeline([step]), photos[0], tmp_path / "out.npy")


def test_a_function_runs_between_steps(device_or_cpu):
    def darken(image):
        image //= 2
        return image[::2]

    source = IMAGE.copy()
    steps = [pxl.Lambda(darken), pxl.Flip(), pxl.Lambda(darken), pxl.ToTensor()]
    batch = pxl.Pipeline(steps, device=device_or_cpu).batch([source, encode(IMAGE, "PNG")] * 4)
    for result in pxl.to_numpy(batch.images):
        assert_same(result, pxl.to_tensor(IMAGE[::4, ::-1] // 4))
    assert_same(source, IMAGE)
    assert np.isnan(batch.transforms).all()


def test_a_function_runs_in_a_view_and_in_a_loader(photos):
    views = pxl.Views([[pxl.Lambda(np.flipud)], [pxl.Flip("vertical")]])
    loader = pxl.Loader(photos[1], pxl.Pipeline([pxl.Resize((9, 9)), views]), 2)
    for batch in loader:
        assert_same(*batch.images)
    next(iter(loader))  # Its thread may be waiting for the interpreter when it is dropped.
    del loader


def test_a_functions_failures_reach_the_caller(tmp_path):
    with pytest.raises(ZeroDivisionError):
        pxl.Pipeline([pxl.Lambda(lambda image: 1 // 0)]).batch([IMAGE] * 9, "skip")
    with pytest.raises(pxl.InvalidArgument, match=r"lambda: the function's result: .*float64"):
        pxl.Pipeline([pxl.Lambda(lambda image: image / 2)])(IMAGE)
    pipe = pxl.Pipeline([pxl.RandomApply([pxl.Lambda(np.flipud)], 1)])
    with pytest.raises(pxl.InvalidArgument, match="cannot move masks"):
        pipe(IMAGE, masks=IMAGE[..., 0])
    with pytest.raises(pxl.InvalidArgument, match="calls a function, which a recipe cannot hold"):
        pipe.save(tmp_path / "recipe.json")
    assert not list(tmp_path.iterdir())
    assert_same(pickle.loads(pickle.dumps(pipe))(IMAGE), IMAGE[::-1])


@pytest.mark.parametrize("step", [pxl.Grayscale(), pxl.Filter2D([[2]])], ids=repr)
def test_a_held_step_gives_a_file_what_it_gives_alone(step, tmp_path):
    pxl.write(tmp_path / "in.png", np.dstack([IMAGE, IMAGE[..., 0]]))
    for name, steps in (("alone", [step]), ("held", [pxl.RandomApply([step], 1)])):
        pxl.run(pxl.Pipeline(steps, seed=0), tmp_path / "in.png", tmp_path / f"{name}.png")
    assert_same(*(pxl.read(tmp_path / f"{name}.png", "native") for name in ("held", "alone")))


def test_views_keep_the_layout_of_a_function():
    pipe = pxl.Pipeline([pxl.Lambda(lambda image: image, layout="chw"), pxl.Views([[], []])])
    assert_same(pipe(IMAGE)[1], IMAGE.transpose(2, 0, 1))


def test_views_keep_their_shapes_if_every_sample_fails():
    pipe = pxl.Pipeline([pxl.Views([[pxl.CenterCrop(8)], [pxl.CenterCrop(4)]])])
    shapes = [view.shape for view in pipe.batch([b"no"] * 2, "mark").images]
    assert shapes == [(2, 8, 8, 3), (2, 4, 4, 3)]


def test_lists_that_would_expand_without_end_are_refused():
    steps = [pxl.Flip()]
    for _ in range(6):
        steps = [steps] * 100
    with pytest.raises(pxl.LimitError, match="more than 4096 steps"):
        pxl.RandomApply(steps)


def test_labels_of_any_kind_pass_a_function():
    pipe = pxl.Pipeline([pxl.Lambda(lambda image: image)])
    assert pipe.batch([b"no", IMAGE], "skip", labels=["cat", "dog"]).labels == ["dog"]
    assert pipe.batch([IMAGE], labels=np.array([2**63], np.uint64)).labels == [2**63]
    assert pipe(IMAGE, labels="cat").labels == "cat"


@pytest.mark.parametrize("threads", [1, 2])
def test_an_owner_may_be_collected_inside_its_own_function(threads, tmp_path):
    (tmp_path / "a.jpg").write_bytes(JPEG)
    dropped, collected = threading.Event(), threading.Event()

    def collect(image):
        dropped.wait()
        gc.collect()
        collected.set()
        return image

    class Trainer:
        def __init__(self):
            steps = [pxl.RandomApply([pxl.Lambda(self.same)], 1), pxl.Lambda(collect)]
            self.loader = pxl.Loader(
                [tmp_path] * 40, pxl.Pipeline(steps, threads=threads), 2, prefetch=20
            )

        def same(self, image):
            return image

    trainer = Trainer()
    dropped.set()
    next(iter(trainer.loader))
    owner = weakref.ref(trainer)
    del trainer
    collected.clear()
    collected.wait(2)  # It may have made all the batches that it makes ahead.
    for _ in range(100):
        time.sleep(0.01)
        gc.collect()
        if owner() is None:
            break
    assert owner() is None
