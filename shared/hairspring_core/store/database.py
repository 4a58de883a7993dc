"""Connections to PostgreSQL. Every query goes through a Database, and only the store writes queries."""

import ssl
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from itertools import starmap
from typing import Any

import asyncpg
from asyncpg import Record
from asyncpg.pool import PoolConnectionProxy

from hairspring_core.store.function_sets import qualify

# The database cannot be reached, or gave up on a statement. Whether a write took effect is then unknown.
UNAVAILABLE = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.LockNotAvailableError,
    asyncpg.TransactionRollbackError,
    asyncpg.InvalidTransactionStateError,
)

SETTINGS = {
    # A frozen process holds no lock for long.
    "idle_in_transaction_session_timeout": "8s",
    "statement_timeout": "30s",
    "lock_timeout": "10s",
    "jit": "off",
    "plan_cache_mode": "force_custom_plan",
}


def connect_options(name: str, pooled: bool) -> dict[str, Any]:
    """Behind a pooler no statement outlives its transaction, and the settings come by way of `pooler.py`."""
    settings = {"application_name": f"hairspring {name}"}
    return (
        {"server_settings": settings, "statement_cache_size": 0} if pooled else {"server_settings": settings | SETTINGS}
    )


def explain(error: Exception) -> str:
    """Why a connection failed, and what to check, with nothing of the URL's password."""
    said = str(error) or type(error).__name__
    if "unsupported startup parameter" in said:
        return f"{said}; behind a pooler such as PgBouncer, set HAIRSPRING_DATABASE_POOLED=true"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"{said}; check sslrootcert in HAIRSPRING_DATABASE_URL, and that the certificate names its host"
    if isinstance(error, FileNotFoundError):
        return f"{said}; check HAIRSPRING_DATABASE_URL's socket, sslrootcert, sslcert and sslkey"
    if isinstance(error, ValueError) and not isinstance(error, asyncpg.ClientConfigurationError):
        return "HAIRSPRING_DATABASE_URL is malformed; write it as postgresql://user@host/database, with the password in PGPASSWORD"
    return f"{said}; check HAIRSPRING_DATABASE_URL"


class Database:
    """A pool, or the connection of a transaction."""

    def __init__(self, source: asyncpg.Pool[Record] | asyncpg.Connection[Record] | PoolConnectionProxy[Record]) -> None:
        self._source = source

    def fetch(self, query: str, *arguments: object) -> Awaitable[list[Record]]:
        return self._source.fetch(qualify(query), *arguments)

    def fetchrow(self, query: str, *arguments: object) -> Awaitable[Record | None]:
        return self._source.fetchrow(qualify(query), *arguments)

    def fetchval(self, query: str, *arguments: object) -> Awaitable[Any]:
        return self._source.fetchval(qualify(query), *arguments)

    async def execute(self, query: str, *arguments: object) -> int:
        """Returns how many rows it changed."""
        count = (await self._source.execute(qualify(query), *arguments)).rpartition(" ")[2]
        return int(count) if count.isdigit() else 0

    async def rows[T](self, kind: type[T], query: str, *arguments: object) -> list[T]:
        """`kind` is a Struct, NamedTuple or dataclass whose fields are the query's columns, in their order."""
        records = await self.fetch(query, *arguments)
        fields = kind.__match_args__  # type: ignore[attr-defined]
        if records and (columns := tuple(records[0].keys())) != fields:
            raise TypeError(f"{kind.__name__} has the fields {fields}, and its query the columns {columns}")
        return list(starmap(kind, records))

    async def row[T](self, kind: type[T], query: str, *arguments: object) -> T | None:
        return next(iter(await self.rows(kind, query, *arguments)), None)

    async def one[T](self, kind: type[T], query: str, *arguments: object) -> T:
        [only] = await self.rows(kind, query, *arguments)
        return only


class Pool(Database):
    _source: asyncpg.Pool[Record]

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Database]:
        async with self._source.acquire() as connection, connection.transaction():
            yield Database(connection)

    def close(self) -> None:
        self._source.terminate()


async def accepts_connections(url: str) -> bool:
    try:
        await (await asyncpg.connect(url, timeout=5)).close()
    except UNAVAILABLE:
        return False
    return True


async def _keep_state(_: object) -> None:
    """No connection is ever changed, so the round trip that would reset it is saved."""


async def open_pool(url: str, name: str, pooled: bool, size: int = 8) -> Pool:
    """Connects on first use, so that a service can start before its database does."""
    pool = await asyncpg.create_pool(
        url,
        min_size=0,
        max_size=size,
        reset=_keep_state,
        timeout=5,
        command_timeout=35,
        **connect_options(name, pooled),
    )
    return Pool(pool)
