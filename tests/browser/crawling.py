"""Following every kind of link in the UI."""

from __future__ import annotations

import re
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import Page, Request, ViewportSize, expect

PHONE: ViewportSize = {"width": 390, "height": 800}
#: What a page says where a link has led to nothing.
DEAD_END = re.compile(r"There is no |did not report|could not be drawn|no longer kept")
#: The sections in which the rest of a path names one thing.
ITEM = re.compile(r"^(/(?:runs|services|models|traces|dashboards|findings|(?:fleet|drift)/\w+))/.+")

# Within the page, as a click would go. It ends once the new page has been drawn and has asked for its data.
GO = """async (url) => {
    if (url) { history.pushState(null, "", url); dispatchEvent(new PopStateEvent("popstate")); }
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
}"""
LINKS = "links => links.map(link => link.getAttribute('href')).filter(href => href.startsWith('/'))"


def kind_of(url: str) -> str:
    """`/runs/a?tab=logs&q=b` is `/runs/*?tab=logs`."""
    parts = urlsplit(url)
    return ITEM.sub(r"\1/*", parts.path) + "".join(f"?tab={tab}" for tab in parse_qs(parts.query).get("tab", []))


def crawl(page: Page, server_url: str) -> set[str]:
    """Follows one link to each kind of page, and every link to a single thing. Gives the kinds that it reached."""
    waiting: set[Request] = set()
    page.on("request", lambda request: waiting.add(request))
    page.on("requestfinished", lambda request: waiting.discard(request))
    page.on("requestfailed", lambda request: waiting.discard(request))

    def go(url: str | None) -> None:
        page.evaluate(GO, url)
        while waiting:
            page.evaluate(GO)
            if not waiting:
                # An answer may lead to another request.
                page.evaluate(GO)

    wide = page.viewport_size or PHONE
    page.goto(server_url)
    queue, seen, kinds = [("/", "the start")], {"/"}, set()
    for url, origin in queue:
        where = f"{url}, linked from {origin}"
        go(url)
        kinds.add(kind_of(url))
        expect(page.get_by_role("heading", level=1), where).to_be_visible()
        assert not page.get_by_role("heading", name=DEAD_END).all_inner_texts(), where
        assert not page.get_by_role("alert").all_inner_texts(), where
        assert page.get_by_role("navigation", name="Sections").locator("[aria-current]").count() == 1, where
        for link in page.locator("a[href]").evaluate_all(LINKS):
            kind = kind_of(link)
            key = urlsplit(link).path if kind.endswith("*") else kind
            if key not in seen:
                seen.add(key)
                queue.append((link, url))

        page.set_viewport_size(PHONE)
        go(None)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], f"{url} is wider than a phone"
        page.set_viewport_size(wide)
    return kinds
