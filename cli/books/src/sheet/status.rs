//! What a status means, in the words of providers' exports and of shops' own.

use super::header::word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Said {
    Paid,
    Refunded,
    PartlyRefunded,
    /// It was paid, and may have been taken back since.
    Disputed,
    Unpaid,
}

/// Each is a [`word`].
const WORDS: [(Said, &str); 5] = [
    (
        Said::Paid,
        "paid succeeded approved accredited processed captured completed confirmed received receivedincash settled \
         dunningreceived pago paga aprovado aprovada aprobado confirmado confirmada recebido recebida \
         recebidoemdinheiro recebidaemdinheiro refundrequested refundinprogress",
    ),
    (Said::Refunded, "refunded estornado estornada reembolsado reembolsada devolvido devolvida"),
    (Said::PartlyRefunded, "partiallyrefunded partialrefund parcialmenteestornado parcialmenteestornada"),
    (
        Said::Disputed,
        "disputed chargedback chargeback inmediation chargebackrequested chargebackdispute awaitingchargebackreversal",
    ),
    (
        Said::Unpaid,
        "unpaid failed declined denied refused rejected blocked pending processing inprocess incomplete authorized \
         authorised uncaptured cancelled canceled expired overdue awaitingriskanalysis dunningrequested \
         requirespaymentmethod requiresconfirmation requiresaction requirescapture aguardandopagamento pendente \
         vencido vencida cancelado cancelada recusado recusada rejeitado rejeitada expirado expirada",
    ),
];

/// An unknown word is refused: taken for paid it would keep an order from shipping, and for unpaid let one ship twice.
pub(super) fn parse(cell: &str) -> Result<Said, String> {
    let wanted = word(cell);
    let found = WORDS.iter().find(|(_, words)| words.split(' ').any(|word| word == wanted));
    found.map(|(said, _)| *said).ok_or_else(|| "is unknown: change it to paid, refunded or unpaid".to_owned())
}
