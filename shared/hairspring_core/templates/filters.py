"""The filters that templates may use. Those that can grow a value many times over check its size before they build it."""

import base64
import hashlib
import math
from collections.abc import Callable
from datetime import datetime, tzinfo
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Context, Decimal
from functools import partial
from typing import Any
from urllib.parse import quote

from jinja2 import pass_context
from jinja2.filters import do_title

from hairspring_core.templates.budget import Budget, check_size, metered
from hairspring_core.templates.lists import LIST_FILTERS
from hairspring_core.templates.lookup import Missing, TemplateError, plain, text, zone_of
from hairspring_core.templates.operators import negated, number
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


def _b64encode(value: Any, url: bool = False) -> str:
    content = data.as_bytes(value)
    return (base64.urlsafe_b64encode(content).rstrip(b"=") if url else base64.b64encode(content)).decode()


def _b64decode(value: Any) -> Any:
    """Either alphabet, padded or not, on one line or several."""
    bare = "".join(text(value).split()).rstrip("=").replace("-", "+").replace("_", "/")
    try:
        content = base64.b64decode(bare + "=" * (-len(bare) % 4), validate=True)
    except ValueError:
        raise TemplateError("b64decode needs Base64") from None
    try:
        return content.decode()
    except UnicodeError:
        return data.from_bytes(content)


def _as_float(value: Any) -> Any:
    """Text gives the number with all of its digits, and none of its spelling."""
    if isinstance(value, float) or not math.isfinite(nearest := float(value)) or type(value) is not str:
        return value if isinstance(value, float) else nearest
    result = data.shortest(data.from_decimal(Decimal(value)))
    return nearest if result == nearest else result


def _number(kind: Callable[[Any], Any]) -> Callable[..., Any]:
    """Unlike Jinja's, these never turn what is not a number into 0."""

    def convert(value: Any, default: Any = ...) -> Any:
        try:
            result = kind(_as_float(value) if type(value) is str and "." in value else value)
            if not result - result:  # neither infinite nor NaN
                return result
        except TypeError, ValueError, ArithmeticError:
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
    return data.shortest(data.from_decimal(rounded)) if precision > 0 else int(rounded)


def _seconds(zone: tzinfo, value: Any) -> float:
    return float(value) if type(value) in data.NUMBERS else parse_instant(text(value), zone)


def _date(zone: tzinfo, value: Any, format: str = "%Y-%m-%d", timezone: str | None = None) -> str:
    shown_in = zone if timezone is None else parse_zone(_short(timezone, "a time zone"))
    return datetime.fromtimestamp(_seconds(zone, value), shown_in).strftime(_short(format, "a date's format"))


def _zoned(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a filter that takes the scope's zone before its own arguments."""

    @pass_context
    def call(budget: Budget, /, *arguments: Any, **options: Any) -> Any:
        return metered(partial(function, zone_of(budget.parent)))(budget, *arguments, **options)

    return call


def _length(value: Any) -> int:
    return len(data.as_bytes(value) if data.is_bytes(value) else _sized(value))


def _default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    return default_value if isinstance(value, Missing) or (boolean and not value) else value


_LINEAR: dict[str, Callable[..., Any]] = {
    # Text
    "string": text,
    "lower": lambda value: text(value).lower(),
    "upper": lambda value: text(value).upper(),
    "capitalize": lambda value: text(value).capitalize(),
    "title": lambda value: do_title(text(value)),
    "trim": lambda value, chars=None: text(value).strip(chars and _short(chars, "what trim removes")),
    "truncate": lambda value, length=255: text(value)[:length],
    "split": lambda value, separator=None: text(value).split(separator),
    "replace": _replace,
    "urlencode": lambda value: quote(data.as_bytes(value), safe=""),
    "b64encode": _b64encode,
    "b64decode": _b64decode,
    "sha256": lambda value: hashlib.sha256(data.as_bytes(value)).hexdigest(),
    # Numbers
    "int": _number(int),
    "float": _number(_as_float),
    "round": _round,
    "abs": lambda value: negated(value) if number(value) < 0 else value,
    # Lists and mappings
    "list": lambda value: list(_sized(value)),
    "keys": lambda value: list(_of(value, "a mapping", dict)),
    "values": lambda value: list(_of(value, "a mapping", dict).values()),
    "reverse": lambda value: _of(value, "a list or text", list, str)[::-1],
    # JSON
    "tojson": lambda value: data.for_others(data.encode(value)).decode(),
    "fromjson": lambda value: data.parse(text(value).encode()),
}

_DATES: dict[str, Callable[..., Any]] = {
    "date": _date,
    "instant": lambda zone, value: format_instant(_seconds(zone, value)),
    "timestamp": _seconds,
    "plus": lambda zone, value, duration: format_instant(_seconds(zone, value) + parse_duration(text(duration))),
    "minus": lambda zone, value, duration: format_instant(_seconds(zone, value) - parse_duration(text(duration))),
}

FILTERS: dict[str, Any] = {
    **{name: _zoned(function) for name, function in _DATES.items()},
    **{name: metered(function) for name, function in _LINEAR.items()},
    **LIST_FILTERS,
    # These make nothing.
    "default": _default,
    "length": _length,
    "first": _end(0, "first"),
    "last": _end(-1, "last"),
}
