//! Sessions. The cookie holds a random id and the table holds the rest, so signing out ends every copy of the cookie.

use std::collections::HashMap;
use std::fmt;

use async_trait::async_trait;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use paylatch_core::ports::Host;
use paylatch_core::settings::ConsoleSettings;
use paylatch_core::{Error, Memos, Timestamp};
use paylatch_runtime::{SystemHost, causes};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tower_sessions::cookie::SameSite;
use tower_sessions::cookie::time::OffsetDateTime;
use tower_sessions::session::{self, Id, Record};
use tower_sessions::{Expiry, Session, SessionManagerLayer, SessionStore, session_store};

use crate::issuer::Person;

/// With this prefix, a browser lets no other host of the shop's domain set the cookie.
const COOKIE: &str = "__Host-paylatch-session";
const SIGNED_IN: &str = "signed_in";

#[derive(Serialize, Deserialize)]
struct SignedIn {
    person: Person,
    client: String,
    at: Timestamp,
}

pub(crate) fn layer(memos: Memos) -> SessionManagerLayer<Table> {
    // With `Strict`, the browser would withhold the cookie on its way back from the provider.
    SessionManagerLayer::new(Table(memos)).with_name(COOKIE).with_same_site(SameSite::Lax)
}

pub(crate) async fn start(session: &Session, person: Person, settings: &ConsoleSettings) -> Result<(), session::Error> {
    // Whoever knew the browser's earlier id must not be signed in along with it.
    session.cycle_id().await?;
    session.set_expiry(Some(Expiry::AtDateTime(OffsetDateTime::now_utc() + settings.session())));
    session.insert(SIGNED_IN, SignedIn { person, client: client(settings), at: SystemHost.now() }).await
}

fn client(settings: &ConsoleSettings) -> String {
    let parts = [&settings.issuer, &settings.client_id, settings.client_secret(), settings.groups_claim()];
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(parts.join("\n")))
}

/// A session also ends when the settings come to name another client or secret, or a time that it has outlived.
pub(crate) async fn person(session: &Session, settings: &ConsoleSettings) -> Result<Option<Person>, session::Error> {
    let is_valid = |it: &SignedIn| it.client == client(settings) && SystemHost.now().since(it.at) < settings.session();
    Ok(session.get::<SignedIn>(SIGNED_IN).await?.filter(is_valid).map(|it| it.person))
}

/// It stores only a hash of a session's id, so the right to read the table signs nobody in.
#[derive(Clone)]
pub(crate) struct Table(Memos);

#[derive(Serialize, Deserialize)]
struct Stored {
    data: HashMap<String, Value>,
    expiry_date: OffsetDateTime,
}

fn memo(id: &Id) -> String {
    format!("session {id}")
}

fn failed(error: Error) -> session_store::Error {
    session_store::Error::Backend(causes(&error))
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table").finish_non_exhaustive()
    }
}

#[async_trait]
impl SessionStore for Table {
    async fn save(&self, record: &Record) -> session_store::Result<()> {
        let life = (record.expiry_date - OffsetDateTime::now_utc()).try_into().unwrap_or_default();
        let stored = Stored { data: record.data.clone(), expiry_date: record.expiry_date };
        self.0.set(&memo(&record.id), &stored, life).await.map_err(failed)
    }

    async fn load(&self, id: &Id) -> session_store::Result<Option<Record>> {
        let stored = self.0.get::<Stored>(&memo(id)).await.map_err(failed)?;
        Ok(stored.map(|Stored { data, expiry_date }| Record { id: *id, data, expiry_date }))
    }

    async fn delete(&self, id: &Id) -> session_store::Result<()> {
        self.0.remove(&memo(id)).await.map_err(failed)
    }
}
