"""A trigger's row: what SQL needs to know of its definition."""

from hairspring_core.definitions.document import Definitions
from hairspring_core.definitions.limits import Concurrency, RateLimit
from hairspring_core.definitions.queues import priority_rank
from hairspring_core.definitions.settings import Defaults
from hairspring_core.definitions.steps.task import DEFAULT_POOL
from hairspring_core.definitions.triggers import Trigger, is_instant
from hairspring_core.definitions.workflows import Workflow
from hairspring_core.store.admission.policy import Policy
from hairspring_core.store.definitions.applying import NewTrigger
from hairspring_core.timing.timing import cadence_of, instant_of
from hairspring_core.values import data
from hairspring_core.values.times import parse_duration


def policy_of(trigger: Trigger, defaults: Defaults) -> Policy:
    rate, caps = trigger.rate_limit or RateLimit(), trigger.concurrency or Concurrency()
    calendar = None if trigger.schedule else trigger.calendar  # a schedule minds its calendar before there is a run
    max_queue_time = parse_duration(trigger.max_queue_time or defaults.max_queue_time)
    return Policy(
        limited=bool(rate.as_list() or caps.total or calendar or trigger.cancel_on or trigger.pause_after_failures),
        rates=rate.as_list(),
        key_rates=rate.per_key.as_list() if rate.per_key else None,
        rate_overflow=rate.overflow,
        total=caps.total,
        per_key=caps.per_key,
        overflow=caps.overflow,
        shared_as=caps.group,
        priority=priority_rank(trigger.priority),
        patience=parse_duration(trigger.delay or "0s") + max_queue_time,
        urgent_at=instant_of(trigger.urgent_at, trigger, defaults),
        buffer=parse_duration(trigger.maintenance_buffer or defaults.maintenance_buffer),
        calendar=calendar,
        guarded=trigger.cancel_on is not None,
        failure_limit=trigger.pause_after_failures,
        max_queue_time=max_queue_time,
    )


def _pools_named(workflow: Workflow) -> set[str | None]:
    """None stands for the task steps that leave the pool to the trigger."""
    pools = {served.pool for _, step in workflow.placed_steps if (served := step.task or step.code)}
    return {pool for pool in pools if pool is None or "{{" not in pool}


def _search_text(name: str, trigger: Trigger, step_pools: set[str | None]) -> str:
    target = trigger.target.pool if trigger.target else None
    pools = sorted({pool or target or DEFAULT_POOL for pool in step_pools} | ({target} if target else set()))
    queue = trigger.queue.name if trigger.queue else ""
    words = (name, trigger.workflow, *pools, queue, trigger.description, data.as_text(trigger.labels or ""))
    return " ".join(filter(None, words)).casefold().replace("\0", " ")


def rows_of(names: list[str], definitions: Definitions) -> list[NewTrigger]:
    triggers, defaults = definitions.triggers, definitions.settings.defaults
    pools = {name: _pools_named(definitions.workflows[name]) for name in {triggers[name].workflow for name in names}}
    return [row_of(name, triggers[name], defaults, pools[triggers[name].workflow]) for name in names]


def row_of(name: str, trigger: Trigger, defaults: Defaults, step_pools: set[str | None]) -> NewTrigger:
    return NewTrigger(
        name,
        trigger.workflow,
        trigger.source,
        _search_text(name, trigger, step_pools),
        trigger.calendar,
        data.encode(defaults).decode(),
        cadence_of(trigger),
        policy_of(trigger, defaults),
        instant_of(trigger.disable_at, trigger, defaults),
    )


def replay_start(trigger: Trigger, defaults: Defaults, now: float) -> float | None:
    if not (trigger.event and (since := trigger.event.since)):
        return None
    return instant_of(since, trigger, defaults) if is_instant(since) else now - parse_duration(since)
