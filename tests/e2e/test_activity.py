import pytest

from hairspring.client.transport import HairspringError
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
