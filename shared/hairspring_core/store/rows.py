"""The composite types that the SQL functions take, field for field."""

from typing import NamedTuple

from hairspring_core.runs.states import Ending, LiveStage

LEASE_SECONDS = 6.0
RENEW_SECONDS = 1.5


class NewEvent(NamedTuple):
    topic: str
    event_id: str
    webhook: str | None
    depth: int
    headers: bytes
    body: bytes
    trigger_id: int | None = None  # a poll's item is for that trigger alone; an empty topic marks the poll's end


class Move(NamedTuple):
    id: int
    fence: int
    stage: LiveStage | Ending
    reason: str | None = None
    due_at: float | None = None
    entries: bytes = b""


class Policy(NamedTuple):
    limited: bool
    rates: list[int | None] | None
    key_rates: list[int | None] | None
    rate_overflow: str
    total: int | None
    per_key: int | None
    overflow: str
    shared_as: str | None
    priority: int
    patience: float
    urgent_at: float | None
    buffer: float
    calendar: str | None
    guarded: bool
    failure_limit: int | None
    max_queue_time: float
