import base64
import gzip
import json
from datetime import datetime

import nats
import pytest
from aiohttp import web

from conftest import SECRETS
from support.cluster import free_port
from support.waiting import until

QUICK = {"delay": "10ms"}


def states(run):
    return {step["id"]: step["state"] for step in run["steps"]}


async def test_steps_run_in_order_and_pass_their_outputs_on(user, target):
    run = await user.run_once(
        [
            {"id": "first", "set": {"n": "{{ event.data.n + 1 }}"}},
            {"id": "never", "if": "{{ steps.first.output.n > 5 }}", "fail": "no"},
            {"id": "call", "http": {"url": f"{target.url}/a", "json": "{{ steps.first.output }}"}},
            {"id": "read", "http": {"url": f"{target.url}/b"}},
            {
                "id": "last",
                "set": "{{ steps.call.output.status }} {{ steps.call.output.body.ok }} {{ steps.never.state }}",
            },
        ],
        {"n": 1},
    )
    assert (run["state"], run["steps"][-1]["output"]) == ("succeeded", "200 true skipped")
    assert [(call.method, call.path, call.body) for call in target.calls] == [
        ("POST", "/a", b'{"n":2}'),
        ("GET", "/b", b""),
    ]
    assert len({call.headers["Idempotency-Key"] for call in target.calls}) == 2


async def test_fail_ends_the_run_with_its_message_and_no_retry(user):
    run = await user.run_once(
        [{"id": "stop", "fail": "no {{ event.data.what }}"}, {"id": "later", "set": 1}], {"what": "stock\0"}
    )
    assert (run["state"], run["reason"]) == ("failed", "step 'stop' failed: no stock\\0")
    assert states(run) == {"stop": "failed", "later": "pending"}
    assert len(run["steps"][0]["attempts"]) == 1


async def test_transient_failures_are_retried_with_one_idempotency_key(user, target):
    target.replies = [web.Response(status=429, headers={"Retry-After": "2"}), web.Response(status=503)]
    run = await user.run_once([{"id": "call", "http": {"url": target.url}}])
    assert [attempt["error"] for attempt in run["steps"][0]["attempts"]] == ["HTTP 429", "HTTP 503", None]
    assert len({call.headers["Idempotency-Key"] for call in target.calls}) == 1
    assert target.calls[1].at - target.calls[0].at >= 2


@pytest.mark.parametrize(
    ("status", "retry", "attempts"),
    [
        (404, None, 1),
        (302, None, 1),
        (500, {"max": 0}, 1),
        (404, {"max": 2, **QUICK}, 3),
        (500, {"errors": ["locked"], **QUICK}, 4),
        (500, {"errors": ["other"], **QUICK}, 1),
    ],
)
async def test_the_retry_policy_decides_how_often(user, target, status, retry, attempts):
    target.replies = [web.Response(status=status, text="locked", headers={"Location": "/elsewhere"}) for _ in range(9)]
    run = await user.run_once([{"id": "call", "http": {"url": target.url}}], **({"retry": retry} if retry else {}))
    assert (run["state"], len(run["steps"][0]["attempts"]), len(target.calls)) == ("failed", attempts, attempts)
    assert run["steps"][0]["output"]["status"] == status


@pytest.mark.parametrize(
    ("path", "cause"), [("/hang", "timeout after 100ms"), ("/reset", "connection broke"), (None, "no connection")]
)
async def test_a_dead_target_fails_with_its_cause(user, target, path, cause):
    url = target.url + path if path else f"http://127.0.0.1:{free_port()}"
    run = await user.run_once(
        [
            {
                "id": "call",
                "http": {"url": url, "json": {}},
                "timeout": "100ms" if path == "/hang" else "9s",
                "retry": {"max": 1, **QUICK},
            }
        ]
    )
    assert [cause in attempt["error"] for attempt in run["steps"][0]["attempts"]] == [True, True]


async def test_ok_status_accepts_more(user, target):
    target.replies = [web.Response(status=409, text="exists")]
    run = await user.run_once([{"id": "call", "http": {"url": target.url, "ok_status": [409]}}])
    assert (run["state"], run["steps"][0]["output"]["body"]) == ("succeeded", "exists")


