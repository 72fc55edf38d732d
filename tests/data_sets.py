"""Small data sets in which each image shows its own number."""

import io
import tarfile

import numpy as np

import pixlane as pxl
from support import encode

PIPE = pxl.Pipeline([], seed=1)
RANDOM = pxl.Pipeline([pxl.RandomCrop(4), pxl.RandomErasing(0.5)], seed=1)


def image(number):
    pixels = np.full((6, 8, 3), number % 256, np.uint8)
    pixels[..., 1] = np.arange(48).reshape(6, 8)
    return pixels


def png(number):
    return encode(image(number), "PNG")


def numbers(images):
    return [int(each[..., 0].max()) for each in images]


def sample(number):
    return {"png": png(number), "cls": b"%d" % (number % 3), "txt": f"caption é {number}".encode()}


def write_shard(path, samples):
    """`samples` maps each one's name to its files."""
    kind = {".tar": "", ".tgz": "gz"}.get(path.suffix, path.suffix[1:])
    with tarfile.open(path, f"w:{kind}") as archive:
        for name, files in samples.items():
            for ending, data in files.items():
                member = tarfile.TarInfo(f"{name}.{ending}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return path


def write_shards(folder, sizes, ending=".tar"):
    starts = np.cumsum([0, *sizes])
    return [
        write_shard(
            folder / f"s-{i:03}{ending}", {f"{n:04}": sample(n) for n in range(*starts[i : i + 2])}
        )
        for i in range(len(sizes))
    ]


def summary(batches):
    return [(each.indices.tolist(), np.asarray(each.images).tobytes()) for each in batches]


def check_captions(batches, count):
    """Every sample comes once, with its own label and caption."""
    seen = []
    for batch in batches:
        own = numbers(batch.images)
        assert batch.labels.tolist() == [number % 3 for number in own]
        assert batch.fields["txt"] == [f"caption é {number}" for number in own]
        seen += own
    assert sorted(seen) == list(range(count))
    return seen
