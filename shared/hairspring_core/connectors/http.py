"""Outbound HTTP. It follows no redirect, keeps no cookie, and reads a bounded reply."""

import re
import socket
import ssl
import time
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp
from yarl import URL

from hairspring_core.connectors.hosts import is_forbidden
from hairspring_core.gates.event import safe_raw_headers
from hairspring_core.values import data, limits

_LINK = re.compile(r'<([^>]*)>((?:[^,"<]|"[^"]*")*)')
_RELATION = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^;\s]*))', re.I)
FORBIDDEN_HOST = "the host is a link-local or cloud metadata address, which workflows may not reach"


class CallError(Exception):
    """An outbound call failed. Its message holds no secret, and so may be stored."""

    def __init__(self, message: str, transient: bool, retry_after: float = 0.0, reply: Reply | None = None) -> None:
        super().__init__(message)
        self.transient, self.retry_after, self.reply = transient, retry_after, reply


@dataclass(slots=True)
class Request:
    method: str
    url: URL
    headers: dict[str, str]
    body: bytes | None
    trust: ssl.SSLContext | None = None


@dataclass(slots=True)
class Reply:
    status: int
    headers: dict[str, str]
    body: Any
    # These are never scrubbed, since the next page's address may hold a secret. So they are never stored.
    url: URL = field(repr=False)
    raw_body: Any = field(repr=False)  # parsed, as `body` is
    raw_links: str = field(default="", repr=False)

    @property
    def next_link(self) -> URL | None:
        """Raises CallError for a link that cannot be read, which must not pass for the last page."""
        for target, parameters in _LINK.findall(self.raw_links):
            if (relation := _RELATION.search(parameters)) and "next" in "".join(relation.groups("")).lower().split():
                try:
                    return self.url.join(URL(target.strip()))
                except ValueError:
                    raise CallError("the Link header's next page is not a valid URL", False) from None
        return None

    @property
    def is_transient(self) -> bool:
        return self.status in (408, 429) or self.status >= 500

    def retry_after(self) -> float:
        text = self.headers.get("retry-after", "").strip()
        try:
            return float(text) if text.isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
        except ValueError, OverflowError:
            return 0.0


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
        )

    async def close(self) -> None:
        await self._session.close()

    async def send(self, request: Request) -> Reply:
        """The caller sets the timeout. Errors name no URL, since a URL can be a secret."""
        try:
            async with self._session.request(
                request.method,
                request.url,
                headers=request.headers,
                data=request.body,
                ssl=request.trust or True,
                allow_redirects=False,
            ) as response:
                body = bytearray()
                while chunk := await response.content.readany():
                    body += chunk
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
            raise CallError(f"no connection: {cause}", True) from None
        except aiohttp.InvalidURL:
            raise CallError("the URL is not valid", False) from None
        except aiohttp.ClientError as error:
            raise CallError(f"the connection broke before a whole reply came: {type(error).__name__}", True) from None
        headers = safe_raw_headers(response.raw_headers)
        content = _read_body(bytes(body), response)
        links = ",".join(response.headers.getall("Link")) if "link" in headers else ""
        return Reply(response.status, headers, content, request.url, content, links)


def _read_body(body: bytes, response: aiohttp.ClientResponse) -> Any:
    if "json" in response.headers.get("Content-Type", "") or body[:1] in (b"{", b"["):
        return data.parse_or_text(body)
    try:
        return body.decode(response.charset or "utf-8", "backslashreplace")
    except LookupError:
        return body.decode("utf-8", "backslashreplace")
