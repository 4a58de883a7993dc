import asyncio

import pytest

from hairspring import HairspringError
from support.cluster import kill
from support.user import NOTE
from support.waiting import until


def changes(applied):
    return {(change["section"], change["name"]): change["change"] for change in applied["changes"]}


def manual(workflow):
    return {"workflow": workflow, "manual": {}}


async def test_applying_reports_changes_and_is_all_or_nothing(user):
    document = {"workflows": {"w1": NOTE}, "triggers": {"t1": manual("w1")}}
    created = {("workflows", "w1"): "created", ("triggers", "t1"): "created"}
    assert changes(await user.apply(document, owner="one", dry_run=True)) == created
    with pytest.raises(HairspringError) as refusal:
        await user.apply(document | {"triggers": {"t1": manual("w1"), "t2": manual("nothing")}}, owner="one")
    assert [problem.path for problem in refusal.value.problems] == [("triggers", "t2", "workflow")]
    assert await user.export(owner="one") == {}
    assert changes(await user.apply(document, owner="one")) == created
    assert changes(await user.apply(document, owner="one")) == {}
    assert await user.export(owner="one") == document


async def test_prune_removes_only_the_owners_entries_and_never_a_workflow_in_use(user):
    await user.apply({"workflows": {"used": NOTE, "idle": NOTE}, "triggers": {"a": manual("idle")}}, owner="a")
    await user.apply({"triggers": {"b": manual("used")}}, owner="b")
    assert changes(await user.apply({}, owner="a", prune=True)) == {
        ("workflows", "idle"): "deleted",
        ("triggers", "a"): "deleted",
    }
    assert (await user.wait(await user.fire("b")))["state"] == "succeeded"


async def test_one_owner_cannot_overwrite_another_by_accident(user):
    await user.apply({"workflows": {"theirs": NOTE}}, owner="them")
    other = {"workflows": {"theirs": {**NOTE, "description": "mine"}}}
    with pytest.raises(HairspringError, match="belongs to the owner 'them'"):
        await user.apply(other, owner="me")
    await user.apply(other, owner="me", take_over=True)
    assert await user.export(owner="me") == other


async def test_a_workflow_cannot_lose_an_input_that_an_applied_trigger_gives(user):
    await user.define(workflow={**NOTE, "inputs": {"n": {"type": "number"}}}, inputs={"n": 1})
    with pytest.raises(HairspringError, match="has no input 'n'"):
        await user.apply({"workflows": {user.name: NOTE}})


@pytest.mark.parametrize("name", ["Commandes réglées 注文", "a/b?c#d%2F{e}", "fire", "'; drop table x --"])
async def test_one_trigger_at_a_time_under_any_name(user, name):
    await user.apply({"workflows": {"note": NOTE}})
    assert (await user.put_trigger(name, manual("note")))["owner"] == "api"
    await user.wait(await user.fire(name))
    assert (await user.trigger(name))["runs"]["succeeded"] == 1
    assert name in [trigger["name"] async for trigger in user.triggers(search=name.upper())]
    await user.delete_trigger(name)
    with pytest.raises(HairspringError, match="no trigger"):
        await user.trigger(name)
    assert [run["trigger"] for run in await user.all_runs(name)] == [name]


async def test_parallel_changes_are_all_kept_and_page_in_order(user):
    await user.apply({"workflows": {"note": NOTE}})
    names = [f"paged-{n:02}" for n in range(25)]
    await asyncio.gather(*(user.put_trigger(name, manual("note")) for name in names))
    seen, cursor = [], ""
    while cursor is not None:
        _, page = await user.request("GET", "/v1/triggers", params={"search": "paged-", "limit": 10, "cursor": cursor})
        seen, cursor = seen + [item["name"] for item in page["items"]], page["next"]
    assert seen == names


async def test_deleting_a_trigger_stops_its_pending_runs_and_lets_started_ones_finish(user, target):
    await user.define([{"id": "call", "http": {"url": f"{target.url}/hang"}}], rate_limit={"per_hour": 1})
    started, pending = await user.fire(user.name), await user.fire(user.name)
    await until(lambda: target.calls)
    await user.delete_trigger(user.name)
    assert (await user.wait(pending))["reason"] == "its trigger was deleted"
    target.release.set()
    assert (await user.wait(started))["state"] == "succeeded"


async def test_a_backlog_meets_the_definitions_that_stood_when_each_event_was_published(launch):
    user = await launch()
    evaluator = user.cluster.only("trigger-evaluator")
    kill(evaluator, evaluator.stop_signal)

    async def send(label):
        await user.publish(f"nats {label}")
        await user.emit(user.name, f"http {label}")

    await send("before")
    await user.define([{"id": "a", "set": "first {{ event.data }}"}])
    await send("1")
    await user.define([{"id": "a", "set": "second {{ event.data }}"}])
    await send("2")
    await user.disable(user.name)
    await send("disabled")
    await user.enable(user.name)
    await user.cluster.revive(evaluator)
    await user.settle()
    outputs = {run["steps"][0]["output"] for run in await user.reach(4)}
    assert outputs == {"first nats 1", "first http 1", "second nats 2", "second http 2"}


async def test_a_new_trigger_sees_the_very_next_event(user):
    for n in range(20):
        await user.define(name=f"next-{n}")
        await user.publish({}, topic=f"next-{n}")
    for n in range(20):
        await user.reach(1, trigger=f"next-{n}")


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/v1/runs?limit=1001", None, 400),
        ("GET", "/v1/runs?state=done", None, 400),
        ("GET", "/v1/runs?cursor=x", None, 400),
        ("GET", "/v1/runs?trigger=%00", None, 400),
        ("GET", "/v1/runs/99999999999999999999", None, 404),
        ("GET", "/v1/triggers/%00", None, 400),
        ("GET", "/v1/runs?triger=x", None, 400),
        ("DELETE", "/v1/triggers/x?dry_run=true", None, 400),
        ("GET", "/v2", None, 404),
        ("DELETE", "/v1/runs", None, 405),
        ("PUT", "/v1/definitions", b"[1]", 400),
        ("PUT", "/v1/definitions", b"triggers: {a: {", 400),
        ("PUT", "/v1/definitions?prune=true", b"", 400),
        ("PUT", "/v1/triggers/x", b"{", 400),
        ("POST", "/v1/triggers/x/fire", b'{"input": {}}', 400),
        ("POST", "/v1/triggers/x/pause", None, 404),
    ],
)
async def test_errors_are_problem_details(user, method, path, body, status):
    got, problem = await user.request(method, path, data=body)
    assert (got, problem["status"], bool(problem["detail"])) == (status, status, True)


async def test_resume_names_a_trigger_that_stays_disabled(user):
    async def said(action):
        return (await user.command("triggers", action, user.name))[1].splitlines()

    await user.define()
    await user.pause(user.name)
    assert await said("resume") == ["Resumed 1 trigger."]
    await user.disable(user.name)
    assert (await said("resume"))[1] == f"{user.name} is still disabled; `triggers enable` ends that."
