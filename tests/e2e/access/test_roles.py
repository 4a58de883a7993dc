"""Who may call what. The table is written from docs/operations/access.md, and takes nothing from the routes but their list."""

import itertools
import re

from hairspring_services.gateway.routes import ROUTES
from support.access import bearer

ALLOWED = {
    "anyone": """
        POST|OPTIONS /hooks/{name}
        POST /v1/session
        POST /v1/constraints/{guid}
    """,
    "admin operator viewer publisher limited scheduler worker": "GET /v1/session",
    "admin": """
        PUT /v1/definitions
        POST /v1/drafts/save
        POST /v1/triggers/{name}/rename
        GET|POST /v1/tokens
        GET|DELETE /v1/tokens/{name}
        GET /v1/audit
    """,
    "admin scheduler": """
        PUT|DELETE /v1/triggers/{name}
        POST /v1/triggers/delete
    """,
    "admin operator scheduler": """
        POST /v1/triggers/{name}/fire|enable|disable|pause|resume|backfill
        POST /v1/triggers/fire|enable|disable|pause|resume|backfill
    """,
    "admin operator": """
        POST /v1/runs/{id}/pause|resume|stop|kill|retry|rollback|release|approve|reject
        POST /v1/alerts/resend
        POST /v1/alerts/{id}/resend
        POST /v1/runs/pause|resume|stop|kill|retry|rollback|release
        POST /v1/queues/{name}/retry
        POST /v1/queues/{name}/items/{id}/retry
    """,
    "admin operator viewer scheduler": """
        GET /v1/triggers|runs
        GET /v1/triggers/{name}
        GET /v1/runs/{id}
    """,
    "admin operator viewer": """
        DELETE /v1/session
        POST /v1/session/codes
        GET /v1/definitions|events|workflows|names|workers|queues|incidents|why|alerts
        GET /v1/overview|services|upcoming|calendars
        GET /v1/upcoming/{hour}
        GET /v1/calendars/{name}
        GET /v1/alerts/{id}
        GET /v1/runs/{id}/records
        GET /v1/workflows|workers|queues/{name}
        GET /v1/definitions/schema
        GET /v1/names/triggers
        GET /v1/triggers/{name}/drops|draft
        GET /v1/queues/{name}/items
        GET /v1/queues/{name}/items/{id}
        POST /v1/drafts/preview|yaml
        POST /v1/plan
    """,
    "admin operator publisher limited": """
        POST|OPTIONS /v1/events
        POST /v1/events/{topic}
        POST /v1/events/{topic}/batch
    """,
    "admin operator publisher worker": """
        POST /v1/queues/{name}/items
        POST /v1/records/states
    """,
    "admin worker": """
        POST /v1/tasks/claim|heartbeat|checkpoint|complete
        POST /v1/queues/{name}/claim|heartbeat|complete
        POST /v1/workers/{name}/leave
    """,
}
TOKENS = {
    **{role: (role, {}) for role in ("admin", "operator", "viewer", "publisher", "worker")},
    "limited": ("publisher", {"topics": ["1"]}),
    "scheduler": ("scheduler", {"workflows": ["some"]}),
}


def expectations():
    for who, lines in ALLOWED.items():
        for line in lines.strip().splitlines():
            for method, *parts in itertools.product(*(word.split("|") for word in re.split("[ /]+", line.strip()))):
                yield (method, "/" + "/".join(parts)), who.split()


EXPECTED = dict(expectations())


def test_every_route_has_its_row():
    assert sorted(EXPECTED) == sorted((route.method, route.path) for route in ROUTES)


async def test_every_route_refuses_each_role_that_it_should_and_no_other(alone):
    """A parameter that no route takes stops those who get in, with a 400, before anything is done."""
    user = alone
    credentials = {"nobody": {}, "stranger": bearer("hs_unknown")}
    for name, (role, limits) in TOKENS.items():
        token = (await user.create_token(name, role, **limits))["token"]
        credentials[name] = bearer(token)
        async with user.http.post(f"{user.cluster.url}/v1/session", json={"token": token}) as response:
            assert response.status == (200 if role in ("admin", "operator", "viewer") else 403)
            if response.ok:
                cookie, csrf = response.headers["Set-Cookie"].split(";")[0], (await response.json())["csrf"]
                credentials[f"{name} signed in"] = {"Cookie": cookie, "X-CSRF-Token": csrf}
    credentials["revoked"] = bearer((await user.create_token("revoked", "admin"))["token"])
    await user.revoke_token("revoked")

    wrong = []
    for (method, path), who in EXPECTED.items():
        if who == ["anyone"]:
            continue
        for name, headers in credentials.items():
            status, _ = await user.request(method, re.sub(r"\{\w+\}", "1", path) + "?unheard_of=1", False, headers)
            holder = name.split()[0]
            if status not in ([400] if holder in who else [403] if holder in TOKENS else [401, 429]):
                wrong.append((method, path, name, status))
    assert not wrong


async def test_nothing_that_a_viewer_can_read_holds_a_signals_guid_or_a_secret(user):
    await user.define(constraints=[{"external": {"name": "approved"}}])
    guid = (await user.trigger(user.name))["constraints"][0]["guid"]
    await user.signal(guid)
    await user.wait(await user.fire(user.name), timeout=30)
    names = {"name": user.name, "id": await user.fire(user.name), "hour": "never"}
    viewer = bearer((await user.create_token(user.name, "viewer"))["token"])
    paths = [path.format(**names) for (method, path), who in EXPECTED.items() if method == "GET" and "viewer" in who]
    for path in (*paths, *(f"/v1/why?subject={names[each]}" for each in ("name", "id")), "/metrics"):
        async with user.http.get(user.cluster.url + path, headers=viewer) as response:
            assert guid not in await response.text(), path
            assert response.ok or "?" not in path

    await user.emit(user.name)
    await user.settle()
    prying = {"workflow": user.name, "event": {"topic": user.name}, "key": "{{ secrets.API_KEY }}"}
    for trigger in ((await user.trigger(user.name))["definition"], prying):
        draft = {"name": user.name, "trigger": trigger}
        bodies = {"drafts/preview": {"draft": draft, "event": {}}, "plan": {"triggers": {user.name: trigger}}}
        for path, body in bodies.items():
            status, reply = await user.request("POST", f"/v1/{path}", False, viewer, json=body)
            assert status == (400 if (path, trigger) == ("plan", prying) else 200)
            assert guid not in str(reply) and "k3y" not in str(reply)
