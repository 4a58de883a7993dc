"""Queues, while the services that work on them are killed."""

import json
from collections import defaultdict

from support.cluster import kill
from support.queues import all_items, define_consumer, fill, items_reach
from support.waiting import until


async def test_kills_in_mid_drain_lose_no_item_and_record_none_twice(launch, target):
    user = await launch()
    cluster, total = user.cluster, 300
    await user.apply({"queues": {"copies": {}, "sources": {}}})
    await user.add_items("sources", ({"data": n} for n in range(total)))
    call = {"http": {"url": f"{target.url}/slow", "json": "{{ record }}"}}
    copy = {"id": "copy", "for_each": {"queue": "sources"}, "enqueue": {"queue": "copies", "data": "{{ record }}"}}
    steps = [{"id": "each", "for_each": {"queue": user.name}, "parallel": 5, **call}]
    await define_consumer(user, steps, source={"max_runs": 3})
    await user.define([copy | {"rate_limit": {"per_second": 150}}], name="copier", manual={})
    await fill(user, total)
    copier = await user.fire("copier")

    await until(lambda: len(target.calls) > 40, "the drain to be under way")
    for name in ("workflow-runner", "trigger-evaluator"):
        kill(cluster.only(name))
    # As if the runner had died between taking an item and writing that in its journal.
    run_id = int((await user.all_runs())[0]["id"])
    query = "select id from fn.take_items((select id from hairspring.queues where name = $1), 1, 1, $2, 'each', null)"
    [stray] = await cluster.sql(query, user.name, run_id)
    for name in ("workflow-runner", "trigger-evaluator"):
        await cluster.revive(cluster.only(name))

    items = await items_reach(user, succeeded=total)
    assert {item["attempts"] for item in items} == {1}
    assert (await user.item(user.name, str(stray["id"])))["run_id"] == str(run_id)
    keys = defaultdict(set)
    for call in target.calls:
        keys[json.loads(call.body)["n"]].add(call.headers["Idempotency-Key"])
    assert len(keys) == total and all(len(seen) == 1 for seen in keys.values())
    runs = [await user.wait(run["id"], timeout=30) for run in await user.all_runs()]
    assert sum(run["steps"][0]["output"]["succeeded"] for run in runs) == total
    assert (await user.wait(copier, timeout=30))["state"] == "succeeded"
    user.name = "copies"
    assert sorted(item["data"] for item in await all_items(user)) == list(range(total))
