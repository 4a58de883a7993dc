"""How clients find a `hairspring up` on this machine: it leaves its address and token in a private file."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

DEFAULT_URL = "http://127.0.0.1:8470"


def _folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state", "hairspring")


@contextmanager
def announced(port: int, token: str) -> Iterator[None]:
    _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    files = {_folder() / f"{port}.home": f"{os.getpid()} {Path.cwd()}", _folder() / f"{port}.token": token}
    try:
        for file, content in files.items():
            file.touch(mode=0o600)
            file.write_text(content)
        yield
    finally:
        for file in files:
            file.unlink(missing_ok=True)


def _running() -> dict[str, Path]:
    """The folder in which each was started, by its URL."""
    homes = {}
    for file in sorted(_folder().glob("*.home")):
        with suppress(ValueError, OSError):
            process, _, home = file.read_text().partition(" ")
            os.kill(int(process), 0)  # one that was killed leaves its files
            homes[f"http://127.0.0.1:{file.stem}"] = Path(home)
    return homes


def find_url() -> str:
    """Of several, the one that was started nearest above the working folder. Raises LookupError if that is in doubt."""
    if len(homes := _running()) <= 1:
        return next(iter(homes), DEFAULT_URL)
    for folder in (Path.cwd(), *Path.cwd().parents):
        if here := [url for url, home in homes.items() if home == folder]:
            break
    if len(here) != 1:
        listed = "; ".join(f"{url}, started in {home}" for url, home in homes.items())
        raise LookupError(
            f"Several installations are running, so set HAIRSPRING_URL to the one that you mean: {listed}."
        )
    logging.getLogger("hairspring").warning("Using %s, which was started in %s.", here[0], folder)
    return here[0]


def find_token(url: str) -> str | None:
    """A local token is never offered to another host."""
    with suppress(OSError, ValueError):
        if (parts := urlsplit(url)).hostname in ("127.0.0.1", "localhost"):
            return (_folder() / f"{parts.port}.token").read_text()
    return None
