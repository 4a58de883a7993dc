import asyncio
import json
import time

import pytest

from hairspring import HairspringError
from hairspring_core.values.times import format_instant
from support.user import NOTE
from support.waiting import until
from support.windows import busiest, seconds

WHEN = [{"id": "when", "set": "{{ run.scheduled_for }}"}]


async def state_is(user, state, name=None):
    async def probe():
        return (await user.trigger(name or user.name))["state"] == state

    await until(probe, f"the trigger to be {state}")


async def test_a_schedule_fires_completes_and_is_revived(user):
    await user.define(WHEN, schedule={"every": "1s", "end_after": 2, "missed": "all"})
    trigger = await user.trigger(user.name)
    assert "second" in trigger["schedule"]
    first, second = await user.reach(2)
    assert trigger["next_fire_at"] in (first["scheduled_for"], second["scheduled_for"])
    assert first["steps"][0]["output"] == first["scheduled_for"]
    assert seconds(second["scheduled_for"]) - seconds(first["scheduled_for"]) == pytest.approx(1, abs=1e-4)
    assert seconds(first["started_at"]) >= seconds(first["scheduled_for"])
    await state_is(user, "completed")
    await user.define(WHEN, schedule={"every": "1s", "end_after": 3, "missed": "all"})
    await user.reach(3)
    await state_is(user, "completed")
    assert len(await user.all_runs()) == 3


async def test_at_is_refused_when_past_and_can_be_applied_again_once_it_has_fired(user):
    with pytest.raises(HairspringError, match=r"schedule\.at: .* is already past"):
        await user.define(schedule={"at": "2020-01-01T00:00"})
    schedule = {"at": format_instant(round(time.time() + 1.5, 3))}
    await user.define(schedule=schedule)
    await user.reach(1)
    await user.define(schedule=schedule, description="changed")
    await state_is(user, "completed")
    assert len(await user.all_runs()) == 1


async def test_spread_moves_the_firing_and_not_its_nominal_time_or_ttl(user):
    await user.define(schedule={"cron": "0 3 * * *", "spread": "1h", "timezone": "Asia/Tokyo"})
    assert "T18:00:00" < (await user.trigger(user.name))["next_fire_at"][10:] < "T19"
    await user.define(schedule={"cron": "* * * * * ?", "spread": "3s", "end_after": 1, "missed": "all"}, ttl="1h")
    await user.reach(1)


async def test_a_paused_schedule_applies_missed_on_resume_and_a_disabled_one_misses_nothing(user):
    await user.define(schedule={"every": "1s"})
    await user.define(name="off", schedule={"every": "1s"})
    await user.pause(user.name)
    await user.disable("off")
    assert (await user.trigger(user.name))["next_fire_at"] is None
    await user.define(name="metronome", schedule={"every": "1s", "end_after": 3, "missed": "all"})
    await user.reach(3, trigger="metronome")
    resumed = time.time()
    await user.resume(user.name)
    await user.enable("off")

    async def caught_up():
        return (await user.trigger(user.name))["missed"] >= 1

    await until(caught_up)
    await user.reach(1, trigger="off")
    assert all(seconds(run["scheduled_for"]) > resumed for run in (await user.all_runs("off"))[-1:])
    await user.delete_trigger(user.name, "off")


async def test_disable_at_and_enabling_after_it(user):
    await user.define(schedule={"every": "1s", "missed": "all"}, disable_at=format_instant(time.time() + 1.9))
    await state_is(user, "disabled")
    before = len(await user.all_runs())
    assert before <= 1
    await user.enable(user.name)
    await user.reach(before + 2)
    assert (await user.trigger(user.name))["state"] == "enabled"
    await user.delete_trigger(user.name)


