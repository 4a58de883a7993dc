"""What callers with no credential can do to a gateway of our own: be refused, and hold up nobody."""

import asyncio
import hmac
import resource
from collections import Counter
from contextlib import suppress
from urllib.parse import urlsplit
from uuid import uuid4

import asyncpg
import psutil
import pytest

from hairspring_core.values.limits import MIB
from support.access import bearer
from support.waiting import until

DOOR = {"webhooks": {"door": {"verify": "github", "secret": "GITHUB_WEBHOOK"}}}


@pytest.fixture(autouse=True)
async def webhook(user):
    await user.apply(DOOR)


async def deliver(user, body=b"{}", secret=b"it's a secret"):
    headers = {"X-Hub-Signature-256": "sha256=" + hmac.digest(secret, body, "sha256").hex(), "X-GitHub-Event": "push"}
    return (await user.request("POST", "/hooks/door", False, headers, data=body))[0]


async def connect(user, head=b""):
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(user.cluster.url).port)
    writer.write(head)
    return reader, writer


async def test_failures_are_limited_and_valid_requests_from_the_same_address_are_not(alone):
    user = alone
    await user.apply(DOOR)
    token = (await user.create_token(user.name, "viewer"))["token"]

    async def call(token):
        return (await user.request("GET", "/v1/session", False, bearer(token)))[0]

    async def sign_in(**body):
        return (await user.request("POST", "/v1/session", False, json=body))[0]

    async def signal(guid):
        return (await user.request("POST", f"/v1/constraints/{guid}", False))[0]

    await user.define(constraints=[{"external": {"name": "approved"}}])
    guid = (await user.trigger(user.name))["constraints"][0]["guid"]
    for bad, good, status in (
        (lambda: signal(uuid4()), lambda: signal(guid), 202),
        (lambda: deliver(user, secret=b"wrong"), lambda: deliver(user), 200),
        (lambda: call("hs_wrong"), lambda: call(token), 200),
        (lambda: sign_in(code="wrong"), lambda: sign_in(token=token), 200),
    ):
        seen = Counter()
        while not seen[429]:
            assert seen.total() < 5000
            *refused, valid = await asyncio.gather(*(bad() for _ in range(99)), good())
            seen.update(refused)
            assert valid == status
        assert seen.keys() in ({401, 429}, {404, 429}) and await good() == status
    fresh = (await user.create_token("fresh", "viewer"))["token"]
    assert (await call(fresh), (await user.request("GET", "/v1/session", False))[0]) == (200, 401)


async def test_guesses_do_not_use_up_the_databases_connections(user):
    """With their tables locked, look-ups keep whatever connections they take."""
    holder = await asyncpg.connect(user.cluster.database_url)
    await holder.execute("begin; lock hairspring.signals, hairspring.sessions")
    guesses = asyncio.gather(
        *(user.request("POST", f"/v1/constraints/{uuid4()}", False) for _ in range(20)),
        *(user.request("POST", "/v1/session", False, json={"code": str(uuid4())}) for _ in range(20)),
    )
    waiting = "select from pg_stat_activity where wait_event = 'relation' and query like '%kind = ''code''%'"
    await until(lambda: user.cluster.sql(waiting))
    assert await deliver(user) == 200
    await holder.close()
    assert {status for status, _ in await guesses} == {401, 404}


async def test_stalled_bodies_give_way_to_a_valid_one_within_bounded_memory(user):
    gateway = psutil.Process(user.cluster.replicas["gateway"][0].process.pid)
    before, stalled = gateway.memory_info().rss, []
    for _ in range(50):  # 350 MiB in all
        head = b"POST /hooks/door HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % (8 * MIB)
        stalled.append(await connect(user, head + bytes(7 * MIB)))
        await stalled[-1][1].drain()
    assert b" 408 " in await stalled[0][0].readline()
    assert gateway.memory_info().rss - before < 160 * MIB
    assert await deliver(user, b'"%s"' % (b"a" * 7 * MIB)) == 200
    for _, writer in stalled:
        writer.close()


@pytest.mark.parametrize(("path", "size"), [("/hooks/door", 8 * MIB), ("/v1/session", 8192)])
async def test_a_huge_body_is_refused_unread_whether_or_not_it_says_its_size(user, path, size):
    start = b"POST %s HTTP/1.1\r\nHost: a\r\n" % path.encode()
    for rest in (
        b"Content-Length: 99999999999\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\nffffffff\r\n" + bytes(size + 1),
    ):
        reader, writer = await connect(user, start + rest)
        assert (await reader.readline()).split()[1] == b"413"
        writer.close()


async def test_surplus_silent_connections_are_closed_and_those_with_a_token_are_kept(user):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
    head = b"GET /v1/session HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer %s\r\n\r\n" % user.cluster.token.encode()
    reader, writer = await connect(user, head)
    await reader.readuntil(b"]}")
    silent = [await connect(user, b"POST /hooks/door HTTP/1.1\r\n") for _ in range(1100)]

    async def are_few():
        return sum(not (each.at_eof() or each.exception()) for each, _ in silent) <= 1024

    await until(are_few, "the surplus to be closed")
    writer.write(head)
    assert b" 200 " in await reader.readline() and await deliver(user) == 200
    for _, each in [*silent, (reader, writer)]:
        with suppress(OSError):
            each.close()
