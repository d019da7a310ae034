"""Woovi's two kinds of subscription, its static QR codes and its disputes."""

from collections.abc import Iterator

import pytest

import played
import staged
from cloud import Cloud
from loopback import Json
from played import Account, has, moment, new


@pytest.fixture(scope="module")
def woovi(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Account]:
    with played.running("woovi", tmp_path_factory.mktemp("dev")) as account:
        yield account


def charge(woovi: Account, days: float = 0, **fields: object) -> Json:
    made = {"correlationID": new("c"), "status": "COMPLETED", "value": 5900, "createdAt": moment(days)}
    made |= {"paidAt": moment(days)} | fields
    woovi.objects[f"/api/v1/charge/{made['correlationID']}"] = {"charge": made}
    woovi.objects[f"/api/v1/charge/{made['correlationID']}/refund"] = {"refunds": []}
    return made


def announce(woovi: Account, made: Json) -> str:
    woovi.post({"event": "OPENPIX:CHARGE_COMPLETED", "charge": made, "pix": {"time": made["paidAt"]}})
    return made["correlationID"]


def pix(woovi: Account, **fields: object) -> Json:
    made = {"endToEndId": new("E"), "type": "PAYMENT", "status": "CONFIRMED", "value": 5900, "time": moment()} | fields
    woovi.objects[f"/api/v1/transaction/{made['endToEndId']}"] = {"transaction": made}
    return made


def subscription(woovi: Account, **fields: object) -> Json:
    made = {"globalID": new("UGF5") + "=", "correlationID": woovi.order("59", "BRL"), "status": "ACTIVE"} | fields
    woovi.objects[f"/api/v1/subscriptions/{made['globalID']}"] = {"subscription": made}
    return made


def instalment(woovi: Account, plan: Json, number: int) -> Json:
    made = {"globalID": new("SW5z") + "=", "installmentNumber": number, "value": 5900, "status": "COMPLETED"}
    made |= {"paymentSubscriptionGlobalID": plan["globalID"], "createdAt": moment(), "cobr": {"endToEndId": new("E")}}
    for name in (made["globalID"], made["cobr"]["endToEndId"]):
        woovi.objects[f"/api/v1/installments/{name}"] = {"installment": made}
    return made


def test_first_charge_of_a_subscription_pays_the_order_and_the_next_renews(woovi: Account) -> None:
    plan, charges = subscription(woovi, type="RECURRENT"), []
    woovi.objects[f"/api/v1/charge?subscription={plan['correlationID']}&limit=100"] = {"charges": charges}
    for days, check in ((-0.1, "matched"), (0, "renewal")):
        charges.append(charge(woovi, days, subscription=plan))
        told = woovi.told(announce(woovi, charges[-1]), "payment.paid")
        has(told, order_check=check, fulfil=check == "matched", subscription=plan["globalID"])
        has(told, reference=plan["correlationID"])


def test_pix_automatico_goes_by_the_instalments_number(woovi: Account) -> None:
    plan = subscription(woovi, pixRecurring={"status": "APPROVED"})
    for number, check in ((2, "renewal"), (1, "matched")):
        made = instalment(woovi, plan, number)
        woovi.post({"event": "PIX_AUTOMATIC_COBR_COMPLETED"} | made)
        told = woovi.told(made["globalID"], "payment.paid")
        has(told, order_check=check, subscription=plan["globalID"], reference=plan["correlationID"])


def test_first_instalment_that_is_paid_pays_the_order(woovi: Account) -> None:
    plan = subscription(woovi, pixRecurring={"status": "APPROVED"})
    failed, paid = instalment(woovi, plan, 1) | {"status": "EXPIRED"}, instalment(woovi, plan, 2)
    woovi.objects[f"/api/v1/subscriptions/{plan['globalID']}/installments"] = {"installments": [failed, paid]}
    woovi.post({"event": "PIX_AUTOMATIC_COBR_COMPLETED"} | paid)
    has(woovi.told(paid["globalID"], "payment.paid"), fulfil=True, order_check="matched")


def test_instalment_that_also_comes_as_a_transaction_is_told_once(woovi: Account) -> None:
    made = instalment(woovi, subscription(woovi), 2)
    its_pix = pix(woovi, endToEndId=made["cobr"]["endToEndId"])
    woovi.post({"event": "OPENPIX:TRANSACTION_RECEIVED", "charge": None, "pix": its_pix})
    woovi.post({"event": "PIX_AUTOMATIC_COBR_COMPLETED"} | made)
    woovi.told(made["globalID"], "payment.paid")
    woovi.types(its_pix["endToEndId"])
    assert (woovi.types(made["globalID"]), woovi.dev.shop.types(its_pix["endToEndId"])) == (["payment.paid"], [])


def test_instalment_that_was_planned_before_the_takeover_and_paid_after_it_is_told(woovi: Account) -> None:
    made = instalment(woovi, subscription(woovi), 5)
    made["createdAt"] = moment(-20)
    woovi.post({"event": "PIX_AUTOMATIC_COBR_COMPLETED"} | made)
    has(woovi.told(made["globalID"], "payment.paid"), order_check="renewal")


