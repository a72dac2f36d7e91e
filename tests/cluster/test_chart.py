"""The Helm chart, against the real API server. With no kubelet, the tests start the server as its pod would."""

from __future__ import annotations

import base64
import json
from pathlib import Path

import pytest

from harness.api import Api, Json
from harness.environment import ROOT
from harness.process import free_port, loopscope
from harness.server import Server

from .control_plane import ControlPlane
from .objects import ended, now, pod, pod_status, stamp
from .support import expect, sources, values_by

CHART = ROOT / "deploy/chart"
IMAGE = "--set=image.repository=loopscope"


def secret(plane: ControlPlane, namespace: str, name: str, key: str) -> str:
    return base64.b64decode(
        plane.request("GET", f"/api/v1/namespaces/{namespace}/secrets/{name}")["data"][key]
    ).decode()


def arguments(plane: ControlPlane, namespace: str, workload: str) -> list[str]:
    spec = plane.request("GET", f"/apis/apps/v1/namespaces/{namespace}/{workload}")["spec"]["template"]["spec"]
    return spec["containers"][0]["args"]


def as_its_pod(plane: ControlPlane, namespace: str, name: str, folder: Path) -> Server:
    """The deployment's own arguments and service account, with its mounts in `folder` and its ports on loopback."""
    mounts = {
        "auth/token": (f"{name}-token", "token-file"),
        "scrape/prometheus.yml": (f"{name}-scrape", "prometheus.yml"),
        "forward/forward.yml": (f"{name}-forward", "forward.yml"),
        "rules/rules.yml": (f"{name}-rules", "rules.yml"),
        "clickhouse/password": ("clickhouse", "password"),
    }
    port, given = free_port(), arguments(plane, namespace, f"deployments/{name}")
    for path, (source, key) in mounts.items():
        if any(argument.endswith(path) for argument in given):
            (folder / path).parent.mkdir(parents=True)
            (folder / path).write_text(secret(plane, namespace, source, key))
    moved = {"=/data": f"={folder}/data", "=/etc/loopscope": f"={folder}", "=:4318": f"={port}"}
    for old, new in (moved | {"=:4317": "=0", "=:25888": "=0"}).items():
        given = [argument.replace(old, new) for argument in given]
    return Server(folder, port, given, {"KUBECONFIG": str(plane.kubeconfig_of(namespace, name))})


@pytest.mark.usefixtures("account")
def test_a_gpu_pod_that_is_killed_becomes_a_finding_on_its_run(
    plane: ControlPlane, namespace: str, tmp_path: Path
) -> None:
    with as_its_pod(plane, "loopscope", "loopscope", tmp_path) as anyone:
        reader, start = Api(anyone.port, secret(plane, "loopscope", "loopscope-token", "token")), now() - 30
        running = pod_status("Running", startTime=stamp(start))
        trainer = plane.create(pod(namespace, "trainer", node="gpu-0", gpus=2), running)
        gpus = f'kube_pod_container_resource_limits{{namespace="{namespace}",resource="nvidia_com_gpu"}}'
        expect(lambda: values_by(reader, gpus, "pod"), {"trainer": 2})

        def attribute(key: str, text: str) -> Json:
            return {"key": key, "value": {"stringValue": text}}

        place = {"rl.run.id": "ppo-1", "k8s.namespace.name": namespace, "k8s.pod.name": "trainer"}
        points = [{"timeUnixNano": (start + step) * 10**9, "asDouble": 1 / step} for step in range(1, 31)]
        metrics = [{"name": "rl.train.loss", "gauge": {"dataPoints": points}}]
        resource = {"attributes": [attribute(*pair) for pair in place.items()]}
        anyone.send_json(
            "metrics", {"resourceMetrics": [{"resource": resource, "scopeMetrics": [{"metrics": metrics}]}]}
        )
        assert anyone.request("GET", "/api/v1/runs").status == 401

        def kills() -> list[Json]:
            return [
                one["subject"] for one in reader.of_run("ppo-1", "findings")["findings"] if one["kind"] == "oom_killed"
            ]

        assert kills() == []
        plane.set_status(trainer, pod_status("Failed", ended("OOMKilled", 137, now())))
        expect(
            lambda: [(one["run"], one["namespace"], one["pod"]) for one in kills()], [("ppo-1", namespace, "trainer")]
        )
        assert "denied" not in sources(reader).values()


