"""Against torchvision itself, and inside PyTorch's loader."""

import copy
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from scipy import stats
from torchvision import datasets, transforms
from torchvision.transforms import InterpolationMode, v2

import pixlane as pxl
from samples import exif
from support import (
    MEAN,
    STD,
    assert_same,
    command,
    examples_in,
    images,
    noise,
    picture,
    shared,
    sizes,
)

# Elsewhere torchvision resizes uint8 through floats, and gives other bytes.
needs_uint8_path = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"),
    reason="torchvision's uint8 resize needs AVX2",
)


def planes(image):
    return torch.from_numpy(image).permute(2, 0, 1)


def pixels(tensor):
    return tensor.permute(1, 2, 0).numpy()


def test_the_main_job_equals_torchvision_on_pillow_images(tmp_path):
    files = sorted(shared("imagenet").glob("*.JPEG"))
    stock = transforms.Compose(
        [
            transforms.Resize(256),
            transforms.CenterCrop(224),
            transforms.ToTensor(),
            transforms.Normalize(MEAN, STD),
        ]
    )
    expected = np.stack([stock(Image.open(file).convert("RGB")).numpy() for file in files])
    assert len(files) == 64
    assert_same(pxl.Pipeline.preset("imagenet-eval").batch(files).images, expected)
    command("run", "imagenet-eval", shared("imagenet"), "-o", tmp_path / "tensors.npy")
    assert_same(np.load(tmp_path / "tensors.npy"), expected)


@needs_uint8_path
def test_the_tensor_modes_equal_torchvision_v2():
    stock = v2.Compose(
        [
            v2.Resize(256),
            v2.CenterCrop(224),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(MEAN, STD),
        ]
    )
    compat = "torchvision_tensor"
    pipe = pxl.Pipeline(
        [
            pxl.Resize(256, compat=compat),
            pxl.CenterCrop(224),
            pxl.ToTensor(MEAN, STD, compat=compat),
        ]
    )
    for file in sorted(shared("imagenet").glob("*.JPEG")):
        assert_same(pipe(file), stock(planes(pxl.read(file))))


@needs_uint8_path
@pytest.mark.parametrize("filter", ["nearest", "bilinear", "bicubic", "lanczos"])
@given(images(channels=(1, 2, 3, 4)), sizes)
def test_resize(filter, image, size):
    expected = v2.functional.resize(planes(image), list(size), InterpolationMode(filter))
    assert_same(pxl.resize(image, size, filter, compat="torchvision_tensor"), pixels(expected))


# torchvision works out positions and weights in float32 for these types; we use float64.
@pytest.mark.parametrize("filter", ["bilinear", "bicubic"])
@given(images(np.float32, channels=(1, 3, 4)), sizes)
def test_resize_of_floats_is_close(filter, image, size):
    expected = v2.functional.resize(planes(image), list(size), InterpolationMode(filter))
    result = pxl.resize(image, size, filter, compat="torchvision_tensor")
    np.testing.assert_allclose(result, pixels(expected), rtol=0, atol=6e-5)


@given(images(channels=(3,)), st.integers(1, 60))
def test_short_side_and_centre_crop(image, side):
    pil = Image.fromarray(image)
    assert_same(pxl.resize(image, side), transforms.Resize(side)(pil))
    assert_same(pxl.center_crop(image, side), transforms.CenterCrop(side)(pil))


def test_grayscale_of_every_colour():
    colours = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3].copy()
    expected = transforms.functional.rgb_to_grayscale(planes(colours))[0]
    assert_same(pxl.grayscale(colours, compat="torchvision_tensor"), expected)


def test_bfloat16_reaches_pytorch_as_bfloat16():
    image = noise((20, 30, 3))
    expected = torch.from_numpy(pxl.to_tensor(image, MEAN, STD)).bfloat16()
    result = torch.from_dlpack(pxl.to_tensor(image, MEAN, STD, dtype="bfloat16"))
    out = pxl.to_tensor(image, MEAN, STD, dtype="bfloat16", out=torch.empty_like(expected))
    assert result.dtype == torch.bfloat16
    assert torch.equal(result, expected)
    assert torch.equal(out, expected)


@pytest.mark.parametrize("workers", [0, 1])
def test_bfloat16_survives_a_data_loaders_collation(workers, photos):
    folder, _ = photos
    steps = [pxl.Resize((8, 9)), pxl.ToTensor(MEAN, STD, dtype="bfloat16")]
    data = datasets.ImageFolder(folder, pxl.Pipeline(steps), loader=str)
    images, _ = next(iter(torch.utils.data.DataLoader(data, 2, num_workers=workers)))
    expected = pxl.Pipeline(steps).batch([path for path, _ in data.samples]).images
    assert images.dtype == torch.bfloat16
    assert torch.equal(images, torch.from_dlpack(expected))


def test_the_bits_of_bfloat16_are_never_taken_for_numbers():
    result = pxl.to_tensor(noise((4, 5, 3)), MEAN, STD, dtype="bfloat16")
    for misuse in (torch.as_tensor, torch.from_numpy, torch.tensor, np.mean, np.float32):
        for array in (result, np.array([result, result])):
            with pytest.raises((TypeError, ValueError)):
                misuse(array)
    tensor = torch.from_dlpack(result)
    for kept in (np.stack([result, result])[1], pickle.loads(pickle.dumps(result))):
        assert torch.equal(torch.from_dlpack(kept), tensor)
    assert torch.equal(torch.from_numpy(result.view(np.uint16)).view(torch.bfloat16), tensor)
    again = pxl.to_tensor(noise((4, 5, 3)), MEAN, STD, dtype="bfloat16", out=np.zeros_like(result))
    assert torch.equal(torch.from_dlpack(again), tensor)


