"""The second of a batch's two steps: the gates that depend on what came before, in their order."""

import math
from dataclasses import dataclass

import msgspec

from hairspring.gates import marks
from hairspring.gates.dedupe import Sighting
from hairspring.gates.marks import Mark
from hairspring.values.data import encode, excerpt
from hairspring_services.trigger_evaluator import queries
from hairspring_services.trigger_evaluator.batch import Batch
from hairspring_services.trigger_evaluator.ledger import Ledger
from hairspring_services.trigger_evaluator.matching import Match, Reading
from hairspring_services.trigger_evaluator.open_windows import OpenWindows

_DUE_AT_ONCE = 2000
_decode_mark = msgspec.json.Decoder(Mark).decode


@dataclass(slots=True)
class Decided:
    batch: Batch
    count: int  # how many of the readings fitted


async def decide(ledger: Ledger, readings: list[Reading], replaying: list[int] | None = None) -> Decided:
    """Timers fire for the `replaying` triggers, or else for the live ones."""
    matches = [match for reading in readings for match in reading.matches]
    batch = await ledger.new_batch(
        [
            identity
            for match in matches
            for identity in (match.event_identity, match.business_identity, match.cancelled)
            if identity
        ]
    )
    gates = _Gates(batch, OpenWindows(ledger, batch))
    wanted_marks, wanted_windows = (
        {match.mark for match in matches if match.mark},
        {match.window for match in matches if match.window},
    )
    if wanted_marks or wanted_windows:
        for is_window, identity, state in await queries.states(
            ledger.database, list(wanted_marks), list(wanted_windows)
        ):
            if is_window:
                gates.windows.load(identity, state)
            else:
                gates.marks[identity] = _decode_mark(state)

    # If more windows are due than one batch takes, time can move only as far as the last of those that were read.
    horizon, latest = math.inf, max(reading.at for reading in readings)
    if replaying or ledger.next_due <= latest:
        due = await queries.due_windows(
            ledger.database, latest, replaying or list(ledger.catalog.replays), bool(replaying), _DUE_AT_ONCE
        )
        for identity, state, _ in due:
            gates.windows.load(identity, state)
        horizon = due[-1]["due_at"] if len(due) == _DUE_AT_ONCE else math.inf
        ledger.next_due = -math.inf

    count = 0
    for reading in readings:
        if gates.windows.next_due <= reading.at:
            await gates.windows.expire(min(reading.at, horizon))
        if reading.at >= horizon or batch.is_full:
            break
        if reading.ends_poll_of and not await gates.windows.flush_batches(reading.ends_poll_of, reading.at):
            break
        for match in reading.matches:
            if gates.sift(match):
                await gates.gather(match)
        count += 1
    gates.save()
    return Decided(batch, count)


def _made(sighting: Sighting) -> str:
    return f"made run {sighting.run_id}" if sighting.run_id else "came before"


class _Gates:
    def __init__(self, batch: Batch, windows: OpenWindows) -> None:
        self._batch, self._memory, self.windows = batch, batch.memory, windows
        self.marks: dict[bytes, Mark] = {}
        self._changed_marks: dict[bytes, int] = {}

    def sift(self, match: Match) -> bool:
        """Makes the run, or drops the event; or answers True if it goes on into a window."""
        batch, version, cause = self._batch, match.version, match.cause
        if match.event_identity and (earlier := self._memory.recall(match.event_identity, cause.at)):
            batch.drop(version, cause, "duplicate", f"an event with this topic and id {_made(earlier)}")
            return False
        run_id, gathers = 0, False
        if match.clause and match.key is None:
            batch.drop(version, cause, "wait_failed", f"wait_for: {match.error}")
        elif match.clause and match.key is not None:
            batch.file(match.clause, cause, match.key)
        elif match.cancels:
            self._cancel(match)
        elif match.mark and not self._passes_mark(match, match.mark):
            pass
        elif match.error:
            run_id = batch.fire(version, cause, match.key, error=match.error)
        elif match.business_identity and (earlier := self._memory.recall(match.business_identity, cause.at)):
            batch.drop(version, cause, "duplicate", f"an event with the same dedupe.by {_made(earlier)}")
        else:
            stopped = None
            if match.cancelled and self._memory.recall(match.cancelled, cause.at):
                stopped = "its key had been cancelled, within the lookback"
            if not match.window:
                run_id = batch.fire(version, cause, match.key, stopped=stopped)
            elif stopped:
                batch.drop(version, cause, "cancelled", stopped)
            else:
                gathers = True
            if match.business_identity:
                self._memory.remember(match.business_identity, run_id, cause.at + version.rule.remembers)
        if match.event_identity:
            self._memory.remember(match.event_identity, run_id, cause.at + version.rule.remembers)
        return gathers

    async def gather(self, match: Match) -> None:
        assert match.window
        await self.windows.add(match.window, match.version, match.key, match.cause)

    def _passes_mark(self, match: Match, identity: bytes) -> bool:
        before = self.marks.get(identity) or Mark()
        holds = None if match.error and not match.holds else match.holds
        verdict, after = marks.sift(before, match.number, holds, match.version.rule.first_sight)
        if after != before:
            self.marks[identity], self._changed_marks[identity] = after, match.version.trigger_id
        if verdict == "stale":
            self._batch.drop(
                match.version, match.cause, verdict, f"its version is {match.number}, and {before.newest} had been seen"
            )
        elif verdict == "unchanged":
            detail = "when held for its key already" if before.held else "its key was first seen with when holding"
            self._batch.drop(match.version, match.cause, verdict, detail)
        return verdict == "passes"

    def _cancel(self, match: Match) -> None:
        if match.key is None:
            self._batch.drop(match.version, match.cause, "cancel_failed", f"cancel_on: {match.error}")
            return
        event = match.cause.scope["event"]
        self._batch.cancel(
            match.version, match.key, f"the event {excerpt(event['id'])!r} on {excerpt(event['topic'])} cancelled it"
        )
        if match.window:
            self.windows.close(match.window)
        if match.cancelled:
            self._memory.remember(match.cancelled, 0, match.cause.at + match.version.rule.lookback)

    def save(self) -> None:
        self.windows.save()
        for identity, trigger_id in self._changed_marks.items():
            self._batch.marks.append((identity, trigger_id, None, encode(self.marks[identity])))
