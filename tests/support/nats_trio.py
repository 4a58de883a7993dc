"""A real cluster of three nats-servers on loopback, whose nodes can be killed and revived."""

import json
import shutil

import nats
import nats.errors

from hairspring_services.cli.up.nats import Nats
from support.waiting import until


class NatsTrio:
    """`nodes` are as `up` would start them, with routes added. Kill one with `kill(node.child)`."""

    def __init__(self, folder, ports):
        """Takes six free ports."""
        self.ports, routes = ports[:3], [f"127.0.0.1:{port}" for port in ports[3:]]
        self.nodes = []
        for number, port in enumerate(self.ports):
            (home := folder / f"nats-{number}").mkdir()
            node = Nats(home, port, "events")
            node.name, node.home = f"nats-{number}", home
            config = json.loads((home / "nats.conf").read_text())
            config["server_name"] = node.name
            config["cluster"] = {"name": "trio", "listen": routes[number], "routes": [f"nats://{r}" for r in routes]}
            (home / "nats.conf").write_text(json.dumps(config))
            self.nodes.append(node)
        self.url = ",".join(node.url for node in self.nodes)

    async def start(self, wiped=False):
        """Starts the nodes that are not running, and waits until JetStream answers."""
        for node in self.nodes:
            if not node.child.is_running:
                if wiped:
                    shutil.rmtree(node.home / "nats")
                node.child.start()
        for node in self.nodes:
            await node.child.wait_until(node.is_ready)
        await until(lambda: self._ask("INFO"), "JetStream to elect a leader", 60)

    async def revive(self, node, stream="HAIRSPRING_EVENTS"):
        """Returns once the node has caught up, so that another may be lost."""
        node.child.start()
        await node.child.wait_until(node.is_ready)

        async def whole():
            group = await self._group(stream)
            return [peer["current"] and not peer.get("offline") for peer in group.get("replicas", [])] == [True, True]

        await until(whole, f"{node.name} to catch up", 60)

    async def leader(self, stream="HAIRSPRING_EVENTS"):
        async def find():
            name = (await self._group(stream)).get("leader")
            return next((node for node in self.nodes if node.name == name and node.child.is_running), None)

        return await until(find, "the stream to have a leader", 60)

    async def _group(self, stream):
        return (await self._ask(f"STREAM.INFO.{stream}") or {}).get("cluster", {})

    async def _ask(self, action):
        async with await nats.connect(next(node.url for node in self.nodes if node.child.is_running)) as client:
            try:
                reply = json.loads((await client.request(f"$JS.API.{action}", timeout=0.5)).data)
            except nats.errors.Error:
                return None
        return None if "error" in reply else reply
