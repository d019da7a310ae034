//! Why a use case did not finish.

use crate::ports::Unavailable;
use crate::settings::SettingsError;

/// Why a use case did not finish. Whatever it had stored is still due.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A service failed.
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    /// A setting is wrong.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// Others kept writing the same item.
    #[error("the item kept changing: try again")]
    Contended,
    /// A later release wrote the item, and this one must not touch it.
    #[error("the item has format {0}, from a later release: upgrade")]
    NewerFormat(u32),
    /// The item at this key is not what Paylatch wrote.
    #[error("the item at {0} is damaged")]
    Damaged(String),
    /// The sweeper has not yet indexed all that is stored.
    #[error("the payments are still being indexed after a deploy: try again in some minutes")]
    NotIndexed,
    /// There is no provider of that name.
    #[error("the provider is not one of: {0}")]
    UnknownProvider(String),
    /// There is no such payment, order or effect.
    #[error("there is no such {0}")]
    NotFound(&'static str),
    /// The request does not fit the state that things are in.
    #[error("{0}")]
    Conflict(&'static str),
}

impl Error {
    /// Whether the same call may work in a moment, with nothing changed.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::Contended)
    }
}
