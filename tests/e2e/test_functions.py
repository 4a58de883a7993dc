"""Workflows that are Python functions, through the running product."""

import asyncio
import random
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

import msgspec
import pydantic
import pytest

from hairspring import Context, RunFailed, StepFailed, TransientError
from support.functions import deployed, states, waits
from support.waiting import until
from support.workers import speak

NAP = "waiting until"


class Calls(list):
    async def note(self, value):
        self.append(value)
        return value


@pytest.fixture
def calls():
    return Calls()


async def ended(user, run_id):
    return await user.wait(run_id, timeout=30)


async def test_steps_are_recorded_and_shown_and_the_result_is_the_runs_output(user, calls):
    def double(number: int, idempotency_key: str) -> int:
        calls.append(idempotency_key)
        return number * 2

    async def workflow(ctx: Context, number: int, times: int = 2) -> dict:
        ctx.log("starting")
        for _ in range(times):
            number = await ctx.step("double", double, number)
            await ctx.sleep(0.01)
        await ctx.step("tell", ctx.log, "told", number)
        return {"number": number, "run": ctx.run_id}

    async with deployed(user, workflow):
        output = await user.call(user.name, {"number": 3})
    run = await user.run(output["run"])
    assert (output["number"], run["output"], len(set(calls)), len(calls)) == (12, output, 2, 2)
    assert states(run) == dict.fromkeys([user.name, "double", "sleep", "double#2", "sleep#2", "tell"], "succeeded")
    assert [step["output"] for step in run["steps"] if step["kind"] == "step"] == [6, 12, None]
    assert run["steps"][-1]["attempts"][0]["log"] == "told 12\n"
    assert "".join(attempt["log"] for attempt in run["steps"][0]["attempts"]).count("starting") == 1


@dataclass
class Line:
    price: Decimal
    at: datetime
    blob: bytes


class Struct(msgspec.Struct):
    tags: set[str]


class Model(pydantic.BaseModel):
    price: Decimal


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (Line, Line(Decimal("1.123456789012345678"), datetime(2027, 3, 1, tzinfo=UTC), b"\xff")),
        (list[Struct], [Struct({"a"})]),
        (Model | None, Model(price=Decimal("19.90"))),
        (Decimal, Decimal("19.90")),
        (bytes, b"\0\xff"),
        (tuple[int, str], (1, "a")),
        (dict[int, float], {1: 0.5}),
    ],
)
async def test_a_value_has_its_declared_type_as_an_input_the_first_time_and_on_replay(user, calls, hint, value):
    def make(given) -> hint:
        return given

    async def workflow(ctx: Context, given: hint):
        calls.append((await ctx.step("make", make, given), await ctx.now(), await ctx.uuid()))
        await ctx.sleep(0.01)

    async with deployed(user, workflow):
        await user.call(user.name, {"given": value})
    assert calls[0] == calls[1] and repr(calls[0][0]) == repr(calls[1][0]) == repr(value)
    assert abs((calls[0][1] - datetime.now(UTC)).total_seconds()) < 60


async def test_a_failure_is_retried_as_a_tasks_is_and_may_be_caught(user, calls):
    async def flaky(name, error):
        calls.append(name)
        if calls.count(name) < 3:
            raise {"passing": TransientError, "lasting": KeyError}[error]("no")
        return name

    async def workflow(ctx: Context):
        try:
            await ctx.step("a", flaky, "a", "lasting")
        except StepFailed as failure:
            caught = failure.error
        await ctx.step("b", flaky, "b", "lasting", retry={"max": 2, "delay": "10ms"})
        await ctx.step("c", flaky, "c", "passing")
        with pytest.raises(StepFailed, match="timeout after 10ms"):
            await ctx.step("d", asyncio.sleep, 5, timeout="10ms", retry={"max": 0})
        return caught

    async with deployed(user, workflow):
        assert await user.call(user.name) == "KeyError: 'no'"
    assert Counter(calls) == {"a": 1, "b": 3, "c": 3}


