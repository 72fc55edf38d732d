"""Pipelines: calls, batches and random steps."""

import io
import pickle

import numpy as np
import pytest
from PIL import Image

import pixlane as pxl
from support import MEAN, STD, assert_same, encode, noise, picture


def test_the_eval_preset_equals_pillow_and_numpy(photos):
    _, files = photos
    batch = pxl.Pipeline.preset("imagenet-eval").batch(files)
    assert batch.keys == [str(file) for file in files]
    for file, tensor in zip(files, batch.images, strict=True):
        with Image.open(file) as image:
            short = min(image.size)
            resized = image.resize(
                [256 * side // short for side in image.size], Image.Resampling.BILINEAR
            )
        top, left = (round((side - 224) / 2) for side in resized.size[::-1])
        pixels = np.asarray(resized, np.float32)[top : top + 224, left : left + 224]
        assert_same(
            tensor, ((pixels / 255 - np.float32(MEAN)) / np.float32(STD)).transpose(2, 0, 1)
        )


def test_a_pipeline_equals_its_functions_in_turn():
    data = encode(picture(200, 300))
    pipe = pxl.Pipeline(
        [
            pxl.Flip("vertical"),
            pxl.Resize(90, "lanczos"),
            pxl.Pad(2, 2, 9, 0, "reflect"),
            pxl.Flip(),
            pxl.CenterCrop((80, 140)),
            pxl.Grayscale(),
            pxl.ToTensor(0.5, 0.25),
        ]
    )
    image = pxl.resize(pxl.flip(pxl.read(data), "vertical"), 90, "lanczos")
    image = pxl.center_crop(pxl.flip(pxl.pad(image, 2, 2, 9, 0, "reflect")), (80, 140))
    expected = pxl.to_tensor(pxl.grayscale(image), 0.5, 0.25)
    for source in (data, pxl.read(data), Image.fromarray(pxl.read(data))):
        assert_same(pipe(source), expected)
    out = np.empty_like(expected)
    assert pipe(data, out=out) is out
    assert_same(out, expected)


@pytest.mark.parametrize("mode", ["L", "LA", "RGBA", "P"])
def test_an_opened_file_acts_as_its_path_under_decode(mode):
    data = encode(Image.fromarray(picture(250, 260)).convert(mode), "PNG")
    opened = Image.open(io.BytesIO(data))
    for pipe in (
        pxl.Pipeline.preset("imagenet-eval"),
        *(pxl.Pipeline([pxl.Decode(to)]) for to in ("rgb", "gray", "rgba", "native")),
    ):
        assert_same(pipe(opened), pipe(data))
    deep = noise((4, 4), np.uint16)
    assert_same(pxl.Pipeline([pxl.Decode()])(deep), deep)


def test_presets_ignore_exif_as_pillow_code_does():
    tags = Image.Exif()
    tags[0x0112] = 6
    plain, tagged = encode(picture(260, 300)), encode(picture(260, 300), exif=tags)
    preset = pxl.Pipeline.preset("imagenet-eval")
    assert_same(preset(tagged), preset(plain))
    assert not np.array_equal(pxl.Pipeline(preset.steps[1:])(tagged), preset(plain))


@pytest.mark.parametrize("threads", [1, 3])
def test_one_bad_file_among_four(photos, threads):
    files = photos[1][:4]
    pipe = pxl.Pipeline.preset("imagenet-train", threads=threads, seed=0)
    good = pipe.batch(files, indices=range(4)).images
    files[2].write_bytes(b"")

    marked = pipe.batch(files, "mark", range(4))
    assert marked.ok.tolist() == [True, True, False, True]
    assert marked.keys == [str(file) for file in files]
    assert_same(marked.images[marked.ok], good[marked.ok])
    assert not marked.images[2].any()
    [(index, key, error)] = marked.errors
    assert (index, key, type(error)) == (2, str(files[2]), pxl.DecodeError)

    skipped = pipe.batch(files, "skip", range(4))
    assert_same(skipped.images, good[marked.ok])
    assert (len(skipped), skipped.ok.all(), skipped.keys[2]) == (3, True, str(files[3]))
    assert [entry[:2] for entry in skipped.errors] == [(2, str(files[2]))]

    with pytest.raises(pxl.DecodeError, match=r"c\.png: the file is empty"):
        pipe.batch([*files, "missing.jpg"])
    assert_same(pipe(files[0], index=0), good[0])


def test_a_slot_that_fails_halfway_is_cleared():
    data = encode(picture(300, 300))
    batch = pxl.Pipeline.preset("imagenet-eval").batch([data[:-3000], data], "mark")
    assert (batch.keys, batch.ok.tolist()) == ([0, 1], [False, True])
    assert not batch.images[0].any()


def test_a_pillow_image_that_fails_to_load_is_one_bad_sample():
    data = encode(picture())
    batch = pxl.Pipeline([]).batch([Image.open(io.BytesIO(data[:-900])), data], "mark")
    assert batch.ok.tolist() == [False, True]
    assert isinstance(batch.errors[0][2], pxl.DecodeError)
    assert "truncated" in str(batch.errors[0][2])


def test_a_batch_with_no_good_sample_keeps_its_shape():
    pipe = pxl.Pipeline.preset("imagenet-eval")
    assert_same(pipe.batch([b"", "missing"], "mark").images, np.zeros((2, 3, 224, 224), np.float32))
    assert pipe.batch([b""], "skip").images.shape == pipe.batch([]).images.shape == (0, 3, 224, 224)
    assert pxl.Pipeline([pxl.Resize(9)]).batch([]).images == []


def test_results_of_different_sizes_are_a_list(photos):
    _, files = photos
    pipe = pxl.Pipeline([pxl.Resize(32)])
    batch = pipe.batch([*files, b""], "mark")
    assert isinstance(batch.images, list)
    for file, image in zip(files, batch.images, strict=False):
        assert_same(image, pipe(file))
    assert batch.images[-1].size == 0


def test_a_failed_sample_of_another_size_does_not_unstack_the_rest():
    small = encode(picture(16, 16))
    batch = pxl.Pipeline([], threads=1).batch(
        [encode(picture(64, 64))[:-200], small, small], "skip"
    )
    assert_same(batch.images, np.stack([pxl.read(small)] * 2))


def test_a_batch_fills_out():
    images = noise((3, 8, 9, 3))
    pipe = pxl.Pipeline([pxl.ToTensor()])
    out = np.ones((3, 3, 8, 9), np.float32)
    assert pipe.batch(images, out=out).images is out
    assert_same(out, pipe.batch(images).images)
    skipped = pipe.batch([b"", images[1]], "skip", out=out)
    assert np.shares_memory(skipped.images, out)
    assert_same(skipped.images, pipe(images[1])[None])
    for bad, message in [
        (out[:2], "holds 2 results"),
        (out[..., ::-1], "contiguous"),
        (out.astype(np.float16), "float16, but the result"),
    ]:
        with pytest.raises(pxl.InvalidArgument, match=message):
            pipe.batch(images, "mark", out=bad)
    with pytest.raises(pxl.InvalidArgument, match="overlaps"):
        pxl.Pipeline([pxl.Flip()]).batch(images[::-1], out=images)


def positions(height, width):
    """An image whose pixels are their own row and column."""
    return np.dstack(
        [*np.indices((height, width), np.uint16), np.zeros((height, width), np.uint16)]
    )


def test_draws_depend_on_seed_epoch_and_index_alone():
    image = picture()
    steps = [pxl.RandomResizedCrop(16), pxl.RandomHorizontalFlip()]
    pipe = pxl.Pipeline(steps, seed=5, threads=3)
    epochs = [pipe.batch([image] * 64, indices=range(64), epoch=epoch).images for epoch in (0, 1)]
    assert len({sample.tobytes() for epoch in epochs for sample in epoch}) == 128
    assert_same(pipe(image, index=7, epoch=1), epochs[1][7])
    assert_same(pipe.batch([image] * 2, indices=[9, 3]).images, epochs[0][[9, 3]])
    assert not np.array_equal(pxl.Pipeline(steps, seed=6)(image, index=7), epochs[0][7])
    padded = pxl.Pipeline(
        [pxl.Decode(), pxl.Flip(), pxl.Flip(), steps[0], pxl.CenterCrop(16), steps[1]], seed=5
    )
    assert_same(padded.batch([image] * 64, indices=range(64)).images, epochs[0])


def test_calls_without_an_index_are_numbered_from_zero():
    image = picture()
    pipe = pxl.Pipeline([pxl.RandomResizedCrop(16)], seed=1)
    drawn = np.stack([pipe(image), *pipe.batch([image] * 3).images, pipe(image)])
    assert_same(drawn, pipe.batch([image] * 5, indices=range(5)).images)


def test_draws_stay_the_same_across_releases():
    steps = [
        pxl.RandomResizedCrop(2, filter="nearest"),
        pxl.RandomHorizontalFlip(),
        pxl.RandomVerticalFlip(),
    ]
    batch = pxl.Pipeline(steps, seed=42).batch(
        [positions(375, 500)] * 4, indices=[0, 1, 2, 2**40], epoch=3
    )
    assert batch.images[:, [0, 1], [0, 1], :2].reshape(4, 4).tolist() == [
        [142, 264, 248, 382],
        [269, 252, 89, 91],
        [101, 227, 237, 361],
        [221, 297, 74, 112],
    ]


@pytest.mark.parametrize("step", [pxl.RandomHorizontalFlip, pxl.RandomVerticalFlip])
@pytest.mark.parametrize("p", [0, 0.2, 1])
def test_flips_happen_with_their_probability(step, p):
    image = positions(2, 2)
    flipped = image[:, ::-1] if step is pxl.RandomHorizontalFlip else image[::-1]
    results = pxl.Pipeline([step(p)], seed=0).batch([image] * 4000).images
    share = (results == flipped).all(axis=(1, 2, 3)).mean()
    assert share == pytest.approx(p, abs=0.02 if 0 < p < 1 else 0)


def test_a_crop_that_never_fits_falls_back_to_the_middle():
    image = positions(10, 1000)
    result = pxl.Pipeline([pxl.RandomResizedCrop((10, 13), scale=(0.9, 1))])(image)
    assert_same(result, image[:, 493:506])


def test_pickles_keep_the_draws_that_have_an_index_and_part_on_the_rest():
    image = picture()
    pipe = pxl.Pipeline.preset("imagenet-train", threads=2, seed=2**63)
    first, second = (pickle.loads(pickle.dumps(pipe)) for _ in range(2))
    assert (first.steps, first.device, first.threads, first.seed) == (pipe.steps, "cpu", 2, 2**63)
    assert_same(first(image, index=3, epoch=1), pipe(image, index=3, epoch=1))
    assert len({copy.batch([image] * 3).images.tobytes() for copy in (pipe, first, second)}) == 3


def test_steps_pickle_under_their_public_names():
    for kind in map(vars(pxl).get, pxl.__all__):
        if isinstance(kind, type) and issubclass(kind, pxl.Step):
            assert pickle.dumps(kind, 0).startswith(f"cpixlane\n{kind.__name__}\n".encode())


def test_steps_are_values():
    assert pxl.ToTensor(dtype=np.float16) == pxl.ToTensor(dtype=np.dtype("f2"))
    assert pxl.ToTensor(dtype=np.float16).dtype == "float16"
    step = pxl.ToTensor(np.array([0.5, 0.25]), [np.float32(2), 1])
    assert step == pxl.ToTensor((0.5, 0.25), (2, 1)) == pickle.loads(pickle.dumps(step))
    assert len({pxl.Resize([4, 5]), pxl.Resize((4, 5)), pxl.Resize(4)}) == 2
    pipe = pxl.Pipeline.preset("imagenet-train", seed=3)
    assert eval(repr(pipe), vars(pxl)).steps == pipe.steps


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pxl.Pipeline([pxl.Resize]), "step 1 is <class"),
        (lambda: pxl.Pipeline("imagenet-eval"), "Pipeline.preset"),
        (lambda: pxl.Pipeline([pxl.Flip(), pxl.Decode()]), "decode must be the first step"),
        (lambda: pxl.Pipeline([pxl.ToTensor(), pxl.Flip()]), "to_tensor must be the last step"),
        (lambda: pxl.Pipeline([], seed=-1), "seed is -1"),
        (lambda: pxl.Pipeline([], threads=1.5), "threads is 1.5"),
        (lambda: pxl.Pipeline.preset("imagenet_evl"), "did you mean 'imagenet-eval'"),
        (lambda: pxl.Pipeline([]).batch("a.jpg"), "must be a list"),
        (lambda: pxl.Pipeline([]).batch([], "ignore"), "raise, skip or mark"),
        (lambda: pxl.Pipeline([]).batch([b""], indices=[]), "0 values, but there are 1"),
        (lambda: pxl.Pipeline([]).batch([picture(), np.zeros((4, 4))]), "source 1: .*float64"),
        (lambda: pxl.Pipeline([]).batch([picture(), noise((3, 9, 9))]), "source 1: .*9 channels"),
        (lambda: pxl.Pipeline([])("a\0b.jpg"), "zero byte"),
        (lambda: pxl.Pipeline([])(b"", index=-1), "index is -1"),
        (lambda: pxl.RandomResizedCrop(8, scale=(1, 0.5)), "the smaller first"),
        (lambda: pxl.RandomResizedCrop(8, ratio=(0, 1)), "positive"),
        (lambda: pxl.RandomVerticalFlip(1.5), "p is 1.5; it must be from 0 to 1"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        make()