def test_every_option_installs_and_an_upgrade_keeps_the_token(
    plane: ControlPlane, namespace: str, tmp_path: Path
) -> None:
    roles = ["endpoints", "endpointslice", "ingress"]
    found = [{"role": role, "attach_metadata": {"namespace": True}} for role in roles]
    jobs = [{"job_name": "own", "kubernetes_sd_configs": found, "relabel_configs": [{"action": "drop"}]}]
    values = {"auth": {"openIngest": False}, "scrape": {"jobs": jobs, "skip": ["apiserver"], "insecureTLS": True}}
    values["agent"] = {"logs": {"enabled": True, "namespaces": ["ml", "team-*"]}}
    destination = {"name": "out", "protocol": "remote_write", "url": f"http://127.0.0.1:{free_port()}"}
    values["forward"] = {"destinations": [destination]}
    values["server"] = {"serviceAccountAnnotations": {"eks.amazonaws.com/role-arn": "made-up"}}
    rule = {"alert": "Always", "expr": "vector(7)", "annotations": {"summary": "It is {{ $value }}"}}
    groups = [{"name": "own", "interval": "1s", "rules": [rule]}]
    values["alerts"] = {"groups": groups, "externalUrl": "https://loopscope.example.com"}
    values["retention"] = {"age": "90d", "spans": "14d", "logs": "30d", "size": "40GB"}
    (tmp_path / "values.json").write_text(json.dumps(values))
    release, tokens = ["upgrade", "--install", "ml", CHART, f"--namespace={namespace}", IMAGE], set()
    for files in [[ROOT / "deploy/eks.yaml"], [ROOT / "deploy/gke.yaml", tmp_path / "values.json"]]:
        done = plane.helm(*release, *(f"--values={file}" for file in files))
        assert done.returncode == 0, done.stderr
        tokens.add(secret(plane, namespace, "ml-loopscope-token", "token"))
        # Flags that the agent does not know would be refused before `--help` is reached.
        assert loopscope(*arguments(plane, namespace, "daemonsets/ml-loopscope-agent"), "--help").returncode == 0
    following = "--follow-logs=/host/var/log/pods/team-*_*/*/*.log"
    assert following in arguments(plane, namespace, "daemonsets/ml-loopscope-agent")
    (token,) = tokens
    assert len(token) >= 32

    with as_its_pod(plane, namespace, "ml-loopscope", tmp_path) as anyone:
        assert anyone.request("POST", "/v1/logs").status == 401
        sender = Api(anyone.port, secret(plane, namespace, "ml-loopscope-token", "ingest-token"))
        sender.send_json("logs", {})
        assert sender.request("GET", "/api/v1/runs").status == 403
        reader, watched = Api(anyone.port, token), ["endpoints", "endpointslices", "ingresses", "namespaces"]
        expect(lambda: {sources(reader).get(name) for name in watched}, {"ok"})
        assert [one["name"] for one in reader.get("/api/v1/forwarding")["destinations"]] == ["out"]
        expect(lambda: "It is 7" in reader.request("GET", "/api/v1/alerts").text, True)


@pytest.mark.usefixtures("account")
def test_the_packaged_chart_runs_the_demo(plane: ControlPlane, namespace: str, tmp_path: Path) -> None:
    assert plane.helm("package", CHART, f"--destination={tmp_path}").returncode == 0
    (package,) = tmp_path.glob("loopscope-*.tgz")
    done = plane.helm("install", "try", package, f"--namespace={namespace}", IMAGE, "--set=demo=true")
    assert done.returncode == 0, done.stderr
    with as_its_pod(plane, namespace, "try-loopscope", tmp_path) as anyone:
        reader = Api(anyone.port, secret(plane, namespace, "try-loopscope-token", "token"))
        expect(lambda: "cartpole-1" in reader.runs(), True)


@pytest.mark.usefixtures("account")
def test_the_service_account_may_only_look(plane: ControlPlane) -> None:
    def may(verb: str, resource: str, subresource: str = "") -> bool:
        attributes = {"verb": verb, "resource": resource, "subresource": subresource}
        spec = {"user": "system:serviceaccount:loopscope:loopscope", "resourceAttributes": attributes}
        review = plane.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
        return review["status"]["allowed"]

    expect(lambda: may("get", "nodes", "metrics"), True)
    for refused in ["list secrets", "list configmaps", "get nodes proxy", "get pods log", "create pods", "patch nodes"]:
        assert not may(*refused.split()), refused


def test_with_tls_the_agents_get_the_authority_and_not_the_key(plane: ControlPlane, namespace: str) -> None:
    values = "--set=tls.existingSecret=issued,pathPrefix=/loopscope,auth.openIngest=false,auth.existingSecret=own"
    done = plane.helm("install", "safe", CHART, f"--namespace={namespace}", IMAGE, values)
    assert done.returncode == 0, done.stderr
    server, agent = (
        plane.request("GET", f"/apis/apps/v1/namespaces/{namespace}/{workload}")["spec"]["template"]["spec"]
        for workload in ["deployments/safe-loopscope", "daemonsets/safe-loopscope-agent"]
    )
    assert server["containers"][0]["readinessProbe"]["httpGet"]["scheme"] == "HTTPS"
    assert f"--url=https://safe-loopscope.{namespace}.svc:4318" in agent["containers"][0]["args"]
    mounted = [volume["secret"] for volume in agent["volumes"] if "secret" in volume]
    keys = {one["secretName"]: [item["key"] for item in one["items"]] for one in mounted}
    assert keys == {"own": ["token"], "issued": ["ca.crt"]}
    for spec in [server, agent]:
        assert loopscope(*spec["containers"][0]["args"], "--help").returncode == 0


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ([], "set image.repository"),
        ([IMAGE, "--set=agent.enable=false"], "enable"),
        ([IMAGE, "--set=scrape.skip={cadviser}"], "cadvisor"),
        ([IMAGE, "--set=server.replicas=2"], "need clickhouse.urls"),
        ([IMAGE, "--set=clickhouse.urls={http://me:secret@clickhouse:8123}"], "clickhouse.existingSecret"),
        ([IMAGE, "--set=clickhouse.urls={http://clickhouse:8123},demo=true"], "server.replicas=1"),
        ([IMAGE, "--set=service.type=LoadBalancer"], "auth.openIngest=false"),
        ([IMAGE, "--set=emf.enabled=true,auth.openIngest=false"], "EMF cannot carry a token"),
    ],
)
def test_bad_values_are_refused(plane: ControlPlane, flags: list[str], complaint: str) -> None:
    done = plane.helm("template", "loopscope", CHART, *flags)
    assert done.returncode != 0
    assert complaint in done.stderr
