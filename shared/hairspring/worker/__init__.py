"""Serving tasks and workflows from Python."""

from hairspring.worker.functions.context import Context
from hairspring.worker.functions.steps import StepFailed
from hairspring.worker.task import Task, TransientError
from hairspring.worker.worker import Worker

__all__ = ["Context", "StepFailed", "Task", "TransientError", "Worker"]
