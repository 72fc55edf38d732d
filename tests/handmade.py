"""Parts of files that no library will write."""

import struct
import zlib

import numpy as np


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def with_png_chunks(png, *chunks, last=False):
    """Put chunks after the header, or before the end marker."""
    at = len(png) - 12 if last else 33
    return png[:at] + b"".join(png_chunk(*chunk) for chunk in chunks) + png[at:]


def png_stream(rows):
    return zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))


def gif_screen(height, width, palette, background=0):
    flags = 0x80 | (len(palette).bit_length() - 2)
    return (
        b"GIF89a" + struct.pack("<HHBBB", width, height, flags, background, 0) + palette.tobytes()
    )


def gif_frame(indices, top=0, left=0, palette=None, transparent=None, disposal=0, code_size=8):
    """Each pixel follows a clear code, so that the codes never widen."""
    flags = disposal << 2 | (transparent is not None)
    control = b"!\xf9\x04" + struct.pack("<BHBB", flags, 5, transparent or 0, 0)
    height, width = indices.shape
    own = b"\0" if palette is None else bytes([0x80 | (len(palette).bit_length() - 2)])
    own += b"" if palette is None else palette.tobytes()
    clear = 1 << code_size
    codes = [code for index in indices.flat for code in (clear, int(index))] + [clear + 1]
    bits = (np.array(codes)[:, None] >> np.arange(code_size + 1)) & 1
    data = np.packbits(bits, bitorder="little").tobytes()
    blocks = [data[at : at + 255] for at in range(0, len(data), 255)]
    place = struct.pack("<4H", left, top, width, height)
    joined = b"".join(bytes([len(block)]) + block for block in blocks)
    return control + b"," + place + own + bytes([code_size]) + joined + b"\0"


def riff_chunk(kind, data):
    return kind + struct.pack("<I", len(data)) + data + bytes(len(data) % 2)
