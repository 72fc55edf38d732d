"""The shared library, as another language calls it."""

import ctypes as c

import numpy as np
import pytest

import pixlane as pxl
from support import BUILD, assert_same, encode, picture

PIPE = pxl.Pipeline(
    [
        pxl.ResizeByRule("sam", 40),
        pxl.ToTensor(),
        pxl.Outputs(mask="mask", size="size", pad_size=48),
    ]
)


class Source(c.Structure):
    _fields_ = (
        ("data", c.c_char_p),
        ("bytes", c.c_size_t),
        *((name, c.c_int64) for name in ("height", "width", "channels", "row_bytes")),
    )


class Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("capacity", c.c_size_t),
        ("name", c.c_char * 64),
        ("dtype", c.c_char * 16),
        ("axes", c.c_size_t),
        ("shape", c.c_int64 * 5),
        ("bytes", c.c_size_t),
    )


@pytest.fixture(scope="module")
def library():
    loaded = c.CDLL(str(BUILD / "libpixlane_c.so"))
    loaded.pixlane_last_error.restype = c.c_char_p
    return loaded


@pytest.fixture
def pipeline(library, device_or_cpu, tmp_path):
    PIPE.save(tmp_path / "recipe.json")
    text, handle = (tmp_path / "recipe.json").read_bytes(), c.c_void_p()
    size, device = c.c_size_t(len(text)), device_or_cpu.encode()
    assert library.pixlane_parse(text, size, device, 1, c.byref(handle)) == 0
    yield handle
    library.pixlane_free(handle)


def run(library, pipeline, source, short_by=0):
    """Return the status and the arrays."""
    tensors, count = (Tensor * 16)(), c.c_size_t()
    if status := library.pixlane_shapes(pipeline, c.byref(source), tensors, c.byref(count)):
        return status, {}
    arrays = {}
    for each in tensors[: count.value]:
        array = arrays[each.name.decode()] = np.full(
            each.shape[: each.axes], 7, each.dtype.decode()
        )
        each.data, each.capacity = array.ctypes.data, each.bytes
    each.capacity -= short_by
    return library.pixlane_run(pipeline, c.byref(source), tensors, count), arrays


def test_files_and_pixels_give_what_python_does(library, pipeline):
    file, rows = encode(picture(30, 70)), picture(30, 70).tobytes()
    sources = {file: Source(file, len(file)), None: Source(rows, len(rows), 30, 50, 3, 210)}
    for given, source in sources.items():
        status, arrays = run(library, pipeline, source)
        expected = PIPE(given or picture(30, 70)[:, :50])
        assert (status, list(arrays)) == (0, list(expected))
        for name, array in arrays.items():
            assert_same(array, expected[name])


def test_each_failure_has_a_status_and_a_message(library, pipeline):
    file = encode(picture(30, 70))
    status, arrays = run(library, pipeline, Source(file, len(file)), short_by=1)
    assert (status, library.pixlane_last_error()) == (
        1,
        b"size takes 16 bytes, but its buffer has 15",
    )
    assert all((array == 7).all() for array in arrays.values())
    for source, expected, message in (
        (Source(file, len(file) - 300), 2, b"truncated"),
        (Source(None, 5), 1, b"data is null"),
        (Source(file, 100, 10, 10, 3), 1, b"100 bytes cannot hold 10 rows"),
    ):
        assert run(library, pipeline, source)[0] == expected
        assert message in library.pixlane_last_error()
    handle = c.c_void_p(1)
    assert library.pixlane_load(b"missing.json", None, 0, c.byref(handle)) == 4
    assert handle.value is None
