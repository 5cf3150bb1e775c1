"""Materials and their constants. docs/reference/materials.md gives the sources of the library's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from softmodes.errors import InputError, choice
from softmodes.specs import laws
from softmodes.specs.units import NUMBER, Measure, quantity

MATERIAL_KEYS = {
    "density": Measure("kg/m^3", 'density, such as 1062 or "1.06 g/cm^3"'),
    "young_modulus": Measure("Pa", 'modulus, such as 0.66e6 or "0.66 MPa"'),
    "poisson_ratio": NUMBER,
    "shear_modulus": Measure("Pa", 'modulus, such as 0.22e6 or "0.22 MPa"'),
}
LAW_KEYS = {"law": None, "law_constants": None}
#: Either one says how the material shears.
_SHEAR_KEYS = ("poisson_ratio", "shear_modulus")


@dataclass(frozen=True)
class Material:
    """Constants in SI units. `yeoh` and `ogden` are the `law_constants` of those laws."""

    name: str
    density: float | None = None
    young_modulus: float | None = None
    poisson_ratio: float | None = None
    shear_modulus: float | None = None
    law: str | None = None
    yeoh: Sequence[float] | None = None
    ogden: Sequence[Sequence[float]] | None = None


LIBRARY = {
    entry.name: entry
    for entry in (
        # The neo-Hookean solid through the stress at 50% strain in the Soft Robotics Materials Database.
        # The other laws are fitted to its curves from 25 to 150% strain.
        Material("ecoflex-00-30", 1070.0, 48.0e3, 0.5, yeoh=(7.44e3, 170.0), ogden=((12.02e3, 2.383),)),
        Material("ecoflex-00-50", 1070.0, 64.7e3, 0.5, yeoh=(10.25e3, 332.0), ogden=((15.72e3, 2.495),)),
        Material("dragon-skin-10", 1070.0, 151e3, 0.5, yeoh=(21.76e3, 2.49e3), ogden=((24.32e3, 3.267),)),
        Material("dragon-skin-20", 1080.0, 429e3, 0.5, yeoh=(61.26e3, 6.54e3), ogden=((69.89e3, 3.211),)),
        Material("dragon-skin-30", 1080.0, 608e3, 0.5, yeoh=(91.77e3, 7.43e3), ogden=((112.9e3, 3.004),)),
        # The soft end of the range that curing from 25 to 200 °C gives.
        Material("sylgard-184", 1030.0, 1.32e6, 0.5),
        # The flexural modulus at room temperature.
        Material("tpu-texin-245", 1210.0, 68.9e6, 0.5),
        # Austenite, below the stress at which it transforms.
        Material("nitinol", 6450.0, 83e9, 0.33),
    )
}


def library_name(name: str) -> str:
    """A name as the library spells it: "Dragon Skin 20" is "dragon-skin-20"."""
    return re.sub(r"[\s_-]+", "-", name.strip().lower())


def material(value: object) -> Material:
    """The library's material of that name, or `value` itself if it is a `Material` already."""
    if isinstance(value, Material):
        return value
    return LIBRARY[choice("material", library_name(value) if isinstance(value, str) else value, LIBRARY)]


def read_constants(table: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `Material` that a table's own keys give."""
    found: dict[str, Any] = {
        key: quantity(key, table[key], measure) for key, measure in MATERIAL_KEYS.items() if key in table
    }
    if not -1 < found.get("poisson_ratio", 0) <= 0.5:
        raise InputError(f"poisson_ratio = {found['poisson_ratio']}: expected above -1 and at most 0.5")
    if all(key in found for key in _SHEAR_KEYS):
        raise InputError('has both "poisson_ratio" and "shear_modulus": give one, and the other follows')
    if "law" in table:
        name = table["law"]
        found["law"] = choice("law", library_name(name) if isinstance(name, str) else name, laws.LAWS)
    if "law_constants" in table:
        law, constants = laws.read_constants(table["law_constants"])
        found[law] = constants
        found.setdefault("young_modulus", laws.young_modulus(law, constants))
    return found


def overlaid(inherited: Mapping[str, Any], table: Mapping[str, Any]) -> dict[str, Any]:
    """The `inherited` constants, under those of the table's named material, under its own keys."""
    found = dict(inherited)
    if "material" in table:
        named = vars(material(table["material"]))
        _overlay(found, {key: value for key, value in named.items() if value is not None})
    own = read_constants(table)
    inherits_shear = "shear_modulus" in inherited and not {"material", *_SHEAR_KEYS} & table.keys()
    if inherits_shear and "young_modulus" in own:
        raise InputError(
            "has its own stiffness, so the robot's shear_modulus may not suit it. "
            'Give it a "shear_modulus" or a "poisson_ratio" too'
        )
    _overlay(found, own)
    law = found.get("law")
    if "young_modulus" in table and ("law_constants" in table or law in laws.FORMS):
        raise InputError(
            'has "young_modulus", which follows from the law_constants of a Yeoh or Ogden material. Leave it '
            'out, or use law = "neo-hookean"'
        )
    for form in laws.FORMS.keys() & own:
        if law is None:
            raise InputError(f'has "law_constants" and no "law". Add law = "{form}"')
        if law in laws.FORMS and law != form:
            raise InputError(f'law = "{law}" takes law_constants = {laws.FORMS[law]}')
    return found


def _overlay(found: dict[str, Any], layer: Mapping[str, Any]) -> None:
    if "young_modulus" in layer:
        # The constants of the laws, and the name, were those of another stiffness.
        for key in ("name", *laws.FORMS):
            found.pop(key, None)
    if any(key in layer for key in _SHEAR_KEYS):
        for key in _SHEAR_KEYS:
            found.pop(key, None)
    found.update(layer)


def settled(constants: Mapping[str, Any]) -> dict[str, Any]:
    """A section's constants, from what `overlaid` gives."""
    law = constants.get("law", "linear")
    found = {"law": law, "law_constants": (), **constants}
    if law in laws.FORMS:
        if law not in constants:
            lacking = f': none are known for "{constants["name"]}"' if "name" in constants else ""
            raise InputError(
                f'law = "{law}" needs law_constants = {laws.FORMS[law]}{lacking}. Give them, or use '
                'law = "neo-hookean" or "linear", which need only Young\'s modulus'
            )
        found["law_constants"] = laws.read_constants(constants[law])[1]
        found["young_modulus"] = laws.young_modulus(law, found["law_constants"])
    for key in ("density", "young_modulus"):
        if key not in found:
            raise InputError(f'needs "{key}" or "material"')
    if law != "linear" and "shear_modulus" not in found:
        found.setdefault("poisson_ratio", 0.5)  # These laws are those of incompressible solids.
    if "poisson_ratio" in found:
        found["shear_modulus"] = found["young_modulus"] / (2 + 2 * found["poisson_ratio"])
    return {key: found.get(key) for key in (*MATERIAL_KEYS, *LAW_KEYS)}
