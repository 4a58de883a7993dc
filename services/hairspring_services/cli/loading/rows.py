"""Reads items from CSV or JSON Lines, one row at a time. Rows are numbered as a spreadsheet or an editor shows them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple, TextIO

import msgspec

from hairspring_core.messages.queues import NewItem
from hairspring_core.values import data, limits
from hairspring_core.values.errors import UserError
from hairspring_services.cli.loading.cells import Conventions, kinds_of, properties_of, typed

_SAMPLE_ROWS = 100
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?", re.IGNORECASE)


class Row(NamedTuple):
    number: int
    item: NewItem | ValueError


def read_rows(text: TextIO, name: str, schema: dict[str, Any], conventions: Conventions) -> Iterator[Row]:
    text.seek(0)
    first = text.read(4096).lstrip()[:1]
    text.seek(0)
    if name.lower().endswith((".jsonl", ".ndjson", ".json")) or (first == "{" and not name.lower().endswith(".csv")):
        return _json_rows(text, "data" not in properties_of(schema, schema))
    return _csv_rows(text, schema, conventions)


def _json_rows(text: TextIO, may_be_wrapped: bool) -> Iterator[Row]:
    """A line is an item's data, or a whole item as the API takes it."""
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


def _records(text: TextIO, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, without their empty last cells."""
    text.seek(0)
    csv.field_size_limit(limits.VALUE_BYTES)
    number = 0
    try:
        reader = csv.reader(iter(text.readline, ""), delimiter=delimiter, skipinitialspace=True, strict=strict)
        for number, record in enumerate(reader, 1):
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield number, cells
    except csv.Error as error:
        if strict:
            raise UserError(f"Row {number + 1} is not CSV ({error}); look for a quote that is not closed.") from None


def _folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


class _Header(NamedTuple):
    fit: tuple[int, bool, int, int]  # how well the delimiter and this row explain the sample
    delimiter: str
    number: int
    cells: list[str]


def _header(text: TextIO, delimiter: str, known: dict[str, str]) -> _Header:
    """The row that names most of the schema's fields, or else the first that is as wide as most rows are."""
    sample = list(islice(_records(text, delimiter, strict=False), _SAMPLE_ROWS))
    if not sample:
        return _Header((0, False, 0, 0), delimiter, 0, [])
    widths = Counter(len(cells) for _, cells in sample)
    usual = max(widths, key=lambda width: (widths[width], width))

    def named(cells: list[str]) -> int:
        return len(known.keys() & map(_folded, cells))

    number, cells = max(sample, key=lambda row: (named(row[1]), len(row[1]) >= usual))
    fitting = sum(1 < len(other) <= len(cells) for _, other in sample)
    is_table = len(cells) > 1 and 2 * fitting > len(sample)
    return _Header(
        (named(cells), is_table, fitting if is_table else 0, len(cells) * is_table), delimiter, number, cells
    )


def _csv_rows(text: TextIO, schema: dict[str, Any], conventions: Conventions) -> Iterator[Row]:
    properties = properties_of(schema, schema)
    known = {_folded(name): name for name in properties}
    header = max((_header(text, delimiter, known) for delimiter in ",;\t|"), key=lambda header: header.fit)
    if header.cells and known and not header.fit[0]:
        raise UserError(f"No row near the top names the columns; the queue's schema has {', '.join(properties)}.")
    names = [cell if cell in properties else known.get(_folded(cell), cell) for cell in header.cells]
    if twice := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
        raise UserError(f"Row {header.number} has the heading {twice[0]!r} twice; rename one.")
    columns = [(name, kinds_of(properties.get(name), schema)) for name in names]
    conventions = replace(conventions, delimiter=header.delimiter)
    for number, cells in _records(text, header.delimiter, strict=True):
        if number > header.number and cells != header.cells:
            try:
                yield Row(number, NewItem(_content(cells, columns, conventions)))
            except ValueError as error:
                yield Row(number, error)


def _content(cells: list[str], columns: list[tuple[str, set[str]]], conventions: Conventions) -> dict[str, Any]:
    if len(cells) > len(columns):
        raise ValueError(f"has {len(cells)} cells for {len(columns)} headings; quote a cell that holds the delimiter")
    if _TOTAL.fullmatch(next(filter(None, cells))) and sum(map(bool, cells)) < max(3, len(columns)):
        raise ValueError("looks like a total, and not an item; remove it")
    content = {}
    for place, (name, kinds) in enumerate(columns):
        cell = cells[place] if place < len(cells) else ""
        if cell and not name and place:  # a first column with no heading is the numbering of rows
            raise ValueError(f"has {data.excerpt(cell, 60)!r} in column {place + 1}, which has no heading")
        try:
            if name and (cell or "null" in kinds):
                content[name] = typed(cell, kinds, conventions) if cell else None
        except ValueError as error:
            raise ValueError(f"data.{name}: {error}") from None
    return content
