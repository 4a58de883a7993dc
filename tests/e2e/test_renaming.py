"""Renaming and pruning lose nothing unawares."""

import pytest

from hairspring import HairspringError
from support.records import PICK, each, fired, post, sent
from support.user import NOTE
from support.waiting import until

ID = "{{ event.data.id }}"


@pytest.fixture
async def user(launch):
    return await launch()


async def test_a_renamed_trigger_keeps_its_runs_seen_ids_and_records(user, target):
    workflows = {
        "remind": {"steps": [{"id": "w", "wait_for": {"manual": True}}]},
        "offer": {"steps": [PICK, each(http=post(target.url), channel="mail")]},
    }
    remind = {"workflow": "remind", "event": {"topic": "unpaid"}, "key": ID, "concurrency": {"total": 1}}
    remind["cancel_on"] = {"topic": "paid", "key": ID}
    offer = {"workflow": "offer", "manual": {}}
    await user.apply({"workflows": workflows, "triggers": {"remind": remind, "offer": offer}})
    first = await fired(user, [1, 2], "offer", id="once")
    for key in "ab":
        await user.emit("unpaid", {"id": key}, id=key)
    await user.reach(2, ["pending", "running"], "remind")

    with pytest.raises(HairspringError, match=r"'offer' drops its memory.*'remind' drops 2 unfinished runs") as refused:
        await user.apply({"workflows": workflows, "triggers": {"chase": remind, "promote": offer}}, prune=True)
    assert refused.value.status == 409
    triggers = {"chase": remind | {"renamed_from": "remind"}, "promote": offer | {"renamed_from": "offer"}}
    document = {"workflows": workflows, "triggers": triggers}
    planned = await user.plan(document, prune=True)
    applied = await user.apply(document, prune=True)
    assert planned["changes"] == applied["changes"]
    assert [(change["change"], change["was"]) for change in applied["changes"]] == [
        ("renamed", "remind"),
        ("renamed", "offer"),
    ]
    assert (await user.apply(document, prune=True))["changes"] == []

    await user.apply({"triggers": {"remind": {"workflow": "remind", "event": {"topic": "unpaid"}}}})
    await user.emit("unpaid", {"id": "b"}, id="b")
    await user.emit("paid", {"id": "a"})
    await user.settle()
    runs = await user.reach(1, ["stopped"], "chase")
    assert [(run["key"], run["state"] == "stopped") for run in runs] == [("a", True), ("b", False)]
    assert [drop["reason"] async for drop in user.drops("chase")] == ["duplicate"]
    assert [run["event_id"] for run in await user.all_runs("remind")] == ["b"]
    assert await user.fire("promote", id="once") == first["id"]
    await fired(user, [1, 2, 3], "promote")
    assert sent(target) == [1, 2, 3]


async def test_the_command_rewrites_what_names_the_trigger_and_a_waiting_run_still_finds_it(user, target):
    workflows = {
        "offer": {"steps": [PICK, each(channel="mail")]},
        "follow": {"steps": [each(source={"channel": "mail"}, http=post(target.url))]},
        "note": NOTE,
    }
    triggers = {
        "offer": {"workflow": "offer", "manual": {}},
        "follow": {"workflow": "follow", "manual": {}, "input_from": "offer"},
        "after": {"workflow": "note", "activity": {"trigger": "offer"}},
    }
    alerts = {"offer": {"events": "run_failed", "to": "desk", "triggers": "offer"}}
    await user.apply(
        {"workflows": workflows, "triggers": triggers, "alerts": alerts, "contacts": {"desk": {"webhook": "DESK"}}}
    )
    waiting = await user.fire("follow")

    async def is_waiting():
        return "waiting for its input" in ((await user.run(waiting))["reason"] or "")

    await until(is_waiting)
    assert "There is a trigger 'after' already" in (await user.command("triggers", "rename", "offer", "after"))[2]
    assert "offer to promote" in (await user.command("triggers", "rename", "offer", "promote"))[1]
    stored = await user.export(owner="default")
    assert stored["triggers"].keys() == {"promote", "follow", "after"}
    assert stored["triggers"]["follow"]["input_from"] == stored["triggers"]["after"]["activity"]["trigger"] == "promote"
    assert {name: alert["triggers"] for name, alert in stored["alerts"].items()} == {"promote": "promote"}
    await fired(user, [7], "promote")
    assert (await user.wait(waiting, timeout=30))["state"] == "succeeded"
    assert sent(target) == [7]
    await user.reach(1, trigger="after")


async def test_an_apply_says_what_it_does_to_work_in_hand(user, target):
    def document(connection, **triggers):
        steps = [
            {"id": "w", "wait_for": {"manual": True}},
            {"id": "call", "http": {"connection": connection, "url": "/x"}},
        ]
        return {
            "connections": {connection: {"http": {"base_url": target.url}}},
            "workflows": {"job": {"steps": steps}},
            "triggers": {
                name: {"workflow": "job", "event": {"topic": name}, **options} for name, options in triggers.items()
            },
        }

    await user.apply(document("old", job={}, slow={"debounce": {"quiet": "1h"}}))
    await user.emit("slow")
    await user.emit("job", {"id": 1})
    [run] = await user.reach(1, ["running"])
    edited = document("new", job={"key": ID, "concurrency": {"per_key": 1}})
    notes = [
        "Deleting the trigger 'slow' drops 1 open window.",
        "The trigger 'job' has 1 unfinished run with no key, which no limit per key will bind.",
        "Kept connections.old, which an unfinished run uses.",
    ]
    assert (await user.apply(edited, prune=True, dry_run=True))["notes"] == notes
    assert (await user.apply(edited, prune=True, force=True))["notes"] == notes

    async def is_waiting():
        return "waiting for a" in ((await user.run(run["id"]))["reason"] or "")

    await until(is_waiting)
    await user.control_run("release", run["id"])
    assert (await user.wait(run["id"], timeout=30))["state"] == "succeeded"
    assert [change["name"] for change in (await user.apply(edited, prune=True))["changes"]] == ["old"]
