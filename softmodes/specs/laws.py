"""The laws of a fibre's stress, and their constants. docs/reference/models.md has the formulas."""

from collections.abc import Sequence
from typing import Any

from softmodes.errors import InputError, show
from softmodes.specs.units import NUMBER, Measure, is_list, quantity

LAWS = ("linear", "neo-hookean", "yeoh", "ogden")
#: The laws that need more than Young's modulus, and how their constants are written.
FORMS = {"yeoh": "[C1, C2, ...]", "ogden": "[[mu, alpha], ...]"}
MAX_TERMS = 6
_MAX_EXPONENT = 50
_STRESS = Measure("Pa", 'modulus, such as 1e5 or "100 kPa"', "any")


def read_constants(value: Any) -> tuple[str, tuple[Any, ...]]:
    """The law that `law_constants` are written for, and the constants in Pa."""
    key = "law_constants"
    expected = f"expected Yeoh's {FORMS['yeoh']} or Ogden's {FORMS['ogden']}, of up to {MAX_TERMS} terms"
    if not is_list(value) or not 1 <= len(value) <= MAX_TERMS:
        raise InputError(f"{key} = {show(value)}: {expected}")
    constants: tuple[Any, ...]
    if not any(map(is_list, value)):
        law = "yeoh"
        constants = tuple(quantity(key, term, _STRESS) for term in value)
    elif all(is_list(term) and len(term) == 2 for term in value):
        law = "ogden"
        constants = tuple((quantity(key, mu, _STRESS), quantity(key, alpha, NUMBER)) for mu, alpha in value)
        if not all(0 < abs(alpha) <= _MAX_EXPONENT for _, alpha in constants):
            raise InputError(
                f"{key} = {show(value)}: each pair is [mu, alpha], and alpha must be a number other than 0, "
                f"of at most {_MAX_EXPONENT} either way"
            )
    else:
        raise InputError(f"{key} = {show(value)}: {expected}")
    if young_modulus(law, constants) <= 0:
        needed = "C1" if law == "yeoh" else "the sum of mu times alpha"
        raise InputError(
            f"{key} = {show(value)}: the material is unstable at rest. {needed} must be positive"
        )
    return law, constants


def young_modulus(law: str, constants: Sequence[Any]) -> float:
    """The slope of the stress at rest, in Pa."""
    if law == "yeoh":
        return 6 * constants[0]
    return 1.5 * sum(mu * alpha for mu, alpha in constants)
