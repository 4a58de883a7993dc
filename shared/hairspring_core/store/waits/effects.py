"""A step's wait for an event."""

from typing import NamedTuple

from hairspring_core.runs.outcomes import Effect


class NewWait(NamedTuple):
    """fn.new_wait."""

    run_id: int
    attempt_id: str
    step_id: str
    trigger_id: int
    address: bytes
    own_stamp: bytes | None
    since: float
    due_at: float | None
    earlier_steps: list[str]


class EndedWait(NamedTuple):
    """fn.ended_wait."""

    run_id: int
    attempt_id: str


class _TakenArrival(NamedTuple):
    """fn.taken_arrival."""

    arrival_id: int
    run_id: int
    step_id: str


def begin_wait(wait: NewWait) -> Effect:
    return Effect("begin_waits", wait, "waits")


def abandon_wait(run_id: int, attempt_id: str) -> Effect:
    return Effect("abandon_waits", EndedWait(run_id, attempt_id), "waits")


def take_arrival(run_id: int, step_id: str, arrival_id: int) -> Effect:
    return Effect("take_arrivals", _TakenArrival(arrival_id, run_id, step_id))
