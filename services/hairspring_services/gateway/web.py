"""What every route shares: problem details, and reading requests."""

import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable
from compression import zstd
from functools import partial
from http import HTTPStatus
from typing import Any

from aiohttp import web

from hairspring_core.definitions.problems import Problem
from hairspring_core.messages.api import ProblemDetails
from hairspring_core.values import bodies, data, limits
from hairspring_services.gateway.access.roles import Caller
from hairspring_services.gateway.access.unauthenticated import BODY_SECONDS, UnauthenticatedLimits

CALLER = web.RequestKey("caller", Caller)
UNAUTHENTICATED = web.AppKey("unauthenticated", UnauthenticatedLimits)
SESSION = web.RequestKey("session", str)  # the cookie's secret, if that is how the caller came


_MOST_MEMBERS = 100
_PACKINGS: dict[str, Callable[[bytes], Any]] = {
    "gzip": lambda _: zlib.decompressobj(16 + zlib.MAX_WBITS),
    "deflate": lambda body: zlib.decompressobj(zlib.MAX_WBITS if body[0] & 0xF == 8 else -zlib.MAX_WBITS),
    "zstd": lambda _: zstd.ZstdDecompressor(),
}


class Refusal(Exception):
    def __init__(self, status: int, detail: str, errors: list[Problem] | None = None) -> None:
        super().__init__(detail)
        self.status, self.detail, self.errors = status, detail, errors

    def response(self) -> web.Response:
        body = ProblemDetails("about:blank", HTTPStatus(self.status).phrase, self.status, self.detail, self.errors)
        response = web.Response(body=data.encode(body), status=self.status, content_type="application/problem+json")
        if self.status in (429, 503):
            response.headers["Retry-After"] = "1"
        return response


def sentence(error: Exception) -> str:
    text = str(error)
    return f"{text[:1].upper()}{text[1:]}."


async def read_body(request: web.Request, limit: int = limits.VALUE_BYTES) -> bytes:
    return unpacked(request, await read_as_sent(request, limit), limit)


def unpacked(request: web.Request, body: bytes, limit: int = limits.VALUE_BYTES) -> bytes:
    if not body or (encoding := request.headers.get("Content-Encoding", "identity").lower()) not in _PACKINGS:
        return body
    parts, room = [], limit + 1
    try:
        for _ in range(_MOST_MEMBERS):
            unpacker = _PACKINGS[encoding](body)
            parts.append(unpacker.decompress(body, room))
            if (room := room - len(parts[-1])) <= 0:
                raise Refusal(413, f"The body is larger than the limit of {limits.in_words(limit)}.")
            if not unpacker.eof:
                break
            if not (body := unpacker.unused_data):
                return b"".join(parts)
    except zlib.error, zstd.ZstdError:
        pass
    raise Refusal(400, "The body is cut short, or its encoding is broken.")


async def read_as_sent(request: web.Request, limit: int = limits.VALUE_BYTES) -> bytes:
    if (encoding := request.headers.get("Content-Encoding", "").lower()) in ("br", "compress"):
        raise Refusal(415, f"The Content-Encoding may be gzip, deflate or zstd, and not {encoding}.")
    if CALLER in request or request.content.is_eof():
        return await _read(request, limit)
    unauthenticated = request.app[UNAUTHENTICATED]
    try:
        async with unauthenticated.upload() as upload:
            return await _read(request, limit, partial(unauthenticated.hold, upload))
    except TimeoutError:
        raise Refusal(408, f"The body came too slowly. It gets {BODY_SECONDS} seconds, or less under load.") from None


async def _read(request: web.Request, limit: int, hold: Callable[[int], None] | None = None) -> bytes:
    chunks: list[bytes] = []
    size, declared, content = 0, request.content_length or 0, request.content
    while declared <= limit:
        try:
            chunks.append(await content.readany())
        except Exception:  # aiohttp raises its parser's errors, or the connection's
            raise Refusal(400, "The body is cut short, or its encoding is broken.") from None
        if (size := size + len(chunks[-1])) > limit:
            break
        if not chunks[-1] or content.at_eof():
            return b"".join(chunks)
        if hold:
            hold(len(chunks[-1]))
    raise Refusal(413, f"The body is larger than the limit of {limits.in_words(limit)}.")


