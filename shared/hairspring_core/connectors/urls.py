"""URLs whose path and query stay as they were spelled, since a signature may cover them."""

import re
from functools import lru_cache
from urllib.parse import quote, unquote_plus, urljoin, urlsplit

from yarl import URL

_UNSENDABLE = re.compile(r'[^!-~]+|["<>]|%(?![0-9A-Fa-f]{2})')


@lru_cache(maxsize=128)
def parse_url(text: str, base: URL | None = None) -> URL:
    """Escapes only what a request line cannot hold. Raises ValueError, which quotes nothing: a URL can be a secret."""
    try:
        parts = urlsplit(urljoin(str(base), text) if base else text)
        origin = URL(f"{parts.scheme}://{parts.netloc}")
        target = parts.path + (f"?{parts.query}" if parts.query else "")
        return URL(f"{origin}{_UNSENDABLE.sub(lambda found: quote(found[0]), target)}", encoded=True)
    except ValueError:
        raise ValueError("the URL is not valid") from None


def with_parameters(url: URL, pairs: list[tuple[str, str]], replace: bool = False) -> URL:
    """Adds them at the end of the query. With `replace`, those of the same names go."""
    if not pairs:
        return url
    replaced = {name for name, _ in pairs} if replace else ()
    present = url.raw_query_string.split("&") if url.raw_query_string else []
    kept = [pair for pair in present if unquote_plus(pair.partition("=")[0]) not in replaced]
    query = "&".join([*kept, URL.build(query=pairs).raw_query_string])
    return URL(f"{url.with_query(None)}?{query}", encoded=True)
