import asyncio
import base64
import json
import ssl
from contextlib import aclosing, asynccontextmanager
from types import SimpleNamespace
from urllib.parse import parse_qsl

import jwt
import pytest
import trustme
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from standardwebhooks import Webhook
from yarl import URL

from hairspring_core.connectors.calls import HttpCall
from hairspring_core.connectors.connections import Connections
from hairspring_core.connectors.http import CallError, HttpConnector
from hairspring_core.connectors.postgres import SESSIONS
from hairspring_core.connectors.sql import SqlCall
from hairspring_core.definitions.steps.http import Http
from hairspring_core.definitions.steps.sql import Sql
from hairspring_core.store.database import open_pool, watch_over
from hairspring_core.values import data
from support.cluster import Cluster, free_port
from support.target import serving
from support.waiting import until

SIGNING = "whsec_" + base64.b64encode(b"a key for the tests, of 32 bytes").decode()
PASSWORD = "pa55-w0rd"
QUICK = {"delay": "10ms"}


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    secrets = tmp_path_factory.mktemp("secrets")
    cluster = Cluster(postgres, tmp_path_factory.mktemp("cluster"), SECRETS_DIR=secrets)
    cluster.secrets = secrets
    values = {
        "DB": cluster.database_url.replace("@", f":{PASSWORD}@"),
        "CLIENT": "client-s3cret",
        "REFRESH": "refresh-0",
        "KEY": "k3y-value",
        "SIGNING": SIGNING,
    }
    for name, value in values.items():
        (secrets / name).write_text(value)
    try:
        yield asyncio.run(cluster.start(without=("constraint-listener",)))
    finally:
        cluster.close()


class Caller:
    """Makes calls as a service does, through a connection that is named after the test."""

    def __init__(self, user, http, connections):
        self.user, self.http, self.connections = user, http, connections

    async def connect(self, **connection):
        await self.user.apply({"connections": {self.user.name: connection}})

    async def send(self, path="/", spec=None, data=None, **options):
        call = HttpCall(Http(path, **{"connection": self.user.name, **(spec or {})}))
        return await call.send({"event": {"data": data}}, http=self.http, connections=self.connections, **options)

    async def run(self, query, *params, timeout=20):
        return await SqlCall(Sql(self.user.name, query, list(params))).run({}, self.connections, timeout)

    def stream(self, query, timeout=20, size=1000):
        return SqlCall(Sql(self.user.name, query)).stream({}, self.connections, timeout, size)


@pytest.fixture
async def caller(user, monkeypatch):
    monkeypatch.setenv("HAIRSPRING_SECRETS_DIR", str(user.cluster.secrets))
    pool = await open_pool(watch_over(user.cluster.database_url, "test", False))
    caller = Caller(user, HttpConnector(), Connections(pool))
    caller.pool = pool
    yield caller
    await caller.connections.close()
    await caller.http.close()
    pool.close()


@pytest.fixture
async def db(caller):
    await caller.connect(postgres="DB")
    return caller


