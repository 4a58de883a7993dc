"""Trace context reaches every step, and the metrics say what the alert rules and the dashboard take them to say."""

import hmac
import json
import re
import signal
import sys
from functools import partial

import nats
import pytest
from prometheus_client.parser import text_string_to_metric_families
from ruamel.yaml import YAML

from hairspring.worker.program import run_program
from support.cases import ROOT
from support.cluster import kill
from support.waiting import until
from support.workers import working

TRACE = {"traceparent": f"00-{'1234567890abcdef' * 2}-fedcba0987654321-01", "tracestate": "one=1,two=2"}
OTHER = f"00-{'a' * 32}-{'b' * 16}-00"
ECHO = "import json, os; print(json.dumps({n.lower(): v for n, v in os.environ.items() if n.startswith('TRACE')}))"


def traced(headers):
    return {name.lower(): value for name, value in headers.items() if name.lower().startswith("trace")}


async def by_http(user, headers):
    await user.request("POST", f"/v1/events/{user.name}", headers=headers, json={})


async def by_nats(user, headers):
    await user.publish({}, headers={name.title(): value for name, value in headers.items()})


async def by_webhook(user, headers):
    hook = {"secret": "NEXT", "verify": "hmac", "header": "X-Signature"}
    await user.apply({"webhooks": {user.name: hook}})
    signature = {"X-Signature": hmac.new(b"the next one", b"{}", "sha256").hexdigest()}
    await user.request("POST", f"/hooks/{user.name}", token=False, headers=headers | signature, data=b"{}")


async def by_cloudevent(user, headers):
    event = {"specversion": "1.0", "id": "1", "source": "test", "type": user.name, **headers}
    carrier = {"Content-Type": "application/cloudevents+json", "traceparent": OTHER}
    await user.request("POST", "/v1/events", headers=carrier, data=json.dumps(event))


@pytest.mark.parametrize(
    ("send", "given", "expected"),
    [
        *(pytest.param(send, TRACE, TRACE, id=send.__name__) for send in (by_http, by_nats, by_webhook, by_cloudevent)),
        pytest.param(by_http, {}, {}, id="none"),
        pytest.param(by_nats, TRACE | {"traceparent": "00-nonsense"}, {}, id="malformed"),
    ],
)
async def test_trace_context_passes_from_the_event_to_its_steps(user, target, send, given, expected):
    name = user.name = user.name.strip("-")
    await user.define([{"id": "call", "http": {"url": f"{target.url}/next"}}], name=f"{name}-next")
    await user.define(
        [
            {"id": "work", "task": {"name": name}},
            {"id": "call", "http": {"url": target.url}},
            {"id": "own", "http": {"url": target.url, "headers": {"traceparent": OTHER}}},
            {"id": "out", "publish": {"subject": f"out.{name}"}},
            {"id": "on", "publish": {"topic": f"{name}-next"}},
        ]
    )
    program = partial(run_program, [sys.executable, "-IS", "-c", ECHO])
    async with await nats.connect(user.cluster.nats.url) as admin, working(user, program):
        subscription = await admin.subscribe(f"out.{name}")
        await admin.flush()
        await send(user, given)
        [run] = await user.reach(1)
        await user.reach(1, trigger=f"{name}-next")
        assert traced((await subscription.next_msg(30)).headers) == expected
    assert (await user.run(run["id"]))["steps"][0]["output"] == expected
    assert [traced(call.headers) for call in target.calls] == [expected, {"traceparent": OTHER}, expected]


async def scrape(user, *services):
    samples = []
    for service in services or user.cluster.replicas:
        async with user.http.get(f"{user.cluster.only(service).url}/metrics") as response:
            families = text_string_to_metric_families(await response.text())
        samples += [sample for family in families for sample in family.samples]
    return samples


def queries():
    rules = YAML(typ="safe").load(ROOT / "deploy/monitoring/alerts.yaml")
    dashboard = json.loads((ROOT / "deploy/monitoring/dashboard.json").read_text())
    return [
        *(rule["expr"] for group in rules["groups"] for rule in group["rules"]),
        *(target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", ())),
    ]


async def test_every_series_that_the_rules_the_dashboard_and_the_manual_name_is_exported(user):
    await user.define([{"id": "a", "set": 1}, {"id": "b", "fail": "no"}])
    await user.emit(user.name)
    await user.reach(1)
    await user.request("GET", f"/v1/triggers/{user.name}-missing")
    samples = await scrape(user)
    for query in queries():
        selectors = re.findall(r"\b((?:hairspring|process)_\w+)(?:\{(.*?)\})?", query)
        assert selectors, query
        labels = {"job", "instance"}  # which Prometheus adds
        for name, matchers in selectors:
            found = [sample.labels for sample in samples if sample.name == name]
            for label, operator, value in re.findall(r'(\w+)(=~|!~|!=|=)"(.*?)"', matchers):
                found = [each for each in found if label in each and (operator != "=" or each[label] == value)]
            assert found, f"{name}{{{matchers}}}"
            labels.update(*found)
        assert set(re.findall(r"\w+", " ".join(re.findall(r"(?:by|on) \((.*?)\)", query)))) <= labels, query
    named = set(
        re.findall(
            r"^\| `(\w+)[`{]",
            (ROOT / "docs/operations/monitoring.md").read_text().partition("## Alerts")[0],
            re.MULTILINE,
        )
    )
    assert named and not {f"hairspring_{name}" for name in named} - {
        each.name.removesuffix("_bucket") for each in samples
    }
    assert [sample for sample in samples if "every-series" in str(sample.labels)] == []


async def test_lag_and_backlog_rise_while_the_services_that_are_behind_are_dead(user):
    async def gauges():
        return {
            (each.name.removeprefix("hairspring_"), *each.labels.values()): each.value
            for each in await scrape(user, "clock")
        }

    async def show(holds):
        return holds(await gauges())

    await user.define()
    await user.pause(user.name)
    await user.emit(user.name)
    await until(lambda: user.cluster.sql("select from hairspring.live_runs"))
    evaluator = user.cluster.only("trigger-evaluator")
    kill(evaluator, signal.SIGTERM)
    await user.emit(user.name)
    for _ in range(3):
        await user.publish({})
    await until(lambda: show(lambda now: now["stream_unread",] == 3 and now["lag_seconds", "evaluation"] > 0.5))
    now = await gauges()
    assert now["runs_live", "ready"] == 1
    assert 0 < now["store_used_bytes", "inbox"] < now["store_capacity_bytes", "inbox"]
    await user.cluster.revive(evaluator)
    await until(lambda: show(lambda now: (now["stream_unread",], now["runs_live", "ready"]) == (0, 5)))
