"""The `alerts` commands."""

from argparse import Namespace
from typing import Final

from hairspring.client import Client
from hairspring_services.cli.output import count, print_json, print_list, print_table, printable

_COLUMNS = {
    "ID": "id",
    "WHEN": "created_at",
    "CONTACT": "contact",
    "STATE": "state",
    "SUBJECT": "subject",
    "ERROR": "error",
}
_FIELDS: Final = ("id", "alert", "event", "mode", "contact", "state", "attempts", "error", "next_attempt_at", "subject")


async def list_alerts(arguments: Namespace) -> None:
    async with Client() as client:
        found = client.alerts(state=arguments.state, contact=arguments.contact, limit=arguments.limit)
        print_list([item async for item in found], arguments.json, _COLUMNS, "No alerts.")


async def show(arguments: Namespace) -> None:
    async with Client() as client:
        message = await client.alert(arguments.id)
    if arguments.json:
        print_json(message)
        return
    print_table([], ([name.replace("_", " "), message[name]] for name in _FIELDS if message[name] is not None))
    print("", *map(printable, message["text"].split("\n")), sep="\n")


async def resend(arguments: Namespace) -> None:
    result: object
    async with Client() as client:
        if arguments.id:
            result, total = await client.resend_alert(arguments.id), 1
        else:
            result = {"count": (total := await client.resend_alerts(contact=arguments.contact))}
    print_json(result) if arguments.json else print(f"{count(total, 'alert')} will be sent again.")