def test_subscription_from_its_consent_to_an_unannounced_end(woovi: Account) -> None:
    plan, due = subscription(woovi, pixRecurring={"status": "APPROVED"}), moment(30)
    planned = {"installments": [{"status": "SCHEDULED", "dateGenerateCharge": due}]}
    woovi.objects[f"/api/v1/subscriptions/{plan['globalID']}/installments"] = planned
    woovi.post({"event": "PIX_AUTOMATIC_APPROVED"} | plan)
    has(woovi.told(plan["globalID"], "subscription.activated"), reference=plan["correlationID"], paid_until=due)
    plan["status"] = "EXPIRED"
    woovi.post({"event": "PIX_AUTOMATIC_COBR_REJECTED"} | instalment(woovi, plan, 2) | {"status": "EXPIRED"})
    woovi.told(plan["globalID"], "subscription.past_due")
    plan["pixRecurring"]["status"] = "CANCELED"
    woovi.told(plan["globalID"], "subscription.ended")


@pytest.mark.parametrize("failure", [{"status": "EXPIRED"}, {"status": "CANCEL", "cobr": {"status": "REJECTED"}}])
def test_subscription_whose_latest_instalment_failed_is_past_due(woovi: Account, failure: Json) -> None:
    plan = subscription(woovi, pixRecurring={"status": "APPROVED"})
    paid, failed = instalment(woovi, plan, 1), instalment(woovi, plan, 2)
    woovi.objects[f"/api/v1/subscriptions/{plan['globalID']}/installments"] = {"installments": [paid, failed]}
    woovi.post({"event": "PIX_AUTOMATIC_APPROVED"} | plan)
    woovi.told(plan["globalID"], "subscription.activated")
    failed |= failure
    woovi.post({"event": "PIX_AUTOMATIC_COBR_REJECTED"} | failed)
    woovi.told(plan["globalID"], "subscription.past_due")


def test_static_qr_code_is_paid_many_times(woovi: Account) -> None:
    code = {"correlationID": new("till-")}
    for _ in range(2):
        made = pix(woovi, pixQrCode=code)
        woovi.post({"event": "OPENPIX:TRANSACTION_RECEIVED", "charge": None, "pixQrCode": code, "pix": made})
        has(woovi.told(made["endToEndId"], "payment.paid"), fulfil=True, reference=code["correlationID"])


def test_catching_up_finds_each_pix_whose_webhook_was_lost(cloud: Cloud) -> None:
    with staged.running(cloud, "woovi") as lost:
        old = {"correlationID": "old", "status": "COMPLETED", "value": 5900, "createdAt": moment(-20)}
        came = {"type": "PAYMENT", "status": "CONFIRMED", "value": 5900, "time": moment(-0.1)}
        rows = [came | {"endToEndId": "E1", "pixQrCode": {"correlationID": "till"}}, came | {"charge": old}]
        lost.shows |= {
            "/api/v1/transaction?type=PAYMENT": {"transactions": rows},
            "/api/v1/transaction/E1": {"transaction": rows[0]},
            "/api/v1/charge/old": {"charge": old},
            "/api/v1/charge/old/refund": {"refunds": []},
        }
        lost.shows |= {f"/api/v1/{it}": {f"{it}s": []} for it in ("charge", "transaction", "dispute")}
        cloud.configure("woovi.reconcile", catch_up=True, took_over_at=moment(-1))

        has(lost.told("E1", "payment.paid"), reference="till", fulfil=True)
        has(lost.told("old", "payment.paid"), reference="old", fulfil=True)


def test_lost_dispute_is_no_refund_though_no_webhook_has_named_it(woovi: Account) -> None:
    made = charge(woovi)
    paid, its_pix = made["correlationID"], pix(woovi, charge=made)
    woovi.objects[f"/api/v1/transaction?charge={paid}&type=PAYMENT"] = {"transactions": [its_pix]}
    dispute = {"endToEndId": its_pix["endToEndId"], "value": 5900, "status": "ACCEPTED"}
    woovi.objects[f"/api/v1/dispute/{its_pix['endToEndId']}"] = {"dispute": dispute}
    returned = {"endToEndId": new("D"), "value": 5900, "status": "CONFIRMED", "time": moment()}
    woovi.objects[f"/api/v1/charge/{paid}/refund"] = {"refunds": [returned]}
    announce(woovi, made)
    has(woovi.told(paid, "payment.reversed"), amount="59.00")
    assert woovi.types(paid) == ["payment.reversed"]


def test_lost_dispute_is_no_refund_too(woovi: Account) -> None:
    made = charge(woovi)
    paid, its_pix = announce(woovi, made), pix(woovi, charge=made)["endToEndId"]
    woovi.told(paid, "payment.paid")
    dispute = {"endToEndId": its_pix, "value": 5900, "status": "ACCEPTED"}
    woovi.objects[f"/api/v1/dispute/{its_pix}"] = {"dispute": dispute}
    returned = {"endToEndId": new("D"), "value": 5900, "status": "CONFIRMED", "time": moment()}
    woovi.objects[f"/api/v1/charge/{paid}/refund"] = {"refunds": [returned]}
    woovi.post({"event": "OPENPIX:DISPUTE_ACCEPTED", "dispute": dispute})
    has(woovi.told(paid, "payment.reversed"), amount="59.00")
    assert "payment.refunded" not in woovi.types(paid)


def test_expired_charge_after_a_paid_one_is_of_no_order(woovi: Account) -> None:
    plan = subscription(woovi, type="RECURRENT")
    charges = [charge(woovi, -30, subscription=plan), charge(woovi, status="EXPIRED", paidAt=None, subscription=plan)]
    woovi.objects[f"/api/v1/charge?subscription={plan['correlationID']}&limit=100"] = {"charges": charges}
    woovi.post({"event": "OPENPIX:CHARGE_EXPIRED", "charge": charges[1]})
    has(woovi.told(charges[1]["correlationID"], "payment.expired"), order_check="renewal", order=None)
