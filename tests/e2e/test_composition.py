"""Outputs, calls, groups, undoing and approvals, in YAML."""

import asyncio
import json
import re

import pytest
from aiohttp import web

from hairspring import HairspringError, RunFailed
from support.alerts import contact, posted
from support.cluster import Cluster
from support.functions import states, waits
from support.records import sent
from support.workers import claim, speak, task_step

HOUR = {"id": "nap", "wait": {"for": "1h"}}


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    settings = {"SECRETS_DIR": tmp_path_factory.mktemp("secrets"), "PUBLIC_URL": "https://hairspring.example.com"}
    cluster = Cluster(postgres, tmp_path_factory.mktemp("cluster"), **settings)
    try:
        yield asyncio.run(cluster.start())
    finally:
        cluster.close()


async def ended(user, run_id):
    return await user.wait(run_id, timeout=30)


def post(target, value, path=""):
    return {"url": f"{target.url}/{path}", "json": value}


async def test_a_firing_can_wait_for_the_output_or_for_so_long(user):
    await user.define(
        workflow={"steps": [{"id": "a", "set": 2}], "output": {"twice": "{{ steps.a.output * event.data.n }}"}}
    )
    path = f"/v1/triggers/{user.name}/fire"
    _, fired = await user.request("POST", path, json={"data": {"n": 4}, "wait": 20})
    assert (fired["state"], fired["output"]) == ("succeeded", {"twice": 8})
    with pytest.raises(RunFailed, match=r"its output failed: .*'n' is missing"):
        await user.call(user.name)
    await user.define([HOUR])
    assert (await user.request("POST", path, json={"wait": 0.2}))[1]["state"] in ("pending", "running")


async def test_a_child_runs_once_under_a_full_limit_and_each_links_to_the_other(launch):
    user = await launch()
    child = {
        "inputs": {"n": {"type": "integer"}},
        "steps": [{"id": "a", "set": "{{ 6 // inputs.n }}"}],
        "output": "{{ steps.a.output }}",
    }
    call = {
        "id": "each",
        "for_each": "{{ event.data }}",
        "parallel": 3,
        "call": {"workflow": "child", "inputs": {"n": "{{ record }}"}},
    }
    workflows = {"child": child, "parent": {"steps": [call], "output": "{{ steps.each.output.results }}"}}
    triggers = {"job": {"workflow": "parent", "manual": {}, "concurrency": {"total": 1}}}
    document = {"settings": {"concurrency": 1}, "workflows": workflows, "triggers": triggers}
    assert len((await user.apply(document))["changes"]) == 4
    run = await ended(user, await user.fire("job", data=[1, 2, 3]))
    children = await user.all_runs("call:child")
    assert run["output"] == [6, 3, 2] and {each["parent_run_id"] for each in children} == {run["id"]}
    assert {attempt["child_run_id"] for attempt in run["steps"][0]["attempts"]} == {each["id"] for each in children}
    assert re.search(
        r"its child, run \d+ of 'child', failed: step 'a'",
        (await ended(user, await user.fire("job", data=[0])))["reason"],
    )
    assert await user.export() == document
    await user.apply({}, prune=True)
    assert [each async for each in user.triggers()] == []


async def test_stopping_a_parent_or_its_timeout_stops_the_child(user):
    await user.apply({"workflows": {"sleeper": {"steps": [HOUR]}}})
    for options, state in (({}, "stopped"), ({"timeout": "200ms"}, "failed")):
        await user.define([{"id": "a", "call": {"workflow": "sleeper"}, **options}])
        run_id = await user.fire(user.name)
        if not options:
            await waits(user, run_id, "waiting for its child")
            await user.control_run("stop", run_id)
        run = await ended(user, run_id)
        child = await ended(user, run["steps"][0]["attempts"][0]["child_run_id"])
        assert (run["state"], child["state"]) == (state, "stopped")


