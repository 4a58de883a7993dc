"""The stream is wiped, restored or full. Nothing that was accepted by HTTP is lost."""

import shutil
import signal

import nats.js.errors
import pytest

from support.cluster import kill
from support.waiting import until


async def incidents(user):
    return [incident["kind"] async for incident in user.incidents()]


async def test_http_events_survive_the_loss_of_all_that_nats_stored(launch):
    user = await launch()
    cluster = user.cluster
    await user.define()
    await user.emit("job", id="before")
    await user.reach(1)
    kill(cluster.nats.child)
    ids = [await user.emit("job", id=f"while-down-{n}") for n in range(20)]
    await user.define(name="late", event={"topic": "job"})
    await cluster.start_nats(wiped=True)
    await user.settle()
    await until(lambda: user.nats.is_connected)
    await user.publish({}, "after")
    assert [run["event_id"] for run in await user.reach(22)] == ["before", *ids, "after"]
    assert [run["event_id"] for run in await user.reach(1, trigger="late")] == ["after"]
    assert await incidents(user) == ["events_lost"]


async def test_events_that_were_relayed_to_a_stream_that_lost_them_are_sent_again(launch):
    user = await launch(without=["trigger-evaluator"])
    await user.define()
    await user.emit("job", id="relayed")
    await user.cluster.sql("update hairspring.inbox set sent_sequence = 500")
    await user.cluster.add("trigger-evaluator")
    assert [run["event_id"] for run in await user.reach(1)] == ["relayed"]


async def test_a_restored_stream_that_has_regrown_is_noticed(launch):
    user = await launch()
    cluster, evaluator = user.cluster, user.cluster.only("trigger-evaluator")
    await user.define()

    async def publish(*ids):
        await until(lambda: user.nats.is_connected)
        for id in ids:
            await user.publish({}, id)

    async def restart_nats(between):
        kill(cluster.nats.child, signal.SIGTERM)
        await until(lambda: not user.nats.is_connected)
        between()
        await cluster.start_nats()

    store, backup = cluster.folder / "nats", cluster.folder / "backup"
    await publish("a1", "a2")
    await restart_nats(lambda: shutil.copytree(store, backup))
    await publish("b1", "b2")
    await user.reach(4)
    kill(evaluator, signal.SIGTERM)
    await restart_nats(lambda: (shutil.rmtree(store), backup.rename(store)))
    await publish("c1", "c2", "c3")
    await cluster.revive(evaluator)
    assert [run["event_id"] for run in await user.reach(7)] == ["a1", "a2", "b1", "b2", "c1", "c2", "c3"]
    assert await incidents(user) == ["events_lost"]


async def test_a_deleted_consumer_is_replaced(launch):
    user = await launch()
    await user.define()
    await user.settle()
    async with await nats.connect(user.cluster.nats.url) as admin:
        for consumer in await admin.jetstream().consumers_info("HAIRSPRING_EVENTS"):
            await admin.jetstream().delete_consumer("HAIRSPRING_EVENTS", consumer.name)
    await user.publish({})
    await user.reach(1)


async def test_a_full_stream_and_inbox_refuse_more_and_drop_nothing(launch):
    user = await launch(without=["trigger-evaluator"], STREAM_BYTES="1MiB", INBOX_BYTES="1MiB")
    await user.define([{"id": "a", "set": 1}])
    big, accepted = "x" * 100_000, 0
    with pytest.raises(nats.js.errors.APIError):
        for _ in range(20):
            await user.publish(big)
            accepted += 1
    for _ in range(20):
        status, problem = await user.request("POST", "/v1/events/job", json=big)
        if status != 202:
            break
        accepted += 1
    assert (status, "inbox is full" in problem["detail"], accepted) == (503, True, 21)
    await user.cluster.add("trigger-evaluator")
    assert len(await user.reach(accepted)) == accepted
    await user.emit("job")
    assert await incidents(user) == []


async def test_a_large_event_gets_through_a_stream_that_is_not_yet_full_enough_to_be_trimmed(launch):
    user = await launch(STREAM_BYTES="1MiB")
    await user.define([{"id": "a", "set": 1}])
    for size in (350_000, 350_000, 500_000, 2_000_000, 10):
        await user.emit("job", "x" * size)
    assert len(await user.reach(5)) == 5
