"""An Adyen order, which a gift card and a card pay in parts."""

from collections.abc import Iterator

import pytest

import staged
from cloud import Cloud
from signers import sign
from staged import Account, stamp

ORDER = "tea-1"
GIFT_CARD, CARD, WHOLE = "GIFT000000000001", "CARD000000000002", "ORDER00000000003"


@pytest.fixture
def adyen(cloud: Cloud) -> Iterator[Account]:
    with staged.running(cloud, "adyen", api_key=None) as account:
        yield account


def announce(adyen: Account, code: str, psp: str, cents: int, **fields: object) -> None:
    item = {"eventCode": code, "success": "true", "pspReference": psp, "merchantReference": ORDER, "eventDate": stamp()}
    money = {"merchantAccountCode": "TeaShopECOM", "amount": {"currency": "EUR", "value": cents}}
    adyen.deliver(sign("adyen", item | money | fields))


def pay_part(adyen: Account, psp: str, cents: int, **fields: object) -> None:
    announce(adyen, "AUTHORISATION", psp, cents, additionalData={"merchantOrderReference": ORDER}, **fields)


def test_the_last_part_pays_the_order(adyen: Account) -> None:
    adyen.register(ORDER, "60", "EUR")
    announce(adyen, "ORDER_OPENED", WHOLE, 6000)
    pay_part(adyen, GIFT_CARD, 1500)
    assert adyen.told(GIFT_CARD, "payment.part_paid")["order"]["status"] == "part_paid"

    pay_part(adyen, CARD, 4500)
    announce(adyen, "ORDER_CLOSED", WHOLE, 6000)

    assert adyen.told(CARD, "payment.paid")["order"]["paid_total"] == "60.00"
    assert (adyen.types(WHOLE), adyen.fulfilled()) == ([], [ORDER])


def test_an_order_that_lapses_gives_its_part_back_and_is_never_fulfilled(adyen: Account) -> None:
    adyen.register(ORDER, "60", "EUR")
    pay_part(adyen, GIFT_CARD, 1500)
    pay_part(adyen, CARD, 4500, success="false")
    announce(adyen, "ORDER_CLOSED", WHOLE, 6000, success="false")
    announce(adyen, "CANCEL_OR_REFUND", "BACK000000000004", 1500, originalReference=GIFT_CARD)

    assert adyen.told(GIFT_CARD, "payment.refunded")["order"]["refunded_total"] == "15.00"
    assert adyen.fulfilled() == []


def test_a_part_waits_for_the_price_of_its_order(adyen: Account) -> None:
    adyen.cloud.configure("orders", required=True)
    pay_part(adyen, GIFT_CARD, 1500)
    assert adyen.types(GIFT_CARD) == []

    adyen.register(ORDER, "60", "EUR")

    assert not adyen.told(GIFT_CARD, "payment.part_paid")["fulfil"]


def test_a_gift_card_of_any_brand_is_only_a_share(adyen: Account) -> None:
    pay_part(adyen, GIFT_CARD, 1500, paymentMethod="fashioncheque")
    pay_part(adyen, CARD, 4500, paymentMethod="visa")

    assert adyen.told(CARD, "payment.paid")["order"]["paid_total"] == "60.00"
    assert (adyen.types(GIFT_CARD), adyen.fulfilled()) == (["payment.part_paid"], [ORDER])
