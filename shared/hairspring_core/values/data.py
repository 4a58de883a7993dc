"""JSON data: reading it, comparing it and showing it."""

from collections.abc import Hashable, Iterable
from difflib import get_close_matches
from typing import Any

from hairspring._json import TooDeep as TooDeep
from hairspring._json import as_text as as_text
from hairspring._json import check_depth as check_depth
from hairspring._json import decode as decode
from hairspring._json import encode as encode
from hairspring._json import encode_bounded as encode_bounded
from hairspring._json import excerpt as excerpt
from hairspring._json import parse as parse
from hairspring._json import parse_as as parse_as


def parse_or_text(body: bytes) -> Any:
    """An event's data. Nothing is refused: what is not usable JSON is text, with bytes outside UTF-8 as \\xNN."""
    try:
        return parse(body)
    except ValueError:
        return body.decode("utf-8-sig", "backslashreplace")


def identity(value: Any) -> Hashable:
    """Equal for two values exactly when JSON calls them equal: 1 is 1.0, and is neither "1" nor true."""
    kind = type(value)
    if kind is bool:
        return (bool, value)
    if kind is list:
        return (list, tuple(map(identity, value)))
    if kind is dict:
        return (dict, frozenset((name, identity(member)) for name, member in value.items()))
    scalar: Hashable = value
    return scalar


def type_name(value: Any) -> str:
    names = {str: "text", bool: "true or false", int: "a number", float: "a number", list: "a list", dict: "a mapping"}
    return names.get(type(value), "null")


def suggest(name: str, known: Iterable[str]) -> str:
    """ "; did you mean …?", or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[close[0]]!r}?" if close else ""
