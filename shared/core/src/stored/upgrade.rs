//! Formats 1 and 2. Nothing else knows of them: an item is translated as it is read, and written back in today's format.

use futures::future::try_join_all;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Row, damaged, keys};
use crate::model::digest::reference_tag;
use crate::model::hold::Objection;
use crate::model::notification::Notification;
use crate::model::order::{Completion, Order, Place};
use crate::model::parent::Parent;
use crate::model::payment::Payment;
use crate::model::told::Part;
use crate::ports::{Item, Ports};
use crate::{Error, HoldReason, Kind, OrderCheck, PaymentKey, Reference};

/// Where a payment's values were, and where they are now. Those that are not named have not moved.
const MOVES: &[(&str, &str)] = &[
    ("/lbl", "/evidence/labels"),
    ("/about", "/evidence/about"),
    ("/binding", "/evidence/binding"),
    ("/notices", "/evidence/notices"),
    ("/subscription", "/evidence/subscription"),
    ("/about/paid_until", "/evidence/subscription/paid_until"),
    ("/takeover", "/evidence/takeover"),
    ("/listed", "/evidence/listed"),
    ("/undoing", "/evidence/charge/undoing"),
    ("/is/by", "/evidence/charge/by"),
    ("/is/as_of", "/evidence/charge/as_of"),
    ("/is/outdated_total", "/evidence/refunds/outdated"),
    ("/is/reopening_sightings", "/evidence/disputes/reopenings"),
    ("/is/disputes_by_webhook", "/evidence/disputes/rests_on_webhook"),
    ("/claims", "/evidence/claims"),
    ("/claims/looks", "/evidence/claims/lookups_left"),
    ("/claims/failed_refunds", "/evidence/refunds/claimed_failures"),
    ("/claims/unstated_refund", "/evidence/refunds/unstated"),
    ("/claims/disputes_as_of", "/evidence/disputes/claimed_as_of"),
    ("/review/reread", "/evidence/claims/wants_rereading"),
    ("/review/mismatch", "/evidence/mismatch"),
    ("/review/holds", "/holds"),
    ("/review/order_wait_since", "/allotment/waiting_since"),
    ("/told/behind", "/out/has_overflowed"),
];
/// The same within what is claimed and what is confirmed, which is the `*`.
const FACT_MOVES: &[(&str, &str)] = &[
    ("/at", "/evidence/charge/*/attempts"),
    ("/cur", "/evidence/charge/*/currency"),
    ("/amt", "/evidence/charge/*/amount"),
    ("/cap", "/evidence/charge/*/captured"),
    ("/voided", "/evidence/charge/*/is_released"),
    ("/refunded_total", "/evidence/refunds/*/stated_total"),
    ("/disputes", "/evidence/disputes/*"),
];
const DISPLACED: &str = "w#";
const PAGE: usize = 50;
const UNKNOWN_REASON: &str = "earlier_release";

pub(super) fn payment(data: &str) -> serde_json::Result<Payment> {
    let old: Value = serde_json::from_str(data)?;
    let mut new = Value::Object(Map::deserialize(&old)?);
    let mut copy = |from: &str, to: &str| old.pointer(from).into_iter().for_each(|it| set(&mut new, to, it.clone()));
    MOVES.iter().for_each(|(from, to)| copy(from, to));
    for (facts, side) in [("/claims/facts", "claimed"), ("/is", "confirmed")] {
        FACT_MOVES.iter().for_each(|(from, to)| copy(&format!("{facts}{from}"), &to.replace('*', side)));
        for (id, operation) in entries(&old, &format!("{facts}/operations")) {
            let list = if operation["refund"] == true { "refunds/*/operations" } else { "charge/*/captures" };
            copy(&format!("{facts}/operations/{id}"), &format!("/evidence/{}/{id}", list.replace('*', side)));
        }
    }
    let reference = Option::<Reference>::deserialize(old.pointer("/binding/reference").unwrap_or(&old["lbl"]["ref"]))?;
    let order = reference_tag(reference.as_ref());
    set(&mut new, "/told/progress", progress(&old, &order));
    set(&mut new, "/evidence/rulings", rulings(&old["review"], &order)?);
    match old.pointer("/review/ignored_until") {
        Some(until) => {
            set(&mut new, "/ignored", json!([old["review"]["ignored_for"].as_str().unwrap_or(UNKNOWN_REASON), until]))
        }
        None if old["kind"] != "subscription" => set(&mut new, "/allotment/order", json!(reference)),
        None => {}
    }
    serde_json::from_value(new)
}

