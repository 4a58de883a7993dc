"""The routes that an editor of triggers uses."""

import asyncio

import pytest

from hairspring_core.values.times import parse_instant

SHIP = {
    "description": "Ships an order",
    "inputs": {"id": {"type": "string"}, "fast": {"type": "boolean", "default": False}, "total": {"type": "number"}},
    "steps": [{"id": "pack", "task": {"name": "pack"}}, {"id": "label", "task": {"name": "print", "pool": "Printers"}}],
    "finally": [{"id": "note", "set": 1}],
}


@pytest.fixture(autouse=True)
async def surroundings(user):
    await user.apply(
        {
            "settings": {"timezone": "Europe/Berlin"},
            "workflows": {"ship": SHIP, "tick": {"steps": [{"id": "a", "set": 1}]}},
            "calendars": {"office": {"weekends": True}},
            "queues": {"invoices": {}},
        }
    )


async def preview(user, trigger=None, name="draft", replaces=None, **more):
    draft = {"name": name, "trigger": trigger or {}, "replaces": replaces}
    status, found = await user.request("POST", "/v1/drafts/preview", json={"draft": draft, **more})
    assert status == 200, found
    return found


async def save(user, draft):
    return await user.request("POST", "/v1/drafts/save", json=draft)


def paths(found):
    return sorted(".".join(map(str, problem["path"][2:])) for problem in found["problems"])


async def test_a_preview_gives_every_problem_with_its_path_and_changes_nothing(user):
    before = await user.export()
    found = await preview(user, {"workflow": "shipp", "event": {"topic": "a b"}, "ttl": "soon", "calendar": "x"})
    assert paths(found) == ["calendar", "event.topic", "ttl", "workflow"]
    assert (await preview(user, {"workflow": "tick", "manual": {}}))["problems"] == []
    assert await user.export() == before


async def test_a_schedule_is_previewed_while_the_rest_is_unfinished(user):
    schedule = {"daily": {"at": "09:00"}, "start_at": "2040-01-06", "end_after": 3}
    found = await preview(user, {"schedule": schedule, "calendar": "office", "off_days": "skip"}, name="")
    assert found["problems"]
    assert found["schedule"]["timezone"] == "Europe/Berlin"
    assert "09:00" in found["schedule"]["words"]
    assert found["schedule"]["firings"] == [f"2040-01-{day:02}T08:00:00Z" for day in (6, 9, 10)]
    for broken in ({"cron": "x"}, {}, {"monthly": {"at": "09:00", "nth": "last", "of": "working_day"}}):
        assert (await preview(user, {"schedule": broken}))["schedule"] is None
    poll = {"id": "{{ event.data.id }}", "http": {"url": "http://127.0.0.1/"}, "schedule": {"cron": "@daily"}}
    assert len((await preview(user, {"workflow": "tick", "poll": poll}, firings=9))["schedule"]["firings"]) == 9


async def test_an_edit_that_keeps_the_cadence_previews_the_firings_that_will_come(user):
    trigger = {"workflow": "tick", "schedule": {"every": "3h", "spread": "10m"}}
    applied = await user.put_trigger(user.name, trigger)
    tag = (await user.draft(user.name))["replaces"]
    found = await preview(user, {**trigger, "priority": "low"}, user.name, tag)
    assert found["problems"] == []
    assert parse_instant(found["schedule"]["firings"][0]) == parse_instant(applied["next_fire_at"])


async def test_a_condition_and_inputs_are_tried_against_an_event(user):
    trigger = {
        "workflow": "ship",
        "event": {"topic": "orders.*"},
        "when": {"status": "paid", "total": {"gt": 50}},
        "inputs": {"id": "{{ event.data.order }}"},
    }
    unknown = await preview(user, trigger)
    assert [(each["source"], each["known"]) for each in unknown["inputs"]] == [
        ("trigger", False),
        ("default", True),
        ("event", False),
    ]
    found = await preview(user, trigger, event={"topic": "orders.new", "data": {"status": "paid", "total": 7}})
    assert [(test["found"], test["passed"]) for test in found["trial"]["tests"]] == [("paid", True), (7, False)]
    assert "order" in found["inputs"][0]["error"]
    assert found["inputs"][2]["value"] == 7
    event = {"data": {"status": "paid", "total": 70, "order": "o-1"}}
    assert (await preview(user, trigger, event=event))["trial"]["inputs"] == {"id": "o-1", "fast": False, "total": 70}
    assert "listens" in (await preview(user, trigger, event={**event, "topic": "other"}))["trial"]["reason"]
    by_hand = await preview(user, {"workflow": "ship", "manual": {}})
    assert [each["source"] for each in by_hand["inputs"]] == ["missing", "default", "missing"]


@pytest.mark.parametrize("odd", [None, 1, "{{", [{}], {}, {"if": 3}, "\0"])
async def test_no_value_in_any_option_breaks_a_preview(user, odd):
    options = (await user.request("GET", "/v1/definitions/schema"))[1]["$defs"]["Trigger"]["properties"]
    sources = ({"event": {"topic": "a"}}, {"schedule": {"every": "1h"}})
    drafts = [{"workflow": "ship", **sources[index % 2], option: odd} for index, option in enumerate(options)]
    await asyncio.gather(*(preview(user, draft, event={"data": odd}) for draft in drafts))
    if isinstance(odd, str):
        await preview(user, {"workflow": "tick", "manual": {}}, name=odd, yaml=odd)
        await preview(user, {"workflow": "tick", "manual": {}}, name=odd)


