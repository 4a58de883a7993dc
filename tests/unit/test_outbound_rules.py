"""The pure rules of outbound calls. Nothing here makes a connection."""

import pytest
from yarl import URL

from hairspring._proxies import Proxies
from hairspring_core.connectors.hosts import is_forbidden_host
from hairspring_core.connectors.rate_limits import asked_wait
from hairspring_core.connectors.urls import parse_url, with_parameters
from hairspring_core.values.mailboxes import parse_mailbox

NOW = 1_799_164_800.0  # Tue, 05 Jan 2027 16:00:00 GMT


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("https://example.com/a%3ab//./c?k=%2F%7e&a[]=1+2&flag&&x=|#part", "/a%3ab//./c?k=%2F%7e&a[]=1+2&flag&&x=|"),
        ("https://example.com/é f?q=100%&r=<é>", "/%C3%A9%20f?q=100%25&r=%3C%C3%A9%3E"),
        ("https://example.com?a=%41", "/?a=%41"),
    ],
)
def test_a_url_gets_only_the_escapes_that_it_needs(written, sent):
    assert parse_url(written).raw_path_qs == sent


def test_a_host_is_still_normalised_and_a_link_keeps_its_base():
    assert str(parse_url("HTTPS://u:p%40@Faß.example:443/%7e")) == "https://u:p%40@xn--fa-hia.example/%7e"
    assert parse_url("c?sig=%7E", parse_url("https://example.com/a%2Fb/x?old")).raw_path_qs == "/a%2Fb/c?sig=%7E"


def test_adding_a_parameter_respells_no_other():
    url = parse_url("https://example.com/%7e?sig=%7E%2F&my+page=1")
    assert with_parameters(url, [("my page", "a&b")]).raw_path_qs == "/%7e?sig=%7E%2F&my+page=1&my+page=a%26b"
    assert with_parameters(url, [("my page", "2")], replace=True).raw_path_qs == "/%7e?sig=%7E%2F&my+page=2"


@pytest.mark.parametrize(
    ("status", "headers", "wait"),
    [
        (429, {"retry-after": "10.5"}, 10.5),
        (403, {"retry-after": "60"}, 60),
        (503, {"retry-after": "Tue, 05 Jan 2027 16:00:07 GMT"}, 7),
        (429, {"retry-after": "soon"}, 0),
        (429, {"retry-after": "²"}, 0),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1799164805"}, 5),
        (429, {"x-rate-limit-remaining": "0", "x-rate-limit-reset": "1799164805000"}, 5),
        (429, {"ratelimit-reset": "5"}, 5),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1799164705", "date": "5 Jan 2027 15:58:20 GMT"}, 5),
        (403, {"x-ratelimit-remaining": "0"}, 0),
        (403, {"x-ratelimit-remaining": "4999", "x-ratelimit-reset": "1799168400"}, None),
        (403, {}, None),
    ],
)
def test_the_wait_that_a_reply_asks_for(status, headers, wait):
    assert asked_wait(status, headers, NOW) == wait


@pytest.mark.parametrize(
    ("url", "proxy"),
    [
        ("http://example.com", "http://plain:3128"),
        ("https://example.com", "http://me:pw@secure:8080"),
        ("https://notcorp.test", "http://me:pw@secure:8080"),
        ("http://one.test:82", "http://plain:3128"),
        ("http://11.0.0.1", "http://plain:3128"),
        *(
            (url, None)
            for url in ("https://corp.test", "https://a.b.corp.test.", "http://one.test:81", "http://10.1.2.3")
        ),
        *(
            (url, None)
            for url in ("http://localhost:1", "http://a.localhost", "https://127.0.0.2", "http://[::1]:8470")
        ),
    ],
)
def test_which_proxy_is_chosen(url, proxy):
    environment = {"HTTP_PROXY": "plain:3128", "HTTPS_PROXY": "http://loses", "https_proxy": "http://me:pw@secure:8080"}
    environment["NO_PROXY"] = ".Corp.test, one.test:81,10.0.0.0/8"
    assert Proxies(environment).choose(URL(url)) == (proxy and URL(proxy))
    assert Proxies(environment | {"no_proxy": "*"}).choose(URL(url)) is None


def test_a_proxy_that_cannot_be_used_is_named_without_its_password():
    with pytest.raises(ValueError, match="HTTPS_PROXY takes the URL of an HTTP proxy") as caught:
        Proxies({"HTTPS_PROXY": "socks5://me:hunter2@proxy"}).choose(URL("https://example.com"))
    assert "hunter2" not in str(caught.value)


def test_a_proxy_is_not_asked_for_a_link_local_or_metadata_host():
    spellings = [
        "169.254.169.254",
        "169.254.169.254.",
        "2852039166",
        "0xA9FEA9FE",
        "0251.0376.43518",
        "%31%369.254.0.1",
    ]
    others = ["fe80::1", "::ffff:169.254.0.1", "fd00:ec2::254", "100.100.100.200", "Metadata.Google.Internal."]
    assert [host for host in spellings + others if not is_forbidden_host(host)] == []
    assert is_forbidden_host("example.com", ["192.0.2.1", "169.254.169.254"])
    assert not is_forbidden_host("example.com", ["192.0.2.1"])
    assert not any(map(is_forbidden_host, ("metadata.example.com", "10.0.0.1", "2001:db8::1", "")))


def test_a_mail_domain_stays_the_one_that_was_written():
    assert parse_mailbox("ann@faß.example").address == "ann@xn--fa-hia.example"
    assert parse_mailbox("ann@Bücher.example").address == "ann@xn--bcher-kva.example"
    assert parse_mailbox("ann@my_host.Example").address == "ann@my_host.Example"
