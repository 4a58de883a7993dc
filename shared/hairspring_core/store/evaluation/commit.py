"""The evaluator's one write. The rows are the composite types of commit.sql, field for field."""

from typing import Literal, NamedTuple

from hairspring_core.runs.states import LiveStage
from hairspring_core.store.database import Database
from hairspring_core.store.evaluation.lease import EvaluatorPosition
from hairspring_core.store.evaluation.positions import StreamPosition
from hairspring_core.store.runs.stages import Move


class NewRun(NamedTuple):
    id: int
    trigger_id: int
    version_id: int
    stage: LiveStage
    due_at: float | None
    expires_at: float | None
    body_id: int | None
    weight: int
    key_hash: int | None
    guarded: bool
    is_test: bool
    key: str | None
    event_id: str
    firing: bytes
    stop_at: float | None
    stop_kills: bool


class NewBody(NamedTuple):
    id: int
    event: bytes


class Cancellation(NamedTuple):
    trigger_id: int
    key_hash: int
    key: str
    last_run_id: int
    reason: str


class NewSeenId(NamedTuple):
    fingerprint: bytes
    run_id: int
    expires_at: float
    replaces: bool


class NewDrop(NamedTuple):
    trigger_id: int
    event_id: str
    topic: str
    reason: str
    detail: str
    arrived_at: float


class NewState(NamedTuple):
    fingerprint: bytes
    trigger_id: int
    due_at: float | None
    state: bytes | None  # None for a window that has closed


class HeldEvent(NamedTuple):
    id: int
    trigger_id: int
    event: bytes


class ScheduleAdvance(NamedTuple):
    """fn.advance. The range is the one that later firings may still extend."""

    trigger_id: int
    version_id: int
    through: float
    restarted_at: float | None
    spent: int
    missed: int
    next_at: float | None
    range_first: int | None
    range_last: int | None
    range_gap: int | None
    error: str | None


class ClosedRange(NamedTuple):
    """fn.fired_range."""

    trigger_id: int
    first: int
    last: int
    gap: int


class NewArrival(NamedTuple):
    id: int
    trigger_id: int
    key_hash: int
    address: bytes
    stamp: bytes
    arrived_at: float
    check_at: float
    event: bytes


class ReplayCursors(NamedTuple):
    trigger_id: int
    cursors: str  # JSON


class SetAsideEvent(NamedTuple):
    """fn.set_aside_event."""

    revision: int
    arrived_at: float
    trigger_id: int
    is_polled: bool
    event: bytes | None  # None for the end of a poll


class Writes(NamedTuple):
    """Each field is passed as the argument of fn.commit_evaluation that has its name."""

    announced: list[int]  # inbox rows whose messages have been read
    runs: list[NewRun]
    bodies: list[NewBody]
    endings: list[Move]
    cancellations: list[Cancellation]
    seen: list[NewSeenId]
    drops: list[NewDrop]
    new_key_states: list[NewState]
    new_windows: list[NewState]
    held: list[HeldEvent]
    released: list[int]  # held events that no window needs any more
    advances: list[ScheduleAdvance]
    closed: list[ClosedRange]
    arrived: list[NewArrival]
    replayed: list[ReplayCursors]
    joined: list[int]  # triggers whose replay has reached live evaluation
    positions: list[StreamPosition]
    set_aside: list[SetAsideEvent]
    caught_up: list[int]  # rows of those, which have now been evaluated


type Verdict = Literal["committed", "stale", "fenced"]

_ARGUMENTS = ("lease_epoch", "known_revision", "from_sequence", "reached", *Writes._fields)
_COMMIT = f"select fn.commit_evaluation({', '.join(f'{name} => ${n}' for n, name in enumerate(_ARGUMENTS, 1))})"


async def commit_evaluation(
    database: Database, writes: Writes, *, epoch: int, revision: int, from_sequence: int, reached: EvaluatorPosition
) -> Verdict:
    verdict: Verdict = await database.fetchval(_COMMIT, epoch, revision, from_sequence, reached, *writes)
    return verdict
