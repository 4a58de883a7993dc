"""Claims as many runs as there are free slots, and starts each at once."""

import asyncio
import time
from collections import Counter
from operator import attrgetter
from uuid import uuid4

import prometheus_client

from hairspring_core import clock
from hairspring_core.runs.firing import decode_firing
from hairspring_core.runs.journal import decode_journal
from hairspring_core.runtime.histogram import Histogram
from hairspring_core.runtime.loops import Loop
from hairspring_core.runtime.service import Service
from hairspring_core.store.admission import admit, runners
from hairspring_core.store.admission.admit import Claim, Payload
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.closures import readable_closure_schedule
from hairspring_core.store.leases import RENEW_SECONDS
from hairspring_core.store.runs.journal import incoming_for_runner
from hairspring_core.store.runs.recording import release_unheld
from hairspring_core.values import data, limits
from hairspring_services.workflow_runner.admission.budget import ByteBudget
from hairspring_services.workflow_runner.admission.damaged import DamagedRuns
from hairspring_services.workflow_runner.engine.execution import Execution
from hairspring_services.workflow_runner.engine.followers import load_followers
from hairspring_services.workflow_runner.engine.plans import Plan, Plans
from hairspring_services.workflow_runner.engine.run import Engine, Run

_BATCH = 500
_POLL_SECONDS = 1.0
_RECONCILE_SECONDS = 3.0
_HELD = prometheus_client.Gauge("hairspring_runs_in_flight", "Runs that this runner is working on.")
_WAITED = Histogram("hairspring_run_wait_seconds", "From a run's creation to its start, with any delay or limit.")
_CLAIMED = prometheus_client.Counter("hairspring_runs_claimed", "Runs started or resumed by this runner.")


