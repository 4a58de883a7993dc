"""Makes an event of whatever is in the stream. Nothing here refuses a message, so none can stall its neighbours."""

from contextlib import suppress
from typing import Any

from hairspring_core import clock
from hairspring_core.bus.reader import Message
from hairspring_core.bus.stream import OWN
from hairspring_core.gates.event import Event
from hairspring_core.messages import cloudevents
from hairspring_core.messages.subjects import INBOX_MARK
from hairspring_core.store.events.inbox import InboxRow
from hairspring_core.values import bodies, data
from hairspring_core.values.headers import QUERY, is_credential

_MARK = f"\r\nNats-Msg-Id: {INBOX_MARK}".encode()


def topic_of(message: Message, events_prefix: str) -> str:
    """In a user's stream the whole subject is the topic."""
    subject = message.subject.decode("utf-8", "backslashreplace")
    return subject[len(events_prefix) + 1 :] if message.stream == OWN else subject


def announced_row(message: Message) -> int | None:
    """The id of the inbox row that this message says it stands for."""
    if message.headers is None or _MARK not in message.headers:
        return None
    number = message.headers.partition(_MARK)[2].partition(b".")[0]
    return int(number) if number.isdigit() and len(number) < 19 else None


def from_inbox(row: InboxRow) -> Event:
    """Everything comes from the row: the message that announces it proves nothing."""
    headers = data.decode(row.headers)
    event = assemble(row.event_id, row.topic, row.body, row.accepted_at, headers, row.webhook, row.depth)
    event.origin = f"{row.id}@{row.accepted_at}"
    return event


def assemble(
    event_id: str, topic: str, body: bytes, at: float, headers: dict[str, str], webhook: str | None, depth: int
) -> Event:
    """An event of known parts. A CloudEvent has its identity and time in its headers, and only this reads them."""
    query: Any = headers.pop(QUERY, None) if webhook else None
    event = Event(event_id, topic, data.parse_or_text(body), at, at, headers, webhook, depth, query=query)
    # No signature covers a delivery's ce-* headers, so they must not be able to make a replayed one look new.
    if "ce-source" in headers and webhook is None and headers.get("ce-id") == event_id:
        event.identity = f"{headers['ce-source']}\0{event_id}"
        with suppress(ValueError):
            event.time = cloudevents.time_of(headers, at)
    return event


def headers_of(message: Message) -> dict[str, str]:
    headers = {}
    if message.headers:
        for line in message.headers.decode("utf-8", "backslashreplace").split("\r\n")[1:-2]:
            name, colon, value = line.partition(":")
            if colon and not is_credential(name):
                headers[name.strip().lower()] = value.strip()
    return headers


def from_nats(message: Message, topic: str, arrived_at: float | None = None) -> Event:
    headers = headers_of(message)
    given = headers.get("ce-id") or headers.get("nats-msg-id")
    arrived_at = arrived_at or clock.from_nats(message.time)
    origin = f"{message.sequence}-{message.time}"
    event_id = given or origin
    body = message.body
    if content_type := headers.get("content-type"):
        with suppress(ValueError):
            body = bodies.as_stored(body, content_type)
    content = data.parse_or_text(body)
    event = Event(event_id, topic, content, arrived_at, arrived_at, headers, unique=not given)
    if "ce-source" in headers or (type(content) is dict and "specversion" in content):
        event = _as_cloudevent(event, topic, body) or event
    event.origin = origin
    return event


def _as_cloudevent(plain: Event, topic: str, body: bytes) -> Event | None:
    """The subject stays the topic, whatever the type, since it is what the server's permissions are about."""
    headers = plain.headers
    is_structured = headers.get("content-type", "").lower().startswith(cloudevents.STRUCTURED)
    if not is_structured and ("ce-specversion" in headers or "ce-source" in headers):  # whatever its body looks like
        if not (headers.get("ce-source") and headers.get("ce-id")):
            return None
        headers = cloudevents.unescaped(headers, "backslashreplace")
    else:
        try:
            headers, body = cloudevents.unwrap(plain.data, headers)
        except ValueError:
            return None
    return assemble(headers["ce-id"], topic, body or b"{}", plain.arrived_at, headers, None, 0)
