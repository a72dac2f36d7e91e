"""The pages about the cluster and about pipelines."""

from __future__ import annotations

import json
import re
import time
from pathlib import Path

from playwright.sync_api import Page, expect

from cluster.support import Request, stand_in
from cluster.test_services import tracked
from harness.server import Server, serve

from .reading import MARKUP
from .test_fleet_pages import hour


def test_the_cluster_leads_to_its_sick_node_its_waiting_pod_and_its_failing_check(server: Server, page: Page) -> None:
    page.goto(f"{server.url}/fleet/cluster")
    expect(page.get_by_text("loopscope serve --kubernetes")).to_be_visible()

    start, pod = int(time.time()) - 3600, 'namespace="ml",pod="waiting"'
    steady = {
        'kube_node_info{node="well"}': 1,
        'kube_node_info{node="sick"}': 1,
        'kube_node_status_condition{node="well",condition="Ready",status="true"}': 1,
        'kube_node_status_condition{node="sick",condition="Ready",status="false"}': 1,
        'kube_node_status_allocatable{node="well",resource="nvidia_com_gpu"}': 4,
        f"kube_pod_info{{{pod}}}": 1,
        f'kube_pod_status_phase{{{pod},phase="Pending"}}': 1,
        f"kube_pod_status_unschedulable{{{pod}}}": 1,
        f'kube_pod_container_resource_requests{{{pod},container="main",resource="nvidia_com_gpu"}}': 8,
    }
    server.send_text(
        "".join(hour(start, series, lambda _, value=value: value) for series, value in steady.items())
        + hour(start, 'apiserver_request_total{code="200"}', lambda minute: 90 * minute)
        + hour(start, 'apiserver_request_total{code="500"}', lambda minute: 10 * minute)
    )
    page.reload()
    expect(page.get_by_role("main")).to_contain_text("Nodes ready1 of 2")
    for table, name in [("Nodes in trouble", "sick"), ("Waiting for GPUs", "waiting")]:
        page.get_by_role("table", name=table).get_by_role("link").click()
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        page.go_back()

    expect(page.get_by_role("region", name="Scheduler")).to_contain_text("No data")
    api_server = page.get_by_role("region", name="API server")
    expect(api_server).to_contain_text(re.compile(r"Critical.*Requests that failed10%"))
    api_server.get_by_role("link", name="Requests that failed").click()
    expect(page.get_by_role("textbox", name="PromQL")).to_contain_text("apiserver_request_total")


def test_a_failed_pipeline_leads_to_the_step_to_blame(server: Server, page: Page, tmp_path: Path) -> None:
    page.goto(f"{server.url}/fleet/pipelines")
    expect(page.get_by_text("loopscope serve --mlflow")).to_be_visible()

    start = int(time.time()) - 600
    runs = [
        tracked("good", "FINISHED", start, start + 60),
        tracked("bad", "FAILED", start + 100, start + 160),
        tracked("fetch", "FINISHED", start + 100, start + 110, **{"mlflow.parentRunId": "bad"}),
        tracked("fit", "FAILED", start + 110, start + 160, error=MARKUP, **{"mlflow.parentRunId": "bad"}),
    ]

    def answer(request: Request) -> tuple[int, str]:
        experiments = [{"experiment_id": "1", "name": "tuning"}]
        return 200, json.dumps({"experiments": experiments} if "experiments" in request.path else {"runs": runs})

    with stand_in(answer) as mlflow, serve(tmp_path, "--mlflow", f"http://127.0.0.1:{mlflow.port}") as reading:
        page.goto(f"{reading.url}/fleet/pipelines")
        pipelines, listed = (page.get_by_role("table", name=name) for name in ("Pipelines", "Runs"))
        expect(pipelines).to_contain_text("50%")
        pipelines.get_by_role("link", name="tuning").click()
        expect(listed.get_by_role("link")).to_have_text(["bad", "good"])
        page.get_by_text("Failed", exact=True).first.click()
        expect(listed.get_by_role("link")).to_have_text(["bad"])

        listed.get_by_role("link").click()
        expect(page.get_by_role("alert")).to_have_text(f"Error in fit: {MARKUP}")
        steps = page.get_by_role("table", name="Steps").get_by_role("row")
        expect(steps).to_contain_text([re.compile(r"fetch.*Succeeded.*10 s"), re.compile(r"fit.*Failed.*50 s")])
        page.close()
