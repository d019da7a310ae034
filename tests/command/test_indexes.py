"""A period or a customer costs only its own reads, and a table from before the indexes still gives right answers."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlencode

import pytest

import local
from books import Earlier, days_ago, seed
from local import TABLE, Dev
from loopback import Json, Request, Response, send, serving
from polling import eventually

DAY = days_ago(5, hour=0)
PERIOD = (f"--since={DAY:%F}", f"--until={DAY + timedelta(days=1):%F}")
IN_API = {"since": DAY.isoformat(), "until": (DAY + timedelta(days=1)).isoformat()}
MIGRATION = {"pk": {"S": "upgrade"}, "sk": {"S": "indexes"}}
OF_THE_DAY = [
    Earlier("stripe", "pi_whole", 1000, days_ago(5)),
    Earlier("stripe", "pi_refunded", 3000, days_ago(5), refunds=[(days_ago(3), 500)]),
    Earlier("mercadopago", "5001", 2000, days_ago(5)),
]
OF_OTHER_DAYS = [Earlier("stripe", f"pi_{days}_days_ago", 700, days_ago(days)) for days in (4, 6, 7, 8, 9)]


@contextmanager
def stocked(folder: Path, payments: list[Earlier]) -> Iterator[Dev]:
    seed(folder, payments)
    with local.running(folder, took_over_at=days_ago(20).isoformat()) as dev:
        for payment in payments:
            dev.api("POST", f"/v1/payments/{payment.provider}/{payment.id}/sync")
            dev.told(payment.provider, payment.id, "payment.paid")
        yield dev


@pytest.fixture(scope="module")
def selling(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Dev]:
    with stocked(tmp_path_factory.mktemp("dev"), OF_THE_DAY + OF_OTHER_DAYS) as dev:
        yield dev


def calls_of(dev: Dev, *command: str) -> list[tuple[str, Json]]:
    """What the command asks of the table."""
    file, calls = dev.folder / ".paylatch/dev.json", []
    running = json.loads(file.read_text())

    def pass_on(request: Request) -> Response:
        service, _, operation = request.headers.get("x-amz-target", "").partition(".")
        if service.startswith("DynamoDB"):
            calls.append((operation, json.loads(request.body)))
        answer = send(dev.url, replace(request, headers={k: v for k, v in request.headers.items() if k != "host"}))
        return Response(answer.status, answer.body, {"paylatch-table": url})

    with serving(pass_on) as url:
        file.write_text(json.dumps(running | {"url": url, "table_url": url}))
        try:
            dev.run(*command)
        finally:
            file.write_text(json.dumps(running))
    return calls


def orders(dev: Dev, **query: str | int) -> list[Json]:
    found: list[Json] = []
    while True:
        answer = dev.api("GET", f"/v1/orders?{urlencode(query)}")
        assert answer.status == 200, answer.body
        found += answer.json()["orders"]
        if (cursor := answer.json()["cursor"]) is None:
            return found
        query["cursor"] = cursor


@pytest.mark.parametrize("command", [["report"], ["export", "--format=ledger"], ["reconcile"]])
def test_a_day_reads_only_its_own_payments_and_its_index_once(selling: Dev, command: list[str]) -> None:
    calls = calls_of(selling, *command, *PERIOD)

    assert "Scan" not in {operation for operation, _ in calls}
    keys = [call["Key"] for operation, call in calls if operation == "GetItem"]
    read = {key["pk"]["S"].rpartition("#")[2] for key in keys if key["sk"]["S"] == "p#payment"}
    assert read == {payment.id for payment in OF_THE_DAY}
    shards = [call["ExpressionAttributeValues"][":group"]["S"] for _, call in calls if "IndexName" in call]
    assert len(shards) == len(set(shards)) > 0


def test_erasing_a_mistyped_customer_reads_no_payment(selling: Dev) -> None:
    calls = calls_of(selling, "erase", "--customer=cus_nobody", "--provider=stripe", "--yes")

    assert "Scan" not in {operation for operation, _ in calls}
    assert "pay#" not in str(calls)


@pytest.mark.parametrize("limit", [1, 50])
def test_the_api_lists_a_periods_orders_with_their_present_totals(selling: Dev, limit: int) -> None:
    listed = orders(selling, **IN_API, limit=limit)

    assert sorted((it["reference"], float(it["paid_total"]), float(it["refunded_total"])) for it in listed) == [
        ("order-5001", 20, 0),
        ("order-pi_refunded", 30, 5),
        ("order-pi_whole", 10, 0),
    ]


def test_the_apis_orders_are_those_that_reconcile_expects_of_the_shop(selling: Dev) -> None:
    columns = ["reference", "paid_total", "refunded_total", "currency"]
    rows = [columns, *([order[column] for column in columns] for order in orders(selling, **IN_API))]
    (selling.folder / "shop.csv").write_text("".join(",".join(row) + "\n" for row in rows))

    outcome = selling.run.json("reconcile", *PERIOD, "--shop=shop.csv")

    assert (outcome["agree"], outcome["orders"]["agreeing"]) == (True, 3)


def test_each_payment_of_a_reusable_reference_is_listed_as_an_order(dev: Dev) -> None:
    dev.configure({"orders": {"required": False, "repeat_references": True}})
    paid = {dev.pay(reference="wallet", amount=f"{amount}.00"): amount for amount in (3, 4)}

    assert {it["payment"]["payment_id"]: float(it["paid_total"]) for it in orders(dev)} == paid


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("since=yesterday", "since"),
        ("since=2026-11-02T00:00:00Z&until=2026-11-01T00:00:00Z", "until"),
        ("provider=stripe", "provider"),
        ("cursor=2", "cursor"),
    ],
)
def test_the_api_names_what_is_wrong_with_a_period(selling: Dev, query: str, field: str) -> None:
    answer = selling.api("GET", f"/v1/orders?{query}")

    assert (answer.status, answer.json()["field"]) == (400, field)


def test_a_table_from_before_the_indexes_is_read_whole_until_the_sweeper_has_indexed_it(tmp_path: Path) -> None:
    with stocked(tmp_path, OF_THE_DAY) as dev:
        table, report, listed = dev.client("dynamodb"), dev.run.json("report", *PERIOD), orders(dev)
        for item in table.scan(TableName=TABLE)["Items"]:
            if item["sk"]["S"].startswith("ix#"):
                table.delete_item(TableName=TABLE, Key={"pk": item["pk"], "sk": item["sk"]})
            elif item["sk"]["S"].startswith("p#"):
                data = {name: value for name, value in json.loads(item["data"]["S"]).items() if name != "ix"}
                table.put_item(TableName=TABLE, Item=item | {"data": {"S": json.dumps(data)}})
        table.delete_item(TableName=TABLE, Key=MIGRATION)

        waiting = eventually(lambda: table.get_item(TableName=TABLE, Key=MIGRATION).get("Item"), "a sweep")
        assert dev.run.json("report", *PERIOD) == report
        refused = dev.api("GET", "/v1/orders")
        assert (refused.status, "still being indexed" in refused.json()["detail"]) == (503, True)

        table.put_item(TableName=TABLE, Item=waiting | {"data": {"S": json.dumps({"needed_since": 1})}})
        eventually(lambda: dev.api("GET", "/v1/orders").status == 200, "the table to be indexed")
        assert (dev.run.json("report", *PERIOD), orders(dev)) == (report, listed)
        assert len(listed) == len(OF_THE_DAY)
