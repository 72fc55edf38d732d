"""Arrays, sequences, columns of lists, COCO and masks as sources; labels; weights; statistics."""

import gc
import json
import threading
import time
import weakref

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import pixlane as pxl
from data_sets import PIPE, RANDOM, image, numbers, png, summary
from support import assert_same, encode, picture

STACK = np.stack([image(number) for number in range(10)])
LABELS = [number % 3 for number in range(10)]


class Lazy:
    def __init__(self, item, count=10):
        self.item, self.count = item, count

    def __len__(self):
        return self.count

    def __getitem__(self, number):
        return self.item(number)


@pytest.fixture
def files(tmp_path):
    (tmp_path / "images").mkdir()
    for number in range(10):
        (tmp_path / f"images/{number}.png").write_bytes(png(number))
    return [tmp_path / f"images/{number}.png" for number in range(10)]


def only(source, pipe=PIPE, **options):
    (batch,) = pxl.Loader(source, pipe, **options)
    return batch


@pytest.mark.parametrize(
    "source",
    [
        (STACK, np.uint8(LABELS)),
        (STACK, LABELS),
        {"img": STACK, "label": np.array(LABELS)},
        [(png(n), n % 3) for n in range(10)],
        [{"image": {"bytes": png(n), "path": None}, "label": "abc"[n % 3]} for n in range(10)],
        Lazy(lambda n: (Image.fromarray(image(n)), np.int32(n % 3))),
        Lazy(lambda n: {"image": memoryview(png(n)), "label": n % 3}),
    ],
    ids=lambda source: type(source).__name__,
)
def test_every_source_gives_the_batches_of_its_files(files, source, device_or_cpu):
    pipe = pxl.Pipeline(RANDOM.steps, seed=1, device=device_or_cpu)
    options = {"batch_size": 3, "shuffle": True, "rank": 1, "world_size": 2, "cache_bytes": 1e6}
    ours, theirs = pxl.Loader(source, pipe, **options), pxl.Loader(files, RANDOM, **options)
    for _ in range(2):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(pxl.to_numpy(one.images), other.images)
            assert_same(one.labels, other.indices % 3)
            assert one.keys == other.indices.tolist()


