"""Where a step's for_each gets records that are not a plain list."""

from hairspring.definitions.workflows import FromQueue
from hairspring_services.workflow_runner.records.base import RecordSource
from hairspring_services.workflow_runner.records.queue import QueueRecords


def source_of(spec: FromQueue) -> RecordSource:
    return QueueRecords(spec.queue)
