"""The console in the Chromium on PATH. An error in the browser's log, such as a breach of the CSP, fails the test."""

import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

expect.set_options(timeout=30_000)


def _is_refusal(message):
    """Chromium logs every 4xx, and the API's are often what a test is after."""
    return "status of 4" in message.text and "/v1/" in message.location["url"]


@asynccontextmanager
async def browsing(url, token=None, **options):
    """Gives a page, signed in if there is a token: `await page.goto("#/runs")`. Options are those of Playwright's contexts."""
    program = shutil.which("chromium")
    assert program, "the console's tests need `chromium` on PATH"
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
        options = {"viewport": {"width": 1360, "height": 860}, **options}
        context = await browser.new_context(base_url=f"{url}/console/", **options)
        if token:
            reply = await context.request.post("/v1/session", data={"token": token})
            assert reply.ok, await reply.text()
        page, faults = await context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("console", lambda said: said.type != "error" or _is_refusal(said) or faults.append(said.text))
        try:
            yield page
        finally:
            await browser.close()
            assert not faults, f"the browser logged errors: {faults}"