async def test_a_reply_that_unpacks_past_the_limit_fails(user, target):
    target.replies = [web.Response(body=gzip.compress(b"0" * 50_000_000), headers={"Content-Encoding": "gzip"})]
    assert "limit of 8 MiB" in (await user.run_once([{"id": "call", "http": {"url": target.url}}]))["reason"]


async def test_data_stays_text_in_a_request(user, target):
    text = "../a b?c=d&e#{{ 1 + 1 }}"
    http = {
        "url": target.url + "/o/{{ event.data.text }}?x={{ event.data.text }}",
        "query": {"y": "{{ event.data.text }}", "z": [1, True]},
        "form": {"f": "{{ event.data.text }}"},
    }
    await user.run_once([{"id": "call", "http": http}], {"text": text})
    [call] = target.calls
    assert call.path.count("/") == 2
    assert call.query == [("x", text), ("y", text), ("z", "1"), ("z", "true")]
    assert call.body.count(b"=") == 1


@pytest.mark.parametrize(
    ("http", "value", "cause"),
    [
        ({"url": "URL/a/{{ event.data.v }}/b"}, "..", "would change the URL's path"),
        ({"url": "URL", "headers": {"X-Name": "{{ event.data.v }}"}}, "a\r\nX-Admin: 1", "line break"),
        ({"url": "{{ event.data.v }}", "allowed_hosts": ["localhost:1"]}, "URL", "not in allowed_hosts"),
    ],
    ids=["dots", "header", "host"],
)
async def test_data_that_would_change_a_request_sends_nothing(user, target, http, value, cause):
    http = json.loads(json.dumps(http).replace("URL", target.url))
    run = await user.run_once([{"id": "call", "http": http}], {"v": value.replace("URL", target.url)})
    assert cause in run["reason"]
    assert target.calls == []


async def test_a_secret_is_sent_and_never_stored_logged_or_shown(user, target):
    secret = SECRETS["SECRET_API_KEY"]
    basic = base64.b64encode(f"me:{secret}".encode()).decode()
    headers = {"X-Key": "{{ secrets.API_KEY }}", "Authorization": "Basic {{ ('me:' ~ secrets.API_KEY) | b64encode }}"}
    http = {
        "url": target.url + "/echo?a={{ secrets.API_KEY }}",
        "query": {"b": "{{ secrets.API_KEY }}"},
        "headers": headers,
        "json": ["{{ secrets.API_KEY }}"],
    }
    run = await user.run_once([{"id": "call", "http": http}])
    simulation = await user.wait(await user.fire(user.name, mode="test"))
    [call] = target.calls
    assert (call.headers["X-Key"], call.headers["Authorization"]) == (secret, f"Basic {basic}")
    assert run["steps"][0]["output"]["body"]["headers"]["X-Key"] == "[secret]"
    rows = await user.cluster.sql("select firing || journal from hairspring.finished_runs")
    everything = json.dumps([run, simulation]) + user.cluster.logs() + "".join(row[0].decode() for row in rows)
    assert basic not in everything
    assert "k3y" not in everything


async def test_a_secret_that_is_not_set_is_named(user, target):
    run = await user.run_once(
        [{"id": "call", "http": {"url": target.url, "headers": {"X-Key": "{{ secrets.ABSENT }}"}}}]
    )
    assert "HAIRSPRING_SECRET_ABSENT" in run["reason"]


async def test_a_wait_says_why_and_then_goes_on(user):
    await user.define(
        [{"id": "nap", "wait": {"for": "{{ event.data.for }}"}}, {"id": "past", "wait": {"until": "2001-01-01T00:00"}}]
    )
    long = await user.fire(user.name, data={"for": "1h"})
    run = await user.wait(await user.fire(user.name, data={"for": "300ms"}))
    [attempt] = run["steps"][0]["attempts"]
    assert run["state"] == "succeeded"
    assert (
        datetime.fromisoformat(attempt["finished_at"]) - datetime.fromisoformat(attempt["started_at"])
    ).total_seconds() >= 0.3
    waiting = await user.run(long)
    assert (waiting["state"], states(waiting)["nap"]) == ("running", "waiting")
    assert "waiting until" in waiting["reason"]


