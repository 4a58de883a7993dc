"""Headers, of which those that hold credentials are never stored."""

from collections.abc import Iterable
from functools import lru_cache

QUERY = "?"  # under this name, which no header can have, a delivery's query is stored with its headers
_CREDENTIAL_WORDS = ("auth", "cookie", "token", "secret", "signature", "password", "credential", "hmac", "jwt")
_CREDENTIAL_ENDINGS = ("api-key", "apikey", "api_key", "access-key", "subscription-key", "functions-key")


def safe_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Lower-case names, and no credentials."""
    return {name.lower(): value for name, value in headers if not is_credential(name)}


def safe_raw_headers(headers: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    """The same, from the wire."""
    return {name: value.decode("utf-8", "replace") for raw, value in headers if (name := _kept_name(raw))}


@lru_cache(maxsize=256)
def _kept_name(raw: bytes) -> str | None:
    """Senders repeat the same few names, so each is judged once."""
    name = raw.decode("latin-1").lower()
    return None if is_credential(name) else name


@lru_cache(maxsize=256)
def is_credential(header: str) -> bool:
    name = header.lower()
    return name.endswith(_CREDENTIAL_ENDINGS) or any(word in name for word in _CREDENTIAL_WORDS)
