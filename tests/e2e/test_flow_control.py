"""What holds a pending run back, and what the run says meanwhile."""

import json
import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from support.cluster import kill
from support.flow import KEY, incidents, instant, says, states_become
from support.waiting import until
from support.windows import busiest, seconds

SLEEP = [{"id": "sleep", "wait": {"for": "1h"}}]


def hang(target):
    """Steps that last until the target is released."""
    return [{"id": "call", "http": {"url": f"{target.url}/hang", "json": "{{ event.data }}"}, "timeout": "2m"}]


async def send(user, keys, topic=None):
    for key in keys:
        await user.publish({"k": key}, topic=topic)


def in_sequence(runs):
    return all(seconds(one["finished_at"]) <= seconds(after["started_at"]) for one, after in pairwise(runs))


@pytest.fixture
async def settings(user):
    """Applies shared settings, and takes them away afterwards together with the runs that would count against them."""
    await user.cluster.sql(
        """select fn.end_runs(array(
               select (id, fence, 'stopped', null, null, '')::fn.move from hairspring.live_runs))"""
    )
    yield lambda **settings: user.apply({"settings": settings})
    await user.apply({"settings": {}})


async def test_a_cap_of_one_is_strict_sequence(user, target):
    await user.define([*hang(target), {"id": "nap", "wait": {"for": "5ms"}}], concurrency={"total": 1})
    await send(user, range(8))
    runs = await states_become(user, "running" + " pending" * 7)
    await says(user, runs[-1], "its concurrency limit is reached")
    target.release.set()
    assert in_sequence(await user.reach(8))
    assert [json.loads(call.body)["k"] for call in target.calls] == list(range(8))


async def test_keys_go_in_parallel_and_each_in_sequence_within_the_total(user, target):
    await user.define(hang(target), key=KEY, concurrency={"total": 2, "per_key": 1})
    await send(user, "aabcb")
    runs = await states_become(user, "running pending running pending pending")
    await says(user, runs[1], "an earlier run with its key")
    await says(user, runs[3], "its concurrency limit is reached")
    target.release.set()
    runs = await user.reach(5)
    assert all(in_sequence([run for run in runs if run["key"] == key]) for key in "ab")


async def test_a_run_is_not_overtaken_while_its_key_has_yet_to_hear_of_its_room(user):
    await user.define(SLEEP, key=KEY, concurrency={"total": 1, "per_key": 1})
    await send(user, "aab")
    first, _, last = await states_become(user, "running pending pending")
    await says(user, last, "its concurrency limit is reached")
    await says(user, first, "until")
    await user.cluster.sql(  # the first run ends behind more news of keys than one admission takes in
        f"""do $$ begin
            insert into hairspring.key_wakeups (trigger_ids, key_hashes) select '{{}}', '{{}}' from generate_series(1, 20);
            perform fn.end_runs(array(
                select (id, fence, 'stopped', null, null, '')::fn.move from hairspring.live_runs where id = {first["id"]}));
            end $$"""
    )
    await states_become(user, "stopped running pending")


@pytest.mark.parametrize("cap", ["total", "per_key"])
async def test_a_group_shares_its_cap_in_order_of_arrival(user, target, cap):
    names = [f"{user.name}{number}" for number in range(2)]
    for name in names:
        await user.define(hang(target), name=name, key=KEY, concurrency={cap: 1, "group": user.name})
    for number, member in enumerate([0, 1, 1, 0, 0, 1, 0, 1]):
        await user.publish({"k": "a", "n": number}, topic=names[member])
    await states_become(user, "running pending pending pending", names[0])
    await states_become(user, "pending pending pending pending", names[1])
    target.release.set()
    runs = [run for name in names for run in await user.reach(4, trigger=name)]
    assert in_sequence(sorted(runs, key=lambda run: int(run["id"])))
    assert [json.loads(call.body)["n"] for call in target.calls] == list(range(8))


