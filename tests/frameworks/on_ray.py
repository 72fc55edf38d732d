"""`pixlane.ray` on a real cluster: a head that does no work, and two worker nodes.

test_ray.py runs this. To run it alone:

    python tools/loopback_only.py python -m pytest tests/frameworks/on_ray.py
"""

import contextlib
import io
import json
import os
import re
import signal
import socket
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    pytest.skip(
        "Ray asks the clouds' metadata addresses, so run this through tools/loopback_only.py",
        allow_module_level=True,
    )

import pyarrow as pa
import pyarrow.parquet as pq
import ray
from fsspec.implementations.local import LocalFileSystem
from pyarrow.fs import FSSpecHandler, PyFileSystem
from ray.cluster_utils import Cluster

import pixlane as pxl
import pixlane.ray
from support import (
    ROOT,
    TESTS,
    assert_same,
    command,
    encode,
    fake_cuda,
    index_of,
    noise,
    picture,
    python,
)

# Ray leaves its logs and its daemons' handles open, and sets its own deprecated options.
pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:ray.data.context",
    "ignore::ResourceWarning",
    "ignore::pytest.PytestUnraisableExceptionWarning",
)

TEXTURE = pxl.Pipeline([pxl.LbpHistogram(((8, 1), (16, 2)), grid=(2, 1))])
RANDOM = pxl.Pipeline(
    [pxl.RandomResizedCrop(16), pxl.RandomHorizontalFlip(), pxl.ToTensor()], seed=5
)
NODE = {"num_cpus": 1, "num_gpus": 1, "node_ip_address": "127.0.0.1"}


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_TMPDIR", scratch)
        patch.setenv("LD_LIBRARY_PATH", str(TESTS / "fake_cuda"), prepend=":")
        patch.delenv("PIXLANE_THREADS", raising=False)
        head = {
            **NODE,
            "num_cpus": 0,
            "num_gpus": 0,
            "include_dashboard": False,
            "_system_config": {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500},
        }
        nodes = Cluster(initialize_head=True, head_node_args=head, enable_token_auth=False)
        nodes.add_node(**NODE)
        nodes.add_node(**NODE)
        ray.init(nodes.address, _node_ip_address="127.0.0.1")
        ray.data.DataContext.get_current().enable_progress_bars = False
        yield nodes
        ray.shutdown()
        nodes.shutdown()


def jpeg(number):
    return encode(picture(24 + number % 13, 40 - number % 7, number))


