"""A small shop that takes its payments through Paylatch. Copy `apply` first: the rest is what your framework does.

    pip install -r examples/shop/requirements.txt
    python examples/shop/shop.py
    paylatch dev --forward http://127.0.0.1:8000/paylatch

POST /orders                          {"amount": "24.90", "currency": "USD", "reference": "order-1"}. Creates an order
                                      and registers it with Paylatch. The reference is optional.
GET  /orders/{reference}              {"reference", "amount", "currency", "status", "shipped", "refunded_total"}.
                                      The status is unpaid, part_paid, paid, refunded or reversed, and `shipped` counts
                                      the times.
GET  /orders/{reference}/access       {"access", "subscriptions"}: whether the buyer of a subscription may use the
                                      service now, and the status of each subscription that the order began.
GET  /orders.csv                      The totals of each order that has had an effect, for `paylatch reconcile --shop`.
GET  /return/{provider}/{payment_id}  The buyer's return page. Syncs the payment, and answers {"payment": its status}.
POST /paylatch                        Paylatch's effects.

The environment can set SHOP_PORT, SHOP_DATABASE, PAYLATCH_URL, PAYLATCH_TOKEN and PAYLATCH_EFFECT_SECRET. The
defaults are those of `paylatch dev`.
"""

import csv
import io
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlencode, urlsplit
from urllib.request import Request, urlopen
from uuid import uuid4

from standardwebhooks import Webhook, WebhookVerificationError

PORT = int(os.environ.get("SHOP_PORT", "8000"))
DATABASE = os.environ.get("SHOP_DATABASE", "shop.sqlite3")
PAYLATCH_URL = os.environ.get("PAYLATCH_URL", "http://127.0.0.1:8787").rstrip("/")
PAYLATCH_TOKEN = os.environ.get("PAYLATCH_TOKEN", "paylatch-local-shop")
WEBHOOK = Webhook(os.environ.get("PAYLATCH_EFFECT_SECRET", "whsec_cGF5bGF0Y2gtbG9jYWwtZWZmZWN0cw=="))
BODY_BYTES_MAX = 256 * 1024

Json = dict[str, Any]
Answer = tuple[int, Json]
Csv = str

# Amounts are text, so that none passes through a float. The warehouse works from `shipments`.
SCHEMA = """
CREATE TABLE IF NOT EXISTS orders (reference TEXT PRIMARY KEY, amount TEXT, currency TEXT);
CREATE TABLE IF NOT EXISTS effects (id TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS shipments (reference TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS order_states (reference TEXT PRIMARY KEY, version INTEGER, state TEXT);
"""

# An order's payments are told independently, so an older state can come after a newer one.
KEEP_NEWEST_STATE = """
INSERT INTO order_states VALUES (?, ?, ?)
ON CONFLICT DO UPDATE SET version = excluded.version, state = excluded.state WHERE excluded.version > version
"""

# While a bill is past due the provider keeps trying the card, and this shop lets the buyer stay.
STATUSES_WITH_ACCESS = {"active", "past_due"}


def apply(effect: Json) -> None:
    """Does an effect's work once, whatever its type, and however often and however concurrently it comes."""
    data = effect["data"]
    # The id and the work are committed together or not at all, so a crash can neither lose nor repeat the work.
    with transaction() as db:
        if db.execute("INSERT OR IGNORE INTO effects VALUES (?)", [effect["id"]]).rowcount == 0:
            return
        if data["fulfil"]:
            db.execute("INSERT INTO shipments VALUES (?)", [data["reference"]])
        if order := data.get("order"):
            db.execute(KEEP_NEWEST_STATE, [data["reference"], order["version"], json.dumps(order)])


def receive(body: bytes, headers: dict[str, str]) -> Answer:
    try:
        effect = WEBHOOK.verify(body, headers)  # Over the raw bytes, before any parsing.
    except (WebhookVerificationError, ValueError):
        return 401, {"error": "not signed by Paylatch"}
    apply(effect)
    return 200, {}


def create_order(body: bytes) -> Answer:
    """A real shop takes the price from its own catalogue, never from the request."""
    try:
        asked = json.loads(body, parse_float=str)
        terms = {"amount": str(asked["amount"]), "currency": str(asked["currency"])}
        reference = str(asked.get("reference") or f"order-{uuid4().hex[:12]}")
    except (ValueError, KeyError, TypeError):
        return 400, {"error": "send JSON with an amount and a currency"}
    with transaction() as db:
        insert = "INSERT OR IGNORE INTO orders VALUES (?, ?, ?)"
        if db.execute(insert, [reference, terms["amount"], terms["currency"]]).rowcount == 0:
            return 409, {"error": "that order exists"}
    # From now on Paylatch holds a payment of any other amount, and a second payment.
    status, problem = paylatch("PUT", "orders/-", {"reference": reference}, terms)
    if status != 200:
        with transaction() as db:
            db.execute("DELETE FROM orders WHERE reference = ?", [reference])
        return 400 if status in (400, 422) else 502, {"error": problem.get("detail")}
    return 201, show_order(reference)[1]


