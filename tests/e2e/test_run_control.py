"""Pausing, resuming, stopping, killing, retrying, rolling back and releasing runs."""

import json

import pytest
from aiohttp import web

from hairspring import HairspringError
from hairspring_core.messages.control import ACTIONS
from support.flow import KEY, says, states_become
from support.waiting import until

HOLD = {"id": "hold", "wait_for": {"manual": True}}
# What each action makes of a run in each situation. One that is not listed is refused.
LIVE = {"pause": "paused", "stop": "stopped", "kill": "stopped"}
ENDED = {"retry": "succeeded", "rollback": None}
EFFECTS = {
    "pending": LIVE | {"resume": "pending"},
    "parked": LIVE | {"resume": "pending"},
    "waiting": LIVE | {"resume": "running", "release": "succeeded"},
    "paused": LIVE | {"resume": "running", "release": "paused"},
    "succeeded": {"rollback": None},
    "failed": ENDED | {"retry": "failed"},
    "stopped": ENDED | {"retry": "running"},
    "expired": ENDED,
}


async def becomes(user, run_id, state):
    async def reached():
        return (await user.run(run_id))["state"] == state

    await until(reached, state, 10)


async def run_in(user, situation):
    run_id = await user.fire(user.name)
    if situation in ("waiting", "paused", "stopped"):
        await says(user, {"id": run_id}, "a person")
    if action := {"parked": "pause", "paused": "pause", "stopped": "stop"}.get(situation):
        await user.control_run(action, run_id)
    await becomes(user, run_id, {"parked": "paused", "waiting": "running"}.get(situation, situation))
    return run_id


@pytest.mark.parametrize("situation", EFFECTS)
async def test_every_action_in(user, situation):
    steps = {"succeeded": None, "expired": None, "failed": [{"id": "no", "fail": "no"}]}.get(situation, [HOLD])
    options = {"pending": {"delay": "1h"}, "parked": {"delay": "1h"}, "expired": {"ttl": "1ms"}}.get(situation, {})
    await user.define(steps, **options)
    for action in ACTIONS:
        if situation == "expired":
            await user.pause(user.name)
        run_id = await run_in(user, situation)
        await user.resume(user.name)
        status, body = await user.request("POST", f"/v1/runs/{run_id}/{action}")
        if action not in EFFECTS[situation]:
            verb = action.replace("rollback", "roll back")
            assert (status, body["detail"].partition(":")[0]) == (409, f"Cannot {verb} run {run_id}")
            continue
        assert status == 200, (action, body)
        if state := EFFECTS[situation][action]:
            await becomes(user, run_id, state)
        else:
            assert (await user.request("GET", f"/v1/runs/{run_id}"))[0] == 404
    counts = (await user.trigger(user.name))["runs"]
    assert sum(counts.values()) == len(await user.all_runs())


async def test_a_pause_lets_the_step_in_hand_finish_and_a_kill_does_not(user, target):
    await user.define([{"id": "a", "http": {"url": f"{target.url}/hang"}}, {"id": "b", "http": {"url": target.url}}])
    paused, killed = await user.fire(user.name), await user.fire(user.name)
    await until(lambda: len(target.calls) == 2)
    await user.control_runs("pause", ids=[paused])
    await user.control_run("kill", killed)
    await states_become(user, "running stopped")
    target.release.set()
    await states_become(user, "paused stopped")
    assert len(target.calls) == 2
    await user.control_run("resume", paused)
    await states_become(user, "succeeded stopped")


async def test_a_paused_pending_run_holds_up_no_other_and_still_expires(user):
    await user.define([HOLD], key=KEY, concurrency={"per_key": 1})
    await user.pause(user.name)
    first, second = [await user.fire(user.name, data={"k": 1}) for _ in range(2)]
    await user.control_run("pause", first)
    await user.resume(user.name)
    await says(user, {"id": second}, "a person")
    assert (await user.control_run("resume", first))["state"] == "pending"
    await user.control_run("release", second)
    await states_become(user, "running succeeded")

    await user.define(delay="700ms", ttl="100ms")
    await user.control_run("pause", await user.fire(user.name))
    await states_become(user, "running succeeded expired")


async def test_a_retry_goes_on_from_the_step_that_failed_and_once_for_each_key(user, target):
    await user.define([{"id": name, "http": {"url": f"{target.url}/{name}"}} for name in "ab"])
    target.replies = [web.Response(status=status) for status in (200, 400, 400)]
    run_id = await user.fire(user.name)
    for _ in range(2):
        await states_become(user, "failed")
        status, _ = await user.request("POST", f"/v1/runs/{run_id}/retry", headers={"Idempotency-Key": "once"})
        assert status == 200
    await states_become(user, "failed")
    await user.control_run("retry", run_id)
    await states_become(user, "succeeded")
    assert [call.path for call in target.calls] == ["/a", "/b", "/b", "/b"]
    assert (await user.trigger(user.name))["runs"]["failed"] == 0


