"""What is done for one poll while its lease is held: fetching, if that is due, and delivering."""

import asyncio
import random

import structlog
from prometheus_client import Counter

from hairspring_core.runtime.service import Service
from hairspring_core.store.monitoring.incidents import raise_incident
from hairspring_core.store.polls import polls
from hairspring_core.values import data, limits
from hairspring_services.constraint_listener.polls.fetch import Fetch
from hairspring_services.constraint_listener.polls.plans import Plan
from hairspring_services.constraint_listener.polls.sources import SourceError, Sources

FAILURES_FOR_INCIDENT = 5
_STEP_ITEMS = 1000
_STEP_BYTES = limits.MIB
# The inbox is evaluated in order, so a large poll keeps it short, for the sake of the events that come behind.
_BACKLOG_BYTES = 2 * limits.MIB

_log = structlog.get_logger()
_FETCHES = Counter("hairspring_poll_fetches", "Fetches that ended, by outcome.", ["outcome"])
_ITEMS = Counter("hairspring_poll_items", "New items that polls have fetched.")


class PollAttempt:
    def __init__(self, service: Service, sources: Sources, claim: polls.Claim, plan: Plan) -> None:
        self._service, self._database, self._sources = service, service.database, sources
        self._claim, self._plan = claim, plan

    async def run(self) -> float | None:
        """Returns when the poll should be looked at again."""
        claim, plan = self._claim, self._plan
        if plan.disable_at is not None and plan.disable_at <= claim.now:
            return None
        if claim.staged:
            return await self._deliver(claim.polled_at)
        if claim.failures:
            due_at = claim.retry_at if claim.failed_as == plan.digest else claim.now
        else:
            due_at = plan.pace.next_after(claim.polled_at, plan.pace_applied_at)
        if due_at is None or due_at > claim.now:
            return due_at
        try:
            staged = await Fetch(self._database, self._sources, claim, plan).run()
        except SourceError as error:
            return await self.fail(error)
        _FETCHES.labels("succeeded").inc()
        _ITEMS.inc(staged)
        return await self._deliver(claim.now) if staged else plan.pace.next_after(claim.now, plan.pace_applied_at)

    async def fail(self, error: SourceError) -> float:
        plan, failures, message = self._plan, self._claim.failures + 1, data.excerpt(str(error), 1000)
        delay = plan.pace.backoff(failures, error.retry_after, random.random())
        _FETCHES.labels("failed").inc()
        _log.warning("poll_failed", trigger=plan.name, failures=failures, cause=message)
        if failures == FAILURES_FOR_INCIDENT:  # before it is counted, or a crash in between would lose the incident
            detail = f"The poll of {plan.name!r} has failed {failures} times in a row: {message}"
            await raise_incident(self._database, "poll_failing", detail, self._claim.trigger_id)
        return await polls.fail(self._database, self._claim, plan.digest, message, delay)

    async def _deliver(self, polled_at: float | None) -> float | None:
        # Half of the inbox is left to webhooks, which cannot wait. One step may use the other half, so that a
        # small poll does not queue behind a large one.
        capacity, pause = max(1, self._service.config.inbox_bytes // 2), 0.01
        max_bytes = min(_STEP_BYTES, max(1, capacity // 2))
        while True:
            outcome = await polls.deliver(
                self._database,
                self._claim,
                most=_STEP_ITEMS,
                max_bytes=max_bytes,
                capacity=capacity,
                mark_end=self._plan.batches,
            )
            if outcome == "changed":
                return self._claim.now + 0.1
            if outcome == "full":
                await asyncio.sleep(pause := min(1.0, pause * 1.5))
                continue
            await self._service.bus.hint("inbox")
            if outcome == "done":
                return self._plan.pace.next_after(polled_at, self._plan.pace_applied_at)
            capacity, pause = min(capacity, _BACKLOG_BYTES), 0.01
