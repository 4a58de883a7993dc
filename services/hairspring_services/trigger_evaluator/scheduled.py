"""Runs for schedules: the clock's ticks, and backfills."""

import math
import time

from hairspring.gates.event import Event
from hairspring.messages.internal import BackfillReply, BackfillRequest, TickReply, TickRequest
from hairspring.store.streaks import streaks_between
from hairspring.timing import streaks
from hairspring.timing.streaks import Streak
from hairspring.values.times import format_instant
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
                streak = (
                    None
                    if row["streak_first"] is None
                    else Streak(row["streak_first"], row["streak_last"], row["streak_gap"])
                )
                closed = streaks.extend(streak, advance.firings)
                still_open = closed.pop() if closed else (None, None, None)
                batch.streaks += [(tick.trigger_id, *streak) for streak in closed]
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
        ran = await streaks_between(ledger.database, request.trigger_id, request.instants[0], request.instants[-1])
        instants = streaks.not_yet_run(request.instants, ran)
        run_ids = [batch.fire(version, _cause(nominal, now, backfill=True)) for nominal in instants] if version else []
        batch.streaks = [(request.trigger_id, *streak) for streak in streaks.extend(None, instants)]
        if await ledger.commit(batch):
            return BackfillReply(instants, run_ids)
