"""An audience, selected and fulfilled: its speed, and whether the runner's memory grows with it."""

import asyncio
import time

from hairspring_core.runs.states import ENDINGS
from hairspring_core.values.times import parse_instant
from polls import PATIENCE, shop
from rig import running
from speed import sink

PICK = {"id": "pick", "audience": {"connection": "shop", "query": "select * from orders", "id": "{{ record.id }}"}}
SEND = {"id": "send", "for_each": {"audience": "pick"}, "channel": "mail", "parallel": 200}


async def _fire(rig):
    """The run, the seconds that it took to select and to fulfil, and the peak memory of the runner."""
    [runner], peak = rig.processes()["workflow-runner"], 0
    run_id, deadline = await rig.client.fire("campaign"), time.time() + PATIENCE
    while (run := await rig.client.run(run_id))["state"] not in ENDINGS:
        assert time.time() < deadline, f"the run has not ended: {run['steps'][-1]['records']}"
        peak = max(peak, runner.memory_info().rss)
        await asyncio.sleep(0.25)
    assert run["state"] == "succeeded", run["reason"]
    ends = [run["started_at"], run["steps"][0]["attempts"][-1]["finished_at"], run["finished_at"]]
    started, selected, finished = map(parse_instant, ends)
    return run, selected - started, finished - selected, round(peak / 2**20)


async def campaign(dsn, count):
    """Each record is sent to an HTTP target. A second firing must leave them all out."""
    async with sink(count) as (port, _), shop(dsn, count) as url, running(dsn, HAIRSPRING_SECRET_SHOP=url) as rig:
        send = SEND | {"http": {"url": f"http://127.0.0.1:{port}/", "json": "{{ record }}"}}
        await rig.client.apply(
            {
                "connections": {"shop": {"postgres": "SHOP"}},
                "workflows": {"campaign": {"steps": [PICK, send]}},
                "triggers": {"campaign": {"workflow": "campaign", "manual": {}}},
            }
        )
        run, selecting, fulfilling, peak = await _fire(rig)
        assert run["records"] == {"mail": {"targeted": count}}, run["records"]
        again, _, leaving_out, second_peak = await _fire(rig)
        assert again["steps"][1]["output"]["left_out"] == count, again["steps"][1]["output"]
        return {
            "n": count,
            "selected_per_s": round(count / selecting),
            "fulfilled_per_s": round(count / fulfilling),
            "left_out_per_s": round(count / leaving_out),
            "runner_peak_mib": max(peak, second_peak),
        }


async def large_audience(dsn, count=1_000_000):
    """`tenth` has the same figures for a tenth of the records."""
    tenth = await campaign(dsn, count // 10)
    return await campaign(dsn, count) | {"tenth": tenth}
