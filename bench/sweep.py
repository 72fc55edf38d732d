"""Time operators on images and parameters drawn from a seed, beside the fastest rival of each.

The rows of run.py are shapes that the kernels were tuned on. These are not.
"""

import argparse
import contextlib
import ctypes
import math
import re
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from skimage import data

import harness
import pixlane as pxl
from harness import Array
from sweep_operators import MOST_PIXELS, OPERATORS, Call, fed_to, pick, spread, white_of

WAYS = ("Python", "C++", "the command")
LEAST_RATIO = 0.8
_MOST_BYTES = 400_000_000
_STEPS = {name.lower(): getattr(pxl, name) for name in pxl.__all__ if name[0].isupper()}
_LAYOUTS: dict[str, Callable[[Array], Array]] = {
    "a window": lambda x: np.pad(x, [(0, 0), (5, 14), (0, 0)][: x.ndim])[:, 5:-14],
    "upside down": lambda x: x[::-1].copy()[::-1],
    "reversed channels": lambda x: x[..., ::-1].copy()[..., ::-1],
    "planes": lambda x: np.moveaxis(np.moveaxis(x, -1, 0).copy(), 0, -1),
}
Timer = Callable[[int], float]


@dataclass
class Case:
    """One drawn call. `rivals` are those that take the image and make the same picture."""

    number: int
    name: str
    image: Array
    layout: str
    call: Call
    rivals: dict[str, Callable[[], Any]]

    def run(self) -> Any:
        """Call the operator."""
        return getattr(pxl, self.name)(self.image, *self.call.arguments, **self.call.keywords)

    def recipe(self) -> str:
        """Return the call as a recipe's text."""
        step = _STEPS[self.name.replace("_", "")](*self.call.arguments, **self.call.keywords)
        with tempfile.TemporaryDirectory() as folder:
            pxl.Pipeline([pxl.Decode("native"), step]).save(Path(folder, "recipe.json"))
            return Path(folder, "recipe.json").read_text()

    def __str__(self) -> str:
        """Return the call, with each list of weights as its shape."""
        values = (*self.call.arguments, *self.call.keywords.values())
        words = [
            f"{np.shape(v)}" if np.size(v) > 2 else f"{v:.3g}" if type(v) is float else f"{v}"
            for v in values
        ]
        shape = "x".join(map(str, self.image.shape))
        call = f"{self.name}({', '.join(words)})"
        return f"{self.number}: {call} of {shape} {self.image.dtype}, {self.layout}"


def _drawn_image(random: np.random.Generator, photo: Array, most: float) -> tuple[Array, str]:
    dtype = np.dtype(pick(random, [np.uint8, np.uint8, np.uint16, np.float32]))
    channels = pick(random, [1, 1, 1, 3, 3, 3, 3, 4, 2, 8])
    pixels = min(spread(random, 32 * 32, most), _MOST_BYTES / channels / dtype.itemsize)
    ratio = spread(random, 0.5, 2)
    rows, columns = (max(round(math.sqrt(pixels * each)), 32) for each in (1 / ratio, ratio))
    tile = photo[..., np.arange(channels) % 3] + random.random((*photo.shape[:2], channels), "f")
    tile = (tile / 256 * white_of(np.empty(0, dtype))).astype(dtype)
    if channels == 4:
        tile[..., 3] = white_of(tile)
    extra = [
        (0, max(side - own, 0)) for side, own in zip((rows, columns), tile.shape, strict=False)
    ]
    image = np.pad(tile[:rows, :columns], [*extra, (0, 0)], "symmetric")
    image = np.ascontiguousarray(image[..., 0] if channels == 1 else image)
    layout = pick(
        random, ["packed"] * 6 + ["a window", *list(_LAYOUTS)[: 2 if channels == 1 else 4]]
    )
    return _LAYOUTS.get(layout, np.asarray)(image), layout


def _as_array(result: Any) -> Array:
    is_planar = isinstance(result, torch.Tensor)
    return np.asarray(result.permute(1, 2, 0) if is_planar else result)


def _agree(ours: Any, theirs: Any) -> bool:
    """Return whether they are one picture, but for rounding, edges, dither and their white."""
    ours, theirs = np.asarray(ours), _as_array(theirs)
    if ours.size != theirs.size:
        return False
    ours, theirs = ours.ravel(), theirs.ravel()
    step = ours.size // 100_000 + 1
    a, b = (np.float64(each[::step]) / max(float(each.max()), 1e-9) for each in (ours, theirs))
    if np.isin(a, (0, 1)).all():
        return bool(abs(a.mean() - b.mean()) < 0.05)
    return bool(np.abs(a - b).mean() < 0.05)


def draw(seed: int, number: int, photo: Array, only: str, most: float) -> Case:
    """Return a case, which depends only on the arguments and on the rivals that are installed."""
    random = np.random.default_rng([seed, number])
    name = pick(random, [name for name in (*OPERATORS, *["resize"] * 5) if re.search(only, name)])
    while True:
        image, layout = _drawn_image(random, photo, most)
        case = Case(number, name, image, layout, OPERATORS[name](random, image), {})
        try:
            ours = case.run() if case.call.rivals else None
        except pxl.InvalidArgument:
            continue
        for rival, work in case.call.rivals.items():
            with contextlib.suppress(cv2.error, ValueError, TypeError, RuntimeError, OSError):
                run = partial(work, fed_to(rival, image))
                # One that hands its input back has done no work.
                if (theirs := run()) is not run.args[0] and _agree(ours, theirs):
                    case.rivals[rival] = run
        if case.rivals:
            return case


