"""Puts what has begun to wait into cohorts, and releases or expires what is due."""

from collections.abc import Collection, Sequence
from typing import NamedTuple
from uuid import UUID

from hairspring_core.store.database import Database


class Pending(NamedTuple):
    last_signal: int | None
    has_runs: bool
    has_steps: bool


class WaitingRun(NamedTuple):
    id: int
    fence: int
    trigger_id: int
    key: str | None
    firing: bytes
    fired_at: float
    edition: int | None  # with `spec`, of its trigger's constraints, if it still has any
    spec: str | None
    trigger: str
    event: bytes | None


class WaitingStep(NamedTuple):
    run_id: int
    attempt_id: str
    need: str


class CohortMember(NamedTuple):
    """A run, or with an attempt_id a step. A run with no cohort fails, for `reason`."""

    run_id: int
    fence: int | None = None
    attempt_id: str | None = None
    trigger_id: int | None = None
    edition: int | None = None
    cohort: UUID | None = None
    gives_up_at: float | None = None
    reason: str | None = None


class CohortCheck(NamedTuple):
    cohort: UUID
    ordinal: int
    check_id: UUID
    op: str
    value: str
    every: float
    label: str


class NewCheck(NamedTuple):
    id: UUID
    shape: UUID
    spec: str


class Settled(NamedTuple):
    passed: int
    answered: int
    expired: int
    next_in: float
    has_checks: bool


async def pending(database: Database) -> Pending:
    """One snapshot, so that a signal is taken in only after the runs that were made before it have their cohorts."""
    return await database.one(
        Pending,
        """select (select max(id) from hairspring.sent_signals) as last_signal,
                  (select id from hairspring.live_runs
                   where cohort between fn.no_cohort() and fn.no_cohort() order by cohort, id limit 1) is not null as has_runs,
                  (select run_id from hairspring.count_waits
                   where cohort = fn.no_cohort() order by cohort_at limit 1) is not null as has_steps""",
    )


async def runs_without_cohort(
    database: Database, most: int, max_bytes: int, skipped: Collection[int]
) -> list[WaitingRun]:
    """The oldest, but none of the `skipped` triggers."""
    return await database.rows(
        WaitingRun,
        """select r.id, r.fence, r.trigger_id, r.key, r.firing, date_part('epoch', r.unmet_since) as fired_at, s.edition, s.spec,
                  (select name from hairspring.triggers where id = r.trigger_id) as trigger,
                  (select event from hairspring.bodies where id = r.body_id)
           from (select *, sum(weight) over (order by id) - weight as before from (
                     select * from hairspring.live_runs
                     where cohort between fn.no_cohort() and fn.no_cohort() and trigger_id <> all($3)
                     order by cohort, id limit $1) oldest) r
           left join hairspring.constraint_sets s using (trigger_id)
           where r.before < $2""",
        *(most, max_bytes, skipped),
    )


async def steps_without_cohort(database: Database, most: int) -> list[WaitingStep]:
    query = "select run_id, attempt_id, need from hairspring.count_waits where cohort = fn.no_cohort() order by cohort_at limit $1"
    return await database.rows(WaitingStep, query, most)


async def constraint_specs(database: Database, trigger_ids: Collection[int]) -> dict[int, str]:
    query = "select trigger_id, spec from hairspring.constraint_sets where trigger_id = any($1)"
    return {row["trigger_id"]: row["spec"] for row in await database.fetch(query, trigger_ids)}


async def join_cohorts(
    database: Database, members: Sequence[CohortMember], needs: Sequence[CohortCheck], checks: Sequence[NewCheck]
) -> None:
    await database.execute("select fn.join_cohorts($1, $2, $3)", members, needs, checks)


async def settle_constraints(
    database: Database, last_signal: int | None, most: int, skipped: Collection[int]
) -> Settled:
    return await database.one(Settled, "select * from fn.settle_constraints($1, $2, $3)", last_signal, most, skipped)


async def record_heartbeat(database: Database) -> None:
    await database.execute("update hairspring.listener_heartbeat set settled_at = now()")
