"""Polls of a paged API and of a table, through the running product."""

import asyncio
import time
from datetime import UTC, datetime, timedelta

import asyncpg
import pytest
from aiohttp import web

from hairspring import HairspringError
from support.cluster import Cluster
from support.polls import FROM_ZERO, define, fired, items, polled_again, serving_api, shown, table_poll
from support.waiting import until

KEY = "k3y-for-the-api"


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    cluster = Cluster(postgres, tmp_path_factory.mktemp("cluster"), SECRET_SHOP=postgres.url, SECRET_API_KEY=KEY)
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
    connection = await asyncpg.connect(postgres.url)
    yield connection
    await user.disable(user.name)
    await connection.close()


async def drops(user):
    return [drop async for drop in user.drops(user.name)][::-1]


async def failing(user, words):
    async def says():
        return words in (await shown(user, "error") or "")

    await until(says, f"an error with {words!r}")


@pytest.mark.parametrize("paging", ["url", "token", "link"])
async def test_every_item_fires_once_and_oldest_first(user, api, paging):
    api.items = items(range(1, 36))
    await define(user, api.poll(paging))
    await user.reach(35)
    api.items += [{"id": 7, "at": 36}]
    await polled_again(user)
    assert await fired(user) == [*(f"{n}@{n}" for n in range(1, 36)), "7@36"]
    assert await shown(user, "cursor") == 36
    assert api.requests[-1].query["since"] == "36"
    assert await drops(user) == []


async def test_items_that_share_a_cursor_value_are_neither_lost_nor_repeated_without_dedupe(user, api):
    api.items = items(range(25), at=5)
    await define(user, api.poll(), dedupe=False)
    await user.reach(25)
    api.items += items([25], at=5)
    await polled_again(user)
    assert sorted(await fired(user)) == sorted(f"{n}@5" for n in range(26))


async def test_a_row_that_commits_late_is_caught_by_the_lookback(user, shop):
    await shop.execute("create table late (id integer, at timestamptz)")
    now, add = datetime.now(UTC), "insert into late values ($1, $2)"
    await shop.executemany(add, [(0, now - timedelta(minutes=61)), (1, now - timedelta(minutes=30)), (2, now)])
    cursor = {"from": "{{ event.data.at }}", "since": "1h", "lookback": "5m"}
    await define(user, table_poll("late", cursor=cursor), dedupe=False)
    await user.reach(2)
    known = "select count(*) from hairspring.known_items where trigger_id = (select id from hairspring.triggers where name = $1)"

    async def remembers(count):
        return (await user.cluster.sql(known, user.name))[0][0] == count

    await until(lambda: remembers(1), "the oldest row to be forgotten")
    await shop.executemany(add, [(3, now - timedelta(minutes=4)), (4, now - timedelta(minutes=6))])
    await polled_again(user)
    assert [name.partition("@")[0] for name in await fired(user)] == ["1", "2", "3"]
    assert datetime.fromisoformat(await shown(user, "cursor")) == now
    assert await remembers(2)


async def test_with_no_since_a_poll_starts_from_when_it_was_applied(user, shop):
    await shop.execute("create table fresh (id integer, at timestamptz); insert into fresh values (1, now())")
    await define(user, table_poll("fresh", cursor={"from": "{{ event.data.at }}"}))
    await shop.execute("insert into fresh values (2, now())")
    await polled_again(user)
    assert [name.partition("@")[0] for name in await fired(user)] == ["2"]


async def test_a_scheduled_full_fetch_of_420_makes_five_runs_each_time(user, shop):
    await shop.execute("create table stock as select generate_series(1, 420) as id")
    sql = {"connection": "shop", "query": "select * from stock order by id"}
    poll = {"sql": sql, "id": "{{ event.data.id }}", "repeat": True, "schedule": {"every": "1s", "end_after": 2}}
    await define(user, poll, batch={"size": 100})
    batches = [(await user.run(run["id"]))["events"] for run in await user.reach(10)]
    assert [len(batch) for batch in batches] == [100, 100, 100, 100, 20] * 2
    assert [event["data"]["id"] for batch in batches for event in batch] == [*range(1, 421)] * 2
    assert await shown(user, "next_poll_at") is None


