"""Pods, nodes and events become series and logs, whatever the API does meanwhile."""

from __future__ import annotations

import json
import signal
from collections import Counter
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from harness.api import Api
from harness.process import loopscope
from harness.server import Server

from .control_plane import ControlPlane, write_kubeconfig
from .objects import GPU, condition, ended, job, now, owned_by, pod, pod_status, stamp, thing
from .support import Request, expect, sources, stand_in, values_by, watching


def logged(api: Api, attribute: str, value: str) -> Counter[str]:
    logs = api.get("/api/v1/logs", service="kubernetes", start=0)["logs"]
    return Counter(log["body"] for log in logs if log["attributes"].get(attribute) == value)


def test_a_gpu_pod_waits_runs_is_killed_twice_and_goes(plane: ControlPlane, namespace: str, watcher: Server) -> None:
    def series(name: str, label: str) -> dict[str, float]:
        return values_by(watcher, f'kube_pod_{name}{{namespace="{namespace}"}}', label)

    owner, start = plane.create(job(namespace, "train")), now() - 60
    waiting = condition("PodScheduled", start, "Unschedulable", f"Insufficient {GPU}.", "False")
    trainer = pod(namespace, "trainer", owned_by(owner), gpus=2)
    trainer["spec"]["restartPolicy"] = "OnFailure"
    plane.create(trainer, {"conditions": [waiting]})
    expect(lambda: series("status_unschedulable", "pod"), {"trainer": 1})
    assert series("container_resource_requests", "resource") == {"nvidia_com_gpu": 2, "memory": 2**34, "cpu": 0.5}
    assert series("container_resource_limits", "unit") == {"integer": 2, "byte": 2**34}
    assert series("owner", "owner_name") == {"train": 1}

    first, second = ended("OOMKilled", 137, start + 10), ended("OOMKilled", 137, start + 20)
    plane.set_status(trainer, pod_status("Running", first, conditions=[]))
    plane.set_status(trainer, pod_status("Running", last=first, restarts=1))
    plane.set_status(trainer, pod_status("Running", last=second, restarts=2))
    expect(lambda: series("container_status_restarts_total", "container"), {"main": 2})
    assert series("status_phase", "phase") == {"Running": 1}
    assert series("container_status_last_terminated_reason", "reason") == {"OOMKilled": 1}
    assert series("status_unschedulable", "pod") == series("container_status_terminated_reason", "reason") == {}

    # A restart finds the second kill still in the pod's status.
    assert watcher.stop(signal.SIGTERM) == 0
    watcher.start()
    expect(lambda: sources(watcher)["pods"], "ok")
    preempted = condition("DisruptionTarget", start + 30, "PreemptionByScheduler", "for a higher priority")
    plane.set_status(trainer, {"conditions": [preempted]})
    plane.delete(trainer)
    expect(lambda: series("info", "pod"), {})
    wanted = {
        f"The pod waits for a node with 2 GPUs: Insufficient {GPU}.": 1,
        "Container main ran out of memory and was killed": 2,
        "The pod was evicted (PreemptionByScheduler): for a higher priority": 1,
    }
    expect(lambda: logged(watcher, "k8s.namespace.name", namespace), wanted)


def test_a_spot_node_and_its_events(plane: ControlPlane, namespace: str, watcher: Server) -> None:
    labels = {"labels": {"eks.amazonaws.com/capacityType": "SPOT"}}
    spec = {"taints": [{"key": "aws-node-termination-handler/spot-itn", "effect": "NoSchedule"}]}
    status = {"capacity": {GPU: "8"}, "conditions": [condition("Ready", now(), status="False")]}
    plane.create(thing("v1", "Node", None, "spot-0", labels, spec=spec, status=status))
    about = {"involvedObject": {"kind": "Node", "name": "spot-0"}, "lastTimestamp": stamp(now())}
    plane.create(thing("v1", "Event", "default", namespace, reason="Rebooted", message="again", count=1, **about))
    # A watch that has not listed the event yet would see only its second count.
    expect(lambda: logged(watcher, "k8s.node.name", "spot-0")["Rebooted: again"], 1)
    plane.request("PATCH", f"/api/v1/namespaces/default/events/{namespace}", {"count": 2})

    expect(lambda: values_by(watcher, "kube_node_status_allocatable", "resource"), {"nvidia_com_gpu": 8})
    assert values_by(watcher, 'kube_node_status_condition{condition="Ready"}', "status") == {"false": 1}
    assert values_by(watcher, "kube_node_labels", "label_eks_amazonaws_com_capacity_type") == {"SPOT": 1}
    wanted = {"The cloud is taking the node spot-0 back": 1, "Rebooted: again": 2}
    expect(lambda: logged(watcher, "k8s.node.name", "spot-0"), wanted)