@pytest.mark.parametrize("cap", ["total", "per_key"])
@pytest.mark.parametrize(
    ("overflow", "meanwhile", "finally_", "reason"),
    [
        ("skip", "running skipped skipped", "succeeded skipped skipped", "its concurrency limit was reached"),
        ("keep_latest", "running skipped pending", "succeeded skipped succeeded", "a newer run took its place"),
        ("replace", "running skipped pending", "stopped skipped succeeded", "a newer run took its place"),
    ],
    ids=["skip", "keep_latest", "replace"],
)
async def test_overflow(user, target, cap, overflow, meanwhile, finally_, reason):
    await user.define(hang(target), key=KEY, concurrency={cap: 1, "overflow": overflow})
    await send(user, "a")
    await until(lambda: target.calls)
    await send(user, "aa")
    await states_become(user, meanwhile)
    target.release.set()
    assert (await states_become(user, finally_))[1]["reason"] == reason


@pytest.mark.parametrize("cap", ["total", "per_key"])
async def test_replace_stops_only_the_oldest_of_several(user, cap):
    await user.define(SLEEP, key=KEY, concurrency={cap: 2, "overflow": "replace"})
    await send(user, "aa")
    await states_become(user, "running running")
    await send(user, "a")
    assert (await states_become(user, "stopped running running"))[0]["reason"] == "a newer run replaced it"


@pytest.mark.parametrize(
    ("overflow", "third"), [("replace", "pending"), ("keep_latest", "pending"), ("skip", "skipped")]
)
async def test_with_a_cap_per_key_no_run_displaces_another_keys(user, overflow, third):
    await user.define(SLEEP, key=KEY, concurrency={"total": 2, "per_key": 1, "overflow": overflow})
    await send(user, "abcd")
    await user.settle()
    await states_become(user, f"running running {third} {third}")


@pytest.mark.parametrize(
    "limit",
    [
        {"concurrency": {"total": 1, "overflow": "skip"}},
        {"concurrency": {"per_key": 1, "overflow": "skip"}},
        {"concurrency": {"per_key": 1, "overflow": "replace"}},
        {"rate_limit": {"per_key": {"per_hour": 1}, "overflow": "skip"}},
    ],
    ids=["total", "per_key", "replace", "rate"],
)
async def test_overflow_waits_while_the_trigger_is_paused(user, limit):
    await user.define(SLEEP, key=KEY, **limit)
    await send(user, "a")
    await states_become(user, "running")
    await user.pause(user.name)
    await send(user, "aa")
    await user.settle()
    await user.wait(await user.fire("barrier"), timeout=30)  # admission has looked since
    assert [run["state"] for run in await user.all_runs()] == ["running", "pending", "pending"]
    await user.resume(user.name)
    await states_become(user, "stopped skipped running" if "replace" in str(limit) else "running skipped skipped")


async def test_a_changed_cap_per_key_binds_the_runs_that_already_wait(user):
    await user.define(SLEEP, key=KEY)
    await user.pause(user.name)
    await send(user, "aaaab")
    await user.reach(5, ["pending"])
    await user.define(SLEEP, key=KEY, concurrency={"per_key": 1})
    await user.resume(user.name)
    await states_become(user, "running pending pending pending running")
    await user.define(SLEEP, key=KEY, concurrency={"per_key": 2})
    await states_become(user, "running running pending pending running")
    await user.define(SLEEP, key=KEY)
    await states_become(user, "running " * 5)


async def test_a_new_cap_per_key_binds_events_that_were_not_yet_evaluated(user):
    await user.define(SLEEP, key=KEY)
    evaluator = user.cluster.only("trigger-evaluator")
    kill(evaluator, evaluator.stop_signal)
    await send(user, "aab")
    await user.define(SLEEP, key=KEY, concurrency={"per_key": 1})
    await user.cluster.revive(evaluator)
    await states_become(user, "running pending running")


async def test_a_new_cap_per_key_binds_a_long_backlog(user):
    await user.define(SLEEP, key=KEY)
    await user.pause(user.name)
    await send(user, "ab" * 1100)
    await user.settle()
    await user.define(SLEEP, key=KEY, concurrency={"per_key": 1})
    await user.resume(user.name)
    await send(user, "c")

    async def started():
        return [run["key"] for run in await user.all_runs(state="running")]

    async def last_has_started():
        return "c" in await started()

    await until(last_has_started)
    assert await started() == ["a", "b", "c"]


