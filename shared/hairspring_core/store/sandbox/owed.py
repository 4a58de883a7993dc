"""All that is owed, and when. A new kind of timer must be added here, or a sandbox would skip past it."""

from typing import NamedTuple

from hairspring_core.store.database import Database


class Owed(NamedTuple):
    duty: str  # the name of the loop that sees to it
    at: float  # minus infinity for what has no time, and is simply looked at after every change


class InHand(NamedTuple):
    unread: bool  # there are events to evaluate
    tasks: bool  # a worker has something to do
    running: int  # runs that the runner holds
    has_backlog: bool  # a queue has items to take
    watermark: float
    is_behind: bool  # something is due that waits for the watermark


# Of each timer's column, the earliest that has passed and the earliest to come: one that has passed may be held by a limit.
_TIMERS = [
    ("timers", "due_at from hairspring.live_runs"),
    ("timers", "expires_at from hairspring.live_runs"),
    ("timers", "due_at from hairspring.deadlines"),
    ("admit", "next_at from hairspring.lanes"),
    ("admit", "review_at from hairspring.lanes"),
    ("admit", "opens_at from hairspring.key_timers"),
    ("admit", "(fn.rate_allowance(0, rates, now())).opens_at from hairspring.installation where rates is not null"),
    ("schedules", "to_timestamp(next_at) from hairspring.schedules"),
    ("evaluate", "to_timestamp(due_at) from hairspring.windows"),
    ("evaluate", "to_timestamp(due_at) from hairspring.waits"),
    ("items", "due_at from hairspring.items"),
    ("urgent_tasks", "review_at from hairspring.tasks"),
    ("constraints", "gives_up_at from hairspring.live_runs"),
    (
        "constraints",
        "review_at from hairspring.cohorts where review_at < now() + interval '1 minute'",
    ),  # not the routine
    ("counts", "due_at from hairspring.checks"),
    ("messages", "due_at from hairspring.messages"),
    (
        "polls",
        "to_timestamp(due_at) from hairspring.polls join hairspring.triggers on id = trigger_id where name = any($1)",
    ),
]
_UNTIMED = [
    ("admit", "hairspring.stops where not sent"),
    ("admit", "hairspring.incoming_entries"),
    ("admit", "hairspring.lane_wakeups"),
    ("admit", "hairspring.key_wakeups"),
    ("tasks", "hairspring.tasks where killed"),
    ("constraints", "hairspring.live_runs where stage = 'constrained'"),
    ("constraints", "hairspring.count_waits"),
    ("constraints", "hairspring.sent_signals"),
    ("record_waits", "hairspring.record_waits"),
    ("messages", "hairspring.notices"),
]
_OWED = f"""
    create function skipped_time.owed(text[]) returns table (duty text, at float8)
    language plpgsql set plan_cache_mode = force_generic_plan as $$
    #variable_conflict use_column
    declare
        moment timestamptz := clock_timestamp();
    begin
        return query select duty, date_part('epoch', min(at)) from ({
    " union all ".join(
        [f"select '{duty}', {rows}" for duty, rows in _TIMERS]
        + [f"select '{duty}', '-infinity' where exists (select from {rows})" for duty, rows in _UNTIMED]
    )
}) owed (duty, at) where at < 'infinity' group by duty, at <= moment order by 2, 1;
    end $$"""


async def prepare_owed(database: Database) -> None:
    await database.execute(_OWED)


async def owed(database: Database, polls: list[str]) -> list[Owed]:
    """Earliest first. Of polls, only those of these triggers count."""
    return await database.rows(Owed, "select * from skipped_time.owed($1)", polls)


async def in_hand(database: Database) -> InHand:
    return await database.one(
        InHand,
        """select exists (select from hairspring.inbox where id > inbox_id) or exists (select from hairspring.activity)
                      or exists (select from hairspring.replays) as unread,
                  exists (select from hairspring.tasks where not killed) as tasks,
                  (select count(*) from hairspring.live_runs where stage = 'running') as running,
                  exists (select from hairspring.items where state = 'new') as has_backlog,
                  date_part('epoch', watermark) as watermark,
                  exists (select from hairspring.live_runs where guarded and due_at <= now() and due_at > watermark) as is_behind
           from hairspring.evaluator""",
    )
