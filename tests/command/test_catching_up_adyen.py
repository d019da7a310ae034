"""With a report user, the stack and `reconcile` download Adyen's daily reports."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

import pytest

import local
from adyen_reports import COLUMNS, Row, Sale, item, post, psp_reference, told
from books import days_ago, differences, table
from local import Dev
from loopback import Json, Request, Response, serving
from polling import eventually

FOLDER = "/reports/download/MerchantAccount/PaylatchSandbox"
TAKEOVER = days_ago(5, hour=6)


@dataclass
class Adyen:
    dev: Dev
    url: str = ""
    reports: dict[str, str] = field(default_factory=dict)

    def respond(self, request: Request) -> Response:
        if request.headers["authorization"] != f"Basic {b64encode(b'report:secret').decode()}":
            return Response(401)
        text = self.reports.get(request.target)
        return Response(404) if text is None else Response(200, text.encode())

    def publish(self, age: int, report: list[Row] | str) -> None:
        """The report of that many days ago."""
        text = report if isinstance(report, str) else table(COLUMNS, report)
        self.reports[f"{FOLDER}/payments_accounting_report_{days_ago(age):%Y_%m_%d}.csv"] = text

    def connect(self, **more: object) -> None:
        keys = {"account": "PaylatchSandbox", "capture": "automatic", "report_user": "report:secret"}
        timing = {"catch_up_every": 1, "overdue_after": 1}
        self.dev.configure({"adyen.reconcile": keys | {"report_url": self.url} | more, "timing": timing})

    def doctor_says(self, text: str) -> Json:
        def probe() -> list[Json]:
            checks = self.dev.run.json("doctor", code=None)["checks"]
            return [it for it in checks if it["check"] == "adyen catch-up" and text in it["detail"]]

        return eventually(probe, f"doctor to say {text}")[0]

    def logs(self, text: str) -> None:
        eventually(lambda: text in self.dev.log(), f"the log to say {text}")

    def has_read(self, age: int) -> Json:
        return self.doctor_says(f"up to {days_ago(age - 1):%F}T00:00:00Z")

    def knows(self, sale: Sale) -> bool:
        return "effects" in self.dev.payment("adyen", sale.id)


@pytest.fixture
def adyen(tmp_path: Path) -> Iterator[Adyen]:
    with local.running(tmp_path, took_over_at=TAKEOVER.isoformat()) as dev:
        account = Adyen(dev)
        with serving(account.respond) as account.url:
            yield account


def test_what_was_lost_is_told_once_and_nothing_else_is(adyen: Adyen) -> None:
    dev = adyen.dev
    lost, returned, heard = (Sale(amount, at=days_ago(4)) for amount in ("10.00", "20.00", "30.00"))
    old, older = Sale("40.00", at=days_ago(5, hour=1)), Sale("50.00", at=days_ago(4))
    heard.announce(dev)
    refund = dev.webhook("adyen", "REFUND", id=heard.id, refund="5.00")
    post(dev, refund)
    dev.send("adyen", "CHARGEBACK", id=heard.id)
    before = dev.told("adyen", heard.id, "payment.reversed")["effects"]
    adyen.publish(6, [])
    adyen.publish(5, old.paid())
    heard_rows = heard.paid() + heard.refunded("5.00", item(refund)["pspReference"]) + heard.charged_back()
    # Of the older one, only the settlement falls after the takeover.
    rows = lost.paid() + returned.paid() + returned.refunded("20.00", psp_reference()) + older.paid()[-1:]
    adyen.publish(4, rows + heard_rows)
    # There is no report of the day in between.
    adyen.publish(2, lost.refunded("4.00", psp_reference()))

    adyen.connect()

    assert adyen.has_read(2)["ok"]
    dev.told("adyen", lost.id, "payment.refunded")
    lost.announce(dev)
    dev.settled("adyen", lost.id, "AUTHORISATION")
    assert [it["data"]["fulfil"] for it in dev.shop.effects(lost.id)] == [True, False]
    assert told(dev, lost) == [("payment.paid", 10), ("payment.refunded", 4)]
    assert [it["type"] for it in dev.told("adyen", returned.id, "payment.returned")["effects"]] == ["payment.returned"]
    assert dev.payment("adyen", heard.id)["effects"] == before
    assert (adyen.knows(old), adyen.knows(older)) == (False, False)
    assert f"no report of {days_ago(3):%F}" in dev.log()


def test_under_manual_capture_each_parcel_counts_once(adyen: Adyen) -> None:
    sale = Sale("100.00", at=days_ago(5))

    def parcel(amount: str) -> list[Row]:
        capture = {"Modification Psp Reference": psp_reference(), "Captured (PC)": amount}
        return [sale.row("SentForSettle", capture), sale.row("Settled", capture)]

    first = parcel("60.00")
    adyen.publish(5, sale.paid()[:2] + first[:1])
    adyen.connect(capture="manual", reports_since=f"{days_ago(5):%F}")
    adyen.dev.told("adyen", sale.id, "payment.paid")
    adyen.publish(4, first[1:] + parcel("40.00"))

    adyen.dev.told("adyen", sale.id, "payment.part_paid")

    assert told(adyen.dev, sale) == [("payment.paid", 60), ("payment.part_paid", 40)]


def test_a_long_report_is_read_to_its_end(adyen: Adyen) -> None:
    old = [row for _ in range(1000) for row in Sale("1.00", at=days_ago(5, hour=1)).paid()[1:2]]
    last = Sale("500.00", at=days_ago(5))
    refunds = [row for _ in range(300) for row in last.refunded("0.25", psp_reference())]
    adyen.publish(5, old + last.paid() + refunds)

    adyen.connect(reports_since=f"{days_ago(5):%F}")

    assert Decimal(adyen.dev.told("adyen", last.id, "payment.refunded")["refunded_total"]) == 75
    assert told(adyen.dev, last) == [("payment.paid", 500), ("payment.refunded", 75)]


def test_a_report_that_is_missing_or_cannot_be_read_is_named_and_changes_nothing(adyen: Adyen) -> None:
    sale = Sale("10.00", at=days_ago(5))
    rows = [*sale.paid(), sale.row("Teleported", {})]
    adyen.connect(reports_since=f"{days_ago(5):%F}")
    assert not adyen.doctor_says(f"the report of {days_ago(5):%F} is not ready")["ok"]

    adyen.publish(5, table(COLUMNS, rows).replace("Record Type", "Tipo de registro"))
    adyen.logs("no column Record Type. It has to be CSV, in English")
    adyen.publish(5, rows)
    adyen.logs('line 6: the Record Type "Teleported" is unknown')
    assert not adyen.knows(sale)

    adyen.connect(reports_since=f"{days_ago(5):%F}", ignore_events=["Teleported"])
    adyen.dev.told("adyen", sale.id, "payment.paid")


def test_reconcile_downloads_the_periods_reports(adyen: Adyen) -> None:
    first, second = Sale("10.00", at=days_ago(4)), Sale("20.00", at=days_ago(3))
    adyen.publish(4, first.paid()[:2])
    adyen.publish(3, table(COLUMNS[::-1], first.paid()[2:] + second.paid()))
    adyen.connect(catch_up=False)
    command = ("reconcile", "--provider=adyen", f"--since={days_ago(4):%F}")

    early = adyen.dev.run(*command, "--fix", code=1)
    outcome = adyen.dev.run.json(*command, f"--until={days_ago(2):%F}", code=1)

    assert f"the report of {days_ago(2):%F} is not ready" in early.stdout + early.stderr
    assert differences(outcome) == {first.id: "missing_here", second.id: "missing_here"}
