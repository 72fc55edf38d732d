"""Time batches on accelerators, and print tables of Markdown.

Only NumPy is needed. With torchvision or CuPy, they are timed too. A row yields our own figure
before it calls a rival, and keeps that figure whatever happens next; see `isolation`.
"""

import argparse
import contextlib
import importlib.util
import itertools
import math
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import cupy_filters
import device_jpegs
import pixlane as pxl
import surfaces
from device_timing import MEAN, STD, Timer, missed, pictures
from isolation import Isolated, Measure
from pixlane._step import STEP_TYPES

FRAME = (1080, 1920)
# Values to try for a required parameter of each kind.
REQUIRED: dict[str, list[Any]] = {
    "size": [(224, 224), 5],
    "integer": [200, 5, 2],
    "number": [1.5, 0.25],
    "range": [(0.5, 1)],
    "per_channel": [1],
    "bool": [True],
    "numbers": [30],
    "list": [30],
    "weights": [np.arange(25).reshape(5, 5) % 7 / 69],
}
# And those that would be refused, or do no work.
SPECIAL: dict[str, dict[str, Any]] = {
    "adjust_hue": {"factor": 0.1},
    "rotate": {"angle_degrees": 30},
    "affine": {"matrix": (0.9, 0.3, -60, -0.2, 1.1, 140)},
    "perspective": {"matrix": (1.1, 0.1, -50, 0.05, 1.15, -40, 4e-5, 6e-5)},
    "color_jitter": {"brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "hue": 0.1},
    "random_grayscale": {"p": 1},
    "random_perspective": {"p": 1},
    "random_erasing": {"p": 1},
    "separable_filter": {"horizontal": (0.1, 0.2, 0.4, 0.2, 0.1), "vertical": (0.3, 0.4, 0.3)},
    "gaussian_blur": {"sigma": 1, "size": 5},
    "box_blur": {"size": 5},
    "median": {"size": 5},
    **{name: {"size": 5} for name in ("erode", "dilate", "opening", "closing")},
    "augment_op": {"name": "shear_x", "p": 1},
    "random_resize": {"min_size": 800, "max_size": 801},
    "random_shortest_size": {"min_size": 800},
    "scale_jitter": {"target_size": 1024, "scale_range": (1, 1)},
    "random_zoom_out": {"side_range": (1.2, 1.2), "p": 1},
    "pad_if_smaller": {"size": 1200},
    "resize_by_rule": {"rule": "detr", "size": 800},
    "center_crop_share": {"share": 0.875},
    "pad_to_multiple": {"multiple": 32},
    "print_size": {"dpi": 150, "paper": "A5"},
}
TARGETS = {
    "flip": 0.75,
    "grayscale": 0.75,
    "to_tensor": 0.75,
    "transpose": 0.7,
    "rotate": 0.4,
    "gaussian_blur": 0.3,
    "median": 0.08,
}
# Their results take eight bytes for each of the input's, so they get gray frames.
WIDENING = {"integral", "scan"}
SCANNED = 2**24
PLAIN_COPY = "Plain copy"


@dataclass
class Work:
    """Steps on a batch of 1080p frames.

    Attributes:
        name: For the table.
        steps: Ours.
        target: The share of a plain copy's bandwidth that it must reach.
        channels: Of the frames.
    """

    name: str
    steps: list[pxl.Step]
    target: float | None = None
    channels: int = 3


def _usual_step(name: str, parameters: Any) -> pxl.Step:
    options = {
        field: choices if kind == "choice" else REQUIRED[kind]
        for field, _, use, kind, choices, _ in parameters
        if use == "required"
    } | {field: [value] for field, value in SPECIAL.get(name, {}).items()}
    for values in itertools.product(*options.values()):
        with contextlib.suppress(pxl.InvalidArgument, pxl.LimitError):
            return STEP_TYPES[name](**dict(zip(options, values, strict=True)))
    raise ValueError(f"no usual values suit {name}; give it some in SPECIAL")


def works() -> Iterator[Work]:
    """Yield every operator with its defaults, and then the stages that those leave out."""
    for name, _, role, parameters, serves_alone in pxl._core.operators():
        if role != "source" and serves_alone:
            step = _usual_step(name, parameters)
            yield Work(name, [step], TARGETS.get(name), 1 if name in WIDENING else 3)
    yield Work("rotate, bilinear", [pxl.Rotate(30, "bilinear")])
    yield Work("gaussian_blur, Pillow's", [pxl.GaussianBlur(2, compat="pillow")])
    yield Work("threshold, sauvola", [pxl.Threshold("sauvola", 51)], channels=1)
    yield Work("erode, ellipse", [pxl.Erode(15, "ellipse")])
    yield Work("resize, bicubic", [pxl.Resize((224, 224), "bicubic")], 0.25)
    yield Work("resize, nearest", [pxl.Resize((540, 960), "nearest")])
    yield Work("resize, OpenCV's area", [pxl.Resize((224, 224), "area", compat="opencv")])
    yield Work("resize with alpha", [pxl.Resize((224, 224))], channels=4)
    yield Work("sharpness of gray", [pxl.Sharpness()], 0.6, channels=1)
    yield Work("sharpness of gray, robust", [pxl.Sharpness("robust")], channels=1)
    yield Work("halftone of gray, blue_noise", [pxl.Halftone("blue_noise")], channels=1)
    yield Work("gray to RGB", [pxl.Decode("rgb")], channels=1)


class Bench(Timer):
    """The measurements on one device. Each yields the parts of its cell."""

    def __init__(self, device: pxl.DeviceInfo, batch: int, rounds: int, calls: int) -> None:
        super().__init__(device, batch, rounds, calls)
        self.resident: dict[int, Any] = {}
        tensor_bytes = FRAME[0] * FRAME[1] * 3 * 4
        room = min(device.memory_bytes // 3, device.max_allocation_bytes)
        self.frame_count = max(1, min(batch, room // tensor_bytes))

    def resident_frames(self, channels: int) -> Any:
        """Return a batch of frames on the device."""
        if channels not in self.resident:
            few = [pxl.to_device(pictures((*FRAME, channels), i), self.device) for i in range(4)]
            frames = [few[i % len(few)] for i in range(self.frame_count)]
            self.resident = {channels: pxl.Pipeline([], device=self.device).batch(frames).images}
        return self.resident[channels]

    def timed_batch(
        self, steps: Sequence[pxl.Step], sources: Any, calls: int | None = None
    ) -> tuple[float, Any]:
        """Return the time and the results of a batch, having compared its ends with the CPU's."""
        pipe = pxl.Pipeline(steps, device=self.device, seed=0)
        indices = range(len(sources))
        out: Any = pipe.batch(sources, indices=indices).images
        for i in (0, len(sources) - 1):
            expected = pxl.Pipeline(steps, seed=0)(sources[i], index=i)
            np.testing.assert_array_equal(pxl.to_numpy(out[i : i + 1]), expected[None], strict=True)
        return self.seconds(lambda: pipe.batch(sources, indices=indices, out=out), calls), out

    def plain_copy(self) -> Iterator[str]:
        """Measure the bytes read and written in a second, by the driver's copy and by PyTorch's."""
        source = self.resident_frames(3)
        out: Any = pxl.Pipeline([], device=self.device).batch(source).images
        ours = 2 * source.nbytes / self.seconds(lambda: pxl._core.copy_into(source, out))
        self.kept["bandwidth"] = ours
        yield f"{ours / 1e9:.0f} GB/s, for {self.frame_count} frames"
        if self.torch_device == "cpu":
            return
        # It gets tensors of its own: once our frames were shared, every call on them would wait.
        torch = self.torch
        first = torch.randint(256, source.shape, dtype=torch.uint8, device=self.torch_device)
        second = torch.empty_like(first)
        theirs = 2 * source.nbytes / self.torch_seconds(partial(second.copy_, first))
        self.kept["bandwidth"] = max(ours, theirs)
        yield f"PyTorch's {theirs / 1e9:.0f} GB/s"
        del first, second
        torch.cuda.empty_cache()

    def share_of_a_copy(self, moved_bytes: int, seconds: float, target: float) -> str:
        """Return the words for a share of the bandwidth, or nothing if the plain copy failed."""
        if "bandwidth" not in self.kept:
            return ""
        share = moved_bytes / seconds / self.kept["bandwidth"]
        return f", {share:.0%}{missed(share < target)}"

    def stage(self, work: Work) -> Iterator[str]:
        """Time one of `works`, and the host's part of it."""
        frames = self.resident_frames(work.channels)
        seconds, out = self.timed_batch(work.steps, frames)
        cell = f"{seconds * 1e3:.3g} ms"
        # What makes less than it is given may also read less, and then has no such figure.
        if work.target or out.nbytes >= frames.nbytes:
            cell += self.share_of_a_copy(frames.nbytes + out.nbytes, seconds, work.target or 0)
        yield cell
        pipe = pxl.Pipeline(work.steps, device=self.device, seed=0)
        on_host = []
        for _ in range(self.rounds):
            start = time.perf_counter()
            pipe.batch(frames, out=out)
            on_host.append(time.perf_counter() - start)
            pxl.synchronize(self.device)
        yield f"host {min(on_host) * 1e3:.2g} ms"

    def scan(self, dtype: str, segmented: bool) -> Iterator[str]:
        """Time the prefix sums of one long vector."""
        random = np.random.default_rng(0)
        values = random.integers(0, 1000, SCANNED).astype(dtype)
        heads = random.random(SCANNED) < 0.01 if segmented else None
        there = pxl.to_device(values, self.device)
        flags = None if heads is None else pxl.to_device(heads, self.device)
        out = pxl.scan(there, flags)
        np.testing.assert_array_equal(pxl.to_numpy(out), pxl.scan(values, heads), strict=True)
        seconds = self.seconds(lambda: pxl.scan(there, flags, out=out))
        moved = 2 * values.nbytes + (SCANNED if segmented else 0)
        yield f"{seconds * 1e3:.3g} ms{self.share_of_a_copy(moved, seconds, 0.5)}"

    def local_enhance(self) -> Iterator[str]:
        """Time one picture of the paper's, from the host and back."""
        image = pictures((3241, 3685, 1), 0)
        out = pxl.local_enhance(image, device=self.device)
        np.testing.assert_array_equal(out, pxl.local_enhance(image))
        seconds = self.seconds(lambda: pxl.local_enhance(image, out=out, device=self.device))
        yield f"{seconds * 1e3:.3g} ms{missed(seconds >= 5e-3)}"

    def search(self, shape: tuple[int, int], limit: float) -> Iterator[str]:
        """Time one structure-aware halftone, from the host and back."""
        if self.device.driver.startswith("Portable Computing Language") and max(shape) > 1000:
            yield "not run on a CPU"
            return
        image = pictures((*shape, 1), 0)
        run = partial(pxl.halftone, image, "structure_aware")
        out = run(device=self.device)
        np.testing.assert_array_equal(out, run())
        seconds = self.seconds(lambda: run(out=out, device=self.device), 1)
        yield f"{seconds * 1e3:.3g} ms{missed(seconds >= limit)}"
        yield f"the CPU takes {self.seconds(lambda: run(out=out), 1) * 1e3:.3g} ms"

    def many_sources(self) -> Iterator[str]:
        """Time distances from four sources for each of a batch, from the host and back."""
        graph = surfaces.cortex_like().graph()
        sources = np.linspace(0, graph.shape[0] - 1, 4 * self.batch).astype(int)
        run = partial(pxl.shortest_paths, graph, sources, device=self.device)
        np.testing.assert_array_equal(run()[-2:], pxl.shortest_paths(graph, sources[-2:]))
        ours = self.seconds(run, 1) / len(sources)
        yield f"{ours * 1e3:.3g} ms for each of {len(sources)}"
        if not importlib.util.find_spec("scipy"):
            yield "SciPy is not installed"
            return
        matrix = importlib.import_module("scipy.sparse").csr_array(graph, graph.shape, np.float64)
        rival = importlib.import_module("scipy.sparse.csgraph").dijkstra
        ratio = self.seconds(lambda: rival(matrix, indices=sources[:4]), 1) / 4 / ours
        yield f"{ratio:.0f}x SciPy{missed(ratio < 50)}"

    def correlation(self, shape: tuple[int, int]) -> Iterator[str]:
        """Time a kernel of this shape on gray frames, and on CUDA those of `cupy_filters`."""
        kernel = np.random.default_rng(0).random(shape)
        kernel /= kernel.sum()
        frames = self.resident_frames(1)
        ours, out = self.timed_batch([pxl.Filter2D(kernel)], frames)
        yield f"{ours * 1e3:.3g} ms"
        if not self.device.startswith("cuda") or not importlib.util.find_spec("cupy"):
            return
        cupy = importlib.import_module("cupy")
        with cupy.cuda.Device(int(self.device.split(":")[1])) as card:
            theirs = cupy.asarray(pxl.to_numpy(frames)[..., 0])
            for name, run in cupy_filters.contenders(theirs, kernel).items():
                np.testing.assert_allclose(
                    1.0 * run()[0].get(), pxl.to_numpy(out[0])[..., 0], atol=2
                )
                ratio = self.seconds(run, 3, card.synchronize) / ours
                has_target = name == "CuPy" and shape == (15, 15)
                yield f"{ratio:.2f}x {name}{missed(has_target and ratio < 5)}"

    def mixed_sizes(self) -> Iterator[str]:
        """Time decoded images of many sizes, which start on the device, to tensors."""
        sizes = np.random.default_rng(0).integers(300, 641, (self.batch, 2))
        images = [pictures((*size, 3), seed) for seed, size in enumerate(sizes)]
        steps = [pxl.Resize(256), pxl.CenterCrop(224), pxl.ToTensor(MEAN, STD)]
        ours, out = self.timed_batch(steps, [pxl.to_device(image, self.device) for image in images])
        yield f"{ours * 1e3:.3g} ms"
        if not self.torch:
            yield "torchvision is not installed"
            return
        tensors = [self.torch.from_numpy(image).to(self.torch_device) for image in images]
        interleaved = [tensor.permute(2, 0, 1) for tensor in tensors]
        planar = [tensor.contiguous() for tensor in interleaved]
        run = self.torchvision_eval()
        theirs = min(self.torch_seconds(partial(run, each)) for each in (interleaved, planar))
        # On a GPU it resizes in floats, which may move a pixel by a level or two.
        np.testing.assert_allclose(
            run(planar).cpu().numpy(), pxl.to_numpy(out), atol=2.1 / 255 / min(STD)
        )
        on_card = self.torch_device != "cpu"
        mark = missed(on_card and theirs < 5 * ours)
        yield f"{theirs / ours:.2f}x torchvision on {self.torch_device}{mark}"
        if on_card:
            yield f"{theirs / self.timed_batch(steps, tensors)[0]:.2f}x from its tensors"

    def textures(self) -> Iterator[str]:
        """Time gray images of many sizes, from the host, to histograms on the host."""
        sizes = np.random.default_rng(0).integers(300, 641, (self.batch, 2))
        images = [pictures((*size, 1), seed)[..., 0] for seed, size in enumerate(sizes)]
        step = pxl.LbpHistogram()
        pipe = pxl.Pipeline([step], device=self.device)
        out: Any = pxl.Pipeline([step]).batch(images).images
        np.testing.assert_array_equal(pxl.to_numpy(pipe.batch(images).images), out, strict=True)
        ours = self.seconds(lambda: pipe.batch(images, out=out)) / sizes.prod(1).sum()
        yield f"{ours * 1e12:.3g} ps a pixel"
        if not importlib.util.find_spec("skimage"):
            yield "scikit-image is not installed"
            return
        rival = importlib.import_module("skimage.feature").local_binary_pattern
        ratio = self.seconds(lambda: rival(images[0], 8, 1, "uniform"), 1) / images[0].size / ours
        yield f"{ratio:.0f}x scikit-image{missed(ratio < 2000)}"

    def double_buffering(self) -> Iterator[str]:
        """Time uploading, computing and both, with the computing made about half as long."""
        on_device = self.resident_frames(3)
        on_host = pxl.to_numpy(on_device)
        pair = [pxl.Resize((1000, 1800), "lanczos"), pxl.Resize(FRAME, "lanczos")]
        copy, _ = self.timed_batch([], on_host, 1)
        once, _ = self.timed_batch(pair, on_device, 1)
        steps = pair * min(max(round(copy / 2 / once), 1), 40)
        compute, _ = self.timed_batch(steps, on_device, 1)
        both, _ = self.timed_batch(steps, on_host, 1)
        hidden = (copy + compute - both) / min(copy, compute)
        yield (
            f"{hidden:.0%}{missed(hidden < 0.8)}: {copy * 1e3:.3g} ms and "
            f"{compute * 1e3:.3g} ms take {both * 1e3:.3g} ms"
        )


def rows() -> Iterator[tuple[str, str, Measure]]:
    """Yield each row's name and target, and what fills its cells."""
    yield PLAIN_COPY, "", Bench.plain_copy
    for work in works():
        target = f"{work.target:.0%}" if work.target else ""
        yield f"1080p: {work.name}", target, partial(Bench.stage, work=work)
    for dtype, segmented in (
        ("int32", False),
        ("int64", False),
        ("float32", False),
        ("float32", True),
    ):
        name = f"16M {dtype}: {'segmented ' if segmented else ''}scan"
        yield name, "50%", partial(Bench.scan, dtype=dtype, segmented=segmented)
    for shape in ((1, 5), (5, 1), (1, 15), (15, 1), (5, 5), (15, 15)):
        name = f"1080p gray: filter2d {shape[0]}x{shape[1]}"
        yield name, "5x CuPy" * (shape == (15, 15)), partial(Bench.correlation, shape=shape)
    yield "3241x3685: local_enhance, with transfers", "5 ms", Bench.local_enhance
    for size, limit in (((512, 512), 5), ((7016, 4961), 200)):
        name = f"{size[0]}x{size[1]}: structure_aware halftone, with transfers"
        yield name, f"{limit} ms", partial(Bench.search, shape=size, limit=limit / 1000)
    yield "163,842 vertices: shortest_paths, with transfers", "50x", Bench.many_sources
    yield "Mixed sizes to tensors", "5x", Bench.mixed_sizes
    yield "Mixed sizes to LBP histograms, with transfers", "2000x", Bench.textures
    yield "Hidden by double buffering", "80%", Bench.double_buffering


def chosen_rows(part: str | None, pattern: str) -> list[tuple[str, str, Measure]]:
    """Return the main job's rows and then the others, with the plain copy that those need."""
    main_job = [row for row in device_jpegs.rows() if re.search(pattern, row[0])]
    others = [row for row in rows() if row[0] == PLAIN_COPY or re.search(pattern, row[0])]
    if len(others) == 1 and not re.search(pattern, PLAIN_COPY):
        others = []
    return main_job * (part != "others") + others * (part != "main")


def main() -> None:
    """Print one table, a row at a time, with the devices side by side."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", help="default: the first of each back end")
    parser.add_argument("--batch", type=int, default=256)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--calls", type=int, default=25, help="in a round")
    parser.add_argument("--only", default="", help="a pattern for the rows' names")
    parser.add_argument("--part", choices=("main", "others"), help="the main job, or the rest")
    parser.add_argument("--row-seconds", type=float, default=90, help="after which a row has hung")
    parser.add_argument("--seconds", type=float, default=math.inf, help="for all the rows together")
    arguments = parser.parse_args()
    deadline = time.monotonic() + arguments.seconds
    wanted = [name if ":" in name else f"{name}:0" for name in arguments.devices]
    for name in set(wanted) - set(pxl.devices()):
        pxl.synchronize(name)  # It says why one is missing.
    chosen = [found for found in pxl.devices() if found in (wanted or ["cuda:0", "opencl:0"])]
    if not chosen:
        raise SystemExit("there is no accelerator; `pixlane devices` says why")

    sizes = (arguments.batch, arguments.rounds, arguments.calls)
    benches = [Isolated(Bench(device, *sizes)) for device in chosen]
    headings = [f"{device}, {device.model}, batches of {arguments.batch}" for device in chosen]
    print("| Work, and its share of a copy's bandwidth | Target |", " | ".join(headings), "|")
    print("|---" * (2 + len(benches)) + "|", flush=True)
    for name, target, measure in chosen_rows(arguments.part, arguments.only):
        cells = [
            bench.cell(measure, min(arguments.row_seconds, deadline - time.monotonic()))
            for bench in benches
        ]
        print("|", " | ".join([name, target, *cells]), "|", flush=True)
    for bench in benches:
        bench.close()
    raise SystemExit(1 if any(bench.failed for bench in benches) else 0)


if __name__ == "__main__":
    main()
