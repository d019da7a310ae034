"""`paylatch import`, with files as spreadsheets write them."""

from decimal import Decimal

import pytest

from command import Command
from local import PAID, TABLE, Dev

HEADER = "provider,payment_id,reference,amount,currency\n"
CLEAN = HEADER + "asaas,pay_{id},pedido-ação-{id},1234.56,BRL\n"
BRAZILIAN = (
    "Relatório de vendas;;;;\r\n;;;;\r\nProvedor;ID do pagamento;Referência;VALOR;Moeda\r\n"
    "\r\nAsaas;pay_{id};pedido-ação-{id};R$ 1.234,56;brl\r\n;;;;\r\n"
)


def write(command: Command, text: str, encoding: str = "utf-8") -> str:
    (command.folder / "payments.csv").write_bytes(text.encode(encoding))
    return "payments.csv"


@pytest.mark.parametrize(
    ("name", "text", "encoding", "options"),
    [
        ("clean", CLEAN, "utf-8", []),
        ("bom", CLEAN.replace("\n", "\r\n"), "utf-8-sig", []),
        ("tabs", CLEAN.replace(",", "\t"), "utf-16", []),
        ("grouped", CLEAN.replace("1234.56", '"1,234.56"'), "utf-8", []),
        ("brazilian", "sep=;\r\n" + BRAZILIAN, "utf-8-sig", []),
        ("windows", BRAZILIAN, "cp1252", ["--encoding=windows-1252"]),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isalpha() else "",
)
def test_a_variant_reads_like_a_clean_file(
    shared_dev: Dev, name: str, text: str, encoding: str, options: list[str]
) -> None:
    file = write(shared_dev.run, text.format(id=name), encoding)

    assert shared_dev.run.json("import", file, *options)["recorded"] == 1

    payment = shared_dev.payment("asaas", f"pay_{name}")
    assert (payment["status"], payment["reference"], payment["effects"]) == ("paid", f"pedido-ação-{name}", [])
    assert (payment["amount"], payment["currency"]) == ("1234.56", "BRL")


@pytest.mark.parametrize(
    ("text", "encoding", "advice"),
    [
        (HEADER + "asaas,pay_1,a,1.234,BRL\n", "utf-8", "--decimal-mark"),
        (CLEAN, "cp1252", "--encoding"),
        ("payment_id\n1\n", "utf-8", "--provider"),
        ("name,total\nAna,1\n", "utf-8", "payment_id"),
        ("", "utf-8", "payment_id"),
        (HEADER + 'asaas,"pay_1,a,1,BRL\n', "utf-8", "line 2"),
        (HEADER + f"asaas,pay_1,{'a' * 20_000},1,BRL\n", "utf-8", "16 KiB"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_is_refused_with_its_remedy(
    paylatch: Command, text: str, encoding: str, advice: str
) -> None:
    done = paylatch("import", write(paylatch, text, encoding), "--dry-run", code=1)
    assert advice in done.stdout + done.stderr


def test_the_decimal_mark_settles_an_ambiguous_amount(shared_dev: Dev) -> None:
    shared_dev.run("import", write(shared_dev.run, HEADER + "asaas,pay_marked,m,1.234,BRL\n"), "--decimal-mark=comma")
    assert shared_dev.payment("asaas", "pay_marked")["amount"] == "1234"


def test_every_bad_row_is_reported_and_no_good_row_is_written(shared_dev: Dev) -> None:
    file = write(shared_dev.run, HEADER + "stripe,pi_good,a,1,USD\nnobody,2,b,1,USD\n\nstripe,pi_3,c,-1,USD\n")

    for options in (["--dry-run"], []):
        report = shared_dev.run.json("import", file, *options, code=1)
        assert [problem["line"] for problem in report["problems"]] == [3, 5]
    shared_dev.run("show", "pi_good", code=3)


def test_a_dry_run_and_a_second_run_change_nothing(dev: Dev) -> None:
    def items() -> list[str]:
        found = dev.client("dynamodb").scan(TableName=TABLE)["Items"]
        return sorted(str(sorted(item.items())) for item in found if item["pk"]["S"] not in ("sweeper", "upgrade"))

    file = write(dev.run, HEADER + "".join(f"stripe,pi_{n},order-{n},{n}.50,USD\n" for n in range(40)))
    assert dev.run.json("import", file, "--dry-run")["payments"] == 40
    assert items() == []
    assert dev.run.json("import", file)["recorded"] == 40
    before = items()

    again = dev.run.json("import", file)

    assert (again["recorded"], again["already_known"]) == (0, 40)
    assert items() == before


def test_a_late_webhook_does_not_fulfil_again_and_a_refund_is_told(shared_dev: Dev) -> None:
    shared_dev.run("import", write(shared_dev.run, HEADER + "stripe,pi_old,old,10.00,USD\n"))

    shared_dev.send("stripe", PAID["stripe"], id="pi_old", reference="old", amount="10.00")
    shared_dev.until("stripe", "pi_old", lambda payment: "notification" in [it["step"] for it in payment["timeline"]])
    shared_dev.send("stripe", "charge.refunded", id="pi_old", refund="4.00")
    shared_dev.told("stripe", "pi_old", "payment.refunded")

    (effect,) = shared_dev.shop.effects("pi_old")
    assert Decimal(effect["data"]["refunded_total"]) == 4
