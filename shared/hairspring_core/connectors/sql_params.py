"""JSON data as the types that a statement expects. What is not plainly of its type, PostgreSQL itself reads as text."""

import base64
from contextlib import suppress
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from typing import Any
from uuid import UUID

from asyncpg.types import Type

from hairspring_core.connectors.postgres import Session
from hairspring_core.connectors.sql_values import Json
from hairspring_core.values import data
from hairspring_core.values.times import place

_TEXT = ("text", "varchar", "bpchar", "name")
_BITS = {"int2": 15, "int4": 31, "int8": 63}
_ASK = object()


async def convert(session: Session, expected: tuple[Type, ...], values: list[Any], zone: tzinfo) -> list[Any]:
    """Raises ValueError, or PostgreSQL's own complaint."""
    if len(values) != len(expected):
        raise ValueError(f"the query takes {len(expected)} params, and is given {len(values)}")
    converted = []
    for number, (kind, value) in enumerate(zip(expected, values, strict=True), 1):
        try:
            converted.append(await _convert(session, kind, value, zone))
        except ValueError as error:
            raise ValueError(f"${number}: {error}") from None
    return converted


async def _convert(session: Session, kind: Type, value: Any, zone: tzinfo) -> Any:
    is_array = kind.name.endswith("[]")
    name = kind.name.removesuffix("[]") if kind.schema == "pg_catalog" else ""
    if is_array and type(value) is list:
        items = _each(name, value, zone)
        text = _array_text(value) if items is _ASK else ""
    else:
        items = _plainly("" if is_array else name, value, zone)
        text = _text(value) if items is _ASK else ""
    if items is not _ASK:
        return items
    # With no modifier, format_type would name bit(1) and char(1), and the cast would cut the value short.
    spelled = await session.fetchval("select pg_catalog.format_type($1, -1)", kind.oid)
    return await session.fetchval(f"select $1::text::{spelled}", text)


def _each(name: str, values: list[Any], zone: tzinfo) -> Any:
    nests = name not in ("json", "jsonb")
    items = [_each(name, item, zone) if nests and type(item) is list else _plainly(name, item, zone) for item in values]
    return _ASK if any(item is _ASK for item in items) else items


def _plainly(name: str, value: Any, zone: tzinfo) -> Any:
    kind = type(value)
    if value is None or (name == "bool" and kind is bool):
        return value
    if name in _TEXT:
        return data.as_text(value)
    if name in ("json", "jsonb"):
        return Json(data.for_others(data.encode(value)))
    if name in _BITS and kind is int and abs(value) < 2 ** _BITS[name]:
        return value
    if name == "numeric" and kind in data.NUMBERS:
        return Decimal(repr(value))
    if name == "float8" and isinstance(value, float):
        return value
    if name == "uuid" and kind is str:
        with suppress(ValueError):
            return UUID(value)
    if name == "bytea":
        try:
            return data.as_bytes(value) if data.is_bytes(value) else base64.b64decode(value, validate=True)
        except TypeError, ValueError:
            raise ValueError("a bytea takes bytes, or text in base64") from None
    if name in ("timestamptz", "timestamp", "date") and kind is str:
        with suppress(ValueError, OverflowError):
            return _moment(name, datetime.fromisoformat(value), zone)
    return _ASK


def _moment(name: str, moment: datetime, zone: tzinfo) -> date:
    """A `timestamp` and a `date` are what the clock shows in the zone, as is text with no offset."""
    if name == "date":  # an offset of the writer's own says which day they meant, and UTC does not
        return (moment.astimezone(zone) if moment.tzinfo is UTC else moment).date()
    if name == "timestamp":
        return moment.astimezone(zone).replace(tzinfo=None) if moment.tzinfo else moment
    if moment.tzinfo:
        return moment.astimezone(UTC)
    second = datetime.fromtimestamp(place(moment.replace(microsecond=0), zone), UTC)
    return second.replace(microsecond=moment.microsecond)


def _text(value: Any) -> str:
    return data.as_text(int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value)


def _array_text(value: Any) -> str:
    if type(value) is list:
        return "{" + ",".join(map(_array_text, value)) + "}"
    return "NULL" if value is None else '"' + _text(value).replace("\\", "\\\\").replace('"', '\\"') + '"'
