"""The filters that templates may use. Those that can grow a value check its size before they build it."""

import base64
import hashlib
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import wraps
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, pass_environment
from jinja2.filters import FILTERS as JINJA_FILTERS
from jinja2.filters import make_attrgetter

from hairspring.templates.lookup import Missing, TemplateError, plain, text
from hairspring.values import data, limits
from hairspring.values.times import format_instant, parse_duration, parse_instant, parse_zone


def check_size(size: int) -> None:
    if size > limits.VALUE_BYTES:
        raise TemplateError(f"the result would be larger than the limit of {limits.in_words(limits.VALUE_BYTES)}")


def concatenate(parts: Iterable[str], separator: str = "") -> str:
    kept, size = [], -len(separator)
    for part in parts:
        size += len(part) + len(separator)
        check_size(size)
        kept.append(part)
    return separator.join(kept)


def _replace(value: Any, old: Any, new: Any) -> str:
    whole, old, new = text(value), text(old), text(new)
    check_size(len(whole) + whole.count(old) * (len(new) - len(old)))
    return whole.replace(old, new)


@pass_environment
def _join(environment: Environment, items: Any, separator: Any = "", attribute: Any = None) -> str:
    if attribute is not None:
        items = map(make_attrgetter(environment, attribute), items)
    return concatenate(map(text, items), text(separator))


def _number(kind: Callable[[Any], Any]) -> Callable[..., Any]:
    """Unlike Jinja's, these never turn what is not a number into 0."""

    def convert(value: Any, default: Any = None) -> Any:
        value = plain(value)
        try:
            return kind(float(value) if type(value) is str and "." in value else value)
        except (TypeError, ValueError):
            if default is None:
                raise TemplateError(f"{data.excerpt(text(value), 40)!r} is not a number") from None
            return default

    return convert


def _round(value: Any, precision: int = 0, method: str = "common") -> Any:
    if abs(precision) > 20:
        raise TemplateError("round takes a precision from -20 to 20")
    return JINJA_FILTERS["round"](plain(value), precision, method)


def _seconds(value: Any) -> float:
    return float(value) if type(value) in (int, float) else parse_instant(text(value))


def _date(value: Any, format: str = "%Y-%m-%d", timezone: str = "UTC") -> str:
    return datetime.fromtimestamp(_seconds(value), parse_zone(timezone)).strftime(format)


def _default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    return default_value if type(value) is Missing or (boolean and not value) else value


def _listing(generate: Any) -> Any:
    @wraps(generate)  # keeps the mark by which Jinja knows what to pass first
    def listed(*arguments: Any, **options: Any) -> list[Any]:
        return list(generate(*arguments, **options))

    return listed


FILTERS: dict[str, Any] = {
    # Text
    "string": text,
    "lower": lambda value: text(value).lower(),
    "upper": lambda value: text(value).upper(),
    "capitalize": lambda value: text(value).capitalize(),
    "title": lambda value: text(value).title(),
    "trim": lambda value, chars=None: text(value).strip(chars),
    "truncate": lambda value, length=255: text(value)[:length],
    "split": lambda value, separator=None: text(value).split(separator),
    "replace": _replace,
    "urlencode": lambda value: quote(text(value), safe=""),
    "b64encode": lambda value: base64.b64encode(text(value).encode()).decode(),
    "b64decode": lambda value: base64.b64decode(text(value), validate=True).decode(),
    "sha256": lambda value: hashlib.sha256(text(value).encode()).hexdigest(),
    # Numbers
    "int": _number(int),
    "float": _number(float),
    "round": _round,
    "abs": lambda value: abs(plain(value)),
    # Lists and mappings
    "join": _join,
    "keys": lambda value: list(dict.keys(plain(value))),
    "values": lambda value: list(dict.values(plain(value))),
    "reverse": lambda value: plain(value)[::-1],
    **{name: JINJA_FILTERS[name] for name in ("length", "first", "last", "list", "sort", "min", "max", "sum")},
    **{
        name: _listing(JINJA_FILTERS[name])
        for name in ("map", "select", "reject", "selectattr", "rejectattr", "unique")
    },
    # JSON
    "default": _default,
    "tojson": lambda value: data.encode(plain(value)).decode(),
    "fromjson": lambda value: data.parse(text(value).encode()),
    # Dates
    "date": _date,
    "instant": lambda value: format_instant(_seconds(value)),
    "timestamp": _seconds,
    "plus": lambda value, duration: format_instant(_seconds(value) + parse_duration(duration)),
    "minus": lambda value, duration: format_instant(_seconds(value) - parse_duration(duration)),
}
