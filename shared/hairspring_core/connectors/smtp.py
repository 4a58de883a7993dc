"""Outbound SMTP, over connections that are kept while there is more to send."""

import asyncio
import socket
import ssl
import time
from contextlib import suppress

import aiosmtplib

from hairspring_core.connectors.emails import OutgoingEmail
from hairspring_core.connectors.files import permitted_file
from hairspring_core.connectors.http import CallError, open_socket
from hairspring_core.connectors.secrets import Scrubber, SecretUse, read_secret
from hairspring_core.connectors.trust import trusting
from hairspring_core.definitions.smtp import Smtp
from hairspring_core.templates import compile_template
from hairspring_core.values.data import excerpt
from hairspring_core.values.mailboxes import one_line, parse_mailbox

_IDLE_SECONDS = 10.0


class Mailer:
    def __init__(self, spec: Smtp) -> None:
        self.spec, self.sender = spec, parse_mailbox(spec.sender)
        self._turns = asyncio.Semaphore(spec.connections)
        self._idle: dict[aiosmtplib.SMTP, asyncio.TimerHandle] = {}
        self._scrub = Scrubber(())

    def close(self) -> None:
        for client in list(self._idle):
            self._hang_up(client)

    async def send(self, letter: OutgoingEmail) -> dict[str, str]:
        """Returns the recipients that were refused for good, if others were not. The caller sets the timeout.

        Raises CallError. If a recipient is refused for now, nobody is sent it, so that a retry gives nobody two.
        """
        try:
            message = letter.encode(time.time())
            async with self._turns:
                return await self._send(letter, message)
        except (aiosmtplib.SMTPException, OSError, ValueError) as error:
            raise self._explained(error) from None

    async def _send(self, letter: OutgoingEmail, message: bytes) -> dict[str, str]:
        is_ascii = all(address.isascii() for address in (letter.sender.address, *letter.recipients))
        encoding = "ascii" if is_ascii else "utf-8"
        client = await self._begin(letter.sender.address, encoding)
        try:
            refused = {}
            for address in letter.recipients:
                try:
                    await client.rcpt(address, encoding=encoding)
                except aiosmtplib.SMTPRecipientRefused as error:
                    refused[address] = self._reply(error)
                    if error.code < 500 or len(refused) == len(letter.recipients):
                        raise
            await client.data(message)
        except aiosmtplib.SMTPResponseException:
            await self._reset(client)
            raise
        except BaseException:
            client.close()
            raise
        self._keep(client)
        return refused

    async def _begin(self, sender: str, encoding: str) -> aiosmtplib.SMTP:
        """A connection that has accepted the sender. A kept one may have been dropped, or have had its fill."""
        while True:
            if is_kept := bool(self._idle):
                client, timer = self._idle.popitem()
                timer.cancel()
            else:
                client = await self._connect()
            try:
                if encoding != "ascii" and client.is_ehlo_or_helo_needed:  # only the answer to it lists the extensions
                    await client.ehlo()
                if encoding != "ascii" and not client.supports_extension("smtputf8"):
                    raise CallError("the mail server takes no address with letters outside ASCII", False)
                await client.mail(sender, options=[] if encoding == "ascii" else ["SMTPUTF8"], encoding=encoding)
                return client
            except BaseException as error:
                client.close()
                if not is_kept or not isinstance(error, aiosmtplib.SMTPException):
                    raise

    async def _connect(self) -> aiosmtplib.SMTP:
        spec, username, password = self.spec, None, None
        if spec.username and spec.password:
            scope, scrub = SecretUse(spec.username).open({})
            username, password = compile_template(spec.username).text(scope), read_secret(spec.password)
            self._scrub = scrub.plus(password)
        ca_file = spec.ca_file and permitted_file("ca_file", spec.ca_file)
        client = aiosmtplib.SMTP(
            hostname=spec.host,
            username=username,
            password=password,
            timeout=None,
            use_tls=spec.security == "implicit",
            start_tls=spec.security == "starttls",
            tls_context=None if spec.security == "none" else trusting(ca_file),
        )
        await client.connect(sock=await _dial(spec.host, spec.port_in_use))
        return client

    async def _reset(self, client: aiosmtplib.SMTP) -> None:
        try:
            await client.rset()
        except BaseException as error:
            client.close()
            if not isinstance(error, aiosmtplib.SMTPException):
                raise
        else:
            self._keep(client)

    def _keep(self, client: aiosmtplib.SMTP) -> None:
        self._idle[client] = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._hang_up, client)

    def _hang_up(self, client: aiosmtplib.SMTP) -> None:
        self._idle.pop(client).cancel()
        if client.protocol:
            with suppress(aiosmtplib.SMTPException):
                client.protocol.write(b"QUIT\r\n")
        client.close()

    def _reply(self, error: aiosmtplib.SMTPResponseException) -> str:
        return f"SMTP {error.code}: {self._text(error.message)}"

    def _text(self, text: str) -> str:
        return excerpt(one_line(self._scrub.text(text)).encode(errors="replace").decode(), 500)

    def _explained(self, error: Exception) -> CallError:
        cause = error.__cause__ or error
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
            return CallError(f"TLS failed: {getattr(cause, 'verify_message', None) or cause.reason}", False)
        if isinstance(error, aiosmtplib.SMTPResponseException):
            about = f" (for {error.recipient})" if isinstance(error, aiosmtplib.SMTPRecipientRefused) else ""
            return CallError(self._reply(error) + about, error.code < 500)
        if isinstance(error, socket.gaierror):
            return CallError("no connection to the mail server: the host name does not resolve", True)
        if isinstance(error, OSError):
            return CallError(f"no connection to the mail server: {type(error).__name__}", True)
        return CallError(self._text(str(error)), False)


async def _dial(host: str, port: int) -> socket.socket:
    loop = asyncio.get_running_loop()
    addresses = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    while True:
        opened = open_socket(address := addresses.pop(0))
        try:
            opened.setblocking(False)
            await loop.sock_connect(opened, address[4])
            return opened
        except BaseException as error:
            opened.close()
            if not addresses or not isinstance(error, OSError):
                raise
