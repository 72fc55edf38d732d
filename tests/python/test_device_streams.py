"""DLPack's stream protocol, against a library of our own making on the CUDA test device.

There, work runs only when something waits for it, so a missing order always gives wrong bytes.
"""

import contextlib
import ctypes
import sys
import types
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pytest

import pixlane as pxl
from support import assert_same, picture

GLOBAL, THREAD_LOCAL, RELAXED = range(3)
UNSUPPORTED, INVALIDATED = 900, 901


class Library:
    """A stream of its own in the primary context, as PyTorch would have."""

    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        context, device = c_void_p(), ctypes.c_int()
        self.call("cuDeviceGet", byref(device), 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), device)
        self.call("cuCtxPushCurrent_v2", context)
        self.context = context
        self.stream = self.new("cuStreamCreate", 1)

    def call(self, name, *arguments):
        assert getattr(self.driver, name)(*arguments) == 0

    def new(self, name, *arguments):
        handle = c_void_p()
        self.call(name, byref(handle), *arguments)
        return handle

    @contextlib.contextmanager
    def capture(self, mode=GLOBAL, status=0):
        """Capture a graph on a new stream. Ending the capture must give `status`."""
        stream = self.new("cuStreamCreate", 1)
        self.call("cuStreamBeginCapture_v2", stream, mode)
        try:
            yield stream
        finally:
            ended = self.driver.cuStreamEndCapture(stream, byref(c_void_p()))
        assert ended == status

    def count(self, what):
        self.driver.fake_cuda_count.restype = ctypes.c_int64
        return self.driver.fake_cuda_count(what.encode())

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


@pytest.mark.parametrize("named", ["own", 1, -1])
def test_a_freed_result_waits_for_streams_that_were_never_named(library, named):
    image = picture(105, 107)
    stream = library.stream.value if named == "own" else named
    capsule = pxl.to_device(image, "cuda").__dlpack__(stream=stream)
    pxl.synchronize("cuda")
    unnamed = library.new("cuStreamCreate", 1)
    seen = library.read_later(data_of(capsule), image, unnamed)
    del capsule
    for _ in range(5):
        pxl.to_device(0 * image, "cuda").__dlpack__(stream=stream)
        pxl.synchronize("cuda")
    pxl.release_memory("cuda")  # The test device unmaps what is freed, without waiting.
    library.call("cuStreamSynchronize", unnamed)
    assert_same(seen, image)


@pytest.mark.parametrize(
    ("mode", "allocating"), [(GLOBAL, UNSUPPORTED), (THREAD_LOCAL, 0), (RELAXED, 0)]
)
def test_the_test_device_keeps_the_rules_of_a_capture(library, mode, allocating):
    driver, event = library.driver, library.new("cuEventCreate", 2)
    with ThreadPoolExecutor(1) as other:
        other.submit(library.call, "cuCtxPushCurrent_v2", library.context).result()
        with library.capture(mode, INVALIDATED if allocating else 0):
            made = other.submit(driver.cuMemAlloc_v2, byref(c_void_p()), c_size_t(4))
            assert made.result() == allocating
        with library.capture(mode, INVALIDATED):
            recorded = other.submit(driver.cuCtxRecordEvent, library.context, event)
            assert recorded.result() == UNSUPPORTED


@pytest.mark.parametrize("mode", [GLOBAL, THREAD_LOCAL])
@pytest.mark.parametrize("side", ["cpu", "device"])
def test_a_loader_works_while_the_training_loop_captures(library, photos, mode, side, monkeypatch):
    monkeypatch.setenv("PIXLANE_DECODE", side)
    files = photos[1] * 4
    steps = [pxl.Resize((24 + mode, 32))]
    expected = [batch.images for batch in pxl.Loader(files, pxl.Pipeline(steps), 2)]
    batches = iter(pxl.Loader(files, pxl.Pipeline(steps, device="cuda"), 2))
    for even, odd in zip(expected[::2], expected[1::2], strict=True):
        capsule = next(batches).images.__dlpack__(stream=library.stream.value)
        seen = library.read_later(data_of(capsule), even, library.stream)
        del capsule
        with library.capture(mode):
            # Taking a batch sets the loader's thread to work, and fetching it waits for that.
            assert_same(pxl.to_numpy(next(batches).images), odd)
        library.call("cuStreamSynchronize", library.stream)
        assert_same(seen, even)


