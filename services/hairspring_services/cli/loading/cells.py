"""Gives a CSV cell the type that the queue's schema asks for. What could be read in two ways is refused."""

from dataclasses import dataclass, field
from typing import Any

from hairspring_core.schedules.date_spellings import spellings
from hairspring_core.values import data
from hairspring_services.cli.loading.numbers import readings

_BOOLEANS = {"true": True, "yes": True, "y": True, "1": True, "false": False, "no": False, "n": False, "0": False}


@dataclass(frozen=True, slots=True)
class Conventions:
    """What the user has said of the file."""

    decimal: str | None
    dates: str | None
    header_row: int | None = None
    keep_totals: bool = False


@dataclass(slots=True)
class Column:
    name: str
    kinds: set[str]
    marks: set[str] = field(default_factory=set)  # the decimal marks that it is known to use
    currencies: set[str] = field(default_factory=set)

    @property
    def is_numeric(self) -> bool:
        return bool(self.kinds & {"number", "integer"}) and not self.kinds & {"string", "date"}


def kinds_of(schema: Any, root: Any, depth: int = 0) -> set[str]:
    """The JSON types that a field may have, and "date" for that format. Empty if the schema does not say."""
    if type(schema) is not dict or depth > 16:
        return set()
    declared = schema.get("type", [])
    kinds = {declared} if type(declared) is str else {kind for kind in declared if type(kind) is str}
    names: dict[type, str] = {
        bool: "boolean",
        int: "number",
        float: "number",
        data.Number: "number",
        str: "string",
        type(None): "null",
    }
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


def typed(cell: str, column: Column, conventions: Conventions) -> Any:
    """Raises ValueError. A cell that is not of its type stays text, for the schema to refuse."""
    if "date" in (kinds := column.kinds):
        return _date(cell, conventions)
    if not kinds or "string" in kinds:
        return cell
    if column.is_numeric and (number := _number(cell, column, conventions)) is not None:
        return number
    if "boolean" in kinds and cell.lower() in _BOOLEANS:
        return _BOOLEANS[cell.lower()]
    if kinds & {"object", "array"} and cell[0] in "{[":
        return data.parse(cell.encode())
    return cell


def _number(cell: str, column: Column, conventions: Conventions) -> int | float | None:
    currency, by_mark = readings(cell)
    if conventions.decimal:
        values = {by_mark[conventions.decimal]} if conventions.decimal in by_mark else set()
    elif len(values := set(by_mark.values())) > 1:
        if len(column.marks) != 1:
            raise ValueError(f"{cell!r} could have decimals or thousands; give the decimal mark, as --decimal . or ,")
        values = {by_mark[mark] for mark in column.marks}
    if not values:
        return None
    if currency and len(column.currencies) > 1:
        raise ValueError(
            f"the column mixes the currencies {' and '.join(sorted(column.currencies))}; give each a column"
        )
    [value] = values
    if "number" in column.kinds:
        return data.from_decimal(value)
    if int(value.as_tuple().exponent) > 0:
        raise ValueError(
            f"{cell!r} has lost its digits to a spreadsheet; format the column as text, and export it again"
        )
    return int(value) if value == int(value) else data.from_decimal(value)


def _date(cell: str, conventions: Conventions) -> str:
    found = spellings(cell)
    if len(found) != 1 or found[0].year is None:
        return cell
    orders = [conventions.dates == "dmy"] if conventions.dates else [True, False]
    days = sorted({day.isoformat() for order in orders if (day := found[0].read(day_first=order))})
    if len(days) > 1:
        raise ValueError(f"{cell!r} could be {days[0]} or {days[1]}; give the order, as --dates dmy or mdy")
    return days[0] if days else cell
