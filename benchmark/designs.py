"""The two whole systems that are compared, each between its own stubs of AWS, Stripe and a shop."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import cloud
import subjects
import trust
import webhooks
from function import Function, started
from pipeline import EFFECT_SECRET
from poller import Poller
from servers import Json, Request, Response, serving
from stripe_account import Account

CONSUMERS = 5
# Paylatch's is the template's. The peer's is the least that Lambda allows, so that it retries as soon as it can.
VISIBILITY_SECONDS = {subjects.PAYLATCH: 180, "node": 30}
PROVIDERS = ["stripe", "hiboupay"]


@dataclass
class System:
    aws: cloud.Cloud
    stripe: Account
    poller: Poller
    receivers: dict[str, Function] = field(default_factory=dict)
    consumers: list[Function] = field(default_factory=list)
    sweeper: Function | None = None
    sections: dict[str, Json] = field(default_factory=dict)
    """Paylatch's settings, by name."""
    told_at: dict[str, float] = field(default_factory=dict)
    """When the shop first heard that each order is paid."""

    def send(self, provider: str, webhook: Json) -> None:
        if (answer := self.receivers[provider].invoke(webhook))["statusCode"] != 200:
            raise self.receivers[provider].failure(f"answered {answer}")

    def settle(self) -> None:
        """Has one consumer work until no message is visible."""
        while self.poller.feed_once(self.consumers[0]):
            pass

    def accept_effect(self, request: Request) -> Response:
        effect = json.loads(request.body)
        if effect["type"] == "payment.paid":
            self.told_at.setdefault(effect["data"]["reference"], time.monotonic())
        return Response(200)


@contextmanager
def running(design: str, binaries: Path, stripe: Account) -> Iterator[System]:
    with ExitStack() as stack:
        trusted = trust.create(Path(stack.enter_context(TemporaryDirectory(prefix="paylatch-benchmark-"))))
        aws = stack.enter_context(cloud.running(trusted))
        system = System(aws, stripe, Poller(VISIBILITY_SECONDS[design]))
        aws.on_message = system.poller.accept
        stripe_url = stack.enter_context(serving(stripe.respond, trusted.server))
        shop_url = stack.enter_context(serving(system.accept_effect, trusted.server))

        def start(name: str, command: list[str], variables: Mapping[str, str]) -> Function:
            return stack.enter_context(started(name, command, {**aws.variables(), **variables}))

        if design == subjects.PAYLATCH:
            system.sections = _sections(stripe_url, shop_url)
            variables = subjects.paylatch_variables(aws) | _as_variables(system.sections)
            commands = {name: [str(subjects.built(binaries / name))] for name in [*PROVIDERS, "consumer", "sweeper"]}
            system.receivers = {name: start(name, commands[name], variables) for name in PROVIDERS}
            system.consumers = [start("consumer", commands["consumer"], variables) for _ in range(CONSUMERS)]
            system.sweeper = start("sweeper", commands["sweeper"], variables)
        else:
            aws.parameters[subjects.SECRETS_PARAMETER] = {"secrets": [webhooks.SECRET]}
            peer = subjects.peer(design, binaries, aws)
            variables = {**peer.variables, "STRIPE_URL": stripe_url, "SHOP_URL": shop_url}
            system.receivers = {name: start(name, peer.command, variables | {"PROVIDER": name}) for name in PROVIDERS}
            system.consumers = [start("consumer", [*peer.command, "consumer"], variables) for _ in range(CONSUMERS)]
        yield system


def _sections(stripe_url: str, shop_url: str) -> dict[str, Json]:
    sections: dict[str, Json] = {f"{name}.webhook": {"secrets": [webhooks.SECRET]} for name in PROVIDERS}
    return sections | {
        # The peer does not look for lost webhooks, and the stub serves no list of events.
        "stripe.reconcile": {"base_url": stripe_url, "api_key": "benchmark-only-key", "catch_up": False},
        "hiboupay.reconcile": {},
        "effects": {"url": shop_url, "secrets": [EFFECT_SECRET]},
    }


def _as_variables(sections: dict[str, Json]) -> dict[str, str]:
    variables = {f"PAYLATCH_{name.upper().replace('.', '_')}": json.dumps(keys) for name, keys in sections.items()}
    return variables | {"PAYLATCH_PROVIDERS": ",".join(PROVIDERS)}
