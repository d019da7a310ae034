"""Paylatch's YooBank receiver, consumer and sweeper together, between a stub of YooBank and a stub shop."""

import base64
import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from uuid import uuid4

import webhooks
from cloud import Cloud
from function import Function, started
from servers import Json, Request, Response, serving
from subjects import built, paylatch_variables
from usage import Usage

LOOKUP_SECONDS = 0.1
BATCH_MAX = 10
_BINARIES = {"receiver": "yoobank", "consumer": "consumer", "sweeper": "sweeper"}
EFFECT_SECRET = "whsec_" + base64.b64encode(b"benchmark-only-effect-signing-key").decode()


class Pipeline:
    def __init__(self, cloud: Cloud) -> None:
        self.functions: dict[str, Function] = {}
        self._cloud = cloud
        self._pay_ins: dict[str, Json] = {}
        self._delivered: list[str] = []

    def look_up(self, request: Request) -> Response:
        time.sleep(LOOKUP_SECONDS)
        return Response.of(self._pay_ins[request.target.removeprefix("/")])

    def accept_effect(self, request: Request) -> Response:
        effect = json.loads(request.body)
        if effect["type"] == "payment.paid":
            self._delivered.append(effect["data"]["payment_id"])
        return Response(200)

    def batch_ms(self, rounds: int) -> tuple[float, float]:
        """The consumer's median wall time for a batch of one, and for a full one."""
        # This opens the connections that a full batch needs.
        self._pay(BATCH_MAX)
        ones, fulls = zip(*((self._pay(1), self._pay(BATCH_MAX)) for _ in range(rounds)), strict=True)
        return median(ones) * 1000, median(fulls) * 1000

    def paid_webhook(self) -> Usage:
        with self._metered() as usage:
            self._pay(1)
        # Lambda's poller receives the message, and deletes it.
        usage.sqs_requests += 2
        return usage

    def idle_sweep(self) -> Usage:
        # The first sweep of all creates the heartbeat.
        self._invoke("sweeper", {})
        with self._metered() as usage:
            answer = self._invoke("sweeper", {})
        if answer != {"queued": 0}:
            raise self.functions["sweeper"].failure(f"was not idle, and answered {answer}")
        return usage

    def _pay(self, count: int) -> float:
        """Takes new payments from webhook to acknowledged effect in one batch, and gives the consumer's seconds."""
        self._pay_ins = {pay_in["intent_uuid"]: pay_in for pay_in in (webhooks.paid_pay_in() for _ in range(count))}
        self._delivered.clear()
        self._cloud.queue.clear()
        for pay_in in self._pay_ins.values():
            if (answer := self._invoke("receiver", webhooks.yoobank(pay_in)))["statusCode"] != 200:
                raise self.functions["receiver"].failure(f"answered {answer}")
        records = [{"messageId": str(uuid4()), "body": message["MessageBody"]} for message in self._cloud.queue]
        self._cloud.queue.clear()
        started_at = time.perf_counter()
        answer = self._invoke("consumer", {"Records": records})
        seconds = time.perf_counter() - started_at
        if answer.get("batchItemFailures") or self._cloud.queue or sorted(self._delivered) != sorted(self._pay_ins):
            left = f"answered {answer} and queued {len(self._cloud.queue)} more messages"
            raise self.functions["consumer"].failure(f"delivered {len(self._delivered)} of {count} effects, {left}")
        return seconds

    def _invoke(self, role: str, event: Json) -> Json:
        self._cloud.usage.invocations[role] += 1
        return self.functions[role].invoke(event)

    @contextmanager
    def _metered(self) -> Iterator[Usage]:
        usage = self._cloud.usage = Usage()
        logged = [(function, len(function.log())) for function in self.functions.values()]
        yield usage
        self._cloud.usage = Usage()
        for function, before in logged:
            log = function.log()[before:]
            usage.log_bytes += len(log)
            for line in map(json.loads, log.splitlines()):
                if line.get("level") == "ERROR":
                    raise function.failure("logged an error, so its usage is not typical")
                usage.metrics.update(_metrics(line))


def _metrics(line: Json) -> Iterator[tuple[str, ...]]:
    for directive in line.get("_aws", {}).get("CloudWatchMetrics", []):
        for dimensions in directive["Dimensions"]:
            yield from ((metric["Name"], *(line[name] for name in dimensions)) for metric in directive["Metrics"])


@contextmanager
def running(binaries: Path, cloud: Cloud, providers: list[str]) -> Iterator[Pipeline]:
    pipeline = Pipeline(cloud)
    with ExitStack() as stack:
        lookups = stack.enter_context(serving(pipeline.look_up, cloud.trust.server))
        shop = stack.enter_context(serving(pipeline.accept_effect, cloud.trust.server))
        sections = {
            "YOOBANK_WEBHOOK": {"secrets": [webhooks.SECRET]},
            "YOOBANK_RECONCILE": {"account": webhooks.YOOBANK_MERCHANT, "url": f"{lookups}/{{id}}"},
            "EFFECTS": {"url": f"{shop}/effects", "secrets": [EFFECT_SECRET]},
        }
        variables = cloud.variables() | paylatch_variables(cloud) | {"PAYLATCH_PROVIDERS": ",".join(providers)}
        variables |= {f"PAYLATCH_{name}": json.dumps(section) for name, section in sections.items()}
        for role, name in _BINARIES.items():
            pipeline.functions[role] = stack.enter_context(started(name, [str(built(binaries / name))], variables))
        yield pipeline
