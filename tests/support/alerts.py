"""Contacts that lead to a target on loopback, and shorthands for alerts."""

import json
import re
from pathlib import Path

from support.waiting import until

FAIL = [{"id": "break", "fail": "no {{ event.data }}"}]


async def contact(user, url, name=None, way="webhook", **options):
    """The cluster needs a SECRETS_DIR."""
    name = name or user.name
    secret = "URL_" + re.sub(r"\W", "_", name)[-100:]
    Path(user.cluster.environment["HAIRSPRING_SECRETS_DIR"], secret).write_text(url)
    await user.apply({"contacts": {name: {way: secret, **options}}})


async def watch(user, events="run_failed", name=None, **options):
    """An alert on the test's trigger, to the test's contact. An option given as None is left out."""
    alert = {"events": events, "to": user.name, "triggers": user.name, **options}
    await user.apply({"alerts": {name or user.name: {key: value for key, value in alert.items() if value}}})


def bodies(target, path=None):
    return [json.loads(call.body) for call in target.calls if path in (None, call.path)]


async def posted(target, count, path=None):
    await until(lambda: len(bodies(target, path)) >= count, f"{count} messages")
    return bodies(target, path)


async def kept(user, state, count=1, contact=None):
    """Oldest first, once there are that many in this state."""

    async def enough():
        found = [message async for message in user.alerts(state=state, contact=contact or user.name)]
        return len(found) >= count and found[::-1]

    return await until(enough, f"{count} {state} messages")


async def fail(user, data="luck", **options):
    return await user.wait(await user.fire(user.name, data=data, **options), timeout=30)
