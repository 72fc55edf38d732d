"""Masks, boxes, labels and keypoints, in single calls and in batches."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pixlane as pxl
from support import assert_same, encode, noise, picture

IMAGE = picture(60, 80)
MASK = noise((60, 80)) % 100
BOXES = [[5, 5, 20, 25], [50, 30, 78, 58], [30, 10, 45, 50]]
TYPES = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
MOVES = [
    pxl.Resize((45, 101), "nearest"),
    pxl.Resize(50, "nearest", compat="opencv", max_size=60),
    pxl.CenterCrop((70, 51)),
    pxl.Flip(),
    pxl.Transpose(),
    pxl.Rot90(3),
    pxl.Pad(1, 2, 3, 4),
    pxl.Pad(3, 0, 0, 5, "reflect"),
    pxl.Letterbox(64, "nearest"),
    pxl.Rotate(25, expand=True),
    pxl.Perspective([1, 0.2, 0, 0.1, 1, 2, 0.001, 0]),
    pxl.RandomResizedCrop(48, (0.4, 1), filter="nearest"),
    pxl.RandomCrop(50, 4, True),
    pxl.RandomVerticalFlip(),
    pxl.RandomAffine(20, (0.1, 0.1), (0.8, 1.2), 10),
    pxl.RandomPerspective(0.4, filter="nearest"),
    pxl.RandomZoomOut(side_range=(1, 1.5)),
    pxl.RandomShortestSize([40, 70], 80, "nearest"),
    pxl.ScaleJitter(64, (0.7, 1.4), "nearest"),
    pxl.RandomResize(40, 90, "nearest"),
    pxl.FixedSizeCrop(55),
    pxl.RandomChoice([pxl.Rot90(), pxl.PadIfSmaller(90)]),
]
chains = st.lists(st.sampled_from(MOVES), min_size=1, max_size=4)


@given(chains, st.sampled_from(TYPES), st.integers(0, 99))
def test_a_mask_of_any_type_takes_its_images_pixels(steps, dtype, index):
    pipe = pxl.Pipeline(steps, seed=0)
    scale = 1 if dtype == "bool" else np.iinfo(dtype).max // 100
    mask = MASK.astype(dtype) * np.array(scale, dtype)
    sample = pipe(MASK, index=index, masks=np.stack([mask, mask[::-1]]))
    assert_same(sample.masks[0], sample.image.astype(dtype) * np.array(scale, dtype))
    if dtype != "uint16":  # As an image, it is warped as Pillow warps 16-bit gray.
        assert_same(sample.masks[1], pipe(mask[::-1], index=index))


@given(chains, st.integers(0, 99))
def test_a_box_holds_its_object_and_goes_when_that_does(steps, index):
    objects = np.zeros((3, 60, 80), bool)
    for mask, (left, top, right, bottom) in zip(objects, BOXES, strict=True):
        mask[top:bottom, left:right] = True
    steps = [step for step in steps if getattr(step, "border", "") != "reflect"]
    pipe = pxl.Pipeline(steps, seed=0)
    sample = pipe(IMAGE, index=index, masks=objects, boxes=BOXES, labels=["a", "b", "c"])
    everything = pipe(IMAGE, index=index, masks=objects).masks
    assert sample.labels.tolist() == ["abc"[i] for i in sample.kept]
    assert_same(sample.masks, everything[sample.kept])
    assert all(everything[i].sum() < 30 for i in {0, 1, 2} - set(sample.kept))
    for mask, (left, top, right, bottom) in zip(sample.masks, sample.boxes, strict=True):
        y, x = np.nonzero(mask)
        assert ((x > left - 4) & (x < right + 3) & (y > top - 4) & (y < bottom + 3)).all()


def test_what_a_crop_removed_stays_removed():
    steps = [pxl.Crop(0, 0, 60, 40), pxl.Pad(0, 0, 0, 40), pxl.Rotate(5)]
    points = np.array([[[10, 10, 2]], [[60, 40, 2]], [[44, 20, 1]]])
    sample = pxl.Pipeline(steps)(IMAGE, boxes=BOXES, labels=[7, 8, 9], keypoints=points)
    assert (sample.labels.tolist(), sample.boxes.dtype) == ([7, 9], np.float32)
    assert sample.boxes[1, 2] < 42
    assert (sample.keypoints[..., 2].tolist(), sample.visible.tolist()) == (
        [[2], [0]],
        [[True], [False]],
    )


def test_a_keypoint_on_the_edge_stays_visible_through_flips():
    steps = [pxl.Flip(), pxl.Flip("vertical"), pxl.Pad(0, 0, 0, 0)]
    sample = pxl.Pipeline(steps)(IMAGE, keypoints=[[0, 0], [79, 59]])
    assert (sample.keypoints.tolist(), sample.visible.all()) == ([[79, 59], [0, 0]], True)


def test_policies_move_targets_and_colour_steps_leave_them():
    pipe = pxl.Pipeline([pxl.RandAugment(), pxl.ColorJitter(0.5), pxl.RandomErasing(1)], seed=0)
    batch = pipe.batch([IMAGE] * 40, masks=[MASK] * 40)
    still = (batch.transforms == np.eye(3)).all(axis=(1, 2))
    assert 0 < still.sum() < 40
    assert_same((batch.masks == MASK).all(axis=(1, 2)), still)


def test_masks_take_their_own_fill():
    pipe = pxl.Pipeline([pxl.Pad(1, 0, 0, 0, fill=9), pxl.MaskOptions(-1), pxl.Pad(1, 0, 0, 0)])
    assert pipe(IMAGE, masks=MASK.astype(np.int16)).masks[:2, 0].tolist() == [-1, 0]
    with pytest.raises(pxl.InvalidArgument, match="the fill is -1, which a mask of uint8 cannot"):
        pipe(IMAGE, masks=MASK)
    assert pxl.pad(MASK.astype(np.int64), 1, 0, 0, 0, fill=-100)[0, 0] == -100


def test_a_mask_may_be_a_file_or_a_palette_image(tmp_path):
    palette = Image.fromarray(MASK, "P")
    palette.putpalette(noise((256, 3)).tobytes())
    palette.save(tmp_path / "mask.png")
    pipe = pxl.Pipeline([pxl.RandomResizedCrop(32), pxl.RandomRotation(20)], seed=0)
    expected = pipe(IMAGE, index=0, masks=MASK).masks
    for mask in (tmp_path / "mask.png", encode(palette, "PNG"), palette, MASK.tolist()):
        assert (pipe(IMAGE, index=0, masks=mask).masks == expected).all()
    assert_same(pipe(IMAGE, index=0, masks=[tmp_path / "mask.png"] * 2).masks[1], expected)
    assert_same(pipe(IMAGE, index=0, masks=MASK.astype(">u2")).masks, expected.astype(np.uint16))


def test_targets_refer_to_the_upright_picture():
    exif = Image.Exif()
    exif[274] = 6
    sample = pxl.Pipeline([pxl.Thumbnail(40)])(
        encode(IMAGE, exif=exif), masks=MASK.T, boxes=[[0, 0, 60, 40]]
    )
    assert (sample.masks.shape, sample.boxes.tolist()) == ((40, 30), [[0, 0, 30, 20]])


def test_functions_refuse_to_blend_a_masks_values():
    with pytest.raises(pxl.InvalidArgument, match="can only be moved, with filter 'nearest'"):
        pxl.resize(MASK.astype(np.int32), 30)


@pytest.mark.parametrize("on_error", ["skip", "mark"])
def test_a_batch_is_its_single_calls(device_or_cpu, on_error):
    steps = [pxl.RandomResizedCrop(32), pxl.RandomRotation(20), pxl.ToTensor()]
    masks = [MASK.astype(np.int64), MASK[:9], MASK[::-1].astype(np.int64)]
    given = {"masks": masks, "boxes": [BOXES, BOXES, []], "labels": [[1, 2, 3], [1, 2, 3], []]}
    given["keypoints"] = [[[3, 4]]] * 3
    pipe = pxl.Pipeline(steps, seed=0, device=device_or_cpu)
    batch = pipe.batch([IMAGE, IMAGE, encode(IMAGE)], on_error, **given)
    assert str(batch.errors[0][2]) == "source 1: the mask is 9x80, but its image is 60x80"
    assert batch.masks.shape == (len(batch), 32, 32)
    for row, key in enumerate(batch.keys):
        if key == 1:
            assert not pxl.to_numpy(batch.masks)[row].any()
            assert len(batch.boxes[row]) == len(batch.labels[row]) == 0
            continue
        own = {name: values[key] for name, values in given.items()}
        alone = pxl.Pipeline(steps, seed=0)([IMAGE, 0, encode(IMAGE)][key], index=key, **own)
        assert_same(pxl.to_numpy(batch.images[row]), alone.image)
        for name in given:
            assert_same(pxl.to_numpy(getattr(batch, name)[row]), getattr(alone, name))


def test_each_view_has_its_own_targets():
    pipe = pxl.Pipeline([pxl.Views([[pxl.Crop(0, 0, 30, 25)], [pxl.Crop(0, 0, 3, 3)]])])
    first, second = pipe(IMAGE, masks=[MASK] * 3, boxes=BOXES)
    assert (first.masks.shape, first.boxes.tolist()) == ((1, 30, 25), BOXES[:1])
    assert (second.masks.shape, second.boxes.shape) == ((0, 3, 3), (0, 4))


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        (
            {"boxes": [[10, 10, 5, 20]]},
            r"box 0 is \(10, 10, 5, 20\) for .*; its width or height is negative",
        ),
        ({"boxes": [[0, 0, np.nan, 1]]}, "box 0 is"),
        ({"boxes": [1, 2, 3, 4]}, r"the boxes have shape \(4,\)"),
        ({"boxes": [[1, 2, 3, 4], [1]]}, "the rows of the boxes differ"),
        ({"boxes": BOXES, "labels": [1]}, "there are 1 labels for 3 boxes"),
        ({"keypoints": np.ones((2, 4))}, r"the keypoints have shape \(2, 4\)"),
        ({"masks": MASK.T}, "the mask is 80x60, but its image is 60x80"),
        ({"masks": MASK / 2}, "the mask is float64"),
        ({"masks": Image.fromarray(IMAGE)}, "the mask has mode RGB"),
        ({"masks": encode(IMAGE, "PNG")}, "the mask's bytes: it has 3 channels"),
    ],
)
def test_bad_targets_get_an_error_that_names_the_sample(tmp_path, targets, message):
    pxl.write(tmp_path / "cat.png", IMAGE)
    with pytest.raises(pxl.Error, match=f"cat.png: {message}"):
        pxl.Pipeline([pxl.Flip()])(tmp_path / "cat.png", **targets)
    with pytest.raises(pxl.Error, match=f"source 0: {message}"):
        pxl.Pipeline([pxl.Flip()]).batch([IMAGE], **{name: [one] for name, one in targets.items()})


def test_an_overlapping_crop_needs_boxes_and_ends_without_any():
    pipe = pxl.Pipeline([pxl.RandomIoUCrop(sampler_options=[0.5])])
    with pytest.raises(pxl.InvalidArgument, match="it needs the sample's boxes"):
        pipe(IMAGE)
    assert_same(pipe(IMAGE, boxes=[]).image, IMAGE)


@pytest.mark.parametrize("on_error", ["skip", "mark"])
def test_targets_that_cannot_be_taken_fail_only_their_sample(on_error, tmp_path):
    batch = pxl.Pipeline([pxl.Flip()]).batch(
        [IMAGE, IMAGE, IMAGE, b"no"],
        on_error,
        masks=[[tmp_path / "absent.png"], MASK, MASK, MASK],
        boxes=[[], [[1, 2, 3]], [], []],
        labels=[[], [1], [], []],
        keypoints=[[1, 2]] * 4,
    )
    assert [position for position, *_ in batch.errors] == [0, 1, 3]
    assert "absent.png" in str(batch.errors[0][2])
    assert "must be (N, 4)" in str(batch.errors[1][2])
    assert_same(batch.masks[batch.ok][0], MASK[:, ::-1])
    assert np.concatenate(batch.labels).dtype == np.int64


@pytest.mark.parametrize("orient", [True, False])
def test_a_list_of_mask_files_is_read_as_one_file_is(orient):
    exif = Image.Exif()
    exif[0x0112] = 3
    file = encode(MASK, "PNG", exif=exif)
    pipe = pxl.Pipeline([pxl.Decode(orient=orient)])
    assert_same(pipe(IMAGE, masks=[file]).masks[0], MASK[::-1, ::-1] if orient else MASK)
    assert_same(pipe(IMAGE, masks=[file]).masks[0], pipe(IMAGE, masks=file).masks)
