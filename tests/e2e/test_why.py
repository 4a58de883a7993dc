"""why: for an event, a run and a trigger."""

import asyncio
import json
import signal

import nats
import pytest

from hairspring_core.values.times import parse_instant
from support.cluster import kill
from support.polls import items, serving_api
from support.user import NOTE
from support.waiting import until

KEY = "{{ event.data.k }}"
SLEEPER = [{"id": "nap", "wait": {"for": "1h"}}]


async def define_all(user, triggers, **sections):
    triggers = {name: {"workflow": "note", "event": {"topic": user.name}, **rest} for name, rest in triggers.items()}
    await user.apply({"workflows": {"note": NOTE}, "triggers": triggers, **sections})


async def verdicts(user, event_id, **options):
    return {verdict["trigger"]: verdict for verdict in (await user.why(event_id, **options))["event"]["verdicts"]}


async def outcomes(user, event_id, **options):
    return {name: verdict["outcome"] for name, verdict in (await verdicts(user, event_id, **options)).items()}


async def test_each_trigger_is_judged_as_it_stood(user):
    await define_all(
        user,
        {
            "small": {"when": {"total": {"lt": 100}}},
            "big": {"when": {"status": "paid", "total": {"gt": 5000}}},
            "off": {},
            "signed": {"event": {"topic": user.name, "webhook": "hook"}},
            "broken": {"key": "{{ event.data.absent }}"},
        },
        webhooks={"hook": {"verify": "github", "secret": "GITHUB_WEBHOOK"}},
    )
    await user.disable("off")
    await user.emit(user.name, {"status": "paid", "total": 20}, id="by/http é")
    await user.publish({"status": "paid", "total": 20, "pad": "x" * 3000}, id="by-nats")
    await user.enable("off")
    await define_all(user, {"big": {}, "newcomer": {}})
    await user.settle()

    for event_id in ("by/http é", "by-nats"):
        found = await verdicts(user, event_id)
        assert {name: verdict["outcome"] for name, verdict in found.items()} == {
            "small": "fired",
            "broken": "fired",
            "big": "unmatched",
            "off": "disabled",
            "signed": "unverified",
            "newcomer": "too_early",
        }
        assert found["big"]["changed_since"]
        assert [(test["found"], test["passed"]) for test in found["big"]["tests"]] == [("paid", True), (20, False)]
        assert (await user.run(found["small"]["runs"][0]["id"]))["event_id"] == event_id
        assert "absent" in found["broken"]["runs"][0]["reason"]

    code, out, _ = await user.command("why", "by-nats", "--limit", 6)
    assert code == 0
    assert "It fired 2 triggers, of 6 on its topic." in out
    assert 'FAIL  total   {"gt":5000}  found 20' in out

    await user.define(name="hooked", event={"topic": "hook.push"})
    await user.publish({}, id="forged", topic="hook.push")
    assert await outcomes(user, "forged") == {"hooked": "unverified"}


async def test_a_trigger_has_changed_only_while_it_differs(user):
    async def define(steps=None, weekends=True, **options):
        await user.apply({"calendars": {"changing": {"weekends": weekends}}})
        await user.define(steps, calendar="changing", **{"when": {"n": 1}, **options})

    async def has_changed():
        return (await verdicts(user, "as-it-was"))[user.name]["changed_since"]

    await define()
    await user.publish({"n": 0}, id="as-it-was")
    await user.pause(user.name)
    assert not await has_changed()
    await user.resume(user.name)
    assert not await has_changed()
    await user.disable(user.name)
    assert await has_changed()
    await user.enable(user.name)
    assert not await has_changed()
    for edit in ({"when": {"n": 2}}, {"steps": SLEEPER}, {"weekends": ["fri"]}):
        await define(**edit)
        assert await has_changed(), edit
        await define()
        assert not await has_changed(), edit
    await user.delete_trigger(user.name)
    assert await has_changed()


