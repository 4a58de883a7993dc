"""wait_for: events that come early, late, twice or during an outage, and waits for a person."""

import asyncio
import time

import pytest

from hairspring import HairspringError
from support.cluster import kill
from support.flow import KEY, drops, says
from support.waiting import until

IF_TIMED_OUT = {"if": "{{ steps.paid.output.timed_out }}"}


def paid(user, **options):
    return {"id": "paid", "wait_for": {"topic": f"{user.name}.paid", "key": KEY, **options}}


async def pay(user, key, id=None, **data):
    return await user.emit(f"{user.name}.paid", {"k": key, **data}, id=id)


async def waiting_run(user, key):
    run = {"id": await user.fire(user.name, data={"k": key})}
    await says(user, run, "waiting for a")  # an event or a person, and not its turn
    return run["id"]


async def awaited(user, run_id):
    """The id of the event that ended the wait, or None if it timed out."""
    run = await user.wait(run_id, timeout=20)
    assert run["state"] == "succeeded", run["reason"]
    [output] = [step["output"] for step in run["steps"] if step["id"] == "paid"]
    assert output["timed_out"] == (output["event"] is None)
    return output["event"] and output["event"]["id"]


async def rows(user, table):
    query = f"select from hairspring.{table} w join hairspring.triggers t on t.id = w.trigger_id where t.name = $1"
    return len(await user.cluster.sql(query, user.name))


async def test_only_a_matching_event_for_its_key_ends_a_wait(user):
    after = {"id": "after", "set": "{{ steps.paid.output.event.data.total }}"}
    await user.define([paid(user, when={"total": {"gt": 0}}), after], key=KEY)
    first, second, other = [await waiting_run(user, key) for key in (7, 7, 8)]
    await pay(user, 7, total=0)
    await user.emit(f"{user.name}.paid", {"total": 1}, id="keyless")
    await user.publish({"k": "7", "total": 5}, id="right", topic=f"{user.name}.paid")
    assert [await awaited(user, first), await awaited(user, second)] == ["right", "right"]
    assert (await user.run(first))["steps"][1]["output"] == 5
    assert (await user.run(other))["state"] == "running"
    assert await drops(user) == [("keyless", "wait_failed")]


async def test_an_early_event_counts_from_the_runs_own_less_the_lookback(user):
    steps = [paid(user) | {"timeout": "100ms"}, paid(user, lookback="1h") | {"id": "ever"} | IF_TIMED_OUT]
    await user.define(steps, key=KEY)
    await user.pause(user.name)
    await pay(user, 1, "before")
    await user.emit(user.name, {"k": 1})
    await pay(user, 1, "before")  # a repeat is no new event
    await user.emit(user.name, {"k": 2})
    await pay(user, 2, "early")
    await user.settle()
    await user.resume(user.name)
    one, two = await user.reach(2)
    assert [await awaited(user, one["id"]), await awaited(user, two["id"])] == [None, "early"]
    assert one["steps"][1]["output"]["event"]["id"] == "before"


async def test_an_event_inside_the_window_that_makes_the_run_counts(user):
    await user.define([paid(user)], key=KEY, debounce={"quiet": "400ms"})
    await user.emit(user.name, {"k": 1})
    await pay(user, 1, "meanwhile")
    [run] = await user.reach(1)
    assert await awaited(user, run["id"]) == "meanwhile"


async def test_a_run_does_not_take_its_own_event_and_a_repeat_takes_the_next(user):
    repeat = {"until": "{{ steps.paid.output.event.data.last }}", "every": "1ms"}
    await user.define([paid(user) | {"repeat": repeat}], key=KEY, event={"topic": f"{user.name}.paid"}, when={"n": 0})
    for n in range(4):
        await pay(user, 1, f"e{n}", n=n, last=n in (0, 3))
    [run] = await user.reach(1)
    assert await awaited(user, run["id"]) == "e3"
    assert len(run["steps"][0]["attempts"]) == 3


async def test_no_event_is_missed_as_runs_begin_to_wait(user):
    await user.define([paid(user)], key=KEY)

    async def order(key):
        await user.publish({"k": key})
        await asyncio.sleep(key % 20 / 200)
        await user.publish({"k": key}, id=f"p{key}", topic=f"{user.name}.paid")

    await asyncio.gather(*(order(key) for key in range(300)))
    runs = await user.reach(300)
    assert {run["key"]: run["steps"][0]["output"]["event"]["id"] for run in runs} == {
        str(n): f"p{n}" for n in range(300)
    }
    assert await rows(user, "waits") == 0


async def test_a_wait_that_is_given_up_leaves_nothing_and_a_retry_finds_what_came_since(user):
    await user.define([paid(user)], key=KEY)
    run_id = await waiting_run(user, 1)
    await user.control_run("stop", run_id)

    async def is_clear():
        return await rows(user, "waits") == 0

    await until(is_clear, "the wait to go")
    await pay(user, 1, "since")
    await user.control_run("retry", run_id)
    assert await awaited(user, run_id) == "since"


