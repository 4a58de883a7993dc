"""Reads what the installation holds."""

from collections import Counter

from chaos.drill.evidence import Run
from support.windows import seconds

# Enough of each run to tell whether work has resumed since $1.
RECENT = """
select r.id::text, t.name, r.stage::text, r.event_id, r.key, date_part('epoch', r.created_at),
       date_part('epoch', r.started_at), date_part('epoch', r.finished_at)
from (select * from fn.live_runs_shown
      union all select * from fn.finished_runs_shown where finished_at > to_timestamp($1)) r
join hairspring.triggers t on t.id = r.trigger_id"""

IS_AT_REST = """
select where not exists (select from hairspring.live_runs) and not exists (select from hairspring.inbox)
         and not exists (select from hairspring.windows) and not exists (select from hairspring.activity)
         and (select watermark from hairspring.evaluator) > to_timestamp($1)"""


def _run(shown):
    times = (shown[name] for name in ("created_at", "started_at", "finished_at", "scheduled_for"))
    steps = [step for step in shown["steps"] or () if step["kind"] != "code"]  # whose attempts are its stays on workers
    attempts = [(step["id"], attempt) for step in steps for attempt in step["attempts"]]
    successes = Counter(
        f"{step} {attempt['record'] or ''}".strip() for step, attempt in attempts if attempt["state"] == "succeeded"
    )
    failures = sum(attempt["state"] == "failed" for _, attempt in attempts)
    names = (shown[name] for name in ("id", "trigger", "state", "event_id", "key"))
    return Run(*names, *(time and seconds(time) for time in times), dict(successes), failures)


async def collect(user, seen):
    seen.runs = [_run(shown) async for shown in user.runs()]
    seen.missed = (await user.trigger("latest-firing"))["missed"]
    seen.incidents = [incident["kind"] async for incident in user.incidents()]
    seen.fulfilled = [row[0] for row in await user.cluster.sql("select record from hairspring.fulfilments")]
