"""Audiences, and going through them."""

import asyncio
from collections import Counter

import pytest
from aiohttp import web

from support.cluster import kill
from support.records import PICK, counts, each, fired, listed, post, sent
from support.waiting import until
from support.windows import busiest
from support.workers import working


async def journal_bytes(user, run):
    query = "select octet_length(journal) from hairspring.finished_runs where id = $1"
    return (await user.cluster.sql(query, int(run["id"])))[0][0]


async def test_a_record_with_no_id_or_a_repeated_one_is_reported_and_stops_no_other(user):
    pick = {"id": "pick", "audience": {"items": "{{ event.data }}", "id": "{{ record.id }}"}}
    people = [
        {"id": 7},
        {},
        {"id": "7"},
        {"id": None},
        {"id": "é\n"},
        {"id": 7.0},
        {"id": "a\0"},
        {"id": "b", "x": "\0"},
    ]
    run = await user.run_once([pick, each(channel="mail")], [*people, {"id": "big", "x": "x" * 2**20}])
    output = run["steps"][0]["output"]
    assert (run["state"], output["count"], output["invalid"], output["repeated"]) == ("succeeded", 3, 4, 2)
    assert [problem["row"] for problem in output["problems"]] == [2, 3, 4, 6, 7, 9]
    assert output["problems"][1]["reason"] == "an earlier record has the id '7'"
    assert await listed(user, run) == await listed(user, run, step="pick") == ["7", "é\n", "b"]
    assert [record["output"] async for record in user.records(run["id"])] == [people[0], people[4], people[7]]
    assert run["records"] == {"mail": {"targeted": 3}}


async def test_a_large_audience_leaves_a_small_journal(user):
    run = await user.run_once([PICK, each(channel="mail", **{"if": "{{ record % 5 != 0 }}"})], list(range(5000)))
    assert counts(run) == {"total": 5000, "succeeded": 4000, "skipped": 1000}
    assert await journal_bytes(user, run) < 150_000
    assert await listed(user, run) == [str(number) for number in range(5000)]
    again = await fired(user, list(range(5002)))
    assert counts(again) == {"total": 5002, "succeeded": 1, "skipped": 1001, "left_out": 4000}


async def test_a_retry_redoes_only_the_failed_records_with_the_same_keys(user, target):
    target.replies = [web.Response(status=400 if number in (3, 250) else 200) for number in range(300)]
    run = await user.run_once([PICK, each(channel="mail", http=post(target.url))], list(range(300)))
    assert (run["state"], run["records"]) == ("failed", {"mail": {"targeted": 298}})
    assert "2 of 300 records failed; record 3: HTTP 400" in run["reason"]
    failed = [record async for record in user.records(run["id"], state="failed")]
    assert [(record["record"], record["output"]["status"]) for record in failed] == [("3", 400), ("250", 400)]
    status, out, _ = await user.command("records", "list", run["id"], "--state", "failed")
    assert (status, out.count("HTTP 400")) == (0, 2)

    assert counts(await fired(user, [3, 4])) == {"total": 2, "succeeded": 1, "left_out": 1}  # it was not used up
    await user.control_run("retry", run["id"])
    run = await user.wait(run["id"])
    assert (run["state"], counts(run)) == ("succeeded", {"total": 300, "succeeded": 299, "left_out": 1})
    assert sent(target)[300:] == [3, 250]
    assert target.calls[301].headers["Idempotency-Key"] == target.calls[250].headers["Idempotency-Key"]
    assert (await listed(user, run, state="failed"), await listed(user, run, state="left_out")) == ([], ["3"])


async def test_runs_side_by_side_fulfil_each_record_once(user, target):
    await user.define([PICK, each(channel="mail", http=post(target.url), parallel=20)])
    runs = await asyncio.gather(*(fired(user, list(range(400))[::order]) for order in (1, 1, -1)))
    assert sorted(sent(target)) == list(range(400))
    assert sum(run["records"]["mail"]["targeted"] for run in runs) == 400
    assert sum(run["steps"][1]["output"]["left_out"] for run in runs) == 800


async def test_once_is_for_each_step_that_has_a_channel_unless_it_is_turned_off(user):
    steps = [PICK, each("plain"), each("first", channel="mail"), each("second", channel="mail")]
    for once, expected in ((False, [2, 2, 2]), (False, [2, 2, 2]), (True, [2, 0, 0])):
        run = await user.run_once(steps, [1, 2], once_per_record=once)
        assert [step["output"]["succeeded"] for step in run["steps"][1:]] == expected


async def test_a_stop_gives_up_the_rest_and_a_retry_goes_on(user, target):
    await user.define([PICK, each(channel="mail", http=post(f"{target.url}/slow"), parallel=10)])
    run_id = await user.fire(user.name, data=list(range(100)))
    await until(lambda: len(target.calls) >= 20)
    await user.control_run("pause", run_id)
    await user.reach(1, ["paused"])
    assert counts(await user.run(run_id))["succeeded"] == len(target.calls) < 100
    await user.control_run("stop", run_id)
    run = await user.wait(run_id)
    assert (run["state"], run["steps"][1]["state"]) == ("stopped", "stopped")
    assert not await user.cluster.sql("select from hairspring.record_claims where run_id = $1", int(run_id))
    await user.control_run("retry", run_id)
    assert (await user.wait(run_id))["records"] == {"mail": {"targeted": 100}}
    assert sorted(sent(target)) == list(range(100))


