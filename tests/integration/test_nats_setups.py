"""NATS as others configure it, and signals that come while no listener runs."""

import json

from support.cluster import kill
from support.waiting import until


async def test_a_server_with_a_domain_small_pulls_and_the_stock_payload(launch):
    async def configure(cluster):
        file = cluster.folder / "nats.conf"
        config = json.loads(file.read_text())
        config["jetstream"] |= {"domain": "hub", "limits": {"max_request_batch": 7}}
        del config["max_payload"]
        file.write_text(json.dumps(config))

    user = await launch(restore=configure, NATS_DOMAIN="hub")
    await user.define([{"id": "size", "set": "{{ event.data | length }}"}])
    for _ in range(30):
        await user.publish("")
    await user.emit(user.name, "x" * 8_000_000)
    await user.reach(31, ["succeeded"])
    await user.fire(user.name, data="x" * 8_000_000)
    runs = await user.reach(32, ["succeeded"])
    assert [(await user.run(run["id"]))["steps"][0]["output"] for run in runs[-2:]] == [8_000_000] * 2


async def test_a_signal_waits_for_a_listener_and_counts_once(launch):
    user = await launch()
    await user.define(constraints=[{"external": {"name": "go"}}])
    guid = (await user.trigger(user.name))["constraints"][0]["guid"]
    for _ in range(4):
        await user.fire(user.name)
    kill(listener := user.cluster.only("constraint-listener"))
    await user.nats.publish(f"signals.{guid}", b"")
    await user.nats.publish(f"signals.{guid}", b"", headers={"Nats-Msg-Id": "load-7"})
    await user.nats.flush()
    await user.cluster.revive(listener)
    await user.reach(2)
    await user.nats.request(f"signals.{guid}", b"", 10, headers={"Nats-Msg-Id": "load-7"})
    assert json.loads((await user.nats.request(f"signals.{guid}", b"", 10)).data)["constraint"] == "go"
    await user.reach(3)
    await until(lambda: user.cluster.sql("select where not exists (select from hairspring.sent_signals)"))
    assert [run["state"] for run in await user.all_runs()] == ["succeeded"] * 3 + ["pending"]
