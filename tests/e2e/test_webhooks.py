import asyncio
import hmac
import json
import random
from urllib.parse import urlencode

import pytest

from hairspring import HairspringError
from support.cases import outside_cases


async def deliver(user, body, delivery="d-1", event="push", secret="it's a secret", hook="github", signed=None):
    signature = "sha256=" + hmac.new(secret.encode(), signed or body, "sha256").hexdigest()
    headers = {"X-Hub-Signature-256": signature, "X-GitHub-Event": event, "X-GitHub-Delivery": delivery}
    return (await user.request("POST", f"/hooks/{hook}", token=False, headers=headers, data=body))[0]


@pytest.fixture
async def hook(user):
    await user.apply({"webhooks": {user.name: {"verify": "github", "secret": ["GITHUB_WEBHOOK", "NEXT"]}}})
    await user.define(event={"topic": f"{user.name}.>"})
    return user.name


async def test_real_deliveries_shuffled_and_doubled_give_exactly_the_expected_runs(user):
    folder = outside_cases("github")
    assert (await user.command("apply", folder / "definitions.yaml"))[0] == 0
    deliveries = [json.loads(line) for line in (folder / "deliveries.jsonl").read_text().splitlines()] * 2
    random.Random(2).shuffle(deliveries)
    statuses = await asyncio.gather(
        *(deliver(user, json.dumps(d["payload"]).encode(), d["delivery"], d["event"]) for d in deliveries)
    )
    assert statuses == [202] * 106
    await user.settle()
    for trigger, expected in json.loads((folder / "expected.json").read_text()).items():
        runs = await user.reach(len(expected), trigger=trigger)
        assert sorted(run["steps"][0]["output"]["delivery"] for run in runs) == sorted(expected), trigger


async def test_only_a_delivery_with_the_right_signature_is_stored(user, hook):
    assert await deliver(user, b'{"n": 1}', hook=hook, secret="wrong") == 401
    assert await deliver(user, b'{"n": 2}', hook=hook, signed=b'{"n": 1}') == 401
    assert (await user.request("POST", f"/hooks/{hook}", data=b"{}"))[0] == 401
    assert await deliver(user, b"{}", hook="nothing") == 404
    assert await deliver(user, b"{}", hook=hook, event="a b") == 400
    assert await deliver(user, b'{"n": 3}', "d-3", hook=hook) == 202
    assert (
        await deliver(user, urlencode({"payload": '{"n": "é 4"}'}).encode(), "d-4", hook=hook, secret="the next one")
        == 202
    )
    runs = await user.reach(2)
    assert [(run["event_id"], run["steps"][0]["output"]) for run in runs] == [("d-3", {"n": 3}), ("d-4", {"n": "é 4"})]
    event = (await user.run(runs[0]["id"]))["event"]
    assert event["topic"] == f"{hook}.push"
    assert "x-hub-signature-256" not in event["headers"]


async def test_a_webhooks_topics_take_events_from_nowhere_else(user, hook):
    with pytest.raises(HairspringError, match="only deliveries verified"):
        await user.emit(f"{hook}.push")
    await user.publish({}, topic=f"{hook}.push")
    await user.publish({}, topic=f"{hook}.push", headers={"Nats-Msg-Id": "hairspring-inbox.1.guess.0"})
    await user.settle()
    assert await user.all_runs() == []


async def test_a_trigger_can_demand_a_webhook_on_a_topic_of_its_own(user):
    webhook = {
        "verify": "github",
        "secret": "NEXT",
        "topic": "repo.{{ event.data.action }}",
        "id": "{{ event.data.n }}",
    }
    await user.apply({"webhooks": {"custom": webhook}})
    await user.define(event={"topic": "repo.opened", "webhook": "custom"})
    await user.emit("repo.opened", {})
    assert await deliver(user, b'{"action": "opened", "n": 9}', hook="custom", secret="the next one") == 202
    await user.settle()
    assert [run["event_id"] for run in await user.all_runs()] == ["9"]


async def test_a_webhook_whose_secret_is_not_set_accepts_nothing(user):
    await user.apply({"webhooks": {"unset": {"verify": "github", "secret": "UNSET"}}})
    assert await deliver(user, b"{}", hook="unset", secret="") == 503
