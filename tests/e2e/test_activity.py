import signal
from contextlib import asynccontextmanager, nullcontext

import pytest

from hairspring.client.transport import HairspringError
from support.cluster import kill
from support.records import PICK, each, fired, listed
from support.waiting import until

TWO = [
    {"id": "a", "set": {"n": "{{ event.data.n }}"}},
    {"id": "gate", "wait_for": {"manual": True}},
    {"id": "b", "set": 2},
]
ONE = TWO[:1]


async def follow(user, suffix="next", **activity):
    name = f"{user.name}-{suffix}"
    await user.define(name=name, activity={"trigger": user.name, **activity})
    return name


async def heard(user):
    """Returns once all activity so far has been dealt with."""

    async def drained():
        return not await user.cluster.sql("select from hairspring.activity")

    await until(drained, "the notices to be dealt with")


async def counts(user, *names):
    await heard(user)
    return [len(await user.all_runs(name)) for name in names]


async def waiting_run(user, n=1):
    run_id = await user.fire(user.name, data={"n": n})

    async def waits():
        return "person" in ((await user.run(run_id))["reason"] or "")

    await until(waits, "the run to wait")
    return run_id


async def test_each_rule_fires_once_at_its_moment(user):
    await user.define(TWO, manual={})
    names = [
        await follow(user, "starts", steps=["gate", "b"], start_when="any_starts"),
        await follow(user, "one", steps=["a", "b"], start_when="any_completes"),
        await follow(user, "late", steps=["gate", "b"], start_when="any_completes"),
        await follow(user, "all", steps=["a", "b"]),
        await follow(user, "whole"),
    ]
    run_id = await waiting_run(user, 7)
    assert await counts(user, *names) == [1, 1, 0, 0, 0]
    await user.control_run("release", run_id)
    await user.wait(run_id)
    assert await counts(user, *names) == [1] * 5
    [run] = await user.reach(1, trigger=names[3])
    assert run["event_id"] == run_id
    outputs = run["steps"][0]["output"]
    assert (outputs["a"], outputs["gate"]["released"], outputs["b"]) == ({"n": 7}, True, 2)


async def test_any_starts_fires_while_the_call_is_under_way(user, target):
    await user.define([{"id": "call", "http": {"url": f"{target.url}/hang"}}], manual={})
    name = await follow(user, start_when="any_starts")
    run_id = await user.fire(user.name)
    await user.reach(1, trigger=name)
    assert (await user.run(run_id))["state"] == "running"
    await user.control_run("kill", run_id)


async def test_failed_skipped_and_test_runs_fire_nothing(user):
    steps = [{"id": "a", "if": "{{ event.data.go }}", "set": "{{ event.data.n }}"}]
    await user.define(steps, manual={})
    name = await follow(user, steps="a")
    for data, mode in (({"go": True}, "production"), ({"go": False}, "production"), ({"go": True, "n": 1}, "test")):
        await user.wait(await user.fire(user.name, data=data, mode=mode))
    assert await counts(user, name) == [0]


async def test_a_retried_run_is_followed_once(user):
    await user.define([*ONE, {"id": "boom", "fail": "no"}], manual={})
    name = await follow(user, steps="a")
    run_id = await user.fire(user.name, data={"n": 1})
    await user.wait(run_id)
    await user.control_run("retry", run_id)
    await user.wait(run_id)
    assert await counts(user, name) == [1]


async def test_a_step_of_finally_is_followed_once_though_it_is_retried_weeks_later(user):
    await user.define(workflow={"steps": [{"id": "boom", "fail": "no"}], "finally": [{"id": "tidy", "set": 1}]})
    name = await follow(user, steps="tidy")
    run_id = (await user.wait(await user.fire(user.name)))["id"]
    [run] = await user.reach(1, trigger=name)
    aged = "update hairspring.seen_ids set expires_at = expires_at - interval '29 days' where run_id = $1"
    await user.cluster.sql(aged, int(run["id"]))
    await user.control_run("retry", run_id)
    await user.wait(run_id)
    assert await counts(user, name) == [1]


async def test_enabling_fires_for_the_latest_run_and_only_once(user):
    await user.define(ONE, manual={})

    async def upstream(n):
        return (await user.wait(await user.fire(user.name, data={"n": n})))["id"]

    await upstream(1)
    second = await upstream(2)
    name = await follow(user)
    await user.reach(1, trigger=name)
    await user.disable(name)
    await user.enable(name)
    await user.disable(name)
    await upstream(3)
    fourth = await upstream(4)
    assert await counts(user, name) == [1]
    await user.enable(name)
    await user.reach(2, trigger=name)
    await heard(user)
    assert [run["event_id"] for run in await user.all_runs(name)] == [second, fourth]


