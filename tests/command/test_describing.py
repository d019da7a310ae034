"""A provider that the user describes: `init custom-NAME`, `provider check`, and `dev` with the description."""

import hmac
import json
import tomllib
from pathlib import Path
from subprocess import CompletedProcess

import pytest

import local
from command import Command
from loopback import Json, Request, Response, send, serving
from project import DESCRIBED

FILE = "custom-acme.toml"
SECRET = "test-only-acme-signing-key"
API_KEY = "test-only-acme-api-key"
# These fit the description that `init` writes.
WEBHOOK = json.dumps({"id": "evt_1", "type": "payment.succeeded", "data": {"id": "pay_1"}}).encode()
PAYMENT = {"id": "pay_1", "status": "succeeded", "amount": 2490, "currency": "EUR", "metadata": {"order_id": "tea-1"}}

REFUNDS = """list = { path = "/v1/movements?order={/order}", rows = "/data" }
only = { "/kind" = "refund" }
id = "/id"
amount = "/amount"
status = { done = { "/state" = "sent" } }"""
DISPUTES = """[disputes]
list = { path = "/v1/payments/{id}/disputes", rows = "/data" }
id = "/id"
status = { open = { "/state" = "new" }, won = { "/state" = "won" } }"""
LISTS = """[[lists]]
of = "payments"
path = "/v1/payments?after={since}"
rows = "/data"
paging = { by = "cursor", parameter = "cursor", next = "/next_cursor" }

[[lists]]
of = "refunds"
path = "/v1/refunds?after={since}"
rows = "/refunds"
payment_id = "/payment"
paging = { by = "offset", parameter = "skip", size = 100 }"""
REFUND = {"id": "re_1", "kind": "refund", "amount": 500, "state": "sent"}


def signature(body: bytes, secret: str = SECRET) -> str:
    return hmac.digest(secret.encode(), body, "sha256").hex()


@pytest.fixture
def acme(paylatch: Command) -> Command:
    """In a folder with a new description, a saved webhook and a saved reply."""
    paylatch("init", "custom-acme")
    (paylatch.folder / "body.json").write_bytes(WEBHOOK)
    (paylatch.folder / "payment.json").write_text(json.dumps(PAYMENT))
    paylatch.environment = {"PAYLATCH_WEBHOOK_SECRET": SECRET}
    return paylatch


def check(acme: Command, *options: str, signed_with: str = SECRET, code: int = 0) -> CompletedProcess[str]:
    saved = ("--webhook=body.json", f"--header=X-Signature: {signature(WEBHOOK, signed_with)}", "--reply=payment.json")
    done = acme("provider", "check", FILE, *saved, *options, code=code)
    assert SECRET not in done.stdout + done.stderr
    return done


def edit(acme: Command, old: str, new: str) -> int:
    """Changes the description, and gives the number of the line."""
    file = acme.folder / FILE
    before, found, after = file.read_text().partition(f"\n{old}")
    assert found, f"no line starts with {old}"
    file.write_text(f"{before}\n{new}{after}")
    return before.count("\n") + 2


def save(acme: Command, name: str, reply: Json) -> None:
    (acme.folder / name).write_text(json.dumps(reply))


def describe_refunds(acme: Command, *tables: str) -> None:
    """Has refunds read by a second call, and adds these tables to the description."""
    edit(acme, 'total = "/amount_refunded"', "\n".join([REFUNDS, *tables]))
    save(acme, "payment.json", PAYMENT | {"order": "or_1"})


def lines(done: CompletedProcess[str]) -> list[str]:
    """What was printed, with the columns closed up."""
    return [" ".join(line.split()) for line in done.stdout.splitlines()]


def save_as_on_windows(file: Path) -> None:
    file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")


def test_init_writes_an_account_and_a_description_that_pass(acme: Command) -> None:
    account = tomllib.loads((acme.folder / "paylatch.toml").read_text())["custom-acme"]
    acme.environment = {
        "PAYLATCH_SHOP_URL": "http://127.0.0.1:9/",
        "CUSTOM_ACME_WEBHOOK_SECRET": SECRET,
        "CUSTOM_ACME_API_KEY": API_KEY,
    }

    assert account["description"] == FILE
    assert {"accounts", "custom-acme.webhook", "custom-acme.reconcile"} < set(acme.json("config", "check")["sections"])
    assert "The description is in order" in acme("provider", "check", FILE).stdout


def test_init_keeps_a_description_that_is_there(paylatch: Command) -> None:
    (paylatch.folder / FILE).write_text("mine")

    paylatch("init", "custom-acme")

    assert (paylatch.folder / FILE).read_text() == "mine"


@pytest.mark.parametrize("name", ["custom", "custom-", "custom-a-b", "custom-" + "a" * 21])
def test_init_refuses_a_name_with_no_usable_label(paylatch: Command, name: str) -> None:
    paylatch("init", name, code=2)
    assert list(paylatch.folder.iterdir()) == []


