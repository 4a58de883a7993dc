"""Sends the signals of external constraints."""

from collections.abc import Sequence
from typing import NamedTuple

from hairspring_core.messages.constraints import Signalled
from hairspring_core.store.database import Database

NO_SUCH_SIGNAL = "No external constraint has this GUID."


class SentSignal(NamedTuple):
    guid: str
    id: str | None  # its sender's, by which a repeat is known
    at: float | None = None  # unless it is now


async def send_signals(database: Database, signals: Sequence[SentSignal]) -> list[Signalled | None]:
    """None answers a GUID that is not known."""
    query = """select sent.* from unnest($1::text[], $2::text[], $3::float8[]) with ordinality given(guid, id, at, place),
                      fn.send_signal(given.guid, given.id, to_timestamp(given.at)) sent order by given.place"""
    rows = await database.fetch(query, *zip(*signals, strict=True)) if signals else []
    return [Signalled(*row) if row["signal"] else None for row in rows]


async def find_signals(database: Database, guids: list[str]) -> list[Signalled | None]:
    query = """select found.trigger, found.signal from unnest($1::text[]) with ordinality given(guid, place),
                      fn.find_signal(given.guid) found order by given.place"""
    return [Signalled(*row) if row["signal"] else None for row in await database.fetch(query, guids)]
