"""Reads items from CSV or JSON Lines, one row at a time. Rows are numbered as a spreadsheet or an editor shows them."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, TextIO

import msgspec

from hairspring_core.messages.queues import NewItem
from hairspring_core.values import data
from hairspring_core.values.errors import UserError
from hairspring_services.cli.loading import totals
from hairspring_services.cli.loading.cells import Column, Conventions, kinds_of, properties_of, typed
from hairspring_services.cli.loading.header import Record, find_header, folded, records
from hairspring_services.cli.loading.numbers import readings


class Row(NamedTuple):
    number: int
    item: NewItem | ValueError | None  # None for a sum of other rows


def row_reader(
    text: TextIO, name: str, schema: dict[str, Any], conventions: Conventions
) -> Callable[[], Iterator[Row]]:
    """Each call of the result reads the file from its start."""
    text.seek(0)
    first = text.read(4096).lstrip()[:1]
    if name.lower().endswith((".jsonl", ".ndjson", ".json")) or (first == "{" and not name.lower().endswith(".csv")):
        return partial(_json_rows, text, "data" not in properties_of(schema, schema))
    return _Table(text, schema, conventions).rows


def _json_rows(text: TextIO, may_be_wrapped: bool) -> Iterator[Row]:
    """A line is an item's data, or a whole item as the API takes it."""
    text.seek(0)
    for number, line in enumerate(iter(text.readline, ""), 1):
        if not line.strip():
            continue
        try:
            value = data.parse(line.encode())
        except ValueError as error:
            yield Row(number, ValueError(f"is not JSON ({error}); write one whole item on each line"))
            continue
        try:
            if type(value) is not dict:
                raise ValueError(f"is {data.type_name(value)}; write one object on each line")
            wrapped = may_be_wrapped and "data" in value and value.keys() <= set(NewItem.__struct_fields__)
            yield Row(number, msgspec.convert(value, NewItem) if wrapped else NewItem(value))
        except ValueError as error:
            yield Row(number, error)


class _Table:
    def __init__(self, text: TextIO, schema: dict[str, Any], conventions: Conventions) -> None:
        properties = properties_of(schema, schema)
        known = {folded(name): name for name in properties}
        self._text, self._conventions = text, conventions
        self._header = header = find_header(text, known, conventions.header_row)
        names = [cell if cell in properties else known.get(folded(cell), cell) for cell in header.cells]
        if twice := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
            raise UserError(f"Row {header.number} has the heading {twice[0]!r} twice; rename one.")
        self._columns = [Column(name, kinds_of(properties.get(name), schema)) for name in names]
        has_totals = self._survey() and not conventions.keep_totals
        self._totals = totals.judge(self._body(), len(self._columns)) if has_totals else {}

    def _body(self) -> Iterator[Record]:
        header = self._header
        return (
            row
            for row in records(self._text, header.delimiter, strict=True)
            if row[0] > header.number and row[1] != header.cells
        )

    def _survey(self) -> bool:
        """Settles each column's decimal mark and currency from all its cells. Returns whether a row is called a total."""
        numeric, has_totals = (
            [(place, column) for place, column in enumerate(self._columns) if column.is_numeric],
            False,
        )
        with_commas = set[str]()
        for _, cells in self._body():
            has_totals = has_totals or totals.has_label(cells)
            for place, column in numeric:
                if place < len(cells) and not cells[place].isdecimal():
                    currency, by_mark = readings(cells[place])
                    column.marks.update(by_mark if len(by_mark) == 1 else ())
                    with_commas.update([column.name] if "," in cells[place] else ())
                    column.currencies.update([currency] if currency else ())
        in_file = set().union(*(column.marks for _, column in numeric))
        for _, column in numeric:
            column.marks = column.marks or in_file
            # Where commas part the cells and none is in a number, a point is a decimal point: those who write
            # 1.234,5 save with semicolons.
            if not column.marks and self._header.delimiter == "," and column.name not in with_commas:
                column.marks = {"."}
        return has_totals

    def rows(self) -> Iterator[Row]:
        for number, cells in self._body():
            try:
                if (verdict := self._totals.get(number)) == "doubtful":
                    raise ValueError("looks like a total, and not an item; remove it, or give --keep-totals")
                yield Row(number, None if verdict else NewItem(self._content(cells)))
            except ValueError as error:
                yield Row(number, error)

    def _content(self, cells: list[str]) -> dict[str, Any]:
        if len(cells) > len(self._columns):
            raise ValueError(
                f"has {len(cells)} cells for {len(self._columns)} headings; quote a cell that holds the delimiter"
            )
        content = {}
        for place, column in enumerate(self._columns):
            cell, name = cells[place] if place < len(cells) else "", column.name
            if cell and not name and place:  # a first column with no heading is the numbering of rows
                raise ValueError(f"has {data.excerpt(cell, 60)!r} in column {place + 1}, which has no heading")
            try:
                if name and (cell or "null" in column.kinds):
                    content[name] = typed(cell, column, self._conventions) if cell else None
            except ValueError as error:
                raise ValueError(f"data.{name}: {error}") from None
        return content
