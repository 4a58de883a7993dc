"""The real evaluator against the model, over random mixes of options."""

import time
from random import Random

import pytest

from support.flow import arrive, drops, event_ids, whole_runs
from support.gate_model import Arrival, Model, Options, random_arrivals, random_options
from support.user import NOTE
from support.waiting import until
from support.windows import seconds

DELAY = 86400  # no run starts, and each says when it fired
KINDS = [None, "debounce", "batch", "threshold", "join", "silence"]


async def define(user, triggers):
    """Returns a time after every event that the cluster has seen."""
    named = {name: {"workflow": "note", "delay": "1d", **options.definition()} for name, options in triggers.items()}
    await user.apply({"workflows": {"note": NOTE}, "triggers": named})
    [[watermark]] = await user.cluster.sql("select date_part('epoch', watermark) from hairspring.evaluator")
    return int(max(watermark, time.time())) + 3600


def outline(state, key, events, at):
    return state, "" if state == "failed" else key or "", events, at if state == "pending" else None


def by_key(outlines):
    """The order of two keys' timers that fall due together is not defined."""
    return sorted(outlines, key=lambda run: run[1] if run[0] != "failed" else "\0")


def fired_at(run):
    return seconds(run["reason"].split()[-1]) - DELAY if run["state"] == "pending" else None


@pytest.mark.parametrize("seed", range(5))
async def test_firings_and_drops_are_the_models(user, seed):
    random, prefix = Random(seed), f"seed{seed}"
    triggers = {f"{prefix}-{number}": random_options(random, prefix, kind) for number, kind in enumerate(KINDS * 6)}
    arrivals = random_arrivals(random, prefix, await define(user, triggers), 70)
    end = arrivals[-1].at + 100
    left = [*arrivals, Arrival(end, "unheard", "end", {})]
    while left:  # each part is a batch of its own, so what the gates hold is stored and read again
        size = random.choice([1, 3, 10, 25])
        await arrive(user, left[:size])
        del left[:size]
    await until(lambda: user.cluster.sql("select where not exists (select from hairspring.stops)"), "stops to settle")

    for name, options in triggers.items():
        model = Model(options).play(arrivals, end)
        runs = await whole_runs(user, name)
        found = [outline(run["state"], run["key"], event_ids(run), fired_at(run)) for run in runs]
        assert by_key(found) == by_key(outline(run.state, run.key, run.events, run.at) for run in model.runs), options
        assert await drops(user, name) == model.drops, options
        sent = {event.id: event.data for event in arrivals}
        assert all(event["data"] == sent[event["id"]] for run in runs for event in run["events"] or [run["event"]])

    # No event is still stored apart unless an open window holds it.
    assert not await user.cluster.sql(
        """select from hairspring.held_events h
           where not exists (select from hairspring.windows w where position(h.id::text::bytea in w.state) > 0)"""
    )


async def test_more_timers_than_a_batch_takes_all_fire_before_a_later_event(user):
    start = await define(user, {"many": Options(["many"], window=("silence", 10, None))})
    first = [Arrival(start + number // 2100, "many", f"e-{number}", {"k": number}) for number in range(2300)]
    await arrive(user, first)
    await arrive(user, [Arrival(start + 11, "many", f"late-{number}", {"k": number}) for number in range(0, 2300, 50)])
    assert sorted(run["event_id"] for run in await user.all_runs("many")) == sorted(event.id for event in first)


async def test_a_disabled_trigger_hears_no_silence_and_still_fires_what_it_had_put_off(user):
    windows = {"deaf": ("silence", 10, None), "owing": ("debounce", 10, None)}
    start = await define(user, {name: Options(["last"], window=window) for name, window in windows.items()})
    await arrive(user, [Arrival(start, "last", "e", {"k": 1})])
    await user.disable(*windows)
    await arrive(user, [Arrival(start + 20, "unheard", "end", {})])
    assert [len(await user.all_runs(name)) for name in windows] == [0, 1]