async def test_a_run_that_could_not_be_made_is_made_by_the_mended_trigger(user):
    workflow = {"inputs": {"n": {"type": "number"}}, "steps": [{"id": "s", "set": "{{ inputs.n }} {{ run.key }}"}]}
    await user.define(workflow=workflow, key="{{ event.data.typo }}")
    await user.emit(user.name, {"k": "a", "n": 1, "padding": "x" * 5000})
    await user.reach(1)
    await user.fire(user.name, {"n": 2}, data={"k": "b"})
    first, _ = await states_become(user, "failed failed")
    with pytest.raises(HairspringError, match=r"still cannot make it.*typo"):
        await user.control_run("retry", first["id"])
    await user.define(workflow=workflow, key=KEY)
    assert (await user.control_runs("retry", trigger=user.name))["count"] == 2
    runs = await states_become(user, "succeeded succeeded")
    assert [run["steps"][0]["output"] for run in runs] == ["1 a", "2 b"]


async def test_a_retry_has_stop_after_afresh(user):
    for counted_from in ("fired", "started"):
        run = await user.run_once([HOLD], stop_after={"duration": "300ms", "from": counted_from})
        await user.control_run("retry", run["id"])
        again = await user.wait(run["id"], timeout=10)
        assert (again["state"], len(again["steps"][0]["attempts"])) == ("stopped", 2)


async def test_a_repeated_release_does_not_end_the_next_wait(user):
    await user.define([HOLD, HOLD | {"id": "next"}])
    run_id = await run_in(user, "waiting")
    with pytest.raises(HairspringError, match="'next' is not a wait in progress"):
        await user.control_run("release", run_id, step="next")
    for _ in range(2):
        status, run = await user.request("POST", f"/v1/runs/{run_id}/release", headers={"Idempotency-Key": "once"})
        assert (status, [step["state"] for step in run["steps"]]) == (200, ["succeeded", "waiting"])


async def test_in_bulk_over_several_batches(user):
    await user.define([HOLD], name="bystander")
    bystander = await user.fire("bystander")
    await user.define([HOLD])
    await user.pause(user.name)
    for _ in range(600):
        await user.publish({})
    await user.reach(600, ["pending"])
    for action, state in (("pause", "paused"), ("resume", "pending"), ("stop", "stopped"), ("retry", "pending")):
        assert (await user.control_runs(action, trigger=user.name))["count"] == 600
        await user.reach(600, [state])
    await user.resume(user.name)

    async def all_wait():
        return sum("a person" in (run["reason"] or "") for run in await user.all_runs()) == 600

    await until(all_wait)
    assert (await user.control_runs("release", trigger=user.name, state="running"))["count"] == 600
    await user.reach(600, ["succeeded"])
    assert (await user.control_runs("rollback", trigger=user.name, state="failed"))["count"] == 0
    assert (await user.control_runs("rollback", trigger=user.name))["count"] == 600
    assert (await user.all_runs(), (await user.run(bystander))["state"]) == ([], "running")


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("kill", {}, 400),
        ("kill", {"ids": []}, 400),
        ("kill", {"trigger": ""}, 400),
        ("kill", {"ids": ["x"]}, 400),
        ("kill", {"state": "running", "cursor": "x"}, 400),
        ("kill", {"trigger": "absent"}, 404),
        ("1/kill", {}, 404),
        ("1/retry", {}, 404),
        ("1/kill", {"step": "a"}, 400),
        ("1/stop", {"forget_records": True}, 400),
    ],
)
async def test_a_bad_request_is_refused(user, path, body, status):
    assert (await user.request("POST", f"/v1/runs/{path}", json=body))[0] == status


async def test_the_commands(user):
    await user.define([HOLD])
    run_id = await run_in(user, "waiting")
    assert (await user.command("runs", "kill"))[0] == 2
    status, out, _ = await user.command("runs", "release", run_id, "--data", '{"ok": true}', "--json")
    assert (status, json.loads(out)["steps"][0]["output"]["event"]["data"]) == (0, {"ok": True})
    status, out, _ = await user.command("runs", "rollback", run_id, "1")
    assert (status, out) == (1, "1 run removed; 1 left alone:\n  1: there is no such run\n")
