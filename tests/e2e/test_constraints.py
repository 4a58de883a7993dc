"""Signals and counts, and all that can happen to a run that waits for them."""

import asyncio
import json
import re
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import asyncpg
import pytest
from aiohttp import web

from hairspring.client import HairspringError
from support.cluster import Cluster
from support.constraints import (
    BOOKS,
    GO,
    count,
    ends,
    guids,
    hold,
    kept,
    open_books,
    prepare,
    rows,
    says,
    stage,
    states,
)
from support.user import NOTE
from support.waiting import until

TAG = "{{ event.data.tag }}"


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    cluster = open_books(Cluster(postgres, tmp_path_factory.mktemp("cluster")))

    async def start():
        await cluster.start()
        await cluster.add("constraint-listener")

    try:
        asyncio.run(start())
        yield cluster
        known = asyncio.run(cluster.sql("select guid::text from hairspring.signals"))
        assert not [guid for (guid,) in known if guid in cluster.logs()]
    finally:
        cluster.close()


@pytest.fixture(autouse=True)
async def books(user):
    await prepare(user)


async def test_each_route_releases_one_run_and_the_oldest(user):
    [guid] = await hold(user, GO)
    ids = [await user.fire(user.name) for _ in range(5)]
    assert await says(user, ids[-1], "'go'") == "waiting for the signal 'go'"
    receipt = {"trigger": user.name, "constraint": "go"}

    assert await user.request("POST", f"/v1/constraints/{guid}", token=False) == (202, receipt)
    assert await ends(user, ids[0]) == "succeeded"
    assert json.loads((await user.nats.request(f"signals.{guid}", b"", timeout=20)).data) == receipt
    assert await ends(user, ids[1]) == "succeeded"
    await user.nats.publish(f"signals.{guid.upper()}", b"anything")
    assert await ends(user, ids[2]) == "succeeded"
    await user.cluster.sql("select hairspring.satisfy($1)", guid)
    assert await ends(user, ids[3]) == "succeeded"
    assert (await kept(user), await states(user, ids[4:])) == ([0], ["pending"])


async def test_an_unknown_guid_is_refused_by_each_route(user):
    for guid in (str(uuid4()), "nonsense", "%00", "%ff", "x" * 3000):
        assert (await user.request("POST", f"/v1/constraints/{guid}", token=False))[0] == 404
    assert json.loads((await user.nats.request("signals.nonsense", b"", timeout=20)).data)["status"] == 404
    for guid in (str(uuid4()), "nonsense", None):
        with pytest.raises(asyncpg.NoDataFoundError, match="no external constraint has this GUID"):
            await user.cluster.sql("select hairspring.satisfy($1)", guid)


async def test_a_role_needs_one_grant_and_its_signal_counts_when_it_commits(user):
    [guid] = await hold(user, GO)
    first, second = await user.fire(user.name), await user.fire(user.name)
    loader, role = await asyncpg.connect(user.cluster.database_url), f"loader_{uuid4().hex}"
    try:
        await loader.execute(f"create role {role}; set role {role}")
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            await loader.execute("select hairspring.satisfy($1)", guid)
        await user.cluster.sql(f"grant execute on function hairspring.satisfy to {role}")
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            await loader.execute("select guid from hairspring.signals")
        await loader.execute(f"begin; select hairspring.satisfy('{guid}'); rollback")
        await loader.execute(f"begin; select hairspring.satisfy('{guid}')")
        await user.signal(guid)  # the open transaction holds up no other sender
        assert await ends(user, first) == "succeeded"
        assert (await kept(user), await states(user, [second])) == ([0], ["pending"])
        await loader.execute("commit")
        assert await ends(user, second) == "succeeded"
    finally:
        await loader.close()


async def test_early_signals_do_not_pile_up_and_a_test_run_spends_none(user):
    [guid] = await hold(user, GO)
    await asyncio.gather(*(user.signal(guid) for _ in range(20)))
    assert await ends(user, await user.fire(user.name, mode="test")) == "succeeded"
    assert await kept(user) == [1]
    first, second = await user.fire(user.name), await user.fire(user.name)
    assert await ends(user, first) == "succeeded"
    await says(user, second, "the signal 'go'")


