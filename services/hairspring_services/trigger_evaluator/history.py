"""An inbox row as a message in the stream, and back.

The row is deleted once it is evaluated, so a later replay has only the message. What the row knew, such as the webhook
that verified it, therefore travels with it under a seal that only this installation can make.
"""

import hmac
from base64 import b64decode, b64encode
from urllib.parse import quote

from asyncpg import Record
from msgspec import Raw

from hairspring.bus.link import Link, Outgoing
from hairspring.bus.reader import Message
from hairspring.gates.event import Event
from hairspring.messages.subjects import INBOX_MARK
from hairspring.values import data
from hairspring_services.trigger_evaluator.decoding import assemble, headers_of

_MOST_HEADER_BYTES = 16 * 1024


def _seal(key: bytes, topic: str, origin: str, body: bytes) -> str:
    return hmac.digest(key, f"{topic}\0{origin}\0".encode() + body, "sha256").hex()


def _kept(headers: bytes) -> Raw | dict[str, str]:
    """Where they are too many, only those that a CloudEvent's identity and time come from."""
    if len(headers) <= _MOST_HEADER_BYTES:
        return Raw(headers)
    return {name: value for name, value in data.decode(headers).items() if name in ("ce-id", "ce-source", "ce-time")}


def announce(row: Record, subject: str, key: bytes, link: Link, largest: int) -> Outgoing:
    """The evaluator reads the row itself, so what is too large to send is missing only from the history."""
    headers = {
        "Nats-Msg-Id": f"{INBOX_MARK}{row['id']}.{row['token']}.{row['generation']}",
        "ce-id": quote(row["event_id"], safe="/:@"),
    }
    kept = _kept(row["headers"])
    origin = b64encode(data.encode([row["event_id"], row["accepted_at"], kept, row["webhook"], row["depth"]])).decode()
    sealed = {"Hairspring-Origin": origin, "Hairspring-Seal": _seal(key, row["topic"], origin, row["body"])}
    whole = Outgoing(subject, row["body"], headers | sealed)
    return whole if len(whole.body) <= largest and link.fits(whole) else Outgoing(subject, b"", headers)


def recall(message: Message, topic: str, key: bytes) -> Event | None:
    headers = headers_of(message)
    origin = headers.get("hairspring-origin", "")
    if not hmac.compare_digest(
        headers.get("hairspring-seal", "").encode(), _seal(key, topic, origin, message.body).encode()
    ):
        return None
    event_id, at, kept, webhook, depth = data.decode(b64decode(origin))
    return assemble(event_id, topic, message.body, at, kept, webhook, depth)
