"""The cases of test_size_limits.py that take too long for the suite. `./dev limits` runs them."""

import asyncio

import pytest

from support.limits import MIB, QUIET, aliased, capped_cluster, described, text, triggers


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    yield from capped_cluster(postgres, tmp_path_factory, 1536 * MIB)


@pytest.mark.parametrize("make", [lambda: described(64 * MIB), lambda: triggers(100_000)], ids=["bytes", "triggers"])
async def test_definitions_at_the_limit(user, make):
    document = make()
    await user.apply(document, owner="large", prune=True)
    last = len(document["triggers"]) - 1
    await user.emit(f"t.{last}")
    assert (await user.reach(1, trigger=f"t{last}", patience=180))[0]["state"] == "succeeded"
    await user.apply({}, owner="large", prune=True)
    await user.cluster.sql("analyze")  # the next case meets statistics which say that every trigger is deleted


async def test_aliases_just_below(user):
    assert (await user.request("PUT", "/v1/definitions?owner=aliased&dry_run=true", data=aliased(63)))[0] == 200


async def test_many_of_the_largest_events_at_once(user):
    await user.define(QUIET)
    await asyncio.gather(*(user.emit(user.name, text(8 * MIB)) for _ in range(40)))
    assert {run["state"] for run in await user.reach(40, patience=180)} == {"succeeded"}
