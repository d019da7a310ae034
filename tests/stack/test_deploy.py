"""The template, the binaries and their IAM policies work together, from the gateway to the shop."""

import json
from dataclasses import replace
from decimal import Decimal
from uuid import uuid4

import pytest

import payments
from deployment import Stack, deployed
from emulator import Ministack
from lookups import Lookups
from payments import Payment
from polling import eventually
from project import CODED, FUNCTIONS, RECEIVERS
from settings import SECRETS, WEBHOOK_SECRETS, sections
from shop import Shop
from signers import sign


def pay(provider: str, lookups: Lookups) -> Payment:
    """A payment that the provider knows about, and has yet to announce."""
    payment = payments.paid(provider)
    if payment.lookup:
        lookups.script(provider, payment.id, payment.lookup)
    return payment


def wrong_secret(provider: str) -> str:
    """Well-formed for every provider, Adyen's hex included."""
    return WEBHOOK_SECRETS[provider][:-2] + "FF"


@pytest.mark.parametrize("provider", CODED)
def test_a_repeated_webhook_has_one_effect(provider: str, stack: Stack, lookups: Lookups, shop: Shop) -> None:
    payment = pay(provider, lookups)
    webhook = sign(provider, payment.event)

    assert stack.send(webhook).status == 200
    eventually(lambda: shop.effects(payment.id), "the effect")
    assert stack.send(webhook).status == 200
    stack.settle()

    (effect,) = shop.effects(payment.id)
    data = effect["data"]
    assert effect["type"] == "payment.paid"
    assert (data["provider"], data["reference"], data["currency"]) == (provider, payment.reference, payment.currency)
    assert (data["amount"] and Decimal(data["amount"])) == (payment.currency and Decimal(payments.AMOUNT))
    assert data["confirmed_by"] == ("lookup" if payment.lookup else "webhook")
    assert shop.rejected == []
    assert stack.backlog("DeadLetterQueueUrl") == 0


@pytest.mark.parametrize("provider", CODED)
def test_a_forgery_is_refused_and_leaves_no_trace(provider: str, stack: Stack, lookups: Lookups, shop: Shop) -> None:
    payment = pay(provider, lookups)

    assert stack.send(sign(provider, payment.event, wrong_secret(provider))).status == 401
    stack.settle()

    assert payment.id not in str(stack.aws.client("dynamodb").scan(TableName=stack.outputs["TableName"])["Items"])
    assert (provider, payment.id) not in lookups.asked
    assert shop.effects(payment.id) == []


def test_a_payment_is_matched_to_its_registered_order(stack: Stack, lookups: Lookups, shop: Shop) -> None:
    payment = pay("yoobank", lookups)
    path, order = f"/v1/orders/{payment.reference}", {"amount": payments.AMOUNT, "currency": payment.currency}

    assert stack.api("PUT", path, order, token="not-a-token").status == 401
    assert stack.api("PUT", path, order).status in (200, 201)
    assert stack.send(sign("yoobank", payment.event)).status == 200

    (effect,) = eventually(lambda: shop.effects(payment.id), "the effect")
    assert (effect["type"], effect["data"]["order_check"]) == ("payment.paid", "matched")
    assert stack.api("GET", f"/v1/payments/yoobank/{payment.id}").json()["status"] == "paid"


def test_the_api_may_look_up_and_list(stack: Stack, lookups: Lookups, shop: Shop) -> None:
    payment = pay("stripe", lookups)

    # A cold start can use up a sync's three seconds, and the shop then asks again.
    path = f"/v1/payments/stripe/{payment.id}/sync"
    eventually(lambda: stack.api("POST", path).json().get("confirmed"), "a confirmed sync")

    (effect,) = eventually(lambda: shop.effects(payment.id), "the effect")
    assert effect["type"] == "payment.paid"
    assert stack.api("GET", "/v1/payments?held=true").json()["payments"] == []


def test_the_alarms_metrics_are_emitted(stack: Stack) -> None:
    assert stack.send(sign("inyo", payments.paid("inyo").event, wrong_secret("inyo"))).status == 401
    stack.sweep()

    assert eventually(lambda: "Refused" in stack.metrics("inyo"), "the receiver's metric")
    assert eventually(lambda: stack.metrics("sweeper") >= {"Sweeps", "OpenHolds", "OldestWorkSeconds"}, "a sweep's")


