"""The console's actions: each is taken once, is reported truly, and is followed until it is done."""

from urllib.parse import urlencode
from uuid import uuid4

import pytest
from playwright.sync_api import Page, expect

from browsing import NOTE_FIELD, actions, button, link, payment_page, post, rows
from local import PAID, WEBHOOK_SECRET, Dev
from loopback import Request, Response, send, serving
from polling import eventually

# For each button on a held payment: its notice, its entry in the timeline, and all that the shop then has received.
OUTCOMES = {
    "Dismiss": ("The hold was dismissed", "dismissal", ["payment.held"]),
    "Release": ("the hold has lifted", "release", ["payment.held", "payment.paid"]),
    "Redeliver": ("Redelivery recorded", "redelivery", ["payment.held", "payment.held"]),
}


def open_a_hold(page: Page, dev: Dev, console: str) -> str:
    payment_id = dev.underpay(f"order-{uuid4().hex[:8]}")
    page.goto(payment_page(console, payment_id))
    return payment_id


def assert_done_once(page: Page, dev: Dev, payment_id: str, name: str) -> None:
    notice, action, received = OUTCOMES[name]
    expect(page.get_by_role("status")).to_contain_text(notice)
    expect(page.get_by_role("alert")).to_have_count(0)
    payment = dev.told("stripe", payment_id, received[-1])
    assert [text.split()[0] for text in actions(payment)] == [action]
    assert dev.shop.types(payment_id) == received


@pytest.mark.parametrize("name", OUTCOMES)
def test_a_double_click_acts_once(page: Page, shared_dev: Dev, console: str, name: str) -> None:
    payment_id = open_a_hold(page, shared_dev, console)

    button(page, name).dblclick()

    assert_done_once(page, shared_dev, payment_id, name)


@pytest.mark.parametrize("gap_ms", [50, 150, 300])
@pytest.mark.parametrize("name", OUTCOMES)
def test_two_clicks_on_one_spot_act_once(page: Page, shared_dev: Dev, console: str, name: str, gap_ms: int) -> None:
    payment_id = open_a_hold(page, shared_dev, console)
    button(page, name).scroll_into_view_if_needed()
    box = button(page, name).bounding_box()
    assert box
    spot = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    page.mouse.click(*spot)
    page.wait_for_timeout(gap_ms)
    page.mouse.click(*spot)

    assert_done_once(page, shared_dev, payment_id, name)


@pytest.mark.parametrize("name", OUTCOMES)
def test_a_form_that_is_posted_twice_acts_once(page: Page, shared_dev: Dev, console: str, name: str) -> None:
    payment_id = open_a_hold(page, shared_dev, console)
    fields = page.locator("#actions").evaluate("form => Object.fromEntries(new FormData(form))")
    form = urlencode(fields | {"action": name.lower()})

    first = post(page.url, form)
    shared_dev.told("stripe", payment_id, OUTCOMES[name][2][-1])
    second = post(page.url, form)

    assert (first.status, second.status) == (303, 303)
    page.goto(console + second.headers["location"])
    assert_done_once(page, shared_dev, payment_id, name)


def test_a_page_that_was_left_open_does_not_act_on_a_later_hold(page: Page, shared_dev: Dev, console: str) -> None:
    payment_id = open_a_hold(page, shared_dev, console)
    shared_dev.run("dismiss", payment_id)
    shared_dev.run("undismiss", payment_id)
    shared_dev.told("stripe", payment_id, "payment.held", times=2)

    page.get_by_label(NOTE_FIELD).fill("a discount")
    button(page, "Release").click()

    expect(page.get_by_role("alert")).to_contain_text("Not done")
    expect(page.get_by_label(NOTE_FIELD)).to_have_value("a discount")
    assert shared_dev.payment("stripe", payment_id)["hold"]


