import asyncio
import gzip
import hmac
import json
import random
import time
from base64 import b64encode
from datetime import UTC, datetime
from urllib.parse import quote, urlencode

import pytest
import standardwebhooks
from slack_sdk.signature import SignatureVerifier
from stripe import WebhookSignature

from hairspring import HairspringError
from support.cases import outside_cases
from support.cluster import Cluster

OLD, NEW = (f"whsec_{b64encode(word * 8).decode()}" for word in (b"old", b"new"))
TOKEN = "k3y/with+odd=chars"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    secrets = {"GITHUB_WEBHOOK": "it's a secret", "NEXT": "the next one", "OLD": OLD, "NEW": NEW, "TOKEN": TOKEN}
    settings = {f"SECRET_{name}": value for name, value in (secrets | {"NOT_BASE64": "whsec_abcde"}).items()}
    cluster = Cluster(postgres, tmp_path_factory.mktemp("cluster"), **settings)
    try:
        yield asyncio.run(cluster.start())
    finally:
        cluster.close()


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
    assert statuses == [200] * 106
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
    assert await deliver(user, b'{"n": 3}', "d-3", hook=hook) == 200
    assert (
        await deliver(user, urlencode({"payload": '{"n": "é 4"}'}).encode(), "d-4", hook=hook, secret="the next one")
        == 200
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
    assert await deliver(user, b'{"action": "opened", "n": 9}', hook="custom", secret="the next one") == 200
    await user.settle()
    assert [run["event_id"] for run in await user.all_runs()] == ["9"]


async def test_a_webhook_whose_secret_is_not_set_accepts_nothing(user):
    await user.apply({"webhooks": {"unset": {"verify": "github", "secret": "UNSET"}}})
    assert await deliver(user, b"{}", hook="unset", secret="") == 503


def by_standard(body, secret, at, id="evt_1"):
    signature = standardwebhooks.Webhook(secret).sign(id, datetime.fromtimestamp(at, UTC), body)
    return {"webhook-id": id, "webhook-timestamp": str(at), "webhook-signature": f"v1,b3RoZXI= {signature}"}


def by_stripe(body, secret, at):
    return {"Stripe-Signature": WebhookSignature.generate_signature_header(body, secret, at) + ",v1=00,v0=00"}


def by_slack(body, secret, at):
    signature = SignatureVerifier(secret).generate_signature(timestamp=str(at), body=body)
    return {"X-Slack-Request-Timestamp": str(at), "X-Slack-Signature": signature}


def by_shopify(body, secret, at):
    signature = b64encode(hmac.digest(secret.encode(), body.encode(), "sha256")).decode()
    ids = {"X-Shopify-Event-Id": "evt_1", "X-Shopify-Webhook-Id": secret[-4:]}
    return {"X-Shopify-Hmac-Sha256": signature, "X-Shopify-Topic": "invoice/paid", **ids}


def by_hex(body, secret, at):
    return {"X-Proof": hmac.new(secret.encode(), body.encode(), "sha256").hexdigest().upper()}


def by_base64(body, secret, at):
    return {"X-Proof": "v1=" + b64encode(hmac.digest(secret.encode(), body.encode(), "sha512")).decode()}


PAID = {"id": "evt_1", "type": "invoice.paid", "total": "é 10"}
MENTION = {"type": "event_callback", "event_id": "evt_1", "event": {"type": "app_mention", "text": "é 10"}}
HMAC = {"verify": "hmac", "header": "X-Proof", "id": "{{ event.data.id }}"}
SCHEMES = {
    "standard": ({"verify": "standard"}, by_standard, PAID, ".invoice.paid"),
    "stripe": ({"verify": "stripe"}, by_stripe, PAID, ".invoice.paid"),
    "slack": ({"verify": "slack"}, by_slack, MENTION, ".app_mention"),
    "shopify": ({"verify": "shopify"}, by_shopify, PAID, ".invoice.paid"),
    "hex": (HMAC, by_hex, PAID, ""),
    "base64": ({**HMAC, "algorithm": "sha512", "encoding": "base64", "prefix": "v1="}, by_base64, PAID, ""),
}


async def listen(user, secret=("NEW", "OLD"), **webhook):
    await user.apply({"webhooks": {user.name: {"secret": list(secret), **webhook}}})
    await user.define(event={"topic": [user.name, f"{user.name}.>"]})


async def post(user, body, headers, **options):
    return await user.request("POST", f"/hooks/{user.name}", token=False, headers=headers, data=body, **options)


async def signed(user, sign, body, secret=NEW, age=0, headers=None):
    return await post(user, body, {**sign(body, secret, int(time.time()) - age), **(headers or {})})


async def stored(user):
    await user.settle()
    return [(await user.run(run["id"]))["event"] for run in await user.all_runs()]


@pytest.mark.parametrize("scheme", SCHEMES)
async def test_a_providers_delivery_fires_once_and_a_bad_one_never(user, scheme):
    webhook, sign, content, kind = SCHEMES[scheme]
    await listen(user, **webhook)
    body, now = json.dumps(content, ensure_ascii=False), int(time.time())
    headers = sign(body, NEW, now)
    refused = [
        await post(user, body, {}),
        await post(user, body.replace("10", "99"), headers),
        await post(user, body, dict.fromkeys(headers, "é,=")),
        await signed(user, sign, body, secret="whsec_b3RoZXI="),
    ]
    if scheme in ("standard", "stripe", "slack"):
        refused += [await signed(user, sign, body, age=age) for age in (330, -330)]
        stale = sign(body, NEW, now - 330)
        refused.append(await post(user, body, {k: v.replace(str(now - 330), str(now)) for k, v in stale.items()}))
        padded = {name: value.replace(str(now), f"{now:05000}") for name, value in headers.items()}
        refused.append(await post(user, body, padded))
    assert {status for status, _ in refused} == {401}
    assert await stored(user) == []

    status, answer = await post(user, body, headers)
    id = answer["id"]
    assert (status, id.partition(":")[0] if scheme == "shopify" else id) == (200, "evt_1")
    as_cloudevent = {"ce-id": "evt_1", "ce-source": "elsewhere"}
    assert await signed(user, sign, body, OLD, 270, as_cloudevent) == (200, {"id": id})
    [event] = await stored(user)
    assert (event["id"], event["topic"], event["data"]) == (id, user.name + kind, content)
    assert max(headers.values(), key=len) not in event["headers"].values()


async def test_the_standard_challenge_is_answered_with_the_newest_secret_and_svix_names_are_read(user):
    await listen(user, ("NOT_BASE64", "NEW", "OLD"), verify="standard")
    async with user.http.post(f"{user.cluster.url}/hooks/{user.name}", headers={"webhook-challenge": "abc="}) as reply:
        assert reply.status == 204
        answer = reply.headers["webhook-challenge-response"]
    assert answer == standardwebhooks.Webhook(NEW).endpoint_verification_response("abc=")
    headers = {name.replace("webhook", "svix"): v for name, v in by_standard("{}", OLD, int(time.time())).items()}
    assert (await post(user, "{}", headers))[0] == 200
    assert [event["id"] for event in await stored(user)] == ["evt_1"]
    assert "is base64" in user.cluster.logs()
    assert "abcde" not in user.cluster.logs()


async def test_slacks_handshakes_are_answered_only_when_signed_and_are_no_events(user):
    await listen(user, verify="slack")
    body = json.dumps({"type": "url_verification", "token": "legacy", "challenge": "echo-me"})
    status, problem = await post(user, body, {})
    assert status == 401
    assert "echo-me" not in str(problem)
    assert await signed(user, by_slack, body) == (200, {"challenge": "echo-me"})
    assert await signed(user, by_slack, "ssl_check=1&token=legacy", headers=FORM) == (200, None)
    assert await stored(user) == []


async def test_slacks_three_kinds_of_body_are_stored_without_their_tokens(user):
    await listen(user, verify="slack")
    callback = {**MENTION, "token": "legacy", "event": {"type": "function_executed", "bot_access_token": "legacy"}}
    command = urlencode({"token": "legacy", "command": "/deploy", "text": "é now", "trigger_id": "t-1"})
    action = urlencode({"payload": json.dumps({"token": "legacy", "type": "block_actions", "trigger_id": "t-2"})})
    assert (await signed(user, by_slack, json.dumps(callback)))[0] == 200
    assert await signed(user, by_slack, command, headers=FORM) == (200, None)
    assert await signed(user, by_slack, action, headers=FORM) == (200, None)
    assert (await signed(user, by_slack, '{"token": "legacy", '))[0] == 400
    events = await stored(user)
    assert [(event["topic"].removeprefix(user.name), event["id"]) for event in events] == [
        (".function_executed", "evt_1"),
        (".command.deploy", "t-1"),
        (".block_actions", "t-2"),
    ]
    assert events[1]["data"]["text"] == "é now"
    assert "legacy" not in json.dumps(events)


async def test_a_token_is_checked_and_kept_out_of_events_and_logs(user):
    await listen(user, ["TOKEN"], verify="token")
    url = f"/hooks/x?token={quote(TOKEN, safe='')}"
    assert (await post(user, "1", {}))[0] == 401
    assert (await post(user, "2", {"Authorization": f"Bearer {user.cluster.token}"}))[0] == 401
    assert (await post(user, "3", {}, params={"token": TOKEN[:-1]}))[0] == 401
    assert (await post(user, "4", {"Authorization": f"Bearer {TOKEN}"}))[0] == 200
    assert (await post(user, json.dumps({"to": url}), {"X-Original-Uri": url}, params={"token": TOKEN}))[0] == 200

    await listen(user, ["TOKEN"], verify="token", header="X-Door", prefix="Key ")
    assert (await post(user, "6", {"X-Door": TOKEN}, params={"token": TOKEN}))[0] == 401
    assert (await post(user, "7", {"X-Door": f"Key {TOKEN}"}))[0] == 200
    events = await stored(user)
    assert [event["data"] for event in events] == [4, {"to": "/hooks/x?token=[secret]"}, 7]
    assert "k3y" not in json.dumps(events) + user.cluster.logs()


async def test_forms_become_mappings_and_other_bodies_stay_what_they_are(user):
    await listen(user, verify="hmac", header="X-Proof")
    for body in ("to=%C3%A9+x&tag=a&tag=b&note=", '{"sent": "by curl -d"}', '{"sent": "by curl -d"}'):
        assert (await signed(user, by_hex, body, headers=FORM))[0] == 200
    assert await signed(user, by_hex, "a=b", headers={"Idempotency-Key": "k"}) == (200, {"id": "k"})
    for body in ("{broken", "[" * 200 + "]" * 200):
        assert (await signed(user, by_hex, body, headers={"Content-Type": "application/json"}))[0] == 400
    assert [event["data"] for event in await stored(user)] == [
        {"to": "é x", "tag": ["a", "b"], "note": ""},
        {"sent": "by curl -d"},
        {"sent": "by curl -d"},
        "a=b",
    ]


async def test_a_batch_is_stored_in_order_and_once(user):
    await listen(user, verify="standard", items="events")
    body = json.dumps({"events": [{"n": n // 2} for n in range(6)]})
    for _ in range(2):
        assert await signed(user, by_standard, body) == (200, {"ids": [f"evt_1:{n}" for n in range(6)]})
    assert await signed(user, by_standard, '{"events": []}') == (200, {"ids": []})
    assert (await signed(user, by_standard, '{"other": [1]}'))[0] == 400
    assert (await signed(user, by_standard, json.dumps({"events": [0] * 10_001})))[0] == 413
    assert [(e["id"], e["data"]["n"]) for e in await stored(user)] == [(f"evt_1:{n}", n // 2) for n in range(6)]


async def test_one_bad_item_refuses_its_whole_batch(user):
    await listen(user, **HMAC, items="$", topic=user.name + ".{{ event.data.kind }}")
    first, second = {"id": 1, "kind": "open"}, {"id": 2, "kind": "click"}
    status, problem = await signed(user, by_hex, json.dumps([{"id": 0, "kind": "open"}, {"kind": "open"}]))
    assert status == 400
    assert "Item 1" in problem["detail"]
    assert await signed(user, by_hex, json.dumps([first])) == (200, {"ids": ["1"]})
    assert await signed(user, by_hex, json.dumps([first, second])) == (200, {"ids": ["1", "2"]})
    assert [event["topic"] for event in await stored(user)] == [f"{user.name}.open", f"{user.name}.click"]


async def test_options_that_do_not_suit_are_refused(user):
    for webhook, complaint in [
        ({"verify": "stripe", "header": "X-Proof"}, "only for verify: hmac or token"),
        ({"verify": "github", "prefix": "sha256="}, "only for verify: hmac or token"),
        ({"verify": "token", "algorithm": "sha1"}, "only for verify: hmac;"),
        ({"verify": "shopify", "encoding": "hex"}, "only for verify: hmac;"),
        ({"verify": "token", "prefix": "Key "}, "needs 'header'"),
        ({"verify": "hmac"}, "needs 'header'"),
        ({"verify": "hmac", "header": "X-Proof: abc"}, "a header's name"),
        ({"verify": "hmac", "header": "X-Proof", "algorithm": "md5"}, "one of sha1"),
        ({"verify": "standard", "items": "events["}, "is not a path"),
    ]:
        with pytest.raises(HairspringError, match=complaint):
            await listen(user, **webhook)


async def test_each_delivery_with_no_id_is_an_event_and_keeps_its_query_but_not_its_token(user):
    await listen(user, ["TOKEN"], verify="token")
    for door in ("front", "back", "back"):
        assert (await post(user, '{"state": "open"}', {}, params={"token": TOKEN, "door": door}))[0] == 200
    assert [event["query"] for event in await stored(user)] == [{"door": door} for door in ("front", "back", "back")]


async def test_multipart_json_lines_and_gzip_deliveries_are_read(user):
    async def deliver_signed(body, over=None, **headers):
        proof = hmac.new(NEW.encode(), over or body, "sha256").hexdigest()
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        assert (await post(user, body, {"X-Proof": proof, **headers}))[0] == 200

    await listen(user, verify="hmac", header="X-Proof")
    form = b'--b\r\nContent-Disposition: form-data; name="subject"\r\n\r\nHello\r\n--b--\r\n'
    await deliver_signed(form, Content_Type="multipart/form-data; boundary=b")
    await deliver_signed(b"name=M%FCller", Content_Type="application/x-www-form-urlencoded; charset=ISO-8859-1")
    for over in (None, b'{"n": 0}'):
        await deliver_signed(gzip.compress(b'{"n": 0}'), over, Content_Encoding="gzip")
    await listen(user, verify="hmac", header="X-Proof", items="$")
    await deliver_signed(b'{"n": 1}\n{"n": 2}', Content_Type="application/x-ndjson")
    expected = [{"subject": "Hello"}, {"name": "Müller"}, *({"n": n} for n in (0, 0, 1, 2))]
    assert [event["data"] for event in await stored(user)] == expected


async def test_shopifys_distinct_deliveries_of_one_event_each_fire_once(user):
    await listen(user, verify="shopify")
    for body in ('{"id": 1}', '{"id": 2}', '{"id": 1}'):
        await signed(user, by_shopify, body)
    assert [event["data"] for event in await stored(user)] == [{"id": 1}, {"id": 2}]


async def test_an_id_can_ask_for_the_hash_of_the_body(user):
    await listen(user, ["TOKEN"], verify="token", id="{{ event.data | sha256 }}")
    for body in ('{"n": 1}', '{"n": 2}', '{"n": 1}'):
        await post(user, body, {}, params={"token": TOKEN})
    assert [event["data"] for event in await stored(user)] == [{"n": 1}, {"n": 2}]