async def test_a_retry_of_the_run_does_again_only_the_step_that_failed_it(user, calls):
    async def fail(name):
        calls.append(name)
        if calls.count(name) == 1:
            raise ValueError(name)

    async def workflow(ctx: Context):
        with pytest.raises(StepFailed):
            await ctx.step("caught", fail, "caught")
        await ctx.step("fatal", fail, "fatal")

    async with deployed(user, workflow):
        with pytest.raises(RunFailed, match="step 'fatal' failed: ValueError: fatal") as failed:
            await user.call(user.name)
        await user.control_run("retry", failed.value.run_id)
        assert (await ended(user, failed.value.run_id))["state"] == "succeeded"
    assert calls == ["caught", "fatal", "fatal"]


async def test_suspending_runs_no_step_of_except_or_finally(user, calls):
    async def workflow(ctx: Context):
        try:
            await ctx.sleep("1h")
        except BaseException:
            await ctx.step("except", calls.note, "except")
            raise
        finally:
            await ctx.step("finally", calls.note, "finally")

    async with deployed(user, workflow):
        await waits(user, run_id := await user.fire(user.name), NAP)
        assert calls == []
        await user.control_run("release", run_id)
        await ended(user, run_id)
    assert calls == ["finally"]


async def test_an_early_event_is_not_missed_and_a_race_has_one_winner(user, calls):
    async def workflow(ctx: Context):
        first = await ctx.wait_for("paid")
        racers = [asyncio.create_task(ctx.wait_for("paid")), asyncio.create_task(ctx.sleep(0.05))]
        done, _ = await asyncio.wait(racers, return_when=asyncio.FIRST_COMPLETED)
        calls.append([racer in done for racer in racers])
        other = await ctx.wait_for("paid", key="other", timeout="1h")
        await ctx.sleep(0.05)
        return [first["data"]["n"], other["data"]["n"], await ctx.wait_for("paid", key="none", timeout=0.01)]

    topic = f"{user.name}.paid"
    trigger = {"event": {"topic": user.name}, "key": "{{ event.data.id }}"}
    async with deployed(
        user, workflow, trigger=trigger, waits={"paid": {"topic": topic, "key": "{{ event.data.id }}"}}
    ):
        await user.emit(user.name, {"id": 1})
        await user.emit(topic, {"id": 1, "n": 1})
        await until(lambda: calls)
        await user.emit_many(topic, [{"id": 1, "n": 2}, {"id": "other", "n": 3}])
        [run] = await user.reach(1)
    assert run["output"] == [1, 3, None], run["reason"]
    assert len(calls) > 2 and all(winner == [False, True] for winner in calls)


async def test_a_function_calls_either_form_publishes_and_asks_for_approval(user):
    async def priced(ctx: Context, amount: int) -> Decimal:
        return Decimal(amount) / 4

    async def workflow(ctx: Context):
        price, text = await asyncio.gather(ctx.call(priced, {"amount": 10}), ctx.call("shout", {"text": "{{ hi }}"}))
        await ctx.publish("told", {"text": text})
        decision = await ctx.approval("Pay {{ this }}?", fields={"limit": {"type": "integer"}})
        return [repr(price), decision["by"], decision["fields"]]

    shout = {
        "inputs": {"text": {"type": "string"}},
        "steps": [{"id": "a", "set": 1}],
        "output": "{{ inputs.text | upper }}",
    }
    await user.apply({"workflows": {"shout": shout}})
    await user.define(name="told")
    async with deployed(user, workflow, priced):
        await waits(user, run_id := await user.fire(user.name), "waiting for approval")
        await user.approve(run_id, {"limit": 5})
        assert (await ended(user, run_id))["output"] == ["Decimal('2.5')", "root", {"limit": 5}]
    assert (await user.reach(1, trigger="told"))[0]["steps"][0]["output"] == {"text": "{{ HI }}"}


async def test_steps_may_be_added_removed_and_reordered_under_a_sleeping_run(user, calls):
    async def before(ctx: Context):
        for name in "abc":
            await ctx.step(name, calls.note, name)
        await ctx.sleep("1h")

    async def after(ctx: Context):
        seen = [await ctx.step(name, calls.note, name) for name in ("c", "new", "a")]
        await ctx.sleep("1h")
        return [*seen, await ctx.step("d", calls.note, "d")]

    async with deployed(user, before):
        await waits(user, run_id := await user.fire(user.name), NAP)
    async with deployed(user, after):
        await user.control_run("release", run_id)
        assert (await ended(user, run_id))["output"] == ["c", "new", "a", "d"]
    assert calls == ["a", "b", "c", "new", "d"]


