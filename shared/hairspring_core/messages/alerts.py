"""Messages to contacts, as webhooks and the API show them."""

from typing import Any, Literal

from msgspec import Struct

from hairspring_core.runs.states import Mode

MessageState = Literal["collecting", "pending", "sending", "sent", "failed"]


class Occurrence(Struct):
    """One thing that happened."""

    at: str
    trigger: str | None = None
    run_id: str | None = None
    key: str | None = None
    step: str | None = None
    detail: str = ""
    counts: Any = None


class Message(Struct):
    """An alert, a digest of them, or a notify step's message. `items` has the first few of `count` occurrences."""

    delivery_id: str
    alert: str | None
    event: str
    mode: Mode
    subject: str
    heading: str
    text: str
    count: int
    triggers: dict[str, int]
    items: list[Occurrence]


class AlertView(Message):
    """A message, and how its delivery to one contact stands."""

    id: str
    contact: str
    state: MessageState
    attempts: int
    error: str | None
    created_at: str
    next_attempt_at: str | None
    settled_at: str | None


class Resend(Struct, forbid_unknown_fields=True):
    """Which failed messages to send again: one contact's, or else all."""

    contact: str | None = None


class Resent(Struct):
    count: int
