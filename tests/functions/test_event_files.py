"""Every file in events/, through the real binaries to the table, the queue and the shop."""

import json
from base64 import b64decode
from pathlib import Path

import pytest

import event_files
from cloud import Cloud
from command import Command
from local import PAID, Dev
from polling import eventually
from project import CODED, EVENTS, PROVIDERS
from scripts import SCRIPTS

# What a shop is told when the file is the first that is heard of its payment.
TOLD = {
    "yoobank": {"pay_in.created": "", "pay_in.awaiting_payment": "", "pay_in.paid": "payment.paid"},
    "hiboupay": {
        "payment.approved": "payment.paid",
        "payment.denied": "payment.failed",
        "session.cancelled": "payment.cancelled",
        "session.expired": "payment.expired",
    },
    "inyo": {
        "pull.pending": "",
        "pull.challenge": "",
        "pull.authorized": "payment.authorized",
        "pull.captured": "payment.paid",
        "pull.partially_captured": "payment.paid",
        "pull.declined": "payment.failed",
        "pull.voided": "payment.cancelled",
        "pull.refunded": "payment.returned",
        "pull.partially_refunded": "payment.paid payment.refunded",
        "push.pending": "",
        "push.authorized": "",
        "push.captured": "payout.delivered",
        "push.declined": "payout.failed",
        "check.challenge": "",
        "check.authorized": "card_check.verified",
        "check.declined": "card_check.failed",
        "check.voided": "card_check.failed",
    },
    "stripe": {
        "payment_intent.created": "",
        "payment_intent.requires_action": "",
        "payment_intent.amount_capturable_updated": "payment.authorized",
        "payment_intent.succeeded": "payment.paid",
        "payment_intent.payment_failed": "payment.attempt_failed",  # The buyer can try again on the same intent.
        "payment_intent.canceled": "payment.cancelled",
        "checkout.session.completed": "payment.paid",
        "charge.succeeded": "payment.paid",
        "charge.refunded": "payment.returned",
        "refund.created": "payment.returned",
        "refund.failed": "payment.paid",
        "charge.dispute.created": "payment.paid payment.disputed",
        "charge.dispute.closed": "payment.reversed",
        "radar.early_fraud_warning.created": "payment.paid payment.warning",
        "checkout.session.async_payment_succeeded": "payment.paid",
        "checkout.session.async_payment_failed": "payment.failed",
        "checkout.session.expired": "payment.expired",
        "customer.subscription.created": "",
        "customer.subscription.updated-active": "subscription.activated",
        "customer.subscription.updated-past_due": "subscription.past_due",
        "customer.subscription.paused": "subscription.paused",
        "customer.subscription.deleted": "subscription.ended",
    },
    "mercadopago": {
        "payment.pending": "",
        "payment.in_process": "",
        "payment.authorized": "payment.authorized",
        "payment.approved": "payment.paid",
        "payment.rejected": "payment.failed",
        "payment.cancelled": "payment.cancelled",
        "payment.expired": "payment.expired",
        "payment.refunded": "payment.returned",
        "payment.partially_refunded": "payment.paid payment.refunded",
        "payment.charged_back": "payment.paid payment.disputed",
        "payment.chargeback_reimbursed": "payment.paid",
        "payment.chargeback_settled": "payment.reversed",
        "stop_delivery_op_wh": "payment.paid payment.warning",
        "preapproval.pending": "",
        "preapproval.authorized": "subscription.activated",
        "preapproval.paused": "subscription.paused",
        "preapproval.cancelled": "subscription.ended",
    },
    # Adyen has no lookup, so what follows a payment waits for the payment's own notification.
    "adyen": {
        "AUTHORISATION": "payment.paid",
        "AUTHORISATION_REFUSED": "payment.failed",
        "CAPTURE": "payment.paid",
        "CANCELLATION": "payment.cancelled",
        "TECHNICAL_CANCEL": "payment.cancelled",
        "OFFER_CLOSED": "payment.expired",
        "REFUND": "",
        "REFUND_FAILED": "",
        "NOTIFICATION_OF_CHARGEBACK": "",
        "CHARGEBACK": "",
        "CHARGEBACK_REVERSED": "",
        "NOTIFICATION_OF_FRAUD": "payment.warning",
    },
    "asaas": {
        "PAYMENT_CREATED": "",
        "PAYMENT_OVERDUE": "payment.attempt_failed",  # It can still be paid.
        "PAYMENT_CONFIRMED": "payment.paid",
        "PAYMENT_RECEIVED": "payment.paid",
        "PAYMENT_DELETED": "payment.cancelled",
        "PAYMENT_REFUNDED": "payment.returned",
        "PAYMENT_PARTIALLY_REFUNDED": "payment.paid payment.refunded",
        "PAYMENT_CHARGEBACK_REQUESTED": "payment.paid payment.disputed",
        "PAYMENT_AWAITING_CHARGEBACK_REVERSAL": "payment.paid",
        "SUBSCRIPTION_CREATED": "",
        "SUBSCRIPTION_UPDATED-active": "subscription.activated",
        "SUBSCRIPTION_UPDATED-overdue": "subscription.past_due",
        "SUBSCRIPTION_INACTIVATED": "subscription.paused",
        "SUBSCRIPTION_DELETED": "subscription.ended",
    },
}
FILES = {f"{provider}/{name}": told.split() for provider, events in TOLD.items() for name, told in events.items()}
# These are about an invoice, an order or a checkout, which leads to other records or to none.
RELATED_FILES = {
    "stripe/invoice.paid": ["payment.paid"],
    "stripe/invoice.payment_failed": ["payment.attempt_failed"],
    "mercadopago/order.processed": ["payment.paid"],
    "mercadopago/authorized_payment.processed": ["subscription.activated"],
    "mercadopago/authorized_payment.recycling": ["subscription.past_due"],
    "asaas/CHECKOUT_PAID": [],  # It only gives its payment a reference.
}
SCRIPTED_FILES = {f"{provider}/{event.name}": event for provider, events in SCRIPTS.items() for event in events}
VARIANTS = ["duplicate", "base64", "payload-1.0"]


