"""Tokens in PostgreSQL."""

from datetime import datetime
from typing import Any

from asyncpg import Record

from hairspring_core.messages.access import NewToken, TokenView
from hairspring_core.messages.api import Page
from hairspring_core.store.database import Database
from hairspring_services.gateway.views.paging import instant, paged

_NEXT_CHANGE = "with next as (update hairspring.token_changes set last = last + 1 returning last)"
_STATE = "case when revoked_at is not null then 'revoked' when expires_at <= now() then 'expired' else 'active' end"


def _view(row: Record) -> TokenView:
    fields: dict[str, Any] = {name: row[name] for name in TokenView.__struct_fields__}
    fields |= {name: instant(value) for name, value in fields.items() if type(value) is datetime}
    return TokenView(**fields)


async def create(
    database: Database, wanted: NewToken, digest: bytes, creator: str, expires_at: datetime | None
) -> TokenView | None:
    """None if an active token has the name. One that has ended gives way."""
    row = await database.fetchrow(
        f"""{_NEXT_CHANGE}
            insert into hairspring.tokens as t (name, digest, role, topics, workflows, owner, created_by, expires_at, change)
            select $1, $2, $3, $4, $5, $6, $7, $8, last from next
            on conflict (name) do update set
                (digest, role, topics, workflows, owner, created_by, expires_at, change, created_at, revoked_at)
                = ($2, $3, $4, $5, $6, $7, $8, excluded.change, now(), null)
                where t.revoked_at is not null or t.expires_at <= now()
            returning *, {_STATE} as state""",
        *(wanted.name, digest, wanted.role, wanted.topics, wanted.workflows, wanted.owner, creator, expires_at),
    )
    return _view(row) if row else None


async def revoke(database: Database, name: str) -> TokenView | None:
    row = await database.fetchrow(
        f"""{_NEXT_CHANGE}
            update hairspring.tokens set revoked_at = coalesce(revoked_at, now()), change = last from next
            where name = $1 returning *, {_STATE} as state""",
        name,
    )
    return _view(row) if row else None


async def one(database: Database, name: str) -> TokenView | None:
    row = await database.fetchrow(f"select *, {_STATE} as state from hairspring.tokens where name = $1", name)
    return _view(row) if row else None


async def page(database: Database, after: str, size: int) -> Page[TokenView]:
    query = f"select *, {_STATE} as state from hairspring.tokens where name > $1 order by name limit $2"
    return paged(await database.fetch(query, after, size + 1), size, "name", _view)
