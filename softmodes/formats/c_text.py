"""Numbers, arrays and names as C99 text."""

import re
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np

WIDTH = 110


def identifier(stem: str) -> str:
    """A file's name as the start of C names: "pcc-3" is pcc_3."""
    name = "_".join(re.findall("[A-Za-z0-9]+", stem))
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def string(text: str) -> str:
    """A literal of the text's UTF-8 bytes that is also safe in a comment.

    Without a `*`, a `?`, a quote or a control character, it can end nothing, and holds no trigraph.
    """
    characters = (
        chr(byte) if 32 <= byte < 127 and byte not in b'*?"\\' else f"\\{byte:03o}" for byte in encoded(text)
    )
    return f'"{"".join(characters)}"'


def encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def initializer(value: Any) -> str:
    """A number with all its digits, or nested sequences of them in braces."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, int | float):
        return repr(value + 0).removesuffix(".0")
    return f"{{{', '.join(map(initializer, value))}}}"


def array(declaration: str, items: Iterable[Any]) -> str:
    """A constant array's definition, with as many items on a line as fit."""
    # A NUL stands for the spaces inside an item, where a line should not break.
    texts = (initializer(item) for item in items)
    body = ", ".join(text.replace(" ", "\0") if len(text) < WIDTH - 5 else text for text in texts)
    indent = " " * 4
    lines = textwrap.wrap(
        body, WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
    return "\n".join([f"{declaration} = {{", *lines, "};"]).replace("\0", " ")
