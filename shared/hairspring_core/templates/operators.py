"""Comparisons, tests and arithmetic, with JSON's idea of equality and of types."""

import operator
from collections.abc import Callable
from typing import Any

from jinja2.tests import TESTS as JINJA_TESTS

from hairspring_core.templates.budget import check_size, metered, size_of
from hairspring_core.templates.lookup import TemplateError, text
from hairspring_core.values.arithmetic import as_fraction, from_fraction
from hairspring_core.values.data import NUMBERS, Number, encode, identity, type_name

_LARGEST_BITS = 4096
_LARGEST_EXACT_POWER = 16
_CONVERT = "; convert text with | int or | float"

ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}


def number(value: Any) -> Any:
    if type(value) not in NUMBERS:
        raise TemplateError(f"a number is needed, not {type_name(value)}{_CONVERT if type(value) is str else ''}")
    return value


def calculate(sign: str, left: Any, right: Any) -> Any:
    kinds = {type(left), type(right)}
    if sign == "*" and kinds in ({str, int}, {list, int}):
        check_size(size_of(left) * right if type(right) is int else size_of(right) * left)
    elif sign in "+%" and type(left) is str and (sign == "%" or type(right) is not str):
        raise TemplateError(f"{sign} does not apply to text and {type_name(right)}; join text with ~{_CONVERT}")
    elif not (sign == "+" and kinds in ({str}, {list})):
        left, right = number(left), number(right)
    if kinds == {int} and sign in ("*", "**"):
        bits = left.bit_length() * right if sign == "**" else left.bit_length() + right.bit_length()
        if bits > _LARGEST_BITS:
            raise TemplateError("the number would be too large")
    try:
        if kinds <= {int, str, list} or (
            sign == "**" and (type(right) is not int or abs(right) > _LARGEST_EXACT_POWER)
        ):
            return ARITHMETIC[sign](left, right)
        if not right and sign in ("/", "//", "%"):
            raise ZeroDivisionError("division by zero")
        return from_fraction(ARITHMETIC[sign](as_fraction(left), as_fraction(right)), (left, right))
    except OverflowError:
        raise TemplateError("the number would be too large") from None


def negated(value: Any) -> Any:
    return (
        Number(value.text[1:] if value.text[0] == "-" else f"-{value.text}")
        if type(value) is Number
        else -number(value)
    )


def _equal(left: Any, right: Any) -> bool:
    """Python's equality is quick, but takes true for 1; the slow way is left for where the two might differ."""
    return bool(left == right) and (encode(left) == encode(right) or identity(left) == identity(right))


def _within(part: Any, whole: Any) -> bool:
    if type(whole) is list:
        return part in whole and (type(part) is str or any(_equal(part, item) for item in whole if item == part))
    if type(whole) is dict:
        return text(part) in whole
    if type(whole) is str and type(part) is str:
        return part in whole
    raise TemplateError(f"cannot look for {type_name(part)} in {type_name(whole)}")


def _ordered(holds: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def test(left: Any, right: Any) -> bool:
        if (type(left) in NUMBERS and type(right) in NUMBERS) or type(left) is type(right) is str:
            return holds(left, right)
        hint = _CONVERT if str in (type(left), type(right)) else ""
        raise TemplateError(f"cannot compare {type_name(left)} with {type_name(right)}{hint}")

    return test


# By the names that Jinja's parser gives them.
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": _equal,
    "ne": lambda left, right: not _equal(left, right),
    "gt": _ordered(operator.gt),
    "gteq": _ordered(operator.ge),
    "lt": _ordered(operator.lt),
    "lteq": _ordered(operator.le),
    "in": _within,
    "notin": lambda part, whole: not _within(part, whole),
}


def compare(left: Any, name: str, right: Any, *rest: Any) -> bool:
    return _COMPARISONS[name](left, right) and (not rest or compare(right, *rest))


_SPELLINGS = {
    "eq": ("eq", "==", "equalto"),
    "ne": ("ne", "!="),
    "gt": ("gt", ">", "greaterthan"),
    "gteq": ("ge", "gte", ">="),
    "lt": ("lt", "<", "lessthan"),
    "lteq": ("le", "lte", "<="),
    "in": ("in",),
}
_STRICT_TESTS: dict[str, Any] = {
    **{spelling: _COMPARISONS[name] for name, spellings in _SPELLINGS.items() for spelling in spellings},
    **{name: JINJA_TESTS[name] for name in ("none", "true", "false", "boolean", "integer", "string", "mapping")},
    "null": JINJA_TESTS["none"],
    "number": lambda value: type(value) in NUMBERS,
    "list": lambda value: type(value) is list,
    "odd": lambda value: calculate("%", number(value), 2) == 1,
    "even": lambda value: calculate("%", number(value), 2) == 0,
    "divisibleby": lambda value, divisor: calculate("%", number(value), number(divisor)) == 0,
}
TESTS: dict[str, Any] = {
    **{name: metered(test) for name, test in _STRICT_TESTS.items()},
    **{name: JINJA_TESTS[name] for name in ("defined", "undefined")},
}
