"""`paylatch import` of the dashboards' own exports, and `import --undo`."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from urllib.parse import urlsplit

import pytest

from books import REFUNDED, save, table
from command import Command
from local import PAID, Dev
from loopback import Request, Response, send, serving

STRIPE = [
    *("id", "Created date (UTC)", "Amount", "Amount Refunded", "Currency", "Captured", "Converted Amount"),
    *("Converted Amount Refunded", "Converted Currency", "Decline Reason", "Description", "Fee", "Refunded date (UTC)"),
    *("Statement Descriptor", "Status", "Seller Message", "Taxes On Fee", "Card ID", "Customer ID", "Customer Email"),
]
MERCADO_PAGO = {
    "pt": "Data da compra (date_created);Data de creditação (date_approved);Código de referência (external_reference);"
    "Número da transação do Mercado Pago (operation_id);Status da operação (status);"
    "Detalhe do status da operação (status_detail);Tipo de operação (operation_type);"
    "Valor do produto (transaction_amount);Tarifa do Mercado Pago (mercadopago_fee);Frete (shipping_cost);"
    "Valor total recebido (net_received_amount);Valor devolvido (amount_refunded)\n",
    "es": "Fecha de compra (date_created);Fecha de acreditación (date_approved);"
    "Código de referencia (external_reference);Número de operación de Mercado Pago (operation_id);"
    "Estado de la operación (status);Detalle del estado de la operación (status_detail);"
    "Tipo de operación (operation_type);Valor del producto (transaction_amount);"
    "Tarifa de Mercado Pago (mercadopago_fee);Costo de envío (shipping_cost);Monto recibido (net_received_amount);"
    "Monto devuelto (amount_refunded)\n",
}
PLAIN = "provider,payment_id,amount,currency\n"


def charge(charge_id: str, **cells: str) -> dict[str, str]:
    return {
        "id": charge_id,
        "Created date (UTC)": "2026-07-10 18:37:41",
        "Amount": "1,000.00",
        "Amount Refunded": "0.00",
        "Currency": "usd",
        "Captured": "true",
        "Converted Amount": "920.00",
        "Converted Amount Refunded": "0.00",
        "Converted Currency": "eur",
        "Fee": "29.30",
        "Status": "Paid",
    } | {name.replace("_", " "): cell for name, cell in cells.items()}


def assert_a_refund_ships_nothing(dev: Dev, provider: str, payment_id: str) -> None:
    dev.send(provider, REFUNDED[provider], id=payment_id, refund="4.00")
    dev.told(provider, payment_id, "payment.refunded")
    assert [(it["type"], Decimal(it["data"]["amount"])) for it in dev.shop.effects(payment_id)] == [
        ("payment.refunded", 4)
    ]


@pytest.fixture
def unannounced(shared_dev: Dev) -> Iterator[tuple[str, str]]:
    """A payment of 1000.00 at a Stripe that also knows it by its charge. Gives its id and the charge's."""
    intent = shared_dev.send("stripe", PAID["stripe"], amount="1000.00", times=0)
    record = shared_dev.webhook("stripe", "charge.succeeded", id=intent)["data"]["object"]

    def stripe(request: Request) -> Response:
        if urlsplit(request.target).path == f"/v1/charges/{record['id']}":
            return Response.of(record)
        answer = send(shared_dev.url, replace(request, target=f"/_sandbox/api{request.target}"))
        return replace(answer, headers={})

    with serving(stripe) as url:
        shared_dev.configure({"stripe.reconcile": {"api_key": "paylatch-local-key", "base_url": url}})
        yield intent, record["id"]
        shared_dev.configure({})


