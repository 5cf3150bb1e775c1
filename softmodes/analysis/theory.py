"""Whether a rod theory suits a robot: its equilibrium and first frequency, against a Cosserat rod's.

Both rods have one small discretization, whose error cancels. So a coarse model is no poor theory here.
"""

import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from softmodes import models
from softmodes.errors import InputError, UnstableEquilibriumError
from softmodes.motion.equilibrium import find_equilibrium
from softmodes.motion.linear import linear_modes
from softmodes.specs.model import GVS, PCS, PLANAR_STRAINS, STRAINS, ModelSpec, RodModel
from softmodes.specs.robot import Rod, strain_breaks

#: The functions for each strain of a smooth rod, and the segments of another beyond one for each piece.
_SMOOTH_ORDER, _SPARE_SEGMENTS = 4, 7
_FAILURES = (ArithmeticError, InputError, np.linalg.LinAlgError)


class _Rest(NamedTuple):
    """The tip's position (3,) in m, and the lowest linear frequency in rad/s."""

    tip: np.ndarray
    omega: float


def theory_values(model: ModelSpec) -> dict[str, float]:
    """The schema's `THEORY_VARIABLES`, without those that cannot be known."""
    if not isinstance(model, RodModel):
        return {}
    if set(model.strains) == set(STRAINS if model.spatial else PLANAR_STRAINS):
        return {"theory_error": 0.0, "cosserat_tip_shift": 0.0, "cosserat_frequency_shift": 0.0}
    rod = _with_shear(model.robot)
    try:
        own = _rest(_probe(rod, theory=model.theory, strains=model.strains, spatial=model.spatial))
        cosserat = _probe(rod, theory="cosserat", spatial=model.spatial)
    except _FAILURES:
        return {}
    try:
        full = _rest(cosserat)
    except UnstableEquilibriumError:
        return {"theory_error": np.inf}
    except _FAILURES:
        return {}
    distance = float(np.linalg.norm(full.tip - own.tip))
    shift = full.omega / own.omega - 1
    return {
        "theory_error": max(distance / rod.length, abs(shift)),
        "cosserat_tip_shift": distance,
        "cosserat_frequency_shift": shift,
    }


def _probe(rod: Rod, **keys: Any) -> RodModel:
    # Where a part ends, the strain jumps, which one polynomial cannot follow.
    pieces = len(strain_breaks(rod)) - 1
    if pieces == 1:
        return GVS(rod, _SMOOTH_ORDER, **keys)
    return PCS(rod, pieces + _SPARE_SEGMENTS, segments="sections", **keys)


def _rest(model: RodModel) -> _Rest:
    system = models.build(model)
    equilibrium = find_equilibrium(system)
    if fault := system.fault(equilibrium.q[:, None]):
        raise UnstableEquilibriumError(fault)
    tip = system.position(equilibrium.q[:, None], np.ones(1))[0, :, 0]
    return _Rest(tip, float(linear_modes(system.anchored(equilibrium.q), equilibrium).omega[0]))


def _with_shear(rod: Rod) -> Rod:
    """The rod, incompressible wherever its material says nothing of shear."""
    sections = [
        replace(section, shear_modulus=section.shear_modulus or section.young_modulus / 3)
        for section in rod.sections
    ]
    whole = copy.copy(rod)
    vars(whole).update(sections=tuple(sections))
    return whole
