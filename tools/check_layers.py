"""Fail if an include points the wrong way between the layers of src/ and sim/."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# What each layer may include, besides itself and the public headers.
BELOW = {
    "core": set(),
    "device": {"core"},
    "stages": {"core", "device"},
    "ops": {"core", "stages"},
    "exec": {"core", "device", "stages"},
    "io": {"core"},
    "mesh": {"core"},
    "pipeline": {"core", "device", "stages", "ops", "exec", "io"},
    "cli": {"core", "device", "ops", "io", "pipeline"},
}
# The simulator stands on the library, and each of its layers on those before it.
SIMULATOR = ["kernel", "modules", "machines", "schedule", "command", "tests"]
BELOW |= {layer: {*SIMULATOR[:i], *(BELOW if i else ())} for i, layer in enumerate(SIMULATOR)}


def main() -> None:
    """Print each offending include."""
    faults = []
    patterns = ("src/*/**/*.*", "sim/*/*.*", "include/*/**/*.h")
    for file in sorted(file for pattern in patterns for file in ROOT.glob(pattern)):
        path = file.relative_to(ROOT)
        layer = path.parts[1]
        allowed = {"pixlane", layer, *BELOW.get(layer, ())}
        faults += [
            f"{path} includes {used}/, which {layer}/ may not use"
            for used in re.findall(r'#include "(\w+)/', file.read_text())
            if used not in allowed
        ]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
