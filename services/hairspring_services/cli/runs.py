"""The `runs` commands, and `incidents`."""

import asyncio
from argparse import Namespace
from typing import Any

from hairspring.client import Client
from hairspring.types import RunView, StepView
from hairspring_core.runs.states import ENDINGS
from hairspring_core.values import data, limits
from hairspring_services.cli.output import print_json, print_list, print_table, printable

_COLUMNS = {"ID": "id", "TRIGGER": "trigger", "STATE": "state", "CREATED": "created_at", "REASON": "reason"}


async def list_runs(arguments: Namespace) -> None:
    async with Client() as client:
        items = [
            run async for run in client.runs(trigger=arguments.trigger, state=arguments.state, limit=arguments.limit)
        ]
    print_list(items, arguments.json, _COLUMNS, "No runs.")


async def show(arguments: Namespace) -> None:
    async with Client() as client:
        print_run(await client.run(arguments.id), arguments.json)


def print_run(run: RunView, as_json: bool) -> None:
    if as_json:
        print_json(run)
        return
    shown = {
        **run,
        "steps": None,
        "input_sources": None,
        "event": None,
        "topic": run["event"] and run["event"]["topic"],
    }
    print_table((), ((name, _short(value)) for name, value in shown.items() if value))
    print()
    rows = ((step["id"], step["state"], len(step["attempts"]), _short(_result(step))) for step in run["steps"] or ())
    print_table(("STEP", "STATE", "ATTEMPTS", "RESULT"), rows)


def _result(step: StepView) -> Any:
    if step["records"] and step["records"]["total"] and not step["error"]:
        return ", ".join(f"{name} {count:,}" for name, count in step["records"].items() if count)
    log = (step["attempts"] and step["attempts"][-1]["log"]) or ""
    return step["error"] or (log if step["output"] is None or log.startswith("would ") else step["output"])


def _short(value: Any) -> str:
    return "" if value is None else data.excerpt(data.as_text(value), 300)


async def watch(arguments: Namespace) -> None:
    """Follows the newest thousand runs, and so under a heavier flow shows a sample."""
    seen: dict[str, str] | None = None
    async with Client() as client:
        while True:
            runs = [
                run async for run in client.runs(trigger=arguments.trigger, state=arguments.state, limit=limits.PAGE)
            ]
            if seen is None:
                seen = {run["id"]: run["state"] for run in runs[10:] if run["state"] in ENDINGS}
            for run in reversed(runs):
                if seen.get(run["id"]) != run["state"]:
                    line = "  ".join(printable(run.get(field)) for field in _COLUMNS.values())
                    print(data.encode(run).decode() if arguments.json else line.rstrip(), flush=True)
            seen = {run["id"]: run["state"] for run in runs}
            await asyncio.sleep(0.5)


async def incidents(arguments: Namespace) -> None:
    async with Client() as client:
        items = [item async for item in client.incidents(limit=arguments.limit)]
    print_list(
        items,
        arguments.json,
        {"WHEN": "raised_at", "KIND": "kind", "TRIGGER": "trigger", "DETAIL": "detail"},
        "No incidents.",
    )
