"""test: runs each of the definitions' tests in a sandbox."""

import sys
from argparse import Namespace
from collections.abc import AsyncIterator, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from hairspring._description import describe
from hairspring._values import as_data
from hairspring_core.definitions import problems
from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.problems import Problem
from hairspring_core.definitions.tests import SECTION, Action, Expectations, OnRun, Test
from hairspring_core.runs.states import ENDINGS
from hairspring_core.values import data
from hairspring_core.values.errors import UserError
from hairspring_services.cli import offline
from hairspring_services.cli.expectations import differences, run_differences
from hairspring_services.cli.files import read_sources, validated
from hairspring_services.cli.output import count, print_json, printable
from hairspring_services.cli.programs import is_program, load_worker

if TYPE_CHECKING:
    from hairspring import Worker
    from hairspring.testing import Sandbox


def test(arguments: Namespace) -> Coroutine[Any, Any, None] | None:
    arguments.path += [arguments.file] if arguments.file else []
    if arguments.topic is None:
        return _run_tests(arguments)
    offline.try_one_event(arguments)
    return None


async def _run_tests(arguments: Namespace) -> None:
    paths = [path for path in arguments.path if not is_program(path)]
    workers = [load_worker(str(path)) for path in arguments.path if is_program(path)]
    sources = read_sources(paths, list(map(describe, workers)))
    tests = {name: each for name, each in validated(sources)[1].items() if (arguments.only or "") in name}
    if not tests:
        raise UserError(
            f"No test has {arguments.only!r} in its name."
            if arguments.only
            else "There is no `tests` section. To try one event, add --topic TOPIC FILE."
        )
    results = {}
    for name, each in tests.items():
        results[name] = found = sources.locate(await _run(name, each, [*paths, *workers])).problems
        if not arguments.json:
            print(printable(f"{'FAILED' if found else 'ok':6}  {name}"), flush=True)
            for problem in found:
                print(printable(f"        {msgspec.structs.replace(problem, path=problem.path[2:])}"))
    failed = sum(map(bool, results.values()))
    if arguments.json:
        print_json({"ok": not failed, "tests": results})
    else:
        print(f"{count(len(tests) - failed, 'test')} passed" + (f", and {failed:,} failed." if failed else "."))
    if failed:
        sys.exit(1)


async def _run(name: str, test: Test, definitions: list[Path | Worker]) -> list[Problem]:
    """It ends at the first action that goes wrong."""
    from hairspring.testing.sandbox import START, Sandbox

    at: problems.Path = (SECTION, name)
    async with Sandbox(*definitions, at=test.at or START) as box:
        box.perform(*test.performs or ())
        _set_replies(box, test.replies)
        try:
            for index, action in enumerate(test.do):
                at = SECTION, name, "do", index
                await _act(box, action)
                if found := [problem async for problem in _unmet(box, action, at)]:
                    return found
            at = SECTION, name
            return [problem async for problem in _unmet(box, test, at)]
        except UserError as error:
            return [Problem(at, line) for line in str(error).splitlines()]


def _set_replies(box: Sandbox, replies: dict[str, Any] | None) -> None:
    for step, given in (replies or {}).items():
        box.reply(step, *listed(given))


async def _act(box: Sandbox, action: Action) -> None:
    client = box.client
    _set_replies(box, action.replies)
    if emit := action.emit:
        await box.emit(emit.topic, emit.data, id=emit.id, headers=emit.headers)
    elif fire := action.fire:
        await box.fire(fire.trigger, fire.inputs, key=fire.key, data=fire.data)
    elif action.advance:
        await box.advance(action.advance)
    elif signal := action.signal:
        constraints = (await client.trigger(signal.trigger))["constraints"]
        if not (guid := next((each["guid"] for each in constraints if each["name"] == signal.name), None)):
            raise UserError(f"The trigger {signal.trigger!r} waits for no signal {signal.name!r}.")
        await client.signal(guid)
    elif item := action.enqueue:
        await client.add_item(item.queue, item.data, reference=item.reference)
    elif yes := action.approve:
        await client.approve(await _live_run(box, yes), yes.fields, step=yes.step, comment=yes.comment)
    elif no := action.reject:
        await client.reject(await _live_run(box, no), step=no.step, comment=no.comment)
    elif release := action.release:
        await client.control_run("release", await _live_run(box, release), step=release.step, data=release.data)
    elif action.stop:
        await client.control_run("stop", await _live_run(box, action.stop))
    elif action.report:
        await client.report_states([data.to_builtins(action.report)])
    if not (action.emit or action.fire or action.advance or action.replies):
        await box.settle()


async def _live_run(box: Sandbox, which: OnRun) -> str:
    for run in await box.runs(which.trigger):
        if run["state"] not in ENDINGS and which.key in (None, run["key"]):
            return run["id"]
    raise UserError(
        f"The trigger {which.trigger!r} has no run{f' of the key {which.key!r}' if which.key else ''} under way."
    )


async def _unmet(box: Sandbox, wanted: Expectations, at: problems.Path) -> AsyncIterator[Problem]:
    for trigger, runs in (wanted.expect or {}).items():
        for path, message in run_differences(runs, await box.runs(trigger), (*at, "expect", trigger)):
            yield Problem(path, message)
    for field, happened in (
        ("expect_calls", box.calls),
        ("expect_events", box.events),
        ("expect_messages", box.messages),
    ):
        for name, each in (getattr(wanted, field) or {}).items():
            found = data.decode(data.encode([_as_data(one) for one in happened[name]]))
            for path, message in differences(each, found, (*at, field, name)):
                yield Problem(path, message)


def _as_data(value: Any) -> Any:
    """A function's arguments may be any objects."""
    try:
        return as_data(value)
    except TypeError, ValueError:
        return list(map(_as_data, value)) if type(value) is list else repr(value)
