"""Put what `make bench` last measured into docs/performance.md, its chart and the README."""

import itertools
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from results import HEADING, Results

ROOT = Path(__file__).resolve().parent.parent
CHART = ROOT / "docs/pictures/speed.svg"
START = "<!-- bench/publish.py writes this table. -->\n"
END = "<!-- The table ends here. -->\n"
# The README's words for each row that it repeats.
HEADLINES = {
    "JPEG bytes to tensor, eval": "An ImageNet JPEG to an evaluation tensor",
    "decode JPEG, the main job's files": "Decoding that JPEG",
    "Array to tensor, eval": "The decoded image to that tensor",
    "resize 1920x1080 to 224x224, Pillow's bicubic": "1080p to 224x224, with Pillow's bicubic",
    "Loader, 10,000 JPEGs, train, two cores": "The training loader on two cores, for each image",
    "Loader, local Parquet, train, two cores": "The same from Parquet",
    "timm, with RandAugment and erasing": "A JPEG to a tensor with timm's RandAugment",
    "Serving Qwen2-VL, JPEG": "A 1280x960 JPEG to the inputs of Qwen2-VL",
    "ColorJitter, four ways": "`ColorJitter` of 1080p",
    "decode PNG, 1920x1080 RGB": "Decoding a 1080p PNG",
    "median 5x5, gray uint8": "A 5x5 median of 1080p gray",
    "clahe, gray": "CLAHE of 1080p gray",
    "lbp_histogram of JPEG files, exact": "An ImageNet JPEG to an LBP histogram",
    "halftone floyd_steinberg, 1080p": "Floyd-Steinberg of 1080p",
    "shortest_paths, 8 sources": "Shortest paths on 164,000 vertices, for each source",
}


def table(results: Results) -> str:
    """Return the machine, a count of the losses, and every row."""
    rows = results.rows.values()
    races = [one for row in rows for one in row.rivals if not one.at_most]
    lines = [
        f"{results.machine}.\n",
        f"Of {len(races)} races, Pixlane loses {sum(one.is_loss for one in races)}. "
        "The losses are in bold.\n",
        HEADING,
    ]
    for family, members in itertools.groupby(rows, lambda row: row.family):
        lines += [f"| *{family}* | | | |", *(row.line(with_targets=False) for row in members)]
    return "\n".join(lines)


def headlines(results: Results) -> str:
    """Return the README's table. Each row names its first rival and its fastest."""
    lines = ["| Work | Time | Times as fast as |", "|---|---|---|"]
    for work, words in HEADLINES.items():
        row = results.rows[work]
        races = [one for one in row.rivals if not one.at_most]
        named = {one.rival: one for one in (races[0], min(races, key=lambda one: one.ratio))}
        rivals = "; ".join(
            f"{one.ratio:.{1 if one.ratio < 10 else 0}f}x {name.rstrip(',')}"
            for name, one in named.items()
        )
        lines.append(f"| {words} | {row.time} | {rivals} |")
    return "\n".join(lines)


def replace_table(page: Path, text: str) -> None:
    """Put `text` between the page's two marks."""
    before, rest = page.read_text().split(START)
    page.write_text(f"{before}{START}\n{text}\n\n{END}{rest.split(END)[1]}")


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
    """Rewrite all three."""
    results = Results.load()
    if missing := [work for work in HEADLINES if work not in results.rows]:
        sys.exit(f"there is no figure for {missing[0]!r}; run the whole of `make bench`")
    replace_table(ROOT / "docs/performance.md", table(results))
    replace_table(ROOT / "README.md", headlines(results))
    draw(results)


if __name__ == "__main__":
    main()
