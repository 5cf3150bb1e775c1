"""Importing this module loads what every worker needs. Only the process that workers are forked from does."""

import gc
from contextlib import suppress


def _load() -> None:
    from distributed.versions import get_versions

    import softmodes.analysis.branch
    import softmodes.analysis.compare  # noqa: F401
    from softmodes.compiled import ON_COMPILE
    from softmodes.study import restore_study
    from softmodes.sweep.batches import Batch, advance

    get_versions()  # A worker reports them when it starts, and imports pandas to do so.
    study = restore_study({"name": "", "text": _STUDY, "files": {}, "facts": {}})
    # Compiling is left to the workers, where it shows as progress and can be interrupted.
    token = ON_COMPILE.set(_decline)
    try:
        batch = Batch(study.recipe, {0: study.robots[0]})
        for step, _ in batch.steps:
            batch = advance(step, batch)
    finally:
        ON_COMPILE.reset(token)


class _Cold(BaseException):
    """A kernel is not in the cache. It is no `Exception`, which a task would take for a failed cell."""


def _decline(kernel: str) -> None:
    raise _Cold(kernel)


_STUDY = """
robot = { length = 1, radius = 0.1, density = 1, young_modulus = 1e4 }
models = [{ kind = "pcc", order = 1 }]
reference = { kind = "pcc", order = 2 }
modes = { count = 1, energies = [0.01] }
"""

# Nothing that is loaded here becomes garbage, and a collector that looked at it would copy it in each fork.
gc.disable()
# Whatever fails here fails again in a worker, which can report it.
with suppress(Exception, _Cold):
    _load()
gc.freeze()
gc.enable()
