"""Signatures for outgoing webhooks, by the Standard Webhooks scheme."""

import base64
import hmac


def signature_headers(secret: str, message_id: str, body: bytes, now: float) -> dict[str, str]:
    try:
        text = secret.removeprefix("whsec_").rstrip("=")
        key = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise ValueError("the secret that sign names must hold a key in base64, with or without whsec_ before it")
    digest = hmac.digest(key, f"{message_id}.{int(now)}.".encode() + body, "sha256")
    return {
        "Webhook-Id": message_id,
        "Webhook-Timestamp": str(int(now)),
        "Webhook-Signature": f"v1,{base64.b64encode(digest).decode()}",
    }