async def test_an_early_signal_lapses(user):
    [guid] = await hold(user, {"external": {"name": "go", "valid_for": "50ms"}})
    await user.signal(guid)

    async def lapsed():
        return await kept(user) == [0]

    await until(lapsed)
    run = await user.fire(user.name)
    await says(user, run, "the signal 'go'")
    await user.signal(guid)
    assert await ends(user, run) == "succeeded"


async def test_parallel_signals_release_a_run_each_and_those_with_one_id_count_once(user):
    [guid] = await hold(user, GO)
    ids = [await user.fire(user.name) for _ in range(12)]
    await asyncio.gather(
        *(user.signal(guid) for _ in range(4)),
        *(user.nats.request(f"signals.{guid}", b"", timeout=20) for _ in range(4)),
        *(user.signal(guid, id="load-7") for _ in range(3)),
        user.nats.request(f"signals.{guid}", b"", timeout=20, headers={"Nats-Msg-Id": "load-7"}),
        user.cluster.sql("select hairspring.satisfy($1, 'load-7')", guid),
    )
    await user.reach(9)
    assert await kept(user) == [0]
    assert await states(user, ids) == ["succeeded"] * 9 + ["pending"] * 3


async def test_a_signal_is_spent_only_when_all_hold(user):
    go, other = await hold(user, GO, {"external": {"name": "other"}}, rows(user.name, value=3, name="staged"))
    first, second = await user.fire(user.name), await user.fire(user.name)
    await stage(user, user.name, 2)
    for _ in range(5):
        await user.signal(go)
    assert await kept(user) == [2, 0]
    reason = await says(user, first, "was last 2")
    assert reason == "waiting for the signal 'other'; and for the count 'staged' (at least 3), which was last 2"
    await user.signal(other)
    await stage(user, user.name)
    assert await ends(user, first) == "succeeded"
    assert (await kept(user), await states(user, [second])) == ([1, 0], ["pending"])


async def test_a_count_that_held_before_is_taken_again_when_the_rest_come_to_hold(user):
    early, late = f"{user.name} early", f"{user.name} late"
    await stage(user, early)
    [guid] = await hold(user, rows(early, every="1h", name="early"), rows(late, name="late"), GO)
    run = await user.fire(user.name)
    await user.signal(guid)

    async def only_the_late_one_is_short():
        return (await user.run(run))["reason"] == "waiting for the count 'late' (at least 1), which was last 0"

    await until(only_the_late_one_is_short)
    await user.cluster.sql("update staged set tag = $2 where tag = $1", early, late)
    await says(user, run, "'early' (at least 1), which was last 0")
    await stage(user, early)
    await user.signal(guid)  # which has the counts taken at once
    assert await ends(user, run) == "succeeded"
    assert await kept(user) == [0]


async def test_a_signal_passes_over_a_run_whose_count_does_not_hold(user):
    [guid] = await hold(user, GO, rows(TAG, every="1h"))
    ids = [await user.fire(user.name, data={"tag": f"{user.name} {tag}"}) for tag in "abc"]
    await says(user, ids[2], "was last 0")
    await stage(user, f"{user.name} b")
    await stage(user, f"{user.name} c")
    await user.signal(guid)
    assert await ends(user, ids[1]) == "succeeded"
    assert await states(user, ids) == ["pending", "succeeded", "pending"]


async def test_stop_checking_expires_a_run_and_a_late_signal_serves_its_retry(user):
    [guid] = await hold(user, GO | {"stop_checking": "300ms"}, rows(user.name, op="eq", value=0))
    run = await user.wait(await user.fire(user.name), timeout=30)
    assert (run["state"], run["started_at"]) == ("expired", None)
    assert run["reason"].startswith("stop_checking ran out for the signal 'go'")
    await hold(user, GO | {"stop_checking": "1h"})
    await user.control_run("retry", run["id"])
    reason = await says(user, run["id"], "the signal 'go'; checking stops at ")
    answer = (await user.why(run["id"]))["run"]
    assert answer["until"] is None and reason.endswith(answer["expires_at"])
    await user.control_run("stop", run["id"])
    assert await ends(user, run["id"]) == "stopped"
    await user.signal(guid)
    assert await kept(user) == [1]
    await user.control_run("retry", run["id"])
    assert await ends(user, run["id"]) == "succeeded"


@pytest.mark.parametrize(
    ("others", "rest"), [([], ""), (["more"], ", while it waited for the signal 'go'; and for the signal 'more'")]
)
async def test_an_expired_run_says_what_it_was_short_of(user, others, rest):
    await hold(user, GO | {"stop_checking": "300ms"}, *({"external": {"name": name}} for name in others))
    run = await user.wait(await user.fire(user.name), timeout=30)
    assert run["reason"] == f"stop_checking ran out for the signal 'go'{rest}"


