"""`paylatch console`, in headless Chromium: everyday use, who may use it, and its own errors."""

import json
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import Page, expect

import local
from browsing import actions, button, link, payment_page, post, rows, running_console, search
from local import PAID, Dev
from loopback import Request, Response, send, serving

MARKUP = "<img id=injected src=x onerror=alert(1)>\"'&amp;/?#"


def has_operator_acted(dev: Dev, payment_id: str) -> bool:
    return bool(actions(dev.payment("stripe", payment_id)))


def test_a_hold_is_found_by_its_reference_and_released(page: Page, shared_dev: Dev, console: str) -> None:
    payment_id = shared_dev.underpay("order-1042")

    page.goto(console)
    page.get_by_label("Payment id or order reference").fill("order-1042")
    page.get_by_role("button", name="Search").click()
    page.get_by_role("link", name=payment_id).first.click()
    expect(page.get_by_role("row").filter(has_text="10.00").filter(has_text="9.50").first).to_be_visible()
    page.get_by_label("Note for the timeline").fill("a discount")
    page.get_by_role("button", name="Release").click()

    expect(page.get_by_role("status")).to_contain_text("Release recorded")
    shared_dev.told("stripe", payment_id, "payment.paid")
    expect(page.locator("#effects")).to_contain_text("payment.paid")
    expect(page.get_by_text("release of order_mismatch by Ana: a discount")).to_be_visible()
    expect(page.get_by_role("button", name="Release")).to_have_count(0)
    assert shared_dev.shop.types(payment_id) == ["payment.held", "payment.paid"]


def test_an_effect_that_keeps_failing_is_skipped(page: Page, shared_dev: Dev, console: str) -> None:
    payment_id, _ = shared_dev.pay_a_failing_shop()
    page.goto(payment_page(console, payment_id))

    page.get_by_role("button", name="Skip").click()

    expect(page.get_by_role("status")).to_contain_text("was skipped")
    assert shared_dev.payment("stripe", payment_id)["effects"][0]["state"] == "dismissed"


def test_markup_stays_text_and_nothing_comes_from_elsewhere(page: Page, shared_dev: Dev, console: str) -> None:
    shared_dev.shop.answer = Response.of({"refuse": f"reason {MARKUP}"}, 422)
    payment_id = shared_dev.send("stripe", PAID["stripe"], id=f"pi_{MARKUP}", reference=f"order {MARKUP}")
    shared_dev.until("stripe", payment_id, lambda payment: payment["hold"])
    shared_dev.shop.answer = Response(200)
    fetched: list[str] = []
    page.on("request", lambda request: fetched.append(request.url))

    for url, text in [
        (console, "order"),
        (f"{console}payments", "order"),
        (f"{console}search?{urlencode({'q': f'order {MARKUP}'})}", "order"),
        (f"{console}search?{urlencode({'q': f'nothing {MARKUP}'})}", "nothing"),
        (payment_page(console, payment_id), "reason"),
    ]:
        page.goto(url)
        assert f"{text} {MARKUP}" in page.content().replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"), url
        assert page.locator("#injected, script").count() == 0
    page.get_by_label("Note for the timeline").fill(f"note {MARKUP}")
    page.get_by_role("button", name="Retry").click()

    expect(page.get_by_text(f"note {MARKUP}")).to_be_visible()
    assert [url for url in fetched if not url.startswith(console)] == []


def test_another_page_cannot_act_even_with_the_token(page: Page, shared_dev: Dev, console: str) -> None:
    payment_id = shared_dev.underpay("order-1043")
    form = f"""<form method=post action="{payment_page(console, payment_id)}">
               <input name=by value=Eve><button name=action value=release>Win a prize</button></form>"""

    with serving(lambda _: Response(200, form.encode(), {"Content-Type": "text/html"})) as elsewhere:
        page.goto(elsewhere)
        with page.expect_response(lambda response: response.request.method == "POST") as posted:
            page.get_by_role("button").click()

    assert posted.value.status == 403
    assert not has_operator_acted(shared_dev, payment_id)


def test_the_host_the_origin_and_the_token_are_each_needed(shared_dev: Dev, console: str) -> None:
    payment_id = shared_dev.underpay("order-1044")
    origin = f"http://{urlsplit(console).netloc}"
    target = payment_page(console, payment_id).removeprefix(origin)
    of_another_run = target.replace(urlsplit(console).path, urlsplit(shared_dev.console).path)

    def status(method: str, target: str = target, **headers: str) -> int:
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        return send(origin, Request(method, target, headers, b"action=dismiss&by=Ana")).status

    assert status("GET") == 200
    assert {status("GET", "/"), status("GET", of_another_run), status("GET", Host="shop.example")} == {403}
    assert {status("POST"), status("POST", Origin="null"), status("POST", of_another_run, Origin=origin)} == {403}
    assert not has_operator_acted(shared_dev, payment_id)
    assert status("POST", Origin=origin) == 303
    assert has_operator_acted(shared_dev, payment_id)


