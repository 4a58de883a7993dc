"""Adding and editing triggers in the console."""

import random

import pytest
from playwright.async_api import expect

from hairspring_core.conditions import Condition
from support.console_forms import HOSTILE, SURROUNDINGS, begin, button, field, put, save, unfold


@pytest.fixture(autouse=True)
async def surroundings(user):
    await user.apply({**SURROUNDINGS, "triggers": {"upstream": {"workflow": "tick", "manual": {}}}})


async def test_a_trigger_of_each_source_is_added(page, user):
    item = "{{ event.data.id }}"
    sources = {
        "manual": ({"Manual": True}, {}),
        "event": ({"Event": True, "Topics 1": "a.>"}, {"topic": "a.>"}),
        "schedule": ({"Schedule": True, "Every": "7d"}, {"every": "7d"}),
        "queue": ({"Queue": True}, {"name": "invoices", "max_runs": 4}),
        "activity": (
            {"Activity": True, "Follow the trigger": "upstream", "Start when": "Any of them starts"},
            {"trigger": "upstream", "start_when": "any_starts"},
        ),
        "poll": (
            {"Poll": True, "URL": f"{user.cluster.url}/healthz", "An item's identity": item, "Every": "1d"},
            {"http": {"url": f"{user.cluster.url}/healthz"}, "id": item, "every": "1d"},
        ),
    }
    for source, (typed, expected) in sources.items():
        await begin(page, f"by {source}")
        await put(page, typed)
        if source == "queue":
            await put(page, {"Queue": "invoices", "Most runs at once": "4"})
        assert await save(page, user, f"by {source}") == {"workflow": "tick", source: expected}


async def test_each_form_of_schedule_shows_its_firings_as_it_is_built(page, user):
    await page.goto("#/workflows")
    await page.get_by_role("row").filter(has_text="tick").get_by_role("link", name="Add trigger").click()
    await put(page, {"Name": user.name, "Time zone": "Asia/Tokyo"})
    firings = page.get_by_role("list", name="Next firings").get_by_role("listitem")
    await put(page, {"Once": True, "Date and time": "2040-03-01T09:30"})
    await expect(firings).to_contain_text(["1 Mar 2040, 09:30:00 GMT+9"])
    await unfold(page, "Start, end")
    for typed, first in (
        ({"Not before": "2040-01-01T00:00", "Daily": True, "At 1": "06:15"}, "Sun, 1 Jan 2040, 06:15"),
        ({"Weekly": True, "At 1": "07:00", "Wed": True, "Fri": True}, "Wed, 4 Jan 2040, 07:00"),
        ({"Cron": True, "Cron expression": "5 4 3 * *"}, "3 Jan 2040, 04:05"),
        ({"RRULE": True, "Recurrence rule": "FREQ=YEARLY;BYMONTH=6;BYMONTHDAY=2"}, "2 Jun 2040"),
        ({"Interval": True, "Every": "1h", "Only between 1": "08:00", "Only between 2": "18:00"}, "1 Jan 2040, 08:00"),
        ({"Monthly": True, "At 1": "17:00", "On a kind of day": True, "Which": "Last", "Fri": True}, "27 Jan 2040"),
        ({"Weekly": True}, "Wed, 4 Jan 2040, 07:00"),
    ):
        await put(page, typed)
        await expect(firings.first).to_contain_text(first)
    weekly = {"at": "07:00", "weekdays": ["wed", "fri"]}
    schedule = {"timezone": "Asia/Tokyo", "start_at": "2040-01-01T00:00", "weekly": weekly}
    assert await save(page, user, user.name) == {"workflow": "tick", "schedule": schedule}


async def test_a_condition_and_inputs_are_tried_against_a_recent_event(page, user):
    await user.emit("orders.made", {"id": HOSTILE, "total": 70, "tier": "gold"})
    await user.settle()
    await begin(page, user.name, "ship")
    await put(page, {"Event": True, "Topics 1": "orders.*"})
    for typed in (
        {"Field": "total", "Test": "is more than", "Value": "100"},
        {"Field": "tier", "Test": "is one of", "Value": 'Gold, "7", 8', "Any case": True},
    ):
        await button(page, "Add test").click()
        await put(page, typed)
    findings = page.locator(".form-finding")
    await expect(findings).to_contain_text(["Does not holdFound70", 'HoldsFound"gold"', "Event's field", "default"])
    await expect(findings.nth(2)).to_contain_text("<img src=x")
    await put(page, {"Combine": "Any of these holds", "fast": "{{ event.data.total > 50 }}"})
    await expect(page.get_by_text("Matches.")).to_be_visible()
    await expect(findings.last).to_have_text("Set heretrue")
    await put(page, {"Its data": '{"total": 1}'})
    await expect(page.get_by_text("Does not match:")).to_be_visible()
    when = {"any": [{"total": {"gt": 100}}, {"tier": {"in": ["Gold", "7", 8], "ignore_case": True}}]}
    assert (await save(page, user, user.name))["when"] == when


