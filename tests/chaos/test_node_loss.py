"""A node of a three-node NATS cluster is lost. No event is, and none fires twice."""

import asyncio
from itertools import count

import nats.errors

from support.cluster import kill
from support.waiting import until


async def test_work_goes_on_when_any_one_node_is_lost(launch):
    user = await launch(trio=True)
    trio, numbers, accepted = user.cluster.nats, count(), []
    await user.define()

    async def stored(id):
        try:
            await user.nats.jetstream().publish("events.job", b"{}", timeout=1, headers={"Nats-Msg-Id": id})
        except nats.errors.Error:
            return False
        return True

    async def send(pairs):
        for _ in range(pairs):
            accepted.append(await user.emit("job", id=f"http-{next(numbers)}"))
            accepted.append(f"nats-{next(numbers)}")
            await until(lambda: stored(accepted[-1]), "the stream to take an event", 60)

    for node in trio.nodes:
        await send(5)
        sending = asyncio.create_task(send(10))
        kill(node.child)
        await sending
        await user.reach(len(accepted), patience=90)
        await trio.revive(node)
    await user.settle()
    assert sorted(run["event_id"] for run in await user.all_runs()) == sorted(accepted)
    assert [incident async for incident in user.incidents()] == []
