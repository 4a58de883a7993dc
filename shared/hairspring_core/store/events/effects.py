"""The event that a step publishes."""

from typing import NamedTuple

from hairspring_core.runs.outcomes import Effect
from hairspring_core.store.events.inbox import NewEvent


class _Emission(NamedTuple):
    """fn.emission."""

    run_id: int
    event: NewEvent


def emit_event(run_id: int, event: NewEvent) -> Effect:
    return Effect("emit_events", _Emission(run_id, event), "inbox")
