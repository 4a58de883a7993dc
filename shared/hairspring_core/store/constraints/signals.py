"""Sends the signals of external constraints."""

from collections.abc import Sequence

from hairspring_core.messages.constraints import Signalled
from hairspring_core.store.database import Database

NO_SUCH_SIGNAL = "No external constraint has this GUID."


async def send_signals(database: Database, signals: Sequence[tuple[str, str | None]]) -> list[Signalled | None]:
    """Takes each one's GUID and its sender's id for it. None answers a GUID that is not known."""
    rows = await database.fetch(
        """select sent.* from unnest($1::text[], $2::text[]) with ordinality given(guid, id, place),
                  fn.send_signal(given.guid, given.id) sent order by given.place""",
        *zip(*signals, strict=True),
    )
    return [Signalled(*row) if row["signal"] else None for row in rows]
