"""Listing retained events."""

import json

import nats
import pytest

from hairspring_core.bus.bus import Bus
from hairspring_core.bus.scanning import NewestFirst, Stretch
from hairspring_core.bus.stream import OWN, Stream
from hairspring_core.config import from_environment


async def page(user, **query):
    status, body = await user.request("GET", "/v1/events", params=query)
    assert status == 200, body
    return body


def ids(events):
    return [event["id"] for event in events]


async def test_events_of_every_way_in_are_listed_newest_first(user):
    await user.emit("listed.http", {"n": 1}, id="a b/é")
    await user.emit("listed.large", "x" * 100_000, id="large")
    await user.settle()
    await user.publish(b"not json", id="text", topic="listed.nats")
    await user.publish({}, id="forged", topic="listed.nats", headers={"Nats-Msg-Id": "hairspring-inbox.1.x.0"})

    text, large, first = [event async for event in user.events(topic="listed.*")]
    assert (first["id"], first["topic"], first["data"], first["size"]) == ("a b/é", "listed.http", {"n": 1}, 7)
    assert (large["has_data"], large["data"], large["size"]) == (False, None, 100_002)
    assert text["data"] == "not json"
    assert "authorization" not in first["headers"]

    code, out, _ = await user.command("events", "list", "--topic", "listed.>", "--limit", 2, "--json")
    assert (code, ids(json.loads(out)["items"])) == (0, ["text", "large"])


async def test_pages_cover_several_streams_once_and_a_tail_sees_only_what_is_new(user):
    async with await nats.connect(user.cluster.nats.url) as owner:
        streams = owner.jetstream()
        await streams.add_stream(name="PAGED", subjects=["paged.theirs", "other.theirs"])
        await user.apply({"streams": {"paged": {"stream": "PAGED"}}})
        for number in range(30):
            if number % 3:
                await user.publish({}, id=str(number), topic="paged.ours")
            else:
                await streams.publish("paged.theirs", b"{}", headers={"ce-id": str(number)})
            for _ in range(number % 5 * 4):
                await user.publish({}, topic="noise")

        seen, listed = [], await page(user, topic="paged.*", limit=7)
        latest = listed["latest"]
        while seen.extend(listed["items"]) or listed["next"]:
            listed = await page(user, topic="paged.*", limit=7, cursor=listed["next"])
        assert ids(seen) == [str(number) for number in reversed(range(30))]
        assert {event["stream"] for event in seen} == {"PAGED", None}
        assert ids((await page(user, topic="paged.ours", limit=1))["items"]) == ["29"]

        assert (await page(user, after=latest))["items"] == []
        await streams.publish("paged.theirs", b"{}", headers={"ce-id": "new"})
        tail = await page(user, after=latest)
        assert (ids(tail["items"]), tail["next"]) == (["new"], None)


@pytest.mark.parametrize("query", [{"topic": "a..b"}, {"cursor": "nonsense"}, {"after": "W10"}, {"limit": 0}])
async def test_bad_parameters_are_named(user, query):
    status, body = await user.request("GET", "/v1/events", params=query)
    assert status == 400
    assert next(iter(query)) in body["detail"]


async def test_a_search_that_is_always_out_of_time_still_reads_each_message_once(user):
    bus = Bus(from_environment(user.cluster.environment), "test")
    stream = Stream(await bus.connect(), bus.subjects)
    first = (await stream.state()).last.sequence + 1
    for number in range(120):
        await user.publish({}, topic="walked" if number % 7 == 0 or number > 100 else "noise")
    for subject in (None, "events.walked"):
        left, read = (first, first + 119), []
        while left:
            # Messages this large would make a window of eight.
            walk = NewestFirst([Stretch(stream, *left, 2**20, subject)], 2, seconds=0)
            while message := await walk.take():
                read.append(message.sequence - first)
            left = walk.unread.get(OWN)
        assert read == [number for number in reversed(range(120)) if not subject or number % 7 == 0 or number > 100]
    await bus.stop()