@pytest.mark.parametrize("further", [[], ["PaymentIntent ID"]], ids=["charges only", "with intents"])
def test_stripes_export_protects_its_orders(shared_dev: Dev, unannounced: tuple[str, str], further: list[str]) -> None:
    intent, charge_id = unannounced
    rows = [
        charge(charge_id) | dict.fromkeys(further, intent),
        charge("ch_declined", Status="Failed", Captured="false") | dict.fromkeys(further, intent),
        charge("ch_released", Status="Refunded", Captured="false") | dict.fromkeys(further, "pi_released"),
        charge("", Status="requires_payment_method", Captured="") | dict.fromkeys(further, "pi_abandoned"),
    ]

    outcome = shared_dev.run.json("import", save(shared_dev, table(STRIPE + further, rows)))

    assert (outcome["recorded"], outcome["unpaid_rows"], outcome["to_look_up"]) == (1, 3, 0 if further else 1)
    payment = shared_dev.payment("stripe", intent)
    assert (payment["status"], Decimal(payment["amount"]), payment["currency"]) == ("paid", 1000, "USD")
    assert_a_refund_ships_nothing(shared_dev, "stripe", intent)


def test_a_refund_in_stripes_export_is_not_told_again(shared_dev: Dev, unannounced: tuple[str, str]) -> None:
    intent, charge_id = unannounced
    shared_dev.send("stripe", "charge.refunded", id=intent, refund="2.50", times=0)
    row = charge(charge_id, Amount="1000,00", Amount_Refunded="2,50")

    shared_dev.run("import", save(shared_dev, table(STRIPE, [row])))

    assert_a_refund_ships_nothing(shared_dev, "stripe", intent)


def test_a_charge_that_stripe_does_not_know_stops_the_whole_import(
    shared_dev: Dev, unannounced: tuple[str, str]
) -> None:
    intent, charge_id = unannounced
    file = save(shared_dev, table(STRIPE, [charge(charge_id), charge("ch_ofAnotherAccount")]))

    assert "ch_ofAnotherAccount" in shared_dev.run("import", file, code=1).stderr

    shared_dev.run("show", intent, code=3)


@pytest.mark.parametrize("language", MERCADO_PAGO)
def test_mercado_pagos_export_protects_what_was_paid_and_nothing_else(shared_dev: Dev, language: str) -> None:
    paid = shared_dev.send("mercadopago", PAID["mercadopago"], amount="100.00", reference=language, times=0)
    pending = shared_dev.send("mercadopago", "payment.pending", amount="10.00", times=0)
    text = MERCADO_PAGO[language] + (
        f"13/10/2026 21:02:27;13/10/2026 21:02:29;{language};{paid};approved;accredited;regular_payment;"
        "80.00;-4.99;20.00;95.01;0.00\n"
        f"13/10/2026 21:05:00;;b;{pending};pending;pending_waiting_payment;regular_payment;10.00;0.00;0.00;0.00;0.00\n"
        "13/10/2026 21:06:00;;c;183000000001;rejected;cc_rejected_high_risk;regular_payment;10.00;0.00;0.00;0.00;0.00\n"
    )

    outcome = shared_dev.run.json("import", save(shared_dev, text))

    assert (outcome["recorded"], outcome["unpaid_rows"]) == (1, 2)
    payment = shared_dev.payment("mercadopago", paid)
    assert (payment["reference"], Decimal(payment["amount"])) == (language, 100)
    shared_dev.run("show", "183000000001", code=3)
    assert_a_refund_ships_nothing(shared_dev, "mercadopago", paid)
    shared_dev.pay("mercadopago", id=pending)
    assert shared_dev.shop.types(pending) == ["payment.paid"]


