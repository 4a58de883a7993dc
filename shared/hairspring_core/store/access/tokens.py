"""Tokens. Each change takes the next number, so that a replica can read only what is new to it."""

from datetime import datetime
from typing import NamedTuple

from hairspring_core.messages.access import NewToken, Role, TokenState
from hairspring_core.store.database import Database

_NEXT_CHANGE = "with next as (update hairspring.token_changes set last = last + 1 returning last)"
_STATE = "case when revoked_at is not null then 'revoked' when expires_at <= now() then 'expired' else 'active' end"
_COLUMNS = (
    f"name, role, {_STATE} as state, topics, workflows, pools, owner, created_by, created_at, expires_at, revoked_at"
)


class Token(NamedTuple):
    name: str
    role: Role
    state: TokenState
    topics: list[str] | None
    workflows: list[str] | None
    pools: list[str] | None
    owner: str | None
    created_by: str
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class TokenChange(NamedTuple):
    change: int
    name: str
    role: Role
    digest: bytes
    topics: list[str] | None
    workflows: list[str] | None
    pools: list[str] | None
    owner: str | None
    is_revoked: bool
    seconds_left: float | None


async def create(
    database: Database, wanted: NewToken, *, digest: bytes, creator: str, expires_at: datetime | None
) -> Token | None:
    """None if an active token has the name. One that has ended is replaced."""
    return await database.row(
        Token,
        f"""{_NEXT_CHANGE}
            insert into hairspring.tokens as t (name, digest, role, topics, workflows, owner, created_by, expires_at, pools, change)
            select $1, $2, $3, $4, $5, $6, $7, $8, $9, last from next
            on conflict (name) do update set
                (digest, role, topics, workflows, owner, created_by, expires_at, pools, change, created_at, revoked_at)
                = ($2, $3, $4, $5, $6, $7, $8, $9, excluded.change, now(), null)
                where t.revoked_at is not null or t.expires_at <= now()
            returning {_COLUMNS}""",
        *(
            wanted.name,
            digest,
            wanted.role,
            wanted.topics,
            wanted.workflows,
            wanted.owner,
            creator,
            expires_at,
            wanted.pools,
        ),
    )


async def revoke(database: Database, name: str) -> Token | None:
    return await database.row(
        Token,
        f"""{_NEXT_CHANGE}
            update hairspring.tokens set revoked_at = coalesce(revoked_at, now()), change = last from next
            where name = $1 returning {_COLUMNS}""",
        name,
    )


async def find(database: Database, name: str) -> Token | None:
    return await database.row(Token, f"select {_COLUMNS} from hairspring.tokens where name = $1", name)


async def page(database: Database, after: str, most: int) -> list[Token]:
    query = f"select {_COLUMNS} from hairspring.tokens where name > $1 order by name limit $2"
    return await database.rows(Token, query, after, most)


async def changes_since(database: Database, change: int) -> list[TokenChange]:
    return await database.rows(
        TokenChange,
        """select change, name, role, digest, topics, workflows, pools, owner, revoked_at is not null as is_revoked,
                  extract(epoch from expires_at - now())::float8 as seconds_left
           from hairspring.tokens where change > $1 order by change""",
        change,
    )
