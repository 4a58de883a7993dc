"""Enrols what has begun to wait, and has PostgreSQL release or expire what is due."""

import time
from collections.abc import Callable

from prometheus_client import Counter

from hairspring_core.runtime.service import Service
from hairspring_core.values import limits
from hairspring_services.constraint_listener.constraints.enrolling import Enrolment

_BATCH, _BATCH_BYTES = 1000, 16 * limits.MIB
_SEEN_SECONDS = 5.0  # fn.late_triggers allows for this
_RELEASED = Counter("hairspring_runs_released", "Runs whose constraints came to hold.")
_GIVEN_UP = Counter("hairspring_runs_given_up", "Runs that were still waiting at their stop_checking.")

# A signal is taken in only after the runs that were made before it have been enrolled.
_OUTLOOK = """
    select (select max(id) from hairspring.sent_signals) as through,
           (select id from hairspring.live_runs
            where cohort between fn.no_cohort() and fn.no_cohort() order by cohort, id limit 1) as run,
           (select run_id from hairspring.count_waits where cohort = fn.no_cohort() order by cohort_at limit 1) as step"""
_RUNS = """
    select r.id, r.fence, r.trigger_id, r.key, r.firing, date_part('epoch', r.unmet_since) as fired_at, s.edition, s.spec,
           (select name from hairspring.triggers where id = r.trigger_id) as trigger,
           (select event from hairspring.bodies where id = r.body_id)
    from (select *, sum(weight) over (order by id) - weight as before from (
              select * from hairspring.live_runs where cohort between fn.no_cohort() and fn.no_cohort()
              order by cohort, id limit $1) oldest) r
    left join hairspring.constraint_sets s using (trigger_id)
    where r.before < $2"""
_STEPS = "select * from hairspring.count_waits where cohort = fn.no_cohort() order by cohort_at limit $1"


class Releaser:
    def __init__(self, service: Service, on_checks_due: Callable[[], None]) -> None:
        self._database, self._bus, self._on_checks_due = service.hot[0], service.bus, on_checks_due
        self._be_seen_at = 0.0

    async def work(self) -> float:
        [closures] = await self._database.fetch(_OUTLOOK)
        enrolment = Enrolment()
        for run in await self._database.fetch(_RUNS, _BATCH // 2, _BATCH_BYTES) if closures["run"] else ():
            enrolment.add_run(run)
        for wait in await self._database.fetch(_STEPS, _BATCH // 4) if closures["step"] else ():
            enrolment.add_step(wait)
        if enrolment.members:
            await self._database.execute("select fn.enrol($1, $2, $3)", *enrolment.arguments())

        query = "select * from fn.settle_constraints($1, $2)"
        [settled] = await self._database.fetch(query, closures["through"], _BATCH)
        if time.monotonic() >= self._be_seen_at:
            await self._database.execute("update hairspring.listener_heartbeat set settled_at = now()")
            self._be_seen_at = time.monotonic() + _SEEN_SECONDS
        if settled["passed"] or settled["answered"] or settled["expired"] or enrolment.has_failures:
            await self._bus.hint("runs")
        if settled["answered"]:
            await self._bus.hint("entries")
        if settled["has_checks"]:
            self._on_checks_due()
        _RELEASED.inc(settled["passed"])
        _GIVEN_UP.inc(settled["expired"])
        return 0.0 if enrolment.members else max(0.001, float(settled["next_in"]))
