"""JSON as it travels: read and written within the limits, and shown as text."""

import codecs
from typing import Any

import msgspec

from hairspring import _limits

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder().decode


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"the data is nested more than {_limits.DEPTH} levels deep")


def parse(body: bytes) -> Any:
    """Decodes JSON from outside. Raises ValueError, or its subclass TooDeep."""
    try:
        value = decode(body.removeprefix(codecs.BOM_UTF8))
    except RecursionError:
        raise TooDeep from None
    check_depth(value, body)
    return value


def check_depth(value: Any, encoded: bytes) -> None:
    if encoded.count(b"{") + encoded.count(b"[") <= _limits.DEPTH:
        return
    level = [value]
    for _ in range(_limits.DEPTH + 1):
        containers = [item for item in level if type(item) in (dict, list)]
        if not containers:
            return
        level = [child for item in containers for child in (item.values() if type(item) is dict else item)]
    raise TooDeep


def encode_bounded(value: Any, what: str) -> bytes:
    """Encodes a value that is about to be stored. Raises ValueError if it is past a limit."""
    encoded = encode(value)
    if len(encoded) > _limits.VALUE_BYTES:
        raise ValueError(
            f"{what} would be {len(encoded):,} bytes; the limit is {_limits.in_words(_limits.VALUE_BYTES)}"
        )
    check_depth(value, encoded)
    return encoded


def as_text(value: Any) -> str:
    return value if type(value) is str else encode(value).decode()


def excerpt(text: str, length: int = 200) -> str:
    """Outside text, made fit for a message or a text column."""
    return (text if len(text) <= length else text[: length - 1] + "…").replace("\0", "\\0")
