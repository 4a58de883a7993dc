"""The email step, against a real mail server."""

import pytest

from support.mail import mail_server

PASSWORD = "k3y/with+odd chars"
LOGIN = {"username": "robot", "password": "API_KEY"}


def email(**fields):
    return {"id": "mail", "email": {"to": "ada@example.com", "subject": "Hello", "body": "Hi", **fields}}


@pytest.fixture
async def mail(user, tmp_path):
    async with mail_server(tmp_path) as mail:
        await use(user, mail)
        yield mail


async def use(user, mail, **changes):
    smtp = {name: value for name, value in (mail.settings | changes).items() if value}
    await user.apply({"settings": {"smtp": smtp}})


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
async def test_mail_goes_encrypted_after_a_login(user, tmp_path, tls):
    async with mail_server(tmp_path, tls, login=("robot", PASSWORD)) as mail:
        await use(user, mail, **LOGIN)
        step = email(
            to=["{{ event.data.name }} <ada@example.com>", "bob@example.com"],
            bcc="audit@example.com",
            subject="Grüße, {{ event.data.name }}",
            body="Dear {{ event.data.name }}\n.\nend",
            html="<p>{{ event.data.name }}</p>",
            headers={"List-Unsubscribe": "<https://example.com/u>", "Reply-To": "Büro <desk@example.com>"},
        )
        run = await user.run_once([step], {"name": "Åda <b>"})
    assert run["state"] == "succeeded", run["reason"]
    [letter] = mail.letters
    assert letter.encrypted
    assert letter.recipients == ["ada@example.com", "bob@example.com", "audit@example.com"]
    assert (letter.sender, letter.subject) == ("hairspring@example.com", "Grüße, Åda <b>")
    assert (letter.body(), letter.body("html")) == ("Dear Åda <b>\n.\nend", "<p>Åda &lt;b&gt;</p>")
    assert letter.message["To"].addresses[0].display_name == "Åda <b>"
    assert letter.message["List-Unsubscribe"] == "<https://example.com/u>"
    assert b"audit" not in letter.raw
    assert run["steps"][0]["output"] == {
        "message_id": letter.message["Message-ID"],
        "accepted": letter.recipients,
        "refused": {},
    }


@pytest.mark.parametrize(
    ("served", "changes", "error"),
    [
        ("starttls", {"ca_file": None}, "TLS failed: unable to get local issuer certificate"),
        ("implicit", {"ca_file": None}, "TLS failed: unable to get local issuer certificate"),
        ("starttls", {"ca_file": __file__}, "outside what HAIRSPRING_CONNECTION_FILES lists"),
        ("none", {"tls": None}, "STARTTLS extension not supported"),
        ("starttls", LOGIN | {"password": "NEXT"}, "SMTP 535"),
        ("starttls", LOGIN | {"password": "UNSET"}, "HAIRSPRING_SECRET_UNSET"),
    ],
)
async def test_nothing_is_sent_without_trust_and_a_login(user, tmp_path, served, changes, error):
    async with mail_server(tmp_path, served, login=("robot", PASSWORD)) as mail:
        await use(user, mail, **changes)
        run = await user.run_once([email()])
    assert run["state"] == "failed" and error in run["reason"]
    assert len(run["steps"][0]["attempts"]) == 1
    assert not mail.letters


async def test_a_passing_refusal_is_retried_and_gives_nobody_two(user, mail):
    mail.refusals = {"bob@example.com": ["450 greylisted"], "eve@example.com": ["550 unknown"]}
    run = await user.run_once([email(to=["ada@example.com", "bob@example.com", "eve@example.com"])])
    assert [attempt["error"] for attempt in run["steps"][0]["attempts"]] == [
        "SMTP 450: greylisted (for bob@example.com)",
        None,
    ]
    assert [letter.recipients for letter in mail.letters] == [["ada@example.com", "bob@example.com"]]
    assert run["steps"][0]["output"]["refused"] == {"eve@example.com": "SMTP 550: unknown"}


async def test_a_lasting_refusal_is_not_retried(user, mail):
    mail.replies = ["554 no thanks"]
    run = await user.run_once([email()])
    assert [attempt["error"] for attempt in run["steps"][0]["attempts"]] == ["SMTP 554: no thanks"]


async def test_a_repeat_has_the_same_message_id(user, mail):
    mail.accepting.clear()
    await user.define([email() | {"retry": {"max": 3, "delay": "10ms"}}])
    run_id = await user.fire(user.name)
    await mail.received(1)
    mail.drop_connections()
    mail.accepting.set()
    assert (await user.wait(run_id, timeout=30))["state"] == "succeeded"
    first, second = mail.letters
    assert first.message["Message-ID"] == second.message["Message-ID"]


async def test_a_campaign_reuses_connections_and_replaces_dropped_ones(user, mail):
    await use(user, mail, connections=2)
    step = email(to="{{ record }}") | {"for_each": "{{ event.data }}", "parallel": 10, "retry": {"max": 0}}
    for _ in range(2):
        run = await user.run_once([step], [f"reader{number}@example.com" for number in range(40)])
        assert run["state"] == "succeeded", run["reason"]
        mail.drop_connections()
    assert len({letter.message["Message-ID"] for letter in mail.letters}) == len(mail.letters) == 80
    assert len(mail.connections) <= 4


async def test_line_breaks_stay_text(user, mail):
    text = "{{ event.data }}"
    step = email(to=f"{text} <ada@example.com>", subject=text, headers={"X-Note": text})
    await user.run_once([step], "one\r\nBcc: eve@example.com")
    [letter] = mail.letters
    assert letter.recipients == ["ada@example.com"] and "Bcc" not in letter.message
    assert letter.subject == letter.message["X-Note"] == "one Bcc: eve@example.com"

    run = await user.run_once([email(to=text)], "ada@example.com\r\nBcc: eve@example.com")
    assert "is not an e-mail address" in run["reason"] and len(mail.letters) == 1


async def test_a_test_run_shows_the_letter_and_sends_nothing(user, mail):
    await user.define([email(subject="For {{ event.data }}")])
    run = await user.wait(await user.fire(user.name, data="Ada", mode="test"), timeout=30)
    assert run["steps"][0]["output"]["email"]["subject"] == "For Ada"
    assert not mail.connections


async def test_an_empty_cc_is_left_out_and_a_domain_is_the_one_that_was_written(user, mail):
    run = await user.run_once([email(to="ada@faß.example", cc="{{ event.data.cc }}")], {"cc": None})
    assert run["state"] == "succeeded", run["reason"]
    assert mail.letters[0].recipients == ["ada@xn--fa-hia.example"]


async def test_an_address_that_needs_smtputf8_is_sent_on_a_new_plain_connection(user, tmp_path):
    async with mail_server(tmp_path, "none") as mail:
        await use(user, mail)
        assert (await user.run_once([email(to="åda@example.com")]))["state"] == "succeeded"
    assert mail.letters[0].recipients == ["åda@example.com"]
