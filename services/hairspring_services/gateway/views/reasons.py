"""Why a run waits. It is worked out from the run's lane when it is read, so that holding a million runs writes one row."""

import re

from hairspring_core.store.runs.reading import WaitFacts
from hairspring_services.gateway.views.paging import instant

_IN_ORDER = "an earlier run waits for its constraints, and a concurrency limit of 1 keeps them in order"
_HOLDS = {
    "calendar": "its calendar has no working day until {until}",
    "unreadable_calendar": "the workflow-runner cannot read its calendar",
    "maintenance": "a maintenance window, with its buffer, lasts until {until}",
    "evaluator": "an event that cancels it may be among those that the evaluator has not read yet",
    "concurrency": "its concurrency limit is reached",
    "order": _IN_ORDER,
    "rate": "its trigger's rate limit is reached until {until}",
}


def reason_of(row: WaitFacts) -> str | None:
    stage = row.stage
    if stage == "parked":
        return "it was paused by hand, before it started"
    if stage == "delayed" and row.due_at:
        return f"its delay lasts until {instant(row.due_at)}"
    if stage == "constrained":
        return _constrained(row)
    if row.shortfall:  # a step's; what it stored ends with its timeout, if it has one
        until = re.search(r", until [0-9T:.-]+Z$", row.reason or "")
        return f"waiting for {row.shortfall}{until[0] if until else ''}"
    if stage not in ("queued", "ready", "resumable"):
        return row.task_reason or row.reason
    if stage != "resumable" and (row.paused or row.paused_by_failures):
        return "its trigger is paused" + ("" if row.paused else ", after too many failed runs in a row")
    if not row.runners:
        return "no workflow-runner is running"
    if stage == "queued":
        if row.key_opens_at:
            return f"its key's rate limit is reached until {instant(row.key_opens_at)}"
        return f"an earlier run with its key is ahead of it, under its {'concurrency' if row.caps_keys else 'rate'} limit per key"
    if hold := _HOLDS.get(row.held_by or ""):
        return hold.format(until=row.held_until and instant(row.held_until))
    if stage == "ready" and row.shared_opens_at:
        return f"the shared rate limit is reached until {instant(row.shared_opens_at)}"
    if stage == "ready" and row.shared_cap_reached:
        return "the shared concurrency limit is reached"
    return "waiting for its turn on a runner"


def _constrained(row: WaitFacts) -> str:
    if row.unenrolled:
        return "waiting for the constraint-listener to look at its constraints"
    awaited = row.shortfall or "its turn at a signal, or for its counts to be confirmed"
    return f"waiting for {awaited}" + (f"; checking stops at {instant(row.gives_up_at)}" if row.gives_up_at else "")
