"""One SQL statement, for a step or a poll."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

import asyncpg

from hairspring_core.connectors.connections import Connections
from hairspring_core.connectors.http import CallError
from hairspring_core.connectors.postgres import Session
from hairspring_core.connectors.secrets import Scrubber, SecretUse
from hairspring_core.connectors.sql_params import convert
from hairspring_core.connectors.sql_values import as_data
from hairspring_core.definitions.steps.sql import Sql
from hairspring_core.templates import Scope, compile_value, zone_of
from hairspring_core.values import data, limits
from hairspring_core.values.times import format_duration

if TYPE_CHECKING:
    from asyncpg.prepared_stmt import PreparedStatement

type Row = dict[str, Any]
type Statement = "PreparedStatement[asyncpg.Record]"

# A frozen process holds the user's locks for no longer than this.
_BEGIN = "begin; set local idle_in_transaction_session_timeout = '30s'"
_BEGIN_READING = "begin read only; set local idle_in_transaction_session_timeout = '10min'"
_FIRST_FETCH = 8  # rows, before their width is known
_ROOM = limits.VALUE_BYTES - 64  # less what surrounds the rows in a step's output


class SqlCall:
    def __init__(self, spec: Sql) -> None:
        self._spec, self._params, self._secrets = spec, compile_value(spec.params), SecretUse(spec.params)
        self.masks = bool(self._secrets)

    def describe(self, scope: Scope) -> dict[str, Any]:
        """What `run` would send, fit to be stored. Raises CallError."""
        values, scrub = self._render(scope)
        return {"connection": self._spec.connection, "query": self._spec.query, "params": scrub.value(values)}

    async def run(self, scope: Scope, connections: Connections, timeout: float | None) -> dict[str, Any]:
        """Gives `rows`, and the `count` of rows returned or affected. Raises CallError."""
        values, scrub = self._render(scope)
        async with _within(timeout):
            database = await connections.postgres(self._spec.connection)
            async with database.session(scrub) as session:
                with _telling(scrub):
                    statement, arguments = await self._prepare(session, values, zone_of(scope))
                    if not (names := _columns(statement)):
                        # Outside a transaction block, which some statements refuse to run in.
                        await statement.fetchval(*arguments)
                        return {"rows": [], "count": _affected(statement.get_statusmsg())}
                    await session.execute(_BEGIN)
                    rows = await _read_bounded(await statement.cursor(*arguments), names, scrub)
                    await session.execute("commit")
                    return {"rows": rows, "count": len(rows)}

    async def stream(
        self, scope: Scope, connections: Connections, timeout: float | None, size: int = 1000
    ) -> AsyncGenerator[list[Row]]:
        """The rows of one read-only snapshot, `size` at a time, or fewer if they are wide. Raises CallError.

        `timeout` is for each fetch. A caller that may stop early closes this, as with `contextlib.aclosing`.
        """
        values, scrub = self._render(scope)
        async with AsyncExitStack() as stack:
            async with _within(timeout):
                database = await connections.postgres(self._spec.connection)
                session = await stack.enter_async_context(database.session(scrub))
                with _telling(scrub):
                    await session.execute(_BEGIN_READING)
                    statement, arguments = await self._prepare(session, values, zone_of(scope))
                    names, cursor = _columns(statement), await statement.cursor(*arguments)
            rows: list[Row] = []
            room, wanted, is_last = _ROOM, min(size, _FIRST_FETCH), False
            while not is_last:
                async with _within(timeout):
                    with _telling(scrub):
                        fetched = _rows(await cursor.fetch(wanted), names, scrub)
                        if is_last := len(fetched) < wanted:
                            await session.execute("rollback")
                        weight = len(data.encode(fetched))
                rows += fetched
                room, width = room - weight, weight // wanted + 1
                if rows and (is_last or len(rows) == size or room < width):
                    yield rows
                    rows, room = [], _ROOM
                wanted = max(1, min(size - len(rows), room // width))

    def _render(self, scope: Scope) -> tuple[list[Any], Scrubber]:
        with _telling(Scrubber(())):
            scope, scrub = self._secrets.open(scope)
        with _telling(scrub):
            return self._params(scope), scrub.without(self._spec.reveal or ())

    async def _prepare(self, session: Session, values: list[Any], zone: tzinfo) -> tuple[Statement, list[Any]]:
        statement = await session.prepare(self._spec.query)
        return statement, await convert(session, statement.get_parameters(), values, zone)


@asynccontextmanager
async def _within(timeout: float | None) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(timeout):
            yield
    except TimeoutError:
        raise CallError(f"timeout after {format_duration(timeout)}" if timeout else "timeout", True) from None


@contextmanager
def _telling(scrub: Scrubber) -> Iterator[None]:
    """A value that does not suit is no reason to try again."""
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise CallError(data.excerpt(scrub.text(str(error)), 500), False) from None


def _columns(statement: Statement) -> list[str]:
    names = [attribute.name for attribute in statement.get_attributes()]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two columns are named {repeated[0]!r}; rename one with AS")
    return names


def _rows(records: list[asyncpg.Record], names: list[str], scrub: Scrubber) -> list[Row]:
    rows: list[Row] = scrub.value([dict(zip(names, map(as_data, record), strict=True)) for record in records])
    return rows


def _affected(status: str | None) -> int:
    last = (status or "").rpartition(" ")[2]
    return int(last) if last.isdecimal() else 0


async def _read_bounded(cursor: asyncpg.cursor.Cursor[asyncpg.Record], names: list[str], scrub: Scrubber) -> list[Row]:
    """Each fetch asks for no more rows than would fit, if they are as wide as the widest so far."""
    rows: list[Row] = []
    room, widest, wanted = _ROOM, 1, 2
    while True:
        fetched = _rows(await cursor.fetch(wanted), names, scrub)
        sizes = [len(data.encode(row)) + 1 for row in fetched]
        room, widest = room - sum(sizes), max([widest, *sizes])
        if room < 0:
            raise ValueError(
                f"the rows are larger than the limit of {limits.in_words(limits.VALUE_BYTES)}; select fewer"
            )
        rows += fetched
        if len(fetched) < wanted:
            data.encode_bounded({"rows": rows}, "the rows")  # too deep a value must fail before the commit
            return rows
        wanted = min(wanted * 4, 1000, room // widest + 1)
