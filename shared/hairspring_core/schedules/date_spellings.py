"""Dates as people and spreadsheets spell them.

dateutil's parser is not used: it fills in what is missing, and swaps day and month for one value at a time.
"""

import re
import unicodedata
from datetime import date
from typing import NamedTuple

from hairspring_core.schedules.phrases import DAY_NAMES, MONTH_NAMES

_MONTHS = {name.lower()[:size]: number for number, name in enumerate(MONTH_NAMES, 1) for size in (3, 4, 9)}
_WEEKDAY = "|".join(sorted({name.lower()[:size] for name in DAY_NAMES for size in (2, 3, 4, 5, 9)}))
_DECORATION = re.compile(
    rf"^'|^(?:{_WEEKDAY})\b[.,]*|[ ,]+\(?(?:{_WEEKDAY})\)?$|(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|the)\b"
    r"|(?:t|,? )\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?$"
)
_GAP = r"[ ,./-]*"
_YEAR, _DAY, _NAME = r"(?P<year>\d{4})", r"(?P<day>\d\d?)", r"(?P<name>[a-z]{3,9})"
_PLAIN = [
    re.compile(pattern)
    for pattern in (
        rf"{_YEAR} ?[-/. 年년] ?(?P<month>\d\d?) ?[-/. 月월] ?{_DAY}[.日일]?",
        r"(?P<year>(?:19|20|21)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_DAY}{_GAP}{_NAME}{_GAP}(?P<year>\d{{4}}|\d\d)",
        rf"{_NAME}{_GAP}{_DAY}[ ,./-]+(?P<year>\d{{4}}|\d\d)",
        rf"{_YEAR}{_GAP}{_NAME}{_GAP}{_DAY}",
    )
]
# 27-12-24 is left out, because with dashes the year is as likely to be first as last.
_EITHER_ORDER = re.compile(r"(\d\d?) ?[-/.] ?(\d\d?) ?[-/.] ?(\d{4})\.?|(\d\d?)[/.](\d\d?)[/.](\d\d)|(\d\d)-(\d\d)")
_RANGE = re.compile(r" (?:-|to|until|through) | ?\.\. ?|(?<=\d{4}-\d\d-\d\d)/")
_RESEMBLANCE = re.compile(rf"(?!\d{{4}}(?:$|[-/]\d\d+ | ))\d|(?:{'|'.join(_MONTHS)})\b\W*\d\d?\b|tb[acd]$|\?+$|##+$")


class Spelling(NamedTuple):
    """With `either_order`, `month` and `day` are just the first and second numbers. No year means every year."""

    year: int | None
    month: int
    day: int
    either_order: bool = False

    def read(self, *, day_first: bool) -> date | None:
        month, day = (self.day, self.month) if day_first and self.either_order else (self.month, self.day)
        try:
            return date(2000 if self.year is None else self.year, month, day)
        except ValueError:
            return None


def tidied(cell: str) -> str:
    text = re.sub("[\u2010-\u2015\u2212]", "-", unicodedata.normalize("NFKC", cell))
    return " ".join(re.sub("[\u200b-\u200f\ufeff]", "", text).lower().split()).strip('="')


def spellings(cell: str) -> list[Spelling]:
    """The date that a cell is, or the two ends of its range, or nothing."""
    if len(cell) > 200:
        return []
    found = [_spelling(part) for part in _RANGE.split(tidied(cell), maxsplit=1)]
    return [spelling for spelling in found if spelling] if all(found) else []


def resembles_date(cell: str) -> bool:
    """Whether text that is no date was probably meant as one, rather than as a title."""
    return bool(_RESEMBLANCE.match(_DECORATION.sub("", tidied(cell[:200])).strip()))


def _spelling(text: str) -> Spelling | None:
    text = " ".join(_DECORATION.sub("", text).split())
    for pattern in _PLAIN:
        if match := pattern.fullmatch(text):
            parts = match.groupdict()
            month = _MONTHS.get(parts["name"]) if "name" in parts else int(parts["month"])
            return None if month is None else Spelling(_year(parts["year"]), month, int(parts["day"]))
    if match := _EITHER_ORDER.fullmatch(text):
        first, second, *year = filter(None, match.groups())
        return Spelling(_year(year[0]) if year else None, int(first), int(second), either_order=True)
    return None


def _year(text: str) -> int:
    return int(text) + (2000 if len(text) == 2 else 0)
