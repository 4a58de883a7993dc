"""Alerts while services are down or being killed."""

import asyncio
import time

import nats

from support.alerts import FAIL, bodies, contact, posted, watch
from support.cluster import kill
from support.user import NOTE
from support.waiting import until


async def test_no_alert_is_lost_or_counted_twice_through_kills(launch, target, tmp_path):
    user = await launch(without=["constraint-listener", "clock"], SECRETS_DIR=tmp_path)
    cluster = user.cluster
    first, second = cluster.only("alert"), await cluster.add("alert")
    await contact(user, f"{target.url}/hang")
    await contact(user, f"{target.url}/slow", "other")
    await user.define(FAIL)
    await watch(user, to=[user.name, "other"], digest="20ms")
    hints = await nats.connect(cluster.nats.url)

    async def storm():
        for number in range(300):
            await user.publish(number)
            await hints.publish("hairspring.wake.notices")
            await asyncio.sleep(0.005)

    storming = asyncio.create_task(storm())
    await posted(target, 1, "/hang")
    await posted(target, 2, "/slow")
    for child in (first, second):
        kill(child)
    target.release.set()
    await asyncio.gather(storming, cluster.revive(first), cluster.revive(second))
    await hints.close()
    await user.reach(300)

    def counted(path):
        return sum({body["delivery_id"]: body["count"] for body in bodies(target, path)}.values())

    await until(lambda: min(counted("/hang"), counted("/slow")) >= 300, "every failure to be told")
    assert (counted("/hang"), counted("/slow")) == (300, 300)
    cut_short, repeated, *_ = bodies(target, "/hang")
    assert cut_short == repeated


async def test_a_trigger_that_silently_stops_is_reported_once_an_episode(launch, target, tmp_path):
    user = await launch(without=["constraint-listener"], SECRETS_DIR=tmp_path)
    cluster, often = user.cluster, {"schedule": {"every": "1s"}}
    poll = {"poll": {"http": {"url": f"{target.url}/items"}, "every": "1s", "id": "{{ event.data }}"}}
    days = {end: time.strftime("%F", time.gmtime(time.time() + off)) for end, off in (("from", -1e5), ("to", 1e6))}
    triggers = {
        **dict.fromkeys(("ticking", "paused", "disabled"), often),
        **dict.fromkeys(("polling", "paused poll"), poll),
        "completed": {"schedule": {"every": "1s", "end_after": 1}},
        "on holiday": {"schedule": {"daily": {"at": "00:00"}}, "calendar": "closed"},
        "later": {"schedule": {"every": "1h"}},
        "listening": {"event": {"topic": "a"}},
        "by hand": {"manual": {}},
    }
    await contact(user, f"{target.url}/hook")
    await watch(user, "trigger_overdue", triggers=None, digest="10ms")
    await user.apply(
        {
            "calendars": {"closed": {"dates": [days]}},
            "workflows": {"note": NOTE},
            "triggers": {name: {"workflow": "note", **trigger} for name, trigger in triggers.items()},
        }
    )
    await user.pause("paused", "paused poll")
    await user.disable("disabled")
    await user.reach(1, trigger="completed")

    async def ticked():
        await user.reach(len(await user.all_runs("ticking")) + 1, trigger="ticking")

    async def overdue(count):
        def names():
            return sorted(item["trigger"] for body in bodies(target, "/hook") for item in body["items"])

        await until(lambda: len(names()) >= count, f"{count} overdue triggers")
        return names()

    await ticked()
    kill(cluster.only("clock"))
    await user.apply({"settings": {"overdue_after": "2s"}})
    assert await overdue(2) == ["polling", "ticking"]

    await cluster.revive(cluster.only("clock"))
    await ticked()

    async def recovered():
        return len(await cluster.sql("select from hairspring.overdue")) == 1

    await until(recovered)
    kill(cluster.only("trigger-evaluator"))
    await cluster.sql("update hairspring.evaluator set watermark = now() - interval '1 minute'")
    assert await overdue(4) == ["listening", "polling", "ticking", "ticking"]
    details = {incident["trigger"]: incident["detail"] async for incident in user.incidents()}
    assert "constraint-listener" in details["polling"] and "trigger-evaluator" in details["listening"]


async def test_runs_that_wait_for_an_absent_service_are_reported(launch):
    user = await launch(without=["constraint-listener", "clock", "workflow-runner"])
    await user.apply({"settings": {"overdue_after": "300ms"}})
    signal = {"constraints": [{"external": {"name": "go"}}]}
    triggers = {"plain": {}, "constrained": signal, "delayed": {"delay": "1ms"}, "not yet": {"delay": "1h", **signal}}
    for name, options in triggers.items():
        await user.define(name=name, manual={}, **options)
        await user.fire(name)
    await user.cluster.sql("update hairspring.listener_heartbeat set settled_at = now() - interval '1 minute'")

    async def raised():
        found = {incident["trigger"]: incident["detail"] async for incident in user.incidents()}
        return len(found) >= 3 and found

    details = await until(raised)
    assert details.keys() == {"plain", "constrained", "delayed"}
    assert details["plain"] == "Its runs cannot start, since no workflow-runner is running."
    assert details["constrained"].endswith("Check the constraint-listener.")
    assert details["delayed"].endswith("Check the clock.")
