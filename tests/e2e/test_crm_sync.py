"""A poll that backs up a webhook, and the example that is built on one."""

import hmac
import json
from datetime import UTC, datetime
from pathlib import Path

from aiohttp import web

from support.polls import define, polled_again, serving_api
from support.waiting import until

EXAMPLE = Path(__file__).parents[2] / "examples/crm-sync/hairspring.yaml"


async def deliver(user, content, secret=b"it's a secret"):
    body = json.dumps(content).encode()
    headers = {"X-Signature": hmac.new(secret, body, "sha256").hexdigest(), "Content-Type": "application/json"}
    status, _ = await user.request("POST", "/hooks/crm", token=False, headers=headers, data=body)
    assert status // 100 == 2


async def test_either_the_webhook_or_the_poll_may_deliver_and_one_run_results(user):
    await user.apply({"webhooks": {"crm": {"verify": "hmac", "header": "X-Signature", "secret": "GITHUB_WEBHOOK"}}})
    delivered, dropped, late = ({"id": name, "at": 1} for name in ("delivered", "dropped", "late"))
    async with serving_api() as api:
        await define(user, api.poll(), event={"topic": "crm"}, dedupe={"by": "{{ event.data.id }}"})
        await deliver(user, delivered)
        api.items = [delivered, dropped, late]
        await user.reach(3)
        await deliver(user, late)
        await polled_again(user)
        await user.disable(user.name)
    topics = [
        (run["event"]["data"]["id"], run["event"]["topic"])
        for run in [await user.run(r["id"]) for r in await user.all_runs()]
    ]
    assert sorted(topics) == [("delivered", "crm"), ("dropped", "poll"), ("late", "poll")]


async def test_the_example(launch, target, tmp_path):
    user = await launch(SECRET_CRM_WEBHOOK="it's a secret", SECRET_CRM_TOKEN="crm-token")
    user.name, contacts = "won-contacts", {}

    def edit(name, stage):
        now = datetime.now(UTC).isoformat()
        contacts[name] = {"id": name, "email": f"{name}@example.com", "stage": stage, "updated_at": now}
        return contacts[name]

    async def crm(request, page):
        assert (request.path, request.headers["Authorization"]) == ("/api/contacts", "Bearer crm-token")
        return web.json_response({"contacts": list(contacts.values()), "next_page": None})

    async with serving_api() as api:
        api.fault = crm
        text = EXAMPLE.read_text().replace("https://crm.example.com", api.url).replace("every: 5m", "every: 100ms")
        (tmp_path / "crm.yaml").write_text(text.replace("https://billing.example.com", f"{target.url}/hang"))
        status, _, errors = await user.command("apply", tmp_path / "crm.yaml")
        assert status == 0, errors

        await deliver(user, early := edit("ada", "lead"))
        await deliver(user, edit("ada", "won"))
        await deliver(user, early | {"email": "late@example.com"})
        await deliver(user, edit("ada", "won"))
        await deliver(user, edit("ada", "lost"))
        await deliver(user, edit("ada", "won"))
        edit("bob", "won")  # its webhook is dropped
        edit("eve", "lead")
        await polled_again(user)
        await until(lambda: len(target.calls) == 2, "both contacts' first runs")
        runs = [(run["key"], run["state"]) for run in await user.all_runs()]
        assert runs == [("ada", "running"), ("ada", "pending"), ("bob", "running")]

        target.release.set()
        assert len(await user.reach(3, states=["succeeded"])) == 3
        assert sorted(json.loads(call.body)["contact"] for call in target.calls) == ["ada", "ada", "bob"]