@pytest.mark.parametrize("provider", DESCRIBED)
def test_a_shipped_description_is_checked_by_its_name(paylatch: Command, provider: str) -> None:
    assert "The description is in order" in paylatch("provider", "check", provider).stdout


def test_a_good_webhook_shows_its_call_and_its_effect(acme: Command) -> None:
    before = sorted(acme.folder.iterdir())

    outcome = json.loads(check(acme, "--json").stdout)["outcome"]

    assert (outcome["calls"], outcome["fault"]) == ([["/v1/payments/pay_1", "payment.json"]], None)
    assert "Effect: payment.paid 24.90 EUR, reference tea-1" in check(acme).stdout
    assert sorted(acme.folder.iterdir()) == before


def test_a_wrong_signature_has_no_effect(acme: Command) -> None:
    done = check(acme, "--json", signed_with="another-key", code=1)

    outcome = json.loads(done.stdout)["outcome"]
    assert "the receiver answers 401" in done.stderr
    assert (outcome["calls"], outcome["payments"]) == ([], [])


def test_a_line_break_that_an_editor_added_to_the_webhook_is_suspected(acme: Command) -> None:
    (acme.folder / "body.json").write_bytes(WEBHOOK + b"\n")
    assert "ends with a line break" in check(acme, code=1).stderr


def test_a_reply_that_fits_no_status_is_a_fault(acme: Command) -> None:
    (acme.folder / "payment.json").write_text(json.dumps(PAYMENT | {"status": "settling"}))

    done = check(acme, code=1)

    assert "status" in done.stderr
    assert "Effect: payment.paid" not in done.stdout


def test_refund_rows_are_shown_with_the_number_that_only_leaves_out(acme: Command) -> None:
    describe_refunds(acme)
    save(acme, "movements.json", {"data": [REFUND | {"kind": "fee", "amount": 70}, REFUND]})

    shown = lines(check(acme, "--reply=movements.json"))

    assert "refunds.list.rows /data 2 rows, of which refunds.only leaves out 1" in shown
    assert {"row 1: refunds.id /id re_1", "row 1: refunds.amount /amount 500"} < set(shown)
    assert any(line.startswith("Effect: payment.refunded 5.00 EUR") for line in shown)
    assert not any(line.startswith("row 2") for line in shown)


def test_disputes_are_asked_for_before_refunds(acme: Command) -> None:
    describe_refunds(acme, DISPUTES)
    save(acme, "disputes.json", {"data": [{"id": "dp_1", "state": "won"}]})
    save(acme, "movements.json", {"data": [REFUND]})

    shown = lines(check(acme, "--reply=disputes.json", "--reply=movements.json"))

    assert [line for line in shown if line.startswith("GET")] == [
        "GET /v1/payments/pay_1 payment.json",
        "GET /v1/payments/pay_1/disputes disputes.json",
        "GET /v1/movements?order=or_1 movements.json",
    ]
    assert "row 1: disputes.status won" in shown


def test_a_mistyped_pointer_in_a_path_is_named_and_so_is_the_unused_reply(acme: Command) -> None:
    describe_refunds(acme)
    edit(acme, 'list = { path = "/v1/movements?order={/order}"', 'list = { path = "/v1/movements?order={/odrer}"')
    save(acme, "movements.json", {"data": [REFUND]})

    shown = lines(check(acme, "--reply=movements.json"))

    assert "refunds.list not called, since the payment has no value at /odrer" in shown
    assert "No call asked for movements.json." in shown


def test_a_mistyped_pointer_to_the_rows_is_named(acme: Command) -> None:
    describe_refunds(acme)
    save(acme, "movements.json", {"items": [REFUND]})

    assert "refunds.list its reply has no list at /data" in lines(check(acme, "--reply=movements.json"))


def test_a_refund_in_an_unknown_status_fails_the_lookup(acme: Command) -> None:
    describe_refunds(acme)
    save(acme, "movements.json", {"data": [REFUND | {"state": "queued"}]})

    done = check(acme, "--reply=movements.json", code=1)

    assert "refund status" in done.stderr
    assert "Effect: payment.paid" not in done.stdout


def test_a_page_of_a_list_shows_its_rows_and_the_next_page(acme: Command) -> None:
    describe_refunds(acme, LISTS)
    save(acme, "payments.json", {"data": [PAYMENT], "next_cursor": "c2"})
    save(acme, "refunds.json", {"refunds": [REFUND | {"payment": "pay_7"}]})

    first = lines(acme("provider", "check", FILE, "--list=payments.json"))
    second = lines(acme("provider", "check", FILE, "--list=refunds.json", "--list-number=1"))
    third = acme("provider", "check", FILE, "--list=refunds.json", "--list-number=2", code=1)

    assert {"lists[0].rows /data 1 row", "row 1: payment_id /id pay_1"} < set(first)
    assert first[-1] == "lists[0].paging the next page c2"
    assert {"lists[1].rows /refunds 1 row", "row 1: payment_id /payment pay_7"} < set(second)
    # A provider may cap the size, so only an empty page ends such a list.
    assert second[-1] == "lists[1].paging the next page 1"
    save(acme, "refunds.json", {"refunds": []})
    empty = lines(acme("provider", "check", FILE, "--list=refunds.json", "--list-number=1"))
    assert "this page is the last" in empty[-1]
    assert "no such list" in third.stderr


