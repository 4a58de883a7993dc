"""apply and export."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hairspring.client import Client, HairspringError
from hairspring.types import Applied
from hairspring_core.definitions import document
from hairspring_core.definitions.sources import Sources
from hairspring_services.cli.files import read_sources
from hairspring_services.cli.output import count, print_json, print_table, print_yaml


async def send(client: Client, sources: Sources, **options: Any) -> Applied:
    with locating(sources):
        return await client.apply(sources.document, **options)


@contextmanager
def locating(sources: Sources) -> Iterator[None]:
    """The gateway does the checking, since entries may refer to what other owners applied."""
    try:
        yield
    except HairspringError as error:
        if problems := error.problems or (error.status is None and document.check_entries(sources.document).problems):
            raise sources.locate(problems) from None
        raise


def summary(applied: Applied) -> str:
    verb = "Would make" if applied["dry_run"] else "Made"
    return f"{verb} {count(len(applied['changes']), 'change')}; {applied['unchanged']:,} unchanged."


async def apply(arguments: Namespace) -> None:
    sources = read_sources(arguments.path)
    options = {name: getattr(arguments, name) for name in ("owner", "prune", "take_over", "allow_ended", "dry_run")}
    async with Client() as client:
        applied = await send(client, sources, **options)
    if arguments.json:
        print_json(applied)
        return
    rows = (
        (change["change"], change["section"].removesuffix("s") if change["name"] else "settings", change["name"])
        for change in applied["changes"]
    )
    print_table((), rows)
    print(summary(applied))


async def export(arguments: Namespace) -> None:
    async with Client() as client:
        definitions = await client.export(owner=arguments.owner)
    (print_json if arguments.json else print_yaml)(definitions)
