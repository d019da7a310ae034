"""A described provider's account, played by the test: it sets the API's objects, and sends the signed webhooks."""

import base64
import hmac
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import unquote, urlsplit
from uuid import uuid4

import local
from local import WEBHOOK_SECRET, Dev
from loopback import Json, Request, Response, send, serving
from polling import eventually

_SQUARE_URL = "https://shop.example/webhooks/square"
_TIMING = {"retry": [1], "recheck": [1], "reference_wait": 1, "overdue_after": 1}
_NOT_FOUND = {
    "razorpay": Response.of({"error": {"description": "The id provided does not exist"}}, 400),
    "woovi": Response.of({"error": "Not found"}, 400),
}


def new(prefix: str) -> str:
    return prefix + uuid4().hex[:12]


def moment(days: float = 0) -> str:
    """That many days from now."""
    return f"{datetime.now(UTC) + timedelta(days):%FT%TZ}"


def seconds(days: float = 0) -> int:
    return int((datetime.now(UTC) + timedelta(days)).timestamp())


def has(effect: Json, **fields: object) -> None:
    assert {name: effect.get(name) for name in fields} == fields, effect


class Account:
    def __init__(self, provider: str, dev: Dev) -> None:
        self.provider = provider
        self.dev = dev
        self.objects: dict[str, Json] = {}
        """The API's replies, by path and query or by path alone. A change to one shows in the next lookup."""
        self.missed: list[str] = []
        """Each call that found nothing."""
        self.asked: list[str] = []
        """The path of every call."""

    def respond(self, request: Request) -> Response:
        self.asked.append(unquote(urlsplit(request.target).path))
        for key in (unquote(request.target), unquote(urlsplit(request.target).path)):
            if key in self.objects:
                return Response.of(self.objects[key])
        self.missed.append(request.target)
        return _NOT_FOUND.get(self.provider, Response(404))

    def order(self, amount: str, currency: str) -> str:
        """Registers a new order, and gives its reference."""
        reference = new("order-")
        self.dev.register(reference, amount, currency)
        return reference

    def bind(self, reference: str, subscription: str) -> None:
        target = local.path("v1", "orders", reference, "payments", self.provider, subscription)
        answer = self.dev.api("PUT", target, {"kind": "subscription"})
        assert answer.status == 200, answer.body

    def post(self, event: Json | bytes) -> None:
        """Bytes go as they are."""
        body = event if isinstance(event, bytes) else json.dumps(event).encode()
        query = f"?token={WEBHOOK_SECRET}" if body.startswith(b"id=") else ""
        kind = "application/x-www-form-urlencoded" if query else "application/json"
        headers = {"Content-Type": kind} | ({} if query else _proof(self.provider, body))
        answer = send(self.dev.url, Request("POST", f"/webhooks/{self.provider}{query}", headers, body))
        assert answer.status == 200, answer.body

    def told(self, payment_id: str, effect_type: str, times: int = 1) -> Json:
        """The data of that effect, once the shop has it."""

        def probe() -> list[Json]:
            effects = {it["id"]: it["data"] for it in self.dev.shop.effects(payment_id) if it["type"] == effect_type}
            return list(effects.values())[times - 1 :]

        try:
            return eventually(probe, f"{effect_type} of {payment_id}")[0]
        except TimeoutError as error:
            error.add_note(json.dumps(self.dev.payment(self.provider, payment_id)))
            raise

    def types(self, payment_id: str) -> list[str]:
        """Every effect of the payment, after one more lookup."""
        payment = self.dev.api("POST", local.path("v1", "payments", self.provider, payment_id, "sync")).json()
        return [effect["type"] for effect in payment["effects"]]


def _proof(provider: str, body: bytes) -> dict[str, str]:
    key = WEBHOOK_SECRET.encode()
    with_url = base64.b64encode(hmac.digest(key, _SQUARE_URL.encode() + body, "sha256")).decode()
    return {
        "mollie": {"X-Mollie-Signature": "sha256=" + hmac.digest(key, body, "sha256").hex()},
        "square": {"x-square-hmacsha256-signature": with_url},
        "razorpay": {"X-Razorpay-Signature": hmac.digest(key, body, "sha256").hex()},
        "paystack": {"x-paystack-signature": hmac.digest(key, body, "sha512").hex()},
        "woovi": {"Authorization": WEBHOOK_SECRET},
    }[provider]


@contextmanager
def running(provider: str, folder: Path) -> Iterator[Account]:
    with local.running(folder, took_over_at=moment(-1)) as dev:
        account = Account(provider, dev)
        with serving(account.respond) as url:
            keys = {"api_key": "user:test-only-key", "base_url": url, "catch_up": False}
            dev.configure({f"{provider}.reconcile": keys, "timing": _TIMING})
            yield account
