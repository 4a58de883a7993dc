"""Calculating with the digits that numbers were written with, so that 19.90 * 3 is 59.7."""

from collections.abc import Iterable
from contextlib import suppress
from decimal import Context, Inexact
from fractions import Fraction
from typing import Any

from hairspring_core.values import data

_MOST_DIGITS = 400
_EXACT = Context(prec=_MOST_DIGITS, traps=[Inexact])


def as_fraction(number: Any) -> Fraction:
    """Raises OverflowError for one that would take too long to work with."""
    if type(number) is data.Number and (
        len(number.text) > _MOST_DIGITS or abs(data.exact(number).adjusted()) > _MOST_DIGITS
    ):
        raise OverflowError("too many digits")
    return Fraction(data.exact(number))


def from_fraction(result: Fraction | int, operands: Iterable[Any]) -> float:
    """The nearest float. If an operand had more digits than a float has, the result keeps all of its own."""
    if any(operand != float(operand) for operand in operands):
        with suppress(Inexact):
            number: float = data.shortest(data.from_decimal(_EXACT.divide(result.numerator, result.denominator)))
            return number
    return float(result)