async def test_a_person_releases_a_wait_or_it_times_out(user):
    await user.define([{"id": "paid", "wait_for": {"manual": True}}])
    run = await user.control_run("release", await waiting_run(user, 1), data={"by": "Ada"})
    output = run["steps"][0]["output"]
    assert (output["released"], output["timed_out"], output["event"]["data"]) == (True, False, {"by": "Ada"})
    run = await user.run_once(
        [{"id": "paid", "wait_for": {"manual": True}, "timeout": "50ms"}, {"id": "late", "set": 1} | IF_TIMED_OUT]
    )
    assert await awaited(user, run["id"]) is None


async def test_a_test_run_does_not_wait(user):
    await user.define([paid(user)], key=KEY)
    run = await user.wait(await user.fire(user.name, data={"k": 1}, mode="test"), timeout=20)
    assert run["steps"][0]["attempts"][0]["log"].startswith("would wait for an event on")


@pytest.mark.parametrize(
    ("wait", "trigger", "words"),
    [
        ({"topic": "a", "key": KEY}, {}, "needs a key, since the step 'w'"),
        ({"topic": "a"}, {"key": KEY}, "to tell which run"),
        ({"topic": "a", "key": "{{ run.key }}"}, {"key": KEY}, "run"),
        ({"manual": True, "lookback": "1h"}, {}, "this one is manual"),
        ({}, {}, "needs either"),
        ({"count": {}}, {}, "count"),
    ],
)
async def test_a_wait_that_could_not_work_is_refused(user, wait, trigger, words):
    with pytest.raises(HairspringError, match=words):
        await user.define([{"id": "w", "wait_for": wait}], **trigger)


async def test_an_outage_neither_loses_an_event_nor_times_a_wait_out_though_the_workflow_has_changed(user):
    await user.define([paid(user) | {"timeout": "2500ms"}, {"id": "late", "set": 1} | IF_TIMED_OUT], key=KEY)
    prompt, late = await asyncio.gather(waiting_run(user, 1), waiting_run(user, 2))
    overdue_at = time.time() + 2.5
    await user.define([paid(user, when={"other": True})], key=KEY)
    await user.settle()
    evaluator = user.cluster.only("trigger-evaluator")
    await asyncio.to_thread(kill, evaluator, evaluator.stop_signal)
    await pay(user, 1, "in time")
    await until(lambda: time.time() > overdue_at)
    await pay(user, 2, "too late")
    assert [run["state"] for run in await user.all_runs()] == ["running", "running"]
    await user.cluster.revive(evaluator)
    assert [await awaited(user, prompt), await awaited(user, late)] == ["in time", None]


async def test_the_mailbox_keeps_only_what_a_run_could_need(user):
    await user.define([{"id": "hold", "wait_for": {"manual": True}}, paid(user)], key=KEY)
    run_id = await waiting_run(user, 1)
    await pay(user, 1, "needed")
    await pay(user, 2, "spare")
    await user.settle()
    assert await rows(user, "arrivals") == 2
    age = "update hairspring.arrivals set check_at = check_at - 8 * 86400"
    await user.cluster.sql(age)
    await user.cluster.sql("select fn.expire_arrivals(1000)")
    assert await rows(user, "arrivals") == 1
    await user.control_run("release", run_id)
    assert await awaited(user, run_id) == "needed"
    await waiting_run(user, 1)  # a later run of the key has no use for it
    await user.cluster.sql(age)
    await user.cluster.sql("select fn.expire_arrivals(1000)")
    assert await rows(user, "arrivals") == 0


async def test_one_event_answers_one_of_two_waits_in_a_row_and_both_of_two_branches(user):
    wait = {"wait_for": {"topic": f"{user.name}.approved", "key": "{{ event.data.id }}"}}
    steps = [{"id": "manager", "needs": [], **wait}, {"id": "director", "needs": "manager", **wait}]
    await user.define([*steps, {"id": "beside", "needs": [], **wait}], key="{{ event.data.id }}")
    await user.emit(user.name, {"id": 1})
    ids = [await user.emit(f"{user.name}.approved", {"id": 1}) for _ in range(2)]
    [run] = await user.reach(1)
    assert [step["output"]["event"]["id"] for step in (await user.run(run["id"]))["steps"]] == [*ids, ids[0]]


async def test_a_timeout_that_no_step_looks_at_fails_the_wait(user):
    wait = {"id": "approval", "wait_for": {"manual": True}, "timeout": "50ms"}
    run = await user.run_once([wait, {"id": "pay", "set": "{{ steps.approval.state }}"}])
    assert (run["state"], run["steps"][1]["state"]) == ("failed", "pending")
    assert "timeout after 50ms, and no step looks" in run["reason"]
    run = await user.run_once([wait, {"id": "pay", "if": "{{ not steps.approval.output.timed_out }}", "set": 1}])
    assert (run["state"], run["steps"][1]["state"]) == ("succeeded", "skipped")
