"""Which definitions an event met."""

from msgspec import Struct

from hairspring_core.store.database import Database


class ListeningVersions(Struct, gc=False):
    """Ids of triggers' versions."""

    past: list[int]
    later: list[int]
    ended: list[int]
    changed: list[int]  # those of the ended that differ from what is in force now


# Of those that listen for events: the ones in force at $1 or now, and the ones in between that may have replayed it.
_IDS = """
    select coalesce(array_agg(v.id) filter (where v.from_revision <= $1), '{}') as past,
           coalesce(array_agg(v.id) filter (where v.from_revision > $1), '{}') as later,
           coalesce(array_agg(v.id) filter (where v.until_revision is not null), '{}') as ended,
           coalesce(array_agg(v.id) filter (where v.until_revision is not null and not exists (
               -- Every change of state begins a version, a pause too, so one that has ended can still be what is in force.
               select from hairspring.trigger_versions c
               where c.trigger_id = v.trigger_id and c.until_revision is null
                 and (c.spec, c.context, c.enabled, c.disable_at) is not distinct from (v.spec, v.context, v.enabled, v.disable_at)
                 and (c.workflow_version_id = v.workflow_version_id or (
                     select count(distinct spec) = 1 from hairspring.workflow_versions
                     where id in (c.workflow_version_id, v.workflow_version_id)))
                 and (c.calendar_version_id is not distinct from v.calendar_version_id or (
                     select count(distinct spec) = 1 from hairspring.calendar_versions
                     where id in (c.calendar_version_id, v.calendar_version_id))))), '{}') as changed
    from hairspring.trigger_versions v
    where (v.until_revision is null or v.until_revision > $1 and (v.from_revision <= $1 or v.spec like '%"since"%'))
      and (v.spec like any(array['%"topic"%', '%"poll"%']) or v.workflow_version_id in (
               select id from hairspring.workflow_versions where spec like '%"wait_for"%'))
      and ($2::text is null or v.trigger_id in (select id from hairspring.triggers where name = $2))"""


async def listening_versions(database: Database, revision: int, trigger: str | None) -> ListeningVersions:
    return await database.one(ListeningVersions, _IDS, revision, trigger)


async def webhooks_at(database: Database, revision: int) -> list[str]:
    query = "select webhooks from hairspring.revisions where webhooks is not null and id <= $1 order by id desc limit 1"
    return await database.fetchval(query, revision) or []


async def revision_of(database: Database, stream: str, sequence: int, time: int) -> int:
    """The last revision whose mark a message is after; or -1 if its stream was not being read then."""
    row = await database.fetchrow(
        """select id, stream_marks ? $1 as reads from hairspring.revisions
           where $2 > case when $1 = '' then mark_sequence else coalesce((stream_marks -> $1 -> 0)::bigint, 0) end
              or $3 > case when $1 = '' then mark_time else coalesce((stream_marks -> $1 -> 1)::bigint, 0) end
           order by id desc limit 1""",
        *(stream, sequence, time),
    )
    return row["id"] if row and (not stream or row["reads"]) else -1
