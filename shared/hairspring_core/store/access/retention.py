"""Deletes old audit entries, tokens and sessions. Each function returns how many rows it took, up to `most`."""

from hairspring_core.store.database import Database


async def delete_audit_entries(database: Database, most: int) -> int:
    return await database.execute(
        """delete from hairspring.audit where id = any(array(
               select id from hairspring.audit where at < now() - (select audit_retention from hairspring.installation)
               order by at limit $1 for update skip locked))""",
        most,
    )


async def delete_tokens(database: Database, most: int) -> int:
    return await database.execute(
        """delete from hairspring.tokens where name = any(array(
               select name from hairspring.tokens where least(revoked_at, expires_at) < now() - interval '30 days'
               limit $1 for update skip locked))""",
        most,
    )


async def delete_sessions(database: Database, most: int) -> int:
    return await database.execute(
        """delete from hairspring.sessions where digest = any(array(
               select digest from hairspring.sessions where expires_at < now() limit $1 for update skip locked))""",
        most,
    )
