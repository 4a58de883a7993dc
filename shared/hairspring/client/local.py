"""How clients find a `hairspring up` on this machine: it leaves its address and token in a private file."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

DEFAULT_URL = "http://127.0.0.1:8470"


def _folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state", "hairspring")


def announce(port: int, token: str) -> Path:
    _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    file = _folder() / f"{port}.token"
    file.touch(mode=0o600)
    file.write_text(token)
    return file


def find_url() -> str:
    """That of the `up` that started last."""
    with suppress(ValueError, OSError):
        return f"http://127.0.0.1:{max(_folder().glob('*.token'), key=lambda file: file.stat().st_mtime).stem}"
    return DEFAULT_URL


def find_token(url: str) -> str | None:
    """A local token is never offered to another host."""
    with suppress(OSError, ValueError):
        if (parts := urlsplit(url)).hostname in ("127.0.0.1", "localhost"):
            return (_folder() / f"{parts.port}.token").read_text()
    return None
