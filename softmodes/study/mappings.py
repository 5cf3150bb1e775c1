"""A study that is given as a dict. It becomes TOML, which is how a store keeps any study."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import tomli_w

from softmodes.errors import InputError, show


def as_toml(tables: Mapping[str, Any]) -> str:
    """The text of the study file with these tables. A key whose value is None is left out."""
    return tomli_w.dumps(_plain(tables, ""))


def _plain(value: Any, where: str) -> Any:
    """`value` in the types that TOML has. `where` is the path of its key."""
    if isinstance(value, Mapping):
        given = {str(key): item for key, item in value.items() if item is not None}
        return {key: _plain(item, f"{where}.{key}" if where else key) for key, item in given.items()}
    if hasattr(value, "magnitude"):  # A Pint quantity, which may hold an array.
        if np.ndim(value.magnitude):
            return [_plain(item, where) for item in value]
        return f"{float(value.magnitude)!r} {value.units:D}"
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_plain(item, where) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str | int | float):
        return value
    advice = '. Name a function as "file.py:function"' if callable(value) else ""
    raise InputError(f"{where} = {show(value)}: expected a number, a text, a list or a dict{advice}")
