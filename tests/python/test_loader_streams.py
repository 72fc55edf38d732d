"""The fields of shards, and the order of data sets that are read part by part."""

import io
import itertools
import json
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pixlane as pxl
from data_sets import (
    PIPE,
    RANDOM,
    check_captions,
    image,
    numbers,
    png,
    sample,
    summary,
    write_shard,
    write_shards,
)
from support import assert_same, encode

SIZES = [5, 1, 9, 0, 7, 3, 8]
ENDINGS = pytest.mark.parametrize("ending", [".tar", ".tar.gz"])


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    return write_shards(tmp_path_factory.mktemp("shards"), SIZES, ".tgz")


@pytest.mark.parametrize("ending", [".tar", ".tar.gz", ".tar.bz2", ".tar.xz"])
def test_captions_stay_with_their_images(tmp_path, ending):
    write_shards(tmp_path, SIZES, ending)
    for source in (tmp_path, tmp_path / f"s-00{{0..6}}{ending}", tmp_path / f"*{ending}"):
        loader = pxl.Loader(source, PIPE, 4, shuffle=True, fields=["txt"], shuffle_buffer=10)
        assert check_captions(loader, 33) != check_captions(loader, 33)


def test_patterns_are_those_of_webdataset(tmp_path):
    write_shards(tmp_path, [2, 2, 2])
    for pattern in (f"{tmp_path}/s-{{000,002}}.tar", f"{tmp_path}/s-000.tar::{tmp_path}/s-002.tar"):
        assert numbers(next(iter(pxl.Loader(pattern, PIPE))).images) == [0, 1, 4, 5]


@ENDINGS
def test_fields_are_decoded_by_their_endings(tmp_path, ending):
    vector = io.BytesIO()
    np.save(vector, np.array([0.5, 2]))
    files = {"JPG": encode(image(9)), "json": b'{"a": [1]}', "v.npy": vector.getvalue()}
    files |= {"pkl": b"raw", "id": b"7\n", "seg.png": encode(image(0)[..., 1], "PNG")}
    path = write_shard(tmp_path / f"s{ending}", {"d/x": sample(1) | files})
    wanted = ["json", "pkl", "id", "__key__", "__url__"]
    pipe = pxl.Pipeline([pxl.Flip()])
    (batch,) = pxl.Loader(
        path, pipe, image="png;jpg", label="v.npy", masks="seg.png", fields=wanted
    )
    assert batch.fields.pop("id").tolist() == [7]
    assert batch.fields == {
        "json": [{"a": [1]}],
        "pkl": [b"raw"],
        "__key__": ["d/x"],
        "__url__": [str(path)],
    }
    assert_same(batch.labels, np.float32([[0.5, 2]]))
    assert_same(batch.images[0], image(1)[:, ::-1])
    assert_same(batch.masks[0], image(0)[:, ::-1, 1])
    assert next(iter(pxl.Loader(path, pipe, image="jpg", label="txt"))).labels == ["caption é 1"]
    assert next(iter(pxl.Loader(path, pipe, image="jpg", label="id"))).labels.tolist() == [7]
    assert next(iter(pxl.Loader(path, pipe, image="jpg", label=None))).labels is None


@ENDINGS
def test_a_bad_field_fails_its_sample(tmp_path, ending):
    samples = {"a": sample(0), "b": sample(1) | {"txt": b"\xff"}, "c": {"png": png(2), "cls": b"2"}}
    path = write_shard(tmp_path / f"s{ending}", samples)
    with pytest.raises(pxl.DecodeError, match=r"b\.png: its txt is damaged"):
        list(pxl.Loader(path, PIPE, fields=["txt"]))
    (batch,) = pxl.Loader(path, PIPE, fields=["txt"], on_error="skip")
    assert batch.fields["txt"] == ["caption é 0"]
    assert [(position, error.reason[:13]) for position, _, error in batch.errors] == [
        (1, "its txt is da"),
        (2, "it has no txt"),
    ]
    (batch,) = pxl.Loader(path, PIPE, fields=["txt"], on_error="mark")
    assert (batch.ok.tolist(), len(batch.fields["txt"])) == ([True, False, False], 3)
    for options in ({"fields": ["text"]}, {"image": "webp"}, {"label": "index"}):
        with pytest.raises(pxl.InvalidArgument, match=r"no (sample has the field|text|webp|index)"):
            pxl.Loader(path, PIPE, **options)


def test_asking_for_fields_keeps_a_state_good(tmp_path):
    write_shards(tmp_path, SIZES)
    plain, other = (pxl.Loader(tmp_path, RANDOM, 4, True, fields=names) for names in ([], ["txt"]))
    batches = iter(plain)
    next(batches)
    other.load_state_dict(plain.state_dict())
    assert summary(other) == summary(batches)


