"""Credentials, TLS and PgBouncer, against servers that insist on them."""

import asyncio
import ssl
from contextlib import AsyncExitStack, closing, suppress
from urllib.parse import urlsplit

import asyncpg
import pytest

from hairspring_core.bus.bus import Bus
from hairspring_core.bus.link import BusError, Outgoing
from hairspring_core.bus.stream import Stream
from hairspring_core.config import ConfigError, from_environment
from hairspring_core.store.database import UNAVAILABLE, connect_options, open_pool, watch_over
from hairspring_core.store.migrate import migrate
from hairspring_core.store.pooler import settings_fault
from hairspring_services.cli.serving import bring_up_to_date
from hairspring_services.clock.stalls import end_stalled
from support.cluster import Cluster
from support.constraints import GO, hold
from support.secured import PASSWORD, Certificates, SecuredPostgres, mutual_tls, nats_with, new_key, new_operator
from support.user import User
from support.waiting import until
from support.workers import working


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="module")
def secured(tmp_path_factory, certificates):
    with SecuredPostgres(tmp_path_factory.mktemp("secured"), certificates).running() as server:
        yield server


def configured(**settings):
    settings = {"DATABASE_URL": "postgresql:///unused", "NATS_URL": "nats://unused.invalid", **settings}
    return from_environment({f"HAIRSPRING_{name}": str(value) for name, value in settings.items()})


async def refusal(port, host="127.0.0.1", **access):
    """Why NATS would not let a service make its stream, or None if it did."""
    config = configured(NATS_URL=f"nats://{host}:{port}", **{f"NATS_{name}": value for name, value in access.items()})
    bus = Bus(config, "test")
    try:
        await Stream(await bus.connect(), bus.subjects).ensure(config)
    except BusError as error:
        assert "hunter2" not in str(error)
        return str(error)
    finally:
        await bus.stop()
    return None


def written(folder, name, text):
    (folder / name).write_text(text, newline="")
    return folder / name


@pytest.mark.parametrize("kind", ["password", "token", "nkey", "creds"])
async def test_nats_takes_the_right_credentials_and_names_the_variables_of_wrong_ones(tmp_path, kind):
    odd, key, (trusting, creds) = "hunter2 @:/#%é", new_key(), new_operator()
    config, right, wrong = {
        "password": (
            {"authorization": {"user": "me", "password": odd.removesuffix("é")}},
            {"USER": "me", "PASSWORD": odd.removesuffix("é")},
            {"USER": "me", "PASSWORD": odd},
        ),
        "token": ({"authorization": {"token": "hunter2"}}, {"TOKEN": "hunter2"}, {"TOKEN": odd}),
        "nkey": (
            {"authorization": {"users": [{"nkey": key.public_key.decode()}]}},
            {"NKEY_FILE": written(tmp_path, "right.nk", key.seed.decode() + "\n")},
            {"NKEY_FILE": written(tmp_path, "wrong.nk", new_key().seed.decode())},
        ),
        "creds": (
            trusting,
            {"CREDS_FILE": written(tmp_path, "right.creds", creds.replace("\n", "\r\n"))},
            {"CREDS_FILE": written(tmp_path, "wrong.creds", new_operator()[1])},
        ),
    }[kind]
    async with nats_with(tmp_path, **config) as port:
        assert await refusal(port, **right) is None
        for access in (wrong, {}):
            assert "Authorization Violation'; check HAIRSPRING_NATS_USER" in await refusal(port, **access)


async def test_nats_and_the_service_check_each_others_certificates(tmp_path, certificates):
    client = {"CERT_FILE": certificates.client, "KEY_FILE": certificates.client_key}
    async with nats_with(tmp_path, tls=mutual_tls(certificates)) as port, nats_with(tmp_path) as plain:
        assert await refusal(port, CA_FILE=certificates.ca, **client) is None
        assert "check HAIRSPRING_NATS_CA_FILE" in await refusal(port, CA_FILE=certificates.other_ca, **client)
        assert "check HAIRSPRING_NATS_CA_FILE" in await refusal(port)
        assert "mismatch" in await refusal(port, "localhost", CA_FILE=certificates.ca, **client)
        assert "HAIRSPRING_NATS_CERT_FILE" in await refusal(port, CA_FILE=certificates.ca)
        assert "secure connection" in await refusal(plain, CA_FILE=certificates.ca)


