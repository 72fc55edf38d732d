"""Turn image files into tensors, fast, with the same bytes as Pillow, torchvision or OpenCV.

>>> import pixlane as pxl
>>> pipe = pxl.Pipeline.preset("imagenet-eval")
>>> pipe.batch(["cat.jpg", "dog.jpg"]).images.shape
(2, 3, 224, 224)

An image is ``(H, W)`` or ``(H, W, C)`` in RGB order, of uint8, uint16 or float32: a NumPy array,
a PIL image or a DLPack tensor. Sizes are ``(height, width)``.
"""

from . import _core, _operators
from ._batch import Batch
from ._compare import Comparison, Difference, compare
from ._core import DeviceArray
from ._devices import DeviceInfo, devices, release_memory, synchronize, to_device, to_numpy
from ._errors import (
    DecodeError,
    DeviceError,
    Error,
    FetchError,
    FileError,
    InvalidArgument,
    LimitError,
)
from ._files import FileInfo, info, read_pages, write
from ._halftone_quality import halftone_quality
from ._jobs import Finding, Report, check, convert, run
from ._kernel import DeviceKernel, zeros
from ._loader import Loader
from ._loader_stats import LoaderStats
from ._mesh import Curvature, Mesh
from ._operators import *  # noqa: F403
from ._paths import Graph, geodesic_distance, shortest_paths, trace_path
from ._pipeline import Pipeline
from ._runtime import get_threads, instruction_set, set_threads
from ._scan import scan
from ._step import Step
from ._targets import Sample

__version__: str = _core.version()

__all__ = [
    "Batch",
    "Comparison",
    "Curvature",
    "DecodeError",
    "DeviceArray",
    "DeviceError",
    "DeviceInfo",
    "DeviceKernel",
    "Difference",
    "Error",
    "FetchError",
    "FileError",
    "FileInfo",
    "Finding",
    "Graph",
    "InvalidArgument",
    "LimitError",
    "Loader",
    "LoaderStats",
    "Mesh",
    "Pipeline",
    "Report",
    "Sample",
    "Step",
    "check",
    "compare",
    "convert",
    "devices",
    "geodesic_distance",
    "get_threads",
    "halftone_quality",
    "info",
    "instruction_set",
    "read_pages",
    "release_memory",
    "run",
    "scan",
    "set_threads",
    "shortest_paths",
    "synchronize",
    "to_device",
    "to_numpy",
    "trace_path",
    "write",
    "zeros",
]
__all__ += _operators.__all__
