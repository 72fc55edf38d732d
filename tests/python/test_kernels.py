"""Users' own kernels."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pixlane as pxl
from support import assert_same, examples_in, fake_cuda, noise, python

AXPY = """\
#ifndef T
#define T float
#endif
// KERNEL axpy(int old)
KERNEL axpy(T a, const GLOBAL T* x, /* in, and out */ GLOBAL T* y, uint32_t n) {
  const int64_t i = global_index();
  if (i < n) y[i] += a * x[i];
}
"""


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("float", np.float32), ("double", np.float64), ("int", np.int32), ("int64_t", np.int64)],
)
def test_each_type(device, name, dtype):
    kernel = pxl.DeviceKernel(AXPY, "axpy", device, group_size=32, defines={"T": name})
    values = (noise((5, 41), np.float32) * 1000).astype(dtype)
    x, y = pxl.to_device(values, device), pxl.zeros((5, 41), dtype, device)
    kernel.launch(205, dtype(-3), x, y, 205)
    kernel.launch(82, 7, x[:2], y[1:3], np.int64(82))
    expected = -3 * values
    expected[1:3] += 7 * values[:2]
    assert_same(pxl.to_numpy(y), expected)
    assert kernel.time(205, 0, x, y, 205, repeats=3) > 0


def test_a_slice_may_be_passed_twice_but_not_overlap(device):
    kernel = pxl.DeviceKernel(AXPY, "axpy", device)
    x = pxl.to_device(np.ones((3, 4), np.float32), device)
    kernel.launch(4, 2, x[1], x[1], 4)
    assert pxl.to_numpy(x)[:, 0].tolist() == [1, 3, 1]
    with pytest.raises(pxl.InvalidArgument, match="y: it overlaps part of x"):
        kernel.launch(4, 2, x, x[1], 4)


def test_it_is_ordered_with_operators_and_other_threads(device):
    kernel = pxl.DeviceKernel(AXPY, "axpy", device)
    image = noise((64, 48), np.float32).round()
    flipped = pxl.flip(pxl.to_device(image, device), "vertical")
    total = pxl.zeros(image.shape, np.float32, device)
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda a: kernel.launch(image.size, a, flipped, total, image.size), range(20))
        )
    assert_same(pxl.to_numpy(pxl.flip(total, "vertical")), 190 * image)


def test_wrong_arguments_start_nothing(device):
    kernel = pxl.DeviceKernel(AXPY, "axpy", device)
    x, y = pxl.to_device(np.ones(4, np.float32), device), pxl.zeros(4, "float32", device)
    for arguments, message in (
        ((1, x, y), r"axpy: it takes 4 arguments \(a, x, y, n\), but was given 3"),
        ((x, x, y, 4), "argument 1, a: it is an array, but must be one float"),
        ((1, 2, y, 4), "argument 2, x: it is a number, but must be an array of float32"),
        ((1, np.ones(4, np.float32), y, 4), "argument 2, x: it is on cpu.*to_device"),
        ((1, pxl.zeros(4, float, device), y, 4), "array of float64, but must be of float32"),
        ((1, x, y, 4.0), "argument 4, n: it is the float 4"),
        ((1, x, y, -1), "-1, which uint32_t cannot hold"),
        ((1, x, y, 2**32), "uint32_t cannot hold"),
        ((1e39, x, y, 4), "a float cannot hold"),
        ((1, [1.0], y, 4), "argument 2: it is of type list"),
        ((1, x, None, 4), "argument 3: it is of type NoneType"),
    ):
        with pytest.raises(pxl.InvalidArgument, match=message):
            kernel.launch(4, *arguments)
    with pytest.raises(pxl.InvalidArgument, match="threads"):
        kernel.launch(-1, 1, x, y, 4)
    with pytest.raises(pxl.LimitError, match="threads"):
        kernel.launch(2**62, 1, x, y, 4)
    assert not pxl.to_numpy(y).any()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_mistake_has_its_own_file_and_line(device, tmp_path, encoding):
    path = tmp_path / "my kernel é.cl"
    path.write_bytes(AXPY.replace("x[i]", "x[j]").replace("\n", "\r\n").encode(encoding))
    with pytest.raises(
        pxl.InvalidArgument, match=r"kernel é.cl: line 7: if \(i < n\) y\[i\] \+= a"
    ):
        pxl.DeviceKernel(path, "axpy", device, defines={"A": 1, "B": 2})


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("KERNEL kk(int n) {}", {}, "choose from kk"),
        ("#define N 3\nKERNEL k() {}", {"defines": {"N": 9}}, "under #ifndef"),
        ("KERNEL k(GLOBAL float* x) {\n add_to_global(x, 1);\n}", {}, "line 2: add_to_global"),
        ("__kernel void k(int n) {}", {}, "one starts `KERNEL k"),
        ("KERNEL void k(int n) {}", {}, "without `void`"),
        ("KERNEL k(float* x) {}", {}, "GLOBAL pointer"),
        ("KERNEL k(LOCAL float* x) {}", {}, "GLOBAL pointer"),
        ("KERNEL k(long n) {}", {}, "'long n' cannot be passed"),
        ("KERNEL k(uint8_t n) {}", {}, "cannot be passed"),
        ("KERNEL k(GLOBAL float x[]) {}", {}, "a type and a name"),
        ("#if A\ntypedef int T;\n#else\ntypedef float T;\n#endif\nKERNEL k(T n) {}", {}, "one way"),
        ("KERNEL k() {}", {"group_size": 10**6}, "group_size is 1000000"),
        ("KERNEL k() {}", {"defines": {"a b": 1}}, "no macro"),
        ("k.cl", {}, "pathlib.Path"),
    ],
)
def test_what_cannot_be_a_kernel(device, source, options, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        pxl.DeviceKernel(source, "k", device, **options)


def test_the_cpu_has_zeros_but_no_kernels():
    assert_same(pxl.zeros((2, 0, 3), bool, "cpu"), np.zeros((2, 0, 3), bool))
    with pytest.raises(pxl.InvalidArgument, match="CUDA or OpenCL"):
        pxl.DeviceKernel(AXPY, "axpy", "cpu")
    with pytest.raises(pxl.InvalidArgument, match="zeros"):
        pxl.zeros(-1, float, "cpu")


def test_the_manuals_kernel_runs_unchanged_on_cuda(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo/photos").mkdir(parents=True)
    pxl.write("demo/photos/rocket.jpg", noise((40, 50, 3)))
    code = examples_in("docs/kernels.md", "python")[0]
    result = python(code, **fake_cuda())
    assert result.returncode == 0, result.stderr
    assert "cuda:0" in result.stdout
