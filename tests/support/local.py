"""A running `paylatch dev`, with a shop that records its effects."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode
from uuid import uuid4

import boto3
from botocore.config import Config

import event_files
import settings
import shop as shop_server
from command import Command
from loopback import Json, Request, Response, send
from polling import eventually
from process import Process, started
from project import PROVIDERS, binary
from scripts import SCRIPTS
from signers import sign

EFFECT_SECRET = "whsec_cGF5bGF0Y2gtbG9jYWwtZWZmZWN0cw=="
SHOP_TOKEN = "paylatch-local-shop"
OPERATOR_TOKEN = "paylatch-local-operator"
WEBHOOK_SECRET = "paylatch-local-secret"
TABLE = "paylatch"
# The event by which each provider first says "paid".
PAID = {
    "yoobank": "pay_in.paid",
    "hiboupay": "payment.approved",
    "inyo": "pull.captured",
    "stripe": "payment_intent.succeeded",
    "mercadopago": "payment.approved",
    "adyen": "AUTHORISATION",
    "asaas": "PAYMENT_CONFIRMED",
} | {name: next(it.name for it in events if it.tells == ["payment.paid"]) for name, events in SCRIPTS.items()}

_SESSION = boto3.Session(aws_access_key_id="test", aws_secret_access_key="test", region_name="us-east-1")


def path(*segments: str) -> str:
    return "".join(f"/{quote(segment, safe='')}" for segment in segments)


def _write_settings(folder: Path, sections: Mapping[str, Json]) -> None:
    # With a file, only the file's accounts exist. So it repeats the `webhook` section that each has by default.
    defaults = event_files.variables("")
    accounts = {f"{name}.webhook": json.loads(defaults[f"PAYLATCH_{name.upper()}_WEBHOOK"]) for name in PROVIDERS}
    draft = folder / "dev.toml.new"
    draft.write_text(settings.toml({**accounts, **sections}))
    draft.replace(folder / "dev.toml")


class Dev:
    def __init__(self, folder: Path, process: Process, shop: shop_server.Shop) -> None:
        self.folder = folder
        self.shop = shop
        self.run = Command(folder)
        self.log = process.output
        self.url = process.says(r"running at (\S+),")
        self.console = process.says(r"Console +(\S+)\n")

    def configure(self, sections: Mapping[str, Json]) -> None:
        """Replaces these sections of the local settings, and puts all others back."""
        _write_settings(self.folder, sections)

    def client(self, service: str) -> Any:  # noqa: ANN401 - boto3 builds its clients at run time
        return _SESSION.client(service, endpoint_url=self.url, config=Config(proxies={}))

    def api(self, method: str, target: str, body: Json | bytes = b"", token: str = SHOP_TOKEN) -> Response:
        raw = body if isinstance(body, bytes) else json.dumps(body).encode()
        return send(self.url, Request(method, target, {"Authorization": f"Bearer {token}"}, raw))

    def register(self, reference: str, amount: str, currency: str = "USD") -> None:
        answer = self.api(
            "PUT", f"/v1/orders/-?{urlencode({'reference': reference})}", {"amount": amount, "currency": currency}
        )
        assert answer.status == 200, answer.body

    def send(self, provider: str, event: str, **options: str | int) -> str:
        """`paylatch send`. Gives the payment's id."""
        flags = [f"--{name}={value}" for name, value in options.items()]
        return str(self.run.json("send", provider, event, *flags)["payment_id"])

    def webhook(self, provider: str, event: str, **options: str | int) -> Json:
        """The body that `send` would post."""
        flags = [f"--{name}={value}" for name, value in options.items()]
        printed = self.run("send", provider, event, *flags, "--lambda-event=2.0").stdout
        return dict(json.loads(json.loads(printed)["body"]))

    def deliver(self, provider: str, event: Json) -> None:
        """Signs and posts an event that `send` cannot make. Not for Inyo or Adyen, whose secrets have other forms."""
        answer = send(self.url, sign(provider, event, WEBHOOK_SECRET))
        assert answer.status == 200, answer.body

    def deliver_stripe_type(self, event_type: str) -> None:
        """An event of that type, about an object that is no payment."""
        event = {"id": f"evt_{uuid4().hex}", "type": event_type, "data": {"object": {"id": f"obj_{uuid4().hex}"}}}
        self.deliver("stripe", event)

    def payment(self, provider: str, payment_id: str) -> Json:
        return self.api("GET", f"/v1/payments/{provider}/-?{urlencode({'payment_id': payment_id})}").json()

    def until(self, provider: str, payment_id: str, holds: Callable[[Json], object]) -> Json:
        """The payment, once it is known and as `holds` wants it."""

        def probe() -> Json | None:
            payment = self.payment(provider, payment_id)
            return payment if "effects" in payment and holds(payment) else None

        return eventually(probe, f"a change to {provider} {payment_id}")

    def told(self, provider: str, payment_id: str, effect_type: str, times: int = 1) -> Json:
        """The payment, once the shop has acknowledged that effect and every other."""

        def is_told(payment: Json) -> bool:
            types = [effect["type"] for effect in payment["effects"]]
            return types.count(effect_type) >= times and all(it["state"] == "delivered" for it in payment["effects"])

        return self.until(provider, payment_id, is_told)

    def settled(self, provider: str, payment_id: str, event: str) -> Json:
        """The payment, once it has read that webhook and has no effect left to deliver."""

        def has_read(payment: Json) -> bool:
            read = [it["text"] for it in payment["timeline"] if it["step"] == "notification"]
            return any(text.startswith(event) for text in read) and all(
                it["state"] == "delivered" for it in payment["effects"]
            )

        return self.until(provider, payment_id, has_read)

    def stored_payments(self) -> list[str]:
        """Every item of every payment, to show that a command changed none."""
        pages = self.client("dynamodb").get_paginator("scan").paginate(TableName=TABLE)
        items = [item for page in pages for item in page["Items"] if item["pk"]["S"].startswith("pay#")]
        return sorted(json.dumps(item, sort_keys=True, default=repr) for item in items)

    def pay(self, provider: str = "stripe", **options: str | int) -> str:
        """Makes a payment, waits for its effect, and gives its id."""
        payment_id = self.send(provider, PAID[provider], **options)
        self.told(provider, payment_id, "payment.paid")
        return payment_id

    def pay_again(self, reference: str, **options: str | int) -> str:
        """Has a paid order paid once more at Stripe, waits for the hold, and gives the payment's id."""
        payment_id = self.send("stripe", PAID["stripe"], reference=reference, **options)
        assert self.told("stripe", payment_id, "payment.held")["hold"]["reason"] == "order_already_paid"
        return payment_id

    def subscribe(self, reference: str) -> str:
        """Starts a subscription at Stripe, waits for its effect, and gives its id."""
        subscription = self.send("stripe", "customer.subscription.updated:active", reference=reference)
        self.told("stripe", subscription, "subscription.activated")
        return subscription

    def pay_a_failing_shop(self) -> tuple[str, str]:
        """Has the shop answer a payment's effect with 400 from now on. Gives the payment's id and the effect's."""
        payment_id = "pi_" + uuid4().hex
        self.shop.failing.add(payment_id)
        self.send("stripe", PAID["stripe"], id=payment_id)
        payment = self.until("stripe", payment_id, lambda it: it["effects"] and it["effects"][0]["failures"])
        return payment_id, payment["effects"][0]["id"]

    def underpay(self, reference: str) -> str:
        """Has 9.50 paid at Stripe for an order of 10.00, waits for the hold, and gives the payment's id."""
        self.register(reference, "10.00")
        payment_id = self.send("stripe", PAID["stripe"], reference=reference, amount="9.50")
        self.told("stripe", payment_id, "payment.held")
        return payment_id


@contextmanager
def running(folder: Path, forward: str | None = None, took_over_at: str | None = None) -> Iterator[Dev]:
    if not (folder / "dev.toml").exists():
        _write_settings(folder, {})
    with shop_server.running(EFFECT_SECRET) as shop:
        arguments = ["dev", "--port=0", "--config=dev.toml", f"--forward={forward or shop.url}"]
        arguments += [f"--took-over-at={took_over_at}"] if took_over_at else []
        with started([binary("paylatch"), *arguments], folder / "dev.log", {"USER": "tester"}) as process:
            yield Dev(folder, process, shop)
