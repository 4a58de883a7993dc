"""Events, from each way in to their runs."""

import asyncio
import json

import pytest

from hairspring import HairspringError
from support.waiting import until


def outputs(runs):
    return [run["steps"][0]["output"] for run in runs]


async def test_a_matching_event_makes_one_run_by_either_way_in(user):
    workflow = {
        "inputs": {
            "order": {"type": "string"},
            "rush": {"type": "boolean", "default": False},
            "total": {"type": "number"},
        },
        "steps": [{"id": "keep", "set": "{{ inputs }}"}],
    }
    await user.define(
        workflow=workflow,
        when={"total": {"gt": 10}},
        inputs={"order": "o-{{ event.data.n }}"},
        key="{{ event.data.n }}",
    )
    await user.publish({"n": 0, "total": 5})
    await user.publish({"n": 1, "total": 11, "rush": True})
    await user.emit(user.name, {"n": 2, "total": 12})
    first, second = await user.reach(2)
    assert outputs([first, second]) == [{"order": f"o-{n}", "rush": n == 1, "total": 10 + n} for n in (1, 2)]
    assert first["input_sources"] == {"order": "trigger", "rush": "event", "total": "event"}
    assert second["input_sources"]["rush"] == "default"
    assert (first["state"], first["key"]) == ("succeeded", "1")
    assert first["created_at"] <= first["started_at"] <= first["finished_at"]


async def test_a_repeated_id_fires_once_whichever_way_it_comes(user):
    await user.define()
    await asyncio.gather(
        *(user.emit(user.name, {}, id="same") for _ in range(10)), *(user.publish({}, "same") for _ in range(10))
    )
    await user.settle()
    [run] = await user.all_runs()
    drops = [drop async for drop in user.drops(user.name)]
    assert [drop["reason"] for drop in drops] == ["duplicate"] * 19
    assert run["id"] in drops[0]["detail"]


async def test_an_id_is_per_topic_and_events_without_one_all_fire(user):
    await user.define(event={"topic": f"{user.name}.*"})
    for topic, id in (("a", "1"), ("b", "1"), ("a", None), ("a", None)):
        await user.publish({}, id, f"{user.name}.{topic}")
    assert len(await user.reach(4)) == 4


async def test_an_id_fires_again_after_its_time(user):
    await user.define(dedupe={"for": "200ms"})

    async def fired_again():
        await user.publish({}, "same")
        return len(await user.all_runs()) >= 3

    await until(fired_again)


async def test_dedupe_false_keeps_no_ids(user):
    await user.define(dedupe=False)
    await user.publish({}, "same")
    await user.publish({}, "same")
    await user.reach(2)


async def test_a_business_identity_is_used_up_only_by_an_event_that_matched(user):
    await user.define(when={"status": "paid"}, dedupe={"by": "{{ event.data.order }}"})
    for n, (order, status) in enumerate([(7, "open"), (7, "paid"), ("7", "paid"), (8, "paid")]):
        await user.publish({"order": order, "status": status, "n": n})
    assert [output["n"] for output in outputs(await user.reach(2))] == [1, 3]


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ({"key": "{{ event.data.customer }}"}, "'customer' is missing; did you mean 'Customer'?"),
        ({"when": {"if": "{{ event.data.customer > 1 }}"}}, "when:"),
        ({"dedupe": {"by": "{{ event.data.customer }}"}}, "dedupe.by"),
        (
            {"workflow": {"inputs": {"customer": {"type": "integer"}}, "steps": [{"id": "a", "set": 1}]}},
            "input 'customer' has no value",
        ),
        ({"workflow": {"inputs": {"Customer": {"type": "string"}}, "steps": [{"id": "a", "set": 1}]}}, None),
    ],
    ids=["key", "if", "by", "missing", "mistyped"],
)
async def test_an_error_in_a_trigger_is_a_failed_run_that_holds_the_event(user, option, reason):
    await user.define(**option)
    await user.publish({"Customer": 5})
    await user.publish({"customer": 5, "Customer": "c"})
    failed, good = await user.reach(2)
    assert (failed["state"], good["state"]) == ("failed", "succeeded")
    assert (reason or "must be of type string, and is a number") in failed["reason"]
    assert (await user.run(failed["id"]))["event"]["data"] == {"Customer": 5}


