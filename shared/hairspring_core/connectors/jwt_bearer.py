"""The assertion of RFC 7523, by which a service account proves itself with its private key."""

import time
from contextlib import suppress
from typing import Any

from hairspring_core.connectors.http import CallError
from hairspring_core.definitions.connections import OAuth2
from hairspring_core.values import data

GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"
_LIFE = 180  # Salesforce takes no more


def assertion(spec: OAuth2, issuer: str, secret: str) -> str:
    """`secret` is an RSA key in PEM form, or the JSON file in which Google hands one out."""
    import jwt  # it loads OpenSSL's bindings, which few installations need

    file: Any = {"private_key": secret}
    with suppress(ValueError):
        file = data.parse(secret.encode())
    now = int(time.time())
    claims = {"iss": issuer, "aud": spec.audience or spec.token_url, "iat": now, "exp": now + _LIFE}
    claims |= {name: value for name, value in (("sub", spec.subject), ("scope", " ".join(spec.scopes or ()))) if value}
    try:
        headers = {"kid": file["private_key_id"]} if "private_key_id" in file else None
        return jwt.encode(claims, jwt.Key.load(file["private_key"], "RS256"), "RS256", headers)
    except jwt.PyJWTError, ValueError, TypeError, KeyError, AttributeError:  # the message could quote the key
        wanted = "an unencrypted RSA private key in PEM form, or a service account's JSON file"
        raise CallError(f"the secret {spec.private_key} must hold {wanted}", False) from None
