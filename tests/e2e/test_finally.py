"""What `finally` sees, what a retry does after it, and what is shown meanwhile."""

import pytest
from aiohttp import web

from hairspring import HairspringError
from support.waiting import until


def states(run):
    return {step["id"]: step["state"] for step in run["steps"]}


async def test_a_retry_after_finally_has_acted_needs_confirming_and_keeps_what_it_did(user, target):
    charge, ship, refund = (
        {"id": name, "http": {"url": f"{target.url}/{name}"}} for name in ("charge", "ship", "refund")
    )
    await user.define(workflow={"steps": [charge, ship], "finally": [refund | {"if": "{{ run.state == 'failed' }}"}]})
    target.replies = [web.json_response({}), web.Response(status=400), web.json_response({"refund": 7})]
    run = await user.wait(await user.fire(user.name))
    with pytest.raises(HairspringError, match="'refund' has run, and may have undone 'charge'"):
        await user.control_run("retry", run["id"])
    assert (await user.control_runs("retry", trigger=user.name))["refused"] == 1
    assert len(target.calls) == 3

    assert (await user.command("runs", "retry", run["id"], "--force"))[0] == 0
    run = await user.wait(run["id"])
    assert [call.path for call in target.calls] == ["/charge", "/ship", "/refund", "/ship"]
    assert (run["state"], states(run)["refund"]) == ("succeeded", "succeeded")
    assert run["steps"][2]["output"]["body"] == run["steps"][2]["attempts"][0]["output"]["body"] == {"refund": 7}


async def test_a_retry_needs_no_confirming_if_nothing_could_be_undone(user, target):
    call, tidy = ({"id": name, "http": {"url": target.url}} for name in ("call", "tidy"))
    await user.define(workflow={"steps": [call], "finally": [tidy]})
    target.replies = [web.Response(status=400)]
    run = await user.wait(await user.fire(user.name))
    await user.control_run("retry", run["id"])
    assert (await user.wait(run["id"]))["state"] == "succeeded"


async def test_finally_reads_what_a_stopped_for_each_had_done(user, target):
    book = {"id": "book", "for_each": ["a", "hang", "c"], "http": {"url": target.url + "/{{ record }}"}}
    undo = {"id": "undo", "set": ["{{ steps.book.output }}", "{{ steps.never.output.results }}"]}
    await user.define(workflow={"steps": [book, book | {"id": "never"}], "finally": [undo]})
    run_id = await user.fire(user.name)
    await until(lambda: len(target.calls) == 2)
    await user.control_run("stop", run_id)
    target.release.set()
    booked, never = (await user.wait(run_id))["steps"][-1]["output"]
    assert booked["states"] == ["succeeded", "succeeded", "pending"]
    assert [result and result["body"] for result in booked["results"]] == [{"ok": True}, {"ok": True}, None]
    assert never == []


@pytest.mark.parametrize("ending", ["failure", "stop"])
async def test_a_step_that_will_never_run_is_not_shown_as_running(user, target, ending):
    first = {"id": "a", "fail": "no"} if ending == "failure" else {"id": "a", "wait": {"for": "1h"}}
    tidy = {"id": "tidy", "http": {"url": f"{target.url}/hang"}}
    await user.define(workflow={"steps": [first, {"id": "b", "set": 1}], "finally": [tidy]})
    run_id = await user.fire(user.name)
    if ending == "stop":
        await until(lambda: user.cluster.sql("select from hairspring.journals where run_id = $1", int(run_id)))
        await user.control_run("stop", run_id)
    await until(lambda: target.calls)
    assert states(await user.run(run_id)) == {
        "a": "failed" if ending == "failure" else "stopped",
        "b": "pending",
        "tidy": "running",
    }


async def test_in_a_graph_only_the_branch_that_had_begun_is_shown_as_running(user, target):
    target.replies = [web.Response(status=400)]
    steps = [
        {"id": "slow", "needs": [], "http": {"url": f"{target.url}/hang"}},
        {"id": "bad", "needs": [], "http": {"url": target.url}},
        {"id": "after", "needs": "bad", "set": 1},
    ]
    await user.define(steps)
    run_id = await user.fire(user.name)

    async def failed():
        return (found := states(await user.run(run_id)))["bad"] == "failed" and found

    assert await until(failed) == {"slow": "running", "bad": "failed", "after": "pending"}
