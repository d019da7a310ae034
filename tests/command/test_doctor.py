"""`paylatch doctor` finds each thing that is broken, and nothing else. The stack's tests break the gateway."""

import json
from urllib.parse import urlsplit

import pytest

import event_files
from books import ALL_LISTING
from local import EFFECT_SECRET, PAID, TABLE, Dev
from loopback import Json, Request, Response, serving
from polling import eventually

# Each right of a restricted key, as Stripe's Dashboard names it, and a list that needs it.
STRIPE_LISTS = {
    "PaymentIntents": "/v1/payment_intents",
    "Charges": "/v1/refunds",
    "Disputes": "/v1/disputes",
    "Checkout Sessions": "/v1/checkout/sessions",
    "Invoices": "/v1/invoice_payments",
    "Subscriptions": "/v1/subscriptions",
    "Events": "/v1/events",
    "Balance transaction sources": "/v1/balance_transactions",
}


def faults(dev: Dev) -> dict[str, str]:
    done = dev.run("doctor", "--json", code=None)
    found = {check["check"]: check["detail"] for check in json.loads(done.stdout)["checks"] if not check["ok"]}
    assert done.returncode == (1 if found else 0)
    return found


def notes(dev: Dev) -> list[tuple[str, str]]:
    """Fails unless `doctor` exits 0, since a note is no fault. Leaves out that catching up is off."""
    noted = [(check["check"], check["detail"]) for check in dev.run.json("doctor")["checks"] if check.get("note")]
    return [(check, detail) for check, detail in noted if not check.endswith("catch-up")]


@pytest.fixture
def healthy(dev: Dev) -> Dev:
    key = {"pk": {"S": "sweeper"}, "sk": {"S": "heartbeat"}}
    table = dev.client("dynamodb")
    eventually(lambda: table.get_item(TableName=TABLE, Key=key).get("Item"), "the first sweep")
    return dev


def test_a_healthy_stack_passes_and_no_money_moves(healthy: Dev) -> None:
    assert faults(healthy) == {}
    assert "FAULT" not in healthy.run("doctor").stdout

    assert [effect["type"] for effect in healthy.shop.received] == ["ping", "ping"]
    assert healthy.run.json("list")["payments"] == []


def test_it_notes_each_provider_that_could_catch_up_and_does_not(healthy: Dev) -> None:
    noted = {check["check"]: check["detail"] for check in healthy.run.json("doctor")["checks"] if check.get("note")}

    assert noted.keys() == {f"{name} catch-up" for name in ALL_LISTING}
    assert all("took_over_at" in detail for detail in noted.values())


def test_unknown_event_types_are_counted_and_known_ones_are_not(healthy: Dev) -> None:
    for event_type in ("tip.received", "tip.received", "voucher.redeemed", "customer.created"):
        healthy.deliver_stripe_type(event_type)
    eventually(lambda: len(healthy.run.json("list", "--ignored")["payments"]) == 4, "the events to be read")

    ((check, detail),) = notes(healthy)

    assert check == "stripe events"
    assert 'unknown types: 2 of "tip.received", 1 of "voucher.redeemed".' in detail
    assert "retry --ignored-for unknown_type" in detail


def test_its_own_probes_are_not_counted_as_unknown_types(healthy: Dev) -> None:
    probes = healthy.run("doctor").stdout.count("accepts a signed probe")
    # Only the provider itself can sign with its private key.
    assert probes == len(PAID) - sum("PUBLIC KEY" in section for section in event_files.variables(healthy.url).values())
    eventually(lambda: len(healthy.run.json("list", "--ignored")["payments"]) == probes, "the probes to be read")

    assert notes(healthy) == []


@pytest.mark.parametrize("lacking", [*([right] for right in STRIPE_LISTS), list(STRIPE_LISTS)], ids=",".join)
def test_each_right_that_a_stripe_key_lacks_is_named(healthy: Dev, lacking: list[str]) -> None:
    def stripe(request: Request) -> Response:
        path = urlsplit(request.target).path
        if path in [STRIPE_LISTS[right] for right in lacking]:
            return Response(403)
        return Response.of({"object": "list", "data": []}) if path in STRIPE_LISTS.values() else Response(404)

    with serving(stripe) as url:
        healthy.configure({"stripe.reconcile": {"api_key": "rk_test_only", "base_url": url}})
        checks = healthy.run.json("doctor", code=1)["checks"]

    found = [it["detail"].partition(",")[0] for it in checks if it["check"] == "stripe key" and not it["ok"]]
    assert found == [f"it may not read {right}" for right in lacking]


