"""Loading from an HTTP server and an S3 server, both with faults.

Cloud clients ask metadata addresses for credentials, so test_remote.py runs this file:

    python tools/loopback_only.py python -m pytest tests/frameworks/on_servers.py
"""

import collections
import concurrent.futures
import http.client
import itertools
import os
import socket
import subprocess
import sys
import threading
import time
import traceback
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    pytest.skip("run this through tools/loopback_only.py", allow_module_level=True)

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
from moto.server import ThreadedMotoServer

import pixlane as pxl
from data_sets import (
    PIPE,
    RANDOM,
    check_captions,
    numbers,
    png,
    sample,
    summary,
    write_shard,
    write_shards,
)
from pixlane._data import remote

SIZES = [5, 1, 9, 7, 3, 8]
SECRET = "hunter2"
FAULTS = ["dropped", "503", "short", "stalled"]
# The clients leave their connections to the collector.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


class Handler(BaseHTTPRequestHandler):
    """Serves the server's folder, or passes the request on to its S3 server."""

    def log_message(self, *_):
        pass

    def from_folder(self):
        file = self.server.folder / urllib.parse.unquote(self.path.partition("?")[0].lstrip("/"))
        if not file.is_file():
            return 404, {}, b""
        data = file.read_bytes()
        headers = {"ETag": f'"{hash(data)}"'} if self.server.has_tags else {}
        if (wanted := self.headers["Range"]) and self.server.has_ranges:
            start, end = map(int, wanted.removeprefix("bytes=").split("-"))
            return 206, headers, data[start : end + 1]
        return 200, headers, data

    def from_s3(self):
        connection = http.client.HTTPConnection(*self.server.s3)
        connection.request(self.command, self.path, headers=dict(self.headers))
        reply = connection.getresponse()
        return reply.status, dict(reply.headers), reply.read()

    def do_GET(self):
        name = self.path.partition("?")[0].rpartition("/")[2]
        self.server.requests[self.command, name] += 1
        fault = self.server.fault(self.command, name, self.server.requests[self.command, name])
        if fault == "stalled":
            time.sleep(1.5)
        if fault in ("dropped", "stalled"):
            return
        status, headers, data = self.from_s3() if self.server.s3 else self.from_folder()
        if fault and fault.isdigit():
            status, headers, data = int(fault), {}, b""
        self.send_response_only(status)
        length = {"Content-Length": len(data)} if self.server.has_lengths else {}
        for header, value in (length | headers).items():
            self.send_header(header, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data[: len(data) // 2] if fault == "short" else data)

    do_HEAD = do_GET


class Server(ThreadingHTTPServer):
    request_queue_size = 128
    has_tags = has_ranges = has_lengths = True
    s3 = None

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.requests, self.fault = folder, collections.Counter(), lambda *_: None
        self.url = f"http://user:{SECRET}@127.0.0.1:{self.server_port}"
        self.options = {"timeout": 30}

    def handle_error(self, *_):
        pass  # A client may hang up.

    def publish(self):
        if self.s3:
            system = fsspec.filesystem(
                "s3", key="a", secret="b", endpoint_url="http://{}:{}".format(*self.s3)
            )
            system.makedirs(self.url, exist_ok=True)
            system.put(f"{self.folder}/", self.url, recursive=True)

    def fetched(self):
        return {
            name for (command, name), count in self.requests.items() if command == "GET" and count
        }


@pytest.fixture(scope="module")
def s3():
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield server.get_host_and_port()
    server.stop()


@pytest.fixture
def web(tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "FIRST_PAUSE", 0.01)
    (tmp_path / "served").mkdir()
    with Server(tmp_path / "served") as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["http", "s3"])
def server(request, web):
    if request.param == "s3":
        web.s3, web.url = request.getfixturevalue("s3"), f"s3://bucket{web.server_port}"
        # The client's own retries are off, so that the loader's are what is tested.
        web.options["storage_options"] = {
            "key": "dummy",
            "secret": SECRET,
            "endpoint_url": f"http://127.0.0.1:{web.server_port}",
            "config_kwargs": {"retries": {"total_max_attempts": 1}},
        }
    return web


def settle(loader):
    """Wait for what a loader fetches for its next epoch."""
    concurrent.futures.wait(getattr(loader._feed.samples, "_early", {}).values())


def whole_epoch(loader):
    numbers = everything(loader)
    settle(loader)
    return numbers


def shards(server, sizes=SIZES):
    write_shards(server.folder, sizes)
    server.publish()
    return f"{server.url}/s-{{000..{len(sizes) - 1:03}}}.tar"


def parquet(server):
    columns = {
        "image": list(map(png, range(33))),
        "label": [n % 3 for n in range(33)],
        "txt": [f"caption é {n}" for n in range(33)],
    }
    pq.write_table(pa.table(columns), server.folder / "t.parquet", row_group_size=10)
    server.publish()
    return f"{server.url}/t.parquet"


def images(server):
    for n in range(33):
        (server.folder / f"{n % 3}").mkdir(exist_ok=True)
        (server.folder / f"{n % 3}/{n}.png").write_bytes(png(n))
    server.publish()
    return [(f"{server.url}/{n % 3}/{n}.png", n % 3) for n in range(33)]


def everything(loader):
    return sorted(number for batch in loader for number in numbers(batch.images))


@pytest.mark.parametrize("source", [shards, parquet])
def test_every_sample_comes_with_its_fields(server, source):
    loader = pxl.Loader(
        source(server), PIPE, 4, True, fields=["txt"], shuffle_buffer=6, **server.options
    )
    check_captions(loader, 33)
    assert SECRET not in repr((loader, loader.state_dict(), next(iter(loader)).keys))


@pytest.mark.parametrize("server", ["s3"], indirect=True)
def test_a_buckets_folders_are_listed(server):
    images(server)
    loader = pxl.Loader(server.url, PIPE, **server.options)
    (batch,) = loader
    assert (loader.classes, batch.labels.tolist()) == (
        list("012"),
        [n % 3 for n in numbers(batch.images)],
    )
    shards(server)
    with pytest.raises(pxl.InvalidArgument, match="both images and data files"):
        pxl.Loader(server.url, PIPE, **server.options)
    (server.folder / "packed").mkdir()
    write_shards(server.folder / "packed", SIZES, ".tgz")
    server.publish()
    for source in (f"{server.url}/packed/", f"{server.url}/s-*.tar"):
        check_captions(pxl.Loader(source, PIPE, fields=["txt"], **server.options), 33)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("source", [shards, parquet, images])
def test_a_passing_fault_is_retried(server, source, fault):
    given = source(server)
    server.fault = lambda command, name, count: (
        fault if count <= (1 if fault == "stalled" else 2) else None
    )
    options = server.options | ({"timeout": 1} if fault == "stalled" else {})
    assert everything(pxl.Loader(given, PIPE, 33, on_error="skip", **options)) == list(range(33))


@pytest.mark.parametrize("fault", ["503", "dropped", "403"])
@pytest.mark.parametrize(("source", "name"), [(shards, "s-003.tar"), (images, "20.png")])
def test_a_lasting_fault_is_raised_without_secrets(server, source, name, fault):
    given = source(server)
    if source is images and not server.s3:
        given = [(f"{url}?signature={SECRET}", label) for url, label in given]
    server.fault = lambda command, own, count: fault if own == name else None
    loader = pxl.Loader(given, PIPE, 4, on_error="skip", retries=1, **server.options)
    seen = []
    with pytest.raises(pxl.FetchError, match=f"://.*/{name}: it could not be fetched") as caught:
        seen.extend(number for batch in loader for number in numbers(batch.images))
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    server.fault = lambda *_: None
    loader.load_state_dict(loader.state_dict())
    assert seen + everything(loader) == list(range(33))


def test_an_absent_image_is_a_bad_sample_but_an_absent_shard_is_not(server):
    pairs = [*images(server), (f"{server.url}/gone.png", 0)]
    (batch,) = pxl.Loader(pairs, PIPE, on_error="skip", **server.options)
    assert (len(batch), isinstance(batch.errors[0][2], FileNotFoundError)) == (33, True)
    with pytest.raises(pxl.FetchError, match=r"s-006\.tar: it could not be fetched: status 404$"):
        list(
            pxl.Loader(
                shards(server).replace("005", "006"), PIPE, on_error="skip", **server.options
            )
        )


@pytest.mark.parametrize("has_tags", [True, False])
def test_an_object_that_changes_is_noticed(server, has_tags):
    server.has_tags = has_tags
    loaders = [
        pxl.Loader(source(server), PIPE, 1, on_error="skip", **server.options)
        for source in (shards, images)
    ]
    assert [whole_epoch(loader) for loader in loaders] == [list(range(33))] * 2
    write_shard(server.folder / "s-001.tar", {"0005": sample(6)})
    (server.folder / "0/3.png").write_bytes(png(4))
    server.publish()
    for loader in loaders:
        # The next epoch's first shards may have come already, as they were before the change.
        with pytest.raises(pxl.FetchError, match="it has changed"):
            assert [everything(loader) for _ in range(2)] == [list(range(33))]


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("source", [shards, parquet])
def test_a_large_object_comes_in_pieces(web, source, has_ranges, monkeypatch):
    monkeypatch.setattr(remote, "REQUEST_BYTES", 3000)
    web.has_ranges = has_ranges
    check_captions(pxl.Loader(source(web), PIPE, fields=["txt"]), 33)


def test_starting_resuming_and_each_rank_fetch_only_some_shards(web):
    url = shards(web, [4] * 200)

    def loader(**options):
        web.requests.clear()
        return pxl.Loader(url, RANDOM, 2, True, shuffle_buffer=8, **options)

    whole = loader()
    batches = iter(whole)
    next(batches)
    assert len(web.fetched()) < 30
    list(itertools.islice(batches, 379))
    state, rest = whole.state_dict(), summary(batches)
    settle(whole)
    resumed = loader()
    resumed.load_state_dict(state)
    assert summary(resumed) == rest
    assert len(web.fetched()) < 30
    settle(resumed)
    assert len(list(loader(rank=1, world_size=4, shard_sizes=4))) == 100
    assert len(web.fetched()) < 70


@pytest.mark.parametrize("options", [{}, {"rank": 2, "world_size": 4, "shard_sizes": 4}])
def test_an_epochs_first_shards_are_fetched_during_the_one_before(web, options):
    url = shards(web, [4] * 100)
    loader, fresh = (
        pxl.Loader(url, RANDOM, 2, True, shuffle_buffer=8, prefetch=0, **options) for _ in range(2)
    )
    fresh.set_epoch(1)
    expected = summary(fresh)
    del fresh
    list(loader)
    settle(loader)
    for shard in web.folder.glob("*.tar"):
        shard.unlink()
    assert summary(itertools.islice(loader, 4)) == expected[:4]


def test_a_failed_early_fetch_is_tried_again(web):
    loader = pxl.Loader(shards(web, [4] * 4), PIPE, 1, prefetch=0, retries=0)
    batches = iter(loader)
    next(batches)
    stream = loader._feed.samples
    concurrent.futures.wait(stream._loading.values())
    (web.folder / "s-000.tar").rename(web.folder / "away")
    assert len(list(batches)) == 15
    assert concurrent.futures.wait([stream._early[0]]).done.pop().exception()
    (web.folder / "away").rename(web.folder / "s-000.tar")
    assert len(list(loader)) == 16


@pytest.mark.parametrize("source", [shards, parquet, images])
def test_the_disk_cache_spares_the_second_run(server, source, tmp_path):
    given = source(server)
    for is_first in (True, False):
        server.requests.clear()
        loader = pxl.Loader(given, PIPE, disk_cache=tmp_path / "cache", **server.options)
        assert whole_epoch(loader) == list(range(33))
        assert bool(server.fetched()) == is_first


def test_the_disk_cache_is_bounded_and_never_stale(web, tmp_path):
    url, cache = shards(web), tmp_path / "cache"
    cache.mkdir()
    (cache / "mine.txt").write_text("kept")
    whole_epoch(pxl.Loader(url, PIPE, disk_cache=cache, disk_cache_bytes=50_000))
    assert 0 < sum(file.stat().st_size for file in cache.glob("*-cache")) <= 50_000
    assert (cache / "mine.txt").exists()
    for web.has_tags, number in itertools.product((True, False), (100, 101)):
        write_shard(web.folder / "s-001.tar", {"0005": sample(number)})
        assert whole_epoch(pxl.Loader(url, PIPE, disk_cache=cache))[-1] == number


def test_a_url_in_a_data_file_is_fetched_only_if_asked(web, tmp_path):
    urls = [url for url, _ in images(web)]
    pq.write_table(pa.table({"image": urls}), tmp_path / "t.parquet")
    (tmp_path / "t.csv").write_text("\n".join(["image", *urls]))
    for name in ("t.parquet", "t.csv"):
        with pytest.raises(pxl.InvalidArgument, match="fetch_urls") as caught:
            list(pxl.Loader(tmp_path / name, PIPE))
        assert SECRET not in str(caught.value)
    assert not web.requests
    for name in ("t.parquet", "t.csv"):
        assert everything(pxl.Loader(tmp_path / name, PIPE, 8, fetch_urls=True)) == list(range(33))


def test_a_program_ends_while_its_server_is_silent(web):
    url = shards(web)
    web.fault = lambda command, name, count: "stalled" if name > "s-002.tar" else None
    code = (
        f"import pixlane as p; a = p.Loader({url!r}, p.Pipeline([]), 2, retries=999); next(iter(a))"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=120
    )
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("source", [shards, images])
def test_a_short_reply_of_no_stated_length_is_retried(web, source):
    web.has_lengths = False
    web.fault = lambda command, name, count: (
        "short" if count == (3 if source is shards else 1) else None
    )
    loader = pxl.Loader(source(web), PIPE, on_error="skip")
    assert [everything(loader), everything(loader)] == [list(range(33))] * 2


def test_a_root_leads_only_to_its_own_files(web):
    (web.folder / "a#1.png").write_bytes(png(7))
    names = ["a#1.png", f"{web.url}/other.png"]
    for source in ({"image": names}, pa.table({"image": names})):
        (batch,) = pxl.Loader(source, PIPE, root=f"{web.url}?key={SECRET}", on_error="skip")
        assert (numbers(batch.images), "fetch_urls" in batch.errors[0][2].reason) == ([7], True)
        assert SECRET not in repr((batch.keys, batch.errors))
    assert web.fetched() == {"a%231.png"}


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3://KEY:SEC/RET@bucket/a.tar", "s3://bucket/a.tar"),
        ("https://host:8080/a@2x.png?key=b#c", "https://host:8080/a@2x.png"),
        ("s3://bucket/what?#1.png", "s3://bucket/what?#1.png"),
    ],
)
def test_what_is_shown_of_a_url(url, shown):
    assert remote.without_secrets(url) == shown
