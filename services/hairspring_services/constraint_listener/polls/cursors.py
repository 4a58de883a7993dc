"""A cursor's values: putting them in order, and stepping back from one."""

from datetime import datetime, timedelta, tzinfo
from decimal import Context, Decimal
from typing import Any, NamedTuple

from hairspring_core.definitions.polls import DECIMAL, LARGEST_NUMBER, PollCursor
from hairspring_core.values import data, limits
from hairspring_core.values.times import format_instant, parse_duration, parse_instant

_EXACT = Context(prec=100)
_WANTED = {"number": "a number", "instant": "an instant", "text": "text"}


class CursorValue(NamedTuple):
    position: bytes  # sorts as the values do
    value: Any  # as the source spelled it, which is how it will understand it again


def _position(scaled: int) -> bytes:
    return (scaled + 2**191).to_bytes(24)


class CursorType:
    def __init__(self, spec: PollCursor, zone: tzinfo) -> None:
        self._spec, self._zone = spec, zone
        self.kind = spec.kind

    def read(self, value: Any) -> CursorValue:
        """Raises ValueError for a value of another kind."""
        if self.kind == "number":
            if type(value) in (int, float) or (type(value) is str and len(value) < 80 and DECIMAL.fullmatch(value)):
                number = Decimal(str(value))
                if -LARGEST_NUMBER < number < LARGEST_NUMBER:
                    return CursorValue(_position(int(number.scaleb(18, _EXACT))), value)
        elif type(value) is str and len(encoded := value.encode()) <= limits.KEY_BYTES and "\0" not in value:
            if self.kind == "text":
                return CursorValue(encoded, value)
            return CursorValue(_position(round(parse_instant(value, self._zone) * 1e6)), value)
        found = data.excerpt(data.encode(value).decode(), 60)
        raise ValueError(f"must be {_WANTED[self.kind]}, as cursor.since is, and is {found}")

    def first(self, applied_at: float) -> CursorValue:
        if (back := self._spec.seconds_back) is not None:
            return self.read(format_instant(applied_at - back))
        return self.read(self._spec.since)

    def floor(self, old: CursorValue, cursor: CursorValue | None) -> CursorValue:
        """The oldest value to read next. It never falls, since what lies below it has been forgotten."""
        if cursor is None or cursor.position < old.position:
            return old
        try:
            new = self.read(self._back(cursor.value)) if self._spec.lookback else cursor
        except ValueError, OverflowError:  # the lookback reaches past the least value that there is
            return old
        return new if new.position >= old.position else old

    def _back(self, value: Any) -> Any:
        lookback = self._spec.lookback
        if isinstance(lookback, str):
            earlier = datetime.fromisoformat(value.upper()) - timedelta(seconds=parse_duration(lookback))
            if len(value) == len("2027-03-01"):
                return earlier.date().isoformat()
            text = earlier.isoformat(" " if value[10] == " " else "T")
            return text.replace("+00:00", "Z") if value[-1] in "Zz" else text
        number = _EXACT.subtract(Decimal(str(value)), Decimal(str(lookback)))
        if type(value) is str:
            return f"{number:f}"
        return int(number) if number == int(number) else float(number)
