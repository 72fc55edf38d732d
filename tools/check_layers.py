"""Fail if an include points the wrong way, between layers or between the folders of stages.

Also fail if the library includes a system header outside src/core/os.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# What each layer may include, besides itself and the public headers.
LIBRARY: dict[str, set[str]] = {
    "core": set(),
    "device": {"core"},
    "codecs": {"core"},
    "datasets": {"core", "codecs"},
    "stages": {"core", "device", "codecs"},
    "ops": {"core", "stages"},
    "exec": {"core", "device", "codecs", "stages"},
    "mesh": {"core"},
    "pipeline": {"core", "device", "codecs", "datasets", "stages", "ops", "exec"},
    "jobs": {"core", "device", "codecs", "datasets", "ops", "pipeline"},
}
FRONT_END = {"core", "device", "codecs", "datasets", "ops", "pipeline", "jobs"}
# The simulator stands on the library, and each of its layers on those before it.
SIMULATOR = ["kernel", "modules", "machines", "schedule", "command", "tests"]
BELOW = (
    LIBRARY
    | {"c": FRONT_END, "cli": FRONT_END, "native": FRONT_END, "pixlane": set()}
    | {layer: {*SIMULATOR[:i], *(LIBRARY if i else ())} for i, layer in enumerate(SIMULATOR)}
)
# So does each folder of stages. The files beside the folders come first.
STAGES = [
    *("", "copy", "point", "groups", "host", "adjust", "resample", "warp", "convolve", "rank"),
    *("enhance", "measure", "lbp", "halftone", "paths", "threshold", "morphology", "jpeg"),
    *("smooth", "mix"),
]
SYSTEM_HEADER = (
    r"#include <((?:sys|linux)/.*|csignal|(?:unistd|fcntl|dlfcn|pthread|sched|poll)\.h)>"
)


def may_include(file: tuple[str, ...], used: tuple[str, ...]) -> bool:
    """Return whether it points downwards. Both paths start with their layers."""
    if file[0] == used[0] == "stages":
        own, other = (STAGES.index("/".join(path[1:-1])) for path in (file, used))
        return other <= own
    return used[0] in {"pixlane", file[0], *BELOW[file[0]]}


def main() -> None:
    """Print each offending include."""
    patterns = ("src/*/**/*.*", "sim/*/*.*", "include/*/**/*.h", "python/native/*.*")
    files = sorted(file.relative_to(ROOT) for pattern in patterns for file in ROOT.glob(pattern))
    faults = [
        f"{file} may not include {used}"
        for file in files
        for mark, used in re.findall(r'#include (["<])([\w.]+/[^">]+)', (ROOT / file).read_text())
        if (mark == '"' or used.split("/")[0] in BELOW)
        and not may_include(file.parts[1:], tuple(used.split("/")))
    ]
    faults += [
        f"{file} includes <{header}>, but system calls belong in src/core/os"
        for file in files
        if file.parts[0] == "src" and file.parts[1:3] != ("core", "os")
        for header in re.findall(SYSTEM_HEADER, (ROOT / file).read_text())
    ]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