async def test_a_paused_run_expires_by_stop_checking_as_it_stands(user):
    await hold(user, GO | {"stop_checking": "1h"})
    waiting = await user.fire(user.name)
    await says(user, waiting, "'go'")
    await hold(user, GO | {"stop_checking": "1h"}, delay="10m")
    delayed = await user.fire(user.name)
    await user.control_runs("pause", trigger=user.name)

    async def knows_its_end():
        return (await user.why(delayed, kind="run"))["run"]["expires_at"]

    await until(knows_its_end, patience=10)
    await hold(user, GO | {"stop_checking": "300ms"})
    for run in await user.reach(2, ["expired"]):
        assert run["reason"].startswith("stop_checking ran out for the signal 'go'")


async def test_a_retried_run_that_had_started_needs_no_second_signal(user):
    [guid] = await hold(user, GO, workflow={"steps": [{"id": "a", "fail": "no"}]})
    await user.signal(guid)
    run = await user.fire(user.name)
    assert await ends(user, run) == "failed"
    await user.control_run("retry", run)
    assert len((await user.wait(run, timeout=30))["steps"][0]["attempts"]) == 2


async def test_runs_that_end_or_are_paused_leave_the_signal_to_the_next(user):
    cancel = {"topic": f"{user.name}-cancelled", "key": "{{ event.data.key }}"}
    [guid] = await hold(user, GO, key="{{ event.data.key }}", cancel_on=cancel)
    ids = [await user.fire(user.name, key=key) for key in "abcde"]
    await says(user, ids[-1], "'go'")
    await user.control_run("stop", ids[0])
    await user.control_run("kill", ids[1])
    await user.control_run("pause", ids[2])
    await user.emit(cancel["topic"], {"key": "d"})
    await user.reach(3)
    await user.signal(guid)
    assert await ends(user, ids[4]) == "succeeded"
    assert await states(user, ids[:4]) == ["stopped", "stopped", "paused", "stopped"]
    await user.control_run("resume", ids[2])
    await says(user, ids[2], "'go'")
    await user.delete_trigger(user.name)
    assert await ends(user, ids[2]) == "stopped"
    with pytest.raises(HairspringError, match="No external constraint"):
        await user.signal(guid)


async def test_the_delay_comes_before_and_the_limits_after(user):
    [guid] = await hold(user, GO, delay="1h")
    await user.signal(guid)
    await says(user, await user.fire(user.name), "its delay")
    assert await kept(user) == [1]

    await hold(user, GO, delay="50ms")
    await user.pause(user.name)
    await says(user, run := await user.fire(user.name), "its trigger is paused")
    assert await kept(user) == [0]
    await user.resume(user.name)
    assert await ends(user, run) == "succeeded"

    await hold(user, GO, ttl="100ms")
    assert "ttl" in (await user.wait(await user.fire(user.name), timeout=30))["reason"]


@pytest.mark.parametrize("cap", ["per_key", "total"])
@pytest.mark.parametrize("way_out", ["holds", "stop", "pause"])
async def test_a_cap_of_one_keeps_order(user, cap, way_out):
    await hold(user, rows(TAG), key="k", concurrency={cap: 1})
    await stage(user, f"{user.name} b")
    first, second = [await user.fire(user.name, data={"tag": f"{user.name} {tag}"}) for tag in "ab"]
    await says(user, second, "an earlier run")
    await (stage(user, f"{user.name} a") if way_out == "holds" else user.control_run(way_out, first))
    later = await user.wait(second, timeout=30)
    assert later["state"] == "succeeded"
    if way_out == "holds":
        assert (await user.run(first))["finished_at"] <= later["started_at"]


async def test_waiting_runs_follow_an_edit_and_a_guid_lasts_as_long_as_its_name(user):
    [guid] = await hold(user, GO)
    assert await hold(user, GO, name=f"{user.name}-copy") != [guid]
    run = await user.fire(user.name)
    await says(user, run, "'go'")
    assert await hold(user, rows(user.name), {"external": {"name": "go", "valid_for": "2d"}}) == [guid]
    await says(user, run, "was last 0")
    assert await hold(user, {"external": {"name": "renamed"}}) != [guid]
    assert await says(user, run, "'renamed'") == "waiting for the signal 'renamed'"
    await user.define()
    assert await ends(user, run) == "succeeded"
    assert (await user.trigger(user.name))["constraints"] == []


