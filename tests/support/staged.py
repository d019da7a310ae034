"""The real functions with one account, whose provider shows whatever objects a test has staged."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import event_files
from cloud import Cloud
from local import SHOP_TOKEN
from loopback import Json, Request, Response, serving
from polling import eventually
from settings import LOOKUP_KEY, WEBHOOK_SECRETS

_START = datetime.now(UTC).replace(microsecond=0)


def day(offset: float = 0) -> datetime:
    """That many days from the start of the run. The account was taken over on day -100."""
    return _START + timedelta(days=offset)


def stamp(offset: float = 0) -> str:
    return day(offset).strftime("%Y-%m-%dT%H:%M:%SZ")


class Account:
    def __init__(self, cloud: Cloud, provider: str) -> None:
        self.cloud = cloud
        self.provider = provider
        self.shows: dict[str, Json] = {}
        """Replies by path, or by a path and one parameter of its query, as in `/bills?plan=7`. All else is a 404."""

    def respond(self, request: Request) -> Response:
        target = urlsplit(request.target)
        keys = [*(f"{target.path}?{name}={value}" for name, value in parse_qsl(target.query)), target.path]
        return next((Response.of(self.shows[key]) for key in keys if key in self.shows), Response(404))

    def deliver(self, webhook: Request) -> None:
        answer = self.cloud.invoke(self.provider, event_files.from_gateway(webhook))
        assert answer["statusCode"] == 200, answer
        self.work()

    def work(self) -> None:
        """Does all the work that is due now."""
        while self.cloud.queue:
            self.cloud.consume()

    def api(self, method: str, target: str, body: Json | None = None) -> Json:
        raw = b"" if body is None else json.dumps(body).encode()
        request = Request(method, target, {"Authorization": f"Bearer {SHOP_TOKEN}"}, raw)
        answer = self.cloud.invoke("api", event_files.from_gateway(request))
        assert answer["statusCode"] == 200, answer
        self.work()
        return dict(json.loads(answer["body"]))

    def register(self, reference: str, amount: str, currency: str) -> None:
        self.api("PUT", f"/v1/orders/{reference}", {"amount": amount, "currency": currency})

    def told(self, payment_id: str, effect_type: str, times: int = 1) -> Json:
        """The data of that effect, once retries and rechecks have brought it."""

        def probe() -> list[Json]:
            found = [it["data"] for it in self.cloud.shop.effects(payment_id) if it["type"] == effect_type][times - 1 :]
            if not found:
                self.cloud.sweep()
                self.work()
            return found

        return eventually(probe, f"{effect_type} of {payment_id}")[0]

    def types(self, payment_id: str) -> list[str]:
        return self.cloud.shop.types(payment_id)

    def fulfilled(self) -> list[str]:
        """The reference of each effect that had the shop fulfil an order."""
        return [it["data"]["reference"] for it in self.cloud.shop.received if it["data"]["fulfil"]]


@contextmanager
def running(cloud: Cloud, provider: str, api_key: str | None = LOOKUP_KEY) -> Iterator[Account]:
    """`api_key` is None for a provider that has no lookup."""
    account = Account(cloud, provider)
    with serving(account.respond) as url:
        lookup = {"api_key": api_key, "base_url": url, "catch_up": False} if api_key else {}
        cloud.configure(f"{provider}.reconcile", sandbox=False, took_over_at=stamp(-100), **lookup)
        if provider in WEBHOOK_SECRETS:
            cloud.configure(f"{provider}.webhook", secrets=[WEBHOOK_SECRETS[provider]])
        cloud.configure("orders", required=False)
        cloud.configure("timing", retry=[1], recheck=[1], reference_wait=1)
        cloud.environment["PAYLATCH_PROVIDERS"] = provider
        yield account
