//! Declines and warnings. A webhook and any number of lookups may bring the same one, so each is remembered by its id.

use crate::model::news::kept;
use crate::{Amount, NoticeKind, Observation, Particulars, form};

/// A card tester can be declined without end. Past this many, the oldest are forgotten.
const SEEN_MAX: usize = 100;
const UNTOLD_MAX: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Notices {
    /// Oldest first.
    seen: Vec<String>,
    untold: Vec<UntoldNotice>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct UntoldNotice {
    pub(crate) id: String,
    pub(crate) kind: NoticeKind,
    pub(crate) amount: Option<Amount>,
    /// Only its time, its cause and its deadline.
    pub(crate) particulars: Particulars,
}

impl Notices {
    pub(crate) fn next_untold(&self) -> Option<&UntoldNotice> {
        self.untold.first()
    }

    pub(crate) fn untold_count(&self) -> usize {
        self.untold.len()
    }

    pub(crate) fn has_untold_decline(&self) -> bool {
        self.untold.iter().any(|notice| notice.kind == NoticeKind::Decline)
    }

    /// Gives those that are new.
    pub(crate) fn take_in(&mut self, seen: &Observation) -> Vec<UntoldNotice> {
        let mut new = Vec::new();
        for notice in &seen.notices {
            let id = notice.tag();
            if self.seen.contains(&id) {
                continue;
            }
            self.seen.push(id.clone());
            let particulars = Particulars {
                occurred_at: seen.particulars.occurred_at,
                cause: kept(notice.cause.as_ref()),
                respond_by: notice.respond_by,
                ..Particulars::default()
            };
            new.push(UntoldNotice { id, kind: notice.kind, amount: notice.amount, particulars });
        }
        self.untold.extend(new.clone());
        self.seen.drain(..self.seen.len().saturating_sub(SEEN_MAX));
        self.untold.drain(..self.untold.len().saturating_sub(UNTOLD_MAX));
        new
    }

    /// Takes over those that another record will never tell.
    pub(crate) fn adopt(&mut self, other: &Self) {
        let new: Vec<_> = other.untold.iter().filter(|notice| !self.seen.contains(&notice.id)).cloned().collect();
        self.seen.extend(new.iter().map(|notice| notice.id.clone()));
        self.untold.extend(new);
    }

    /// The next untold notice has been told, or is not to be.
    pub(crate) fn finish_next(&mut self) {
        self.untold.drain(..self.untold.len().min(1));
    }

    pub(super) fn load(form: &form::Payment) -> Self {
        let load = |it: &form::Notice| UntoldNotice {
            id: it.id.clone(),
            kind: it.kind,
            amount: it.amount,
            particulars: it.particulars.clone(),
        };
        Self { seen: form.notices.seen.clone(), untold: form.notices.untold.iter().map(load).collect() }
    }

    pub(super) fn store(&self, form: &mut form::Payment) {
        let store = |UntoldNotice { id, kind, amount, particulars }| form::Notice { id, kind, amount, particulars };
        form.notices =
            form::Notices { seen: self.seen.clone(), untold: self.untold.iter().cloned().map(store).collect() };
    }
}
