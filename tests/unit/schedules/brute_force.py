"""A slow and obvious reading of schedules, which shares no code with the real one.

It looks at every quarter of an hour, so the schedules given to it keep to quarters.
"""

from calendar import monthrange
from datetime import date, datetime, time, timedelta
from itertools import count

QUARTER = 900
DAY = timedelta(days=1)
NAMES = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


class Clock:
    """What a zone's clocks showed over a span."""

    def __init__(self, zone, first, last):
        instants = range(first - first % QUARTER, last, QUARTER)
        self.shown = {instant: datetime.fromtimestamp(instant, zone).replace(tzinfo=None) for instant in instants}
        self.first_reached = {}
        wall = self.shown[instants[0]]
        for instant, shown in self.shown.items():
            while wall <= shown:
                self.first_reached[wall] = instant
                wall += timedelta(seconds=QUARTER)

    def fixed(self, matches):
        return [(wall, instant) for wall, instant in self.first_reached.items() if matches(wall)]

    def elapsed(self, matches):
        return [(wall, instant) for instant, wall in self.shown.items() if matches(wall, instant)]

    def windows(self, opens, closes, step, weekdays):
        for wall, opening in self.first_reached.items():
            if wall.time() == opens and NAMES[wall.weekday()] in weekdays:
                closing = self.first_reached.get(datetime.combine(wall.date() + DAY * (closes < opens), closes), 0)
                yield from ((self.shown[instant], instant) for instant in range(opening, closing + 1, step))

    def on_working_days(self, found, is_working, off_days):
        for wall, instant in found:
            if is_working(wall.date()):
                yield instant
            elif off_days != "skip":
                step = DAY if off_days == "next" else -DAY
                moved = next(wall + step * n for n in count(1) if is_working(wall.date() + step * n))
                if moved in self.first_reached:
                    yield self.first_reached[moved]


def is_monthly_day(day, monthly, is_working):
    month = [date(day.year, day.month, number + 1) for number in range(monthrange(day.year, day.month)[1])]
    if "day" in monthly:
        return day == month[: monthly["day"]][-1]
    of = monthly["of"]
    if isinstance(of, list):
        kind = [other for other in month if other.weekday() == day.weekday() and NAMES[day.weekday()] in of]
    elif of == "working_day":
        kind = list(filter(is_working, month))
    else:
        kind = [other for other in month if (other.weekday() >= 5) == (of == "weekend_day")]
    nth = monthly["nth"]
    return day in (kind[-1:] if nth == "last" else kind[["first", "second", "third", "fourth"].index(nth) :][:1])


def matches_form(name, form, start, is_working):
    times = {time.fromisoformat(text) for text in form["at"]}

    def matches(wall):
        if wall.time() not in times:
            return False
        day = wall.date() - DAY * form.get("offset_days", 0)
        if name == "monthly":
            months = (day.year - start.year) * 12 + day.month - start.month
            return months % form["interval"] == 0 and is_monthly_day(day, form, is_working)
        periods = (day - start).days if name == "daily" else ((day - start).days + start.weekday()) // 7
        return periods % form["interval"] == 0 and NAMES[day.weekday()] in form["weekdays"]

    return matches