async def test_every_source_waits(user, target):
    target.replies = [web.json_response([1])]
    past = datetime.now(UTC) - timedelta(days=3)
    sources = {
        "event": {"event": {"topic": user.name}},
        "schedule": {"schedule": {"every": "1s", "end_after": 1}},
        "backfill": {"schedule": {"cron": f"0 0 {past.day} {past.month} *"}},
        "queue": {"queue": {"name": user.name}},
        "activity": {"activity": {"trigger": "upstream"}},
        "poll": {"poll": {"http": {"url": target.url}, "every": "1h", "id": "{{ event.data }}"}},
    }
    triggers = {name: {"workflow": "note", "constraints": [GO], **source} for name, source in sources.items()}
    triggers["upstream"] = {"workflow": "note", "manual": {}}
    await user.apply({"workflows": {"note": NOTE}, "queues": {user.name: {}}, "triggers": triggers})
    await user.emit(user.name)
    await user.backfill("backfill", str(past.date()), str(past.date()))
    await user.request("POST", f"/v1/queues/{user.name}/items", json={"data": {}})
    await user.fire("upstream")
    for name in sources:
        [run] = await user.reach(1, ["pending"], name)
        await says(user, run["id"], "the signal 'go'")
        await user.signal(*await guids(user, name))
        assert await ends(user, run["id"]) == "succeeded"


async def test_runs_and_triggers_on_one_query_share_its_check(user):
    query = "select count(*) from staged where tag = $1 and 'shared' is not null"

    async def queries():
        listeners = user.cluster.replicas["constraint-listener"]
        return sum([await user.cluster.metric(child, "hairspring_count_queries_total") for child in listeners])

    await user.control_runs("stop", state="pending")
    for name, value in (("two", 2), ("three", 3)):
        await hold(user, {"count": count(query, "{{ 'x' }}", value=value, every="1h")}, name=name)
        await says(user, await user.fire(name), "was last 0")
    before = await queries()
    for run in [await user.fire(name) for name in ("two", "three") for _ in range(15)]:
        await says(user, run, "was last 0")
    assert await queries() - before <= 4
    assert len(await user.cluster.sql("select from hairspring.checks where spec like '%shared%'")) == 1


async def test_queries_reuse_their_sessions(user):
    await hold(user, {"count": count("select pg_backend_pid()", op="lt", value=0)})
    run, seen = await user.fire(user.name), []

    async def repeated():
        seen.extend(await user.cluster.sql("select number, began_at from hairspring.checks where spec ~ 'backend_pid'"))
        return len({row["number"] for row in seen}) < len({row["began_at"] for row in seen})

    await until(repeated, "a session's second query")
    await user.control_run("stop", run)


async def test_a_query_that_fails_says_why_and_releases_nothing(user):
    faults = {
        "select 1 from missing": 'relation "missing" does not exist',
        "insert into staged values ('written') returning 1": "read-only transaction",
        "select 1 from pg_sleep(60)": "timeout after 1s",
        "select 1 where false": "must give one row, and gave none",
        "select generate_series(1, 1000)": "must give one row, and gave several",
        "select 1 as a, 2 as b": "must give one column",
        "select null::int": "it gave null",
        "select true": "must give a number",
        "select 'NaN'::numeric": "must give a number",
        "select 1e400 + 0.5": "must give a number",
        "select $1::int": "takes 1 params",
    }
    await hold(user, *({"count": count(query, op="ne", value=-1, timeout="1s", every="1s")} for query in faults))
    run = await user.fire(user.name)
    for words in faults.values():
        await says(user, run, words)
    await user.control_run("stop", run)
    assert not await user.cluster.sql("select from staged where tag = 'written'")


async def test_slow_queries_hold_up_no_other(user):
    blocker = await asyncpg.connect(user.cluster.database_url)
    try:
        await blocker.execute("select pg_advisory_lock(7)")
        stuck = [f"select $1::int + {n} from pg_advisory_xact_lock_shared(7)" for n in range(4)]
        await hold(user, *({"count": count(query, TAG, timeout="1h", every="1h")} for query in stuck), name="slow")
        for number in range(1, 121):
            last = await user.fire("slow", data={"tag": number})
        await says(user, last, "has not answered yet")
        await hold(user, {"count": count("select 1.5")})
        for _ in range(4):  # either listener may take one
            assert await ends(user, await user.fire(user.name)) == "succeeded"
    finally:
        await blocker.close()
    assert {run["state"] for run in await user.reach(120, trigger="slow")} == {"succeeded"}


