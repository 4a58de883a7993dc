"""Limits while runners are killed, and gates after the evaluator has been away."""

import asyncio
import json
import signal
import time
from collections import defaultdict

from support.cluster import kill
from support.flow import KEY, event_ids, says, states_become, whole_runs
from support.gate_model import Arrival, Model, Options
from support.waiting import until
from support.windows import busiest, seconds

COUNT = 48
LIMITS = {
    "keyed": {"concurrency": {"total": 4, "per_key": 1}},
    "left": {"concurrency": {"total": 3, "per_key": 1, "group": "pair"}},
    "right": {"concurrency": {"total": 3, "per_key": 1, "group": "pair"}},
    "rated": {"rate_limit": {"per_second": 8, "per_key": {"per_second": 2}}},
}
SHARED_CAP, SHARED_RATE = 8, 30


def most_at_once(spans):
    edges = sorted(edge for start, end in spans for edge in ((start, 1), (end, -1)))
    most = now = 0
    for _, change in edges:
        most = max(most, now := now + change)
    return most


async def test_no_cap_window_or_order_is_broken_while_runners_are_killed(launch, target):
    user = await launch()
    cluster = user.cluster
    await asyncio.gather(cluster.add("workflow-runner"), cluster.add("workflow-runner"))
    await user.apply({"settings": {"concurrency": SHARED_CAP, "rate_limit": {"per_second": SHARED_RATE}}})
    body = {"run": "{{ run.id }}"}
    steps = [
        {"id": "first", "http": {"url": f"{target.url}/slow", "json": body}},
        {"id": "nap", "wait": {"for": "10ms"}},
        {"id": "last", "http": {"url": target.url, "json": body}},
    ]
    for name, limits in LIMITS.items():
        await user.define(steps, name=name, key=KEY, **limits)
    for number in range(COUNT):
        for name in LIMITS:
            await user.publish({"k": number * number % 11}, topic=name)

    async def busy_runner():
        for child in cluster.replicas["workflow-runner"]:
            if await cluster.metric(child, "hairspring_runs_in_flight"):
                return child
        return None

    for calls, number in ((30, signal.SIGKILL), (70, signal.SIGTERM), (110, signal.SIGKILL)):
        await until(lambda calls=calls: len(target.calls) >= calls, "progress", 60)
        child = await until(busy_runner, "a runner with work in hand")
        await asyncio.to_thread(kill, child, number)
        await cluster.revive(child)
    runs = {name: await user.reach(COUNT, trigger=name, patience=90) for name in LIMITS}
    everything = [run for some in runs.values() for run in some]
    assert [run["state"] for run in everything] == ["succeeded"] * COUNT * len(LIMITS)

    seen = defaultdict(list)
    for call in target.calls:
        seen[json.loads(call.body)["run"]].append(call.at)
    recorded = {run["id"]: (seconds(run["started_at"]), seconds(run["finished_at"])) for run in everything}
    witnessed = {id: (min(times), max(times)) for id, times in seen.items()}
    for spans in (recorded, witnessed):
        assert most_at_once(spans.values()) <= SHARED_CAP
        for some, total in ((runs["keyed"], 4), (runs["left"] + runs["right"], 3)):
            assert 1 < most_at_once(spans[run["id"]] for run in some) <= total
            for key in {run["key"] for run in some}:
                times = [at for id in sorted(run["id"] for run in some if run["key"] == key) for at in spans[id]]
                assert times == sorted(times)
    assert all(recorded[id][0] <= first for id, (first, _) in witnessed.items())
    assert busiest(everything, 1) <= SHARED_RATE
    assert busiest(runs["rated"], 1) <= 8
    for key in {run["key"] for run in runs["rated"]}:
        of_key = [run for run in runs["rated"] if run["key"] == key]
        assert busiest(of_key, 1) <= 2
        starts = [recorded[run["id"]][0] for run in of_key]
        assert starts == sorted(starts)