@pytest.mark.parametrize(
    ("name", "told", "fulfil"), [("Keep the money", "payment.part_paid", False), ("Fulfil again", "payment.paid", True)]
)
def test_a_second_payment_is_kept_or_fulfilled_again(
    page: Page, shared_dev: Dev, console: str, name: str, told: str, fulfil: bool
) -> None:
    reference = f"order-{uuid4().hex[:8]}"
    shared_dev.pay(reference=reference)
    second = shared_dev.pay_again(reference)
    page.goto(payment_page(console, second))
    assert button(page, "Release").count() == 0

    button(page, name).click()

    assert shared_dev.told("stripe", second, told)["effects"][-1]["data"]["fulfil"] is fulfil


def test_a_dismissal_can_be_taken_back(page: Page, shared_dev: Dev, console: str) -> None:
    payment_id = open_a_hold(page, shared_dev, console)
    assert button(page, "Take back").count() == 0
    button(page, "Dismiss").click()

    button(page, "Take back").click()

    assert shared_dev.told("stripe", payment_id, "payment.held", times=2)["hold"]["reason"] == "order_mismatch"


def test_a_release_is_followed_until_the_hold_has_lifted(page: Page, dev: Dev) -> None:
    open_a_hold(page, dev, dev.console)

    with serving(lambda _: Response(503)) as failing:
        dev.configure({"stripe.reconcile": {"api_key": "paylatch-local-key", "base_url": failing}})
        button(page, "Release").click()

        expect(page.locator("#releasing")).to_contain_text("HTTP 503")
        expect(page.get_by_role("status")).to_contain_text("Waiting for the provider's answer")
        expect(page.locator("#hold, #actions")).to_have_count(0)
        dev.configure({})

    expect(page.get_by_role("status")).to_contain_text("the hold has lifted")
    expect(page.locator(".heading .pill")).to_have_text(["Paid"])
    expect(page.locator("#hold, #releasing")).to_have_count(0)


@pytest.mark.parametrize("name", OUTCOMES)
def test_a_notice_is_gone_after_a_reload(page: Page, shared_dev: Dev, console: str, name: str) -> None:
    payment_id = open_a_hold(page, shared_dev, console)
    button(page, name).click()
    assert_done_once(page, shared_dev, payment_id, name)
    # The form is back once the page has stopped reloading itself.
    expect(page.locator("#actions")).to_be_visible()

    page.reload()

    assert page.get_by_role("status").count() == 0


def test_the_name_is_remembered_and_sync_keeps_its_note(page: Page, dev: Dev) -> None:
    first, second = dev.pay(), dev.pay()
    page.goto(payment_page(dev.console, first))
    expect(page.get_by_label("Your name")).to_have_value("tester")

    page.get_by_label("Your name").fill("Bia")
    page.get_by_label(NOTE_FIELD).fill("the buyer called")
    button(page, "Sync").click()

    expect(page.get_by_role("status")).to_contain_text("up to date")
    expect(page.locator("#timeline")).to_contain_text("by Bia: the buyer called")
    page.goto(payment_page(dev.console, second))
    expect(page.get_by_label("Your name")).to_have_value("Bia")


def test_send_all_repeats_every_effect_in_order(page: Page, shared_dev: Dev, console: str) -> None:
    payment_id = shared_dev.send("stripe", "charge.refunded", id=shared_dev.pay())
    shared_dev.told("stripe", payment_id, "payment.refunded")
    page.goto(payment_page(console, payment_id))

    button(page, "Send all").click()

    expect(page.get_by_role("status")).to_contain_text("Redelivery recorded")
    shared_dev.told("stripe", payment_id, "payment.refunded")
    assert shared_dev.shop.types(payment_id) == ["payment.paid", "payment.refunded"] * 2