async def test_with_no_cursor_each_id_fires_once(user, api):
    api.items = items([1, 2])
    await define(user, api.poll(cursor=None), dedupe=False, when={"id": {"ne": 2}})
    await user.reach(1)
    api.items = items([1, 2, 3], at=9)
    await polled_again(user)
    assert await fired(user) == ["1", "3"]


async def test_the_cursor_survives_pausing_disabling_and_applying_again(user, api):
    api.items = items([1])
    await define(user, api.poll(), dedupe=False)
    await user.reach(1)

    await user.pause(user.name)
    api.items += items([2])
    await user.reach(1, states=["pending"])
    await user.resume(user.name)

    await user.disable(user.name)
    asleep = "select from hairspring.polls p join hairspring.triggers t on t.id = trigger_id where name = $1 and due_at is null"
    await until(lambda: user.cluster.sql(asleep, user.name), "the poll to stop")
    asked = len(api.requests)
    api.items += items([3, 4])
    await define(user, api.poll("token"), dedupe=False)
    await user.settle()
    assert len(api.requests) == asked

    await user.enable(user.name)
    await polled_again(user)
    assert await fired(user) == ["1@1", "2@2", "3@3", "4@4"]
    assert api.requests[asked].query["since"] == "2"


async def test_since_is_locked_once_an_item_has_been_stored(user, api):
    api.items = items([1, 5])
    await define(user, api.poll(cursor=FROM_ZERO | {"since": 9}))
    await polled_again(user)
    await define(user, api.poll(cursor=FROM_ZERO | {"since": 3}))
    await user.reach(1)
    for cursor in (FROM_ZERO, {"from": FROM_ZERO["from"]}):
        with pytest.raises(HairspringError, match=r"poll\.cursor\.since: is locked at 3"):
            await define(user, api.poll(cursor=cursor))
    await define(user, api.poll(cursor=FROM_ZERO | {"since": 3, "lookback": 1}))
    await polled_again(user)
    assert await fired(user) == ["5@5"]


async def test_an_unusable_item_is_recorded_once_and_holds_up_no_other(user, api):
    api.items = [{"at": 1}, {"id": 2, "at": "soon"}, {"id": 3, "at": 1}]
    await define(user, api.poll(http={"query": {}}))
    await polled_again(user)
    assert await fired(user) == ["3@1"]
    no_cursor, no_id = await drops(user)
    assert no_cursor["reason"] == no_id["reason"] == "unusable"
    assert 'must be a number, as cursor.since is, and is "soon"' in no_cursor["detail"]
    assert no_id["detail"].startswith("id ") and no_id["detail"].endswith('{"at":1}')
    assert "2 of the last poll's items could not be used" in await shown(user, "error")


async def test_a_row_that_is_too_large_is_recorded(user, shop):
    await shop.execute(
        "create view wide as select n as id, n as at, repeat('x', 9000000 * (2 - n)) from generate_series(1, 2) n"
    )
    await define(user, table_poll("wide"))
    assert [run["event_id"] for run in await user.reach(1)] == ["2@2"]
    assert "the limit is 8 MiB" in (await drops(user))[0]["detail"]


async def hang(request, page):
    await asyncio.Event().wait()


async def refuse(request, page):
    return web.Response(status=500, text=f"no luck with {request.headers['X-Key']}")


async def garble(request, page):
    return web.Response(text='{"data": [{"id": 1,', content_type="application/json")


async def die(request, page):
    response = web.StreamResponse(headers={"Content-Length": "1000"})
    await response.prepare(request)
    await response.write(b'{"data": [')
    request.transport.abort()
    return response


async def circle(request, page):
    return web.json_response({"data": items([15]), "next": "?page=1"})


async def endless(request, page):
    return web.json_response({"data": items([100 + page]), "next": f"?page={page + 1}"})


async def stray(request, page):
    return web.json_response({"data": [], "next": f"http://localhost:{request.url.port}/url?page=2"})


async def mislay(request, page):
    return web.json_response({"error": "try later"})


