"""Wide cases for what comes in: large events, many topics, matching, gates and sources."""

import asyncio
import hmac
import math
import random
import time

from rig import messages
from webhooks import SECRET

KEY = "{{ event.data.key }}"


def push(number, size):
    """Shaped like a push to a Git host: many short strings, which compress about as well as real ones."""
    chance = random.Random(number)

    def commit():
        sha, login = chance.randbytes(20).hex(), f"user{chance.randrange(500)}"
        person = {"name": login.title(), "email": f"{login}@example.com", "username": login}
        return {
            "id": sha,
            "distinct": True,
            "url": f"https://git.example.com/shop/site/commit/{sha}",
            "message": f"Mend the totals of order {chance.randrange(10**6)}",
            "author": person,
            "committer": person,
            "added": [],
            "modified": [f"src/part{chance.randrange(90)}/file{n}.py" for n in range(3)],
        }

    commits = [commit() for _ in range(size // 465)]
    return {"id": f"e{number}", "ref": "refs/heads/main", "repository": {"full_name": "shop/site"}, "commits": commits}


def large(size, by_webhook):
    async def case(lab, count):
        hook = {"webhooks": {lab.name: {"verify": "github", "secret": "GITHUB"}}}
        steps = [{"id": "keep", "set": "{{ event.data.commits[0].id }}"}]
        source = {"event": {"topic": f"{lab.name}.>"}, "when": {"ref": "refs/heads/main"}}
        await lab.define(steps, {lab.name: source}, hook if by_webhook else None)
        kinds = [push(n, size) for n in range(10)]
        outgoing = messages((kinds[n % 10] | {"id": f"e{n}"} for n in range(count)), f"{lab.name}.push")
        if not by_webhook:
            await lab.measure(outgoing)
            return

        async def deliver(body, delivery):
            signature = f"sha256={hmac.digest(SECRET.encode(), body, 'sha256').hex()}"
            headers = {"X-GitHub-Event": "push", "X-GitHub-Delivery": delivery, "X-Hub-Signature-256": signature}
            headers["Content-Type"] = "application/json"
            async with lab.http.post(f"{lab.rig.url}/hooks/{lab.name}", data=body, headers=headers) as response:
                assert response.status == 202

        async with lab.measuring(count):
            await asyncio.gather(*(deliver(body, headers["ce-id"]) for _, body, headers in outgoing))
            await lab.until_ended(count)

    return case


def spread(pattern, topic):
    """So many triggers, and 5,000 events that each fire one of them."""

    async def case(lab, count):
        await lab.define(
            triggers={f"{lab.name}{n}": {"event": {"topic": pattern.format(lab.name, n)}} for n in range(count)}
        )
        await lab.measure([(f"events.{topic.format(lab.name, n % count, n)}", b"{}", None) for n in range(5000)])

    return case


def unindexed(when):
    """Every event must be tried against every trigger, and fires one. The unit is one such trial."""

    async def case(lab, count):
        await lab.define(triggers={f"{lab.name}{n}": lab.on_topic() | {"when": when(n)} for n in range(count)})
        outgoing = lab.events(500, lambda n: {"total": n % count, "text": f"order <{n % count}> is paid"})
        await lab.measure(outgoing, units=500 * count)

    return case


def gate(options, share, make=lambda n: {"key": n // 10}):
    """`share` events make one run."""

    async def case(lab, count):
        await lab.define(key=KEY, **options)
        await lab.measure(lab.events(count, make), count // share)

    return case


def window(options):
    """One key, whose window holds so many events."""

    async def case(lab, size):
        await lab.define(**options(size))
        await lab.measure(lab.events(10_000), 10_000 // size)

    return case


async def join(lab, count):
    await lab.define(
        event={"topic": [f"{lab.name}.a", f"{lab.name}.b"]}, key="{{ event.data.n }}", join={"within": "1h"}
    )
    await lab.measure(lab.events(count // 2, suffix=".a") + lab.events(count // 2, suffix=".b"), count // 2)


async def cancel_on(lab, count):
    key = "{{ event.data.n }}"
    await lab.define(key=key, delay="1h", cancel_on={"topic": f"{lab.name}.off", "key": key})
    await lab.measure(lab.events(count // 2) + lab.events(count // 2, suffix=".off"), 0, stopped=count // 2)


async def schedule(lab, count):
    """Applying is measured too, since the firings follow it at once."""
    async with lab.measuring(count):
        at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(math.ceil(time.time() + 1 + count / 1000)))
        await lab.define(triggers={f"{lab.name}{n}": {"schedule": {"at": at}} for n in range(count)})
        await lab.until_ended(count)


async def poll(lab, count):
    query = f"select * from orders where id <= {count} and updated_at >= $1"
    source = {
        "every": "1d",
        "id": "{{ event.data.id }}",
        "sql": {"connection": "shop", "query": query, "params": ["{{ cursor }}"]},
        "cursor": {"from": "{{ event.data.updated_at }}", "since": "2026-01-01T00:00:00Z"},
    }
    async with lab.measuring(count):
        await lab.define(poll=source)
        await lab.until_ended(count)


async def queue(lab, count):
    steps = [{"id": "each", "for_each": {"queue": lab.name}, "parallel": 50, "set": "{{ record }}"}]
    await lab.define(steps, sections={"queues": {lab.name: {}}}, queue={"name": lab.name})

    async def is_worked_off():
        return (await lab.rig.client.queue(lab.name))["items"]["succeeded"] == count

    async with lab.measuring(count):
        for start in range(0, count, 500):
            await lab.rig.client.add_items(lab.name, [{"data": {"n": n}} for n in range(start, start + 500)])
        await lab.until(is_worked_off, "the queue")


async def activity(lab, count):
    follower = {"activity": {"trigger": lab.name}}
    await lab.define(triggers={lab.name: lab.on_topic(), f"{lab.name}-next": follower})
    await lab.measure(lab.events(count), 2 * count)


async def manual(lab, count):
    await lab.define(manual={})

    async def fire(times):
        for _ in range(times):
            await lab.rig.client.fire(lab.name)

    async with lab.measuring(count):
        await asyncio.gather(*(fire(count // 20) for _ in range(20)))
        await lab.until_ended(count)


CASES = {
    "30 KB by NATS": (large(30_000, False), 100, "events", "event"),
    "30 KB by webhook": (large(30_000, True), 100, "events", "event"),
    "1 MiB by NATS": (large(2**20, False), 5, "events", "event"),
    "1 MiB by webhook": (large(2**20, True), 5, "events", "event"),
    "topics": (spread("{}.t{}", "{}.t{}"), 500, "topics", "event"),
    "wildcards": (spread("{}.*.t{}.>", "{0}.s{2}.t{1}.made"), 500, "triggers", "event"),
    "ranges": (unindexed(lambda n: {"total": {"gte": n, "lt": n + 1}}), 50, "triggers", "trial"),
    "substrings": (unindexed(lambda n: {"text": {"contains": f"<{n}>"}}), 50, "triggers", "trial"),
    "expressions": (unindexed(lambda n: {"if": f"{{{{ event.data.total + 1 == {n + 1} }}}}"}), 50, "triggers", "trial"),
    "dedupe.by": (gate({"dedupe": {"by": KEY}}, 10), 1000, "events", "event"),
    "version": (gate({"version": "{{ 0 - event.data.n }}"}, 10), 1000, "events", "event"),
    "on_change": (gate({"when": {"n": {"gte": 0}}, "on_change": True}, 10), 1000, "events", "event"),
    "debounce": (gate({"debounce": {"quiet": "1s"}}, 10), 1000, "events", "event"),
    "batch": (gate({"batch": {"size": 10, "wait": "1h"}}, 10), 1000, "events", "event"),
    "large batch": (window(lambda size: {"batch": {"size": size, "wait": "1h"}}), 1000, "to a batch", "event"),
    "threshold": (gate({"threshold": {"count": 10, "within": "1h"}}, 10), 1000, "events", "event"),
    "high threshold": (window(lambda size: {"threshold": {"count": size, "within": "1h"}}), 1000, "to fire", "event"),
    "join": (join, 1000, "events", "event"),
    "silence": (gate({"silence": "1s"}, 10), 1000, "events", "event"),
    "cancel_on": (cancel_on, 1000, "events", "event"),
    "delay": (gate({"delay": "500ms"}, 1), 1000, "events", "event"),
    "schedule": (schedule, 200, "schedules", "firing"),
    "poll": (poll, 1000, "rows", "row"),
    "queue": (queue, 500, "items", "item"),
    "activity": (activity, 500, "events", "event"),
    "manual": (manual, 100, "firings", "firing"),
}