async def test_yaml_goes_both_ways_and_its_problems_have_lines(user):
    when = {"a": "no", "b": "012", "c": 2**63, "$['<<']": "x: y", "d": "1e3", "e": None, "f": "one\ntwo\u2028"}
    draft = {"name": "a/b: ü", "trigger": {"workflow": "tick", "event": {"topic": "*.a"}, "when": when}}
    text = (await user.request("POST", "/v1/drafts/yaml", json=draft))[1]["yaml"]
    found = await preview(user, yaml=text)
    assert (found["draft"], found["problems"]) == ({**draft, "alert": None, "replaces": None}, [])
    faulty = await preview(user, yaml="triggers:\n  a:\n    workflow: tick\n    manual: {}\n    ttl: 3\n")
    assert [problem["line"] for problem in faulty["problems"]] == [5]
    for text, line in (("triggers:\n  a: [", 2), ("triggers: {a: {}}\nqueues:\n  q: {}", 2), ("triggers: {}", 1)):
        refused = await preview(user, yaml=text)
        assert (refused["draft"], refused["problems"][0]["line"]) == (None, line)
    assert (await user.request("POST", "/v1/drafts/preview", json={"yaml": "#" * 300_000}))[0] == 413


async def test_saving_overwrites_neither_a_namesake_nor_a_concurrent_edit(user):
    new = {"name": user.name, "trigger": {"workflow": "tick", "manual": {}}}
    status, saved = await save(user, new)
    assert (status, saved["owner"]) == (200, "api")
    assert (await save(user, new))[0] == 409
    assert paths(await preview(user, new["trigger"], user.name)) == [""]

    edits = [{**saved["draft"], "trigger": {**new["trigger"], "ttl": f"{n}m"}} for n in range(1, 6)]
    results = await asyncio.gather(*(save(user, edit) for edit in edits))
    assert sorted(status for status, _ in results) == [200, 409, 409, 409, 409]
    [winner] = [body["draft"] for status, body in results if status == 200]
    assert (await user.trigger(user.name))["definition"] == winner["trigger"]

    await user.delete_trigger(user.name)
    status, refusal = await save(user, winner)
    assert (status, "deleted" in refusal["detail"]) == (409, True)


async def test_an_edit_leaves_a_trigger_with_its_owner(user):
    await user.apply({"triggers": {user.name: {"workflow": "tick", "manual": {}}}}, owner="files")
    draft = await user.draft(user.name)
    draft["trigger"]["ttl"] = "1m"
    assert (await user.save_draft(draft))["owner"] == "files"
    assert (await user.preview_draft(draft))["is_stale"]


async def test_a_draft_is_saved_with_its_alert_or_not_at_all_and_leaves_other_alerts_alone(user):
    trigger, alert = {"workflow": "tick", "manual": {}}, {"events": "run_failed", "to": "desk"}
    await user.apply({"contacts": {"desk": {"webhook": "NEXT"}}, "alerts": {"everything": alert}})
    assert (await save(user, {"name": "everything", "trigger": trigger, "alert": alert}))[0] == 409
    assert (await save(user, {"name": "watched", "trigger": trigger, "alert": {**alert, "to": "nobody"}}))[0] == 400
    assert not {"everything", "watched"} & (await user.export()).get("triggers", {}).keys()

    saved = await user.save_draft({"name": "watched", "trigger": trigger, "alert": alert})
    assert (saved["draft"]["alert"], saved["other_alerts"]) == (alert, ["everything"])
    text = (await user.request("POST", "/v1/drafts/yaml", json=saved["draft"]))[1]["yaml"]
    assert (await preview(user, replaces=saved["draft"]["replaces"], yaml=text))["draft"] == saved["draft"]
    await user.save_draft({**saved["draft"], "alert": None})
    await user.save_draft((await user.save_draft({"name": "everything", "trigger": trigger}))["draft"])
    assert (await user.export())["alerts"] == {"everything": alert}


async def test_workflows_and_names_are_listed_and_triggers_are_found_by_pool(user):
    triggers = {
        "found-a": {"workflow": "ship", "manual": {}, "target": {"pool": "Robots"}},
        "found-b": {"workflow": "ship", "manual": {}, "concurrency": {"total": 1, "group": "dock"}},
        "found-c": {"workflow": "tick", "queue": {"name": "invoices"}},
    }
    await user.apply({"triggers": triggers})
    for search, names in {"robots": "a", "printers": "ab", "default": "b", "invoices": "c"}.items():
        assert [each["name"] async for each in user.triggers(search=search)] == [f"found-{name}" for name in names]
    assert (await user.request("GET", "/v1/names/triggers?search=FOUND-&limit=1"))[1] == {
        "names": ["found-a"],
        "total": 3,
    }
    assert [each["name"] async for each in user.triggers(workflow="ship")] == ["found-a", "found-b"]
    [ship] = [each async for each in user.workflows(search="SHI")]
    assert (ship["inputs"], ship["triggers"]) == (SHIP["inputs"], 2)
    assert [(step["kind"], step["cleanup"]) for step in ship["steps"]] == [("task", False)] * 2 + [("set", True)]
    assert (await user.request("GET", "/v1/workflows/none"))[0] == 404
    names = (await user.request("GET", "/v1/names"))[1]["names"]
    assert (names["calendars"], names["queues"], names["groups"]) == (["office"], ["invoices"], ["dock"])
