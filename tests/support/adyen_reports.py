"""Adyen's Payment Accounting report, where a payment has a row for each stage."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from uuid import uuid4

from local import Dev
from loopback import Json, Request, send

COLUMNS = [
    *("Company Account", "Merchant Account", "Psp Reference", "Merchant Reference", "Payment Method", "Booking Date"),
    *("TimeZone", "Record Type", "Modification Psp Reference", "Main Currency", "Main Amount", "Payment Currency"),
    *("Received (PC)", "Exchange Rate", "Authorised (PC)", "Captured (PC)", "Settlement Currency", "Payable (SC)"),
    *("Commission (SC)", "Markup (SC)", "Scheme Fees (SC)", "Interchange (SC)", "Reserved3"),
]
FEE = Decimal("0.38")
Row = dict[str, str]


def psp_reference() -> str:
    return f"Z{uuid4().hex[:15].upper()}"


@dataclass(frozen=True)
class Sale:
    """Its (PC) columns are signed moves between registers, and `Main Amount` is net once it is settled."""

    amount: str
    id: str = field(default_factory=psp_reference)
    at: datetime = field(default_factory=lambda: datetime.now(UTC) - timedelta(minutes=1))

    def row(self, record_type: str, cells: Row) -> Row:
        return {
            "Company Account": "TeaShop",
            "Merchant Account": "PaylatchSandbox",
            "Psp Reference": self.id,
            "Merchant Reference": f"order-{self.id}",
            "Payment Method": "visa",
            "Booking Date": f"{self.at.astimezone(timezone(timedelta(hours=1))):%F %T}",
            "TimeZone": "CET",
            "Record Type": record_type,
            "Main Currency": "EUR",
            "Main Amount": self.amount,
            "Payment Currency": "EUR",
        } | cells

    def refused(self) -> list[Row]:
        return [
            self.row("Received", {"Received (PC)": self.amount}),
            self.row("Refused", {"Received (PC)": f"-{self.amount}"}),
        ]

    def paid(self) -> list[Row]:
        plus, minus, net = self.amount, f"-{self.amount}", str(Decimal(self.amount) - FEE)
        capture = {"Modification Psp Reference": f"C{self.id[1:]}", "Settlement Currency": "EUR"}
        capture |= {"Payable (SC)": net, "Commission (SC)": str(FEE)}
        return [
            self.row("Received", {"Received (PC)": plus}),
            self.row("Authorised", {"Received (PC)": minus, "Authorised (PC)": plus}),
            self.row("SentForSettle", capture | {"Authorised (PC)": minus, "Captured (PC)": plus}),
            self.row("Settled", capture | {"Main Amount": net, "Authorised (PC)": "0.00", "Captured (PC)": minus}),
        ]

    def refunded(self, amount: str, reference: str) -> list[Row]:
        refund = {"Modification Psp Reference": reference, "Main Amount": amount, "Payable (SC)": f"-{amount}"}
        return [
            self.row("SentForRefund", refund | {"Captured (PC)": f"-{amount}"}),
            self.row("Refunded", refund | {"Captured (PC)": amount}),
        ]

    def charged_back(self) -> list[Row]:
        with_fees = Decimal(self.amount) + Decimal("7.50")
        debit = {"Main Amount": str(with_fees), "Payable (SC)": f"-{with_fees}"}
        return [self.row("Chargeback", debit | {"Modification Psp Reference": f"D{self.id[1:]}"})]

    def announce(self, dev: Dev, times: int = 1) -> None:
        dev.send("adyen", "AUTHORISATION", id=self.id, reference=f"order-{self.id}", amount=self.amount, times=times)
        if times:
            dev.told("adyen", self.id, "payment.paid")


def told(dev: Dev, sale: Sale) -> list[tuple[str, Decimal]]:
    return [(it["type"], Decimal(it["data"]["amount"])) for it in dev.payment("adyen", sale.id)["effects"]]


def item(webhook: Json) -> Json:
    return dict(webhook["notificationItems"][0]["NotificationRequestItem"])


def post(dev: Dev, webhook: Json) -> None:
    request = Request("POST", "/webhooks/adyen", {"Content-Type": "application/json"}, json.dumps(webhook).encode())
    assert send(dev.url, request).status == 200
