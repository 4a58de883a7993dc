"""CloudEvents. Whatever mode one comes in, it is kept in the binary one: its data, and a ce-* header per attribute."""

import re
from base64 import b64decode
from typing import Any
from urllib.parse import unquote

from hairspring_core.values import bodies, data
from hairspring_core.values.headers import safe_headers
from hairspring_core.values.times import parse_instant

STRUCTURED = "application/cloudevents+json"
BATCH = "application/cloudevents-batch+json"
REQUIRED = ("specversion", "id", "source", "type")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"')
_LAST_TIME = parse_instant("9000-01-01")  # so that a delay and a ttl can be added without leaving the calendar


def unescaped(headers: dict[str, str], errors: str) -> dict[str, str]:
    """Binary mode percent-encodes its attributes. `errors` is for those that do not decode to UTF-8."""
    return {
        name: unquote(_unquoted(value), errors=errors) if name.startswith("ce-") else value
        for name, value in headers.items()
    }


def _unquoted(value: str) -> str:
    """A sender that follows version 1.0.1 of the HTTP binding may put a value in double quotes."""
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if _QUOTED.fullmatch(value) else value


def unwrap(envelope: Any, headers: dict[str, str]) -> tuple[dict[str, str], bytes]:
    """The headers and data of a structured event that came with these headers. Raises ValueError if it is none."""
    if type(envelope) is not dict:
        raise ValueError(f"it must be a mapping, and is {data.type_name(envelope)}")
    for name in REQUIRED:
        if type(envelope.get(name)) is not str or not envelope[name]:
            raise ValueError(f"it needs {name!r}, as text")
    attributes = safe_headers(
        (f"ce-{name}", data.as_text(value))
        for name, value in envelope.items()
        if value is not None and name not in ("data", "data_base64")
    )
    return {name: value for name, value in headers.items() if not name.startswith("ce-")} | attributes, _data(envelope)


def _data(envelope: dict[str, Any]) -> bytes:
    if (encoded := envelope.get("data_base64")) is None:
        return data.encode(envelope.get("data", {}))
    if envelope.get("data") is not None:
        raise ValueError("it has both 'data' and 'data_base64'")
    try:
        content = b64decode(encoded, validate=True)
    except TypeError, ValueError:
        raise ValueError("its 'data_base64' is not base64") from None
    return bodies.as_stored(content, data.as_text(envelope.get("datacontenttype")))


def time_of(headers: dict[str, str], default: float) -> float:
    """Raises ValueError if there is a time and it cannot be used."""
    if "ce-time" not in headers:
        return default
    if (time := parse_instant(headers["ce-time"])) >= _LAST_TIME:
        raise ValueError("its 'time' must be before the year 9000")
    return time
