//! Declines and warnings. A webhook and any number of lookups may bring the same one, so each is remembered by its id.

use serde::{Deserialize, Serialize};

use crate::model::is_default;
use crate::model::news::kept;
use crate::{Amount, NoticeKind, Observation, Particulars};

/// A card tester can be declined without end. Past this many, the oldest are forgotten.
const SEEN_MAX: usize = 100;
const UNTOLD_MAX: usize = 16;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Notices {
    /// Oldest first.
    seen: Vec<String>,
    pub(crate) untold: Vec<UntoldNotice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct UntoldNotice {
    pub(crate) id: String,
    pub(crate) kind: NoticeKind,
    pub(crate) amount: Option<Amount>,
    /// Only its time, its cause and its deadline.
    #[serde(flatten)]
    pub(crate) particulars: Particulars,
}

impl Notices {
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
}
