"""Steps that select and fulfil records, and ways to look at the result."""

import json

PICK = {"id": "pick", "audience": {"items": "{{ event.data }}", "id": "{{ record }}"}}


def each(id="send", source=None, **options):
    """A step over the audience, or another source. It outputs its record unless it is given something to do."""
    action = {} if options.keys() & {"http", "task", "publish", "wait", "set"} else {"set": "{{ record }}"}
    return {"id": id, "for_each": {"audience": "pick"} if source is None else source, **action, **options}


def post(url):
    return {"url": url, "json": "{{ record }}"}


def sent(target):
    return [json.loads(call.body) for call in target.calls]


def counts(run, step=-1):
    """Those that are not zero."""
    return {name: count for name, count in run["steps"][step]["records"].items() if count}


async def fired(user, data=None, trigger=None, **options):
    return await user.wait(await user.fire(trigger or user.name, data=data, **options), timeout=60)


async def listed(user, run, **filters):
    return [record["record"] async for record in user.records(run["id"], **filters)]


def reports(trigger, state, *records, channel="mail"):
    return [{"trigger": trigger, "channel": channel, "record": record, "state": state} for record in records]
