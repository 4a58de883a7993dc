"""What the overview's routes count, against what was done."""

import json
from datetime import UTC, datetime, timedelta

from hairspring_core.messages.overview import PERIODS
from support.cluster import kill
from support.user import NOTE
from support.waiting import until


async def test_history_and_backlog_are_counted_exactly(user):
    await user.apply({"settings": {"concurrency": 50, "rate_limit": {"per_hour": 1000}}})
    await user.define([{"id": "judge", "if": "{{ event.data.bad }}", "fail": "bad"}])
    await user.define(name="held", delay="1h")
    for bad in (True, True, False, False, False):
        await user.emit(user.name, {"bad": bad})
    for _ in range(4):
        await user.emit("held")
    runs = await user.reach(5)
    await user.control_run("retry", runs[0]["id"])
    await user.control_run("rollback", runs[2]["id"])
    await user.reach(4)
    await user.reach(4, ["pending"], "held")

    async def totals(period="1h"):
        samples = (await user.overview(period))["samples"]
        return [sum(sample[name] for sample in samples) for name in ("events", "fired", "succeeded", "failed")]

    async def sampled():
        assert (await user.overview())["unfinished"] == 4  # before the sample, and after
        return await totals() == [9, 9, 3, 3]

    await until(sampled, "a sample")
    assert [await totals(period) for period in PERIODS] == [[9, 9, 3, 3]] * len(PERIODS)
    overview = await user.overview()
    used = {use["name"]: use["used"] for use in overview["limits"]}
    assert used == {"concurrency": 0, "per_hour": 6}
    assert overview["samples"][-1]["rate_used"] == 0.006
    assert (await user.request("GET", "/v1/overview?period=1y"))[0] == 400


async def test_upcoming_firings_follow_the_definitions(user):
    at = (datetime.now(UTC) + timedelta(days=2)).replace(minute=20, second=0, microsecond=0)
    later = {"every": "10m", "start_at": at.isoformat(), "end_after": 7}
    triggers = {"seven": {"workflow": "note", "schedule": later}}
    triggers |= {f"daily-{n}": {"workflow": "note", "schedule": {"cron": "0 9 * * *"}} for n in range(150)}
    await user.apply({"workflows": {"note": NOTE}, "triggers": triggers})
    assert sum((await user.upcoming())["hours"]) == 150 * 7 + 7

    await user.disable(*triggers.keys() - {"seven"})
    assert [count for count in (await user.upcoming())["hours"] if count] == [4, 3]
    assert [count for count in (await user.upcoming(timezone="Asia/Kolkata"))["hours"] if count] == [1, 6]
    _, hour = await user.request("GET", f"/v1/upcoming/{at:%Y-%m-%dT%H}:00:00Z")
    assert hour["busiest"] == [{"trigger": "seven", "firings": 4}]
    for path in ("upcoming?timezone=Mars", "upcoming/2020-01-01T00:00:00Z", "upcoming/soon"):
        assert (await user.request("GET", f"/v1/{path}"))[0] == 400


async def test_a_calendar_gives_each_day_off_its_reason(user):
    await user.apply({"calendars": {"office": {"country": "US", "weekends": True, "dates": ["2030-03-05"]}}})
    _, out, _ = await user.command("calendars", "show", "office", "--year", 2030, "--json")
    days = {day["date"]: (day["reason"], day["name"]) for day in json.loads(out)["days_off"]}
    assert [days[f"2030-{day}"] for day in ("07-04", "03-05", "03-09")] == [
        ("holiday", "Independence Day"),
        ("listed", None),
        ("weekend", None),
    ]
    assert json.loads(out)["working_days"] == 365 - len(days)
    assert (await user.request("GET", "/v1/calendars/none"))[0] == 404


async def test_a_stopped_evaluator_shows_as_down_and_as_lag(user):
    async def states():
        return {service["name"]: service["state"] for service in await user.services()}

    async def all_up():
        return set((await states()).values()) == {"up"}

    await until(all_up)
    evaluator = user.cluster.only("trigger-evaluator")
    kill(evaluator, evaluator.stop_signal)
    assert (await states())["trigger-evaluator"] == "down"
    for _ in range(3):
        await user.publish({})
    _, out, _ = await user.command("status")
    assert "3 unread events" in out
    assert (await user.overview())["lag"] > 0
    await user.cluster.revive(evaluator)
    await until(all_up)
