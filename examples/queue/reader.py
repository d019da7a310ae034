"""A shop with no public endpoint, which takes its effects from the queue of a stack with EnableEffectQueue=true.

    pip install -r examples/queue/requirements.txt
    PAYLATCH_EFFECT_QUEUE_URL=<the stack's output EffectQueueUrl> python examples/queue/reader.py

Its AWS role needs sqs:ReceiveMessage and sqs:DeleteMessage on that queue. Effects there are not signed, since IAM
decides who may send. SHOP_DATABASE names the database.
"""

import json
import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import boto3

Json = dict[str, Any]

# The warehouse works from `shipments`.
SCHEMA = """
CREATE TABLE IF NOT EXISTS effects (id TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS shipments (reference TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS order_states (reference TEXT PRIMARY KEY, version INTEGER, state TEXT);
"""

# An order's payments are told independently, so an older state can come after a newer one.
KEEP_NEWEST_STATE = """
INSERT INTO order_states VALUES (?, ?, ?)
ON CONFLICT DO UPDATE SET version = excluded.version, state = excluded.state WHERE excluded.version > version
"""

log = logging.getLogger("reader")


def apply(db: sqlite3.Connection, effect: Json) -> None:
    """Does an effect's work once, however often it comes. If this raises, the effect comes again."""
    data = effect["data"]
    # The id and the work are committed together or not at all, so a crash can neither lose nor repeat the work.
    with db:
        if db.execute("INSERT OR IGNORE INTO effects VALUES (?)", [effect["id"]]).rowcount == 0:
            return
        if data["fulfil"]:
            db.execute("INSERT INTO shipments VALUES (?)", [data["reference"]])
        if order := data.get("order"):
            db.execute(KEEP_NEWEST_STATE, [data["reference"], order["version"], json.dumps(order)])


def applied(db: sqlite3.Connection, messages: list[Json]) -> Iterator[Json]:
    """Applies a batch, and yields each message that may be deleted."""
    # A batch can hold several effects of one payment. After a failure the rest of them are left too, and SQS brings
    # them back in order once the visibility timeout has passed. Other payments carry on.
    failed: set[str] = set()
    for message in messages:
        payment = message["Attributes"]["MessageGroupId"]
        if payment in failed:
            continue
        try:
            apply(db, json.loads(message["Body"]))
        except Exception:
            log.exception("could not apply an effect of %s", payment)
            failed.add(payment)
        else:
            yield message


def main() -> None:
    logging.basicConfig()
    sqs, url = boto3.client("sqs"), os.environ["PAYLATCH_EFFECT_QUEUE_URL"]
    with closing(sqlite3.connect(os.environ.get("SHOP_DATABASE", "shop.sqlite3"))) as db:
        db.executescript(SCHEMA)
        # An error from SQS that outlasts boto3's retries ends the program. Run it under something that restarts it.
        while True:
            batch = sqs.receive_message(
                QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=20, MessageSystemAttributeNames=["MessageGroupId"]
            )
            for message in applied(db, batch.get("Messages", [])):
                sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])


if __name__ == "__main__":
    main()