async def test_the_other_options_and_an_alert_are_saved_together(page, user):
    await begin(page, user.name)
    await put(page, {"Manual": True})
    for title, typed in {
        "Target": {"Pool": "robots", "Runs for each firing": "2"},
        "Calendar": {"Calendar": "office"},
        "Priority and timing": {"Priority": "Low"},
        "Key and limits": {"Rate limit": True, "Per minute": "60"},
        "Retries": {"Most retries": "0"},
        "Stopping": {"Stop after": True, "Duration": "2h"},
        "Alerts": {"Send an alert": True, "Run failed": True, "on-call": True},
    }.items():
        await unfold(page, title)
        await put(page, typed)
    assert await save(page, user, user.name) == {
        "workflow": "tick",
        "manual": {},
        "target": {"pool": "robots", "copies": 2},
        "calendar": "office",
        "priority": "low",
        "rate_limit": {"per_minute": 60},
        "retry": {"max": 0},
        "stop_after": {"duration": "2h"},
    }
    alert = {"events": "run_failed", "to": "on-call", "triggers": [user.name]}
    assert (await user.export())["alerts"] == {user.name: alert}
    await page.get_by_role("link", name="Edit").click()
    await put(page, {"Send an alert": False})
    await save(page, user, user.name)
    assert "alerts" not in await user.export()


async def test_a_saved_signal_has_instructions_that_release_a_run(page, user):
    await begin(page, user.name)
    await put(page, {"Manual": True})
    await unfold(page, "Constraints")
    for typed in (
        {"Count": True, "Connection": "warehouse", "SQL query": "select 1", "Value": "1"},
        {"Signal's name": "loaded"},
    ):
        await button(page, "Add constraint").click()
        await put(page, typed)
    count = {"count": {"connection": "warehouse", "query": "select 1", "value": 1}}
    assert (await save(page, user, user.name))["constraints"] == [count, {"external": {"name": "loaded"}}]
    await page.get_by_role("link", name="Edit").click()
    await button(page, "Remove constraint 1").click()
    command = await page.locator(".form-panel pre").inner_text()
    await save(page, user, user.name)
    run = await user.fire(user.name)
    async with user.http.post(command.removeprefix("curl -X POST ")) as reply:
        assert reply.status == 202
    assert (await user.wait(run, timeout=30))["state"] == "succeeded"


async def test_an_error_keeps_what_was_typed_and_marks_its_field(page, user):
    await begin(page, "upstream")
    await put(page, {"Description": HOSTILE, "Cron": True})
    await unfold(page, "Priority and timing")
    await put(page, {"Delay": "<b>soon"})
    await unfold(page, "Priority and timing")
    await button(page, "Add trigger").click()
    await expect(field(page, "Name")).to_be_focused()
    await expect(field(page, "Name")).to_have_accessible_description(
        "A trigger of this name exists; choose another name, or edit that one."
    )
    await expect(field(page, "Cron expression")).to_have_attribute("aria-invalid", "true")
    await page.get_by_role("button", name="<b>soon").click()
    await expect(field(page, "Delay")).to_be_focused()
    await expect(field(page, "Delay")).to_have_attribute("aria-invalid", "true")

    await page.get_by_role("link", name="Workflows").click()
    await expect(page.get_by_role("heading", name="Workflows")).to_be_visible()
    await page.go_back()
    await expect(field(page, "Delay")).to_have_value("<b>soon")
    await put(page, {"Name": HOSTILE, "Delay": "1m", "Cron": True, "Cron expression": "@yearly"})
    assert (await save(page, user, HOSTILE))["description"] == HOSTILE
    assert (await user.trigger("upstream"))["definition"] == {"workflow": "tick", "manual": {}}


