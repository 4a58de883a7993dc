"""The example that waits for a signal and a count."""

import asyncio
import json
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from support.cluster import Cluster
from support.constraints import ends, guids, kept, open_books, says
from support.waiting import until

EXAMPLE = Path(__file__).parents[2] / "examples/month-end-close"
NAME, BERLIN = "month-end-close", ZoneInfo("Europe/Berlin")


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    secrets = tmp_path_factory.mktemp("secrets")
    cluster = open_books(Cluster(postgres, tmp_path_factory.mktemp("cluster"), SECRETS_DIR=secrets))
    cluster.secrets = secrets
    try:
        yield asyncio.run(cluster.start())
    finally:
        cluster.close()


async def test_the_example(user, target):
    (user.cluster.secrets / "FINANCE_SLACK").write_text(f"{target.url}/slack")
    for statement in (EXAMPLE / "tables.sql").read_text().splitlines():
        await user.cluster.sql(statement)
    status, _, errors = await user.command("apply", EXAMPLE)
    assert status == 0, errors
    [guid] = await guids(user, NAME)

    async def stage(period, entries):
        await user.cluster.sql("insert into staged_entries select $1, 2 from generate_series(1, $2)", period, entries)

    made = await user.backfill(NAME, "2025-11-01", "2025-12-31")
    assert made["firings"] == ["2025-11-28T17:00:00Z", "2025-12-30T17:00:00Z"]
    november, december = made["run_ids"]
    await stage("2025-11", 999)
    await user.signal(guid)
    reason = await says(user, november, "the count 'staged entries' (at least 1,000), which was last 999")
    assert f"{datetime.fromisoformat(reason.rpartition(' ')[2]).astimezone(BERLIN):%H:%M:%S}" == "06:00:00"
    await stage("2025-11", 1)
    await user.signal(guid)
    assert await ends(user, november) == "succeeded"

    # Six o'clock comes early: just after the firing.
    six = datetime.fromisoformat((await user.run(december))["created_at"]).astimezone(BERLIN) + timedelta(seconds=1)
    definition = (await user.trigger(NAME))["definition"]
    await user.put_trigger(NAME, json.loads(json.dumps(definition).replace("06:00", f"{six:%H:%M:%S}")))
    assert await ends(user, december) == "expired"
    [alert] = await until(lambda: target.calls)
    assert "The month has not been closed" in str(alert.body)
    assert "stop_checking ran out for the signal" in str(alert.body)

    await stage("2025-12", 1500)
    await user.signal(guid)
    assert await kept(user, NAME) == [1]
    await user.put_trigger(NAME, definition)
    await user.control_run("retry", december)
    assert await ends(user, december) == "succeeded"
    closings = await user.cluster.sql("select * from closings order by period")
    assert [tuple(row) for row in closings] == [("2025-11", 1000, 2000), ("2025-12", 1500, 3000)]