def test_dismissed_money_shows_as_not_taken_and_a_filter_finds_it(page: Page, dev: Dev) -> None:
    dev.register("paid-twice", "10.00")
    dev.pay(reference="paid-twice", amount="10.00")
    second = dev.send("stripe", PAID["stripe"], reference="paid-twice", amount="10.00")
    dev.told("stripe", second, "payment.held")
    dev.shop.answer = Response.of({"refuse": "out of stock"}, 422)
    refused = dev.send("stripe", PAID["stripe"])
    dev.until("stripe", refused, lambda payment: payment["hold"])
    dev.shop.answer = Response(200)

    for payment_id in (second, refused):
        page.goto(payment_page(dev.console, payment_id))
        button(page, "Dismiss").click()
        expect(page.get_by_role("status")).to_contain_text("The buyer has not been refunded")
        expect(page.locator("#untaken")).to_contain_text("The buyer was charged, and the shop took nothing")
        expect(page.locator(".heading .pill")).to_have_text(["Charged, shop took nothing"])

    link(page, "Payments").click()
    page.get_by_label("Attention").select_option(label="Charged, and not taken")
    button(page, "Filter").click()
    expect(rows(page)).to_contain_text([refused, second])
    expect(rows(page).locator(".pill")).to_have_text(["Charged, shop took nothing"] * 2)

    dev.send("stripe", "charge.refunded", id=second)
    dev.until("stripe", second, lambda _: len(dev.run.json("list", "--untaken")["payments"]) == 1)
    link(page, "Overview").click()
    tile = page.get_by_role("link", name="Charged, and not taken")
    expect(tile.locator("strong")).to_have_text("1")
    tile.click()
    expect(rows(page)).to_have_count(1)
    expect(rows(page)).to_contain_text(refused)


def test_dismissing_an_unreadable_notification_is_confirmed(page: Page, shared_dev: Dev, console: str) -> None:
    request = Request("POST", "/webhooks/asaas", {"asaas-access-token": WEBHOOK_SECRET}, b"not JSON")
    assert send(shared_dev.url, request).status == 200
    (held,) = eventually(lambda: shared_dev.run.json("list", "--reason=unreadable")["payments"], "the hold")
    page.goto(payment_page(console, held["payment_id"], "asaas"))
    expect(page.locator("#notifications")).to_contain_text("not JSON")
    assert button(page, "Release").count() == 0

    button(page, "Dismiss").click()

    expect(page.get_by_role("status")).to_contain_text("The hold was dismissed")
    assert shared_dev.run.json("list", "--reason=unreadable")["payments"] == []


def test_thirty_holds_are_released_with_a_count_and_one_note(page: Page, dev: Dev) -> None:
    short = [dev.underpay(f"short-{number}") for number in range(30)]
    dev.register("paid-twice", "10.00")
    dev.pay(reference="paid-twice", amount="10.00")
    of_another_reason = dev.send("stripe", PAID["stripe"], reference="paid-twice", amount="10.00")
    dev.told("stripe", of_another_reason, "payment.held")
    page.goto(f"{dev.console}payments?attention=order_mismatch")

    link(page, "Act on all that match").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Act on 30 payments")
    held_after_the_count = dev.underpay("short-and-late")
    page.get_by_label(NOTE_FIELD).fill("the spring discount")
    button(page, "Release 30").dblclick()

    expect(page.get_by_role("status")).to_contain_text("Done for 30 of 30 payments")
    for payment_id in short:
        payment = dev.told("stripe", payment_id, "payment.paid")
        assert actions(payment) == ["release of order_mismatch by tester: the spring discount"]
    assert [actions(dev.payment("stripe", it)) for it in (of_another_reason, held_after_the_count)] == [[], []]
    page.reload()
    assert page.get_by_role("status").count() == 0


def test_a_bulk_action_names_the_payments_that_it_could_not_change(page: Page, dev: Dev) -> None:
    still_held, handled = dev.underpay("short-1"), dev.underpay("short-2")
    page.goto(f"{dev.console}bulk?attention=held")
    dev.run("release", handled)
    dev.told("stripe", handled, "payment.paid")

    button(page, "Dismiss 2").click()

    expect(page.get_by_role("status")).to_contain_text("Done for 1 of 2 payments")
    expect(page.get_by_role("status")).to_contain_text(handled)
    assert actions(dev.payment("stripe", still_held)) == ["dismissal of order_mismatch by tester"]
