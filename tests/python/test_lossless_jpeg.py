"""Lossless JPEG, on files from a small encoder that Pillow vouches for."""

import io
import struct

import numpy as np
import pytest
from PIL import Image

import pixlane as pxl
from support import assert_same, noise


def segment(marker, data):
    return struct.pack(">BBH", 0xFF, marker, len(data) + 2) + bytes(data)


def coded(rows, depth, predictor):
    """Code one run of rows. A difference of n bits has n itself, in five bits, for its code."""
    padded = np.pad(rows, ((1, 0), (1, 0), (0, 0)))
    a, b, c = padded[1:, :-1], padded[:-1, 1:], padded[:-1, :-1]
    guess = [a, b, c, a + b - c, a + (b - c >> 1), b + (a - c >> 1), a + b >> 1][
        predictor - 1
    ].copy()
    guess[0], guess[:, 0] = a[0], b[:, 0]
    guess[0, 0] = 1 << depth - 1
    bits = ""
    for difference in map(int, ((rows - guess + 32767) % 65536 - 32767).flat):
        size = difference.bit_length()
        extra = (difference - (difference < 0)) % (1 << size)
        bits += f"{size:05b}" + (f"{extra:0{size}b}" if 0 < size < 16 else "")
    bits += "1" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0")


def lossless(image, depth=8, predictor=1, shift=0, run=0, interleaved=True):
    image = np.atleast_3d(image).astype(int) >> shift
    height, width, channels = image.shape
    names = b"RGB"[:channels]
    frame = struct.pack(">BHHB", depth, height, width, channels)
    data = b"\xff\xd8" + segment(0xC3, frame + b"".join(bytes([n, 0x11, 0]) for n in names))
    data += segment(0xC4, [0, 0, 0, 0, 0, 17, *[0] * 11, *range(17)])
    data += segment(0xDD, struct.pack(">H", run * width))
    for scan in [range(channels)] if interleaved else [[c] for c in range(channels)]:
        tables = [byte for c in scan for byte in (names[c], 0)]
        data += segment(0xDA, [len(scan), *tables, predictor, 0, shift])
        for count, top in enumerate(range(0, height, run or height)):
            data += bytes([0xFF, 0xD0 + (count - 1) % 8]) if count else b""
            data += coded(image[top : top + (run or height), :, scan], depth - shift, predictor)
    return data + b"\xff\xd9"


@pytest.mark.parametrize("predictor", range(1, 8))
@pytest.mark.parametrize("options", [{}, {"run": 2}, {"interleaved": False}, {"shift": 2}])
def test_8_bits(predictor, options):
    for image in (noise((21, 9)), noise((21, 9, 3))):
        data = lossless(image, predictor=predictor, **options)
        kept = image >> options.get("shift", 0) << options.get("shift", 0)
        assert_same(kept, Image.open(io.BytesIO(data)))
        assert_same(pxl.read(data, "native"), kept)


def test_other_depths():
    deep = noise((6, 7), np.uint16)
    deep[0, :3] = 0, 32768, 0
    assert_same(pxl.read(lossless(deep, 16, 4), "native"), deep)
    assert_same(pxl.read(lossless(deep, 16, 4), "gray"), (deep >> 8).astype(np.uint8))
    assert_same(pxl.read(lossless(deep >> 4, 12), "native"), deep >> 4)
    assert pxl.read(lossless(np.array([[0, 2048, 4095]]), 12), "gray").tolist() == [[0, 128, 255]]
    assert pxl.read(lossless(np.array([[0, 1, 3]]), 2), "native").tolist() == [[0, 85, 255]]


def test_truncation():
    image = noise((8, 5, 3))
    data = lossless(image, run=2)
    for length in range(1, len(data) - 2):
        with pytest.raises(pxl.DecodeError, match="truncated"):
            pxl.read(data[:length])
    assert_same(pxl.read(data[:-2]), image)
    part = pxl.read(data[:-60], partial=True)
    assert_same(part[:4], image[:4])
    assert not part[-1].any()


def test_a_second_frame_is_damage():
    other = segment(0xC0, bytes([8, 0, 4, 0, 4, 1, 1, 0x11, 0]))
    data = lossless(noise((8, 5))).replace(b"\xff\xda", other + b"\xff\xda", 1)
    with pytest.raises(pxl.DecodeError, match="two frames"):
        pxl.read(data)
