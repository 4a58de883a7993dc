"""Connections to PostgreSQL. Every query goes through a Database, and only the store writes queries."""

import ssl
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from functools import partial
from itertools import starmap
from typing import Any

import asyncpg
from asyncpg import Record
from asyncpg.pool import PoolConnectionProxy

from hairspring_core.store import urls
from hairspring_core.store.connection_watch import READ_ONLY, SILENT, ConnectionWatch, Use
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
    "default_transaction_isolation": "read committed",  # each statement must see what was committed before it
    "jit": "off",
    "plan_cache_mode": "force_custom_plan",
}


def connect_options(name: str, pooled: bool) -> dict[str, Any]:
    """Behind a pooler no statement outlives its transaction, and the settings come by way of `pooler.py`."""
    settings = {"application_name": f"hairspring {name}"}
    if pooled:
        return {"server_settings": settings, "statement_cache_size": 0}
    return {"server_settings": settings | SETTINGS, "target_session_attrs": "read-write"}


def explain(error: Exception) -> str:
    """Why a connection failed, and what to check, with nothing of the URL's password."""
    said = str(error) or type(error).__name__
    if isinstance(error, asyncpg.TargetServerAttributeNotMatched):
        return f"{READ_ONLY}; HAIRSPRING_DATABASE_URL must lead to the primary"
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

    def _ask(self, method: str, query: str, arguments: tuple[object, ...]) -> Awaitable[Any]:
        answer: Awaitable[Any] = getattr(self._source, method)(qualify(query), *arguments)
        return answer

    def fetch(self, query: str, *arguments: object) -> Awaitable[list[Record]]:
        return self._ask("fetch", query, arguments)

    def fetchrow(self, query: str, *arguments: object) -> Awaitable[Record | None]:
        return self._ask("fetchrow", query, arguments)

    def fetchval(self, query: str, *arguments: object) -> Awaitable[Any]:
        return self._ask("fetchval", query, arguments)

    async def execute(self, query: str, *arguments: object) -> int:
        """Returns how many rows it changed."""
        count = (await self._ask("execute", query, arguments)).rpartition(" ")[2]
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

    def __init__(self, source: asyncpg.Pool[Record], watch: ConnectionWatch) -> None:
        super().__init__(source)
        self.watch = watch
        watch.pools.append(source)

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[PoolConnectionProxy[Record]]:
        if self.watch.refuses:
            raise ConnectionError(SILENT)
        async with self._source.acquire() as connection:
            self.watch.busy.add(use := Use(connection.get_server_pid(), time.monotonic()))
            try:
                yield connection
            except asyncpg.PostgresError as error:
                await self.watch.note(error)
                raise
            finally:
                self.watch.busy.discard(use)

    async def _ask(self, method: str, query: str, arguments: tuple[object, ...]) -> Any:
        async with self._connection() as connection:
            return await getattr(connection, method)(qualify(query), *arguments)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Database]:
        async with self._connection() as connection, connection.transaction():
            yield Database(connection)

    def close(self) -> None:
        self._source.terminate()


async def accepts_connections(url: str) -> bool:
    try:
        await (await urls.connect(url, timeout=5)).close()
    except UNAVAILABLE:
        return False
    return True


async def _keep_state(_: object) -> None:
    """No connection is ever changed, so the round trip that would reset it is saved."""


def watch_over(url: str, name: str, pooled: bool) -> ConnectionWatch:
    """For all the pools of a process, which must keep calling its `look`."""
    return ConnectionWatch(partial(urls.connect, url, timeout=3, command_timeout=35, **connect_options(name, pooled)))


async def open_pool(watch: ConnectionWatch, size: int = 8, at_once: bool = False) -> Pool:
    """Connects on first use, so that a service can start before its database does."""
    return Pool(
        await asyncpg.create_pool(connect=watch.connect, min_size=size * at_once, max_size=size, reset=_keep_state),
        watch,
    )
