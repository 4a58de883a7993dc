"""A runner meets definitions that a newer release wrote. An unknown key stands for whatever that release added."""

from contextlib import asynccontextmanager

import pytest

from support.waiting import until

DEFINITION = "section = '{}' and name = $1"
OWN_VERSIONS = "trigger_id = (select id from hairspring.triggers where name = $1)"
WORKFLOW = ("workflow_versions", "spec", "name = $1")
TRIGGER = ("trigger_versions", "spec", f"{OWN_VERSIONS} and until_revision is null")
LINK = ("trigger_links", "activity", OWN_VERSIONS)
CALENDAR = ("definitions", "spec", DEFINITION.format("calendars"))
CONNECTION = ("definitions", "spec", DEFINITION.format("connections"))
SETTINGS = ("definitions", "spec", DEFINITION.format("settings"))


@asynccontextmanager
async def unreadable(user, stored, name, key="from_the_future"):
    table, column, where = stored
    [[before]] = await user.cluster.sql(f"select {column} from hairspring.{table} where {where}", name)
    update = f"update hairspring.{table} set {column} = $2 where {where}"
    await user.cluster.sql(update, name, f'{{"{key}": 1, {before[1:]}' if before != "{}" else f'{{"{key}": 1}}')
    await user.cluster.sql("update hairspring.installation set closures_revision = closures_revision + 1000")
    try:
        yield
    finally:
        await user.cluster.sql(update, name, before)


async def waiting(user, run_id, words):
    async def says_why():
        return words in ((await user.run(run_id))["reason"] or "")

    await until(says_why, f"the run to wait for {words}")


async def incidents(user, words):
    query = "select from hairspring.incidents where kind = 'definition_unreadable' and strpos(detail, $1) > 0"
    return len(await user.cluster.sql(query, words))


async def others_go_on(user):
    assert (await user.wait(await user.fire("sound"), timeout=15))["state"] == "succeeded"


async def control(user, action, name):
    status, _, error = await user.command(*action.split(), name)
    assert status == 0, error


@pytest.mark.parametrize(
    ("kind", "stored"), [("workflow", WORKFLOW), ("trigger", TRIGGER)], ids=["workflow", "trigger"]
)
async def test_only_its_own_runs_wait(user, kind, stored):
    names = [user.name, f"{user.name}-beside"]
    for name in names:
        await user.define(name=name)
        await control(user, "triggers pause", name)
    held, killed, stopped = [await user.fire(user.name) for _ in range(3)]
    beside = await user.fire(names[1])
    words = f"cannot read the {kind} {user.name!r}"
    async with unreadable(user, stored, user.name):
        await user.cluster.sql(
            """with resumed as (update hairspring.triggers set paused = false where name = any($1))
               insert into hairspring.lane_wakeups values ('ready', '{0}', '{0}')""",
            names,
        )
        assert (await user.wait(beside, timeout=15))["state"] == "succeeded"
        await waiting(user, held, words)
        for action, run_id in (("kill", killed), ("stop", stopped)):
            await waiting(user, run_id, words)
            await control(user, f"runs {action}", run_id)
            assert (await user.wait(run_id, timeout=15))["state"] == "stopped"
        [[fence, age]] = await user.cluster.sql(
            "select fence, date_part('epoch', now() - started_at) from hairspring.live_runs where id = $1", int(held)
        )
        assert fence <= 2 + age  # a claim and a record, every two seconds at most
    assert (await user.wait(held, timeout=30))["state"] == "succeeded"
    assert await incidents(user, words) == 1


async def test_a_link_holds_the_runs_that_it_follows(user):
    follower = f"{user.name}-next"
    await user.define()
    await user.define(name=follower, activity={"trigger": user.name})
    await user.define(name="sound")
    async with unreadable(user, LINK, follower):
        run_id = await user.fire(user.name)
        await waiting(user, run_id, words := f"cannot read the activity source of {follower!r}")
        await others_go_on(user)
    assert [run["state"] for run in await user.reach(1, trigger=follower)] == ["succeeded"]
    assert await incidents(user, words) == 1


async def test_a_calendar_holds_its_triggers(user):
    await user.apply({"calendars": {user.name: {"dates": ["2020-01-01"]}}})
    await user.define(calendar=user.name)
    await user.define(name="sound")
    async with unreadable(user, CALENDAR, user.name):
        run_id = await user.fire(user.name)
        await waiting(user, run_id, "cannot read its calendar")
        await others_go_on(user)
        assert (await user.run(run_id))["state"] == "pending"
    assert (await user.wait(run_id, timeout=30))["state"] == "succeeded"
    assert await incidents(user, f"the calendar {user.name!r}") == 1


async def test_a_connection_holds_the_steps_that_use_it(user, target):
    sound = f"{user.name}-other"
    await user.apply({"connections": {name: {"http": {"base_url": target.url}} for name in (user.name, sound)}})
    for name in (user.name, sound):
        steps = [{"id": "call", "http": {"connection": name, "url": "/"}, "retry": {"max": 0}}]
        await user.define(name=name, workflow={"steps": steps, "finally": [{"id": "tidy", "set": 1}]})
    async with unreadable(user, CONNECTION, user.name):
        held, killed = await user.fire(user.name), await user.fire(user.name)
        for run_id in (held, killed):
            await waiting(user, run_id, f"cannot read the connection {user.name!r}")
        assert (await user.wait(await user.fire(sound), timeout=15))["state"] == "succeeded"
        await control(user, "runs kill", killed)
        run = await user.wait(killed, timeout=15)
        assert (run["state"], run["steps"][-1]["state"]) == ("stopped", "succeeded")
    assert (await user.wait(held, timeout=30))["state"] == "succeeded"
    assert len(target.calls) == 2


async def test_settings_hold_runs_only_by_the_part_that_they_need(user):
    await user.apply({"settings": {"timezone": "Europe/Paris"}})
    await user.define()
    async with unreadable(user, SETTINGS, ""):
        assert (await user.wait(await user.fire(user.name), timeout=15))["state"] == "succeeded"
    async with unreadable(user, SETTINGS, "", key="maintenance"):
        run_id = await user.fire(user.name)
        await waiting(user, run_id, "cannot read the settings")
    assert (await user.wait(run_id, timeout=30))["state"] == "succeeded"
