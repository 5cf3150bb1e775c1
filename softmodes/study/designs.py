"""A design table: delimited text with one robot a row.

Stores of format 1 kept the text alone and read it here again, so a text that reads must keep its meaning.
New doubts about one go in `table_checks`, which only sees files.
"""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from softmodes.errors import InputError, located
from softmodes.specs.units import Measure, is_place, is_share, quantity, rounded
from softmodes.study.text import fold

MAX_TABLE_BYTES = 20_000_000
DELIMITERS = ",;\t|"
NO_HEADER = 'has no header: expected a row of [robot] keys, such as "length (mm)"'
COMMA_ADVICE = "A decimal comma needs semicolons between the columns"
LABEL_COLUMNS = ("design", "name", "label", "id")
NOTE_COLUMNS = ("note", "notes", "comment", "comments", "remark", "remarks", "description")
_SUM_ROWS = ("total", "totals", "grand_total", "sum", "mean", "average")
_LISTS = ("law_constants", "at", "offset", "inertia")
_SWITCHES = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)
#: Headings are often set in capitals, and no robot is measured in megametres or millipascals.
_UNITS = {
    unit.lower(): unit
    for unit in ("mm", "cm", "m", "g", "kg", "s", "N", "Pa", "kPa", "MPa", "GPa", "deg", "rad")
}
_HEADING = re.compile(r"(.*?)\s*(?:[(\[]\s*(.*?)\s*[)\]])?", re.DOTALL)
_SPACES = "'’ \xa0\u202f\u2009"
_NUMBER = re.compile(rf"([-+]?(?:[\d.,]|[{_SPACES}](?=\d{{3}}(?!\d)))+)([eE][-+]?\d+)?\s*(.*)", re.DOTALL)
#: Gives a heading's key as the study spells it, and its measure. A name, a switch or a list has none.
KeyReader = Callable[[str], tuple[str, Measure | None]]


class TableRow(NamedTuple):
    """Cells from `first_line` to `line`. `quoted` holds the lines of those that have line breaks."""

    first_line: int
    line: int
    cells: list[str]
    quoted: list[str]


class Column(NamedTuple):
    """A column of values. `unit` is the heading's, or empty."""

    key: str
    measure: Measure | None
    unit: str


@dataclass(frozen=True)
class TableLayout:
    """Where a table's parts are. `columns` and the `label_column` count from 0."""

    delimiter: str
    header: TableRow
    body: list[TableRow]
    columns: dict[int, Column]
    label_column: int | None


@dataclass(frozen=True)
class Designs:
    """Each row's label and robot keys, in SI units. A row lacks the keys whose cells are empty."""

    keys: tuple[str, ...]
    labels: tuple[Any, ...]
    rows: tuple[dict[str, Any], ...]


def find_layout(text: str, read_key: KeyReader, most: int) -> TableLayout:
    """The parts of a table of up to `most` rows, whatever its delimiter and title lines."""
    delimiter, header_line = _find_header(text, read_key)
    rows = (row for row in _uncommented(text, delimiter) if row.line >= header_line)
    header, *body = islice(rows, most + 2)
    if len(body) > most:
        raise InputError(f"has too many rows; expected from 1 to {most}")
    with located(f"line {header_line}:"):
        columns, label_column = _columns(header.cells, read_key)
    return TableLayout(delimiter, header, body, columns, label_column)


def read_designs(layout: TableLayout) -> Designs:
    """The table's values, whatever its decimal mark."""
    if not layout.body:
        raise InputError("has no rows under its header")
    for row in layout.body:
        with located(f"line {row.line}:"):
            _check_width(row.cells, layout)
    numeric = [index for index, column in layout.columns.items() if column.measure]
    mark = _decimal_mark([(row.line, row.cells[i]) for row in layout.body for i in numeric], layout.delimiter)
    rows = []
    for row in layout.body:
        with located(f"line {row.line}:"):
            rows.append(_values(row.cells, layout.columns, mark))
    keys = tuple(column.key for column in layout.columns.values())
    return Designs(keys, _labels(layout.body, layout.label_column), tuple(rows))


