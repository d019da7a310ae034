"""What the sandbox providers have on their books before `dev` starts, and the files that providers export."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from local import Dev
from loopback import Json
from project import DESCRIBED, description

LISTING = ("stripe", "mercadopago", "asaas")
ALL_LISTING = {*LISTING, *(name for name in DESCRIBED if "\n[[lists]]" in description(name))}
REFUNDED = {
    "stripe": "charge.refunded",
    "mercadopago": "payment.partially_refunded",
    "asaas": "PAYMENT_PARTIALLY_REFUNDED",
}


def days_ago(days: int, hour: int = 12) -> datetime:
    return datetime.now(UTC).replace(hour=hour, minute=0, second=0, microsecond=0) - timedelta(days=days)


@dataclass(frozen=True)
class Earlier:
    """A payment of a day gone by, which `send` cannot make. None of its webhooks was delivered."""

    provider: str
    id: str
    cents: int
    paid_at: datetime
    refunds: Sequence[tuple[datetime, int]] = ()
    payouts: Sequence[datetime] = ()

    def record(self) -> Json:
        steps = [(self.paid_at, step) for step in ("create", "await", {"capture": {"cents": self.cents}})]
        steps += [(at, {"refund": {"cents": cents}}) for at, cents in self.refunds]
        return {
            "provider": self.provider,
            "kind": "payment",
            "id": self.id,
            "reference": f"order-{self.id}",
            "cents": self.cents,
            "currency": "USD" if self.provider == "stripe" else "BRL",
            "history": [[int(at.timestamp() * 1000), step] for at, step in steps],
            "payouts_ms": [int(at.timestamp() * 1000) for at in self.payouts],
        }


def seed(folder: Path, payments: Iterable[Earlier]) -> None:
    """For a `dev` that is yet to start in that folder."""
    (folder / ".paylatch").mkdir()
    (folder / ".paylatch/sandbox.jsonl").write_text("\n".join(json.dumps(payment.record()) for payment in payments))


def table(columns: Sequence[str], rows: Iterable[Mapping[str, str]], delimiter: str = ",") -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def save(dev: Dev, text: str, encoding: str = "utf-8") -> str:
    (dev.folder / "records.csv").write_bytes(text.encode(encoding))
    return "records.csv"


def differences(outcome: Json) -> dict[str, str]:
    """Of `reconcile --json`, by payment."""
    return {it["payment_id"]: it["difference"] for it in outcome["differences"]}


def totals(outcome: Json) -> dict[tuple[str, str, str], tuple[int, str, str, int]]:
    """Of `reconcile --json`: the payments, paid, refunded and chargebacks of each provider, currency and side."""
    return {
        (it["provider"], it["currency"], it["side"]): (it["payments"], it["paid"], it["refunded"], it["chargebacks"])
        for it in outcome["totals"]
    }