@pytest.mark.parametrize(
    ("fault", "first_page", "words"),
    [
        (hang, 0, "timeout after 500ms"),
        (refuse, 0, "HTTP 500: no luck with [secret]"),
        (die, 0, "the connection broke"),
        (garble, 1, "page 2: the reply is not a JSON list or mapping"),
        (mislay, 1, "nothing at 'data'; it has error"),
        (circle, 1, "go round in a circle"),
        (endless, 1, "within max_pages"),
        (stray, 1, "another origin"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
async def test_a_faulty_source_moves_no_cursor_and_loses_nothing(user, api, fault, first_page, words):
    api.items = items(range(1, 26))

    async def from_its_page(request, page):
        return await fault(request, page) if page >= first_page else None

    api.fault = from_its_page
    await define(user, api.poll(timeout="500ms", http={"max_pages": 20, "headers": {"X-Key": "{{ secrets.API_KEY }}"}}))
    await failing(user, words)
    assert await shown(user, "cursor") == 0
    assert await fired(user) == []
    assert {request.url.host for request in api.requests} == {"127.0.0.1"}

    api.fault = None
    await user.reach(25)
    assert await fired(user) == [f"{n}@{n}" for n in range(1, 26)]
    assert await shown(user, "error") is None
    assert KEY not in user.cluster.logs()


@pytest.mark.parametrize("refused_page", [0, 1])
async def test_retry_after_is_honoured_and_a_later_page_is_retried_where_it_stands(user, api, refused_page):
    api.items, times = items(range(1, 16)), []

    async def limit(request, page):
        if page == refused_page:
            times.append(time.monotonic())
            return web.Response(status=429, headers={"Retry-After": "1"}) if len(times) == 1 else None
        return None

    api.fault = limit
    await define(user, api.poll(every="1h" if refused_page else "100ms"))
    await user.reach(15)
    assert times[1] - times[0] >= 1
    assert [request.query.get("page") for request in api.requests[:3]] == [None, "1" if refused_page else None, "1"]


async def test_a_lasting_failure_backs_off_and_raises_one_incident(user, api):
    times = []

    async def down(request, page):
        times.append(time.monotonic())
        return web.Response(status=503)

    async def incidents():
        return [incident async for incident in user.incidents() if incident["trigger"] == user.name]

    api.fault = down
    await define(user, api.poll())
    [incident] = await until(incidents, "an incident")
    assert incident["kind"] == "poll_failing"
    assert "5 times in a row: HTTP 503" in incident["detail"]
    assert times[4] - times[3] >= 1.2


async def test_a_source_that_hangs_delays_no_other(user, api):
    async def hang_on_link(request, page):
        return await hang(request, page) if request.path == "/link" else None

    api.items, api.fault = items([1]), hang_on_link
    stuck = [f"stuck {number}" for number in range(30)]
    await define(user, api.poll("link", timeout="1h"), name=stuck[0])
    await user.apply(
        {"triggers": {name: {"workflow": stuck[0], "poll": api.poll("link", timeout="1h")} for name in stuck}}
    )
    await until(lambda: len(api.requests) >= 30, "the stuck polls")
    await define(user, api.poll())
    assert len(await user.reach(1, patience=5)) == 1

    # Nor does it outlast its trigger.
    await user.delete_trigger(*stuck)
    left = "select count(*) from hairspring.polls p join hairspring.triggers t on t.id = trigger_id where name like 'stuck %'"

    async def gone():
        return (await user.cluster.sql(left))[0][0] == 0

    await until(gone, "the deleted polls to be forgotten", 10)


async def test_a_faulty_query_shows_its_error_and_a_mended_one_is_tried_at_once(user, shop):
    await shop.execute("create table named (id integer, at text); insert into named values (1, 'b'), (2, 'a')")
    cursor = {"from": "{{ event.data.at }}", "since": ""}
    await define(user, table_poll("misnamed", cursor=cursor, every="1h"))
    await failing(user, 'relation "misnamed" does not exist')
    await define(user, table_poll("named", cursor=cursor, every="1h"))
    assert [run["event_id"] for run in await user.reach(2, patience=5)] == ["2@a", "1@b"]
