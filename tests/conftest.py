import asyncio
import re
from contextlib import AsyncExitStack

import pytest
from hypothesis import HealthCheck, settings

from hairspring_services.cli.up.postgres import Postgres
from support.browser import browsing
from support.cluster import Cluster, kill
from support.target import serving
from support.user import connected

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SECRETS = {
    "SECRET_GITHUB_WEBHOOK": "it's a secret",
    "SECRET_NEXT": "the next one",
    "SECRET_API_KEY": "k3y/with+odd chars",
}


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    server = Postgres(tmp_path_factory.mktemp("postgres"))
    server.prepare()
    server.child.start()
    asyncio.run(server.child.wait_until(server.is_ready))
    yield server
    kill(server.child, server.child.stop_signal)
    server.clean_up()


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    """Shared by a module's tests, which keep apart by naming what they define after themselves."""
    cluster = Cluster(postgres, tmp_path_factory.mktemp("cluster"), **SECRETS)
    try:
        yield asyncio.run(cluster.start())
    finally:
        cluster.close()


@pytest.fixture
async def user(cluster, request):
    async with connected(cluster, re.sub(r"\W+", "-", request.node.name)[5:200]) as user:
        yield user


@pytest.fixture
async def launch(postgres, tmp_path_factory):
    """Starts a cluster that the test has to itself, and gives a user of it."""
    async with AsyncExitStack() as stack:

        async def launch(replicas=1, without=(), restore=None, **settings):
            cluster = Cluster(postgres, tmp_path_factory.mktemp("cluster"), **SECRETS, **settings)
            stack.callback(cluster.close)
            await cluster.start(replicas, without, restore)
            return await stack.enter_async_context(connected(cluster))

        yield launch


@pytest.fixture
async def target():
    async with serving() as target:
        yield target


@pytest.fixture
async def page(cluster):
    """The console, signed in with the admin token."""
    async with browsing(cluster.url, cluster.token) as page:
        yield page
