"""How soon a signal releases its run, and what a backlog of constrained runs costs."""

import asyncio
import time

from rig import messages, percentiles, running
from scale import rss_mb, until_sql

WORKFLOWS = {"close": {"steps": [{"id": "done", "set": 1}]}}


async def signal_latency(dsn, count=200):
    """From just before a signal is sent to its run's recorded start, by each route, and with a count to confirm."""
    async with running(dsn, HAIRSPRING_SECRET_BOOKS=dsn) as rig:
        go, counted = {"external": {"name": "go"}}, {"count": {"connection": "books", "query": "select 1", "value": 1}}
        routes = {
            "HTTP": (rig.client.signal, [go]),
            "NATS": (lambda guid: rig.nats.publish(f"signals.{guid}"), [go]),
            "SQL": (lambda guid: rig.database.execute("select hairspring.satisfy($1)", guid), [go]),
            "HTTP beside a count": (rig.client.signal, [go, counted]),
        }
        await rig.client.apply({"workflows": WORKFLOWS, "connections": {"books": {"postgres": "BOOKS"}}})
        result = {}
        for name, (send, constraints) in routes.items():
            trigger = await rig.client.put_trigger(
                name, {"workflow": "close", "manual": {}, "constraints": constraints}
            )
            ids, before, sent = [int(await rig.client.fire(name)) for _ in range(count)], await rig.finished(), []
            for done in range(1, count + 1):
                await asyncio.sleep(0.04)
                sent.append(time.time())
                await send(trigger["constraints"][0]["guid"])
                await rig.wait_finished(before + done)
            query = "select started_at from hairspring.finished_runs where id = any($1) order by id"
            starts = [row[0].timestamp() for row in await rig.database.fetch(query, ids)]
            assert all(start > at for start, at in zip(starts, sent, strict=True)), "a run started before its signal"
            result[name] = percentiles(start - at for start, at in zip(starts, sent, strict=True))
    return result


async def counted_runs(dsn, sizes=((10_000, 1), (100_000, 1), (5_000, 5_000))):
    """So many runs wait on so many different counts, and then all come to hold."""
    result = {}
    for runs, counts in sizes:
        async with running(dsn, HAIRSPRING_SECRET_BOOKS=dsn) as rig:
            query = "select count(*) + 0 * $1 from pg_locks where locktype = 'advisory' and objid = 4711"
            count = {"connection": "books", "query": query, "params": ["{{ event.data.part }}"], "value": 1}
            trigger = {"workflow": "close", "event": {"topic": "orders.created"}}
            trigger["constraints"] = [{"count": count | {"every": "1s" if counts == 1 else "10s"}}]
            connections = {"books": {"postgres": "BOOKS"}}
            await rig.client.apply({"workflows": WORKFLOWS, "connections": connections, "triggers": {"held": trigger}})
            started = time.time()
            await rig.publish(messages({"id": f"e-{n}", "part": n % counts} for n in range(runs)))
            await until_sql(rig, f"select count(*) = {runs} from hairspring.live_runs where cohort > fn.no_cohort()")
            await until_sql(rig, f"select count(number) = {counts} from hairspring.checks")
            waiting = {
                "held_per_s": round(runs / (time.time() - started)),
                "rss_mb": rss_mb(rig, "constraint-listener"),
            }
            await rig.database.execute("select pg_advisory_lock(4711)")
            await rig.wait_finished(runs)
            spread = "select date_part('epoch', max(finished_at) - min(started_at)) from hairspring.finished_runs"
            result[f"{runs} on {counts}"] = waiting | {
                "released_per_s": round(runs / await rig.database.fetchval(spread))
            }
    return result
