"""The console's function in a browser. Two copies of it take turns, as Lambda's would, on the table of a `dev`."""

import base64
import json
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode
from uuid import uuid4

import pytest
from playwright.sync_api import Locator, Page, expect

import runtime
import team
from browsing import NOTE_FIELD, actions, button, link, payment_page, rows, search
from local import TABLE, Dev
from loopback import Json, Request, Response, send, serving
from polling import eventually
from team import Gateway, log_in, sign_in

SESSION_COOKIE = "__Host-paylatch-session"
ATTEMPT_COOKIE = "__Host-paylatch-sign-in"
PAGES = ("overview", "payments", "bulk?attention=held", "search?q=a", "order?reference=a", "totals", "accounts", "x/y")


class Site:
    def __init__(self, dev: Dev, gateway: Gateway, section: Json, folder: Path) -> None:
        self.dev, self.origin, self.root = dev, gateway.url, f"{gateway.url}/console/"
        self.copies = ExitStack()
        self._gateway, self._section, self._folder = gateway, section, folder
        self._changes: Json | None = None

    def configure(self, **changes: object) -> None:
        """Starts new copies, which stand for the old ones once those have read the settings again."""
        if changes == self._changes:
            return
        self.copies.close()
        environment = {
            "AWS_ENDPOINT_URL": self.dev.url,
            "PAYLATCH_TABLE": TABLE,
            "PAYLATCH_QUEUE_URL": f"{self.dev.url}/work",
            "PAYLATCH_STACK": "tea-shop",
            "PAYLATCH_URL": self.origin,
            "PAYLATCH_PROVIDERS": "stripe,,",
            "PAYLATCH_CONSOLE": json.dumps(self._section | changes),
        }
        started = [runtime.running("console", self._folder / f"console-{n}.log", environment) for n in (1, 2)]
        turns = cycle([self.copies.enter_context(copy) for copy in started])
        self._gateway.invoke, self._changes = lambda event: next(turns).invoke(event), changes

    def get(self, url: str, session: str = "") -> Response:
        headers = {"Cookie": f"{SESSION_COOKIE}={session}"} if session else {}
        return send(self.origin, Request("GET", url.removeprefix(self.origin), headers))

    def post(self, url: str, session: str, origin: str | None = "", **form: str) -> Response:
        headers = {"Cookie": f"{SESSION_COOKIE}={session}", "Content-Type": "application/x-www-form-urlencoded"}
        headers |= {} if origin is None else {"Origin": origin or self.origin}
        return send(self.origin, Request("POST", url.removeprefix(self.origin), headers, urlencode(form).encode()))

    def actions(self, payment_id: str) -> list[str]:
        return actions(self.dev.payment("stripe", payment_id))


@pytest.fixture(scope="module")
def shared_site(shared_dev: Dev, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Site]:
    folder = tmp_path_factory.mktemp("team")
    with team.gateway() as gateway, team.provider(folder, gateway.url) as section:
        site = Site(shared_dev, gateway, section, folder)
        with site.copies:
            yield site


@pytest.fixture
def site(shared_site: Site) -> Site:
    shared_site.configure()
    return shared_site


@pytest.fixture(scope="module")
def held(shared_dev: Dev) -> str:
    """A payment that no test may succeed in acting on."""
    return shared_dev.underpay("untouched")


def session_of(page: Page) -> str:
    return next((it["value"] for it in page.context.cookies() if it["name"] == SESSION_COOKIE), "")


def heading(page: Page) -> Locator:
    return page.get_by_role("heading", level=1)


def test_nothing_is_shown_or_done_without_a_session(site: Site, held: str) -> None:
    url = payment_page(site.root, held)
    answers = [site.get(site.root + name) for name in PAGES] + [site.get(url), site.post(url, "", action="dismiss")]

    for answer in answers:
        assert (answer.status, answer.headers["cache-control"]) == (401, "no-store")
        assert "frame-ancestors 'none'" in answer.headers["content-security-policy"]
        assert b"tea-shop" not in answer.body
        assert b"untouched" not in answer.body
    assert b"nothing was done" in answers[-1].body
    assert site.actions(held) == []


def test_a_made_up_session_that_signs_out_stores_nothing(site: Site) -> None:
    def memos() -> int:
        return str(site.dev.client("dynamodb").scan(TableName=TABLE)).count("memo#")

    before = memos()
    assert site.post(f"{site.root}sign-out", "A" * 22).status == 200
    assert memos() == before


def test_a_new_client_secret_ends_every_session(page: Page, site: Site) -> None:
    url = f"{site.root}payments"
    sign_in(page, url, "ana")
    site.configure(client_secret="another")
    eventually(lambda: site.get(url, session_of(page)).status == 401, "the session to end")


