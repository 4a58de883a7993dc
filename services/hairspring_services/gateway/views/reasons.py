"""Why a run waits. It is worked out from the run's lane when it is read, so that holding a million runs writes one row."""

import re

from asyncpg import Record

from hairspring_services.gateway.views.paging import instant

_IN_ORDER = "an earlier run waits for its constraints, and a concurrency limit of 1 keeps them in order"
_HOLDS = {
    "calendar": "its calendar has no working day until {until}",
    "maintenance": "a maintenance window, with its buffer, lasts until {until}",
    "evaluator": "an event that cancels it may be among those that the evaluator has not read yet",
    "concurrency": "its concurrency limit is reached",
    "order": _IN_ORDER,
    "rate": "its trigger's rate limit is reached until {until}",
}

# For runs `r` of triggers `t`.
JOINS = """
    left join hairspring.lanes lane on lane.trigger_id = r.trigger_id
         and lane.stage = case r.stage when 'queued' then 'ready' else r.stage end
    left join hairspring.key_timers timer on r.stage = 'queued' and timer.key_hash = r.key_hash and timer.trigger_id = r.trigger_id"""
COLUMNS = """
    t.paused, lane.held_by, nullif(lane.next_at, 'infinity') as held_until, timer.opens_at as key_opens_at,
    exists (select from hairspring.failure_counts f where f.trigger_id = t.id and f.paused) as paused_by_failures,
    case when r.stage = 'sleeping' then fn.task_reason(r.id) end as task_reason,
    r.cohort = fn.no_cohort() as unenrolled, r.gives_up_at,
    case when r.stage = 'constrained' then fn.shortfall(r.cohort, r.trigger_id)
         when r.stage = 'sleeping' then (
             select fn.shortfall(cohort, null) from hairspring.count_waits where run_id = r.id limit 1) end as shortfall,
    (t.policy).per_key is not null as caps_keys,
    (select (fn.rate_allowance(0, rates, now())).opens_at from hairspring.installation) as shared_opens_at,
    (select fn.count_started(null, concurrency) >= concurrency from hairspring.installation
     where concurrency is not null) as shared_cap_reached,
    (select count(*) from hairspring.runners where expires_at > now()) as runners"""


def reason_of(row: Record) -> str | None:
    stage = row["stage"]
    if stage == "parked":
        return "it was paused by hand, before it started"
    if stage == "delayed":
        return f"its delay lasts until {instant(row['due_at'])}"
    if stage == "constrained":
        return _constrained(row)
    if row["shortfall"]:  # a step's; what it stored ends with its timeout, if it has one
        until = re.search(r", until [0-9T:.-]+Z$", row["reason"] or "")
        return f"waiting for {row['shortfall']}{until[0] if until else ''}"
    if stage not in ("queued", "ready", "resumable"):
        stored: str | None = row["task_reason"] or row["reason"]
        return stored
    if stage != "resumable" and (row["paused"] or row["paused_by_failures"]):
        return "its trigger is paused" + ("" if row["paused"] else ", after too many failed runs in a row")
    if not row["runners"]:
        return "no workflow-runner is running"
    if stage == "queued":
        if row["key_opens_at"]:
            return f"its key's rate limit is reached until {instant(row['key_opens_at'])}"
        return f"an earlier run with its key is ahead of it, under its {'concurrency' if row['caps_keys'] else 'rate'} limit per key"
    if hold := _HOLDS.get(row["held_by"]):
        return hold.format(until=row["held_until"] and instant(row["held_until"]))
    if stage == "ready" and row["shared_opens_at"]:
        return f"the shared rate limit is reached until {instant(row['shared_opens_at'])}"
    if stage == "ready" and row["shared_cap_reached"]:
        return "the shared concurrency limit is reached"
    return "waiting for its turn on a runner"


def _constrained(row: Record) -> str:
    if row["unenrolled"]:
        return "waiting for the constraint-listener to look at its constraints"
    awaited = row["shortfall"] or "its turn at a signal, or for its counts to be confirmed"
    return f"waiting for {awaited}" + (
        f"; checking stops at {instant(row['gives_up_at'])}" if row["gives_up_at"] else ""
    )
