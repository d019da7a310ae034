"""Freshly signed webhooks, as API Gateway's payload 2.0."""

import hmac
import json
import time
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from servers import Json

SECRET = "benchmark-only-signing-key"
YOOBANK_MERCHANT = "0198c0de-5a17-7000-8000-00000000cafe"
_DOMAIN = "bench.execute-api.us-east-1.amazonaws.com"


def hiboupay(secret: str = SECRET) -> Json:
    """A new approved payment. Any secret but the default makes a forgery."""
    event = {
        "event": "payment.approved",
        "outcome": "APPROVED",
        "sessionId": str(uuid4()),
        "platformPaymentId": f"order-{uuid4().hex[:12]}",
        "authorizationId": f"auth-{uuid4().hex[:12]}",
        "occurredAt": _time(),
    }
    body, now = _compact(event), int(time.time())
    headers = {
        "x-hiboupay-signature": f"t={now},v1={_hex_hmac(secret, f'{now}.{body}')}",
        "x-hiboupay-timestamp": str(now),
        "x-hiboupay-delivery-id": str(uuid4()),
    }
    return _gateway_event("hiboupay", headers, body)


def stripe(event_type: str, subject: Json, is_live: bool = True) -> Json:
    now = int(time.time())
    event = {"id": f"evt_{uuid4().hex[:24]}", "object": "event", "api_version": "2025-03-31.basil", "created": now}
    body = _compact(event | {"livemode": is_live, "type": event_type, "data": {"object": subject}})
    return _gateway_event("stripe", {"stripe-signature": f"t={now},v1={_hex_hmac(SECRET, f'{now}.{body}')}"}, body)


def paid_pay_in() -> Json:
    """A new YooBank payment, as its lookup gives it."""
    return {
        "intent_uuid": str(uuid4()),
        "merchant_uuid": YOOBANK_MERCHANT,
        "status": "paid",
        "asset": "usdt",
        "rail": "bep20",
        "expected_amount": "24.90",
        "reference": f"order-{uuid4().hex[:12]}",
        "created_at": _time(),
        "updated_at": _time(),
        "expires_at": _time(hours_ahead=2),
    }


def yoobank(pay_in: Json) -> Json:
    event_id = str(uuid4())
    body = _compact({"event_uuid": event_id, **pay_in})
    # In the order in which they are signed.
    headers = {
        "x-yoobank-timestamp": _time(),
        "x-yoobank-event-id": event_id,
        "x-yoobank-delivery-id": str(uuid4()),
        "x-yoobank-event-type": "pay_in.paid",
    }
    headers["x-yoobank-signature"] = _hex_hmac(SECRET, "\n".join([*headers.values(), body]))
    return _gateway_event("yoobank", headers, body)


def api_request(method: str, target: str, token: str, body: Json | None) -> Json:
    """No webhook, but a call to the merchant API through the same gateway."""
    path, _, query = target.partition("?")
    event = _gateway_event("", {"authorization": f"Bearer {token}"}, _compact(body) if body else "")
    event["requestContext"]["http"] |= {"method": method, "path": path}
    return event | {"rawPath": path, "rawQueryString": query}


def _gateway_event(provider: str, headers: dict[str, str], body: str) -> Json:
    path, sender, now = f"/webhooks/{provider}", "192.0.2.1", datetime.now(UTC)
    common = {
        "content-length": str(len(body)),
        "content-type": "application/json",
        "host": _DOMAIN,
        "user-agent": provider,
        "x-forwarded-for": sender,
        "x-forwarded-port": "443",
        "x-forwarded-proto": "https",
    }
    context = {
        "accountId": "123456789012",
        "apiId": "bench",
        "domainName": _DOMAIN,
        "domainPrefix": "bench",
        "http": {"method": "POST", "path": path, "protocol": "HTTP/1.1", "sourceIp": sender, "userAgent": provider},
        "requestId": uuid4().hex[:16],
        "routeKey": f"POST {path}",
        "stage": "$default",
        "time": now.strftime("%d/%b/%Y:%H:%M:%S %z"),
        "timeEpoch": int(now.timestamp() * 1000),
    }
    return {
        "version": "2.0",
        "routeKey": f"POST {path}",
        "rawPath": path,
        "rawQueryString": "",
        "headers": common | headers,
        "requestContext": context,
        "body": body,
        "isBase64Encoded": False,
    }


def _compact(document: Json) -> str:
    return json.dumps(document, separators=(",", ":"))


def _hex_hmac(secret: str, text: str) -> str:
    return hmac.digest(secret.encode(), text.encode(), "sha256").hex()


def _time(hours_ahead: int = 0) -> str:
    return (datetime.now(UTC) + timedelta(hours=hours_ahead)).isoformat(timespec="seconds")
