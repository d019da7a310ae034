"""Finding things in the console: search, orders, paging, subscriptions, accounts, ignored events and totals."""

import pytest
from playwright.sync_api import Page, expect

from browsing import NOTE_FIELD, SEARCH_FIELD, actions, button, fact, link, rows, search
from local import PAID, Dev
from polling import eventually

PAGE_PAYMENTS = 50


def assert_found(page: Page, payment_id: str) -> None:
    """Search either opens the payment or lists it."""
    expect(page.get_by_role("main").get_by_text(payment_id, exact=True)).to_be_visible()
    assert button(page, "Ask").count() == 0


def test_search_offers_to_ask_the_provider_about_a_lost_webhook(page: Page, shared_dev: Dev, console: str) -> None:
    payment_id = shared_dev.send("stripe", PAID["stripe"], times=0)
    page.goto(console)

    search(page, f" {payment_id} ")
    expect(page.get_by_label(SEARCH_FIELD)).to_have_value(payment_id)
    page.get_by_label("Provider", exact=True).select_option("stripe")
    page.get_by_label(NOTE_FIELD).fill("the buyer has a receipt")
    button(page, "Ask").click()

    expect(page.get_by_role("status")).to_contain_text("The provider answered")
    expect(page.locator(".heading .pill")).to_have_text(["Paid"])
    (action,) = actions(shared_dev.told("stripe", payment_id, "payment.paid"))
    assert action.endswith("by Ana: the buyer has a receipt")
    assert shared_dev.shop.types(payment_id) == ["payment.paid"]


@pytest.mark.parametrize("provider", ["asaas", "inyo"])
def test_asking_in_vain_says_why_and_keeps_the_form(page: Page, console: str, provider: str) -> None:
    page.goto(f"{console}search?q=pay_nobody")
    page.get_by_label("Provider", exact=True).select_option(provider)
    page.get_by_label(NOTE_FIELD).fill("the buyer has a receipt")

    button(page, "Ask").click()

    expect(page.get_by_role("alert")).to_contain_text("no payment with this id")
    expect(page.get_by_label(SEARCH_FIELD)).to_have_value("pay_nobody")
    expect(page.get_by_label("Provider", exact=True)).to_have_value(provider)
    assert page.get_by_label(NOTE_FIELD).input_value() == "the buyer has a receipt"


@pytest.mark.parametrize("event", [PAID["stripe"], "charge.succeeded"])
def test_search_finds_a_payment_by_its_charge(page: Page, shared_dev: Dev, console: str, event: str) -> None:
    payment_id = shared_dev.send("stripe", event)
    shared_dev.told("stripe", payment_id, "payment.paid")
    charge = shared_dev.webhook("stripe", "charge.succeeded", id=payment_id)["data"]["object"]["id"]
    page.goto(console)

    search(page, charge)

    assert_found(page, payment_id)


@pytest.mark.parametrize("event", [PAID["stripe"], "checkout.session.completed"])
def test_search_finds_a_payment_by_its_session(page: Page, shared_dev: Dev, console: str, event: str) -> None:
    payment_id = shared_dev.send("stripe", event, flow="checkout")
    shared_dev.told("stripe", payment_id, "payment.paid")
    session = shared_dev.webhook("stripe", "checkout.session.completed", id=payment_id)["data"]["object"]["id"]
    page.goto(console)

    search(page, session)

    assert_found(page, payment_id)


def test_a_charge_whose_webhooks_were_lost_leads_to_its_payment(page: Page, shared_dev: Dev, console: str) -> None:
    payment_id = shared_dev.send("stripe", PAID["stripe"], times=0)
    charge = shared_dev.webhook("stripe", "charge.succeeded", id=payment_id)["data"]["object"]["id"]
    page.goto(console)

    search(page, charge)
    button(page, "Ask").click()

    shared_dev.told("stripe", payment_id, "payment.paid")
    assert shared_dev.shop.types(payment_id) == ["payment.paid"]


@pytest.mark.parametrize("kind", ["subscription", "customer"])
def test_search_finds_a_subscription_with_its_payments(page: Page, shared_dev: Dev, console: str, kind: str) -> None:
    subscription = shared_dev.subscribe(f"plan-by-{kind}")
    renewal = shared_dev.pay(flow="renewal", subscription=subscription)
    shared_dev.pay()
    wanted = shared_dev.shop.effects(renewal)[0]["data"][kind]
    page.goto(console)

    search(page, wanted)

    expect(rows(page).get_by_role("link", name=subscription)).to_be_visible()
    expect(rows(page, renewal)).to_be_visible()
    expect(page.get_by_label(SEARCH_FIELD)).to_have_value(wanted)


def test_an_order_shows_how_much_is_paid_and_refunded(page: Page, shared_dev: Dev, console: str) -> None:
    shared_dev.register("partly-refunded", "120.00")
    payment_id = shared_dev.pay(reference="partly-refunded", amount="120.00")
    shared_dev.send("stripe", "charge.refunded", id=payment_id, refund="20.50")
    shared_dev.told("stripe", payment_id, "payment.refunded")
    page.goto(console)

    search(page, "partly-refunded")

    expect(fact(page, "Amount to pay")).to_have_text("120.00 USD")
    expect(fact(page, "Paid")).to_have_text("120.00 USD")
    expect(fact(page, "Refunded")).to_have_text("20.50 USD")


