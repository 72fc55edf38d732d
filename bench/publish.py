"""Write the table and the chart of docs/performance.md from what `make bench` last measured."""

import itertools
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from results import HEADING, Results

PAGE = Path(__file__).resolve().parent.parent / "docs/performance.md"
CHART = PAGE.parent / "pictures/speed.svg"
MARK = "<!-- The rest of this page is written by bench/publish.py. -->\n"


def table(results: Results) -> str:
    """Return the machine, a count of the wins and losses, and every row."""
    rows = results.rows.values()
    races = [one for row in rows for one in row.rivals if not one.at_most]
    aims = [one for row in rows for one in (row.copy, *row.rivals) if one.target is not None]
    lines = [
        f"{results.machine}.\n",
        f"Of {len(races)} races, Pixlane loses {sum(one.is_loss for one in races)}. "
        f"Of {len(aims)} targets, it misses {sum(one.is_miss for one in aims)}. "
        "Both are in bold.\n",
        HEADING,
    ]
    for family, members in itertools.groupby(rows, lambda row: row.family):
        lines += [f"| *{family}* | | | |", *(row.line() for row in members)]
    return "\n".join(lines) + "\n"


def draw(results: Results) -> None:
    """Draw a dot for each row, at its ratio to its fastest rival, and another for plain copies."""
    families = list(dict.fromkeys(row.family for row in results.rows.values()))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "pixlane", "font.size": 10})
    figure, (speed, copies) = plt.subplots(
        1,
        2,
        sharey=True,
        figsize=(10, 0.36 * len(families) + 1),
        width_ratios=(3, 2),
        layout="tight",
    )
    for place, family in enumerate(families):
        rows = [row for row in results.rows.values() if row.family == family]
        heights = place + np.linspace(-0.3, 0.3, len(rows) + 2)[1:-1]
        copies.scatter([row.copy.ratio for row in rows], heights, 14, "#777777")
        for row, height in zip(rows, heights, strict=True):
            if races := [one for one in row.rivals if not one.at_most]:
                closest = min(races, key=lambda one: one.ratio)
                colour, shape = ("#d55e00", "x") if closest.is_loss else ("#0072b2", "o")
                speed.scatter(closest.ratio, height, 18, colour, marker=shape)
    speed.set_yticks(range(len(families)), families)
    speed.invert_yaxis()
    for axes, label in (
        (speed, "Times as fast as the fastest rival; a cross is a loss"),
        (copies, "Time in plain copies"),
    ):
        axes.set(xscale="log", xlabel=label)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.axvline(1, color="black", linewidth=0.8)
        axes.grid(color="#e4e4e4")
        axes.set_axisbelow(True)
    figure.savefig(CHART, metadata={"Date": None, "Creator": None})


def main() -> None:
    """Rewrite both."""
    results = Results.load()
    if not results.rows:
        sys.exit("there are no figures yet; run `make bench`")
    PAGE.write_text(PAGE.read_text().split(MARK)[0] + MARK + "\n" + table(results))
    draw(results)


if __name__ == "__main__":
    main()
