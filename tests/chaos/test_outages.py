"""A database that is read-only, silent, full, or has gone back in time."""

import asyncio
import signal
from contextlib import AsyncExitStack, closing

import aiohttp
import asyncpg
import pytest

from hairspring_core.runtime.loops import Loop
from hairspring_core.store.database import UNAVAILABLE, open_pool, watch_over
from support.cluster import Cluster, is_ready, kill
from support.proxy import database_through, proxying, socket_of
from support.servers import command, fill, prepared, running, small_disk, standby_of
from support.user import connected
from support.waiting import until


async def behind_proxy(stack, server, folder):
    proxy = await stack.enter_async_context(proxying(socket_of(server)))
    cluster = Cluster(server, folder)
    stack.callback(cluster.close)
    cluster.environment["HAIRSPRING_DATABASE_URL"] = database_through(proxy, cluster)
    return proxy, await stack.enter_async_context(connected(await cluster.start()))


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


async def why_unready(child):
    async with aiohttp.request("GET", f"{child.url}/readyz") as response:
        return response.status == 503 and (await response.json())["checks"]["work"].removeprefix("ok")


async def incident(user, kind):
    async def found():
        return [each["detail"] async for each in user.incidents() if each["kind"] == kind]

    await until(lambda: is_ready(user.cluster.url))
    return await until(found, f"the incident {kind}")


async def test_services_leave_a_standby_once_the_address_leads_to_the_primary_again(stack, tmp_path):
    primary = await stack.enter_async_context(running(prepared(tmp_path / "primary")))
    proxy, user = await behind_proxy(stack, primary, tmp_path)
    await user.define()
    standby = await stack.enter_async_context(standby_of(primary, tmp_path / "standby"))
    proxy.target = socket_of(standby)
    proxy.cut()
    await user.publish({})
    for [child] in user.cluster.replicas.values():
        await until(lambda child=child: says(child, "read-only"), f"{child.name} to say why it is not ready")
    assert (await user.request("POST", "/v1/events/job", json={}))[0] == 503
    await until(lambda: user.cluster.logs().count("loop_waiting") and lasted(user, 4), "the outage to last")
    proxy.target = socket_of(primary)
    await until(lambda: is_ready(user.cluster.url))
    await user.reach(1, ["succeeded"])
    [detail] = await incident(user, "stalled")
    assert "PostgreSQL is read-only" in detail


async def says(child, words):
    return words in (await why_unready(child) or "")


async def lasted(user, seconds):
    [[passed]] = await user.cluster.sql("select date_part('epoch', now() - max(seen_at)) from hairspring.replicas")
    return passed > seconds + 1


async def test_open_connections_that_have_become_read_only_are_replaced(postgres, stack):
    await command(postgres, "drop database if exists turned", "create database turned")
    url = postgres.url.replace("/postgres?", "/turned?")
    pool = stack.enter_context(closing(await open_pool(watch_over(url, "test", False))))
    await asyncio.gather(
        *(pool.execute("set default_transaction_read_only = on; select pg_sleep(0.1)") for _ in range(8))
    )
    with pytest.raises(asyncpg.ReadOnlySQLTransactionError):
        await pool.execute("create table one ()")
    await asyncio.gather(*(pool.execute(f"create table other_{number} ()") for number in range(8)))


async def test_work_resumes_when_every_connection_goes_silent(postgres, stack, tmp_path):
    proxy, user = await behind_proxy(stack, postgres, tmp_path)
    await user.define()
    await user.emit("job")
    await user.reach(1)
    proxy.silence()
    await user.publish({})
    assert (await user.request("POST", "/v1/events/job", json={}, timeout=aiohttp.ClientTimeout(20)))[0] == 503
    await until(lambda: is_ready(user.cluster.url))
    await user.reach(2, ["succeeded"], patience=25)  # waiting for the statements' own timeouts took two minutes