def test_an_operator_comes_back_to_her_link_and_acts_under_her_own_name(page: Page, site: Site) -> None:
    payment_id = site.dev.underpay(uuid4().hex)
    url = payment_page(site.root, payment_id)

    sign_in(page, url, "ana")
    expect(page).to_have_url(url)
    expect(page.get_by_label("Your name")).to_have_count(0)
    page.get_by_label(NOTE_FIELD).fill("agreed")
    button(page, "Release").click()

    expect(page.get_by_role("status")).to_contain_text("the hold has lifted")
    site.dev.told("stripe", payment_id, "payment.paid")
    assert site.post(url, session_of(page), action="retry", by="Rui").status == 303
    assert site.actions(payment_id) == [
        "release of order_mismatch by Ana@shop.example: agreed",
        "retry by Ana@shop.example",
    ]
    (cookie,) = [it for it in page.context.cookies() if "paylatch" in it["name"]]
    assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Lax")
    assert session_of(page) not in str(site.dev.client("dynamodb").scan(TableName=TABLE))


def test_with_no_providers_key_it_names_the_command_for_a_statement(page: Page, site: Site) -> None:
    sign_in(page, f"{site.root}statement?provider=stripe", "ana")

    expect(page.get_by_role("main")).to_contain_text("the team's console is given none")
    expect(page.get_by_role("main")).to_contain_text("paylatch statement --stack tea-shop")


def test_a_form_that_reaches_two_copies_acts_once(page: Page, site: Site) -> None:
    payment_id = site.dev.underpay(uuid4().hex)
    url = payment_page(site.root, payment_id)
    sign_in(page, url, "ana")

    answers = [site.post(url, session_of(page), action="dismiss", ticket=payment_id) for _ in range(2)]

    assert [answer.status for answer in answers] == [303, 303]
    assert site.actions(payment_id) == ["dismissal of order_mismatch by Ana@shop.example"]


def test_the_consumer_asks_the_provider_for_a_console_that_has_no_key(page: Page, site: Site) -> None:
    lost = site.dev.send("stripe", "payment_intent.succeeded", times=0)
    sign_in(page, site.root, "ana")

    search(page, "pi_nobodyKnows")
    button(page, "Ask").click()
    expect(page.get_by_role("alert")).to_contain_text("no payment with this id")
    search(page, lost)
    button(page, "Ask").click()

    expect(page.get_by_role("status")).to_contain_text("The provider answered")
    assert actions(site.dev.told("stripe", lost, "payment.paid")) == ["sync by Ana@shop.example"]

    search(page, site.dev.webhook("stripe", "charge.succeeded", id=lost)["data"]["object"]["id"])
    expect(heading(page)).to_have_text(lost)
    link(page, "Statement").click()
    expect(page.locator("main")).to_contain_text("paylatch statement --stack tea-shop")


def test_a_reader_sees_no_form_and_no_body_and_cannot_post_an_action(page: Page, site: Site, held: str) -> None:
    sign_in(page, f"{site.root}payments?attention=held", "rui")
    expect(rows(page, "untouched")).to_be_visible()
    link(page, held).click()

    expect(page.locator("#timeline")).to_be_visible()
    expect(page.locator("#actions, #notifications")).to_have_count(0)
    forms = {
        payment_page(site.root, held): {"action": "release"},
        f"{site.root}bulk": {
            "action": "dismiss",
            "payments": json.dumps([{"key": {"provider": "stripe", "payment_id": held}}]),
        },
        f"{site.root}ask": {"provider": "stripe", "id": held},
    }
    assert [site.post(url, session_of(page), by="Ana", **form).status for url, form in forms.items()] == [403] * 3
    assert site.actions(held) == []


@pytest.mark.parametrize("name", ["stranger", "impostor", "unchecked"])
def test_a_person_who_is_not_listed_or_not_verified_gets_no_session(page: Page, site: Site, name: str) -> None:
    sign_in(page, site.root, name)

    expect(heading(page)).to_have_text("No access")
    assert session_of(page) == ""
    link(page, "Use another account").click()
    expect(button(page, "Log in")).to_be_visible()


@pytest.mark.parametrize(("name", "status"), [("on-call", 303), ("helpdesk", 403)])
def test_a_group_gives_its_role_and_an_unverified_address_is_not_recorded(
    page: Page, site: Site, name: str, status: int
) -> None:
    site.configure(scopes=["groups"], operator_groups=["payments"], reader_groups=["support"])
    payment_id = site.dev.pay()
    sign_in(page, payment_page(site.root, payment_id), name)

    expect(heading(page)).to_have_text(payment_id)
    assert site.post(page.url, session_of(page), action="retry").status == status
    assert site.actions(payment_id) == (["retry by on-call"] if status == 303 else [])


