"""Functions, pipelines and arrays on each back end."""

import ctypes
import pickle

import numpy as np
import pytest

import pixlane as pxl
from support import MEAN, STD, assert_same, encode, noise, picture

CALLS = [
    (pxl.resize, (20, "bicubic")),
    (pxl.crop, (3, 5, 20, 21)),
    (pxl.center_crop, (50,)),
    (pxl.flip, ()),
    (pxl.pad, (1, 2, 3, 4, "reflect")),
    (pxl.transpose, ()),
    (pxl.rot90, (3,)),
    (pxl.letterbox, (32,)),
    (pxl.erase, (3, 5, 20, 21, 9)),
    (pxl.rotate, (30, "bilinear", True)),
    (pxl.affine, ([[1, 0.2, -3], [0.1, 0.9, 2]],)),
    (pxl.perspective, ([1, 0.2, -3, 0.1, 0.9, 2, 0.01, 0],)),
    (pxl.grayscale, ()),
    (pxl.adjust_brightness, (1.2,)),
    (pxl.adjust_contrast, (0.6,)),
    (pxl.adjust_saturation, (1.7,)),
    (pxl.adjust_hue, (-0.2,)),
    (pxl.adjust_gamma, (2.2,)),
    (pxl.to_tensor, (MEAN, STD)),
    (pxl.filter2d, ([[1, 0], [0.5, -1]],)),
    (pxl.separable_filter, ([0.25, 0.5, 0.25], [1, -1])),
    (pxl.gaussian_blur, (1.5,)),
    (pxl.box_blur, (4,)),
    (pxl.median, (5,)),
    (pxl.threshold, ()),
    (pxl.opening, (7, "ellipse")),
    (pxl.histogram, ()),
    (pxl.equalize, ()),
    (pxl.clahe, (2, 3)),
    (pxl.local_enhance, ()),
    (pxl.sharpness, ("robust", 2)),
    (pxl.integral, ()),
    (pxl.lbp, (24, 3)),
    (pxl.halftone, ("structure_aware",)),
    (pxl.print_size, (10, "A5")),
    (pxl.lbp_histogram, ([(8, 1), (16, 2)],)),
]


