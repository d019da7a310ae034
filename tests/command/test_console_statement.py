"""The console's page for a provider's statement."""

import json
import shlex

import pytest
from playwright.sync_api import Page, expect

from browsing import button, link
from local import Dev
from loopback import Response, serving


def show(page: Page, console: str, account: str) -> None:
    page.goto(console)
    link(page, "Statement").click()
    page.get_by_label("Provider").select_option(account)
    button(page, "Show").click()


def balance(page: Page) -> dict[str, str]:
    names, sums = (page.locator(f".balance {cell}").all_inner_texts() for cell in ("th", "td"))
    return dict(zip(names, sums, strict=True))


def test_a_month_that_ties_out_shows_what_the_command_and_the_bank_do(
    page: Page, console: str, shared_dev: Dev
) -> None:
    refunded = shared_dev.pay(amount="100.00")
    shared_dev.send("stripe", "charge.refunded", id=refunded, refund="10.00")
    (credit,) = shared_dev.run.json("send", "stripe", "--payout")["payouts"]
    shared_dev.pay(amount="50.00")

    show(page, console, "stripe")

    expect(page.locator("#verdict")).to_contain_text("It ties out.")
    assert balance(page) == {
        "Opening balance": "0.00",
        "Sales": "150.00",
        "Refunds": "-10.00",
        "Disputes": "0.00",
        "Fees": "-4.95",
        "Payouts": "-86.80",
        "Other": "0.00",
        "Closing balance": "48.25",
    }
    _, *arguments = shlex.split(page.locator("main code").inner_text().removesuffix("--format csv"))
    (payout,) = shared_dev.run.json(*arguments)["accounts"][0]["payouts"]
    assert page.locator("#payouts td").all_inner_texts() == [
        payout["payout_id"],
        f"{credit['amount']} USD",
        payout["date"],
        payout["arrival_date"],
        "Paid",
        credit["bank_reference"],
        "2 movements",
    ]


def test_a_sale_that_the_ledger_lacks_is_named_as_text(page: Page, shared_dev: Dev) -> None:
    shared_dev.send("mercadopago", "payment.approved", id="77", reference='<b>"a",b</b>', amount="20.00", times=0)

    show(page, shared_dev.console, "mercadopago")

    expect(page.locator("#verdict")).to_contain_text("It does not tie out.")
    expect(page.locator("#verdict")).to_contain_text('The sale 77 (<b>"a",b</b>) of 20.00')


def test_a_refused_key_is_said_plainly_with_the_command(page: Page, dev: Dev) -> None:
    with serving(lambda _: Response(401, json.dumps({"error": {}}).encode())) as url:
        dev.configure({"stripe.reconcile": {"api_key": "a-secret-key", "base_url": url}})
        page.goto(f"{dev.console}statement?provider=stripe&since=2026-11-01&until=2026-11-30")

    alert = page.get_by_role("alert")
    expect(alert).to_contain_text("The console cannot read this statement.")
    expect(alert.locator("code")).to_have_text(
        "paylatch statement --provider stripe --since 2026-11-01 --until 2026-12-01"
    )
    assert page.locator("#verdict, .balance").count() == 0
    assert "a-secret-key" not in page.content()


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("", "Choose an account and a period"),
        ("provider=mollie", "Choose an account and a period"),
        ("provider=stripe&since=2026-11-02&until=2026-11-01", "The period ends before it begins"),
        ("provider=stripe&since=2999-01-01", "The period has not begun"),
        ("provider=stripe&since=November", "use a date like"),
        ("provider=asaas&since=2020-01-01&until=2020-01-31", "No money moved in that period"),
        ("provider=adyen", "paylatch statement --provider adyen"),
    ],
)
def test_a_choice_that_gives_no_figures_says_why(page: Page, console: str, query: str, said: str) -> None:
    page.goto(f"{console}statement?{query}")

    expect(page.locator("main")).to_contain_text(said)
    assert page.locator(".balance").count() == 0
