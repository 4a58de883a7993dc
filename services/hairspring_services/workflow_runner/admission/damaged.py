"""Runs that the engine cannot carry on. After a few tries one is held, rather than claimed again without end."""

import random
from collections import OrderedDict
from uuid import UUID

import structlog
from msgspec import ValidationError

from hairspring_core import clock
from hairspring_core.store.admission.admit import Claim
from hairspring_core.store.database import UNAVAILABLE, Database
from hairspring_core.store.monitoring.incidents import raise_incident_once
from hairspring_core.store.runs.recording import hold_run
from hairspring_services.workflow_runner.engine.turns import unreadable_delay

_TRIES = 3
_REMEMBERED = 10_000

_log = structlog.get_logger()


class DamagedRuns:
    def __init__(self, database: Database, runner: UUID) -> None:
        self._database, self._runner = database, runner
        self._failures: OrderedDict[int, int] = OrderedDict()

    async def note(self, claim: Claim, error: Exception) -> None:
        """Unless the run is held here, reconciling hands it back."""
        try:
            if isinstance(error, UNAVAILABLE):
                raise error
            if isinstance(error, ValidationError):  # well formed, so probably a later version's, whose runner can go on
                due_at = clock.now() + unreadable_delay(clock.now() - claim.id / 1e6, random.random())
                await self._hold(
                    claim, f"this version of the workflow-runner cannot read its journal ({error})", due_at
                )
                return
            _log.error("run_interrupted", run=claim.id, exc_info=error)
            self._failures[claim.id] = failures = self._failures.pop(claim.id, 0) + 1
            if len(self._failures) > _REMEMBERED:
                self._failures.popitem(last=False)
            if failures >= _TRIES:
                await self._hold(claim, f"the workflow-runner keeps failing on it ({type(error).__name__})", None)
        except UNAVAILABLE as outage:
            _log.warning("run_waiting", run=claim.id, cause=str(outage) or type(outage).__name__)

    async def _hold(self, claim: Claim, cause: str, due_at: float | None) -> None:
        if await hold_run(self._database, claim.id, self._runner, cause, due_at):
            remedy = (
                "Runs wait for one that can." if due_at else "`runs list --state paused` finds it, to resume or kill."
            )
            await raise_incident_once(self._database, "run_held", f"A run is held: {cause}. {remedy}", claim.trigger_id)
