"""Makes an event of whatever is in the stream. Nothing here refuses a message, so none can stall its neighbours."""

from asyncpg import Record

from hairspring.bus.reader import Message
from hairspring.gates.event import Event, is_credential
from hairspring.messages.subjects import INBOX_MARK
from hairspring.values import data

_MARK = f"\r\nNats-Msg-Id: {INBOX_MARK}".encode()


def announced_row(message: Message) -> int | None:
    """The id of the inbox row that this message says it stands for."""
    if message.headers is None or _MARK not in message.headers:
        return None
    number = message.headers.partition(_MARK)[2].partition(b".")[0]
    return int(number) if number.isdigit() and len(number) < 19 else None


def topic_of(message: Message, prefix: str) -> str:
    return message.subject.decode("utf-8", "backslashreplace")[len(prefix) + 1 :]


def from_inbox(row: Record) -> Event:
    """Everything comes from the row: the message that announces it proves nothing."""
    content, at = data.parse_or_text(row["body"]), row["accepted_at"]
    return Event(
        row["event_id"], row["topic"], content, at, at, data.decode(row["headers"]), row["webhook"], row["depth"]
    )


def headers_of(message: Message) -> dict[str, str]:
    headers = {}
    if message.headers:
        for line in message.headers.decode("utf-8", "backslashreplace").split("\r\n")[1:-2]:
            name, colon, value = line.partition(":")
            if colon and not is_credential(name):
                headers[name.strip().lower()] = value.strip()
    return headers


def from_nats(message: Message, topic: str) -> Event:
    headers = headers_of(message)
    given = headers.get("ce-id") or headers.get("nats-msg-id")
    arrived_at = message.time / 1e9
    event_id = given or f"{message.sequence}-{message.time}"
    return Event(event_id, topic, data.parse_or_text(message.body), arrived_at, arrived_at, headers, unique=not given)
