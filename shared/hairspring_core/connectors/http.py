"""Outbound HTTP. It follows no redirect, keeps no cookie, and reads a bounded reply."""

import asyncio
import os
import re
import socket
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from aiohttp.http_exceptions import LineTooLong
from msgspec import Struct
from yarl import URL

from hairspring._proxies import Proxies
from hairspring_core.connectors.hosts import is_forbidden, is_forbidden_host
from hairspring_core.connectors.rate_limits import asked_wait
from hairspring_core.connectors.urls import parse_url
from hairspring_core.values import limits
from hairspring_core.values.bodies import reply_data

_LINK = re.compile(r'<([^>]*)>((?:[^,"<]|"[^"]*")*)')
_RELATION = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^;\s]*))', re.I)
_HEADER_BYTES, _MOST_HEADERS = 128 * 1024, 512
_LOOKUP_SECONDS = 2.0
FORBIDDEN_HOST = "the host is a link-local or cloud metadata address, which workflows may not reach"


class CallError(Exception):
    """An outbound call failed. Its message holds no secret, and so may be stored."""

    def __init__(self, message: str, transient: bool, retry_after: float = 0.0, reply: Reply | None = None) -> None:
        super().__init__(message)
        self.transient, self.retry_after, self.reply = transient, retry_after, reply


class Request(Struct, gc=False):
    method: str
    url: URL
    headers: dict[str, str]
    body: bytes | None
    trust: ssl.SSLContext | None = None


@dataclass(slots=True)
class Reply:
    status: int
    headers: dict[str, str]  # by name in lower case
    body: Any
    # These are never scrubbed, since the next page's address may hold a secret. So they are never stored.
    url: URL = field(repr=False)
    raw_body: Any = field(repr=False)  # parsed, as `body` is
    raw_links: str = field(default="", repr=False)
    asked_wait: float | None = None  # set if it refuses the call for a while

    @property
    def next_link(self) -> URL | None:
        """Raises CallError for a link that cannot be read, which must not pass for the last page."""
        for target, parameters in _LINK.findall(self.raw_links):
            if (relation := _RELATION.search(parameters)) and "next" in "".join(relation.groups("")).lower().split():
                try:
                    return parse_url(target.strip(), self.url)
                except ValueError:
                    raise CallError("the Link header's next page is not a valid URL", False) from None
        return None

    @property
    def is_transient(self) -> bool:
        return self.status in (408, 429) or self.status >= 500 or (self.status == 403 and self.asked_wait is not None)

    def retry_after(self) -> float:
        return self.asked_wait or 0.0


def open_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """Sees the address itself, so the rule holds for IP literals and for whatever a name resolves to."""
    family, kind, protocol, _, target = address
    if is_forbidden(str(target[0])):
        raise CallError(FORBIDDEN_HOST, False)
    return socket.socket(family, kind, protocol)


class HttpConnector:
    def __init__(self) -> None:
        # No shared cap on connections, which one slow target would use up: the runner's slots bound them.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=open_socket),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None),
            headers={"User-Agent": "hairspring"},
            max_field_size=_HEADER_BYTES,
            max_line_size=_HEADER_BYTES,
            max_headers=_MOST_HEADERS,
        )
        self._proxies = Proxies(os.environ)

    async def close(self) -> None:
        await self._session.close()

    async def send(self, request: Request) -> Reply:
        """The caller sets the timeout. Errors name no URL, since a URL can be a secret."""
        try:
            proxy = self._proxies.choose(request.url)
        except ValueError as error:
            raise CallError(str(error), False) from None
        if proxy:
            await _check_proxied(request.url.raw_host or "")
        try:
            async with self._session.request(
                request.method,
                request.url,
                headers=request.headers,
                data=request.body,
                ssl=request.trust or True,
                proxy=proxy,
                allow_redirects=False,
            ) as response:
                body = bytearray()
                while not response.content.at_eof():
                    body += await response.content.readany()
                    if len(body) > limits.VALUE_BYTES:
                        raise CallError(
                            f"the reply is larger than the limit of {limits.in_words(limits.VALUE_BYTES)}", False
                        )
        except aiohttp.ClientSSLError as error:
            raise CallError(
                f"TLS failed: {getattr(error.os_error, 'verify_message', None) or type(error.os_error).__name__}", False
            ) from None
        except aiohttp.ClientConnectorError as error:
            cause = (
                "the host name does not resolve"
                if isinstance(error, aiohttp.ClientConnectorDNSError)
                else type(error.os_error).__name__
            )
            raise CallError(f"no connection{' to the proxy' if proxy else ''}: {cause}", True) from None
        except aiohttp.ClientHttpProxyError as error:
            is_transient = error.status in (408, 429) or error.status >= 500
            raise CallError(f"no connection: the proxy answered HTTP {error.status}", is_transient) from None
        except aiohttp.InvalidURL:
            raise CallError("the URL is not valid", False) from None
        except aiohttp.ClientError as error:
            if _has_large_headers(error):
                limit = f"{_MOST_HEADERS} headers of {_HEADER_BYTES // 1024} KiB each"
                raise CallError(f"the reply's headers are past the limit of {limit}", False) from None
            raise CallError(f"the connection broke before a whole reply came: {type(error).__name__}", True) from None
        headers = _read_headers(response)
        content = reply_data(bytes(body), headers.get("content-type", ""))
        wait = asked_wait(response.status, headers, time.time()) if response.status >= 400 else None
        return Reply(response.status, headers, content, request.url, content, headers.get("link", ""), wait)


async def _check_proxied(host: str) -> None:
    """`open_socket` sees only the proxy. A name that does not resolve here goes on: often only the proxy can resolve it."""
    resolved = []
    if not is_forbidden_host(host):
        with suppress(OSError, UnicodeError):
            async with asyncio.timeout(_LOOKUP_SECONDS):
                resolved = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    if is_forbidden_host(host, [str(address[4][0]) for address in resolved]):
        raise CallError(FORBIDDEN_HOST, False)


def _has_large_headers(error: BaseException | None) -> bool:
    while error and not isinstance(error, LineTooLong) and "Too many headers" not in str(error):
        error = error.__cause__
    return error is not None


def _read_headers(response: aiohttp.ClientResponse) -> dict[str, str]:
    """A header that is repeated gives its values with commas between them, as RFC 9110 has it."""
    headers: dict[str, str] = {}
    for raw_name, raw_value in response.raw_headers:
        name, value = raw_name.lower().decode("latin-1"), raw_value.decode("utf-8", "replace")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers
