"""Proves a process's connections to PostgreSQL by use, and drops them together when they are no use.

One connection of the watch's own is asked something every second. If it goes silent, the others have gone the same way.
If it answers, it also tells a statement that is slow from one whose own connection has gone silent.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple
from weakref import WeakSet

import asyncpg
import structlog

from hairspring_core.store.urls import Connection

_LOOK_SECONDS, _RETRY_SECONDS = 1.0, 0.2
_SILENT_SECONDS = 3.0
_TICK_SECONDS = 0.25
_MOST_PATIENCE = 24.0
# Behind a pooler the process ids are the pooler's own, and say nothing.
_LOOK = """select pg_backend_pid() = $1, current_setting('transaction_read_only')::boolean, array(
               select p from unnest($2::integer[]) p where not exists (
                   select from pg_stat_activity where pid = p and state <> 'idle'
                                                  and (state <> 'active' or wait_event_type is distinct from 'Client')))"""
_TAKE_SPACE = "create temporary table space on commit drop as select generate_series(1, 20000)"

READ_ONLY, DISK_FULL, SILENT = "PostgreSQL is read-only", "PostgreSQL's disk is full", "PostgreSQL does not answer"

_log = structlog.get_logger()


class Use(NamedTuple):
    """Of a connection, for a statement or a transaction."""

    pid: int
    since: float


class ConnectionWatch:
    def __init__(self, connect: Callable[..., Awaitable[Connection]]) -> None:
        self._connect = connect
        self.pools: list[asyncpg.Pool[asyncpg.Record]] = []
        self.busy: set[Use] = set()
        self.fault: str | None = None  # it names no address
        self.refuses = False  # connecting would only time out, so callers are spared the wait
        self._connections: WeakSet[Connection] = WeakSet()
        self._own: Connection | None = None
        self._is_full = False
        self._unheard: set[Use] = set()  # at the last look
        self._patience, self._cut_at = _SILENT_SECONDS, 0.0

    async def connect(self, *_: object, **__: object) -> Connection:
        self._connections.add(connection := await self._connect())
        return connection

    async def note(self, error: Exception) -> None:
        if isinstance(error, asyncpg.ReadOnlySQLTransactionError):
            self.fault = READ_ONLY
            await self._replace_all()
        elif isinstance(error, asyncpg.DiskFullError):
            self.fault, self._is_full = DISK_FULL, True

    async def look(self) -> float:
        """A pass of a loop."""
        try:
            if self._own is None or self._own.is_closed():
                self._own = await self._connect()
            self.refuses = False
            self.fault = await self._examine(self._own)
        except TimeoutError:
            self.fault, self.refuses = SILENT, self._own is None
            if self._own:
                _log.warning("connections_dropped", cause=SILENT)
                for connection in list(self._connections):
                    connection.terminate()
            self.close()
        except asyncpg.TargetServerAttributeNotMatched:
            self.fault, self.refuses = READ_ONLY, False
            await self._replace_all()
        except (OSError, asyncpg.InterfaceError, asyncpg.InternalClientError, asyncpg.PostgresError) as error:
            self.fault, self.refuses = f"PostgreSQL is unavailable ({type(error).__name__})", False
            await self._replace_all()
        except ValueError:
            self.fault = "the URL of PostgreSQL is malformed"
        return _RETRY_SECONDS if self.fault else _LOOK_SECONDS

    def close(self) -> None:
        if self._own:
            self._own.terminate()
        self._own = None

    async def _examine(self, own: Connection) -> str | None:
        now = time.monotonic()
        if now > self._cut_at + 2 * _MOST_PATIENCE:
            self._patience = _SILENT_SECONDS
        waiting = [use for use in self.busy if use.since < now - self._patience]
        pids = [use.pid for use in waiting]
        [(is_direct, is_read_only, idle)] = await _answer(own.fetch(_LOOK, own.get_server_pid(), pids))
        if is_read_only:
            await self._replace_all()
            return READ_ONLY
        # It takes two looks, since an answer may have been on its way at the first.
        before, self._unheard = self._unheard, {use for use in waiting if is_direct and use.pid in idle}
        if silent := {use.pid for use in before & self._unheard & self.busy}:
            _log.warning("connections_dropped", cause="PostgreSQL is not working on a statement that it was sent")
            for connection in list(self._connections):
                if not connection.is_closed() and connection.get_server_pid() in silent:
                    connection.terminate()
            # A large statement on a slow network looks the same, and must get through in the end.
            self._patience, self._cut_at = min(2 * self._patience, _MOST_PATIENCE), now
            await self._replace_all()
        elif self._is_full:
            self._is_full = not await _has_space(own)
        return DISK_FULL if self._is_full else None

    async def _replace_all(self) -> None:
        """Each goes once its statement has ended."""
        self.close()
        for pool in self.pools:
            await pool.expire_connections()


async def _answer[T](asking: Awaitable[T]) -> T:
    """Waits in ticks, so that time for which this process was itself held up does not count."""
    answer = asyncio.ensure_future(asking)
    answer.add_done_callback(lambda _: answer.cancelled() or answer.exception())
    for _ in range(round(_SILENT_SECONDS / _TICK_SECONDS)):
        if (await asyncio.wait([answer], timeout=_TICK_SECONDS))[0]:
            return answer.result()
    raise TimeoutError


async def _has_space(connection: Connection) -> bool:
    try:
        await _answer(connection.execute(_TAKE_SPACE))
    except asyncpg.DiskFullError:
        return False
    except asyncpg.InsufficientPrivilegeError:
        pass  # the next write that needs space will tell
    return True