def test_an_order_tells_held_money_apart(page: Page, shared_dev: Dev, console: str) -> None:
    shared_dev.underpay("underpaid")

    page.goto(f"{console}order?reference=underpaid")

    expect(page.locator(".heading .pill")).to_have_text("Not paid")
    expect(fact(page, "Held, or not taken by the shop")).to_have_text("9.50 USD")


def test_paging_has_no_empty_last_page(page: Page, dev: Dev) -> None:
    ids = [dev.send("adyen", PAID["adyen"]) for _ in range(PAGE_PAYMENTS)]
    for payment_id in ids:
        dev.told("adyen", payment_id, "payment.paid")

    page.goto(f"{dev.console}payments")
    expect(rows(page)).to_have_count(PAGE_PAYMENTS)
    assert link(page, "Older").count() == 0

    dev.pay("adyen")
    page.reload()
    first_page = rows(page).locator(".lead").all_inner_texts()
    link(page, "Older").click()
    expect(rows(page)).to_have_count(1)
    assert rows(page).locator(".lead").inner_text() in set(ids) - set(first_page)
    assert link(page, "Older").count() == 0


def test_subscriptions_have_a_list_of_their_own(page: Page, dev: Dev) -> None:
    active, ended = dev.subscribe("plan-1"), dev.subscribe("plan-2")
    dev.send("stripe", "customer.subscription.deleted", id=ended)
    status = dev.until("stripe", ended, lambda it: it["status"] != "active")["status"]
    dev.pay()
    page.goto(dev.console)

    link(page, "Subscriptions").click()
    expect(rows(page).locator(".lead")).to_have_text([active])
    page.get_by_label("Status").select_option(status)
    button(page, "Filter").click()
    expect(rows(page).locator(".lead")).to_have_text([ended])

    link(page, "Subscriptions").click()
    link(page, active).click()
    about = dev.shop.effects(active)[0]["data"]
    expect(fact(page, "Customer")).to_have_text(about["customer"])
    expect(fact(page, "Paid until")).to_contain_text(about["paid_until"][:10])


def test_each_account_leads_to_its_own_payments(page: Page, dev: Dev) -> None:
    dev.configure({"stripe-eu.webhook": {"secrets": ["whsec_test_only_of_the_second_account"]}})
    dev.pay("stripe")
    payment_id = dev.send("stripe-eu", PAID["stripe"])
    dev.told("stripe-eu", payment_id, "payment.paid")
    page.goto(dev.console)

    link(page, "Accounts").click()
    link(page, "stripe-eu").click()

    expect(rows(page).locator(".lead")).to_have_text([payment_id])
    search(page, payment_id)
    expect(page.locator(".eyebrow")).to_have_text("Payment · stripe-eu")


def test_an_event_of_an_unknown_type_is_counted_listed_and_shown(page: Page, shared_dev: Dev, console: str) -> None:
    for _ in range(2):
        shared_dev.deliver_stripe_type("tip.received")
    eventually(lambda: len(shared_dev.run.json("list", "--ignored-for=unknown_type")["payments"]) == 2, "the events")
    page.goto(f"{console}accounts")

    expect(page.get_by_text("tip.received \N{MULTIPLICATION SIGN} 2")).to_be_visible()
    link(page, "tip.received").click()
    expect(rows(page, "tip.received").locator(".pills")).to_have_text(["Ignored: unknown type"] * 2)
    rows(page, "tip.received").first.get_by_role("link").click()

    expect(page.locator("#notifications")).to_contain_text("tip.received")


def test_a_payment_that_a_wrong_setting_ignored_is_found_and_retried(page: Page, dev: Dev) -> None:
    dev.configure({"orders": {"reference_prefix": "typo-"}})
    payment_id = dev.send("stripe", PAID["stripe"])
    eventually(lambda: dev.run.json("list", "--ignored")["payments"], "it to be ignored")
    dev.configure({})
    page.goto(dev.console)

    search(page, payment_id)
    expect(page.locator(".heading .pill")).to_have_text(["Ignored: other shop"])
    button(page, "Retry").click()

    expect(page.get_by_role("status")).to_contain_text("Retry recorded")
    expect(page.locator(".heading .pill")).to_have_text(["Paid"])


def test_totals_are_by_currency_and_account_and_keep_to_the_period(page: Page, dev: Dev) -> None:
    refunded = dev.pay("stripe", amount="100.00", currency="USD")
    dev.send("stripe", "charge.refunded", id=refunded, refund="25.50")
    dev.told("stripe", refunded, "payment.refunded")
    dev.pay("adyen", amount="0.10", currency="USD")
    dev.pay("adyen", amount="5000", currency="JPY")
    page.goto(dev.console)

    link(page, "Totals").click()

    for currency, account, figures in [
        ("USD", "stripe", ["1", "100.00", "25.50", "0.00", "0.00", "74.50", "3.20", "71.30"]),
        ("USD", "Total", ["2", "100.10", "25.50", "0.00", "0.00", "74.60", "3.20", "—"]),
        ("JPY", "adyen", ["1", "5000", "0", "0", "0", "5000", "—", "—"]),
    ]:
        table = page.locator("section").filter(has=page.get_by_role("heading", name=currency))
        expect(table.get_by_role("row").filter(has_text=account).locator(".number")).to_have_text(figures)
    page.get_by_label("From").fill("2001-01-01")
    page.get_by_label("To", exact=True).fill("2001-02-01")
    button(page, "Show").click()
    expect(page.get_by_text("No money moved")).to_be_visible()
