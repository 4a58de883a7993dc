"""Calendars: the days on which no work is done."""

import re
from datetime import date
from typing import Annotated, Literal

from hairspring_core.definitions.fields import Faults, Some, Spec, Text, Zone, checked
from hairspring_core.schedules.public_holidays import country_code, subdivision_code
from hairspring_core.values.data import excerpt


def _is_date(text: str) -> bool:
    try:
        return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", text) and date.fromisoformat(text))
    except ValueError:
        return False


def _check_date(text: str) -> None:
    if not _is_date(text):
        raise ValueError(f"{excerpt(text, 60)!r} is not a date; write one like 2027-12-24")


def _check_yearly(text: str) -> None:
    if not _is_date(f"2000-{text}"):
        raise ValueError(f'{excerpt(text, 60)!r} is not a month and a day; write one like "12-24"')


Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
Date = Annotated[str, checked(_check_date, "a date like 2027-12-24")]
YearlyDate = Annotated[str, checked(_check_yearly, 'a month and a day, like "12-24"')]
Country = Annotated[str, checked(country_code, "a country's code, like DE or US")]


class DateRange(Spec, frozen=True, rename={"first": "from", "last": "to"}):
    """Both ends are included."""

    first: Date
    last: Date

    def faults(self) -> Faults:
        if self.last < self.first:
            yield ("to",), f"{self.last} is before the range begins, on {self.first}"


class Calendar(Spec, frozen=True):
    """A day that any of these names is a non-working day."""

    dates: list[Date | DateRange] = []  # noqa: RUF012  (msgspec copies an empty default)
    yearly: list[YearlyDate] = []  # noqa: RUF012
    weekends: bool | Some[Weekday] = False
    country: Country | None = None
    subdivision: Text | None = None
    file: Text | None = None
    timezone: Zone | None = None

    def faults(self) -> Faults:
        if self.subdivision and not self.country:
            yield (), "subdivision needs a country"
        elif not (self.dates or self.yearly or self.weekends or self.country or self.file):
            yield (), "names no day; it needs dates, yearly, weekends, country or file"
        if isinstance(self.weekends, list) and len(set(self.weekends)) == 7:
            yield ("weekends",), "leaves no working day; list only the days off"
        if self.country and self.subdivision:
            try:
                subdivision_code(self.country, self.subdivision)
            except ValueError as error:
                yield ("subdivision",), str(error)
