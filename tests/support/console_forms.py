"""Filling in the console's form for a trigger."""

from playwright.async_api import expect

SHIP = {
    "inputs": {"id": {"type": "string"}, "fast": {"type": "boolean", "default": False}},
    "steps": [{"id": "pack", "set": "{{ inputs }}"}],
}
SURROUNDINGS = {
    "workflows": {"ship": SHIP, "tick": {"steps": [{"id": "note", "set": 1}]}},
    "calendars": {"office": {"weekends": True}},
    "queues": {"invoices": {}},
    "connections": {"warehouse": {"postgres": "NEXT"}},
    "contacts": {"on-call": {"webhook": "NEXT"}},
}
HOSTILE = '<img src=x onerror=alert(1)> "a/b" ?#%&\'ü'


def field(page, label):
    return page.get_by_label(label, exact=True).filter(visible=True).and_(page.locator("input, select, textarea"))


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def put(page, values):
    """Sets each labelled control in turn. True ticks a checkbox or picks a radio button."""
    for label, value in values.items():
        control = field(page, label).last
        if isinstance(value, bool):
            await control.set_checked(value)
        elif await control.evaluate("control => control.tagName") == "SELECT":
            await control.select_option(label=value)
        else:
            await control.fill(value)


async def unfold(page, title):
    await page.locator("summary", has_text=title).click()


async def begin(page, name, workflow="tick"):
    await page.goto("#/new-trigger")
    await put(page, {"Name": name, "Workflow": workflow})


async def save(page, user, name):
    """The definition that the form applied."""
    await page.locator(".form-footer .primary").click()
    await expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
    return (await user.trigger(name))["definition"]
