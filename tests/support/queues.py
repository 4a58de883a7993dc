"""Shorthands for tests of work queues. Each queue is named after its test."""

from support.waiting import until

INVOICE = {
    "type": "object",
    "required": ["number", "amount"],
    "properties": {
        "number": {"type": "string"},
        "amount": {"type": "number", "minimum": 0},
        "due": {"type": "string", "format": "date"},
        "copies": {"type": "integer"},
        "paid": {"type": "boolean"},
    },
}


async def define_queue(user, **queue):
    await user.apply({"queues": {user.name: queue}})


async def define_consumer(user, steps, queue=None, source=None, **trigger):
    name = user.name
    trigger = {"workflow": name, "queue": {"name": name, **(source or {})}, **trigger}
    await user.apply(
        {"queues": {name: queue or {}}, "workflows": {name: {"steps": steps}}, "triggers": {name: trigger}}
    )


async def fill(user, count, start=0):
    await user.add_items(user.name, ({"data": {"n": n}} for n in range(start, start + count)))


async def all_items(user, **filters):
    return [item async for item in user.items(user.name, **filters)]


async def items_reach(user, **counts):
    async def reached():
        return counts.items() <= (await user.queue(user.name))["items"].items()

    await until(reached, f"items {counts}")
    return await all_items(user)
