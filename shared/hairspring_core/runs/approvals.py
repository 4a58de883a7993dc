"""Links to approvals. One names an attempt and a contact, and is signed, so that none need be stored."""

import base64
import hmac
from typing import NamedTuple

import msgspec

_SIGNATURE_BYTES = 16


class Link(NamedTuple):
    run_id: int
    attempt_id: str
    contact: str


def _signature(installation: bytes, content: bytes) -> bytes:
    return hmac.digest(installation, b"approval" + content, "sha256")[:_SIGNATURE_BYTES]


def token_of(link: Link, installation: bytes) -> str:
    content = msgspec.msgpack.encode(link)
    return base64.urlsafe_b64encode(_signature(installation, content) + content).decode().rstrip("=")


def link_in(token: str, installation: bytes) -> Link | None:
    try:
        whole = base64.urlsafe_b64decode(token + "==")
    except ValueError:
        return None
    signature, content = whole[:_SIGNATURE_BYTES], whole[_SIGNATURE_BYTES:]
    return (
        msgspec.msgpack.decode(content, type=Link)
        if hmac.compare_digest(signature, _signature(installation, content))
        else None
    )
