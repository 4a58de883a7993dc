"""CloudEvents over HTTP and NATS, as the CloudEvents SDK writes them."""

import json
from datetime import UTC, datetime, timedelta

from cloudevents.core.bindings.http import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent

STRUCTURED = {"Content-Type": "application/cloudevents+json"}
BATCH = {"Content-Type": "application/cloudevents-batch+json; charset=utf-8"}
NOON = datetime(2020, 3, 1, 12, tzinfo=UTC)


def cloudevent(user, id, content=None, **attributes):
    usual = {"type": user.name, "source": "/shop/é 1", "id": id, "datacontenttype": "application/json"}
    return CloudEvent({"specversion": "1.0", **usual, **attributes}, content)


def envelope(user, id="good", **changes):
    return {"specversion": "1.0", "type": user.name, "source": "/shop", "id": id, **changes}


async def post(user, body, headers):
    return await user.request(
        "POST", "/v1/events", headers=headers, data=body if type(body) is bytes else json.dumps(body)
    )


async def send(user, event, way):
    message = (to_binary_event if "binary" in way else to_structured_event)(event)
    if way == "http batch":
        assert await post(user, b"[%s]" % message.body, BATCH) == (202, {"ids": [event.get_id()]})
    elif "http" in way:
        assert await post(user, message.body, message.headers) == (202, {"id": event.get_id()})
    else:
        await user.publish(message.body, headers=None if way == "nats bare" else message.headers)


async def stored(user):
    await user.settle()
    return [(await user.run(run["id"]))["event"] for run in await user.all_runs()]


WAYS = ("http binary", "http structured", "http batch", "nats binary", "nats structured", "nats bare")


async def test_every_way_gives_the_same_event_and_it_fires_once(user):
    await user.define()
    ids = [f"{way} é%41" for way in WAYS]
    for id, first in zip(ids, WAYS, strict=True):
        for way in (first, *WAYS):
            await send(user, cloudevent(user, id, {"n": 1}, time=NOON, subject="ü", tries=3, apitoken="hush"), way)
    events = await stored(user)
    assert sorted(event["id"] for event in events) == sorted(ids)
    for event in events:
        assert (event["topic"], event["time"], event["data"]) == (user.name, "2020-03-01T12:00:00Z", {"n": 1})
        assert [event["headers"][f"ce-{name}"] for name in ("source", "subject", "tries")] == ["/shop/é 1", "ü", "3"]
    assert "hush" not in json.dumps(events)


async def test_an_id_belongs_to_its_source_and_plain_ids_to_each_other(user):
    await user.define()
    await send(user, cloudevent(user, "a%41", source="one"), "http binary")
    await send(user, cloudevent(user, "a%41", source="two"), "nats binary")
    await user.emit(user.name, {}, id="a%41")
    await user.publish({}, "a%41")
    events = await stored(user)
    assert sorted(event["headers"].get("ce-source", "") for event in events) == ["", "one", "two"]
    assert [(event["id"], event["data"]) for event in events] == [("a%41", {})] * 3


async def test_data_that_is_neither_json_nor_text_stays_bytes(user):
    await user.define()
    for way in WAYS:
        await send(user, cloudevent(user, way, b"caf\xc3\xa9 \xff", datacontenttype="application/octet-stream"), way)
    assert [event["data"] for event in await stored(user)] == [{"hairspring:bytes": "Y2Fmw6kg/w=="}] * len(WAYS)


async def test_ttl_counts_from_the_events_time_and_windows_from_its_arrival(user):
    await user.define(ttl="10m")
    await user.define(name="pairs", event={"topic": user.name}, threshold={"count": 2, "within": "1m"})
    await send(user, cloudevent(user, "old", time=NOON), "http structured")
    await send(user, cloudevent(user, "new", time=datetime.now(UTC) - timedelta(minutes=5)), "nats binary")
    assert {run["event_id"]: run["state"] for run in await user.reach(2)} == {"old": "expired", "new": "succeeded"}
    assert len(await user.reach(1, trigger="pairs")) == 1