async def test_a_silent_connection_is_told_from_a_slow_statement(postgres, stack):
    proxy = await stack.enter_async_context(proxying(socket_of(postgres)))
    watch = watch_over(f"postgresql://hairspring@127.0.0.1:{proxy.port}/postgres", "test", False)
    pool = stack.enter_context(closing(await open_pool(watch)))
    await pool.execute("select")
    proxy.silence()
    stack.callback(watch.close)
    stack.push_async_callback(Loop("connections", watch.look).start().stop)
    silent, slow = (asyncio.ensure_future(pool.fetchval(query)) for query in ("select 1", "select 2 from pg_sleep(7)"))
    with pytest.raises(UNAVAILABLE) as caught:
        await silent
    assert not isinstance(caught.value, TimeoutError)
    assert await slow == 2


async def test_a_full_disk_is_named_by_readiness_and_loses_nothing(stack, tmp_path):
    server = prepared(tmp_path / "server")
    if not (filler := stack.enter_context(small_disk(server))):
        pytest.skip("this user may not mount a small disk")
    _, user = await behind_proxy(stack, await stack.enter_async_context(running(server)), tmp_path)
    await user.define()
    fill(filler)
    assert (await user.request("POST", "/v1/events/job", json={}))[0] == 503
    await user.publish({})
    for name in ("gateway", "trigger-evaluator"):
        await until(lambda name=name: says(user.cluster.only(name), "disk is full"), f"the {name} to be unready")
    filler.unlink()
    await user.reach(1, ["succeeded"])
    for [child] in user.cluster.replicas.values():
        await until(lambda child=child: is_ready(child.url))


async def test_a_database_that_goes_back_is_reported_and_its_steps_keep_their_keys(stack, tmp_path, target):
    primary = await stack.enter_async_context(running(prepared(tmp_path / "primary")))
    proxy, user = await behind_proxy(stack, primary, tmp_path)
    await user.define([{"id": "call", "http": {"url": target.url, "json": "{{ event.data }}"}}])
    await until(lambda: user.cluster.sql("select from hairspring.replicas having count(*) = 6"))
    behind = await asyncio.to_thread(prepared, tmp_path / "standby", primary)
    [[copied_at]] = await user.cluster.sql("select now()")
    await user.publish(1, id="with an id")
    await user.publish(2)
    first = await user.reach(2, ["succeeded"])
    await until(lambda: user.cluster.sql("select from hairspring.replicas where seen_at > $1", copied_at))
    kill(primary.child, signal.SIGQUIT)
    await command(await stack.enter_async_context(running(behind)), "select pg_promote()")
    proxy.target = socket_of(behind)
    [detail] = await incident(user, "database_went_back")
    assert "went back to about 20" in detail
    again = await user.reach(2, ["succeeded"])
    assert not {run["id"] for run in first} & {run["id"] for run in again}
    assert len(target.calls) == 4
    assert len({(call.body, call.headers["Idempotency-Key"]) for call in target.calls}) == 2
    assert len({call.headers["Idempotency-Key"] for call in target.calls}) == 2


async def test_a_long_transaction_elsewhere_leaves_admission_few_dead_rows(launch):
    user = await launch()
    await user.define(key="{{ event.data }}", concurrency={"per_key": 1})
    await user.define(name="held", key="{{ event.data }}", concurrency={"per_key": 1})
    await user.pause("held")
    await user.emit("held", 1)
    other = await asyncpg.connect(user.cluster.database_url)
    try:
        await other.execute("begin isolation level repeatable read; select 1")
        await user.cluster.sql(
            """do $$ begin
                   for number in 1..3000 loop
                       insert into hairspring.lane_wakeups values ('ready', '{}', '{}');
                       insert into hairspring.key_wakeups (trigger_ids, key_hashes) values ('{}', '{}');
                       insert into hairspring.lanes values (0, 'ready', 1, 0, 'infinity');
                       delete from hairspring.lanes where trigger_id = 0;
                       if number % 4 = 0 then commit; end if;
                   end loop;
               end $$"""
        )
        small = """select where greatest(pg_relation_size('hairspring.lane_wakeups'), pg_relation_size('hairspring.lanes'),
                                        pg_relation_size('hairspring.key_wakeups')) <= 8 * 8192"""
        await until(lambda: user.cluster.sql(small), "the tables to be written afresh")
        await user.emit("job", 1)
        await user.resume("held")
        await user.reach(1, ["succeeded"])
        await user.reach(1, ["succeeded"], "held")
    finally:
        await other.close()
