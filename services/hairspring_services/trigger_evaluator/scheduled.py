"""Runs for schedules: the clock's ticks, and backfills."""

import math

from hairspring_core import clock
from hairspring_core.gates.event import Event
from hairspring_core.messages.internal import BackfillReply, BackfillRequest, TickReply, TickRequest
from hairspring_core.store.evaluation.commit import ClosedRange, ScheduleAdvance
from hairspring_core.store.schedules.cursors import schedule_steps
from hairspring_core.store.schedules.fired_ranges import fired_ranges_between
from hairspring_core.timing import fired_ranges
from hairspring_core.values.times import format_instant
from hairspring_services.trigger_evaluator.batch import Cause
from hairspring_services.trigger_evaluator.committer import Committer


def _cause(nominal: float, due_at: float, backfill: bool = False) -> Cause:
    cause = Cause.of(Event(format_instant(nominal), None, {}, nominal, due_at))
    cause.scheduled_for, cause.time, cause.backfill = cause.scope["event"]["id"], due_at, backfill
    cause.origin = None if backfill else cause.scheduled_for  # a backfill may repeat a firing that was rolled back
    return cause


async def tick(committer: Committer, requests: list[TickRequest]) -> list[TickReply]:
    while True:
        batch, replies = await committer.new_batch([]), []
        rows = await schedule_steps(
            committer.database, [tick.trigger_id for request in requests for tick in request.ticks]
        )
        causes: dict[tuple[float, float], Cause] = {}
        for request in requests:
            before = len(batch.advances)
            for tick in request.ticks:
                row, version = rows.get(tick.trigger_id), committer.catalog.version_at(tick.trigger_id, math.inf)
                if row is None or version is None or row.step != tick.step:
                    continue
                del rows[tick.trigger_id]  # another clock's copy of this tick may follow
                advance, cursor = tick.advance, tick.advance.cursor
                for nominal in advance.firings:
                    when = (nominal, nominal + advance.offset)
                    batch.fire(version, causes.get(when) or causes.setdefault(when, _cause(*when)))
                closed = fired_ranges.extend(row.open_range, advance.firings)
                first, last, gap = closed.pop() if closed else (None, None, None)
                batch.fired_ranges += [ClosedRange(tick.trigger_id, *each) for each in closed]
                batch.advances.append(
                    ScheduleAdvance(
                        tick.trigger_id,
                        cursor.version_id,
                        cursor.through,
                        cursor.restarted_at,
                        cursor.spent,
                        advance.missed,
                        advance.next_at,
                        first,
                        last,
                        gap,
                        tick.error,
                    )
                )
            replies.append(TickReply(len(batch.advances) - before))
        if await committer.commit(batch):
            return replies


async def backfill(committer: Committer, requests: list[BackfillRequest]) -> list[BackfillReply]:
    return [await _backfill(committer, request) for request in requests]


async def _backfill(committer: Committer, request: BackfillRequest) -> BackfillReply:
    """A backfilled run's delay and ttl count from now, since every one of them is late."""
    while True:
        batch, now = await committer.new_batch([]), clock.now()
        version = committer.catalog.version_at(request.trigger_id, math.inf)
        ran = await fired_ranges_between(
            committer.database, request.trigger_id, request.instants[0], request.instants[-1]
        )
        instants = fired_ranges.not_yet_run(request.instants, ran)
        run_ids = [batch.fire(version, _cause(nominal, now, backfill=True)) for nominal in instants] if version else []
        batch.fired_ranges = [ClosedRange(request.trigger_id, *each) for each in fired_ranges.extend(None, instants)]
        if await committer.commit(batch):
            return BackfillReply(instants, run_ids)
