"""The workloads that show how Hairspring holds up as things grow. Each checks its counts."""

import asyncio
import json
import math
import time

import msgspec

from hairspring_core.definitions.schedules import Schedule
from hairspring_core.timing.timetable import Timetable
from rig import messages, percentiles, running
from speed import ORDER, definitions, on_orders, one_set_step, orders

COUNT = 100_000


def rss_mb(rig, *names):
    processes = rig.processes()
    return round(sum(process.memory_info().rss for name in names for process in processes[name]) / 2**20)


def services(rig):
    return [name for name in rig.processes() if name not in ("nats", "postgres", "producer")]


async def until_sql(rig, query, patience=600):
    deadline = time.time() + patience
    while not await rig.database.fetchval(query):
        assert time.time() < deadline, f"gave up on: {query}"
        await asyncio.sleep(0.25)


async def many_triggers(dsn):
    """The events are spread over all of the triggers, so nearly every run in a batch has a lane of its own."""
    async with running(dsn) as rig:
        triggers = {f"t{n}": on_orders(when={"customer.id": f"cus_{n:06d}"}) for n in range(10_000)}
        await rig.client.apply({"workflows": {"order": ORDER}, "triggers": triggers})
        await rig.throughput(orders(1))  # the evaluator has loaded them
        return await rig.throughput(orders(COUNT))


async def hold_a_backlog(rig, count):
    held = {"workflow": "order", "event": {"topic": "held"}, "inputs": {"id": "x"}, "rate_limit": {"per_hour": 1}}
    await rig.client.apply(definitions())
    await rig.client.put_trigger("held", held)
    before = await rig.finished()
    await rig.publish([("events.held", b"{}", None)] * (count + 1))
    await rig.wait_finished(before + 1)
    await rig.throughput(orders(1))
    assert (await rig.client.trigger("held"))["runs"]["pending"] == count


async def beside_a_backlog(dsn):
    async with running(dsn) as rig:
        await hold_a_backlog(rig, 1_000_000)
        await rig.database.execute("checkpoint")
        return await rig.throughput(orders(COUNT))


async def make_a_history(rig, count):
    """One real run's row, and its identity, are copied by SQL to make the history: that is set-up, and is not timed."""
    await rig.client.apply(definitions())
    await rig.throughput(orders(1))
    await rig.database.execute(
        f"""insert into hairspring.finished_runs
            select id - {count + 1} + n, version_id, body_id, created_at, started_at, finished_at, trigger_id, stage, fence,
                   key, event_id, reason, firing, journal
            from hairspring.finished_runs, generate_series(1, {count}) n;
            insert into hairspring.seen_ids
            select gen_random_uuid(), run_id, expires_at from hairspring.seen_ids, generate_series(1, {count})"""
    )


async def over_a_long_history(dsn):
    async with running(dsn) as rig:
        await make_a_history(rig, 5_000_000)
        await rig.database.execute("vacuum analyze")
        await rig.database.execute("checkpoint")
        return await rig.throughput(orders(COUNT))


async def in_sequence_per_key(dsn):
    return await one_set_step(dsn, key="{{ event.data.seq }}", concurrency={"per_key": 1})


async def under_rate_limits(dsn):
    limits = {"per_second": 10**6, "per_minute": 10**7, "per_hour": 10**8}
    async with running(dsn) as rig:
        await rig.client.apply(definitions(rate_limit=limits) | {"settings": {"rate_limit": limits}})
        return await rig.throughput(orders(COUNT))


async def silent_keys(dsn):
    """The evaluator's memory with so many keys armed, and after all of them have fired."""
    result = {}
    for count in (10_000, 100_000):
        async with running(dsn) as rig:
            await rig.client.apply(definitions(key="{{ event.data.seq }}", silence="15s"))
            started = time.time()
            await rig.publish(orders(count))
            await until_sql(rig, f"select sequence = {count} from hairspring.evaluator")
            armed = {
                "events_per_s": round(count / (time.time() - started)),
                "armed_mb": rss_mb(rig, "trigger-evaluator"),
            }
            await rig.wait_finished(count)
            result[count] = armed | {"fired_mb": rss_mb(rig, "trigger-evaluator")}
    return result


def schedules(count, cron):
    triggers = {
        f"s{n}": {"workflow": "order", "schedule": {"cron": cron(n)}, "inputs": {"id": str(n)}} for n in range(count)
    }
    return {"workflows": {"order": ORDER}, "triggers": triggers}


async def schedules_due_together(dsn, count=10_000):
    async with running(dsn) as rig:
        due = math.ceil(time.time() + 12)
        at = time.gmtime(due)
        await rig.client.apply(schedules(count, lambda _: f"{at.tm_sec} {at.tm_min} {at.tm_hour} * * ?"))
        assert time.time() < due - 2, "applying overran the due time"
        await asyncio.sleep(due + 1.5 - time.time())
        await rig.wait_finished(count)
        assert await rig.database.fetchval("select sum(missed) from hairspring.schedules") == 0
        starts = await rig.database.fetch("select journal from hairspring.finished_runs")
        return {"n": count, **percentiles(json.loads(row[0])["started_at"] - due for row in starts)}


async def idle(dsn, seconds=20):
    async with running(dsn) as rig:
        hour = (time.gmtime().tm_hour + 12) % 24
        document = schedules(5_000, lambda n: f"{n % 60} {hour} * * *")
        document["triggers"] |= {f"t{n}": on_orders(when={"customer.id": n}) for n in range(5_000)}
        await rig.client.apply(document)
        await asyncio.sleep(8)
        before = rig.cpu_seconds()
        await asyncio.sleep(seconds)
        percent = {name: round(100 * (total - before[name]) / seconds, 2) for name, total in rig.cpu_seconds().items()}
        ours = services(rig)
        return {
            "cpu_percent": round(sum(percent[name] for name in ours), 2),
            "rss_mb": rss_mb(rig, *ours),
            "each": percent,
        }


async def applying(dsn):
    async with running(dsn) as rig:
        triggers = {
            f"t{n}": on_orders(when={"customer.id": n}, inputs={"id": "{{ event.data.id }}"}) for n in range(10_000)
        }
        started = time.perf_counter()
        assert len((await rig.client.apply({"workflows": {"order": ORDER}, "triggers": triggers}))["changes"]) == 10_001
        applied = time.perf_counter()
        await rig.throughput(messages([{"id": "1", "customer": {"id": 1}}]))
        before = time.perf_counter()
        await rig.client.put_trigger("t7", on_orders(when={"customer.id": "changed"}))
        return {"all_s": round(applied - started, 2), "one_ms": round(1000 * (time.perf_counter() - before), 1)}


async def schedule_age(_):
    """Microseconds to find the next firing of a schedule that started yesterday, and of one that started 30 years ago."""
    forms = {
        "cron": "*/5 * * * *",
        "rrule": "FREQ=MINUTELY;INTERVAL=7",
        "every": "45m",
        "daily": {"interval": 2, "at": "09:00"},
    }
    result, now = {}, time.time()
    for age, days in (("new", 1), ("old", 30 * 365)):
        start = time.strftime("%Y-%m-%dT%H:%M", time.gmtime(now - days * 86400))
        started = time.perf_counter()
        for form, value in forms.items():
            schedule = msgspec.convert({form: value, "start_at": start, "timezone": "Europe/Berlin"}, Schedule)
            for n in range(2000):
                assert next(Timetable(schedule, default_zone="UTC", applied_at=now).after(now + n)) > now
        result[f"{age}_us"] = round(1e6 * (time.perf_counter() - started) / 2000 / len(forms), 1)
    return result
