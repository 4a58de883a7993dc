"""Alerts and the notify step, from what happens to what a contact receives."""

import asyncio
import base64
import json
from pathlib import Path

import pytest
from aiohttp import web
from standardwebhooks import Webhook

from hairspring.client import HairspringError
from support.alerts import FAIL, bodies, contact, fail, kept, posted, watch
from support.cluster import Cluster
from support.mail import mail_server
from support.records import PICK, each
from support.user import NOTE
from support.waiting import until


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    cluster = Cluster(postgres, tmp_path_factory.mktemp("cluster"), SECRETS_DIR=tmp_path_factory.mktemp("secrets"))
    try:
        yield asyncio.run(cluster.start())
    finally:
        cluster.close()


@pytest.fixture
async def user(user, target):
    """With a contact, and a trigger whose runs fail."""
    await contact(user, f"{target.url}/hook")
    await user.define(FAIL)
    return user


async def test_a_failure_reaches_mail_a_webhook_and_slack_as_text(user, target, tmp_path):
    key, hostile = base64.b64encode(b"k" * 24).decode(), "<!channel> & <b>\r\nBcc: eve@example.com"
    Path(user.cluster.environment["HAIRSPRING_SECRETS_DIR"], "SIGNING").write_text(key)
    async with mail_server(tmp_path) as mail:
        await user.apply({"settings": {"smtp": mail.settings}, "contacts": {"ops": {"email": "Ops <ops@example.com>"}}})
        await contact(user, f"{target.url}/hook", sign="SIGNING")
        await contact(user, f"{target.url}/slack", "chat", "slack")
        await watch(user, to=["ops", user.name, "chat"], subject="{{ alert.detail }}", heading="<{{ run.key }}>")
        run = await fail(user, hostile, key="k-1")
        [letter], [hook], [slack] = (
            await mail.received(1),
            await posted(target, 1, "/hook"),
            await posted(target, 1, "/slack"),
        )
        [stored] = await kept(user, "sent", contact="ops")

    assert letter.recipients == ["ops@example.com"] and "Bcc" not in letter.message
    assert letter.subject == hook["subject"] == run["reason"].replace("\r\n", " ")
    assert letter.message["Message-ID"] == f"<{stored['delivery_id']}@example.com>"
    assert "<h2>&lt;k-1&gt;</h2>" in letter.body("html") and "<b>" not in letter.body("html")
    assert run["id"] in letter.body()

    assert (hook["event"], hook["mode"], hook["count"], hook["heading"]) == ("run_failed", "production", 1, "<k-1>")
    assert [(item["run_id"], item["detail"]) for item in hook["items"]] == [(run["id"], run["reason"])]
    [call] = [call for call in target.calls if call.path == "/hook"]
    assert Webhook(key).verify(call.body, call.headers)["delivery_id"] == call.headers["Idempotency-Key"]

    assert "&lt;!channel&gt; &amp;" in slack["text"] and "<" not in slack["text"] and slack["mrkdwn"] is False


async def test_events_triggers_and_modes_choose_what_is_told(user, target):
    await user.define(FAIL, name="bystander")
    await watch(user, ["run_succeeded", "run_expired"])
    await watch(user, name="rehearsals", modes="test")
    await user.wait(await user.fire("bystander", mode="test"), timeout=30)
    await fail(user)
    assert not await user.cluster.sql("select from hairspring.notices")
    await fail(user, mode="test")
    await user.define(workflow=NOTE)
    await user.wait(await user.fire(user.name), timeout=30)
    await user.define(workflow=NOTE, ttl="50ms")
    await user.pause(user.name)
    await user.fire(user.name)

    def told():
        return {(body["alert"], body["event"], body["mode"], *body["triggers"]) for body in bodies(target)}

    await until(lambda: len(told()) >= 3)
    assert told() == {
        ("rehearsals", "run_failed", "test", user.name),
        (user.name, "run_succeeded", "production", user.name),
        (user.name, "run_expired", "production", user.name),
    }


async def test_an_audience_and_its_fulfilment_are_told_with_counts(user, target):
    await user.define([PICK, each(channel="mail")])
    await watch(
        user, ["audience_complete", "fulfillment_complete"], subject="{{ alert.counts.count }} for {{ run.key }}"
    )
    await user.fire(user.name, data=list("abcde"), key="spring")
    told = {body["event"]: body for body in await posted(target, 2)}
    assert told["audience_complete"]["subject"] == "5 for spring"
    fulfilled = told["fulfillment_complete"]
    assert fulfilled["items"][0]["counts"]["succeeded"] == 5
    assert fulfilled["subject"] == f"Fulfilment complete: {user.name}"
    assert "subject could not be rendered" in fulfilled["text"]


