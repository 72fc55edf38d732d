"""pixlane.torch.DataLoader, alone and under DDP, Accelerate and Lightning on two processes."""

import json
import os
import pickle
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torchvision.transforms import v2

import pixlane as pxl
from data_sets import PIPE, RANDOM, image, png, write_shards
from pixlane.torch import DataLoader

SIZES = [5, 1, 9, 7, 3, 8]
PAIRS = [(png(n), n % 3) for n in range(10)]


def train(trainer, source, out, checkpoint=None, sizes=None):
    """Return what each rank saw."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shared = os.environ | {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
        "SHARD_SIZES": json.dumps(sizes),
    }
    ranks = [{"RANK": r, "LOCAL_RANK": r, "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"} for r in "01"]
    command = [
        sys.executable,
        Path(__file__).with_name("train.py"),
        trainer,
        source,
        out,
        *filter(None, [checkpoint]),
    ]
    # Lightning starts its second rank itself.
    processes = [
        subprocess.Popen(command, env=shared | own)
        for own in ([{}] if trainer == "lightning" else ranks)
    ]
    try:
        assert not any(process.wait(900) for process in processes)
    finally:
        for process in processes:
            process.kill()
    return [list(map(json.loads, (out / f"{rank}.log").read_text().splitlines())) for rank in "01"]


@pytest.mark.parametrize(
    ("trainer", "ending", "sizes"),
    [("ddp", ".tgz", None), ("accelerate", ".tar", None), ("lightning", ".tgz", SIZES)],
)
def test_two_ranks_share_each_epoch_and_resume_it(trainer, ending, sizes, tmp_path):
    write_shards(tmp_path, SIZES, ending)
    source = tmp_path / f"s-*{ending}"
    whole = train(trainer, source, tmp_path / "whole", sizes=sizes)
    assert list(map(len, whole)) == [15, 15]
    epochs = [
        [n for own in whole for at, shown, _ in own if at == epoch for n in shown]
        for epoch in range(3)
    ]
    assert [sorted(order) for order in epochs] == [list(range(33))] * 3
    assert len(set(map(tuple, epochs))) == 3
    for steps in (7, 10):
        resumed = train(
            trainer, source, tmp_path / f"from{steps}", tmp_path / f"whole/{steps}", sizes
        )
        assert resumed == [own[steps:] for own in whole]


def test_it_gives_a_loaders_batches_as_tensors():
    loader = DataLoader(PAIRS, RANDOM, batch_size=4, shuffle=True)
    assert (len(loader), len(loader.dataset), loader.batch_size) == (3, 10, 4)
    assert "DataLoader of 10 samples; rank 0 of 1 has 3 batches of 4" in repr(loader)
    copy = pickle.loads(pickle.dumps(loader))
    for (images, labels), (same, _), batch in zip(
        loader, copy, pxl.Loader(PAIRS, RANDOM, 4, True), strict=True
    ):
        assert torch.equal(images, torch.from_numpy(batch.images))
        assert torch.equal(images, same)
        assert (labels.dtype, labels.tolist()) == (torch.int64, batch.labels.tolist())


def test_fields_views_and_targets_have_their_places(tmp_path):
    (shard,) = write_shards(tmp_path, [2])
    ((_, captions),) = DataLoader(shard, PIPE, label="txt")
    assert captions == ["caption é 0", "caption é 1"]
    ((_, _, more),) = DataLoader(shard, PIPE, fields=["txt"], extras=["indices"], on_error="mark")
    assert (more["txt"], more["indices"].tolist(), more["ok"].tolist()) == (
        captions,
        [0, 1],
        [True] * 2,
    )
    views = pxl.Pipeline([pxl.Views([[pxl.CenterCrop(2)], []]), pxl.ToTensor(dtype="bfloat16")])
    ((images, _),) = DataLoader(shard, views)
    assert [(view.shape[-1], view.dtype) for view in images] == [
        (2, torch.bfloat16),
        (8, torch.bfloat16),
    ]
    table = {
        "image": [png(0)],
        "label": [[2]],
        "boxes": [[[1, 1, 3, 3]]],
        "mask": [image(0)[..., 1]],
    }
    ((_, masks),) = DataLoader(table, PIPE, masks="mask", label=None)
    assert masks.shape == (1, 6, 8)
    ((_, (target,)),) = DataLoader(table, PIPE, boxes="boxes")
    assert {name: each.tolist() for name, each in target.items()} == {
        "boxes": [[1, 1, 3, 3]],
        "labels": [2],
    }


def test_unequal_shapes_are_an_error_unless_asked_for():
    source = [image(0), image(1), image(2)[:4]]
    with pytest.raises(pxl.InvalidArgument, match=r"differ in shape, such as \(6, 8, 3\) and \(4,"):
        list(DataLoader(source, PIPE))
    assert [list(map(len, images)) for images, _ in DataLoader(source, PIPE, 2, as_list=True)] == [
        [6, 6],
        [4],
    ]
    ((images, _),) = DataLoader(source, pxl.Pipeline([pxl.PadBatch(8)]))
    assert images.shape == (3, 8, 8, 3)


def test_skipped_files_are_reported_once_an_epoch():
    loader = DataLoader([b"no", png(1), png(2), b"no"], PIPE, 2, on_error="skip")
    with pytest.warns(RuntimeWarning) as caught:
        assert [len(images) for _ in range(2) for images, _ in loader] == [1] * 4
    assert [str(each.message)[:36] for each in caught] == [
        f"In epoch {epoch}, 2 of the samples failed." for epoch in range(2)
    ]
    assert loader.stats().skipped == 2


def test_a_dataset_of_tensors_has_its_channels_first_for_an_import():
    images, stock = (
        torch.from_numpy(np.stack([image(1), image(2)])).permute(0, 3, 1, 2),
        v2.Resize(4),
    )
    for source in (
        torch.utils.data.TensorDataset(images, torch.tensor([5, 6])),
        (images, torch.tensor([5, 6])),
    ):
        ((found, labels),) = DataLoader(source, pxl.Pipeline.from_torchvision(stock, "tensor"))
        assert (torch.equal(found, stock(images)), labels.tolist()) == (True, [5, 6])
        with pytest.raises(pxl.InvalidArgument, match="input='tensor'"):
            list(DataLoader(source, pxl.Pipeline.from_torchvision(stock)))


def test_an_iterable_dataset_of_paths_is_listed(tmp_path):
    class Pairs(torch.utils.data.IterableDataset):
        def __iter__(self):
            yield tmp_path / "a.png", torch.tensor([3])

    (tmp_path / "a.png").write_bytes(png(0))
    assert [labels.tolist() for _, labels in DataLoader(Pairs(), PIPE)] == [[3]]


def test_only_lightning_needs_the_length_of_a_stream(tmp_path):
    loader = DataLoader(write_shards(tmp_path, [3], ".tgz"), PIPE)
    assert len(list(loader)) == 1
    with pytest.raises(pxl.InvalidArgument, match="Lightning needs the number of samples"):
        eval("len(loader)", {"__name__": "lightning.fabric.utilities.data", "loader": loader})
