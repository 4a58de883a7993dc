"""The example folders, with the events that their READMEs send."""

import json
import re
from contextlib import asynccontextmanager

import pytest

from support.cases import ROOT
from support.cluster import PROGRAM
from support.flow import drops, says, states_become
from support.user import NOTE
from support.workers import spawned

EXAMPLES = ROOT / "examples"


async def apply(user, path):
    status, _, errors = await user.command("apply", path)
    assert status == 0, errors


async def apply_shortened(user, example, folder, durations):
    text = (EXAMPLES / example / "hairspring.yaml").read_text()
    for long, short in durations.items():
        assert text.count(f": {long}") == 1
        text = text.replace(f": {long}", f": {short}")
    (folder / "hairspring.yaml").write_text(text)
    await apply(user, folder)


async def follow_readme(user, example, form=""):
    await apply(user, EXAMPLES / example / form)
    for topic, data in re.findall(r"hairspring emit (\S+) '(.*?)'", (EXAMPLES / example / "README.md").read_text()):
        await user.emit(topic, json.loads(data))
    await user.settle()


async def published(user, count):
    return [run["steps"][0]["output"] for run in await user.reach(count)]


@asynccontextmanager
async def shortened_dunning(user, form, folder, durations):
    if not form:
        yield await apply_shortened(user, "dunning", folder, durations)
        return
    text = (EXAMPLES / "dunning/app.py").read_text()
    for long, short in durations.items():
        text = text.replace(f'"{long}"', f'"{short}"')
    (folder / "app.py").write_text(text)
    await apply(user, folder / form)
    async with spawned(user, PROGRAM, "worker", folder / form):
        yield


@pytest.mark.parametrize("form", ["", "app:worker"], ids=["yaml", "python"])
async def test_dunning(launch, tmp_path, form):
    user = await launch()
    await follow_readme(user, "dunning", form)
    runs = await states_become(user, "pending stopped stopped", "unpaid-invoice")
    await says(user, runs[0], "its delay lasts until")
    assert [reason for _, reason in await drops(user, "unpaid-invoice")] == ["duplicate"]

    await user.define(
        [{"id": "keep", "set": "{{ event.topic }} {{ event.data.invoice }}"}], event={"topic": "dunning.*"}
    )
    async with shortened_dunning(user, form, tmp_path, {"3d": "100ms"}):
        await user.emit("invoice.payment_failed", {"invoice": "paid-late"})
        await published(user, 1)
        await user.emit("invoice.paid", {"invoice": "paid-late"})
        await states_become(user, "pending stopped stopped stopped", "unpaid-invoice")
    async with shortened_dunning(user, form, tmp_path, {"3d": "100ms", "7d": "100ms"}):
        await user.emit("invoice.payment_failed", {"invoice": "never-paid"})
        await states_become(user, "pending stopped stopped stopped succeeded", "unpaid-invoice")
    assert await published(user, 3) == [
        "dunning.reminder paid-late",
        "dunning.reminder never-paid",
        "dunning.suspend never-paid",
    ]


async def test_devices(user, tmp_path):
    await user.define(workflow=NOTE, event={"topic": "monitoring.alert"})
    await follow_readme(user, "devices")
    assert [reason for _, reason in await drops(user, "overheating")] == ["stale", "unchanged"]
    for _ in range(3):
        await user.emit("devices.started", {"device": "pump-1"})
    await states_become(user, "succeeded skipped", "restarting")

    await apply_shortened(user, "devices", tmp_path, {"5m": "200ms"})
    await user.emit("devices.reading", {"device": "pump-2", "sequence": 1, "celsius": 20})
    alerts = sorted((alert["problem"], alert["device"], len(alert["evidence"])) for alert in await published(user, 3))
    assert alerts == [("offline", "pump-2", 1), ("overheating", "pump-1", 1), ("restarting", "pump-1", 3)]
