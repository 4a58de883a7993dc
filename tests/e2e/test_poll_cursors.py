"""A poll's cursor passes nothing over."""

import asyncio
import random
from datetime import UTC, datetime, timedelta

import asyncpg
import pytest
from aiohttp import web

from hairspring import HairspringError
from support.cluster import Cluster
from support.polls import ID, define, polled_again, serving_api, shown, table_poll
from support.waiting import until

AT = {"from": "{{ event.data.at }}"}


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    cluster = Cluster(postgres, tmp_path_factory.mktemp("cluster"), SECRET_SHOP=postgres.url)
    try:
        yield asyncio.run(cluster.start())
    finally:
        cluster.close()


@pytest.fixture
async def api(user):
    async with serving_api() as api:
        yield api
        await user.disable(user.name)


@pytest.fixture
async def shop(postgres, user):
    async with asyncpg.create_pool(postgres.url, min_size=1) as pool:
        yield pool
        await user.disable(user.name)


def instant(seconds=0):
    return f"{datetime.now(UTC) + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"


async def seen(user):
    await polled_again(user)
    return [run["steps"][0]["output"] for run in await user.reach(len(await user.all_runs()))]


async def fires_each_once(user, final):
    async def has_all():
        states.clear()
        states.extend((item["id"], item["state"]) for item in await seen(user))
        return set(final) <= set(states)

    states = []
    await until(has_all, "every final state to fire")
    assert len(states) == len(set(states))


@pytest.mark.parametrize("seed", range(3))
async def test_every_final_state_of_an_api_fires_though_rows_tie_and_change_between_pages(user, api, seed):
    chance, changes = random.Random(seed), 30
    clock = datetime.now(UTC) - timedelta(days=1)
    rows = {}

    def change(id):
        nonlocal clock
        clock += timedelta(minutes=chance.choice([0, 0, 1, 20]))
        late = clock - timedelta(minutes=chance.choice([0, 0, 4]))
        before = rows.get(id, {"state": 0, "at": ""})
        rows[id] = {"id": id, "state": before["state"] + 1, "at": max(before["at"], f"{late:%Y-%m-%dT%H:%M:%SZ}")}

    async def answer(request, page):
        nonlocal changes
        found = [row for row in rows.values() if row["at"] >= request.query["since"]]
        found.sort(key=lambda row: (row["at"], row["id"]), reverse=seed == 2)
        reply = {"data": found[page * 2 :][:2], "next": page + 1 if len(found) > page * 2 + 2 else None}
        if changes and chance.random() < 0.6:
            changes -= 1
            change(
                chance.choice(reply["data"])["id"] if reply["data"] and chance.random() < 0.7 else chance.randrange(20)
            )
        return web.json_response(reply)

    for id in range(12):
        change(id)
    api.fault = answer
    await define(user, api.poll("token", cursor=AT | {"since": "2d"}, every="100ms"))
    await until(lambda: not changes, "the changes to be made")
    await fires_each_once(user, [(row["id"], row["state"]) for row in rows.values()])


@pytest.mark.parametrize(
    ("column", "value", "since"), [("bigint", "nextval('ticks') / 3", 0), ("timestamptz", "now()", "1h")]
)
async def test_every_final_state_of_a_table_fires_though_rows_tie_commit_late_and_are_limited(
    user, shop, column, value, since
):
    chance, table = random.Random(column), f"rows_{column}"
    await shop.execute(
        f"create sequence if not exists ticks; create table {table} (id int primary key, state int, at {column})"
    )
    poll = table_poll(table, cursor=AT | {"since": since})
    poll["sql"]["query"] = f"select * from {table} where at > $1 order by at limit 2"
    await shop.execute("select setval('ticks', 3)")
    await define(user, poll)
    change = f"insert into {table} values ($1, 1, {value}) on conflict (id) do update set state = {table}.state + 1, at = excluded.at"
    for round in range(3):
        async with shop.acquire() as slow, slow.transaction():
            await slow.execute(change, 100 + round)
            for _ in range(8):
                await shop.execute(change, chance.randrange(10))
            await polled_again(user)
    await fires_each_once(user, [tuple(row) for row in await shop.fetch(f"select id, state from {table}")])


async def test_an_api_that_gives_a_few_at_a_time_is_drained(user, api):
    rows = [{"id": n, "state": 1, "at": instant(n // 2 * 600 - 86400)} for n in range(15)]

    async def answer(request, _):
        return web.json_response({"data": [row for row in rows if row["at"] > request.query["since"]][:5]})

    api.fault = answer
    poll = api.poll("link", {"query": {"since": "{{ cursor }}", "limit": 5}}, cursor=AT | {"since": "2d"})
    await define(user, poll)
    await fires_each_once(user, [(n, 1) for n in range(15)])


async def test_a_second_change_in_the_same_second_fires_and_an_unchanged_item_does_not(user, api):
    api.items = [{"id": 1, "status": "new", "at": instant()}]
    await define(user, api.poll(cursor=AT | {"since": "1h"}))
    await user.reach(1)
    api.items[0]["status"] = "paid"
    assert [item["status"] for item in await seen(user)] == ["new", "paid"]


async def test_an_item_dated_in_the_future_fires_once_and_hides_nothing(user, api):
    api.items = [{"id": 1, "at": "2099-01-01T00:00:00Z"}]
    await define(user, api.poll(cursor=AT))
    await polled_again(user)
    api.items.append({"id": 2, "at": instant()})
    assert [item["id"] for item in await seen(user)] == [1, 2]


async def test_a_row_dated_today_fires(user, shop):
    await shop.execute("create table invoices (id int, at date)")
    await define(user, table_poll("invoices", cursor=AT))
    await shop.execute("insert into invoices values (1, current_date - 2), (2, (now() at time zone 'UTC')::date)")
    assert [item["id"] for item in await seen(user)] == [2]


async def test_a_timestamp_with_no_zone_is_in_the_installations(launch, shop, postgres, user):
    await user.define()
    other = await launch(SECRET_SHOP=postgres.url)
    await other.apply({"settings": {"timezone": "America/New_York"}})
    await shop.execute("create table orders (id int, at timestamp)")
    await define(other, table_poll("orders", cursor=AT))
    await shop.execute(
        "insert into orders select n, now() at time zone 'America/New_York' - n * interval '1h' from generate_series(0, 1) n"
    )
    assert [item["id"] for item in await seen(other)] == [0]
    assert await shown(other, "error") is None


async def test_a_query_that_would_skip_rows_is_refused(user):
    sql = {"connection": "shop", "query": "select * from t where at >= $1 offset 5", "params": ["{{ cursor }}"]}
    with pytest.raises(HairspringError, match="offset"):
        await define(user, {"sql": sql, "every": "1m", "id": ID, "cursor": AT})
