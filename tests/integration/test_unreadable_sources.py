"""A poll, a calendar, constraints or a contact that a newer release stored hurts only itself, and only for now."""

import asyncio

import pytest

from support.alerts import contact, kept, posted
from support.cluster import Cluster, kill
from support.constraints import ends, hold, states
from support.polls import define, fired, items, polled_again, serving_api
from support.waiting import until

OF_TRIGGER = "trigger_id = (select id from hairspring.triggers where name = $1)"


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    cluster = Cluster(postgres, tmp_path_factory.mktemp("cluster"), SECRETS_DIR=tmp_path_factory.mktemp("secrets"))
    try:
        yield asyncio.run(cluster.start())
    finally:
        cluster.close()


async def add_unknown_key(user, table, where, *path):
    """Returns what takes it out again."""
    path = [*path, "novelty"]

    async def change(spec):
        assert await user.cluster.sql(
            f"update hairspring.{table} set spec = ({spec})::text where {where} returning 1", user.name, path
        )

    await change("jsonb_set(spec::jsonb, $2, '1')")
    return lambda: change("spec::jsonb #- $2")


async def incidents(user):
    query = f"""select detail from hairspring.incidents
                where kind = 'definition_unreadable' and ({OF_TRIGGER} or strpos(detail, $1) > 0)"""
    return [detail for (detail,) in await user.cluster.sql(query, user.name)]


@pytest.mark.parametrize("part", ["poll", "calendar"])
async def test_an_unreadable_poll_waits_while_others_go_on(user, part):
    listener = user.cluster.only("constraint-listener")
    await user.apply({"calendars": {user.name: {"dates": ["2001-01-01"]}}})
    async with serving_api() as api:
        kill(listener)
        await define(user, api.poll(), calendar=user.name)
        await define(user, api.poll(), f"other-{part}")
        await user.settle()
        if part == "poll":
            mend = await add_unknown_key(user, "trigger_versions", OF_TRIGGER, "poll")
        else:
            where = f"id in (select calendar_version_id from hairspring.trigger_versions where {OF_TRIGGER})"
            mend = await add_unknown_key(user, "calendar_versions", where)
        api.items = items([1, 2])
        await user.cluster.revive(listener)
        await until(lambda: incidents(user), "the incident")
        await user.reach(2, trigger=f"other-{part}")
        assert not await fired(user)

        await mend()
        await user.reach(2)
        assert await fired(user) == ["1@1", "2@2"]
        assert len([detail for detail in await incidents(user) if "constraint-listener" in detail]) == 1
        await user.disable(user.name)
        await user.disable(f"other-{part}")


async def test_an_unreadable_earlier_version_does_not_hold_up_a_poll(user):
    async with serving_api() as api:
        await define(user, api.poll())
        await polled_again(user)
        await add_unknown_key(user, "trigger_versions", OF_TRIGGER, "poll")
        await define(user, api.poll(every="110ms"))
        api.items = items([1])
        await user.reach(1)
        assert await fired(user) == ["1@1"] and not await incidents(user)
        await user.disable(user.name)


async def test_unreadable_constraints_keep_their_runs_and_signals_while_others_go_on(user):
    [brief] = await hold(user, {"external": {"name": "go", "valid_for": "1ms"}})
    [other] = await hold(user, {"external": {"name": "go"}}, name="other")
    mend = await add_unknown_key(user, "constraint_sets", OF_TRIGGER, "constraints", "0")
    ids = [await user.fire(user.name) for _ in range(2)]
    await until(lambda: incidents(user), "the incident")
    other_run = await user.fire("other")
    for guid in (brief, brief, other):
        await user.cluster.sql("select hairspring.satisfy($1)", guid)
    assert await ends(user, other_run) == "succeeded"
    assert await states(user, ids) == ["pending"] * 2

    await mend()
    assert [await ends(user, run_id) for run_id in ids] == ["succeeded"] * 2
    [detail] = await incidents(user)
    assert "novelty" in detail


async def test_an_unreadable_contact_keeps_its_messages_in_order_while_others_get_theirs(user, target):
    await contact(user, f"{target.url}/held")
    await contact(user, f"{target.url}/other", "other")
    await user.define([{"id": "tell", "notify": {"to": [user.name, "other"], "text": "{{ event.data }}"}}])
    mend = await add_unknown_key(user, "definitions", "section = 'contacts' and name = $1")
    for text in ("one", "two"):
        await user.wait(await user.fire(user.name, data=text), timeout=30)
    await posted(target, 2, "/other")
    await until(lambda: incidents(user), "the incident")
    await kept(user, "pending", 2)

    await mend()
    assert [body["text"] for body in await posted(target, 2, "/held")] == ["one", "two"]
    assert [message["attempts"] for message in await kept(user, "sent", 2)] == [1, 1]
    assert len(await incidents(user)) == 1