async def test_backfill_is_marked_and_never_repeats_a_firing(user):
    await user.define(WHEN, schedule={"daily": {"at": "09:00"}, "timezone": "Europe/Berlin"}, ttl="1m")
    assert (await user.backfill(user.name, "2026-03-28", "2026-03-29", dry_run=True))["run_ids"] == []
    assert (await user.backfill(user.name, "2026-03-28", "2026-03-29"))["firings"] == [
        "2026-03-28T08:00:00Z",
        "2026-03-29T07:00:00Z",
    ]
    results = await asyncio.gather(*(user.backfill(user.name, "2026-03-27", "2026-03-31") for _ in range(3)))
    assert sorted(result["already_run"] for result in results) == [2, 5, 5]
    runs = await user.reach(5)
    assert {(run["state"], run["backfill"]) for run in runs} == {("succeeded", True)}
    assert len({run["scheduled_for"] for run in runs}) == len(runs) == 5
    for start, end, cause in (
        ("2026-02-01", "2026-01-01", "no later than"),
        ("1980-01-01", "2026-01-01", "10,000"),
        ("soon", "", "not an instant"),
    ):
        with pytest.raises(HairspringError, match=cause):
            await user.backfill(user.name, start, end)


async def test_a_backfill_of_several_triggers_is_checked_for_all_before_it_makes_a_run(user):
    names = [f"{user.name}-{n}" for n in range(2)]
    for name in names:
        await user.define(name=name, schedule={"cron": "0 9 * * *"})
    await user.define(manual={})
    for wrong, start, cause in (([user.name], "2026-01-01", "has no schedule"), ([], "2010-01-01", "10,000")):
        with pytest.raises(HairspringError, match=cause):
            await user.backfill_many(names + wrong, start, "2026-01-02")
    await user.backfill(names[1], "2026-01-01", "2026-01-01")
    results = await user.backfill_many(names, "2026-01-01", "2026-01-02")
    assert [(len(results[name]["run_ids"]), results[name]["already_run"]) for name in names] == [(2, 0), (1, 1)]


async def test_a_backfill_up_to_now_leaves_the_clock_its_own_firings(user):
    start = int(time.time()) - 3
    await user.define(schedule={"cron": "* * * * * ?", "missed": "all"})
    await user.reach(1)
    status, out, _ = await user.command(
        "triggers", "backfill", user.name, "--from", format_instant(start), "--to", "2100-01-01", "--json"
    )
    assert (status, json.loads(out)["already_run"] >= 1) == (0, True)
    times = sorted(seconds(run["scheduled_for"]) for run in await user.reach(len(await user.all_runs()) + 1))
    assert times == list(range(start, start + len(times)))
    await user.delete_trigger(user.name)


async def test_one_schedule_per_customer_through_the_client(user):
    await user.apply({"workflows": {"report": {**NOTE, "inputs": {"customer": {"type": "string"}}}}})
    trigger = {
        "workflow": "report",
        "inputs": {"customer": "c"},
        "schedule": {"weekly": {"weekdays": ["Mon"], "at": "08:00"}},
    }
    assert (await user.put_trigger("report c", trigger))["next_fire_at"].endswith("T08:00:00Z")
    changed = await user.put_trigger("report c", trigger | {"schedule": {"cron": "30 6 * * *"}})
    assert changed["next_fire_at"].endswith("T06:30:00Z")
    run = await user.wait(await user.fire("report c", mode="test"))
    assert (run["state"], run["inputs"]) == ("succeeded", {"customer": "c"})
    for wrong, cause in (
        ({"inputs": {}}, "needs a value for 'customer'"),
        ({"schedule": {"cron": "0 0 30 2 *"}}, "never"),
    ):
        with pytest.raises(HairspringError, match=cause):
            await user.put_trigger("report c", trigger | wrong)
    await user.delete_trigger("report c")


