"""The gates that depend on what came before, in their order. The caller supplies their state, and takes the results."""

from typing import Any, Protocol

from hairspring_core.gates import key_states
from hairspring_core.gates.dedupe import SeenId, SeenIds
from hairspring_core.gates.key_states import KeyState
from hairspring_core.gates.matches import Caused, Match, Versioned
from hairspring_core.gates.open_windows import WindowSet
from hairspring_core.gates.rule import GateError
from hairspring_core.values.data import excerpt


class GateResults[V, C, W](Protocol):
    seen_ids: SeenIds

    def fire(
        self, version: V, cause: C, key: str | None, *, error: GateError | None = None, stopped: str | None = None
    ) -> int: ...
    def drop(self, version: V, cause: C, reason: str, detail: str) -> None: ...
    def cancel(self, version: V, key: str, reason: str) -> None: ...
    def keep_for_waits(self, clause: W, cause: C, key: str) -> None: ...


def cancellation_reason(event: dict[str, Any]) -> str:
    return f"the event {excerpt(event['id'])!r} on {excerpt(event['topic'])} cancelled it"


def _made(seen_id: SeenId) -> str:
    return f"made run {seen_id.run_id}" if seen_id.run_id else "came before"


class StatefulGates[V: Versioned, C: Caused, W]:
    def __init__(self, results: GateResults[V, C, W], windows: WindowSet) -> None:
        self._results, self._seen_ids, self._windows = results, results.seen_ids, windows
        self.key_states: dict[bytes, KeyState] = {}
        self.changed_key_states: dict[bytes, int] = {}  # with their triggers

    def sift(self, match: Match[V, C, W]) -> bool:
        """Makes the run, or drops the event; or answers True if it goes on into a window."""
        results, version, cause = self._results, match.version, match.cause
        if match.event_identity and (earlier := self._seen_ids.recall(match.event_identity, cause.at)):
            results.drop(version, cause, "duplicate", f"an event with this topic and id {_made(earlier)}")
            return False
        run_id, gathers = 0, False
        if match.clause and match.key is None:
            results.drop(version, cause, "wait_failed", f"wait_for: {match.error}")
        elif match.clause and match.key is not None:
            results.keep_for_waits(match.clause, cause, match.key)
        elif match.cancels:
            self._cancel(match)
        elif match.key_state and not self._passes_key_state(match, match.key_state):
            pass
        elif match.error:
            run_id = results.fire(version, cause, match.key, error=match.error)
        elif match.business_identity and (earlier := self._seen_ids.recall(match.business_identity, cause.at)):
            results.drop(version, cause, "duplicate", f"an event with the same dedupe.by {_made(earlier)}")
        else:
            stopped = None
            if match.cancelled and self._seen_ids.recall(match.cancelled, cause.at):
                stopped = "its key had been cancelled, within the lookback"
            if not match.window:
                run_id = results.fire(version, cause, match.key, stopped=stopped)
            elif stopped:
                results.drop(version, cause, "cancelled", stopped)
            else:
                gathers = True
            if match.business_identity:
                self._seen_ids.remember(match.business_identity, run_id, cause.at + version.rule.remembers)
        if match.event_identity:
            self._seen_ids.remember(match.event_identity, run_id, cause.at + version.rule.remembers)
        return gathers

    def _passes_key_state(self, match: Match[V, C, W], identity: bytes) -> bool:
        before = self.key_states.get(identity) or KeyState()
        holds = None if match.error and not match.holds else match.holds
        verdict, after = key_states.sift(before, match.number, holds, match.version.rule.first_sight)
        if after != before:
            self.key_states[identity], self.changed_key_states[identity] = after, match.version.trigger_id
        if verdict == "stale":
            self._results.drop(
                match.version, match.cause, verdict, f"its version is {match.number}, and {before.newest} had been seen"
            )
        elif verdict == "unchanged":
            detail = "when held for its key already" if before.held else "its key was first seen with when holding"
            self._results.drop(match.version, match.cause, verdict, detail)
        return verdict == "passes"

    def _cancel(self, match: Match[V, C, W]) -> None:
        if match.key is None:
            self._results.drop(match.version, match.cause, "cancel_failed", f"cancel_on: {match.error}")
            return
        self._results.cancel(match.version, match.key, cancellation_reason(match.cause.scope["event"]))
        if match.window:
            self._windows.close(match.window)
        if match.cancelled:
            self._seen_ids.remember(match.cancelled, 0, match.cause.at + match.version.rule.lookback)
