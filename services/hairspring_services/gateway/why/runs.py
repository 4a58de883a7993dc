"""What a run waits for and until when, or why it ended."""

from hairspring_core.messages.answers import RunAnswer, RunBrief, StepBrief
from hairspring_core.messages.api import RunView
from hairspring_core.runs.states import ENDINGS
from hairspring_core.store.database import Database
from hairspring_core.store.runs import explaining
from hairspring_core.store.runs.explaining import LiveRun
from hairspring_core.values import data
from hairspring_core.values.data import excerpt
from hairspring_services.gateway.views import reasons, runs
from hairspring_services.gateway.views.paging import instant
from hairspring_services.gateway.why import activity
from hairspring_services.gateway.why.event_effects import brief


def brief_of(run: RunView) -> RunBrief:
    return RunBrief(run.id, run.state, run.reason, run.event_id, run.created_at)


async def add_reasons(database: Database, briefs: list[RunBrief]) -> None:
    """What a live run waits for is not stored with it."""
    if live := {int(run.id): run for run in briefs if run.state not in ENDINGS}:
        for row in await explaining.live_runs(database, list(live)):
            live[row.id].reason = reasons.reason_of(row)


async def explain(database: Database, run_id: int) -> RunAnswer | None:
    run = await runs.one(database, run_id)
    if run is None:
        return None
    waiting, failed = (
        [StepBrief(step.id, step.kind, step.error) for step in run.steps or () if step.state == state]
        for state in ("waiting", "failed")
    )
    topic = run.event.get("topic") if run.event else None
    cause = await _cause(database, run)
    answer = RunAnswer(_summary(run), brief_of(run), run.trigger, cause, topic, None, None, None, [], failed, [])
    if not run.finished_at and (live := await explaining.live_runs(database, [run_id])):
        [row] = live
        answer.waiting_steps, answer.until, answer.ahead = waiting, _until(row, run), await _ahead(database, row)
        await add_reasons(database, answer.ahead)
        ends = [row.expires_at, row.gives_up_at]
        answer.expires_at = instant(min(filter(None, ends))) if any(ends) and not run.started_at else None
        stops_at = await explaining.first_deadline(database, run_id)
        answer.stops_at = instant(stops_at) if stops_at else None
    return answer


def _until(row: LiveRun, run: RunView) -> str | None:
    if due_at := min(filter(None, (row.due_at, row.times_out_at)), default=None):
        return instant(due_at)
    # Several limits can be shut at once, and the reason names the one that counts.
    times = (instant(at) for at in (row.key_opens_at, row.held_until, row.shared_opens_at) if at)
    return next((at for at in times if at in (run.reason or "")), None)


async def _ahead(database: Database, row: LiveRun) -> list[RunBrief]:
    if row.stage == "queued":
        return list(map(brief, await explaining.ahead_in_key(database, row)))
    if row.stage == "ready" and row.held_by == "concurrency":
        return list(map(brief, await explaining.ahead_in_lane(database, row)))
    return []


def _summary(run: RunView) -> str:
    steps = ", ".join(step.id for step in run.steps or () if step.state == "running")
    opening = {
        "pending": "It has not started",
        "running": f"It is running {steps}" if steps else "It is under way",
        "paused": "It is paused",
        "stopped": "It was stopped",
        "skipped": "It was skipped",
    }.get(run.state, f"It {run.state}")
    reason = (run.reason or "").rstrip(".")
    if reason.startswith(f"it was {run.state}"):
        return f"I{reason[1:]}."
    return f"{opening}: {reason}." if reason else f"{opening}."


async def _cause(database: Database, run: RunView) -> str:
    event = run.event or {}
    if run.scheduled_for and run.scheduled_for == run.event_id:  # one by hand has an id of its own
        return f"{'a backfill of ' if run.backfill else ''}its schedule, for {run.scheduled_for}"
    if event.get("topic"):
        others = f", the last of {len(run.events):,}" if run.events else ""
        return f"the event {excerpt(event['id'])!r} on {excerpt(event['topic'], 255)}{others}"
    # What fired a run is not stored, so it is told from the event that each source makes up.
    spec = data.decode(await explaining.trigger_spec(database, int(run.id)) or "{}")
    if spec.get("activity") and (cause := activity.cause(run, spec["activity"]["trigger"])):
        return cause
    if spec.get("queue") and event.get("data") == {"queue": spec["queue"]["name"]}:
        return f"the items waiting in the queue {spec['queue']['name']}"
    return "a test, by hand" if run.mode == "test" else "a firing by hand"
