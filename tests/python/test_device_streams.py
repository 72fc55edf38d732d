"""DLPack's stream protocol, against a library of our own making on the CUDA test device.

There, work runs only when something waits for it, so a missing order always gives wrong bytes.
"""

import ctypes
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pytest

import pixlane as pxl
from support import assert_same, picture


class Library:
    """A stream of its own in the primary context, as PyTorch would have."""

    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        context, device = c_void_p(), ctypes.c_int()
        self.call("cuDeviceGet", byref(device), 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), device)
        self.call("cuCtxPushCurrent_v2", context)
        self.stream = self.new("cuStreamCreate", 1)

    def call(self, name, *arguments):
        assert getattr(self.driver, name)(*arguments) == 0

    def new(self, name, *arguments):
        handle = c_void_p()
        self.call(name, byref(handle), *arguments)
        return handle

    def pinned(self, like):
        address = self.new("cuMemHostAlloc", c_size_t(like.nbytes), 0)
        memory = (ctypes.c_uint8 * like.nbytes).from_address(address.value)
        return address, np.frombuffer(memory, np.uint8).reshape(like.shape)

    def write_later(self, address, image):
        pinned, array = self.pinned(image)
        array[...] = image
        self.call("cuMemcpyHtoDAsync_v2", address, pinned, c_size_t(image.nbytes), self.stream)

    def read_later(self, address, like, stream):
        pinned, array = self.pinned(like)
        self.call("cuMemcpyDtoHAsync_v2", pinned, address, c_size_t(like.nbytes), stream)
        return array


def data_of(capsule):
    """The address in a DLManagedTensor, which is its first field."""
    get = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return c_void_p.from_address(get(capsule, b"dltensor"))


class Tensor:
    """The library's tensor. It speaks DLPack from before version 1.0."""

    def __init__(self, library, like):
        self.library = library
        self.address = library.new("cuMemAlloc_v2", c_size_t(like.nbytes + 4))
        self.template = pxl.to_device(like, "cuda")

    def __dlpack_device__(self):
        return (2, 0)

    def __dlpack__(self, stream):
        event = self.library.new("cuEventCreate", 2)
        self.library.call("cuEventRecord", event, self.library.stream)
        self.library.call("cuStreamWaitEvent", c_void_p(stream), event, 0)
        capsule = self.template.__dlpack__(stream=-1)
        data_of(capsule).value = self.address.value
        return capsule


@pytest.fixture(params=["cuda"])
def library():
    if not any(found.model == "Fake GPU" for found in pxl.devices()):
        pytest.skip("it runs on the test device, from test_device_process.py")
    made = Library()
    yield made
    made.call("cuCtxPopCurrent_v2", byref(c_void_p()))


IMAGE = picture(24, 32)


@pytest.mark.parametrize("number", ["own", 1, None])
def test_a_consumer_waits_for_our_kernels(library, number):
    stream = library.stream if number == "own" else c_void_p(1)
    result = pxl.flip(pxl.to_device(IMAGE, "cuda"))
    capsule = result.__dlpack__(stream=stream.value if number else None)
    seen = library.read_later(data_of(capsule), IMAGE, stream)
    library.call("cuStreamSynchronize", stream)
    assert_same(seen, IMAGE[:, ::-1])


def test_our_kernels_wait_for_a_producer(library):
    tensor = Tensor(library, IMAGE)
    library.write_later(tensor.address, IMAGE)
    assert_same(pxl.to_numpy(pxl.flip(tensor)), IMAGE[:, ::-1])


def test_a_producer_may_change_its_tensor_once_the_call_returns(library):
    tensor = Tensor(library, IMAGE)
    library.write_later(tensor.address, IMAGE)
    result = pxl.flip(tensor)
    library.write_later(tensor.address, 0 * IMAGE)
    library.call("cuStreamSynchronize", library.stream)
    assert_same(pxl.to_numpy(result), IMAGE[:, ::-1])


def test_out_is_ready_for_any_stream_once_the_call_returns(library):
    out = Tensor(library, IMAGE)
    pxl.flip(pxl.to_device(IMAGE, "cuda"), out=out)
    seen = library.read_later(out.address, IMAGE, library.stream)
    library.call("cuStreamSynchronize", library.stream)
    assert_same(seen, IMAGE[:, ::-1])


def test_a_freed_result_is_not_reused_while_its_consumer_is_late(library):
    image = picture(101, 103)
    capsule = pxl.to_device(image, "cuda").__dlpack__(stream=library.stream.value)
    seen = library.read_later(data_of(capsule), image, library.stream)
    pxl.synchronize("cuda")
    del capsule
    others = [pxl.to_device(0 * image, "cuda") for _ in range(20)]
    pxl.synchronize("cuda")
    library.call("cuStreamSynchronize", library.stream)
    assert_same(seen, image)
    assert not pxl.to_numpy(others[0]).any()


def test_a_shared_array_sees_what_its_consumer_wrote(library):
    shared = pxl.to_device(0 * IMAGE, "cuda")
    capsule = shared.__dlpack__(stream=library.stream.value)
    library.write_later(data_of(capsule), IMAGE)
    assert_same(pxl.to_numpy(pxl.flip(shared)), IMAGE[:, ::-1])
