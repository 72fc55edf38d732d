"""What the benchmark found: as lines of a table, and kept between runs."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

KEPT = Path(__file__).resolve().parent.parent / "build/bench.json"
HEADING = "| Work | Time | Plain copies | Times as fast as |\n|---|---|---|---|"


@dataclass
class Outcome:
    """A rival's time over ours, or with `at_most`, ours over its."""

    rival: str
    ratio: float
    target: float | None
    at_most: bool

    @property
    def is_loss(self) -> bool:
        """Whether a rival that does the same work is faster."""
        return not self.at_most and round(self.ratio, 2) < 1

    @property
    def is_miss(self) -> bool:
        """Whether it falls short of its target."""
        if self.target is None:
            return False
        return self.ratio > self.target if self.at_most else self.ratio < self.target

    def shown(self, words: str, with_target: bool) -> str:
        """Return `words` with the ratio in its braces. A loss is bold."""
        text = words.format(f"{self.ratio:.{2 if self.ratio < 10 else 0}f}")
        if with_target and self.target is not None:
            text += (
                f" ({'≤' if self.at_most else '≥'} {self.target:.3g}{', missed' * self.is_miss})"
            )
        return f"**{text}**" if self.is_loss else text


@dataclass
class Result:
    """One row's figures."""

    family: str
    work: str
    seconds: float
    copy: Outcome
    rivals: list[Outcome]

    @property
    def time(self) -> str:
        """Its time, with a unit."""
        scale, unit = (1e3, "ms") if self.seconds >= 1e-3 else (1e6, "µs")
        return f"{float(f'{self.seconds * scale:.3g}'):g} {unit}"

    def line(self, with_targets: bool) -> str:
        """Return its line of the table."""
        rivals = "; ".join(
            one.shown(
                f"takes {{}}x {one.rival}" if one.at_most else f"{one.rival} {{}}", with_targets
            )
            for one in self.rivals
        )
        return f"| {self.work} | {self.time} | {self.copy.shown('{}', with_targets)} | {rivals} |"


@dataclass
class Results:
    """The latest figures for each row, all from one machine."""

    machine: str
    rows: dict[str, Result] = field(default_factory=dict)

    @staticmethod
    def load() -> "Results":
        """Return those that were kept, if any."""
        if not KEPT.exists():
            return Results("")
        kept = json.loads(KEPT.read_text())
        for row in kept["rows"].values():
            row.update(copy=Outcome(**row["copy"]), rivals=[Outcome(**r) for r in row["rivals"]])
        return Results(kept["machine"], {name: Result(**row) for name, row in kept["rows"].items()})

    def add(self, result: Result) -> None:
        """Keep a row, in place of an earlier run's."""
        self.rows[result.work] = result
        KEPT.write_text(json.dumps(asdict(self), indent=1))