def test_two_images_are_not_images_and_labels():
    batch = only([image(1), image(2)])
    assert (numbers(batch.images), batch.labels) == ([1, 2], None)
    assert only(STACK).images.shape == STACK.shape
    with pytest.raises(pxl.InvalidArgument, match="may be one image"):
        pxl.Loader(image(1), PIPE)


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        ([0.5, 2], {}, np.float32([0.5, 2])),
        ([1, 2], {"label_kind": "float"}, np.float32([1, 2])),
        ([[0.5, 1], [2, 3]], {}, np.float32([[0.5, 1], [2, 3]])),
        ([[2, 0], []], {"label_kind": "multi"}, np.float32([[1, 0, 1], [0, 0, 0]])),
        ([["b", "a"], ["c"]], {}, np.float32([[1, 1, 0], [0, 0, 1]])),
        (["b a", "c"], {"label_kind": "multi"}, np.float32([[1, 1, 0], [0, 0, 1]])),
        (["b a; c", "c"], {"label_kind": "multi"}, np.float32([[1, 1], [0, 1]])),
        (["10", "2"], {"classes": ["2", "10"]}, np.int64([1, 0])),
        (["b", "a"], {"classes": ["c", "b", "a"]}, np.int64([1, 2])),
        (["007", "=1+1"], {"label_kind": "text"}, ["007", "=1+1"]),
    ],
)
def test_each_kind_of_label(labels, options, expected):
    found = only({"image": STACK[:2], "label": labels}, **options).labels
    assert found == expected if isinstance(expected, list) else assert_same(found, expected) is None


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ((STACK, LABELS[1:]), {}, "10 images, but 9 values"),
        ((STACK, np.ones((10, 3), int)), {}, "label_kind='multi' if those are classes"),
        ((STACK, [1] * 9 + [2.5]), {}, "sample 9: its label 2.5 is no class"),
        ((STACK, [[1.0]] * 9 + [[1.0, 2]]), {}, r"sample 9: its label has shape \(2,\)"),
        ((STACK, [1] * 9 + [None]), {}, "sample 9: it has no label"),
        ((STACK, ["cat"] * 9 + ["Cat"]), {}, "several spellings"),
        ((STACK, LABELS), {"label": "kind"}, "no column 'kind', only 'image', 'label'"),
        ((STACK, LABELS), {"label_kind": "number"}, "label_kind is 'number'"),
        (STACK, {"label_kind": "float"}, "no column 'label'"),
        (Lazy(lambda n: (png(n), "cat")), {}, "give their names as classes"),
        (Lazy(lambda n: (png(n), "ab"[n % 2])), {"classes": ["a"]}, "'b' is not in classes"),
        (Lazy(lambda n: png(n) if n else (png(n), 1)), {}, "item 1 of source is an image"),
        (Lazy(png), {"fields": ["txt"]}, "no columns to choose"),
        (
            {"image": ["http://u:secret@localhost:1/a.png"]},
            {},
            "^http://localhost:1/a.png: it is a URL",
        ),
        ((STACK, np.eye(10, dtype=int)), {"label_kind": "multi"}, "pass label_kind='float'"),
        ((STACK, np.ones((10, 2), bool)), {"label_kind": "multi"}, "pass label_kind='float'"),
        ((STACK, np.eye(10, dtype=int)), {"classes": list("abcdefghij")}, "label_kind='multi' if"),
        ((STACK, [0.5] * 9 + [np.nan]), {}, "sample 9: it has no label"),
        ((STACK, ["1,000"] * 10), {"label_kind": "float"}, "thousands or a fraction"),
        ({"img": STACK, "fine_label": LABELS}, {}, "may be in 'fine_label'"),
        (Lazy(lambda n: (png(n), n or None)), {}, "sample 0: it has no label"),
        ("pipe:curl http://u:secret@localhost:1/a.tar", {}, "^no command is run[^:]*$"),
        (STACK, {"weights": [1, 2]}, "2 weights for 10 samples"),
        (STACK, {"weights": [1] * 9 + [-1]}, "weight 9 is -1"),
        (STACK, {"weights": [0] * 10}, "every weight is 0"),
        (STACK, {"weights": "balanced"}, "needs each sample's class"),
    ],
)
def test_mistakes_are_named(source, options, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        list(pxl.Loader(source, PIPE, **options))


def test_failed_samples_take_their_labels_and_fields_with_them():
    source = {
        "image": [png(0), b"no", png(2), None],
        "label": [0.5, 1, None, 3],
        "id": [9, 8, 7, 6],
    }
    batch = only(source, fields="id", on_error="skip")
    assert (batch.labels.tolist(), batch.fields["id"].tolist()) == ([0.5], [9])
    assert [(position, key) for position, key, _ in batch.errors] == [(1, 1), (2, 2), (3, 3)]
    assert only(source, on_error="mark").ok.tolist() == [True, False, False, False]


def test_classes_from_any_source_are_mixed():
    pipe = pxl.Pipeline([pxl.MixUp(1, 3)], seed=0)
    assert_same(
        only((STACK, LABELS), pipe).labels,
        pipe.batch(STACK, indices=range(10), labels=LABELS).labels,
    )


def test_a_sequences_own_error_is_raised_and_its_batch_stays_next():
    broken = {5}
    loader = pxl.Loader(Lazy(lambda n: png(n // (n not in broken))), PIPE, 4, on_error="skip")
    with pytest.raises(ZeroDivisionError):
        list(loader)
    broken.clear()
    loader.load_state_dict(loader.state_dict())
    assert [n for batch in loader for n in numbers(batch.images)] == list(range(4, 10))


def test_a_sequence_that_owns_its_loader_is_collected():
    source = Lazy(png)
    source.loader = pxl.Loader(source, PIPE, 2)
    list(source.loader)
    alive = weakref.ref(source)
    del source
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_lists_columns_are_chosen_by_name(files, tmp_path, encoding):
    rows = [f'{n};images\\{n}.png;{n},5;{-n};"a; b";{"xy"[n % 2]}' for n in range(10)]
    table = tmp_path / "list.csv"
    table.write_text("\r\n".join(["id;Photo;x;y;note;kind", *rows]), encoding)
    batch = only(table, image="photo", label=["x", "y"], fields=["note", "id"])
    assert numbers(batch.images) == list(range(10))
    assert_same(batch.labels, np.float32([[n + 0.5, -n] for n in range(10)]))
    assert batch.fields == {"note": ["a; b"] * 10, "id": list("0123456789")}
    loader = pxl.Loader(table, PIPE, image="Photo", label="kind", root=tmp_path)
    assert (loader.classes, next(iter(loader)).labels.tolist()) == (["x", "y"], [0, 1] * 5)
    assert only(table, image="photo", label="id").labels.tolist() == list(range(10))
    with pytest.raises(pxl.InvalidArgument, match="no column 'score'"):
        pxl.Loader(table, PIPE, image="photo", label="score")


def test_masks_are_found_in_their_folder(files, tmp_path):
    (tmp_path / "masks").mkdir()
    for number in range(10):
        Image.fromarray(image(0)[..., 1] + number).save(tmp_path / f"masks/{number}.bmp")
    pipe = pxl.Pipeline([pxl.RandomCrop(4)], seed=0)
    for source in (tmp_path / "images", files, {"image": files}):
        batch = only(source, pipe, masks=tmp_path / "masks", shuffle=True)
        assert_same(batch.masks, batch.images[..., 1] + batch.images[..., 0])
    (tmp_path / "masks/3.bmp").unlink()
    with pytest.raises(pxl.InvalidArgument, match=r"3\.png: .*masks has no mask of that name"):
        pxl.Loader(files, pipe, masks=tmp_path / "masks")


def test_cocos_boxes_move_with_their_images(files, tmp_path):
    coco = {
        "images": [
            {"id": 50 - n, "file_name": f"{n}.png", "height": 6, "width": 8} for n in range(3)
        ],
        "annotations": [
            {"image_id": 49, "bbox": [1, 2, 3, 2], "category_id": 3},
            {"image_id": 49, "bbox": [0, 0, 8, 6], "category_id": 1, "iscrowd": 1},
            {"image_id": 50, "bbox": [0, 0, 1.5, 1], "category_id": 1, "iscrowd": 0},
        ],
        "categories": [{"id": 3, "name": "car"}, {"id": 1, "name": "person"}],
    }
    path, pipe = tmp_path / "instances.json", pxl.Pipeline([pxl.Flip()])
    path.write_text(json.dumps(coco))
    loader = pxl.Loader(path, pipe, root=tmp_path / "images", fields=["id"])
    (batch,) = loader
    assert loader.classes == ["", "person", "", "car"]
    assert [each.tolist() for each in batch.boxes] == [[[6.5, 0, 8, 1]], [[4, 2, 7, 4]], []]
    assert [each.tolist() for each in batch.labels] == [[1], [3], []]
    assert batch.fields["id"].tolist() == [50, 49, 48]
    with pytest.raises(pxl.InvalidArgument, match="name their folder with root"):
        pxl.Loader(path, pipe)
    coco["images"][1]["width"] = 16
    path.write_text(json.dumps(coco))
    batch = only(path, pipe, root=tmp_path / "images", on_error="skip")
    assert (len(batch.boxes), batch.errors[0][2].reason) == (
        2,
        "it is 6x8, but its boxes are for 6x16",
    )
    coco["categories"].append({"id": -1, "name": "NaN"})
    coco["annotations"][0]["area"] = float("nan")
    coco["annotations"][2] |= {"image_id": "48", "bbox": [0, 0, -float("inf"), 1]}
    coco["images"][1]["width"] = 8
    path.write_text(json.dumps(coco))
    batch = only(path, pipe, root=tmp_path / "images", on_error="skip", classes=["car", "person"])
    assert [each.tolist() for each in batch.labels] == [[], [0]]
    assert "must be finite" in batch.errors[0][2].reason
    coco["annotations"][0]["image_id"] = 7
    path.write_text(json.dumps(coco), "utf-16")
    with pytest.raises(pxl.InvalidArgument, match="image 7, which is not listed"):
        pxl.Loader(path, pipe)
    path.write_text("[]")
    with pytest.raises(pxl.InvalidArgument, match="not COCO's JSON"):
        pxl.Loader(path, pipe)


@pytest.mark.parametrize("options", [{}, {"fields": ["note"]}])
def test_stray_quotes_before_the_paths_lose_no_row(files, tmp_path, options):
    rows = [f"{note},{file},1" for note, file in zip('x""', files, strict=False)]
    (tmp_path / "list.csv").write_text("\n".join(["note,image,label", *rows]))
    with pytest.raises(pxl.InvalidArgument, match="line 3: a quote runs on"):
        pxl.Loader(tmp_path / "list.csv", RANDOM, **options)


def test_named_columns_as_excel_saves_them(files, tmp_path):
    (tmp_path / "list.csv").write_text(f"sep=;\r\nDatei;Größe\r\n{files[0]};4\r\n", "cp1252")
    batch = only(tmp_path / "list.csv", pxl.Pipeline([pxl.Flip()]), image="Datei", label="Größe")
    assert batch.labels.tolist() == [4]


def test_weights_decide_how_often_a_sample_is_drawn(files):
    weights = np.array([0, 1, 2, 3, 4, 0, 1, 2, 3, 0] * 100)
    loader = pxl.Loader(files * 100, RANDOM, 1000, weights=weights, cache_bytes=1e6)
    (first,), (second,) = loader, loader
    counts = np.bincount(np.concatenate([first.indices, second.indices]) % 10, minlength=10)
    assert not counts[weights[:10] == 0].any()
    expected = weights[:10][weights[:10] > 0] / 16 * 2000
    assert stats.chisquare(counts[weights[:10] > 0], expected).pvalue > 0.001
    assert first.indices.tolist() != second.indices.tolist()
    repeats = only(files, RANDOM, weights=[1] + [0] * 9).images
    assert len({each.tobytes() for each in repeats}) > 5
    with pytest.raises(pxl.InvalidArgument, match="another order"):
        pxl.Loader(files * 100, RANDOM, weights=weights + 1).load_state_dict(loader.state_dict())


def test_balanced_classes_come_equally_often(files):
    pairs = [(file, int(number == 0)) for number, file in enumerate(files)] * 100
    batches = [
        only(source, batch_size=1000, weights="balanced")
        for source in (pairs, [(png(0), n) for _, n in pairs])
    ]
    assert 440 < batches[0].labels.sum() < 560
    assert summary(batches)[0][0] == summary(batches)[1][0]


def test_the_statistics_say_where_the_time_goes():
    def slowly(value):
        time.sleep(0.02)
        return value

    loader = pxl.Loader(
        Lazy(lambda n: slowly(png(n)) if n != 3 else b""), PIPE, 5, on_error="skip", prefetch=0
    )
    assert "no batch yet" in str(loader.stats())
    list(loader)
    found = loader.stats()
    assert (found.batches, found.samples, found.skipped) == (2, 9, 1)
    assert found.seconds >= found.waiting >= found.fetching >= 0.18
    loader = pxl.Loader(
        [encode(picture(60, 80))] * 4, pxl.Pipeline([pxl.Lambda(slowly)], threads=1)
    )
    list(loader)
    assert loader.stats().steps >= 0.07
    assert loader.stats().decoding > 0
    loader = pxl.Loader(STACK, PIPE)
    list(loader)
    assert loader.stats().decoding == 0


def test_a_gap_among_whole_numbers_leaves_them_classes():
    batch = only((STACK[:3], np.array([1, np.nan, 2])), on_error="skip")
    assert_same(batch.labels, np.int64([1, 2]))


def test_a_state_is_refused_for_other_images_in_memory():
    for one, other in ((STACK, STACK[::-1]), ([png(1), png(2)], [png(2), png(1)])):
        with pytest.raises(pxl.InvalidArgument, match="another order"):
            pxl.Loader(one, PIPE).load_state_dict(pxl.Loader(other, PIPE).state_dict())


def test_folders_names_can_be_numbers_or_text(tmp_path):
    for age in (10, 2):
        (tmp_path / str(age)).mkdir()
        (tmp_path / f"{age}/a.png").write_bytes(png(age))
    assert only(tmp_path, label_kind="float").labels.tolist() == [10, 2]
    assert only(tmp_path, label_kind="text").labels == ["10", "2"]


def test_a_list_is_read_rightly_or_refused(files, tmp_path):
    table = tmp_path / "list.tsv"
    table.write_text("file\tbreed\nimages/0.png\tcafé\n", "cp1252")
    assert pxl.Loader(table, PIPE, label="breed").classes == ["café"]
    with pytest.raises(pxl.InvalidArgument, match="other column may have labels"):
        pxl.Loader(table, PIPE, root=tmp_path)
    table.write_text('file\tnote\ty\nimages/0.png\t"big\t1\nimages/1.png\tsmall"\t2\n')
    with pytest.raises(pxl.InvalidArgument, match="line 2: a quote runs on"):
        pxl.Loader(table, PIPE, label="y")


def test_a_sequence_gives_masks_by_name_or_in_pairs(files, tmp_path):
    mask = Image.fromarray(image(0)[..., 1])
    mask.save(tmp_path / "mask.png")
    named = Lazy(lambda n: {"image": f"images/{n}.png", "label": "mask.png"})
    for batch in (only(Lazy(lambda n: (png(n), mask))), only(named, masks="label", root=tmp_path)):
        assert_same(batch.masks, STACK[..., 1])
        assert batch.labels is None


def test_a_loader_may_be_collected_under_a_lock_that_its_source_wants():
    lock, is_waiting = threading.Lock(), threading.Event()

    def item(number):
        if number > 1:
            is_held.wait()
            is_waiting.set()
            timed_out.append(not lock.acquire(timeout=20) or lock.release())
        return png(number)

    is_held, timed_out = threading.Event(), []
    loader = pxl.Loader(Lazy(item, 3), PIPE, 2)
    next(iter(loader))
    with lock:
        is_held.set()
        is_waiting.wait()
        del loader
        gc.collect()
        assert timed_out == []
