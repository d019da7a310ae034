"""Counts and times each command, API route and console page, on a small table and on one a hundred times larger."""

import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import designs
import history
import subjects
import webhooks
from cloud import PARAMETERS, TABLE
from designs import System
from failure import Failure
from function import Function, started
from servers import Json, Response, serving
from stripe_account import Account, Purchase

_FACTOR = 100
_TOKEN = "benchmark-only-operator-token"
_DAY = "--since {day} --until {next_day}"
# {old} and its {order} are from the past. {held}, {dismissed} and {customer} are each of a new payment.
_COMMANDS = [
    "list",
    f"list {_DAY}",
    "list --status refunded",
    "list --provider hiboupay",
    "list --held",
    "list --held --provider hiboupay",
    "list --reason unconfirmed",
    "list --waiting",
    "list --untaken",
    "list --ignored",
    "list --ignored-for other_shop",
    "show {old}",
    "show {order}",
    "sync {old}",
    "retry {old}",
    "redeliver {old}",
    "release {held}",
    "dismiss {held}",
    "undismiss {dismissed}",
    "retry --reason unconfirmed --yes",
    "retry --untaken --yes",
    "retry --watched --yes",
    f"retry --ignored {_DAY} --yes",
    "sync --status authorized --yes",
    "erase {old} --yes",
    "erase --customer {customer} --yes",
    "import handled.csv",
    f"report {_DAY}",
    f"export {_DAY}",
    f"export --format ledger {_DAY}",
    f"reconcile --provider stripe {_DAY}",
    f"statement --provider stripe {_DAY}",
    f"redeliver {_DAY} --yes",
    "retry --since {earlier_day} --until {day} --yes",
    "dead-letters",
    "doctor",
]
_SIGNED = {"by": "Ana", "note": "checked"}
_ROUTES: dict[str, Json | None] = {
    "GET /v1/payments": None,
    "GET /v1/payments?status=refunded": None,
    "GET /v1/payments?held=true": None,
    "GET /v1/payments/stripe/{old}": None,
    "GET /v1/orders?since={midnight}&until={next_midnight}": None,
    "GET /v1/orders/{order}": None,
    "PUT /v1/orders/new": {"amount": "5.00", "currency": "USD"},
    "PUT /v1/orders/bound/payments/stripe/pi_new": {"amount": "5.00", "currency": "USD"},
    "POST /v1/payments/stripe/{old}/sync": None,
    "POST /v1/payments/stripe/{old}/retry": _SIGNED,
    "POST /v1/payments/stripe/{held}/release": _SIGNED,
    "POST /v1/payments/stripe/{held}/dismiss": _SIGNED,
    "POST /v1/payments/stripe/{dismissed}/undismiss": _SIGNED,
}
_PAGES = [
    "",
    "payments",
    "payments?attention=held",
    "payments?attention=unconfirmed",
    "payments?attention=waiting",
    "payments?attention=untaken",
    "payments?attention=ignored",
    "bulk?attention=held",
    "payment?provider=stripe&id={old}",
    "order?reference={order}",
    "search?q={old}",
    "search?q={customer}",
    "search?q=unknown",
    "totals?since={day}&until={day}",
    "statement?provider=stripe&since={day}&until={day}",
    "accounts",
]


@dataclass(frozen=True)
class Cost:
    items: int
    calls: int
    seconds: float


@dataclass(frozen=True)
class Deployed:
    system: System
    api: Function
    command: list[str]
    variables: dict[str, str]
    folder: Path

    def run(self, line: str) -> None:
        done = subprocess.run(
            [*self.command, *line.split()],
            env=self.variables,
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=False,
        )
        # Open holds are a fault to the one, and a difference to the other.
        has_findings = line.startswith(("doctor", "reconcile")) and done.stdout
        if done.returncode and not has_findings:
            raise Failure(f"paylatch {line}: {done.stderr}")

    def call(self, body: Json | None, route: str) -> None:
        method, target = route.split()
        answer = self.api.invoke(webhooks.api_request(method, target, _TOKEN, body))
        if answer["statusCode"] != 200:
            raise Failure(f"{route}: {answer}")

    def register(self, order: str, price: str) -> None:
        self.call({"amount": price, "currency": "USD"}, f"PUT /v1/orders/{order}")


def measure(binaries: Path, payments: int) -> dict[int, dict[str, Cost]]:
    return {size: _measure(binaries, size) for size in (payments, payments * _FACTOR)}