async def read_json[T](request: web.Request, kind: type[T], limit: int = limits.VALUE_BYTES) -> T:
    return parse_json(await read_body(request, limit), kind)


def convert_json[T](body: bytes, kind: type[T]) -> T:
    """An empty body reads as {}. Raises ValueError."""
    body = body.removeprefix(BOM_UTF8) or b"{}"
    data.check_depth(body)
    return data.parse_as(body, kind)


def parse_json[T](body: bytes, kind: type[T]) -> T:
    try:
        return convert_json(body, kind)
    except ValueError as error:
        raise Refusal(400, f"The body is not what this route takes: {error}.") from None


def media_type(request: web.Request) -> str:
    """aiohttp's own goes through the e-mail parser, which is slow."""
    return bodies.media_type(request.headers.get("Content-Type", ""))


def event_body(request: web.Request, body: bytes) -> bytes:
    """As it is to be stored."""
    try:
        return bodies.as_stored(body, request.headers.get("Content-Type", ""))
    except ValueError as error:
        raise Refusal(400, f"The Content-Type says JSON Lines, and {error}.") from None


def event_data(body: bytes, media: str) -> Any:
    """JSON, or else text. Refuses what was meant as JSON and cannot be used as such."""
    try:
        return data.parse(body)
    except data.TooDeep as error:
        raise Refusal(400, sentence(error)) from None
    except ValueError as error:
        if body and media.endswith("json"):
            raise Refusal(
                400, f"The Content-Type says JSON, and the body is not ({error}). Send text as text/plain."
            ) from None
        return data.parse_or_text(body)


def handshake_reply(request: web.Request) -> web.Response:
    """By the CloudEvents webhook specification. The caller has checked the sender's token."""
    allowed = {"WebHook-Allowed-Origin": "*", "WebHook-Allowed-Rate": "*"}
    if origin := re.fullmatch(r"[\w.:-]{1,255}", request.headers.get("WebHook-Request-Origin", ""), re.ASCII):
        allowed["WebHook-Allowed-Origin"] = origin[0]
    return web.json_response({}, headers={"Allow": "OPTIONS, POST", **allowed})


def text_of(value: str, what: str, longest: int = limits.EVENT_ID_BYTES) -> str:
    """Text from a URL or header, which is where NUL and broken UTF-8 can come from."""
    try:
        if len(value.encode()) <= longest and "\0" not in value:
            return value
    except UnicodeError:
        pass
    raise Refusal(400, f"{what} must be UTF-8 text of at most {longest:,} bytes, with no NUL.")


def idempotency_key(request: web.Request) -> str:
    """Empty if there is none."""
    return text_of(request.headers.get("Idempotency-Key", ""), "Idempotency-Key")


def name_of(request: web.Request) -> str:
    return text_of(request.match_info["name"], "The name")


def parameter(request: web.Request, name: str, choices: tuple[str, ...] | None = None) -> str | None:
    value = text_of(request.query.get(name, ""), name)
    if choices and value and (value := value.lower()) not in choices:
        raise Refusal(400, f"{name} takes one of {', '.join(choices)}.")
    return value or None


def flag(request: web.Request, name: str) -> bool:
    return parameter(request, name, ("true", "false", "1", "0")) in ("true", "1")


def number(text: str | None, what: str, default: int, most: int = 2**63 - 1) -> int:
    if text is None:
        return default
    if not (text.isascii() and text.isdigit() and len(text) < 20 and 1 <= int(text) <= most):
        raise Refusal(400, f"{what} takes a whole number from 1 to {most:,}.")
    return int(text)


def page_size(request: web.Request) -> int:
    return number(parameter(request, "limit"), "limit", 100, limits.PAGE)


def id_cursor(request: web.Request) -> int:
    return number(parameter(request, "cursor"), "cursor", 2**63 - 1)


PAGING = {"limit": "How many at most: 100 unless given, and up to 1,000.", "cursor": "The last page's `next`."}
