"""A form's fields as a mapping, with a list for a name that is repeated."""

from collections import defaultdict
from collections.abc import Iterable
from email import policy
from email.message import EmailMessage
from email.parser import BytesParser
from typing import Any
from urllib.parse import parse_qsl

from hairspring_core.values import bodies, data
from hairspring_services.gateway.web import Refusal

_MOST_FIELDS = 10_000
_TOO_MANY = f"A form holds up to {_MOST_FIELDS:,} fields."


def grouped(fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    by_name = defaultdict[str, list[Any]](list)
    for name, value in fields:
        by_name[name].append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in by_name.items()}


def url_encoded(body: bytes, content_type: str) -> dict[str, Any]:
    try:
        pairs = parse_qsl(body, keep_blank_values=True, max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise Refusal(413, _TOO_MANY) from None
    return grouped((data.as_text(_text(name, content_type)), _text(value, content_type)) for name, value in pairs)


def multipart(body: bytes, content_type: str) -> dict[str, Any]:
    """A file is a mapping of its `filename`, `content_type` and `content`, which is bytes."""
    if body.count(b"\n--") > 10 * _MOST_FIELDS:
        raise Refusal(413, _TOO_MANY)
    head = f"Content-Type: {content_type}\r\n\r\n".encode(errors="surrogateescape")
    try:
        message = BytesParser(policy=policy.HTTP).parsebytes(head + body)
    except RecursionError:
        raise Refusal(400, "The multipart form is nested too deeply.") from None
    if message.defects or not message.is_multipart():
        raise Refusal(400, "The multipart form is cut short, or its boundary is not the one in its Content-Type.")
    if len(parts := list(message.iter_parts())) > _MOST_FIELDS:
        raise Refusal(413, _TOO_MANY)
    return grouped(map(_field, parts))  # type: ignore[arg-type]


def _field(part: EmailMessage) -> tuple[str, Any]:
    disposition, content = part.get("Content-Disposition"), part.get_payload(decode=True)
    name = disposition.params.get("name", "") if disposition else ""
    content = content if isinstance(content, bytes) else part.as_bytes()
    if (filename := part.get_filename()) is None:
        return name, _text(content, str(part.get("Content-Type", "")))
    return name, {"filename": filename, "content_type": part.get_content_type(), "content": data.from_bytes(content)}


def _text(content: bytes, content_type: str) -> Any:
    return data.text_or_bytes(bodies.in_utf8(content, content_type))
