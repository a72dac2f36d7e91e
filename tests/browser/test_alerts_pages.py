"""Making an alert from a chart, seeing it fire, and silencing it."""

from __future__ import annotations

from playwright.sync_api import Page, expect

from alerts.support import alerts, set_queues
from harness.server import Server

POD = '<img src=x> "a"'


def test_a_chart_becomes_a_rule_whose_alert_is_silenced(server: Server, page: Page) -> None:
    set_queues(server, {POD: 20, "quiet": 1})
    page.goto(f"{server.url}/explore?expr=queue")
    page.get_by_role("link", name="Alert", exact=True).click()
    page.get_by_label("Name").fill("QueueLong")
    page.get_by_label("Threshold").fill("10")
    page.get_by_label("How soon").select_option(label="At once")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("table", name="Rules")).to_contain_text("queue > 10")

    page.get_by_role("link", name="Active").click()
    row = page.get_by_role("table", name="Active alerts").get_by_role("row").filter(has_text="QueueLong")
    expect(row).to_contain_text(POD)
    expect(row).to_contain_text("The value is 20")
    page.set_viewport_size({"width": 390, "height": 800})
    row.get_by_role("button", name="Silence").click()
    page.get_by_role("dialog").get_by_role("button", name="Silence").click()
    expect(row).to_contain_text("Silenced")

    page.set_viewport_size({"width": 1440, "height": 1000})
    page.get_by_role("link", name="Silences").click()
    page.get_by_role("button", name="End").click()
    expect(page.get_by_role("table", name="Silences")).to_contain_text("Ended")
    assert alerts(server)[0]["silencedBy"] == []

    page.get_by_role("link", name="Rules").click()
    page.get_by_role("link", name="Edit").click()
    page.get_by_role("button", name="Delete this rule").click()
    expect(page.get_by_role("heading", name="There are no rules")).to_be_visible()
