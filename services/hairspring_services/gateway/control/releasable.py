"""Which runs are in a wait that can be released."""

from hairspring_core.runs.journal import decode_journal
from hairspring_core.runs.progress import Progress
from hairspring_core.store.database import Database
from hairspring_core.values import limits

_BYTES_AT_ONCE = 16 * limits.MIB
_JOURNALS = """
    select id, fn.journal_of(id) as journal from (
        select id, sum(weight) over (order by id) - weight as before from hairspring.live_runs where id = any($1) and journaled) r
    where before < $2 order by id"""


async def releasable(database: Database, ids: list[int], step: str | None) -> list[int]:
    found = []
    while ids and (rows := await database.fetch(_JOURNALS, ids, _BYTES_AT_ONCE)):
        found += [row["id"] for row in rows if _waits(row["journal"] or b"", step)]
        ids = [run_id for run_id in ids if run_id > rows[-1]["id"]]
    return found


def _waits(journal: bytes, step: str | None) -> bool:
    progress = Progress((), ())
    for entry in decode_journal(journal):
        progress.absorb(entry)
    return any(
        unit.asleep and unit.asleep.releasable and not unit.answer
        for name, known in progress.steps.items()
        if step in (None, name)
        for unit in (known.whole, *known.open.values())
    )