@pytest.mark.parametrize("variable", ["CREDS_FILE", "NKEY_FILE", "CA_FILE", "CERT_FILE"])
async def test_a_file_that_cannot_be_used_is_named_by_its_variable(tmp_path, variable):
    async with nats_with(tmp_path) as port:
        for file in (tmp_path / "hunter2", written(tmp_path, "junk", "hunter2\n"), tmp_path):
            assert f"HAIRSPRING_NATS_{variable}" in await refusal(port, **{variable: file})


async def test_a_missing_permission_is_given_as_the_cause_of_silence(tmp_path):
    users = [{"user": "me", "password": "hunter2", "permissions": {"publish": {"allow": ["events.>"]}}}]
    async with nats_with(tmp_path, authorization={"users": users}) as port:
        bus = Bus(configured(NATS_URL=f"nats://me:hunter2@127.0.0.1:{port}"), "test")
        link = await bus.connect()
        await link.publish(Outgoing("hairspring.fire", b""))
        await link.round_trip()
        with pytest.raises(BusError, match=r'permissions violation for publish to "hairspring\.fire"'):
            await link.request(Outgoing("hairspring.fire", b""), 0.01)
        await bus.stop()


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"NATS_PASSWORD": "hunter2"}, "Set both"),
        ({"NATS_TOKEN": "hunter2", "NATS_CREDS_FILE": "x"}, "one kind of credentials"),
        ({"NATS_TOKEN": "hunter2", "NATS_URL": "nats://a:b@host"}, "one kind of credentials"),
        ({"NATS_KEY_FILE": "x"}, "needs HAIRSPRING_NATS_CERT_FILE"),
        ({"NATS_URL": "nats://me:hunter2/x@host"}, "takes the form"),
        ({"NATS_URL": "nats://me:1#hunter2@host"}, "takes the form"),
        ({"NATS_URL": ","}, "takes the form"),
        ({"DATABASE_POOLED": "transaction"}, "true or false"),
        ({"STREAM_REPLICAS": 6}, "from 1 to 5"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, remedy):
    with pytest.raises(ConfigError, match=remedy) as caught:
        configured(**settings)
    assert "hunter2" not in str(caught.value)


async def test_postgres_refusals_say_what_to_check(secured, certificates):
    for url, remedy in [
        (secured.url_with(password="wrong-hunter2"), "password authentication failed"),
        (secured.url_with(password="hunter2/x"), "malformed"),
        (secured.url_with(ca=certificates.other_ca), "check sslrootcert"),
        (secured.url_with(ca=certificates.ca + ".gone"), "sslrootcert"),
        (secured.url_with(host="localhost"), "mismatch"),
        (secured.url_with().partition("?")[0] + "?sslmode=disable", "no encryption"),
        (secured.url_with(secured.pooler_port), "set HAIRSPRING_DATABASE_POOLED=true"),
    ]:
        with pytest.raises(ConfigError, match=remedy) as caught:
            await bring_up_to_date(configured(DATABASE_URL=url))
        assert "hunter2" not in str(caught.value)


async def test_every_connection_behind_pgbouncer_gets_the_timeouts_even_one_opened_earlier(secured):
    admin = await asyncpg.connect(secured.url)
    await admin.execute("create database earlier")
    assert await admin.fetchval("select ssl from pg_stat_ssl where pid = pg_backend_pid()")
    await admin.close()
    url = secured.url_with(secured.pooler_port, database="earlier")

    async def faults_of_all_four(pool):
        async with AsyncExitStack() as stack:
            held = [await stack.enter_async_context(pool.transaction()) for _ in range(4)]
            return [await settings_fault(connection) for connection in held]

    async def answers(pool):
        with suppress(*UNAVAILABLE):  # until PgBouncer has noticed which of its connections were ended
            return await faults_of_all_four(pool)

    with closing(await open_pool(watch_over(url, "test", pooled=True))) as pool:
        assert all("HAIRSPRING_DATABASE_POOLED" in fault for fault in await faults_of_all_four(pool))
        assert await migrate(url, pooled=True)
        await until(lambda: answers(pool))
        assert await faults_of_all_four(pool) == [None] * 4


