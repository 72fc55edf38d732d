"""Write the typed Python wrappers and the operator reference from the operators' field lists.

python tools/generate.py build/release [--check]
"""

import argparse
import importlib.util
import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
WRAPPERS = ROOT / "python/pixlane/_operators.py"
REFERENCE = ROOT / "docs/operators.md"
MARK = "<!-- The rest of this page is written by tools/generate.py. -->\n"

ANNOTATIONS = {
    "bool": "bool",
    "optional_bool": "bool | None",
    "integer": "int",
    "number": "float",
    "size": "int | Sequence[int]",
    "optional_size": "int | Sequence[int] | None",
    "range": "Sequence[float]",
    "per_channel": "float | Sequence[float]",
    "fill_or_noise": 'float | Sequence[float] | Literal["random"]',
    "weights": "Matrix",
    "scales": "Sequence[tuple[int, float]]",
    "optional_number": "float | None",
    "optional_integer": "int | None",
    "text": "str | None",
    "colours": "Palette | None",
    "tone": "Tone",
    "list": "float | Sequence[float] | None",
    "steps": "Sequence[Step | Sequence[Step]]",
    "step_lists": "Sequence[Sequence[Step]]",
    "function": "Callable[[Array], ImageLike]",
}
VALUES = {
    "bool": "true or false",
    "optional_bool": "true, false, or none",
    "integer": "whole number",
    "number": "number",
    "size": "whole number, or two",
    "optional_size": "whole number, two, or none",
    "range": "two numbers",
    "per_channel": "number, or one per channel",
    "fill_or_noise": "number, one per channel, or `random`",
    "weights": "a list of numbers, or rows of them",
    "scales": "pairs of points and radius",
    "optional_number": "number, or none",
    "optional_integer": "whole number, or none",
    "text": "text, or none",
    "colours": "grays, RGB triples or hex colours; a file; or none",
    "tone": "`encoded`, `linear`, a file, or pairs of gray and measurement",
    "list": "a list of numbers",
    "steps": "a list of steps",
    "step_lists": "lists of steps",
    "function": "a function",
}
CALL_DOCS = [
    "out: An array of the result's shape and type, to fill and return.",
    'device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new '
    "result lives there either way.",
]
HEADER = '''"""Operators' functions and steps. Written by tools/generate.py: run `make generate`."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from . import _core
from ._arrays import through_profile
from ._step import Step
from ._types import Array, Encoded, ImageLike, Matrix, Output, Palette, Result, Tone
'''


@dataclass
class Parameter:
    """One field of an operator."""

    name: str
    doc: str
    use: str
    kind: str
    choices: list[str]
    default: Any

    def declaration(self) -> str:
        """Return the field as Python declares it."""
        annotation = ANNOTATIONS.get(self.kind, f"Literal{self.choices}")
        if self.kind == "numbers":
            forms = {"0": "None", "1": "float", "9": "Matrix"} | dict.fromkeys(
                "23", "Sequence[float]"
            )
            annotation = " | ".join(dict.fromkeys(forms[n] for n in "12390" if n in self.choices))
        if self.kind == "choice_or_number":
            annotation += " | float"
        if self.kind in ("choice", "weights") and self.use != "required" and self.default is None:
            annotation += " | None"
        default = "" if self.use == "required" else f" = {self.default!r}"
        return f"{self.name}: {annotation}{default}"

    def row(self) -> str:
        """Return the field's line in the reference."""
        values = VALUES.get(self.kind) or ", ".join(f"`{choice}`" for choice in self.choices)
        if self.kind == "numbers":
            values = " or ".join(", ".join(self.choices).rsplit(", ", 1)) + " numbers"
        if self.kind == "choice_or_number":
            values += ", or a number"
        default = "required" if self.use == "required" else f"`{json.dumps(self.default)}`"
        note = {"keyword": " Keyword-only.", "step_only": " Keyword-only, for the step alone."}.get(
            self.use, ""
        )
        return f"| `{self.name}` | {values} | {default} | {self.doc}{note} |"


