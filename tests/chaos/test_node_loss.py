"""A node of a three-node NATS cluster is lost. No event is, and none fires twice."""

import asyncio
from itertools import count

import nats.errors

from support.cluster import kill
from support.waiting import until


async def test_work_goes_on_when_the_node_that_leads_the_stream_is_lost(launch):
    user = await launch(trio=True)
    trio, numbers, accepted = user.cluster.nats, count(), []
    await user.define()

    async def stored(id):
        try:
            await user.nats.jetstream().publish("events.job", b"{}", timeout=1, headers={"Nats-Msg-Id": id})
        except nats.errors.Error:
            return False
        return True

    async def behind(copies):
        return await user.cluster.metric(user.cluster.only("clock"), "hairspring_stream_replicas_behind") == copies

    async def send(pairs):
        for _ in range(pairs):
            accepted.append(await user.emit("job", id=f"http-{next(numbers)}"))
            accepted.append(f"nats-{next(numbers)}")
            await until(lambda: stored(accepted[-1]), "the stream to take an event", 60)

    await send(5)
    leader = await trio.leader()
    sending = asyncio.create_task(send(10))
    await until(lambda: len(accepted) > 14)
    kill(leader.child)
    await sending
    await user.reach(len(accepted), patience=90)
    assert await trio.leader() is not leader
    await until(lambda: behind(1), "the clock to report the lost copy")
    await trio.revive(leader)
    await until(lambda: behind(0), "the clock to report that all copies are current")
    await user.settle()
    assert sorted(run["event_id"] for run in await user.all_runs()) == sorted(accepted)
    assert [incident async for incident in user.incidents()] == []