def test_a_reply_that_means_not_found_is_said_to(acme: Command) -> None:
    edit(acme, 'auth = "bearer"', 'not_found_when = { "/error" = "no_such_payment" }\nauth = "bearer"')
    save(acme, "payment.json", {"error": "no_such_payment"})

    shown = lines(check(acme, code=1))

    assert "api.not_found_when it holds, so there is no such payment" in shown
    assert not any(line.startswith("payment.status") for line in shown)


def test_files_saved_on_windows_are_read_alike(acme: Command) -> None:
    shown = check(acme).stdout
    for name in (FILE, "payment.json"):
        save_as_on_windows(acme.folder / name)

    assert check(acme).stdout == shown


@pytest.mark.parametrize("is_from_windows", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('amounts = "minor"', f'amounts = "{SECRET}"', "amounts"),
        ('scheme = "hmac-sha256"', f'scheme = "{SECRET}"', "scheme"),
        ('# prefix = "sha256="', f'secret = "{SECRET}"', "secret"),
        ('signs = "{body}"', f'signs = "{SECRET}"', "signs"),
        ('says = "paid"', f'says = "{SECRET}"', "events[0].says"),
        ('base_url = "https://api.example.com"', f'base_url = "http://acme.example/{SECRET}"', "api.base_url"),
        ('path = "/v1/payments/{id}"', f'path = "{SECRET}/{{id}}"', "payment.path"),
        ('auth = "bearer"', f'auth = "{SECRET}', FILE),
    ],
    ids=range(8),
)
def test_a_mistake_is_named_with_its_line_and_its_value_is_not(
    acme: Command, old: str, new: str, named: str, is_from_windows: bool
) -> None:
    line = edit(acme, old, new)
    if is_from_windows:
        save_as_on_windows(acme.folder / FILE)

    error = check(acme, code=1).stderr

    assert all(words in error for words in (FILE, f"line {line}", named)), error


def test_a_reply_that_is_not_json_is_refused_with_its_place(acme: Command) -> None:
    (acme.folder / "payment.json").write_text('{"id": "pay_1",\n}')

    error = check(acme, code=1).stderr

    assert "payment.json is not JSON" in error
    assert "line 2" in error


def test_a_header_that_cannot_be_read_is_not_quoted(acme: Command) -> None:
    assert "--header number 2" in check(acme, f"--header=Bearer {SECRET}", code=1).stderr


def test_dev_follows_a_described_provider_from_webhook_to_shop(acme: Command) -> None:
    payment: Json = dict(PAYMENT)

    def api(request: Request) -> Response:
        if request.headers.get("authorization") != f"Bearer {API_KEY}":
            return Response(401)
        return Response.of(payment) if request.target == "/v1/payments/pay_1" else Response(404)

    with serving(api) as api_url, local.running(acme.folder) as dev:

        def post(body: bytes, secret: str = SECRET, path: str = "/webhooks/custom/acme") -> int:
            return send(dev.url, Request("POST", path, {"X-Signature": signature(body, secret)}, body)).status

        dev.configure(
            {
                "custom-acme": {"description": FILE},
                "custom-acme.webhook": {"secrets": [SECRET]},
                "custom-acme.reconcile": {"api_key": API_KEY, "base_url": api_url},
            }
        )
        dev.register("tea-1", "24.90", "EUR")

        assert post(WEBHOOK, "another-key") == 401
        assert [post(WEBHOOK, path=path) for path in ("/webhooks/custom", "/webhooks/custom/other")] == [404, 404]
        assert [post(WEBHOOK), post(WEBHOOK)] == [200, 200]
        dev.told("custom-acme", "pay_1", "payment.paid")

        payment["amount_refunded"] = 500
        assert post(json.dumps({"id": "evt_2", "type": "refund.done", "data": {"payment_id": "pay_1"}}).encode()) == 200
        dev.told("custom-acme", "pay_1", "payment.refunded")

        assert "paylatch provider check" in dev.run("send", "custom-acme", "payment.succeeded", code=1).stderr

    paid, refunded = (effect["data"] for effect in dev.shop.received)
    assert (paid["provider"], paid["amount"], paid["currency"]) == ("custom-acme", "24.90", "EUR")
    assert (paid["reference"], paid["order_check"], paid["confirmed_by"]) == ("tea-1", "matched", "lookup")
    assert refunded["amount"] == "5.00"
    assert [secret for secret in (SECRET, API_KEY) if secret in dev.log()] == []
