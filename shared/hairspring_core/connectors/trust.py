"""The certificate authorities that a call trusts."""

import os
import ssl
from functools import lru_cache

from hairspring_core.connectors.http import CallError


def trusting(ca_file: str | None) -> ssl.SSLContext:
    """The system's authorities and those of `ca_file`, which is read again when it changes."""
    try:
        status = os.stat(ca_file) if ca_file else None
        return _context(ca_file, status and (status.st_ino, status.st_mtime_ns))
    except ssl.SSLError:
        raise CallError(f"the ca_file {ca_file} holds no certificate in PEM form", False) from None
    except OSError as error:
        raise CallError(f"cannot read the ca_file {ca_file}: {error.strerror}", False) from None


@lru_cache(maxsize=256)
def _context(ca_file: str | None, version: tuple[int, int] | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if ca_file:
        context.load_verify_locations(ca_file)
    return context
