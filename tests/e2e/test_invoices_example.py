"""The invoices example, with its own robots."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

from hairspring_core.definitions.sources import Sources
from support.cases import ROOT
from support.cluster import CLEAN_ENVIRONMENT
from support.queues import all_items, items_reach
from support.waiting import until

EXAMPLE = ROOT / "examples/invoices"


async def test_invoices_wait_out_a_holiday_and_go_to_the_preferred_robot(user, cluster):
    user.name = "invoices"
    definitions = Sources([("example.yaml", (EXAMPLE / "hairspring.yaml").read_bytes())]).document
    definitions["calendars"]["office"]["dates"] = [str(datetime.now(UTC).date() + timedelta(days=n)) for n in (0, 1)]
    await user.apply(definitions)
    environment = {**CLEAN_ENVIRONMENT, "HAIRSPRING_URL": cluster.url, "HAIRSPRING_TOKEN": cluster.token}
    robots = [subprocess.Popen([sys.executable, EXAMPLE / "robot.py", f"robot-{n}"], env=environment) for n in (1, 2)]

    async def present(count):
        workers = (await user.request("GET", "/v1/workers"))[1]["items"]
        return sum(worker["state"] == "idle" for worker in workers) == count

    try:
        loaded = await user.command("queues", "load", "invoices", EXAMPLE / "invoices.csv", "--reference", "number")
        assert loaded[:2] == (0, "Loaded 3 items.\n")
        await until(lambda: present(2), "both robots")
        assert await user.all_runs("invoices-waiting") == []

        await user.apply({"calendars": {"office": {"dates": ["2020-01-01"]}}})
        first, *_ = await items_reach(user, succeeded=3)
        assert first["data"] == {"number": "R-1001", "supplier": "Müller GmbH", "amount": 1250, "due": "2027-02-15"}
        assert first["output"] == {"booked": "R-1001", "by": "robot-1"}

        robots[0].terminate()
        robots[0].wait(30)
        await user.add_item("invoices", first["data"] | {"number": "R-1004"})
        await items_reach(user, succeeded=4)
        assert (await all_items(user))[-1]["output"]["by"] == "robot-2"
    finally:
        for robot in robots:
            robot.kill()
            robot.wait(30)
