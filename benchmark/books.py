#!/usr/bin/env python3
"""Measures reconcile, report and export against `paylatch dev`, and prints Markdown. It needs Linux.

One payment goes through the pipeline, and its stored items are copied under other ids. A stub
lists the same payments as Stripe would. Arguments: the `paylatch` binary, then the sizes.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit
from urllib.request import Request, urlopen

PAGE = 100
BATCH = 12
PAID_AT = int(time.time())
COMMANDS = (
    ("reconcile", "--provider=stripe", "--since=2020-01-01", "--json"),
    ("report", "--json"),
    ("export",),
    ("export", "--format=ledger"),
)


def intent_id(number: int) -> str:
    return f"pi_{number:024}"


def charge(number: int) -> dict[str, Any]:
    money = {"amount": 1000, "amount_captured": 1000, "amount_refunded": 0, "currency": "usd"}
    state = {"status": "succeeded", "captured": True, "created": PAID_AT, "payment_method_details": {"type": "card"}}
    return {"id": f"ch_{number}", "payment_intent": intent_id(number), **money, **state}


class Stripe(BaseHTTPRequestHandler):
    payments = 0

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        reply: dict[str, Any] = {"data": [], "has_more": False}
        if url.path == "/v1/charges":
            first = int(parse_qs(url.query).get("starting_after", ["ch_-1"])[0].removeprefix("ch_")) + 1
            end = min(first + PAGE, self.payments)
            reply = {"data": [charge(number) for number in range(first, end)], "has_more": end < self.payments}
        elif url.path.startswith("/v1/payment_intents/"):
            money = {"amount": 1000, "amount_received": 1000, "currency": "usd", "metadata": {"order_id": "order-1"}}
            reply = {"id": intent_id(0), "status": "succeeded", "latest_charge": charge(0), **money}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_: object) -> None:
        pass


def dynamodb(url: str, operation: str, call: dict[str, Any]) -> dict[str, Any]:
    headers = {
        "x-amz-target": f"DynamoDB_20120810.{operation}",
        "content-type": "application/x-amz-json-1.0",
        "x-amz-date": "20260101T000000Z",
        "authorization": "AWS4-HMAC-SHA256 Credential=local/20260101/us-east-1/dynamodb/aws4_request, "
        "SignedHeaders=host, Signature=0",
    }
    with urlopen(Request(url, json.dumps(call).encode(), headers)) as answer:
        return dict(json.load(answer))


def delivered_items(paylatch: Path, url: str) -> str:
    """The payment, and the marker by which its day is indexed."""
    subprocess.run([paylatch, "sync", intent_id(0), "--provider=stripe"], check=True, stdout=subprocess.DEVNULL)
    key = {"pk": {"S": f"pay#stripe#{intent_id(0)}"}, "sk": {"S": "p#payment"}}
    while "due_lane" in dynamodb(url, "GetItem", {"TableName": "paylatch", "Key": key})["Item"]:
        time.sleep(0.2)
    return json.dumps([it for it in dynamodb(url, "Scan", {"TableName": "paylatch"})["Items"] if it["pk"] == key["pk"]])


def renamed(items: str, number: int) -> list[dict[str, Any]]:
    """Each copy also needs a place of its own in the index."""
    placed = re.sub(r'(?<=\d{13}-)[0-9a-f]{16}(?=")', f"{number:016x}", items)
    return list(json.loads(placed.replace(intent_id(0), intent_id(number))))


def copy(url: str, items: str, numbers: range) -> None:
    for start in range(0, len(numbers), BATCH):
        copies = (item for number in numbers[start : start + BATCH] for item in renamed(items, number))
        puts = [{"PutRequest": {"Item": item}} for item in copies]
        dynamodb(url, "BatchWriteItem", {"RequestItems": {"paylatch": puts}})


def payments_in(command: str, output: Path) -> int:
    if command == "export":
        with output.open() as lines:
            return sum(1 for _ in lines) - 1
    return int(json.loads(output.read_text())["totals"][0]["payments"])


def measure(paylatch: Path, command: tuple[str, ...], payments: int) -> str:
    output = Path("output")
    with output.open("w") as file:
        process = subprocess.Popen([paylatch, *command], stdout=file, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0 or payments_in(command[0], output) != payments:
        sys.exit(f"{' '.join(command)} failed, or did not count {payments} payments")
    seconds = usage.ru_utime + usage.ru_stime
    return f"| `{' '.join(command)}` | {payments:,} | {seconds:.1f} s | {usage.ru_maxrss // 1024} MB |"


def run(paylatch: Path, sizes: list[int]) -> None:
    stripe = ThreadingHTTPServer(("127.0.0.1", 0), Stripe)
    threading.Thread(target=stripe.serve_forever, daemon=True).start()
    settings = f'api_key = "rk_test_1"\nbase_url = "http://127.0.0.1:{stripe.server_port}"\nlookups_per_minute = 6000\n'
    Path("dev.toml").write_text(f"[stripe.reconcile]\n{settings}catch_up = false\n")
    # The payments are older than the folder, and would otherwise count as an old handler's.
    options = ["--port=0", "--config=dev.toml", "--took-over-at=2020-01-01T00:00:00Z"]
    with subprocess.Popen([paylatch, "dev", *options], stdout=subprocess.DEVNULL) as dev:
        try:
            while dev.poll() is None and not Path(".paylatch/functions.env").exists():
                time.sleep(0.2)
            url = json.loads(Path(".paylatch/dev.json").read_text())["table_url"]
            items = delivered_items(paylatch, url)
            print("| Command | Payments | CPU time | Peak memory |\n|---|---|---|---|")
            for size in sizes:
                copy(url, items, range(max(Stripe.payments, 1), size))
                Stripe.payments = size
                for command in COMMANDS:
                    print(measure(paylatch, command, size), flush=True)
        finally:
            dev.terminate()


if __name__ == "__main__":
    binary = Path(sys.argv[1]).resolve()
    os.environ.pop("PAYLATCH_STACK", None)
    os.environ.pop("PAYLATCH_DIR", None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run(binary, sorted(map(int, sys.argv[2:])))
