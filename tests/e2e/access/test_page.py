from playwright.async_api import expect

from support.access import bearer
from support.browser import browsing


async def test_an_admin_makes_and_revokes_a_token_and_finds_both_in_the_audit_log(user):
    name = "<b>shop</b>"
    async with browsing(user.cluster.url, user.cluster.token) as page:
        await page.goto("#/access?tab=audit")
        await page.get_by_role("link", name="Access").click()
        await page.get_by_role("button", name="New token").click()
        await page.get_by_role("textbox", name="Name").fill(name)
        await page.get_by_role("combobox", name="Role").select_option("publisher")
        await page.get_by_label("Topics").fill("orders..created")
        await page.get_by_role("button", name="Create").click()
        await expect(page.get_by_label("Topics")).to_have_attribute("aria-invalid", "true")
        await page.get_by_label("Topics").fill("orders.>\n")
        await page.get_by_role("button", name="Create").click()
        token = await page.locator("dialog pre").inner_text()
        assert (await user.request("POST", "/v1/events/orders.created", False, bearer(token)))[0] == 202
        await page.get_by_role("button", name="Close").click()

        await page.get_by_role("button", name=f"Revoke {name}").click()
        await page.get_by_role("button", name="Revoke", exact=True).click()
        await expect(page.get_by_role("row").filter(has_text=name)).to_contain_text("Revoked")
        assert (await user.request("POST", "/v1/events/orders.created", False, bearer(token)))[0] == 401
        await page.get_by_role("tab", name="Audit log").click()
        await page.get_by_label("Target").fill(f"tokens/{name}")
        await expect(page.locator("tbody code")).to_have_text(["tokens.revoke", "tokens.create"])

        viewer = (await user.create_token("viewer", "viewer"))["token"]
        await page.request.post("/v1/session", data={"token": viewer})
        await page.reload()
        await expect(page.get_by_text("Your role may not see this")).to_be_visible()
        await expect(page.get_by_role("link", name="Access")).to_have_count(0)
