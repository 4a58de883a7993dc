"""Shorthands for the tests of gates and limits."""

import asyncio
import json
from datetime import UTC, datetime

import asyncpg
import nats

from hairspring_core.messages.subjects import Subjects
from hairspring_core.store.function_sets import qualify
from support.waiting import until

KEY = "{{ event.data.k }}"


def instant(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


async def arrive(user, arrivals):
    """Has events evaluated as if they came at their own times. These lie ahead, or the present would overtake them."""
    connection = await asyncpg.connect(user.cluster.database_url)
    async with connection.transaction():
        rows = [(event.topic, event.id, None, 0, b"{}", json.dumps(event.data).encode(), None) for event in arrivals]
        assert await connection.fetchval(qualify("select fn.accept_events($1, 1e12::bigint)"), rows)
        await connection.execute(
            """update hairspring.inbox i set accepted_at = to_timestamp(($1::float8[])[$2 + 1 - newest.place])
               from (select id, row_number() over (order by id desc) as place from hairspring.inbox) newest
               where i.id = newest.id and newest.place <= $2""",
            [event.at for event in arrivals],
            len(arrivals),
        )
    last = await connection.fetchval("select max(id) from hairspring.inbox")
    as_service = await nats.connect(user.cluster.nats.url)  # to wake the relay, as the gateway would
    await as_service.publish(Subjects().hint("inbox"))
    await as_service.flush()
    await as_service.close()
    await until(lambda: connection.fetchval("select inbox_id >= $1 from hairspring.evaluator", last or 0), "evaluation")
    await connection.close()


async def whole_runs(user, trigger=None):
    """Oldest first, each with its events."""
    return await asyncio.gather(*(user.run(run["id"]) for run in await user.all_runs(trigger)))


def event_ids(run):
    return [event["id"] for event in run["events"] or [run["event"]]]


async def drops(user, trigger=None):
    return [(drop["event_id"], drop["reason"]) async for drop in user.drops(trigger or user.name)][::-1]


async def states_become(user, expected, trigger=None):
    """`expected` is the runs' states, oldest first, with spaces between."""
    runs = []

    async def reached():
        runs[:] = await user.all_runs(trigger)
        return [run["state"] for run in runs] == expected.split()

    try:
        await until(reached, expected)
    except AssertionError as error:
        raise AssertionError(f"{error}; the runs are {[(run['state'], run['reason']) for run in runs]}") from None
    return runs


async def says(user, run, words):
    async def said():
        return words in ((await user.run(run["id"]))["reason"] or "")

    await until(said, f"the reason {words!r}")


async def incidents(user, trigger=None):
    return [found["kind"] async for found in user.incidents() if found["trigger"] == (trigger or user.name)]
