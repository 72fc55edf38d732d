"""MixUp, CutMix, and padding into one batch."""

import numpy as np
import pytest
from scipy import stats

import pixlane as pxl
from support import assert_same, noise, write_textures

IMAGES = noise((5, 20, 30, 3))
LABELS = [0, 3, 1, 4, 2]
ONE_HOT = np.eye(5, dtype=np.float32)[LABELS]
TENSORS = np.stack([pxl.to_tensor(image) for image in IMAGES])


def test_mix_up_blends_each_sample_with_the_one_before(device_or_cpu):
    pipe = pxl.Pipeline([pxl.ToTensor(), pxl.MixUp(1, 5)], seed=0, device=device_or_cpu)
    batch = pipe.batch(IMAGES, labels=LABELS)
    share = batch.labels[0, 0]
    other = np.float32(1 - float(share))
    assert 0 < share < 1
    assert_same(batch.labels, np.roll(ONE_HOT, 1, 0) * other + ONE_HOT * share)
    assert_same(pxl.to_numpy(batch.images), np.roll(TENSORS, 1, 0) * other + TENSORS * share)
    in_bytes = pxl.Pipeline([pxl.MixUp(1, 5)], seed=0, device=device_or_cpu)
    expected = np.rint(np.roll(IMAGES, 1, 0) * other + IMAGES * share).astype(np.uint8)
    assert_same(pxl.to_numpy(in_bytes.batch(IMAGES, labels=LABELS).images), expected)


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
def test_cut_mix_weights_labels_by_area(device_or_cpu, dtype):
    flat = np.arange(5, dtype=np.uint8)[:, None, None, None] + np.zeros_like(IMAGES)
    steps = [pxl.ToTensor(dtype=dtype, scale=False), pxl.CutMix(1, 5)]
    pipe = pxl.Pipeline(steps, seed=0, device=device_or_cpu)
    for _ in range(6):
        batch = pipe.batch(flat, labels=range(5))
        for image, label in zip(pxl.to_numpy(batch.images), batch.labels, strict=True):
            shares = np.bincount(image.astype(int).ravel(), minlength=5) / image.size
            np.testing.assert_allclose(label, shares, atol=1e-6)


@pytest.mark.parametrize("alpha", [0.2, 1, 8])
def test_the_share_has_a_beta_distribution(alpha):
    pipe = pxl.Pipeline([pxl.MixUp(alpha, 2)], seed=0, threads=1)
    shares = [pipe.batch(IMAGES[:2, :1], labels=[0, 1]).labels[0, 0] for _ in range(1500)]
    edges = stats.beta.ppf(np.linspace(0, 1, 11), alpha, alpha)
    assert stats.chisquare(np.histogram(shares, edges)[0]).pvalue > 1e-3


def test_draws_depend_on_the_batchs_samples_and_the_epoch():
    pipe = pxl.Pipeline([pxl.MixUp(1, 5)], seed=0)

    def share(indices, epoch=0):
        return pipe.batch(IMAGES[:2], indices=indices, epoch=epoch, labels=[0, 1]).labels[0, 0]

    assert share([4, 5]) == share([4, 5])
    assert len({share([4, 5]), share([4, 6]), share([5, 4]), share([4, 5], 1)}) == 4


def test_labels_are_soft_even_when_nothing_is_mixed():
    mixers = pxl.RandomChoice([pxl.MixUp(0.2, 5), pxl.CutMix(1, 5)])
    pipe = pxl.Pipeline([pxl.ToTensor(), pxl.RandomApply([mixers], 0)])
    out = np.empty_like(TENSORS)
    batch = pipe.batch(IMAGES, labels=LABELS, out=out)
    assert_same(batch.labels, ONE_HOT)
    assert_same(out, TENSORS)


@pytest.mark.parametrize("step", [pxl.MixUp(5, 5), pxl.CutMix(5, 5)], ids=repr)
def test_a_failed_sample_is_mixed_into_no_other(step):
    sources, labels = [IMAGES[0], b"junk", IMAGES[1]], [0, 1, 2]
    skipped, marked = (
        pxl.Pipeline([step], seed=0).batch(sources, how, labels=labels) for how in ("skip", "mark")
    )
    assert_same(marked.images[[0, 2]], skipped.images)
    assert_same(marked.labels[[0, 2]], skipped.labels)
    assert not any(x.any() for x in (marked.images[1], marked.labels[1], marked.labels[:, 1]))
    assert pxl.Pipeline([step]).batch([b"junk"], "skip", labels=[0]).labels.shape == (0, 5)


