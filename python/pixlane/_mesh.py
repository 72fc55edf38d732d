"""Surfaces of triangles."""

from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _core
from ._errors import InvalidArgument
from ._numbers import integers, real, reals
from ._paths import Graph
from ._types import Array, Path


class Curvature(NamedTuple):
    """A value for each vertex.

    Attributes:
        mean: Positive where the surface is convex, seen from where its faces run anticlockwise.
        gaussian: Positive on domes and in bowls, and negative on saddles.
    """

    mean: Array
    gaussian: Array


Curvature.__module__ = "pixlane"


def _read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


class Mesh:
    """A surface of triangles. It does not change."""

    __module__ = "pixlane"

    def __init__(self, vertices: npt.ArrayLike, faces: npt.ArrayLike) -> None:
        """Copy (N, 3) coordinates and (M, 3) indices of vertices, as nibabel gives them."""
        points, corners = (
            reals("vertices", vertices, np.float64),
            integers("faces", faces, np.int32),
        )
        for name, array in (("vertices", points), ("faces", corners)):
            if array.shape[1:] != (3,):
                raise InvalidArgument(f"{name} has shape {array.shape}; it must be (count, 3)")
        self._native = _core.Mesh.of(points, corners)

    @classmethod
    def load(cls, path: Path) -> "Mesh":
        """Read a FreeSurfer surface, an OBJ or a PLY file, whatever its name."""
        mesh = cls.__new__(cls)
        mesh._native = _core.Mesh.load(path)
        return mesh

    @cached_property
    def vertices(self) -> Array:
        """(N, 3), of float64."""
        return _read_only(self._native.vertices())

    @cached_property
    def faces(self) -> Array:
        """(M, 3), of int32."""
        return _read_only(self._native.faces())

    def areas(self) -> Array:
        """Return each vertex's share of the surface: its mixed Voronoi area."""
        return self._native.areas()

    def curvature(self) -> Curvature:
        """Return the mean and the Gaussian curvature."""
        return Curvature(*self._native.curvature())

    def graph(
        self,
        curvature_weight: float = 0,
        avoid: Literal["bends", "ridges", "valleys"] = "bends",
        values: npt.ArrayLike | None = None,
    ) -> Graph:
        """Return each edge both ways, weighing its length times 1 + `curvature_weight` * its cost.

        Args:
            curvature_weight: A length, in the mesh's units. With 0, edges weigh their lengths.
            avoid: Which mean curvature costs: any, positive or negative. An edge averages its ends.
            values: In place of the mean curvature, one for each vertex. Ridges are positive.
        """
        overlay = reals("values", () if values is None else values, np.float64)
        if values is not None and overlay.shape != (len(self.vertices),):
            raise InvalidArgument(
                f"values has shape {overlay.shape}, but there are {len(self.vertices)} vertices"
            )
        weight = real("curvature_weight", curvature_weight)
        return Graph(*self._native.graph(weight, str(avoid), overlay))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.vertices, self.faces)

    def __repr__(self) -> str:
        return f"<Mesh of {len(self.vertices)} vertices and {len(self.faces)} faces>"
