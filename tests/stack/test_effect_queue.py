"""Effects reach a shop with no public endpoint, through the FIFO queue and the example reader."""

import json
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import pytest

import payments
import settings
from deployment import Stack, deployed
from emulator import Ministack
from lookups import Lookups
from polling import eventually
from process import Process, started
from project import ROOT
from signers import sign


@dataclass
class Reader:
    stack: Stack
    folder: Path
    db: sqlite3.Connection

    @contextmanager
    def running(self) -> Iterator[Process]:
        queue = {"PAYLATCH_EFFECT_QUEUE_URL": self.stack.outputs["EffectQueueUrl"]}
        environment = (
            self.stack.aws.environment | queue | {"AWS_DEFAULT_REGION": self.stack.aws.environment["AWS_REGION"]}
        )
        program = [sys.executable, str(ROOT / "examples/queue/reader.py")]
        with started(program, self.folder / "reader.log", environment) as process:
            yield process

    def shipped(self, reference: str) -> int:
        return int(self.db.execute("SELECT count(*) FROM shipments WHERE reference = ?", [reference]).fetchone()[0])

    def applied(self) -> list[str]:
        return [row[0] for row in self.db.execute("SELECT id FROM effects ORDER BY rowid")]

    def drain(self) -> None:
        eventually(lambda: self.stack.backlog("EffectQueueUrl") == 0, "the reader to empty the queue")


@pytest.fixture(scope="module")
def stack(ministack: Ministack, lookups: Lookups) -> Iterator[Stack]:
    sections = settings.sections(lookups.url, shop_url=None)
    with deployed(ministack, f"fifo-{uuid4().hex[:8]}", {"EnableEffectQueue": "true"}, sections) as running:
        # What a reader fails on, or was sent as it was killed, would otherwise take a minute to come back.
        queue = running.outputs["EffectQueueUrl"]
        ministack.client("sqs").set_queue_attributes(QueueUrl=queue, Attributes={"VisibilityTimeout": "2"})
        yield running


@pytest.fixture
def reader(stack: Stack, tmp_path: Path) -> Iterator[Reader]:
    with closing(sqlite3.connect(tmp_path / "shop.sqlite3", isolation_level=None)) as db:
        db.execute("CREATE TABLE shipments (reference TEXT NOT NULL)")
        db.execute("CREATE TABLE effects (id TEXT PRIMARY KEY)")
        yield Reader(stack, tmp_path, db)


def enqueue(stack: Stack, reference: str, kind: str, version: int = 1) -> None:
    """An effect of the order's one payment. Each send is new to SQS, as a repeat is after five minutes."""
    data = {"reference": reference, "fulfil": kind == "paid", "order": {"status": kind, "version": version}}
    effect = {"id": f"{reference} {kind}", "type": f"payment.{kind}", "data": data}
    stack.aws.client("sqs").send_message(
        QueueUrl=stack.outputs["EffectQueueUrl"],
        MessageBody=json.dumps(effect),
        MessageGroupId=reference,
        MessageDeduplicationId=uuid4().hex,
    )


def test_a_webhook_ships_its_order_once(stack: Stack, reader: Reader, lookups: Lookups) -> None:
    payment = payments.paid("yoobank")
    lookups.script("yoobank", payment.id, payment.lookup or {})

    with reader.running():
        assert stack.send(sign("yoobank", payment.event)).status == 200
        eventually(lambda: reader.shipped(payment.reference), "the order to ship")
        assert stack.send(sign("yoobank", payment.event)).status == 200
        stack.settle()
        reader.drain()

    assert (reader.shipped(payment.reference), len(reader.applied())) == (1, 1)


def test_a_failed_effect_holds_up_only_its_own_payment(stack: Stack, reader: Reader) -> None:
    enqueue(stack, "late", "paid")
    enqueue(stack, "late", "refunded", version=2)
    enqueue(stack, "prompt", "paid")
    enqueue(stack, "prompt", "paid")
    reader.db.execute(
        "CREATE TRIGGER outage BEFORE INSERT ON shipments WHEN new.reference = 'late' "
        "BEGIN SELECT raise(ABORT, 'cannot ship late'); END"
    )

    with reader.running() as process:
        process.says(r"(?s)(cannot ship late).*cannot ship late")
        eventually(lambda: reader.shipped("prompt"), "the other order to ship")
        assert reader.applied() == ["prompt paid"]

        reader.db.execute("DROP TRIGGER outage")
        reader.drain()

    assert reader.applied() == ["prompt paid", "late paid", "late refunded"]
    assert (reader.shipped("prompt"), reader.shipped("late")) == (1, 1)
    (state,) = reader.db.execute("SELECT state FROM order_states WHERE reference = 'late'").fetchone()
    assert json.loads(state)["status"] == "refunded"


def test_a_stack_cannot_have_both_a_queue_and_a_bus(stack: Stack) -> None:
    with pytest.raises(Exception, match="one destination"):
        stack.updated(EnableEventBridge="true")
