"""The stateful gates, on the real clock. tests/integration/test_gate_model.py covers their mixes and their edges in time."""

import asyncpg
import pytest

from hairspring_core.values.limits import MIB
from support.flow import KEY, drops, event_ids, says, states_become, whole_runs
from support.waiting import until
from support.windows import seconds

VERSION = "{{ event.data.v }}"
LIST_IDS = [{"id": "ids", "set": "{{ events | map(attribute='id') }}"}]


async def send(user, *events, topic=None):
    """Ids count from 0."""
    for number, data in enumerate(events):
        await user.emit(topic or user.name, data, id=str(number))
    await user.settle()


async def fired(user):
    return [event_ids(run) for run in await whole_runs(user)]


def cancel_on(user, **options):
    return {"topic": f"{user.name}.stop", "key": KEY, **options}


async def test_an_older_version_is_stale_even_if_the_newer_did_not_match(user):
    await user.define(key=KEY, version=VERSION, when={"open": True})
    await send(
        user,
        {"k": 1, "v": "2027-03-01T10:00:00Z", "open": False},
        {"k": 1, "v": "2027-03-01T10:30:00+01:00", "open": True},
        {"k": 2, "v": "2027-03-01T09:00:00Z", "open": True},
        {"k": 1, "v": "2027-03-01T11:00:00+01:00", "open": True},
    )
    assert (await fired(user), await drops(user)) == ([["2"], ["3"]], [("1", "stale")])


@pytest.mark.parametrize("newest", [2**53 + 1, 2**64 + 1, "1" + "0" * 40 + "1"], ids=range(3))
async def test_large_versions_are_remembered_exactly(user, newest):
    await user.define(version=VERSION)
    await user.emit(user.name, {"v": newest}, id="new")
    await user.settle()
    await user.emit(user.name, {"v": str(int(newest) - 1)}, id="old")
    await user.settle()
    assert await drops(user) == [("old", "stale")]


async def test_a_bad_key_or_version_fails_alone_and_holds_its_event(user):
    await user.define(key=KEY, version=VERSION, concurrency={"per_key": 1})
    bad = [{"v": 9}, {"k": None, "v": 9}, {"k": [1], "v": 9}, {"k": "x" * 2000, "v": 9}, {"k": "\0", "v": 9}]
    bad += [{"k": 1}, {"k": 1, "v": "soon"}, {"k": 1, "v": True}, {"k": 1, "v": "9" * 400 + ".5"}, "text"]
    await send(user, {"k": 1, "v": 1}, *bad, {"k": 1, "v": 2})
    await states_become(user, f"succeeded {'failed ' * len(bad)} succeeded")
    failed = (await whole_runs(user))[1:-1]
    assert [run["event"]["data"] for run in failed] == bad
    assert [run["reason"].split()[0] for run in failed] == ["key"] * 5 + ["version"] * 4 + ["key"]


async def test_an_event_whose_when_fails_still_counts_as_the_newest_version(user):
    await user.define(version=VERSION, when={"if": "{{ event.data.n > 0 }}"})
    await send(user, {"v": 5}, {"v": 4, "n": 1})
    await states_become(user, "failed")
    assert await drops(user) == [("1", "stale")]


@pytest.mark.parametrize(("on_change", "expected"), [(True, [["0"], ["3"]]), ({"first_sight": "record"}, [["3"]])])
async def test_on_change_fires_as_when_becomes_true_and_survives_an_apply(user, on_change, expected):
    await user.define(when={"hot": True}, on_change=on_change)
    await send(user, {"hot": True}, {"hot": True}, {"hot": False}, {"hot": True})
    await user.define(when={"hot": True}, on_change=on_change, description="changed")
    await user.emit(user.name, {"hot": True}, id="later")
    await user.settle()
    assert await fired(user) == expected
    assert (await drops(user))[-2:] == [("1", "unchanged"), ("later", "unchanged")]


async def test_a_business_identity_is_used_up_only_by_an_event_that_gets_that_far(user):
    await user.define(when={"paid": True}, dedupe={"by": KEY})
    await send(user, {"k": 7, "paid": False}, {"k": 7, "paid": True}, {"k": "7", "paid": True})
    assert (await fired(user), await drops(user)) == ([["1"]], [("2", "duplicate")])


@pytest.mark.parametrize(
    "window",
    [{"debounce": {"quiet": "300ms"}}, {"silence": "300ms"}, {"batch": {"size": 9, "wait": "300ms"}}],
    ids=["debounce", "silence", "batch"],
)
async def test_a_timer_fires_with_no_further_event_and_delay_counts_from_it(user, window):
    await user.define(LIST_IDS, key=KEY, delay="200ms", **window)
    for count in (1, 2):  # the next event opens it again
        await user.emit(user.name, {"k": "a"}, id=str(count))
        run = await user.run((await user.reach(count))[-1]["id"])
        assert (run["key"], run["steps"][0]["output"]) == ("a", [str(count)])
        assert seconds(run["started_at"]) - seconds(run["event"]["time"]) >= 0.4999


