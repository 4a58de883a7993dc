"""needs, for_each, repeat, on_error, finally and stop_after."""

import json
from collections import Counter

import pytest
from aiohttp import web

from hairspring import HairspringError
from support.cluster import kill
from support.waiting import until
from support.windows import busiest


def states(run):
    return {step["id"]: step["state"] for step in run["steps"]}


def outputs(run):
    return {step["id"]: step["output"] for step in run["steps"]}


def call(id, url, **options):
    return {"id": id, "http": {"url": url, "json": options.pop("json", {})}, **options}


async def test_branches_run_side_by_side_and_a_plain_step_follows_all_above_it(user, target):
    await user.define(
        [
            {"id": "first", "set": 1},
            call("left", f"{target.url}/hang/left", needs=["first"]),
            {"id": "nap", "needs": "first", "wait": {"for": "100ms"}},
            call("right", f"{target.url}/right", needs=["nap"]),
            {"id": "last", "set": "{{ steps.left.output.status + steps.right.output.status }}"},
        ]
    )
    run_id = await user.fire(user.name)

    async def right_is_done():
        return states(await user.run(run_id))["right"] == "succeeded"

    await until(right_is_done)
    assert states(await user.run(run_id)) == {
        "first": "succeeded",
        "left": "running",
        "nap": "succeeded",
        "right": "succeeded",
        "last": "pending",
    }
    target.release.set()
    assert outputs(await user.wait(run_id))["last"] == 400
    assert len(target.calls) == 2


async def test_a_failure_starts_nothing_more_gives_up_waits_and_runs_finally(user):
    workflow = {
        "steps": [
            {"id": "nap", "needs": [], "wait": {"for": "1h"}},
            {"id": "soft", "needs": [], "fail": "never mind", "on_error": "continue"},
            {"id": "hard", "needs": ["soft"], "fail": "after {{ steps.soft.error }}"},
            {"id": "never", "set": 1},
        ],
        "finally": [{"id": "broken", "fail": "too"}, {"id": "tell", "set": "{{ run.state }}: {{ steps.never.state }}"}],
    }
    run = await user.run_once(None, workflow=workflow)
    assert (run["state"], run["reason"]) == ("failed", "step 'hard' failed: after never mind")
    assert states(run) == {
        "nap": "stopped",
        "soft": "failed",
        "hard": "failed",
        "never": "pending",
        "broken": "failed",
        "tell": "succeeded",
    }
    assert outputs(run)["tell"] == "failed: pending"


async def test_for_each_keeps_to_parallel_and_a_failed_record_stops_no_other(user, target):
    step = call("each", f"{target.url}/hang", json="{{ record.n }}", parallel=3, for_each="{{ event.data }}")
    await user.define([step | {"if": "{{ record.n != 4 }}"}])
    run_id = await user.fire(user.name, data=[{"n": 0}, {"n": 1}, {"n": 2}, {}, {"n": 4}, {"n": 5}])
    await until(lambda: len(target.calls) == 3)
    assert states(await user.run(run_id)) == {"each": "running"}
    assert len(target.calls) == 3
    target.release.set()
    run = await user.wait(run_id)
    output = outputs(run)["each"]
    assert [result and result["status"] for result in output.pop("results")] == [200, 200, 200, None, None, 200]
    assert output.pop("states") == ["succeeded"] * 3 + ["failed", "skipped", "succeeded"]
    assert (output, run["state"]) == ({"succeeded": 4, "failed": 1, "skipped": 1}, "failed")
    assert "1 of 6 records failed; record 3" in run["reason"]
    assert len({call.headers["Idempotency-Key"] for call in target.calls}) == len(target.calls) == 4


async def test_records_are_retried_on_their_own_within_the_rate_limit(user, target):
    target.replies = [web.Response(status=503)]
    step = call(
        "each", target.url, json="{{ record }}", parallel=10, for_each=list(range(11)), rate_limit={"per_second": 5}
    )
    run = await user.run_once([step], retry={"delay": "10ms"})
    assert outputs(run)["each"]["succeeded"] == 11
    assert sorted(Counter(call.headers["Idempotency-Key"] for call in target.calls).values()) == [1] * 10 + [2]
    assert busiest(run["steps"][0]["attempts"], 0.99) == 5


