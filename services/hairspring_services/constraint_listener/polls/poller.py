"""Takes the polls that are due, and gives each a task of its own, so that no source waits for another."""

import asyncio
from contextlib import suppress

import structlog

from hairspring_core.runtime.loops import Loop
from hairspring_core.runtime.service import Service
from hairspring_core.store.database import UNAVAILABLE
from hairspring_core.store.leases import RENEW_SECONDS
from hairspring_services.constraint_listener.polls import queries
from hairspring_services.constraint_listener.polls.plans import Plan, load_plan
from hairspring_services.constraint_listener.polls.queries import Claim, LeaseLost
from hairspring_services.constraint_listener.polls.sources import SourceError, Sources
from hairspring_services.constraint_listener.polls.turn import Turn

_SLOTS = 2000
_CLAIMED_AT_ONCE = 20  # few, so that polls which fall due together are shared between listeners
_IDLE_SECONDS = 2.0
_log = structlog.get_logger()


class Poller:
    def __init__(self, service: Service, sources: Sources) -> None:
        self._service, self._database, self._sources = service, service.database, sources
        self._revision = -1
        self._plans: dict[int, tuple[int, Plan | None]] = {}  # by trigger, with the version
        self._turns: dict[asyncio.Task[None], Claim] = {}
        self._claiming, self._renewing = Loop("polls", self._claim), Loop("poll_leases", self._renew)

    def start(self) -> None:
        self._claiming.start()
        self._renewing.start()

    def wake(self) -> None:
        self._claiming.wake()

    async def stop(self) -> None:
        await asyncio.gather(self._claiming.stop(), self._renewing.stop())
        await self._cut_short(dict(self._turns))

    async def _cut_short(self, turns: dict[asyncio.Task[None], Claim]) -> None:
        """A turn can end anywhere, so none is waited for."""
        for task in turns:
            task.cancel()
        await asyncio.gather(*turns, return_exceptions=True)
        await asyncio.gather(*(queries.release(self._database, claim, 0) for claim in turns.values()))

    async def _claim(self) -> float:
        revision, wait = await queries.closures(self._database)
        if revision != self._revision:
            await queries.follow_definitions(self._database)
            if self._turns:
                outdated = await queries.outdated(self._database, list(self._turns.values()))
                await self._cut_short(
                    {task: claim for task, claim in self._turns.items() if claim.trigger_id in outdated}
                )
            self._revision = revision
            return 0.0
        if wait is None or len(self._turns) >= _SLOTS:
            return _IDLE_SECONDS
        if wait > 0:
            return min(wait, _IDLE_SECONDS)
        for claim in await queries.claim(self._database, min(_CLAIMED_AT_ONCE, _SLOTS - len(self._turns))):
            task = asyncio.create_task(self._attend(claim))
            self._turns[task] = claim
            task.add_done_callback(self._ended)
        return 0.005

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._turns[task]
        self.wake()

    async def _renew(self) -> float:
        if self._turns:
            await queries.renew(self._database, list(self._turns.values()))
        return RENEW_SECONDS

    async def _attend(self, claim: Claim) -> None:
        """Whatever goes wrong here, the lease runs out and the poll is taken up again."""
        try:
            with suppress(LeaseLost):
                if claim.version_id is None:
                    self._plans.pop(claim.trigger_id, None)
                    await queries.tidy(self._database, claim)
                    await queries.forget(self._database, claim)
                else:
                    plan = await self._plan(claim.trigger_id, claim.version_id)
                    await queries.release(self._database, claim, await self._take(claim, plan) if plan else None)
        except UNAVAILABLE as error:
            _log.warning("poll_waiting", trigger_id=claim.trigger_id, cause=str(error) or type(error).__name__)
        except Exception as error:
            _log.error("poll_crashed", trigger_id=claim.trigger_id, exc_info=error)

    async def _take(self, claim: Claim, plan: Plan) -> float | None:
        turn = Turn(self._service, self._sources, claim, plan)
        try:
            return await turn.take()
        except (LeaseLost, *UNAVAILABLE):
            raise
        except Exception as error:  # a fault of our own must show on the trigger too
            _log.error("poll_crashed", trigger_id=claim.trigger_id, exc_info=error)
            return await turn.fail(SourceError(f"an unexpected {type(error).__name__}; the listener's log has more"))

    async def _plan(self, trigger_id: int, version_id: int) -> Plan | None:
        known = self._plans.get(trigger_id)
        if known is None or known[0] != version_id:
            known = self._plans[trigger_id] = version_id, await load_plan(self._database, version_id)
        return known[1]
