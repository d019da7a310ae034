//! The keys that every `reconcile` section has.

/// Declares a section's keys: the provider's own, and the common ones. serde's `flatten` would let unknown keys pass.
macro_rules! reconcile_keys {
    (struct $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* }) => {
        #[derive(Default, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct $name {
            $($(#[$meta])* $field: $type,)*
            account: Option<String>,
            trust_webhook: Option<paylatch_core::Trust>,
            lookups_per_minute: Option<std::num::NonZeroU32>,
            live: Option<bool>,
            sandbox: bool,
            ignore_events: Vec<String>,
            took_over_at: paylatch_core::settings::TookOver,
            catch_up: Option<bool>,
        }

        impl $name {
            fn is_live(&self) -> bool {
                self.live.unwrap_or(!self.sandbox)
            }

            /// Lays the common keys over the provider's defaults.
            fn over(&self, mut reconcile: paylatch_core::Reconcile) -> paylatch_core::Reconcile {
                reconcile.account = self.account.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned);
                reconcile.trust = self.trust_webhook.clone().unwrap_or(reconcile.trust);
                reconcile.lookups_per_minute = self.lookups_per_minute.map_or(reconcile.lookups_per_minute, Into::into);
                reconcile.live = self.is_live();
                reconcile.sandbox = self.sandbox;
                reconcile.ignore_events.clone_from(&self.ignore_events);
                reconcile.took_over = self.took_over_at;
                reconcile.catch_up = self.catch_up.unwrap_or(true);
                reconcile
            }
        }
    };
}

pub(crate) use reconcile_keys;
