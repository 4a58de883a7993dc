"""The console's shell, overview, runs, queues and calendars, in a real browser."""

from playwright.async_api import expect

from support.browser import browsing

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>"
WAITS = [{"id": "hold", "wait": {"for": "1h"}}, {"id": "end", "fail": "{{ event.data.text }}"}]


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


async def test_a_run_is_controlled_from_its_page_and_hostile_text_stays_text(user, page):
    await user.define(WAITS, key="{{ event.data.text }}")
    run_id = await user.fire(user.name, data={"text": HOSTILE})
    await page.goto(f"#/runs/{run_id}")
    state, dialog = page.locator(".heading .badge"), page.get_by_role("dialog")
    await expect(button(page, "Release")).to_be_visible()
    await button(page, "Pause").click()
    await expect(state).to_have_text("Paused")
    await button(page, "Resume").click()
    await expect(state).to_have_text("Running")

    await button(page, "Release").click()
    await dialog.get_by_label("Data").fill("{oops")
    await button(dialog, "Release").click()
    await expect(dialog.get_by_label("Data")).to_have_attribute("aria-invalid", "true")
    await dialog.get_by_label("Data").fill("")
    await button(dialog, "Release").click()
    await expect(state).to_have_text("Failed")
    await expect(page.get_by_label("The chosen step")).to_contain_text(HOSTILE)
    assert await page.locator("main img, main script").count() == 0

    await button(page, "Retry").click()
    await expect(page.get_by_label("The chosen step")).to_contain_text("Attempt 2")
    pending, first = page.locator(".runs-track i").nth(0), page.locator(".runs-track i").nth(1)
    share = "(bar, edge) => Number(bar.style.getPropertyValue(edge))"
    assert await pending.evaluate(share, "--to") <= await first.evaluate(share, "--from")
    await button(page, "Roll back").click()
    await button(dialog, "Roll back").click()
    await expect(page.get_by_role("heading", name="Runs", exact=True)).to_be_visible()
    assert await user.all_runs() == []


async def test_runs_are_acted_on_in_bulk_and_by_keyboard(user, page):
    await user.define(delay="1h")
    for _ in range(28):
        await user.emit(user.name)
    await page.goto(f"#/runs?trigger={user.name}")
    await user.reach(28, ["pending"])
    await expect(page.locator("tbody tr")).to_have_count(28)
    await page.keyboard.press("Tab")
    await expect(page.get_by_text("Skip to content")).to_be_focused()
    await page.keyboard.press("Enter")
    await page.keyboard.press("Tab")
    await expect(page.get_by_label("Trigger's name")).to_be_focused()

    await page.get_by_label("Page size").select_option("25")
    await expect(page.locator("tbody tr")).to_have_count(25)
    await page.get_by_label("Select all on this page").press("Space")
    await page.set_viewport_size({"width": 390, "height": 500})
    for _ in range(45):
        await page.keyboard.press("Tab")
        focus, bar = [await page.locator(selector).bounding_box() for selector in (":focus", ".bulk")]
        assert focus["y"] + focus["height"] <= bar["y"]
    await button(page, "Stop").press("Enter")
    await page.keyboard.press("Escape")
    await expect(button(page, "Stop")).to_be_focused()
    await button(page, "Pause").press("Enter")
    await expect(page.get_by_text("Paused 25 runs.")).to_be_visible()
    assert len(await user.all_runs(state="paused")) == 25

    await page.get_by_label("State", exact=True).select_option("paused")
    await button(page, "Act on all that match…").click()
    await page.get_by_role("dialog").get_by_label("Action").select_option("stop")
    await button(page, "Apply to all").click()
    await expect(page.get_by_text("No runs match")).to_be_visible()
    await user.reach(25, ["stopped"])


async def test_the_overview_queues_and_calendars(user, page):
    queue = {"schema": {"type": "object", "required": ["n"]}, "sla": "1h"}
    await user.apply({"queues": {"jobs": queue}, "calendars": {"office": {"yearly": ["12-24"]}}})
    await user.define(name="nightly", schedule={"cron": "0 3 * * *"})
    await user.define([{"id": "end", "fail": "no"}], name="broken")
    alert = {"events": ["run_failed"], "triggers": ["broken"], "to": ["pager"]}
    await user.apply({"contacts": {"pager": {"webhook": "UNSET_URL"}}, "alerts": {"broken": alert}})
    await user.wait(await user.fire("broken"))
    await page.goto("../")
    await expect(page.locator(".card", has_text="Undelivered alerts")).to_contain_text("To pager")
    await expect(page.locator(".overview-list .badge.good")).to_have_count(len(user.cluster.replicas))
    await page.get_by_role("button", name="03:00: 1 firing").last.click()
    await expect(page.get_by_role("dialog")).to_contain_text("nightly")

    await page.goto("#/queues")
    await page.get_by_role("link", name="jobs").click()
    await button(page, "Add an item").click()
    data = page.get_by_label("Data")
    await data.fill('{"m": 1}')
    await button(page, "Add").click()
    await expect(data).to_have_attribute("aria-invalid", "true")
    await expect(data).to_have_value('{"m": 1}')
    await data.fill('{"n": 9007199254740993}')
    await button(page, "Add").click()
    await expect(page.locator("tbody")).to_contain_text("9007199254740993")

    await page.goto("#/calendars")
    await expect(page.get_by_role("listitem")).to_contain_text("24 Dec")
    await page.goto("#/calendars?name=gone")
    await expect(page.get_by_text("There is no calendar 'gone'.")).to_be_visible()
    await page.goto("#/why/50%off")
    await expect(page.get_by_text("Nothing is known as “50%off”")).to_be_visible()
    await page.goto("#/workers")
    await expect(page.get_by_text("No worker has been seen")).to_be_visible()

    await page.goto("#/runs")
    leave = "filter => { location.hash = '#/queues'; filter.dispatchEvent(new Event('change')); }"
    await page.get_by_label("State", exact=True).evaluate(leave)
    await expect(page.get_by_role("heading", name="Queues", exact=True)).to_be_visible()


async def test_signing_in_and_what_a_viewer_sees(user):
    run_id = (await user.run_once([{"id": "end", "fail": "no"}]))["id"]
    token = (await user.create_token("looker", "viewer"))["token"]
    _, link, _ = await user.command("console")
    async with browsing(user.cluster.url) as page:
        response = await page.goto(f"#/runs/{run_id}")
        assert "require-trusted-types-for 'script'" in response.headers["content-security-policy"]
        await page.get_by_label("Token").fill("wrong")
        await page.keyboard.press("Enter")
        await expect(page.get_by_label("Token")).to_have_attribute("aria-invalid", "true")
        await page.get_by_label("Token").fill(token)
        await page.keyboard.press("Enter")
        await expect(page.locator(".heading .badge")).to_have_text("Failed")
        await expect(button(page, "Retry")).to_have_count(0)
        await button(page, "Sign out").click()
        await expect(page.get_by_label("Token")).to_be_visible()

        await page.goto(next(word for word in link.split() if "#signin=" in word))
        await expect(page.get_by_role("heading", name="Overview")).to_be_visible()
        assert "signin" not in page.url
