"""How a service proves itself to NATS, and checks the server. Files are read at each connection, so they can rotate."""

import re
import ssl
from base64 import b64encode
from pathlib import Path
from typing import Any

from hairspring_core.config import ConfigError, NatsAccess

_JWT = re.compile(rb"^\s*(eyJ[\w-]+\.[\w-]+\.[\w-]+)\s*$", re.MULTILINE)
_SEED = re.compile(rb"^\s*(SU[A-Z2-7]{56})\s*$", re.MULTILINE)


def connect_options(access: NatsAccess) -> dict[str, Any]:
    """For nats-py's `connect`. Raises ConfigError for a file that cannot be used."""
    options: dict[str, Any] = {"user": access.user, "password": access.password, "token": access.token}
    if access.nkey_file:
        options["nkeys_seed_str"] = _find(_SEED, "a user's seed", _read(access.nkey_file, "NKEY"), "NKEY").decode()
    if access.creds_file:
        options |= _signing(_read(access.creds_file, "CREDS"))
    if access.ca_file or access.cert_file:
        options["tls"] = _tls(access)
    return options


def remedy(error: Exception, encrypted: bool) -> str:
    """What to check after this failure to connect, or nothing."""
    text = str(error).lower()
    if isinstance(error, ssl.SSLCertVerificationError):
        return "check HAIRSPRING_NATS_CA_FILE, and that the certificate names the URL's host"
    # Under TLS 1.3 the handshake seems to succeed, and the server then hangs up.
    if isinstance(error, ssl.SSLError) or (encrypted and isinstance(error, ConnectionError)):
        return "check HAIRSPRING_NATS_CERT_FILE and HAIRSPRING_NATS_KEY_FILE"
    if "authorization" in text or "authentication" in text:
        return "check HAIRSPRING_NATS_USER and _PASSWORD, _TOKEN, _CREDS_FILE or _NKEY_FILE"
    return ""


def _read(path: str, kind: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:  # the path is not shown: it may be the secret itself, put in the wrong variable
        raise ConfigError(f"HAIRSPRING_NATS_{kind}_FILE cannot be read ({error.strerror})") from None


def _find(pattern: re.Pattern[bytes], what: str, content: bytes, kind: str) -> bytes:
    if found := pattern.search(content):
        return found[1]
    raise ConfigError(f"HAIRSPRING_NATS_{kind}_FILE does not hold {what}")


def _signing(creds: bytes) -> dict[str, Any]:
    """nats-py's own reader never returns from a file with no JWT, and misreads one with CRLF."""
    import nkeys  # loads libsodium, which no other kind of credential needs

    jwt, seed = _find(_JWT, "a user's JWT", creds, "CREDS"), _find(_SEED, "a user's seed", creds, "CREDS")
    key = nkeys.from_seed(seed)
    return {"user_jwt_cb": lambda: jwt, "signature_cb": lambda nonce: b64encode(key.sign(nonce.encode()))}


def _tls(access: NatsAccess) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=access.ca_file)
    except OSError as error:
        raise ConfigError(f"HAIRSPRING_NATS_CA_FILE is no readable PEM certificate ({error.strerror})") from None
    try:
        if access.cert_file:
            context.load_cert_chain(access.cert_file, access.key_file, password="")  # or OpenSSL would prompt
    except OSError as error:
        raise ConfigError(
            f"HAIRSPRING_NATS_CERT_FILE and _KEY_FILE are no PEM certificate and its unencrypted key ({error.strerror})"
        ) from None
    return context
