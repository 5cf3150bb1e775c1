"""Select robots of a sweep by the texts of a command line."""

from collections.abc import Sequence

import numpy as np
import xarray

from softmodes.errors import InputError, show, suggestion
from softmodes.results.selection import Selection
from softmodes.results.wording import label_text, listed
from softmodes.specs.units import Measure, quantity

#: Labels are shown with eight digits, and match when they are typed so.
_SHOWN = 1e-7


def pick_robots(dataset: xarray.Dataset, conditions: Sequence[str]) -> xarray.Dataset:
    """The robots that meet each "KEY=VALUE". A number may have a unit. Every dimension is kept."""
    for condition in conditions:
        selection = Selection(dataset)
        key, sign, value = (part.strip() for part in condition.partition("="))
        if not sign:
            raise InputError(f"--select {show(condition)}: expected KEY=VALUE")
        if not selection.sweep:
            raise InputError(f"--select {show(condition)}: these results are of one robot, with no sweep")
        if key not in selection.sweep:
            raise InputError(
                f"--select: {show(key)} is no key of the sweep. {suggestion(key, selection.sweep)}"
            )
        dataset = dataset.isel({key: _places(key, value, dataset[key].values, selection.units(key))})
    return dataset


def _places(key: str, value: str, labels: np.ndarray, unit: str) -> np.ndarray:
    if labels.dtype.kind in "fi":
        number = quantity(key, value, Measure(unit, "value of the sweep", "any"))
        gaps = np.abs(labels - number)
        matches = (gaps == gaps.min()) & (gaps <= _SHOWN * abs(number))
    else:
        matches = np.array([str(label) == value for label in labels.tolist()])
    if not matches.any():
        held = listed((label_text(label, unit) for label in labels.tolist()), 12)
        raise InputError(f"--select: there is no {key} = {show(value)}. The sweep has {held}")
    return np.flatnonzero(matches)