async def test_one_record_is_told_in_the_singular(user, target):
    await user.define([PICK, each(channel="mail")])
    await watch(user, ["audience_complete", "fulfillment_complete"])
    await user.fire(user.name, data=["a"])
    assert {body["items"][0]["detail"] for body in await posted(target, 2)} == {
        "The audience 'pick' has 1 record.",
        "The step 'send' fulfilled 1 of 1 record in 'mail'.",
    }


async def test_incidents_are_told_whether_or_not_they_have_a_trigger(user, target):
    await user.define([{"id": "again", "publish": {"topic": user.name}}], pause_after_failures=1)
    await watch(user, ["event_loop", "trigger_paused", "events_lost"])
    await user.emit(user.name)
    await user.cluster.sql("insert into hairspring.incidents (kind, detail) values ('events_lost', 'Wiped.')")
    assert {body["subject"] for body in await posted(target, 3)} == {
        f"Events in a loop: {user.name}",
        f"Trigger paused: {user.name}",
        "Events lost",
    }


async def test_long_waits_slas_and_failing_polls_are_told(user, target):
    poll = {"http": {"url": f"{target.url}/reset"}, "id": "{{ event.data }}", "every": "100ms"}
    waits = [{"id": "hold", "wait_for": {"manual": True}}]
    await user.define(waits, concurrency={"total": 1}, max_queue_time="10ms")
    await watch(user, ["queue_time_exceeded", "sla_at_risk", "poll_failing"], triggers=None)
    await user.apply({"queues": {"late": {"sla": "1s"}}, "triggers": {"asking": {"workflow": user.name, "poll": poll}}})
    await user.add_item("late", 1)
    _, behind = [await user.fire(user.name) for _ in range(2)]
    told = {body["subject"]: body["text"] for body in await posted(target, 3, "/hook")}
    await user.delete_trigger("asking")
    assert behind in told[f"Run waiting too long: {user.name}"]
    assert "the queue 'late' will miss its SLA" in told["SLA at risk"]
    assert "5 times in a row" in told["Poll failing: asking"]


async def test_a_storm_is_one_message_and_then_a_digest(user, target):
    await watch(user)
    await fail(user)
    await posted(target, 1)
    await asyncio.gather(*(user.publish(number) for number in range(500)))

    async def gathered():
        return (await kept(user, "collecting"))[0]["count"] == 500

    await until(gathered)
    assert len(target.calls) == 1
    await user.cluster.sql("update hairspring.messages set due_at = now() where contact = $1 and total > 1", user.name)
    _, digest = await posted(target, 2)
    assert digest["subject"] == f"Run failed 500 times: {user.name}"
    assert (len(digest["items"]), digest["triggers"]) == (20, {user.name: 500})
    assert "and 480 more" in digest["text"]


async def test_a_retry_is_the_same_message_and_later_ones_collect_behind_it(user, target):
    target.replies = [web.Response(status=503, headers={"Retry-After": "600"})]
    await watch(user, digest="10ms")
    await fail(user)
    [waiting] = await kept(user, "pending")
    assert (waiting["error"], waiting["attempts"]) == ("HTTP 503", 1)
    for _ in range(3):
        await fail(user)

    async def gathered():
        return (await kept(user, "collecting"))[0]["count"] == 3

    await until(gathered)
    await user.resend_alert(waiting["id"])
    first, again, digest = await posted(target, 3)
    assert first == again and digest["count"] == 3
    assert len({call.headers["Idempotency-Key"] for call in target.calls}) == 2


async def test_a_dead_contact_delays_no_other_and_is_tried_again(user, target):
    await contact(user, f"{target.url}/hang", "hung")
    await contact(user, f"{target.url}/reset", "broken")
    await watch(user, to=["broken", "hung", user.name], digest="10ms")
    for count in (1, 2):
        await fail(user)
        await kept(user, "sent", count)
    assert len(await posted(target, 1, "/hang")) == 1
    await contact(user, f"{target.url}/mended", "broken")
    assert sum(body["count"] for body in await posted(target, 2, "/mended")) == 2


async def test_what_cannot_be_delivered_is_kept_shown_and_sent_again(user, target):
    await contact(user, f"{target.url}/T0KEN-in-the-path")
    target.replies = [web.Response(status=404, text="Cannot POST /T0KEN-in-the-path") for _ in range(2)]
    await watch(user)
    await fail(user)
    [failed] = await kept(user, "failed")
    assert failed["error"] == "HTTP 404: Cannot POST /[secret]" and "T0KEN" not in user.cluster.logs()
    _, listing, _ = await user.command("alerts", "list", "--state", "failed", "--contact", user.name)
    assert failed["id"] in listing and "HTTP 404" in listing
    assert "no luck" in (await user.command("alerts", "show", failed["id"]))[1]

    assert await user.resend_alerts(contact=user.name) == 1
    await kept(user, "failed")
    assert json.loads((await user.command("alerts", "resend", failed["id"], "--json"))[1])["id"] == failed["id"]
    [sent] = await kept(user, "sent")
    assert (sent["attempts"], sent["error"], sent["delivery_id"]) == (3, None, failed["delivery_id"])
    assert (await user.request("POST", f"/v1/alerts/{sent['id']}/resend"))[0] == 409
    assert (await user.request("GET", "/v1/alerts/999999"))[0] == 404


