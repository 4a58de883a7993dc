"""The limits on sizes, at each and just above, under a memory cap. chaos/test_stream_loss.py fills the stream and inbox."""

import json

import pytest

from support.access import refusal
from support.limits import MIB, QUIET, aliased, capped_cluster, described, text, triggers


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    yield from capped_cluster(postgres, tmp_path_factory, 512 * MIB)


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


async def refused(call, status, words):
    error = await refusal(call)
    assert error.status == status and words in str(error), str(error)[:300]


async def test_an_event(user):
    await user.define(QUIET)
    await refused(user.emit(user.name, text(8 * MIB + 1)), 413, "8 MiB")
    await refused(user.emit(user.name, nested(129)), 400, "128")
    for data in (text(8 * MIB), nested(128)):
        await user.emit(user.name, data)
    runs = [await user.run(run["id"]) for run in await user.reach(2)]
    assert [run["state"] for run in runs] == ["succeeded"] * 2
    assert [run["event"]["data"] for run in runs] == [text(8 * MIB), nested(128)]


async def test_a_runs_inputs(user):
    inputs = {"a": {"type": "string"}, "b": {"type": "string"}}
    mapping = {"a": "{{ event.data.a }}", "b": "{{ event.data.a }}{{ event.data.more }}"}
    await user.define(workflow={"inputs": inputs, "steps": QUIET}, inputs=mapping)
    half = "x" * ((8 * MIB - len('{"a":"","b":"x"}')) // 2)
    for more in ("x", "xx"):
        await user.emit(user.name, {"a": half, "more": more})
    at, above = await user.reach(2)
    assert (at["state"], above["state"]) == ("succeeded", "failed") and "8 MiB" in above["reason"]
    await refused(user.fire(user.name, {"a": text(8 * MIB), "b": ""}), 413, "8 MiB")


async def test_a_steps_output(user):
    await user.define([{"id": "twice", "set": ["{{ event.data.a }}", "{{ event.data.a }}", "{{ event.data.more }}"]}])
    half = "x" * ((8 * MIB - len('["","",""]')) // 2)
    for data in ({"a": half, "more": ""}, {"a": half, "more": "x"}):
        await user.emit(user.name, data)
    await user.reach(2)
    await user.define([{"id": "wrap", "set": ["{{ event.data }}"]}])
    for depth in (127, 128):
        await user.emit(user.name, nested(depth))
    runs = await user.reach(4)
    assert [run["state"] for run in runs] == ["succeeded", "failed"] * 2
    assert "8 MiB" in runs[1]["reason"] and "128" in runs[3]["reason"]


async def test_a_topic(user):
    topic = "é" * 127 + "a"
    await user.define(QUIET, event={"topic": topic})
    await user.emit(topic)
    await user.publish({}, topic=topic)
    await user.reach(2)
    await refused(user.emit(topic + "a"), 400, "255 bytes")
    await refused(user.define(event={"topic": topic + "a"}), 400, "255 bytes")


async def test_steps_in_a_workflow(user):
    steps = [{"id": f"s{n}", "set": n} for n in range(501)]
    await refused(user.define(steps), 400, "500")
    run = await user.run_once(steps[:500])
    assert (run["state"], run["steps"][-1]["output"]) == ("succeeded", 499)


async def test_definitions_just_above(user):
    await refused(user.apply(described(64 * MIB + 1)), 413, "64 MiB")
    await refused(user.apply(triggers(100_001)), 400, "100,000")
    status, reply = await user.request("PUT", "/v1/definitions", data=aliased(64))
    assert status == 400 and "64 MiB" in reply["detail"]
