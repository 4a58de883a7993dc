"""OAuth2 tokens that replicas share. They come here encrypted."""

from typing import NamedTuple
from uuid import UUID

from hairspring_core.store.database import Database


class Turn(NamedTuple):
    is_mine: bool  # nobody else refreshes until it is ended, or has run out
    sealed: bytes | None


async def take_turn(database: Database, grant: UUID, holder: UUID, seconds: float) -> Turn:
    query = """with taken as (
                   insert into hairspring.oauth2_tokens as t (id, holder, held_until) values ($1, $2, now() + $3 * interval '1 second')
                   on conflict (id) do update set holder = $2, held_until = excluded.held_until where t.held_until < now() or t.holder = $2
                   returning sealed)
               select exists (select from taken) as is_mine, (select sealed from taken) as sealed"""
    return await database.one(Turn, query, grant, holder, seconds)


async def end_turn(database: Database, grant: UUID, holder: UUID, sealed: bytes | None) -> None:
    """New tokens are stored even if the turn has run out, since the old ones may have been spent for them."""
    query = """update hairspring.oauth2_tokens
               set sealed = coalesce($3, sealed), held_until = case when holder = $2 then now() else held_until end where id = $1"""
    await database.execute(query, grant, holder, sealed)


async def delete_unused(database: Database, most: int) -> int:
    """Those of a secret that has been replaced are never asked for again."""
    query = """delete from hairspring.oauth2_tokens
               where id in (select id from hairspring.oauth2_tokens where held_until < now() - interval '2 years' limit $1)"""
    return await database.execute(query, most)
