"""Triggers on streams that the user owns."""

import json
import signal

import nats
import pytest

from hairspring import HairspringError
from support.cluster import kill
from support.waiting import until


def outputs(runs):
    return [run["steps"][0]["output"] for run in runs]


@pytest.fixture
async def user(launch):
    user = await launch()
    async with await nats.connect(user.cluster.nats.url) as owner:
        user.streams = owner.jetstream()
        await user.streams.add_stream(name="ORDERS", subjects=["orders.>"])
        user.order = lambda data, **options: user.streams.publish(
            "orders.created", json.dumps(data).encode(), **options
        )
        yield user


async def read_orders(user, **trigger):
    await user.apply({"streams": {"orders": {"stream": "ORDERS"}}})
    await user.define(**{"event": {"topic": "orders.*"}, **trigger})


async def incidents(user):
    return [incident["kind"] async for incident in user.incidents()]


async def test_its_subjects_are_topics_and_the_stream_is_not_altered(user):
    await user.order("before")
    config = (await user.streams.stream_info("ORDERS")).config
    await read_orders(user)
    await user.order(1, headers={"ce-id": "a"})
    await user.order("repeated", headers={"ce-id": "a"})
    await user.order(2)
    assert outputs(await user.reach(2)) == [1, 2]
    await user.define(name="history", event={"topic": "orders.created", "since": "1h"})
    await user.order(3)
    assert outputs(await user.reach(4, trigger="history")) == ["before", 1, 2, 3]
    await user.apply({}, prune=True)
    info = await user.streams.stream_info("ORDERS")
    assert (info.config, info.state.messages) == (config, 5)
    assert await user.cluster.sql("select from hairspring.stream_positions") == []


async def test_a_backlog_over_several_streams_keeps_its_order_and_its_definitions(user):
    await read_orders(user)
    evaluator = user.cluster.only("trigger-evaluator")
    kill(evaluator, signal.SIGTERM)
    await user.order("old")
    await user.define([{"id": "a", "set": "{{ [event.data] }}"}], event={"topic": "orders.*"})
    for n in range(3000):
        await (user.order(n) if n % 700 else user.publish(n, topic="orders.created"))
    await user.cluster.revive(evaluator)
    assert outputs(await user.reach(3001)) == ["old", *([n] for n in range(3000))]


async def test_a_stream_that_goes_holds_up_nothing_and_is_read_again_when_it_is_back(user):
    await read_orders(user)
    await user.define(name="quiet", silence="100ms")
    for n in (1, 2):
        await user.order(n)
    await user.reach(2)
    await user.streams.delete_stream("ORDERS")
    await until(lambda: incidents(user))
    await user.emit("quiet")
    await user.reach(1, trigger="quiet")
    await user.streams.add_stream(name="ORDERS", subjects=["orders.>"])
    for n in (3, 4, 5):
        await user.order(n)
    assert outputs(await user.reach(5)) == [1, 2, 3, 4, 5]
    assert await incidents(user) == ["events_lost", "stream_unavailable"]


async def test_messages_that_the_owner_deleted_unread_are_reported(user):
    await read_orders(user)
    evaluator = user.cluster.only("trigger-evaluator")
    kill(evaluator, signal.SIGTERM)
    await user.order("gone")
    await user.streams.purge_stream("ORDERS")
    await user.order("kept")
    await user.cluster.revive(evaluator)
    assert outputs(await user.reach(1)) == ["kept"]
    assert await incidents(user) == ["events_lost"]


async def test_a_stream_that_cannot_be_read_safely_is_refused(user):
    await user.streams.add_stream(name="JOBS", subjects=["jobs.>"], retention="workqueue")
    for name, cause in (("ABSENT", "must exist"), ("JOBS", "would alter it"), ("HAIRSPRING_EVENTS", "own stream")):
        with pytest.raises(HairspringError, match=cause):
            await user.apply({"streams": {"s": {"stream": name}}})
