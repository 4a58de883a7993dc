"""Which replicas are alive, and so which sets of functions are in use."""

from datetime import datetime
from typing import NamedTuple

from hairspring_core.store import function_sets
from hairspring_core.store.database import Database


class Replica(NamedTuple):
    service: str
    address: str
    version: str
    started_at: datetime


async def beat(database: Database, replica: Replica, fault: str | None) -> None:
    await database.execute(
        """with used as (
               update hairspring.function_sets set used_at = now() where name = $6 and used_at < now() - interval '1 minute')
           insert into hairspring.replicas values ($1, $2, $3, $4, now(), $5)
           on conflict (service, address) do update set version = $3, started_at = $4, seen_at = now(), fault = $5""",
        *(*replica, fault, function_sets.name()),
    )


async def leave(database: Database, replica: Replica) -> None:
    query = "delete from hairspring.replicas where service = $1 and address = $2"
    await database.execute(query, replica.service, replica.address)
