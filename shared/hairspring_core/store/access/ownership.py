"""Which triggers and runs are a scheduler's: those of its owner, with one of its workflows."""

from hairspring_core.store.database import Database

_OWN = """hairspring.triggers t join hairspring.definitions d on d.section = 'triggers' and d.name = t.name
          where t.deleted_at is null and d.owner = $1 and t.workflow = any($2)"""


async def own_triggers(
    database: Database, owner: str | None, workflows: list[str] | None, names: list[str]
) -> set[str]:
    query = f"select array(select t.name from {_OWN} and t.name = any($3))"
    return set(await database.fetchval(query, owner, workflows, names))


async def own_runs(database: Database, owner: str | None, workflows: list[str] | None, ids: list[int]) -> set[int]:
    """Goes by the trigger's id, since a deleted trigger of someone else's may have had the same name."""
    query = f"""select array(
                select r.id from (
                    select id, trigger_id from hairspring.live_runs where id = any($3)
                    union all
                    select id, trigger_id from hairspring.finished_runs
                    where id = any($3) and stage = any(enum_range('succeeded'::hairspring.stage, null))) r
                where exists (select from {_OWN} and t.id = r.trigger_id))"""
    return set(await database.fetchval(query, owner, workflows, ids))
