"""The pages about the quality of models."""

from __future__ import annotations

import time

from playwright.sync_api import Page, expect

from harness.server import Server
from quality.support import send, steady

from .reading import MARKUP, chart

NAME = f"org/{MARKUP}"


def test_a_worse_version_leads_to_its_figures_and_its_confusion_matrix(server: Server, page: Page) -> None:
    page.goto(f"{server.url}/models")
    expect(page.get_by_text("model.labels(ids, truth)")).to_be_visible()

    now = time.time()
    send(server, NAME, steady("v1", now - 2100, 1000, 25) + steady(MARKUP, now - 1100, 1000, 5))
    page.reload()
    expect(page.get_by_role("table", name="Models")).to_contain_text("Model regression")
    page.get_by_role("link", name=NAME).click()

    newest = page.get_by_role("table", name="Versions").get_by_role("row").filter(has_text=MARKUP).first
    for text in ("80%", "77.4% to 82.4%", "\N{MINUS SIGN}16 points", "worse than v1", "1,600 in all"):
        expect(newest).to_contain_text(text)
    expect(chart(page, "Mean revenue").get_by_role("application")).to_be_visible()

    cells = chart(page, "Confusion matrix").locator("tbody td")
    expect(cells).to_have_text(["400", "100", "100", "400"])
    page.get_by_role("combobox", name="Version", exact=True).select_option("v1")
    expect(cells).to_have_text(["480", "20", "20", "480"])

    page.get_by_role("combobox", name="Compare with").select_option(MARKUP)
    expect(page.get_by_role("table", name="Versions")).to_contain_text(f"better than {MARKUP}")

    page.get_by_text(f"{NAME} {MARKUP} is worse than v1").click()
    expect(page.get_by_role("group", name="The evidence, drawn").get_by_role("application")).to_be_visible()


def test_probabilities_are_scored_as_classes_and_the_page_says_so(server: Server, page: Page) -> None:
    send(server, "churn", [{"prediction": chance, "label": 1} for chance in (0.1, 0.6, 0.7, 0.9)])
    page.goto(f"{server.url}/models/churn")
    expect(page.get_by_text("from 0.5 up, they count as the class 1")).to_be_visible()
    expect(page.get_by_role("table", name="Versions")).to_contain_text("75%")


def test_a_regression_has_errors_and_no_classes(server: Server, page: Page) -> None:
    send(server, "prices", [{"prediction": 1.5, "label": 4.5}, {"prediction": 6.5, "label": 1.5}])
    page.goto(f"{server.url}/models/prices")
    expect(page.get_by_role("table", name="Versions").get_by_role("row").last).to_contain_text("4.12")
    expect(chart(page, "RMSE")).to_be_visible()
    expect(page.get_by_role("heading", name="Classes")).to_have_count(0)
