"""A replica meets definitions that a newer release has stored. No event is lost, and none fires twice."""

import asyncio
import sys

import pytest

from hairspring_services.cli.up.processes import Child
from support.cluster import is_ready, kill
from support.waiting import until

# The runner reads the same rows, and is not what is tried here.
WITHOUT = ("workflow-runner", "alert", "constraint-listener")
KEY = '"from_the_future":1,'
WAITING = [{"id": "w", "wait_for": {"topic": "answers", "key": "{{ event.data.id }}"}}]

NEWER = f"""
from hairspring_core.store.definitions import specs
decode = specs.decode_trigger
specs.decode_trigger = lambda spec: decode(spec.replace({KEY!r}, ""))
from hairspring_services.cli.main import main
main()
"""


def newer_release(name, command, log, options):
    """A replica that knows one more key of a trigger."""
    return Child(name, [sys.executable, "-c", NEWER, *command[1:]], log, options=options)


async def store_unreadably(cluster, table, column, old="^{", new="{" + KEY):
    """From now on each new row is written as a newer gateway might write it. Returns what mends them all."""
    await cluster.sql(
        f"""create function public.newer() returns trigger language plpgsql as $$
            begin new.{column} := regexp_replace(new.{column}, '{old}', '{new}'); return new; end $$"""
    )
    await cluster.sql(
        f"create trigger newer before insert on hairspring.{table} for each row execute function public.newer()"
    )

    async def mend():
        await cluster.sql("drop function public.newer cascade")
        await cluster.sql(f"update hairspring.{table} set {column} = replace({column}, $1, $2)", new, old.lstrip("^"))

    return mend


async def fired(user, trigger="job"):
    query = """select event_id from hairspring.live_runs r join hairspring.triggers t on t.id = r.trigger_id
               where t.name = $1 order by r.id"""
    return [row[0] for row in await user.cluster.sql(query, trigger)]


async def fires_exactly(user, event_ids):
    last = await user.emit("job", {"id": 1})

    async def done():
        return last in await fired(user)

    await until(done, "the last event to fire")
    assert sorted(await fired(user)) == sorted([*event_ids, last])


async def reported(user):
    async def found():
        return [each["trigger"] async for each in user.incidents() if each["kind"] == "definition_unreadable"]

    return await until(found, "the incident")


async def steps_aside(user, child, trigger="job"):
    assert await reported(user) == [trigger]
    async with user.http.get(f"{child.url}/readyz") as response:
        assert response.status == 503
        assert repr(trigger) in (await response.json())["checks"]["definitions"]
    assert not await user.cluster.metric(child, "hairspring_evaluator_active")


@pytest.mark.parametrize(
    ("table", "column", "change"),
    [
        ("trigger_versions", "spec", ()),
        ("trigger_versions", "context", ()),
        ("workflow_versions", "inputs", ('"type":', KEY + '"type":')),
        ("workflow_versions", "spec", ("event.data.id", "event.data.id | from_the_future(")),
    ],
    ids=["spec", "context", "inputs", "wait_for"],
)
async def test_events_wait_until_the_trigger_can_be_read(launch, table, column, change):
    user = await launch(without=WITHOUT)
    cluster = user.cluster
    await user.define(dedupe=False)
    await cluster.active_evaluator()
    mend = await store_unreadably(cluster, table, column, *change)
    await user.define(
        workflow={"inputs": {"id": {"type": "integer"}}, "steps": WAITING}, key="{{ event.data.id }}", dedupe=False
    )
    sent = [await user.emit("job", {"id": 1}) for _ in range(3)]
    await user.publish({"id": 1}, id="by-nats")
    await steps_aside(user, cluster.only("trigger-evaluator"))
    assert await cluster.sql("select from hairspring.evaluator where replica_id is null")
    assert await fired(user) == []
    await mend()
    await fires_exactly(user, [*sent, "by-nats"])
    assert await is_ready(cluster.only("trigger-evaluator").url)
    assert await reported(user) == ["job"]


