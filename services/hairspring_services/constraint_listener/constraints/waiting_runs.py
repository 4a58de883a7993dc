"""Puts what has begun to wait into cohorts, and has PostgreSQL release or expire what is due."""

import time
from collections.abc import Callable

from prometheus_client import Counter

from hairspring_core.runtime.service import Service
from hairspring_core.store.constraints import releases
from hairspring_core.store.monitoring.incidents import raise_incident_once
from hairspring_core.values import limits
from hairspring_services.constraint_listener.constraints.cohorts import CohortBatch

_BATCH, _BATCH_BYTES = 1000, 16 * limits.MIB
_HEARTBEAT_SECONDS = 5.0  # fn.late_triggers allows for this
_RELEASED = Counter("hairspring_runs_released", "Runs whose constraints came to hold.")
_GIVEN_UP = Counter("hairspring_runs_given_up", "Runs that were still waiting at their stop_checking.")


class WaitingRuns:
    def __init__(self, service: Service, on_checks_due: Callable[[], None]) -> None:
        self._database, self._bus, self._on_checks_due = service.hot[0], service.bus, on_checks_due
        self._heartbeat_at = 0.0
        self._unreadable: dict[int, str | None] = {}  # specs by trigger; its runs and signals wait for another replica

    async def work(self) -> float:
        database = self._database
        if self._unreadable:
            specs = await releases.constraint_specs(database, list(self._unreadable))
            self._unreadable = dict(self._unreadable.items() & specs.items())
        pending = await releases.pending(database)
        batch, runs = CohortBatch(), []
        if pending.has_runs:
            runs = await releases.runs_without_cohort(database, _BATCH // 2, _BATCH_BYTES, list(self._unreadable))
        for run in runs:
            if run.trigger_id in self._unreadable:
                continue
            try:
                batch.add_run(run)
            except ValueError as error:
                detail = f"A constraint-listener cannot read constraints, and leaves their runs to a newer one: {error}"
                await raise_incident_once(database, "definition_unreadable", detail, run.trigger_id)
                self._unreadable[run.trigger_id] = run.spec
        for step in await releases.steps_without_cohort(database, _BATCH // 4) if pending.has_steps else ():
            batch.add_step(step)
        if batch.members:
            await releases.join_cohorts(database, batch.members, batch.needs, list(batch.checks.values()))

        settled = await releases.settle_constraints(database, pending.last_signal, _BATCH, list(self._unreadable))
        if time.monotonic() >= self._heartbeat_at:
            await releases.record_heartbeat(database)
            self._heartbeat_at = time.monotonic() + _HEARTBEAT_SECONDS
        if settled.passed or settled.answered or settled.expired or batch.has_failures:
            await self._bus.hint("runs")
        if settled.answered:
            await self._bus.hint("entries")
        if settled.has_checks:
            self._on_checks_due()
        _RELEASED.inc(settled.passed)
        _GIVEN_UP.inc(settled.expired)
        return 0.0 if runs or batch.members else max(0.001, settled.next_in)