class Foreign:
    """Another library's tensor, as far as Pixlane can tell."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


@pytest.mark.parametrize(("function", "arguments"), CALLS)
def test_a_result_lives_where_the_input_did(device, function, arguments):
    image = picture(37, 45)
    expected = function(image, *arguments)
    from_host = function(image, *arguments, device=device)
    assert type(from_host) is np.ndarray
    assert_same(from_host, expected)
    for runs_on in (None, "cpu", device):
        result = function(pxl.to_device(image, device), *arguments, device=runs_on)
        assert (result.device, result.shape, result.dtype) == (
            device,
            expected.shape,
            expected.dtype,
        )
        assert_same(pxl.to_numpy(result), expected)


def test_out_may_be_anywhere(device):
    image = picture(37, 45)
    for source in (image, pxl.to_device(image, device)):
        for runs_on in ("cpu", device):
            for out in (
                np.zeros((45, 37, 3), np.uint8).swapaxes(0, 1),
                pxl.to_device(0 * image, device),
            ):
                assert pxl.flip(source, out=out, device=runs_on) is out
                assert_same(pxl.to_numpy(out), image[:, ::-1])


def test_files_on_a_device(device, tmp_path):
    file = encode(picture(), "PNG")
    assert_same(pxl.read(file, "gray", device=device), pxl.read(file, "gray"))
    pxl.write(tmp_path / "a.png", pxl.to_device(picture(), device))
    assert_same(pxl.read(tmp_path / "a.png"), picture())


@pytest.mark.parametrize("preset", ["imagenet-eval", "imagenet-train"])
def test_a_pipelines_results_live_on_its_device(device, photos, preset):
    _, files = photos
    sources = [*files, picture(300, 200), pxl.to_device(picture(80, 500), device)]
    expected = pxl.Pipeline.preset(preset, seed=3).batch(sources).images
    pipe = pickle.loads(pickle.dumps(pxl.Pipeline.preset(preset, seed=3, device=device)))
    images = pipe.batch(sources, indices=range(7)).images
    assert (images.device, images.shape) == (device, (7, 3, 224, 224))
    assert_same(pxl.to_numpy(images), expected)
    assert_same(pxl.to_numpy(pipe(files[2], index=2)), expected[2])


def test_batches_with_bad_sources(device, photos):
    _, files = photos
    sources = [files[0], b"", files[1]]
    steps = [pxl.Resize((8, 9))]
    pipe = pxl.Pipeline(steps, device=device)
    for on_error in ("skip", "mark"):
        expected = pxl.Pipeline(steps).batch(sources, on_error).images
        for out in (
            None,
            np.ones((4, 8, 9, 3), np.uint8),
            pxl.to_device(np.ones((4, 8, 9, 3), np.uint8), device),
        ):
            assert_same(pxl.to_numpy(pipe.batch(sources, on_error, out=out).images), expected)
    nothing = pipe.batch([b""], "skip").images
    assert (nothing.device, pxl.to_numpy(nothing).shape) == (device, (0, 8, 9, 3))


def test_results_of_different_sizes(device):
    sources = [picture(8, 9), b"", picture(9, 8)]
    images = pxl.Pipeline([pxl.Flip()], device=device).batch(sources, "mark").images
    assert [image.device for image in images] == [device] * 3
    expected = pxl.Pipeline([pxl.Flip()]).batch(sources, "mark").images
    for image, wanted in zip(pxl.to_numpy(images), expected, strict=True):
        assert_same(image, wanted)


def test_a_batch_may_be_one_array(device):
    images = noise((5, 20, 30, 3))
    pipe = pxl.Pipeline([pxl.Flip()], device=device)
    for sources in (pxl.to_device(images, device), Foreign(pxl.to_device(images, device))):
        assert_same(pxl.to_numpy(pipe.batch(sources).images), images[:, :, ::-1])


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2", "f2", "f4"])
@pytest.mark.parametrize("shape", [(7,), (5, 6), (5, 6, 3), (3, 5, 6), (2, 3, 5, 6), (0, 4)])
def test_arrays_go_there_and_back(device, shape, dtype):
    array = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    for view in (array, array[::-1], array.T):
        there = pxl.to_device(view, device)
        assert (there.shape, there.ndim, there.nbytes) == (view.shape, view.ndim, view.nbytes)
        assert_same(pxl.to_numpy(there), view.astype(view.dtype.newbyteorder("=")))
        assert pxl.to_device(there, device) is there


def test_bfloat16_keeps_its_type(device):
    expected = pxl.to_tensor(picture(), dtype="bfloat16")
    for there in (
        pxl.to_device(expected, device),
        pxl.to_tensor(pxl.to_device(picture(), device), dtype="bfloat16"),
    ):
        assert there.dtype == "bfloat16"
        assert type(pxl.to_numpy(there)) is type(expected)
        assert_same(pxl.to_numpy(there), expected)


def test_indexing(device):
    array = noise((4, 5, 6))
    there = pxl.to_device(array, device)
    for index in (0, -1, np.int64(2), slice(1, 3), slice(9, None), slice(None)):
        assert_same(np.asarray(there[index]), array[index])
    assert [item.shape for item in there] == [(5, 6)] * len(there)
    assert repr(there) == f"DeviceArray(shape=(4, 5, 6), dtype=uint8, device='{device}')"
    with pytest.raises(IndexError):
        there[4]
    for index in (slice(None, None, 2), (0, 0), None, np.ones(4, bool)):
        with pytest.raises(pxl.InvalidArgument, match="first axis"):
            there[index]


def test_dlpack_shares_memory_in_both_directions(device):
    image = picture(37, 45)
    pair = pxl.to_device(np.stack([image, 0 * image]), device)
    pxl.flip(Foreign(pair[0]), out=Foreign(pair[1]))
    assert_same(pxl.to_numpy(pair[1]), image[:, ::-1])
    alias = pxl.to_device(Foreign(pair[1]), device)
    pxl.flip(image, "vertical", out=alias)
    assert_same(pxl.to_numpy(Foreign(pair)), [image, image[::-1]])
    with pytest.raises(pxl.InvalidArgument, match="overlaps"):
        pxl.flip(pair[0], out=Foreign(pair[0]))


def test_dlpack_copies_only_when_it_may(device):
    there = pxl.to_device(picture(), device)
    assert_same(np.from_dlpack(there, device="cpu"), picture())
    with pytest.raises(BufferError):
        np.from_dlpack(there, device="cpu", copy=False)

    copy = Foreign(there)
    copy.__dlpack__ = lambda **options: there.__dlpack__(copy=True, **options)
    pxl.flip(picture(), out=copy)
    assert_same(pxl.to_numpy(there), picture())


def test_what_cannot_be_moved(device):
    for array, part in [
        (np.zeros(3, "c8"), "complex64"),
        (np.zeros((1,) * 6, "u1"), "6 axes"),
        ("a.jpg", "read"),
    ]:
        with pytest.raises(pxl.InvalidArgument, match=part):
            pxl.to_device(array, device)
    with pytest.raises(pxl.InvalidArgument, match="to_numpy"):
        pickle.dumps(pxl.to_device(picture(), device))


def test_a_tensor_on_another_kind_of_device():
    tensor = Foreign(picture())
    tensor.__dlpack_device__ = lambda: (8, 0)
    with pytest.raises(pxl.DeviceError, match="DLPack type 8"):
        pxl.flip(tensor)


def test_the_list_of_devices(device):
    found = pxl.devices()
    assert found[0] == "cpu"
    info = found[found.index(device)]
    assert info.memory_bytes >= info.max_allocation_bytes > info.local_memory_bytes > 0
    assert pickle.loads(pickle.dumps(info)).model == info.model != ""
    assert pxl.to_device(picture(), info).device == info.name


@pytest.mark.parametrize("name", ["gpu", "", "cuda:x", 0])
def test_a_name_that_no_device_has(name):
    for call in (lambda: pxl.flip(picture(), device=name), lambda: pxl.Pipeline([], device=name)):
        with pytest.raises(pxl.InvalidArgument, match=r"cpu, cuda\[:n\] or opencl\[:n\]"):
            call()


@pytest.mark.parametrize(
    ("to_host", "copy", "flags"),
    [(False, None, 0), (False, False, 0), (False, True, 2), (True, None, 2), (True, True, 2)],
)
def test_a_capsule_says_whether_it_is_a_copy(device, to_host, copy, flags):
    there = pxl.to_device(picture(), device)
    place = (1, 0) if to_host else there.__dlpack_device__()
    capsule = there.__dlpack__(max_version=(1, 0), dl_device=place, copy=copy)
    get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    # The flags follow the version and two pointers. DLPACK_FLAG_BITMASK_IS_COPIED is 2.
    assert ctypes.c_uint64.from_address(get(capsule, b"dltensor_versioned") + 24).value == flags
    assert '"dltensor"' in repr(there.__dlpack__(dl_device=place, copy=copy))
