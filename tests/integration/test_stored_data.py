"""Data that an earlier version stored can be migrated, read and resumed. docs/upgrades.md says when to write it afresh."""

from hairspring.store.migrate import migrations
from support import dumps, stock


async def test_the_fixture_is_read_and_resumed_at_the_newest_migration(launch, target):
    assert dumps.recorded_number() in migrations(), "migrations were renumbered; run ./dev fixture"

    async def restore(cluster):
        stock.connect(cluster, target)
        await dumps.load(cluster)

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
