"""JSON as it travels: read and written within the limits, and shown as text."""

import codecs
from itertools import accumulate
from typing import Any

import msgspec

from hairspring import _limits

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder().decode

_IN_AND_OUT = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # 1 and -1
_UNMARKED = bytes(set(range(256)) - set(b'[{]}"'))


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"the data is nested more than {_limits.DEPTH} levels deep")


def parse(body: bytes) -> Any:
    """Decodes JSON from outside. Raises ValueError, or its subclass TooDeep."""
    try:
        value = decode(body.removeprefix(codecs.BOM_UTF8))
    except RecursionError:
        raise TooDeep from None
    check_depth(body)
    return value


def parse_as[T](body: bytes, kind: type[T]) -> T:
    """For an envelope, whose Raw parts the caller checks one by one. Raises as `parse` does."""
    try:
        return msgspec.json.decode(body, type=kind)
    except RecursionError:
        raise TooDeep from None


def check_depth(encoded: bytes) -> None:
    """Counts brackets. A decoder cannot be left to refuse: it follows tens of thousands of levels, as its stack allows."""
    if encoded.count(b"{") + encoded.count(b"[") <= _limits.DEPTH:
        return
    marks = encoded.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_IN_AND_OUT, _UNMARKED)
    outside_text = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    if max(accumulate(memoryview(outside_text).cast("b")), default=0) > _limits.DEPTH:
        raise TooDeep


def encode_bounded(value: Any, what: str) -> bytes:
    """Encodes a value that is about to be stored. Raises ValueError if it is past a limit."""
    try:
        encoded = encode(value)
    except RecursionError:
        raise TooDeep from None
    if len(encoded) > _limits.VALUE_BYTES:
        raise ValueError(
            f"{what} would be {len(encoded):,} bytes; the limit is {_limits.in_words(_limits.VALUE_BYTES)}"
        )
    check_depth(encoded)
    return encoded


def as_text(value: Any) -> str:
    return value if type(value) is str else encode(value).decode()


def excerpt(text: str, length: int = 200) -> str:
    """Outside text, made fit for a message or a text column."""
    return (text if len(text) <= length else text[: length - 1] + "…").replace("\0", "\\0")
