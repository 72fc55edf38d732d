"""Compare the public names and flags with those that have been released.

python tools/public_names.py [--add]

A name that has gone is always an error. So is a new one, until --add puts it in the list.
"""

import inspect
import json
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
BUILD = ROOT / "build/release"
# The operators' members that docs/installing.md says are not stable.
UNSTABLE = re.compile(r"\bdetail\b|::(signature|check|lower)$")


def _words(annotation: Any) -> Iterator[Any]:
    if typing.get_origin(annotation) is typing.Literal:
        yield from typing.get_args(annotation)
    else:
        for part in typing.get_args(annotation):
            yield from _words(part)


def _parameters(name: str, function: Any) -> Iterator[str]:
    """Each has a line of its own, so that adding one changes no other."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return
    for place, parameter in enumerate(parameters):
        if parameter.name.startswith("_") or parameter.name == "self":
            continue
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        where = "by keyword" if parameter.kind is parameter.KEYWORD_ONLY else f"at {place}"
        yield f"{name}({parameter.name}{default}) {where}"
        if words := sorted(map(str, _words(parameter.annotation))):
            yield from (f"{name}({parameter.name}) takes {word}" for word in words)


def python_names() -> Iterator[str]:
    """Yield the package's functions, classes, members and parameters."""
    for name in pxl.__all__:
        thing = getattr(pxl, name)
        yield name
        yield from _parameters(name, thing)
        if not inspect.isclass(thing) or (issubclass(thing, pxl.Step) and thing is not pxl.Step):
            continue
        for member in {*vars(thing), *inspect.get_annotations(thing)}:
            if not member.startswith("_") or member in ("__call__", "__iter__", "__len__"):
                yield f"{name}.{member}"
                yield from _parameters(f"{name}.{member}", getattr(thing, member, None))


def _tags(*arguments: str | Path) -> Iterator[dict[str, str]]:
    command = ["ctags-universal", "--output-format=json", "--fields=+aS", "-f-", *arguments]
    return map(json.loads, subprocess.check_output(command, cwd=ROOT).splitlines())


def _tag_name(tag: dict[str, str]) -> str:
    return "::".join(filter(None, (tag.get("scope"), tag["name"])))


def optional_python_names() -> Iterator[str]:
    """Yield those of the modules that need Ray or scikit-learn, without importing them."""
    for module in ("ray", "sklearn"):
        for tag in _tags("--kinds-Python=cfm", f"python/pixlane/{module}.py"):
            name = _tag_name(tag).replace("::", ".").removesuffix(".__init__")
            if re.search(r"(^|\.)_", name) or tag.get("scopeKind") in ("function", "member"):
                continue
            yield f"{module}.{name}"
            words = re.findall(r"[(,] *(\w+):", tag.get("signature", ""))
            yield from (f"{module}.{name}({word})" for word in words)


def cpp_names() -> Iterator[str]:
    """Yield the headers' names, with the types of functions' parameters and fields' places."""
    fields: dict[str, int] = {}
    for tag in _tags("--language-force=C++", "--kinds-C++=+p", "--sort=no", "-R", "include"):
        name = _tag_name(tag)
        if UNSTABLE.search(name) or tag.get("access") == "private":
            continue
        if tag["kind"] in ("member", "enumerator"):
            fields[tag["scope"]] = fields.get(tag["scope"], -1) + 1
            name += f" at {fields[tag['scope']]}"
        yield name + tag.get("signature", "")


def kernel_names() -> Iterator[str]:
    """Yield what the dialect gives users' kernels."""
    text = (ROOT / "src/device/dialect.cl").read_text()
    return iter(re.findall(r"^(?:#define|FUNCTION \w+|typedef [\w ]+) (\w+)", text, re.MULTILINE))


def _help(*words: str) -> str:
    return subprocess.check_output([BUILD / words[0], *words[1:], "--help"], text=True)


def command_names() -> Iterator[str]:
    """Yield each command and flag."""
    names = re.findall(r"^  ([a-z][\w-]+)  +[A-Z]", _help("pixlane"), re.MULTILINE)
    for words in [("pixlane-sim",), *(("pixlane", name) for name in names)]:
        for flags in re.findall(r"^  (-\S+)", _help(*words), re.MULTILINE):
            yield from (f"{' '.join(words)} {flag}" for flag in re.findall(r"-[\w-]+", flags))


def variable_names() -> Iterator[str]:
    """Yield the environment's variables."""
    for file in ROOT.glob("src/**/*.cpp"):
        yield from re.findall(r'environment_variable\("(PIXLANE_\w+)', file.read_text())


def main() -> None:
    """Print what has gone and what is new."""
    surfaces = {
        "python": [*python_names(), *optional_python_names()],
        "c++": cpp_names(),
        "kernel": kernel_names(),
        "command": command_names(),
        "variable": variable_names(),
    }
    present = {f"{kind} {name}" for kind, names in surfaces.items() for name in names}
    listed = set(LIST.read_text().splitlines())
    if sys.argv[1:] == ["--add"]:
        listed |= present
        LIST.write_text("".join(f"{name}\n" for name in sorted(listed)))
    faults = [f"gone, though programs may use it: {name}" for name in sorted(listed - present)]
    faults += [f"new; `make generate` lists it: {name}" for name in sorted(present - listed)]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
