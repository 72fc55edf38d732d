"""A mesh of the size and the numbering of FreeSurfer's average cortex."""

import numpy as np

import pixlane as pxl


def cortex_like() -> pxl.Mesh:
    """Return an icosahedron that is split seven times, and folded: 163,842 vertices.

    Each split numbers its vertices after the last's, so neighbours are far apart in memory.
    """
    golden = (1 + 5**0.5) / 2
    points = np.array(
        [np.roll([0, a, b * golden], k) for k in range(3) for a in (-1, 1) for b in (-1, 1)]
    )
    near = np.isclose(np.linalg.norm(points[:, None] - points, axis=2), 2)
    faces = np.argwhere(near[:, :, None] & near[None] & near[:, None])
    faces = faces[(faces[:, 0] == faces.min(1)) & (np.linalg.det(points[faces]) > 0)]
    for _ in range(7):
        ends = np.sort([faces, np.roll(faces, -1, 1)], 0)
        keys, which = np.unique(ends[0] * len(points) + ends[1], return_inverse=True)
        (a, b, c), (ab, bc, ca) = faces.T, (len(points) + which.reshape(-1, 3)).T
        faces = np.hstack([[a, ab, ca], [b, bc, ab], [c, ca, bc], [ab, bc, ca]]).T
        points = np.vstack([points, points[keys // len(points)] + points[keys % len(points)]])
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    folds = np.sin(points @ np.random.default_rng(0).normal(0, 9, (3, 8))).sum(1, keepdims=True)
    return pxl.Mesh(points * (70 + 2 * folds), faces)