async def test_a_replay_keeps_identity_and_time(user):
    for source, padding in (("one", ""), ("one", "x" * 20_000), ("two", "x" * 20_000)):
        await send(user, cloudevent(user, "1", source=source, time=NOON, padding=padding), "http structured")
    await send(user, cloudevent(user, "1", source="two", time=NOON), "nats bare")
    await user.settle()
    await user.define(event={"topic": user.name, "since": "1h"})
    await user.emit(user.name, {}, id="last")
    await user.reach(3)
    *replayed, last = await stored(user)
    assert [(event["headers"]["ce-source"], event["time"][:4]) for event in replayed] == [
        ("one", "2020"),
        ("two", "2020"),
    ]
    assert last["id"] == "last"


async def test_a_bad_event_is_refused_and_so_is_all_of_its_batch(user):
    await user.apply({"webhooks": {"reserved": {"verify": "github", "secret": "NEXT"}}})
    await user.define()
    for changes, status, complaint in [
        ({"id": None}, 400, "needs 'id'"),
        ({"id": ""}, 400, "needs 'id'"),
        ({"id": 7}, 400, "needs 'id'"),
        ({"id": "a\0"}, 400, "no NUL"),
        ({"source": None}, 400, "needs 'source'"),
        ({"specversion": "0.3"}, 400, "must be 1.0"),
        ({"type": "a.*"}, 400, "wildcard"),
        ({"time": "noon"}, 400, "not an instant"),
        ({"time": "9999-12-31T23:59:59.999999Z"}, 400, "before the year"),
        ({"data_base64": "!"}, 400, "not base64"),
        ({"data": 1, "data_base64": "MQ=="}, 400, "both"),
        ({"type": "reserved.push"}, 403, "only deliveries verified"),
    ]:
        bad = envelope(user, **changes)
        for found, problem in (await post(user, bad, STRUCTURED), await post(user, [envelope(user), bad], BATCH)):
            assert (found, complaint in problem["detail"]) == (status, True), problem

    binary = {f"ce-{name}": value for name, value in envelope(user).items()}
    for body, headers, status in [
        ({}, {name: value for name, value in binary.items() if name != "ce-id"}, 400),
        ({}, {**binary, "ce-id": "%C0%A0"}, 400),
        ({}, {**binary, "ce-type": "reserved"}, 403),
        (b"{", {**binary, "Content-Type": "application/json"}, 400),
        (b"{", STRUCTURED, 400),
        ([envelope(user)], STRUCTURED, 400),
        (envelope(user), BATCH, 400),
        (b"", {"Content-Type": "application/cloudevents+avro"}, 415),
    ]:
        assert (await post(user, body, headers))[0] == status, headers
    assert await post(user, [], BATCH) == (202, {"ids": []})
    assert await post(user, [envelope(user, id) for id in "cab"], BATCH) == (202, {"ids": ["c", "a", "b"]})
    assert [event["id"] for event in await stored(user)] == ["c", "a", "b"]


async def test_over_nats_a_faulty_one_is_still_an_event(user):
    await user.define(ttl="36500d")
    plain = [{"specversion": "1.0"}, envelope(user, id=None), envelope(user, data_base64=[])]
    for content in plain:
        await user.publish(content)
    times = ("noon", 5, "9999-12-31T23:59:59.999999Z", "0001-01-01T00:00:00+14:00", "0001-01-01T00:00:00Z")
    for n, time in enumerate(times):
        await user.publish(envelope(user, str(n), time=time, type="another", data=n))
    await user.publish(5, "%FF%00", headers={"ce-source": "%"})
    events = await stored(user)
    assert [event["data"] for event in events] == [*plain, *range(6)]
    assert {event["topic"] for event in events} == {user.name}
    assert all(events[0]["time"] <= event["time"] <= events[-1]["time"] for event in events[3:7])


async def test_a_sender_that_follows_the_webhook_specification_is_served(user):
    await user.define()
    url, token = f"{user.cluster.url}/v1/events", {"access_token": user.cluster.token}
    async with user.http.options(url, params=token, headers={"WebHook-Request-Origin": "grid.example"}) as response:
        assert (response.status, response.headers["WebHook-Allowed-Origin"]) == (200, "grid.example")
    headers = {f"ce-{name}": value for name, value in envelope(user, '"a \\"b\\""').items()}
    inner = envelope(user, "inner")
    assert (await user.request("POST", "/v1/events", False, headers, params=token, json=inner))[0] == 202
    assert [(event["id"], event["data"]) for event in await stored(user)] == [('a "b"', inner)]
    assert user.cluster.token not in user.cluster.logs()
