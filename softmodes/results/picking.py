"""Select robots of a sweep by their labels, which may have units."""

from collections.abc import Sequence

import numpy as np
import xarray

from softmodes.errors import InputError, located, show, suggestion
from softmodes.results.selection import Selection
from softmodes.results.wording import label_text, listed
from softmodes.specs.doubts import is_bare_turn
from softmodes.specs.units import Measure, quantity

#: Labels are shown with eight digits, and match when they are typed so.
_SHOWN = 1e-7


def pick_robots(dataset: xarray.Dataset, conditions: Sequence[str]) -> xarray.Dataset:
    """The robots that meet each "KEY=VALUE". A number may have a unit. Every dimension is kept."""
    for condition in conditions:
        key, sign, value = (part.strip() for part in condition.partition("="))
        with located(f"--select {show(condition)}:"):
            if not sign:
                raise InputError("expected KEY=VALUE")
            dataset = pick_label(dataset, key, value)
    return dataset


def pick_label(dataset: xarray.Dataset, key: str, value: object) -> xarray.Dataset:
    """The robots that have this `value` of one key of the sweep."""
    selection = Selection(dataset)
    if not selection.sweep:
        raise InputError("these results are of one robot, with no sweep")
    if key not in selection.sweep:
        raise InputError(f"{show(key)} is no key of the sweep. {suggestion(key, selection.sweep)}")
    return dataset.isel({key: _places(key, value, dataset[key].values, selection.units(key))})


def _places(key: str, value: object, labels: np.ndarray, unit: str) -> np.ndarray:
    if labels.dtype.kind in "fi":
        number = quantity(key, value, Measure(unit, "value of the sweep", "any"))
        gaps = np.abs(labels - number)
        matches = (gaps == gaps.min()) & (gaps <= _SHOWN * abs(number))
    else:
        matches = np.array([str(label) == str(value) for label in labels.tolist()])
    if not matches.any():
        held = listed((label_text(label, unit) for label in labels.tolist()), 12)
        hint = ". A bare number is in radians" if unit == "rad" and is_bare_turn(value) else ""
        raise InputError(f"there is no {key} = {show(value)}. The sweep has {held}{hint}")
    return np.flatnonzero(matches)
