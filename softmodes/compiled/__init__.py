"""All compiled code, and where its cache lives. This module itself does not import Numba."""

import os
import platform
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

#: Kernels work on this many time samples at once.
LANES = 8


def padded(count: int) -> int:
    """The least multiple of `LANES` that holds `count`."""
    return -(-count // LANES) * LANES


@cache
def cache_folder() -> Path:
    """A writable folder for these sources on this kind of processor.

    Numba's own key misses a change in a callee from another file, and its default folder may be read-only.
    """
    digest = sha256(f"{sys.version}{_processor()}".encode())
    numba = find_spec("numba")
    for file in [*sorted(Path(__file__).parent.glob("*.py")), Path(str(numba and numba.origin))]:
        digest.update(f"{file}{file.stat().st_mtime_ns}".encode() + file.read_bytes())
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "softmodes"
    user = os.getuid() if hasattr(os, "getuid") else 0
    for root in (os.environ.get("SOFTMODES_CACHE") or home, f"{tempfile.gettempdir()}/softmodes-{user}"):
        folder = Path(root).absolute() / digest.hexdigest()[:16]
        with suppress(OSError):
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            # Numba unpickles what it finds there, so someone else's folder will not do.
            if folder.stat().st_uid == user and os.access(folder, os.W_OK):
                return folder
    return Path(tempfile.mkdtemp(prefix="softmodes-"))


def compile_notice(kernel: str) -> str:
    """Why the user has to wait."""
    return f"Compiling the kernel {kernel}, once for this installation."


def _announce(kernel: str) -> None:
    with suppress(OSError):  # A closed terminal does not end a computation.
        print(compile_notice(kernel), file=sys.stderr, flush=True)


#: Called with a kernel's name just before this thread compiles it. One from the cache is not announced.
ON_COMPILE: ContextVar[Callable[[str], object]] = ContextVar("ON_COMPILE", default=_announce)


def _processor() -> str:
    with suppress(OSError), open("/proc/cpuinfo") as lines:
        return next((line for line in lines if line.startswith(("flags", "Features"))), "")
    return platform.machine()
