"""The tests that `when` can make on one value. Each builder raises ValueError for an operand that does not suit it."""

import operator
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from datetime import tzinfo
from decimal import Decimal
from typing import Any
from unicodedata import normalize

from hairspring_core.conditions.paths import compile_pattern
from hairspring_core.values.data import NUMBERS, from_decimal, identity, type_name
from hairspring_core.values.times import parse_instant

type Check = Callable[[Any], bool]

_DECIMAL = re.compile(r"[+-]?[0-9]{1,300}(\.[0-9]+)?")
_ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_SIZE_TESTS = {"eq": operator.eq, "ne": operator.ne, **_ORDERS}


@dataclass(frozen=True, slots=True)
class Options:
    ignore_case: bool
    zone: tzinfo

    def fold(self, value: Any) -> Any:
        if not self.ignore_case:
            return value
        if type(value) is list:
            return [self.fold(item) for item in value]
        if type(value) is dict:
            return {name: self.fold(item) for name, item in value.items()}
        return normalize("NFC", value.casefold()) if type(value) is str else value

    def identity(self, value: Any) -> Hashable:
        return identity(self.fold(value))


def as_number(value: Any) -> float | None:
    if type(value) in NUMBERS:
        number: float = value
        return number
    if type(value) is str and (decimal := _DECIMAL.fullmatch(value)):
        return from_decimal(Decimal(value)) if decimal.group(1) else int(value)
    return None


def as_instant(value: Any, zone: tzinfo) -> float | None:
    try:
        return parse_instant(value, zone) if type(value) is str else None
    except ValueError:
        return None


def _need(kind: type, operand: Any, wanted: str) -> None:
    if type(operand) is not kind:
        raise ValueError(f"takes {wanted}, not {type_name(operand)}")
    if operand in ("", []):
        raise ValueError("cannot be empty")


def _one_of(operand: Any, options: Options) -> Check:
    _need(list, operand, "a list")
    wanted = {options.identity(item) for item in operand}
    return lambda value: options.identity(value) in wanted


def _equals(operand: Any, options: Options) -> Check:
    return _one_of([operand], options)


def _ordered(holds: Callable[[float, float], bool]) -> Callable[[Any, Options], Check]:
    def build(operand: Any, options: Options) -> Check:
        read: Callable[[Any], float | None] = as_number
        if read(operand) is None:
            read = lambda value: as_instant(value, options.zone)  # noqa: E731
        if (bound := read(operand)) is None:
            raise ValueError("takes a number or an instant like 2027-03-01T09:00:00Z")
        return lambda value: (found := read(value)) is not None and holds(found, bound)

    return build


def _contains(operand: Any, options: Options) -> Check:
    equals, part = _equals(operand, options), options.fold(operand)

    def check(value: Any) -> bool:
        if type(value) is list:
            return any(map(equals, value))
        return type(value) is str and type(part) is str and part in options.fold(value)

    return check


def _contains_all(operand: Any, options: Options) -> Check:
    _need(list, operand, "a list")
    checks = [_contains(item, options) for item in operand]
    return lambda value: all(check(value) for check in checks)


def _edge(holds: Callable[[str, str], bool]) -> Callable[[Any, Options], Check]:
    def build(operand: Any, options: Options) -> Check:
        _need(str, operand, "text")
        edge = options.fold(operand)
        return lambda value: type(value) is str and holds(options.fold(value), edge)

    return build


def _matches(operand: Any, options: Options) -> Check:
    _need(str, operand, "an RE2 pattern")
    pattern = compile_pattern(operand, options.ignore_case)
    return lambda value: type(value) is str and pattern.search(value) is not None


def _size(operand: Any, options: Options) -> Check:
    bounds = operand if type(operand) is dict else {"eq": operand}
    if not bounds or any(name not in _SIZE_TESTS or type(bound) is not int for name, bound in bounds.items()):
        raise ValueError("takes a whole number, or comparisons like {gte: 1, lt: 10}")
    tests = [(_SIZE_TESTS[name], bound) for name, bound in bounds.items()]
    return lambda value: type(value) in (str, list, dict) and all(holds(len(value), bound) for holds, bound in tests)


def _exists(operand: Any, options: Options) -> Check:
    _need(bool, operand, "true or false")
    return lambda _: bool(operand)


def _present(operand: Any, options: Options) -> Check:
    _need(bool, operand, "true or false")
    return lambda value: (value not in (None, "", [], {})) is operand


# One selected value must pass all of these.
WANTED: dict[str, Callable[[Any, Options], Check]] = {
    "eq": _equals,
    "in": _one_of,
    **{name: _ordered(holds) for name, holds in _ORDERS.items()},
    "contains": _contains,
    "contains_all": _contains_all,
    "starts_with": _edge(str.startswith),
    "ends_with": _edge(str.endswith),
    "matches": _matches,
    "size": _size,
    "exists": _exists,
    "present": _present,
}
# No selected value may pass one of these.
UNWANTED = {"ne": _equals, "not_in": _one_of, "not_contains": _contains}
