"""Carries one claimed run as far as it can go: to its end, or to a sleep.

Steps that only render are deterministic, so they are recorded with the next thing that must be: a run of one `set`
step, or of one `http` step, costs one write.
"""

import asyncio
import random
import time
from dataclasses import dataclass, field
from typing import Any

import structlog
from msgspec import Raw

from hairspring.definitions.settings import Settings
from hairspring.runs.firing import Firing, run_view
from hairspring.runs.journal import Entry, encode_journal
from hairspring.runs.outcomes import Done, Failed, Outcome, Sleep, retry_delay
from hairspring.runs.states import Ending, Phase
from hairspring.store.database import Database
from hairspring.store.incidents import raise_incident
from hairspring.store.rows import Move, NewEvent
from hairspring.timing.outlook import Forecaster
from hairspring.values import data, limits
from hairspring.values.times import format_duration, format_instant
from hairspring_services.workflow_runner.engine.plans import Plan, PlannedStep
from hairspring_services.workflow_runner.engine.recorder import Recorder
from hairspring_services.workflow_runner.steps.base import Attempt, World

_DEFAULT_TIMEOUT = 30.0
_LONGEST_ERROR = 2000
_log = structlog.get_logger()


@dataclass(slots=True)
class Engine:
    """What all of a runner's executions share."""

    world: World
    recorder: Recorder
    database: Database
    forecaster: Forecaster = field(default_factory=lambda: Forecaster(-1, Settings(), {}))
    draining: bool = False


class Execution:
    def __init__(self, engine: Engine, plan: Plan, run_id: int, fence: int, key: str | None, firing: Firing) -> None:
        self._engine, self._plan, self._id, self._fence, self._firing = engine, plan, run_id, fence, firing
        self._results: dict[str, Any] = {}
        self._scope = {
            "event": firing.event,
            "events": firing.events or [firing.event],
            "inputs": firing.inputs,
            "steps": self._results,
            "run": run_view(run_id, plan.trigger, key, firing.mode, firing.scheduled_for),
        }
        self._failures = 0
        self._asleep: Entry | None = None
        self._size = 0
        self._entries: list[Entry] = []
        self._events: list[NewEvent] = []

    def replay(self, journal: list[Entry], size: int) -> None:
        self._size = size
        for entry in journal:
            self._absorb(entry, entry.output)

    def _absorb(self, entry: Entry, output: Any) -> None:
        self._asleep = entry if entry.state == "waiting" else None
        if entry.state == "failed":
            self._failures += 1
        elif entry.state != "waiting":
            self._results[entry.step] = {"output": output, "state": entry.state}
            self._failures = 0

    async def proceed(self) -> None:
        called_out = False
        for step in self._plan.steps[len(self._results) :]:
            calls_out, now = step.executor.calls_out, time.time()
            if (calls_out and self._engine.draining) or self._engine.forecaster.at(now).in_maintenance(
                now, self._plan.buffer
            ):
                await self._record("resumable")
                return
            # The record is also how a run learns that it was asked to stop while a call was under way.
            if ((calls_out and self._entries) or called_out) and not await self._record("running"):
                return
            called_out = calls_out
            started_at = self._asleep.started_at if self._asleep else time.time()
            outcome = await self._attempt(step, started_at)
            if outcome is None:
                self._note(Entry(step.id, "skipped", started_at, started_at))
                continue
            if isinstance(outcome, Done):
                outcome = self._succeed(step, started_at, outcome)
            if isinstance(outcome, Failed):
                await self._fail(step, started_at, outcome)
                return
            if isinstance(outcome, Sleep):
                self._note(Entry(step.id, "waiting", started_at, time.time(), due_at=outcome.until))
                await self._record("sleeping", f"step {step.id!r} is {outcome.reason}", outcome.until)
                return
        await self._record("succeeded")

    async def _attempt(self, step: PlannedStep, started_at: float) -> Outcome | None:
        """None if the step's `if` does not hold."""
        slept_until = self._asleep.due_at if self._asleep else None
        attempt = Attempt(
            self._engine.world,
            self._scope,
            self._id,
            step.id,
            self._firing.depth,
            self._plan.zone,
            started_at,
            slept_until,
        )
        try:
            if not step.wanted(self._scope):
                return None
            if self._firing.mode == "test":
                return await step.executor.rehearse(attempt)
            if step.executor.calls_out:
                async with asyncio.timeout(step.timeout or _DEFAULT_TIMEOUT):
                    outcome = await step.executor.perform(attempt)
            else:
                outcome = await step.executor.perform(attempt)
            if isinstance(outcome, Sleep) and step.timeout and outcome.until > started_at + step.timeout:
                if slept_until and slept_until >= started_at + step.timeout:
                    return Failed(f"timeout after {format_duration(step.timeout)}")
                outcome.until = started_at + step.timeout
            return outcome
        except TimeoutError:
            return Failed(f"timeout after {format_duration(step.timeout or _DEFAULT_TIMEOUT)}", transient=True)
        except ValueError as error:
            return Failed(str(error))
        except Exception as error:
            _log.error("step_crashed", run=self._id, step=step.id, error=type(error).__name__)
            return Failed(f"internal error: {type(error).__name__}")

    def _succeed(self, step: PlannedStep, started_at: float, done: Done) -> Done | Failed:
        try:
            output = self._encode(done.output)
        except ValueError as error:
            return Failed(str(error))
        self._note(Entry(step.id, "succeeded", started_at, time.time(), output, log=done.log), done.output)
        if emission := done.emission:
            self._events.append(
                NewEvent(emission.topic, emission.id, None, self._firing.depth + 1, b"{}", emission.body)
            )
        return done

    async def _fail(self, step: PlannedStep, started_at: float, failure: Failed) -> None:
        now, error = time.time(), data.excerpt(failure.error, _LONGEST_ERROR)
        delay = None
        if self._firing.mode == "test":
            if any(earlier.executor.output_is_external for earlier in self._plan.steps[: len(self._results)]):
                error += " (a test run gets no real replies, which this step may need)"
        else:
            delay = retry_delay(step.retry or self._plan.retry, failure, self._failures + 1, random.random())
        if failure.incident and delay is None:
            await raise_incident(
                self._engine.database, failure.incident, f"Run {self._id} of {self._plan.trigger!r}: {error}"
            )
        try:
            output = self._encode(failure.output) if delay is None else None
        except ValueError:
            output = None
        due_at = None if delay is None else now + delay
        self._note(Entry(step.id, "failed", started_at, now, output, error, failure.log, due_at))
        if due_at is None:
            await self._record("failed", f"step {step.id!r} failed: {error}")
        else:
            await self._record(
                "sleeping", f"step {step.id!r} will be retried at {format_instant(due_at)}: {error}", due_at
            )

    def _encode(self, output: Any) -> Raw:
        encoded = data.encode_bounded(output, "the step's output")
        self._size += len(encoded)
        if self._size > limits.RUN_OUTPUT_BYTES:
            raise ValueError(
                f"the run's outputs together are past the limit of {limits.in_words(limits.RUN_OUTPUT_BYTES)}"
            )
        return Raw(encoded)

    def _note(self, entry: Entry, output: Any = None) -> None:
        self._entries.append(entry)
        self._absorb(entry, output)

    async def _record(self, stage: Phase | Ending, reason: str | None = None, due_at: float | None = None) -> bool:
        move = Move(self._id, self._fence, stage, reason, due_at, encode_journal(self._entries))
        events, self._entries, self._events = self._events, [], []
        self._fence += 1
        return self._id in await self._engine.recorder.record(move, events)
