"""Reads the dates in a table that a person or a spreadsheet wrote.

Titles and a header may stand above the first date. From there on a row is a date or an error, unless it is empty,
a comment or a total.
"""

import csv
import io
import re
from datetime import date, timedelta
from typing import NamedTuple

from hairspring_core.schedules.date_spellings import Spelling, resembles_date, spellings, tidied
from hairspring_core.values.data import excerpt

_FROM = re.compile(r"\b(from|start|starts|begin|begins|first|dtstart|startdate|von|beginn)\b")
_TO = re.compile(r"\b(to|end|ends|until|till|through|last|dtend|enddate|bis|ende)\b")
_DATE = re.compile(r"\b(dates?|datum|fecha)\b")
# A date beside one of these words is about the file, and is no day off.
_BOOKKEEPING = re.compile(r"\b(created|updated|modified|exported|generated|printed|reminder|as of)\b")
_COMMENT = re.compile(r"#+ |#[A-Za-z]+( |$)")  # not a column headed #, nor a spreadsheet's #N/A
_FILLER = re.compile(r"[-=_ ]*|(total|sum)\b[\d\W]*", re.IGNORECASE)
_MIDNIGHT = re.compile(r"0?0:00(:00)?|12:00(:00)? ?am")
_REMEDY = "write dates like 2027-12-24"


class _Row(NamedTuple):
    line: int
    cells: list[str]
    dates: dict[int, list[Spelling]]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def names(self) -> list[str]:
        return [tidied(cell).replace("_", " ") for cell in self.cells]

    def refuse(self, value: str, why: str) -> ValueError:
        return ValueError(f"line {self.line}: {excerpt(value, 60)!r} {why}")


def read_csv(text: str) -> tuple[list[tuple[date, date]], list[str]]:
    header, rows = _header_and_body(_rows(text, _delimiter(text)))
    if not rows:
        return [], []
    first, last = _columns(header, rows)
    entries = [(row, _ends(row, first, last)) for row in rows]
    day_first = _is_day_first(entries, header.cell(first) if header else "")
    names = header.names() if header else []
    spans, yearly = [], []
    for row, ends in entries:
        days = []
        for cell, spelling in ends:
            if not (day := spelling.read(day_first=day_first)):
                raise row.refuse(cell, f"is not a day that exists; {_REMEDY}")
            if spelling.year is None and len(ends) > 1:
                raise row.refuse(cell, f"has no year, which a range needs; {_REMEDY}")
            days.append(day)
        if days[-1] < days[0]:
            raise row.refuse(ends[-1][0], f"ends before it begins, on {days[0]}; put the earlier date first")
        # Closures ends a whole day at 00:00 on the next one.
        if (
            days[0] < days[-1]
            and "end time" in names
            and _MIDNIGHT.fullmatch(tidied(row.cell(names.index("end time"))))
        ):
            days[-1] -= timedelta(days=1)
        if ends[0][1].year is None:
            yearly.append(f"{days[0]:%m-%d}")
        else:
            spans.append((days[0], days[-1]))
    return spans, yearly


def _delimiter(text: str) -> str:
    """The one that uncovers most dates. csv.Sniffer is misled by titles, and by the comma in "May 1, 2027"."""

    def dates_found(delimiter: str) -> int:
        lines = (line[:2000] for line in text.splitlines()[:200])
        return sum(bool(spellings(cell)) for line in lines for cell in next(csv.reader([line], delimiter=delimiter)))

    return max(",;\t|", key=dates_found)


