"""Hairspring's public Python API."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hairspring.client import Client, HairspringError, RunFailed
    from hairspring.worker import Context, StepFailed, Task, TransientError, Worker

__version__ = "0.1.0"
__all__ = ["Client", "Context", "HairspringError", "RunFailed", "StepFailed", "Task", "TransientError", "Worker"]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that offline commands do not pay for an HTTP library.
    if name in __all__:
        from hairspring import client, worker

        return getattr(worker if name in worker.__all__ else client, name)
    raise AttributeError(f"module 'hairspring' has no attribute {name!r}")
