"""Wide cases for what runs: long workflows, each kind of step, and a slow target."""

from wide_lab import KEEP

SET = {"set": {"n": "{{ event.data.n }}"}}
TASK = {"task": {"name": "handle", "input": "{{ event.data }}"}}
TASK_OF_RECORD = {"task": {"name": "handle", "input": {"id": "{{ record }}"}}}
WAIT = {"wait": {"for": "1ms"}}


def http(lab, path="/quick"):
    return {"http": {"url": lab.target + path, "json": "{{ event.data }}"}}


SHAPES = {
    "sequence": lambda n: {},
    "chain": lambda n: {"needs": [f"s{n - 1}"] if n else []},
    "tree": lambda n: {"needs": [f"s{(n - 1) // 2}"] if n else []},
    "fan": lambda n: {"needs": []},
}


def long(step, shape, runs):
    """As many runs at either length, since runs that go together share their writes."""

    async def case(lab, length):
        body = step(lab) if callable(step) else step
        await lab.define([{"id": f"s{n}", **SHAPES[shape](n), **body} for n in range(length)])
        await lab.measure(lab.events(runs), units=runs * length)
        if step is http:
            await lab.until_seen("/quick", runs * length)

    return case


def kind(step, sections=lambda lab: {}, seen=None):
    async def case(lab, count):
        await lab.define([{"id": "only", **step(lab)}], sections=sections(lab))
        async with lab.measuring(count):
            await lab.rig.publish(lab.events(count))
            await lab.until_ended(count)
            if seen:
                await lab.until_seen(seen, count)

    return case


async def fail(lab, count):
    await lab.define([{"id": "only", "fail": "no {{ event.data.n }}"}])
    await lab.measure(lab.events(count), 0, failed=count)


async def wait_for(lab, count):
    key = "{{ event.data.n }}"
    await lab.define([{"id": "only", "wait_for": {"topic": f"{lab.name}.paid", "key": key}}], key=key)
    await lab.measure(lab.events(count) + lab.events(count, suffix=".paid"), count, count)


async def enqueue(lab, count):
    step = {"enqueue": {"queue": lab.name, "data": "{{ event.data }}"}}
    await kind(lambda _: step, lambda _: {"queues": {lab.name: {}}})(lab, count)
    assert (await lab.rig.client.queue(lab.name))["items"]["new"] == count


async def notify(lab, count):
    step = {"notify": {"to": lab.name, "text": "order {{ event.data.n }}"}}
    sections = {"settings": {"smtp": lab.smtp}, "contacts": {lab.name: {"email": "b@example.com"}}}
    await kind(lambda _: step, lambda _: sections, "letters")(lab, count)


async def audience(lab, count):
    query = f"select * from orders where id <= {count}"
    pick = {"id": "pick", "audience": {"connection": "shop", "query": query, "id": "{{ record.id }}"}}
    await lab.define([pick, {"id": "each", "for_each": {"audience": "pick"}, "parallel": 50, **http(lab)}])
    await lab.measure(lab.events(1), units=count)
    await lab.until_seen("/quick", count)


def for_each(step):
    async def case(lab, count):
        await lab.define([{"id": "each", "for_each": "{{ event.data.list }}", "parallel": 50, **step}])
        await lab.measure(lab.events(1, lambda _: {"list": list(range(count))}), units=count)
        [listed] = [run async for run in lab.rig.client.runs(trigger=lab.name)]
        assert (await lab.rig.client.run(listed["id"]))["steps"][0]["output"]["succeeded"] == count

    return case


async def slow_target(lab, count):
    """Half of the calls take a second each."""
    slow = {"workflow": "slow", **lab.on_topic()}
    workflows = {
        lab.name: {"steps": [{"id": "call", **http(lab)}]},
        "ready": {"steps": KEEP},
        "slow": {"steps": [{"id": "call", **http(lab, "/slow")}]},
    }
    await lab.define(triggers={lab.name: lab.on_topic(), f"{lab.name}-slow": slow}, sections={"workflows": workflows})
    await lab.measure(lab.events(count // 2), count, count)
    await lab.until_seen("/quick", count // 2)
    await lab.until_seen("/slow", count // 2)


def _sql(_):
    return {"sql": {"connection": "shop", "query": "select $1::int as n", "params": ["{{ event.data.n }}"]}}


def _email(_):
    return {"email": {"to": "b@example.com", "subject": "Order {{ event.data.n }}", "body": "It is on its way."}}


CASES = {
    **{f"{shape} of set": (long(SET, shape, 100), 50, "steps", "step") for shape in SHAPES},
    **{f"{shape} of http": (long(http, shape, 10), 50, "steps", "step") for shape in ("sequence", "tree")},
    **{f"{shape} of task": (long(TASK, shape, 5), 50, "steps", "step") for shape in ("sequence", "fan")},
    "sequence of wait": (long(WAIT, "sequence", 5), 50, "steps", "step"),
    "slow target": (slow_target, 400, "calls", "call"),
    "set": (kind(lambda _: SET), 1000, "runs", "run"),
    "fail": (fail, 500, "runs", "run"),
    "http": (kind(http, seen="/quick"), 300, "runs", "run"),
    "sql": (kind(_sql), 1000, "runs", "run"),
    "publish": (kind(lambda _: {"publish": {"topic": "unheard", "data": "{{ event.data }}"}}), 500, "runs", "run"),
    "wait": (kind(lambda _: {"wait": {"for": "200ms"}}), 500, "runs", "run"),
    "wait_for": (wait_for, 300, "runs", "run"),
    "task": (kind(lambda _: TASK), 500, "runs", "run"),
    "enqueue": (enqueue, 500, "runs", "run"),
    "email": (kind(_email, lambda lab: {"settings": {"smtp": lab.smtp}}, "letters"), 50, "runs", "run"),
    "notify": (notify, 30, "runs", "run"),
    "audience": (audience, 500, "records", "record"),
    "for_each of set": (for_each({"set": "{{ record }}"}), 2000, "records", "record"),
    "for_each of task": (for_each(TASK_OF_RECORD), 300, "records", "record"),
}
