"""The `queues` commands, but for `load`."""

from argparse import Namespace

from hairspring.client import Client
from hairspring.types import QueueView
from hairspring_core.values import data
from hairspring_services.cli.events import parse_argument
from hairspring_services.cli.output import count, print_json, print_list, print_table, print_yaml


async def list_queues(arguments: Namespace) -> None:
    async with Client() as client:
        queues = [queue async for queue in client.queues(limit=arguments.limit)]
    fields = ("name", "new", "deferred", "in_progress", "succeeded", "failed", "at_risk")
    print_list(queues, arguments.json, {field.upper(): field for field in fields}, "No queues.", _figures)


def _figures(queue: QueueView) -> dict[str, object]:
    figures: dict[str, object] = dict(queue["items"].items())
    figures.update(queue["forecast"] or {"at_risk": None})
    return figures


async def show(arguments: Namespace) -> None:
    async with Client() as client:
        queue = await client.queue(arguments.name)
    if arguments.json:
        print_json(queue)
        return
    shown = {"name": queue["name"], **_figures(queue)}
    print_table((), ((name, value) for name, value in shown.items() if value is not None))
    print()
    print_yaml(queue["definition"])


async def items(arguments: Namespace) -> None:
    wanted = {name: getattr(arguments, name) for name in ("state", "reference", "limit")}
    async with Client() as client:
        found = [item async for item in client.items(arguments.name, **wanted)]
    fields = ("id", "state", "reference", "priority", "attempts", "data", "error")
    print_list(
        found,
        arguments.json,
        {field.upper(): field for field in fields},
        "No items.",
        lambda item: {"data": data.excerpt(data.as_text(item["data"]), 60)},
    )


async def add(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("reference", "priority", "defer_until")}
    async with Client() as client:
        added = await client.add_item(arguments.name, parse_argument(arguments.data, "DATA"), **options)
    if arguments.json:
        print_json(added)
    elif added["duplicate"]:
        print(f"Nothing was added: item {added['id']} has that reference.")
    else:
        print(added["id"])


async def retry(arguments: Namespace) -> None:
    async with Client() as client:
        if arguments.all:
            retried = await client.retry_items(arguments.name)
        else:
            await client.retry_item(arguments.name, arguments.id)
            retried = 1
    print_json({"count": retried}) if arguments.json else print(f"Retried {count(retried, 'item')}.")
