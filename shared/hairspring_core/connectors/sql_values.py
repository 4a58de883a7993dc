"""PostgreSQL's values as JSON data."""

import base64
import math
import struct
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

import asyncpg

from hairspring_core.values import data

_FLOAT4 = struct.Struct("!f")
_NOT_FINITE = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}


class Interval(NamedTuple):
    """A timedelta would turn a month into 30 days."""

    months: int
    days: int
    microseconds: int


class Json(bytes):
    """Encoded, so that asyncpg does not take a list in it for a dimension of an array."""


async def install_codecs(session: asyncpg.Connection[asyncpg.Record]) -> None:
    """All are binary, since asyncpg has no text form for a range or composite that holds one of them."""
    codecs: list[tuple[str, Any, Any, Any]] = [
        ("json", bytes, Json, "binary"),
        ("jsonb", lambda text: b"\1" + text, lambda stored: Json(stored[1:]), "binary"),
        ("float4", _FLOAT4.pack, _shortest_float, "binary"),
        ("interval", tuple, Interval._make, "tuple"),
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
    """A number where JSON's readers would get the same digits back, otherwise text."""
    if value.is_finite():
        if value == value.to_integral_value() and -(2**63) <= value < 2**63:
            return int(value)
        if Decimal(repr(float(value))) == value:
            return float(value)
    return format(value, "f")


def _instant(value: datetime) -> str:
    """Of one width, so that instants sort as text. One with no zone is taken to be in UTC."""
    if value.tzinfo:
        value = value.astimezone(UTC).replace(tzinfo=None)
    if value in (datetime.max, datetime.min):
        return "infinity" if value == datetime.max else "-infinity"
    return value.isoformat(timespec="microseconds") + "Z"


def _interval(value: Interval) -> str:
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
    datetime: _instant,
    date: lambda value: {date.max: "infinity", date.min: "-infinity"}.get(value) or value.isoformat(),
    time: time.isoformat,
    Interval: _interval,
    Json: lambda value: data.parse_or_text(bytes(value)),
    bytes: lambda value: base64.b64encode(value).decode(),
    asyncpg.Range: _range,
    asyncpg.BitString: lambda value: value.as_string().replace(" ", ""),
}
