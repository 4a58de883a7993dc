"""JSON as it travels: read and written within the limits, and shown as text.

Nothing here changes a number's digits (see _numbers). Bytes are a mapping of one member, named BYTES, in memory as in
JSON, so whatever carries JSON carries them.
"""

import codecs
import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import msgspec

from hairspring import _limits
from hairspring._numbers import Number, fraction

BYTES = "hairspring:bytes"

_BYTES_NAME = BYTES.encode()
_BASE64 = re.compile(r"[A-Za-z0-9+/]*+={0,2}")
_ENCODED_BYTES = re.compile(rf'\{{"{BYTES}":("{_BASE64.pattern}")\}}'.encode())
# An escaped backslash and a whole pair are matched only to be stepped over.
_SURROGATE = re.compile(rb"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})")
_IN_AND_OUT = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # 1 and -1
_UNMARKED = bytes(set(range(256)) - set(b'[{]}"'))


def _spelled(value: Any) -> msgspec.Raw:
    if isinstance(value, Number):
        return msgspec.Raw(value.text)
    raise TypeError(f"Encoding objects of type {type(value).__name__} is unsupported")


_encoder = msgspec.json.Encoder(enc_hook=_spelled, decimal_format="number")
encode, encode_lines = _encoder.encode, _encoder.encode_lines


_decoders: dict[object, Any] = {}


def decoder[T](kind: type[T]) -> msgspec.json.Decoder[T]:
    """For JSON that Hairspring wrote. Numbers keep their digits in the parts that `kind` leaves as Any."""
    if kind not in _decoders:
        _decoders[kind] = msgspec.json.Decoder(kind, float_hook=fraction)
    found: msgspec.json.Decoder[T] = _decoders[kind]
    return found


decode = msgspec.json.Decoder(float_hook=fraction).decode


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"the data is nested more than {_limits.DEPTH} levels deep")


def whole_characters(body: bytes) -> bytes:
    """JSON with U+FFFD for each escape that names half of a surrogate pair, as text cut inside an emoji has."""
    return _SURROGATE.sub(lambda found: rb"\ufffd" if found[1] else found[0], body)


def _read[T](body: bytes, read: Callable[[bytes], T]) -> T:
    try:
        return read(body)
    except RecursionError:
        raise TooDeep from None
    except msgspec.DecodeError:
        if (whole := whole_characters(body)) == body:
            raise
    return _read(whole, read)


def parse(body: bytes) -> Any:
    """Decodes JSON from outside. Raises ValueError, or its subclass TooDeep."""
    value = _read(body.removeprefix(codecs.BOM_UTF8), decode)
    check_depth(body)
    return value


def parse_as[T](body: bytes, kind: type[T]) -> T:
    """For an envelope, whose Raw parts the caller checks one by one. Raises as `parse` does."""
    return _read(body, decoder(kind).decode)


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


def from_bytes(content: bytes) -> dict[str, str]:
    return {BYTES: b64encode(content).decode()}


def is_bytes(value: Any) -> bool:
    if type(value) is not dict or len(value) != 1 or type(text := value.get(BYTES)) is not str:
        return False
    return len(text) % 4 == 0 and _BASE64.fullmatch(text) is not None


def as_bytes(value: Any) -> bytes:
    """For a target that takes bytes: bytes as they are, and anything else as its text in UTF-8."""
    return b64decode(value[BYTES]) if is_bytes(value) else as_text(value).encode()


def text_or_bytes(body: bytes) -> Any:
    try:
        return body.removeprefix(codecs.BOM_UTF8).decode()
    except UnicodeDecodeError:
        return from_bytes(body)


def for_others(encoded: bytes) -> bytes:
    """What `encode` gave, for a reader that does not know BYTES: bytes are Base64 text, as is usual in JSON."""
    return _ENCODED_BYTES.sub(rb"\1", encoded) if _BYTES_NAME in encoded else encoded


def as_text(value: Any) -> str:
    if type(value) is str:
        return value
    return value[BYTES] if is_bytes(value) else for_others(encode(value)).decode()


def excerpt(text: str, length: int = 200) -> str:
    """Outside text, made fit for a message or a text column."""
    return (text if len(text) <= length else text[: length - 1] + "…").replace("\0", "\\0")
