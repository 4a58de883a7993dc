"""A step's wait for a count."""

from typing import NamedTuple

from hairspring_core.runs.constraints import Need
from hairspring_core.runs.outcomes import Effect
from hairspring_core.store.waits.effects import EndedWait
from hairspring_core.values.data import encode


class _NewCountWait(NamedTuple):
    """fn.new_count_wait."""

    run_id: int
    attempt_id: str
    need: str


def begin_count_wait(run_id: int, attempt_id: str, need: Need) -> Effect:
    return Effect("begin_count_waits", _NewCountWait(run_id, attempt_id, encode(need).decode()), "constraints")


def end_count_wait(run_id: int, attempt_id: str) -> Effect:
    return Effect("end_count_waits", EndedWait(run_id, attempt_id))
