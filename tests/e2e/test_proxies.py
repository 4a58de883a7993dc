"""Calls go through the proxy that the environment names. The test's own server is the proxy, so no name is looked up."""

from aiohttp import web

from hairspring import Client
from support.cluster import CLEAN_ENVIRONMENT
from support.user import NOTE
from support.waiting import until


async def test_steps_polls_alerts_and_the_client_use_the_proxy(launch, target, monkeypatch):
    for name, value in (("http_proxy", target.url), ("no_proxy", "")):
        monkeypatch.setitem(CLEAN_ENVIRONMENT, name, value)
        monkeypatch.setenv(name, value)
    user = await launch(SECRET_PAGER="http://pager.invalid/alert")
    steps = [{"id": "call", "http": {"url": "http://api.invalid/step"}}]
    poll = {"http": {"url": "http://api.invalid/poll"}, "every": "1h", "id": "{{ event.data.id }}"}
    await user.apply(
        {
            "contacts": {"pager": {"webhook": "PAGER"}},
            "alerts": {"done": {"events": "run_succeeded", "to": "pager"}},
            "workflows": {"note": NOTE},
            "triggers": {"poll": {"workflow": "note", "poll": poll}},
        }
    )
    assert (await user.run_once(steps))["state"] == "succeeded"
    wanted = {"http://api.invalid/step", "http://api.invalid/poll", "http://pager.invalid/alert"}
    await until(lambda: wanted <= {call.raw_path for call in target.calls}, "each call")

    target.replies = [web.json_response({"name": "by proxy"})]
    async with Client("http://hairspring.invalid", "token") as client:
        assert (await client.trigger("any"))["name"] == "by proxy"