async def test_poison_events_neither_stall_nor_lose_their_neighbours(user):
    await user.define(event={"topic": f"{user.name}.>"})
    subject = f"events.{user.name}.x".encode()

    def publish(body, headers=None, subject=subject):
        if headers is None:
            return b"PUB %s %d\r\n%s\r\n" % (subject, len(body), body)
        return b"HPUB %s %d %d\r\n%s%s\r\n" % (subject, len(headers), len(headers) + len(body), headers, body)

    deep = b"[" * 100_000 + b"]" * 100_000
    poison = [
        (publish(b"not json"), "not json"),
        (publish(b""), ""),
        (publish(b"\xff\xfe{}"), {"hairspring:bytes": "//57fQ=="}),
        (publish(b'{"a": "\xff"}'), {"hairspring:bytes": "eyJhIjogIv8ifQ=="}),
        (publish(b'\xef\xbb\xbf{"bom": 1}'), {"bom": 1}),
        (publish(b'{"nul": "\\u0000"}'), {"nul": "\0"}),
        (publish(b"a\0b"), "a\0b"),
        (publish(b'"\\ud800"'), "\ufffd"),
        (publish(b"1e999"), "1e999"),
        (publish(deep), deep.decode()),
        (publish(b"[" * 129 + b"]" * 129), "[" * 129 + "]" * 129),
        (publish(b"1", b"NATS/1.0\r\nce-id: " + b"x" * 50_000 + b"\r\n\r\n"), 1),
        (publish(b"2", b"NATS/1.0\r\nce-id: a\0\xff\r\n\r\n"), 2),
        (publish(b"3", b"NATS/1.0\r\nStatus: 404\r\n\r\n"), 3),
        (publish(b"", b"NATS/1.0 409 Consumer Deleted\r\n\r\n"), ""),
        (publish(b"4", b"no header at all"), 4),
        (publish(b"5", subject=subject + b"\xff\xfe"), 5),
        (publish(b"6", subject=subject + b"y" * 3000), 6),
        (publish(b"7", subject=subject + b"\0"), 7),
    ]
    reader, writer = await asyncio.open_connection("127.0.0.1", user.cluster.nats_port)
    writer.write(b'CONNECT {"headers": true, "verbose": false}\r\n')
    writer.writelines(message + publish(b'"good"') for message, _ in poison)
    writer.write(b"PING\r\n")
    await reader.readuntil(b"PONG")
    writer.close()
    runs = [await user.run(run["id"]) for run in await user.reach(2 * len(poison))]
    assert outputs(runs) == [data for _, expected in poison for data in (expected, "good")]


async def test_a_large_event_reaches_every_trigger_and_is_stored_once(user):
    data = {"text": "é" * 3_000_000}
    for name in (user.name, f"{user.name}-2"):
        await user.define(
            [{"id": "size", "set": "{{ event.data.text | length }}"}], name=name, event={"topic": user.name}
        )
    before = len(await user.cluster.sql("select id from hairspring.bodies"))
    await user.emit(user.name, data)
    for name in (user.name, f"{user.name}-2"):
        [run] = await user.reach(1, trigger=name)
        assert outputs([run]) == [3_000_000]
        assert (await user.run(run["id"]))["event"]["data"] == data
    assert len(await user.cluster.sql("select id from hairspring.bodies")) == before + 1


async def test_credentials_are_removed_from_headers(user):
    await user.define([{"id": "keep", "set": "{{ event.headers }}"}])
    headers = {"X-Region": "eu", "Cookie": "a=b", "X-Api-Key": "k"}
    await user.request("POST", f"/v1/events/{user.name}", headers=headers, json={})
    await user.publish({}, headers=headers | {"Authorization": "Bearer x"})
    for seen in outputs(await user.reach(2)):
        assert seen["x-region"] == "eu"
        assert not {"authorization", "cookie", "x-api-key"} & seen.keys()


