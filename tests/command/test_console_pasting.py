"""Search takes what people paste, and offers to ask only the accounts that could answer."""

from playwright.sync_api import Page, expect

from browsing import button, search
from local import Dev


def test_a_number_sign_is_dropped_unless_the_reference_has_it(page: Page, shared_dev: Dev, console: str) -> None:
    for reference in ("order-17", "1001", "#1001"):
        shared_dev.register(reference, "10.00")
    page.goto(console)

    for pasted, reference in [("#order-17", "order-17"), ("#1001", "#1001")]:
        search(page, pasted)
        expect(page.locator(".eyebrow")).to_have_text("Order")
        expect(page.get_by_role("heading", level=1)).to_have_text(reference)


def test_an_effects_id_opens_its_payment(page: Page, shared_dev: Dev, console: str) -> None:
    payment_id = shared_dev.pay()
    page.goto(console)

    search(page, shared_dev.shop.effects(payment_id)[0]["id"])

    expect(page.get_by_role("heading", level=1)).to_have_text(payment_id)


def test_an_unknown_id_is_offered_to_the_provider_whose_shape_it_has(page: Page, console: str) -> None:
    page.goto(f"{console}search?q=pi_nobody")

    provider = page.get_by_label("Provider", exact=True)

    expect(provider).to_have_value("stripe")
    assert not {"yoobank", "hiboupay", "adyen", "asaas"} & set(provider.locator("option").all_inner_texts())


def test_no_provider_is_asked_about_an_effect(page: Page, console: str) -> None:
    page.goto(f"{console}search?q=fx_0123")

    expect(page.get_by_text("None of your accounts can be asked")).to_be_visible()
    assert button(page, "Ask").count() == 0
