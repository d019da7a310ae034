"""Turns an event into the request that its provider would send, with the provider's own library where there is one."""

import base64
import hmac
import json
import time
from datetime import UTC, datetime
from uuid import uuid4

from Adyen.util import generate_notification_sig
from mercadopago.webhook import WebhookSignatureValidator
from stripe import WebhookSignature

from loopback import Json, Request
from settings import WEBHOOK_SECRETS


def sign(provider: str, event: Json, secret: str | None = None) -> Request:
    """Any secret but the default makes a forgery. Adyen's event is one NotificationRequestItem."""
    return _SIGNERS[provider](event, secret or WEBHOOK_SECRETS[provider])


def _post(target: str, headers: dict[str, str], body: str) -> Request:
    return Request("POST", f"/webhooks/{target}", {"Content-Type": "application/json", **headers}, body.encode())


def _hex_hmac(secret: str, text: str) -> str:
    return hmac.digest(secret.encode(), text.encode(), "sha256").hex()


def _yoobank(event: Json, secret: str) -> Request:
    body = json.dumps(event)
    # In the order in which they are signed.
    headers = {
        "X-YooBank-Timestamp": datetime.now(UTC).isoformat(timespec="seconds"),
        "X-YooBank-Event-Id": event["event_uuid"],
        "X-YooBank-Delivery-Id": str(uuid4()),
        "X-YooBank-Event-Type": f"pay_in.{event['status']}",
    }
    headers["X-YooBank-Signature"] = _hex_hmac(secret, "\n".join([*headers.values(), body]))
    return _post("yoobank", headers, body)


def _hiboupay(event: Json, secret: str) -> Request:
    body, now = json.dumps(event), int(time.time())
    headers = {
        # The scheme is Stripe's.
        "X-HibouPay-Signature": WebhookSignature.generate_signature_header(body, secret, now),
        "X-HibouPay-Timestamp": str(now),
        "X-HibouPay-Delivery-Id": str(uuid4()),
    }
    return _post("hiboupay", headers, body)


def _inyo(event: Json, secret: str) -> Request:
    return _post("inyo", {"Authorization": f"Basic {base64.b64encode(secret.encode()).decode()}"}, json.dumps(event))


def _stripe(event: Json, secret: str) -> Request:
    body = json.dumps(event, indent=2)
    return _post("stripe", {"Stripe-Signature": WebhookSignature.generate_signature_header(body, secret)}, body)


def _mercadopago(event: Json, secret: str) -> Request:
    payment_id, request_id, now = event["data"]["id"], str(uuid4()), time.time_ns() // 1_000_000
    signature = f"ts={now},v1=" + _hex_hmac(secret, f"id:{payment_id};request-id:{request_id};ts:{now};")
    # The official library cannot sign, but it raises if this is not what Mercado Pago would send.
    WebhookSignatureValidator.validate(signature, request_id, payment_id, secret)
    headers = {"x-signature": signature, "x-request-id": request_id}
    return _post(f"mercadopago?data.id={payment_id}&type={event.get('type', 'payment')}", headers, json.dumps(event))


def _adyen(item: Json, secret: str) -> Request:
    signature = {"hmacSignature": generate_notification_sig(item, secret).decode()}
    signed = item | {"additionalData": item.get("additionalData", {}) | signature}
    return _post("adyen", {}, json.dumps({"live": "true", "notificationItems": [{"NotificationRequestItem": signed}]}))


def _asaas(event: Json, secret: str) -> Request:
    return _post("asaas", {"asaas-access-token": secret}, json.dumps(event))


_SIGNERS = {
    "yoobank": _yoobank,
    "hiboupay": _hiboupay,
    "inyo": _inyo,
    "stripe": _stripe,
    "mercadopago": _mercadopago,
    "adyen": _adyen,
    "asaas": _asaas,
}
