"""Requests from one service to another. Each can be repeated without harm."""

from typing import Any
from uuid import UUID

import msgspec

from hairspring_core.runs.states import Mode
from hairspring_core.timing.ticks import Advance


class FireRequest(msgspec.Struct, frozen=True):
    """Asks the active evaluator for a run. Requests with the same trigger, mode and id get the same run."""

    trigger: str
    id: str
    inputs: dict[str, Any]
    key: str | None
    data: Any
    mode: Mode
    awaited: bool = False
    # Of a child:
    parent: int | None = None
    depth: int = 0
    headers: dict[str, str] = {}


class FireReply(msgspec.Struct, frozen=True):
    """The run, or the HTTP status and the reason that there is none."""

    run_id: int | None = None
    status: int = 200
    refusal: str | None = None


class Tick(msgspec.Struct, array_like=True, gc=False):
    """A schedule's next state. It is refused unless the schedule is still at `step`."""

    trigger_id: int
    step: int
    advance: Advance
    error: str | None = None


class TickRequest(msgspec.Struct, frozen=True):
    """The clock's schedules that are due. It is never queued, so an outage makes missed firings and no pile of ticks."""

    ticks: list[Tick]


class TickReply(msgspec.Struct, frozen=True):
    accepted: int


class BackfillRequest(msgspec.Struct, frozen=True):
    """Asks for a run for each of these nominal times that has not had one."""

    trigger_id: int
    instants: list[float]


class BackfillReply(msgspec.Struct, frozen=True):
    instants: list[float]
    run_ids: list[int]


class RetryRequest(msgspec.Struct, frozen=True):
    """Asks that runs that have ended be taken up again. One request does so once for a run."""

    ids: list[int]
    request: UUID


class RetryReply(msgspec.Struct, frozen=True):
    """A run that is in neither was in no state to be retried."""

    done: list[int]
    refusals: dict[int, str]


# By the last part of the subject.
REQUESTS: dict[str, tuple[type, type]] = {
    "fire": (FireRequest, FireReply),
    "retry": (RetryRequest, RetryReply),
    "tick": (TickRequest, TickReply),
    "backfill": (BackfillRequest, BackfillReply),
}
