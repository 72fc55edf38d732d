"""Parquet files, Hugging Face data sets and WebDataset's own shards, beside those libraries."""

import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pixlane as pxl
from data_sets import PIPE, RANDOM, check_captions, image, numbers, png, summary, write_shards
from pixlane._data import tables
from support import assert_same, encode

os.environ["HF_DATASETS_OFFLINE"] = "1"  # Other tests download models from the hub.
import datasets

NAMES = ["ant", "bee", "cat"]


@pytest.fixture(scope="module")
def data():
    columns = {
        "image": [{"bytes": png(n), "path": f"{n}.png"} for n in range(50)],
        "label": [n % 3 for n in range(50)],
        "txt": [f"caption é {n}" for n in range(50)],
    }
    features = {
        "image": datasets.Image(),
        "label": datasets.ClassLabel(names=NAMES),
        "txt": datasets.Value("string"),
    }
    return datasets.Dataset.from_dict(columns, datasets.Features(features))


@pytest.fixture
def folder(data, tmp_path):
    for part in range(2):
        data.shard(2, part).to_parquet(tmp_path / f"train-{part}.parquet", batch_size=4)
    return tmp_path


def test_parquet_has_its_labels_names_and_fields(folder):
    for source in (folder, folder / "train-*.parquet", folder / "train-{0..1}.parquet"):
        loader = pxl.Loader(source, PIPE, 8, shuffle=True, fields=["txt"], shuffle_buffer=10)
        assert (len(loader), loader.classes) == (7, NAMES)
        assert check_captions(loader, 50) != check_captions(loader, 50)
    (batch,) = pxl.Loader(folder, PIPE, classes=NAMES[::-1])
    assert batch.labels.tolist() == [2 - n % 3 for n in range(50)]
    assert batch.keys[26] == f"{folder}/train-1.parquet/1"


def test_parquet_and_a_dataset_give_the_same_batches(data, folder):
    sources = (folder, data, data.data.table, [(png(n), n % 3) for n in range(50)])
    first, *others = (summary(pxl.Loader(source, RANDOM, 8)) for source in sources)
    assert others == [first] * 3


def test_a_dataset_keeps_its_own_selection(data):
    chosen = data.shuffle(seed=0).select(range(20))
    loader = pxl.Loader(chosen, PIPE, fields=["txt"])
    (batch,) = loader
    assert_same(batch.images, np.stack([np.asarray(each) for each in chosen["image"]]))
    assert (batch.labels.tolist(), loader.classes) == (list(chosen["label"]), NAMES)
    (batch,) = pxl.Loader(chosen, PIPE, label="txt")
    assert batch.labels.tolist() == np.argsort(np.argsort(list(chosen["txt"]))).tolist()
    with pytest.raises(pxl.InvalidArgument, match="another order"):
        pxl.Loader(data.select(range(20)), PIPE).load_state_dict(loader.state_dict())


def test_a_dataset_that_cannot_be_read_as_it_is_is_refused(data):
    for source, message in (
        (data.with_transform(dict), "has a transform"),
        (datasets.DatasetDict(train=data), "has the splits train"),
        (data.to_iterable_dataset(), "can be read in any order"),
    ):
        with pytest.raises(pxl.InvalidArgument, match=message):
            pxl.Loader(source, PIPE)


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary()])
def test_image_bytes_are_not_copied(kind):
    column = pa.array([b"first", png(1), None, png(3)], kind)[1:]
    rows = tables.table_samples(pa.table({"image": column}), tables.Columns()).take([0, 1, 2])
    assert (bytes(rows.images[2]), rows.images[1]) == (png(3), None)
    assert np.shares_memory(rows.images[2], np.frombuffer(column.buffers()[2], np.uint8))


