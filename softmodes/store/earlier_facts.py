"""A study's facts as release 0.2 recorded them, which the checksums of its stores cover."""

from typing import Any

_ROBOT = "shear_coefficient gravity rest_curvature tilt tip_mass tip_force_x tip_force_y tip_force_z"
_MODEL = "theory spatial segments"
#: The keys of each table's defaults, in their order.
_DEFAULTS = {
    "robot": _ROBOT,
    "sections": "",
    "tendons": "angle turns tension stiffness",
    "chambers": "angle turns",
    **dict.fromkeys(("pcc", "rigid", "polynomial", "lumped", "pcs"), _MODEL),
    "gvs": f"{_MODEL} basis",
    "der": _MODEL,
    "modes": "energy_unit energy_steps",
    "solver": "method stability trace",
    "metrics": "coherence_floor task_space gauss_points",
}
_MATERIAL = "name density young_modulus poisson_ratio"


def as_in_release_0_2(facts: dict[str, Any]) -> dict[str, Any]:
    """Today's facts without the defaults and the materials' constants that came later."""
    earlier = dict(facts)
    for name, fact in facts.items():
        if name == "defaults":
            earlier[name] = {table: _only(fact[table], keys) for table, keys in _DEFAULTS.items()}
        elif name.startswith("material "):
            earlier[name] = _only(fact, _MATERIAL)
    return earlier


def _only(table: dict[str, Any], keys: str) -> dict[str, Any]:
    return {key: table[key] for key in keys.split() if key in table}
