"""Polls under kills and freezes, with two listeners. Dedupe is off, so that it cannot hide an item stored twice."""

import asyncio
import signal

import asyncpg

from support.cluster import kill
from support.polls import define, fired, items, polled_again, serving_api, shown, table_poll
from support.waiting import until

LISTENER = "constraint-listener"


async def restart_listeners(cluster):
    for child in cluster.replicas[LISTENER]:
        kill(child)
    await asyncio.gather(*map(cluster.revive, cluster.replicas[LISTENER]))


async def test_kills_while_fetching_and_while_storing_lose_and_repeat_nothing(launch, postgres):
    # The inbox is small and nothing empties it, so the table's poll stops part-way through storing.
    user = await launch(without=["trigger-evaluator"], SECRET_SHOP=postgres.url, INBOX_BYTES="64KiB")
    cluster = user.cluster
    await cluster.add(LISTENER)
    shop = await asyncpg.connect(postgres.url)
    await shop.execute(
        "create table killed as select n as id, n / 7 as at from generate_series(1, 2500) n order by n / 7 desc, n"
    )
    await shop.close()

    async with serving_api() as api:
        stalled = asyncio.Event()

        async def stall(request, page):
            if page == 5 and not stalled.is_set():
                stalled.set()
                await asyncio.Event().wait()

        api.items, api.fault = items(range(1, 101)), stall
        await define(user, table_poll("killed"), name="table", dedupe=False)
        await define(user, api.poll(), name="api", dedupe=False)
        await stalled.wait()
        full = "select from fn.inbox_usage where bytes >= 32 * 1024"
        await until(lambda: cluster.sql(full), "the polls' half of the inbox to fill")
        [(stored, newest)] = await cluster.sql(
            "select count(*), max(split_part(event_id, '@', 2)::int) from hairspring.inbox"
        )
        assert stored < 2500
        assert await shown(user, "cursor", "table") == newest
        assert await shown(user, "cursor", "api") == 0

        await restart_listeners(cluster)
        api.items += items(range(101, 121))
        await cluster.add("trigger-evaluator")
        await user.reach(2500, trigger="table")
        await polled_again(user, "table")
        await polled_again(user, "api")
    assert await fired(user, "table") == [f"{n}@{n // 7}" for n in range(1, 2501)]
    assert await fired(user, "api") == [f"{n}@{n}" for n in range(1, 121)]


async def test_a_frozen_listener_is_replaced_and_its_late_answer_refused(launch):
    user = await launch()
    cluster, frozen = user.cluster, user.cluster.only(LISTENER)
    async with serving_api() as api:

        async def freeze(request, page):
            if len(api.requests) == 2:
                frozen.process.send_signal(signal.SIGSTOP)

        api.items, api.fault = items(range(1, 16)), freeze
        await define(user, api.poll(), dedupe=False)
        await until(lambda: len(api.requests) == 2, "the second page")
        other = await cluster.add(LISTENER)
        await user.reach(15)

        api.items += items([16])
        await user.reach(16)
        frozen.process.send_signal(signal.SIGCONT)
        kill(other, signal.SIGTERM)
        api.items += items([17])
        await polled_again(user)
    assert await fired(user) == [f"{n}@{n}" for n in range(1, 18)]
    assert await shown(user, "cursor") == 17