async def test_a_kill_aborts_the_records_in_flight_and_frees_them(user, target):
    await user.define([PICK, each(channel="mail", http=post(f"{target.url}/hang"), parallel=2)])
    run_id = await user.fire(user.name, data=[1, 2, 3])
    await until(lambda: len(target.calls) == 2)
    await user.control_run("kill", run_id)
    run = await user.wait(run_id)
    assert (run["records"], await listed(user, run, state="stopped")) == ({"mail": {"targeted": 0}}, ["1", "2"])
    target.release.set()
    assert counts(await fired(user, [1, 2, 3])) == {"total": 3, "succeeded": 3}


async def test_records_that_publish_or_wait_do_so_once_each(user):
    await user.define(name="heard", event={"topic": user.name})
    steps = [
        each(publish={"topic": user.name, "data": "{{ record }}"}),
        each("nap", wait={"for": "20ms"}, parallel=100),
    ]
    run = await user.run_once(
        None, list(range(300)), manual={}, workflow={"steps": [PICK, steps[0]], "finally": steps[1:]}
    )
    assert counts(run, 1) == counts(run, 2) == {"total": 300, "succeeded": 300}
    assert len(await user.reach(300, trigger="heard")) == 300


async def test_tasks_with_retries_go_through_an_audience(user):
    tries = Counter()

    async def work(task):
        tries[task.input] += 1
        if task.input % 50 == 0 and tries[task.input] == 1:
            raise RuntimeError("not yet")
        return task.input * 2

    step = each(channel="mail", task={"name": user.name, "input": "{{ record }}"}, parallel=40, retry={"delay": "50ms"})
    async with working(user, work, concurrency=40):
        run = await user.run_once([PICK, step], list(range(600)))
    assert [record["output"] async for record in user.records(run["id"])] == list(range(0, 1200, 2))
    assert (tries.total(), run["records"]) == (612, {"mail": {"targeted": 600}})
    assert await journal_bytes(user, run) < 150_000


async def test_a_rate_limit_holds_across_sleeps_and_a_shortened_journal(user):
    step = each(set="x", parallel=100, rate_limit={"per_second": 300, "per_minute": 400})
    await user.define([PICK, step])
    run_id = await user.fire(user.name, data=list(range(500)))

    async def is_held():
        return "rate limit" in ((await user.run(run_id))["reason"] or "")

    await until(is_held)
    await user.control_run("resume", run_id)  # wakes it, to read its journal again
    await until(is_held)
    done = [{"started_at": record["finished_at"]} async for record in user.records(run_id)]
    assert (len(done), busiest(done, 0.5) <= 300) == (400, True)
    await user.control_run("kill", run_id)


async def test_a_test_run_reads_and_uses_nothing_up(user, target):
    await user.define([PICK, each(channel="mail", http=post(target.url))])
    await fired(user, [1])
    run = await fired(user, [1, 2], mode="test")
    assert (counts(run), run["records"]) == ({"total": 2, "succeeded": 1, "left_out": 1}, {})
    assert [record["log"] async for record in user.records(run["id"])] == [f"would send POST {target.url}"]
    await fired(user, [1, 2])
    assert sent(target) == [1, 2]


@pytest.mark.parametrize(
    ("options", "state", "reason"),
    [({"on_error": "continue"}, "failed", "its audience 'pick' could not"), ({"if": False}, "succeeded", "")],
    ids=["failed", "skipped"],
)
async def test_an_audience_that_was_not_selected(user, options, state, reason):
    run = await user.run_once([PICK | options, each(channel="mail")], "not a list")
    assert (run["state"], reason in (run["reason"] or "")) == (state, True)


async def test_a_killed_runner_resumes_with_the_records_not_yet_done(launch, postgres, target):
    user = await launch(SECRET_CRM=postgres.url)
    await user.apply({"connections": {"crm": {"postgres": "CRM"}}})
    query = "select n, repeat('x', 200) as note from generate_series(1, $1) n"
    pick = {"id": "pick", "audience": {"connection": "crm", "query": query, "params": [2500], "id": "{{ record.n }}"}}
    await user.define([pick, each(channel="mail", http=post(f"{target.url}/slow"), parallel=200)])
    run_id = await user.fire("job")
    await until(lambda: len(target.calls) >= 700)
    kill(user.cluster.only("workflow-runner"))
    await user.cluster.sql("delete from hairspring.runners")  # rather than wait out its lease
    await user.cluster.add("workflow-runner")
    run = await user.wait(run_id)
    assert (counts(run), run["records"]) == ({"total": 2500, "succeeded": 2500}, {"mail": {"targeted": 2500}})
    assert len({(call.body, call.headers["Idempotency-Key"]) for call in target.calls}) == 2500
    assert len(target.calls) <= 2700

    writing = pick["audience"] | {"query": "select 1 as n from pg_class for update", "params": []}
    assert "SQL 25006" in (await user.run_once([pick | {"audience": writing}]))["reason"]
    slow = pick["audience"] | {"query": "select 1 as n from pg_sleep(30)", "params": []}
    assert (
        "timeout" in (await user.run_once([pick | {"audience": slow, "timeout": "100ms"}], retry={"max": 0}))["reason"]
    )
