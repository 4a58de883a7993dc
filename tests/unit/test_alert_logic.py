"""Addresses, the bytes of an e-mail, retries, and what validation says of alerts."""

import email
import email.policy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hairspring_core.alerts.retries import retry_in
from hairspring_core.connectors.emails import OutgoingEmail
from hairspring_core.definitions.problems import InvalidDefinitions
from hairspring_core.definitions.sources import Sources
from hairspring_core.validation import linking
from hairspring_core.values.mailboxes import Mailbox, one_line, parse_mailbox

PIECES = ["\r\n", "\n", "\r", "\x85", "\u2028", "Bcc: e", "=?utf-8?q?=0D=0AX:y?=", "\r\n--=_hairspring--\r\n", "é" * 50]
AWKWARD = st.lists(st.sampled_from([*PIECES, *'"\\<>,;. \t=\0', "x" * 300]) | st.text(max_size=5), max_size=8).map(
    "".join
)


@given(AWKWARD, AWKWARD)
@settings(max_examples=200)
def test_no_text_changes_the_shape_of_a_letter(text, body):
    box = Mailbox(one_line(text), "ada@example.com")
    raw = OutgoingEmail("key", box, [box], text, body, body, headers={"X-Note": text}).encode(0)
    message = email.message_from_bytes(raw, policy=email.policy.default)
    assert message.keys() == ["From", "To", "Subject", "Date", "Message-ID", "X-Note", "MIME-Version", "Content-Type"]
    assert [address.addr_spec for address in message["To"].addresses] == ["ada@example.com"]
    assert str(message["Subject"]).strip() == one_line(text)
    lines = body.replace("\r\n", "\n").replace("\r", "\n")
    assert [part.get_content().replace("\r\n", "\n") for part in message.iter_parts()] == [lines, lines]
    assert raw.isascii() and all(
        len(line) <= 998 and b"\r" not in line and b"\n" not in line for line in raw.split(b"\r\n")
    )


@pytest.mark.parametrize(
    ("text", "name", "address"),
    [
        (" o'neil+tag@example.com\n", "", "o'neil+tag@example.com"),
        ("<ada@example.com>", "", "ada@example.com"),
        ("Lovelace, Ada <ada@example.com>", "Lovelace, Ada", "ada@example.com"),
        ('"Ada \\"A\\" L" <ada@example.com>', 'Ada "A" L', "ada@example.com"),
        ("<eve@example.com> <ada@bücher.example>", "<eve@example.com>", "ada@xn--bcher-kva.example"),
    ],
)
def test_a_mailbox(text, name, address):
    assert parse_mailbox(text) == (name, address)


@pytest.mark.parametrize(
    "text",
    ["", "ada", "a@b.c, d@e.f", "A <a@b.c>; D <d@e.f>", "a@b.c\nd@e.f", "a b@c.d", "a@b..c", "a@b> X=<y", "a" * 2000],
)
def test_what_is_not_one_mailbox(text):
    with pytest.raises(ValueError, match="address"):
        parse_mailbox(text)


def test_retries_back_off_and_end_after_a_day():
    assert [retry_in(attempts, 0, 0, 0) for attempts in (1, 2, 3, 10_000)] == [1, 2, 4, 300]
    assert (retry_in(1, 0, 90, 0), retry_in(1, 0, 1e9, 0), retry_in(1, 86400, 0, 0)) == (90, 3600, None)


CONTACT = "contacts: {ops: {slack: URL}}\n"
SMTP = "settings: {smtp: {host: h, from: a@b.c%s}}\n"
STEP = "workflows: {w: {steps: [{id: a, %s}]}}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CONTACT + "alerts: {a: {events: run_failed, to: [opps]}}", "to[0]: there is no contact 'opps'; did you mean"),
        (CONTACT + "alerts: {a: {events: run_failed, to: ops, triggers: t}}", "there is no trigger 't'"),
        (CONTACT + "alerts: {a: {events: [failed], to: ops}}", "takes one of"),
        (CONTACT + "alerts: {a: {events: [], to: ops}}", "cannot be empty"),
        (CONTACT + "alerts: {a: {events: events_lost, to: ops, modes: test}}", "never happens in a test"),
        (CONTACT + "alerts: {a: {events: run_failed, to: ops, subject: '{{ event.id }}'}}", "can use alert, run"),
        ("contacts: {c: {slack: 'https://hooks.example/x'}}", "takes a secret's name"),
        ("contacts: {c: {slack: A, webhook: B}}", "reached in one way"),
        ("contacts: {c: {slack: A, sign: B}}", "applies to a webhook"),
        ("contacts: {c: {}}", "needs email, webhook or slack"),
        ("contacts: {c: {email: a@b.c}}", "needs a mail server"),
        (STEP % "email: {to: a@b.c, subject: s, body: b}", "needs a mail server"),
        (STEP % "notify: {to: ops, text: t}", "there is no contact 'ops'"),
        (SMTP % "" + STEP % "email: {to: a@b.c, subject: s}", "needs body, html or both"),
        (SMTP % "" + STEP % "email: {to: 'a@b.c, d@e.f', subject: s, body: b}", "write several as a list"),
        (SMTP % "" + STEP % "email: {to: a@b.c, subject: s, body: b, headers: {BCC: d@e.f}}", "own key 'bcc'"),
        (SMTP % ", username: u", "needs both username and password"),
        (SMTP % ", username: u, password: P, tls: none", "unencrypted"),
        ("settings: {smtp: {host: 'h:25', from: a@b.c}}", "the port has its own key"),
    ],
)
def test_a_faulty_definition(text, message):
    with pytest.raises(InvalidDefinitions) as refusal:
        linking.validate(Sources([("a.yaml", text.encode())]).document)
    [problem] = refusal.value.problems
    assert message in str(problem)