def test_asaas_statuses_are_read_in_its_own_words(shared_dev: Dev) -> None:
    paid = ["Recebida", "Confirmada", "Recebida em dinheiro", "RECEIVED_IN_CASH", "CONFIRMED"]
    words = [*paid, "Estornada", "Aguardando pagamento", "Vencida", "OVERDUE"]
    text = "Identificador;Forma de pagamento;Situação;Valor;Valor Líquido\n"
    text += "".join(f"pay_word{n};Pix;{word};R$ 1.234,56;R$ 1.233,57\n" for n, word in enumerate(words))

    shown = shared_dev.run("import", save(shared_dev, text), "--provider=asaas").stdout

    assert "Skipped 3 unpaid rows" in shown
    statuses = [shared_dev.payment("asaas", f"pay_word{n}")["status"] for n in range(len(words))]
    assert statuses == [*["paid"] * len(paid), "refunded", 404, 404, 404]
    assert shared_dev.payment("asaas", "pay_word0")["amount"] == "1234.56"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        pytest.param(PLAIN + "stripe,1042,1,USD\n", "pi_", id="an order's number at Stripe"),
        pytest.param(PLAIN + "stripe,re_1,1,USD\n", "pi_", id="a refund's id"),
        pytest.param(PLAIN + "asaas,00005101,1,BRL\n", "pay_", id="an invoice's number"),
        pytest.param(PLAIN + "mercadopago,order-1,1,BRL\n", "numbers", id="a reference"),
        pytest.param(PLAIN + "mercadopago,1.83013E+11,1,BRL\n", "rounded", id="a rounded id"),
        pytest.param(PLAIN + "adyen,1042,1,EUR\n", "PSP", id="an order's number at Adyen"),
        pytest.param(PLAIN + "stripe,pi_9,1,USD.\n", "not a currency code", id="a slip in the currency"),
        pytest.param("provider,payment_id,reference\nstripe,pi_9,cafe\u0301\n", "NFD", id="separate accents"),
        pytest.param(PLAIN + "yoobank,1042,1,USDT\n", "UUID", id="an order's number at YooBank"),
        pytest.param("provider,payment_id,status\nstripe,pi_1,shipped\n", "shipped", id="an unknown status"),
        *(
            pytest.param(f"provider,payment_id,{name}\nstripe,pi_1,0\n", name, id=name)
            for name in ("Order Status", "Situação da cobrança", "Estado", "State", "Refunds", "Total devolvido")
        ),
    ],
)
def test_what_would_protect_the_wrong_orders_is_refused(paylatch: Command, text: str, named: str) -> None:
    (paylatch.folder / "payments.csv").write_text(text)

    done = paylatch("import", "payments.csv", "--dry-run", code=1)

    assert named in done.stdout + done.stderr


def test_a_second_column_that_looks_like_a_status_is_named(shared_dev: Dev) -> None:
    file = save(shared_dev, "provider,payment_id,Status,Dispute Status,Buyer\nstripe,pi_1,Paid,lost,Ana\n")

    assert shared_dev.run.json("import", file, "--dry-run")["columns_to_check"] == ["Dispute Status"]
    assert "look like a status or a refund: Dispute Status" in shared_dev.run("import", file, "--dry-run").stdout


def test_undo_takes_back_only_what_an_import_recorded_and_nothing_touched(shared_dev: Dev) -> None:
    untouched, touched = (shared_dev.send("stripe", PAID["stripe"], amount="10.00", times=0) for _ in range(2))
    announced = shared_dev.pay("stripe", amount="10.00")
    file = save(shared_dev, PLAIN + "".join(f"stripe,{it},10.00,USD\n" for it in (untouched, touched, announced)))
    assert shared_dev.run.json("import", file)["recorded"] == 2
    assert_a_refund_ships_nothing(shared_dev, "stripe", touched)

    outcome = shared_dev.run.json("import", file, "--undo")

    assert outcome["undone"] == 1
    assert 3 in [row["line"] for row in outcome["kept_rows"]]
    assert [shared_dev.payment("stripe", it)["status"] for it in (touched, announced)] == ["paid", "paid"]
    assert shared_dev.run.json("import", file, "--undo")["undone"] == 0
    shared_dev.pay("stripe", id=untouched)
    assert shared_dev.shop.types(untouched) == ["payment.paid"]


def test_an_export_of_charges_can_be_undone_and_imported_again(shared_dev: Dev, unannounced: tuple[str, str]) -> None:
    intent, charge_id = unannounced
    file = save(shared_dev, table(STRIPE, [charge(charge_id)]))
    shared_dev.run("import", file)

    assert shared_dev.run.json("import", file, "--undo")["undone"] == 1

    assert shared_dev.run.json("import", file)["recorded"] == 1
    assert_a_refund_ships_nothing(shared_dev, "stripe", intent)
