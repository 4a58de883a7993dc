"""Which days are working days."""

from bisect import bisect_left, bisect_right
from datetime import date, datetime, tzinfo

from hairspring_core.definitions.calendars import Calendar
from hairspring_core.schedules.days import WEEKDAYS, day_start, weekday
from hairspring_core.schedules.public_holidays import public_holidays

# How many days away a working day is looked for.
LONGEST_CLOSURE = 5 * 366


class WorkingDays:
    """Each year is worked out once, so schedules that share a calendar should share one of these."""

    def __init__(self, calendar: Calendar) -> None:
        self._calendar = calendar
        weekends = ("sat", "sun") if calendar.weekends is True else calendar.weekends or ()
        self._weekends = {WEEKDAYS.index(name) for name in weekends}
        spans = ((entry, entry) if isinstance(entry, str) else (entry.first, entry.last) for entry in calendar.dates)
        self._spans = [(date.fromisoformat(a).toordinal(), date.fromisoformat(b).toordinal()) for a, b in spans]
        self._years: dict[int, list[int]] = {}

    def next_open(self, instant: float, zone: tzinfo) -> float | None:
        """The instant itself on a working day, else the start of the next one. None if there is none for years."""
        today = datetime.fromtimestamp(instant, zone).toordinal()
        day = self.on_or_after(today)
        return None if day is None else instant if day == today else day_start(day, zone) / 1000

    def includes(self, day: int) -> bool:
        days = self._of_year(date.fromordinal(day).year)
        return bisect_left(days, day) != bisect_right(days, day)

    def on_or_after(self, day: int) -> int | None:
        for year in range(date.fromordinal(day).year, date.fromordinal(day + LONGEST_CLOSURE).year + 1):
            days = self._of_year(year)
            if (index := bisect_left(days, day)) < len(days):
                return days[index] if days[index] - day <= LONGEST_CLOSURE else None
        return None

    def on_or_before(self, day: int) -> int | None:
        for year in range(date.fromordinal(day).year, date.fromordinal(day - LONGEST_CLOSURE).year - 1, -1):
            days = self._of_year(year)
            if index := bisect_right(days, day):
                return days[index - 1] if day - days[index - 1] <= LONGEST_CLOSURE else None
        return None

    def _of_year(self, year: int) -> list[int]:
        if year not in self._years:
            calendar = self._calendar
            first, last = date(year, 1, 1).toordinal(), date(year, 12, 31).toordinal()
            days = {day for day in range(first, last + 1) if weekday(day) not in self._weekends}
            for low, high in self._spans:
                if low <= last and first <= high:
                    days.difference_update(range(max(low, first), min(high, last) + 1))
            for text in calendar.yearly:
                if text != "02-29" or last - first == 365:
                    days.discard(date(year, int(text[:2]), int(text[3:])).toordinal())
            if calendar.country and days:
                days.difference_update(public_holidays(calendar.country, calendar.subdivision, year))
            self._years[year] = sorted(days)
        return self._years[year]
