"""Where an outbound call may go."""

import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network
from urllib.parse import parse_qs, unquote, urlsplit

from yarl import URL

# Cloud metadata services outside the link-local ranges: AWS over IPv6, Google over IPv6, Alibaba, Oracle, Azure.
_METADATA = frozenset(
    map(
        ip_address, ("fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "100.100.100.200", "192.0.0.192", "168.63.129.16")
    )
)
_METADATA_NAMES = (
    "metadata",
    "metadata.google.internal",
    "metadata.goog",
    "instance-data",
    "instance-data.ec2.internal",
)
_NAT64 = ip_network("64:ff9b::/96")


def is_forbidden(address: str) -> bool:
    """Link-local and metadata addresses hand out the machine's own credentials, so no workflow may reach them."""
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address):
        parsed = parsed.ipv4_mapped or (ip_address(parsed.packed[-4:]) if parsed in _NAT64 else parsed)
    return parsed.is_link_local or parsed in _METADATA


def is_forbidden_host(host: str, resolved: Iterable[str] = ()) -> bool:
    """The same rule for a host that a proxy is to connect to, with the addresses that its name has here, if any."""
    host = unquote(host).lower().rstrip(".")
    addresses = list(resolved)
    with suppress(ValueError):
        addresses.append(str(ip_address(host)))
    with suppress(OSError, ValueError):  # a proxy's resolver also takes 0xA9FEA9FE and 169.254.43518
        addresses.append(socket.inet_ntoa(socket.inet_aton(host)))
    return host in _METADATA_NAMES or any(map(is_forbidden, addresses))


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.raw_host, one.port) == (other.scheme, other.raw_host, other.port)


def hosts_in_dsn(dsn: str) -> list[str]:
    """The network hosts that a PostgreSQL URL names, before its path or as `host=`. Socket folders are left out."""
    parts = urlsplit(dsn.replace("[", "%5B").replace("]", "%5D"))  # urlsplit refuses a list with an IPv6 address
    lists = [unquote(parts.netloc.rpartition("@")[2]), *parse_qs(parts.query).get("host", ())]
    hosts = [host for text in lists for host in text.split(",") if not host.startswith("/")]
    return list(
        filter(None, (host[1:].partition("]")[0] if host[:1] == "[" else host.partition(":")[0] for host in hosts))
    )


def is_allowed(url: URL, allowed_hosts: Iterable[str]) -> bool:
    """An entry with no port allows any; `*.example.com` allows every name below that one."""
    host = (url.host or "").lower()
    for entry in allowed_hosts:
        allowed = URL(f"//{entry.removeprefix('*.')}")
        name = (allowed.host or "").lower()
        if (host.endswith(f".{name}") if entry.startswith("*.") else host == name) and allowed.explicit_port in (
            None,
            url.port,
        ):
            return True
    return False
