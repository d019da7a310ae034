"""Headless Chromium, `paylatch console`, and the parts of its pages that several tests read."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from uuid import uuid4

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

from loopback import Json, Request, Response, send
from polling import DEADLINE_SECONDS
from process import started
from project import binary

SEARCH_FIELD = "Payment id or order reference"
NOTE_FIELD = "Note for the timeline"


@contextmanager
def chromium() -> Iterator[Browser]:
    program = shutil.which("chromium")
    assert program, "the console's tests need `chromium` on the PATH"
    expect.set_options(timeout=DEADLINE_SECONDS * 1000)
    with sync_playwright() as playwright:
        # No other name resolves, so neither a page nor the browser itself can leave loopback.
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost", "--no-proxy-server"]
        yield (launched := playwright.chromium.launch(executable_path=program, args=offline))
        launched.close()


@contextmanager
def running_console(folder: Path, *options: str, environment: Mapping[str, str] | None = None) -> Iterator[str]:
    """Yields the console's address, which ends with a slash."""
    log = folder / f"console-{uuid4().hex[:8]}.log"
    with started([binary("paylatch"), "console", *options], log, environment or {}) as process:
        yield process.says(r"(http://\S+)\n")


def payment_page(console: str, payment_id: str, provider: str = "stripe") -> str:
    return f"{console}payment?{urlencode({'provider': provider, 'id': payment_id})}"


def post(url: str, form: str) -> Response:
    """Submits an encoded form as one of the console's own pages would."""
    origin = f"http://{urlsplit(url).netloc}"
    headers = {"Origin": origin, "Content-Type": "application/x-www-form-urlencoded"}
    return send(origin, Request("POST", url.removeprefix(origin), headers, form.encode()))


def button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=name, exact=True)


def link(page: Page | Locator, name: str) -> Locator:
    return page.get_by_role("link", name=name, exact=True)


def rows(page: Page, text: str = "") -> Locator:
    """The rows of the page's lists of payments, or those of them that have this text."""
    return page.locator(".payments tbody tr").filter(has_text=text)


def fact(page: Page, name: str) -> Locator:
    """A value at the top of a payment's or an order's page."""
    return page.locator(".facts > div").filter(has=page.get_by_text(name, exact=True)).locator("dd")


def search(page: Page, text: str) -> None:
    page.get_by_label(SEARCH_FIELD).fill(text)
    with page.expect_navigation():
        button(page, "Search").click()


def actions(payment: Json) -> list[str]:
    """What operators have done to a payment, by its timeline."""
    return [entry["text"] for entry in payment["timeline"] if entry["step"] == "operator"]