@pytest.mark.parametrize(
    ("topic", "options", "status", "cause"),
    [
        ("a..b", {}, 400, "empty part"),
        ("a.*", {}, 400, "wildcard"),
        ("a%20b", {}, 400, "space"),
        ("a%00b", {}, 400, "control character"),
        ("", {}, 400, "empty"),
        ("a" * 256, {}, 400, "255 bytes"),
        ("a", {"data": b"x" * (8 * 2**20 + 1)}, 413, "8 MiB"),
        ("a", {"data": b"[" * 129 + b"]" * 129}, 400, "128 levels"),
        ("a", {"data": b"{", "headers": {"Content-Type": "application/json"}}, 400, "text/plain"),
        ("a", {"headers": {"Idempotency-Key": "x" * 1025}}, 400, "1,024 bytes"),
        ("a", {"token": False}, 401, "Bearer"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
async def test_a_bad_request_is_refused_with_its_cause(user, topic, options, status, cause):
    got, problem = await user.request("POST", f"/v1/events/{topic}", **options)
    assert (got, problem["status"]) == (status, status)
    assert cause in problem["detail"]


@pytest.mark.filterwarnings("ignore::ResourceWarning")
async def test_events_at_the_limits_are_accepted(user):
    await user.define([{"id": "keep", "set": "{{ event.data | length }}"}])
    for body in (json.dumps("x" * (8 * 2**20 - 2)).encode(), b"[" * 128 + b"]" * 128):
        assert (await user.request("POST", f"/v1/events/{user.name}", data=body))[0] == 202
    assert outputs(await user.reach(2)) == [8 * 2**20 - 2, 1]


async def test_a_local_client_can_publish_events_and_nothing_else(user):
    for subject in ("hairspring.fire", "$JS.API.STREAM.INFO.HAIRSPRING_EVENTS", "other"):
        await user.nats.publish(subject, b"")
        await until(lambda subject=subject: subject.lower() in str(user.nats.last_error), f"a refusal of {subject}")
    for subject in ("events.>", "hairspring.>"):
        await user.nats.subscribe(subject)
        await until(lambda subject=subject: f'subscription to "{subject}"' in str(user.nats.last_error))


async def test_firing_by_hand(user):
    workflow = {
        "inputs": {"n": {"type": "integer", "default": 1}},
        "steps": [{"id": "a", "set": ["{{ inputs.n }}", "{{ event.data }}", "{{ run.key }}"]}],
    }
    await user.define(workflow=workflow, manual={}, inputs={"n": 2})
    ids = await asyncio.gather(*(user.fire(user.name, {"n": 3}, key="k", data={"x": 1}, id="once") for _ in range(5)))
    assert len(set(ids)) == 1
    run = await user.wait(ids[0])
    assert (outputs([run]), run["input_sources"]) == ([[3, {"x": 1}, "k"]], {"n": "manual"})
    assert (await user.wait(await user.fire(user.name)))["inputs"] == {"n": 2}
    with pytest.raises(HairspringError, match="no input 'N'; did you mean 'n'"):
        await user.fire(user.name, {"N": 1})
    await user.disable(user.name)
    with pytest.raises(HairspringError, match="disabled") as refusal:
        await user.fire(user.name)
    assert refusal.value.status == 409


async def test_a_batch_is_stored_in_order_and_all_or_none(user):
    await user.define()
    with pytest.raises(HairspringError, match=r"Nothing was stored\. Item 1: .*128 levels"):
        await user.emit_many(user.name, ["lost", json.loads("[" * 129 + "]" * 129)])
    deep = json.loads("[" * 128 + "]" * 128)
    assert await user.emit_many("unheard", [deep], ids=["deep"]) == ["deep"]
    await user.emit(user.name, 0, id="x-1")
    lines = "".join(f'"{n}{" " * 900}"\n' for n in range(200)).encode()  # more than a pipe holds
    status, _, err = await user.command("emit", user.name, "-", "--id", "x", stdin=lines + b"{oops\n1\n")
    assert status == 1 and "Line 201 is not JSON" in err and "before that: 200 events" in err
    await user.settle()
    assert [run["event_id"] for run in await user.all_runs()] == [f"x-{n}" for n in range(1, 201)]
