//! Stripe's export names charges, and its webhooks name their PaymentIntents. Only a lookup joins the two.

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use paylatch_core::{Audit, PaymentId, PaymentKey, Pipeline};

use crate::account::is_alias;
use crate::output::Counter;
use crate::spool::Spool;

const LOOKUPS_AT_ONCE: usize = 8;
const REMEDY: &str = "export the file again with the column PaymentIntent ID";

/// The payment's own id, for each alias that its provider knows.
pub(super) struct Aliases(Spool<PaymentId>);

impl Aliases {
    /// It writes nothing.
    pub(super) async fn look_up(pipeline: &Pipeline, keys: impl Iterator<Item = Result<PaymentKey>>) -> Result<Self> {
        let aliases = Self(Spool::new()?);
        let mut audits = Vec::new();
        for account in pipeline.accounts().await? {
            audits.push((account.clone(), pipeline.audit(&account).await));
        }
        let counter = Counter::new("Looking up charges");
        let add = async |key: Result<PaymentKey>| {
            let key = key?;
            let audit = audits.iter().find(|(name, _)| *name == key.provider).and_then(|(_, it)| it.as_ref().ok());
            if is_alias(&key) {
                let audit = audit.with_context(|| format!("the settings of {} cannot be read", key.provider))?;
                aliases.add(audit, &key).await?;
                counter.add(1);
            }
            anyhow::Ok(())
        };
        stream::iter(keys).map(add).buffer_unordered(LOOKUPS_AT_ONCE).try_collect::<()>().await?;
        Ok(aliases)
    }

    async fn add(&self, audit: &Audit<'_>, key: &PaymentKey) -> Result<()> {
        ensure!(audit.can_look_up(), "{key} has to be looked up: set {}.reconcile up, or {REMEDY}", key.provider);
        let found = audit.look_up(&key.payment_id, None).await?;
        let found = found.with_context(|| format!("{key} could not be looked up. Try again, or {REMEDY}"))?;
        match found.and_then(|seen| seen.payment_id) {
            Some(id) => self.0.put(&key.to_string(), &id.parse()?),
            None => Ok(()),
        }
    }

    /// `None`: it is an alias that its provider does not know.
    pub(super) fn own_key(&self, key: &PaymentKey) -> Result<Option<PaymentKey>> {
        if !is_alias(key) {
            return Ok(Some(key.clone()));
        }
        Ok(self.0.get(&key.to_string())?.map(|id| PaymentKey::new(&key.provider, id)))
    }
}
