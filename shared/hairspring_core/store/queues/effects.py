"""The items that a step adds or finishes."""

from hairspring_core.queues.items import CheckedItem
from hairspring_core.runs.outcomes import Effect
from hairspring_core.store.queues.items import ItemResult, StoredQueue


def enqueue_item(run_id: int, queue: StoredQueue, item: CheckedItem) -> Effect:
    return Effect("enqueue_items", queue.row(item, run_id=run_id), "queues")


def settle_item(run_id: int, result: ItemResult) -> Effect:
    return Effect("settle_items", result._replace(run_id=run_id), "queues" if result.verdict == "returned" else None)
