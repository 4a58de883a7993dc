"""W3C trace context, which passes from an event to whatever its steps send. Hairspring adds no span of its own."""

import re
from collections.abc import Mapping
from typing import Any

# A later version may append fields.
_PARENT = re.compile(r"(?!ff)([0-9a-f]{2})-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})(-[!-~]*)?")
_MEMBER = re.compile(r"[a-z0-9][a-z0-9_*/@-]{0,255}=[ -+\--<>-~]{1,256}")
_MOST_MEMBERS, _STATE_LENGTH = 32, 512


def trace_of(event: Mapping[str, Any] | None) -> dict[str, str] | None:
    """The headers to send on, if the event has a valid traceparent. A CloudEvent's own comes before its carrier's."""
    if not event or not (headers := event.get("headers")):
        return None
    for parent, state in (("ce-traceparent", "ce-tracestate"), ("traceparent", "tracestate")):
        if parent in headers and (valid := _parent(headers[parent])):
            members = _state(headers.get(state, ""))
            return {"traceparent": valid, "tracestate": members} if members else {"traceparent": valid}
    return None


def _parent(text: str) -> str | None:
    if not (found := _PARENT.fullmatch(text.strip(" \t"))):
        return None
    version, trace, span, flags, more = found.groups()
    if version == "00":
        return None if more else found[0]
    return f"00-{trace}-{span}-{int(flags, 16) & 1:02x}"  # of a later version's flags, only `sampled` is known


def _state(text: str) -> str:
    """Nothing if any member is malformed; otherwise as many of the first as fit."""
    members = list(filter(None, (member.strip(" \t") for member in text.split(",", 2 * _MOST_MEMBERS))))
    if len(members) > _MOST_MEMBERS or not all(map(_MEMBER.fullmatch, members)):
        return ""
    while len(joined := ",".join(members)) > _STATE_LENGTH:
        members.pop()
    return joined
