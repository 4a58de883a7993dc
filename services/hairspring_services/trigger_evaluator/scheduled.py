"""Runs for schedules: the clock's ticks, and backfills."""

import math
import time

from hairspring_core.gates.event import Event
from hairspring_core.messages.internal import BackfillReply, BackfillRequest, TickReply, TickRequest
from hairspring_core.store.schedules.fired_ranges import fired_ranges_between
from hairspring_core.timing import fired_ranges
from hairspring_core.timing.fired_ranges import FiredRange
from hairspring_core.values.times import format_instant
from hairspring_services.trigger_evaluator import queries
from hairspring_services.trigger_evaluator.batch import Cause
from hairspring_services.trigger_evaluator.ledger import Ledger


def _cause(nominal: float, due_at: float, backfill: bool = False) -> Cause:
    cause = Cause.of(Event(format_instant(nominal), None, {}, nominal, due_at))
    cause.scheduled_for, cause.time, cause.backfill = cause.scope["event"]["id"], due_at, backfill
    return cause


async def tick(ledger: Ledger, requests: list[TickRequest]) -> list[TickReply]:
    while True:
        batch, replies = await ledger.new_batch([]), []
        rows = await queries.schedules(
            ledger.database, [tick.trigger_id for request in requests for tick in request.ticks]
        )
        causes: dict[tuple[float, float], Cause] = {}
        for request in requests:
            before = len(batch.advances)
            for tick in request.ticks:
                row, version = rows.get(tick.trigger_id), ledger.catalog.version_at(tick.trigger_id, math.inf)
                if row is None or version is None or row["step"] != tick.step:
                    continue
                del rows[tick.trigger_id]  # another clock's copy of this tick may follow
                advance, cursor = tick.advance, tick.advance.cursor
                for nominal in advance.firings:
                    when = (nominal, nominal + advance.offset)
                    batch.fire(version, causes.get(when) or causes.setdefault(when, _cause(*when)))
                fired_range = (
                    None
                    if row["range_first"] is None
                    else FiredRange(row["range_first"], row["range_last"], row["range_gap"])
                )
                closed = fired_ranges.extend(fired_range, advance.firings)
                still_open = closed.pop() if closed else (None, None, None)
                batch.fired_ranges += [(tick.trigger_id, *fired_range) for fired_range in closed]
                batch.advances.append(
                    (
                        *(tick.trigger_id, cursor.version_id, cursor.through, cursor.restarted_at, cursor.spent),
                        *(advance.missed, advance.next_at, *still_open, tick.error),
                    )
                )
            replies.append(TickReply(len(batch.advances) - before))
        if await ledger.commit(batch):
            return replies


async def backfill(ledger: Ledger, requests: list[BackfillRequest]) -> list[BackfillReply]:
    return [await _backfill(ledger, request) for request in requests]


async def _backfill(ledger: Ledger, request: BackfillRequest) -> BackfillReply:
    """A backfilled run's delay and ttl count from now, since every one of them is late."""
    while True:
        batch, now = await ledger.new_batch([]), time.time()
        version = ledger.catalog.version_at(request.trigger_id, math.inf)
        ran = await fired_ranges_between(ledger.database, request.trigger_id, request.instants[0], request.instants[-1])
        instants = fired_ranges.not_yet_run(request.instants, ran)
        run_ids = [batch.fire(version, _cause(nominal, now, backfill=True)) for nominal in instants] if version else []
        batch.fired_ranges = [(request.trigger_id, *fired_range) for fired_range in fired_ranges.extend(None, instants)]
        if await ledger.commit(batch):
            return BackfillReply(instants, run_ids)
