"""The console's Events, Why? and Plan pages."""

from playwright.async_api import expect

from support.browser import browsing

MARKUP = "<img src=x onerror=alert(1)>"


async def test_the_tail_filters_pauses_and_explains(user):
    await user.define(name="big", event={"topic": "tail.orders"}, when={"total": {"gt": 100}})
    async with browsing(user.cluster.url, user.cluster.token) as page:
        await page.goto("#/events?topic=tail.*")
        await expect(page.get_by_text("No retained event is on this topic")).to_be_visible()
        await user.emit("elsewhere", id="unseen")
        await user.emit("tail.orders", {"total": MARKUP}, id=MARKUP)
        rows = page.locator("details.event-row")
        await expect(rows).to_have_count(1)

        await rows.locator("summary").first.press("Enter")
        await expect(page.get_by_role("table", name="Tests of big")).to_contain_text(MARKUP)
        await expect(page.get_by_text("No match")).to_be_visible()
        await page.set_viewport_size({"width": 390, "height": 800})
        uncut = "parts => parts.every(part => part.scrollWidth <= part.clientWidth)"
        assert await page.locator(".verdict .scroll, .verdict td, .verdict .clip").evaluate_all(uncut)
        await expect(page.locator("main img")).to_have_count(0)

        await user.emit("tail.orders", {"total": 500}, id="later")
        await user.settle()
        await expect(rows).to_have_count(1)
        await page.get_by_role("button", name="Resume").click()
        await expect(rows).to_have_count(2)
        await page.get_by_role("searchbox").fill("a..b")
        await expect(page.get_by_text("has an empty part")).to_be_visible()

        await page.goto("#/why")
        question = page.get_by_role("textbox")
        await question.fill("later")
        await question.press("Enter")
        await expect(page.get_by_text("It fired big.")).to_be_visible()
        await page.get_by_role("list", name="Runs of big").get_by_role("link", name="Why?").click()
        await expect(page.get_by_text("It succeeded.")).to_be_visible()

        await user.emit("tail.orders", {"total": 500}, id="later")
        await user.settle()
        [run] = await user.all_runs("big")
        await page.goto("#/triggers/big")
        await page.get_by_role("link", name="Why did it fire").click()
        await page.get_by_role("table", name="Recent drops").get_by_role("link", name=run["id"]).click()
        await page.get_by_role("link", name="What else it fired").click()
        await expect(page.get_by_role("heading", name="Event later")).to_be_visible()
        for subject, text in [("big", "listens to tail.orders"), ("no/such é", "Nothing is known as “no/such é”")]:
            await question.fill(subject)
            await question.press("Enter")
            await expect(page.get_by_text(text)).to_be_visible()


async def test_a_plan_marks_faults_keeps_the_text_and_compares(user):
    await user.define(name="planned", when={"total": {"gt": 100}})
    await user.publish({"total": 50}, id="small", topic="planned")
    edited = "triggers:\n  planned:\n    workflow: {}\n    event: {{topic: planned}}\n"
    async with browsing(user.cluster.url, user.cluster.token) as page:
        await page.goto("#/plan")
        text = page.get_by_label("Definitions")
        await text.fill(edited.format("nowhere"))
        await page.get_by_role("button", name="Compare").click()
        await expect(page.get_by_text("Line 3:")).to_be_visible()
        await expect(text).to_have_attribute("aria-invalid", "true")
        await expect(text).to_have_value(edited.format("nowhere"))

        await text.fill(edited.format("planned"))
        since = page.get_by_label("Events since")
        await since.fill("lately")
        await since.press("Enter")
        await expect(since).to_have_attribute("aria-invalid", "true")
        await since.fill("1h")
        await text.press("Control+Enter")
        await expect(since).not_to_have_attribute("aria-invalid", "true")
        await expect(page.get_by_role("table", name="Comparison")).to_contain_text("1 gained")
        await page.get_by_role("link", name="small").click()
        await expect(page.get_by_role("table", name="Tests of planned")).to_contain_text("50")
    assert "when" in (await user.trigger("planned"))["definition"]
