"""Running a past range of a schedule."""

import time
from itertools import islice, takewhile

from aiohttp import web

from hairspring.messages.api import Backfill, Backfilled
from hairspring.messages.internal import BackfillReply, BackfillRequest
from hairspring.store.streaks import streaks_between
from hairspring.store.timings import VERSION_IDS, cursor_of
from hairspring.timing.streaks import not_yet_run
from hairspring.timing.ticks import first_owed
from hairspring.values import data
from hairspring.values.times import format_instant, parse_instant
from hairspring_services.gateway.access.audit import note
from hairspring_services.gateway.access.roles import ACT, SCHEDULERS
from hairspring_services.gateway.asking import ask_evaluator
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.routes.triggers import require
from hairspring_services.gateway.web import Refusal, Route, name_of, read_json, sentence

_MOST_FIRINGS = 10_000


async def backfill(gateway: Gateway, request: web.Request) -> Backfilled:
    """Makes a run for each firing in a past range that has not had one. Asking twice makes none twice."""
    name, wanted = name_of(request), await read_json(request, Backfill)
    await require(gateway, request, [name])
    rows = await gateway.database.fetch(
        f"""select s.*, {VERSION_IDS} from hairspring.schedules s join hairspring.triggers t on t.id = s.trigger_id
            where t.name = $1 and t.deleted_at is null""",
        name,
    )
    eras = next(iter(await gateway.eras.of(rows)), None)
    if not eras or (timing := eras[-1].schedule) is None:
        raise Refusal(409, f"The trigger {name!r} has no schedule.")
    table = timing.timetable()
    try:
        start = parse_instant(wanted.start, table.zone)
        end = parse_instant(f"{wanted.end}T23:59:59.999" if len(wanted.end) == 10 else wanted.end, table.zone)
    except ValueError as error:
        raise Refusal(400, sentence(error)) from None
    if start > min(end, time.time()):
        raise Refusal(400, "`from` must be in the past, and no later than `to`.")
    # What the clock has yet to account for is left to it, or both would run it.
    end = min(end, time.time(), first_owed(cursor_of(rows[0]), eras) - 0.001)
    instants = list(islice(takewhile(lambda instant: instant <= end, table.after(start - 0.001)), _MOST_FIRINGS + 1))
    if len(instants) > _MOST_FIRINGS:
        raise Refusal(400, f"The range holds more than the limit of {_MOST_FIRINGS:,} firings. Backfill it in parts.")

    trigger_id = rows[0]["trigger_id"]
    owed = not_yet_run(instants, await streaks_between(gateway.database, trigger_id, start, end)) if instants else []
    reply = BackfillReply(owed, [])
    if owed and not wanted.dry_run:
        body = data.encode(BackfillRequest(trigger_id, owed))
        reply = await ask_evaluator(gateway.bus, "backfill", body, BackfillReply, "Ask again: no firing is run twice.")
    note(request, detail=f"{len(reply.run_ids):,} runs from {format_instant(start)} to {format_instant(end)}")
    return Backfilled(
        list(map(format_instant, reply.instants)), list(map(str, reply.run_ids)), len(instants) - len(reply.instants)
    )


ROUTES = [Route("POST", "/v1/triggers/{name}/backfill", backfill, Backfilled, Backfill, who=ACT | SCHEDULERS)]
