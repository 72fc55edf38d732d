"""Meshes: their geometry, their files, and `pixlane paths`."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

import pixlane as pxl
from shapes import sphere, torus, triangles
from support import assert_same, command, noise

POINTS, QUADS, _ = torus(8, 6)
POINTS = POINTS.round(2).astype(np.float32).astype(float)
SMALL = pxl.Mesh(POINTS, triangles(QUADS))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_sphere():
    vertices, faces = sphere()
    mesh = pxl.Mesh(vertices, faces)
    mean, gaussian = mesh.curvature()
    np.testing.assert_allclose(mean, 0.1, rtol=0.05)  # Obtuse triangles at the poles are the worst.
    assert np.median(mean) == pytest.approx(0.1, rel=1e-5)
    np.testing.assert_allclose(gaussian, 0.01, rtol=0.05)
    assert gaussian @ mesh.areas() == pytest.approx(4 * np.pi, rel=1e-9)
    assert mesh.areas().sum() == pytest.approx(400 * np.pi, rel=0.002)
    np.testing.assert_allclose(pxl.Mesh(vertices, faces[:, ::-1]).curvature().mean, -mean)

    arcs = 10 * np.arccos(np.clip(vertices[1:] @ vertices[0] / 100, -1, 1))
    excess = pxl.shortest_paths(mesh.graph(), 0)[1:] / arcs - 1
    assert excess.min() > -0.001
    assert excess.mean() < 0.1


def test_a_torus():
    vertices, quads, angle = torus()
    mesh = pxl.Mesh(vertices, triangles(quads))
    mean, gaussian = mesh.curvature()
    ring = 3 + np.cos(angle)
    np.testing.assert_allclose(mean, (1 + np.cos(angle) / ring) / 2, atol=0.003)
    np.testing.assert_allclose(gaussian, np.cos(angle) / ring, atol=0.003)
    assert gaussian @ mesh.areas() == pytest.approx(0, abs=1e-9)
    # Halfway round the tube, and halfway round the hole.
    distances = pxl.shortest_paths(mesh.graph(), 30)
    assert distances[[0, 60 * 60 + 30]] == pytest.approx([np.pi, 2 * np.pi], rel=0.001)


def test_obtuse_triangles_share_out_their_whole_area():
    vertices, faces = sphere(300)
    mesh = pxl.Mesh(vertices * (6, 1, 0.5), faces)
    a, b, c = mesh.vertices[faces.T]
    assert mesh.areas().min() > 0
    assert mesh.areas().sum() == pytest.approx(
        np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
    )
    assert mesh.curvature().gaussian @ mesh.areas() == pytest.approx(4 * np.pi)


def test_a_rim_a_stray_vertex_and_faces_of_no_area():
    vertices, faces = sphere()
    cap = faces[(faces < 1000).all(1)]
    mesh = pxl.Mesh(vertices[:1001], [*cap, (0, 0, 1), (2, 2, 2)])
    mean, gaussian = mesh.curvature()
    np.testing.assert_allclose(mean[:1000], 0.1, rtol=0.05)
    np.testing.assert_allclose(gaussian[:1000], 0.01, rtol=0.05)
    assert (mean[1000], gaussian[1000]) == (0, 0)
    assert np.isinf(pxl.shortest_paths(mesh.graph(1), 0)).nonzero()[0].tolist() == [1000]


@pytest.mark.parametrize("avoid", ["bends", "ridges", "valleys"])
def test_weights(avoid):
    lengths = csr_array(SMALL.graph(), SMALL.graph().shape).tocoo()
    assert lengths.nnz == 6 * len(POINTS)
    ends = np.array([lengths.row, lengths.col])
    np.testing.assert_allclose(
        lengths.data, np.linalg.norm(POINTS[ends[0]] - POINTS[ends[1]], axis=1), 1e-6
    )
    for values in (None, POINTS[:, 0]):
        signed = SMALL.curvature().mean if values is None else values
        costs = {"bends": abs(signed), "ridges": signed, "valleys": -signed}[avoid].clip(0)
        expected = lengths.data * (1 + 2.5 * costs[ends].mean(0))
        np.testing.assert_allclose(SMALL.graph(2.5, avoid, values).data, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pxl.Mesh(POINTS, QUADS), r"faces has shape \(48, 4\)"),
        (lambda: pxl.Mesh(POINTS.T, SMALL.faces), "vertices has shape"),
        (lambda: pxl.Mesh(SMALL.faces, POINTS), "faces is float64"),
        (lambda: pxl.Mesh(POINTS, [(0, 1, 2), (3, 48, 5)]), "face 1 has the vertex 48"),
        (lambda: pxl.Mesh([(0, 0, 0), (0, np.nan, 0)], [(0, 1, 1)]), "vertex 1 has the coordinate"),
        (lambda: SMALL.graph(-1), "curvature_weight is -1"),
        (lambda: SMALL.graph(1, "ridge"), "did you mean 'ridges'"),
        (lambda: SMALL.graph(avoid="ridges"), "without a curvature_weight"),
        (lambda: SMALL.graph(1, values=[1, 2]), "48 vertices"),
        (lambda: SMALL.graph(1, values=np.full(48, np.nan)), r"values\[0\] is nan"),
    ],
)
def test_what_is_wrong_is_named(call, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        call()


def lines(rows, prefix="", suffix=""):
    return "".join(prefix + " ".join(f"{each}{suffix}" for each in row) + "\n" for row in rows)


def ply(form):
    header = (
        f"ply\nformat {form} 1.0\ncomment made by a test\nelement vertex 48\nproperty uchar red\n"
        "property float x\nproperty float32 y\nproperty double z\nelement face 48\n"
        "property list uchar uint vertex_indices\nproperty list uint8 short other\n"
        "element edge 0\nproperty int a\nend_header\n"
    ).encode()
    if form == "ascii":
        return (
            header
            + (lines(POINTS, "9 ") + lines([[*quad, 1, -5] for quad in QUADS], "4 ")).encode()
        )
    order = "<" if "little" in form else ">"
    points = np.array([(10, *each) for each in POINTS], f"u1,{order}f4,{order}f4,{order}f8")
    faces = np.array([(4, each, 1, -5) for each in QUADS], f"u1,(4,){order}u4,u1,{order}i2")
    return header + points.tobytes() + faces.tobytes()


OBJ = (lines(POINTS, "v ") + lines(QUADS + 1, "f ")).encode()
FREESURFER = (
    b"\xff\xff\xfecreated by a test\n\n"
    + np.array([48, 96], ">i4").tobytes()
    + POINTS.astype(">f4").tobytes()
    + SMALL.faces.astype(">i4").tobytes()
)
FILES = {
    "obj": OBJ,
    "obj from Windows": b"\xef\xbb\xbf" + OBJ.replace(b"\n", b" \r\n").replace(b"f ", b"f\t\\\r\n"),
    "obj with more": (
        "# f 1 2\nmtllib a.mtl\no thing\n"
        + lines([[*point, 1, 0, 0] for point in POINTS], "v ")
        + "vt 0 0\nvn 0 0 1\ns off\nl 1 2\n"
        + lines(QUADS - 48, "f ", "/1/1").replace("\n", " # a face\n")
    ).encode(),
    "ply": ply("ascii"),
    "ply from Windows": ply("ascii").replace(b"\n", b"\r\n"),
    "ply, little": ply("binary_little_endian"),
    "ply, big": ply("binary_big_endian"),
    "freesurfer": FREESURFER + b"\0\0\0\x14valid = 1\n",
}


@pytest.mark.parametrize("kind", FILES)
def test_files(kind):
    Path("lh.surface").write_bytes(FILES[kind])
    mesh = pickle.loads(pickle.dumps(pxl.Mesh.load("lh.surface")))
    assert_same(mesh.vertices, SMALL.vertices)
    assert_same(mesh.faces, SMALL.faces)
    assert not mesh.vertices.flags.writeable


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"some notes\n", "no vertices"),
        (b"v 0 0 0\n", "no faces"),
        (b"v 0 0 0\nv 1,5 0 0\n", "line 2: '1,5' is not a number"),
        (b"v 0 0 0\nv 1 0\n", "line 2: a number is missing"),
        (OBJ + b"f 0 1 2\n", "line 97: '0' is no vertex"),
        (OBJ + b"f 1 2 49\nf 1 2 3\n", "line 97: there is no vertex 49"),
        (ply("ascii")[:-20], "face 4.: the file is truncated"),
        (ply("binary_big_endian")[:-1], "face 47: the file is truncated"),
        (
            ply("ascii").replace(b"vertex 48", b"vertex 9999999999999"),
            "vertex 48: its line has more",
        ),
        (ply("ascii").replace(b"face 48", b"face 47"), "more than its header"),
        (ply("ascii").replace(b"double z", b"double w"), "no property z"),
        (ply("ascii").replace(b"double", b"quad"), "unknown type"),
        (FREESURFER[:-1], "truncated"),
        (FREESURFER[:-1] + b"\x30", "face 95 has the vertex 48"),
        (b"\xff\xff\xff" + np.array([48, 96, 1, 0], ">i4").tobytes(), "lh.curv"),
        (b'<?xml version="1.0"?>\n<GIFTI Version="1.0">', "nibabel"),
        (b"solid thing\n", "STL"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named(content, message):
    Path("bad").write_bytes(content)
    with pytest.raises(pxl.DecodeError, match=f"bad: .*{message}"):
        pxl.Mesh.load("bad")
    with pytest.raises(FileNotFoundError):
        pxl.Mesh.load("missing")


def test_the_command_writes_distances(device_or_cpu):
    Path("a.obj").write_bytes(OBJ)
    command("paths", "a.obj", "--from", 3, "-o", "one.npy", "--device", device_or_cpu)
    assert_same(np.load("one.npy"), pxl.shortest_paths(SMALL.graph(), 3))
    options = ["--from=3,9", "--from", 20, "--curvature-weight=2", "--avoid=ridges", "--limit=9"]
    expected = pxl.shortest_paths(SMALL.graph(2, "ridges"), [3, 9, 20], 9)
    summary = json.loads(command("paths", *options, "a.obj", "-o", "d/all.npy", "--json").stdout)
    assert_same(np.load("d/all.npy"), expected)
    assert summary["unreached"] == np.isinf(expected).sum() > 0
    command("paths", "a.obj", *options, "-o", "all.csv")
    table = np.genfromtxt("all.csv", delimiter=",", names=True)
    assert_same(table["from_9"].astype(np.float32), expected[1])
    assert_same(table["z"], POINTS[:, 2])


def test_the_command_gives_a_path():
    Path("a.obj").write_bytes(OBJ)
    distances, before = pxl.shortest_paths(SMALL.graph(), 0, predecessors=True)
    path = pxl.trace_path(before, 26)
    arguments = ["paths", "a.obj", "--from=0", "--to=26"]
    assert command(*arguments).stdout.splitlines()[0] == " ".join(map(str, path))
    found = json.loads(command(*arguments, "--json", "-o", "path.npy").stdout)
    assert found == {"distance": pytest.approx(distances[26]), "vertices": path.tolist()}
    assert_same(np.load("path.npy"), path)
    command(*arguments, "-o", "path.csv")
    assert np.loadtxt("path.csv", delimiter=",", skiprows=1)[:, 0].tolist() == path.tolist()
    assert "no path" in command(*arguments, "--limit=1", status=1).stderr
    assert "it exists" in command(*arguments, "-o", "path.csv", status=1).stderr


def test_the_command_crosses_an_image():
    costs = noise((20, 30), np.uint16)
    pxl.write("costs.png", costs)
    command("paths", "costs.png", "--from=2,25", "--from=19,0", "-o", "d.npy")
    assert_same(np.load("d.npy"), pxl.geodesic_distance(costs, [(2, 25), (19, 0)]))
    refusal = command("paths", "d.npy", "--from=0,0", "-o", "./d.npy", "--overwrite", status=1)
    assert "never replaced" in refusal.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--from=0"], 2, "give -o"),
        (["--from=0,1", "--to=2"], 2, "one vertex"),
        (["--from=x", "--to=2"], 2, "whole numbers"),
        (["--from=0", "-o", "a.png"], 2, ".npy or .csv"),
        (["--from=0", "--to=48"], 1, "are 0 to 47"),
    ],
)
def test_the_commands_mistakes(arguments, status, message):
    Path("a.obj").write_bytes(OBJ)
    assert message in command("paths", "a.obj", *arguments, status=status).stderr
