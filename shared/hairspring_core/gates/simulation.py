"""Passes events through every gate with all state in memory, and counts the firings in place of making runs."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import Struct

from hairspring_core.gates.dedupe import SeenIds
from hairspring_core.gates.event import Event
from hairspring_core.gates.index import TriggerIndex
from hairspring_core.gates.matches import BasicCause, Candidate, Match, identity_of, is_unverified, match_trigger
from hairspring_core.gates.open_windows import WindowSet
from hairspring_core.gates.rule import GateError
from hairspring_core.gates.stateful import StatefulGates
from hairspring_core.gates.trial import trial_inputs
from hairspring_core.gates.windows import Held, Window
from hairspring_core.values import data, limits

REMEMBERED_IDS = 200_000  # at least; and at most twice as many
_ENTRY_BYTES = 300  # about what Python spends on a key's state, a seen id, a timer or a held event
_WEIGH_EVERY = 16 * limits.MIB


class Simulated(Struct):
    """What one definition of a trigger makes of the retained events, starting with no memory of earlier ones."""

    firings: int = 0
    failures: int = 0  # those of the firings whose runs would fail at once
    error: str | None = None  # the first of those
    dropped: dict[str, int] = {}  # by reason
    cancellations: int = 0
    held: int = 0  # events in windows that are still open


class Fired(NamedTuple):
    event: dict[str, Any]
    result: int  # a hash of its key, and its inputs or error


@dataclass(slots=True, eq=False, kw_only=True)
class SimulatedTrigger(Candidate):
    tally: Simulated
    report: Callable[[Fired], None] | None = None


type _Heard = tuple[tuple[SimulatedTrigger, bool], ...]


class Simulation:
    def __init__(self, webhooks: Collection[str]) -> None:
        self.seen_ids, self._webhooks = SeenIds({}, {}), webhooks
        self._windows = WindowSet()
        self._gates: StatefulGates[SimulatedTrigger, BasicCause, None] = StatefulGates(self, self._windows)
        self._index = TriggerIndex[tuple[SimulatedTrigger, bool]]()
        self.hears = self._index.hears
        self._simulated: dict[int, SimulatedTrigger] = {}
        # Few ids repeat. So each gets one entry here, and its seen ids, one for each trigger, only when it does.
        self._ids: dict[int, tuple[float, _Heard]] = {}
        self._older_ids: dict[int, tuple[float, _Heard]] = {}
        self._audiences: dict[_Heard, _Heard] = {}
        self.has_forgotten = False
        self._audience_bytes = self._window_bytes = self._unweighed = 0

    @property
    def size(self) -> int:
        """Roughly, in bytes: the state that has no bound of its own."""
        entries = len(self.seen_ids.added) + 2 * len(self._gates.key_states)
        return entries * _ENTRY_BYTES + self._window_bytes + self._audience_bytes

    def add(self, simulated: SimulatedTrigger) -> None:
        self._simulated[simulated.trigger_id] = simulated
        self._index.add((simulated, False), simulated.rule)
        if simulated.rule.canceller:
            self._index.add((simulated, True), simulated.rule.canceller)

    def take(self, event: Event) -> None:
        """The caller has first fired what is due by its arrival."""
        candidates = self._index.candidates(event.topic or "", event.data)
        if not candidates or is_unverified(event, self._webhooks):
            return
        cause, was_unique, name = BasicCause.of(event), event.unique, hash((event.topic, event.identity))
        is_new = not was_unique and not self._recall(name, event)
        event.unique = was_unique or is_new
        matches: list[Match[SimulatedTrigger, BasicCause, None]] = []
        for simulated, cancels in candidates:
            if match := match_trigger(simulated, cause, cancels, event):
                matches.insert(0 if cancels else len(matches), match)
        event.unique = was_unique
        if is_new and matches:
            self._remember(name, cause.at, tuple((match.version, match.cancels) for match in matches))
        encoded = b""
        for match in matches:
            if self._gates.sift(match):
                encoded = encoded or data.encode(cause.scope["event"])
                for window, events in self._windows.add(match, encoded, 0):
                    self._fire_window(window, events, cause.at)
                self._unweighed += len(encoded) + _ENTRY_BYTES
        if self._unweighed > _WEIGH_EVERY:
            self._weigh()

    def _recall(self, name: int, event: Event) -> bool:
        ids = self._ids if name in self._ids else self._older_ids
        if name not in ids:
            return False
        at, heard = ids[name]
        ids[name] = at, ()
        for simulated, cancels in heard:
            identity = identity_of(simulated.rule, "cancel" if cancels else "event", event)
            self.seen_ids.remember(identity, 0, at + simulated.rule.remembers)
        return True

    def _remember(self, name: int, at: float, heard: _Heard) -> None:
        if len(self._ids) >= REMEMBERED_IDS:
            self.has_forgotten |= bool(self._older_ids)
            self._ids, self._older_ids = {}, self._ids
        shared = self._audiences.setdefault(heard, heard)
        if shared is heard:
            self._audience_bytes += 64 * (len(heard) + 2)
        self._ids[name] = at, shared

    def _weigh(self) -> None:
        self._windows.forget_closed()
        windows = self._windows.windows.values()
        self._window_bytes = sum(_ENTRY_BYTES + held.size for window in windows for held in window.events)
        self._unweighed = 0

    def fire_due(self, until: float) -> bool:
        """One window, so that the caller can pace itself. False if none is due."""
        if not (due := self._windows.pop_due(until)):
            return False
        identity, window = due
        simulated, due_at = self._simulated[window.trigger_id], window.due_at
        for events in self._windows.run_out(
            identity, simulated.rule.gate, 0.0 if due_at < simulated.disable_at else None
        ):
            self._fire_window(window, events, due_at)
        return True

    def finish(self) -> None:
        for window in self._windows.windows.values():
            self._simulated[window.trigger_id].tally.held += len(window.events)

    def _fire_window(self, window: Window, events: list[Held], at: float) -> None:
        views = [data.decode(held.event) for held in events]
        self.fire(self._simulated[window.trigger_id], BasicCause({"event": views[-1], "events": views}, at), window.key)

    def fire(
        self,
        version: SimulatedTrigger,
        cause: BasicCause,
        key: str | None,
        *,
        error: GateError | None = None,
        stopped: str | None = None,
    ) -> int:
        tally, inputs = version.tally, b""
        if stopped:
            self.drop(version, cause, "cancelled", stopped)
            return 0
        if error is None:
            try:
                inputs = trial_inputs(version.rule, cause.scope, key, "production").encoded
            except GateError as failure:
                error = failure
        tally.firings += 1
        if error:
            tally.failures += 1
            tally.error = tally.error or data.excerpt(str(error), 1000)
        if version.report:
            version.report(Fired(cause.scope["event"], hash((key, inputs, error and str(error)))))
        return 0

    def drop(self, version: SimulatedTrigger, cause: BasicCause, reason: str, detail: str) -> None:
        version.tally.dropped[reason] = version.tally.dropped.get(reason, 0) + 1

    def cancel(self, version: SimulatedTrigger, key: str, reason: str) -> None:
        version.tally.cancellations += 1

    def keep_for_waits(self, clause: None, cause: BasicCause, key: str) -> None:
        raise AssertionError("no run is made, so none waits")