async def test_a_calendar_file_is_read_by_the_command_line_and_a_change_moves_the_schedule(user, tmp_path):
    (tmp_path / "days.csv").write_bytes("\ufeffHolidays\r\n\r\nDate;Name\r\n24.12.2099;Eve\r\n".encode())
    document = {
        "calendars": {"office": {"file": "days.csv"}},
        "workflows": {"note": NOTE},
        "triggers": {
            "eve": {
                "workflow": "note",
                "calendar": "office",
                "off_days": "next",
                "schedule": {"at": "2099-12-24T09:00"},
            }
        },
    }
    (tmp_path / "all.json").write_text(json.dumps(document))
    status, out, _ = await user.command("next", tmp_path, "--json")
    assert (status, json.loads(out)) == (0, {"eve": ["2099-12-25T09:00:00Z"]})
    assert (await user.command("apply", tmp_path))[0] == 0
    assert (await user.trigger("eve"))["next_fire_at"] == "2099-12-25T09:00:00Z"
    await user.apply({"calendars": {"office": {"dates": [{"from": "2099-12-24", "to": "2099-12-26"}]}}})
    assert (await user.trigger("eve"))["next_fire_at"] == "2099-12-27T09:00:00Z"
    with pytest.raises(HairspringError, match="only the command line"):
        await user.apply(document)
    (tmp_path / "days.csv").write_text("01/02/2099\n")
    status, _, error = await user.command("validate", tmp_path)
    assert (status, "01/02/2099" in error) == (1, True)


async def test_the_settings_cap_schedules_and_scheduled_runs_share_the_rate_limit(launch):
    user = await launch()
    await user.apply({"workflows": {"note": NOTE}, "settings": {"rate_limit": {"per_second": 5}}})
    schedule = {"every": "1s", "end_after": 1, "missed": "all"}
    await user.apply({"triggers": {f"s{n}": {"workflow": "note", "schedule": schedule} for n in range(8)}})
    await user.define()
    for _ in range(8):
        await user.emit("job")
    await user.reach(8)
    for n in range(8):
        await user.reach(1, trigger=f"s{n}")
    assert busiest([run async for run in user.runs()], 1) <= 5
    await user.define(schedule={"cron": "*/5 * * * *"})
    with pytest.raises(HairspringError, match=r"triggers\.job\.schedule: could fire 12 times"):
        await user.apply({"settings": {"max_schedule_firings_per_hour": 11}})


async def test_a_schedule_that_throws_hurts_no_other(launch):
    user = await launch(without=["clock"])
    await user.define(name="broken", schedule={"every": "1s"})
    await user.define(schedule={"every": "1s"})
    await user.cluster.sql(
        """update hairspring.trigger_versions set spec = replace(spec, '1s', 'soon') where trigger_id = 1"""
    )
    await user.cluster.add("clock")
    await user.reach(2)
    assert "could not be worked out" in (await user.trigger("broken"))["error"]


async def test_an_export_with_schedules_that_have_ended_can_be_restored(user, tmp_path):
    ended = {
        "at": {"at": "2020-01-01T09:00"},
        "by": {"every": "1h", "end_by": "2020-01-01"},
        "after": {"cron": "@daily", "start_at": "2020-01-01T00:00", "end_after": 2, "missed": "all"},
    }
    triggers = {f"{user.name}-{name}": {"workflow": user.name, "schedule": spec} for name, spec in ended.items()}
    (file := tmp_path / "export.json").write_text(json.dumps({"workflows": {user.name: NOTE}, "triggers": triggers}))
    status, _, err = await user.command("apply", file)
    assert (status, err.count("--allow-ended")) == (1, 3)
    assert (await user.command("apply", file, "--allow-ended"))[0] == 0
    await user.apply({"workflows": {user.name: {"steps": WHEN}}})
    for name in triggers:
        await state_is(user, "completed", name)
        assert await user.all_runs(name) == []
    never = {"workflow": user.name, "schedule": {"rrule": "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30"}}
    with pytest.raises(HairspringError, match="never"):
        await user.apply({"triggers": {user.name: never}}, allow_ended=True)


@pytest.mark.parametrize("limit", [{"concurrency": {"total": 1}}, {"rate_limit": {"per_minute": 1}}])
async def test_a_backfill_that_a_limit_would_skip_is_refused(user, limit):
    limit = {name: options | {"overflow": "skip"} for name, options in limit.items()}
    await user.define(schedule={"daily": {"at": "03:00"}}, **limit)
    with pytest.raises(HairspringError, match="let 1 of these 5 runs start"):
        await user.backfill(user.name, "2020-12-01", "2020-12-05")
    assert len((await user.backfill(user.name, "2020-12-01", "2020-12-01"))["run_ids"]) == 1