async def test_rates_per_key_are_counted_apart_and_keep_each_keys_order(user):
    await user.define(key=KEY, rate_limit={"per_key": {"per_second": 2, "per_hour": 3}})
    await send(user, "aaaaab")
    runs = await states_become(user, "succeeded succeeded succeeded pending pending succeeded")
    assert busiest(runs[:5], 1) <= 2
    await says(user, runs[4], "its key's rate limit is reached until")
    await user.define(key=KEY, rate_limit={"per_key": {"per_hour": 4}})
    await states_become(user, "succeeded succeeded succeeded succeeded pending succeeded")


@pytest.mark.parametrize(
    ("rates", "other_key"),
    [({"per_hour": 2}, "skipped"), ({"per_key": {"per_hour": 2}}, "succeeded")],
    ids=["all", "key"],
)
async def test_a_rate_limit_can_skip(user, rates, other_key):
    await user.define(key=KEY, rate_limit={**rates, "overflow": "skip"})
    await send(user, "aaa")
    await states_become(user, "succeeded succeeded skipped")
    await send(user, "ab")
    runs = await states_become(user, f"succeeded succeeded skipped skipped {other_key}")
    assert "rate limit" in runs[3]["reason"]


async def test_an_expired_run_frees_its_key(user, target):
    await user.define(hang(target), key=KEY, concurrency={"per_key": 1})
    await send(user, "a")
    await user.define(hang(target), key=KEY, concurrency={"per_key": 1}, ttl="100ms")
    await send(user, "a")
    await user.define(hang(target), key=KEY, concurrency={"per_key": 1})
    await send(user, "a")
    await states_become(user, "running expired pending")
    target.release.set()
    await states_become(user, "succeeded expired succeeded")


async def block_the_shared_cap(user, target, settings):
    await settings(concurrency=1)
    await user.define(hang(target), name="blocker")
    await user.fire("blocker")
    await until(lambda: target.calls)


async def starting_order(user, counts):
    runs = [run for name, count in counts.items() for run in await user.reach(count, trigger=name)]
    runs.sort(key=lambda run: seconds(run["started_at"]))
    assert in_sequence(runs)
    return [run["trigger"] for run in runs]


async def test_the_shared_cap_goes_by_priority_and_starves_no_equal(user, target, settings):
    await block_the_shared_cap(user, target, settings)
    counts = {"low": 2, "flood": 8, "trickle": 2, "urgent": 2}
    for name, count in counts.items():
        await user.define(name=name, priority=name if name in ("low", "urgent") else "normal")
        await send(user, range(count), name)
    await says(user, (await user.reach(2, ["pending"], "urgent"))[0], "the shared concurrency limit is reached")
    target.release.set()
    order = await starting_order(user, counts)
    assert (order[:2], order[2:6].count("trickle"), order[-2:]) == (["urgent"] * 2, 2, ["low"] * 2)


async def test_urgent_at_and_max_queue_time_put_a_low_run_first(user, target, settings):
    await block_the_shared_cap(user, target, settings)
    await user.define(name="ordinary")
    await user.define(name="dated", priority="low", urgent_at=instant(time.time() + 0.3))
    await user.define(name="impatient", priority="low", max_queue_time="300ms")
    for name in ("ordinary", "dated", "impatient"):
        await user.fire(name)
    assert await until(lambda: incidents(user, "impatient")) == ["queue_time_exceeded"]
    target.release.set()
    assert (await starting_order(user, {"ordinary": 1, "dated": 1, "impatient": 1}))[-1] == "ordinary"
    assert await incidents(user, "dated") == []


async def test_waiting_for_a_key_past_max_queue_time_raises_an_incident(user):
    await user.define(SLEEP, key=KEY, concurrency={"per_key": 1}, max_queue_time="1ms")
    await send(user, "aaa")
    await states_become(user, "running pending pending")
    assert await until(lambda: incidents(user)) == ["queue_time_exceeded"]


async def test_the_shared_rate_limit_is_given_as_the_reason(user, settings):
    await user.define()
    await settings(rate_limit={"per_hour": 1})
    await send(user, "ab")
    await says(user, (await states_become(user, "succeeded pending"))[1], "the shared rate limit is reached until")