def test_a_denied_resource_costs_only_itself(plane: ControlPlane, namespace: str, tmp_path: Path) -> None:
    rbac = "rbac.authorization.k8s.io"
    rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch"]}
    plane.create(thing("v1", "ServiceAccount", namespace, "narrow"))
    plane.create(thing(f"{rbac}/v1", "ClusterRole", None, namespace, rules=[rule]))
    binding = {"roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": namespace}}
    binding["subjects"] = [{"kind": "ServiceAccount", "namespace": namespace, "name": "narrow"}]
    plane.create(thing(f"{rbac}/v1", "ClusterRoleBinding", None, namespace, **binding))
    plane.create(pod(namespace, "seen"))

    with watching(tmp_path, plane.kubeconfig_of(namespace, "narrow")) as server:
        up = 'loopscope_kubernetes_watch_up{resource=~"pods|nodes"}'
        expect(lambda: values_by(server, up, "resource"), {"pods": 1, "nodes": 0})
        expect(lambda: values_by(server, f'kube_pod_info{{namespace="{namespace}"}}', "pod"), {"seen": 1})
        wider = {"rules": [rule | {"resources": ["pods", "nodes"]}]}
        plane.request("PATCH", f"/apis/{rbac}/v1/clusterroles/{namespace}", wider)
        expect(lambda: sources(server)["nodes"], "ok")
        assert server.output().count("denies access to nodes") == server.output().count("denies access to jobs") == 1
        assert "allow `list` and `watch` on jobs.batch" in server.output()


def test_watches_outlive_the_api_server(plane: ControlPlane, namespace: str, watcher: Server) -> None:
    def pods() -> set[str]:
        return set(values_by(watcher, f'kube_pod_info{{namespace="{namespace}"}}', "pod"))

    before = plane.create(pod(namespace, "before"))
    expect(pods, {"before"})
    plane.kill_api()
    try:
        watcher.wait_for_output("cannot reach the Kubernetes API")
        expect(lambda: {sources(watcher)[name] for name in ("pods", "nodes", "jobs")}, {"failing"})
        assert pods() == {"before"}
        assert watcher.output().count("cannot reach the Kubernetes API") == 1
        assert "ERROR" not in watcher.output()
        # Stopped, it misses the changes, and does not wait ever longer between its tries.
        watcher.process.send_signal(signal.SIGSTOP)
    finally:
        plane.start_api()
    plane.delete(before)
    plane.create(pod(namespace, "after"))
    watcher.process.send_signal(signal.SIGCONT)
    expect(pods, {"after"})


def test_an_expired_watch_is_followed_by_a_whole_list_in_pages(tmp_path: Path) -> None:
    def item(name: str, version: int, **more: object) -> object:
        return {"metadata": {"name": name, "uid": name, "resourceVersion": str(version)}, **more}

    def page(items: list[object], **metadata: str) -> str:
        return json.dumps({"metadata": metadata, "items": items})

    def events(*pairs: tuple[str, object]) -> str:
        return "".join(json.dumps({"type": kind, "object": about}) + "\n" for kind, about in pairs)

    lists = [page([item("old", 1), item("kept", 1)], resourceVersion="1")]
    odd = item("odd", 8, spec={"containers": "no list"})
    answers = {
        "1": events(("ADDED", item("brief", 2)), ("BOOKMARK", item("", 3))) + '{"type": "ADD',
        "3": events(("ERROR", {"code": 410, "message": "too old resource version"})),
        "first": page([item("kept", 1), odd], resourceVersion="8", **{"continue": "second"}),
        "second": page([item("new", 8, status={"conditions": None})], resourceVersion="8"),
        "8": "",
    }

    def answer(request: Request) -> tuple[int, str]:
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        if url.path != "/api/v1/pods":
            return 404, "404 page not found"
        place = query.get("resourceVersion") or query.get("continue")
        return 200, answers[place] if place else lists.pop() if lists else answers["first"]

    with stand_in(answer) as api:
        kubeconfig = write_kubeconfig(tmp_path / "config", {"server": f"http://127.0.0.1:{api.port}"}, {})
        with watching(tmp_path, kubeconfig, "--kubernetes-skip=apiserver") as server:
            expect(lambda: set(values_by(server, "kube_pod_info", "pod")), {"kept", "new"})
            assert {labels["pod"] for labels in server.series("kube_pod_info")} == {"old", "brief", "kept", "new"}
            warnings = [line for line in server.output().splitlines() if "WARN" in line]
            assert len(warnings) == 1
            assert "odd" in warnings[0]


def test_only_the_flag_makes_it_look_for_a_cluster(tmp_path: Path, server: Server) -> None:
    assert sources(server) == {}
    done = loopscope("serve", "--kubernetes", "--data-dir", tmp_path, KUBECONFIG=str(tmp_path / "none"))
    assert done.returncode == 1
    assert "--kubernetes finds no cluster" in done.stderr
    assert str(tmp_path / "none") in done.stderr