def show_order(reference: str) -> Answer:
    with transaction() as db:
        order = db.execute("SELECT * FROM orders WHERE reference = ?", [reference]).fetchone()
        kept = db.execute("SELECT state FROM order_states WHERE reference = ?", [reference]).fetchone()
        (shipped,) = db.execute("SELECT count(*) FROM shipments WHERE reference = ?", [reference]).fetchone()
    if order is None:
        return 404, {"error": "no such order"}
    state = json.loads(kept["state"]) if kept else {"status": "unpaid", "refunded_total": "0"}
    return 200, dict(order) | {"status": state["status"], "shipped": shipped, "refunded_total": state["refunded_total"]}


def show_access(reference: str) -> Answer:
    """A busy shop would store each subscription's `status` instead, from its effect with the highest `sequence`."""
    status, order = paylatch("GET", "orders/-", {"reference": reference})
    if status != 200:
        return 404 if status == 404 else 502, {"error": order.get("detail")}
    statuses = {f"{it['provider']}/{it['payment_id']}": it["status"] for it in order["subscriptions"]}
    return 200, {"access": not STATUSES_WITH_ACCESS.isdisjoint(statuses.values()), "subscriptions": statuses}


def export_orders() -> Csv:
    """A real shop shows this only to its staff."""
    text = io.StringIO()
    writer = csv.DictWriter(text, ["reference", "paid_total", "refunded_total", "currency"], extrasaction="ignore")
    writer.writeheader()
    with transaction() as db:
        for reference, state in db.execute("SELECT reference, state FROM orders JOIN order_states USING (reference)"):
            writer.writerow(json.loads(state) | {"reference": reference})
    return text.getvalue()


def buyer_returns(provider: str, payment_id: str) -> Answer:
    """Tells the buyer where the payment stands, even before its webhook. Only an effect ships the order."""
    status, payment = paylatch("POST", f"payments/{quote(provider, safe='')}/-/sync", {"payment_id": payment_id})
    return 200, {"payment": payment["status"] if status == 200 else "pending"}


def paylatch(method: str, path: str, names: dict[str, str], body: Json | None = None) -> Answer:
    """Each `-` in the path stands for one of the names. They go in the query, where any character is safe."""
    url = f"{PAYLATCH_URL}/v1/{path}?{urlencode(names)}"
    headers = {"Authorization": f"Bearer {PAYLATCH_TOKEN}", "Content-Type": "application/json"}
    content = None if body is None else json.dumps(body).encode()
    try:
        with urlopen(Request(url, content, headers, method=method), timeout=10) as answer:
            return answer.status, json.load(answer)
    except HTTPError as error:
        is_problem = error.headers.get_content_type() == "application/problem+json"
        return error.code, json.load(error) if is_problem else {"detail": str(error)}
    except OSError as error:
        return 503, {"detail": f"could not reach Paylatch at {PAYLATCH_URL}: {error}"}


@contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    """Commits at the end of the block, or rolls back if it raises."""
    with closing(sqlite3.connect(DATABASE, timeout=10)) as db, db:
        db.row_factory = sqlite3.Row
        db.execute("BEGIN IMMEDIATE")
        yield db


class Handler(BaseHTTPRequestHandler):
    def route(self) -> tuple[int, Json | Csv]:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > BODY_BYTES_MAX:
            return 413, {"error": "the body is too large"}
        body = self.rfile.read(int(length))
        match self.command, [unquote(segment) for segment in urlsplit(self.path).path.split("/")[1:]]:
            case "POST", ["paylatch"]:
                return receive(body, dict(self.headers))
            case "POST", ["orders"]:
                return create_order(body)
            case "GET", ["orders.csv"]:
                return 200, export_orders()
            case "GET", ["orders", reference]:
                return show_order(reference)
            case "GET", ["orders", reference, "access"]:
                return show_access(reference)
            case "GET", ["return", provider, payment_id]:
                return buyer_returns(provider, payment_id)
        return 404, {"error": "no such page"}

    def do_POST(self) -> None:
        try:
            status, document = self.route()
        except sqlite3.Error as error:
            self.log_error("the database failed: %s", error)
            status, document = 500, {"error": "the database failed"}  # Paylatch sends the effect again.
        body = (document if isinstance(document, Csv) else f"{json.dumps(document)}\n").encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/csv" if isinstance(document, Csv) else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST


if __name__ == "__main__":
    with closing(sqlite3.connect(DATABASE)) as database:
        database.executescript(SCHEMA)
    with ThreadingHTTPServer(("127.0.0.1", PORT), Handler) as server:
        print(f"The shop is open at http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
