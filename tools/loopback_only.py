"""Run a command in a network namespace that holds nothing but loopback.

python tools/loopback_only.py COMMAND...

Ray asks the clouds' metadata addresses where it runs, even with usage statistics and the dashboard
off, so the tests and the benchmark start it only in here. The command gets a PID namespace too, so
no process outlives it. The exit status is the command's, or 77 if there can be no such namespace.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
from typing import NoReturn

UNAVAILABLE = 77
INSIDE = "--inside"
UNSHARE = ("unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc")
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def give_up(reason: str) -> NoReturn:
    """Say why there is no namespace, and exit."""
    print(f"cannot make a network namespace with loopback alone: {reason}", file=sys.stderr)
    sys.exit(UNAVAILABLE)


def enter(command: list[str]) -> NoReturn:
    """Run this script again, in new namespaces."""
    try:
        trial = subprocess.run([*UNSHARE, "true"], capture_output=True, text=True, check=False)
    except OSError as error:
        give_up(str(error))
    if trial.returncode != 0:
        give_up(trial.stderr.strip())
    os.execvp(UNSHARE[0], [*UNSHARE, sys.executable, __file__, INSIDE, *command])


def supervise(command: list[str]) -> NoReturn:
    """As the namespace's first process: run the command, and collect orphans until it ends."""
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        give_up(f"it has {', '.join(interfaces)}")
    try:
        with socket.socket() as handle:
            fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    except OSError as error:
        give_up(f"loopback does not come up: {error}")
    child = os.posix_spawnp(command[0], command, os.environ)
    while (ended := os.wait())[0] != child:
        pass
    status = os.waitstatus_to_exitcode(ended[1])
    sys.exit(status if status >= 0 else 128 - status)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if sys.argv[1] == INSIDE:
        supervise(sys.argv[2:])
    enter(sys.argv[1:])
