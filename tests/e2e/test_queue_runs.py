"""Queue triggers, for_each over a queue, and the enqueue step."""

import asyncio
import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from hairspring.client import HairspringError
from hairspring_core.values.times import format_instant, parse_instant
from support.queues import INVOICE, all_items, define_consumer, define_queue, fill, items_reach
from support.waiting import until

IDLE = [{"id": "idle", "wait": {"for": "1h"}}]


def drain(user, **step):
    return [{"id": "each", "for_each": {"queue": user.name}, **(step or {"set": "{{ record.n }}"})}]


def days_off():
    return {"dates": [str(datetime.now(UTC).date() + timedelta(days=n)) for n in (0, 1)]}


async def looked_again(user):
    """Returns once the evaluator has looked at every backlog, since it looks at all of them together."""
    name = f"probe-{time.time_ns()}"
    definitions = {
        "workflows": {name: {"steps": IDLE}},
        "triggers": {name: {"workflow": name, "queue": {"name": name}}},
    }
    await user.apply({"queues": {name: {}}, **definitions})
    await user.add_item(name, 0)
    await until(lambda: user.all_runs(name), "the probe's run")
    await user.disable(name)


async def test_runs_follow_the_backlog(user):
    await define_consumer(user, IDLE, source={"min_items": 31, "backlog_per_run": 10, "max_runs": 3})
    await user.add_item(user.name, "deferred items do not count", defer_until="2999-01-01")
    size = 0
    for backlog, wanted in {30: 0, 31: 1, 40: 1, 41: 2, 51: 3, 700: 3}.items():
        await fill(user, backlog - size)
        size = backlog
        await looked_again(user)
        assert len(await user.all_runs()) == wanted


async def test_a_run_drains_the_queue_and_each_item_keeps_its_result(user):
    await define_consumer(user, drain(user, set="{{ 12 // record.n }}", parallel=2))
    await fill(user, 5)
    items = await items_reach(user, succeeded=4, failed=1)
    [run] = await user.reach(1)
    assert [item["output"] for item in items] == [None, 12, 6, 4, 3] and "zero" in items[0]["error"]
    assert {item["run_id"] for item in items} == {run["id"]}
    assert run["state"] == "succeeded"


async def test_an_item_that_arrives_as_the_last_run_ends_is_not_stranded(user, target):
    await define_consumer(user, [*drain(user), {"id": "linger", "http": {"url": f"{target.url}/hang"}}])
    await fill(user, 1)
    await until(lambda: target.calls, "the run to be past its last item")
    await fill(user, 1, start=1)
    await looked_again(user)
    assert len(await user.all_runs()) == 1
    target.release.set()
    await items_reach(user, succeeded=2)
    for n in range(2, 12):
        await fill(user, 1, start=n)
        await items_reach(user, succeeded=n + 1)


async def test_a_deferred_item_starts_a_run_when_it_is_due(user):
    await define_consumer(user, drain(user))
    await user.add_item(user.name, {"n": 1}, defer_until=format_instant(due := time.time() + 0.5))
    await items_reach(user, succeeded=1)
    [run] = await user.all_runs()
    assert parse_instant(run["created_at"]) >= due


async def test_runs_that_take_nothing_back_the_trigger_off(user):
    await define_consumer(user, [{"id": "nothing", "set": 1}])
    await fill(user, 1)
    first, second, third = [parse_instant(run["created_at"]) for run in await user.reach(3)]
    await user.disable(user.name)
    assert second - first >= 1 and third - second >= 2


@pytest.mark.parametrize("hold", ["calendar", "disable_at", "pause"])
async def test_no_run_is_made_while_the_trigger_is_held(user, hold):
    await user.apply({"calendars": {user.name: days_off()}})
    options = {"calendar": {"calendar": user.name}, "disable_at": {"disable_at": "2020-01-01"}, "pause": {}}
    await define_consumer(user, drain(user), **options[hold])
    if hold == "pause":
        await user.pause(user.name)
    await fill(user, 1)
    await looked_again(user)
    assert await user.all_runs() == []
    await (
        user.apply({"calendars": {user.name: {"dates": ["2020-01-01"]}}})
        if hold == "calendar"
        else (user.resume if hold == "pause" else user.enable)(user.name)
    )
    await items_reach(user, succeeded=1)


