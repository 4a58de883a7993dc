"""Where an outbound call may go."""

from collections.abc import Iterable
from ipaddress import IPv6Address, ip_address, ip_network

from yarl import URL

# Cloud metadata services outside the link-local ranges: AWS over IPv6, Google over IPv6, Alibaba, Oracle, Azure.
_METADATA = frozenset(
    map(
        ip_address, ("fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "100.100.100.200", "192.0.0.192", "168.63.129.16")
    )
)
_NAT64 = ip_network("64:ff9b::/96")


def is_forbidden(address: str) -> bool:
    """Link-local and metadata addresses hand out the machine's own credentials, so no workflow may reach them."""
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address):
        parsed = parsed.ipv4_mapped or (ip_address(parsed.packed[-4:]) if parsed in _NAT64 else parsed)
    return parsed.is_link_local or parsed in _METADATA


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