@settings(max_examples=60, deadline=None)
@given(
    st.integers(1, 4),
    st.integers(2, 9),
    st.sampled_from([0, 1, 4, 100]),
    st.booleans(),
    st.sampled_from([{}, {"pad_shards": True}, {"drop_last": True}]),
    st.integers(0, 20),
)
def test_ranks_share_a_stream_and_resume_it(packed, ranks, size, buffer, is_counted, ending, stop):
    def loader(rank):
        options = {"shuffle_buffer": buffer or 1, "shard_sizes": SIZES if is_counted else None}
        return pxl.Loader(
            packed, RANDOM, size, buffer > 0, rank=rank, world_size=ranks, **options, **ending
        )

    whole = [summary(loader(rank)) for rank in range(ranks)]
    assert len({len(batches) for batches in whole}) == 1
    assert not is_counted or len(loader(0)) == len(whole[0])
    seen = [index for batches in whole for indices, _ in batches for index in indices]
    if "pad_shards" in ending:
        assert (len(set(seen)), len(seen)) == (33, -(-33 // ranks) * ranks)
    else:
        assert len(set(seen)) == len(seen) == (33 // ranks // size * size * ranks if ending else 33)
    first = loader(0)
    stop = len(list(itertools.islice(first, min(stop, len(whole[0])))))
    state = json.loads(json.dumps(first.state_dict()))
    for rank in range(ranks):
        resumed = loader(rank)
        resumed.load_state_dict(state)
        assert summary(resumed) == whole[rank][stop:]


def test_the_order_of_a_stream_is_the_same_in_every_release(packed):
    loader = pxl.Loader(packed, PIPE, 12, shuffle=True, shuffle_buffer=10)
    assert numbers(next(iter(loader)).images) == [15, 0, 21, 20, 17, 18, 19, 1, 16, 2, 32, 26]


def test_a_streams_sample_is_that_of_a_single_call(packed):
    loader = pxl.Loader(packed, RANDOM, 33, shuffle=True, shard_sizes=SIZES, cache_bytes=1e6)
    for epoch in range(2):
        (batch,) = loader
        for result, index in zip(batch.images, batch.indices, strict=True):
            assert_same(result, RANDOM(png(index), index=index, epoch=epoch))


def test_a_streams_mistakes_are_named(packed, tmp_path):
    with pytest.raises(TypeError, match="give shard_sizes"):
        len(pxl.Loader(packed, PIPE))
    for options, message in (
        ({"shard_sizes": 5}, r"s-001\.tgz: it has 1 samples, but was to have 5"),
        ({"shard_sizes": [5]}, "there are 7 shards"),
        ({"shard_sizes": {"s-000.tgz": 5}}, r"no entry for .*s-001"),
        ({"weights": "balanced"}, "read part by part"),
        ({"cache_bytes": 1e6}, "needs the number of samples"),
    ):
        with pytest.raises(pxl.InvalidArgument, match=message):
            list(pxl.Loader(packed, PIPE, **options))
    other = pxl.Loader(packed, PIPE, shuffle=True, shuffle_buffer=5)
    with pytest.raises(pxl.InvalidArgument, match="another order"):
        other.load_state_dict(pxl.Loader(packed, PIPE, shuffle=True).state_dict())
    (tmp_path / "cut.tgz").write_bytes(packed[2].read_bytes()[:-9])
    with pytest.raises(pxl.DecodeError, match=r"cut\.tgz: it cannot be unpacked"):
        list(pxl.Loader([packed[0], tmp_path / "cut.tgz"], PIPE, on_error="skip"))


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")
def test_a_stream_goes_on_in_a_forked_child(packed):
    expected = summary(pxl.Loader(packed, RANDOM, 2, True, shuffle_buffer=4))
    batches = iter(pxl.Loader(packed, RANDOM, 2, True, shuffle_buffer=4))
    next(batches)
    if (child := os.fork()) == 0:
        try:
            os._exit(int(summary(batches) != expected[1:]))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_a_folder_that_links_to_itself_is_looked_at_once(tmp_path):
    write_shard(tmp_path / "a.tar.gz", {"0": sample(0)})
    for name in ("again", "once-more"):
        (tmp_path / name).symlink_to(tmp_path)
    with pytest.raises(pxl.InvalidArgument, match="data files and other things"):
        pxl.Loader(tmp_path, PIPE)


def test_no_shard_of_a_folder_is_passed_over(tmp_path):
    write_shard(tmp_path / "a.tar", {"0": sample(0)})
    write_shard(tmp_path / "a.tar.gz", {"0": sample(0)})
    assert len(pxl.Loader(tmp_path, PIPE, 1)) == 1
    write_shard(tmp_path / "b.tar.gz", {"1": sample(1)})
    check_captions(pxl.Loader(tmp_path, PIPE, fields=["txt"]), 2)