@pytest.mark.parametrize(
    ("data", "result"),
    [([], "succeeded"), (list(range(3000)), "succeeded"), ("text", "failed")],
    ids=["none", "many", "text"],
)
async def test_for_each_over_lists_of_any_length(user, data, result):
    run = await user.run_once([{"id": "each", "for_each": "{{ event.data }}", "set": "{{ record }}"}], data)
    assert run["state"] == result
    assert outputs(run)["each"]["results"] == data if result == "succeeded" else "must give a list" in run["reason"]


async def test_records_that_wait_do_so_side_by_side(user):
    run = await user.run_once(
        [{"id": "each", "for_each": ["1500ms", "10ms", "10ms"], "parallel": 2, "wait": {"for": "{{ record }}"}}]
    )
    assert [
        attempt["record"] for attempt in sorted(run["steps"][0]["attempts"], key=lambda attempt: attempt["finished_at"])
    ] == ["1", "2", "0"]


async def test_a_killed_runner_resumes_with_the_records_not_yet_done(launch, target):
    user = await launch()
    await user.define([call("each", f"{target.url}/slow", json="{{ record }}", parallel=4, for_each=list(range(60)))])
    run_id = await user.fire("job")
    await until(lambda: len(target.calls) >= 20)
    kill(user.cluster.only("workflow-runner"))
    await user.cluster.sql("delete from hairspring.runners")  # rather than wait out its lease
    await user.cluster.add("workflow-runner")
    run = await user.wait(run_id)
    assert sorted(int(attempt["record"]) for attempt in run["steps"][0]["attempts"]) == list(range(60))
    assert len({(json.loads(call.body), call.headers["Idempotency-Key"]) for call in target.calls}) == 60
    assert len(target.calls) <= 64


async def test_repeat_goes_on_until_its_own_output_holds(user, target):
    target.replies = [web.json_response({"ok": False}) for _ in range(2)]
    run = await user.run_once(
        [call("poll", target.url, repeat={"until": "{{ steps.poll.output.body.ok }}", "every": "20ms"})]
    )
    assert (run["state"], len(run["steps"][0]["attempts"])) == ("succeeded", 3)
    assert len({call.headers["Idempotency-Key"] for call in target.calls}) == 3


@pytest.mark.parametrize("how", ["kill", "stop"])
async def test_stop_after_aborts_the_step_or_lets_it_finish(user, target, how):
    workflow = {
        "steps": [call("slow", f"{target.url}/hang"), {"id": "next", "set": 1}],
        "finally": [call("tidy", f"{target.url}/tidy")],
    }
    await user.define(workflow=workflow, stop_after={"duration": "500ms", "how": how, "from": "started"})
    run_id = await user.fire(user.name)
    if how == "stop":
        await until(lambda: user.cluster.sql("select from hairspring.stops where sent and run_id = $1", int(run_id)))
        target.release.set()
    run = await user.wait(run_id, timeout=20)
    assert (run["state"], run["reason"]) == ("stopped", "its stop_after ran out")
    assert states(run) == {"slow": "stopped" if how == "kill" else "succeeded", "next": "pending", "tidy": "succeeded"}


async def test_stop_after_counts_waiting_unless_told_otherwise(user):
    run = await user.run_once(None, delay="1h", stop_after={"duration": "100ms"})
    assert (run["state"], run["started_at"]) == ("stopped", None)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([{"id": "a", "needs": "b", "set": 1}, {"id": "b", "set": 1}], "cycle"),
        ([{"id": "a", "needs": ["z"], "set": 1}], "no step 'z'"),
        ([{"id": "a", "set": 1}, {"id": "b", "needs": [], "set": "{{ steps.a.output }}"}], "no earlier step"),
        ([{"id": "a", "set": "{{ record }}"}], "'record' is not known"),
        ([{"id": "a", "set": 1, "parallel": 2}], "for_each"),
        ([{"id": "a", "set": 1, "for_each": "items"}], "exactly one expression"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_graph_that_cannot_work_is_refused(user, steps, cause):
    with pytest.raises(HairspringError, match=cause):
        await user.define(steps)
