"""The rules as functions: nothing here opens a connection."""

import pytest
from yarl import URL

from hairspring_core.connectors.hosts import hosts_in_dsn, is_allowed, is_forbidden, same_origin


@pytest.mark.parametrize(
    "address",
    [
        *("169.254.169.254", "169.254.0.1", "fe80::1", "fe80::1%eth0", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe"),
        *("fd00:ec2::254", "FD00:EC2:0::254", "100.100.100.200", "::ffff:100.100.100.200", "168.63.129.16"),
    ],
)
def test_link_local_and_metadata_addresses_are_forbidden(address):
    assert is_forbidden(address)


@pytest.mark.parametrize("address", ["127.0.0.1", "::1", "10.0.0.1", "192.0.2.1", "169.255.0.1", "64:ff9b::c000:201"])
def test_other_addresses_are_not(address):
    assert not is_forbidden(address)


@pytest.mark.parametrize(
    ("url", "entry", "allowed"),
    [
        ("https://API.example.com:8443/a", "api.Example.com", True),
        ("https://api.example.com", "api.example.com:443", True),
        ("http://api.example.com", "api.example.com:443", False),
        ("https://a.b.example.com", "*.example.com", True),
        ("https://example.com", "*.example.com", False),
        ("https://badexample.com", "*.example.com", False),
        ("https://a.example.com", "example.com", False),
        ("https://example.com.other.test", "example.com", False),
        ("https://example.com@other.test", "example.com", False),
        ("https://other.test/example.com", "example.com", False),
        ("http://[::1]:8080", "[0::1]:8080", True),
        ("https://xn--bcher-kva.example", "bücher.example", True),
    ],
)
def test_allowed_hosts(url, entry, allowed):
    assert is_allowed(URL(url), ["unrelated.test", entry]) is allowed


@pytest.mark.parametrize(
    ("dsn", "hosts"),
    [
        ("postgresql://me:pw@db.example:5433/shop", ["db.example"]),
        ("postgresql://me@a.example,169.254.169.254:1,[fe80::1]:2/shop", ["a.example", "169.254.169.254", "fe80::1"]),
        ("postgresql://169%2E254.0.1/shop", ["169.254.0.1"]),
        ("postgresql:///shop?host=169.254.0.1,[::1]&port=1", ["169.254.0.1", "::1"]),
        ("postgresql://me@/shop?host=/run/postgresql", []),
        ("postgresql://%2Frun%2Fpostgresql/shop", []),
    ],
)
def test_every_host_in_a_dsn_is_found(dsn, hosts):
    assert hosts_in_dsn(dsn) == hosts


@pytest.mark.parametrize(
    ("url", "same"),
    [
        ("https://API.example:443/other?a=1", True),
        ("http://api.example/v1", False),
        ("https://api.example:8443/v1", False),
        ("https://api.example@other.test/v1", False),
        ("/v1", False),
    ],
)
def test_an_origin_is_a_scheme_a_host_and_a_port(url, same):
    assert same_origin(URL(url), URL("https://api.example/v1")) is same