async def test_a_child_waits_for_events_under_its_parents_key_and_calls_have_a_depth(user):
    wait = {"id": "paid", "wait_for": {"topic": f"{user.name}.paid", "key": "{{ event.data.id }}"}}
    await user.apply({"workflows": {"collect": {"steps": [wait], "output": "{{ steps.paid.output.event.data }}"}}})
    await user.define([{"id": "a", "call": {"workflow": "collect"}}])
    await waits(user, run_id := await user.fire(user.name, key="7"), "waiting for its child")
    await user.emit(f"{user.name}.paid", {"id": 7})
    assert (await ended(user, run_id))["steps"][0]["output"] == {"id": 7}
    assert "more than 32 deep" in (await user.run_once([{"id": "a", "call": {"workflow": user.name}}]))["reason"]


async def test_a_group_puts_several_steps_under_for_each_if_repeat_and_on_error(user, target):
    each = [
        {"id": "get", "http": post(target, "{{ record }}")},
        {"id": "nap", "wait": {"for": "10ms"}},
        {
            "id": "odd",
            "if": "{{ record is odd }}",
            "steps": [{"id": "sum", "set": "{{ record + steps.base.output + steps.get.output.status }}"}],
        },
    ]
    steps = [
        {"id": "base", "set": 1000},
        {"id": "each", "for_each": [1, 2, 3], "parallel": 2, "steps": each},
        {"id": "risky", "on_error": "continue", "steps": [{"id": "no", "fail": "no"}, {"id": "never", "set": 1}]},
        {
            "id": "poll",
            "repeat": {"until": "{{ false }}", "every": "1ms", "max": 3},
            "steps": [{"id": "ask", "http": post(target, "ask")}],
        },
    ]
    run = await user.run_once(steps)
    assert run["reason"] == "step 'poll' failed: `until` did not hold in 3 rounds"
    assert [result["odd"] for result in run["steps"][1]["output"]["results"]] == [{"sum": 1201}, None, {"sum": 1203}]
    assert sorted(sent(target)[:3]) + sent(target)[3:] == [1, 2, 3, "ask", "ask", "ask"]
    assert len({call.headers["Idempotency-Key"] for call in target.calls}) == 6
    found = states(run)
    assert (found["each[2]/odd/sum"], found["risky/no"], "risky/never" in found) == ("succeeded", "failed", False)


async def test_a_stopped_group_goes_on_from_its_step_when_the_run_is_retried(user, target):
    await user.define(
        [{"id": "g", "steps": [{"id": "a", "http": post(target, "a")}, HOUR, {"id": "b", "http": post(target, "b")}]}]
    )
    await waits(user, run_id := await user.fire(user.name), "step 'g/nap' is waiting")
    await user.control_run("stop", run_id)
    assert states(await ended(user, run_id)) == {"g": "stopped", "g/a": "succeeded", "g/nap": "stopped"}
    await user.control_run("retry", run_id)
    await waits(user, run_id, "step 'g/nap' is waiting")
    await user.control_run("release", run_id)
    assert ((await ended(user, run_id))["state"], sent(target)) == ("succeeded", ["a", "b"])


async def test_what_succeeded_is_undone_last_first_and_done_anew_by_a_retry(user, target):
    def undone(id, what):
        return {
            "id": id,
            "http": post(target, what),
            "undo": {"http": post(target, f"undo {what} {{{{ steps.{id}.output.status }}}}")},
        }

    steps = [
        undone("charge", "charge"),
        {"id": "plain", "http": post(target, "plain")},
        undone("seat", "seat {{ record }}") | {"for_each": [1, 2]},
        {"id": "trip", "for_each": ["x"], "steps": [undone("room", "room {{ record }}")]},
        {"id": "ship", "http": post(target, "ship")},
    ]
    target.replies = [web.Response(status=status) for status in (201, 200, 202, 203, 204, 400)]
    await user.define(workflow={"steps": steps, "finally": [{"id": "last", "set": "{{ run.state }}"}]})
    run = await ended(user, await user.fire(user.name))
    assert sent(target)[6:] == ["undo room x 204", "undo seat 2 203", "undo seat 1 202", "undo charge 201"]
    assert (run["state"], states(run)["undo charge"], states(run)["last"]) == ("failed", "succeeded", "succeeded")
    await user.control_run("retry", run["id"])
    run = await ended(user, run["id"])
    assert (run["state"], sent(target)[10:]) == ("succeeded", ["charge", "seat 1", "seat 2", "room x", "ship"])
    keys = [call.headers["Idempotency-Key"] for call in target.calls]
    assert len(set(keys)) == len(keys) - 1  # only `ship` is the same call again
    assert (len(run["steps"][0]["attempts"]), states(run)["undo charge"]) == (2, "succeeded")