async def test_a_drain_minds_the_calendar_before_each_item(user, target):
    await user.apply({"calendars": {user.name: {"dates": ["2020-01-01"]}}})
    await define_consumer(user, drain(user, http={"url": f"{target.url}/hang"}), calendar=user.name)
    await fill(user, 3)
    await until(lambda: target.calls, "the first item")
    await user.apply({"calendars": {user.name: days_off()}})
    target.release.set()

    async def waits():
        return "working day" in ((await user.all_runs())[0]["reason"] or "")

    await until(waits, "the run to wait")
    assert [item["state"] for item in await all_items(user)] == ["succeeded", "new", "new"]


async def test_a_stopped_run_gives_back_the_item_in_hand(user):
    await define_queue(user)
    await fill(user, 2)
    run = await user.run_once(drain(user, wait={"for": "1h"}), manual={}, stop_after={"duration": "1s"})
    assert run["state"] == "stopped"
    items = await items_reach(user, new=2)
    assert [(item["attempts"], item["run_id"]) for item in items] == [(0, run["id"]), (0, None)]


async def test_what_a_worker_took_for_a_run_returns_when_the_run_ends(user, target):
    await define_queue(user, lease="1h")
    await fill(user, 1)
    await user.define([{"id": "call", "http": {"url": f"{target.url}/hang"}}], manual={})
    run_id = await user.fire(user.name)
    [item] = await user.claim_items(user.name, "w", run_id=run_id)
    target.release.set()
    await items_reach(user, new=1)
    assert await user.complete_items(user.name, [{"id": item["id"]}]) == [item["id"]]
    with pytest.raises(HairspringError, match="has ended"):
        await user.claim_items(user.name, "w", run_id=run_id)


async def test_a_worker_gets_no_item_for_a_run_on_a_day_off_or_after_a_stop(user, target):
    working_days = {"calendars": {user.name: {"dates": ["2020-01-01"]}}}
    await user.apply(working_days)
    await define_queue(user)
    await fill(user, 3)
    await user.define([{"id": "call", "http": {"url": f"{target.url}/hang"}}], manual={}, calendar=user.name)
    run_id = await user.fire(user.name)
    await until(lambda: target.calls)

    async def claim():
        _, reply = await user.request("POST", f"/v1/queues/{user.name}/claim", json={"run_id": run_id, "wait": 0})
        return len(reply["items"]), reply.get("withheld")

    await user.apply({"calendars": {user.name: days_off()}})
    assert await claim() == (0, "calendar")
    await user.apply(working_days)
    assert await claim() == (1, None)
    await user.control_run("stop", run_id)
    assert await claim() == (0, "stop")


async def test_enqueue_checks_the_schema_and_a_test_run_changes_nothing(user):
    await define_queue(user, schema=INVOICE)
    item = {"data": "{{ event.data }}", "reference": "{{ event.data.number }}", "priority": "low"}
    await user.define([{"id": "add", "enqueue": {"queue": user.name, **item}}], manual={})

    async def fired(number, amount, **options):
        return await user.wait(await user.fire(user.name, data={"number": number, "amount": amount}, **options))

    runs = await asyncio.gather(fired("a", 1), fired("a", 1), fired("b", 1, mode="test"), fired("c", -1))
    assert [run["state"] for run in runs] == ["succeeded"] * 3 + ["failed"] and "data.amount" in runs[3]["reason"]

    await user.define(drain(user, set="{{ record.number }}"), manual={})
    assert '"succeeded": 1' in json.dumps((await fired("", 0, mode="test"))["steps"])
    assert [(item["reference"], item["priority"], item["state"]) for item in await all_items(user)] == [
        ("a", "low", "new")
    ]


async def test_pruning_keeps_a_queue_that_is_in_use(user):
    used, unused = user.name, f"{user.name}-unused"
    await user.apply({"queues": {used: {}, unused: {}}}, owner=user.name)
    await user.define(drain(user), manual={})
    assert [change["name"] for change in (await user.apply({}, owner=user.name, prune=True))["changes"]] == [unused]
    with pytest.raises(HairspringError, match="There is no queue"):
        await user.add_item(unused, 1)
