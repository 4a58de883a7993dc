"""API lists and console pages over a large backlog, a long history and many schedules, all at once."""

import shutil
import statistics
import time

import aiohttp
from playwright.async_api import async_playwright

from rig import running
from scale import hold_a_backlog, make_a_history, schedules

LISTS = (
    *("runs", "runs?state=running", "runs?state=pending", "runs?state=failed", "runs?trigger=held"),
    *("triggers", "triggers?search=s99", "triggers?state=paused", "workflows", "events", "queues", "workers"),
    *("calendars", "incidents", "alerts", "services", "overview", "upcoming"),
)
PAGES = ("", "runs", "runs/{run}", "triggers", "triggers/held", "workflows", "events", "queues", "workers", "calendars")

# From the change of address until the page has its data and has been painted.
_OPEN = """async (hash) => {
    const main = document.querySelector("main"), started = performance.now();
    await new Promise((done) => {
        const watcher = new MutationObserver(() => main.ariaBusy === "false" && done(watcher.disconnect()));
        watcher.observe(main, { attributes: true });
        location.hash = hash;
    });
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    if (!main.querySelector("h1")) throw new Error(`${hash}: ${main.textContent}`);
    return performance.now() - started;
}"""


async def _lists(rig):
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {rig.token}"}, raise_for_status=True) as http:

        async def read(path):
            started = time.perf_counter()
            async with http.get(f"{rig.url}/v1/{path}") as response:
                await response.read()
            return 1000 * (time.perf_counter() - started)

        return {path: round(statistics.median([await read(path) for _ in range(5)])) for path in LISTS}


async def _pages(rig):
    [run] = [run["id"] async for run in rig.client.runs(limit=1)]
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page()
        await page.request.post(f"{rig.url}/v1/session", data={"token": rig.token})
        await page.goto(f"{rig.url}/console/#/workers")
        await page.wait_for_selector("main[aria-busy=false]")
        rounds = [[await page.evaluate(_OPEN, f"#/{path.format(run=run)}") for path in PAGES] for _ in range(3)]
        await browser.close()
    return {f"#/{path}": round(statistics.median(ms)) for path, *ms in zip(PAGES, *rounds, strict=True)}


async def lists_and_pages(dsn, backlog=1_000_000, history=5_000_000, triggers=10_000):
    """Median milliseconds of each, once the week's firings have been counted; that takes `counting_s`."""
    async with running(dsn) as rig:
        await make_a_history(rig, history)
        await hold_a_backlog(rig, backlog)
        hour = (time.gmtime().tm_hour + 12) % 24
        await rig.client.apply(schedules(triggers, lambda n: f"{n % 60} {hour} * * *"))
        await rig.database.execute("vacuum analyze")
        started = time.perf_counter()
        assert sum((await rig.client.upcoming())["hours"]) == 7 * triggers
        counting = round(time.perf_counter() - started, 2)
        assert (await rig.client.overview())["unfinished"] == backlog
        return {"counting_s": counting, "lists": await _lists(rig), "pages": await _pages(rig)}
