"""Clocks that disagree. Durations keep their length, by the target's own clock."""

import time
from contextlib import AsyncExitStack

import pytest

from hairspring_services.cli.up.processes import Child
from support.cluster import Cluster
from support.servers import prepared, running, skewed_by
from support.user import connected
from support.waiting import until


@pytest.mark.parametrize("ahead", [600, -600])
async def test_durations_keep_their_length_when_postgres_nats_and_services_all_disagree(tmp_path, target, ahead):
    async with AsyncExitStack() as stack:
        server = prepared(tmp_path / "postgres")
        server.child.options["env"] |= skewed_by(ahead)
        cluster = Cluster(await stack.enter_async_context(running(server)), tmp_path)
        stack.callback(cluster.close)
        skewed = ("trigger-evaluator", "workflow-runner")
        await cluster.start(without=skewed)
        cluster.child_type, cluster.environment = Child, cluster.environment | skewed_by(-ahead)
        for name in skewed:
            await cluster.add(name)
        user = await stack.enter_async_context(connected(cluster))

        call = {"id": "call", "http": {"url": target.url + "/{{ run.trigger }}/{{ event.data }}"}}
        await user.define([call], name="debounce", key="{{ event.data }}", debounce={"quiet": "2s"})
        await user.define([call], name="delay", delay="2s", ttl="60s")
        await user.define([{"id": "nap", "wait": {"for": "2s"}}, call], name="wait")
        sent_at = time.time()
        for name in ("debounce", "delay", "wait"):
            await user.emit(name, "http")
            await user.publish("nats", topic=name)
        await until(lambda: len(target.calls) == 6, "every call")
        assert [call.path for call in target.calls if call.at < sent_at + 1.8] == []

        told = " ".join([each["detail"] async for each in user.incidents() if each["kind"] == "clock_skew"])
        way = "behind" if ahead > 0 else "ahead of"
        assert f"NATS is 10m {way}" in told
        assert f"is 20m {way}" in told
