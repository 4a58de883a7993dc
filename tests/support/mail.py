"""A mail server on loopback.

async with mail_server(tmp_path) as mail:
    await user.apply({"settings": {"smtp": mail.settings}})
    ...
    [letter] = await mail.received(1)
"""

import asyncio
import email
import email.policy
import ssl
from contextlib import asynccontextmanager
from dataclasses import dataclass

import trustme
from aiosmtpd.smtp import SMTP, AuthResult

from support.waiting import until


@dataclass
class Received:
    sender: str
    recipients: list
    raw: bytes
    peer: tuple
    encrypted: bool

    @property
    def message(self):
        return email.message_from_bytes(self.raw, policy=email.policy.default)

    @property
    def subject(self):
        return str(self.message["Subject"])

    def body(self, kind="plain"):
        return self.message.get_body((kind,)).get_content().replace("\r\n", "\n").removesuffix("\n")


class MailServer:
    def __init__(self):
        self.letters = []
        self.settings = {}  # for settings.smtp
        self.refusals = {}  # by recipient, replies such as "450 try later"; each is used once, in order
        self.replies = []  # the same for whole messages
        self.accepting = asyncio.Event()  # while it is clear, a message is taken and its sender is kept waiting
        self.accepting.set()
        self.connections = []

    async def received(self, count, patience=30):
        await until(lambda: len(self.letters) >= count, f"{count} e-mails", patience)
        return self.letters

    def drop_connections(self):
        for connection in self.connections:
            if connection.transport:
                connection.transport.abort()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.refusals.get(address):
            return self.refusals[address].pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.replies:
            return self.replies.pop(0)
        encrypted = server.transport.get_extra_info("ssl_object") is not None
        self.letters.append(Received(envelope.mail_from, envelope.rcpt_tos, envelope.content, session.peer, encrypted))
        await self.accepting.wait()
        return "250 OK"


@asynccontextmanager
async def mail_server(folder, tls="starttls", login=None, port=0):
    """`login` is the username and password that it demands."""
    mail, context = MailServer(), None
    mail.settings = {"host": "127.0.0.1", "from": "Hairspring <hairspring@example.com>", "tls": tls}
    if tls != "none":
        authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1", "localhost").configure_cert(context)
        mail.settings["ca_file"] = str(folder / f"mail-ca-{id(mail)}.pem")
        authority.cert_pem.write_to_path(mail.settings["ca_file"])

    def authenticate(server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login.decode(), given.password.decode()) == login, handled=False)

    def connection():
        options = {"tls_context": context, "require_starttls": True} if tls == "starttls" else {}
        if login:
            options |= {"authenticator": authenticate, "auth_required": tls == "starttls"}
            options |= {"auth_require_tls": tls == "starttls"}  # it does not see implicit TLS
        mail.connections.append(SMTP(mail, hostname="mail.test", enable_SMTPUTF8=True, **options))
        return mail.connections[-1]

    server = await asyncio.get_running_loop().create_server(
        connection, "127.0.0.1", port, ssl=context if tls == "implicit" else None
    )
    mail.settings["port"] = server.sockets[0].getsockname()[1]
    try:
        yield mail
    finally:
        server.close()
        mail.accepting.set()
        mail.drop_connections()