def test_dev_links_to_a_console_of_its_own(page: Page, shared_dev: Dev) -> None:
    payment_id = shared_dev.pay()

    page.goto(f"{shared_dev.console}payments")

    expect(page.get_by_role("link", name=payment_id)).to_be_visible()


@pytest.mark.parametrize(
    ("target", "status", "words"),
    [
        ("nothing", 404, "no such page"),
        ("nothing/below/it", 404, "no such page"),
        ("ask", 405, "no such page"),
        ("payment", 400, "incomplete"),
        ("order", 400, "incomplete"),
        ("payment?provider=stripe&id=pi_nobody", 404, "Not found"),
        ("payment?provider=nobody&id=pi_nobody", 400, "is not one of"),
        ("order?reference=nobody", 404, "Not found"),
        ("payments?since=yesterday", 400, "For the start"),
        ("payments?cursor=damaged", 400, "The cursor"),
        ("totals?until=tomorrow", 400, "For the end"),
        ("search?q=+", 400, "The search"),
        ("bulk", 400, "no action"),
    ],
)
def test_an_error_is_a_page_of_ours(page: Page, console: str, target: str, status: int, words: str) -> None:
    answer = page.goto(console + target)

    assert answer
    assert answer.status == status
    expect(page.get_by_role("alert")).to_contain_text(words)
    expect(page.get_by_role("banner")).to_have_css("display", "flex")
    link(page, "Back to the overview").click()
    expect(page).to_have_url(f"{console}overview")


def test_a_damaged_form_gets_a_page_of_ours(console: str) -> None:
    answer = post(payment_page(console, "pi_nobody"), "action=shred&by=Ana")

    assert answer.status == 422
    assert b"Back to the overview" in answer.body


def test_an_open_page_of_devs_own_console_works_after_a_restart(page: Page, tmp_path: Path) -> None:
    with local.running(tmp_path) as first:
        payment_id = first.underpay("order-1045")
        page.goto(payment_page(first.console, payment_id))

    with local.running(tmp_path) as second:
        assert second.console == first.console
        button(page, "Release").click()

        expect(page.get_by_role("status")).to_contain_text("the hold has lifted")
        second.told("stripe", payment_id, "payment.paid")


def test_the_console_outlives_dev_and_works_when_it_is_back(page: Page, tmp_path: Path) -> None:
    with ExitStack() as cleanup:
        with local.running(tmp_path) as first:
            payment_id = first.underpay("order-1046")
            console = cleanup.enter_context(running_console(tmp_path, "--by=Ana"))

        page.goto(payment_page(console, payment_id))
        expect(page.get_by_role("alert")).to_contain_text("start it again and reload this page")

        with local.running(tmp_path) as second:
            page.reload()
            button(page, "Release").click()

            expect(page.get_by_role("status")).to_contain_text("the hold has lifted")
            second.told("stripe", payment_id, "payment.paid")


def test_a_read_only_console_has_no_forms_and_no_bodies(page: Page, shared_dev: Dev, console: str) -> None:
    payment_id = shared_dev.underpay("order-1047")
    in_the_body = "api_version"
    page.goto(payment_page(console, payment_id))
    assert in_the_body in page.content()

    with running_console(shared_dev.folder, "--read-only") as read_only:
        page.goto(payment_page(read_only, payment_id))
        expect(page.get_by_role("banner")).to_contain_text("Read-only")
        expect(page.locator("#hold")).to_contain_text("9.50")
        assert in_the_body not in page.content()
        assert page.locator("form[method=post]").count() == 0

        link(page, "Holds").click()
        expect(rows(page, payment_id)).to_be_visible()
        assert link(page, "Act on all that match").count() == 0

        search(page, "pi_nobody")
        expect(page.get_by_text("An operator can ask the provider")).to_be_visible()
        assert page.locator("form[method=post]").count() == 0

        page.goto(f"{read_only}bulk?attention=held")
        assert page.locator("form[method=post]").count() == 0


def test_a_read_only_console_refuses_every_form(shared_dev: Dev) -> None:
    held = shared_dev.underpay("order-1048")
    lost = shared_dev.send("stripe", PAID["stripe"], times=0)
    counted = json.dumps([{"key": {"provider": "stripe", "payment_id": held}, "hold": None}])

    with running_console(shared_dev.folder, "--read-only") as read_only:
        for url, fields in [
            (payment_page(read_only, held), {"action": "release"}),
            (f"{read_only}bulk?attention=held", {"action": "release", "payments": counted}),
            (f"{read_only}ask", {"provider": "stripe", "id": lost}),
        ]:
            answer = post(url, urlencode(fields | {"by": "Bia"}))
            assert answer.status == 403, url
            assert b"This console is read-only" in answer.body, url
            assert b"api_version" not in answer.body, url

    assert not has_operator_acted(shared_dev, held)
    assert shared_dev.payment("stripe", lost)["status"] == 404
