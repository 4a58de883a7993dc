"""Evaluates the events that were set aside for triggers with slow templates, in turns with live evaluation.

Such a trigger gets its events in their order and with their times, so only its runs come later than they would have.
"""

import math
import time
from collections.abc import Iterator

from hairspring_core.gates.event import Event
from hairspring_core.store.evaluation.set_aside import SetAsideRow, oldest_set_aside
from hairspring_core.values import data, limits
from hairspring_services.trigger_evaluator.committer import Committer
from hairspring_services.trigger_evaluator.costs import Costs
from hairspring_services.trigger_evaluator.deciding import decide
from hairspring_services.trigger_evaluator.matching import Reading, match_event, match_item, take_batch

_ROWS, _BYTES = 200, 2 * limits.MIB
_MOST_REST = 0.1  # in which other events can make all their round trips
_decode_event = data.decoder(Event).decode


class SlowTriggers:
    def __init__(self, committer: Committer) -> None:
        self._committer, self._catalog = committer, committer.catalog
        self._rests_until = 0.0

    async def work(self) -> float:
        """One batch, of the trigger whose turn it is. Returns how long may pass before the next."""
        if not (waiting := self._catalog.set_aside):
            return math.inf
        if (began := time.monotonic()) < self._rests_until:
            return self._rests_until - began
        trigger_id = next(iter(waiting))
        waiting[trigger_id] = until = waiting.pop(trigger_id)
        if rows := await oldest_set_aside(self._committer.database, trigger_id, _ROWS, _BYTES):
            await self._evaluate(trigger_id, rows)
        elif began > until:
            batch = await self._committer.new_batch([])
            batch.joined = [trigger_id]
            await self._committer.commit(batch)
        rest = min((time.monotonic() - began) / 4, _MOST_REST) if rows else _MOST_REST / len(waiting or [0])
        self._rests_until = time.monotonic() + rest
        return rest

    async def _evaluate(self, trigger_id: int, rows: list[SetAsideRow]) -> None:
        costs = Costs()
        decided = await decide(self._committer, take_batch(self._read(trigger_id, rows, costs)), [trigger_id])
        decided.batch.caught_up = [row.id for row in rows[: decided.count]]
        await self._committer.commit(decided.batch)
        self._catalog.note_slow(costs.slow_triggers() + decided.batch.costs.slow_triggers())

    def _read(self, trigger_id: int, rows: list[SetAsideRow], costs: Costs) -> Iterator[Reading]:
        catalog = self._catalog
        for row in rows:
            if row.event is None:
                yield Reading(row.arrived_at, [], ends_poll_of=trigger_id)
                continue
            event, revision = _decode_event(row.event), catalog.known(row.revision)
            if row.is_polled:
                yield Reading(row.arrived_at, match_item(event, revision, trigger_id, catalog, costs))
            else:
                matches = match_event(event, revision, catalog, lambda version: version.trigger_id == trigger_id, costs)
                yield Reading(row.arrived_at, matches)