def test_an_open_session_follows_the_settings(page: Page, site: Site, held: str) -> None:
    url = payment_page(site.root, held)
    sign_in(page, url, "ana")
    session = session_of(page)

    site.configure(operators=[])
    button(page, "Dismiss").click()
    expect(heading(page)).to_have_text("No access")
    assert {site.get(site.root + name, session).status for name in PAGES} == {403}

    site.configure(operators=[], readers=["ana@shop.example"])
    assert (site.get(url, session).status, site.post(url, session, action="dismiss").status) == (200, 403)
    site.configure(issuer="http://127.0.0.1:9")
    assert site.get(url, session).status == 401
    assert site.actions(held) == []


def test_a_forged_or_expired_session_is_none(page: Page, site: Site) -> None:
    url = f"{site.root}payments"
    sign_in(page, url, "ana")
    session = session_of(page)
    forged = [("B" if session[0] == "A" else "A") + session[1:], "A" * 22, "ana@shop.example", "%00"]

    assert [site.get(url, it).status for it in (session, *forged)] == [200, 401, 401, 401, 401]
    site.configure(session_seconds=1)
    eventually(lambda: site.get(url, session).status == 401, "the session to expire")


def test_signing_out_ends_every_copy_of_the_cookie_and_signing_in_gives_a_new_one(page: Page, site: Site) -> None:
    url = f"{site.root}payments"
    sign_in(page, url, "ana")
    first = session_of(page)
    page.goto(f"{site.root}sign-in")
    second = session_of(page)
    assert (site.get(url, first).status, site.get(url, second).status) == (401, 200)

    button(page, "Sign out").click()

    expect(heading(page)).to_have_text("Signed out")
    assert site.get(url, second).status == 401
    page.goto(url)
    expect(heading(page)).to_have_text("Sign in")


def test_a_form_from_another_site_does_nothing(page: Page, site: Site, held: str) -> None:
    url = payment_page(site.root, held)
    sign_in(page, url, "ana")
    form = f'<form method="post" action="{url}"><button name="action" value="dismiss">Win</button></form>'

    # Another port is like another host of the shop's domain: the browser sends the cookie along.
    with serving(lambda _: Response(200, form.encode(), {"Content-Type": "text/html"})) as other:
        for address in (other, other.replace("127.0.0.1", "localhost")):
            page.goto(address)
            button(page, "Win").click()
            expect(heading(page)).to_have_text("Refused")

    for origin in (None, "null", f"{site.origin}.example"):
        assert site.post(url, session_of(page), origin, action="dismiss").status == 403
        assert site.post(f"{site.root}sign-out", session_of(page), origin).status == 403
    assert site.get(url, session_of(page)).status == 200
    assert site.actions(held) == []


@pytest.mark.parametrize(
    ("key", "words"), [("state", "another tab"), ("nonce", "nonce"), ("verifier", "invalid_grant")]
)
def test_an_answer_to_another_attempt_signs_nobody_in(page: Page, site: Site, key: str, words: str) -> None:
    page.goto(f"{site.root}sign-in")
    (cookie,) = [it for it in page.context.cookies() if it["name"] == ATTEMPT_COOKIE]
    attempt = json.loads(base64.urlsafe_b64decode(cookie["value"] + "=="))
    attempt["challenge"][key] = "x" * 43
    value = base64.urlsafe_b64encode(json.dumps(attempt).encode()).decode().rstrip("=")
    page.context.add_cookies([cookie | {"value": value}])

    log_in(page, "ana")

    expect(heading(page)).to_have_text("Signing in failed")
    expect(page.locator("main")).to_contain_text(words)
    assert session_of(page) == ""


@pytest.mark.parametrize(
    ("changes", "name", "words"),
    [({}, "nobody", "access_denied: <b>no</b>"), ({"client_secret": "test-only-wrong"}, "ana", "invalid_client")],
)
def test_a_failed_sign_in_says_why(page: Page, site: Site, changes: Json, name: str, words: str) -> None:
    site.configure(**changes)
    sign_in(page, site.root, name)

    expect(page.locator("main")).to_contain_text(words)
    assert "test-only" not in page.content()


def test_no_link_and_no_host_leads_out_of_the_console(page: Page, site: Site) -> None:
    page.goto(f"{site.root}sign-in?next=../v1/payments")
    log_in(page, "ana")
    expect(page).to_have_url(f"{site.root}overview")

    page.goto(f"{site.root}payments".replace("127.0.0.1", "localhost"))
    expect(page).to_have_url(f"{site.root}overview")
