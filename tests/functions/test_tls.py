"""Every function can speak TLS, which no emulator asks of it, and checks who answers."""

import ssl
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
import trustme

import event_files
from cloud import Cloud
from local import PAID, SHOP_TOKEN
from loopback import HOST, Request, serving
from project import PROVIDERS
from runtime import FunctionError

LIST = Request("GET", "/v1/payments?held=true", {"Authorization": f"Bearer {SHOP_TOKEN}"})


def trust(cloud: Cloud, authority: trustme.CA, folder: Path) -> None:
    cloud.environment["SSL_CERT_FILE"] = str(folder / "trusted.pem")
    authority.cert_pem.write_to_path(cloud.environment["SSL_CERT_FILE"])


def certified(authority: trustme.CA, name: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    return context


@pytest.fixture
def authority() -> trustme.CA:
    return trustme.CA()


@pytest.fixture
def secure(cloud: Cloud, authority: trustme.CA, tmp_path: Path) -> Iterator[Cloud]:
    """AWS, the providers and the shop, all behind a certificate that the functions trust."""
    with serving(cloud.respond, certified(authority, HOST)) as url:
        cloud.move_to(url)
        trust(cloud, authority, tmp_path)
        yield cloud


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_receiver_and_the_consumer_work_over_tls(secure: Cloud, provider: str) -> None:
    assert secure.receive(f"{provider}/{PAID[provider]}") == 200
    secure.consume()

    assert [effect["type"] for effect in secure.shop.received] == ["payment.paid"]


def test_the_sweeper_works_over_tls(secure: Cloud) -> None:
    secure.sweep()
    assert len(secure.items("heartbeat")) == 1


def test_the_api_works_over_tls(secure: Cloud) -> None:
    assert secure.invoke("api", event_files.from_gateway(LIST))["statusCode"] == 200
    assert secure.calls == ["GetItem", "Query"]  # The first reads over how many keys the indexes are spread.


def test_no_function_talks_to_an_aws_that_it_does_not_trust(secure: Cloud, tmp_path: Path) -> None:
    trust(secure, trustme.CA(), tmp_path)
    batch = event_files.event("sqs-batch")

    assert {secure.receive(f"{provider}/{PAID[provider]}") for provider in PROVIDERS} == {503}
    assert len(secure.invoke("consumer", batch)["batchItemFailures"]) == len(batch["Records"])
    assert secure.invoke("api", event_files.from_gateway(LIST))["statusCode"] == 503
    with pytest.raises(FunctionError, match="certificate"):
        secure.sweep()
    assert secure.calls == []


@pytest.mark.parametrize("section", ["effects", "stripe.reconcile"])
def test_a_certificate_for_another_name_is_refused(secure: Cloud, authority: trustme.CA, section: str) -> None:
    with serving(secure.respond, certified(authority, "other.example")) as url:
        keys = {"url": f"{url}/_shop"} if section == "effects" else {"base_url": f"{url}/_sandbox/api"}
        secure.configure(section, **keys)
        secure.receive("stripe/payment_intent.succeeded")
        secure.consume()

    assert "certificate" in secure.log()
    assert secure.shop.received == []


def commented(pem: bytes) -> bytes:
    return b"".join(b"# " + line for line in pem.splitlines(keepends=True))


def truncated(pem: bytes) -> bytes:
    return pem[: len(pem) // 2] + b"\n"


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_root_is_found_among_comments_keys_and_damaged_roots(
    secure: Cloud, authority: trustme.CA, line_end: bytes
) -> None:
    other = trustme.CA()
    other_root = other.cert_pem.bytes()
    parts = [
        "# Autorité de certification\n".encode("latin-1"),
        other.private_key_pem.bytes(),
        other_root,
        other_root.replace(b"MII", b"M!I"),
        b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n",
        authority.cert_pem.bytes().rstrip(),
    ]
    Path(secure.environment["SSL_CERT_FILE"]).write_bytes(b"".join(parts).replace(b"\n", line_end))

    assert secure.receive("yoobank/pay_in.paid") == 200


@pytest.mark.parametrize(
    "withdraw",
    [
        commented,
        truncated,
        lambda pem: b"#" + pem,
        lambda pem: b"  " + pem,
        lambda pem: pem.replace(b"CERTIFICATE", b"TRUSTED CERTIFICATE"),
    ],
)
def test_a_root_that_is_not_a_whole_certificate_block_is_not_trusted(
    secure: Cloud, authority: trustme.CA, withdraw: Callable[[bytes], bytes]
) -> None:
    bundle = withdraw(authority.cert_pem.bytes()) + trustme.CA().cert_pem.bytes()
    Path(secure.environment["SSL_CERT_FILE"]).write_bytes(bundle)

    assert secure.receive("yoobank/pay_in.paid") == 503
    assert secure.calls == []


def test_a_folder_of_roots_is_trusted_beside_the_bundle(secure: Cloud, authority: trustme.CA, tmp_path: Path) -> None:
    folder = tmp_path / "roots"
    folder.mkdir()
    trust(secure, trustme.CA(), tmp_path)
    authority.cert_pem.write_to_path(folder / "ours.pem")
    secure.environment["SSL_CERT_DIR"] = str(folder)

    assert secure.receive("yoobank/pay_in.paid") == 200


def test_a_mistyped_bundle_is_not_replaced_by_the_systems(secure: Cloud, tmp_path: Path) -> None:
    secure.environment["SSL_CERT_FILE"] = str(tmp_path / "absent.pem")

    with pytest.raises(FunctionError, match="No CA certificates"):
        secure.sweep()