def test_a_loader_mixes_and_resumes(tmp_path):
    write_textures(tmp_path)
    pipe = pxl.Pipeline(
        [pxl.ToTensor(), pxl.RandomChoice([pxl.MixUp(1, 3), pxl.CutMix(1, 3)])], seed=0
    )
    loader, resumed = (pxl.Loader(tmp_path, pipe, 6, shuffle=True) for _ in range(2))
    batches = iter(loader)
    next(batches)
    resumed.load_state_dict(loader.state_dict())
    for batch, again in zip(batches, resumed, strict=True):
        assert (batch.labels.shape, batch.labels.dtype) == ((6, 3), np.float32)
        np.testing.assert_allclose(batch.labels.sum(axis=1), 1, atol=1e-6)
        assert_same(again.images, batch.images)


@pytest.mark.parametrize("layout", ["chw", "hwc"])
def test_images_and_masks_are_padded_into_one_array(device_or_cpu, layout):
    sources = [noise((20, 9, 3)), b"junk", noise((7, 33, 3))]
    masks = [np.ones((20, 9), np.int16), None, np.ones((7, 33), np.int16)]
    steps = [pxl.MaskOptions(255), pxl.ToTensor(layout=layout), pxl.PadBatch(8, (-1, -2, -3))]
    batch = pxl.Pipeline(steps, device=device_or_cpu).batch(sources, "mark", masks=masks)
    assert batch.sizes.tolist() == [[20, 9], [0, 0], [7, 33]]
    images = np.moveaxis(pxl.to_numpy(batch.images), 1 if layout == "chw" else 3, 3)
    for row in (0, 2):
        height, width = batch.sizes[row]
        plain = pxl.to_tensor(sources[row], layout="hwc")
        assert_same(images[row], pxl.pad(plain, 0, 24 - height, 0, 40 - width, fill=(-1, -2, -3)))
        assert_same(
            pxl.to_numpy(batch.masks)[row],
            pxl.pad(masks[row], 0, 24 - height, 0, 40 - width, fill=255),
        )
    assert not images[1].any()


def test_padding_keeps_each_samples_own_number_of_masks():
    masks = [np.ones((2, 20, 9), bool), np.ones((0, 7, 33), bool)]
    batch = pxl.Pipeline([pxl.PadBatch()]).batch([noise((20, 9)), noise((7, 33))], masks=masks)
    assert [(each.shape, each.sum()) for each in batch.masks] == [
        ((2, 20, 33), 360),
        ((0, 20, 33), 0),
    ]


MIXING = pxl.Pipeline([pxl.MixUp(1, 5)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MIXING(IMAGES[0]), "works on a batch"),
        (lambda: MIXING.batch(IMAGES), "need a label for each source"),
        (
            lambda: MIXING.batch(IMAGES[:1], labels=[5]),
            "source 0: its label is 5, but num_classes is 5",
        ),
        (
            lambda: MIXING.batch(IMAGES[:1], labels=[0], masks=IMAGES[:1, ..., 0]),
            "cannot mix masks",
        ),
        (lambda: MIXING.batch([IMAGES[0], IMAGES[1, :9]], labels=[0, 1]), "differ in shape"),
        (lambda: pxl.Pipeline([pxl.MixUp(1, 5), pxl.Flip()]), "flip works on one sample"),
        (lambda: pxl.Pipeline([pxl.MixUp(1, 5), pxl.CutMix(1, 6)]), "num_classes is 5 in one step"),
        (lambda: pxl.MixUp(0, 5), "alpha is 0"),
    ],
)
def test_what_cannot_be_mixed_is_refused(call, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        call()


def test_masks_are_padded_with_the_fill_that_their_steps_ended_with():
    pipe = pxl.Pipeline([pxl.RandomApply([pxl.MaskOptions(fill=255)], 1), pxl.PadBatch(32)])
    masks = pipe.batch(IMAGES[:1], masks=[np.ones((20, 30), np.uint8)]).masks
    assert_same(
        masks[0], np.pad(np.ones((20, 30), np.uint8), ((0, 12), (0, 2)), constant_values=255)
    )


def test_a_batch_of_failures_has_the_usual_shapes():
    steps = [pxl.CenterCrop(8), pxl.PadBatch(32), pxl.MixUp(1, 5), pxl.CutMix(1, 5)]
    batch = pxl.Pipeline(steps).batch([b"no"], "mark", labels=[1])
    assert_same(batch.images, np.zeros((1, 32, 32, 3), np.uint8))
    assert (batch.sizes.tolist(), batch.labels.tolist()) == ([[0, 0]], [[0] * 5])


def test_a_single_call_refuses_mixing_whatever_it_draws():
    with pytest.raises(pxl.InvalidArgument, match="works on a batch"):
        pxl.Pipeline([pxl.RandomApply([pxl.MixUp(1, 5)], 0)])(IMAGES[0])


@pytest.mark.parametrize("labels", [ONE_HOT, [0.5] * 5, list("abcde")])
def test_mixing_needs_whole_numbers(labels):
    with pytest.raises(pxl.InvalidArgument, match="its class as a whole number"):
        pxl.Pipeline([pxl.MixUp(1, 5)]).batch(IMAGES, labels=labels)
