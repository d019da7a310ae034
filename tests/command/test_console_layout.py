"""The console at a phone's width and at a desktop's."""

import pytest
from playwright.sync_api import FloatRect, Locator, Page, ViewportSize, expect

from browsing import button, rows
from local import Dev

PHONE = ViewportSize(width=390, height=844)
DESKTOP = ViewportSize(width=1280, height=720)
LONG_REFERENCE = "order-" + "0123456789" * 6
HELD = "pi_held" + "W" * 40
LISTS = [
    "",
    "payments",
    "payments?attention=held",
    "payments?attention=waiting",
    "payments?attention=untaken",
    "payments?attention=ignored",
    "payments?status=active",
    "bulk?attention=held",
    f"order?reference={LONG_REFERENCE}",
]
OTHER_PAGES = [
    f"payment?provider=stripe&id={HELD}",
    f"search?q={'W' * 80}",
    "totals",
    "statement?provider=stripe",
    "accounts",
    "nothing",
]


@pytest.fixture(scope="module", autouse=True)
def _something_in_every_list(shared_dev: Dev) -> None:
    shared_dev.register(LONG_REFERENCE, "10.00")
    shared_dev.send("stripe", "payment_intent.succeeded", id=HELD, reference=LONG_REFERENCE, amount="987654.32")
    shared_dev.told("stripe", HELD, "payment.held")
    shared_dev.run("dismiss", shared_dev.underpay("dismissed"))
    shared_dev.deliver_stripe_type("customer.cash_balance_transaction.of_an_unknown_kind")
    shared_dev.subscribe("plan-1")
    shared_dev.pay("yoobank", amount="123456.78")
    shared_dev.pay(reference="twice")
    shared_dev.pay_again("twice", id="pi_second")
    shared_dev.pay_a_failing_shop()
    shared_dev.run("send", "stripe", "--payout")


def box(element: Locator) -> FloatRect:
    found = element.bounding_box()
    assert found, f"{element} is not shown"
    return found


def bottom(element: Locator) -> float:
    return box(element)["y"] + box(element)["height"]


@pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])
@pytest.mark.parametrize("target", LISTS + OTHER_PAGES, ids=lambda target: target[:26] or "overview")
def test_nothing_overflows_sideways(page: Page, console: str, target: str, size: ViewportSize) -> None:
    page.set_viewport_size(size)

    page.goto(console + target)

    # A card cuts off what does not fit in it, so the page's own width would not show that.
    too_wide = "all => all.filter(it => it.scrollWidth > it.clientWidth).map(it => it.innerText)"
    assert page.locator("html, .card").evaluate_all(too_wide) == []


@pytest.mark.parametrize("target", LISTS, ids=lambda target: target[:26] or "overview")
def test_each_row_shows_its_amount_and_status_on_a_phone(page: Page, console: str, target: str) -> None:
    page.set_viewport_size(PHONE)

    page.goto(console + target)

    assert rows(page).count() > 0
    for row in rows(page).all():
        for part in (box(row.locator(".number > span")), box(row.locator(".pills"))):
            assert 0 <= part["x"] < part["x"] + part["width"] <= PHONE["width"], row.inner_text()


@pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_a_long_name_stays_inside_its_button(page: Page, console: str, size: ViewportSize) -> None:
    page.set_viewport_size(size)

    page.goto(f"{console}payment?provider=stripe&id=pi_second")

    expect(button(page, "Keep the money")).to_be_visible()
    spilling = "all => all.filter(it => it.scrollHeight > it.clientHeight || it.scrollWidth > it.clientWidth).length"
    assert page.get_by_role("button").evaluate_all(spilling) == 0


def test_actions_come_right_after_the_hold_on_a_phone(page: Page, console: str) -> None:
    page.set_viewport_size(PHONE)

    page.goto(f"{console}payment?provider=stripe&id={HELD}")

    hold, actions, effects = (page.locator(name) for name in ("#hold", "#actions", "#effects"))
    assert 0 < box(actions)["y"] - bottom(hold) < 32
    assert bottom(actions) < box(effects)["y"]


def test_actions_are_beside_the_hold_on_a_desktop(page: Page, console: str) -> None:
    page.set_viewport_size(DESKTOP)

    page.goto(f"{console}payment?provider=stripe&id={HELD}")

    hold, actions = box(page.locator("#hold")), box(page.locator("#actions"))
    assert actions["y"] == hold["y"]
    assert actions["x"] > hold["x"] + hold["width"]
