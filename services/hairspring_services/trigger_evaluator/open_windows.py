"""The windows that one batch touches: adding to them, firing those that fall due, and writing them back."""

from msgspec import Raw

from hairspring_core.gates.open_windows import WindowSet
from hairspring_core.gates.windows import Held, Window
from hairspring_core.store.evaluation.commit import HeldEvent, NewState
from hairspring_core.store.evaluation.gates import held_events, windows_of
from hairspring_core.values import data
from hairspring_services.trigger_evaluator.batch import Batch, Cause
from hairspring_services.trigger_evaluator.committer import Committer
from hairspring_services.trigger_evaluator.matching import Match
from hairspring_services.trigger_evaluator.version import Version

_INLINE_BYTES = 1500  # beyond this a window's events are stored apart, so that adding one does not rewrite the rest
_FLUSHED_AT_ONCE = 2000
_decode = data.decoder(Window).decode


class OpenWindows(WindowSet):
    def __init__(self, committer: Committer, batch: Batch) -> None:
        super().__init__()
        self._committer, self._batch = committer, batch
        self._stored_apart: dict[bytes, set[int]] = {}

    def load(self, identity: bytes, state: bytes) -> None:
        if identity not in self.windows:
            window = _decode(state)
            self._stored_apart[identity] = {event.stored_as for event in window.events if event.stored_as}
            self.hold(identity, window)

    async def gather(self, match: Match) -> None:
        self._batch.size += len(match.cause.encoded)
        for window, events in self.add(match, match.cause.encoded, match.cause.depth, match.cause.origin):
            await self._fire(match.version, window, events, match.cause.at)

    async def flush_batches(self, trigger_id: int, at: float) -> bool:
        """A poll has ended. False if there are more of its windows than this batch takes."""
        stored = await windows_of(self._committer.database, trigger_id, _FLUSHED_AT_ONCE)
        for identity, state in stored.items():
            self.load(identity, state)
        version = self._committer.catalog.version_at(trigger_id, at)
        found = [item for item in self.windows.items() if item[1].trigger_id == trigger_id and item[1].events]
        flushed = 0
        for identity, window in sorted(found, key=lambda item: item[1].opened_at):
            if version and window.kind == "batch" and not self._batch.is_full:
                await self._fire(version, window, window.events, at)
                self.close(identity)
                flushed += 1
        return not self._batch.is_full and (len(stored) < _FLUSHED_AT_ONCE or not flushed)

    async def expire(self, until: float) -> None:
        """Stops early if the batch fills."""
        while not self._batch.is_full and (due := self.pop_due(until)):
            identity, window = due
            due_at = window.due_at
            version = self._committer.catalog.version_at(window.trigger_id, due_at)
            if version is None or version.deleted:
                self.close(identity)
                continue
            listening_since = version.enabled_at if version.is_enabled(due_at) else None
            for events in self.run_out(identity, version.rule.gate, listening_since):
                await self._fire(version, window, events, due_at)

    async def _fire(self, version: Version, window: Window, events: list[Held], at: float) -> None:
        apart = [event.stored_as for event in events if event.stored_as]
        stored = await held_events(self._committer.database, apart) if apart else {}
        views = [data.decode(stored[event.stored_as] if event.stored_as else event.event) for event in events]
        gathered = window.kind not in ("debounce", "silence")
        cause = Cause({"event": views[-1], "events": views}, at, at, window.depth, gathered, arrived_at=events[-1].at)
        cause.origin = events[-1].origin
        self._batch.fire(version, cause, window.key)

    def save(self) -> None:
        batch = self._batch
        for identity in self.changed:
            window = self.windows[identity]
            inline = [event for event in window.events if not event.stored_as]
            if sum(event.size for event in inline) > _INLINE_BYTES:
                for event in inline:
                    event.stored_as = batch.next_id()
                    batch.held.append(HeldEvent(event.stored_as, window.trigger_id, bytes(event.event)))
                    event.event = Raw(b"null")
            batch.released += self._stored_apart.get(identity, set()) - {event.stored_as for event in window.events}
            if window.events:
                batch.windows.append(NewState(identity, window.trigger_id, window.due_at, data.encode(window)))
            elif identity in self._stored_apart:
                batch.windows.append(NewState(identity, window.trigger_id, None, None))
