//! Whose business a payment is.

use super::input::DecisionInput;
use super::takeover;
use crate::model::payment::Payment;
use crate::settings::Topic;
use crate::{Kind, Reference, Step};

/// The reason to ignore news of a sort that `effects.also` does not name.
pub(crate) const NOT_ASKED_FOR: &str = "not_asked_for";
/// The reason to ignore a payment whose money is told under another id.
pub(super) const COUNTED_ELSEWHERE: &str = "counted_elsewhere";

/// Gives the reason to ignore it, if there is one.
pub(crate) fn settle(payment: &mut Payment, input: &DecisionInput<'_>) -> Option<&'static str> {
    let reason = reason_to_ignore(payment, input);
    payment.ignored = reason.map(|reason| (reason.to_owned(), input.now + input.timing.keep_notifications()));
    if let Some(reason) = reason {
        payment.timeline.add(input.now, Step::Decision, &format!("ignored: {reason}"));
        payment.watch = None;
    } else {
        takeover::settle(payment, input);
    }
    reason
}

pub(crate) fn order_of(payment: &Payment) -> Option<&Reference> {
    payment.reference().filter(|_| payment.ignored.is_none())
}

/// Why the payment is none of this shop's business. Once the shop has been told that it is paid, it always is.
fn reason_to_ignore(payment: &Payment, input: &DecisionInput<'_>) -> Option<&'static str> {
    let evidence = &payment.evidence;
    let has_other_prefix = |reference: &Reference| !reference.as_str().starts_with(&input.orders.reference_prefix);
    if payment.told.is_paid() {
        None
    } else if payment.is_anonymous && evidence.claims.unreadable.is_none() && evidence.claims.not_followed.is_none() {
        Some("read_again")
    } else if evidence.labels.is_test && input.live {
        Some("test_mode")
    } else if evidence.labels.counted_as.is_some() {
        Some(COUNTED_ELSEWHERE)
    } else if input.found().is_some_and(|found| found.is_no_sale) {
        Some("no_sale")
    } else if payment.kind == Kind::Subscription && input.leaves_out(Topic::Subscriptions) {
        Some(NOT_ASKED_FOR)
    } else if evidence.binding.is_none() && payment.reference().is_some_and(has_other_prefix) {
        Some("other_shop")
    } else {
        None
    }
}
