"""All that admission knows of a trigger."""

from typing import NamedTuple


class Policy(NamedTuple):
    """hairspring.policy."""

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
