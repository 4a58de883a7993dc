"""The Python client of the HTTP API."""

from hairspring.client.client import Client
from hairspring.client.transport import HairspringError, RunFailed

__all__ = ["Client", "HairspringError", "RunFailed"]
