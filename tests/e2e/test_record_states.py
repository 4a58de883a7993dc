"""Reported states, triggers that take another's records, and how long records are kept."""

import asyncio
import json

import pytest

from hairspring import HairspringError
from support.records import PICK, counts, each, fired, listed, post, reports
from support.waiting import until
from support.workers import reason_says

MAILING = [PICK, each(channel="mail")]


async def follow_up(user, source, **trigger):
    name = f"{user.name}-next"
    await user.define([each(source=source)], name=name, **(trigger or {"input_from": user.name}))
    return name


async def taken(user, **source):
    return await listed(user, await fired(user, trigger=await follow_up(user, source)))


async def test_reports_may_be_repeated_unknown_parallel_and_in_any_order(user):
    run = await user.run_once(MAILING, [1, 2, 3])
    name = user.name
    reply = await user.report_states(
        reports(name, "clicked", 1)
        + reports(name, "opened", "1", 2.0, 2, 9)
        + reports(name, "targeted", 3)
        + reports(name, "opened", 3, channel="sms")
        + reports("nobody", "opened", 1)
    )
    assert [reply[field] for field in ("recorded", "repeated", "unknown")] == [3, 2, 3]
    assert [refusal["index"] for refusal in reply["refusals"]] == [4, 6, 7]
    replies = await asyncio.gather(
        *(user.report_states(reports(name, "geöffnet", 1, 2, 3)[::way]) for way in (1, -1) * 4)
    )
    assert sum(reply["recorded"] for reply in replies) == 3
    status, out, _ = await user.command("records", "report", name, "mail", "opened", "-", "--json", stdin=b"3\r\n\n4\n")
    assert (status, json.loads(out)["recorded"], json.loads(out)["unknown"]) == (1, 1, 1)
    assert (await user.run(run["id"]))["records"] == {"mail": {"targeted": 3, "clicked": 1, "geöffnet": 3, "opened": 3}}
    for bad, cause in ((reports(name, "", 1), "index 0, state"), (reports(name, "x", 1) * 10_001, "up to 10,000")):
        with pytest.raises(HairspringError, match=cause):
            await user.report_states(bad)


async def test_a_report_may_overtake_the_result_of_its_call(user, target):
    await user.define([PICK, each(channel="mail", http=post(f"{target.url}/hang"))])
    run_id = await user.fire(user.name, data=[1])
    await until(lambda: target.calls)
    assert (await user.report_states(reports(user.name, "delivered", 1)))["recorded"] == 1
    target.release.set()
    assert (await user.wait(run_id))["records"] == {"mail": {"targeted": 1, "delivered": 1}}


async def test_input_is_picked_by_channel_states_and_age(user):
    await user.define([*MAILING, each("text", channel="sms", **{"if": "{{ record > 3 }}"})], once_per_record=False)
    await fired(user, [1, 2, 3])
    await user.report_states(reports(user.name, "opened", 1, 2) + reports(user.name, "clicked", 2, 3))
    await fired(user, [1, 4])
    assert await taken(user) == ["2", "3", "1", "4"]
    assert await taken(user, channel="sms") == ["4"]
    assert sorted(await taken(user, states=["opened", "clicked"])) == ["1", "2", "3"]
    assert await taken(user, states="opened", not_states="clicked") == ["1"]
    assert await taken(user, not_states=["opened", "clicked"]) == ["4"]
    assert await taken(user, older_than="1h") == []
    assert sorted(await taken(user, states="opened", older_than="1ms")) == ["1", "2"]


async def test_a_run_pauses_until_its_input_has_records(user, target):
    await user.define([PICK, each(channel="mail", http=post(f"{target.url}/slow"))])
    name = await follow_up(user, {})
    simulation = await fired(user, trigger=name, mode="test")
    assert (simulation["state"], counts(simulation)) == ("succeeded", {})
    assert simulation["steps"][0]["attempts"][0]["log"].startswith("would pause")
    first, second = await user.fire(name), await user.fire(name)
    runs = await user.reach(2, ["paused"], name)
    assert runs[1]["reason"].endswith(f"the trigger '{user.name}' has no records in 'mail' yet")
    await user.control_run("stop", second)
    assert (await user.wait(second))["state"] == "stopped"
    assert len(await user.cluster.sql("select from hairspring.record_waits")) == 1
    await fired(user, list(range(12)))
    assert counts(await user.wait(first, timeout=30)) == {"total": 12, "succeeded": 12}


async def test_a_branch_goes_on_beside_one_that_lacks_its_input(user):
    await user.define(MAILING)
    name, gate = f"{user.name}-next", {"id": "gate", "needs": [], "wait_for": {"manual": True}}
    await user.define([each(source={}), gate], name=name, input_from=user.name)
    run_id = await user.fire(name)
    await reason_says(user, run_id, "no records")
    await user.control_run("release", run_id)
    await user.reach(1, ["paused"], name)
    await fired(user, [1])
    assert counts(await user.wait(run_id, timeout=30), 0) == {"total": 1, "succeeded": 1}


async def test_an_activity_trigger_takes_the_records_of_its_upstream_run(user):
    await user.define(MAILING)
    name = await follow_up(user, {"channel": "mail"}, activity={"trigger": user.name})
    await fired(user, [1, 2])
    await fired(user, [2, 3])
    assert [await listed(user, run) for run in await user.reach(2, trigger=name)] == [["1", "2"], ["3"]]


async def test_a_rollback_forgets_records_only_if_told_to(user):
    kept, forgotten = await user.run_once(MAILING, [1]), await fired(user, [2])
    await user.report_states(reports(user.name, "opened", 1, 2))
    await user.control_run("rollback", kept["id"])
    assert (await user.command("runs", "rollback", forgotten["id"], "--forget-records"))[0] == 0
    assert await listed(user, await fired(user, [1, 2])) == ["2"]
    assert await taken(user, states="opened") == ["1"]


async def test_what_a_trigger_remembers_outlives_its_runs_and_goes_with_it(launch):
    user = await launch()

    async def holds(**expected):
        rows = {table: len(await user.cluster.sql(f"select from hairspring.{table}")) for table in expected}
        return rows == expected

    await user.define(MAILING, name="always", once_per_record=False)
    await user.define(MAILING)
    for name in ("job", "always", "always"):
        await fired(user, [1, 2], name)
        await user.report_states(reports(name, "opened", 1))
    await user.apply({"settings": {"retention": {"runs": "1s"}}})
    gone = dict.fromkeys(("record_sets", "set_members", "record_results", "record_counts", "record_claims"), 0)
    await until(lambda: holds(finished_runs=0, fulfilments=4, record_states=2, **gone), "retention")
    await user.apply({"settings": {"retention": {"runs": "1d"}}})
    assert counts(await fired(user, [1, 2, 3])) == {"total": 3, "succeeded": 1, "left_out": 2}
    assert await taken(user, states="opened") == ["1"]
    await user.delete_trigger("job-next", "job", "always")
    await until(lambda: holds(fulfilments=0, record_states=0, record_owners=0, **gone), "the sweep")


async def test_a_run_that_waits_for_the_records_of_a_deleted_trigger_fails(user):
    await user.define([PICK, each(channel="mail")])
    await user.define([each(source={"channel": "mail"})], name="orphan", input_from=user.name)
    run_id = await user.fire("orphan")
    await user.reach(1, ["paused"], "orphan")
    await user.delete_trigger("orphan", user.name)
    run = await user.wait(run_id, timeout=30)
    assert run["state"] == "failed" and f"there is no trigger '{user.name}' any more" in run["reason"]
