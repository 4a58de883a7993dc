"""An activity trigger fires once for each upstream run, whatever happens to the services and to the notices."""

import asyncio
from collections import Counter

from support.cluster import kill
from support.waiting import until

RUNS = 150
_REPEAT = """insert into hairspring.activity (trigger_id, upstream_id, run_id, revision)
             select l.trigger_id, l.upstream_id, r.id, (select revision from hairspring.installation) from hairspring.trigger_links l
             join hairspring.finished_runs r on r.trigger_id = l.upstream_id order by r.id desc"""


async def test_once_through_kills_and_repeated_notices(launch, target):
    user = await launch(without=("constraint-listener",))
    cluster = user.cluster
    steps = [{"id": "call", "http": {"url": f"{target.url}/slow"}}, {"id": "nap", "wait": {"for": "20ms"}}]
    await user.define(steps, concurrency={"total": 20})
    rules = ("any_starts", "any_completes", "all_complete")
    for rule in rules:
        await user.define(name=rule, activity={"trigger": "job", "start_when": rule})
    await asyncio.gather(*(user.publish({}, f"e-{number}") for number in range(RUNS)))

    await user.reach(20)
    await cluster.sql(_REPEAT)
    struck = [cluster.only("trigger-evaluator"), cluster.only("workflow-runner")]
    for child in struck:
        kill(child)
    await cluster.sql(_REPEAT)
    await asyncio.gather(*map(cluster.revive, struck))
    upstream = await user.reach(RUNS, ["succeeded"], patience=90)
    await cluster.sql(_REPEAT)

    async def drained():
        return not await cluster.sql("select from hairspring.activity")

    await until(drained, "the notices to be dealt with")
    for rule in rules:
        assert Counter(run["event_id"] for run in await user.all_runs(rule)) == Counter(run["id"] for run in upstream)
