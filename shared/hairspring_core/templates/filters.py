"""The filters that templates may use. Those that can grow a value many times over check its size before they build it."""

import base64
import hashlib
from collections.abc import Callable
from datetime import datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Context, Decimal
from typing import Any
from urllib.parse import quote

from hairspring_core.templates.budget import check_size, metered
from hairspring_core.templates.lists import LIST_FILTERS
from hairspring_core.templates.lookup import Missing, TemplateError, plain, text
from hairspring_core.templates.operators import number
from hairspring_core.values import data
from hairspring_core.values.times import format_instant, parse_duration, parse_instant, parse_zone

_ROUNDINGS = {"common": ROUND_HALF_UP, "ceil": ROUND_CEILING, "floor": ROUND_FLOOR}
_EXACT = Context(prec=5000)
_SHORT = 200


def _short(value: Any, what: str) -> str:
    """For an argument whose length multiplies the filter's cost."""
    if len(string := text(value)) > _SHORT:
        raise TemplateError(f"{what} may be at most {_SHORT} characters")
    return string


def _of(value: Any, wanted: str, *kinds: type) -> Any:
    if type(plain(value)) not in kinds:
        raise TemplateError(f"{wanted} is needed, not {data.type_name(value)}")
    return value


def _sized(value: Any) -> Any:
    return _of(value, "a list, a mapping or text", list, dict, str)


def _end(index: int, name: str) -> Callable[[Any], Any]:
    def pick(value: Any) -> Any:
        return value[index] if _of(value, "a list or text", list, str) else Missing(f"an empty list has no {name}")

    return pick


def _replace(value: Any, old: Any, new: Any) -> str:
    whole, old, new = text(value), text(old), text(new)
    check_size(len(whole) + whole.count(old) * (len(new) - len(old)))
    return whole.replace(old, new)


def _b64decode(value: Any) -> str:
    try:
        return base64.b64decode(text(value), validate=True).decode()
    except ValueError:
        raise TemplateError("b64decode needs the Base64 of UTF-8 text") from None


def _number(kind: Callable[[Any], Any]) -> Callable[..., Any]:
    """Unlike Jinja's, these never turn what is not a number into 0."""

    def convert(value: Any, default: Any = ...) -> Any:
        try:
            result = kind(float(value) if type(value) is str and "." in value else value)
            if not result - result:  # neither infinite nor NaN
                return result
        except TypeError, ValueError, OverflowError:
            pass
        if default is ...:
            raise TemplateError(f"{data.excerpt(text(value), 40)!r} is not a number")
        return default

    return convert


def _round(value: Any, precision: int = 0, method: str = "common") -> Any:
    """Rounds the decimal that the user sees: Python would make 2 of 2.5, and 2.67 of 2.675."""
    if type(precision) is not int or abs(precision) > 20 or method not in _ROUNDINGS:
        raise TemplateError("round takes a precision from -20 to 20, and then common, ceil or floor")
    rounded = Decimal(repr(number(value))).quantize(Decimal(1).scaleb(-precision), _ROUNDINGS[method], _EXACT)
    return float(rounded) if precision > 0 else int(rounded)


def _seconds(value: Any) -> float:
    return float(value) if type(value) in (int, float) else parse_instant(text(value))


def _date(value: Any, format: str = "%Y-%m-%d", timezone: str = "UTC") -> str:
    zone = parse_zone(_short(timezone, "a time zone"))
    return datetime.fromtimestamp(_seconds(value), zone).strftime(_short(format, "a date's format"))


def _default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    return default_value if isinstance(value, Missing) or (boolean and not value) else value


_LINEAR: dict[str, Callable[..., Any]] = {
    # Text
    "string": text,
    "lower": lambda value: text(value).lower(),
    "upper": lambda value: text(value).upper(),
    "capitalize": lambda value: text(value).capitalize(),
    "title": lambda value: text(value).title(),
    "trim": lambda value, chars=None: text(value).strip(chars and _short(chars, "what trim removes")),
    "truncate": lambda value, length=255: text(value)[:length],
    "split": lambda value, separator=None: text(value).split(separator),
    "replace": _replace,
    "urlencode": lambda value: quote(text(value), safe=""),
    "b64encode": lambda value: base64.b64encode(text(value).encode()).decode(),
    "b64decode": _b64decode,
    "sha256": lambda value: hashlib.sha256(text(value).encode()).hexdigest(),
    # Numbers
    "int": _number(int),
    "float": _number(float),
    "round": _round,
    "abs": lambda value: abs(number(value)),
    # Lists and mappings
    "list": lambda value: list(_sized(value)),
    "keys": lambda value: list(_of(value, "a mapping", dict)),
    "values": lambda value: list(_of(value, "a mapping", dict).values()),
    "reverse": lambda value: _of(value, "a list or text", list, str)[::-1],
    # JSON
    "tojson": lambda value: data.encode(value).decode(),
    "fromjson": lambda value: data.parse(text(value).encode()),
    # Dates
    "date": _date,
    "instant": lambda value: format_instant(_seconds(value)),
    "timestamp": _seconds,
    "plus": lambda value, duration: format_instant(_seconds(value) + parse_duration(text(duration))),
    "minus": lambda value, duration: format_instant(_seconds(value) - parse_duration(text(duration))),
}

FILTERS: dict[str, Any] = {
    **{name: metered(function) for name, function in _LINEAR.items()},
    **LIST_FILTERS,
    # These take constant time and make nothing.
    "default": _default,
    "length": lambda value: len(_sized(value)),
    "first": _end(0, "first"),
    "last": _end(-1, "last"),
}
