"""All that one commit will write, gathered in memory. Nothing outside changes until it is committed."""

import time
from collections.abc import Mapping
from typing import Any

from msgspec import Raw, Struct

from hairspring_core.bus.stream import Position
from hairspring_core.gates.dedupe import SeenId, SeenIds, key_hash
from hairspring_core.gates.event import Event
from hairspring_core.gates.rule import GateError, Inputs
from hairspring_core.gates.waits import address_of, stamp_of
from hairspring_core.runs.firing import Firing, run_view
from hairspring_core.runs.placement import copies
from hairspring_core.runs.states import LiveStage, Mode
from hairspring_core.store.evaluation.commit import (
    Cancellation,
    ClosedRange,
    HeldEvent,
    NewArrival,
    NewBody,
    NewDrop,
    NewRun,
    NewSeenId,
    NewState,
    ReplayCursors,
    ScheduleAdvance,
    SetAsideEvent,
    Writes,
)
from hairspring_core.store.evaluation.positions import StreamPosition
from hairspring_core.store.runs.stages import Move
from hairspring_core.values import data, limits
from hairspring_services.trigger_evaluator.clauses import Clause
from hairspring_services.trigger_evaluator.costs import BATCH_SECONDS, Costs
from hairspring_services.trigger_evaluator.version import OPEN, Version

_INLINE_BYTES = 1500  # a larger event would widen the run's row past what PostgreSQL keeps in line
_FULL_BYTES = 32 * limits.MIB
_NO_INPUTS = Inputs({}, {}, b"{}")


class Cause(Struct):
    """What makes a firing, with the forms of it that all of its runs share."""

    scope: dict[str, Any]
    at: float  # `delay` counts from here
    time: float  # and `ttl` from here
    depth: int = 0
    gathered: bool = False
    scheduled_for: str | None = None
    backfill: bool = False
    arrived_at: float | None = None  # of its last event, where that is earlier than `at`
    upstream: int | None = None
    origin: str | None = None  # the same if it is evaluated again, and no other cause's
    parent: int | None = None
    awaited: bool = False
    body_id: int | None = None
    _encoded: bytes | None = None

    @classmethod
    def of(cls, event: Event) -> Cause:
        return cls(event.scope(), event.arrived_at, event.time, event.depth, origin=event.origin)

    @property
    def encoded(self) -> bytes:
        if self._encoded is None:
            self._encoded = data.encode(self.scope["event"])
        return self._encoded