def _rows(text: str, delimiter: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            row = _Row(line, cells, {at: found for at, cell in enumerate(cells) if (found := spellings(cell))})
            for later in (later for cell in cells for later in cell.splitlines()[1:]):
                if delimiter in later and any(map(spellings, later.split(delimiter))):
                    raise row.refuse(later, "is inside a quotation that begins on this line; close the quote")
            if _COMMENT.match(row.cell(0)):
                if row.dates and not _is_stamp(row):
                    raise row.refuse(cells[0], "begins a comment that has a date; remove the # or the row")
            elif row.dates or not _FILLER.fullmatch(" ".join(cells).strip()):
                rows.append(row)
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: not readable as CSV ({error}); look for a quote that is not closed") from None
    return rows


def _header_rank(row: _Row) -> int:
    """0 for a row that is no header. A title may mention dates too, so a bare column name counts for more."""
    names = [name.partition("(")[0].strip() for name in row.names() if name]
    if row.dates or any(map(resembles_date, row.cells)):
        return 0
    if any(_DATE.fullmatch(name) or _FROM.fullmatch(name) for name in names):
        return 2
    return int(len(names) > 1 and any(_DATE.search(name) or _FROM.match(name) for name in names))


def _is_stamp(row: _Row) -> bool:
    return bool(_BOOKKEEPING.match(row.names()[0].lstrip("# ").removeprefix("last ")))


def _header_and_body(rows: list[_Row]) -> tuple[_Row | None, list[_Row]]:
    start = next((at for at, row in enumerate(rows) if row.dates and not _is_stamp(row)), len(rows))
    header = max(filter(_header_rank, rows[:start]), key=_header_rank, default=None)
    if header:
        start = rows.index(header) + 1
    elif start and not rows[start - 1].dates and sum(map(bool, rows[start - 1].cells)) > 1:
        header = rows[start - 1]  # in another language, it is known only by its place and by naming several columns
    for row in rows[:start]:
        for cell in row.cells:
            if resembles_date(cell) and not _is_stamp(row):
                raise row.refuse(cell, f"is not a date that can be read; {_REMEDY}")
    return header, [row for row in rows[start:] if not header or row.cells != header.cells]


def _columns(header: _Row | None, rows: list[_Row]) -> tuple[int, int | None]:
    """The column of the date, and that of the range's end if there is one."""
    names = dict(enumerate(header.names() if header else ()))
    usable = {at: name for at, name in names.items() if not _BOOKKEEPING.search(name)}
    dated = sorted({at for row in rows for at in row.dates if at in usable or at not in names})
    labelled = [at for at, name in usable.items() if _DATE.search(name) or _FROM.search(name)]
    ends = [
        at
        for at, name in usable.items()
        if _TO.search(name) and (at in dated or _DATE.search(name) or _TO.fullmatch(name))
    ]
    starts = [at for at in dated if at not in ends] or [at for at in labelled if at not in ends][:1] or dated[:1] or [0]
    if len(starts) == 1 and len(ends) <= 1:
        return starts[0], ends[0] if ends else None
    if len(starts) == 2 and not any(names.get(at) for at in dated):
        return starts[0], starts[1]
    row = header or max(rows, key=lambda row: len(row.dates))
    columns = ", ".join(row.cell(at) for at in dated)
    raise row.refuse(columns, "are all columns of dates; keep one, or two with the headings 'from' and 'to'")


def _ends(row: _Row, first: int, last: int | None) -> list[tuple[str, Spelling]]:
    ends = []
    for column in [first] if last is None or last == first or row.cell(last) in ("", "-") else [first, last]:
        cell = row.cell(column)
        if not cell:
            raise row.refuse(" ".join(row.cells).strip(), "has no date; give it one, or remove the row")
        if column not in row.dates:
            remedy = "format the column as dates before exporting" if re.fullmatch(r"\d{5}", cell) else _REMEDY
            raise row.refuse(cell, f"is not a date that can be read; {remedy}, or remove the row")
        ends += [(cell, spelling) for spelling in row.dates[column]]
    if len(ends) > 2:
        raise row.refuse(row.cell(first), "is part of a range with more than two ends; give each range a row")
    return ends


def _is_day_first(entries: list[tuple[_Row, list[tuple[str, Spelling]]]], heading: str) -> bool:
    """One order holds for the whole file. A date that reads only one way settles it, or a heading like DD/MM/YYYY."""
    evidence: dict[bool, tuple[_Row, str]] = {}
    doubts = []
    for row, ends in entries:
        for cell, spelling in ends:
            by_day, by_month = spelling.read(day_first=True), spelling.read(day_first=False)
            if by_day and by_month:
                if by_day != by_month:
                    doubts.append(row.refuse(cell, f"could be {by_day} or {by_month}; {_REMEDY}"))
            elif by_day or by_month:
                evidence.setdefault(bool(by_day), (row, cell))
    if len(evidence) == 2:
        (row, cell), (other, theirs) = evidence[True], evidence[False]
        raise row.refuse(cell, f"has the day first, but {theirs!r} on line {other.line} has the month first; {_REMEDY}")
    if evidence:
        return True in evidence
    if stated := re.search(r"\b(dd?\Wmm?|mm?\Wdd?)\b", heading.lower()):
        return stated[0].startswith("d")
    if doubts:
        raise doubts[0]
    return False