@asynccontextmanager
async def listening(handle, tls=None):
    runner = web.ServerRunner(web.Server(handle, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    yield runner.addresses[0][1]
    await runner.cleanup()


@pytest.fixture
async def issuer():
    """An OAuth2 server that rotates refresh tokens, and honours only the newest."""
    state = SimpleNamespace(grants=[], life=3600, form_only=False, refusal=None, gate=asyncio.Event(), asked=0)
    state.gate.set()

    async def handle(request):
        form = dict(parse_qsl(await request.text()))
        state.asked += 1
        await state.gate.wait()
        basic = "Basic " + base64.b64encode(b"me:client-s3cret").decode()
        in_form = (form.get("client_id"), form.get("client_secret")) == ("me", "client-s3cret")
        if not (in_form if state.form_only else request.headers.get("Authorization") == basic):
            return web.json_response({"error": "invalid_client"}, status=401)
        if state.refusal:
            return web.json_response({"error": "no", "error_description": "bad client-s3cret"}, status=state.refusal)
        if form["grant_type"] == "refresh_token" and form["refresh_token"] != f"refresh-{len(state.grants)}":
            return web.json_response({"error": "invalid_grant"}, status=400)
        state.grants.append(form)
        n = len(state.grants)
        return web.json_response(
            {"access_token": f"access-{n}", "refresh_token": f"refresh-{n}", "expires_in": state.life}
        )

    async with listening(handle) as port:
        state.spec = {"token_url": f"http://127.0.0.1:{port}/token", "client_id": "me", "client_secret": "CLIENT"}
        yield state


async def failure(call):
    with pytest.raises(CallError) as caught:
        await call
    return caught.value


def tokens(target):
    return [call.headers["Authorization"].removeprefix("Bearer ") for call in target.calls]


async def active(user, text):
    rows = await user.cluster.sql(
        "select 1 from pg_stat_activity where application_name = 'hairspring' and state <> 'idle' and query like $1",
        f"%{text}%",
    )
    return len(rows)


async def everything_kept(user):
    rows = await user.cluster.sql("select firing || journal from hairspring.finished_runs")
    return user.cluster.logs() + json.dumps(await user.export()) + "".join(row[0].decode() for row in rows)


async def test_sql_steps_write_and_read_and_a_test_run_does_neither(user, db):
    await db.run("create table notes (id int, body text)")
    insert = {"query": "insert into notes values ($1, $2), (0, $3)"}
    insert["params"] = ["{{ event.data.id }}", "{{ event.data.body }}", "{{ secrets.KEY }}"]
    steps = [
        {"id": "write", "sql": {"connection": user.name, **insert}},
        {"id": "read", "sql": {"connection": user.name, "query": "select * from notes where id > 0"}},
    ]
    note = {"id": 7, "body": "it's {{ 1 }}'); --"}
    run = await user.run_once(steps, note)
    assert [step["output"] for step in run["steps"]] == [{"rows": [], "count": 2}, {"rows": [note], "count": 1}]
    simulation = await user.wait(await user.fire(user.name, data=note, mode="test"))
    assert simulation["steps"][0]["output"]["request"]["params"] == [7, note["body"], "[secret]"]
    assert (await db.run("select count(*) from notes"))["rows"] == [{"count": 2}]


async def test_values_arrive_as_json_data_and_go_back_unchanged(db):
    await db.run("create type mood as enum ('calm', 'cross')")
    cases = [
        ("timestamptz", "2027-03-01 09:00:00.000001+01", "2027-03-01T08:00:00.000001Z"),
        ("timestamp", "2027-03-01 09:00", "2027-03-01T09:00:00.000000"),
        ("timestamptz", "infinity", "infinity"),
        ("date", "2027-03-01", "2027-03-01"),
        ("date", "0001-01-01", "0001-01-01"),
        ("date", "9999-12-31", "9999-12-31"),
        ("date", "-infinity", "-infinity"),
        ("timestamp", "0001-01-01", "0001-01-01T00:00:00.000000"),
        ("timestamptz", "9999-12-31 23:59:59.999999Z", "9999-12-31T23:59:59.999999Z"),
        ("time", "09:30", "09:30:00"),
        ("interval", "1 month 2 days 100 seconds", "P1M2DT100S"),
        ("interval", "-1.5 seconds", "PT-1.5S"),
        ("numeric", "19.90", 19.9),
        ("numeric", "1000000", 1000000),
        ("numeric", "12345678901234567890.123456789", data.decode(b"12345678901234567890.123456789")),
        ("numeric", "NaN", "NaN"),
        ("int8", "-9223372036854775808", -(2**63)),
        ("float4", "0.1", 0.1),
        ("float8", "-Infinity", "-Infinity"),
        ("bool", "t", True),
        ("jsonb", '{"a": [1, null]}', {"a": [1, None]}),
        ("json", '"text"', "text"),
        ("jsonb[]", '{"[1]","[2, 3]"}', [[1], [2, 3]]),
        ("bytea", "\\x00ff", {"hairspring:bytes": "AP8="}),
        ("uuid", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("int[]", "{{1,2},{3,NULL}}", [[1, 2], [3, None]]),
        ("text[]", '{"a\\"b",""}', ['a"b', ""]),
        ("date[]", "{2027-03-01,NULL}", ["2027-03-01", None]),
        ("mood", "calm", "calm"),
        ("mood[]", "{cross}", ["cross"]),
        ("inet", "192.0.2.1/24", "192.0.2.1/24"),
        ("bit(3)", "101", "101"),
    ]
    for kind, literal, expected in cases:
        query = f"select '{literal}'::{kind} as read, $1::{kind} as sent"
        assert (await db.run(query, expected))["rows"] == [{"read": expected, "sent": expected}], kind
    exact = await db.run("select 19.90::numeric(8, 2) a, '[1.123456789012345678]'::jsonb b")
    assert data.encode(exact["rows"]) == b'[{"a":19.90,"b":[1.123456789012345678]}]'
    [row] = (await db.run("select int4range(1, 5) as span, row(1, 'a'::text) as pair, null as nothing"))["rows"]
    assert row == {"span": {"lower": 1, "upper": 5, "bounds": "[)"}, "pair": [1, "a"], "nothing": None}


async def test_params_become_the_type_that_is_expected(db):
    query = """select $1::text a, $2::int b, $3::int c, $4::bool d, $5::text e, $6::interval f, $7::timestamp g,
               3 = any($8) h, $9::int i"""
    result = await db.run(query, 12, "34", 5.0, "true", {"a": 1}, "1h30m", "2027-03-01T09:00+01:00", ["3", 4], None)
    expected = ["12", 34, 5, True, '{"a":1}', "PT5400S", "2027-03-01T08:00:00.000000", True, None]
    assert list(result["rows"][0].values()) == expected


async def test_a_statement_that_fails_says_why_and_whether_to_try_again(db):
    raising = "do $$ begin raise 'try later' using errcode = '{}'; end $$"
    for query, params, cause, transient in [
        ("selec 1", [], "SQL 42601: syntax error", False),
        ("select 1; select 2", [], "multiple commands", False),
        ("select $1::int", [], "takes 1 params, and is given 0", False),
        ("select $1::int", [1.5], "invalid input syntax for type integer", False),
        ("select $1::int2", [70000], "out of range", False),
        ("select $1::text", ["a\0"], "0x00", False),
        ("select $1::bytea", ["?"], "$1: a bytea takes bytes, or text in base64", False),
        ("select $1::int", ["{{ secrets.KEY }}"], '"[secret]"', False),
        ("select $1::int", ["{{ secrets.ABSENT }}"], "HAIRSPRING_SECRET_ABSENT", False),
        ("select 1 a, 2 a", [], "two columns are named 'a'", False),
        (raising.format("40001"), [], "try later", True),
        (raising.format("40P01"), [], "try later", True),
        ("select pg_terminate_backend(pg_backend_pid())", [], "", True),
    ]:
        error = await failure(db.run(query, *params))
        assert (cause in str(error), error.transient) == (True, transient), (query, str(error))


async def test_rows_past_the_limit_are_not_read_and_their_writes_are_undone(db):
    await db.run("create sequence made")
    wide = "select nextval('made'), repeat('x', 100000) from generate_series(1, 100000)"
    assert "limit of 8 MiB" in str(await failure(db.run(wide)))
    assert (await db.run("select last_value from made"))["rows"][0]["last_value"] < 90
    await db.run("create table undone (n int)")
    await failure(db.run("insert into undone select generate_series(1, 9) returning repeat('x', 1000000)"))
    assert (await db.run("select from undone"))["count"] == 0


async def test_a_timeout_cancels_the_statement_and_sessions_are_bounded(user, db):
    error = await failure(db.run("select pg_sleep(61)", timeout=0.3))
    assert (str(error), error.transient) == ("timeout after 300ms", True)

    async def cancelled():
        return not await active(user, "pg_sleep(61)")

    await until(cancelled, "the statement to be cancelled")
    results = await asyncio.gather(*(db.run("select pg_backend_pid() pid, pg_sleep(0.02)") for _ in range(30)))
    assert 1 < len({result["rows"][0]["pid"] for result in results}) <= SESSIONS


async def test_a_stream_reads_only_what_is_asked_for_and_writes_nothing(db):
    sizes = [len(rows) async for rows in db.stream("select generate_series(1, 250) n", size=100)]
    assert sizes == [100, 100, 50]
    wide = "select repeat('x', 500000) as text from generate_series(1, 40)"
    assert [len(rows) async for rows in db.stream(wide, size=100)] == [16, 16, 8]
    for _ in range(SESSIONS + 1):  # one that is left early gives its session back
        async with aclosing(db.stream("select 1 / (9 - n) n from generate_series(1, 9) n", size=2)) as stream:
            assert await anext(stream) == [{"n": 0}, {"n": 0}]
    assert "read-only" in str(await failure(anext(db.stream("create table never (n int)"))))
    assert (await failure(anext(db.stream("select pg_sleep(60)", timeout=0.2)))).transient


async def test_a_bad_dsn_is_never_told_and_a_mended_one_needs_no_restart(user):
    secret, good = user.cluster.secrets / "CHANGING", (user.cluster.secrets / "DB").read_text()
    await user.apply({"connections": {user.name: {"postgres": "CHANGING"}}})
    steps = [{"id": "ask", "sql": {"connection": user.name, "query": "select 1"}, "retry": {"max": 0}}]
    for dsn, cause in [
        (f"postgresql://me:{PASSWORD}@127.0.0.1:{free_port()}/x", "no connection"),
        (f"postgresql://me:{PASSWORD}/x@127.0.0.1/x", "must hold a URL"),
        (f"host=127.0.0.1 password={PASSWORD}", "must hold a URL"),
        (good.replace("hairspring:", "nobody:"), "refused the user or password"),
        (good.replace("/test_", "/absent_"), "no database of that name"),
    ]:
        secret.write_text(dsn)
        assert cause in (await user.run_once(steps))["reason"]
    secret.write_text(good)
    assert (await user.run_once(steps))["state"] == "succeeded"
    assert PASSWORD not in await everything_kept(user)


async def test_a_step_sends_its_connections_credentials_and_keeps_none(user, target, issuer):
    headers = {"X-Api-Key": "{{ secrets.KEY }}", "Accept": "text/csv", "X-Version": 2}
    api = {"base_url": target.url, "headers": headers, "oauth2": {**issuer.spec, "scopes": ["read", "write"]}}
    await user.apply({"connections": {user.name: {"http": api}}})
    await user.define([{"id": "call", "http": {"connection": user.name, "url": "echo", "headers": {"accept": "a/b"}}}])
    simulation = await user.wait(await user.fire(user.name, mode="test"))
    assert (simulation["steps"][0]["output"]["request"]["url"], issuer.asked) == (f"{target.url}/echo", 0)
    run = await user.wait(await user.fire(user.name))
    [call] = target.calls
    sent = [call.headers[name] for name in ("X-Api-Key", "Accept", "X-Version", "Authorization")]
    assert sent == ["k3y-value", "a/b", "2", "Bearer access-1"]
    assert issuer.grants == [{"grant_type": "client_credentials", "scope": "read write"}]
    assert run["steps"][0]["output"]["body"]["headers"]["Authorization"] == "Bearer [secret]"
    kept = await everything_kept(user)
    assert [secret for secret in ("k3y-value", "access-1", "client-s3cret") if secret in kept] == []


async def test_urls_stay_at_the_connections_origin(caller, target):
    await caller.connect(http={"base_url": f"{target.url}/v1/", "headers": {"X-Api-Key": "{{ secrets.KEY }}"}})
    await caller.send("/a/{{ event.data }}", data="b/c?d")
    await caller.send("?page=1")
    await caller.send("{{ event.data }}", data=f"{target.url}/whole")
    assert [call.path for call in target.calls] == ["/v1/a/b%2Fc%3Fd", "/v1", "/whole"]
    async with serving() as other:
        assert "not at the origin" in str(await failure(caller.send("{{ event.data }}", data=other.url)))
        assert "another origin" in str(await failure(caller.send(url=URL(other.url))))
        assert "write / before it" in str(await failure(caller.send("{{ event.data }}/notes", data="7")))
        target.replies = [web.Response(status=307, headers={"Location": other.url})]
        assert (await failure(caller.send())).reply.status == 307
        assert other.calls == []


async def test_a_next_page_may_hold_a_secret_that_the_reply_hides(caller, target):
    spec = {"connection": None, "query": {"key": "{{ secrets.KEY }}", "size": 5}}
    link = '</first>; rel=first; title="a, rel=next", <?key=k3y-value&ids=1,2>; rel="last next"'
    target.replies = [web.json_response({"next": "k3y-value"}, headers={"Link": link})]
    reply = await caller.send(f"{target.url}/list", spec, query={"size": "9"})
    assert (reply.body, reply.raw_body) == ({"next": "[secret]"}, {"next": "k3y-value"})
    assert "k3y" not in repr(reply)
    assert (await caller.send(f"{target.url}/list", spec, url=reply.next_link)).next_link is None
    assert [call.query for call in target.calls] == [
        [("key", "k3y-value"), ("size", "9")],
        [("key", "k3y-value"), ("ids", "1,2")],
    ]


async def test_one_token_serves_many_calls_and_is_renewed_once_after_a_401(caller, target, issuer):
    issuer.form_only = True
    await caller.connect(http={"base_url": target.url, "oauth2": issuer.spec})
    await asyncio.gather(*(caller.send() for _ in range(10)))
    assert tokens(target) == ["access-1"] * 10
    target.replies = [web.Response(status=401) for _ in range(3)]
    error = await failure(caller.send())
    assert (str(error), error.transient, tokens(target)[10:]) == ("HTTP 401", False, ["access-1", "access-2"])
    assert (await caller.send()).status == 200
    assert (tokens(target)[12:], issuer.asked) == (["access-2", "access-3"], 4)


async def test_a_rotated_refresh_token_outlives_a_timeout_and_an_edit(caller, target, issuer):
    api = {"base_url": target.url, "oauth2": {**issuer.spec, "refresh_token": "REFRESH"}}
    await caller.connect(http=api)
    issuer.life = 1
    issuer.gate.clear()
    impatient = asyncio.create_task(caller.send())
    await until(lambda: issuer.asked)
    impatient.cancel()
    issuer.gate.set()
    await caller.connect(http={**api, "base_url": f"{target.url}/v2"})

    async def moved():
        return (await caller.send()).url.path == "/v2/" and tokens(target)[-1] != "access-1"

    await until(moved, "the edit to take effect, with a renewed token", patience=5)
    assert [grant["refresh_token"] for grant in issuer.grants][:2] == ["refresh-0", "refresh-1"]


async def test_replicas_and_restarts_share_a_rotated_refresh_token_that_is_stored_encrypted(caller, target, issuer):
    await caller.connect(http={"base_url": target.url, "oauth2": {**issuer.spec, "refresh_token": "REFRESH"}})
    for generation in range(3):
        replicas = [Caller(caller.user, caller.http, Connections(caller.pool)) for _ in range(3)]
        target.replies = [web.Response(status=401)] if generation else []
        await replicas[0].send()
        await asyncio.gather(*(replica.send() for replica in replicas))
        assert tokens(target)[-3:] == [f"access-{generation + 1}"] * 3
        for replica in replicas:
            await replica.connections.close()
    assert [grant["refresh_token"] for grant in issuer.grants] == ["refresh-0", "refresh-1", "refresh-2"]
    stored = repr([tuple(row) for row in await caller.user.cluster.sql("select * from hairspring.oauth2_tokens")])
    assert len(stored) > 100 and "refresh-" not in stored and "access-" not in stored


async def test_a_token_is_asked_for_an_audience_and_resources(caller, target, issuer):
    asked = {"audience": "https://api.example.com/", "resource": "https://files.example.com/"}
    await caller.connect(http={"base_url": target.url, "oauth2": issuer.spec | asked})
    await caller.send()
    assert issuer.grants == [{"grant_type": "client_credentials", **asked}]


async def test_a_service_account_signs_for_its_token(caller, target):
    key, claims = rsa.generate_private_key(65537, 2048), []
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (caller.user.cluster.secrets / "ACCOUNT").write_bytes(pem)

    async def handle(request):
        form = dict(parse_qsl(await request.text()))
        assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
        claims.append(
            jwt.decode(form["assertion"], jwt.Key.load(key.public_key(), "RS256"), ["RS256"], audience=str(request.url))
        )
        return web.json_response({"access_token": "signed-for"})

    async with listening(handle) as port:
        spec = {"token_url": f"http://127.0.0.1:{port}/token", "client_id": "robot@example.com", "scopes": ["a", "b"]}
        await caller.connect(
            http={"base_url": target.url, "oauth2": spec | {"private_key": "ACCOUNT", "subject": "ops"}}
        )
        await caller.send()
    assert [(claim["iss"], claim["sub"], claim["scope"]) for claim in claims] == [("robot@example.com", "ops", "a b")]
    assert tokens(target) == ["signed-for"]


async def test_a_refresh_token_that_another_process_has_spent_is_explained(caller, target, issuer):
    await caller.connect(http={"base_url": target.url, "oauth2": {**issuer.spec, "refresh_token": "REFRESH"}})
    issuer.grants.append({"refresh_token": "refresh-0"})
    error = await failure(caller.send())
    assert "invalid_grant; put a new refresh token in the secret REFRESH" in str(error)
    assert not error.transient and "refresh-0" not in str(error)


@pytest.mark.parametrize(("status", "transient"), [(400, False), (503, True)])
async def test_without_a_token_nothing_is_sent(caller, target, issuer, status, transient):
    await caller.connect(http={"base_url": target.url, "oauth2": issuer.spec})
    issuer.refusal, issuer.form_only = status, True
    error = await failure(caller.send())
    assert (str(error), error.transient) == (f"no OAuth2 token: HTTP {status}: no: bad [secret]", transient)
    assert target.calls == []


async def test_a_private_authority_and_a_token_file(caller, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    ca_file, token_file, seen = tmp_path / "ca.pem", tmp_path / "token", []

    async def handle(request):
        seen.append(request.headers["Authorization"])
        return web.Response(text=seen[-1])

    async with listening(handle, context) as port:
        url = f"https://127.0.0.1:{port}"
        await caller.connect(http={"base_url": url, "ca_file": str(ca_file), "token_file": str(token_file)})
        assert "ca.pem is outside what HAIRSPRING_CONNECTION_FILES" in str(await failure(caller.send()))
        monkeypatch.setenv("HAIRSPRING_CONNECTION_FILES", str(ca_file))
        assert "cannot read the ca_file" in str(await failure(caller.send()))
        trustme.CA().cert_pem.write_to_path(ca_file)
        assert "token is outside what HAIRSPRING_CONNECTION_FILES" in str(await failure(caller.send()))
        monkeypatch.setenv("HAIRSPRING_CONNECTION_FILES", str(tmp_path))
        assert "cannot read the token_file" in str(await failure(caller.send()))
        token_file.write_text("first\n")
        assert "TLS failed" in str(await failure(caller.send()))
        authority.cert_pem.write_to_path(ca_file)
        assert (await caller.send()).body == "Bearer [secret]"
        token_file.write_text("second")
        await caller.send()
        assert "TLS failed" in str(await failure(caller.send(url, {"connection": None})))
    assert seen == ["Bearer first", "Bearer second"]


async def test_a_signed_request_verifies_and_keeps_its_id_over_retries(user, target):
    target.replies = [web.Response(status=503)]
    http = {"url": target.url, "json": {"name": "Zoë"}, "sign": "SIGNING"}
    assert (await user.run_once([{"id": "tell", "http": http, "retry": QUICK}]))["state"] == "succeeded"
    assert [Webhook(SIGNING).verify(call.body, call.headers) for call in target.calls] == [{"name": "Zoë"}] * 2
    assert len({call.headers["Webhook-Id"] for call in target.calls}) == 1
    simulation = await user.wait(await user.fire(user.name, mode="test"))
    assert simulation["steps"][0]["output"]["request"]["headers"]["Webhook-Signature"] == "[secret]"
    assert "base64" in (await user.run_once([{"id": "tell", "http": {**http, "sign": "KEY"}}]))["reason"]


async def test_pruning_keeps_a_connection_in_use_and_an_edit_renews_no_trigger(user):
    name = user.name
    workflow = {"steps": [{"id": "ask", "sql": {"connection": name, "query": "select 1"}}]}
    connections = {name: {"postgres": "DB"}, "polled": {"postgres": "DB"}, "spare": {"postgres": "DB"}}
    await user.apply({"connections": connections, "workflows": {name: workflow}}, owner="one")
    poll = {"sql": {"connection": "polled", "query": "select 1 id"}, "id": "{{ event.data.id }}", "every": "1h"}
    await user.apply({"triggers": {name: {"workflow": name, "poll": poll}}}, owner="another")
    pruned = await user.apply({}, owner="one", prune=True)
    assert [change["name"] for change in pruned["changes"]] == ["spare"]
    versions = "select count(*) from hairspring.trigger_versions"
    before = await user.cluster.sql(versions)
    await user.apply({"connections": {name: {"postgres": "OTHER"}, "polled": {"postgres": "OTHER"}}}, owner="one")
    assert await user.cluster.sql(versions) == before


async def test_a_connection_that_is_absent_or_of_another_kind_is_named(db):
    assert "needs one with http" in str(await failure(db.send()))
    assert str(await failure(db.connections.postgres("absent"))) == "there is no connection 'absent'"