def test_each_wrong_setting_is_found(healthy: Dev) -> None:
    sandbox, shop = f"{healthy.url}/_sandbox/api", healthy.shop.url
    inyo = {"account": "A", "base_url": sandbox, "client_id": "wrong", "client_secret": "wrong"}
    # A sweep that caught up with this key would add a fault of its own, and only sometimes.
    stripe = {"api_key": "wrong", "base_url": sandbox, "catch_up": False}
    cases: list[tuple[str, Json, dict[str, str]]] = [
        ("orders", {"requierd": True}, {"settings": "requierd"}),
        ("asaas.webhook", {"secrets": []}, {"settings": "asaas.webhook", "asaas receiver": "no secret"}),
        ("stripe.reconcile", stripe, {"stripe lookup": "Correct them"}),
        ("inyo.reconcile", inyo, {"inyo lookup": "Correct them"}),
        ("yoobank.reconcile", {}, {"yoobank lookup": "not set up"}),
        ("effects", {"url": shop, "secrets": ["whsec_b3RoZXI="]}, {"shop": "HTTP 401"}),
        ("effects", {"url": shop, "secrets": [EFFECT_SECRET], "paused": True}, {"shop": "paused"}),
        ("effects", {}, {}),  # `dev` then delivers to its own shop.
    ]
    for section, keys, expected in cases:
        healthy.configure({section: keys})
        found = faults(healthy)
        assert found.keys() == expected.keys(), found
        assert all(words in found[check] for check, words in expected.items()), found


def test_the_advice_for_dev_is_to_change_its_file(healthy: Dev) -> None:
    healthy.configure({"yoobank.reconcile": {}})

    assert faults(healthy)["yoobank lookup"].endswith("save the file that `paylatch dev --config` reads")


def test_a_key_that_finds_no_payment_is_likely_the_wrong_one(healthy: Dev) -> None:
    with serving(lambda _: Response(404)) as another_account:
        keys = {"api_key": "of-another-account", "base_url": another_account, "catch_up": False}
        healthy.configure({"asaas.reconcile": keys})
        assert faults(healthy) == {}

        payment_id = healthy.send("asaas", PAID["asaas"])
        found = eventually(lambda: faults(healthy), "several lookups to miss")

    assert found.keys() == {"asaas key"}
    assert f"cannot find 1 payment that webhooks have named, such as {payment_id}" in found["asaas key"]
    assert "likely the wrong key" in found["asaas key"]

    healthy.configure({})
    healthy.told("asaas", payment_id, "payment.paid")
    assert faults(healthy) == {}


def test_holds_and_dead_letters_are_counted(healthy: Dev) -> None:
    healthy.underpay("short")
    healthy.client("sqs").send_message(QueueUrl=f"{healthy.url}/work", MessageBody="{")

    found = eventually(lambda: now if "dead letters" in (now := faults(healthy)) else None, "a dead letter")

    assert found.keys() == {"holds", "dead letters"}
    assert all("1" in detail for detail in found.values())


def test_a_stopped_sweeper_is_found(healthy: Dev) -> None:
    healthy.configure({"timing": {"retry": []}})  # No sweep can start without its timing.
    beat = {"pk": "sweeper", "sk": "heartbeat", "rev": "1", "data": '{"swept_at": 1000}'}
    item = {name: {"S": value} for name, value in beat.items()} | {"v": {"N": "1"}}
    eventually(lambda: "timing.retry" in healthy.log(), "a failed sweep")
    healthy.client("dynamodb").put_item(TableName=TABLE, Item=item)

    assert "it last ran" in faults(healthy)["sweeper"]


def test_a_failing_shop_and_its_old_work_are_found(healthy: Dev) -> None:
    healthy.configure({"timing": {"retry": [3600]}})
    healthy.shop.answer = Response(500)
    payment_id = healthy.send("stripe", PAID["stripe"])
    healthy.until("stripe", payment_id, lambda payment: any(effect["failures"] for effect in payment["effects"]))
    assert faults(healthy).keys() == {"shop"}

    table, key = healthy.client("dynamodb"), {"pk": {"S": f"pay#stripe#{payment_id}"}, "sk": {"S": "p#payment"}}
    item = table.get_item(TableName=TABLE, Key=key)["Item"]
    # The position starts with the time at which the work began.
    item["flag_at"]["S"] = "00000" + item["flag_at"]["S"][5:]
    table.put_item(TableName=TABLE, Item=item)

    assert faults(healthy).keys() == {"shop", "unfinished work"}
