"""Trace the shortest path across a cortex, and one that keeps to its sulci, and draw both.

python examples/cortex_path.py [-o cortex.png]

The surface is FreeSurfer's fsaverage5, which `pip install nilearn` brings.
"""

import argparse
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nilearn.datasets import fetch_surf_fsaverage
from PIL import Image, ImageDraw

import pixlane as pxl

PIXELS_TO_A_MM = 12


def side_view(mesh: pxl.Mesh) -> Any:
    """Return each vertex's place in a picture of the left side, with the front on the left."""
    flat = -mesh.vertices[:, 1:]
    return (flat - flat.min(0) + 5) * PIXELS_TO_A_MM


def draw(mesh: pxl.Mesh, shades: Any, paths: dict[str, Any]) -> Any:
    """Paint the faces from the farthest to the nearest, and then the paths, in their colours."""
    places = side_view(mesh)
    width, height = (places.max(0) + 5 * PIXELS_TO_A_MM).astype(int)
    picture = Image.new("RGB", (width, height), "white")
    pen = ImageDraw.Draw(picture)
    corners = mesh.vertices[mesh.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    light = 0.55 + 0.45 * np.abs(normals[:, 0]) / np.linalg.norm(normals, axis=1)
    grays = (light * shades[mesh.faces].mean(1)).astype(int)
    for face in np.argsort(-corners[:, :, 0].mean(1)):
        pen.polygon(places[mesh.faces[face]].ravel().tolist(), (grays[face],) * 3)
    for colour, path in paths.items():
        pen.line(places[path].ravel().tolist(), colour, 10, "curve")
    return pxl.resize(picture, (height // 3, width // 3), "lanczos")


def main() -> None:
    """Find the paths on the folded surface, and draw them on the inflated one."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("cortex.png"))
    parser.add_argument("--curvature-weight", type=float, default=100, help="in mm")
    arguments = parser.parse_args()
    files = fetch_surf_fsaverage("fsaverage5")
    white, inflated = (
        pxl.Mesh(*nibabel.load(files[name]).agg_data()) for name in ("white_left", "infl_left")
    )
    mean = white.curvature().mean
    # The outermost vertices near two points of the picture, in the frontal and the occipital lobe.
    places = side_view(inflated)
    start, end = (
        np.argmin(np.linalg.norm(places - places.max(0) * at, axis=1) + 3 * inflated.vertices[:, 0])
        for at in ((0.17, 0.45), (0.88, 0.55))
    )

    paths = {}
    for name, colour, graph in (
        ("Shortest", "royalblue", white.graph()),
        ("Avoiding ridges", "crimson", white.graph(arguments.curvature_weight, "ridges")),
    ):
        _, predecessors = pxl.shortest_paths(graph, int(start), predecessors=True)
        path = paths[colour] = pxl.trace_path(predecessors, int(end))
        length = np.linalg.norm(np.diff(white.vertices[path], axis=0), axis=1).sum()
        print(f"{name} ({colour}): {length:.1f} mm, {np.mean(mean[path] < 0):.0%} in sulci")
    pxl.write(arguments.output, draw(inflated, 205 + 45 * np.tanh(12 * mean), paths))


if __name__ == "__main__":
    main()