class Admitter:
    def __init__(self, service: Service, hot: Database, engine: Engine) -> None:
        self._service, self._database, self._engine = service, service.database, engine
        self._hot, self._id = hot, uuid4()
        self._plans, self._damaged = Plans(service.database), DamagedRuns(service.database, self._id)
        self._memory = ByteBudget(128 * limits.MIB)
        self._tasks: dict[tuple[int, int], asyncio.Task[None]] = {}  # by run and the fence it was claimed at
        self._executions: dict[tuple[int, int], Execution] = {}
        self._held_by_trigger = Counter[int]()
        self._wants_slots = False
        self._reconcile_at = 0.0
        self._admission = Loop("admit", self._admit)
        self._heartbeat = Loop("runner_lease", self._beat)
        self._incoming = Loop("mail", self._hand_out_entries)  # the name is a label of hairspring_loop_failures
        _HELD.set_function(lambda: len(self._tasks))

    async def start(self) -> None:
        await self._service.bus.on_hint("runs", self._admission.wake)
        await self._service.bus.on_hint("entries", self._incoming.wake)
        self._incoming.start()
        self._heartbeat.start()
        self._admission.start()

    async def drain(self) -> None:
        """Steps in flight get time to finish. Whatever is left goes back for another runner."""
        await self._admission.stop()
        self._engine.draining = True
        self._admission.start()  # it claims nothing more, and still passes kills on
        if self._tasks:
            _, late = await asyncio.wait(self._tasks.values(), timeout=self._service.config.drain_seconds)
            for task in late:
                task.cancel()
        await self._admission.stop()
        await self._incoming.stop()
        await self._heartbeat.stop()
        await release_unheld(self._database, self._id, [])
        await runners.give_up_lease(self._database, self._id)
        await self._service.bus.hint("runs")

    async def _beat(self) -> float:
        resources = self._engine.resources
        resources.installation = resources.installation or await runners.installation_id(self._database)
        inbox_bytes = await runners.renew_lease(self._database, self._id)
        resources.inbox_full = inbox_bytes >= self._service.config.inbox_bytes
        return RENEW_SECONDS

    async def _hand_out_entries(self) -> float:
        """So that a kill reaches a step in flight, and an answer a branch beside one."""
        if self._executions and (incoming := await incoming_for_runner(self._database, self._id)):
            by_run = {run_id: execution for (run_id, _), execution in self._executions.items()}
            for entry in incoming:
                if execution := by_run.get(entry.run_id):
                    execution.receive([entry])
        return _POLL_SECONDS

    async def _admit(self) -> float:
        pause = await self._claim()
        if time.monotonic() > self._reconcile_at:  # second, so that the run which woke this does not wait for it
            # A claim whose answer was lost leaves runs that are ours by the record, and that nobody is working on.
            await release_unheld(self._database, self._id, [run_id for run_id, _ in self._tasks])
            self._reconcile_at = time.monotonic() + _RECONCILE_SECONDS
            if self._unreadable():
                await self._load_definitions()
        return pause

    async def _claim(self) -> float:
        slots = 0 if self._engine.draining else self._service.config.runner_slots
        # With none free it asks all the same, since this call is also what sends stops on their way.
        free = max(0, min(slots - self._held_by_trigger.total(), 2 * slots - len(self._tasks)))
        self._wants_slots = free <= max(self._held_by_trigger.values(), default=0)
        closures = self._engine.closure_schedule.at(clock.now())
        admission = await admit.admit(
            self._hot, self._id, batch=min(free, _BATCH), free=free, held=dict(self._held_by_trigger), closures=closures
        )
        if admission is None:  # this runner's closures are out of date, or it has no lease just now
            await self._load_definitions()
            self._heartbeat.wake()
            return 0.0 if self._engine.closure_schedule.revision != closures.revision else 0.05
        claims = admission.claims
        if admission.has_incoming:
            self._incoming.wake()
        plans = await self._plans.load({claim.version_id for claim in claims})
        now = clock.now()
        for claim in sorted(claims, key=attrgetter("id")):
            if claim.fence == 1:
                _WAITED.observe(now - claim.id / 1e6)
            self._held_by_trigger[claim.trigger_id] += 1
            self._tasks[claim.id, claim.fence] = asyncio.create_task(self._execute(claim, plans[claim.version_id]))
        _CLAIMED.inc(len(claims))
        return min(_POLL_SECONDS, admission.next_in) if free else _POLL_SECONDS

    async def _load_definitions(self) -> None:
        """Those that admission and every run go by: calendars, maintenance windows and links between triggers."""
        engine = self._engine
        schedule = await readable_closure_schedule(self._database, engine.closure_schedule)
        if schedule is not engine.closure_schedule or engine.followers.unreadable:
            engine.followers, engine.closure_schedule = await load_followers(self._database), schedule
        for problem in self._unreadable():
            await engine.incidents.report(self._database, problem)

    def _unreadable(self) -> list[str]:
        schedule, links = self._engine.closure_schedule, self._engine.followers.unreadable
        problems = (schedule.unreadable_settings, *schedule.unreadable_calendars.values(), *links.values())
        return [problem for problem in problems if problem]

    async def _execute(self, claim: Claim, plan: Plan) -> None:
        try:
            if claim.firing is not None:
                await self._load(claim, Payload(claim.firing, claim.event, claim.journal), plan).proceed()
            else:
                async with self._memory.hold(claim.weight):
                    if payload := await admit.payload(self._database, claim):
                        await self._engine.time.turn_of(claim.trigger_id)
                        await self._load(claim, payload, plan).proceed()
        except Exception as error:
            await self._damaged.note(claim, error)
        finally:
            del self._tasks[claim.id, claim.fence]
            self._executions.pop((claim.id, claim.fence), None)
            self._count_slot(claim.trigger_id, -1)

    def _count_slot(self, trigger_id: int, change: int) -> None:
        if held := self._held_by_trigger.pop(trigger_id, 0) + change:
            self._held_by_trigger[trigger_id] = held
        if self._wants_slots and change < 0:
            self._wants_slots = False  # the pass that this wakes looks again
            self._admission.wake()

    def _load(self, claim: Claim, payload: Payload, plan: Plan) -> Execution:
        firing = decode_firing(payload.firing)
        if payload.event is not None:
            firing.event = data.decode(payload.event)
        run = Run(self._engine, plan, claim.id, claim.trigger_id, claim.key, firing)
        if journal := payload.journal:
            run.replay(decode_journal(journal), len(journal))
        execution = self._executions[claim.id, claim.fence] = Execution(run, claim.fence, self._count_slot)
        return execution