def test_columns_of_each_type(tmp_path):
    (tmp_path / "a.png").write_bytes(png(7))
    columns = {
        "file": ["a.png"] * 2,
        "score": [0.5, 1],
        "tags": [["b"], ["a", "b"]],
        "kind": ["y", "x"],
    }
    columns |= {"boxes": [[[0, 0, 2, 2]], []], "of_boxes": [[4], []]}
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")

    def labels(**options):
        (batch,) = pxl.Loader(tmp_path / "t.parquet", PIPE, **options)
        assert numbers(batch.images) == [7, 7]
        return [each.tolist() for each in batch.labels]

    assert labels(label="score") == [0.5, 1]
    assert labels(label="tags") == [[0, 1], [1, 1]]
    assert labels(label="kind") == [1, 0]
    assert labels(label="of_boxes", boxes="boxes") == [[4], []]


def test_parquets_faults_are_named(folder, data):
    loader = pxl.Loader(folder, PIPE, on_error="skip")
    data.to_parquet(folder / "train-1.parquet")
    with pytest.raises(pxl.FetchError, match=r"train-1\.parquet: it has changed"):
        list(loader)
    (folder / "test-0.parquet").write_bytes(b"PAR1")
    with pytest.raises(pxl.InvalidArgument, match="splits test and train"):
        pxl.Loader(folder, PIPE)
    with pytest.raises(pxl.DecodeError, match=r"test-0\.parquet: it is no sound Parquet file"):
        pxl.Loader(folder / "*.parquet", PIPE)
    with pytest.raises(FileNotFoundError):
        pxl.Loader(folder / "gone.parquet", PIPE)


def test_shards_of_zstandard(tmp_path):
    for path in write_shards(tmp_path, [5, 6]):
        with pa.CompressedOutputStream(f"{path}.zst", "zstd") as file:
            file.write(path.read_bytes())
    check_captions(pxl.Loader(tmp_path / "*.zst", PIPE, 4, fields=["txt"]), 11)


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
@pytest.mark.parametrize("name", ["s.tar", "s.tar.gz"])
def test_fields_are_webdatasets(tmp_path, name):
    import webdataset

    path, names = str(tmp_path / name), ["__key__", "txt", "json", "meta.id"]
    with webdataset.TarWriter(path) as writer:
        for n in range(5):
            writer.write(
                {"__key__": f"a.b/{n}", "png": png(n), "txt": "é", "json": [n], "meta.id": n}
            )
    theirs = list(webdataset.WebDataset(path, shardshuffle=False).decode().to_tuple(*names))
    (batch,) = pxl.Loader(path, PIPE, fields=names)
    assert list(zip(*batch.fields.values(), strict=True)) == theirs


def test_masks_may_be_bytes(tmp_path):
    masks = [encode(image(n)[..., 1], "PNG") for n in range(2)]
    table = pa.table({"image": [png(0), png(1)], "mask": [{"bytes": each} for each in masks]})
    pq.write_table(table, tmp_path / "t.parquet")
    for source in (table, tmp_path, datasets.Dataset(table)):
        (batch,) = pxl.Loader(source, PIPE, masks="mask")
        assert_same(batch.masks, batch.images[..., 1])


def test_a_state_is_refused_for_rewritten_parquet(data, tmp_path):
    data.to_parquet(tmp_path / "t.parquet")
    state = pxl.Loader(tmp_path, PIPE).state_dict()
    data.select([*range(1, 50), 0]).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(pxl.InvalidArgument, match="another order"):
        pxl.Loader(tmp_path, PIPE).load_state_dict(state)


def test_a_preview_is_not_taken_for_the_data_set(data, tmp_path):
    (tmp_path / "data").mkdir()
    data.to_parquet(tmp_path / "data/train-0.parquet")
    assert len(pxl.Loader(tmp_path, PIPE, 1)) == 50
    (tmp_path / "preview.png").write_bytes(png(0))
    with pytest.raises(pxl.InvalidArgument, match="give a pattern"):
        pxl.Loader(tmp_path, PIPE)
