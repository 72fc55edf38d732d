"""Time batches on accelerators, and print tables of Markdown.

Only NumPy is needed. With torchvision or CuPy, they are timed too.
"""

import argparse
import contextlib
import importlib.util
import itertools
import math
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import cupy_filters
import pixlane as pxl
import surfaces
from pixlane._step import STEP_TYPES

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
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
# A round has fewer calls if they would take longer than this.
ROUND_SECONDS = 0.05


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
    for name, _, role, parameters in pxl._core.operators():
        if role != "source":
            step = _usual_step(name, parameters)
            yield Work(name, [step], TARGETS.get(name), 1 if name in WIDENING else 3)
    yield Work("rotate, bilinear", [pxl.Rotate(30, "bilinear")])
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


def pictures(shape: Sequence[int], seed: int) -> Any:
    """Return something smooth with detail. Pure noise would be unfair to look-up tables."""
    random = np.random.default_rng(seed)
    coarse = random.integers(0, 224, (shape[0] // 16 + 1, shape[1] // 16 + 1, shape[2]), np.uint8)
    return pxl.resize(coarse, shape[:2]) + random.integers(0, 32, shape, np.uint8)


class Bench:
    """The measurements on one device."""

    def __init__(self, device: pxl.DeviceInfo, batch: int, rounds: int, calls: int) -> None:
        self.device = device
        self.rounds = rounds
        self.calls = calls
        self.resident: dict[int, Any] = {}
        tensor_bytes = FRAME[0] * FRAME[1] * 3 * 4
        room = min(device.memory_bytes // 3, device.max_allocation_bytes)
        self.batch = max(1, min(batch, room // tensor_bytes))
        self.torch: Any = None
        self.torch_device = str(device) if device.startswith("cuda") else "cpu"
        if importlib.util.find_spec("torchvision"):
            self.torch = importlib.import_module("torch")
            if self.torch_device != "cpu" and not self.torch.cuda.is_available():
                self.torch_device = "cpu"
        self.copy_bandwidth = float("nan")

    def seconds(
        self,
        run: Callable[[], Any],
        calls: int | None = None,
        wait: Callable[[], Any] | None = None,
    ) -> float:
        """Return the time of a call in the best round of many in a row, as in a training loop.

        The host plans each call while the device works on the one before, so this is the time of
        whichever is slower.
        """

        def one_round(count: int) -> float:
            start = time.perf_counter()
            for _ in range(count):
                run()
            pxl.synchronize(self.device)
            if wait:
                wait()
            if self.torch_device != "cpu" and self.torch:
                self.torch.cuda.synchronize(self.torch_device)
            return (time.perf_counter() - start) / count

        one_round(1)
        count = min(calls or self.calls, math.ceil(ROUND_SECONDS / one_round(1)))
        return min(one_round(count) for _ in range(self.rounds))

    def resident_frames(self, channels: int) -> Any:
        """Return a batch of frames on the device."""
        if channels not in self.resident:
            few = [pxl.to_device(pictures((*FRAME, channels), i), self.device) for i in range(4)]
            frames = [few[i % len(few)] for i in range(self.batch)]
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

    def plain_copy(self) -> str:
        """Measure the bytes read and written in a second, by the driver's copy or by PyTorch's."""
        source = self.resident_frames(3)
        out: Any = pxl.Pipeline([], device=self.device).batch(source).images
        best = self.seconds(lambda: pxl._core.copy_into(source, out))
        if self.torch and self.torch_device != "cpu":
            first, second = self.torch.from_dlpack(source), self.torch.from_dlpack(out)
            best = min(best, self.seconds(lambda: second.copy_(first)))
        self.copy_bandwidth = 2 * source.nbytes / best
        return f"{self.copy_bandwidth / 1e9:.0f} GB/s"

    def stage(self, work: Work) -> str:
        """Time one of `works`, and the host's part of it."""
        frames = self.resident_frames(work.channels)
        seconds, out = self.timed_batch(work.steps, frames)
        cell = f"{seconds * 1e3:.3g} ms"
        # What makes less than it is given may also read less, and then has no such figure.
        if work.target or out.nbytes >= frames.nbytes:
            share = (frames.nbytes + out.nbytes) / seconds / self.copy_bandwidth
            cell += f", {share:.0%}" + (" MISSED" if share < (work.target or 0) else "")
        pipe = pxl.Pipeline(work.steps, device=self.device, seed=0)
        on_host = []
        for _ in range(self.rounds):
            start = time.perf_counter()
            pipe.batch(frames, out=out)
            on_host.append(time.perf_counter() - start)
            pxl.synchronize(self.device)
        return f"{cell}; host {min(on_host) * 1e3:.2g} ms"

    def scan(self, dtype: str, segmented: bool) -> str:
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
        share = moved / seconds / self.copy_bandwidth
        return f"{seconds * 1e3:.3g} ms, {share:.0%}" + (" MISSED" if share < 0.5 else "")

    def local_enhance(self) -> str:
        """Time one picture of the paper's, from the host and back."""
        image = pictures((3241, 3685, 1), 0)
        out = pxl.local_enhance(image, device=self.device)
        np.testing.assert_array_equal(out, pxl.local_enhance(image))
        seconds = self.seconds(lambda: pxl.local_enhance(image, out=out, device=self.device))
        return f"{seconds * 1e3:.3g} ms" + (" MISSED" if seconds >= 5e-3 else "")

    def search(self, shape: tuple[int, int], limit: float) -> str:
        """Time one structure-aware halftone, from the host and back."""
        if self.device.driver.startswith("Portable Computing Language") and max(shape) > 1000:
            return "not run on a CPU"
        image = pictures((*shape, 1), 0)
        run = partial(pxl.halftone, image, "structure_aware")
        out = run(device=self.device)
        np.testing.assert_array_equal(out, run())
        seconds = self.seconds(lambda: run(out=out, device=self.device), 1)
        on_host = self.seconds(lambda: run(out=out), 1)
        missed = " MISSED" if seconds >= limit else ""
        return f"{seconds * 1e3:.3g} ms{missed}; the CPU takes {on_host * 1e3:.3g} ms"

    def many_sources(self) -> str:
        """Time distances from four sources for each of a batch, from the host and back."""
        graph = surfaces.cortex_like().graph()
        sources = np.linspace(0, graph.shape[0] - 1, 4 * self.batch).astype(int)
        run = partial(pxl.shortest_paths, graph, sources, device=self.device)
        np.testing.assert_array_equal(run()[-2:], pxl.shortest_paths(graph, sources[-2:]))
        ours = self.seconds(run, 1) / len(sources)
        cell = f"{ours * 1e3:.3g} ms for each of {len(sources)}"
        if not importlib.util.find_spec("scipy"):
            return f"{cell}; SciPy is not installed"
        matrix = importlib.import_module("scipy.sparse").csr_array(graph, graph.shape, np.float64)
        rival = importlib.import_module("scipy.sparse.csgraph").dijkstra
        ratio = self.seconds(lambda: rival(matrix, indices=sources[:4]), 1) / 4 / ours
        return f"{cell}, {ratio:.0f}x SciPy{' MISSED' if ratio < 50 else ''}"

    def correlation(self, shape: tuple[int, int]) -> str:
        """Time a kernel of this shape on gray frames, and on CUDA those of `cupy_filters`."""
        kernel = np.random.default_rng(0).random(shape)
        kernel /= kernel.sum()
        frames = self.resident_frames(1)
        ours, out = self.timed_batch([pxl.Filter2D(kernel)], frames)
        cell = f"{ours * 1e3:.3g} ms"
        if not self.device.startswith("cuda") or not importlib.util.find_spec("cupy"):
            return cell
        cupy = importlib.import_module("cupy")
        with cupy.cuda.Device(int(self.device.split(":")[1])) as card:
            theirs = cupy.asarray(pxl.to_numpy(frames)[..., 0])
            for name, run in cupy_filters.contenders(theirs, kernel).items():
                np.testing.assert_allclose(
                    1.0 * run()[0].get(), pxl.to_numpy(out[0])[..., 0], atol=2
                )
                ratio = self.seconds(run, 3, card.synchronize) / ours
                missed = name == "CuPy" and shape == (15, 15) and ratio < 5
                cell += f", {ratio:.2f}x {name}{' MISSED' if missed else ''}"
        return cell

    def _torchvision(self) -> Callable[[list[Any]], Any]:
        """Return its best form: resize and crop each image, and normalise them all at once."""
        v2 = importlib.import_module("torchvision.transforms.v2")
        each = v2.Compose([v2.Resize(256), v2.CenterCrop(224)])
        whole = v2.Compose(
            [v2.ToDtype(self.torch.float32, scale=True), v2.Normalize(MEAN, STD, True)]
        )
        return lambda tensors: whole(self.torch.stack([each(tensor) for tensor in tensors]))

    def mixed_sizes(self) -> str:
        """Time decoded images of many sizes, which start on the device, to tensors."""
        sizes = np.random.default_rng(0).integers(300, 641, (self.batch, 2))
        images = [pictures((*size, 3), seed) for seed, size in enumerate(sizes)]
        steps = [pxl.Resize(256), pxl.CenterCrop(224), pxl.ToTensor(MEAN, STD)]
        ours, out = self.timed_batch(steps, [pxl.to_device(image, self.device) for image in images])
        cell = f"{ours * 1e3:.3g} ms"
        if not self.torch:
            return f"{cell}; torchvision is not installed"
        tensors = [self.torch.from_numpy(image).to(self.torch_device) for image in images]
        interleaved = [tensor.permute(2, 0, 1) for tensor in tensors]
        planar = [tensor.contiguous() for tensor in interleaved]
        run = self._torchvision()
        theirs = min(self.seconds(partial(run, each)) for each in (interleaved, planar))
        # On a GPU it resizes in floats, which may move a pixel by a level or two.
        np.testing.assert_allclose(
            run(planar).cpu().numpy(), pxl.to_numpy(out), atol=2.1 / 255 / min(STD)
        )
        cell += f", {theirs / ours:.2f}x torchvision on {self.torch_device}"
        if self.torch_device == "cpu":
            return cell
        lent, _ = self.timed_batch(steps, tensors)
        return (
            f"{cell}{' MISSED' if theirs < 5 * ours else ''}; {theirs / lent:.2f}x from its tensors"
        )

    def files(self) -> str:
        """Time the main job: the bytes of JPEG files to tensors on the device, on every core."""
        sizes = np.random.default_rng(0).integers(300, 641, (self.batch, 2))
        files = []
        with tempfile.TemporaryDirectory() as folder:
            for seed, size in enumerate(sizes):
                pxl.write(path := Path(folder, "picture.jpg"), pictures((*size, 3), seed), 90)
                files.append(path.read_bytes())
        steps = [pxl.Resize(256), pxl.CenterCrop(224), pxl.ToTensor(MEAN, STD)]
        ours, out = self.timed_batch(steps, files)
        on_cpu, staged = pxl.Pipeline(steps), pxl.to_numpy(out)

        def send() -> Any:
            on_cpu.batch(files, out=staged)
            return pxl.to_device(staged, self.device)

        sent = self.seconds(send)
        cell = f"{ours * 1e3:.3g} ms, {sent / ours:.2f}x our CPU and an upload"
        if not self.torch or self.torch_device == "cpu":
            return cell
        decode = importlib.import_module("torchvision.io").decode_jpeg
        tensors = [self.torch.frombuffer(bytearray(file), dtype=self.torch.uint8) for file in files]
        run = self._torchvision()
        theirs = self.seconds(lambda: run(decode(tensors, device=self.torch_device)))
        errors = run(decode(tensors, device=self.torch_device)).cpu().numpy() - staged
        levels = np.abs(errors).mean() * 255 * np.mean(STD)
        return f"{cell}, {theirs / ours:.2f}x torchvision with nvJPEG, {levels:.2f} levels away"

    def textures(self) -> str:
        """Time gray images of many sizes, from the host, to histograms on the host."""
        sizes = np.random.default_rng(0).integers(300, 641, (self.batch, 2))
        images = [pictures((*size, 1), seed)[..., 0] for seed, size in enumerate(sizes)]
        step = pxl.LbpHistogram()
        pipe = pxl.Pipeline([step], device=self.device)
        out: Any = pxl.Pipeline([step]).batch(images).images
        np.testing.assert_array_equal(pxl.to_numpy(pipe.batch(images).images), out, strict=True)
        ours = self.seconds(lambda: pipe.batch(images, out=out)) / sizes.prod(1).sum()
        cell = f"{ours * 1e12:.3g} ps a pixel"
        if not importlib.util.find_spec("skimage"):
            return f"{cell}; scikit-image is not installed"
        rival = importlib.import_module("skimage.feature").local_binary_pattern
        ratio = self.seconds(lambda: rival(images[0], 8, 1, "uniform"), 1) / images[0].size / ours
        return f"{cell}, {ratio:.0f}x scikit-image{' MISSED' if ratio < 2000 else ''}"

    def double_buffering(self) -> str:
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
        return (
            f"{hidden:.0%}{' MISSED' if hidden < 0.8 else ''}: {copy * 1e3:.3g} ms and "
            f"{compute * 1e3:.3g} ms take {both * 1e3:.3g} ms"
        )


Row = tuple[str, str, Callable[[Bench], str]]


def rows() -> Iterator[Row]:
    """Yield each row's name and target, and what fills its cells."""
    yield "Plain copy", "", Bench.plain_copy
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
    yield "JPEG files to tensors", "", Bench.files
    yield "Mixed sizes to tensors", "5x", Bench.mixed_sizes
    yield "Mixed sizes to LBP histograms, with transfers", "2000x", Bench.textures
    yield "Hidden by double buffering", "80%", Bench.double_buffering


def cell_of(bench: Bench, measure: Callable[[Bench], str]) -> str:
    """Return the cell, or say that it failed, so that one failure does not cost the others."""
    try:
        return measure(bench)
    except Exception as error:
        return "FAILED: " + " ".join(f"{type(error).__name__}: {error}".split())[:300]


def main() -> None:
    """Print one table, a row at a time, with the devices side by side."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", help="default: the first of each back end")
    parser.add_argument("--batch", type=int, default=256)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--calls", type=int, default=25, help="in a round")
    parser.add_argument("--only", default="", help="a pattern for the rows' names")
    arguments = parser.parse_args()
    wanted = [name if ":" in name else f"{name}:0" for name in arguments.devices]
    for name in wanted:
        pxl.synchronize(name)  # It says why one is missing.
    chosen = [found for found in pxl.devices() if found in (wanted or ["cuda:0", "opencl:0"])]
    if not chosen:
        raise SystemExit("there is no accelerator; `pixlane devices` says why")

    benches = [
        Bench(device, arguments.batch, arguments.rounds, arguments.calls) for device in chosen
    ]
    headings = [f"{each.device}, {each.device.model}, batches of {each.batch}" for each in benches]
    print("| Work, and its share of a copy's bandwidth | Target |", " | ".join(headings), "|")
    print("|---" * (2 + len(benches)) + "|")
    failed = False
    for name, target, measure in rows():
        if name != "Plain copy" and not re.search(arguments.only, name):
            continue
        cells = [cell_of(bench, measure) for bench in benches]
        failed |= any(cell.startswith("FAILED") for cell in cells)
        print("|", " | ".join([name, target, *cells]), "|", flush=True)
    raise SystemExit(1 if failed else 0)


if __name__ == "__main__":
    main()
