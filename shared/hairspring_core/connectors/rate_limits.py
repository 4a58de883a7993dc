"""How long a reply asks its caller to stay away."""

import re
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

_NUMBER = re.compile(r"[0-9]{1,20}(\.[0-9]+)?")
_PREFIXES = ("x-ratelimit-", "x-rate-limit-", "ratelimit-")
# No wait is thirty years long, and no reset is thirty thousand years away.
_EPOCH_SECONDS, _EPOCH_MILLISECONDS = 1e9, 1e12


def asked_wait(status: int, headers: Mapping[str, str], now: float) -> float | None:
    """In seconds. None if the reply shows no sign of a limit. The headers' names are in lower case."""
    now = _instant(headers.get("date", "")) or now  # an instant in a reply is by the server's clock
    if text := headers.get("retry-after", "").strip():
        return float(text) if _NUMBER.fullmatch(text) else max(0.0, (_instant(text) or now) - now)
    for prefix in _PREFIXES:
        remaining, reset = (headers.get(prefix + name, "").strip() for name in ("remaining", "reset"))
        if (_NUMBER.fullmatch(remaining) and not float(remaining)) or (status == 429 and reset and not remaining):
            return max(0.0, _until(reset, now))
    return None


def _until(reset: str, now: float) -> float:
    """Providers give the reset as seconds from now, as seconds or milliseconds since 1970, or as a date."""
    if not _NUMBER.fullmatch(reset):
        return (_instant(reset) or now) - now
    if (number := float(reset)) < _EPOCH_SECONDS:
        return number
    return (number if number < _EPOCH_MILLISECONDS else number / 1000) - now


def _instant(text: str) -> float | None:
    try:
        return parsedate_to_datetime(text).timestamp()
    except ValueError, OverflowError:
        return None
