"""The settings that every connection needs, and how they reach one behind a pooler such as PgBouncer.

A pooler refuses or drops startup parameters, and hands each transaction to any of its server connections. So there the
settings are made the role's defaults in this database, which every server connection starts with.
"""

from hairspring_core.store.database import SETTINGS, Database

_ASSIGNMENTS = [f"set {name} = '{value}';" for name, value in SETTINGS.items()]
# A migration sets them for itself, so its server connection is never a stale one, and need not be ended.
BEGIN_MIGRATING = f"{''.join(_ASSIGNMENTS)} set local statement_timeout = 0; set local lock_timeout = 0;"
LOCK_MIGRATIONS = "select pg_advisory_xact_lock(hashtext('hairspring'), hashtext('migrations'));"
# Those that were opened before the defaults changed. Their pooler opens new ones.
_END_STALE = """select pg_terminate_backend(pid) from pg_stat_activity
                where usename = session_user and datname = current_database() and application_name like 'hairspring %'
                  and (application_name <> 'hairspring migrate' or state = 'idle')"""
_STORED = """select quote_ident(session_user), quote_ident(current_database()),
                    (select setconfig from pg_db_role_setting
                     where setrole = (select oid from pg_roles where rolname = session_user)
                       and setdatabase = (select oid from pg_database where datname = current_database()))"""


async def settings_fault(database: Database) -> str | None:
    """Without its timeouts, one frozen process could stop all the others."""
    query = "select bool_and(current_setting(name) = value) from unnest($1::text[], $2::text[]) s (name, value)"
    if await database.fetchval(query, list(SETTINGS), list(SETTINGS.values())):
        return None
    return "the connection lacks its timeouts; behind a pooler, set HAIRSPRING_DATABASE_POOLED=true and run `hairspring migrate`"


async def make_defaults(connection: Database) -> bool:
    """Returns whether they changed. If so, call `end_stale` once that is committed."""
    [(role, database, stored)] = await connection.fetch(_STORED)
    if {f"{name}={value}" for name, value in SETTINGS.items()} <= set(stored or ()):
        return False
    await connection.execute("".join(f"alter role {role} in database {database} {each}" for each in _ASSIGNMENTS))
    return True


async def end_stale(connection: Database) -> None:
    await connection.execute(
        BEGIN_MIGRATING + LOCK_MIGRATIONS + _END_STALE
    )  # one message, so that one server connection gets both
