"""A body and its Content-Type as data, by one rule for events, deliveries and replies."""

import codecs
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from hairspring_core.values import data

_CHARSET = re.compile(r""";\s*charset\s*=\s*"?([\w.:-]{1,40})""", re.I)
_NO_CHARSETS = ("utf-8", "punycode", "idna", "unicode-escape", "raw-unicode-escape")  # as codecs names them
_BINARY = re.compile(
    r"(image|audio|video|font)/(?!svg)|application/(pdf|zip|gzip|x-protobuf|protobuf|avro|msgpack|cbor)$"
)
_LINES = (
    "application/x-ndjson",
    "application/ndjson",
    "application/jsonl",
    "application/x-jsonlines",
    "application/jsonlines",
)
_OPENING = re.compile(rb"(\xef\xbb\xbf)?\s*[{[]")


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def charset_of(content_type: str) -> str | None:
    """Unless it is UTF-8, or not one at all."""
    with suppress(LookupError):
        if (found := _CHARSET.search(content_type)) and (name := codecs.lookup(found[1]).name) not in _NO_CHARSETS:
            return name
    return None


def in_utf8(body: bytes, content_type: str) -> bytes:
    """Left as it is if it does not suit the charset that it declares."""
    if (charset := charset_of(content_type)) is None:
        return body
    if _OPENING.match(body):  # JSON is UTF-8 whatever is declared, and servers often declare their default
        with suppress(ValueError):
            data.parse(body)
            return body
    try:
        return body.decode(charset).encode()
    except UnicodeError, LookupError:
        return body


@lru_cache(maxsize=64)
def _is_plain(content_type: str) -> bool:
    return not (_BINARY.match(media := media_type(content_type)) or media in _LINES or charset_of(content_type))


def as_stored(body: bytes, content_type: str) -> bytes:
    """What `data.parse_or_text` reads rightly with no Content-Type. Raises ValueError for broken JSON Lines."""
    if _is_plain(content_type):
        return body
    if _BINARY.match(media := media_type(content_type)):
        return data.encode(data.from_bytes(body))
    body = in_utf8(body, content_type)
    return data.encode(_lines(body)) if media in _LINES else body


def _lines(body: bytes) -> list[Any]:
    values = []
    for number, line in enumerate(body.split(b"\n"), 1):
        try:
            values += [data.parse(line)] if line.strip() else []
        except ValueError as error:
            raise ValueError(f"line {number} is not JSON ({error})") from None
    return values


def reply_data(body: bytes, content_type: str) -> Any:
    """Unlike an event's, a reply's text is never a number or true unless it is called JSON."""
    try:
        body = as_stored(body, content_type) if body else body
        if "json" in content_type or _OPENING.match(body):
            return data.parse(body)
    except ValueError:
        pass
    return data.text_or_bytes(body)
