"""PostgreSQL URLs as libpq reads them, which is how providers hand them out. asyncpg lacks some of their parameters."""

import os
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import asyncpg

type Connection = asyncpg.Connection[asyncpg.Record]

# These tune a client library or its sockets. asyncpg would send them to the server, which would refuse them.
_FOR_OTHER_CLIENTS = (
    *("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout"),
    *("sslcompression", "sslsni", "fallback_application_name", "pgbouncer", "supa"),
)


async def connect(url: str, **options: Any) -> Connection:
    """Takes asyncpg's options. The URL's `connect_timeout` replaces `timeout`."""
    address, _, query = url.partition("?")
    given = {name: value for name, _, value in (pair.partition("=") for pair in query.split("&")) if value}
    for name in _FOR_OTHER_CLIENTS:
        given.pop(name, None)
    if given.get("gssencmode") in ("disable", "prefer"):
        del given["gssencmode"]
    if seconds := given.pop("connect_timeout", None):
        if not seconds.isdecimal():
            raise asyncpg.ClientConfigurationError("connect_timeout takes a whole number of seconds")
        options["timeout"] = int(seconds) or options.get("timeout", 60)
    _choose_authorities(given)
    query = "&".join(f"{name}={value}" for name, value in given.items())
    connection: Connection = await asyncpg.connect(f"{address}?{query}", **options)
    return connection


def _choose_authorities(given: dict[str, str]) -> None:
    mode = given.get("sslmode") or os.environ.get("PGSSLMODE")
    root = unquote(given.get("sslrootcert", "")) or os.environ.get("PGSSLROOTCERT")
    # asyncpg has no channel binding. Checking the certificate keeps out the same party in the middle.
    is_bound = given.pop("channel_binding", None) == "require"
    if root == "system" or (is_bound and mode != "verify-ca"):
        mode = given["sslmode"] = "verify-full"
    has_own = root or Path(os.path.expanduser("~/.postgresql/root.crt")).exists()
    if root == "system" or (mode == "verify-full" and not has_own):
        if not (system := ssl.get_default_verify_paths().cafile):
            raise asyncpg.ClientConfigurationError("this system has no file of authorities; give sslrootcert")
        given["sslrootcert"] = quote(system)