async def test_an_undo_that_fails_is_named_and_holds_up_no_other(user, target):
    steps = [
        {"id": "a", "set": 1, "undo": {"http": post(target, "a")}},
        {"id": "b", "set": 1, "undo": {"set": "{{ 1 // 0 }}"}},
    ]
    run = await user.run_once([*steps, {"id": "c", "fail": "no"}])
    assert run["reason"].startswith("step 'c' failed: no; and 'undo b' failed") and sent(target) == ["a"]


async def test_an_approvals_link_decides_nothing_until_a_button_is_pressed_and_the_first_decision_wins(user, target):
    await contact(user, target.url)
    fields = {"limit": {"type": "number"}, "urgent": {"type": "boolean", "default": False}}
    await user.define(
        [{"id": "ok", "approval": {"to": user.name, "message": "Pay {{ event.data }}?", "fields": fields}}]
    )
    run_id = await user.fire(user.name, data="<b>9</b>")
    [message] = await posted(target, 1)
    path = re.search(r"https://hairspring.example.com(/approvals/\S+)", message["text"])[1]
    assert "/approvals/" not in json.dumps([each async for each in user.alerts()])

    async def page(path, **form):
        async with user.http.request("POST" if form else "GET", user.cluster.url + path, data=form or None) as response:
            return response.status, await response.text()

    status, text = await page(path)
    assert (status, "Pay &lt;b&gt;9&lt;/b&gt;?" in text, (await user.run(run_id))["state"]) == (200, True, "running")
    assert (await page(path[:-3]))[0] == 404
    status, text = await page(path, decision="approve", comment="kept")
    assert (status, "needs a value" in text, "kept" in text) == (400, True, True)
    assert (await page(path, decision="approve", **{"field:limit": "9.50"}))[0] == 200
    assert (await page(path, decision="reject"))[0] == 409
    output = (await ended(user, run_id))["steps"][0]["output"]
    assert (output["by"], output["fields"]) == (user.name, {"limit": 9.5, "urgent": False})


async def test_a_rejection_or_a_timeout_fails_an_approval(user):
    await user.define([{"id": "ok", "approval": {"message": "Go?"}}])
    await waits(user, run_id := await user.fire(user.name), "waiting for approval")
    assert (await user.command("runs", "reject", run_id, "--comment", "too dear"))[0] == 0
    assert (await ended(user, run_id))["reason"] == "step 'ok' failed: rejected by root: too dear"
    run = await user.run_once([{"id": "ok", "approval": {"message": "Go?"}, "timeout": "50ms"}])
    assert "with no decision" in run["reason"]
    with pytest.raises(HairspringError, match="not waiting for an approval"):
        await user.approve(run["id"])
    assert not await user.cluster.sql("select from hairspring.approvals")


async def test_the_worker_of_a_plain_task_cannot_add_steps_or_forge_their_results(user):
    await user.define([*task_step(user), {"id": "ok", "approval": {"message": "Go?"}}])
    run_id = await user.fire(user.name)
    [task] = await claim(user)
    forged = [
        {"step": "ok", "call": "x", "output": 1},
        {"step": "p", "call": "x", "kind": "publish", "output": {"topic": "t"}},
    ]
    await speak(user, "checkpoint", tasks=[{"id": task["id"], "steps": forged}])
    await speak(user, "complete", results=[{"id": task["id"], "steps": forged}])
    await waits(user, run_id, "waiting for approval")
    assert states(await user.run(run_id)) == {"work": "succeeded", "ok": "waiting"}