RICH = {
    "workflow": "ship",
    "description": "one\ntwo",
    "labels": {"team": "7", "__proto__": "x"},
    "event": {"topic": ["a.b", "a.c"]},
    "poll": {
        "id": "{{ event.data.id }}",
        "sql": {"connection": "warehouse", "query": "select $1,\n$2", "params": ["1", 2**63 + 1]},
        "schedule": {"cron": "@yearly", "end_by": "2090-01-01"},
    },
    "when": {
        "id": 2**62 + 1,
        "n": {"gt": 1, "lt": 5},
        "$.any": None,
        "not": {"a": {"eq": [1]}, "b": {"exists": False}},
        "any": [{"c": "1", "d": ["x,y", 2]}, {"if": "{{ event.data.e }}"}],
        "all": [{"n": {"gt": 2}}, {"n": {"ne": 3}}],
    },
    "inputs": {"id": "true"},
    "key": "{{ event.data.id }}",
    "dedupe": False,
    "on_change": {"first_sight": "record"},
    "debounce": {"quiet": "1m"},
    "urgent_at": "2090-01-01T00:00:30+02:00",
    "retry": {"errors": ["a, b"]},
    "cancel_on": {"topic": "a.gone", "key": "{{ event.data.id }}", "when": {"why": "fraud"}},
}


async def test_an_edit_changes_only_what_was_edited_in_the_form_or_the_yaml(page, user):
    await user.apply({"triggers": {user.name: RICH}}, owner="files")
    await page.goto(f"#/triggers/{user.name}/edit")
    await expect(page.get_by_text("The next apply by the owner files will overwrite")).to_be_visible()
    await field(page, "Value").nth(2).fill("6")
    await put(page, {"Manual": True, "Poll": True})
    await page.get_by_role("tab", name="YAML").click()
    text = await field(page, "YAML").input_value()
    await field(page, "YAML").fill(f"{text}    ttl: [\n")
    await page.get_by_role("tab", name="Form").click()
    await expect(page.get_by_text("The form cannot show this YAML")).to_be_visible()
    await field(page, "YAML").fill(f"{text}    ttl: 5\n")
    await expect(page.locator(".form-lines .bad")).to_have_text(str(text.count("\n") + 1))
    await page.get_by_role("tab", name="Form").click()
    await put(page, {"Expire unless started within": "5m"})
    expected = {**RICH, "ttl": "5m", "when": {**RICH["when"], "n": {"gt": 1, "lt": 6}}}
    assert await save(page, user, user.name) == expected


def some_condition(chance, depth=0):
    tests = {"eq": 1, "ne": "A", "gt": 0, "lt": 2, "in": [2, "a"], "exists": False, "present": True}
    when = {}
    for key in chance.sample(["a", "b[*]", *(["any", "all", "not"] if depth < 3 else [])], chance.randint(1, 2)):
        if key in ("any", "all"):
            when[key] = [some_condition(chance, depth + 1) for _ in range(chance.randint(1, 3))]
        elif key == "not":
            when[key] = some_condition(chance, depth + 1)
        else:
            several = {**dict(chance.sample(list(tests.items()), 2)), "ignore_case": chance.random() < 0.5}
            when[key] = chance.choice([1, None, ["a", 0], several, several])
    return when


async def test_the_builder_keeps_the_meaning_of_any_condition(page):
    chance, values = random.Random(1), [0, 1, 2, "a", "A", None]
    conditions = [some_condition(chance) for _ in range(300)]
    events = [{}, *({"a": chance.choice(values), "b": chance.choices(values, k=2)} for _ in range(30))]
    await page.goto("#/workflows")
    rebuilt = await page.evaluate(
        """async (conditions) => {
            const { toTree, toWhen } = await import("./forms/condition-tree.js");
            return conditions.map((when) => toWhen(toTree(when), []));
        }""",
        conditions,
    )
    for before, after in zip(map(Condition, conditions), map(Condition, rebuilt), strict=True):
        assert [before.holds(event, {}) for event in events] == [after.holds(event, {}) for event in events]


async def test_a_concurrent_edit_is_overwritten_only_on_request(page, user):
    await user.put_trigger(user.name, {"workflow": "tick", "manual": {}})
    await page.goto(f"#/triggers/{user.name}/edit")
    await put(page, {"Description": "mine"})
    await expect(page.get_by_text("A file owns")).to_have_count(0)
    theirs = await user.put_trigger(user.name, {"workflow": "tick", "manual": {}, "ttl": "1m"})
    await page.keyboard.press("Control+Enter")
    await expect(page.get_by_text("Nothing was saved")).to_be_visible()
    assert (await user.trigger(user.name))["definition"] == theirs["definition"]
    await button(page, "Save mine over it").click()
    await expect(page.get_by_role("heading", name=user.name)).to_be_visible()
    assert (await user.trigger(user.name))["definition"] == {"workflow": "tick", "manual": {}, "description": "mine"}