async def test_a_process_that_freezes_between_parsing_and_running_a_statement_loses_its_locks(secured):
    url = secured.url_with(secured.pooler_port)
    frozen = await asyncpg.connect(url, **connect_options("test", pooled=True))
    with closing(await open_pool(watch_over(url, "test", pooled=True))) as pool:
        await frozen.execute("begin; select pg_advisory_xact_lock(7)")
        await frozen.prepare("select 1", name="")

        async def is_free(patience):
            await end_stalled(pool, patience)
            return await pool.fetchval("select pg_try_advisory_xact_lock(7)")

        assert not await is_free(3600)
        await until(lambda: is_free(1))
    frozen.terminate()


async def test_a_single_server_is_refused_for_a_replicated_stream(tmp_path):
    async with nats_with(tmp_path) as port:
        config = configured(NATS_URL=f"127.0.0.1:{port}", STREAM_REPLICAS=3)
        bus = Bus(config, "test")
        stream = Stream(await bus.connect(), bus.subjects)
        for _ in ("a new stream", "one that exists"):
            with pytest.raises(BusError, match="cluster"):
                await stream.ensure(config, resize=True)
            await stream.ensure(configured())
        await bus.stop()


async def test_the_product_works_through_pgbouncer_and_tls_and_logs_no_secret(secured, certificates, tmp_path, target):
    trusting, creds = new_operator()
    async with AsyncExitStack() as stack:
        port = await stack.enter_async_context(nats_with(tmp_path, tls=mutual_tls(certificates), **trusting))
        cluster = Cluster(
            secured,
            tmp_path,
            DATABASE_POOLED="true",
            NATS_URL=f"tls://127.0.0.1:{port}",
            NATS_CREDS_FILE=written(tmp_path, "user.creds", creds),
            NATS_CA_FILE=certificates.ca,
            NATS_CERT_FILE=certificates.client,
            NATS_KEY_FILE=certificates.client_key,
            LOG_LEVEL="debug",
        )
        stack.callback(cluster.close)
        database = urlsplit(cluster.database_url).path[1:]
        cluster.environment["HAIRSPRING_DATABASE_URL"] = secured.url_with(secured.pooler_port, database=database)
        user = await stack.enter_async_context(User(await cluster.start(), "job"))
        steps = [
            {"id": "work", "task": {"name": "job"}},
            {"id": "rest", "wait": {"for": "10ms"}},
            {"id": "call", "http": {"url": target.url}},
        ]
        await user.define(steps)
        async with working(user, lambda task: 1):
            await asyncio.gather(*(user.emit("job", number) for number in range(40)))
            assert {run["state"] for run in await user.reach(40)} == {"succeeded"}
        assert (len(target.calls), "nats_refused" in cluster.logs()) == (40, False)

        user.name = "held"
        [guid] = await hold(user, GO)
        run_id = await user.fire("held")
        await cluster.sql("select hairspring.satisfy($1)", guid)
        assert (await user.wait(run_id, timeout=30))["state"] == "succeeded"

        # A file is read at each attempt, so mending it is enough.
        cluster.environment["HAIRSPRING_NATS_CREDS_FILE"] = str(
            written(tmp_path, "next.creds", wrong := new_operator()[1])
        )
        starting = asyncio.create_task(cluster.add("clock"))
        await until(lambda: "Authorization Violation" in cluster.logs())
        written(tmp_path, "next.creds", creds)
        await starting
        secrets = [PASSWORD, cluster.token, *(line for line in (creds + wrong).splitlines() if len(line) > 50)]
        assert [secret for secret in secrets if secret in cluster.logs()] == []


@pytest.mark.parametrize(
    "query",
    [
        "sslmode=verify-full",
        "sslrootcert=system",
        "sslmode=require&channel_binding=require&connect_timeout=10&keepalives=1&gssencmode=disable",
        "sslmode=verify-full&options=-c%20default_transaction_isolation%3Dserializable%20-c%20work_mem%3D5MB",
    ],
)
async def test_urls_as_providers_hand_them_out(secured, certificates, monkeypatch, query):
    watch = watch_over(f"{secured.url.partition('?')[0]}?{query}", "test", pooled=False)
    with pytest.raises(ssl.SSLCertVerificationError):
        await watch.connect()
    monkeypatch.setenv("SSL_CERT_FILE", certificates.ca)  # which makes it one of the system's authorities
    with closing(await open_pool(watch)) as pool:
        assert await pool.fetchval("show transaction_isolation") == "read committed"
        assert (await pool.fetchval("show work_mem") == "5MB") is ("options" in query)