async def test_params_are_data_and_one_that_cannot_be_filled_in_fails_the_run(user):
    await hold(user, rows(TAG))
    await stage(user, tag := "{{ 1 + 1 }}'; --")
    assert await ends(user, await user.fire(user.name, data={"tag": tag, "padding": "x" * 5000})) == "succeeded"
    for data, words in (({}, "tag"), ({"tag": "x" * 70_000}, "limit of 64 KiB")):
        run = await user.wait(await user.fire(user.name, data=data), timeout=30)
        assert run["state"] == "failed"
        assert re.match(f"the params of the count .*: .*{words}", run["reason"])


async def test_a_step_waits_for_a_count_or_its_timeout_or_a_person(user):
    async def output(run):
        found = (await user.wait(run, timeout=30))["steps"][0]["output"]
        return found["count"], found["timed_out"], found["released"]

    step = {"id": "staged", "wait_for": rows(TAG, value=2)}
    await user.define([step | {"timeout": "1h"}])
    ids = [await user.fire(user.name, data={"tag": f"{user.name} {tag}"}) for tag in "aabc"]
    for run in ids:
        await says(user, run, "(at least 2), which was last 0, until ")
    await stage(user, f"{user.name} a", 3)
    await user.control_run("release", ids[2])
    await user.control_run("stop", ids[3])
    assert [await output(run) for run in ids[:3]] == [(3, False, False), (3, False, False), (None, False, True)]
    assert await ends(user, ids[3]) == "stopped"
    assert await output(await user.fire(user.name, data={"tag": "none"}, mode="test")) == (None, False, False)
    await user.define([step | {"timeout": "100ms"}])
    assert await ends(user, await user.fire(user.name, data={"tag": "none"})) == "failed"
    await user.define([step | {"timeout": "100ms"}, {"id": "look", "set": "{{ steps.staged.output.timed_out }}"}])
    assert await output(await user.fire(user.name, data={"tag": "none"})) == (None, True, False)
    assert not await user.cluster.sql("select from hairspring.count_waits")


async def test_connections_are_checked_and_kept(user):
    def document(connection):
        use = {"count": count("select 1") | {"connection": connection}}
        return {
            "workflows": {user.name: {"steps": [{"id": "a", "wait_for": use}]}, "plain": NOTE},
            "triggers": {user.name: {"workflow": "plain", "manual": {}, "constraints": [use]}},
        }

    with pytest.raises(HairspringError) as refusal:
        await user.apply(document("boks"))
    assert ["there is no connection 'boks'" in problem.message for problem in refusal.value.problems] == [True, True]
    for section in ("workflows", "triggers"):
        await user.apply({"connections": {section: BOOKS["connections"]["books"]}}, owner=section)
        await user.apply({"workflows": {"plain": NOTE}} | {section: document(section)[section]})
        assert (await user.apply({}, owner=section, prune=True))["changes"] == []


async def test_the_command_line_shows_how_to_send_a_signal_and_a_viewer_sees_no_guid(user):
    [guid] = await hold(user, GO)
    first, second = await user.fire(user.name), await user.fire(user.name)
    _, shown, _ = await user.command("triggers", "show", user.name)
    curl, nats, sql = (line.strip() for line in shown.splitlines() if guid in line)
    assert (curl, nats) == (f"curl -fsS -X POST {user.url}/v1/constraints/{guid}", f"nats request signals.{guid} ''")
    await user.cluster.sql(sql)
    assert await user.command("triggers", "signal", user.name) == (0, "Sent the signal 'go'.\n", "")
    assert [await ends(user, first), await ends(user, second)] == ["succeeded"] * 2

    _, created = await user.request("POST", "/v1/tokens", json={"name": "reader", "role": "viewer"})
    for path in (f"/v1/triggers/{user.name}", "/v1/triggers", "/v1/definitions"):
        status, seen = await user.request("GET", path, headers={"Authorization": f"Bearer {created['token']}"})
        assert (status, user.name in str(seen), guid in str(seen)) == (200, True, False)
