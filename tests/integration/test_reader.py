"""The reader of a stream, with its heartbeat quickened so that many pass."""

import asyncio

import pytest

from hairspring_core.bus import reader as module
from hairspring_core.bus.bus import Bus
from hairspring_core.bus.link import BusError, Outgoing
from hairspring_core.bus.stream import Stream
from hairspring_core.config import from_environment
from support.waiting import until


@pytest.fixture
async def reader(user, monkeypatch):
    monkeypatch.setattr(module, "_HEARTBEAT_SECONDS", 0.02)
    bus = Bus(from_environment(user.cluster.environment), "test")
    stream = Stream(await bus.connect(), bus.subjects)
    yield await module.Reader(stream, lambda: None).open((await stream.state()).last.sequence + 1)
    await bus.stop()


async def test_a_steady_trickle_never_stalls_it(reader):
    stream, taken = reader.stream, []
    for number in range(1000):
        await stream.link.request(Outgoing("events.trickle", b"%d" % number))
        taken += await reader.take(100)
        await asyncio.sleep(0.05 if number % 250 == 0 else 0.001)
    while len(taken) < 1000:
        taken += await until(lambda: reader.take(100))
    assert [int(message.body) for message in taken] == list(range(1000))


async def test_it_breaks_when_its_consumer_is_deleted(reader):
    assert await reader.take(1) == []
    await reader.stream.call("CONSUMER.DELETE", None, f".{reader._consumer}")
    with pytest.raises(BusError, match="consumer"):
        await until(lambda: reader.take(1))
