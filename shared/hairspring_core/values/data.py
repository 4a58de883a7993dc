"""Data: reading it, comparing it and showing it.

Data is JSON, with two additions. A number is any of NUMBERS, and keeps its digits: test for one with
`type(value) in NUMBERS`, and calculate on `exact(value)`. Bytes are what `from_bytes` makes. Encode and decode
whatever may hold data with the functions here, and never with msgspec's own.
"""

from collections.abc import Hashable, Iterable
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

import msgspec

from hairspring._json import BYTES as BYTES
from hairspring._json import TooDeep as TooDeep
from hairspring._json import as_bytes as as_bytes
from hairspring._json import as_text as as_text
from hairspring._json import check_depth as check_depth
from hairspring._json import decode as decode
from hairspring._json import decoder as decoder
from hairspring._json import encode as encode
from hairspring._json import encode_bounded as encode_bounded
from hairspring._json import encode_lines as encode_lines
from hairspring._json import excerpt as excerpt
from hairspring._json import for_others as for_others
from hairspring._json import from_bytes as from_bytes
from hairspring._json import is_bytes as is_bytes
from hairspring._json import parse as parse
from hairspring._json import parse_as as parse_as
from hairspring._json import text_or_bytes as text_or_bytes
from hairspring._json import whole_characters as whole_characters
from hairspring._numbers import NUMBERS as NUMBERS
from hairspring._numbers import Number as Number
from hairspring._numbers import exact as exact
from hairspring._numbers import fraction as fraction

_TYPE_NAMES = {str: "text", bool: "true or false", list: "a list", dict: "a mapping"} | dict.fromkeys(
    NUMBERS, "a number"
)


def parse_or_text(body: bytes) -> Any:
    """An event's data. Nothing is refused: what is not usable JSON is text, and what is not UTF-8 is bytes."""
    try:
        return parse(body)
    except ValueError:
        return text_or_bytes(body)


def decode_as[T](encoded: bytes | str, kind: type[T]) -> T:
    """For JSON that Hairspring wrote."""
    return decoder(kind).decode(encoded)


def to_builtins(value: Any) -> Any:
    """A struct that may hold data, as data."""
    return decode(encode(value))


def from_decimal(value: Decimal) -> int | float:
    """With the same digits, and an int if none is after the point. Raises ValueError if it is too large."""
    if not value.is_finite() or value.adjusted() > 4000:
        raise ValueError("Number out of range")
    text = f"{value:f}" if value.adjusted() > -400 else f"{value:e}"
    return int(text) if text.lstrip("-").isdigit() else fraction(text)


def shortest(value: Any) -> Any:
    """A Number without its spelling: a float if that has the same value, as 19.9 for 19.90. Others are unchanged."""
    if type(value) is not Number:
        return value
    if value == float(value):
        return float(value)
    sign, digits, exponent = exact(value).as_tuple()
    kept = "".join(map(str, digits)).rstrip("0")
    return from_decimal(Decimal(f"{'-' * sign}{kept}e{int(exponent) + len(digits) - len(kept)}"))


def plainest(value: Any) -> Any:
    """One form for all the ways to write a number: 7 for 7.0 and 7.00, and 19.9 for 19.90."""
    return int(value) if isinstance(value, float) and value.is_integer() else shortest(value)


def _without_spelling(value: Number) -> msgspec.Raw:
    return msgspec.Raw(encode(shortest(value)))


_encode_sorted = msgspec.json.Encoder(enc_hook=_without_spelling, order="sorted").encode


def canonical(value: Any) -> bytes:
    """JSON to hash, the same however members are ordered and fractions spelled. Hashes of it are stored for good."""
    return for_others(_encode_sorted(value))


def identity(value: Any) -> Hashable:
    """Equal for two values exactly when JSON calls them equal: 1 is 1.0, and is neither "1" nor true."""
    kind = type(value)
    if kind is bool:
        return (bool, value)
    if kind is list:
        return (list, tuple(map(identity, value)))
    if kind is dict:
        return (dict, frozenset((name, identity(member)) for name, member in value.items()))
    scalar: Hashable = exact(value) if kind is float and abs(value) > 2**53 else value
    return scalar


def type_name(value: Any) -> str:
    return "bytes" if is_bytes(value) else _TYPE_NAMES.get(type(value), "null")


def suggest(name: str, known: Iterable[str]) -> str:
    """ "; did you mean …?", or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[close[0]]!r}?" if close else ""
