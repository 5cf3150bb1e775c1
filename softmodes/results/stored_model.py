"""The model behind a label of a dataset."""

from typing import Any

import xarray

from softmodes.errors import InputError
from softmodes.results.orbits import pick_model
from softmodes.results.selection import Selection
from softmodes.specs.model import ModelSpec


def stored_model(dataset: xarray.Dataset, label: Any, hint: str) -> ModelSpec:
    """The model `label` of the dataset's one robot. `hint` shows how to select a `{key}` by `{value}`."""
    selection = Selection(dataset)
    index = pick_model(selection, label)
    for key, size in zip(selection.sweep, selection.shape, strict=True):
        if size > 1:
            example = hint.format(key=key, value=dataset[key].values.tolist()[0])
            raise InputError(f"there are {len(selection)} robots: select one, as with {example}")
    return selection.origin.spec(selection.robot().labels, selection.models[index])