async def test_420_events_at_size_100_make_full_batches_in_order(user):
    await user.define(LIST_IDS, batch={"size": 100})
    for number in range(420):
        await user.publish({}, str(number))
    runs = await user.reach(4)
    assert [run["steps"][0]["output"] for run in runs] == [
        [str(n) for n in range(m, m + 100)] for m in range(0, 400, 100)
    ]


@pytest.mark.parametrize(
    ("window", "expected"),
    [({"batch": {"size": 3}}, ["0", "1"]), ({"threshold": {"count": 3, "within": "1h"}}, ["1", "2"])],
    ids=["batch", "threshold"],
)
async def test_a_firings_events_are_kept_within_8_mib(user, window, expected):
    await user.define(LIST_IDS, **window)
    await send(user, *["." * 3 * MIB] * 3)
    [run] = await user.reach(1)
    assert (await user.run(run["id"]))["steps"][0]["output"] == expected


async def test_a_join_takes_its_topics_in_any_order_and_an_event_once(user):
    topics = [f"{user.name}.paid.*", f"{user.name}.paid.card", f"{user.name}.packed"]
    await user.define(event={"topic": topics}, key=KEY, join={"within": "1h"})
    for number, (key, topic) in enumerate([("a", "packed"), ("b", "paid.card"), ("a", "paid.card"), ("b", "packed")]):
        await user.emit(f"{user.name}.{topic}", {"k": key}, id=str(number))
    await user.settle()
    assert (await fired(user), await drops(user)) == ([["0", "2"], ["1", "3"]], [])


async def test_events_held_in_a_window_are_not_lost_when_the_window_changes(user):
    await user.define(batch={"size": 9})
    await send(user, {}, {})
    await user.define(threshold={"count": 1, "within": "1h"})
    await user.emit(user.name, id="next")
    await user.settle()
    assert await fired(user) == [["0", "1"], ["next"]]


async def test_cancel_on_stops_its_keys_runs_wherever_they_are(user, target):
    steps = [
        {"id": "call", "http": {"url": f"{target.url}/hang"}},
        {"id": "more", "http": {"url": f"{target.url}/more"}},
    ]
    await user.define(steps, key=KEY, concurrency={"per_key": 1}, cancel_on=cancel_on(user, when={"sure": True}))
    await send(user, {"k": "a"}, {"k": "a"}, {"k": "b"})
    await until(lambda: len(target.calls) == 2)
    await send(user, {"k": "b", "sure": False}, {"sure": True}, {"k": "a", "sure": True}, topic=f"{user.name}.stop")
    await states_become(user, "running stopped running")
    target.release.set()
    runs = await states_become(user, "stopped stopped succeeded")
    assert "cancelled it" in runs[0]["reason"]
    assert [call.path for call in target.calls] == ["/hang", "/hang", "/more"]
    assert await drops(user) == [("1", "cancel_failed")]


async def test_a_cancellation_reaches_a_sleeping_run_of_a_disabled_trigger(user):
    await user.define([{"id": "sleep", "wait": {"for": "1h"}}], key=KEY, cancel_on=cancel_on(user))
    await says(user, {"id": await user.fire(user.name, key="7")}, "step 'sleep'")
    await user.disable(user.name)
    await user.emit(f"{user.name}.stop", {"k": 7})
    await states_become(user, "stopped")


@pytest.mark.parametrize(("options", "state"), [({"lookback": "1h"}, "stopped"), ({}, "succeeded")])
async def test_an_earlier_cancellation_counts_only_with_a_lookback(user, options, state):
    await user.define(key=KEY, cancel_on=cancel_on(user, **options))
    await user.emit(f"{user.name}.stop", {"k": "a"})
    await send(user, {"k": "a"}, {"k": "b"})
    await states_become(user, f"{state} succeeded")


async def test_a_run_does_not_start_while_its_stop_is_yet_to_be_settled(user):
    await user.define(key=KEY, cancel_on=cancel_on(user))
    await user.pause(user.name)
    run_id = await user.fire(user.name, key="a")
    connection = await asyncpg.connect(user.cluster.database_url)
    async with connection.transaction():  # as a clock that is waking the run would, this keeps admission from ending it
        await connection.execute("select from hairspring.live_runs where id = $1 for key share", int(run_id))
        await send(user, {"k": "a"}, topic=f"{user.name}.stop")
        await user.resume(user.name)
        await user.wait(await user.fire(user.name, key="b"), timeout=30)
    await connection.close()
    assert (await states_become(user, "stopped succeeded"))[0]["started_at"] is None
