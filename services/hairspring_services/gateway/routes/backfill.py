"""Running a past range of a schedule."""

from itertools import islice, takewhile
from typing import NamedTuple

from aiohttp import web

from hairspring_core import clock
from hairspring_core.messages.api import Backfill, Backfilled, BackfilledMany, BackfillMany
from hairspring_core.messages.internal import BackfillReply, BackfillRequest
from hairspring_core.store.schedules.fired_ranges import fired_ranges_between
from hairspring_core.store.schedules.reading import room_before_skipping, schedules_by_name
from hairspring_core.timing.fired_ranges import not_yet_run
from hairspring_core.timing.ticks import first_owed
from hairspring_core.values import data, limits
from hairspring_core.values.times import format_instant, parse_instant
from hairspring_services.gateway.access.audit import note
from hairspring_services.gateway.access.roles import ACT, SCHEDULERS
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.evaluator_requests import ask_evaluator
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.routes.triggers import require
from hairspring_services.gateway.unreadable import cannot_read
from hairspring_services.gateway.web import Refusal, name_of, read_json, sentence, text_of

_MOST_FIRINGS = 10_000  # in one request


class _Range(NamedTuple):
    trigger_id: int
    firings: int
    owed: list[float]


async def backfill(gateway: Gateway, request: web.Request) -> Backfilled:
    """Makes a run for each firing in a past range that has not had one. Asking twice makes none twice."""
    name, wanted = name_of(request), await read_json(request, Backfill)
    await require(gateway, request, [name])
    return (await _backfill(gateway, request, [name], wanted))[name]


async def backfill_many(gateway: Gateway, request: web.Request) -> BackfilledMany:
    """The same range of several triggers. If it is refused for one, no run is made."""
    wanted = await read_json(request, BackfillMany)
    if len(wanted.names) > limits.PAGE:
        raise Refusal(400, f"One request backfills at most {limits.PAGE:,} triggers.")
    await require(gateway, request, [text_of(name, "A name") for name in wanted.names])
    return BackfilledMany(await _backfill(gateway, request, wanted.names, wanted))


async def _backfill(
    gateway: Gateway, request: web.Request, names: list[str], wanted: Backfill
) -> dict[str, Backfilled]:
    ranges, room = {}, _MOST_FIRINGS
    for name in dict.fromkeys(names):
        ranges[name] = await _range_of(gateway, name, wanted, room)
        room -= ranges[name].firings
    results = {}
    for name, (trigger_id, firings, owed) in ranges.items():
        reply = BackfillReply(owed, [])
        if owed and not wanted.dry_run:
            body = data.encode(BackfillRequest(trigger_id, owed))
            reply = await ask_evaluator(
                gateway.bus, "backfill", body, BackfillReply, "Ask again: no firing is run twice."
            )
        results[name] = Backfilled(
            list(map(format_instant, reply.instants)), list(map(str, reply.run_ids)), firings - len(reply.instants)
        )
        made = sum(len(result.run_ids) for result in results.values())
        note(request, detail=f"{made:,} runs from {wanted.start} to {wanted.end}")
    return results


async def _range_of(gateway: Gateway, name: str, wanted: Backfill, room: int) -> _Range:
    schedule = (await schedules_by_name(gateway.database, gateway.eras, [name])).get(name)
    if schedule and schedule.unreadable:
        raise cannot_read(("triggers", name), schedule.unreadable.__cause__)
    if not (schedule and schedule.eras) or (timing := schedule.eras[-1].schedule) is None:
        raise Refusal(409, f"The trigger {name!r} has no schedule.")
    table = timing.timetable()
    try:
        start = parse_instant(wanted.start, table.zone)
        end = parse_instant(f"{wanted.end}T23:59:59.999" if len(wanted.end) == 10 else wanted.end, table.zone)
    except ValueError as error:
        raise Refusal(400, sentence(error)) from None
    if start > min(end, clock.now()):
        raise Refusal(400, "`from` must be in the past, and no later than `to`.")
    # What the clock has yet to account for is left to it, or both would run it.
    end = min(end, clock.now(), first_owed(schedule.cursor, schedule.eras) - 0.001)
    instants = list(islice(takewhile(lambda instant: instant <= end, table.after(start - 0.001)), room + 1))
    if len(instants) > room:
        raise Refusal(400, f"The range holds more than the limit of {_MOST_FIRINGS:,} firings. Backfill it in parts.")

    trigger_id = schedule.trigger_id
    owed = (
        not_yet_run(instants, await fired_ranges_between(gateway.database, trigger_id, start, end)) if instants else []
    )
    if len(owed) > (most := await room_before_skipping(gateway.database, trigger_id) or len(owed)):
        raise Refusal(
            409,
            f"The limits of {name!r} let {most:,} of these {len(owed):,} runs start, and would skip the rest. "
            "Give them `overflow: wait` meanwhile, or backfill in parts.",
        )
    return _Range(trigger_id, len(instants), owed)


ROUTES = [
    Route("POST", "/v1/triggers/{name}/backfill", backfill, Backfilled, Backfill, who=ACT | SCHEDULERS),
    Route("POST", "/v1/triggers/backfill", backfill_many, BackfilledMany, BackfillMany, who=ACT | SCHEDULERS),
]
