"""plan: edited definitions over retained events."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from hairspring import HairspringError
from support.user import NOTE

KEY = "{{ event.data.k }}"


def document(topic, workflow=NOTE, **triggers):
    triggers = {
        f"{topic}-{name}": {"workflow": topic, **({} if "schedule" in rest else {"event": {"topic": topic}}), **rest}
        for name, rest in triggers.items()
    }
    return {"workflows": {topic: workflow}, "triggers": triggers}


def by_name(plan):
    return {trigger["name"].rpartition("-")[2]: trigger for trigger in plan["triggers"]}


def examples(difference):
    return [example["event_id"] for example in difference["examples"]]


async def test_it_names_the_firings_gained_lost_and_altered_and_changes_nothing(user, tmp_path):
    workflow = {"inputs": {"total": {"type": "number"}}, **NOTE}
    before = document("sales", workflow, big={"when": {"total": {"gt": 50}}}, priced={}, same={}, gone={})
    await user.apply(before, owner="shop")
    for total in (10, 60, 90):
        await user.emit("sales", {"total": total}, id=f"o-{total}")
    await user.settle()
    exported = await user.export()

    after = document(
        "sales",
        workflow,
        big={"when": {"total": {"lt": 70}}},
        priced={"inputs": {"total": "{{ [event.data.total, 60] | min }}"}},
        same={},
        new={"key": "{{ event.data.customer }}"},
    )
    plan = await user.plan(after, owner="shop", prune=True)
    found = by_name(plan)
    assert (plan["events"], plan["compared"], plan["differing"], plan["is_complete"]) == (3, 5, 4, True)
    assert (examples(found["big"]["gained"]), examples(found["big"]["lost"])) == (["o-10"], ["o-90"])
    assert (found["big"]["runs"], found["big"]["applied"]["firings"], found["big"]["edited"]["firings"]) == (2, 2, 2)
    assert examples(found["priced"]["altered"]) == ["o-90"]
    assert (found["same"]["change"], found["same"]["edited"]["firings"]) == ("unchanged", 3)
    assert (found["gone"]["change"], found["gone"]["lost"]["count"]) == ("deleted", 3)
    assert found["new"]["edited"]["failures"] == 3
    assert "customer" in found["new"]["edited"]["error"]
    assert (await user.plan(after, since="1ms"))["events"] == 0

    (tmp_path / "edited.json").write_text(json.dumps(after))
    code, out, _ = await user.command("plan", tmp_path / "edited.json", "--since", "1h")
    assert code == 0
    assert "would not fire for   o-90" in out
    assert "3 of 4 triggers would fire differently" in out
    assert await user.export() == exported
    assert len(await user.all_runs("sales-same")) == 3


async def test_a_rehearsal_through_the_gates_with_state_agrees_with_evaluation(user):
    undo = {"topic": "gated.undo", "key": KEY}
    gates = {
        "plain": {},
        "forgetful": {"dedupe": False},
        "business": {"dedupe": {"by": "{{ event.data.v }}"}},
        "versioned": {"key": KEY, "version": "{{ event.data.v }}"},
        "changing": {"key": KEY, "when": {"hot": True}, "on_change": True},
        "batched": {"key": KEY, "batch": {"size": 3}, "cancel_on": undo},
        "counted": {"key": KEY, "threshold": {"count": 4, "within": "1h"}, "when": {"hot": True}},
        "joined": {"key": KEY, "event": {"topic": ["gated", "gated.undo"]}, "join": {"within": "1h"}},
        "debounced": {"key": KEY, "debounce": {"quiet": "1ms"}},
        "silent": {"key": KEY, "silence": "2ms"},
    }
    await user.apply(document("gated", **gates))
    dice = random.Random(8)
    for _ in range(150):
        content = {"k": dice.randrange(4), "v": dice.randrange(40), "hot": dice.random() < 0.6}
        await user.publish(content, id=str(dice.randrange(120)), topic="gated.undo" if dice.random() < 0.1 else "gated")
    await user.settle()
    await user.settle()  # the first can have come before the last windows were due

    edited = document("gated", **{name: {**gate, "description": "edited"} for name, gate in gates.items()})
    plan = await user.plan(edited)
    assert (plan["compared"], plan["differing"]) == (len(gates), 0)
    for trigger in plan["triggers"]:
        assert trigger["applied"] == trigger["edited"]
        assert trigger["edited"]["firings"] == trigger["runs"] > 0, trigger["name"]
        drops = [drop async for drop in user.drops(trigger["name"])]
        assert sum(trigger["edited"]["dropped"].values()) == len(drops), trigger["name"]

    edited["triggers"]["gated-plain"]["debounce"] = {"quiet": "1h"}
    plain = by_name(await user.plan(edited))["plain"]
    assert (plain["lost"]["count"], plain["edited"]["held"]) == (plain["runs"], 1)


async def test_schedules_move_and_one_that_keeps_its_cadence_does_not(user):
    hourly = {"schedule": {"every": "1h", "end_after": 3}}
    await user.apply(document("timed", nightly={"schedule": {"cron": "0 2 * * *"}}, hourly=hourly))
    plan = await user.plan(
        document("timed", nightly={"schedule": {"cron": "30 3 * * *"}}, hourly={**hourly, "ttl": "1h"})
    )
    found = by_name(plan)
    assert plan["differing"] == 1
    assert {at[11:16] for at in found["nightly"]["applied_schedule"]["firings"]} == {"02:00"}
    assert {at[11:16] for at in found["nightly"]["edited_schedule"]["firings"]} == {"03:30"}
    firings = found["hourly"]["edited_schedule"]["firings"]
    assert (len(firings), firings[0]) == (3, (await user.trigger("timed-hourly"))["next_fire_at"])


async def test_a_schedule_that_moves_months_from_now_is_listed_from_there(user):
    def day(offset):
        return (today + timedelta(100 + offset)).isoformat()

    today, daily = datetime.now(UTC).date(), {"schedule": {"cron": "0 2 * * *"}}
    triggers = {
        "resting": {**daily, "calendar": "far"},
        "dense": {"schedule": {"every": "1m"}, "calendar": "far"},
        "ending": daily,
        "reworded": daily,
    }
    await user.apply({**document("far", **triggers), "calendars": {"far": {"dates": ["2000-01-01"]}}})
    triggers["ending"] = {**daily, "disable_at": f"{day(0)}T00:00:00Z"}
    triggers["reworded"] = {"schedule": {"daily": {"at": "02:00"}}}
    plan = await user.plan({**document("far", **triggers), "calendars": {"far": {"dates": [day(0)]}}})
    found = by_name(plan)

    def days(name, side):
        return [at[:10] for at in found[name][f"{side}_schedule"]["firings"]]

    assert plan["differing"] == 2
    assert days("resting", "applied") == days("ending", "applied") == [day(offset) for offset in (-1, 0, 1, 2, 3)]
    assert days("resting", "edited") == [day(offset) for offset in (-1, 1, 2, 3, 4)]
    assert days("ending", "edited") == [day(-1)]
    assert found["reworded"]["edited_schedule"]["firings"][0] == (await user.trigger("far-reworded"))["next_fire_at"]
    assert "Schedules that could not be compared for a whole year, and may move later: 1." in plan["notes"]


async def test_a_new_webhook_takes_its_topics_from_triggers_that_are_not_named(user):
    await user.define(event={"topic": "shop.paid"})
    await user.publish({}, id="open", topic="shop.paid")
    plan = await user.plan({"webhooks": {"shop": {"verify": "github", "secret": "GITHUB_WEBHOOK"}}})
    assert (plan["differing"], plan["triggers"][0]["name"]) == (1, user.name)
    assert examples(plan["triggers"][0]["lost"]) == ["open"]


async def test_faults_are_named(user, tmp_path):
    for since in ("yesterday", "2999-01-01"):
        with pytest.raises(HairspringError, match="since"):
            await user.plan({}, since=since)
    (tmp_path / "bad.yaml").write_text("triggers:\n  x:\n    workflow: nowhere\n    manual: {}\n")
    code, _, err = await user.command("plan", tmp_path / "bad.yaml")
    assert code == 1
    assert "bad.yaml:3" in err
