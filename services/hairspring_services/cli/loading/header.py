"""Finds a CSV file's delimiter and header, and refuses to guess where two rows could be the header."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, TextIO

from hairspring_core.values import limits
from hairspring_core.values.errors import UserError
from hairspring_services.cli.loading.numbers import readings

_SAMPLE_ROWS = 100
_DATED = re.compile(r"\b(19|20)\d\d\b|\d[./-]\d+[./-]\d")

type Record = tuple[int, list[str]]


def records(text: TextIO, delimiter: str, strict: bool) -> Iterator[Record]:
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


def folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


class Header(NamedTuple):
    fit: tuple[int, bool, int, int]  # how well the delimiter and this row explain the sample
    delimiter: str
    number: int
    cells: list[str]
    rival: int | None = None  # another row that could be the header


def find_header(text: TextIO, known: dict[str, str], given: int | None) -> Header:
    """`known` has the schema's fields, by their folded names."""
    header = max((_header(text, delimiter, known, given) for delimiter in ",;\t|"), key=lambda header: header.fit)
    if given and header.number != given:
        raise UserError(f"Row {given}, which --header-row names, is empty.")
    if header.cells and known and not header.fit[0] and not given:
        raise UserError(f"No row near the top names the columns; the queue's schema has {', '.join(known.values())}.")
    if header.rival:
        first, second = sorted((header.number, header.rival))
        raise UserError(
            f"The header is in doubt: it could be row {first} or row {second}. Name it, as --header-row {second}."
        )
    return header


def _header(text: TextIO, delimiter: str, known: dict[str, str], given: int | None) -> Header:
    """The row that names most of the schema's fields, or else the first that is as wide as most rows are."""
    rows = (record for record in records(text, delimiter, strict=False) if record[0] >= (given or 0))
    if not (sample := list(islice(rows, _SAMPLE_ROWS))):
        return Header((0, False, 0, 0), delimiter, 0, [])
    widths = Counter(len(cells) for _, cells in sample)
    usual = max(widths, key=lambda width: (widths[width], width))

    def named(cells: list[str]) -> int:
        return len(known.keys() & map(folded, cells))

    chosen = sample[0] if given else max(sample, key=lambda row: (named(row[1]), len(row[1]) >= usual))
    number, cells = chosen
    fitting = sum(1 < len(other) <= len(cells) for _, other in sample)
    is_table = len(cells) > 1 and 2 * fitting > len(sample)
    fit = (named(cells), is_table, fitting if is_table else 0, len(cells) * is_table)
    return Header(fit, delimiter, number, cells, None if given or known else _rival(sample, sample.index(chosen)))


def _is_value(cell: str) -> bool:
    return bool(readings(cell)[1] or _DATED.search(cell))


def _could_head(cells: list[str]) -> bool:
    return len(cells) > 1 and all(cells) and len(set(cells)) == len(cells) and not any(map(_is_value, cells))


def _rival(sample: list[Record], place: int) -> int | None:
    cells, below = sample[place][1], sample[place + 1 :]
    has_values = any(map(_is_value, cells))
    for number, above in sample[:place]:
        if _could_head(above) or (has_values and len(above) > 1):
            return number
    if len(below) < 2 or len(below[0][1]) < len(cells) or not _could_head(below[0][1]):
        return None
    of_values = any(all(map(_is_value, column)) for column in zip(*(row for _, row in below[1:]), strict=False))
    return below[0][0] if has_values or of_values else None
