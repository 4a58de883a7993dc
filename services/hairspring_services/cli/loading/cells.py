"""Gives a CSV cell the type that the queue's schema asks for. What could be read in two ways is refused."""

import math
import re
from dataclasses import dataclass
from typing import Any

from hairspring_core.schedules.date_spellings import spellings
from hairspring_core.values import data

_BOOLEANS = {"true": True, "yes": True, "y": True, "1": True, "false": False, "no": False, "n": False, "0": False}
_GROUPING = re.compile(r"(?<=\d)[ \u00a0\u202f'’](?=\d{3}(?!\d))")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}(\{group}\d{{3}})+|(?=\{mark}\d))(\{mark}\d+)?([eE][+-]?\d+)?", re.ASCII
    )
    for mark, group in (".,", ",.")
}


@dataclass(frozen=True, slots=True)
class Conventions:
    decimal: str | None  # as the user gave them
    dates: str | None
    delimiter: str = ","


def kinds_of(schema: Any, root: Any, depth: int = 0) -> set[str]:
    """The JSON types that a field may have, and "date" for that format. Empty if the schema does not say."""
    if type(schema) is not dict or depth > 16:
        return set()
    declared = schema.get("type", [])
    kinds = {declared} if type(declared) is str else {kind for kind in declared if type(kind) is str}
    names = {bool: "boolean", int: "number", float: "number", str: "string", type(None): "null"}
    values = [*schema.get("enum", ()), *([schema["const"]] if "const" in schema else ())]
    kinds |= {names.get(type(value), "object") for value in values}
    if schema.get("format") == "date":
        kinds.add("date")
    return kinds.union(*(kinds_of(part, root, depth + 1) for part in parts_of(schema, root)))


def properties_of(schema: Any, root: Any, depth: int = 0) -> dict[str, Any]:
    if type(schema) is not dict or depth > 16:
        return {}
    found: dict[str, Any] = {name: {} for name in schema.get("required", ())}
    for part in parts_of(schema, root):
        found |= properties_of(part, root, depth + 1)
    return found | dict(schema.get("properties", {}))


def parts_of(schema: dict[str, Any], root: Any) -> list[Any]:
    parts = [part for word in ("allOf", "anyOf", "oneOf") for part in schema.get(word, ())]
    if schema.get("$ref", "").startswith("#/"):
        target = root
        for name in schema["$ref"].split("/")[1:]:
            target = target.get(name) if type(target) is dict else None
        parts.append(target)
    return parts


def typed(cell: str, kinds: set[str], conventions: Conventions) -> Any:
    """Raises ValueError. A cell that is not of its type stays text, for the schema to refuse."""
    if "date" in kinds:
        return _date(cell, conventions)
    if not kinds or "string" in kinds:
        return cell
    if kinds & {"number", "integer"} and (number := _number(cell, conventions)) is not None:
        return int(number) if "number" not in kinds and number == int(number) else number
    if "boolean" in kinds and cell.lower() in _BOOLEANS:
        return _BOOLEANS[cell.lower()]
    if kinds & {"object", "array"} and cell[0] in "{[":
        return data.parse(cell.encode())
    return cell


def _number(cell: str, conventions: Conventions) -> int | float | None:
    text = _GROUPING.sub("", cell).replace("\u2212", "-")
    marks = conventions.decimal or ".,"
    # Where commas part the cells, a point is a decimal point: those who write 1.234,5 save with semicolons.
    found = not conventions.decimal and _AMBIGUOUS.fullmatch(text)
    if found and (found[1], conventions.delimiter) != (".", ","):
        raise ValueError(f"{cell!r} could have decimals or thousands; give the decimal mark, as --decimal . or ,")
    for mark in marks:
        if len(text) < 300 and _NUMBERS[mark].fullmatch(text):
            plain = text.replace("," if mark == "." else ".", "").replace(mark, ".")
            if plain.lstrip("+-").isdigit():
                return int(plain)
            return float(plain) if math.isfinite(float(plain)) else None
    return None


def _date(cell: str, conventions: Conventions) -> str:
    found = spellings(cell)
    if len(found) != 1 or found[0].year is None:
        return cell
    orders = [conventions.dates == "dmy"] if conventions.dates else [True, False]
    days = sorted({day.isoformat() for order in orders if (day := found[0].read(day_first=order))})
    if len(days) > 1:
        raise ValueError(f"{cell!r} could be {days[0]} or {days[1]}; give the order, as --dates dmy or mdy")
    return days[0] if days else cell
