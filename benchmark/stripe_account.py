"""A stub of Stripe that knows Checkout purchases, takes time to answer, and refuses calls over its rate limit."""

import threading
import time
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit
from uuid import uuid4

from servers import Json, Request, Response

_PAGE_ROWS = 100
CALLS_PER_SECOND = 25
CALLS_FOR_A_PURCHASE = 2
"""The intent says that it is paid, and only the session says for which order."""


@dataclass(frozen=True)
class Purchase:
    name: str
    """Each of its ids ends with this."""
    order: str
    intent: Json
    charge: Json
    session: Json


def _page(rows: list[Json]) -> Response:
    return Response.of({"object": "list", "data": rows[:_PAGE_ROWS], "has_more": len(rows) > _PAGE_ROWS})


class Account:
    def __init__(self, answer_seconds: float) -> None:
        self.calls = 0
        self.refused = 0
        self._answer_seconds = answer_seconds
        self._purchases: dict[str, Purchase] = {}
        self._tokens, self._refilled_at = float(CALLS_PER_SECOND), time.monotonic()
        self._lock = threading.Lock()

    def sell(self, seconds_ago: int = 0) -> Purchase:
        """A guest pays by card."""
        name, created = uuid4().hex[:24], int(time.time()) - seconds_ago
        order, intent_id = f"order-{name}", f"pi_{name}"
        common = {"currency": "usd", "created": created, "livemode": True, "metadata": {}, "customer": None}
        intent = common | {"id": intent_id, "object": "payment_intent", "status": "succeeded"}
        intent |= {"amount": 2490, "amount_received": 2490, "latest_charge": f"ch_{name}"}
        charge = common | {"id": f"ch_{name}", "object": "charge", "status": "succeeded", "payment_intent": intent_id}
        charge |= {"amount": 2490, "amount_captured": 2490, "amount_refunded": 0, "paid": True, "captured": True}
        charge |= {"refunded": False, "disputed": False, "payment_method_details": {"type": "card"}}
        session = common | {"id": f"cs_{name}", "object": "checkout.session", "mode": "payment", "status": "complete"}
        session |= {"payment_status": "paid", "payment_intent": intent_id, "amount_total": 2490}
        session |= {"client_reference_id": order}
        self._purchases[intent_id] = Purchase(name, order, intent, charge, session)
        return self._purchases[intent_id]

    def respond(self, request: Request) -> Response:
        is_allowed = self._take_token()
        time.sleep(self._answer_seconds)
        if not is_allowed:
            return Response.of({"error": {"type": "invalid_request_error", "code": "rate_limit"}}, 429)
        url = urlsplit(request.target)
        query = {name: value for name, [value, *_] in parse_qs(url.query).items()}
        if url.path == "/v1/checkout/sessions" and query.get("payment_intent") in self._purchases:
            return _page([self._purchases[query["payment_intent"]].session])
        if url.path == "/v1/charges" and "created[gte]" in query:
            return _page(self._charges(query))
        if url.path == "/v1/balance":
            return Response.of({"object": "balance", "available": [], "pending": []})
        if url.path.count("/") == 2 or url.path == "/v1/checkout/sessions":
            return _page([])
        purchase = self._purchases.get(url.path.removeprefix("/v1/payment_intents/"))
        if purchase is None:
            return Response.of({"error": {"type": "invalid_request_error", "code": "resource_missing"}}, 404)
        fee = {"id": "txn_1", "object": "balance_transaction", "amount": 2490, "fee": 102, "net": 2388}
        charge = purchase.charge | {"balance_transaction": fee | {"currency": "usd"}}
        return Response.of(purchase.intent | {"latest_charge": charge})

    def _charges(self, query: dict[str, str]) -> list[Json]:
        period, after = (
            range(int(query["created[gte]"]), int(query["created[lte]"]) + 1),
            query.get("starting_after", ""),
        )
        charges = (it.charge for it in self._purchases.values())
        return sorted((it for it in charges if it["created"] in period and it["id"] > after), key=lambda it: it["id"])

    def _take_token(self) -> bool:
        """The bucket holds one second's calls."""
        with self._lock:
            now = time.monotonic()
            self._tokens = min(CALLS_PER_SECOND, self._tokens + (now - self._refilled_at) * CALLS_PER_SECOND)
            self._refilled_at = now
            is_allowed = self._tokens >= 1
            self._tokens -= is_allowed
            self.calls += 1
            self.refused += not is_allowed
            return is_allowed
