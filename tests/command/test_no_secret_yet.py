"""An account whose provider has not issued a secret yet, and what `doctor` says of an account's webhooks."""

import re
import tomllib

import pytest

import settings
from cloud import Cloud
from command import Command
from local import PAID, Dev
from project import PROVIDERS

ISSUED_LATER = ["stripe", "mercadopago", "adyen", "paypal", "square"]


def test_init_asks_for_no_secret_that_comes_after_the_url(paylatch: Command) -> None:
    variables = re.findall(r"^  ([A-Z_]+)$", paylatch("init", ",".join(ISSUED_LATER)).stdout, re.M)
    known = {"PAYLATCH_SHOP_URL": "https://shop.example/effects", "ADYEN_CAPTURE": "manual"}
    paylatch.environment = {name: known.get(name, "id:key") for name in variables}

    written = tomllib.loads((paylatch.folder / "paylatch.toml").read_text())
    assert [written[name]["webhook"] for name in ISSUED_LATER] == [{}] * len(ISSUED_LATER)
    assert set(paylatch.json("config", "check")["sections"]) > {f"{name}.webhook" for name in ISSUED_LATER}


@pytest.mark.parametrize("name", PROVIDERS)
def test_its_other_keys_are_still_checked(paylatch: Command, name: str) -> None:
    (paylatch.folder / "paylatch.toml").write_text(settings.toml({f"{name}.webhook": {"secret": "misspelt"}}))

    assert f"{name}.webhook.secret is an unknown key" in paylatch("config", "check", code=1).stderr


@pytest.mark.parametrize("event", ["stripe/payment_intent.succeeded", "adyen/AUTHORISATION", "paypal/duplicate"])
def test_its_receiver_asks_for_the_webhook_again_and_stores_nothing(cloud: Cloud, event: str) -> None:
    cloud.environment[f"PAYLATCH_{event.partition('/')[0].upper()}_WEBHOOK"] = "{}"

    assert cloud.receive(event) == 503
    assert cloud.items() == []


def test_dev_lends_it_the_sandboxs_secret(dev: Dev) -> None:
    dev.configure({"stripe.webhook": {}})

    assert dev.payment("stripe", dev.pay("stripe"))["status"] == "paid"


def test_doctor_says_when_the_last_webhook_came_and_counts_no_probe(dev: Dev) -> None:
    def said(account: str) -> str:
        checks = dev.run.json("doctor", code=None)["checks"]
        return next(check["detail"] for check in checks if check["check"] == f"{account} webhooks")

    assert said("stripe") == said("stripe") == "none has come about a payment yet"

    payment = dev.told("stripe", dev.send("stripe", PAID["stripe"]), "payment.paid")

    came = next(entry["at"] for entry in payment["timeline"] if entry["step"] == "notification")
    assert came[:19] in said("stripe")
    assert said("asaas") == "none has come about a payment yet"
