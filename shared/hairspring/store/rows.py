"""The composite types that the functions in migrations/ take, field for field."""

from typing import NamedTuple

from hairspring.runs.states import Ending, Phase

LEASE_SECONDS = 6.0
RENEW_SECONDS = 1.5


class NewEvent(NamedTuple):
    topic: str
    event_id: str
    webhook: str | None
    depth: int
    headers: bytes
    body: bytes


class Move(NamedTuple):
    id: int
    fence: int
    stage: Phase | Ending
    reason: str | None = None
    due_at: float | None = None
    entries: bytes = b""
