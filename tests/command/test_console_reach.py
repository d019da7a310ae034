"""The console by keyboard, and by finger."""

import pytest
from playwright.sync_api import Page, ViewportSize, expect

from browsing import link, rows
from local import PAID, Dev

PHONE = ViewportSize(width=390, height=844)
PAGE_PAYMENTS = 50
TARGETS = "a, button, select, summary, input:not([type=hidden], [hidden])"
TOO_SMALL = "all => all.filter(it => Math.min(it.offsetWidth, it.offsetHeight) < 44).map(it => it.outerHTML)"


@pytest.fixture(scope="module", autouse=True)
def _two_pages_and_a_hold(shared_dev: Dev) -> None:
    for payment_id in [shared_dev.send("adyen", PAID["adyen"]) for _ in range(PAGE_PAYMENTS)]:
        shared_dev.told("adyen", payment_id, "payment.paid")
    shared_dev.register("7", "10.00")
    shared_dev.send("stripe", PAID["stripe"], id="pi_held", reference="7", amount="9.50")
    shared_dev.told("stripe", "pi_held", "payment.held")


def test_two_skip_links_lead_to_the_next_page(page: Page, console: str) -> None:
    page.goto(f"{console}payments")

    for name in ("Skip to the content", "Skip to the next page"):
        page.keyboard.press("Tab")
        expect(link(page, name)).to_be_focused()
        expect(link(page, name)).to_be_in_viewport()
        page.keyboard.press("Enter")
    expect(link(page, "Older")).to_be_focused()
    page.keyboard.press("Enter")

    expect(rows(page)).to_have_count(1)


@pytest.mark.parametrize(
    "target",
    [
        "",
        "payments?provider=adyen",
        "bulk?attention=held",
        "payment?provider=stripe&id=pi_held",
        "order?reference=7",
        "search?q=pi_nobody",
        "totals",
        "statement?provider=stripe",
        "accounts",
    ],
)
def test_every_target_fits_a_finger(page: Page, console: str, target: str) -> None:
    page.set_viewport_size(PHONE)

    page.goto(console + target)

    assert page.locator(TARGETS).evaluate_all(TOO_SMALL) == []
