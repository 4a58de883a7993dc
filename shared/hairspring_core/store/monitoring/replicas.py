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


class Beat(NamedTuple):
    at: float
    previous: float | None  # the last that the database remembers from this address


class Clocks(NamedTuple):
    now: float
    nats_ahead: float


async def read_clocks(database: Database) -> Clocks:
    query = "select date_part('epoch', clock_timestamp()) as now, nats_ahead from hairspring.evaluator"
    return await database.one(Clocks, query)


async def store_nats_skew(database: Database, ahead: float) -> None:
    await database.execute("update hairspring.evaluator set nats_ahead = $1", ahead)


async def beat(database: Database, replica: Replica, fault: str | None) -> Beat:
    return await database.one(
        Beat,
        """with used as (
               update hairspring.function_sets set used_at = now() where name = $6 and used_at < now() - interval '1 minute')
           insert into hairspring.replicas values ($1, $2, $3, $4, now(), $5)
           on conflict (service, address) do update set version = $3, started_at = $4, seen_at = now(), fault = $5
           returning date_part('epoch', seen_at) as at,
                     (select date_part('epoch', seen_at) from hairspring.replicas where service = $1 and address = $2) as previous""",
        *(*replica, fault, function_sets.name()),
    )


async def leave(database: Database, replica: Replica) -> None:
    query = "delete from hairspring.replicas where service = $1 and address = $2"
    await database.execute(query, replica.service, replica.address)
