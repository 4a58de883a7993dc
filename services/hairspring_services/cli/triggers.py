"""The `triggers` commands."""

import shlex
from argparse import Namespace
from itertools import zip_longest

from hairspring.client import Client
from hairspring.types import ConstraintView, TriggerView
from hairspring_core.values.errors import UserError
from hairspring_services.cli import runs
from hairspring_services.cli.events import parse_argument
from hairspring_services.cli.output import count, print_json, print_list, print_table, print_yaml, printable

# The state that an action leaves in place, and the action that ends it.
_STILL = {"resume": ("disabled", "enable"), "enable": ("paused", "resume")}


def _counts(trigger: TriggerView) -> str:
    return ", ".join(f"{number:,} {state}" for state, number in trigger["runs"].items() if number) or "none"


def _summary(trigger: TriggerView) -> dict[str, str | None]:
    return {"runs": _counts(trigger), "next": trigger["next_fire_at"] or trigger["next_poll_at"]}


async def list_triggers(arguments: Namespace) -> None:
    wanted = {name: getattr(arguments, name) for name in ("search", "state", "source", "workflow", "limit")}
    async with Client() as client:
        items = [item async for item in client.triggers(**wanted)]
    columns = {
        "NAME": "name",
        "STATE": "state",
        "SOURCE": "source",
        "WORKFLOW": "workflow",
        "NEXT": "next",
        "RUNS": "runs",
    }
    print_list(items, arguments.json, columns, "No triggers.", _summary)


async def show(arguments: Namespace) -> None:
    async with Client() as client:
        trigger = await client.trigger(arguments.name)
    if arguments.json:
        print_json(trigger)
        return
    shown = {**trigger, "runs": _counts(trigger), "definition": None, "constraints": None}
    print_table((), ((name, value) for name, value in shown.items() if value or (name, value) == ("cursor", 0)))
    print()
    print_yaml(trigger["definition"])
    for constraint in _signals(trigger):
        _print_signal(constraint, client.url)


def _signals(trigger: TriggerView) -> list[ConstraintView]:
    return [constraint for constraint in trigger["constraints"] if constraint["kind"] == "external"]


def _print_signal(signal: ConstraintView, url: str) -> None:
    state = f"last came at {signal['last_signal_at']}" if signal["last_signal_at"] else "has never come"
    kept = f"; waiting for a run: {signal['kept']:,}, until {signal['kept_until']}" if signal["kept"] else ""
    print(f"\nThe signal {signal['name']!r} {state}{kept}.")
    if (guid := signal["guid"]) is None:
        print("Only an admin's or operator's token shows how to send it.")
        return
    print("Send it in any of these ways. Whoever has the GUID can, so keep it as you would a password.")
    print(f"  curl -fsS -X POST {shlex.quote(f'{url}/v1/constraints/{guid}')}")
    subject = shlex.quote(f"{signal['nats_prefix']}.{guid}")
    print(f"  nats request {subject} ''")
    print(f"  SELECT hairspring.satisfy('{guid}');")


async def signal(arguments: Namespace) -> None:
    async with Client() as client:
        guids = {found["name"]: found["guid"] for found in _signals(await client.trigger(arguments.name))}
        if not guids:
            raise UserError(f"The trigger {arguments.name!r} has no external constraint.")
        name = arguments.signal or (next(iter(guids)) if len(guids) == 1 else None)
        if name not in guids:
            raise UserError(f"Name one of the trigger's signals: {', '.join(map(repr, guids))}.")
        if (guid := guids[name]) is None:
            raise UserError("Sending a signal by name takes an admin's or operator's token.")
        receipt = await client.signal(guid, id=arguments.id)
    print_json(receipt) if arguments.json else print(f"Sent the signal {name!r}.")


async def fire(arguments: Namespace) -> None:
    inputs, content = parse_argument(arguments.inputs, "--inputs"), parse_argument(arguments.data, "--data")
    async with Client() as client:
        run_id = await client.fire(
            arguments.name, inputs, key=arguments.key, data=content, mode=arguments.mode, id=arguments.id
        )
        if not arguments.wait:
            print_json({"run_id": run_id}) if arguments.json else print(run_id)
            return
        run = await client.wait(run_id)
    runs.print_run(run, arguments.json)
    if run["state"] != "succeeded":
        raise SystemExit(1)


async def act(arguments: Namespace) -> None:
    async with Client() as client:
        await getattr(client, "delete_trigger" if arguments.action == "delete" else arguments.action)(*arguments.names)
        if arguments.json:
            print_json({"names": arguments.names})
            return
        print(f"{arguments.action.capitalize()}d {count(len(arguments.names), 'trigger')}.")
        if arguments.action in _STILL:
            state, remedy = _STILL[arguments.action]
            named, search = set(arguments.names), arguments.names[0] if len(arguments.names) == 1 else None
            async for trigger in client.triggers(state=state, search=search):
                if trigger["name"] in named:
                    print(printable(f"{trigger['name']} is still {state}; `triggers {remedy}` ends that."))


async def backfill(arguments: Namespace) -> None:
    async with Client() as client:
        results = await client.backfill_many(arguments.names, arguments.start, arguments.end, dry_run=arguments.dry_run)
    several = len(arguments.names) > 1
    if arguments.json:
        print_json({"triggers": results} if several else results[arguments.names[0]])
        return
    verb = "Would make" if arguments.dry_run else "Made"
    for name, result in results.items():
        print_table((), zip_longest(result["firings"], result["run_ids"]))
        runs = count(len(result["firings"]), "run") + (f" of {name!r}" if several else "")
        print(f"{verb} {runs}; {result['already_run']:,} had run already.")


async def drops(arguments: Namespace) -> None:
    async with Client() as client:
        items = [item async for item in client.drops(arguments.name, limit=arguments.limit)]
    columns = {"WHEN": "dropped_at", "EVENT": "event_id", "TOPIC": "topic", "REASON": "reason", "DETAIL": "detail"}
    print_list(items, arguments.json, columns, "No event has been dropped.")
