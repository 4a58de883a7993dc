"""Hairspring's public Python API."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hairspring.client import Client, HairspringError

__all__ = ["Client", "HairspringError"]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that offline commands do not pay for an HTTP library.
    if name in __all__:
        from hairspring import client

        return getattr(client, name)
    raise AttributeError(f"module 'hairspring' has no attribute {name!r}")