async def test_gates_with_state_tell_an_event_from_its_repeats(user):
    await user.define(key=KEY, version="{{ event.data.v }}", when={"hot": True}, on_change=True)
    for event_id, version, hot in [("a", 2, True), ("a", 2, True), ("b", 1, True), ("c", 3, True), ("d", 4, False)]:
        await user.publish({"k": 1, "v": version, "hot": hot}, id=f"state-{event_id}")
    await user.settle()

    found = [(await outcomes(user, f"state-{event_id}"))[user.name] for event_id in "abcd"]
    assert found == ["duplicate", "stale", "unchanged", "unmatched"]
    earlier = (await user.why("state-a"))["next"]
    assert await outcomes(user, "state-a", cursor=earlier) == {user.name: "fired"}


async def test_windows_say_what_they_hold_and_what_came_of_it(user):
    await define_all(
        user,
        {
            "debounced": {"debounce": {"quiet": "1h"}},
            "batched": {"batch": {"size": 2}},
            "counted": {"threshold": {"count": 5, "within": "1h"}},
            "joined": {"event": {"topic": [user.name, "never"]}, "join": {"within": "1h"}},
        },
    )
    for event_id in ("w1", "w2", "w3"):
        await user.emit(user.name, id=event_id)
    await user.settle()

    first = await outcomes(user, "w1")
    assert first == {"debounced": "passed_over", "batched": "fired", "counted": "held", "joined": "passed_over"}
    last = await verdicts(user, "w3")
    assert {verdict["outcome"] for verdict in last.values()} == {"held"}
    assert "1 of 2" in last["batched"]["detail"]
    assert "3 of the 5" in last["counted"]["detail"]
    assert "needs never" in last["joined"]["detail"]
    assert last["debounced"]["until"] == (await user.why("debounced"))["trigger"]["next_window_at"]


async def test_an_event_that_cancels_or_is_awaited(user):
    steps = [{"id": "paid", "wait_for": {"topic": "why.paid", "key": KEY}}]
    await user.define(steps, key=KEY, delay="1h", cancel_on={"topic": "why.undo", "key": KEY})
    await user.emit(user.name, {"k": 1})
    await user.emit("why.undo", {"k": 1}, id="undo")
    await user.emit("why.undo", {}, id="undo-what")
    await user.emit("why.paid", {"k": 2}, id="paid")
    await user.settle()
    [run] = await user.reach(1)

    undone = (await verdicts(user, "undo"))[user.name]
    assert (undone["outcome"], [one["id"] for one in undone["runs"]]) == ("cancelled", [run["id"]])
    assert await outcomes(user, "undo-what") == {user.name: "error"}
    assert await outcomes(user, "paid") == {user.name: "awaited"}


async def test_where_nothing_listens_it_names_like_topics(user):
    await user.define(event={"topic": ["invoices.created", "parcels.*"]})
    for topic, near in [("invoice.created", "invoices.created"), ("Parcels.sent", "parcels.*"), ("zzz", None)]:
        await user.publish({}, id=topic, topic=topic)
        answer = (await user.why(topic))["event"]
        assert (answer["verdicts"], answer["near_topics"]) == ([], [near] if near else [])
    for name, summary in [(user.name, f"{user.name} did not listen to zzz."), ("slip", "There is no trigger 'slip'.")]:
        assert (await user.why("zzz", trigger=name))["event"]["summary"] == summary


async def test_every_kind_of_id_is_found_in_any_stream_and_a_replay_counts(user):
    async with await nats.connect(user.cluster.nats.url) as owner:
        streams = owner.jetstream()
        await streams.add_stream(name="THEIRS", subjects=["theirs.>"])
        await user.define(event={"topic": "theirs.*"})
        await streams.publish("theirs.old", b"{}", headers={"ce-id": "unread"})
        await user.apply({"streams": {"theirs": {"stream": "THEIRS"}}})
        await streams.publish("theirs.plain", b"{}")
    await user.publish({"specversion": "1.0", "id": "in/é", "source": "s", "type": "t"}, topic="theirs.cloud")
    for run in await user.reach(2):
        [made] = (await verdicts(user, run["event_id"]))[user.name]["runs"]
        assert made["id"] == run["id"]
    assert await outcomes(user, "unread") == {user.name: "too_early"}

    await user.define(name="replayer", event={"topic": "theirs.old", "since": "1h"})

    async def replayed():
        return (await outcomes(user, "unread"))["replayer"] == "fired"

    await until(replayed)


