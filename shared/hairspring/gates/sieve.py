"""The gates that depend on what came before, in their order. The caller supplies their state, and takes the results."""

from typing import Any, Generic, Protocol, TypeVar

from hairspring.gates import marks
from hairspring.gates.dedupe import Memory, Sighting
from hairspring.gates.marks import Mark
from hairspring.gates.matches import C, Match, V, W
from hairspring.gates.open_windows import WindowSet
from hairspring.gates.rule import GateError
from hairspring.values.data import excerpt

_V = TypeVar("_V", contravariant=True)
_C = TypeVar("_C", contravariant=True)
_W = TypeVar("_W", contravariant=True)


class Outlet(Protocol[_V, _C, _W]):
    memory: Memory

    def fire(
        self, version: _V, cause: _C, key: str | None, *, error: GateError | None = None, stopped: str | None = None
    ) -> int: ...
    def drop(self, version: _V, cause: _C, reason: str, detail: str) -> None: ...
    def cancel(self, version: _V, key: str, reason: str) -> None: ...
    def file(self, clause: _W, cause: _C, key: str) -> None: ...


def cancellation_reason(event: dict[str, Any]) -> str:
    return f"the event {excerpt(event['id'])!r} on {excerpt(event['topic'])} cancelled it"


def _made(sighting: Sighting) -> str:
    return f"made run {sighting.run_id}" if sighting.run_id else "came before"


class Sieve(Generic[V, C, W]):
    def __init__(self, outlet: Outlet[V, C, W], windows: WindowSet) -> None:
        self._outlet, self._memory, self._windows = outlet, outlet.memory, windows
        self.marks: dict[bytes, Mark] = {}
        self.changed_marks: dict[bytes, int] = {}  # with their triggers

    def sift(self, match: Match[V, C, W]) -> bool:
        """Makes the run, or drops the event; or answers True if it goes on into a window."""
        outlet, version, cause = self._outlet, match.version, match.cause
        if match.event_identity and (earlier := self._memory.recall(match.event_identity, cause.at)):
            outlet.drop(version, cause, "duplicate", f"an event with this topic and id {_made(earlier)}")
            return False
        run_id, gathers = 0, False
        if match.clause and match.key is None:
            outlet.drop(version, cause, "wait_failed", f"wait_for: {match.error}")
        elif match.clause and match.key is not None:
            outlet.file(match.clause, cause, match.key)
        elif match.cancels:
            self._cancel(match)
        elif match.mark and not self._passes_mark(match, match.mark):
            pass
        elif match.error:
            run_id = outlet.fire(version, cause, match.key, error=match.error)
        elif match.business_identity and (earlier := self._memory.recall(match.business_identity, cause.at)):
            outlet.drop(version, cause, "duplicate", f"an event with the same dedupe.by {_made(earlier)}")
        else:
            stopped = None
            if match.cancelled and self._memory.recall(match.cancelled, cause.at):
                stopped = "its key had been cancelled, within the lookback"
            if not match.window:
                run_id = outlet.fire(version, cause, match.key, stopped=stopped)
            elif stopped:
                outlet.drop(version, cause, "cancelled", stopped)
            else:
                gathers = True
            if match.business_identity:
                self._memory.remember(match.business_identity, run_id, cause.at + version.rule.remembers)
        if match.event_identity:
            self._memory.remember(match.event_identity, run_id, cause.at + version.rule.remembers)
        return gathers

    def _passes_mark(self, match: Match[V, C, W], identity: bytes) -> bool:
        before = self.marks.get(identity) or Mark()
        holds = None if match.error and not match.holds else match.holds
        verdict, after = marks.sift(before, match.number, holds, match.version.rule.first_sight)
        if after != before:
            self.marks[identity], self.changed_marks[identity] = after, match.version.trigger_id
        if verdict == "stale":
            self._outlet.drop(
                match.version, match.cause, verdict, f"its version is {match.number}, and {before.newest} had been seen"
            )
        elif verdict == "unchanged":
            detail = "when held for its key already" if before.held else "its key was first seen with when holding"
            self._outlet.drop(match.version, match.cause, verdict, detail)
        return verdict == "passes"

    def _cancel(self, match: Match[V, C, W]) -> None:
        if match.key is None:
            self._outlet.drop(match.version, match.cause, "cancel_failed", f"cancel_on: {match.error}")
            return
        self._outlet.cancel(match.version, match.key, cancellation_reason(match.cause.scope["event"]))
        if match.window:
            self._windows.close(match.window)
        if match.cancelled:
            self._memory.remember(match.cancelled, 0, match.cause.at + match.version.rule.lookback)
