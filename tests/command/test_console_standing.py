"""The console says where an order, a subscription or a payment stands, and what it waits for."""

from datetime import UTC, datetime
from pathlib import Path

from playwright.sync_api import Page, expect

import local
from books import Earlier, days_ago, save, seed
from browsing import button, fact, link, payment_page, rows, search
from local import PAID, Dev
from loopback import Response, serving
from polling import eventually

PILLS = ".heading .pill"


def open_order(page: Page, dev: Dev, reference: str, status: str) -> None:
    eventually(lambda: dev.api("GET", f"/v1/orders/{reference}").json().get("status") == status, f"a {status} order")
    page.goto(f"{dev.console}order?reference={reference}")


def test_an_imported_order_shows_what_was_paid(page: Page, shared_dev: Dev) -> None:
    file = save(shared_dev, "provider,payment_id,reference,amount,currency\nasaas,pay_old,imported,12.50,BRL\n")
    shared_dev.run("import", file)

    open_order(page, shared_dev, "imported", "paid")

    expect(page.locator(PILLS)).to_have_text(["Paid"])
    expect(fact(page, "Paid")).to_have_text("12.50 BRL")


def test_an_order_that_was_paid_before_the_takeover_shows_what_was_paid(page: Page, tmp_path: Path) -> None:
    seed(tmp_path, [Earlier("stripe", "pi_old", 1_250, days_ago(9))])
    with local.running(tmp_path, took_over_at=days_ago(5).isoformat()) as dev:
        dev.send("stripe", "charge.refunded", id="pi_old", refund="2.50")
        assert [it["type"] for it in dev.told("stripe", "pi_old", "payment.refunded")["effects"]] == [
            "payment.refunded"
        ]

        open_order(page, dev, "order-pi_old", "paid")

        expect(fact(page, "Paid")).to_have_text("12.50 USD")
        expect(fact(page, "Refunded")).to_have_text("2.50 USD")


def test_an_unknown_amount_is_not_zero(page: Page, shared_dev: Dev) -> None:
    shared_dev.pay("hiboupay", reference="no-amount")

    open_order(page, shared_dev, "no-amount", "paid")

    expect(fact(page, "Paid")).to_have_text("Not known")


def test_a_refunded_order_says_so(page: Page, shared_dev: Dev) -> None:
    payment_id = shared_dev.pay(reference="refunded", amount="10.00")
    shared_dev.send("stripe", "charge.refunded", id=payment_id, refund="10.00")

    open_order(page, shared_dev, "refunded", "refunded")

    expect(page.locator(PILLS)).to_have_text(["Refunded"])
    expect(fact(page, "Refunded")).to_have_text("10.00 USD")


def test_a_part_paid_order_says_so(page: Page, shared_dev: Dev) -> None:
    shared_dev.api("PUT", "/v1/orders/in-shares", {"amount": "10.00", "currency": "USD", "partial": True})
    shared_dev.send("stripe", PAID["stripe"], reference="in-shares", amount="4.00")

    open_order(page, shared_dev, "in-shares", "part_paid")

    expect(page.locator(PILLS)).to_have_text(["Part paid"])
    expect(fact(page, "Paid")).to_have_text("4.00 USD")


def test_a_dispute_shows_its_deadline_until_it_is_lost(page: Page, shared_dev: Dev) -> None:
    payment_id = shared_dev.send("stripe", "charge.dispute.created", id=shared_dev.pay(reference="lost", amount="10"))
    day = shared_dev.told("stripe", payment_id, "payment.disputed")["effects"][-1]["data"]["respond_by"][:10]

    page.goto(payment_page(shared_dev.console, payment_id))
    expect(page.locator(PILLS)).to_have_text(["Disputed", f"Respond by {day}"])
    expect(page.locator("#disputed")).to_contain_text(day)

    shared_dev.send("stripe", "charge.dispute.closed", id=payment_id)
    shared_dev.told("stripe", payment_id, "payment.reversed")
    open_order(page, shared_dev, "lost", "reversed")
    expect(page.locator(f"{PILLS}.bad")).to_have_text(["Charged back"])
    expect(fact(page, "Charged back")).to_have_text("10.00 USD")
    expect(rows(page).locator(".pill")).to_have_text(["Reversed"])


