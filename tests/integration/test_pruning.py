"""Old versions and deleted triggers go, and not before the last thing that needs them."""

import signal

import pytest

from support import polls
from support.cluster import kill
from support.polls import FROM_ZERO, ID
from support.waiting import until


@pytest.fixture(autouse=True)
async def brief_events(user):
    await user.apply({"settings": {"retention": {"events": "1s"}}})


def says(word):
    return [{"id": "say", "set": word}]


async def prune(user):
    """All that the clock would do if every apply so far were old."""
    await user.cluster.sql(
        """do $$ begin
               set local jit = off;
               perform from hairspring.horizon for update;
               update hairspring.revisions set applied_at = '2020-01-01';
               update hairspring.trigger_versions set checked_at = '2020-01-01' where isfinite(checked_at);
               while fn.prune(2) loop end loop;
           end $$"""
    )


async def versions(user):
    """Those that the test's trigger has left. Each has its number as its description."""
    rows = await user.cluster.sql(
        """select v.spec::json ->> 'description' from hairspring.trigger_versions v
           join hairspring.triggers t on t.id = v.trigger_id where t.name = $1 order by v.id""",
        user.name,
    )
    return [int(row[0]) for row in rows]


async def leaves(user, places):
    async def is_so():
        await prune(user)
        return await versions(user) == places

    await until(is_so, f"only the versions {places}")


async def test_runs_keep_their_versions_and_their_deleted_trigger(user):
    await user.define(says("finished"), description="0")
    finished = await user.wait(await user.fire(user.name))
    await user.define(says("unused"), description="1")
    await user.define([{"id": "rest", "wait": {"for": "1h"}}, *says("live")], description="2")
    live = await user.fire(user.name)
    await user.reach(1, ["running"])
    await user.define(says("unused"), description="3")
    await prune(user)
    assert await versions(user) == [0, 2, 3]
    await user.delete_trigger(user.name)
    await prune(user)
    assert {0, 2} <= set(await versions(user))
    await until(lambda: user.cluster.sql("select from hairspring.live_runs where stage = 'sleeping'"))
    await user.control_run("release", live)
    assert (await user.wait(live))["steps"][1]["output"] == "live"
    assert await user.run(finished["id"]) == finished
    await user.control_runs("rollback", ids=[live, finished["id"]])

    async def is_gone():
        await user.cluster.sql("update hairspring.triggers set deleted_at = '2020-01-01' where deleted_at is not null")
        await prune(user)
        return not await user.cluster.sql("select from hairspring.triggers where name = $1", user.name)

    await until(is_gone)
    assert len(await user.cluster.sql("select from hairspring.workflow_versions where name = $1", user.name)) == 1


async def test_a_version_is_kept_behind_more_runs_than_one_look_takes_in(user):
    await user.define(description="0")
    await user.pause(user.name)
    for number in range(501):
        await user.publish(number)
    await user.define(description="1")
    await user.emit(user.name)
    await user.define(description="2")
    await user.settle()
    await prune(user)
    assert (await versions(user))[-2:] == [1, 2]
    await user.delete_trigger(user.name)


async def test_unread_events_keep_the_definitions_that_they_were_published_under(user):
    evaluator = user.cluster.only("trigger-evaluator")
    await user.define(says("unused"), description="0")
    await user.settle()
    kill(evaluator, signal.SIGTERM)
    await user.define(says("by NATS"), description="1")
    await user.publish({})
    await user.define(says("by HTTP"), description="2")
    await user.emit(user.name)
    await user.define(says("unused"), description="3")
    await prune(user)
    assert await versions(user) == [1, 2, 3]
    await user.cluster.revive(evaluator)
    assert [run["steps"][0]["output"] for run in await user.reach(2)] == ["by NATS", "by HTTP"]


async def test_why_reads_old_versions_for_as_long_as_events_are_retained(user):
    await user.settle()
    await user.apply({"settings": {"retention": {"events": "36500d"}}})
    await user.define(when={"size": {"gt": 5}}, description="0")
    await user.publish({"size": 1}, id="small")
    await user.define(description="1")
    await until(
        lambda: user.cluster.sql("select from hairspring.installation, fn.unread_revision where oldest = revision")
    )
    await prune(user)
    [verdict] = (await user.why("small"))["event"]["verdicts"]
    assert ([test["passed"] for test in verdict["tests"]], verdict["changed_since"]) == ([False], True)
    await user.apply({"settings": {"retention": {"events": "1s"}}})
    await prune(user)
    assert await versions(user) == [1]
    assert "no longer kept" in (await user.why("small"))["event"]["summary"]  # a stream's last event always stays


async def test_a_paused_schedule_keeps_every_version_since_its_cursor(user):
    await user.define(schedule={"every": "1h"}, description="0")
    await user.pause(user.name)
    await user.define(schedule={"every": "2h"}, description="1")
    await user.define(schedule={"every": "3h"}, description="2")
    await prune(user)
    assert (await versions(user))[-3:] == [0, 1, 2]
    await user.resume(user.name)
    await leaves(user, [2])


async def test_a_poll_keeps_the_versions_that_its_since_and_its_schedule_count_from(user, target):
    for place, since in enumerate([0, 0, 5, 5, 5]):
        poll = {"every": "1h", "http": {"url": target.url}, "id": ID, "cursor": FROM_ZERO | {"since": since}}
        await polls.define(user, poll, description=str(place))
    await leaves(user, [0, 2, 4])


async def test_an_evaluator_that_slept_through_the_pruning_does_not_fire_what_was_removed(user):
    await user.define(says("old"), description="0")
    sleeper = user.cluster.only("trigger-evaluator")
    await user.settle()
    sleeper.process.send_signal(signal.SIGSTOP)
    await user.define(says("new"), description="1")
    await leaves(user, [1])
    sleeper.process.send_signal(signal.SIGCONT)
    await user.emit(user.name)
    await user.settle()
    assert [run["steps"][0]["output"] for run in await user.reach(1)] == ["new"]
