"""The pages about inference services and load tests."""

from __future__ import annotations

import re
import time

from playwright.sync_api import Page, expect

from harness.server import Server

from .reading import MARKUP, chart

NAME = f"org/{MARKUP}"
DURATION = "inference_request_duration_seconds"


def replica(start: int, pod: str, version: str, fast: int) -> str:
    """An hour of 600 requests a minute, of which `fast` take under 500 ms and the rest under 2 s."""
    name = NAME.replace('"', r"\"")
    labels = f'model="{name}",namespace="ml",pod="{pod}",version="{version}"'
    a_minute = {
        f'{DURATION}_bucket{{{labels},le="0.5"}}': fast,
        f'{DURATION}_bucket{{{labels},le="2"}}': 600,
        f'{DURATION}_bucket{{{labels},le="+Inf"}}': 600,
        f"{DURATION}_count{{{labels}}}": 600,
        f"{DURATION}_sum{{{labels}}}": 600 - fast * 0.8,
    }
    return "".join(
        f"{series} {count * minute} {(start + minute * 60) * 1000}\n"
        for series, count in a_minute.items()
        for minute in range(61)
    )


def test_a_slow_service_leads_to_its_objective_its_pod_and_its_load_test(server: Server, page: Page) -> None:
    page.goto(f"{server.url}/services")
    expect(page.get_by_text("loopscope serve --scrape")).to_be_visible()

    start = int(time.time()) - 3600
    server.send_text(replica(start, "steady", "v1", fast=600) + replica(start, "slow", "v2", fast=360))
    page.goto(f"{server.url}/?range=1h")
    page.get_by_role("list", name="Findings").get_by_role("link", name=NAME).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(NAME)
    expect(page.get_by_role("list", name="Findings")).to_contain_text("SLO breach")
    expect(page.get_by_role("list", name="Not reported").last).to_contain_text("Cache hits")
    latency = chart(page, "Request time")
    latency.get_by_role("application").press("End")
    expect(latency.get_by_role("tooltip")).to_contain_text("between 500 ms and 2 s")

    objective = page.get_by_role("listitem", name="request", exact=True)
    expect(objective).to_contain_text(re.compile(r"Burning.*20% of [\d,]+ were slower.*5 min4\.0"))
    objective.get_by_role("button", name="Edit").press("Enter")
    page.get_by_label("Under (s)").fill("2")
    page.keyboard.press("Enter")
    expect(objective).to_contain_text(re.compile(r"Met.*P95 under 2 s.*100% left"))
    saved = server.get("/api/v1/objectives")["objectives"]
    assert {one["service"]: one["threshold_seconds"] for one in saved if one["name"] == "request"} == {
        None: 0.5,
        NAME: 2,
    }

    page.get_by_role("link", name="Pods and versions").click()
    pods = page.get_by_role("table", name="Pods").get_by_role("link")
    expect(pods).to_have_text(["slow", "steady"])
    page.get_by_role("button", name="v1").click()
    page.reload()
    expect(pods).to_have_text(["steady"])

    page.get_by_role("link", name="Scaling").click()
    expect(page.get_by_text("loopscope_namespace_requests_per_second")).to_be_visible()
    expect(page.get_by_text("runs in")).to_be_hidden()
    page.get_by_role("link", name="load test").click()
    expect(page.get_by_text("No load test yet")).to_be_visible()

    levels = [
        {"load/users": users, "load/requests_per_second": rate, "load/latency_p95_seconds": p95}
        for users, rate, p95 in [(4, 10, 0.3), (16, 20, 1.5), (64, 21, 6)]
        for _ in range(4)
    ]
    rows = [{"step": step, "time": start + 600 + step * 60, "values": values} for step, values in enumerate(levels)]
    server.send_rows("ramp", rows)
    page.reload()
    expect(page.get_by_text("20/s at 16 users")).to_be_visible()
    expect(page.get_by_role("columnheader", name="Server Request P95")).to_be_visible()
    page.get_by_label("The objective's P95").fill("1")
    page.keyboard.press("Enter")
    expect(page.get_by_text("10/s at 4 users")).to_be_visible()