def filled_rows(text: str, delimiter: str) -> Iterator[TableRow]:
    """Every row that is not empty, with titles and comments."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    first_line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                quoted = [line for cell in row if "\n" in cell for line in cell.split("\n")]
                yield TableRow(first_line, reader.line_num, cells, quoted)
            first_line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {first_line}: {error}") from None


def is_comment(cells: list[str]) -> bool:
    """Whether a row is passed over for its "#"."""
    # A design may be named "#1", and a spreadsheet's errors start with "#" too.
    return cells[0].startswith("#") and (not any(cells[1:]) or cells[0].startswith("# "))


def is_key(cell: str, read_key: KeyReader) -> bool:
    """Whether a cell could head a column of values."""
    name, _ = heading(cell)
    try:
        read_key(name)
    except InputError:
        return False
    return True


def unit_of(cell: str) -> str | None:
    """What follows the number that a cell starts with, or None if it starts with none."""
    match = _number(cell)
    return match[3] if match and re.search(r"\d", match[1]) else None


def heading(cell: str) -> tuple[str, str]:
    """A heading's name, and the unit in its brackets."""
    match = _HEADING.fullmatch(unicodedata.normalize("NFKC", cell))
    assert match is not None
    unit = "" if match[2] in (None, "-") else match[2]
    return match[1], re.sub(r"[^\W\d]+", lambda word: _UNITS.get(word[0].lower(), word[0]), unit)


def _uncommented(text: str, delimiter: str) -> Iterator[TableRow]:
    return (row for row in filled_rows(text, delimiter) if not is_comment(row.cells))


def _find_header(text: str, read_key: KeyReader) -> tuple[str, int]:
    """The delimiter and the line that give the most robot keys. A title may name one by chance."""
    candidates = []
    for delimiter in DELIMITERS:
        for row in islice(_uncommented(text, delimiter), 50):
            keys = sum(is_key(cell, read_key) for cell in row.cells)
            candidates.append((keys, len(row.cells) > 1, -row.line, delimiter))
    keys, has_several, line, delimiter = max(candidates, default=(0, False, 0, ""))
    if keys == 0:
        raise InputError(NO_HEADER)
    if not has_several:
        delimiter = "\t"  # With one column, a comma can only be part of a number.
    return delimiter, -line


def _columns(header: list[str], read_key: KeyReader) -> tuple[dict[int, Column], int | None]:
    columns: dict[int, Column] = {}
    label_column = None
    for index, (name, unit) in enumerate(map(heading, header)):
        if fold(name) in LABEL_COLUMNS and label_column is None:
            label_column = index
        elif name and fold(name) not in NOTE_COLUMNS:
            key, measure = read_key(name)
            if any(key == other.key for other in columns.values()):
                raise InputError(f'has two columns for "{key}"')
            columns[index] = Column(key, measure, unit)
    return columns, label_column


def _check_width(cells: list[str], layout: TableLayout) -> None:
    for cell, title in zip_longest(cells, layout.header.cells):
        if cell and not title:
            advice = f" {COMMA_ADVICE}." if layout.delimiter == "," else ""
            raise InputError(f'"{cell}" stands under no heading.{advice}')
    if len(cells) <= max(layout.columns):
        raise InputError(f"has {len(cells)} cells, and the header has {max(layout.columns) + 1}")


def _number(cell: str) -> re.Match[str] | None:
    """The digits with their marks, the exponent, and the rest."""
    return _NUMBER.fullmatch(cell.replace("−", "-"))