def test_a_subscription_its_order_and_its_payments_lead_to_each_other(page: Page, shared_dev: Dev) -> None:
    subscription = shared_dev.subscribe("unbilled")
    page.goto(shared_dev.console)

    search(page, "unbilled")
    page.locator("#subscriptions").get_by_role("link", name=subscription).click()
    expect(page.locator("#payments")).to_contain_text("No payment yet")

    renewal = shared_dev.pay(flow="renewal", subscription=subscription)
    page.reload()
    expect(rows(page).locator(".lead")).to_have_text([renewal])
    fact(page, "Order").get_by_role("link").click()
    expect(page.locator(PILLS)).to_have_text(["Each payment stands alone"])


def test_a_subscription_in_its_trial_is_found_by_its_reference(page: Page, dev: Dev) -> None:
    ends = days_ago(-14)
    trial = {"id": "sub_trial", "status": "trialing", "trial_end": int(ends.timestamp())}
    trial |= {"object": "subscription", "metadata": {"order_id": "on-trial"}}
    with serving(lambda _: Response.of(trial)) as url:
        dev.configure({"stripe.reconcile": {"api_key": "a-key", "base_url": url, "catch_up": False}})
        dev.deliver("stripe", {"id": "evt_1", "type": "customer.subscription.created", "data": {"object": trial}})
        dev.told("stripe", "sub_trial", "subscription.activated")
    page.goto(dev.console)

    search(page, "on-trial")
    link(page, "sub_trial").click()

    expect(fact(page, "Trial until")).to_contain_text(f"{ends:%F}")
    expect(link(page, "Subscriptions")).to_have_attribute("aria-current", "page")
    link(page, "on-trial").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("on-trial")


def test_a_declined_renewal_says_why(page: Page, shared_dev: Dev) -> None:
    subscription = shared_dev.subscribe("declined")
    renewal = shared_dev.send("stripe", "invoice.payment_failed", flow="renewal", subscription=subscription)
    shared_dev.told("stripe", renewal, "payment.attempt_failed")

    page.goto(payment_page(shared_dev.console, renewal))

    expect(page.locator(f"{PILLS}.bad")).to_have_text(["Declined"])
    expect(page.locator("#declined")).to_contain_text("card_declined")


def test_a_payment_says_that_it_waits_for_its_order(page: Page, dev: Dev) -> None:
    dev.configure({"orders": {"required": True}})
    payment_id = dev.send("stripe", PAID["stripe"], reference="late", amount="10.00")
    eventually(lambda: dev.run.json("list", "--waiting")["payments"], "the wait")

    page.goto(payment_page(dev.console, payment_id))
    expect(page.locator(PILLS)).to_have_text(["Charged", "Waiting for its order"])
    expect(page.locator("#waiting")).to_contain_text("once it has registered the order")

    dev.register("late", "10.00")
    dev.told("stripe", payment_id, "payment.paid")
    page.reload()
    expect(page.locator(PILLS)).to_have_text(["Paid"])


def test_totals_cover_the_whole_last_day_and_name_money_sent_to_others(page: Page, dev: Dev) -> None:
    first_day = datetime.now(UTC).date().isoformat()
    dev.told("inyo", dev.send("inyo", "push.captured", amount="5.00"), "payout.delivered")
    page.goto(dev.console)
    link(page, "Totals").click()

    page.get_by_label("From").fill(first_day)
    page.get_by_label("To", exact=True).fill(datetime.now(UTC).date().isoformat())
    button(page, "Show").click()

    expect(page.locator("[data-name='Sent to others']")).to_have_text("5.00")
    page.goto(f"{dev.console}totals?since=2001-02-01&until=2001-01-01")
    expect(page.get_by_text("The period ends before it begins")).to_be_visible()