def contents(folder: Path) -> dict[str, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".md")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_every_file_has_a_test_here() -> None:
    special = {f"{provider}/{name}" for provider in PROVIDERS for name in [*VARIANTS, "forged", "unknown-type"]}
    tested = map(event_files.file_name, [*FILES, *RELATED_FILES, *SCRIPTED_FILES, *special, "sqs-batch", "schedule"])
    assert contents(EVENTS).keys() == {*tested, "local.env"}


def test_the_command_writes_the_same_files(paylatch: Command) -> None:
    paylatch("events", "again")
    assert contents(paylatch.folder / "again") == contents(EVENTS), "run `paylatch events events`"


@pytest.mark.parametrize("name", FILES)
def test_an_event_is_stored_queued_and_told(cloud: Cloud, name: str) -> None:
    assert cloud.receive(name) == 200

    (stored,) = cloud.items()
    (pointer,) = map(json.loads, cloud.queue)
    assert (pointer["pk"], pointer["sk"]) == (stored["pk"], stored["sk"])
    assert stored["due_lane"].startswith("new#")

    cloud.consume()

    assert [effect["type"] for effect in cloud.shop.received] == FILES[name]
    assert all(effect["data"]["payment_id"] in event_files.event(name)["body"] for effect in cloud.shop.received)
    assert cloud.shop.rejected == []
    (notification,), (payment,) = cloud.items("n#"), cloud.items("p#")
    assert not notification.get("due_lane", "").startswith("new#")
    assert payment.get("flag") != "held"