fn progress(old: &Value, order: &str) -> Value {
    let told = &old["told"];
    if told["paid"] != true {
        return match (told["st"].as_str(), &told["stage"]) {
            (Some(status), _) if old["kind"] == "subscription" => {
                json!({"subscribed": {"status": status, "paid_until": old["about"]["paid_until"]}})
            }
            (Some(status @ ("refunded" | "reversed")), _) => json!({"never_kept": status}),
            (_, Value::Null) => json!("nothing"),
            (_, stage) => json!({"unpaid": stage}),
        };
    }
    let effects = || old["out"]["fx"].as_array().into_iter().flatten();
    let has_told = effects().any(|it| it["ty"] == "payment.paid") || old["out"]["has_archive"] == true;
    let last_line = old["log"].as_array().and_then(|lines| lines.last()?[2].as_str()).unwrap_or_default();
    let part = match () {
        () if told["only_a_share"] == true => "share",
        () if told["withdrawn"] == true => "handled",
        () if has_told || !old["kind"].is_null() => "whole",
        () if last_line.starts_with("import by ") => "imported",
        () => "handled",
    };
    let mut paid = json!({"part": part, "order": if told["unlinked"] == true { "another" } else { order }});
    let undone = effects().rfind(|it| told["capture_failed"] == true && it["ty"] == "payment.reversed");
    let values = [("check", "chk"), ("captured", "cap"), ("refunded", "refunded"), ("disputes", "disputes")];
    for (name, value) in values
        .map(|(name, was)| (name, told.get(was)))
        .into_iter()
        .chain([("undone", undone.and_then(|it| it.get("amt")))])
    {
        value.into_iter().for_each(|value| paid[name] = value.clone());
    }
    json!({"paid": paid})
}

/// They named neither the order nor the other payment, so they are taken to be about those that the payment has now.
fn rulings(review: &Value, order: &str) -> serde_json::Result<Value> {
    let payer = review["doubled"]["detail"].as_str().and_then(|detail| detail.strip_prefix("the order is paid by "));
    let ruling = |on: &String, verdict: &Value| json!({"on": on, "subject": payer, "order": order, "verdict": verdict});
    let made: Vec<_> = entries(review, "/rulings").map(|(on, verdict)| ruling(on, verdict)).collect();
    let releasing = Option::<Objection>::deserialize(&review["releasing"][0])?.map(|hold| {
        (hold.reason, hold.fingerprints().iter().map(|on| ruling(on, &json!("released"))).collect::<Vec<_>>())
    });
    Ok(json!({"made": made, "releasing": releasing}))
}

/// Format 1 did not say why it ignored one.
pub(super) fn notification(notification: &mut Notification) {
    if notification.is_ignored() && notification.ignored_for.is_empty() {
        UNKNOWN_REASON.clone_into(&mut notification.ignored_for);
    }
}

pub(super) fn parent(data: &str) -> serde_json::Result<Parent> {
    let mut parent: Value = serde_json::from_str(data)?;
    if let Some(is_told_by_order) = parent["told_by_order"].as_bool() {
        parent["teller"] = json!(if is_told_by_order { "order" } else { "payments" });
    }
    serde_json::from_value(parent)
}

#[derive(Deserialize)]
struct OldMember {
    #[serde(flatten)]
    key: PaymentKey,
    #[serde(default)]
    kind: Kind,
    share: Option<Value>,
    #[serde(default)]
    waiting: bool,
}

