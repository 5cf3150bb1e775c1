"""Look for values that reading a design table would pass over or shift.

What reads as a design is refused, unless it is a comment. Other lines with values get a warning.
"""

import re
from collections.abc import Collection, Iterator

from softmodes.errors import InputError, located, show
from softmodes.specs.doubts import is_bare_turn
from softmodes.specs.materials import library_name
from softmodes.specs.units import ANGLE, is_unit
from softmodes.study.designs import (
    COMMA_ADVICE,
    DELIMITERS,
    NOTE_COLUMNS,
    KeyReader,
    TableLayout,
    TableRow,
    filled_rows,
    heading,
    is_comment,
    is_key,
    unit_of,
)
from softmodes.study.text import fold

#: Such as #REF!, #DIV/0!, #NAME? and #N/A, which other languages spell with other words.
_SPREADSHEET_ERROR = re.compile(r"#(?:[A-Z/0]+[!?]|N/[AD]|NV)")


def check_table(text: str, layout: TableLayout, read_key: KeyReader, materials: Collection[str]) -> list[str]:
    """Refuse a table that would lose a design, and return warnings. `materials` are the known names."""
    for cell in layout.header.cells:
        name, _ = heading(cell)
        if cell and not name:
            raise InputError(f"line {layout.header.line}: the heading {show(cell)} has a unit and no key")
    lines = _PassedOver(layout, read_key, materials)
    for row in filled_rows(text, layout.delimiter):
        with located(f"line {row.first_line}:"):
            lines.check(row)
    return [*lines.warnings(), *_numeric_notes(layout), *_long_rows(layout), *_bare_angles(layout)]


def check_sheet(layout: TableLayout) -> None:
    """Refuse a comma in a workbook's value. Its true numbers cannot show what such a mark means."""
    for row in layout.body:
        for index, column in layout.columns.items():
            if column.measure and "," in row.cells[index] and not row.cells[index].startswith("["):
                raise InputError(
                    f"line {row.line}: {column.key} = {show(row.cells[index])} is text with a comma. "
                    "Make it a number, or write it with a decimal point"
                )


class _PassedOver:
    """Judges the text that becomes no design: titles, comments, and lines inside a quoted cell."""

    def __init__(self, layout: TableLayout, read_key: KeyReader, materials: Collection[str]) -> None:
        self._layout = layout
        self._read_key = read_key
        self._materials = materials
        self._has_seen_key = False
        self._doubts: dict[str, list[int]] = {}

    def check(self, row: TableRow) -> None:
        """Take each row in turn."""
        self._check_quote(row)
        if is_comment(row.cells):
            self._check_comment(row)
        elif row.line < self._layout.header.line:
            self._check_title(row)

    def warnings(self) -> list[str]:
        return [f"{_lines(lines)}: values {where} are not read" for where, lines in self._doubts.items()]

    def _check_quote(self, row: TableRow) -> None:
        for line in row.quoted:
            cells = [cell.strip() for cell in line.split(self._layout.delimiter)]
            if len(cells) == 1 and len(self._layout.header.cells) > 1:
                continue  # Plain prose.
            if self._is_design(cells):
                raise InputError(
                    f"a quote that opens here takes in the row {show(line)}. Close the quote, or remove it"
                )
            self._doubt(row, cells, "inside a quote of several lines")

    def _check_comment(self, row: TableRow) -> None:
        first = row.cells[0]
        if _SPREADSHEET_ERROR.fullmatch(first):
            raise InputError(f"{show(first)} is a spreadsheet's error. Mend the cell, or remove the line")
        # Even one that reads as a design is no error: that is how a design is left out for a while.
        self._doubt(row, row.cells, 'in a "#" comment')

    def _check_title(self, row: TableRow) -> None:
        pieces = _pieces(row.cells)
        self._has_seen_key |= any(is_key(piece, self._read_key) for piece in pieces)
        is_other_table = self._has_seen_key and any(map(self._is_value, pieces))
        if is_other_table or self._is_design(row.cells):
            raise InputError(
                f"has values above the header, which is line {self._layout.header.line}. A file holds one "
                "table: move them into it, or remove them"
            )
        self._doubt(row, row.cells, "above the header")

    def _doubt(self, row: TableRow, cells: list[str], where: str) -> None:
        if any(map(self._is_value, _pieces(cells))):
            lines = self._doubts.setdefault(where, [])
            if row.first_line not in lines[-1:]:
                lines.append(row.first_line)

    def _is_design(self, cells: list[str]) -> bool:
        if len(cells) <= max(self._layout.columns):
            return False
        filled = [cells[index] for index in self._layout.columns if cells[index].strip("#")]
        return bool(filled) and all(map(self._is_value, filled))

    def _is_value(self, cell: str) -> bool:
        bare = cell.strip('# "')
        return library_name(bare) in self._materials or _is_quantity(bare)


def _pieces(cells: list[str]) -> list[str]:
    """The cells, split at every delimiter. Another table may use another one."""
    return [piece.strip(' "') for cell in cells for piece in re.split(f"[{DELIMITERS}]", cell)]


def _is_quantity(cell: str) -> bool:
    unit = unit_of(cell)
    return unit is not None and (not unit or is_unit(unit))


def _numeric_notes(layout: TableLayout) -> list[str]:
    """A decimal comma moves the last value into the notes."""
    notes = [i for i, cell in enumerate(layout.header.cells) if fold(heading(cell)[0]) in NOTE_COLUMNS]
    found = {}
    for row in layout.body:
        for index in notes:
            if index < len(row.cells) and _is_quantity(row.cells[index]):
                found[row.line] = row.cells[index]
    if not found:
        return []
    note = next(iter(found.values()))
    warning = (
        f"{_lines(list(found))}: the note is a number, {show(note)}, so values may be in the wrong columns"
    )
    return [f"{warning}. {COMMA_ADVICE}" if layout.delimiter == "," else warning]


def _long_rows(layout: TableLayout) -> list[str]:
    """If the last cell was empty, a decimal comma leaves no other trace."""
    if layout.delimiter != ",":
        return []
    shortest = min((len(row.cells) for row in layout.body), default=0)
    usual = max(shortest, len(layout.header.cells))
    lines = [row.line for row in layout.body if len(row.cells) > usual]
    if not lines:
        return []
    return [
        f"{_lines(lines)}: more cells than headings, so values may be in the wrong columns. {COMMA_ADVICE}"
    ]


def _bare_angles(layout: TableLayout) -> Iterator[str]:
    for index, column in layout.columns.items():
        if column.measure == ANGLE and not column.unit:
            cells = {row.line: row.cells[index] for row in layout.body if index < len(row.cells)}
            if lines := [
                line for line, cell in cells.items() if is_bare_turn(cell.replace(",", ".").replace("−", "-"))
            ]:
                yield (
                    f"{_lines(lines)}: {column.key} = {cells[lines[0]]} is in radians, and more than a full "
                    f'turn. For degrees, head the column "{column.key} (deg)".'
                )


def _lines(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"line {numbers[0]}"
    more = f" and {len(numbers) - 10} more" if len(numbers) > 10 else ""
    return f"lines {', '.join(map(str, numbers[:10]))}{more}"
