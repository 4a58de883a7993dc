"""The second of a batch's two steps: reads the state that the remaining gates need, and passes events through them."""

import math
from dataclasses import dataclass

import msgspec

from hairspring_core.gates.key_states import KeyState
from hairspring_core.gates.stateful import StatefulGates
from hairspring_core.values.data import encode
from hairspring_services.trigger_evaluator import queries
from hairspring_services.trigger_evaluator.batch import Batch, Cause
from hairspring_services.trigger_evaluator.clauses import Clause
from hairspring_services.trigger_evaluator.ledger import Ledger
from hairspring_services.trigger_evaluator.matching import Reading
from hairspring_services.trigger_evaluator.open_windows import OpenWindows
from hairspring_services.trigger_evaluator.version import Version

_DUE_AT_ONCE = 2000
_decode_key_state = msgspec.json.Decoder(KeyState).decode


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
    gates: StatefulGates[Version, Cause, Clause] = StatefulGates(batch, windows)
    wanted_key_states, wanted_windows = (
        {match.key_state for match in matches if match.key_state},
        {match.window for match in matches if match.window},
    )
    if wanted_key_states or wanted_windows:
        for is_window, identity, state in await queries.states(
            ledger.database, list(wanted_key_states), list(wanted_windows)
        ):
            if is_window:
                windows.load(identity, state)
            else:
                gates.key_states[identity] = _decode_key_state(state)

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
            if gates.sift(match):
                await windows.gather(match)
        count += 1
    windows.save()
    for identity, trigger_id in gates.changed_key_states.items():
        batch.key_states.append((identity, trigger_id, None, encode(gates.key_states[identity])))
    return Decided(batch, count)
