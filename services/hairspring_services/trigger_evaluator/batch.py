"""All that one commit will write, gathered in memory. Nothing outside changes until it is committed."""

from collections.abc import Mapping
from typing import Any

from msgspec import Raw

from hairspring.gates.dedupe import Memory, Sighting
from hairspring.gates.event import Event
from hairspring.gates.rule import GateError, Inputs
from hairspring.runs.firing import Firing, run_view
from hairspring.runs.states import Mode, Phase
from hairspring.store.rows import Move
from hairspring.values import data, limits
from hairspring_services.trigger_evaluator.version import Version

_INLINE_BYTES = 1500  # a larger event would widen the run's row past what PostgreSQL keeps in line
_FULL_BYTES = 32 * limits.MIB
_NO_INPUTS = Inputs({}, {}, b"{}")


class Cause:
    """An event, with the forms of it that all of its runs share."""

    __slots__ = ("body_id", "encoded", "event", "scope")

    def __init__(self, event: Event) -> None:
        self.event = event
        self.scope = {"event": event.view()}
        self.encoded: bytes | None = None
        self.body_id: int | None = None


class Batch:
    def __init__(self, last_run_id: int, now: float, seen: dict[bytes, Sighting]) -> None:
        # Ids follow the clock, so that they do not repeat after a database is restored from a backup.
        self.last_run_id = max(last_run_id, int(now * 1e6))
        self.memory = Memory(seen, {})
        self.runs: list[tuple[Any, ...]] = []  # hairspring.new_run
        self.endings: list[Move] = []
        self.bodies: list[tuple[int, bytes]] = []
        self.drops: list[tuple[int, str, str, str, str]] = []
        self.settled: list[int] = []
        self.has_timers = False
        self._size = 0

    @property
    def is_full(self) -> bool:
        return self._size > _FULL_BYTES

    def sightings(self) -> list[tuple[bytes, int, float, bool]]:
        stored = self.memory.stored
        return [(identity, *seen, identity in stored) for identity, seen in self.memory.added.items()]

    def drop(self, version: Version, event: Event, reason: str, detail: str) -> None:
        topic = data.excerpt(event.topic or "", limits.TOPIC_BYTES)
        self.drops.append((version.trigger_id, data.excerpt(event.id, limits.EVENT_ID_BYTES), topic, reason, detail))

    def fire(
        self,
        version: Version,
        cause: Cause,
        key: str | None = None,
        given: Mapping[str, Any] | None = None,
        mode: Mode = "production",
        error: GateError | None = None,
    ) -> int:
        """Adds a run. One whose trigger could not be evaluated has failed already, and holds the event."""
        rule, event = version.rule, cause.event
        run_id = self.last_run_id = self.last_run_id + 1
        inputs = _NO_INPUTS
        if error is None:
            try:
                if key is None:
                    key = rule.key(cause.scope)
                run = run_view(run_id, rule.name, key, mode, None)
                inputs = rule.inputs({**cause.scope, "run": run}, given)
            except GateError as failure:
                error = failure

        if cause.encoded is None:
            cause.encoded = data.encode(cause.scope["event"])
            if len(cause.encoded) > _INLINE_BYTES:
                cause.body_id = run_id
                self.bodies.append((run_id, cause.encoded))
                self._size += len(cause.encoded)
        inline = None if cause.body_id else Raw(cause.encoded)
        firing = data.encode(Firing(Raw(inputs.encoded), inputs.sources, inline, mode, event.depth))
        weight = len(firing) + (len(cause.encoded) if cause.body_id else 0)
        self._size += len(firing)

        phase: Phase = "ready"
        due_at = expires_at = None
        if mode == "test":
            phase = "resumable"  # it has no effect, so it waits for nothing and counts towards no limit
        elif rule.delay or rule.ttl:
            self.has_timers = True
            if rule.delay:
                phase, due_at = "delayed", event.arrived_at + rule.delay
            if rule.ttl:
                expires_at = event.time + rule.delay + rule.ttl
        event_id = data.excerpt(event.id, limits.EVENT_ID_BYTES)
        self.runs.append(
            (
                run_id,
                version.trigger_id,
                version.id,
                phase,
                due_at,
                expires_at,
                cause.body_id,
                weight,
                key,
                event_id,
                firing,
            )
        )
        if version.deleted:
            self.endings.append(Move(run_id, 0, "stopped", "its trigger was deleted"))
        elif error:
            self.endings.append(Move(run_id, 0, "failed", data.excerpt(str(error), 1000)))
        return run_id
