"""What deploy/ holds is valid, and its containers work when they are run as local processes."""

import asyncio
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import asyncpg
import nats
import pytest
from ruamel.yaml import YAML

from hairspring import Client
from hairspring_core.config import from_environment
from hairspring_core.messages.overview import SERVICES
from hairspring_services.cli.arguments import build_parser
from hairspring_services.gateway.routes import ROUTES
from hairspring_services.gateway.subprocess_pool import PLANS, PREVIEWS
from support.cases import ROOT
from support.pods import Pods, render
from support.secured import PASSWORD, Certificates, SecuredPostgres
from support.waiting import until

TOKEN = "a-token-that-is-long-enough-to-be-taken"
# nats-server would read these as numbers, if they reached it without quotes.
SECRETS = {
    "hairspring-token": {"token": TOKEN},
    "hairspring-servers": {"PGPASSWORD": PASSWORD, "HAIRSPRING_NATS_PASSWORD": "12e45f"},
    "nats-publisher": {"password": "1234"},
}


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    return {overlay: render(overlay, tmp_path_factory.mktemp(overlay)) for overlay in ("bundled", "external")}


@pytest.fixture
def secured(tmp_path):
    with SecuredPostgres(tmp_path, Certificates(tmp_path)).running() as server:
        yield server


def of_kind(objects, *kinds):
    return [each for each in objects if each["kind"] in kinds]


def test_both_overlays_pass_strict_validation(rendered, tmp_path):
    """The validator has no schema for the Gateway API."""
    objects = [each for _, objects in rendered.values() for each in objects]
    distinct = [
        each for number, each in enumerate(objects) if each not in objects[:number] and each["kind"] != "HTTPRoute"
    ]
    YAML(typ="safe").dump_all(distinct, tmp_path / "all.yaml")
    command = [Path(sys.executable).with_name("kubernetes-validate"), "--strict", tmp_path / "all.yaml"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout.count("INFO")) == (0, len(distinct)), result.stdout


def test_every_pod_is_confined_and_every_service_outlives_one_replica(rendered):
    _, objects = rendered["bundled"]
    assert of_kind(objects, "Secret") == []
    for workload in of_kind(objects, "Deployment", "StatefulSet", "Job"):
        pod = workload["spec"]["template"]
        [container], labels = pod["spec"]["containers"], pod["metadata"]["labels"]
        assert pod["spec"]["securityContext"]["runAsNonRoot"] and container["securityContext"]["readOnlyRootFilesystem"]
        assert container["resources"].keys() == {"requests", "limits"}
        assert any(
            policy["spec"]["podSelector"]["matchLabels"].items() <= labels.items()
            and len(policy["spec"]["policyTypes"]) == 2
            for policy in of_kind(objects, "NetworkPolicy")
        )
    fewest = {
        each["spec"]["scaleTargetRef"]["name"]: each["spec"]["minReplicas"]
        for each in of_kind(objects, "HorizontalPodAutoscaler")
    }
    budgets = [each["spec"]["selector"] for each in of_kind(objects, "PodDisruptionBudget")]
    deployments = {each["metadata"]["name"]: each["spec"] for each in of_kind(objects, "Deployment")}
    assert deployments.keys() == {f"hairspring-{name}" for name in SERVICES}
    for name, spec in deployments.items():
        assert (spec.get("replicas") or fewest[name], spec["selector"] in budgets) == (2, True)
    [gateway] = deployments["hairspring-gateway"]["template"]["spec"]["containers"]
    assert int(gateway["resources"]["limits"]["memory"].removesuffix("Mi")) * 2**20 > PLANS.memory + PREVIEWS.memory


def test_the_http_route_has_every_route_and_the_console_but_no_probe(rendered):
    [http_route] = of_kind(rendered["external"][1], "HTTPRoute")
    [rule] = http_route["spec"]["rules"]
    ports = {
        each["metadata"]["name"]: each["spec"]["ports"][0]["port"]
        for each in of_kind(rendered["external"][1], "Service")
    }
    assert [ports[backend["name"]] for backend in rule["backendRefs"]] == [
        backend["port"] for backend in rule["backendRefs"]
    ]

    def is_routed(path):
        return any(
            path == each["value"] or (each["type"] == "PathPrefix" and path.startswith(each["value"].rstrip("/") + "/"))
            for each in (match["path"] for match in rule["matches"])
        )

    assert all(map(is_routed, ["/", "/console/", *(route.path for route in ROUTES)]))
    assert not any(map(is_routed, ["/metrics", "/healthz", "/readyz"]))


def test_the_external_overlay_and_the_compose_file_give_settings_and_commands_that_exist(rendered):
    [settings] = [each["data"] for each in of_kind(rendered["external"][1], "ConfigMap") if "PGSSLMODE" in each["data"]]
    config = from_environment(settings)
    assert (config.stream_replicas, bool(config.nats_access.creds_file), bool(config.nats_access.ca_file)) == (
        3,
        True,
        True,
    )
    services = YAML(typ="safe").load(ROOT / "deploy/compose.yaml")["services"]
    ours = [build_parser().parse_args(each["command"]) for each in services.values() if each["image"] == "hairspring"]
    assert {each.service for each in ours if "service" in each} == set(SERVICES)
    assert from_environment(services["gateway"]["environment"]).nats_access.user == "hairspring"


async def test_the_bundled_overlay_migrates_applies_and_runs_a_workflow(rendered, secured, tmp_path):
    admin = await asyncpg.connect(secured.admin_url)
    await admin.execute(f"alter role hairspring password '{PASSWORD}'")
    await admin.execute("create database hairspring owner hairspring")
    await admin.close()
    with closing(Pods(rendered["bundled"][1], SECRETS, tmp_path)) as pods:
        pods.addresses["postgres:5432"] = f"127.0.0.1:{urlsplit(secured.url).port}"
        nodes = [pods.plan("StatefulSet", "nats", number) for number in range(3)]
        services = [pods.plan("Deployment", name) for name in pods.named("Deployment")]
        await asyncio.gather(*(pods.start(pod).become_ready() for pod in nodes))
        for pod in services:
            pods.start(pod)
        await until(lambda: services[-1].passes("livenessProbe"))
        assert not await services[-1].passes("readinessProbe")
        await pods.start(pods.plan("Job", "hairspring-migrate")).complete()
        await asyncio.gather(*(pod.become_ready() for pod in services))
        await pods.start(pods.plan("Job", "hairspring-apply")).complete()

        gateway = f"http://{pods.addresses['hairspring-gateway:8470']}"
        async with await nats.connect(f"nats://publisher:1234@{nodes[0].address('client')}") as publisher:
            await publisher.jetstream().publish("events.hello", b'{"name": "cluster"}', timeout=30)
        async with Client(gateway, TOKEN) as client:

            async def runs():
                return [run async for run in client.runs(trigger="hello", state="succeeded")]

            [run] = await until(runs)
            assert (await client.run(run["id"]))["steps"][0]["output"] == "Hello, cluster!"
        async with aiohttp.request("GET", f"{gateway}/console/") as response:
            assert response.status == 200
        async with await nats.connect(f"nats://hairspring:12e45f@{nodes[1].address('client')}") as service:
            assert len((await service.jetstream().stream_info("HAIRSPRING_EVENTS")).cluster.replicas) == 2
        assert [pod.name for pod in services if "Traceback" in pod.child.log.read_text()] == []
