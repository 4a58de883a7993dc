"""Which runs are in a wait that can be released."""

from contextlib import suppress

from msgspec import DecodeError

from hairspring_core.runs.journal import decode_journal
from hairspring_core.runs.progress import Progress
from hairspring_core.store.database import Database
from hairspring_core.store.runs import control


async def releasable(database: Database, ids: list[int], step: str | None) -> list[int]:
    found = []
    while ids and (rows := await control.journals_of(database, ids)):
        found += [row.id for row in rows if _waits(row.journal or b"", step)]
        ids = [run_id for run_id in ids if run_id > rows[-1].id]
    return found


def _waits(journal: bytes, step: str | None) -> bool:
    progress = Progress((), ())
    with suppress(DecodeError):  # such a run is held, and one must not fail a request for many
        for entry in decode_journal(journal):
            progress.absorb(entry)
    return any(
        unit.asleep and unit.asleep.releasable and not unit.answer
        for name, known in progress.steps.items()
        if step in (None, name)
        for unit in (known.whole, *known.open.values())
    )
