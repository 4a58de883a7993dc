"""Schedules that count elapsed time: `every`, with or without a daily window."""

from collections.abc import Container, Iterator
from datetime import tzinfo

from hairspring_core.schedules.days import DAY, day_of, instant_of, latest_day, stretches, weekday
from hairspring_core.schedules.series import Series

EVERY_DAY = range(7)


def _steps(first: int, step: int, after: int, through: int) -> range:
    return range(first + max(0, (after - first) // step + 1) * step, through + 1, step)


def _on_day(day: int, first: int, step: int, after: int, through: int, zone: tzinfo) -> Iterator[Series]:
    for low, high, base in stretches(day, zone):
        if walls := _steps(first - base, step, max(after - base, low - 1), min(through - base, high - 1)):
            yield day, base, walls


class Unbroken:
    """A cadence as a single series, for when nothing asks which day a firing is on."""

    def __init__(self, first: int, step: int) -> None:
        self._first, self._step = first, step
        self.most_per_day = 2 * DAY // step + 1

    def between(self, after: int, through: int) -> Iterator[Series]:
        if instants := _steps(self._first, self._step, after, through):
            yield 0, 0, instants


class Cadence:
    """The steps run on through days that are left out."""

    def __init__(self, first: int, step: int, zone: tzinfo, weekdays: Container[int] = EVERY_DAY) -> None:
        self._first, self._step, self._zone, self._weekdays = first, step, zone, weekdays
        self.most_per_day = 2 * DAY // step + 1

    def between(self, after: int, through: int) -> Iterator[Series]:
        day = 0
        while coming := _steps(self._first, self._step, after, through):
            day = max(day + 1, day_of(coming[0], self._zone))
            if weekday(day) in self._weekdays:
                yield from _on_day(day, self._first, self._step, after, through, self._zone)
            _, high, base = stretches(day, self._zone)[-1]
            after = max(after, base + high - 1)


class Windows:
    """The steps begin again at each day's opening. `weekdays` are those of the opening."""

    def __init__(self, opens: int, closes: int, step: int, zone: tzinfo, weekdays: Container[int]) -> None:
        self._opens, self._closes, self._step, self._zone, self._weekdays = opens, closes, step, zone, weekdays
        self._overnight = int(closes < opens)
        self.most_per_day = 2 * DAY // step + 2

    def between(self, after: int, through: int) -> Iterator[Series]:
        for opening_day, opens, closes in self._windows(after, through):
            if closes > after:
                # Even a window that closes before midnight is pushed into the next day by a gap that ends there.
                for day in (opening_day, opening_day + 1):
                    yield from _on_day(day, opens, self._step, after, min(through, closes), self._zone)

    def closing(self, instant: int) -> int | None:
        """When the window that is open at an instant closes."""
        return next((closes for _, opens, closes in self._windows(instant, instant) if opens <= instant < closes), None)

    def _windows(self, after: int, through: int) -> Iterator[tuple[int, int, int]]:
        zone = self._zone
        for day in range(day_of(after, zone) - self._overnight, latest_day(through) + 1):
            if weekday(day) in self._weekdays:
                yield day, instant_of(day, self._opens, zone), instant_of(day + self._overnight, self._closes, zone)
