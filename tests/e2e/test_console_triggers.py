"""The console's list of triggers, and one trigger's page."""

import re

import pytest
from playwright.async_api import expect

from support.console_forms import HOSTILE, SURROUNDINGS, button, field, put


@pytest.fixture(autouse=True)
async def surroundings(user):
    await user.apply(SURROUNDINGS)


def rows(page):
    return page.get_by_role("table", name="Triggers").locator("tbody tr")


async def names_in(user, state, search):
    return [each["name"] async for each in user.triggers(state=state, search=search)]


async def test_the_list_is_searched_paged_and_changed_in_bulk(page, user):
    schedule = {"daily": {"at": "09:00"}, "timezone": "Asia/Tokyo"}
    timed = {"schedule": schedule, "stop_after": {"duration": "2h"}, "disable_at": "2090-05-01T00:00"}
    many = {f"many-{n:02}": {"workflow": "tick", "manual": {}, "target": {"pool": "robots"}} for n in range(60)}
    await user.apply({"triggers": {**many, "timed": {"workflow": "tick", **timed}}})
    await page.goto("#/triggers")
    await put(page, {"Source": "Schedule"})
    await expect(rows(page)).to_have_text([re.compile(r"timedEnabledScheduletick.*09:00.*in \d.*2h1 May 2090")])
    await expect(rows(page).locator("time").first).to_have_attribute("title", re.compile(r"\n.*09:00:00 GMT\+9"))
    await button(page, "Reset").click()
    await put(page, {"Search name, workflow or pool": "ROBOTS"})
    await expect(page.get_by_text("60 triggers")).to_be_visible()
    await put(page, {"Page size": "25 a page"})
    await button(page, "Next page").click()
    await put(page, {"Select many-25": True, "Select many-27": True})
    await button(page, "Disable").click()
    await expect(rows(page).filter(has_text="Disabled")).to_have_count(2)
    assert await names_in(user, "disabled", "many") == ["many-25", "many-27"]

    await user.pause("many-01")
    await put(page, {"Select many-25": True, "Act on all 60 that match": True})
    await page.get_by_role("group", name="Actions on the selection").get_by_role("button", name="Enable").click()
    await page.get_by_role("dialog", name="Enable 2 triggers?").get_by_role("button", name="Enable").click()
    await expect(rows(page).filter(has_text="Disabled")).to_have_count(0)
    assert await names_in(user, "paused", "many") == ["many-01"]
    await put(page, {"Select all on this page": True, "Act on all 60 that match": True})
    await button(page, "Delete").click()
    await page.get_by_role("dialog", name="Delete 60 triggers?").get_by_role("button", name="Delete").click()
    await expect(page.get_by_text("No trigger matches")).to_be_visible()
    assert (await names_in(user, None, "many"), await names_in(user, None, "timed")) == ([], ["timed"])


async def test_a_trigger_is_started_paused_and_tested_by_keyboard(page, user):
    await user.put_trigger(user.name, {"workflow": "ship", "manual": {}})
    await page.goto(f"#/triggers?search={user.name}")

    async def press(*keys):
        for key in keys:
            await page.keyboard.press(key)

    await field(page, f"Select {user.name}").focus()
    await press("Tab", "Tab", "Tab", "Enter")
    await expect(field(page, "id")).to_be_focused()
    await press("Tab", "7", "Enter")
    await expect(field(page, "id")).to_have_accessible_description(re.compile("Nothing gives this input a value"))
    await expect(field(page, "fast")).to_have_accessible_description(re.compile("must be of type boolean"))
    await press("4", "2", "Tab", "Backspace", "Enter")
    [run] = await user.reach(1)
    assert (run["inputs"], run["state"]) == ({"id": "42", "fast": False}, "succeeded")

    await expect(button(page, "Start now")).to_be_focused()
    await press("Tab", "Enter")
    await expect(button(page, "Resume")).to_be_focused()
    assert (await user.trigger(user.name))["state"] == "paused"
    await press("Enter")
    await expect(button(page, "Pause")).to_be_focused()
    await press("Tab", "Tab", "Enter", "Escape")
    await expect(button(page, f"Actions for {user.name}")).to_be_focused()
    await press("Enter", "ArrowDown", "Enter")
    await expect(field(page, "id")).to_be_focused()
    await press("x", "Enter")
    assert [run["mode"] for run in await user.reach(2)] == ["production", "test"]


async def test_a_triggers_page_shows_its_runs_and_drops_as_text(page, user):
    trigger = {"workflow": "tick", "event": {"topic": "shown"}, "key": "{{ event.data.k }}", "description": HOSTILE}
    await user.put_trigger(HOSTILE, {**trigger, "labels": [HOSTILE]})
    for _ in range(2):
        await user.emit("shown", {"k": HOSTILE}, id=HOSTILE)
    await page.goto("#/triggers?source=event")
    await page.get_by_role("link", name=HOSTILE).click()
    await expect(page.get_by_role("link", name=re.compile(r"1\s*Succeeded"))).to_be_visible()
    await expect(page.get_by_role("table", name="Recent runs")).to_contain_text(HOSTILE)
    await expect(page.get_by_role("table", name="Dropped events")).to_contain_text(f"{HOSTILE}Duplicate")
    await expect(page.locator("pre")).to_contain_text("topic: shown")
    await expect(page.locator("main img")).to_have_count(0)

    await button(page, "More actions").click()
    await page.get_by_role("menuitem", name="Disable").click()
    await expect(button(page, "Enable")).to_be_visible()
    await expect(button(page, "Start now")).to_have_count(0)
    await button(page, "More actions").click()
    await page.get_by_role("menuitem", name="Delete").click()
    await button(page, "Delete").click()
    await expect(page.get_by_role("heading", name="Triggers", exact=True)).to_be_visible()
    assert await names_in(user, None, "onerror") == []


async def test_a_viewer_is_offered_no_change_and_no_signal(page, user):
    trigger = {"workflow": "tick", "manual": {}, "constraints": [{"external": {"name": "loaded"}}]}
    await user.put_trigger(user.name, trigger)
    token = (await user.request("POST", "/v1/tokens", json={"name": "looker", "role": "viewer"}))[1]["token"]
    await page.context.clear_cookies()
    await page.context.request.post("/v1/session", data={"token": token})
    await page.goto(f"#/triggers/{user.name}")
    await expect(page.get_by_text("Waits for the signal 'loaded'")).to_be_visible()
    await expect(page.locator("pre")).to_have_text([re.compile("^triggers:")])
    await page.get_by_role("link", name="Triggers").last.click()
    await button(page, f"Actions for {user.name}").click()
    await expect(page.get_by_role("menuitem")).to_have_text(["View runs", "Why did it fire, or not?"])
    await expect(page.get_by_role("checkbox")).to_have_count(0)
