"""The scheduler role, and what it must not reach."""

import pytest

from support.access import bearer, client_for, listed, refusal

HOURLY = {"workflow": "report", "schedule": {"every": "1h"}}
WORKFLOW = {"inputs": {"to": {"type": "string", "default": ""}}, "steps": [{"id": "read", "set": "private"}]}
REACHING = {
    "event": {"topic": ">"},
    "poll": {"http": {"connection": "crm", "url": "/"}, "every": "1m"},
    "queue": {"name": "invoices"},
    "activity": {"trigger": "theirs"},
    "input_from": "theirs",
    "constraints": [{"count": {"connection": "db", "query": "select 1", "value": 1}}],
    "cancel_on": {"topic": ">", "key": "a"},
    "target": {"pool": "finance"},
    "concurrency": {"total": 1, "group": "theirs"},
    "priority": "urgent",
    "urgent_at": "2020-01-01T00:00Z",
    "max_queue_time": "1ms",
    "maintenance_buffer": "0s",
    "workflow": "payroll",
}


@pytest.fixture
async def tenant(user):
    theirs = {"workflow": "report", "manual": {}}
    await user.apply({"workflows": {"report": WORKFLOW, "payroll": WORKFLOW}, "triggers": {"theirs": theirs}})
    async with await client_for(user, "scheduler", workflows=["report"]) as client:
        yield client


async def test_it_manages_its_own_triggers(user, tenant):
    made = await tenant.put_trigger("mine", {**HOURLY, "inputs": {"to": "a"}, "concurrency": {"total": 1}})
    assert made["owner"] == f"scheduler:{user.name}-scheduler"
    await tenant.pause("mine")
    assert [(each["name"], each["state"]) for each in await listed(tenant.triggers())] == [("mine", "paused")]
    await tenant.resume("mine")
    run = await tenant.wait(await tenant.fire("mine"), timeout=30)
    assert (run["state"], run["steps"], run["event"]) == ("succeeded", None, None)
    assert await listed(tenant.runs(trigger="mine")) == [run]

    async with await client_for(
        user, "scheduler", "next", workflows=["report"], owner=f"{user.name}-scheduler"
    ) as next:
        await next.delete_trigger("mine")
    assert await listed(tenant.triggers()) == []


async def test_other_triggers_and_their_runs_are_out_of_its_reach(user, tenant):
    run_id = await user.fire("theirs")
    await tenant.put_trigger("own", HOURLY)
    async with await client_for(user, "scheduler", "rival", workflows=["report"]) as rival:
        await rival.put_trigger("rival's", HOURLY)
    for name in ("theirs", "rival's"):
        before = await user.export()
        for call in (
            *(tenant.trigger(name), tenant.fire(name), tenant.backfill(name, "2020-01-01", "2020-01-02")),
            *(act("own", name) for act in (tenant.pause, tenant.disable, tenant.enable, tenant.delete_trigger)),
            *(listed(tenant.runs(trigger=name)), tenant.run(run_id)),
        ):
            assert (await refusal(call)).status == 404
        both = {"names": ["own", name]}
        assert (await user.request("POST", "/v1/triggers/fire", False, bearer(tenant.secret), json=both))[0] == 404
        assert (await refusal(tenant.put_trigger(name, before["triggers"][name]))).status == 403
        assert (await user.export(), (await user.trigger(name))["state"]) == (before, "enabled")
    assert (await refusal(listed(tenant.runs()))).status == 403
    assert [each["name"] for each in await listed(tenant.triggers(search="r"))] == ["own"]

    # An admin's edit keeps the owner, and must not hand the scheduler another workflow.
    await user.put_trigger("own", {**HOURLY, "workflow": "payroll"})
    assert (await refusal(tenant.fire("own"))).status == 404
    assert (await refusal(tenant.put_trigger("own", HOURLY))).status == 403


async def test_taking_a_deleted_triggers_name_shows_none_of_its_runs(user, tenant):
    await user.put_trigger("reused", HOURLY)
    old = await user.fire("reused", id="same")
    await user.delete_trigger("reused")
    await tenant.put_trigger("reused", HOURLY)
    new = await tenant.fire("reused", id="same")
    assert [run["id"] for run in await listed(tenant.runs(trigger="reused"))] == [new] != [old]
    assert (await refusal(tenant.run(old))).status == 404


async def test_options_that_reach_further_are_refused(user, tenant):
    for option, value in REACHING.items():
        assert (await refusal(tenant.put_trigger("reaching", {**HOURLY, option: value}))).status == 403, option
    costly = (
        "{{ ('a,' * 100000) | split(',') | map('upper') }}",
        "{{ run.id | default('a' * 9) }}",
        "{{ run.id }}" * 21,
    )
    refused = {"{{ secrets.API_KEY }}": 400, "{{ secrets['API' ~ '_KEY'] }}": 403, **dict.fromkeys(costly, 403)}
    for template, status in refused.items():
        for option in ({"inputs": {"to": template}}, {"key": template}):
            assert (await refusal(tenant.put_trigger("reaching", HOURLY | option))).status == status
    yesterday = "day {{ run.scheduled_for | minus('1d') | date('%d.%m.', 'Europe/Berlin') }}"
    await tenant.put_trigger("dated", HOURLY | {"inputs": {"to": yesterday}, "key": "{{event.id}}"})
    assert (await refusal(tenant.put_trigger("reaching", {**HOURLY, "description": "x" * 70_000}))).status == 413

    await tenant.put_trigger("literal", HOURLY)
    run = await user.wait(await tenant.fire("literal", {"to": "{{ secrets.API_KEY }}"}), timeout=30)
    assert run["inputs"] == {"to": "{{ secrets.API_KEY }}"}