impl Ports {
    /// An order had no totals, so they are taken from its payments.
    pub(crate) async fn upgrade_order(&self, item: &Item) -> Result<Row<Order>, Error> {
        #[derive(Deserialize)]
        struct OldOrder {
            #[serde(default)]
            members: Vec<OldMember>,
        }
        let mut row = Row::<Order>::decode(item)?;
        let mut members = serde_json::from_str::<OldOrder>(&item.data).map_err(|_| damaged(item))?.members;
        members.extend(self.displaced_members(item).await?);
        let keys: Vec<_> = members.iter().map(|member| keys::payment(&member.key, member.kind)).collect();
        let payments = try_join_all(keys.iter().map(|key| self.load::<Payment>(key))).await?;
        for (member, payment) in members.iter().zip(&payments) {
            row.record.admit(&member.key, member.kind);
            if member.kind == Kind::Payment {
                seat(&mut row.record, member, payment.as_ref().map(|row| &row.record));
            }
        }
        row.record.version = 1;
        Ok(row)
    }

    /// Past 64 members, those that waited had items of their own.
    async fn displaced_members(&self, order: &Item) -> Result<Vec<OldMember>, Error> {
        let (mut members, mut after) = (Vec::new(), None);
        loop {
            let items = self.store.list(&order.key.pk, DISPLACED, after.as_deref(), PAGE).await?;
            for item in items.iter().filter(|item| item.expires_at.is_none()) {
                members
                    .push(OldMember { waiting: true, ..serde_json::from_str(&item.data).map_err(|_| damaged(item))? });
            }
            let Some(last) = items.get(PAGE - 1) else { return Ok(members) };
            after = Some(last.key.sk.clone());
        }
    }
}

fn seat(order: &mut Order, member: &OldMember, payment: Option<&Payment>) {
    let fulfils = member.share.as_ref().is_some_and(|share| share["fulfils"] == true);
    let has_moved = payment.and_then(Payment::reference).is_some_and(|reference| *reference != order.reference);
    let paid = payment.and_then(|payment| payment.told.paid());
    let stake = payment.and_then(Payment::stake);
    let was_second = payment.is_some_and(|payment| {
        payment.is_held_for(HoldReason::OrderAlreadyPaid)
            || payment.evidence.rulings.has_ruled_on(HoldReason::OrderAlreadyPaid)
    });
    let place = match (paid, stake) {
        _ if has_moved => Place::Left,
        (Some(paid), Some(stake)) if member.share.is_some() || stake.is_refunded() => {
            order.fulfilled_for.extend((fulfils && paid.part == Part::Whole).then(|| member.key.clone()));
            if fulfils && order.completion.is_none() {
                let total = stake.paid.filter(|_| !order.is_share(&stake));
                order.completion = Some(Completion { by: member.key.clone(), total });
            }
            let is_adopted = order.terms.is_some() && paid.check == OrderCheck::Unregistered && !stake.is_old;
            Place::Counted(stake, if is_adopted { OrderCheck::Matched } else { paid.check })
        }
        (_, Some(stake)) if stake.is_gone() => Place::Listed,
        // Its worker wrote the order first, and may be about to tell the shop.
        (None, _) if fulfils => Place::Watched,
        _ if was_second => Place::Second,
        _ if member.waiting => Place::Waiting,
        _ => Place::Listed,
    };
    order.set_place(&member.key, place);
}

fn entries<'a>(value: &'a Value, pointer: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    value.pointer(pointer).and_then(Value::as_object).into_iter().flatten()
}

/// A damaged item may have a number where an object belongs. That is left for the parser to refuse.
fn set(root: &mut Value, pointer: &str, value: Value) {
    let mut place = root;
    for name in pointer.split('/').skip(1) {
        let Some(fields) = place.as_object_mut() else { return };
        place = fields.entry(name).or_insert(json!({}));
    }
    *place = value;
}