def test_the_readmes_first_pipeline_turns_a_photograph_upright(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo/photos").mkdir(parents=True)
    for name in ("rocket", "coffee"):
        Image.fromarray(picture(300, 400)).save(f"demo/photos/{name}.jpg", exif=exif(6))
    code, names = examples_in("README.md", "python")[0], {}
    assert "upright" in code
    exec(code, names)
    stock = [transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()]
    with Image.open("demo/photos/rocket.jpg") as photo:
        expected = transforms.Compose(stock)(ImageOps.exif_transpose(photo))
    assert_same(names["x"], transforms.Normalize(MEAN, STD)(expected))


def test_tensors_pass_in_and_out():
    image = noise((20, 30, 3), np.float32)
    channels_first = planes(image).contiguous().requires_grad_()
    assert_same(pxl.flip(channels_first.permute(1, 2, 0)), image[:, ::-1])
    out = torch.zeros(2, 3, 20, 30)
    assert (
        pxl.Pipeline([pxl.ToTensor()]).batch([image, torch.from_numpy(image)], out=out).images
        is out
    )
    assert torch.equal(out[1], planes(image))


@pytest.mark.parametrize("shape", [(60, 80), (100, 30)])
def test_random_crops_have_torchvisions_distribution(shape):
    image = np.dstack(np.indices(shape, np.uint8))
    crops = (
        pxl.Pipeline([pxl.RandomResizedCrop(100, filter="nearest")], seed=0)
        .batch([image] * 4000)
        .images
    )
    first, last = crops[:, 0, 0].astype(int), crops[:, -1, -1].astype(int)
    ours = np.hstack([first, last - first + 1])
    torch.manual_seed(0)
    draw = transforms.RandomResizedCrop.get_params
    theirs = np.array([draw(planes(image), [0.08, 1], [3 / 4, 4 / 3]) for _ in range(4000)])
    for measure in (
        *(lambda box, i=i: box[:, i] for i in range(4)),
        lambda box: box[:, 3] / box[:, 2],
    ):
        assert stats.ks_2samp(measure(ours), measure(theirs), method="asymp").pvalue > 0.001


def test_a_random_crop_is_resized_as_torchvision_would():
    image = picture(150, 200)
    where = pxl.Pipeline([pxl.RandomResizedCrop(200, filter="nearest")], seed=0)
    pipe = pxl.Pipeline([pxl.RandomResizedCrop(64)], seed=0)
    for index in range(20):
        box = where(np.dstack(np.indices((150, 200), np.uint8)), index=index).astype(int)
        expected = transforms.functional.resized_crop(
            Image.fromarray(image), *box[0, 0], *(box[-1, -1] - box[0, 0] + 1), [64, 64]
        )
        assert_same(pipe(image, index=index), expected)


class Views(torch.utils.data.Dataset):
    """Each sample is a view from every kind of copy, and then one from an equally seeded twin."""

    def __init__(self):
        self.first, self.twin = (pxl.Pipeline([pxl.RandomResizedCrop(16)], seed=1) for _ in "ab")
        self.pickled = pickle.dumps(self.first)
        self.copies = [copy.deepcopy(self.first), copy.copy(self.first), pickle.loads(self.pickled)]

    def __len__(self):
        return 2

    def __getitem__(self, _):
        late = [copy.deepcopy(self.first), pickle.loads(self.pickled)]
        return [pipe(picture()).tobytes() for pipe in (self.first, *self.copies, *late, self.twin)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_copies_draw_differently_in_a_worker_yet_repeat_with_the_seed():
    def views(start):
        torch.manual_seed(2)
        options = {"num_workers": 1, "multiprocessing_context": start}
        return list(torch.utils.data.DataLoader(Views(), None, **options))

    samples = views("fork")
    assert len({view for sample in samples for view in sample[:-1]}) == 12
    assert all(sample[0] == sample[-1] for sample in samples)
    assert views("spawn") == samples


class OnePicture(torch.utils.data.Dataset):
    def __init__(self):
        self.image = picture()
        self.transform = pxl.Pipeline([pxl.RandomResizedCrop(16), pxl.RandomHorizontalFlip()])

    def __len__(self):
        return 64

    def __getitem__(self, _):
        return self.transform(self.image)


@pytest.mark.filterwarnings(
    "ignore:This DataLoader will create", "ignore:.*fork:DeprecationWarning"
)
@pytest.mark.parametrize("workers", [0, 1, 4])
def test_draws_differ_by_sample_and_epoch_yet_repeat_with_the_seed(workers):
    def two_epochs():
        torch.manual_seed(2)
        generator = torch.Generator().manual_seed(1)
        loader = torch.utils.data.DataLoader(
            OnePicture(), 8, num_workers=workers, generator=generator
        )
        return [sample.numpy().tobytes() for _ in range(2) for batch in loader for sample in batch]

    samples = two_epochs()
    assert len(set(samples)) == 128
    assert two_epochs() == samples
