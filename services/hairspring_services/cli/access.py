"""The `console`, `tokens` and `audit` commands."""

import sys
from argparse import Namespace

from hairspring.client import Client
from hairspring.types import TokenView
from hairspring_services.cli.output import print_json, print_list, print_table, printable


async def console(arguments: Namespace) -> None:
    async with Client() as client:
        link = await client.console_link()
    print_json({"url": link}) if arguments.json else print(link)


async def list_tokens(arguments: Namespace) -> None:
    async with Client() as client:
        items = [item async for item in client.tokens(limit=arguments.limit)]
    columns = {"NAME": "name", "ROLE": "role", "STATE": "state", "LIMITED TO": "limits", "EXPIRES": "expires_at"}
    print_list(
        items,
        arguments.json,
        columns,
        "No tokens, apart from HAIRSPRING_TOKEN.",
        lambda token: {"limits": ", ".join(token["topics"] or token["workflows"] or token.get("pools") or ())},
    )


def _print(token: TokenView, as_json: bool) -> None:
    print_json(token) if as_json else print_table((), (pair for pair in token.items() if pair[1] is not None))


async def show(arguments: Namespace) -> None:
    async with Client() as client:
        _print(await client.token(arguments.name), arguments.json)


async def revoke(arguments: Namespace) -> None:
    async with Client() as client:
        _print(await client.revoke_token(arguments.name), arguments.json)


async def create(arguments: Namespace) -> None:
    async with Client() as client:
        made = await client.create_token(
            arguments.name,
            arguments.role,
            topics=arguments.topic,
            pools=arguments.pool,
            workflows=arguments.workflow,
            owner=arguments.owner,
            expires=arguments.expires,
        )
    if arguments.json:
        print_json(made)
    else:  # standard output holds the token alone, for $(…)
        print(f"Made the {made['role']} token {printable(made['name'])}. It is not shown again:", file=sys.stderr)
        print(made["token"])


async def audit(arguments: Namespace) -> None:
    filters = {name: getattr(arguments, name) for name in ("actor", "action", "target", "limit")}
    async with Client() as client:
        items = [item async for item in client.audit(**filters)]
    columns = {name.upper(): name for name in ("at", "actor", "via", "action", "status", "targets", "detail")}
    print_list(
        items,
        arguments.json,
        columns,
        "No entries.",
        lambda entry: {"targets": _in_brief(entry["targets"], entry["count"])},
    )


def _in_brief(targets: list[str], count: int) -> str:
    shown = targets[:3]
    return ", ".join(shown) + (f" and {count - len(shown):,} more" if count > len(shown) else "")
