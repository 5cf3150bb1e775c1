"""The exceptions and the warning that users see, and helpers that word them."""

import difflib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input was refused. The message names the cause; the command line exits with status 2."""


class ModelError(InputError):
    """A user's function raised or returned something unusable. In a sweep it fails only its own cells."""


class UnstableEquilibriumError(ArithmeticError):
    """The model has no stable shape to oscillate about."""


class SoftmodesWarning(UserWarning):
    """A result is right for the model, but the model may not describe the robot."""


@contextmanager
def located(where: str) -> Iterator[None]:
    """Put `where`, such as a file or a table, in front of any refusal raised inside."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{where} {error}") from error.__cause__


def suggestion(word: object, known: Iterable[str]) -> str:
    """A sentence that offers the closest of `known`, or lists them all."""
    names = list(known)
    text = str(word).lower()
    # Where a word begins several keys, the closest spelling says nothing of which is meant.
    close = [name for name in names if name.startswith(f"{text}_")]
    if len(close) < 2:
        close = difflib.get_close_matches(text, names, n=1, cutoff=0.7)
    if not close:
        return f"Expected one of: {', '.join(names)}."
    return f"Did you mean {' or '.join(map(show, close))}?"


def check_keys(given: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first of `given` that is not in `known`."""
    for key in given:
        if key not in known:
            raise InputError(f'has no key "{key}". {suggestion(key, known)}')


def choice(key: str, value: object, known: Collection[str]) -> str:
    """The member of `known` that `value` names, in any letter case."""
    if isinstance(value, str) and value.strip().lower() in known:
        return value.strip().lower()
    raise InputError(f"{key} = {show(value)} is unknown. {suggestion(value, known)}")


def show(value: object) -> str:
    """A value as a study file would spell it."""
    if isinstance(value, bool):
        return str(value).lower()
    text = f'"{value}"' if isinstance(value, str) else str(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
