"""Data that a release stored can be migrated, read and resumed."""

import pytest

from support import dumps, stock
from support.releases import RELEASES


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.commit)
async def test_the_fixture_is_read_and_resumed_at_the_newest_migration(launch, target, release):
    assert (dumps.FOLDER / release.stored).read_text() == release.show(f"tests/integration/{release.stored}")

    async def restore(cluster):
        stock.connect(cluster, target)
        await dumps.load(release, cluster)

    user = await launch(restore=restore)
    await stock.read_everything(user)
    await stock.carry_on(user, target)
    await user.reach(1, ["succeeded"], "streamed")


async def test_no_table_shares_the_allowance_of_vacuum(launch):
    user = await launch()
    sharing = await user.cluster.sql(
        """select relname from pg_class where relnamespace = 'hairspring'::regnamespace and relkind = 'r'
           and not coalesce('autovacuum_vacuum_cost_limit=4000' = any(reloptions), false)"""
    )
    assert not sharing
