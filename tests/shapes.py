"""Meshes whose curvatures and distances are known."""

import numpy as np
from scipy.spatial import ConvexHull


def sphere(count=4000, radius=10):
    """Return evenly spread vertices, and faces that run anticlockwise from outside."""
    height = 1 - (2 * np.arange(count) + 1) / count
    turn = np.arange(count) * np.pi * (3 - 5**0.5)
    ring = np.sqrt(1 - height**2)
    vertices = radius * np.column_stack([ring * np.cos(turn), ring * np.sin(turn), height])
    faces = ConvexHull(vertices).simplices
    inward = np.linalg.det(vertices[faces]) < 0
    faces[inward] = faces[inward, ::-1]
    return vertices, faces


def torus(around=120, across=60, major=3, minor=1):
    """Return vertices, quadrangles, and each vertex's angle from the outer equator."""
    i, j = np.indices((around, across)).reshape(2, -1)
    u, v = 2 * np.pi * i / around, 2 * np.pi * j / across
    ring = major + minor * np.cos(v)
    vertices = np.column_stack([ring * np.cos(u), ring * np.sin(u), minor * np.sin(v)])
    corners = [(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)]
    return vertices, np.column_stack([a % around * across + b % across for a, b in corners]), v


def triangles(quadrangles):
    return quadrangles[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
