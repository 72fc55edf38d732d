"""The sinoatrial node's example: against Myokit, and from 100 to 100,000 cells.

python bench/strands.py PROGRAM DEVICE [--brief]
"""

import argparse
import importlib
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

PROGRAM = (
    Path(__file__).resolve().parents[1] / "build/release/examples/sinoatrial_node/sinoatrial_node"
)
DT_MS = 0.02
CELLS = 500
SIZES = (100, CELLS, 1000, 10_000, 100_000)


def step_seconds(program: Path, cells: int, work: float, *options: str) -> tuple[float, str]:
    """Return a step's time in the best of three runs of `work` cell-steps, and how it ran."""
    seconds = max(work / cells * DT_MS / 1000, 0.002)
    command = [str(program), f"--cells={cells}", f"--seconds={seconds}", f"--dt={DT_MS}", *options]
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(3):
            line = subprocess.check_output(command, cwd=folder, text=True).splitlines()[0]
            steps, _, took, how = re.split(r" steps of | cells took | s (?=on )", line)
            runs.append((float(took) / int(steps), how))
    return min(runs)


def myokit_step_seconds(cellml: Path, rush_larsen: bool) -> float:
    """Return the same for `Simulation1d`, whose cells cannot be graded, and are all peripheral."""
    myokit = importlib.import_module("myokit")
    model = importlib.import_module("myokit.formats").importer("cellml").model(str(cellml))
    model.get("membrane.dCell").set_rhs(1)
    potential = model.get("membrane.V")
    potential.set_label("membrane_potential")
    current = model.get("membrane").add_variable("i_diff")
    current.set_rhs(0)
    current.set_binding("diffusion_current")
    potential.set_rhs(f"{potential.rhs().code()} - i_diff / Cm")
    simulation = myokit.Simulation1d(model, ncells=CELLS, rl=rush_larsen)
    simulation.set_conductance(0.025)
    simulation.set_step_size(DT_MS / 1000)
    best = float("inf")
    for _ in range(3):
        start = time.perf_counter()
        log = simulation.run(4000 * DT_MS / 1000, [potential], log_interval=0.0005)
        best = min(best, time.perf_counter() - start)
        if not np.isfinite(log["0.membrane.V"]).all():
            raise AssertionError("Myokit's run is unstable")
    return best / 4000


def scaling(program: Path, device: str, sizes: tuple[int, ...] = SIZES, work: float = 2e6) -> str:
    """Return a table of a step's time on one thread, on all, and on the device."""
    lines = [
        f"| Cells | One thread | All threads | {device} | Time saved | How |",
        "|---" * 6 + "|",
    ]
    for cells in sizes:
        serial, _ = step_seconds(program, cells, work, "--threads=1")
        threaded, _ = step_seconds(program, cells, work)
        there, how = step_seconds(program, cells, work, f"--device={device}")
        times = " | ".join(f"{each * 1e6:,.1f} µs" for each in (serial, threaded, there))
        lines.append(f"| {cells:,} | {times} | {1 - there / serial:.1%} | {how} |")
    return "\n".join(lines)


def report(cellml: Path) -> str:
    """Return the comparison with Myokit, if the model's file is there, and the scaling."""
    ours, _ = step_seconds(PROGRAM, CELLS, 2e6, "--threads=1")
    text = f"A step of {CELLS} cells takes {ours * 1e6:.0f} µs on one thread."
    for name, rush_larsen in (("Euler's rule", False), ("Rush-Larsen", True)):
        if cellml.exists():
            theirs = myokit_step_seconds(cellml, rush_larsen)
            missed = " MISSED" if theirs < ours else ""
            text += f" Myokit, by {name}: {theirs * 1e6:.0f} µs, {theirs / ours:.2f}x{missed}."
    return f"{text}\n\n{scaling(PROGRAM, 'opencl')}"


def main() -> None:
    """Print the scaling on a device."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("device")
    parser.add_argument("--brief", action="store_true", help="only show that it works")
    arguments = parser.parse_args()
    sizes, work = ((CELLS,), 0) if arguments.brief else (SIZES, 1e6)
    print(scaling(arguments.program.resolve(), arguments.device, sizes, work))


if __name__ == "__main__":
    main()