async def test_a_sleep_whose_length_has_changed_is_not_slept_again(user):
    def version(length):
        async def workflow(ctx: Context):
            await ctx.sleep(length)

        return workflow

    async with deployed(user, version("1h")):
        await waits(user, run_id := await user.fire(user.name), NAP)
    async with deployed(user, version("2h")):
        await user.control_run("release", run_id)
        assert list(states(await ended(user, run_id))) == [user.name, "sleep"]


async def test_a_step_whose_arguments_have_changed_holds_the_run_until_it_is_mended(user, calls):
    def version(amount):
        async def workflow(ctx: Context):
            charged = await ctx.step("charge", calls.note, amount)
            await ctx.sleep("1h")
            return charged

        return workflow

    async with deployed(user, version(100)):
        await waits(user, run_id := await user.fire(user.name), NAP)
    async with deployed(user, version(101)):
        await user.control_run("release", run_id)
        await waits(user, run_id, "it is held, since the step 'charge' was recorded with")
    async with deployed(user, version(100)):
        await user.control_run("resume", run_id)
        assert (await ended(user, run_id))["output"] == 100
    assert calls == [100]


@pytest.mark.parametrize("way", ["arguments", "lambda"])
async def test_a_loop_whose_order_differs_on_each_replay_does_each_once(user, calls, way):
    async def workflow(ctx: Context):
        results = {}
        for item in random.sample("abcdef", 6):
            if way == "lambda":
                results[item] = await ctx.step("work", lambda: calls.note(item))  # noqa: B023
            else:
                results[item] = await ctx.step("work", calls.note, item)
            await ctx.sleep(0.001)
        return results

    async with deployed(user, workflow):
        assert await user.call(user.name) == {item: item for item in "abcdef"}
    assert sorted(calls) == list("abcdef")


async def test_pause_and_stop_work_between_steps_and_what_was_done_is_undone(user, calls):
    gate = asyncio.Event()

    async def book(name, idempotency_key):
        calls.append((name, idempotency_key))
        await gate.wait()
        return name

    async def workflow(ctx: Context):
        for name in ("flight", "hotel", "car"):
            await ctx.step(name, book, name, undo=lambda booked: calls.note((f"cancel {booked}", "")))

    async def during(count, action):
        await until(lambda: len(calls) == count)
        await user.control_run(action, run_id)
        gate.set()
        gate.clear()

    async with deployed(user, workflow):
        run_id = await user.fire(user.name)
        await during(1, "pause")

        async def is_back():
            return (await user.run(run_id))["steps"][-1]["id"] == "flight" and not (await user.worker(worker))[
                "running"
            ]

        [worker] = [each["name"] async for each in user.workers(pool=user.name)]
        await until(is_back)
        assert len(calls) == 1
        await user.control_run("resume", run_id)
        await during(2, "stop")
        run = await ended(user, run_id)
        assert (run["state"], [name for name, _ in calls[2:]]) == ("stopped", ["cancel hotel", "cancel flight"])
        gate.set()
        await user.control_run("retry", run_id)
        assert (run := await ended(user, run_id))["state"] == "succeeded"
    assert [name for name, _ in calls[4:]] == ["flight", "hotel", "car"]
    assert len({key for _, key in calls if key}) == 5
    assert states(run)["undo hotel"] == "succeeded"


async def test_what_cannot_be_recorded_names_its_function(user):
    def connect():
        return object()

    async def workflow(ctx: Context):
        await ctx.step("connect", connect)

    async with deployed(user, workflow):
        with pytest.raises(RunFailed, match=r"the result of connect \(test_functions.py:\d+\) cannot be recorded"):
            await user.call(user.name)


async def test_a_long_run_and_a_wide_one(user):
    async def add(number):
        return number + 1

    async def workflow(ctx: Context):
        total = 0
        for _ in range(300):
            total = await ctx.step("add", add, total)
        wide = await asyncio.gather(*(ctx.step("wide", add, number) for number in range(1500)))
        await ctx.sleep(0.001)
        return [total, wide == list(range(1, 1501))]

    async with deployed(user, workflow):
        assert await user.call(user.name) == [300, True]


def random_program(chance, depth=0):
    kind = chance.choice(
        ["step", "step", "fail", "sleep", *(["then", "then", "gather", "group", "shuffled"] if depth < 3 else ())]
    )
    if kind in ("step", "fail", "sleep"):
        return [kind, chance.randrange(10**9)]
    return [kind, [random_program(chance, depth + 1) for _ in range(chance.randint(2, 3))]]


