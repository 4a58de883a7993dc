"""Steps, records and run control where they meet."""

import time

from aiohttp import web

from support.flow import instant
from support.queues import all_items, define_queue, fill
from support.waiting import until
from support.workers import claim, speak


def states(run):
    return {step["id"]: step["state"] for step in run["steps"]}


async def step_is(user, run_id, step, state):
    async def probe():
        return states(await user.run(run_id))[step] == state

    await until(probe, f"{step} to be {state}")


async def test_a_stop_gives_back_the_items_whose_tasks_nobody_took(user):
    await define_queue(user)
    await fill(user, 3)
    await user.define(
        [{"id": "each", "for_each": {"queue": user.name}, "parallel": 2, "task": {"name": "nobody"}}], manual={}
    )
    run_id = await user.fire(user.name)
    await step_is(user, run_id, "each", "waiting")
    await user.control_run("stop", run_id)
    assert (await user.wait(run_id, timeout=20))["state"] == "stopped"
    assert [item["state"] for item in await all_items(user)] == ["new"] * 3


async def test_nothing_is_decided_after_a_failure_so_a_retry_decides_it_afresh(user, target):
    target.replies = [web.Response(status=400)]
    each = {"id": "a", "needs": [], "for_each": [1, 2], "http": {"url": target.url}}
    run = await user.run_once([each, {"id": "b", "if": "{{ steps.a.output.failed == 0 }}", "set": 1}])
    assert states(run) == {"a": "failed", "b": "pending"}
    await user.control_run("retry", run["id"])
    assert states(await user.wait(run["id"], timeout=20)) == {"a": "succeeded", "b": "succeeded"}
    assert len(target.calls) == 3


async def test_a_retry_leaves_alone_a_step_that_was_allowed_to_fail(user, target):
    target.replies = [web.Response(status=400), web.Response(status=400)]
    steps = [{"id": name, "http": {"url": f"{target.url}/{name}"}} for name in "ab"]
    run = await user.run_once([steps[0] | {"on_error": "continue"}, steps[1]])
    await user.control_run("retry", run["id"])
    assert (await user.wait(run["id"], timeout=20))["state"] == "succeeded"
    assert [call.path for call in target.calls] == ["/a", "/b", "/b"]


async def test_many_skipped_records_go_on_beside_a_branch_that_waits(user):
    each = {"id": "each", "needs": [], "for_each": "{{ event.data }}", "if": "{{ record == 599 }}", "set": 1}
    await user.define([{"id": "ok", "wait_for": {"manual": True}}, each])
    await step_is(user, await user.fire(user.name, data=list(range(1500))), "each", "succeeded")


async def test_a_rate_limit_holds_nothing_up_once_the_last_record_is_done(user, target):
    run = await user.run_once(
        [{"id": "each", "for_each": [1, 2], "rate_limit": {"per_hour": 2}, "http": {"url": target.url}}]
    )
    assert run["state"] == "succeeded"


async def test_the_reason_names_the_step_that_failed_and_not_one_that_was_withdrawn(user):
    steps = [
        {"id": "a", "task": {"name": "nobody"}},
        {"id": "n", "needs": [], "wait": {"for": "200ms"}},
        {"id": "b", "needs": "n", "fail": "real"},
    ]
    run = await user.run_once(steps)
    assert (run["reason"], states(run)["a"]) == ("step 'b' failed: real", "stopped")


async def test_a_stop_during_finally_does_not_hide_the_failure(user):
    await user.define(
        workflow={"steps": [{"id": "a", "fail": "real"}], "finally": [{"id": "w", "wait_for": {"manual": True}}]}
    )
    run_id = await user.fire(user.name)
    await step_is(user, run_id, "w", "waiting")
    await user.control_run("stop", run_id)
    await until(lambda: user.cluster.sql("select from hairspring.stops where sent and run_id = $1", int(run_id)))
    await user.control_run("release", run_id)
    assert (await user.wait(run_id, timeout=20))["state"] == "failed"


async def test_a_stopped_for_each_counts_what_it_had_done(user):
    await user.define(
        [{"id": "each", "for_each": [1, 2, 3], "rate_limit": {"per_hour": 1}, "task": {"name": user.name}}]
    )
    run_id = await user.fire(user.name)
    [task] = await claim(user)
    await speak(user, "complete", results=[{"id": task["id"], "output": 1}])

    async def held():
        return "rate limit" in ((await user.run(run_id))["reason"] or "")

    await until(held)
    await user.control_run("stop", run_id)
    [step] = (await user.wait(run_id, timeout=20))["steps"]
    assert (step["state"], step["output"]["succeeded"]) == ("stopped", 1)


async def test_a_kill_reaches_a_runner_that_is_full_and_a_run_in_maintenance(launch, target):
    user = await launch(RUNNER_SLOTS=1)
    await user.define([{"id": "a", "http": {"url": f"{target.url}/hang"}}])
    run_id = await user.fire("job")
    await until(lambda: target.calls)
    await user.control_run("kill", run_id)
    assert (await user.wait(run_id, timeout=20))["state"] == "stopped"

    await user.define([{"id": "w", "wait_for": {"manual": True}}, {"id": "x", "set": 1}], maintenance_buffer="1h")
    run_id = await user.fire("job")
    await step_is(user, run_id, "w", "waiting")
    window = {"schedule": {"every": "1d", "start_at": instant(int(time.time()) + 1200)}, "duration": "1h"}
    await user.apply({"settings": {"maintenance": [window]}})
    await user.control_run("release", run_id)
    await step_is(user, run_id, "w", "succeeded")
    assert "maintenance window" in (await user.run(run_id))["reason"]
    await user.control_run("kill", run_id)
    assert states(await user.wait(run_id, timeout=20)) == {"w": "succeeded", "x": "pending"}


async def test_a_retry_asks_the_if_of_a_finally_step_again(user, target):
    target.replies = [web.Response(status=400)]
    undo = {"id": "undo", "if": "{{ run.state == 'failed' }}", "for_each": [1], "http": {"url": f"{target.url}/undo"}}
    run = await user.run_once(
        None, workflow={"steps": [{"id": "a", "http": {"url": f"{target.url}/a"}}], "finally": [undo]}
    )
    await user.control_run("retry", run["id"])
    assert (await user.wait(run["id"], timeout=20))["state"] == "succeeded"
    assert [call.path for call in target.calls] == ["/a", "/undo", "/a"]


async def test_a_kill_reaches_a_draining_runner_and_finally_still_runs(launch, target):
    user = await launch()
    await user.define(
        workflow={"steps": [{"id": "a", "http": {"url": f"{target.url}/hang"}}], "finally": [{"id": "f", "set": 1}]}
    )
    run_id = await user.fire("job")
    await until(lambda: target.calls)
    user.cluster.only("workflow-runner").process.terminate()
    await user.control_run("kill", run_id)
    assert states(await user.wait(run_id, timeout=20)) == {"a": "stopped", "f": "succeeded"}


async def test_history_has_its_partitions_before_any_run_needs_them(launch):
    user = await launch(without=["clock"])
    assert (
        len(await user.cluster.sql("select from pg_inherits where inhparent = 'hairspring.finished_runs'::regclass"))
        == 2
    )
