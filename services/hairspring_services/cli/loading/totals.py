"""Tells a row of totals from an item that happens to be called Total, by adding up the others."""

import re
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal

from hairspring_services.cli.loading.numbers import readings

_LABEL = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?", re.IGNORECASE)

type Verdict = Literal["sum", "doubtful"]
type _Values = dict[tuple[int, str], Decimal]  # by column and decimal mark


def has_label(cells: list[str]) -> bool:
    return bool(_LABEL.fullmatch(next(filter(None, cells))))


def _values(cells: list[str]) -> _Values:
    return {(place, mark): value for place, cell in enumerate(cells) for mark, value in readings(cell)[1].items()}


def _adds_up(values: _Values, sums: _Values) -> bool:
    """In any column, but for what rounding may hide."""
    return any(
        key in sums
        and abs(value - sums[key])
        <= (Decimal(1).scaleb(places) if (places := int(value.as_tuple().exponent)) < 0 else 0)
        for key, value in values.items()
        if value
    )


def _is_too_small(values: _Values, largest: _Values) -> bool:
    """To be a sum, in some column and under either decimal mark."""
    return bool({place for place, _ in values} - {key[0] for key, value in values.items() if value >= largest[key]})


def judge(rows: Iterable[tuple[int, list[str]]], width: int) -> dict[int, Verdict]:
    """By row number. A row with the label that is not among these is an item."""
    whole: _Values = defaultdict(Decimal)
    part: _Values = defaultdict(Decimal)  # since the last sum
    largest: _Values = defaultdict(Decimal)
    verdicts: dict[int, Verdict] = {}
    unsettled: dict[int, tuple[_Values, bool]] = {}
    number = in_part = 0
    for number, cells in rows:
        values = _values(cells)
        if not has_label(cells):
            in_part += 1
            for key, value in values.items():
                whole[key], part[key], largest[key] = whole[key] + value, part[key] + value, max(largest[key], value)
        elif _adds_up(values, part):
            is_sparse = sum(map(bool, cells)) < width or cells[0].lower().startswith("sub")
            verdicts[number] = "sum" if in_part > 1 or is_sparse else "doubtful"
            part, in_part = defaultdict(Decimal), 0
        else:
            unsettled[number] = values, sum(map(bool, cells)) < max(3, width)
    for at, (values, is_short) in unsettled.items():
        if _adds_up(values, whole):
            verdicts[at] = "sum"
        elif at == number and is_short and not _is_too_small(values, largest):
            verdicts[at] = "doubtful"
    return verdicts
