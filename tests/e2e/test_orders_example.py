"""examples/orders, with its worker killed at every boundary between steps."""

import asyncio
import sys
from collections import Counter

import pytest

from support.cases import ROOT
from support.functions import states
from support.workers import spawned

# Each step ends the process the first time that it is entered, and again just before it first returns.
DYING = """
import asyncio, functools, os, pathlib, signal, sys
folder = pathlib.Path(sys.argv[2])
sys.path.insert(0, sys.argv[1])
import app

def die_once(moment):
    if not (folder / moment).exists():
        (folder / moment).touch()
        os.kill(os.getpid(), signal.SIGKILL)

def dying(function):
    @functools.wraps(function)
    def step(*args, **kwargs):
        die_once(f"before {function.__name__}")
        with (folder / "done").open("a") as done:
            print(function.__name__, file=done)
        result = function(*args, **kwargs)
        die_once(f"after {function.__name__}")
        return result
    return step

for name in ("reserve", "release", "charge", "refund", "ship"):
    setattr(app, name, dying(getattr(app, name)))
app.worker._lease = 1
asyncio.run(app.worker.run())
"""


@pytest.mark.parametrize(
    ("decision", "steps"),
    [("approve", ["reserve", "charge", "ship"]), ("reject", ["reserve", "charge", "refund", "release"])],
)
async def test_no_recorded_step_is_repeated(user, tmp_path, decision, steps):
    async def keep_a_worker():
        while True:
            async with spawned(user, sys.executable, "-B", "-c", DYING, ROOT / "examples/orders", tmp_path) as worker:
                await worker.wait()

    assert (await user.command("apply", ROOT / "examples/orders/app:worker"))[0] == 0
    keeper = asyncio.create_task(keep_a_worker())
    try:
        run_id = await user.fire("fulfil", {"order": decision, "amount": 900})
        async with asyncio.timeout(90):
            while "approval" not in ((await user.run(run_id))["reason"] or ""):
                await asyncio.sleep(0.05)
        await getattr(user, decision)(run_id)
        run = await user.wait(run_id, timeout=90)
    finally:
        keeper.cancel()
        await asyncio.wait([keeper])
    done = (tmp_path / "done").read_text().split()
    # Twice, since each was in flight at one kill.
    assert (list(dict.fromkeys(done)), set(Counter(done).values())) == (steps, {2})
    if decision == "approve":
        assert run["output"] == {"parcel": "courier-stock-approve", "paid": 900}
    else:
        assert (run["state"], states(run)["undo charge"], states(run)["undo reserve"]) == (
            "failed",
            "succeeded",
            "succeeded",
        )
