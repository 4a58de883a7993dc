"""Where a step's for_each gets records that are not a plain list."""

from hairspring.definitions.workflows import FromQueue
from hairspring_services.workflow_runner.records.base import RecordSource


def source_of(spec: FromQueue) -> RecordSource:
    raise NotImplementedError
