"""JSON data: reading it, comparing it and showing it."""

import codecs
from collections.abc import Hashable, Iterable
from difflib import get_close_matches
from typing import Any

import msgspec

from hairspring_core.values import limits

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder().decode


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"the data is nested more than {limits.DEPTH} levels deep")


def parse(body: bytes) -> Any:
    """Decodes JSON from outside. Raises ValueError, or its subclass TooDeep."""
    try:
        value = decode(body.removeprefix(codecs.BOM_UTF8))
    except RecursionError:
        raise TooDeep from None
    check_depth(value, body)
    return value


def parse_or_text(body: bytes) -> Any:
    """An event's data. Nothing is refused: what is not usable JSON is text, with bytes outside UTF-8 as \\xNN."""
    try:
        return parse(body)
    except ValueError:
        return body.decode("utf-8-sig", "backslashreplace")


def check_depth(value: Any, encoded: bytes) -> None:
    if encoded.count(b"{") + encoded.count(b"[") <= limits.DEPTH:
        return
    level = [value]
    for _ in range(limits.DEPTH + 1):
        containers = [item for item in level if type(item) in (dict, list)]
        if not containers:
            return
        level = [child for item in containers for child in (item.values() if type(item) is dict else item)]
    raise TooDeep


def encode_bounded(value: Any, what: str) -> bytes:
    """Encodes a value that is about to be stored. Raises ValueError if it is past a limit."""
    encoded = encode(value)
    if len(encoded) > limits.VALUE_BYTES:
        raise ValueError(f"{what} would be {len(encoded):,} bytes; the limit is {limits.in_words(limits.VALUE_BYTES)}")
    check_depth(value, encoded)
    return encoded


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


def as_text(value: Any) -> str:
    return value if type(value) is str else encode(value).decode()


def type_name(value: Any) -> str:
    names = {str: "text", bool: "true or false", int: "a number", float: "a number", list: "a list", dict: "a mapping"}
    return names.get(type(value), "null")


def excerpt(text: str, length: int = 200) -> str:
    """Outside text, made fit for a message or a text column."""
    return (text if len(text) <= length else text[: length - 1] + "…").replace("\0", "\\0")


def suggest(name: str, known: Iterable[str]) -> str:
    """ "; did you mean …?", or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[close[0]]!r}?" if close else ""
