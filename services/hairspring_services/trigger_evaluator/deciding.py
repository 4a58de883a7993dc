"""The second of a batch's two steps: reads the state that the remaining gates need, and passes events through them."""

import math
from dataclasses import dataclass

import msgspec

from hairspring.gates.marks import Mark
from hairspring.gates.sieve import Sieve
from hairspring.values.data import encode
from hairspring_services.trigger_evaluator import queries
from hairspring_services.trigger_evaluator.batch import Batch, Cause
from hairspring_services.trigger_evaluator.clauses import Clause
from hairspring_services.trigger_evaluator.ledger import Ledger
from hairspring_services.trigger_evaluator.matching import Reading
from hairspring_services.trigger_evaluator.open_windows import OpenWindows
from hairspring_services.trigger_evaluator.version import Version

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
    windows = OpenWindows(ledger, batch)
    sieve: Sieve[Version, Cause, Clause] = Sieve(batch, windows)
    wanted_marks, wanted_windows = (
        {match.mark for match in matches if match.mark},
        {match.window for match in matches if match.window},
    )
    if wanted_marks or wanted_windows:
        for is_window, identity, state in await queries.states(
            ledger.database, list(wanted_marks), list(wanted_windows)
        ):
            if is_window:
                windows.load(identity, state)
            else:
                sieve.marks[identity] = _decode_mark(state)

    # If more windows are due than one batch takes, time can move only as far as the last of those that were read.
    horizon, latest = math.inf, max(reading.at for reading in readings)
    if replaying or ledger.next_due <= latest:
        due = await queries.due_windows(
            ledger.database, latest, replaying or list(ledger.catalog.replays), bool(replaying), _DUE_AT_ONCE
        )
        for identity, state, _ in due:
            windows.load(identity, state)
        horizon = due[-1]["due_at"] if len(due) == _DUE_AT_ONCE else math.inf
        ledger.next_due = -math.inf

    count = 0
    for reading in readings:
        if windows.next_due <= reading.at:
            await windows.expire(min(reading.at, horizon))
        if reading.at >= horizon or batch.is_full:
            break
        if reading.ends_poll_of and not await windows.flush_batches(reading.ends_poll_of, reading.at):
            break
        for match in reading.matches:
            if sieve.sift(match):
                await windows.gather(match)
        count += 1
    windows.save()
    for identity, trigger_id in sieve.changed_marks.items():
        batch.marks.append((identity, trigger_id, None, encode(sieve.marks[identity])))
    return Decided(batch, count)
