"""apply and export."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from hairspring.client import Client, HairspringError
from hairspring.types import Applied
from hairspring_core.definitions import document
from hairspring_core.definitions.sources import Sources
from hairspring_services.cli.files import read_sources
from hairspring_services.cli.output import count, print_json, print_table, print_yaml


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
    made = f"{verb} {count(len(applied['changes']), 'change')}; {applied['unchanged']:,} unchanged."
    return "\n".join([made, *applied.get("notes", ())])


async def apply(arguments: Namespace) -> None:
    sources = read_sources(arguments.path)
    options = {
        name: getattr(arguments, name) for name in ("owner", "prune", "force", "take_over", "allow_ended", "dry_run")
    }
    async with Client() as client:
        with locating(sources):
            applied = await client.apply(sources.document, **options)
    report(applied, arguments.json)


async def rename(arguments: Namespace) -> None:
    async with Client() as client:
        report(await client.rename_trigger(arguments.old, arguments.new), arguments.json)


def report(applied: Applied, as_json: bool) -> None:
    if as_json:
        print_json(applied)
        return
    rows = (
        (
            change["change"],
            change["section"].removesuffix("s") if change["name"] else "settings",
            f"{change['was']} to {change['name']}" if change.get("was") else change["name"],
        )
        for change in applied["changes"]
    )
    print_table((), rows)
    print(summary(applied))


async def export(arguments: Namespace) -> None:
    async with Client() as client:
        definitions = await client.export(owner=arguments.owner)
    (print_json if arguments.json else print_yaml)(definitions)
