import asyncio

import pytest

from hairspring_core.messages.overview import SERVICES
from support.cluster import Cluster


@pytest.fixture(scope="session")
def cluster(postgres, tmp_path_factory):
    """Shared by this folder's modules."""
    cluster = Cluster(
        postgres, tmp_path_factory.mktemp("cluster"), SECRET_API_KEY="k3y", SECRET_GITHUB_WEBHOOK="it's a secret"
    )
    try:
        yield asyncio.run(cluster.start(without=["alert"]))
    finally:
        cluster.close()


@pytest.fixture
async def alone(launch):
    """A user of a gateway of its own, for tests that use up its allowance of refusals."""
    return await launch(without=[name for name in SERVICES if name != "gateway"])