def window(start, duration):
    return [{"schedule": {"every": "1d", "start_at": instant(start)}, "duration": duration}]


async def test_nothing_starts_in_the_buffer_before_maintenance(user, settings):
    await settings(maintenance=window(int(time.time()) + 240, "1h"))
    await user.define()
    await user.define(name="bold", maintenance_buffer="1m")
    await says(user, {"id": await user.fire(user.name)}, "a maintenance window")
    assert (await user.wait(await user.fire("bold"), timeout=30))["state"] == "succeeded"
    await settings()
    await states_become(user, "succeeded")


async def test_a_started_run_takes_no_step_until_maintenance_is_over(user, target, settings):
    await user.define([*hang(target), {"id": "after", "http": {"url": target.url}}])
    run = {"id": await user.fire(user.name)}
    await until(lambda: target.calls)
    start = int(time.time()) - 10
    await settings(maintenance=window(start, "1h"))
    await says(user, {"id": await user.fire(user.name)}, "a maintenance window")
    target.release.set()
    await says(user, run, "a maintenance window")
    length = int(time.time()) + 2 - start
    await settings(maintenance=window(start, f"{length}s"))
    await states_become(user, "succeeded succeeded")
    assert min(call.at for call in target.calls[1:]) >= start + length


async def test_an_event_waits_for_a_working_day_which_is_no_want_of_capacity(user):
    today = datetime.now(UTC).date()
    await user.apply({"calendars": {"closed": {"dates": [str(today + timedelta(days)) for days in (0, 1)]}}})
    await user.define(calendar="closed")
    await send(user, "a")
    [run] = await states_become(user, "pending")
    await says(user, run, f"no working day until {today + timedelta(2)}T00:00:00")
    await user.define(calendar="closed", max_queue_time="1ms")
    await user.define(SLEEP, name="crowded", concurrency={"total": 1}, max_queue_time="1ms")
    await send(user, "ab", "crowded")
    assert await until(lambda: incidents(user, "crowded")) == ["queue_time_exceeded"]
    assert await incidents(user) == []
    await user.apply({"calendars": {"closed": {"dates": ["2020-01-01"]}}})
    await states_become(user, "succeeded")


async def test_failures_in_a_row_pause_the_trigger_until_it_is_resumed(user):
    steps = [{"id": "check", "if": "{{ event.data.k == 'x' }}", "fail": "no"}]
    await user.define(steps, pause_after_failures=2, concurrency={"total": 1})
    await send(user, "x.xxx.")
    runs = await states_become(user, "failed succeeded failed failed pending pending")
    await says(user, runs[-1], "paused, after too many failed runs in a row")
    assert (await user.trigger(user.name))["state"] == "paused"
    assert await incidents(user) == ["trigger_paused"]
    await user.resume(user.name)
    await states_become(user, "failed succeeded failed failed failed succeeded")
    assert (await user.trigger(user.name))["state"] == "enabled"


async def test_disable_at_ends_listening_and_enabling_overrides_it(user):
    await user.define(disable_at=instant(time.time() + 3600))
    await user.emit(user.name, id="before")
    await user.define(disable_at=instant(time.time() + 0.2))

    async def disabled():
        return (await user.trigger(user.name))["state"] == "disabled"

    await until(disabled)
    await user.emit(user.name, id="after")
    await user.enable(user.name)
    await user.emit(user.name, id="enabled")
    await user.settle()
    assert [run["event_id"] for run in await user.all_runs()] == ["before", "enabled"]


async def test_a_paused_trigger_works_off_its_events_in_order(user, target):
    target.release.set()
    await user.define(hang(target), key="{{ event.data.k % 2 }}", concurrency={"per_key": 1})
    await user.pause(user.name)
    await send(user, range(12))
    assert {run["reason"] for run in await user.reach(12, ["pending"])} == {"its trigger is paused"}
    await user.resume(user.name)
    await user.reach(12)
    seen = [json.loads(call.body)["k"] for call in target.calls]
    assert sorted(seen, key=lambda number: number % 2) == [*range(0, 12, 2), *range(1, 12, 2)]
