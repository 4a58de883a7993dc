"""Numbers that keep their digits.

A number in data is an int, a float or a Number. A float stands for its shortest spelling, so 0.1 is one tenth, and
is used wherever that spelling is the one that was read. Number holds the rest: 19.90, 1E3, 1.123456789012345678.
"""

import math
import operator
from collections.abc import Callable
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context
from typing import Any, Self

import msgspec

_spell = msgspec.json.Encoder().encode
_UNROUNDED = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])


def exact(value: Any) -> Any:
    """A float or a Number as the Decimal that it stands for. Anything else is left as it is."""
    return _UNROUNDED.create_decimal(repr(value)) if type(value) in (float, Number) else value


def _by_digits(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def method(number: Number, other: Any) -> Any:
        if type(other) not in NUMBERS or (type(other) is float and math.isnan(other)):
            return compare(float(number), other)
        return compare(exact(number), exact(other))

    return method


class Number(float):
    """A float that remembers how it was written. `str` gives that, and so `Decimal(str(number))` every digit."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        self = super().__new__(cls, text)
        self.text = text
        return self

    def __repr__(self) -> str:
        return self.text

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.text,)

    def __hash__(self) -> int:
        return hash(exact(self) if self.is_integer() else float(self))

    def __int__(self) -> int:
        return int(exact(self))

    def is_integer(self) -> bool:
        return bool((value := exact(self)) == value.to_integral_value())

    __eq__ = _by_digits(operator.eq)
    __ne__ = _by_digits(operator.ne)
    __lt__ = _by_digits(operator.lt)
    __le__ = _by_digits(operator.le)
    __gt__ = _by_digits(operator.gt)
    __ge__ = _by_digits(operator.ge)


NUMBERS = (int, float, Number)


def fraction(text: str) -> float:
    """Reads a JSON number that has a point or an exponent. Its size must suit a float, as most readers of JSON need."""
    value = float(text)
    if _spell(value) == text.encode():
        return value
    if math.isinf(value):
        raise ValueError("Number out of range")
    return Number(text)
