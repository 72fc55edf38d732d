"""Meshes from nibabel, and the cortex that nilearn ships."""

import re
import subprocess
import sys

import nibabel
import numpy as np
import pytest
from nilearn.datasets import fetch_surf_fsaverage

import pixlane as pxl
from support import ROOT, assert_same


@pytest.fixture(scope="module")
def pial():
    return pxl.Mesh(*nibabel.load(fetch_surf_fsaverage("fsaverage5").pial_left).agg_data())


def test_the_known_distances_and_curvature(pial):
    distances = pxl.shortest_paths(pial.graph(), 0)
    assert distances.argmax() == 1394
    assert (distances.max(), distances.mean()) == pytest.approx((223.8149, 122.0715), abs=2e-4)
    assert pial.curvature().gaussian @ pial.areas() == pytest.approx(4 * np.pi)


def test_freesurfers_files_are_read_as_nibabel_does(pial, tmp_path):
    path = tmp_path / "lh.pial"
    nibabel.freesurfer.write_geometry(path, pial.vertices, pial.faces)
    triangles = path.read_bytes()
    counts_and_quads = [bytes([0, 0, each]) for each in (5, 2, 0, 1, 2, 3, 1, 2, 3, 4)]
    head, quads = b"".join(counts_and_quads[:2]), b"".join(counts_and_quads[2:])
    for content in (
        triangles,
        b"\xff\xff\xff" + head + np.arange(-70, 80, 10).astype(">i2").tobytes() + quads,
        b"\xff\xff\xfd" + head + np.arange(15).astype(">f4").tobytes() + quads,
    ):
        path.write_bytes(content)
        vertices, faces = nibabel.freesurfer.read_geometry(path)
        assert_same(pxl.Mesh.load(path).vertices, vertices.astype(float))
        assert_same(pxl.Mesh.load(path).faces, faces.astype(np.int32))


def test_the_example_keeps_to_sulci(tmp_path):
    command = [sys.executable, "-W", "error", ROOT / "examples/cortex_path.py"]
    text = subprocess.check_output(command, cwd=tmp_path, text=True)
    shortest, sulcal = np.array(re.findall(r"([\d.]+) mm, (\d+)%", text), float)
    assert sulcal[0] > shortest[0]
    assert sulcal[1] > max(shortest[1], 80)
    assert (pxl.read(tmp_path / "cortex.png") == (220, 20, 60)).all(2).sum() > 20
