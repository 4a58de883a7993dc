"""Real servers that ask for TLS and credentials: PostgreSQL, PgBouncer in front of it, and nats-server."""

import asyncio
import base64
import json
import os
import shutil
import socket
import tempfile
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from urllib.parse import urlencode

import asyncpg
import nkeys
import trustme

from hairspring_services.cli.up.nats import find_binary
from hairspring_services.cli.up.postgres import Postgres
from hairspring_services.cli.up.processes import Child
from support.cluster import free_port, kill

PASSWORD = "pw-hunter2"


class Certificates:
    """Files of an authority, of a server at 127.0.0.1 and a client that it signed, and of an unrelated authority."""

    def __init__(self, folder):
        authority = trustme.CA()
        server, client = authority.issue_cert("127.0.0.1"), authority.issue_cert("client.invalid")
        pems = {
            "ca": authority.cert_pem,
            "other_ca": trustme.CA().cert_pem,
            "server": server.cert_chain_pems[0],
            "server_key": server.private_key_pem,
            "client": client.cert_chain_pems[0],
            "client_key": client.private_key_pem,
        }
        for name, pem in pems.items():
            setattr(self, name, str(folder / f"{name}.pem"))
            pem.write_to_path(getattr(self, name))


async def _start(child, port):
    async def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    child.start()
    await child.wait_until(listens)


class SecuredPostgres:
    """Its role `app` is no superuser, and gets in only by TLS and SCRAM: at `url`, or through PgBouncer."""

    def __init__(self, folder, certificates):
        self.certificates, self.port, self.pooler_port = certificates, free_port(), free_port()
        self._server = Postgres(folder)
        self._server.prepare()
        self._server.child.command += ["--listen_addresses=127.0.0.1", "--ssl=on", "--fsync=off", f"--port={self.port}"]
        self.admin_url = self._server.url = f"{self._server.url}&port={self.port}"
        data = folder / "postgres/data"
        self._owner = data.stat()
        self._give(data / "pg_hba.conf", "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n")
        self._give(data / "server.crt", Path(certificates.server).read_text())
        self._give(data / "server.key", Path(certificates.server_key).read_text())
        self._home = Path(tempfile.mkdtemp())  # PgBouncer will not run as root, and others cannot enter pytest's folder
        os.chown(self._home, self._owner.st_uid, self._owner.st_gid)
        self._pooler = self._pgbouncer(folder)
        self.url = self.url_with()

    def url_with(self, port=None, password=PASSWORD, host="127.0.0.1", database="postgres", ca=None):
        query = urlencode({"sslmode": "verify-full", "sslrootcert": ca or self.certificates.ca})
        return f"postgresql://app:{password}@{host}:{port or self.port}/{database}?{query}"

    def _give(self, file, text):
        file.write_text(text)
        file.chmod(0o600)
        os.chown(file, self._owner.st_uid, self._owner.st_gid)
        return file

    def _pgbouncer(self, folder):
        def copy(name):
            return self._give(self._home / name, Path(getattr(self.certificates, name)).read_text())

        settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": self.pooler_port,
            "unix_socket_dir": "",
            "pool_mode": "transaction",
            "default_pool_size": 4,  # far fewer than its clients, and taken in turn, so that any state would be lost
            "server_round_robin": 1,
            "auth_type": "scram-sha-256",
            "auth_file": self._give(self._home / "users", f'"app" "{PASSWORD}"\n'),
            "client_tls_sslmode": "require",
            "client_tls_cert_file": copy("server"),
            "client_tls_key_file": copy("server_key"),
            "server_tls_sslmode": "require",
        }
        lines = [f"{name} = {value}" for name, value in settings.items()]
        text = "\n".join(["[databases]", f"* = host=127.0.0.1 port={self.port}", "[pgbouncer]", *lines, ""])
        binary = shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")
        assert binary, "pgbouncer is not installed; `./dev test` installs it"
        options = {"user": self._owner.st_uid, "group": self._owner.st_gid, "cwd": "/"}
        command = [binary, str(self._give(self._home / "pgbouncer.ini", text))]
        return Child("PgBouncer", command, folder / "pgbouncer.log", options=options)

    async def _start(self):
        self._server.child.start()
        await self._server.child.wait_until(self._server.is_ready)
        admin = await asyncpg.connect(self.admin_url)
        await admin.execute(f"create role app login createdb password '{PASSWORD}'")
        await admin.close()
        await _start(self._pooler, self.pooler_port)

    @contextmanager
    def running(self):
        try:
            asyncio.run(self._start())
            yield self
        finally:
            kill(self._pooler)
            kill(self._server.child, self._server.child.stop_signal)
            self._server.clean_up()
            shutil.rmtree(self._home)


@asynccontextmanager
async def nats_with(folder, **config):
    """Gives the server's port."""
    port = free_port()
    config = {"listen": f"127.0.0.1:{port}", "jetstream": {"store_dir": str(folder / f"nats-{port}")}, **config}
    (file := folder / f"nats-{port}.conf").write_text(json.dumps(config, indent=2))
    child = Child("nats-server", [find_binary(), "--config", str(file)], folder / f"nats-{port}.log")
    try:
        await _start(child, port)
        yield port
    finally:
        kill(child)


def mutual_tls(certificates):
    files = {"cert_file": certificates.server, "key_file": certificates.server_key, "ca_file": certificates.ca}
    return {**files, "verify": True, "timeout": 30}


def new_key(prefix=nkeys.PREFIX_BYTE_USER):
    return nkeys.from_seed(nkeys.encode_seed(os.urandom(32), prefix))


def _jwt(issuer, subject, kind, **claims):
    def encode(raw):
        return base64.urlsafe_b64encode(raw).rstrip(b"=")

    body = {"iss": issuer.public_key.decode(), "sub": subject.public_key.decode(), "iat": 1, "name": kind}
    parts = ({"typ": "JWT", "alg": "ed25519-nkey"}, {**body, "nats": {"type": kind, "version": 2, **claims}})
    signed = b".".join(encode(json.dumps(part).encode()) for part in parts)
    return (signed + b"." + encode(issuer.sign(signed))).decode()


def new_operator():
    """The configuration of a server that trusts a new operator, and a creds file of a user under it."""
    operator, user = new_key(nkeys.PREFIX_BYTE_OPERATOR), new_key()
    system, account = new_key(nkeys.PREFIX_BYTE_ACCOUNT), new_key(nkeys.PREFIX_BYTE_ACCOUNT)
    unlimited = dict.fromkeys(("subs", "data", "payload"), -1)
    limits = unlimited | dict.fromkeys(("conn", "mem_storage", "disk_storage", "streams", "consumer"), -1)
    config = {
        "operator": _jwt(operator, operator, "operator"),
        "system_account": system.public_key.decode(),
        "resolver": "MEMORY",
        "resolver_preload": {
            system.public_key.decode(): _jwt(operator, system, "account"),
            account.public_key.decode(): _jwt(operator, account, "account", limits=limits),
        },
    }
    # Only those that the manual lists.
    rights = {
        "pub": {"allow": ["events.>", "hairspring.>", "$JS.API.>"]},
        "sub": {"allow": ["hairspring.>", "signals.*"]},
    }
    blocks = {"NATS USER JWT": _jwt(account, user, "user", **unlimited, **rights), "USER NKEY SEED": user.seed.decode()}
    return config, "\n".join(
        f"-----BEGIN {name}-----\n{text}\n------END {name}------\n" for name, text in blocks.items()
    )