class Batch:
    def __init__(self, last_id: int, now: float, seen: dict[bytes, SeenId]) -> None:
        # Ids follow the clock, so that they do not repeat after a database is restored from a backup.
        self.last_id = max(last_id, int(now * 1e6))
        self.seen_ids = SeenIds(seen, {})
        self.announced: list[int] = []
        self.runs: list[NewRun] = []
        self.bodies: list[NewBody] = []
        self.endings: list[Move] = []
        self.cancellations: list[Cancellation] = []
        self.drops: list[NewDrop] = []
        self.key_states: list[NewState] = []
        self.windows: list[NewState] = []
        self.held: list[HeldEvent] = []
        self.released: list[int] = []
        self.advances: list[ScheduleAdvance] = []
        self.fired_ranges: list[ClosedRange] = []
        self.arrivals: list[NewArrival] = []
        self.replayed: dict[int, dict[str, int]] = {}
        self.joined: list[int] = []
        self.positions: dict[str, Position] = {}
        self.present: dict[str, list[str]] = {}  # the workers of each pool that `copies: all` counts
        self.set_aside: list[SetAsideEvent] = []
        self.caught_up: list[int] = []
        self.costs = Costs()
        self.has_timers = False
        self.has_constrained = False
        self.size = 0

    @property
    def is_full(self) -> bool:
        return self.size > _FULL_BYTES or self.costs.seconds > BATCH_SECONDS

    def next_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def writes(self) -> Writes:
        stored, added = self.seen_ids.stored, self.seen_ids.added
        return Writes(
            announced=self.announced,
            runs=self.runs,
            bodies=self.bodies,
            endings=self.endings,
            cancellations=self.cancellations,
            seen=[
                NewSeenId(identity, run_id, until, identity in stored) for identity, (run_id, until) in added.items()
            ],
            drops=self.drops,
            new_key_states=self.key_states,
            new_windows=self.windows,
            held=self.held,
            released=self.released,
            advances=self.advances,
            closed=self.fired_ranges,
            arrived=self.arrivals,
            replayed=[
                ReplayCursors(trigger_id, data.encode(cursors).decode())
                for trigger_id, cursors in self.replayed.items()
            ],
            joined=self.joined,
            positions=[StreamPosition(name, *position) for name, position in self.positions.items()],
            set_aside=self.set_aside,
            caught_up=self.caught_up,
        )

    def drop(self, version: Version, cause: Cause, reason: str, detail: str) -> None:
        event = cause.scope["event"]
        topic, event_id = (
            data.excerpt(event["topic"] or "", limits.TOPIC_BYTES),
            data.excerpt(event["id"], limits.EVENT_ID_BYTES),
        )
        self.drops.append(NewDrop(version.trigger_id, event_id, topic, reason, data.excerpt(detail, 1000), cause.at))

    def cancel(self, version: Version, key: str, reason: str) -> None:
        self.cancellations.append(Cancellation(version.trigger_id, key_hash(key), key, self.last_id, reason))

    def keep_for_waits(self, clause: Clause, cause: Cause, key: str) -> None:
        """Keeps an event for the runs that wait on a wait_for clause, or will."""
        trigger_id = clause.version.trigger_id
        self.size += len(cause.encoded)
        address, stamp = address_of(trigger_id, clause.name, key), stamp_of(cause.scope["event"])
        self.arrivals.append(
            NewArrival(
                self.next_id(),
                trigger_id,
                key_hash(key),
                address,
                stamp,
                cause.at,
                cause.at + clause.reach,
                cause.encoded,
            )
        )

    def fire(
        self,
        version: Version,
        cause: Cause,
        key: str | None = None,
        given: Mapping[str, Any] | None = None,
        mode: Mode = "production",
        error: GateError | None = None,
        stopped: str | None = None,
    ) -> int:
        """Adds a run for each copy, and returns the first one's id."""
        if (target := version.rule.target) is None:
            return self._add_run(version, cause, key, given, mode, error, stopped, None)
        return min(
            self._add_run(version, cause, key, given, mode, error, stopped, worker)
            for worker in copies(target, self.present)
        )

    def _add_run(
        self,
        version: Version,
        cause: Cause,
        key: str | None,
        given: Mapping[str, Any] | None,
        mode: Mode,
        error: GateError | None,
        stopped: str | None,
        worker: str | None,
    ) -> int:
        """Adds a run. One whose trigger could not be evaluated has failed already, and holds the event."""
        rule, run_id, inputs = version.rule, self.next_id(), _NO_INPUTS
        if error is None:
            began = time.monotonic()
            try:
                if key is None:
                    key = rule.key(cause.scope, given)
                inputs = rule.inputs(
                    {**cause.scope, "run": run_view(run_id, rule.name, key, mode, cause.scheduled_for)}, given
                )
            except GateError as failure:
                error = failure
            self.costs.add(version.trigger_id, time.monotonic() - began)
        arrived_at = (cause.arrived_at or cause.at) if version.waits or error else None
        firing, weight = self._encode(cause, inputs, mode, worker, arrived_at, dict(given or {}) if error else None)

        # A version that has been replaced cannot know whether its trigger has a limit per key by now.
        is_keyed = rule.limits_keys or (key is not None and version.until_revision != OPEN)
        stage: LiveStage = "queued" if is_keyed else "ready"
        due_at = expires_at = None
        hashed = key_hash(key) if key is not None or rule.limits_keys else None
        is_test = mode == "test"
        if is_test or cause.parent:  # a test has no effect, and a child goes under its parent's limits
            stage, hashed = "resumable", None
        elif rule.delay or rule.ttl:
            self.has_timers = True
            if rule.delay:
                stage, due_at = "delayed", cause.at + rule.delay
            if rule.ttl:
                expires_at = cause.time + rule.delay + rule.ttl
        if rule.is_constrained and not is_test:
            stage, self.has_constrained = "constrained", True
        self.has_timers = self.has_timers or rule.stop_after is not None
        event_id = data.excerpt(cause.scope["event"]["id"], limits.EVENT_ID_BYTES)
        guarded, stop_at = rule.canceller is not None and not is_test, rule.stop_after and cause.at + rule.stop_after
        self.runs.append(  # by position, since keywords would cost every run three times as much
            NewRun(
                run_id,
                version.trigger_id,
                version.id,
                stage,
                due_at,
                expires_at,
                cause.body_id,
                weight,
                hashed,
                guarded,
                is_test,
                key,
                event_id,
                firing,
                stop_at,
                rule.stop_kills,
            )
        )
        if version.deleted or stopped:
            self.endings.append(Move(run_id, 0, "stopped", stopped or "its trigger was deleted"))
        elif error:
            self.endings.append(Move(run_id, 0, "failed", data.excerpt(str(error), 1000)))
        return run_id

    def _encode(
        self,
        cause: Cause,
        inputs: Inputs,
        mode: Mode,
        worker: str | None,
        arrived_at: float | None,
        unmade: dict[str, Any] | None,
    ) -> tuple[bytes, int]:
        encoded = cause.encoded
        if len(encoded) > _INLINE_BYTES and cause.body_id is None:
            cause.body_id = self.last_id
            self.bodies.append(NewBody(cause.body_id, encoded))
            self.size += len(encoded)
        inline = None if cause.body_id else Raw(encoded)
        events = cause.scope["events"] if cause.gathered else None
        firing = data.encode(
            Firing(
                Raw(inputs.encoded),
                inputs.sources,
                inline,
                mode,
                cause.depth,
                cause.scheduled_for,
                cause.backfill,
                events,
                worker,
                arrived_at=arrived_at,
                upstream=cause.upstream,
                unmade=unmade,
                origin=cause.origin,
                parent=cause.parent,
                awaited=cause.awaited,
            )
        )
        self.size += len(firing)
        return firing, len(firing) + (len(encoded) if cause.body_id else 0)