@dataclass
class Operator:
    """One alternative of the C++ `Step`."""

    name: str
    summary: str
    role: str
    parameters: list[Parameter]
    has_command: bool

    @property
    def step_name(self) -> str:
        """The name of its class."""
        return self.name.title().replace("_", "").replace("Iou", "IoU")

    @property
    def function_name(self) -> str | None:
        """The name of its function, if it has one."""
        return {"function": self.name, "measure": self.name, "source": "read"}.get(self.role)

    def declarations(self, marker: str) -> list[str]:
        """Return the fields, with `marker` before the keyword-only ones."""
        is_keyword = [p.use in ("keyword", "step_only") for p in self.parameters]
        if is_keyword != sorted(is_keyword):
            sys.exit(f"{self.name}: keyword-only fields must come last")
        fields = [p.declaration() for p in self.parameters]
        first = is_keyword.count(False)
        return [*fields[:first], marker, *fields[first:]]

    def docstring(self, summary: str, before: list[str], after: list[str]) -> str:
        """Return a docstring that lists the fields between other arguments."""
        entries = [*before, *(f"{p.name}: {p.doc}" for p in self.parameters), *after]
        if not entries:
            return f'    """{summary}"""\n'
        lines = [
            textwrap.fill(entry, 100, initial_indent=" " * 8, subsequent_indent=" " * 12)
            for entry in entries
        ]
        return "\n".join([f'    """{summary}\n\n    Args:', *lines, '    """\n'])

    def step(self) -> str:
        """Return the source of its class."""
        marker = "_: KW_ONLY"
        fields = self.declarations(marker)
        body = "".join(
            f"    {line}\n" for line in (fields[:-1] if fields[-1] == marker else fields)
        )
        head = f"@dataclass(frozen=True)\nclass {self.step_name}(Step, name={self.name!r}):\n"
        return head + self.docstring(self.summary, [], []) + body

    def function(self) -> str:
        """Return the source of its function."""
        values = "(" + ", ".join(
            repr(p.default) if p.use == "step_only" else p.name for p in self.parameters
        )
        values += ",)" if len(self.parameters) == 1 else ")"
        if self.role == "source":
            first, about = "source: Encoded", "source: A path, encoded bytes or an open file."
            summary = "Decode an image file, whatever its name."
            call = f"_core.read({self.name!r}, {values}, source, out, device)"
        elif self.name == "thumbnail":
            first = "source: Encoded | ImageLike"
            about = "source: A path, encoded bytes, an open file or an image."
            summary = self.summary
            shown = 'through_profile(source) if colour == "srgb" else source'
            call = f"_core.read({self.name!r}, {values}, {shown}, out, device)"
        else:
            first, about = (
                "image: ImageLike",
                "image: (H, W) or (H, W, C); uint8, uint16 or float32.",
            )
            summary = self.summary
            call = f"_core.apply({self.name!r}, {values}, image, out, device)"
        taken = replace(self, parameters=[p for p in self.parameters if p.use != "step_only"])
        last = ["out: Output | None = None", "device: str | None = None"]
        arguments = ", ".join([first, *taken.declarations("*"), *last])
        return (
            f"def {self.function_name}({arguments}) -> Result:\n"
            f"{taken.docstring(summary, [about], CALL_DOCS)}    return {call}\n"
        )

    def section(self) -> str:
        """Return its section of the reference."""
        forms = [f"Step `{self.step_name}`"]
        if self.function_name:
            forms.append(f"function `{self.function_name}`")
        if self.has_command:
            forms.append(f"command `pixlane {self.name.replace('_', '-')}`")
        rows = "".join(f"{parameter.row()}\n" for parameter in self.parameters)
        heading = (
            "\n| Parameter | Values | Default | Meaning |\n|---|---|---|---|\n" if rows else ""
        )
        return f"### {self.name}\n\n{self.summary} {', '.join(forms)}.\n{heading}{rows}"


def load_operators(build: Path) -> list[Operator]:
    """Ask the native module alone, since the package cannot be imported with stale wrappers."""
    spec = importlib.util.spec_from_file_location(
        "_core", next(build.glob("site/pixlane/_core.*so"))
    )
    if spec is None or spec.loader is None:
        sys.exit(f"cannot load the native module from {build}")
    core = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(core)
    return [
        Operator(
            name,
            summary,
            role,
            [Parameter(*field) for field in fields],
            serves_alone and role != "source",
        )
        for name, summary, role, fields, serves_alone in core.operators()
    ]


def wrappers(operators: list[Operator]) -> str:
    """Return the formatted source of the wrappers' module."""
    # The function `scan` takes a second array, so it is written by hand.
    functions = [op for op in operators if op.function_name not in (None, "scan")]
    names = sorted(
        [op.step_name for op in operators] + [op.function_name or "" for op in functions]
    )
    parts = [HEADER, f"__all__ = {names}\n"]
    parts += [op.step() for op in operators] + [op.function() for op in functions]
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(WRAPPERS)]
    return subprocess.check_output(command, input="\n".join(parts), text=True)


def main() -> None:
    """Write both files, or with --check fail if either is out of date."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    operators = load_operators(arguments.build)
    introduction = REFERENCE.read_text().partition(MARK)[0]
    reference = introduction + MARK + "".join(f"\n{op.section()}" for op in operators)
    for path, text in ((WRAPPERS, wrappers(operators)), (REFERENCE, reference)):
        if not arguments.check:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path.relative_to(ROOT)} is out of date: run `make generate`")


if __name__ == "__main__":
    main()
