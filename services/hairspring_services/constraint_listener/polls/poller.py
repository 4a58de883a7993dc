"""Claims the polls that are due, and runs them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

import msgspec
import structlog

from hairspring_core.runtime.leases import Backoffs, Claimed, LeaseRunner
from hairspring_core.runtime.service import Service
from hairspring_core.store.database import UNAVAILABLE
from hairspring_core.store.monitoring.incidents import raise_incident_once
from hairspring_core.store.polls import polls
from hairspring_core.store.polls.polls import Claim, LeaseLost
from hairspring_services.constraint_listener.polls.attempt import PollAttempt
from hairspring_services.constraint_listener.polls.plans import Plan, load_plan
from hairspring_services.constraint_listener.polls.sources import SourceError, Sources

_SLOTS = 2000
_CLAIMED_AT_ONCE = 20  # few, so that polls which fall due together are shared between listeners
_IDLE_SECONDS = 2.0
_UNREADABLE_SECONDS = 5.0
_log = structlog.get_logger()


class Poller:
    def __init__(self, service: Service, sources: Sources) -> None:
        self._service, self._database, self._sources = service, service.database, sources
        self._revision = -1
        self._plans: dict[int, tuple[int, Plan | None]] = {}  # by trigger, with the version
        self._unreadable = Backoffs[int]()
        self.runner: LeaseRunner[Claim] = LeaseRunner("poll", self)

    async def claim(self, held: Sequence[Claim]) -> Claimed[Claim]:
        skipped = self._unreadable.current()
        revision, due_in = await polls.next_poll(self._database, skipped)
        if revision != self._revision:
            await polls.follow_definitions(self._database)
            if held:
                outdated = await polls.outdated(self._database, held)
                await self.runner.cancel(lambda claim: claim.trigger_id in outdated)
            self._revision = revision
            return Claimed((), 0.0)
        if due_in is None or len(held) >= _SLOTS:
            return Claimed((), _IDLE_SECONDS)
        if due_in > 0:
            return Claimed((), min(due_in, _IDLE_SECONDS))
        return Claimed(await polls.claim(self._database, min(_CLAIMED_AT_ONCE, _SLOTS - len(held)), skipped), 0.005)

    async def renew(self, claims: Sequence[Claim]) -> None:
        await polls.renew(self._database, claims)

    async def release(self, claims: Sequence[Claim]) -> None:
        await asyncio.gather(*(polls.release(self._database, claim, 0) for claim in claims))

    def log_fields(self, claim: Claim) -> dict[str, object]:
        return {"trigger_id": claim.trigger_id}

    async def run(self, claim: Claim) -> None:
        with suppress(LeaseLost):
            if claim.version_id is None:
                self._plans.pop(claim.trigger_id, None)
                await polls.clean(self._database, claim)
                await polls.forget(self._database, claim)
                return
            try:
                plan = await self._plan(claim.trigger_id, claim.version_id)
            except msgspec.ValidationError as error:  # it stays due, for a replica that can read it
                self._unreadable.add(claim.trigger_id, _UNREADABLE_SECONDS)
                await polls.release(self._database, claim, claim.now)
                detail = (
                    f"A constraint-listener cannot read a poll or its calendar, and leaves it to a newer one: {error}"
                )
                await raise_incident_once(self._database, "definition_unreadable", detail, claim.trigger_id)
            else:
                await polls.release(self._database, claim, await self._attempt(claim, plan) if plan else None)

    async def _attempt(self, claim: Claim, plan: Plan) -> float | None:
        attempt = PollAttempt(self._service, self._sources, claim, plan)
        try:
            return await attempt.run()
        except (LeaseLost, *UNAVAILABLE):
            raise
        except Exception as error:  # a fault of our own must show on the trigger too
            _log.error("poll_crashed", trigger_id=claim.trigger_id, exc_info=error)
            return await attempt.fail(SourceError(f"an unexpected {type(error).__name__}; the listener's log has more"))

    async def _plan(self, trigger_id: int, version_id: int) -> Plan | None:
        known = self._plans.get(trigger_id)
        if known is None or known[0] != version_id:
            known = self._plans[trigger_id] = version_id, await load_plan(self._database, version_id)
        return known[1]
