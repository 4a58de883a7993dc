"""Serving tasks from Python."""

from hairspring.worker.task import Task, TransientError
from hairspring.worker.worker import Worker

__all__ = ["Task", "TransientError", "Worker"]
