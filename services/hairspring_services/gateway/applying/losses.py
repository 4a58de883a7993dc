"""What an apply would do to work that has been taken in."""

from hairspring_core.store.database import Database
from hairspring_core.store.definitions.holdings import holdings_of
from hairspring_core.values import data
from hairspring_services.gateway.applying.changes import Changes
from hairspring_services.gateway.web import Refusal

_MOST_NAMED = 10


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}" if count else ""


async def of_deleted(database: Database, changes: Changes) -> list[str]:
    losses = []
    for held in await holdings_of(database, names) if (names := changes.deleted_names("triggers")) else ():
        records = "its memory of fulfilled records" * held.has_records
        if parts := ", ".join(
            filter(None, (_some(held.runs, "unfinished run"), _some(held.windows, "open window"), records))
        ):
            losses.append(f"Deleting the trigger {held.name!r} drops {parts}.")
    return losses


def refusal(losses: list[str]) -> Refusal:
    more = f" So it is for {len(losses) - _MOST_NAMED:,} more." * (len(losses) > _MOST_NAMED)
    return Refusal(
        409,
        f"Nothing was applied. {' '.join(losses[:_MOST_NAMED])}{more} "
        "If a trigger was renamed, give the new one `renamed_from`. To delete it all the same, apply with --force.",
    )


async def of_new_keys(database: Database, changes: Changes) -> list[str]:
    """A key is worked out when an event is taken in, so a new one binds only what comes later."""
    names = {}
    for name in changes.names("triggers"):
        if (old := changes.before.get(("triggers", name))) and changes.definitions.triggers[name].key:
            names[changes.old_name(name)] = None if data.decode(old.spec).get("key") else name
    wanted, notes = [old for old, name in names.items() if name], []
    for held in await holdings_of(database, wanted) if wanted else ():
        if parts := " and ".join(
            filter(None, (_some(held.keyless_runs, "unfinished run"), _some(held.windows, "open window")))
        ):
            notes.append(f"The trigger {names[held.name]!r} has {parts} with no key, which no limit per key will bind.")
    return notes
