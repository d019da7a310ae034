"""What the console counts and reports while the shop or a provider is failing."""

import time
from datetime import UTC, datetime
from pathlib import Path

from playwright.sync_api import Page, expect

import local
from books import days_ago
from browsing import button, link, payment_page, rows
from local import PAID, Dev
from loopback import Json, Response, serving

REFUSAL = Response.of({"refuse": "out of stock"}, 422)
SLOW_RETRIES = {"timing": {"retry": [3600]}}


def is_failing(payment: Json) -> bool:
    return any(effect["state"] == "pending" and effect["failures"] for effect in payment["effects"])


def tile(page: Page, name: str) -> str:
    return page.locator(".tile").filter(has_text=name).locator("strong").inner_text()


def test_a_second_payment_is_counted_while_the_shop_is_down(page: Page, dev: Dev) -> None:
    dev.pay(reference="twice", amount="10.00")
    dev.shop.answer = Response(503)
    second = dev.send("stripe", PAID["stripe"], reference="twice", amount="10.00")
    dev.until("stripe", second, is_failing)

    page.goto(dev.console)
    expect(page.locator("#shop-trouble")).to_contain_text("It has not been told of 1 payment.")
    assert tile(page, "Unfinished work") == "1"
    link(page, "See what is waiting").click()
    expect(rows(page).locator(".lead")).to_have_text([second])

    dev.run("dismiss", second)
    page.goto(dev.console)
    assert tile(page, "Charged, and not taken") == "1"
    page.get_by_role("link", name="Charged, and not taken").click()
    expect(rows(page).locator(".lead")).to_have_text([second])


def test_a_release_that_a_refused_key_delays_is_not_done_and_has_a_banner(page: Page, dev: Dev) -> None:
    dev.underpay("short")
    page.goto(f"{dev.console}bulk?attention=held")

    with serving(lambda _: Response(401)) as refusing:
        dev.configure({"stripe.reconcile": {"api_key": "revoked", "base_url": refusing, "catch_up": False}})
        button(page, "Release 1").click()
        expect(page.get_by_role("status")).to_contain_text("Done for 0 of 1 payment")
        expect(page.get_by_role("status")).to_contain_text("waits for the provider's answer")

        link(page, "Overview").click()
        expect(page.locator(".provider-trouble")).to_contain_text("refused the credentials")
        assert tile(page, "Unfinished work") == "1"


def test_older_payments_that_wait_for_their_orders_hide_no_outage(page: Page, dev: Dev) -> None:
    dev.configure({"orders": {"required": True}} | SLOW_RETRIES)
    for number in range(101):
        dev.send("adyen", PAID["adyen"], reference=f"unregistered-{number}")
    dev.shop.answer = Response(503)
    dev.register("registered", "10.00")
    dev.until("stripe", dev.send("stripe", PAID["stripe"], reference="registered", amount="10.00"), is_failing)

    page.goto(dev.console)

    expect(page.locator("#shop-trouble")).to_contain_text("The shop answers with errors")


def test_an_outage_begins_with_its_first_failure_and_not_with_its_oldest_effect(page: Page, dev: Dev) -> None:
    dev.configure(SLOW_RETRIES)
    dev.shop.answer = REFUSAL
    payment_id = dev.send("stripe", PAID["stripe"])
    dev.until("stripe", payment_id, lambda payment: payment["hold"])
    time.sleep(1)  # The page shows whole seconds.
    outage = datetime.now(UTC).replace(microsecond=0)
    dev.shop.answer = Response(503)
    dev.run("retry", payment_id)
    dev.until("stripe", payment_id, is_failing)

    page.goto(dev.console)

    since = page.locator("#shop-trouble time").get_attribute("datetime")
    assert since
    assert datetime.fromisoformat(since) >= outage


def test_a_bulk_release_names_the_payment_that_is_held_again(page: Page, dev: Dev) -> None:
    first = dev.underpay("one-order")
    second = dev.send("stripe", PAID["stripe"], reference="one-order", amount="9.50")
    dev.told("stripe", second, "payment.held")
    page.goto(f"{dev.console}bulk?attention=held")

    button(page, "Release 2").click()

    expect(page.get_by_role("status")).to_contain_text("Done for 1 of 2 payments")
    (held,) = [it for it in (first, second) if dev.payment("stripe", it)["hold"]]
    expect(page.get_by_role("status")).to_contain_text(f"{held}: It is held again: order already paid")


def test_a_dismissal_names_the_refund_that_is_sent_after_it(page: Page, dev: Dev) -> None:
    dev.shop.answer = REFUSAL
    payment_id = dev.send("stripe", PAID["stripe"], amount="10.00")
    dev.until("stripe", payment_id, lambda payment: payment["hold"])
    dev.send("stripe", "charge.refunded", id=payment_id, refund="10.00")
    dev.until("stripe", payment_id, lambda payment: payment["effects"][-1]["type"] == "payment.refunded")
    dev.shop.answer = Response(200)
    page.goto(payment_page(dev.console, payment_id))

    button(page, "Dismiss").click()

    expect(page.get_by_role("status")).to_contain_text("The shop is still sent payment.refunded")
    dev.until("stripe", payment_id, lambda payment: payment["effects"][-1]["state"] == "delivered")


def test_a_retry_after_a_skip_says_that_it_sends_nothing(page: Page, dev: Dev) -> None:
    payment_id, _ = dev.pay_a_failing_shop()
    page.goto(payment_page(dev.console, payment_id))
    button(page, "Skip").click()
    expect(page.get_by_role("status")).to_contain_text("was skipped")

    button(page, "Retry").click()

    expect(page.locator(".outcome.warn")).to_contain_text("Retry sends nothing that was skipped")


def test_a_takeover_that_is_still_to_come_is_not_up_to_date(page: Page, tmp_path: Path) -> None:
    takeover = days_ago(-30)
    with local.running(tmp_path, took_over_at=takeover.isoformat()) as dev:
        page.goto(f"{dev.console}accounts")

        stripe = page.locator("tr:has(strong:text-is('stripe'))")
        expect(stripe.locator(".pill")).to_have_text("Off")
        expect(stripe).to_contain_text(f"Nothing is read before the takeover, at {takeover.date()}")
