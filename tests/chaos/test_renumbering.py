"""After a kill, a node of nats-server 2.9 can hold the same messages as its peers under other numbers.

That cannot be brought about at will, so these move the reader's numbers instead.
"""

import asyncio
import signal

import pytest

from hairspring_core.bus.bus import Bus
from hairspring_core.bus.link import BusError
from hairspring_core.bus.reader import Reader
from hairspring_core.bus.stream import Position, Stream
from hairspring_core.config import from_environment
from support.cluster import kill
from support.waiting import until


async def test_the_evaluator_finds_its_place_by_time_and_reports_no_loss(user):
    cluster, evaluator = user.cluster, user.cluster.only("trigger-evaluator")
    await user.define(dedupe=False)
    sent = []

    async def publish():
        for _ in range(3):
            sent.append(f"e-{len(sent)}")
            await user.publish({}, sent[-1])

    await publish()
    for shift in (-1, 1):
        await user.reach(len(sent))
        await asyncio.to_thread(kill, evaluator, signal.SIGTERM)
        await cluster.sql("update hairspring.evaluator set sequence = sequence + $1", shift)
        await publish()
        await cluster.revive(evaluator)
    await user.settle()
    assert [run["event_id"] for run in await user.all_runs()] == sent
    assert [incident async for incident in user.incidents()] == []


async def test_a_reader_breaks_when_its_copy_of_the_stream_has_other_numbers(user):
    bus = Bus(from_environment(user.cluster.environment), "test")
    stream = Stream(await bus.connect(), bus.subjects)
    ends = []
    for _ in range(3):
        await user.publish({})
        ends.append((await stream.state()).last)
    first, second, third = ends

    reader = await Reader(stream, lambda: None).open_after(second)
    assert [message.sequence for message in await until(lambda: reader.take(10))] == [third.sequence]
    reader.confirm(third)
    reader.confirm(Position(third.sequence + 1, third.time + 1))  # one that is yet to come
    with pytest.raises(BusError, match="number its messages differently"):
        reader.confirm(Position(third.sequence + 1, third.time))

    shifted = await Reader(stream, lambda: None).open_after(Position(second.sequence, first.time))
    with pytest.raises(BusError, match="number its messages differently"):
        await until(lambda: shifted.take(10))
    await bus.stop()
