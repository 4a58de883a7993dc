"""Runs the containers of rendered manifests as local processes: their own commands, environments, volumes and probes.

Only what a cluster would provide is stood in for: addresses become ports on loopback, and mounts become folders.
"""

import re
import shutil
import subprocess
from pathlib import Path

import aiohttp
from ruamel.yaml import YAML

from hairspring_services.cli.up.nats import find_binary
from hairspring_services.cli.up.processes import Child
from support.cases import ROOT
from support.cluster import PROGRAM, free_port, kill
from support.waiting import until


def render(overlay, folder):
    """Returns the file that `kubectl kustomize` made, and its objects."""
    shutil.copytree(ROOT / "deploy/kubernetes", folder / "kubernetes")
    # Debian 12's kubectl takes a folder only under `bases`, which later ones still accept.
    file = folder / "kubernetes/overlays" / overlay / "kustomization.yaml"
    file.write_text(file.read_text().replace("resources:\n  - ../../base\n", "bases:\n  - ../../base\nresources:\n"))
    result = subprocess.run(["kubectl", "kustomize", file.parent], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    (rendered := folder / f"{overlay}.yaml").write_text(result.stdout)
    return rendered, list(YAML(typ="safe").load_all(result.stdout))


def mount(folder, files):
    """As the kubelet lays out a ConfigMap or a Secret: a hidden folder, a link to it, and a link for each key."""
    (stamped := folder / "..2027_01_01_00_00_00.1").mkdir(parents=True)
    (folder / "..data").symlink_to(stamped.name)
    for name, text in files.items():
        (stamped / name).write_text(text)
        (folder / name).symlink_to(f"..data/{name}")


class Pods:
    def __init__(self, objects, secrets, folder):
        self._folder, self._children = folder, []
        self._objects = {(each["kind"], each["metadata"]["name"]): each for each in objects}
        self._data = secrets | {
            name: each["data"] for (kind, name), each in self._objects.items() if kind == "ConfigMap"
        }
        self.addresses = {}  # from those in the cluster to those here

    def named(self, kind):
        return [name for each, name in self._objects if each == kind]

    def plan(self, kind, name, number=0):
        """A pod with its ports, which others can then refer to by the names that its Services give it."""
        workload = self._objects[kind, name]
        pod = Pod(f"{name}-{number}", workload["spec"]["template"], self._folder)
        for service_name in self.named("Service"):
            service = self._objects["Service", service_name]["spec"]
            if service["selector"].items() <= pod.labels.items():
                host = (
                    f"{pod.name}.{service_name}"
                    if workload["spec"].get("serviceName") == service_name
                    else service_name
                )
                for port in service["ports"]:
                    self.addresses[f"{host}:{port['port']}"] = pod.address(port.get("targetPort", port["port"]))
        return pod

    def start(self, pod):
        pod.launch(self._data, self.addresses)
        self._children.append(pod.child)
        return pod

    def close(self):
        for child in self._children:
            kill(child)


class Pod:
    def __init__(self, name, template, folder):
        self.name, self.labels, self._spec = name, template["metadata"]["labels"], template["spec"]
        [self._container], self._home = self._spec["containers"], folder / name
        self._numbers = {port["name"]: port["containerPort"] for port in self._container.get("ports", ())}
        self._ports = {number: free_port() for number in self._numbers.values()}
        self._home.mkdir()

    def address(self, port):
        return f"127.0.0.1:{self._ports[self._numbers.get(port, port)]}"

    def launch(self, data, addresses):
        mounts = {each["mountPath"]: each["name"] for each in self._container.get("volumeMounts", ())}
        swaps = addresses | {f"0.0.0.0:{number}": self.address(number) for number in self._ports}
        swaps |= {path: str(self._home / name) for path, name in mounts.items()}
        pattern = re.compile("|".join(map(re.escape, sorted(swaps, key=len, reverse=True))))

        def here(text):
            return pattern.sub(lambda found: swaps[found[0]], text)

        for volume in self._spec.get("volumes", ()):
            source = volume.get("configMap") or volume["secret"]
            name = source.get("name") or source["secretName"]
            files = data.get(name, {}) if source.get("optional") else data[name]
            mount(self._home / volume["name"], {key: here(text) for key, text in files.items()})
        variables = self._variables(data)
        program, *arguments = (here(_expand(word, variables)) for word in self._container["command"])
        variables = {name: here(value) for name, value in variables.items()}
        if self._ports and "HAIRSPRING_PORT" in variables:
            listen = here(f"{variables['HAIRSPRING_HOST']}:{variables['HAIRSPRING_PORT']}")
            variables["HAIRSPRING_HOST"], variables["HAIRSPRING_PORT"] = listen.split(":")
            assert variables["HAIRSPRING_HOST"] == "127.0.0.1", "it does not listen on the port that its pod declares"
        command = [{"hairspring": PROGRAM, "nats-server": find_binary()}[program], *arguments]
        self.child = Child(self.name, command, Path(f"{self._home}.log"), options={"env": variables, "cwd": self._home})
        self.child.start()

    def _variables(self, data):
        variables = {}
        for source in self._container.get("envFrom", ()):
            variables |= data[(source.get("configMapRef") or source["secretRef"])["name"]]
        for entry in self._container.get("env", ()):
            match entry:
                case {"value": value}:
                    value = _expand(value, variables)
                case {"valueFrom": {"secretKeyRef": reference}}:
                    value = data[reference["name"]][reference["key"]]
                case _:
                    assert entry["valueFrom"] == {"fieldRef": {"fieldPath": "metadata.name"}}
                    value = self.name
            variables[entry["name"]] = value
        return variables

    async def passes(self, probe):
        target = self._container[probe]["httpGet"]
        try:
            async with aiohttp.request("GET", f"http://{self.address(target['port'])}{target['path']}") as response:
                return response.ok
        except aiohttp.ClientError:
            return False

    async def become_ready(self):
        await self.child.wait_until(lambda: self.passes("readinessProbe"))
        for probe in self._container.keys() & {"startupProbe", "livenessProbe"}:
            assert await self.passes(probe), f"{self.name} fails its {probe}"

    async def complete(self):
        """As a Job does, it tries again after a failure."""
        for _ in range(10):
            await until(lambda: not self.child.is_running, f"{self.name} to end", 60)
            if self.child.process.returncode == 0:
                return
            self.child.start()
        raise AssertionError(self.child.log.read_text())


def _expand(text, variables):
    return re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], text)
