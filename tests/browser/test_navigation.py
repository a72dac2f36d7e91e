"""The pages as one product: each can be reached, no link leads to nothing, and all fit a phone."""

from __future__ import annotations

import json
import re
import time

from playwright.sync_api import Page, expect

from harness.api import Json
from harness.engine import Conditions, Engine
from harness.logs import send_lines
from harness.process import eventually
from harness.server import Server
from quality.support import send, steady

from .crawling import PHONE, crawl
from .test_fleet_pages import gpu

LISTS = {
    *("/", "/runs", "/compare", "/services", "/services?tab=load", "/models", "/drift"),
    *("/logs", "/errors", "/traces", "/explore", "/dashboards", "/targets", "/usage"),
    *(f"/alerts{part}" for part in ("", "/rules", "/silences", "/rule")),
    *(f"/fleet{part}" for part in ("", "/waste", "/nodes", "/pods", "/cluster", "/pipelines")),
}
ITEMS = {
    *(f"/{section}/*" for section in ("runs", "services", "models", "traces", "dashboards", "findings")),
    *(f"/fleet/{section}/*" for section in ("gpus", "nodes", "pods")),
    "/drift/models/*",
    *(f"/runs/*?tab={tab}" for tab in ("metrics", "logs", "details")),
    *(f"/services/*?tab={tab}" for tab in ("pods", "scaling")),
}
GATEWAY = {"service.name": "gateway", "k8s.namespace.name": "ml", "k8s.pod.name": "a"}
COMPLAINT = "the model refused the request"
ERROR = 17


def send_errors(server: Server, until: int) -> None:
    for at in range(until - 50, until, 10):
        send_lines(server, [COMPLAINT], GATEWAY, at, severity=ERROR)


def send_trace(server: Server, at: int) -> None:
    times = {"startTimeUnixNano": str(at * 10**9), "endTimeUnixNano": str((at + 1) * 10**9)}
    span = {"traceId": "1" * 32, "spanId": "2" * 16, "name": "POST /chat", **times}
    attributes = [{"key": key, "value": {"stringValue": value}} for key, value in GATEWAY.items()]
    spans = {"resource": {"attributes": attributes}, "scopeSpans": [{"spans": [span]}]}
    server.send_json("traces", {"resourceSpans": [spans]})


def alerts_of(server: Server, count: int) -> list[Json]:
    def firing() -> None:
        assert len(server.get("/api/v1/alerts")["data"]["alerts"]) == count

    server.get("/api/v1/findings")
    eventually(firing)
    return list(server.get("/api/v1/alerts")["data"]["alerts"])


def test_a_new_server_has_every_list(server: Server, page: Page) -> None:
    assert crawl(page, server.url) == LISTS


def test_no_link_of_a_busy_server_leads_to_nothing(server: Server, page: Page) -> None:
    now = int(time.time())
    slow = Conditions(prefill=0.8)
    server.send_text(Engine("org/chat", "application").run(range(now - 900, now + 1, 60), lambda _: slow))
    server.send_text(gpu(now - 3600, 0, "a", 90))
    server.send_rows("team/ppo", [{"step": step, "time": now - 9 + step, "values": {"loss": 1}} for step in range(9)])
    send(server, "churn", steady("v1", now - 60, 50, 25))
    server.post("/api/v1/models/churn/features", b'{"features": {"age": 41}}', "application/x-ndjson")
    send_errors(server, now)
    send_trace(server, now - 5)
    server.post("/api/v1/dashboards", json.dumps({"title": "Empty", "sections": []}).encode(), "application/json")
    kinds = {alert["labels"]["alertname"] for alert in alerts_of(server, 2)}
    assert kinds == {"slo_breach", "recurring_error"}

    assert crawl(page, server.url) >= LISTS | ITEMS


def test_on_call_goes_from_an_alert_to_the_logs_and_traces_of_the_pod(server: Server, page: Page) -> None:
    now = int(time.time())
    server.send_text(gpu(now - 3600, 0, "a", 90, xid=79))
    send_errors(server, now)
    send_trace(server, now - 5)
    links = {alert["labels"]["alertname"]: alert["link"] for alert in alerts_of(server, 2)}

    page.goto(server.url + links["recurring_error"])
    expect(page.get_by_role("list", name="Evidence")).to_contain_text(COMPLAINT)
    page.get_by_role("link", name="gateway").click()
    expect(page.get_by_role("list", name="Error patterns")).to_contain_text(COMPLAINT)

    page.get_by_role("link", name="Alerts 2 firing").click()
    listed = page.get_by_role("table", name="Active alerts").get_by_role("link")
    expect(listed).to_have_text(["gpu_fault", "recurring_error"])
    listed.first.click()
    expect(page).to_have_url(re.compile("/fleet/gpus/GPU-0"))
    expect(page.get_by_role("list", name="Findings")).to_contain_text(re.compile("Ongoing.*Drain the node"))

    page.get_by_role("table", name="Held by").get_by_role("link").click()
    page.get_by_role("link", name="Its logs").click()
    expect(page.get_by_role("main")).to_contain_text(COMPLAINT)
    page.go_back()
    page.get_by_role("link", name="Its traces").click()
    page.get_by_role("link", name="POST /chat").click()
    page.get_by_role("link", name="Open its pod").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("a")


def test_a_notification_that_is_opened_hours_later_still_shows_its_finding(server: Server, page: Page) -> None:
    server.send_text(gpu(int(time.time()) - 8 * 3600, 0, "a", 90, xid=31))
    (finding,) = server.get("/api/v1/findings")["findings"]
    page.goto(f"{server.url}/findings/{finding['id']}")
    expect(page.get_by_role("table", name="Held by")).to_be_visible()
    expect(page.get_by_role("list", name="Evidence")).to_contain_text("Xid 31")


def test_home_shows_services_and_gpus_where_nobody_trains(server: Server, page: Page) -> None:
    now = int(time.time())
    server.send_text(Engine("chat").run(range(now - 300, now + 1, 60), lambda _: Conditions()))
    server.send_text(gpu(now - 3600, 0, "a", 90))
    page.set_viewport_size(PHONE)
    page.goto(server.url)
    expect(page.get_by_role("table", name="Services")).to_contain_text("chat")
    expect(page.get_by_role("main")).to_contain_text("1 GPU 90% busy")

    sections = page.get_by_role("navigation", name="Sections")
    page.get_by_role("button", name="Menu").click()
    sections.get_by_text("Usage").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Usage")
    expect(sections).to_be_hidden()
