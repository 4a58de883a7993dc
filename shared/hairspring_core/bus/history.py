"""An inbox row as a message in the stream, and back.

The row is deleted once it is evaluated, so a later replay has only the message. What the row knew, such as the webhook
that verified it, therefore travels with it under a seal that only this installation can make.
"""

import hmac
from base64 import b64decode, b64encode
from hashlib import blake2b
from typing import NamedTuple
from urllib.parse import quote

from msgspec import Raw

from hairspring_core.bus.decoding import announced_row, assemble, from_nats, headers_of
from hairspring_core.bus.link import Link, Outgoing
from hairspring_core.bus.reader import Message
from hairspring_core.bus.stream import OWN
from hairspring_core.gates.event import Event
from hairspring_core.messages.subjects import INBOX_MARK
from hairspring_core.store.events.inbox import UnsentRow
from hairspring_core.values import data
from hairspring_core.values.headers import QUERY

_MOST_HEADER_BYTES = 16 * 1024


def _seal(key: bytes, topic: str, origin: str, body: bytes) -> str:
    return blake2b(f"{topic}\0{origin}\0".encode() + body, key=key, digest_size=32).hexdigest()


def _kept(headers: bytes) -> Raw | dict[str, str]:
    """Where they are too many, only those that a CloudEvent's identity and time come from."""
    if len(headers) <= _MOST_HEADER_BYTES:
        return Raw(headers)
    return {
        name: value for name, value in data.decode(headers).items() if name in ("ce-id", "ce-source", "ce-time", QUERY)
    }


class Retained(NamedTuple):
    event: Event
    size: int
    inbox_id: int = 0  # this and the revision are known for one that came through the inbox
    revision: int | None = None
    trigger_id: int | None = None  # a poll's item is for that trigger alone
    is_whole: bool = True  # if not, its data was not kept


def announce(row: UnsentRow, subject: str, key: bytes, link: Link, largest: int) -> Outgoing:
    """The evaluator reads the row itself, so a body that is too large to send is missing only from the history."""
    headers = {
        "Nats-Msg-Id": f"{INBOX_MARK}{row.id}.{row.token}.{row.generation}",
        "ce-id": quote(row.event_id, safe="/:@"),
    }
    if not row.topic:  # the end of a poll
        return Outgoing(subject, b"", headers)

    def sealed(body: bytes, kept: Raw | dict[str, str], left_out: int | None) -> Outgoing:
        facts = [row.event_id, row.accepted_at, kept, row.webhook, row.depth]
        origin = b64encode(data.encode([*facts, row.revision, row.trigger_id, left_out])).decode()
        seal = _seal(key, row.topic, origin, body)
        return Outgoing(subject, body, headers | {"Hairspring-Origin": origin, "Hairspring-Seal": seal})

    if len(row.body) <= largest and link.fits(whole := sealed(row.body, _kept(row.headers), None)):
        return whole
    return stub if link.fits(stub := sealed(b"", {}, len(row.body))) else Outgoing(subject, b"", headers)


def retained(message: Message, topic: str, key: bytes) -> Retained | None:
    """None if it only poses as an inbox row, or marks the end of a poll."""
    if message.stream != OWN or (inbox_id := announced_row(message)) is None:
        return Retained(from_nats(message, topic), len(message.body))
    headers = headers_of(message)
    origin = headers.get("hairspring-origin", "")
    if not hmac.compare_digest(
        headers.get("hairspring-seal", "").encode(), _seal(key, topic, origin, message.body).encode()
    ):
        return None
    event_id, at, kept, webhook, depth, revision, trigger_id, left_out = data.decode(b64decode(origin))
    event = assemble(event_id, topic, message.body, at, kept, webhook, depth)
    return Retained(event, left_out or len(message.body), inbox_id, revision, trigger_id, left_out is None)


def recall(message: Message, topic: str, key: bytes) -> Event | None:
    """The event, if it can be evaluated again."""
    found = retained(message, topic, key)
    return found.event if found and found.is_whole else None