def _measure(binaries: Path, payments: int) -> dict[str, Cost]:
    with _deployed(binaries) as stack, _console(stack) as console:
        # A stack's first sweep records that its indexes are whole.
        if stack.system.sweeper:
            stack.system.sweeper.invoke({})
        shop = history.Shop(stack.system, stack.register)
        past = history.fill(shop, payments)
        (stack.folder / "handled.csv").write_text("provider,payment_id\nstripe,pi_handled\n")
        tasks: list[tuple[str, str, Callable[[str], None]]] = [("paylatch ", it, stack.run) for it in _COMMANDS]
        tasks += [("", route, partial(stack.call, body)) for route, body in _ROUTES.items()]
        tasks += [("console /", page, partial(_load, console)) for page in _PAGES]
        # The oldest come first. The held copies are at each hundredth place.
        unheld = cycle(purchase for number, purchase in reversed([*enumerate(past)]) if number % 100)
        costs = {}
        for start, template, do in tasks:
            name = start + re.sub(r"\{(\w+)}", lambda word: word[1].upper(), template)
            costs[name] = _cost(stack.system, partial(do, _filled(template, next(unheld), shop, stack)))
            stack.system.settle()
        return costs


def _filled(template: str, old: Purchase, shop: history.Shop, stack: Deployed) -> str:
    day = datetime.now(UTC).date() - timedelta(days=2)
    words = {"day": str(day), "next_day": str(day + timedelta(days=1)), "earlier_day": str(day - timedelta(days=1))}
    words |= {"midnight": f"{day}T00:00:00Z", "next_midnight": f"{words['next_day']}T00:00:00Z"}
    words |= {"old": old.intent["id"], "order": old.order}
    if "{customer}" in template:
        words["customer"] = shop.paid().intent["customer"]
    if "{held}" in template or "{dismissed}" in template:
        words["held"] = words["dismissed"] = shop.held().intent["id"]
    if "{dismissed}" in template:
        stack.call(_SIGNED, f"POST /v1/payments/stripe/{words['held']}/dismiss")
        stack.system.settle()
    return template.format(**words)


def _cost(system: System, work: Callable[[], None]) -> Cost:
    def so_far() -> tuple[int, int, float]:
        return system.aws.usage.items_read, system.aws.table_calls(), time.monotonic()

    items, calls, started_at = so_far()
    work()
    items_after, calls_after, ended_at = so_far()
    return Cost(items_after - items, calls_after - calls, ended_at - started_at)


def _load(console: str, page: str) -> None:
    url = urlsplit(console)
    connection = HTTPConnection(url.netloc)
    connection.request("GET", url.path + page)
    answer = connection.getresponse()
    body = answer.read()
    connection.close()
    if answer.status >= 400:
        raise Failure(f"the console's /{page} gave {answer.status}: {body[-2000:]!r}")


@contextmanager
def _deployed(binaries: Path) -> Iterator[Deployed]:
    with ExitStack() as stack:
        system = stack.enter_context(designs.running(subjects.PAYLATCH, binaries, Account(answer_seconds=0)))
        aws = system.aws
        gateway = stack.enter_context(serving(lambda _: Response(401)))
        layout = {"table": TABLE, "queue_url": aws.queue_url, "dead_letter_queue_url": aws.queue_url, "url": gateway}
        sections = system.sections | {"api": {"operator_tokens": [_TOKEN]}}
        sections["stack"] = layout | {"providers": ",".join(designs.PROVIDERS)}
        aws.parameters |= {f"{PARAMETERS}/{name.replace('.', '/')}": keys for name, keys in sections.items()}
        variables = aws.variables() | subjects.paylatch_variables(aws)
        command = [str(subjects.built(binaries / "api"))]
        api = stack.enter_context(started("api", command, variables | {"PAYLATCH_PARAMETERS": PARAMETERS}))
        command = [str(subjects.built(binaries / "paylatch")), f"--stack={PARAMETERS.rpartition('/')[2]}"]
        yield Deployed(system, api, command, aws.variables(), Path(stack.enter_context(TemporaryDirectory())))


@contextmanager
def _console(stack: Deployed) -> Iterator[str]:
    command = [*stack.command, "console"]
    with subprocess.Popen(command, env=stack.variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            url = process.stdout.readline().decode().strip() if process.stdout else ""
            if not url:
                raise Failure("the console did not start")
            yield url
        finally:
            process.kill()
