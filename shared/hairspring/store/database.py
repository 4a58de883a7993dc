"""Connections to PostgreSQL."""

from typing import TYPE_CHECKING, TypeAlias

import asyncpg

if TYPE_CHECKING:
    from asyncpg.pool import PoolConnectionProxy

Pool: TypeAlias = "asyncpg.Pool[asyncpg.Record]"
Connection: TypeAlias = "asyncpg.Connection[asyncpg.Record] | PoolConnectionProxy[asyncpg.Record]"
Database: TypeAlias = "Pool | Connection"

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

_SETTINGS = {
    # A frozen process holds no lock for long.
    "idle_in_transaction_session_timeout": "8s",
    "statement_timeout": "30s",
    "lock_timeout": "10s",
    "jit": "off",
    "plan_cache_mode": "force_custom_plan",
}


async def _keep_state(_: Connection) -> None:
    """No connection is ever changed, so the round trip that would reset it is saved."""


async def open_pool(url: str, name: str, size: int = 8) -> Pool:
    """Connects on first use, so that a service can start before its database does."""
    return await asyncpg.create_pool(
        url,
        min_size=0,
        max_size=size,
        reset=_keep_state,
        timeout=5,
        command_timeout=35,
        server_settings={"application_name": f"hairspring {name}", **_SETTINGS},
    )