@pytest.mark.parametrize("name", SCRIPTED_FILES)
def test_a_described_providers_event_does_what_its_script_says(cloud: Cloud, name: str) -> None:
    event = SCRIPTED_FILES[name]
    if "held" in event.tells:
        cloud.configure("timing", hold_after=1)  # What no lookup confirms is retried for that long.
    assert cloud.receive(name) == 200
    cloud.consume()

    def has_a_hold() -> bool:
        cloud.sweep()
        cloud.consume()
        return "held" in [item.get("flag") for item in cloud.items()]

    if "held" in event.tells:
        eventually(has_a_hold, "the hold")

    told = [effect["type"] for effect in cloud.shop.received]
    is_held = "held" in [item.get("flag") for item in cloud.items()]
    (notification,) = cloud.items("n#")
    assert not notification.get("due_lane", "").startswith("new#")
    assert cloud.shop.rejected == []
    assert is_held == ("held" in event.tells)
    # A script says what an event adds to the one before it, and here the shop has not heard of that one.
    if any("#notification-" in item["pk"] for item in cloud.items("p#")):
        assert told == []  # A hold on money that belongs to no payment is the operator's alone.
    elif event.after is None:
        assert told == ["payment.held" if it == "held" else it for it in event.tells if it != "ignored"]


@pytest.mark.parametrize("name", RELATED_FILES)
def test_an_event_about_a_related_object_is_followed(cloud: Cloud, name: str) -> None:
    assert cloud.receive(name) == 200
    cloud.consume()

    assert [effect["type"] for effect in cloud.shop.received] == RELATED_FILES[name]
    (notification,) = cloud.items("n#")
    assert not notification.get("due_lane", "").startswith("new#")
    assert "held" not in [item.get("flag") for item in cloud.items()]


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_another_delivery_of_an_event_is_the_same_event(cloud: Cloud, provider: str, variant: str) -> None:
    assert cloud.receive(f"{provider}/{variant}") == 200
    cloud.consume()
    (effect,) = cloud.shop.received

    assert cloud.receive(f"{provider}/{PAID[provider]}") == 200
    cloud.consume()

    assert effect["type"] == "payment.paid"
    assert cloud.shop.received == [effect]
    assert len(cloud.items("p#")) == 1


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_forgery_reaches_nothing(cloud: Cloud, provider: str) -> None:
    answer = cloud.invoke(provider, event_files.event(f"{provider}/forged"))

    assert (answer["statusCode"], answer["body"]) == (401, "Unauthorized")
    assert cloud.calls == []


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_unknown_type_is_kept_and_has_no_effect(cloud: Cloud, provider: str) -> None:
    assert cloud.receive(f"{provider}/unknown-type") == 200
    cloud.consume()

    (notification,) = cloud.items()
    assert json.loads(b64decode(notification["body"]))
    assert "expires_at" in notification
    assert cloud.shop.received == []


def test_the_batch_pays_one_payment_of_each_provider_in_code_once(cloud: Cloud) -> None:
    batch = event_files.event("sqs-batch")
    for provider in CODED:
        assert cloud.receive(f"{provider}/{PAID[provider]}") == 200
    assert cloud.queue == [record["body"] for record in batch["Records"]]

    for _ in range(2):
        assert cloud.invoke("consumer", batch) == {"batchItemFailures": []}

    told = sorted((effect["data"]["provider"], effect["type"]) for effect in cloud.shop.received)
    assert told == sorted((provider, "payment.paid") for provider in CODED)


def test_the_schedule_recovers_a_lost_message(cloud: Cloud) -> None:
    cloud.receive("yoobank/pay_in.paid")
    cloud.queue.clear()

    assert eventually(cloud.sweep, "the notification to be overdue") == 1
    cloud.consume()

    assert [effect["type"] for effect in cloud.shop.received] == ["payment.paid"]
    assert len(cloud.items("heartbeat")) == 1


def test_local_env_is_all_that_a_receiver_needs_to_feed_dev(cloud: Cloud, shared_dev: Dev) -> None:
    cloud.environment = event_files.variables(shared_dev.url)

    assert cloud.receive("yoobank/pay_in.paid") == 200

    (effect,) = eventually(lambda: shared_dev.shop.received, "the effect")
    assert effect["type"] == "payment.paid"