def _decimal_mark(cells: list[tuple[int, str]], delimiter: str) -> str:
    """The file's decimal mark. "1,062" alone could be about 1 or about 1000, so other cells must tell."""
    sure: dict[str, tuple[int, str]] = {}
    unsure: dict[str, tuple[int, str]] = {}
    for line, cell in cells:
        match = _number(cell)
        marks = re.findall("[.,]", match[1]) if match else []
        if not match or not marks:
            continue
        if len(marks) > 1 and len(set(marks)) == 1:
            sure.setdefault("," if marks[0] == "." else ".", (line, cell))
        elif re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", match[1]) and not match[2]:
            unsure.setdefault(marks[0], (line, cell))
        else:
            sure.setdefault(marks[-1], (line, cell))
    if len(sure) == 2:
        (line, cell), (other_line, other) = sorted(sure.values())
        raise InputError(f'mixes decimal marks: "{cell}" on line {line} and "{other}" on line {other_line}')
    doubt = unsure.get(",")
    if not doubt and delimiter == ";":
        doubt = unsure.get(".")
    if not sure and doubt:
        line, cell = doubt
        whole = re.sub("[.,]", "", cell)
        decimal = re.sub(r"([.,]\d{3})", r"\g<1>0", cell)
        raise InputError(
            f'line {line}: "{cell}" is ambiguous, since its mark may separate decimals or thousands. '
            f'Write "{whole}" or "{decimal}"'
        )
    return next(iter(sure), ".")


def _values(cells: list[str], columns: dict[int, Column], mark: str) -> dict[str, Any]:
    values = {column.key: _value(cells[i], column, mark) for i, column in columns.items() if cells[i]}
    if not values:
        raise InputError("has a name and no values")
    return values


def _value(cell: str, column: Column, mark: str) -> Any:
    key, measure, unit = column
    field = key.rpartition(".")[2]
    if field == "hollow":
        return _SWITCHES.get(cell.lower(), cell)
    if cell.startswith("[") and field in _LISTS and (not measure or is_place(measure)):
        return _list(cell, column, mark)
    if measure is None:
        return cell
    match = _number(cell)
    if match is None:
        raise InputError(f'{key} = "{cell}": expected a number')
    whole, _, fraction = match[1].partition(mark)
    groups = re.split(f"[.,{_SPACES}]", whole)
    if any(len(group) != 3 for group in groups[1:]):
        raise InputError(f'{key} = "{cell}": expected a number with "{mark}" as its decimal mark')
    number = "".join(groups)
    if fraction:
        number += f".{fraction}"
    number += match[2] or ""
    text = f"{number} {match[3] or unit}".strip()
    return text if is_place(measure) and is_share(text) else rounded(quantity(key, text, measure))


def _list(cell: str, column: Column, mark: str) -> list[Any]:
    """Such as [0, 0, 12 mm], with each value as a text for the robot to read."""
    key, _, unit = column
    if mark == "," and re.search(r"\d,\d", cell):
        raise InputError(f'{key} = "{cell}": in a list, write decimal points, and a space after each comma')
    if unit and key.endswith("law_constants"):
        raise InputError(f"{key} cannot have a unit in its heading. Give each constant its own")

    def quoted(match: re.Match[str]) -> str:
        item = match[0].strip(' "')
        return json.dumps(f"{item} {unit}".strip() if unit_of(item) == "" else item) if item else ""

    try:
        return json.loads(re.sub(r"[^\[\],]+", quoted, cell))
    except (ValueError, RecursionError):
        raise InputError(f'{key} = "{cell}": expected a list, such as [0, 0, 12 mm]') from None


def _labels(body: list[TableRow], column: int | None) -> tuple[Any, ...]:
    if column is None:
        return tuple(range(1, len(body) + 1))
    lines: dict[str, int] = {}
    for row in body:
        line = row.line
        label = row.cells[column] if column < len(row.cells) else ""
        if not label:
            raise InputError(f"line {line}: the design has no name")
        if fold(label) in _SUM_ROWS:
            raise InputError(
                f'line {line}: "{label}" looks like a sum of the rows above. Remove or rename it'
            )
        if lines.setdefault(label, line) != line:
            raise InputError(f'lines {lines[label]} and {line} are both named "{label}"')
    if all(re.fullmatch(r"0|[1-9]\d{0,8}", label) for label in lines):
        return tuple(map(int, lines))
    return tuple(lines)