async def test_a_newer_replica_takes_over_and_an_old_one_started_meanwhile_catches_up(launch):
    user = await launch(without=WITHOUT)
    cluster = user.cluster
    await user.define(dedupe=False)
    old = await cluster.active_evaluator()
    cluster.child_type = newer_release
    new = await cluster.add("trigger-evaluator")
    mend = await store_unreadably(cluster, "trigger_versions", "spec")
    await user.define(name="other")
    sent = [await user.emit("job", {"id": 1}) for _ in range(3)]
    await steps_aside(user, old, "other")
    assert await cluster.active_evaluator() is new
    await fires_exactly(user, sent)

    # Started again, it reads the first trigger and stops at the second. Then the first is replaced.
    kill(old)
    old.start()

    async def refuses():
        return not await is_ready(old.url) and old.log.read_text().count('"started"') == 2

    await until(refuses, "the old replica to start, and refuse")
    await user.define(dedupe=False, key="{{ event.data.id }}")
    await fires_exactly(user, await fired(user))
    await until(lambda: cluster.sql("select from hairspring.installation, fn.unread_revision where oldest = revision"))
    await mend()
    await until(lambda: is_ready(old.url), "the old replica to read the definitions")
    new.process.terminate()
    await until(lambda: cluster.metric(old, "hairspring_evaluator_active"), "the old replica to take over")
    await fires_exactly(user, await fired(user))
    assert await reported(user) == ["other"]


async def test_an_unreadable_link_is_caught_up_once_it_can_be_read(launch):
    user = await launch(without=("alert", "constraint-listener"))
    cluster = user.cluster
    upstream = await user.run_once(None)
    kill(cluster.only("workflow-runner"))
    mend = await store_unreadably(cluster, "trigger_links", "activity")
    await user.define(name="after", activity={"trigger": "job"})
    await steps_aside(user, cluster.only("trigger-evaluator"), "after")
    await mend()
    assert await until(lambda: fired(user, "after"), "the catch-up") == [str(upstream["id"])]


async def test_an_unreadable_calendar_holds_up_only_its_schedule(launch):
    user = await launch(without=(*WITHOUT, "clock"))
    cluster = user.cluster
    await user.apply({"calendars": {"office": {"dates": ["2020-01-01"]}}})
    await user.define(schedule={"every": "1s", "missed": "all"}, calendar="office")
    await user.define(name="sound", schedule={"every": "1s"})
    await cluster.sql("update hairspring.calendar_versions set spec = $1 || spec", "?")
    [(through,)] = await cluster.sql("select through from hairspring.schedules order by trigger_id limit 1")
    await cluster.add("clock")

    async def has_fired(trigger, count):
        return len(await fired(user, trigger)) >= count

    await until(lambda: has_fired("sound", 4), "the sound schedule")
    assert await reported(user) == ["job"]
    assert await cluster.sql("select from hairspring.schedules where through = $1", through)
    assert await fired(user) == []
    await cluster.sql("update hairspring.calendar_versions set spec = substr(spec, 2)")
    await until(lambda: has_fired("job", 4), "the firings that waited")


async def test_a_firing_by_hand_waits_for_a_calendar_that_queue_triggers_need(launch):
    user = await launch(without=(*WITHOUT, "clock"))
    cluster, evaluator = user.cluster, user.cluster.only("trigger-evaluator")
    await user.define(manual={})
    await user.apply({"queues": {"q": {}}, "triggers": {"drain": {"workflow": "job", "queue": {"name": "q"}}}})
    mend = await store_unreadably(cluster, "definitions", "spec")
    await user.apply({"calendars": {"office": {"weekends": True}}})
    assert await reported(user) == [None]
    assert not await is_ready(evaluator.url)
    firing = asyncio.create_task(user.fire("job"))
    await mend()
    await firing
    assert len(await fired(user)) == 1
