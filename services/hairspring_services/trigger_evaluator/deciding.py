"""The second of a batch's two steps: reads the state that the remaining gates need, and passes events through them."""

import math
from dataclasses import dataclass

from hairspring_core.gates.key_states import KeyState
from hairspring_core.gates.stateful import StatefulGates
from hairspring_core.store.evaluation.commit import NewState
from hairspring_core.store.evaluation.gates import due_windows, find_states
from hairspring_core.values import data
from hairspring_core.values.data import encode
from hairspring_services.trigger_evaluator.batch import Batch, Cause
from hairspring_services.trigger_evaluator.clauses import Clause
from hairspring_services.trigger_evaluator.committer import Committer
from hairspring_services.trigger_evaluator.matching import Reading
from hairspring_services.trigger_evaluator.open_windows import OpenWindows
from hairspring_services.trigger_evaluator.version import Version

_DUE_AT_ONCE = 2000
_decode_key_state = data.decoder(KeyState).decode


@dataclass(slots=True)
class Decided:
    batch: Batch
    count: int  # how many of the readings fitted


async def decide(committer: Committer, readings: list[Reading], replaying: list[int] | None = None) -> Decided:
    """Timers fire for the `replaying` triggers, or else for the live ones."""
    matches = [match for reading in readings for match in reading.matches]
    batch = await committer.new_batch(
        [
            identity
            for match in matches
            for identity in (match.event_identity, match.business_identity, match.cancelled)
            if identity
        ]
    )
    windows = OpenWindows(committer, batch)
    gates: StatefulGates[Version, Cause, Clause] = StatefulGates(batch, windows)
    wanted_key_states, wanted_windows = (
        {match.key_state for match in matches if match.key_state},
        {match.window for match in matches if match.window},
    )
    if wanted_key_states or wanted_windows:
        for row in await find_states(committer.database, list(wanted_key_states), list(wanted_windows)):
            if row.is_window:
                windows.load(row.fingerprint, row.state)
            else:
                gates.key_states[row.fingerprint] = _decode_key_state(row.state)

    # If more windows are due than one batch takes, time can move only as far as the last of those that were read.
    horizon, latest = math.inf, max(reading.at for reading in readings)
    if replaying or committer.next_due <= latest:
        trigger_ids = replaying or committer.catalog.behind
        due = await due_windows(
            committer.database, until=latest, trigger_ids=trigger_ids, of_those=bool(replaying), most=_DUE_AT_ONCE
        )
        for window in due:
            windows.load(window.fingerprint, window.state)
        horizon = due[-1].due_at if len(due) == _DUE_AT_ONCE else math.inf
        committer.next_due = -math.inf

    count = 0
    for reading in readings:
        if windows.next_due <= reading.at:
            await windows.expire(min(reading.at, horizon))
        if reading.at >= horizon or batch.is_full:
            break
        if reading.ends_poll_of and not await windows.flush_batches(reading.ends_poll_of, reading.at):
            break
        for match in reading.matches:
            if gates.sift(match):
                await windows.gather(match)
        for kept in reading.set_aside:
            batch.set_aside.append(kept)
            batch.size += len(kept.event or b"")
        count += 1
    windows.save()
    for identity, trigger_id in gates.changed_key_states.items():
        batch.key_states.append(NewState(identity, trigger_id, None, encode(gates.key_states[identity])))
    return Decided(batch, count)
