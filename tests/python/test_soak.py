"""Eight calling threads, damaged files and forks. `make soak` runs it for 200,000 images."""

import ctypes
import faulthandler
import gc
import os
import random
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import pixlane as pxl
from support import MEAN, STD, encode, picture

IMAGES = int(os.environ.get("SOAK_IMAGES", "8000"))
THREADS = 8
FILES = 200
# Each round, every thread takes every file. Memory is compared after some to warm up.
ROUNDS = -(-IMAGES // (THREADS * FILES))
FORMATS = ["JPEG"] * 5 + ["PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM"]
DAMAGED = (55, 159)
STEPS = [
    pxl.RandomResizedCrop(64),
    pxl.RandomHorizontalFlip(),
    pxl.ColorJitter(0.4, 0.4, 0.4, 0.1),
    pxl.GaussianBlur(1),
    pxl.ToTensor(MEAN, STD),
]


@pytest.fixture
def files(tmp_path):
    paths = []
    for i in range(FILES):
        kind = FORMATS[i % len(FORMATS)]
        data = encode(picture(80 + i, 300 - i, i), kind)
        paths.append(tmp_path / f"{i:03}.{kind.lower()}")
        paths[-1].write_bytes(data[:200] if i in DAMAGED else data)
    return paths


def one_by_one(pipe, files, order):
    for i in order:
        try:
            yield i, zlib.crc32(pipe(files[i], index=i))
        except pxl.DecodeError:
            yield i, None


def in_batches(pipe, files, order):
    for start in range(0, len(order), 25):
        some = order[start : start + 25]
        batch = pipe.batch([files[i].read_bytes() for i in some], on_error="mark", indices=some)
        yield from checksums(some, batch)


def by_loader(pipe, files, order):
    for batch in pxl.Loader(files, pipe, 16 + order[0] % 16, shuffle=True, on_error="mark"):
        yield from checksums(batch.indices, batch)


def checksums(indices, batch):
    for i, image, ok in zip(indices, batch.images, batch.ok, strict=True):
        yield i, zlib.crc32(image) if ok else None


def holds_in_a_child(check):
    child = os.fork()
    if child == 0:
        status = 1
        try:
            status = 0 if check() else 1
        finally:
            os._exit(status)
    return os.waitpid(child, 0)[1] == 0


class HeapInfo(ctypes.Structure):
    """glibc's mallinfo2. Field 4 has the bytes that are mapped, and 7 the others in use."""

    _fields_ = (("fields", ctypes.c_size_t * 10),)


def usage():
    """Return the megabytes resident and in use on the heap, and the descriptors and threads."""
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = HeapInfo
    fields = mallinfo().fields
    counts = [len(os.listdir(f"/proc/self/{what}")) for what in ("fd", "task")]
    return pages * os.sysconf("SC_PAGESIZE") / 1e6, (fields[4] + fields[7]) / 1e6, *counts


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_soak(files, request):
    expected = dict(one_by_one(pxl.Pipeline(STEPS, seed=3, threads=1), files, range(FILES)))
    assert tuple(i for i in expected if expected[i] is None) == DAMAGED
    pipe = pxl.Pipeline(STEPS, seed=3, threads=4)

    def work(seed):
        order = random.Random(seed).sample(range(FILES), FILES)
        return dict((one_by_one, in_batches, by_loader)[seed % 3](pipe, files, order)) == expected

    usages = []
    request.addfinalizer(faulthandler.cancel_dump_traceback_later)
    with ThreadPoolExecutor(THREADS) as pool:
        for number in range(ROUNDS):
            faulthandler.dump_traceback_later(600, exit=True)  # A hang.
            verdicts = pool.map(work, range(number * THREADS, (number + 1) * THREADS))
            assert holds_in_a_child(lambda number=number: work(number))
            assert all(verdicts)
            usages.append(usage())
    memory, heap, descriptors, threads = zip(*usages, strict=True)
    settled = ROUNDS // 2
    print(f"\n{ROUNDS * THREADS * FILES} images and {ROUNDS} forks\nMB, heap, descriptors, threads")
    print(
        "\n".join("{:.0f} {:.2f} {} {}".format(*each) for each in usages[:: max(ROUNDS // 10, 1)])
    )
    assert max(memory[settled:]) < max(memory[:settled]) + 32
    assert max(heap[settled:]) < max(heap[:settled]) + 1
    assert max(descriptors[settled:]) <= max(descriptors[:settled])
    assert min(threads[settled:]) <= max(threads[:settled])
