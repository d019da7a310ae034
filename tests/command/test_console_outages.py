"""The console says who is failing, since when and why."""

import re
from pathlib import Path

from playwright.sync_api import Page, expect

import local
from browsing import button, link, rows
from local import PAID, Dev
from loopback import Response, free_port, serving
from polling import eventually

SHOP_BANNER = "#shop-trouble"
PROVIDER_BANNER = ".provider-trouble"
LOOKUP_KEY = "paylatch-local-key"


def reload_until(page: Page, selector: str, text: str) -> None:
    def is_shown() -> bool:
        page.reload()
        return page.locator(selector).filter(has_text=text).count() > 0

    eventually(is_shown, f"{selector} to show {text}")


def test_a_closed_port_is_the_shops_outage(page: Page, tmp_path: Path) -> None:
    with local.running(tmp_path, forward=f"http://127.0.0.1:{free_port()}/effects") as dev:
        ids = [dev.send("stripe", PAID["stripe"]) for _ in range(3)]
        payments = [dev.until("stripe", it, lambda it: it["effects"] and it["effects"][0]["failures"]) for it in ids]

        page.goto(dev.console)

        banner = page.locator(SHOP_BANNER)
        expect(banner).to_contain_text("The shop cannot be reached. It has not been told of 3 payments.")
        expect(banner).to_contain_text(re.compile("connection.* refused", re.IGNORECASE))
        first_decided = min(payment["effects"][0]["timestamp"] for payment in payments)
        expect(banner).to_contain_text(f"Since {first_decided[:19].replace('T', ' ')}")
        assert page.locator(PROVIDER_BANNER).count() == 0
        expect(rows(page, "Shop not told")).to_have_count(3)
        assert rows(page).locator(".good").count() == 0
        link(page, "See what is waiting").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Unfinished work")
        expect(rows(page, "Shop not told")).to_have_count(3)


def test_a_shops_errors_are_shown_until_its_backlog_is_retried(page: Page, dev: Dev) -> None:
    dev.configure({"timing": {"retry": [3600]}})
    dev.shop.answer = Response(503)
    ids = [dev.send("stripe", PAID["stripe"]) for _ in range(2)]
    page.goto(dev.console)
    reload_until(page, SHOP_BANNER, "The shop answers with errors. It has not been told of 2 payments.")
    expect(page.locator(SHOP_BANNER)).to_contain_text("HTTP 503")
    dev.shop.answer = Response(200)

    link(page, "See what is waiting").click()
    link(page, "Act on all that match").click()
    button(page, "Retry 2").click()

    for payment_id in ids:
        dev.told("stripe", payment_id, "payment.paid")
    page.goto(dev.console)
    assert page.get_by_role("alert").count() == 0
    expect(rows(page).locator(".good")).to_have_text(["Paid", "Paid"])


def test_a_pause_is_not_blamed_on_the_shop(page: Page, dev: Dev) -> None:
    dev.configure({"effects": {"paused": True}})
    dev.send("stripe", PAID["stripe"])

    page.goto(dev.console)

    reload_until(page, SHOP_BANNER, "Effects are paused")


def test_failing_lookups_are_that_providers_outage(page: Page, dev: Dev) -> None:
    with serving(lambda _: Response(503)) as failing:
        dev.configure({"asaas.reconcile": {"api_key": LOOKUP_KEY, "base_url": failing}})
        delayed = [dev.send("asaas", PAID["asaas"]) for _ in range(2)]
        elsewhere = dev.pay("stripe")

        page.goto(dev.console)

        reload_until(page, PROVIDER_BANNER, "Lookups at asaas are failing. That delays 2 payments.")
        expect(page.locator(PROVIDER_BANNER)).to_contain_text(re.compile(r"Since \d{4}-.*HTTP 503"))
        assert page.locator(SHOP_BANNER).count() == 0
        expect(rows(page, "Lookup failing")).to_have_count(2)
        expect(rows(page, elsewhere).locator(".pill")).to_have_text(["Paid"])
        dev.configure({})

    for payment_id in delayed:
        dev.told("asaas", payment_id, "payment.paid")
    page.reload()
    assert page.get_by_role("alert").count() == 0


def test_accounts_show_the_state_of_catching_up(page: Page, dev: Dev) -> None:
    keys = {"api_key": LOOKUP_KEY}
    stripe = "tr:has(strong:text-is('stripe'))"
    page.goto(f"{dev.console}accounts")
    expect(page.locator(stripe).locator(".pill")).to_have_text("Off")

    with serving(lambda _: Response(500)) as failing:
        dev.configure({"stripe.reconcile": keys | {"base_url": failing}})
        reload_until(page, stripe, "Failing")
        expect(page.locator(stripe)).to_contain_text("HTTP 500")
        dev.configure({"stripe.reconcile": keys | {"base_url": f"{dev.url}/_sandbox/api"}})

    reload_until(page, stripe, "Up to date")
    expect(page.locator(stripe)).to_contain_text("Read as far as")


def test_accounts_point_at_a_key_that_finds_no_payment(page: Page, dev: Dev) -> None:
    with serving(lambda _: Response(404)) as another_account:
        dev.configure({"asaas.reconcile": {"api_key": "of-another-account", "base_url": another_account}})
        dev.send("asaas", PAID["asaas"])

        page.goto(f"{dev.console}accounts")

        reload_until(page, "tr:has(strong:text-is('asaas'))", "Wrong key?")
