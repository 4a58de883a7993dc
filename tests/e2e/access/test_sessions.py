import asyncio
import json
from http.cookies import SimpleCookie

import aiohttp

from support.waiting import until


class Browser:
    """Keeps its own cookie, so that it can take it to any replica."""

    def __init__(self, url):
        self.url, self.cookie, self.csrf = url, None, None

    async def send(self, method, path, body=None, csrf=True, url=None, **headers):
        if self.cookie:
            headers["Cookie"] = f"{self.cookie.key}={self.cookie.value}"
        if csrf and self.csrf:
            headers.setdefault("X-CSRF-Token", self.csrf)
        async with aiohttp.request(method, (url or self.url) + path, json=body, headers=headers) as response:
            reply = await response.json(content_type=None)
            if response.ok and (method, path) == ("POST", "/v1/session"):
                [self.cookie] = SimpleCookie(response.headers["Set-Cookie"]).values()
                self.csrf = reply["csrf"]
            return response.status, reply

    async def status(self, *arguments, **options):
        return (await self.send(*arguments, **options))[0]


async def test_a_session_has_its_tokens_role_and_its_writes_need_the_csrf_token(user):
    await user.define(manual={})
    token = (await user.create_token(user.name, "operator"))["token"]
    browser, fire = Browser(user.cluster.url), f"/v1/triggers/{user.name}/fire"
    assert await browser.status("GET", "/v1/session") == 401
    assert await browser.status("POST", "/v1/session", {"token": token[:-1]}) == 401
    assert await browser.status("POST", "/v1/session", {"token": token}, **{"Sec-Fetch-Site": "same-site"}) == 403
    _, session = await browser.send("POST", "/v1/session", {"token": token})
    assert session == {"name": user.name, "role": "operator", "csrf": browser.csrf, "may": ["read", "act"]}
    cookie = browser.cookie
    assert (cookie["httponly"], cookie["samesite"], cookie["secure"]) == (True, "Strict", "")
    assert await browser.send("GET", "/v1/session", csrf=False) == (200, session)
    assert await browser.status("POST", fire, csrf=False) == 403
    assert await browser.status("POST", fire, **{"X-CSRF-Token": "é"}) == 403
    assert await browser.status("POST", fire) == 200
    assert await browser.status("DELETE", f"/v1/triggers/{user.name}") == 403
    assert await browser.status("POST", "/v1/session/codes") == 403
    assert await browser.status("DELETE", "/v1/session") == 200
    assert await browser.status("GET", "/v1/session") == 401  # though it has kept the cookie

    for header in ({"X-Forwarded-Proto": "https"}, {"Origin": "https://a.example"}, {"Forwarded": "proto=https"}):
        await browser.send("POST", "/v1/session", {"token": token}, **header)
        assert browser.cookie["secure"] is True
    await user.cluster.sql("update hairspring.sessions set expires_at = now() where token = $1", user.name)
    assert await browser.status("GET", "/v1/session") == 401


async def test_a_link_signs_in_once_and_not_late(user):
    link = json.loads((await user.command("console", "--json"))[1])["url"]
    base, code = link.split("/console/#signin=")
    assert base == user.cluster.url and user.cluster.token not in link
    assert (await user.request("GET", "/v1/session", False, {"Authorization": f"Bearer {code}"}))[0] == 401
    statuses = await asyncio.gather(*(Browser(base).status("POST", "/v1/session", {"code": code}) for _ in range(8)))
    assert sorted(statuses) == [200] + [401] * 7

    late = (await user.console_link()).split("=")[1]
    await user.cluster.sql("update hairspring.sessions set expires_at = now() where kind = 'code'")
    assert await Browser(base).status("POST", "/v1/session", {"code": late}) == 401


async def test_tokens_and_sessions_hold_on_every_replica_and_end_on_every_replica(user):
    other = (await user.cluster.add("gateway")).url
    token = (await user.create_token(user.name, "viewer"))["token"]
    browser, bearer = Browser(user.cluster.url), {"Authorization": f"Bearer {token}"}
    assert await Browser(other).status("GET", "/v1/runs", **bearer) == 200
    await browser.send("POST", "/v1/session", {"token": token})
    assert await browser.status("GET", "/v1/runs", url=other) == 200

    await user.revoke_token(user.name)
    assert await browser.status("GET", "/v1/runs") == 401

    async def has_ended():
        return await Browser(other).status("GET", "/v1/runs", **bearer) == 401

    await until(has_ended, "the other replica to refuse the token")
    await user.create_token(user.name, "admin")  # the old session must not come back with the name
    assert await browser.status("GET", "/v1/runs", url=other) == 401