async def test_a_polled_item_is_traced_although_its_data_is_not_retained(user):
    async with serving_api() as api:
        api.items = items([7])
        await user.apply(
            {"workflows": {"note": NOTE}, "triggers": {user.name: {"workflow": "note", "poll": api.poll()}}}
        )
        [run] = await user.reach(1)
        await user.disable(user.name)
    answer = (await user.why(run["event_id"]))["event"]
    assert not answer["event"]["has_data"]
    assert [made["id"] for verdict in answer["verdicts"] for made in verdict["runs"]] == [run["id"]]


async def test_among_many_triggers_the_one_that_fired_comes_first(user):
    await define_all(user, {f"many-{number}": {"when": {"n": number}} for number in range(1500)})
    await user.publish({"n": 777}, id="crowded")
    await user.settle()
    answer = (await user.why("crowded"))["event"]
    assert answer["outcomes"] == {"fired": 1, "unmatched": 1499}
    assert (len(answer["verdicts"]), answer["verdicts"][0]["trigger"]) == (20, "many-777")
    assert await outcomes(user, "crowded", trigger="many-9") == {"many-9": "unmatched"}


async def test_a_run_says_what_it_waits_for_and_until_when(user):
    await user.define(SLEEPER, key=KEY, concurrency={"per_key": 1}, ttl="2h", stop_after={"duration": "3h"})
    first, second = [await user.fire(user.name, data={"k": 1}) for _ in range(2)]

    async def asleep():
        answer = (await user.why(first))["run"]
        return answer["until"] and answer

    sleeping = await until(asleep)
    assert sleeping["waiting_steps"] == [{"step": "nap", "kind": "wait", "error": None}]
    behind = (await user.why(second))["run"]
    assert [run["id"] for run in behind["ahead"]] == [first]
    assert sleeping["until"] < behind["expires_at"] < behind["stops_at"]
    assert first in (await user.command("why", second))[1]

    await user.define(name="signalled", constraints=[{"external": {"name": "go"}, "stop_checking": "1h"}])
    constrained = await user.fire("signalled")

    async def expiry():
        return (await user.why(constrained))["run"]["expires_at"]

    await until(expiry)

    await user.define(SLEEPER, name="capped", concurrency={"total": 1})
    await user.define(name="rated", rate_limit={"per_hour": 1})
    for name, field in (("capped", "ahead"), ("rated", "until")):
        _, waiting = [await user.fire(name) for _ in range(2)]

        async def explained(waiting=waiting, field=field):
            return (await user.why(waiting))["run"][field]

        await until(explained)


async def test_a_wait_for_an_event_lasts_until_its_timeout(user):
    await user.define([{"id": "paid", "wait_for": {"topic": "why.never", "key": KEY}, "timeout": "1h"}], key=KEY)
    run_id = await user.fire(user.name, data={"k": 1})

    async def waiting():
        answer = (await user.why(run_id))["run"]
        return "until" in answer["summary"] and answer

    answer = await until(waiting)
    began = (await user.run(run_id))["steps"][0]["attempts"][0]["started_at"]
    assert parse_instant(answer["until"]) - parse_instant(began) == pytest.approx(3600, abs=0.001)

    await user.command("runs", "pause", run_id)
    await user.reach(1, ["paused"])
    paused = (await user.why(run_id))["run"]
    assert (paused["summary"], paused["until"]) == ("It was paused by hand.", None)


