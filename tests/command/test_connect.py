"""`paylatch connect`, against mocks of the providers and the parameters of a stack that has no functions."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from subprocess import CompletedProcess
from uuid import uuid4

import pytest

import settings
from command import Command
from emulator import Ministack
from endpoints import MERCHANT, PROVIDERS, WRITE_KEY, Asaas, Provider
from loopback import Json, serving
from project import DESCRIBED, SOURCES, description

URL = "https://pay.shop.example"
ALARMS = "ops@shop.example"
OWN_SECRET = "ab" * 20


@dataclass
class Account:
    name: str
    provider: Provider
    api_url: str
    aws: Ministack
    command: Command
    sections: dict[str, Json]

    def push(self) -> str:
        (self.command.folder / "paylatch.toml").write_text(settings.toml(self.sections))
        return self.command("config", "push", "--yes").stdout

    def connect(self, *arguments: str, code: int = 0) -> CompletedProcess[str]:
        return self.command("connect", self.name, f"--base-url={self.api_url}", *arguments, code=code)

    def stored(self) -> dict[str, str]:
        path = f"/paylatch/{self.command.environment['PAYLATCH_STACK']}/"
        found = self.aws.client("ssm").get_parameters_by_path(Path=path, Recursive=True, WithDecryption=True)
        return {it["Name"].removeprefix(path): it["Value"] for it in found["Parameters"]}

    def webhook(self) -> Json:
        return json.loads(self.stored()[f"{self.name}/webhook"])

    def has_every_secret(self) -> bool:
        issued = {self.provider.secrets[it["id"]] for it in self.provider.endpoints}
        return bool(issued) and issued <= set(self.webhook()["secrets"])


Make = Callable[..., Account]


@pytest.fixture
def account(ministack: Ministack, tmp_path: Path) -> Iterator[Make]:
    """Makes an account whose settings are pushed, with these further keys in its sections."""
    stack, sns = f"connect-{uuid4().hex[:8]}", ministack.client("sns")
    topic = sns.create_topic(Name=stack)["TopicArn"]
    sns.subscribe(TopicArn=topic, Protocol="email", Endpoint=ALARMS)
    layout = json.dumps({"url": URL, "alarm_topic": topic, "providers": ",".join(PROVIDERS)})
    ministack.client("ssm").put_parameter(Name=f"/paylatch/{stack}/stack", Type="String", Value=layout)

    def make(name: str, webhook: Json | None = None, **reconcile: object) -> Account:
        provider = PROVIDERS[name.partition("-")[0]]()
        if name == "adyen":
            reconcile |= {"account": MERCHANT, "capture": "automatic"}
        sections = {
            "orders": {"required": True},
            f"{name}.webhook": webhook or {},
            f"{name}.reconcile": {"took_over_at": "not yet", **reconcile},
        }
        variables = {"PAYLATCH_STACK": stack, f"{name.upper().replace('-', '_')}_WRITE_KEY": WRITE_KEY}
        command = Command(tmp_path, ministack.environment | variables)
        made = Account(name, provider, servers.enter_context(serving(provider.respond)), ministack, command, sections)
        made.push()
        return made

    with ExitStack() as servers:
        yield make


def is_known(provider: str, event: str) -> bool:
    """Whether the provider's vocabulary or description has the event."""
    if provider in DESCRIBED:
        rules = tomllib.loads(description(provider))["events"]
        patterns = ([it["types"]] if isinstance(it["types"], str) else it["types"] for it in rules)
        return any(fnmatchcase(event, pattern) for some in patterns for pattern in some)
    return event in (SOURCES / provider / "vocabulary.txt").read_text().split()


@pytest.mark.parametrize("name", PROVIDERS)
def test_it_creates_one_endpoint_and_stores_its_secret_and_never_the_key(account: Make, name: str) -> None:
    it = account(name)

    done = it.connect("--json")

    url = f"{URL}/webhooks/{name}"
    assert json.loads(done.stdout) == {"account": name, "url": url, "endpoint": "created"}
    (endpoint,) = it.provider.endpoints
    assert url in endpoint.values()
    assert it.webhook()["secrets"] == [it.provider.secrets[endpoint["id"]]]
    assert [event for event in it.provider.events(endpoint) if not is_known(name, event)] == []
    assert it.webhook()["secrets"][0] not in done.stdout + done.stderr
    assert WRITE_KEY not in str(it.stored()) + (it.command.folder / "paylatch.toml").read_text() + done.stderr


@pytest.mark.parametrize("name", PROVIDERS)
def test_repeating_it_changes_nothing_and_repairs_what_the_provider_switched_off(account: Make, name: str) -> None:
    it = account(name)
    it.connect()
    before = deepcopy((it.provider.endpoints, it.provider.secrets, it.stored()))

    it.connect()
    assert (it.provider.endpoints, it.provider.secrets, it.stored()) == before

    it.provider.spoil(it.provider.endpoints[0])
    it.connect()
    assert (it.provider.endpoints, it.provider.secrets, it.stored()) == before


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_push_keeps_what_it_stored(account: Make, name: str) -> None:
    it = account(name)
    it.connect()
    before = it.webhook()

    assert "Nothing differs" in it.push()
    it.sections[f"{name}.webhook"] = {"tolerance_seconds": 600}
    it.push()

    assert it.webhook() == before | {"tolerance_seconds": 600}