async def test_a_backlog_fires_as_live_traffic_would_have(launch):
    user = await launch()
    evaluator = user.cluster.only("trigger-evaluator")
    windows = [("silence", 1.5, None), ("debounce", 1.5, None), ("batch", 1000, 1.5), ("threshold", 4, 1.5)]
    triggers = {window[0]: Options(["beat"], window=window) for window in windows}
    for name, options in triggers.items():
        await user.define(name=name, **options.definition())
    await user.define(name="tap", event={"topic": "beat"})
    sent = []

    async def beat(rounds, devices):
        for _ in range(rounds):
            for device in devices:
                sent.append(id := f"e-{len(sent)}")
                if "http" in device or (device == "both" and len(sent) % 3):
                    await user.emit("beat", {"k": device, "on": True}, id=id)
                else:
                    await user.publish({"k": device, "on": True}, id, "beat")
            await asyncio.sleep(0.25)

    steady = ["nats", "http", "both"]
    await beat(2, [*steady, "nats-lapses", "http-lapses"])
    await user.settle()
    await asyncio.to_thread(kill, evaluator, signal.SIGTERM)
    await beat(4, steady)
    for _ in range(1100):  # so that the backlog is more than one batch
        await user.publish({}, topic="noise")
    await beat(4, steady)
    await beat(1, [*steady, "nats-lapses", "http-lapses"])
    await asyncio.gather(user.cluster.revive(evaluator), beat(3, steady))
    await user.settle()
    await until(
        lambda: user.cluster.sql("select where not exists (select from hairspring.windows)"), "windows to close"
    )

    # The model is given the times at which the events really came, so a slow machine changes both sides alike.
    events = [run["event"] for run in await whole_runs(user, "tap")]
    assert sorted(event["id"] for event in events) == sorted(sent)
    arrivals = [Arrival(seconds(event["time"]), "beat", event["id"], event["data"]) for event in events]
    arrivals.sort(key=lambda event: event.at)
    for name, options in triggers.items():
        expected = sorted((run.key, run.events) for run in Model(options).play(arrivals, time.time()).runs)
        assert sorted((run["key"], event_ids(run)) for run in await whole_runs(user, name)) == expected
    assert [run["key"] for run in await user.all_runs("silence")].count("http-lapses") >= 2


async def test_no_run_starts_past_a_cancellation_that_the_evaluator_has_yet_to_read(launch, target):
    user = await launch()
    evaluator = user.cluster.only("trigger-evaluator")
    call = {"id": "call", "http": {"url": target.url, "json": KEY}}
    options = {"event": {"topic": "order"}, "key": KEY, "cancel_on": {"topic": "paid", "key": KEY}}
    await user.define([call], name="paused", **options)
    await user.define([call], name="delayed", delay="3s", **options)
    await user.define([{"id": "sleep", "wait": {"for": "3s"}}, call], name="sleeping", **options)
    await user.pause("paused")
    for key in ("by-http", "by-nats", "unpaid"):
        await user.publish({"k": key}, topic="order")
    await states_become(user, "running running running", "sleeping")
    kill(evaluator)
    await user.publish({"k": "in-the-outage"}, topic="order")
    for _ in range(1100):  # so that the cancellations are not in the first batch
        await user.publish({}, topic="noise")
    await user.emit("paid", {"k": "by-http"})
    for key in ("by-nats", "in-the-outage"):
        await user.publish({"k": key}, topic="paid")
    await until(lambda: user.cluster.sql("select from hairspring.live_runs having max(due_at) < now()"))
    await user.resume("paused")
    await says(user, (await user.all_runs("paused"))[0], "the evaluator has not read yet")
    assert target.calls == []
    await user.cluster.revive(evaluator)
    for name in ("paused", "delayed", "sleeping"):
        await states_become(user, "stopped stopped succeeded stopped", name)
    assert [json.loads(call.body) for call in target.calls] == ["unpaid"] * 3
