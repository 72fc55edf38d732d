"""Fail if a name that the user docs have shown is gone, or if they show one that is not listed.

python tools/public_names.py build/release [--add]

--add lists the new names. Only a person removes a name, along with an upgrade step in CHANGELOG.md.
"""

import argparse
import ast
import contextlib
import inspect
import re
import subprocess
import sys
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pixlane as pxl

ROOT = Path(__file__).resolve().parent.parent
LIST = ROOT / "tests/released/public_names.txt"


def _text(*patterns: str) -> str:
    return "\n".join(file.read_text() for pattern in patterns for file in ROOT.glob(pattern))


def _last_word(name: str) -> str:
    return str(re.findall(r"[\w-]+", name)[-1])


def documented_code() -> str:
    """Return the code blocks and the inline code of the user docs."""
    pages = {ROOT / "README.md", *ROOT.glob("docs/**/*.md")} - {ROOT / "docs/architecture.md"}
    text = "\n".join(page.read_text() for page in pages)
    return "\n".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))


def _choices(annotation: Any) -> Iterator[str]:
    for part in typing.get_args(annotation):
        yield from [part] if isinstance(part, str) else _choices(part)


def _with_parameters(name: str, thing: Any) -> Iterator[str]:
    yield name
    with contextlib.suppress(TypeError, ValueError):  # Only functions and classes have a signature.
        for parameter in inspect.signature(thing).parameters.values():
            yield f"{name}({parameter.name})"
            yield from (f"{name}({parameter.name}={x})" for x in _choices(parameter.annotation))


def python_names() -> Iterator[str]:
    """Yield the package's functions and classes, with their members, parameters and choices."""
    for name in pxl.__all__:
        thing = getattr(pxl, name)
        yield from _with_parameters(name, thing)
        if inspect.isclass(thing) and not issubclass(thing, pxl.Step):
            for member in {*vars(thing), *inspect.get_annotations(thing)}:
                if not member.startswith("_") or member == "__call__":
                    yield from _with_parameters(f"{name}.{member}", getattr(thing, member, None))


def source_names(scope: str, parent: ast.Module | ast.ClassDef) -> Iterator[str]:
    """Yield the same from a module's source, for those that need Ray or scikit-learn to import."""
    for node in parent.body:
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            yield from source_names(f"{scope}.{node.name}", node)
        elif isinstance(node, ast.FunctionDef) and not re.match("_(?!_init__)", node.name):
            name = f"{scope}.{node.name}".removesuffix(".__init__")
            yield name
            yield from (f"{name}({each.arg})" for each in node.args.args + node.args.kwonlyargs)


def command_names(build: Path) -> Iterator[str]:
    """Yield each subcommand, and each flag that any subcommand of a program takes."""

    def help_for(program: str, *words: str) -> str:
        return subprocess.check_output([build / program, *words, "--help"], text=True)

    commands = re.findall(r"^  ([a-z][\w-]+)  +[A-Z]", help_for("pixlane"), re.MULTILINE)
    yield from (f"pixlane {command}" for command in commands)
    for program, *words in [("pixlane-sim",), *(("pixlane", command) for command in commands)]:
        for flags in re.findall(r"^  (-\S+)", help_for(program, *words), re.MULTILINE):
            yield from (f"{program} {flag}" for flag in re.findall(r"-[\w-]+", flags))


def present_names(build: Path) -> set[str]:
    """Return every name that a program could use, each after its kind."""
    python = [*python_names()]
    for module in ("ray", "sklearn"):
        python += source_names(module, ast.parse(_text(f"python/pixlane/{module}.py")))
    dialect = _text("src/device/dialect.cl")
    kinds = {
        "python": python,
        "c++": re.findall(r"\w+", re.sub(r'//.*|".*"', "", _text("include/**/*.h"))),
        "command": [*command_names(build)],
        "kernel": re.findall(r"(?m)^(?:#define|FUNCTION \w+|typedef [\w ]+) (\w+)", dialect),
        "variable": re.findall(r'"(PIXLANE_\w+)"', _text("src/**/*.cpp")),
    }
    return {f"{kind} {name}" for kind, names in kinds.items() for name in names}


def documented(present: set[str]) -> set[str]:
    """Return those of the names that the docs show."""
    code = documented_code()
    words = set(re.findall(r"[\w-]+", code))
    shown = {name for name in present if _last_word(name) in words and not name.startswith("c++")}
    # docs/installing.md promises that C++ has the same names as Python.
    cpp = [_last_word(name) for name in shown if re.fullmatch(r"python [\w.]+", name)]
    cpp += re.findall(r"(?<=::)\w+", " ".join(re.findall(r"pixlane::[\w:]+", code)))
    return shown | present & {f"c++ {word}" for word in cpp if word not in ("detail", "pixlane")}


def main() -> None:
    """Print what has gone and what is new."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--add", action="store_true")
    arguments = parser.parse_args()
    present = present_names(arguments.build)
    shown = documented(present)
    listed = set(LIST.read_text().splitlines())
    if arguments.add:
        listed |= shown
        LIST.write_text("".join(f"{name}\n" for name in sorted(listed)))
    faults = [f"gone, though the docs have shown it: {name}" for name in sorted(listed - present)]
    faults += [f"new in the docs; `make generate` lists it: {n}" for n in sorted(shown - listed)]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
