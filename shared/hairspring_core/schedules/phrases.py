"""Numbers, days and times as English phrases. They do not follow the process's locale."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, tzinfo
from itertools import groupby

from hairspring_core.schedules.days import DAY, HOUR, MINUTE, SECOND

DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_UNITS = {"day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND, "millisecond": 1}


def joined(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def each(interval: int, unit: str) -> str:
    return f"every {unit}" if interval == 1 else f"every {ordinal(interval)} {unit}"


def ordinal(number: int) -> str:
    if number < 0:
        return "last" if number == -1 else f"{ordinal(-number)}-to-last"
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def _consecutive(numbers: Iterable[int]) -> list[list[int]]:
    groups = groupby(enumerate(sorted(set(numbers))), lambda entry: entry[1] - entry[0])
    return [[number for _, number in group] for _, group in groups]


def _spans(numbers: Iterable[int], name: Callable[[int], str]) -> list[str]:
    groups = _consecutive(numbers)
    return [text for g in groups for text in ([f"{name(g[0])} to {name(g[-1])}"] if len(g) > 2 else map(name, g))]


def spans(numbers: Iterable[int], name: Callable[[int], str] = str) -> str:
    return joined(_spans(numbers, name))


def places(numbers: Sequence[int]) -> str:
    from_end = map(ordinal, sorted(number for number in numbers if number < 0))
    return joined([*_spans((number for number in numbers if number > 0), ordinal), *from_end])


def weekdays(numbers: Iterable[int]) -> str:
    return spans(numbers, DAY_NAMES.__getitem__)


def months(numbers: Iterable[int]) -> str:
    return spans(numbers, lambda number: MONTH_NAMES[number - 1])


def duration(seconds: float, *, bare_one: bool = False) -> str:
    left, parts = round(seconds * 1000), []
    for unit, size in _UNITS.items():
        # "Every day" would promise the same time on the clock, which 24 elapsed hours do not keep.
        if left >= size and (unit != "day" or left >= 2 * size):
            count, left = divmod(left, size)
            parts.append(counted(count, unit))
    text = joined(parts or ["0 seconds"])
    return text.removeprefix("1 ") if bare_one and len(parts) == 1 else text


def clock(wall: int) -> str:
    text = f"{wall // HOUR:02}:{wall // MINUTE % 60:02}"
    return f"{text}:{wall // SECOND % 60:02}" if wall % MINUTE else text


def local(text: str, zone: tzinfo) -> datetime:
    written = datetime.fromisoformat(text.upper())
    return written.astimezone(zone) if written.tzinfo else written


def moment(text: str, zone: tzinfo) -> str:
    at = local(text, zone)
    day = f"{at.day} {MONTH_NAMES[at.month - 1]} {at.year}"
    wall = at.hour * HOUR + at.minute * MINUTE + at.second * SECOND
    return day if len(text) == len("2027-03-01") else f"{day} at {clock(wall)}"


def hours(numbers: Sequence[int]) -> str:
    return joined(f"from {group[0]:02}:00 to {group[-1]:02}:59" for group in _consecutive(numbers))


def _step(values: Sequence[int], size: int) -> int | None:
    """The spacing of values that go evenly round a dial from its top."""
    step = size // len(values)
    return step if len(values) > 1 and size % step == 0 and list(values) == list(range(0, size, step)) else None


def _every(step: int, unit: str) -> str:
    return f"every {unit}" if step == 1 else f"every {step} {unit}s"


def times(in_hours: Sequence[int], minutes: Sequence[int], seconds: Sequence[int]) -> str:
    """Every combination of some hours, minutes and seconds."""
    on_the_minute = list(seconds) == [0]
    if len(in_hours) * len(minutes) * len(seconds) <= 6:
        walls = (h * HOUR + m * MINUTE + s * SECOND for h in in_hours for m in minutes for s in seconds)
        return f"at {joined(map(clock, walls))}"
    if on_the_minute and len(minutes) == 1 and len(in_hours) < 24:
        first, last = (clock(hour * HOUR + minutes[0] * MINUTE) for hour in (in_hours[0], in_hours[-1]))
        step = in_hours[1] - in_hours[0]
        if list(in_hours) == list(range(in_hours[0], in_hours[-1] + 1, step)):
            return f"{_every(step, 'hour')} from {first} to {last}"
        return f"at {joined(clock(hour * HOUR + minutes[0] * MINUTE) for hour in in_hours)}"
    second_step, minute_step = _step(seconds, 60), _step(minutes, 60)
    text = _every(minute_step, "minute") if minute_step else f"at minute {spans(minutes)} of every hour"
    if second_step and minute_step == 1:
        text = _every(second_step, "second")
    elif not on_the_minute:
        text = f"{_every(second_step, 'second') if second_step else f'at second {spans(seconds)}'}, {text}"
    return text if len(in_hours) == 24 else f"{text} {hours(in_hours)}"
