"""PostgreSQL's values as JSON data."""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import asyncpg

from hairspring_core.values import data

_FLOAT4 = struct.Struct("!f")
_EPOCH = datetime(2000, 1, 1)
_INFINITE_DAYS = {2**31 - 1: "infinity", -(2**31): "-infinity"}
_INFINITE_MICROSECONDS = {2**63 - 1: "infinity", -(2**63): "-infinity"}
_NOT_FINITE = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}


class Interval(NamedTuple):
    """A timedelta would turn a month into 30 days."""

    months: int
    days: int
    microseconds: int


@dataclass(frozen=True, slots=True)
class Moment:
    kind: str
    stored: tuple[int]  # days or microseconds since _EPOCH


class Json(bytes):
    """Encoded, so that asyncpg does not take a list in it for a dimension of an array."""


async def install_codecs(session: asyncpg.Connection[asyncpg.Record]) -> None:
    """All are binary, since asyncpg has no text form for a range or composite that holds one of them."""
    codecs: list[tuple[str, Any, Any, Any]] = [
        ("json", bytes, Json, "binary"),
        ("jsonb", lambda text: b"\1" + text, lambda stored: Json(stored[1:]), "binary"),
        ("float4", _FLOAT4.pack, _shortest_float, "binary"),
        ("interval", tuple, Interval._make, "tuple"),
        # asyncpg's own give the first and last day that Python has for PostgreSQL's infinities.
        ("date", _stored_moment, partial(Moment, "date"), "tuple"),
        ("timestamp", _stored_moment, partial(Moment, "timestamp"), "tuple"),
        ("timestamptz", _stored_moment, partial(Moment, "timestamptz"), "tuple"),
    ]
    for name, encoder, decoder, form in codecs:
        await session.set_type_codec(name, schema="pg_catalog", encoder=encoder, decoder=decoder, format=form)


def _shortest_float(stored: bytes) -> float:
    """0.1, where widening it would give 0.10000000149011612."""
    exact: float = _FLOAT4.unpack(stored)[0]
    for digits in (6, 7, 8, 9):
        short = float(f"{exact:.{digits}g}")
        if abs(short) < 3.4028235e38 and _FLOAT4.pack(short) == stored:
            return short
    return exact


def as_data(value: Any) -> Any:
    kind = type(value)
    if value is None or kind is str or kind is int or kind is bool:
        return value
    return _CONVERSIONS.get(kind, _other)(value)


def _number(value: Decimal) -> Any:
    """Text for what JSON's numbers cannot be."""
    try:
        return data.from_decimal(value)
    except ValueError:
        return format(value, "f")


def _stored_moment(value: Moment | date) -> tuple[int]:
    if isinstance(value, Moment):
        return value.stored
    if isinstance(value, datetime):
        since = (value.astimezone(UTC) if value.tzinfo else value).replace(tzinfo=None) - _EPOCH
        return (since // timedelta(microseconds=1),)
    return ((value - _EPOCH.date()).days,)


def _moment(value: Moment) -> str:
    """Of one width, so that instants sort as text. A `timestamp` has no offset, and is given none."""
    [count] = value.stored
    try:
        if value.kind == "date":
            return _INFINITE_DAYS.get(count) or (_EPOCH + timedelta(days=count)).date().isoformat()
        if count in _INFINITE_MICROSECONDS:
            return _INFINITE_MICROSECONDS[count]
        text = (_EPOCH + timedelta(microseconds=count)).isoformat(timespec="microseconds")
    except OverflowError:
        raise ValueError(f"a {value.kind} is outside the years 1 to 9999; cast it to text") from None
    return f"{text}Z" if value.kind == "timestamptz" else text


def _interval(value: Interval) -> str:
    if value.months in _INFINITE_DAYS and value.microseconds in _INFINITE_MICROSECONDS:
        return _INFINITE_DAYS[value.months]
    seconds = format(Decimal(value.microseconds).scaleb(-6).normalize(), "f")
    days = "".join(f"{count}{unit}" for count, unit in ((value.months, "M"), (value.days, "D")) if count)
    return f"P{days}T{seconds}S" if value.microseconds or not days else f"P{days}"


def _range(value: asyncpg.Range[Any]) -> Any:
    if value.isempty:
        return "empty"
    bounds = ("[" if value.lower_inc else "(") + ("]" if value.upper_inc else ")")
    return {"lower": as_data(value.lower), "upper": as_data(value.upper), "bounds": bounds}


def _other(value: Any) -> Any:
    if isinstance(value, asyncpg.Record):
        return {name: as_data(member) for name, member in value.items()}
    if isinstance(value, list | tuple | asyncpg.Path):
        return list(map(as_data, value))
    return str(value)


_CONVERSIONS: dict[type, Callable[[Any], Any]] = {
    float: lambda value: value if math.isfinite(value) else _NOT_FINITE[repr(value)],
    Decimal: _number,
    Moment: _moment,
    time: time.isoformat,
    Interval: _interval,
    Json: lambda value: data.parse_or_text(bytes(value)),
    bytes: data.from_bytes,
    asyncpg.Range: _range,
    asyncpg.BitString: lambda value: value.as_string().replace(" ", ""),
}