def write_files(folder, count):
    files = [folder / "ab"[number % 2] / f"{number:04}.jpg" for number in range(count)]
    for number, file in enumerate(files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(jpeg(number))
    return sorted(files)


def write_tar(path, members):
    with tarfile.open(path, "w") as archive:
        for name, contents in members:
            entry = tarfile.TarInfo(name)
            entry.size = len(contents)
            archive.addfile(entry, io.BytesIO(contents))


def write_shard(path, numbers):
    """Every 50th sample is damaged."""
    members = []
    for number in numbers:
        image = jpeg(number)[: 90 if number % 50 == 7 else None]
        members += [(f"{number:04}.cls", b"%d" % number), (f"{number:04}.jpg", image)]
    write_tar(path, members)


def by_key(rows):
    keyed = {row["key"]: row for row in rows}
    assert len(keyed) == len(rows), "a key appears twice"
    return keyed


def written(folder):
    return by_key(pq.read_table(folder).to_pylist())


def assert_as_on_one_machine(rows, source, pipe, epoch=0):
    loader = pxl.Loader(source, pipe, on_error="mark")
    loader.set_epoch(epoch)
    keys = []
    for batch in loader:
        keys += batch.keys
        labels = [None] * len(batch) if batch.labels is None else batch.labels
        for key, result, ok, label in zip(batch.keys, batch.images, batch.ok, labels, strict=True):
            assert rows[key]["label"] == label
            if ok:
                assert rows[key]["error"] is None
                stored = result.view(np.uint16) if result.dtype.names == ("bfloat16",) else result
                assert_same(rows[key]["result"], np.asarray(stored))
            else:
                assert rows[key]["result"] is None
                assert rows[key]["error"].startswith(f"{key}: ")
    assert sorted(rows) == sorted(keys)


def test_class_folders_with_bad_files_to_parquet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The workers are elsewhere.
    files = write_files(Path("photos"), 150)
    for file in files[:40]:  # A whole block fails.
        file.write_bytes(b"not a picture")
    files[70].write_bytes(b"")
    files[71].write_bytes(jpeg(0)[:-200])
    files[72].unlink()
    files[72].symlink_to("gone.jpg")
    pixlane.ray.read("photos", RANDOM, epoch=3).write_parquet(str(tmp_path / "out"))

    rows = written("out")
    assert_as_on_one_machine(rows, "photos", RANDOM, epoch=3)
    assert sum(row["error"] is not None for row in rows.values()) == 43
    assert rows[str(files[72])]["error"] == f"{files[72]}: cannot open: No such file or directory"
    for _, key, error in pxl.Pipeline([]).batch(files[70:72], "skip").errors:
        assert rows[key]["error"] == str(error)
    parts = sorted(Path("out").iterdir())
    assert len(parts) > 2
    assert all(pq.read_schema(part) == pq.read_schema(parts[0]) for part in parts)
    assert pq.read_schema(parts[0]).names == ["key", "label", "result", "error"]


def test_shards_keep_their_positions(tmp_path):
    shards = [tmp_path / f"s-{number}.tar" for number in range(4)]
    for shard, numbers in zip(shards, [(0, 200), (200, 210), (210, 210), (210, 240)], strict=True):
        write_shard(shard, range(*numbers))
    pixlane.ray.read(tmp_path / "s-{0..3}.tar", RANDOM).write_parquet(str(tmp_path / "out"))

    assert_as_on_one_machine(written(tmp_path / "out"), shards, RANDOM)
    assert max(pq.read_metadata(part).num_rows for part in (tmp_path / "out").iterdir()) < 200


@pytest.mark.parametrize("files", [[], ["alone.jpg"]], ids=["shards", "mixed"])
def test_shards_that_a_loader_refuses_give_what_the_command_does(files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("alone.jpg").write_bytes(jpeg(0))
    write_shard("cut.tar", range(200, 210))
    with tarfile.open("cut.tar") as archive:
        os.truncate("cut.tar", archive.getmember("0202.jpg").offset_data + 10)
    Path("none.tar").write_bytes(b"not a shard" * 100)
    two_images = [("dog.jpg", jpeg(1)), ("dog.png", encode(picture(), "PNG"))]
    bad_labels = [("cat.cls", b"cat"), ("cat.jpg", jpeg(2)), ("lost.cls", b"1")]
    good = [("./fox.jpg", jpeg(3)), ("./fox.CLS", b" 4\n")]
    write_tar("odd.tar", two_images + bad_labels + good)
    source = [*files, "cut.tar", "none.tar", "odd.tar"]
    rows = by_key(pixlane.ray.read(source, RANDOM).take_all())

    assert {key: row["label"] for key, row in rows.items() if row["label"] is not None} == {
        "cut.tar/0200.jpg": 200,
        "cut.tar/0201.jpg": 201,
        "odd.tar/fox.jpg": 4,
    }
    RANDOM.save("recipe.json")
    options = ["--seed", "5", "--on-error", "skip", "-o", "out.npy"]
    command("run", "recipe.json", *source, *options, status=1)
    index = index_of(Path("out.npy"))
    assert sorted(rows) == sorted(entry["key"] for entry in index)
    assert [entry["key"] for entry in index if entry["error"]] == ["cut.tar", "none.tar"]
    for entry in index:
        row = rows[entry["key"]]
        assert row["error"] == entry["error"]
        if entry["error"]:
            assert row["result"] is None
        else:
            assert_same(row["result"], np.load("out.npy")[entry["row"]])


def test_a_shard_that_is_replaced_after_it_was_indexed(tmp_path):
    write_shard(tmp_path / "s.tar", [1, 2])
    (tmp_path / "list.csv").write_text(f"{write_files(tmp_path, 1)[0]},4\n")
    dataset = pixlane.ray.read([tmp_path / "s.tar", tmp_path / "list.csv"], TEXTURE)
    write_shard(tmp_path / "s.tar", [2, 1])
    errors = {row["label"]: row["error"] for row in dataset.take_all()}
    assert errors.pop(4) is None
    assert all("s.tar has changed since it was indexed" in errors[label] for label in (1, 2))


def test_labels_are_found_in_an_unsorted_shard_and_count_in_given_classes(tmp_path):
    members = [("a.cls", b"1"), ("b.jpg", jpeg(0)), ("a.jpg", jpeg(1)), ("b.cls", b"2")]
    write_tar(tmp_path / "s.tar", members)
    rows = pixlane.ray.read(tmp_path / "s.tar", TEXTURE).take_all()
    assert {row["key"][-5:]: row["label"] for row in rows} == {"a.jpg": 1, "b.jpg": 2}
    write_files(tmp_path / "set", 2)
    rows = pixlane.ray.read(tmp_path / "set", TEXTURE, classes=["b", "c", "a"]).take_all()
    assert {Path(row["key"]).parent.name: row["label"] for row in rows} == {"a": 2, "b": 0}


def test_lists_pairs_and_mixed_sources(tmp_path, photos):
    folder, files = photos
    (tmp_path / "list.csv").write_text(f"path,label\n{files[0]},dog\nabsent.jpg,cat\n")
    write_shard(tmp_path / "s.tar", range(9))
    for source in (
        tmp_path / "list.csv",
        [(files[1], 7), (files[2], 3)],
        [write_files(tmp_path / "more", 1)[0].parent, files[0]],
    ):
        rows = by_key(pixlane.ray.read(source, TEXTURE).take_all())
        assert_as_on_one_machine(rows, source, TEXTURE)
    (tmp_path / "numbers.csv").write_text(f"{files[0]},4\n")
    source = [tmp_path / "s.tar", tmp_path / "numbers.csv"]
    assert_as_on_one_machine(by_key(pixlane.ray.read(source, RANDOM).take_all()), source, RANDOM)
    # It has images both in it and below it.
    assert_as_on_one_machine(by_key(pixlane.ray.read(folder, RANDOM).take_all()), files, RANDOM)


def test_a_name_that_is_not_utf8(tmp_path):
    (tmp_path / os.fsdecode(b"\xff.jpg")).write_bytes(jpeg(1))
    (tmp_path / os.fsdecode(b"\xfe.jpg")).write_bytes(b"")
    rows = by_key(pixlane.ray.read(tmp_path, TEXTURE).take_all())
    assert_same(rows[f"{tmp_path}/\\xff.jpg"]["result"], TEXTURE(jpeg(1)))
    assert rows[f"{tmp_path}/\\xfe.jpg"]["error"].count(".jpg") == 1


@pytest.mark.parametrize(
    "steps",
    [
        [pxl.Resize(20)],
        [pxl.Sharpness()],
        [pxl.Resize((5, 6)), pxl.ToTensor(dtype="float16")],
        [pxl.Resize((5, 6)), pxl.ToTensor(dtype="bfloat16")],
    ],
    ids=["many shapes", "a number", "float16", "bfloat16"],
)
def test_every_form_of_result_comes_back_from_parquet(steps, tmp_path):
    files = write_files(tmp_path / "photos", 5)
    files[1].write_bytes(b"")
    pipe = pxl.Pipeline(steps)
    pixlane.ray.read(files, pipe).write_parquet(str(tmp_path / "out"))
    assert_as_on_one_machine(written(tmp_path / "out"), files, pipe)


def test_native_depths_share_a_type_that_holds_them_all(tmp_path):
    images = {
        "a.png": noise((4, 5)),
        "b.png": noise((4, 5, 3), np.uint16),
        "c.png": noise((3, 2, 4)),
    }
    for name, image in images.items():
        pxl.write(tmp_path / name, image)
    rows = pixlane.ray.read(tmp_path, pxl.Pipeline([pxl.Decode("native")])).take_all()
    assert len(rows) == 3
    for row in rows:
        assert_same(row["result"], images[Path(row["key"]).name].astype(np.float32))


def test_a_column_of_bytes(tmp_path):
    contents = [jpeg(number) for number in range(300)]
    contents[3:5] = [None, b"not a picture"]
    indices = [None, -1, *range(1002, 1300)]
    names = [f"n{number}" for number in range(300)]
    table = pa.table({"jpg": contents, "name": names, "n": indices, "note": names})
    dataset = ray.data.from_arrow([table[:280], table[280:280], table[280:]])
    options = {"column": "jpg", "key": "name", "index": "n", "epoch": 2}
    pixlane.ray.transform(dataset, RANDOM, **options).write_parquet(str(tmp_path / "out"))

    rows = written(tmp_path / "out")
    assert sorted(rows) == sorted(names)
    assert list(rows["n9"]) == ["key", "n", "note", "result", "error"]
    errors = {key: row["error"] for key, row in rows.items() if row["result"] is None}
    assert re.match(r"n4: (?!source|<bytes>)", errors.pop("n4"))
    assert errors == {
        "n0": "n0: its 'n' is null",
        "n1": "n1: its 'n' is -1; an index must be 0 or more",
        "n3": "n3: its 'jpg' is null",
    }
    for number in range(5, 300):
        assert_same(
            rows[f"n{number}"]["result"], RANDOM(contents[number], index=1000 + number, epoch=2)
        )


def test_a_column_of_paths(photos):
    paths = [*map(str, photos[1]), "a\0b"]
    dataset = ray.data.from_arrow(pa.table({"path": paths}))
    rows = by_key(pixlane.ray.transform(dataset, TEXTURE, column="path").take_all())
    assert "zero byte" in rows.pop("a\0b")["error"]
    for path in paths[:-1]:
        assert_same(rows[path]["result"], TEXTURE(path))


def test_a_column_of_hugging_faces_structs(tmp_path):
    file = str(write_files(tmp_path, 1)[0])
    images = [
        {"bytes": jpeg(1), "path": "a.jpg"},
        {"bytes": None, "path": file},
        {"bytes": None, "path": None},
        None,
    ]
    dataset = ray.data.from_arrow(pa.table({"image": images, "n": range(4)}))
    rows = pixlane.ray.transform(dataset, TEXTURE, column="image", key="image").take_all()
    rows.sort(key=lambda row: row["n"])
    assert [row["key"] for row in rows] == ["a.jpg", file, None, None]
    assert_same(rows[0]["result"], TEXTURE(jpeg(1)))
    assert_same(rows[1]["result"], TEXTURE(file))
    assert all(row["error"].endswith("its 'image' is null") for row in rows[2:])


def test_a_task_with_one_cpu_starts_no_threads(tmp_path):
    def probe(block):
        """Ray runs this in the same task. The pool starts lazily, so see if it is yet to."""
        if "PROBED" in os.environ:
            return {"ran_here": [], "started_now": []}
        os.environ["PROBED"] = "1"
        ran_here = "pixlane._ray_workers" in sys.modules
        before = set(os.listdir("/proc/self/task"))
        pxl.Pipeline([pxl.Flip()], threads=2).batch(np.zeros((2, 9, 9, 1), np.uint8))
        started = set(os.listdir("/proc/self/task")) - before
        return {"ran_here": [ran_here], "started_now": [bool(started)]}

    dataset = pixlane.ray.read(write_files(tmp_path, 70), TEXTURE)
    found = dataset.map_batches(probe, batch_size=None).take_all()
    assert {(row["ran_here"], row["started_now"]) for row in found} == {(True, True)}


def test_more_threads_than_any_node_has_cpus(photos):
    pipe = pxl.Pipeline(TEXTURE.steps, threads=64)
    assert_as_on_one_machine(by_key(pixlane.ray.read(photos[1], pipe).take_all()), photos[1], pipe)


def test_a_pipeline_on_a_gpu(cluster, tmp_path):
    files = write_files(tmp_path / "photos", 6)
    files[2].write_bytes(b"")
    code = """
import sys, ray, pixlane as pxl, pixlane.ray
ray.init(sys.argv[1], _node_ip_address="127.0.0.1")
pixlane.ray.read(sys.argv[2], pxl.Pipeline([pxl.Flip()], device="cuda")).write_parquet(sys.argv[3])
"""
    result = python(code, cluster.address, tmp_path / "photos", tmp_path / "out", **fake_cuda())
    assert result.returncode == 0, result.stderr
    rows = written(tmp_path / "out")
    assert_as_on_one_machine(rows, tmp_path / "photos", pxl.Pipeline([pxl.Flip()]))


def test_what_is_refused(tmp_path):
    write_shard(tmp_path / "s-0.tar", range(2))
    (tmp_path / "empty").mkdir()
    for source, message in [
        (tmp_path / "empty", "holds no images"),
        (tmp_path / "s-{0..1}.tar", "s-1.tar"),
        ("s3://bucket/photos", "is a URL"),
        (7, "must be a path"),
    ]:
        with pytest.raises(pxl.Error, match=message):
            pixlane.ray.read(source, TEXTURE)
    with pytest.raises(pxl.InvalidArgument, match=r"must be a pixlane\.Pipeline"):
        pixlane.ray.read(tmp_path, [pxl.Flip()])
    with pytest.raises(pxl.InvalidArgument, match="epoch is -1"):
        pixlane.ray.read(tmp_path, TEXTURE, epoch=-1)
    with pytest.raises(pxl.InvalidArgument, match=r"must be a ray\.data\.Dataset"):
        pixlane.ray.transform([b""], TEXTURE)

    dataset = ray.data.from_arrow(pa.table({"bytes": [b""], "path": ["a"], "n": [1.5]}))
    for pipe, options, message in [
        (RANDOM, {}, "random_resized_crop is random"),
        (RANDOM, {"index": "n"}, "'n' holds double"),
        (
            TEXTURE,
            {"column": "jpg"},
            "column is 'jpg', but the dataset's columns are bytes, path",
        ),
        (TEXTURE, {"key": "id"}, "key is 'id'"),
        (TEXTURE, {"column": "n"}, "must hold encoded bytes"),
    ]:
        with pytest.raises(pxl.InvalidArgument, match=message):
            pixlane.ray.transform(dataset, pipe, **options)
    clashing = ray.data.from_arrow(pa.table({"bytes": [b""], "path": ["a"], "error": ["mine"]}))
    with pytest.raises(pxl.InvalidArgument, match="has a column 'error' already"):
        pixlane.ray.transform(clashing, TEXTURE)


def test_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(Path("photos"), 6)[0].write_bytes(b"")
    names = {}
    page = (ROOT / "docs/clusters.md").read_text().replace("/data/", f"{tmp_path}/")
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    assert len(names["keys"]) == 5
    assert_same(names["vectors"], names["pipe"].batch(names["keys"]).images)
    assert len(written("tensors")) == 6
    assert sorted(row["key"] for row in names["peaks"].take_all()) == sorted(names["keys"])


def stalling_file_system(marker):
    """One in which the fourth file's first writer stops for ever, when it has written a little."""

    class Stalling(FSSpecHandler):
        def open_output_stream(self, path, metadata):
            if len(os.listdir(os.path.dirname(path))) >= 3:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(f"{marker}.taken")
                    Path(path).write_bytes(b"PAR1" + bytes(1_000_000))
                    node = ray.get_runtime_context().get_node_id()
                    Path(f"{marker}.new").write_text(json.dumps([os.getpid(), node]))
                    os.rename(f"{marker}.new", marker)
                    time.sleep(3600)
            return super().open_output_stream(path, metadata)

    return PyFileSystem(Stalling(LocalFileSystem()))


def dead_nodes():
    return [each["NodeID"] for each in ray.nodes() if not each["Alive"]]


@pytest.mark.parametrize(
    ("victim", "pipe"), [("process", RANDOM), ("node", TEXTURE)], ids=["process", "node"]
)
def test_a_worker_is_killed_while_it_writes(victim, pipe, cluster, tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    if victim == "process":
        write_files(source, 400)
    else:  # The node also holds blocks of places, which must be made again.
        for number in range(4):
            write_shard(source / f"{number}.tar", range(150 * number, 150 * (number + 1)))
    marker = tmp_path / "stalled"
    dataset = pixlane.ray.read(source, pipe)
    pool = ThreadPoolExecutor(1)
    job = pool.submit(
        dataset.write_parquet, str(tmp_path / "out"), filesystem=stalling_file_system(marker)
    )
    while not marker.exists():
        assert not job.done(), job.result()
        time.sleep(0.05)
    process, node = json.loads(marker.read_text())
    if victim == "node":
        (doomed,) = (each for each in cluster.worker_nodes if each.node_id == node)
        cluster.remove_node(doomed, allow_graceful=False)
    else:
        os.kill(process, signal.SIGKILL)
    job.result()
    pool.shutdown()

    assert_as_on_one_machine(written(tmp_path / "out"), source, pipe)
    # The job may end before Ray's health checks have missed the node.
    deadline = time.monotonic() + 60
    while victim == "node" and not dead_nodes() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert dead_nodes() == ([node] if victim == "node" else [])