async def test_a_step_reads_an_instant_in_the_zone_of_its_triggers_schedule(user):
    steps = [{"id": "past", "wait": {"until": "2001-01-01T09:00"}}]
    run = await user.run_once(steps, schedule={"at": "2100-01-01T00:00", "timezone": "Asia/Tokyo"})
    assert run["steps"][0]["output"] == {"until": "2001-01-01T00:00:00Z"}


async def test_a_wait_longer_than_its_timeout_fails(user):
    assert (
        "timeout after 50ms"
        in (await user.run_once([{"id": "nap", "wait": {"for": "1h"}, "timeout": "50ms"}]))["reason"]
    )


async def test_a_published_event_fires_other_triggers_once(user):
    await user.define(name=f"{user.name}-next")
    steps = [
        {"id": "tell", "publish": {"topic": f"{user.name}-next", "data": {"n": 1}}},
        {"id": "stop", "fail": "again", "retry": {"max": 2, **QUICK}},
    ]
    await user.run_once(steps)
    await user.settle()
    [run] = await user.reach(1, trigger=f"{user.name}-next")
    assert run["steps"][0]["output"] == {"n": 1}


async def test_a_loop_of_events_is_cut_and_reported(user):
    await user.define([{"id": "again", "publish": {"topic": user.name}}])
    await user.emit(user.name)
    runs = await user.reach(1, ["failed"])
    assert [run["state"] for run in runs] == ["succeeded"] * 32 + ["failed"]
    assert [incident["kind"] async for incident in user.incidents()] == ["event_loop"]


async def test_publishing_to_a_subject(user):
    async with await nats.connect(user.cluster.nats.url) as listener:
        subscription = await listener.subscribe("outside.>")
        await listener.flush()
        steps = [{"id": "tell", "publish": {"subject": "{{ event.data.to }}", "data": [1]}}]
        assert (await user.run_once(steps, {"to": "outside.a"}))["state"] == "succeeded"
        assert (await subscription.next_msg(10)).data == b"[1]"
    for subject in ("hairspring.fire", "events.a", "$JS.API.INFO"):
        assert "belongs to Hairspring or NATS" in (await user.run_once(steps, {"to": subject}))["reason"]


async def test_a_test_run_has_no_outside_effect_and_waits_for_nothing(user, target):
    await user.define(name=f"{user.name}-next")
    steps = [
        {"id": "call", "http": {"url": target.url, "json": {"n": "{{ event.data.n }}"}}},
        {"id": "nap", "wait": {"for": "1d"}},
        {"id": "tell", "publish": {"topic": f"{user.name}-next"}},
    ]
    await user.define(steps, delay="1h")
    run = await user.wait(await user.fire(user.name, data={"n": 1}, mode="test"), timeout=30)
    assert (run["state"], run["mode"], run["steps"][0]["output"]["request"]["body"]) == ("succeeded", "test", {"n": 1})
    await user.settle()
    assert (target.calls, await user.all_runs(f"{user.name}-next")) == ([], [])


async def test_a_run_keeps_the_workflow_that_it_was_created_with(user, target):
    await user.define([{"id": "call", "http": {"url": f"{target.url}/hang"}}, {"id": "which", "set": "old"}])
    run_id = await user.fire(user.name)
    await until(lambda: target.calls)
    assert states(await user.run(run_id)) == {"call": "running", "which": "pending"}
    await user.define([{"id": "which", "set": "new"}])
    target.release.set()
    assert (await user.wait(run_id))["steps"][1]["output"] == "old"


async def test_a_target_that_hangs_delays_no_other_trigger(launch, target):
    user = await launch(RUNNER_SLOTS=20)
    await user.define([{"id": "call", "http": {"url": f"{target.url}/hang"}, "timeout": "1h"}], name="stuck")
    await user.define()
    for _ in range(100):
        await user.publish({}, topic="stuck")
    await until(lambda: len(target.calls) >= 10)
    for _ in range(100):
        await user.publish({})
    await user.reach(100)
    assert len(target.calls) == 10
    target.release.set()
    await user.reach(100, trigger="stuck")
