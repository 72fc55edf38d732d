"""The loader with PyTorch's generator, and under ``torch.distributed`` in two real processes."""

import json
from concurrent.futures import ThreadPoolExecutor

import torch

import pixlane as pxl
from support import python

RANK = """
import datetime, json, sys, torch, torch.distributed as dist, pixlane as pxl
rank, store, files = int(sys.argv[1]), sys.argv[2], [sys.argv[3]] * 33
torch.manual_seed(rank)

def make(seed=None, files=files, **options):
    return pxl.Loader(files, pxl.Pipeline([pxl.Resize((2, 2))], seed=seed), 16, True, **options)

def outcome(make_loader):
    try:
        return [batch.indices.tolist() for batch in make_loader()]
    except pxl.InvalidArgument as error:
        return str(error)

early, early_shared = make(), make(distributed=True)
limit = datetime.timedelta(minutes=5)
dist.init_process_group("gloo", f"file://{store}", limit, world_size=2, rank=rank)
cases = {
    "unasked": make,
    "no rank": lambda: make(world_size=2),
    "early": lambda: early,
    "early and shared": lambda: early_shared,
    "whole": lambda: make(distributed=False),
    "by hand": lambda: make(rank=rank, world_size=2),
    "drawn": lambda: make(distributed=True),
    "drawn again": lambda: make(distributed=True),
    "two seeds": lambda: make(seed=rank + 1, distributed=True),
    "other files": lambda: make(files=files[rank:], distributed=True),
}
print(json.dumps({name: outcome(case) for name, case in cases.items()}))
dist.destroy_process_group()
"""


def test_two_ranks(photos, tmp_path):
    def run(rank):
        result = python(RANK, rank, tmp_path / "store", photos[1][0], GLOO_SOCKET_IFNAME="lo")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout.splitlines()[-1])

    def positions(batches):
        return sorted(index for batch in batches for index in batch)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(run, range(2))
    for name in ("by hand", "drawn", "drawn again", "two seeds"):
        assert (len(first[name]), len(second[name])) == (2, 2)
        assert positions(first[name] + second[name]) == list(range(33))
    for rank in (first, second):
        assert all(
            "pass distributed=True" in rank[name] for name in ("unasked", "no rank", "early")
        )
        assert "after init_process_group" in rank["early and shared"]
        assert "samples is 33 on rank 0, but 32 on rank 1" in rank["other files"]
        assert positions(rank["whole"]) == list(range(33))
        assert rank["drawn"] != rank["drawn again"]


def test_pytorchs_seed_makes_a_run_repeatable(photos):
    pipe = pxl.Pipeline([pxl.RandomResizedCrop(8)])

    def run(seed):
        torch.manual_seed(seed)
        loaders = [pxl.Loader(photos[1], pipe, shuffle=True) for _ in range(2)]
        return [batch.images.tobytes() for loader in loaders for batch in loader]

    assert run(1) == run(1) != run(2)
    assert len(set(run(1))) == 2