def _in_cpp(case: Case) -> Timer:
    timed = ctypes.CDLL(str(harness.BUILD / "bench/libtimed_calls.so")).seconds_for_a_call
    timed.restype = ctypes.c_double
    image = np.atleast_3d(case.image)
    axes, strides = ((ctypes.c_int64 * 3)(*each) for each in (image.shape, image.strides))
    given = (case.recipe().encode(), ctypes.c_void_p(image.ctypes.data), axes, strides)
    return lambda calls: timed(*given, ctypes.c_int64(image.itemsize), ctypes.c_int64(calls))


def _best(timers: dict[str, Timer], seconds: float = 0.25) -> dict[str, float]:
    """Return each one's best turn. One that is far behind another rival gets no further turns."""
    best = {name: timer(1) for name, timer in timers.items()}
    closest = min(time for name, time in best.items() if name not in WAYS)
    kept = [name for name in timers if name in WAYS or best[name] < 3 * closest + 1e-4]
    end = time.perf_counter() + seconds
    is_far_ahead = closest > 3 * max(best[name] for name in timers if name in WAYS) + 0.2
    for turn in range(0 if is_far_ahead else 12):
        if turn >= 2 and time.perf_counter() > end:
            break
        for name in kept:
            best[name] = min(best[name], timers[name](math.ceil(0.002 / best[name])))
    return best


def _on_files(case: Case, rival: str, seconds: float, folder: Path) -> float:
    """Return the ratio for a folder of .npy files. The rival is a loop in this process."""
    for name in ("in", "out"):
        shutil.rmtree(folder / name, ignore_errors=True)
    (folder / "in").mkdir()
    np.save(folder / "in/0.npy", np.ascontiguousarray(case.image))
    count = min(math.ceil(min(3e7 / case.image.nbytes, 0.2 / seconds)), 400)
    for number in range(1, count):
        (folder / f"in/{number}.npy").hardlink_to(folder / "in/0.npy")
    (folder / "recipe.json").write_text(case.recipe())
    words = ["run", "recipe.json", "in", "-o", "out", "--format", "npy", "--threads", "1", "-q"]

    def loop() -> None:
        (folder / "out").mkdir()
        for file in (folder / "in").iterdir():
            result = case.call.rivals[rival](fed_to(rival, np.load(file)))
            np.save(folder / "out" / file.name, _as_array(result))

    def afresh(run: Callable[[], Any], _calls: int) -> float:
        shutil.rmtree(folder / "out", ignore_errors=True)
        return harness.seconds_for(run, 1)

    command = partial(subprocess.run, [harness.BUILD / "pixlane", *words], cwd=folder, check=True)
    best = _best({WAYS[2]: partial(afresh, command), rival: partial(afresh, loop)}, 0)
    return best[rival] / best[WAYS[2]]


def measure(case: Case, folder: Path | None) -> tuple[float, str, list[float]]:
    """Return our seconds from Python, the fastest rival, and its time over ours by each way."""
    timers: dict[str, Timer] = {WAYS[0]: partial(harness.seconds_for, case.run)}
    timers[WAYS[1]] = _in_cpp(case)
    best = _best(timers | {n: partial(harness.seconds_for, run) for n, run in case.rivals.items()})
    rival = min(case.rivals, key=best.__getitem__)
    ratios = [best[rival] / best[way] for way in WAYS[:2]]
    return (
        best[WAYS[0]],
        rival,
        ratios + ([_on_files(case, rival, best[rival], folder)] if folder else []),
    )


def main() -> None:
    """Print each case, and then the worst."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument(
        "--cases", type=int, nargs="+", help="the numbers of the only cases to time"
    )
    parser.add_argument("--only", default="", help="a pattern for the operators' names")
    parser.add_argument("--pixels", type=float, default=MOST_PIXELS, help="the largest image")
    parser.add_argument("--no-command", action="store_true", help="time only the calls")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    harness.keep_freed_memory()
    for set_threads in (pxl.set_threads, cv2.setNumThreads, torch.set_num_threads):
        set_threads(1)
    photo, lines = data.astronaut(), []
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        for number in given.cases or range(given.count):
            case = draw(given.seed, number, photo, given.only, given.pixels)
            seconds, rival, ratios = measure(case, None if given.no_command else Path(folder))
            figures = ", ".join(f"{ratio:.2f}" for ratio in ratios)
            lines.append((ratios, f"{figures} x {rival} in {seconds * 1e6:.1f} µs; case {case}"))
            print(lines[-1][1], flush=True)
    for way, each in zip(WAYS, np.transpose([ratios for ratios, _ in lines]), strict=False):
        print(
            f"Through {way}: median {np.median(each):.2f}, least {each.min():.2f}; of {len(each)}, "
            f"{(each < 1).sum()} are below 1 and {(each < LEAST_RATIO).sum()} below {LEAST_RATIO}."
        )
    for ratios, line in sorted(lines, key=lambda each: min(each[0])):
        if min(ratios) < LEAST_RATIO:
            print(line)


if __name__ == "__main__":
    main()