def test_no_secret_is_logged(stack: Stack, lookups: Lookups, shop: Shop) -> None:
    payment = pay("asaas", lookups)
    assert stack.send(sign("asaas", payment.event)).status == 200
    eventually(lambda: shop.effects(payment.id), "the effect")
    stack.settle()

    logged = "\n".join(line for function in FUNCTIONS for line in stack.logs(function))
    assert payment.id in logged
    assert [secret for secret in SECRETS if secret in logged] == []


def test_the_stack_describes_itself_in_ssm(stack: Stack) -> None:
    parameter = stack.aws.client("ssm").get_parameter(Name=f"{stack.outputs['ParameterPath']}/stack")["Parameter"]

    assert json.loads(parameter["Value"]) == {
        "v": 1,
        "table": stack.outputs["TableName"],
        "queue_url": stack.outputs["QueueUrl"],
        "dead_letter_queue_url": stack.outputs["DeadLetterQueueUrl"],
        "url": stack.outputs["ApiUrl"],
        "alarm_topic": stack.outputs["AlarmTopicArn"],
        "event_bus": "",
        "effect_queue_url": "",
        "architecture": "x86_64",
        "console": "false",
        "providers": ",".join(RECEIVERS),
    }


def test_an_effect_reaches_a_rule_on_the_bus(bus_stack: Stack, lookups: Lookups) -> None:
    sqs, events = bus_stack.aws.client("sqs"), bus_stack.aws.client("events")
    bus = bus_stack.outputs["EventBusName"]
    inbox = sqs.create_queue(QueueName=f"{bus_stack.name}-inbox")["QueueUrl"]
    inbox_arn = sqs.get_queue_attributes(QueueUrl=inbox, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    grant = {
        "Effect": "Allow",
        "Principal": {"Service": "events.amazonaws.com"},
        "Action": "sqs:SendMessage",
        "Resource": inbox_arn,
    }
    policy = json.dumps({"Version": "2012-10-17", "Statement": [grant]})
    sqs.set_queue_attributes(QueueUrl=inbox, Attributes={"Policy": policy})
    events.put_rule(Name="fulfil", EventBusName=bus, EventPattern=json.dumps({"source": ["paylatch"]}))
    events.put_targets(Rule="fulfil", EventBusName=bus, Targets=[{"Id": "inbox", "Arn": inbox_arn}])
    payment = pay("yoobank", lookups)

    assert bus_stack.send(sign("yoobank", payment.event)).status == 200

    (message,) = eventually(
        lambda: sqs.receive_message(QueueUrl=inbox, MaxNumberOfMessages=10).get("Messages"), "the event"
    )
    event = json.loads(message["Body"])
    assert event["detail-type"] == event["detail"]["type"] == "payment.paid"
    assert event["detail"]["data"]["payment_id"] == payment.id


def test_a_further_account_has_its_own_route_and_secret(ministack: Ministack, lookups: Lookups, shop: Shop) -> None:
    secret, payment = "test-only-key-of-the-second-account", payments.paid("hiboupay")
    further = {"accounts": {"names": ["hiboupay-eu"]}, "hiboupay-eu.webhook": {"secrets": [secret]}}

    with deployed(ministack, f"two-{uuid4().hex[:8]}", {}, sections(lookups.url, shop.url) | further) as stack:

        def post(label: str, secret: str) -> int:
            webhook = sign("hiboupay", payment.event, secret)
            return stack.send(replace(webhook, target=f"{webhook.target}/{label}")).status

        assert [post("us", secret), post("eu", WEBHOOK_SECRETS["hiboupay"]), post("eu", secret)] == [404, 401, 200]
        (effect,) = eventually(lambda: shop.effects(payment.id), "the effect")

    assert (effect["type"], effect["data"]["provider"]) == ("payment.paid", "hiboupay-eu")


def test_a_provider_that_is_off_has_no_route(bus_stack: Stack) -> None:
    assert bus_stack.send(sign("stripe", payments.paid("stripe").event)).status == 404
