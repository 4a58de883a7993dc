"""Makes an event of whatever is in the stream. Nothing here refuses a message, so none can stall its neighbours."""

from asyncpg import Record

from hairspring.bus.reader import Message
from hairspring.gates.event import Event, is_credential
from hairspring.messages.subjects import INBOX_MARK
from hairspring.values import data

_MARK = f"\r\nNats-Msg-Id: {INBOX_MARK}".encode()


def inbox_reference(message: Message) -> tuple[int, str] | None:
    """The id and token of the inbox row that this message claims to be."""
    if message.headers is None or _MARK not in message.headers:
        return None
    parts = message.headers.partition(_MARK)[2].split(b".", 2)
    if len(parts) < 3 or not parts[0].isdigit() or len(parts[0]) > 18:
        return None
    return int(parts[0]), parts[1].decode(errors="replace")


def from_inbox(row: Record) -> Event:
    """Everything comes from the row: the message that announced it proves nothing."""
    return Event(
        row["event_id"],
        row["topic"],
        data.parse_or_text(row["body"]),
        row["accepted_at"],
        row["accepted_at"],
        data.decode(row["headers"]),
        row["webhook"],
        row["depth"],
    )


def from_nats(message: Message, topic: str) -> Event:
    headers = {}
    if message.headers:
        for line in message.headers.decode("utf-8", "backslashreplace").split("\r\n")[1:-2]:
            name, colon, value = line.partition(":")
            if colon and not is_credential(name):
                headers[name.strip().lower()] = value.strip()
    given = headers.get("ce-id") or headers.get("nats-msg-id")
    arrived_at = message.time / 1e9
    event_id = given or f"{message.sequence}-{message.time}"
    return Event(event_id, topic, data.parse_or_text(message.body), arrived_at, arrived_at, headers, unique=not given)
