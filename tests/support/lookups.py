"""The providers' payment APIs, on one server that answers from a script and insists on each one's credentials."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

from loopback import Json, Request, Response, serving
from settings import INYO_CLIENT, LOOKUP_KEY, MERCADOPAGO_SELLER

_INYO_TOKEN = "test-only-inyo-access-token"
_BEARER = ("authorization", f"Bearer {LOOKUP_KEY}")
# The path before a payment's id, and the header that opens it.
_ENDPOINTS = {
    "yoobank": ("/yoobank", _BEARER),
    "inyo": ("/payments", ("authorization", f"Bearer {_INYO_TOKEN}")),
    "stripe": ("/v1/payment_intents", _BEARER),
    "mercadopago": ("/v1/payments", _BEARER),
    "asaas": ("/v3/payments", ("access_token", LOOKUP_KEY)),
}
# What lookups read beside the payment.
_RELATED: dict[str, Json] = {
    "/users/me": {"id": MERCADOPAGO_SELLER},
    "/v1/invoice_payments": {"object": "list", "data": []},
    "/v1/checkout/sessions": {"object": "list", "data": []},
}


class Lookups:
    def __init__(self) -> None:
        self.url = ""
        self.asked: list[tuple[str, str]] = []
        """The provider and payment id of each authorised lookup."""
        self._scripts: dict[tuple[str, str], list[Response]] = {}
        self._lock = threading.Lock()

    def script(self, provider: str, payment_id: str, *answers: Json | Response) -> None:
        """Sets the answers to a payment's next lookups. The last one stays. An unscripted payment is a 404."""
        with self._lock:
            self._scripts[provider, payment_id] = [a if isinstance(a, Response) else Response.of(a) for a in answers]

    def respond(self, request: Request) -> Response:
        path = urlsplit(request.target).path
        if path == "/oauth/token":
            return _inyo_token(request)
        if path in _RELATED:
            header, credential = _BEARER
            return Response.of(_RELATED[path]) if request.headers.get(header) == credential else Response(401)
        prefix, _, payment_id = path.rpartition("/")
        for provider, (endpoint, (header, credential)) in _ENDPOINTS.items():
            if prefix == endpoint:
                allowed = request.headers.get(header) == credential
                return self._next(provider, unquote(payment_id)) if allowed else Response(401)
        return Response(404)

    def _next(self, provider: str, payment_id: str) -> Response:
        with self._lock:
            self.asked.append((provider, payment_id))
            answers = self._scripts.get((provider, payment_id), [Response(404)])
            return answers.pop(0) if answers[1:] else answers[0]


def _inyo_token(request: Request) -> Response:
    if json.loads(request.body) != {"clientId": INYO_CLIENT, "secretId": LOOKUP_KEY}:
        return Response(401)
    return Response.of({"accessToken": _INYO_TOKEN, "tokenType": "Bearer", "expiresIn": 3600})


@contextmanager
def running() -> Iterator[Lookups]:
    lookups = Lookups()
    with serving(lookups.respond) as lookups.url:
        yield lookups
