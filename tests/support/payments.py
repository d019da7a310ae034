"""A fresh, successful payment of 24.90 at each provider: its webhook's event, and what its lookup answers."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from loopback import Json
from settings import INYO_AGENT, MERCADOPAGO_SELLER, YOOBANK_MERCHANT

AMOUNT = "24.90"
_MINOR_UNITS = 2490
_NUMBER = 24.9  # For providers that send a JSON number; it is written with exactly these digits.


@dataclass(frozen=True)
class Payment:
    id: str
    reference: str
    currency: str | None
    """None where the provider states no amount."""
    event: Json
    lookup: Json | None
    """None where the webhook is trusted."""


def paid(provider: str) -> Payment:
    return _BUILDERS[provider](f"tea-{uuid4().hex[:12]}")


def _time(hours_ahead: int = 0) -> str:
    return (datetime.now(UTC) + timedelta(hours=hours_ahead)).isoformat(timespec="seconds")


def _yoobank(reference: str) -> Payment:
    intent = str(uuid4())
    pay_in = {
        "intent_uuid": intent,
        "merchant_uuid": YOOBANK_MERCHANT,
        "status": "paid",
        "asset": "usdt",
        "rail": "bep20",
        "expected_amount": AMOUNT,
        "reference": reference,
        "created_at": _time(),
        "updated_at": _time(),
        "expires_at": _time(hours_ahead=2),
    }
    return Payment(intent, reference, "USDT", {"event_uuid": str(uuid4()), **pay_in}, pay_in)


def _hiboupay(reference: str) -> Payment:
    session = str(uuid4())
    event = {
        "event": "payment.approved",
        "outcome": "APPROVED",
        "sessionId": session,
        "platformPaymentId": reference,
        "authorizationId": "auth-1",
        "occurredAt": _time(),
    }
    return Payment(session, reference, None, event, None)


def _inyo(reference: str) -> Payment:
    attempt = str(uuid4())
    event = {
        "agentId": INYO_AGENT,
        "event": "PULL",
        "paymentId": attempt,
        "externalPaymentId": reference,
        "amount": {"total": _NUMBER, "currency": "USD"},
        "status": "CAPTURED",
        "statusCode": "00",
        "statusDescription": "Captured",
        "oldStatus": "PENDING",
        "newStatus": "CAPTURED",
        "eventDate": _time(),
    }
    lookup = {
        "parentPaymentId": attempt,
        "externalId": reference,
        "status": "CAPTURED",
        "amount": _NUMBER,
        "capturedAmount": _NUMBER,
        "currency": "USD",
    }
    return Payment(reference, reference, "USD", event, lookup)


def _stripe(reference: str) -> Payment:
    intent_id, charge_id = f"pi_{uuid4().hex}", f"ch_{uuid4().hex}"
    common = {"status": "succeeded", "amount": _MINOR_UNITS, "currency": "gbp", "livemode": True}
    common["created"] = int(time.time())
    intent = common | {
        "id": intent_id,
        "object": "payment_intent",
        "amount_received": _MINOR_UNITS,
        "metadata": {"order_id": reference},
        "latest_charge": charge_id,
    }
    charge = common | {
        "id": charge_id,
        "object": "charge",
        "payment_intent": intent_id,
        "paid": True,
        "captured": True,
        "amount_captured": _MINOR_UNITS,
        "refunded": False,
        "amount_refunded": 0,
        "disputed": False,
    }
    event = {
        "id": f"evt_{uuid4().hex}",
        "object": "event",
        "type": "payment_intent.succeeded",
        "api_version": "2025-03-31.basil",
        "created": int(time.time()),
        "livemode": True,
        "data": {"object": intent},
    }
    return Payment(intent_id, reference, "GBP", event, intent | {"latest_charge": charge})


def _mercadopago(reference: str) -> Payment:
    number = 10**11 + uuid4().int % 10**11
    event = {
        "id": number + 1,
        "type": "payment",
        "action": "payment.updated",
        "user_id": MERCADOPAGO_SELLER,
        "live_mode": True,
        "data": {"id": str(number)},
    }
    lookup = {
        "id": number,
        "collector_id": MERCADOPAGO_SELLER,
        "external_reference": reference,
        "status": "approved",
        "status_detail": "accredited",
        "date_created": _time(),
        "date_approved": _time(),
        "transaction_amount": _NUMBER,
        "transaction_amount_refunded": 0,
        "currency_id": "MXN",
        "live_mode": True,
    }
    return Payment(str(number), reference, "MXN", event, lookup)


def _adyen(reference: str) -> Payment:
    psp_reference = uuid4().hex[:16].upper()
    item = {
        "eventCode": "AUTHORISATION",
        "success": "true",
        "pspReference": psp_reference,
        "merchantAccountCode": "TeaShopECOM",
        "merchantReference": reference,
        "amount": {"currency": "EUR", "value": _MINOR_UNITS},
        "paymentMethod": "visa",
        "eventDate": _time(),
    }
    return Payment(psp_reference, reference, "EUR", item, None)


def _asaas(reference: str) -> Payment:
    payment_id = f"pay_{uuid4().hex[:16]}"
    payment = {
        "id": payment_id,
        "object": "payment",
        "externalReference": reference,
        "status": "RECEIVED",
        "value": _NUMBER,
        "netValue": 23,
        "deleted": False,
        "refunds": None,
    }
    event = {"id": f"evt_{uuid4().hex}&501", "event": "PAYMENT_RECEIVED", "payment": payment}
    return Payment(payment_id, reference, "BRL", event, payment)


_BUILDERS = {
    "yoobank": _yoobank,
    "hiboupay": _hiboupay,
    "inyo": _inyo,
    "stripe": _stripe,
    "mercadopago": _mercadopago,
    "adyen": _adyen,
    "asaas": _asaas,
}
