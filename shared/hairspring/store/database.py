"""Connections to PostgreSQL."""

import ssl
from typing import TYPE_CHECKING, Any, TypeAlias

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


async def _keep_state(_: Connection) -> None:
    """No connection is ever changed, so the round trip that would reset it is saved."""


async def open_pool(url: str, name: str, pooled: bool, size: int = 8) -> Pool:
    """Connects on first use, so that a service can start before its database does."""
    return await asyncpg.create_pool(
        url,
        min_size=0,
        max_size=size,
        reset=_keep_state,
        timeout=5,
        command_timeout=35,
        **connect_options(name, pooled),
    )