@asynccontextmanager
async def evaluator_away(user):
    evaluator = user.cluster.only("trigger-evaluator")
    kill(evaluator, signal.SIGTERM)
    try:
        yield
    finally:
        await user.cluster.revive(evaluator)


async def finish(user, run_id):
    await user.control_run("release", run_id)
    await user.wait(run_id)


async def followed(user, name):
    await heard(user)
    return [run["event_id"] for run in await user.all_runs(name)]


async def test_a_backlog_is_judged_by_the_definitions_of_its_time(user):
    await user.define(TWO, manual={})
    await user.define(name=(other := f"{user.name}-other"), manual={})
    names = [await follow(user, suffix) for suffix in ("disabled", "toggled", "moved", "narrowed", "deleted")]
    disabled, toggled, moved, narrowed, deleted = names
    runs = [await waiting_run(user) for _ in range(4)]
    async with evaluator_away(user):
        await finish(user, runs[0])
        await user.disable(disabled, toggled)
        await user.define(name=moved, activity={"trigger": other})
        await user.define(name=narrowed, activity={"trigger": user.name}, when={"a.n": 2})
        await user.delete_trigger(deleted)
        await finish(user, runs[1])
        await user.enable(toggled)
        await finish(user, runs[2])
    assert [await followed(user, name) for name in names] == [runs[:1], [runs[0], runs[2]], runs[:1], runs[:1], []]


async def test_the_latest_run_is_that_of_the_moment_of_enabling(user):
    await user.define(ONE, manual={}, concurrency={"total": 1})
    first = (await fired(user, {"n": 1}))["id"]
    await user.pause(user.name)
    second = await user.fire(user.name, data={"n": 2})
    async with evaluator_away(user):
        name = await follow(user)
        await user.resume(user.name)
        await user.wait(second)
    assert [run["event_id"] for run in await user.reach(2, trigger=name)] == [first, second]


async def test_a_run_that_is_past_the_new_steps_of_an_edit_is_followed(user):
    await user.define(TWO, manual={})
    name = await follow(user, steps="b")
    settled = """select from hairspring.trigger_links join hairspring.triggers on id = trigger_id
                 where name = $1 and caught_up_at > enabled_at + '1s'"""
    await until(lambda: user.cluster.sql(settled, name), "the new trigger to have caught up")
    run_id = await waiting_run(user)
    await follow(user, steps="a")
    assert [run["event_id"] for run in await user.reach(1, trigger=name)] == [run_id]
    await finish(user, run_id)
    assert await followed(user, name) == [run_id]


async def test_firing_by_hand(user):
    await user.define(TWO, manual={})
    with_data, without = await follow(user, "data"), await follow(user, "plain", use_data=False)
    with pytest.raises(HairspringError, match="takes its data from a run of"):
        await user.fire(with_data)
    for n, expected in ((1, 1), (2, 2)):
        run_id = await waiting_run(user)
        if n == 1:
            await user.fire(without)
        await user.control_run("release", run_id)
        await user.wait(run_id)
        assert await counts(user, with_data, without) == [expected, expected]
    assert [drop["reason"] async for drop in user.drops(without)] == ["replaced"]
    assert (await user.reach(2, trigger=without))[-1]["steps"][0]["output"] == {}


async def test_output_past_the_limit_is_a_failed_run(user):
    big = "{{ event.data.text }}"
    await user.define([{"id": name, "set": big} for name in "abc"], manual={})
    name = await follow(user)
    await user.fire(user.name, data={"text": "x" * 3_000_000})
    [run] = await user.reach(1, trigger=name)
    assert run["state"] == "failed"
    assert "8 MiB" in run["reason"]
    with pytest.raises(HairspringError, match="too large to keep"):
        await user.control_run("retry", run["id"])
    await follow(user, use_data=False)
    await user.control_run("retry", run["id"])
    assert (await user.wait(run["id"], timeout=30))["state"] == "succeeded"


@pytest.mark.parametrize(("line", "followed"), [(b'{"state":"later"}\n', [{"a": {"n": 3}}]), (b"{torn\n", [])])
async def test_an_upstream_journal_that_cannot_be_read_holds_up_nothing(user, line, followed):
    run = await user.run_once(ONE, {"n": 3}, manual={})
    change = "update hairspring.finished_runs set journal = $2 || journal where id = $1"
    await user.cluster.sql(change, int(run["id"]), line)
    name = await follow(user)
    await user.reach(len(followed), trigger=name)
    await user.fire(user.name, data={"n": 4})
    runs = await user.reach(len(followed) + 1, trigger=name)
    assert [(await user.run(run["id"]))["event"]["data"] for run in runs] == [*followed, {"a": {"n": 4}}]