async def test_random_functions_under_random_crashes_give_the_result_of_an_undisturbed_run(user):
    chance, done, crashed = random.Random(17), Counter(), asyncio.Event()
    programs = [["then", [random_program(chance) for _ in range(3)]] for _ in range(25)]
    crashes = 0

    async def work(kind, seed, idempotency_key):
        done[idempotency_key] += 1
        await asyncio.sleep(chance.random() / 100)
        if crashes and chance.random() < 0.02:
            crashed.set()
        if kind == "fail":
            raise ValueError(seed)
        return seed % 1000

    async def interpret(ctx, kind, part):
        if kind == "sleep":
            return await ctx.sleep(0.001)
        if kind in ("step", "fail"):
            try:
                return await ctx.step("work", work, kind, part)
            except StepFailed as failure:
                return failure.error
        if kind == "gather":
            return await asyncio.gather(*(interpret(ctx, *each) for each in part))
        if kind == "group":
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(interpret(ctx, *each)) for each in part]
            return [task.result() for task in tasks]
        order = random.sample(range(len(part)), len(part)) if kind == "shuffled" else range(len(part))
        results = {place: await interpret(ctx, *part[place]) for place in order}
        return [results[place] for place in range(len(part))]

    async def workflow(ctx: Context, program: list):
        return await interpret(ctx, *program)

    async with deployed(user, workflow):
        expected = await asyncio.gather(*(user.call(user.name, {"program": program}) for program in programs))
    steps = done.total()
    assert set(done.values()) == {1}
    ids = [await user.fire(user.name, {"program": program}) for program in programs]
    for left in (3, 2, 1, 0):
        crashes = left
        crashed.clear()
        async with deployed(user, workflow):
            finishing = asyncio.gather(*(ended(user, run_id) for run_id in ids))
            await asyncio.wait([finishing, asyncio.create_task(crashed.wait())], return_when=asyncio.FIRST_COMPLETED)
            finishing.cancel()
    runs = [await user.run(run_id) for run_id in ids]
    assert [run["output"] for run in runs] == expected
    assert len(done) == 2 * steps < done.total()
    assert all(len(step["attempts"]) == 1 for run in runs for step in run["steps"] if step["kind"] == "step")


async def test_a_worker_in_another_language_can_follow_the_protocol(user):
    async def claim():
        return (await speak(user, "claim", tasks=[f"workflow:{user.name}"]))["tasks"][0]

    await user.define([{"id": "main", "code": {}}])
    run_id, task = await user.fire(user.name), await claim()
    done = [{"id": task["id"], "steps": [{"step": "a", "call": "mine", "output": 7}]}]
    for worker, refused in (("by-hand", []), ("by-hand", []), ("another", [task["id"]])):
        assert await speak(user, "checkpoint", worker, tasks=done) == {"stop": [], "kill": refused}
    nap = {"step": "nap", "call": "nap", "kind": "wait", "output": {"for": "1ms"}}
    await speak(user, "complete", results=[{"id": task["id"], "steps": [nap], "output": {"suspended": None}}])
    assert (await speak(user, "checkpoint", tasks=done))["kill"] == [task["id"]]
    task = await claim()
    assert [(step["call"], step["state"], step["attempts"]) for step in task["input"]["steps"]] == [
        ("mine", "succeeded", 1),
        ("nap", "succeeded", 1),
    ]
    await speak(user, "complete", results=[{"id": task["id"], "output": {"returned": 8}}])
    run = await ended(user, run_id)
    assert (run["output"], len(run["steps"][1]["attempts"])) == (8, 1)


async def test_a_step_that_was_cancelled_is_not_begun_again_by_a_replay(user, calls):
    async def hang():
        calls.append("hang")
        await asyncio.Event().wait()

    async def fail():
        await until(lambda: calls)
        raise ValueError

    async def workflow(ctx: Context):
        with pytest.raises(ExceptionGroup):
            async with asyncio.TaskGroup() as group:
                group.create_task(ctx.step("hang", hang))
                group.create_task(ctx.step("fail", fail))
        for _ in range(3):
            await ctx.sleep(0.001)

    async with deployed(user, workflow):
        await user.call(user.name)
    assert calls == ["hang"]
