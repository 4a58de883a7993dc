"""A user's PostgreSQL database: a bounded pool of sessions, and errors that give away no credential."""

import asyncio
import socket
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import parse_qs, unquote

import asyncpg
from asyncpg.pool import PoolConnectionProxy

from hairspring_core.connectors.hosts import hosts_in_dsn, is_forbidden
from hairspring_core.connectors.http import FORBIDDEN_HOST, CallError
from hairspring_core.connectors.secrets import MissingSecret, Scrubber, read_secret
from hairspring_core.connectors.sql_values import install_codecs
from hairspring_core.store import urls
from hairspring_core.values import data

type Pool = asyncpg.Pool[asyncpg.Record]
type Session = PoolConnectionProxy[asyncpg.Record]

SESSIONS = 10
_CONNECT_TIMEOUT = 10.0
_PARTING_TIMEOUT = 5.0
_IDLE_LIFE = 60.0
# SQLSTATEs: connection, serialization and deadlock, resources, shutdown and cancellation, lock and idle timeouts.
_TRANSIENT = ("08", "40", "53", "57", "55P03", "25P03")
_BROKEN = (OSError, asyncpg.InterfaceError, asyncpg.InternalClientError, asyncpg.TargetServerAttributeNotMatched)


class PostgresConnection:
    def __init__(self, secret_name: str) -> None:
        self._secret_name = secret_name
        self._pools: dict[str, Pool] = {}  # by DSN; only the latest is handed out
        self._dsn = ""
        self._slots = asyncio.Semaphore(SESSIONS)  # held across a change of DSN, which a pool's own bound is not
        self._chores: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def session(self, scrub: Scrubber) -> AsyncIterator[Session]:
        """Turns what goes wrong with the database, here or in the block, into a CallError."""
        await self._slots.acquire()
        try:
            dsn, pool, session = await self._acquire()
        except BaseException:
            self._slots.release()
            raise
        is_sound = False
        try:
            yield session
            is_sound = True
        except TimeoutError, asyncio.CancelledError:
            await pool.expire_connections()  # if this one has gone silent, so have the others
            raise
        except asyncpg.PostgresError as error:
            failure = _statement_error(error, scrub.plus(*_credentials_in(dsn)))
            if isinstance(error, asyncpg.PostgresConnectionError) or _met_standby(error, session):
                failure.transient = True
                await pool.expire_connections()
            raise failure from None
        except asyncpg.UnsupportedClientFeatureError as error:
            raise CallError(f"{error.args[0]}; cast it to text", False) from None
        except _BROKEN as error:
            await pool.expire_connections()
            raise CallError(f"the connection broke: {type(error).__name__}", True) from None
        finally:
            # Apart from the caller, whose timeout must hold even if the server never answers again.
            self._later(self._give_back(pool, session, is_sound))

    async def retire(self) -> None:
        """Closes once the statements under way, and those that wait for a session, have ended."""
        for _ in range(SESSIONS):
            await self._slots.acquire()
        await self.close()
        for _ in range(SESSIONS):
            self._slots.release()

    async def close(self) -> None:
        if self._chores:
            await asyncio.wait(self._chores, timeout=1)
        pools, self._pools, self._dsn = self._pools, {}, ""
        for pool in pools.values():
            pool.terminate()

    async def _acquire(self) -> tuple[str, Pool, Session]:
        """An error from connecting may quote any part of the DSN, so only its kind is told."""
        try:
            dsn = read_secret(self._secret_name)
            pool = await self._pool(dsn)
            return dsn, pool, await pool.acquire()
        except MissingSecret as error:
            raise CallError(str(error), False) from None
        except ValueError, IndexError:
            example = "postgresql://user:password@host/database"
            raise CallError(f"the secret {self._secret_name} must hold a URL like {example}", False) from None
        except asyncpg.InvalidAuthorizationSpecificationError:
            raise CallError("the database refused the user or password", False) from None
        except asyncpg.InvalidCatalogNameError:
            raise CallError("the server has no database of that name", False) from None
        except asyncpg.PostgresError as error:
            raise CallError(f"no connection: {type(error).__name__}", _is_transient(error)) from None
        except _BROKEN as error:
            cause = "the host name does not resolve" if isinstance(error, socket.gaierror) else type(error).__name__
            raise CallError(f"no connection: {cause}", True) from None

    async def _pool(self, dsn: str) -> Pool:
        if dsn not in self._pools:
            # With no session to open, this does not yield to another caller.
            self._pools[dsn] = await asyncpg.create_pool(
                dsn,
                min_size=0,
                max_size=SESSIONS,
                max_inactive_connection_lifetime=_IDLE_LIFE,
                connect=_connect,
                init=install_codecs,
                timeout=_CONNECT_TIMEOUT,
                statement_cache_size=0,
                server_settings={"application_name": "hairspring"},
            )
        if dsn != self._dsn and self._dsn:
            await self._pools[self._dsn].expire_connections()
        self._dsn = dsn
        for old in [old for old, pool in self._pools.items() if old != dsn and not pool.get_size()]:
            del self._pools[old]
        return self._pools[dsn]

    def _later(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)

    async def _give_back(self, pool: Pool, session: Session, is_sound: bool) -> None:
        """Closing a session cancels its statement and rolls back its transaction. On any error asyncpg drops it."""
        try:
            with suppress(asyncpg.PostgresError, *_BROKEN):
                async with asyncio.timeout(_PARTING_TIMEOUT):
                    if is_sound and not session.is_in_transaction():
                        await pool.release(session, timeout=_PARTING_TIMEOUT)
                    else:
                        await session.close()
        finally:
            self._slots.release()


async def _connect(*arguments: Any, **options: Any) -> asyncpg.Connection[asyncpg.Record]:
    [dsn] = arguments
    for host in hosts_in_dsn(dsn):
        with suppress(socket.gaierror):  # another host in the list may do
            for *_, address in await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM):
                if is_forbidden(str(address[0])):
                    raise CallError(FORBIDDEN_HOST, False)
    return await urls.connect(dsn, **options)


def _credentials_in(dsn: str) -> list[str]:
    address, _, query = dsn.partition("://")[2].partition("?")
    password = address.rpartition("@")[0].partition(":")[2]
    return [dsn, unquote(password), *parse_qs(query).get("password", ())]


def _is_transient(error: asyncpg.PostgresError) -> bool:
    return (error.sqlstate or "").startswith(_TRANSIENT)


def _met_standby(error: asyncpg.PostgresError, session: Session) -> bool:
    """As during a switchover, after which a new session reaches the primary."""
    return isinstance(error, asyncpg.ReadOnlySQLTransactionError) and any(
        getattr(session.get_settings(), name, None) == "on"
        for name in ("in_hot_standby", "default_transaction_read_only")
    )


def _statement_error(error: asyncpg.PostgresError, scrub: Scrubber) -> CallError:
    """The detail is left out: it quotes rows cut short, and so could hold a secret in a form that no scrubber knows."""
    message = data.excerpt(scrub.text(str(error.args[0])), 500)
    return CallError(f"SQL {error.sqlstate}: {message}", _is_transient(error))