def test_calls_on_the_capturing_thread_leave_the_capture_valid(library):
    pxl.release_memory("cuda")
    pxl.to_device(IMAGE, "cuda").__dlpack__(stream=library.stream.value)
    pxl.synchronize("cuda")
    with library.capture() as stream:
        result = pxl.flip(pxl.to_device(IMAGE, "cuda"))
        capsule = result.__dlpack__(stream=stream.value)
        result.__dlpack__(stream=-1)
    seen = library.read_later(data_of(capsule), IMAGE, stream)
    library.call("cuStreamSynchronize", stream)
    assert_same(seen, IMAGE[:, ::-1])
    mode = ctypes.c_int(GLOBAL)
    library.call("cuThreadExchangeStreamCaptureMode", byref(mode))
    assert mode.value == GLOBAL


def test_a_training_loop_reuses_its_batches_memory(library):
    def allocations_after(steps):
        for _ in range(steps):
            capsule = pxl.to_device(IMAGE, "cuda").__dlpack__(stream=library.stream.value)
            library.call("cuCtxSynchronize")
            del capsule
        return library.count("allocations")

    assert allocations_after(5) == allocations_after(20)


def test_results_that_are_exported_with_no_stream_do_not_pile_up(library):
    before = library.count("allocations")
    for _ in range(20):  # The pool keeps an eighth of 1 GiB, which is four of these.
        pxl.zeros(30 << 20, "uint8", "cuda").__dlpack__(stream=-1)
        library.call("cuCtxSynchronize")
    assert library.count("allocations") - before < 12


def test_freed_results_make_way_when_memory_is_short(library):
    image = picture(500, 500)
    pxl.release_memory("cuda")
    capsule = pxl.to_device(image, "cuda").__dlpack__(stream=library.stream.value)
    seen = library.read_later(data_of(capsule), image, library.stream)
    pxl.synchronize("cuda")
    del capsule
    library.driver.fake_cuda_leave_memory(ctypes.c_int64(0))
    try:
        assert not pxl.to_numpy(pxl.to_device(0 * image, "cuda")).any()
    finally:
        library.driver.fake_cuda_leave_memory(ctypes.c_int64(2**30))
    assert_same(seen, image)


def test_a_tensor_is_refused_while_pytorch_captures(library, monkeypatch):
    class Captured(Tensor):
        requires_grad = False
        device = types.SimpleNamespace(index=0)

    cuda = types.SimpleNamespace(current_device=lambda: 0, is_current_stream_capturing=lambda: True)
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(Tensor=Captured, cuda=cuda))
    with pytest.raises(pxl.DeviceError, match="cannot be part of a CUDA graph"):
        pxl.flip(Captured(library, IMAGE))


def test_a_paddle_tensor_on_another_gpu_is_waited_for(library, monkeypatch):
    current = ["gpu:1"]

    @contextlib.contextmanager
    def device_guard(place):
        current.append(place)
        yield
        current.pop()

    class PaddleTensor(Tensor):
        """As Paddle's does, it orders the stream of the current GPU, and not of its own."""

        place = "gpu:0"

        def __dlpack__(self, stream):
            if current[-1] == self.place:
                return super().__dlpack__(stream)
            capsule = self.template.__dlpack__(stream=-1)
            data_of(capsule).value = self.address.value
            return capsule

    paddle = types.SimpleNamespace(
        Tensor=PaddleTensor, device=types.SimpleNamespace(device_guard=device_guard)
    )
    monkeypatch.setitem(sys.modules, "paddle", paddle)
    tensor = PaddleTensor(library, IMAGE)
    library.write_later(tensor.address, IMAGE)
    assert_same(pxl.to_numpy(pxl.flip(tensor)), IMAGE[:, ::-1])
    assert current == ["gpu:1"]
