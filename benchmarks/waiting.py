"""What runs cost while they wait for an event."""

import time

from rig import messages, running
from scale import rss_mb, until_sql

KEY = "{{ event.data.order }}"
SERVICES = ("gateway", "trigger-evaluator", "workflow-runner", "clock", "constraint-listener")
DEFINITIONS = {
    "workflows": {"order": {"steps": [{"id": "paid", "wait_for": {"topic": "orders.paid", "key": KEY}}]}},
    "triggers": {"orders": {"workflow": "order", "event": {"topic": "orders.created"}, "key": KEY}},
}


def _events(count, topic):
    return messages(({"id": f"{topic}-{n}", "order": n} for n in range(count)), topic)


async def waiting_runs(dsn, counts=(10_000, 100_000)):
    """The services' memory with so many runs in wait_for, and the pace at which events then release them."""
    result = {}
    for count in counts:
        async with running(dsn) as rig:
            await rig.client.apply(DEFINITIONS)
            started = time.time()
            await rig.publish(_events(count, "orders.created"))
            await until_sql(rig, f"select count(*) = {count} from hairspring.waits where not unchecked")
            waiting = {"begun_per_s": round(count / (time.time() - started)), "rss_mb": rss_mb(rig, *SERVICES)}
            asleep = await rig.database.fetchval("select count(*) from hairspring.live_runs where stage = 'sleeping'")
            assert asleep == count, f"{asleep} runs wait, for {count} expected"
            released = await rig.throughput(_events(count, "orders.paid"))
            assert (
                await rig.database.fetchval("select count(distinct arrival_id) from hairspring.taken_arrivals") == count
            )
            assert await rig.database.fetchval("select count(*) from hairspring.waits") == 0
            result[count] = waiting | {"released_per_s": released["runs_per_s"], "released_mb": rss_mb(rig, *SERVICES)}
    return result
