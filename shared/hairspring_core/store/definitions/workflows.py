"""What a runner reads of triggers and their workflows. Specs come as text, so that each is decoded on its own."""

from collections.abc import Sequence
from typing import NamedTuple

from hairspring_core.store.database import Database


class RunnableVersion(NamedTuple):
    id: int
    name: str
    spec: str
    context: str
    workflow_version_id: int


class WorkflowVersion(NamedTuple):
    id: int
    spec: str


class CurrentWorkflow(NamedTuple):
    trigger_id: int
    name: str
    spec: str | None


class ActivityLink(NamedTuple):
    upstream_id: int
    trigger_id: int
    trigger_name: str
    activity: str


async def runnable_versions(database: Database, ids: Sequence[int]) -> list[RunnableVersion]:
    return await database.rows(
        RunnableVersion,
        """select v.id, t.name, v.spec, v.context, v.workflow_version_id
           from hairspring.trigger_versions v join hairspring.triggers t on t.id = v.trigger_id
           where v.id = any($1)""",
        ids,
    )


async def workflow_versions(database: Database, ids: Sequence[int]) -> list[WorkflowVersion]:
    query = "select id, spec from hairspring.workflow_versions where id = any($1)"
    return await database.rows(WorkflowVersion, query, ids)


async def current_workflow(database: Database, trigger: str, *, with_spec: bool) -> CurrentWorkflow | None:
    """A run's version may know the trigger by a name that it no longer has."""
    return await database.row(
        CurrentWorkflow,
        """select t.id as trigger_id, t.name, (select w.spec from hairspring.trigger_versions v
                                       join hairspring.workflow_versions w on w.id = v.workflow_version_id
                                       where $2 and v.trigger_id = t.id and v.until_revision is null) as spec
           from hairspring.triggers t where t.deleted_at is null and (t.name = $1 or t.former_names <> '{}' and t.former_names @> array[$1])
           order by t.name = $1 desc, t.id desc limit 1""",
        trigger,
        with_spec,
    )


async def activity_links(database: Database) -> list[ActivityLink]:
    """Those of disabled triggers too: the evaluator knows to the moment when each was enabled."""
    return await database.rows(
        ActivityLink,
        """select upstream_id, trigger_id, (select name from hairspring.triggers where id = trigger_id) as trigger_name, activity
           from hairspring.trigger_links where activity is not null""",
    )
