"""Data that a release stored. `./dev fixture` runs this to write that of the next release; earlier ones are frozen."""

import asyncio
import shutil
import signal
import tempfile
from pathlib import Path

import asyncpg

from hairspring_core.store.function_sets import qualify
from hairspring_services.cli.up.postgres import Postgres, find_binaries
from support import stock
from support.cluster import Cluster, kill
from support.releases import RELEASES
from support.target import serving
from support.user import connected

FOLDER = Path(__file__).parents[1] / "integration"
_OF_THE_SCHEMA = ("migrations", "function_sets")


async def run_tool(name, *arguments):
    """One of PostgreSQL's programs."""
    program = find_binaries(Path("/nonexistent")) / name
    process = await asyncio.create_subprocess_exec(program, *arguments, stdout=asyncio.subprocess.PIPE)
    out, _ = await process.communicate()
    assert process.returncode == 0, f"{name} failed"
    return out.decode()


async def tables(cluster):
    rows = await cluster.sql(
        """select relname from pg_class
           where relnamespace = 'hairspring'::regnamespace and relkind in ('r', 'p') and not relispartition order by 1"""
    )
    return [row[0] for row in rows]


async def migrate_as(release, cluster):
    """Gives an empty database that release's schema."""
    await cluster.start_nats()
    program = await asyncio.to_thread(release.program, "hairspring")
    process = await asyncio.create_subprocess_exec(program, "migrate", env=cluster.environment)
    assert await process.wait() == 0
    kill(cluster.nats.child)
    shutil.rmtree(cluster.folder / "nats")


async def load(release, cluster):
    """Into an empty database, with the schema that the data was written under."""
    await migrate_as(release, cluster)
    seeded = ", ".join(f"hairspring.{name}" for name in await tables(cluster) if name not in _OF_THE_SCHEMA)
    stored = (FOLDER / release.stored).read_text()
    connection = await asyncpg.connect(cluster.database_url)
    await connection.execute(f"set session_replication_role = replica; truncate {seeded}; {stored}")
    await connection.close()


async def _dump(cluster):
    [(number,)] = await cluster.sql("select max(number) from hairspring.migrations")
    days = await cluster.sql("select distinct (finished_at at time zone 'UTC')::date from hairspring.finished_runs")
    options = "--data-only --column-inserts --rows-per-insert=1000 --load-via-partition-root --schema=hairspring"
    dump = await run_tool(
        "pg_dump",
        *options.split(),
        *(f"--exclude-table=hairspring.{name}" for name in _OF_THE_SCHEMA),
        cluster.database_url,
    )
    lines = [
        "-- Stored data of every kind, for the test of upgrades. Written by `./dev fixture`.",
        f"-- Migration: {number}",
        *(qualify(f"select fn.open_partition('{day}');") for (day,) in days),
        *(
            line
            for line in dump.splitlines()
            if line and not line.startswith(("--", "\\", "SET ", "SELECT pg_catalog.set_config"))
        ),
    ]
    return "\n".join(lines) + "\n"


async def _stop_midway(user):
    """Leaves runs in the stages that they otherwise only pass through, and an event in the inbox."""
    cluster = user.cluster
    kill(cluster.only("workflow-runner"))
    await user.control_runs("release", trigger="skipping", state="running")
    await user.control_runs("pause", trigger="limited", state="pending")
    await user.emit("held", {"id": 8})
    await stock.has_rows(cluster, "live_runs where key = '8'")
    kill(cluster.only("trigger-evaluator"), signal.SIGTERM)
    await user.emit("orders.created", {"id": 7})
    for name in ("gateway", "constraint-listener", "alert"):
        kill(cluster.only(name), signal.SIGTERM)
    [(absent,)] = await cluster.sql(
        """select array(select unnest(enum_range(null::hairspring.stage))
                        except select stage from hairspring.live_runs except select stage from hairspring.finished_runs)"""
    )
    assert not absent, f"no run is in the stages {absent}"


async def write():
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(Path(folder))
        postgres.prepare()
        postgres.child.start()
        cluster = Cluster(postgres, Path(folder))
        try:
            await postgres.child.wait_until(postgres.is_ready)
            async with serving() as target:
                stock.connect(cluster, target)
                async with connected(await cluster.start()) as user:
                    await stock.stock(user, target)
                    await _stop_midway(user)
            text = await _dump(cluster)
        finally:
            cluster.close()
            kill(postgres.child, postgres.child.stop_signal)
            postgres.clean_up()
    for private in (folder, cluster.token, target.url, "/tmp"):
        assert private not in text and private.encode().hex() not in text, f"the dump holds {private}"
    (file := FOLDER / f"stored_{len(RELEASES) + 1}.sql").write_text(text)
    print(f"Wrote {file.name}: {len(text):,} bytes. Name it in support/releases.py once the commit is released.")


if __name__ == "__main__":
    asyncio.run(write())
