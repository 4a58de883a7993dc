"""Which proxy a request goes through, by HTTPS_PROXY, HTTP_PROXY and NO_PROXY.

aiohttp's `trust_env` is not used: it also sends what ~/.netrc holds, and sends loopback to the proxy.
"""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network

from yarl import URL


class Proxies:
    def __init__(self, environment: Mapping[str, str]) -> None:
        def setting(name: str) -> str:
            return environment.get(name.lower(), environment.get(name, "")).strip()

        self._by_scheme = {"http": setting("HTTP_PROXY"), "https": setting("HTTPS_PROXY")}
        self._exempt = [
            "localhost",
            "127.0.0.0/8",
            "::1",
            "0.0.0.0",
            *setting("NO_PROXY").lower().replace(",", " ").split(),
        ]

    def choose(self, url: URL) -> URL | None:
        """None for a direct connection. Raises ValueError, which quotes nothing, since a proxy's URL can hold a password."""
        if not (text := self._by_scheme.get(url.scheme)) or any(_covers(entry, url) for entry in self._exempt):
            return None
        with suppress(ValueError):
            proxy = URL(text if "://" in text else f"http://{text}")
            if proxy.scheme in ("http", "https") and proxy.host:
                return proxy
        raise ValueError(
            f"{url.scheme.upper()}_PROXY takes the URL of an HTTP proxy, like http://proxy.example.com:3128"
        )


def _covers(entry: str, url: URL) -> bool:
    """An entry is *, a network, or a host with the names below it, at one port or at any."""
    host = (url.raw_host or "").rstrip(".")
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    name = entry.removesuffix(f":{url.port}").lstrip("*.").strip("[]")
    return entry == "*" or f".{host}".endswith(f".{name}")