async def test_a_run_with_no_event_names_its_cause(user):
    steps = [{"id": "each", "for_each": {"queue": "causes"}, "set": 1}]
    trigger = {"workflow": "drain", "queue": {"name": "causes"}}
    await user.apply(
        {"queues": {"causes": {}}, "workflows": {"drain": {"steps": steps}}, "triggers": {user.name: trigger}}
    )
    await user.command("queues", "add", "causes", "{}")
    [queued] = await user.reach(1)
    run_ids = queued["id"], await user.fire(user.name), await user.fire(user.name, mode="test")
    assert [(await user.why(run_id))["run"]["cause"] for run_id in run_ids] == [
        "the items waiting in the queue causes",
        "a firing by hand",
        "a test, by hand",
    ]


async def test_a_trigger_shows_its_failures_drops_and_latest_event(user):
    await user.define([{"id": "no", "fail": "out of stock"}], when={"ok": True})
    assert f"No retained event is on {user.name}." in (await user.why(user.name))["trigger"]["notes"]
    for event_id, ok in [("t1", True), ("t1", True), (user.name, False)]:
        await user.emit(user.name, {"ok": ok}, id=event_id)
    await user.settle()
    [run] = await user.reach(1)

    both = await user.why(user.name)
    answer = both["trigger"]
    assert [one["id"] for one in answer["failed_runs"]] == [run["id"]]
    assert [drop["reason"] for drop in answer["drops"]] == ["duplicate"]
    assert answer["latest_event"]["verdicts"] == both["event"]["verdicts"]
    assert "names more than one thing: trigger, event" in (await user.command("why", user.name))[1]
    assert (await user.why(user.name, kind="trigger"))["event"] is None
    ended = (await user.why(run["id"]))["run"]
    assert "out of stock" in ended["summary"]
    assert "'t1'" in ended["cause"]

    code, out, err = await user.command("why", "no-such-thing", "--json")
    assert (code, json.loads(out)["ok"]) == (1, False)
    assert "No trigger, run or retained event" in err


async def test_an_event_is_pending_in_an_outage_and_its_late_run_is_found(user):
    await user.define(dedupe=False)
    await user.settle()
    evaluator = user.cluster.only("trigger-evaluator")
    await asyncio.to_thread(kill, evaluator, signal.SIGTERM)
    await user.emit(user.name, id="in-the-inbox")
    await user.publish({}, id="in-the-stream")
    assert await outcomes(user, "in-the-inbox") == await outcomes(user, "in-the-stream") == {user.name: "pending"}
    assert "No trigger-evaluator is running, so nothing fires." in (await user.why(user.name))["trigger"]["notes"]

    # As if the outage had lasted an hour: the run is made an hour after its event came.
    await user.cluster.sql("update hairspring.inbox set accepted_at = accepted_at - interval '1 hour'")
    await user.cluster.sql("update hairspring.evaluator set watermark = watermark - interval '2 hours'")
    await user.cluster.revive(evaluator)
    await user.settle()
    assert await outcomes(user, "in-the-inbox") == await outcomes(user, "in-the-stream") == {user.name: "fired"}
    assert await user.cluster.sql("select from hairspring.late_commits where arrived_through - arrived_after > 3000")


async def test_a_firing_by_hand_is_not_put_down_to_the_schedule(user):
    await user.define(schedule={"daily": {"at": "03:00"}})
    assert (await user.why(await user.fire(user.name)))["run"]["cause"] == "a firing by hand"


async def test_an_id_on_two_topics_is_explained_where_it_fired_and_the_other_is_named(user):
    await user.define()
    for topic in (user.name, "unheard.of"):
        await user.emit(topic, id="one-1001")
    await user.settle()
    for options in ({}, {"trigger": user.name}):
        answer = await user.why("one-1001", **options)
        assert (answer["event"]["outcomes"], answer["other_topics"]) == ({"fired": 1}, ["unheard.of"])
    assert "add: --topic unheard.of" in (await user.command("why", "one-1001"))[1]