@pytest.mark.parametrize(
    ("name", "call"), [*((name, kind.path) for name, kind in PROVIDERS.items()), ("adyen", "/generateHmac")]
)
def test_a_lost_answer_is_made_good_by_the_next_run(account: Make, name: str, call: str) -> None:
    # A secret that is left from earlier must not pass for the new endpoint's.
    it = account(name, {"secrets": [OWN_SECRET]} | ({"url": URL} if name == "square" else {}))
    it.sections[f"{name}.webhook"] = {}
    it.push()
    it.provider.loses_answer_to = call

    assert "HTTP 502" in it.connect(code=1).stderr
    assert not any(endpoint.get("active") for endpoint in it.provider.endpoints)
    it.connect()

    assert len(it.provider.endpoints) == 1
    assert it.has_every_secret()


@pytest.mark.parametrize("name", ["stripe", "paypal", "adyen", "square"])
def test_nothing_is_created_whose_secret_a_push_would_remove(account: Make, name: str) -> None:
    it = account(name, {"secrets": [OWN_SECRET]} | ({"url": URL} if name == "square" else {}))

    assert f"Take {name}.webhook.secrets out of the file" in it.connect(code=1).stderr
    assert it.provider.endpoints == []


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_refused_key_names_its_variable_and_is_not_shown(account: Make, name: str) -> None:
    it = account(name)
    it.command.environment = {**it.command.environment, f"{name.upper()}_WRITE_KEY": "id:marker-key"}

    said = it.connect(code=1).stderr

    assert f"Set {name.upper()}_WRITE_KEY" in said
    assert "marker-key" not in said


def test_the_shops_other_endpoints_are_left_alone(account: Make) -> None:
    it = account("stripe-eu")
    other = deepcopy(it.provider.add({"url": f"{URL}/webhooks/stripe", "application": None, "status": "disabled"}))

    it.connect()

    assert it.provider.endpoints[0] == other
    assert it.provider.endpoints[1]["url"] == f"{URL}/webhooks/stripe/eu"


def test_a_stripe_platform_gets_a_second_endpoint_for_its_connected_accounts(account: Make) -> None:
    it = account("stripe", connect=True)

    it.connect()
    it.connect()

    assert [endpoint["application"] for endpoint in it.provider.endpoints] == [None, "ca_platform"]
    assert it.has_every_secret()


def test_a_stripe_key_of_the_other_mode_is_refused(account: Make) -> None:
    it = account("stripe")
    it.command.environment = {**it.command.environment, "STRIPE_WRITE_KEY": "sk_test_made_up"}

    assert "the account is in live mode" in it.connect(code=1).stderr


def test_square_gets_the_url_that_it_signs(account: Make) -> None:
    it = account("square")
    it.connect()

    assert it.webhook()["url"] == it.provider.endpoints[0]["notification_url"]


def test_adyens_disputes_name_their_payment_and_its_other_settings_stay(account: Make) -> None:
    it = account("adyen")
    fields = {"type": "standard", "url": f"{URL}/webhooks/adyen", "active": True}
    endpoint = it.provider.add(fields | {"additionalSettings": {"properties": {"includeARN": True}}})

    it.connect()

    expected = {"includeARN": True, "includeOriginalReferenceForChargebackReversed": True}
    assert endpoint["additionalSettings"]["properties"] == expected
    assert it.has_every_secret()


def test_asaas_gets_the_files_token_and_the_alarms_address(account: Make) -> None:
    it = account("asaas", {"secrets": [OWN_SECRET]})

    it.connect()

    assert list(it.provider.secrets.values()) == [OWN_SECRET]
    assert it.provider.endpoints[0]["email"] == ALARMS


def test_asaas_is_connected_even_if_it_knows_no_pix_without_a_charge(account: Make) -> None:
    it = account("asaas")
    assert isinstance(it.provider, Asaas)
    it.provider.unknown_events = frozenset({"PIX_CREDIT_RECEIVED"})

    assert "Pix that comes with no charge" in it.connect().stderr
    assert "PAYMENT_RECEIVED" in it.provider.endpoints[0]["events"]


def test_an_event_that_would_be_ignored_is_not_asked_for(account: Make) -> None:
    it = account("stripe", ignore_events=["charge.updated", "customer.subscription.*"])

    it.connect()

    fewest = {line for line in (SOURCES / "stripe/events.txt").read_text().splitlines() if not line.startswith("#")}
    changes = {f"customer.subscription.{name}" for name in ("created", "deleted", "paused", "resumed", "updated")}
    assert fewest - set(it.provider.events(it.provider.endpoints[0])) == {"charge.updated", *changes}


def test_the_key_goes_nowhere_in_the_clear(account: Make) -> None:
    it = account("stripe")
    it.api_url = "ftp://127.0.0.1:9"

    assert "must be https" in it.connect(code=1).stderr


def test_another_provider_is_given_its_url(account: Make) -> None:
    said = account("stripe").command("connect", "mollie", code=1).stderr

    assert re.search(f"only Stripe, .* Register {URL}/webhooks/mollie", said)
