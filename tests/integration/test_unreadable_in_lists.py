"""A gateway beside a newer one meets stored definitions and journals that it cannot decode."""

from datetime import UTC, datetime, timedelta

import pytest

from support.cluster import kill
from support.user import connected

NEWER = """spec = (spec::jsonb || '{"from_the_future": 1}')::text"""
OF_TRIGGER = "trigger_id = (select id from hairspring.triggers where name = $1)"
HOURLY = {"cron": "0 * * * *"}


async def get(user, path, status=200):
    found, body = await user.request("GET", f"/v1/{path}")
    assert found == status, body
    return body


@pytest.fixture(scope="module")
def made():
    return {}


@pytest.fixture
async def user(cluster, made):
    """Of a cluster in which only a fresh gateway runs, once each thing that is named for its fault has been spoilt."""
    if not made:
        async with connected(cluster) as user:
            for name in ("sound", "bad-workflow", "bad-trigger", "bad-journal"):
                await user.define(name=name)
                event_id = await user.emit(name)
                [run] = await user.reach(1, trigger=name)
                made[name] = {"event": event_id, "run": run["id"]}
            for name in ("sound-schedule", "bad-schedule"):
                await user.define(name=name, schedule=HOURLY)
            await user.apply({"calendars": {"bad-calendar": {"weekends": ["sun"]}}})
        for [child] in cluster.replicas.values():
            kill(child)
        for name in ("bad-trigger", "bad-schedule"):
            await cluster.sql(f"update hairspring.trigger_versions set {NEWER} where {OF_TRIGGER}", name)
        await cluster.sql(f"update hairspring.workflow_versions set {NEWER} where name = 'bad-workflow'")
        await cluster.sql(
            f"update hairspring.definitions set {NEWER} where (section, name) in (('workflows', 'bad-workflow'),"
            " ('triggers', 'bad-trigger'), ('triggers', 'bad-schedule'), ('calendars', 'bad-calendar'))"
        )
        journal = b'{"state": "from_the_future"}\n'
        await cluster.sql(
            f"update hairspring.finished_runs set journal = $2 where {OF_TRIGGER}", "bad-journal", journal
        )
        await cluster.revive(cluster.only("gateway"))
    async with connected(cluster) as user:
        yield user


@pytest.mark.parametrize(
    ("name", "what"), [("bad-workflow", "the workflow 'bad-workflow'"), ("bad-journal", "journal")]
)
async def test_a_run_is_shown_without_its_steps(user, made, name, what):
    run_id = made[name]["run"]
    everything = {run["trigger"]: run for run in (await get(user, "runs"))["items"]}
    [listed] = (await get(user, f"runs?trigger={name}"))["items"]
    shown = await get(user, f"runs/{run_id}")
    for run in (everything[name], listed, shown):
        assert (run["id"], run["state"], run["steps"], run["mode"]) == (run_id, "succeeded", None, "production")
        assert what in run["reason"]
        assert "from_the_future" in run["reason"]
    assert shown["event"]["id"] == made[name]["event"]
    assert everything["sound"]["steps"]
    assert everything["sound"]["reason"] is None

    assert what in (await get(user, f"why?subject={run_id}"))["run"]["summary"]
    assert (await get(user, f"why?subject={name}&kind=trigger"))["trigger"]["recent_runs"][0]["id"] == run_id
    assert what in (await get(user, f"runs/{run_id}/records", 503))["detail"]


async def test_triggers_are_listed_with_what_can_be_read(user):
    triggers = {trigger["name"]: trigger for trigger in (await get(user, "triggers"))["items"]}
    sound, bad = triggers["sound-schedule"], triggers["bad-schedule"]
    assert sound["next_fire_at"]
    assert sound["error"] is None
    assert bad["next_fire_at"] is None
    assert "from_the_future" in bad["error"]
    assert await get(user, "triggers/bad-schedule") == bad
    assert triggers["bad-trigger"]["definition"]["from_the_future"] == 1
    notes = (await get(user, "why?subject=bad-schedule&kind=trigger"))["trigger"]["notes"]
    assert any("from_the_future" in note for note in notes)


async def test_why_says_that_it_does_not_know_of_that_trigger_alone(user, made):
    async def verdicts(name):
        return (await get(user, f"why?subject={made[name]['event']}"))["event"]["verdicts"]

    assert [(one["trigger"], one["outcome"]) for one in await verdicts("sound")] == [("sound", "fired")]
    [verdict] = await verdicts("bad-trigger")
    assert (verdict["trigger"], verdict["outcome"]) == ("bad-trigger", "unknown")
    assert "from_the_future" in verdict["detail"]
    latest = (await get(user, "why?subject=bad-trigger&kind=trigger"))["trigger"]["latest_event"]
    assert latest["verdicts"] == [verdict]


async def test_the_overview_and_the_coming_week_go_on(user):
    assert (await get(user, "overview"))["limits"] == []
    week = await get(user, "upcoming")
    assert (week["schedules"], week["counted"], set(week["hours"])) == (2, 2, {1})
    hour = f"{datetime.now(UTC) + timedelta(hours=3):%Y-%m-%dT%H}:00:00Z"
    assert [one["trigger"] for one in (await get(user, f"upcoming/{hour}"))["busiest"]] == ["sound-schedule"]


async def test_workflows_and_calendars_are_listed(user):
    workflows = {workflow["name"]: workflow for workflow in (await get(user, "workflows"))["items"]}
    assert workflows["sound"] == await get(user, "workflows/sound")
    assert workflows["bad-workflow"]["steps"] == []
    assert "from_the_future" in workflows["bad-workflow"]["description"]
    assert [calendar["name"] for calendar in (await get(user, "calendars"))["items"]] == ["bad-calendar"]


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", "workflows/bad-workflow", None),
        ("GET", "calendars/bad-calendar", None),
        ("POST", "triggers/bad-schedule/backfill", {"from": "2020-01-01", "to": "2020-01-01"}),
        ("POST", "plan", {}),
    ],
)
async def test_what_cannot_be_answered_is_refused_with_the_cause(user, method, path, body):
    status, problem = await user.request(method, f"/v1/{path}", json=body)
    assert status == 503, problem
    assert "from_the_future" in problem["detail"]