async def test_a_firing_by_hand_does_not_outlast_its_trigger(user):
    await user.define(ONE, manual={})
    await user.fire(name := await follow(user, use_data=False))
    await user.delete_trigger(name)
    await follow(user, use_data=False)
    upstream = await fired(user, {"n": 1})
    await heard(user)
    assert upstream["id"] in [run["event_id"] for run in await user.all_runs(name)]


async def test_when_tests_the_outputs(user):
    await user.define(ONE, manual={})
    name, source = f"{user.name}-big", {"trigger": user.name}
    await user.define(name=name, activity=source, when={"if": "{{ event.data.a.n > 5 }}"})
    small, big, wrong = [(await fired(user, {"n": n}))["id"] for n in (1, 9, [])]
    runs = await user.reach(2, trigger=name)
    assert [(run["event_id"], run["state"]) for run in runs] == [(big, "succeeded"), (wrong, "failed")]
    assert [(drop["event_id"], drop["reason"]) async for drop in user.drops(name)] == [(small, "unmatched")]
    await user.define(name=name, activity=source, when={"a.n": {"gt": 5}})
    with pytest.raises(HairspringError, match="do not meet `when`"):
        await user.control_run("retry", runs[1]["id"])
    with pytest.raises(HairspringError, match="needs use_data"):
        await user.define(name=name, activity=source | {"use_data": False}, when={"a.n": 1})


async def test_it_takes_the_records_of_its_own_upstream_run_and_why_names_that(user):
    await user.define([PICK, each(channel="mail")], manual={})
    name = f"{user.name}-next"
    await user.define([each(source={"channel": "mail"})], name=name, activity={"trigger": user.name, "steps": "send"})
    await user.pause(name)  # so that both upstream runs have ended before either is read
    first, _ = await fired(user, ["a", "b"]), await fired(user, ["b", "c"])
    await user.resume(name)
    runs = await user.reach(2, ["succeeded"], name)
    assert [await listed(user, run) for run in runs] == [["a", "b"], ["c"]]

    assert (await user.why(runs[0]["id"]))["run"]["cause"] == f"the run {first['id']} of {user.name}"
    await user.disable(user.name)
    answer = (await user.why(name))["trigger"]
    assert answer["summary"].endswith("it fires when the step send has completed.")
    assert f"It depends on {user.name}, which is disabled." in answer["notes"]


@pytest.mark.parametrize(
    ("steps", "rule", "is_safe"),
    [
        ("pick", "all_complete", False),
        ("send", "any_starts", False),
        (["send", "aside"], "any_completes", False),
        ("aside", "all_complete", False),
        (["send", "aside"], "all_complete", True),
        (["send", "last"], "any_completes", True),
        ("last", "any_starts", True),
        ("tidy", "any_starts", True),
    ],
)
async def test_it_may_not_read_records_before_they_are_all_there(user, steps, rule, is_safe):
    others = [{"id": "aside", "needs": "pick", "set": 1}, {"id": "last", "set": 1}]
    await user.define(workflow={"steps": [PICK, each(channel="mail"), *others], "finally": [{"id": "tidy", "set": 1}]})
    activity = {"trigger": user.name, "steps": steps, "start_when": rule}
    with nullcontext() if is_safe else pytest.raises(HairspringError, match="can fire before the step 'send'"):
        await user.define([each(source={"channel": "mail"})], name=f"{user.name}-next", activity=activity)


async def test_references_are_checked_with_what_is_applied(user):
    await user.define(ONE, manual={})
    second = await follow(user)
    third = f"{user.name}-third"
    await user.put_trigger(third, {"workflow": second, "activity": {"trigger": second}})
    for activity, message in (
        ({"trigger": "nobody"}, "there is no trigger 'nobody'"),
        ({"trigger": third}, "makes a cycle"),
        ({"trigger": user.name}, "makes a cycle"),
    ):
        with pytest.raises(HairspringError, match=message):
            await user.put_trigger(user.name, {"workflow": user.name, "activity": activity})
    with pytest.raises(HairspringError, match="has no step 'kep'; did you mean 'keep'"):
        await user.put_trigger(third, {"workflow": second, "activity": {"trigger": second, "steps": "kep"}})
    with pytest.raises(HairspringError, match="is in use by"):
        await user.delete_trigger(second)
    await user.fire(user.name, data={"n": 1})
    await user.reach(1, ["succeeded"], trigger=third)
    await user.delete_trigger(second, third)
