"""A service's configuration, from its environment."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from itertools import combinations
from urllib.parse import urlsplit

from hairspring_core.values.errors import UserError
from hairspring_core.values.topics import check_topic

_SIZE_UNITS = {"": 1, "kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40}


class ConfigError(UserError):
    """The environment or the machine is not as Hairspring needs it. The message gives the remedy."""


@dataclass(frozen=True, slots=True, repr=False)
class NatsAccess:
    """Each is the variable HAIRSPRING_NATS_ and its name."""

    user: str | None = None
    password: str | None = None
    token: str | None = None
    creds_file: str | None = None
    nkey_file: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None


@dataclass(frozen=True, slots=True)
class Config:
    database_url: str = field(repr=False)
    nats_urls: list[str] = field(repr=False)
    token: str | None = field(default=None, repr=False)
    nats_access: NatsAccess = field(default_factory=NatsAccess)
    nats_domain: str = ""
    database_pooled: bool = False
    public_url: str = ""
    host: str = "127.0.0.1"
    port: int = 8470
    events_prefix: str = "events"
    internal_prefix: str = "hairspring"
    signals_prefix: str = "signals"
    stream_bytes: int = 2**30
    stream_replicas: int | None = None  # None leaves a stream as it is, and makes a new one with one copy
    inbox_bytes: int = 2**30
    runner_slots: int = 1000
    drain_seconds: int = 25
    ready_with: list[str] = field(default_factory=list)


def from_environment(environment: Mapping[str, str] = os.environ) -> Config:
    def get(name: str) -> str:
        return environment.get(f"HAIRSPRING_{name}", "").strip()

    def required(name: str, example: str) -> str:
        if not get(name):
            raise ConfigError(f"Set HAIRSPRING_{name}, as in {example}, or use `hairspring up`.")
        return get(name)

    def number(name: str, default: int, most: int = 2**62) -> int:
        found = re.fullmatch(r"([0-9]+) ?([kmgt]ib)?", get(name).lower() or str(default))
        if not found or not 1 <= (value := int(found[1]) * _SIZE_UNITS[found[2] or ""]) <= most:
            wanted = "a size, like 512MiB" if name.endswith("BYTES") else f"a whole number from 1 to {most}"
            raise ConfigError(f"HAIRSPRING_{name} takes {wanted}.")
        return value

    def prefix(name: str, default: str) -> str:
        try:
            check_topic(get(name) or default, "prefix")
        except ValueError as error:
            raise ConfigError(f"HAIRSPRING_{name}: {error}.") from None
        return get(name) or default

    def switch(name: str) -> bool:
        if get(name).lower() not in ("", "true", "false"):
            raise ConfigError(f"HAIRSPRING_{name} takes true or false.")
        return get(name).lower() == "true"

    config = Config(
        database_url=required("DATABASE_URL", "postgresql://user@host/database"),
        nats_urls=required("NATS_URL", "nats://host:4222").replace(",", " ").split(),
        token=get("TOKEN") or None,
        nats_access=NatsAccess(*(get(f"NATS_{each.name.upper()}") or None for each in fields(NatsAccess))),
        nats_domain=prefix("NATS_DOMAIN", "") if get("NATS_DOMAIN") else "",
        database_pooled=switch("DATABASE_POOLED"),
        public_url=get("PUBLIC_URL").rstrip("/"),
        host=get("HOST") or "127.0.0.1",
        port=number("PORT", 8470, 65535),
        events_prefix=prefix("EVENTS_PREFIX", "events"),
        internal_prefix=prefix("INTERNAL_PREFIX", "hairspring"),
        signals_prefix=prefix("SIGNALS_PREFIX", "signals"),
        stream_bytes=number("STREAM_BYTES", 2**30),
        stream_replicas=number("STREAM_REPLICAS", 1, 5) if get("STREAM_REPLICAS") else None,
        inbox_bytes=number("INBOX_BYTES", 2**30),
        runner_slots=number("RUNNER_SLOTS", 1000, 100_000),
        drain_seconds=number("DRAIN_SECONDS", 25, 86400),
        ready_with=get("READY_WITH").split(),
    )
    if not config.database_url.startswith(("postgres://", "postgresql://")):
        raise ConfigError("HAIRSPRING_DATABASE_URL takes the form postgresql://user@host/database.")
    if config.public_url and not config.public_url.startswith(("http://", "https://")):
        raise ConfigError("HAIRSPRING_PUBLIC_URL takes the form https://hairspring.example.com.")
    _check_nats(config.nats_urls, config.nats_access)
    prefixes = {"EVENTS": config.events_prefix, "INTERNAL": config.internal_prefix, "SIGNALS": config.signals_prefix}
    for one, other in combinations(prefixes, 2):
        shorter, longer = sorted((prefixes[one] + ".", prefixes[other] + "."), key=len)
        if longer.startswith(shorter):
            raise ConfigError(
                f"Neither of HAIRSPRING_{one}_PREFIX and HAIRSPRING_{other}_PREFIX may lie inside the other."
            )
    return config


def _check_nats(urls: list[str], access: NatsAccess) -> None:
    try:
        parts = [urlsplit(url if "://" in url else f"nats://{url}") for url in urls]
        if not parts or any(
            not part.hostname or part.port == 0 or "@" in part.path + part.query + part.fragment for part in parts
        ):
            raise ValueError
    except ValueError:  # its message could quote a password
        raise ConfigError(
            "HAIRSPRING_NATS_URL takes the form nats://host:4222; a password goes in HAIRSPRING_NATS_PASSWORD."
        ) from None
    if bool(access.user) != bool(access.password):
        raise ConfigError("Set both of HAIRSPRING_NATS_USER and HAIRSPRING_NATS_PASSWORD, or neither.")
    if access.key_file and not access.cert_file:
        raise ConfigError("HAIRSPRING_NATS_KEY_FILE needs HAIRSPRING_NATS_CERT_FILE.")
    ways = (access.user, access.token, access.creds_file, access.nkey_file, any(part.username for part in parts))
    if sum(map(bool, ways)) > 1:
        raise ConfigError(
            "Give NATS one kind of credentials: HAIRSPRING_NATS_USER, _TOKEN, _CREDS_FILE, _NKEY_FILE, or those in its URL."
        )