async def test_a_day_of_failures_gives_up_and_retention_keeps_failures_longer(user, target):
    await contact(user, f"{target.url}/reset", "gone")
    await user.define([{"id": "tell", "notify": {"to": ["gone", user.name], "text": "Hi"}, "for_each": [1, 2, 3]}])
    await user.fire(user.name)
    await kept(user, "sent", 3)
    age = "update hairspring.messages set {0} = {0} - $2::text::interval where contact = any($1) and state <> 'sending'"

    async def given_up():
        await user.cluster.sql(age.format("trying_since"), ["gone"], "1 day")
        await user.cluster.sql(age.format("due_at"), ["gone"], "25 hours")
        return len([message async for message in user.alerts(contact="gone", state="failed")]) == 3

    await until(given_up)
    await user.cluster.sql(age.format("settled_at"), ["gone", user.name], "20 days")
    settings = (await user.export()).get("settings", {})
    await user.apply({"settings": settings | {"retention": {"runs": "10d"}}})

    async def removed():
        return not [message async for message in user.alerts(contact=user.name)]

    await until(removed)
    assert len(await kept(user, "failed", contact="gone")) == 3


async def test_notify_sends_each_message_in_order_and_a_test_run_none(user, target):
    notify = {"to": user.name, "subject": "No. {{ record }}", "text": "{{ event.data }}"}
    await user.define([{"id": "tell", "notify": notify, "for_each": [1, 2, 3]}])
    await user.wait(await user.fire(user.name, data="rehearsal", mode="test"), timeout=30)
    run_id = await user.fire(user.name, data="two\nlines\0")
    sent = await posted(target, 3)
    assert [(body["subject"], body["text"]) for body in sent] == [(f"No. {n}", "two\nlines\\0") for n in (1, 2, 3)]
    assert {(body["event"], body["items"][0]["run_id"]) for body in sent} == {("notify", run_id)}
    assert len([message async for message in user.alerts(contact=user.name)]) == 3


async def test_an_alert_goes_ahead_of_a_backlog_of_notify_messages(user, target):
    await contact(user, f"{target.url}/hang")
    await user.define([{"id": "tell", "notify": {"to": user.name, "text": "Hi"}, "for_each": [1, 2, 3]}])
    await user.fire(user.name)
    await posted(target, 1)
    await user.define(FAIL)
    await watch(user)
    await fail(user)
    await kept(user, "collecting")
    target.release.set()
    assert [body["event"] for body in await posted(target, 4)] == ["notify", "run_failed", "notify", "notify"]


async def test_what_an_alert_names_stays_whole(user):
    owned = {
        "contacts": {"kept": {"webhook": "X"}, "spare": {"webhook": "X"}},
        "triggers": {"watched": {"workflow": user.name, "manual": {}}},
    }
    await user.apply(owned, owner="team")
    await watch(user, name="theirs", to="kept", triggers="watched")
    await watch(user)
    await user.apply({"triggers": {"unrelated": {"workflow": user.name, "manual": {}}}})
    for removal in (user.delete_trigger("watched"), user.apply({}, owner="team", prune=True)):
        with pytest.raises(HairspringError, match="named by the alert 'theirs'"):
            await removal
    pruned = await user.apply({"triggers": owned["triggers"]}, owner="team", prune=True)
    assert [change["name"] for change in pruned["changes"]] == ["spare"]
    await user.delete_trigger(user.name)
    assert user.name not in (await user.export())["alerts"]


async def test_a_stopped_run_and_an_item_that_has_failed_for_good_are_told(user, target):
    await contact(user, target.url)
    await user.define([{"id": "w", "wait": {"for": "1h"}}], stop_after={"duration": "100ms"})
    await watch(user, ["run_stopped", "item_failed"])
    drain = {"steps": [{"id": "each", "for_each": {"queue": "doomed"}, "fail": "no stock"}]}
    trigger = {"workflow": "drain", "queue": {"name": "doomed"}}
    await user.apply({"queues": {"doomed": {}}, "workflows": {"drain": drain}, "triggers": {"drain": trigger}})
    await user.fire(user.name)
    await user.add_items("doomed", [{"data": {}, "reference": "order-7"}])
    told = {body["event"]: body["text"] for body in await posted(target, 2)}
    assert f"trigger {user.name}" in told["run_stopped"]
    assert "order-7" in told["item_failed"]
    assert "of the queue doomed failed: no stock" in told["item_failed"]
