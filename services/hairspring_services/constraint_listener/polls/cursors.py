"""A cursor's values: putting them in order, and stepping back from one."""

import re
from datetime import datetime, timedelta, tzinfo
from decimal import Context
from typing import Any, NamedTuple

from hairspring_core.definitions.polls import DECIMAL, LARGEST_NUMBER, PollCursor
from hairspring_core.values import data, limits
from hairspring_core.values.times import format_instant, parse_duration, parse_instant, place

LOOKBACK_SECONDS = 300.0  # a row's instant is taken before it is committed
_EXACT = Context(prec=100, traps=[])
_WANTED = {"number": "a number", "instant": "an instant", "text": "text"}
_SPELLING = re.compile(r"(?P<day>.{10})(?:(?P<gap>.)(?P<time>[\d:]+)(?P<fraction>[.,]\d+)?(?P<offset>.*))?")


class CursorValue(NamedTuple):
    position: bytes  # sorts as the values do
    value: Any  # as the source spelled it, which is how it will understand it again
    until: bytes  # the last position that it stands for, which for a date is the end of its day

    @property
    def is_day(self) -> bool:
        return self.until != self.position and len(self.value) == len("2027-03-01")


def _position(scaled: int) -> bytes:
    return (scaled + 2**191).to_bytes(24)


class CursorType:
    def __init__(self, spec: PollCursor, zone: tzinfo, applied_at: float, repeats: bool = False) -> None:
        self._spec, self._zone = spec, zone
        self._start = None if (back := spec.seconds_back) is None else applied_at - back
        self.kind = spec.kind
        # Under `repeat` whatever is read again fires again.
        self._seconds = (
            parse_duration(spec.lookback) if isinstance(spec.lookback, str) else LOOKBACK_SECONDS * (not repeats)
        )

    def read(self, value: Any) -> CursorValue:
        """Raises ValueError for a value of another kind."""
        if self.kind == "number":
            if type(value) in data.NUMBERS or (type(value) is str and len(value) < 80 and DECIMAL.fullmatch(value)):
                number = _EXACT.create_decimal(str(value))
                if -LARGEST_NUMBER < number < LARGEST_NUMBER:
                    return CursorValue(position := _position(int(number.scaleb(18, _EXACT))), value, position)
        elif type(value) is str and len(encoded := value.encode()) <= limits.KEY_BYTES and "\0" not in value:
            if self.kind == "text":
                return CursorValue(encoded, value, encoded)
            position = _position(round((instant := parse_instant(value, self._zone)) * 1e6))
            if len(value) > len("2027-03-01"):
                # A source that counts whole seconds may mean any part of the one in which the poll began.
                until = self._start if self._start and instant == int(self._start) else instant
                return CursorValue(position, value, _position(round(until * 1e6)))
            last_second = place(datetime.fromisoformat(f"{value}T23:59:59"), self._zone)
            return CursorValue(position, value, _position(round(last_second) * 10**6 + 999_999))
        found = data.excerpt(data.encode(value).decode(), 60)
        raise ValueError(f"must be {_WANTED[self.kind]}, as cursor.since is, and is {found}")

    def first(self) -> CursorValue:
        return self.read(self._spec.since if self._start is None else format_instant(self._start))

    def is_fine(self, cursor: CursorValue) -> bool:
        """Whether it counts microseconds, so that two changes to one item do not share it."""
        return self.kind == "instant" and not cursor.is_day and (int.from_bytes(cursor.position) - 2**191) % 1000 != 0

    def is_after(self, cursor: CursorValue, now: float) -> bool:
        return self.kind == "instant" and cursor.position > _position(round(now * 1e6))

    def floor(self, old: CursorValue, cursor: CursorValue | None, now: float) -> CursorValue:
        """The oldest value to read next. It never falls, since what lies below it has been forgotten."""
        new = cursor and self.behind(cursor, now)
        return new if new and new.position >= old.position else old

    def behind(self, cursor: CursorValue, now: float) -> CursorValue | None:
        """By the lookback, and never after the present. None if that is before the least value that there is."""
        try:
            if self.kind == "instant":
                return self.read(
                    self._spelled_like(cursor.value, min(parse_instant(cursor.value, self._zone), now) - self._seconds)
                )
            if not self._spec.lookback:
                return cursor
            number = _EXACT.subtract(
                _EXACT.create_decimal(str(cursor.value)), _EXACT.create_decimal(str(self._spec.lookback))
            )
            return self.read(f"{number:f}" if type(cursor.value) is str else data.from_decimal(number))
        except ValueError, OverflowError:
            return None

    def _spelled_like(self, example: str, instant: float) -> str:
        """Rounded down to as many digits as the example has."""
        parts, own_zone = _SPELLING.fullmatch(example), datetime.fromisoformat(example.upper()).tzinfo
        assert parts
        moment = datetime.fromtimestamp(instant, own_zone or self._zone)
        if not parts["gap"]:
            return moment.date().isoformat()
        # In the hour that a clock repeats, later rows have earlier values.
        repeated = (moment.replace(fold=0).utcoffset() or timedelta()) - (
            moment.replace(fold=1).utcoffset() or timedelta()
        )
        wall = moment.replace(tzinfo=None) - repeated
        time = wall.strftime("%H:%M:%S" if ":" in parts["time"] else "%H%M%S")[: len(parts["time"])]
        fraction = (
            parts["fraction"]
            and f"{parts['fraction'][0]}{wall.microsecond:06}".ljust(40, "0")[: len(parts["fraction"])]
        )
        return f"{wall.date().isoformat()}{parts['gap']}{time}{fraction or ''}{parts['offset']}"
