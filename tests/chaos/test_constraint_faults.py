"""Listeners that die or are away lose no signal, and spend none twice."""

import asyncio

import asyncpg
import nats

from support.cluster import kill
from support.constraints import GO, count, ends, hold, kept, prepare, says, states
from support.waiting import until


async def test_kills_and_an_outage(launch, postgres):
    user = await launch(SECRET_BOOKS=postgres.url, SIGNALS_PREFIX="acme.signals")
    cluster, listener = user.cluster, user.cluster.only("constraint-listener")
    await prepare(user)
    [guid] = await hold(user, GO)
    [early] = await hold(user, GO, name="early")
    [brief] = await hold(user, {"external": {"name": "go", "valid_for": "1ms"}}, name="brief")
    await hold(user, {"count": count("select 1 from pg_advisory_xact_lock_shared(21)")}, name="counted")
    ids, waited = [await user.fire(user.name) for _ in range(40)], await user.fire("brief")

    blocker = await asyncpg.connect(postgres.url)
    try:
        await blocker.execute("select pg_advisory_lock(21)")
        counted = await user.fire("counted")
        await until(
            lambda: blocker.fetch("select from pg_locks where locktype = 'advisory' and objid = 21 and not granted")
        )
        sending = asyncio.gather(*(user.signal(guid) for _ in range(30)))
        await user.reach(1)
        kill(listener)  # in the middle of a query, and of the signals
        await sending
    finally:
        await blocker.close()

    for signal in (early, early, early, brief):
        await user.signal(signal)
    later = [await user.fire("early") for _ in range(3)]
    await says(user, later[0], "constraint-listener")
    await asyncio.gather(cluster.revive(listener), cluster.add("constraint-listener"))

    await user.reach(30)
    assert [await ends(user, run) for run in (counted, waited, later[0])] == ["succeeded"] * 3
    assert (await kept(user), await kept(user, "early")) == ([0], [0])
    assert await states(user, [*ids, *later[1:]]) == ["succeeded"] * 30 + ["pending"] * 12

    await cluster.sql(
        "select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and application_name ~ 'listener'"
    )
    assert (await user.trigger(user.name))["constraints"][0]["nats_prefix"] == "acme.signals"
    async with await nats.connect(cluster.environment["HAIRSPRING_NATS_URL"]) as sender:
        await sender.request(f"acme.signals.{guid}", b"", timeout=20)
    assert await ends(user, ids[30]) == "succeeded"
    assert (await kept(user), await states(user, ids[31:32])) == ([0], ["pending"])
